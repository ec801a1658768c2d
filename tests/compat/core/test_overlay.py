"""Every operation passes one entrance, so a context that is laid over a device's sees them all."""

import copy
import io
import operator
import threading

import numpy as np
import pytest

import anyxp as xp
from anyxp._core.array import lifted, wrap
from anyxp._core.context import Overlay, context_of, current
from support import assert_same, few
from vocabulary import CALLS, FROM_NOTHING, evaluated, leaves, scope

NO_ARRAYS = """expose to_numpy item export dlpack_device can_export can_share can_share_with_numpy has_values
is_writeable layout address tracks_gradient is_trainable""".split()


class Sealed:
    """Nothing can compute with this, so an operation that goes round the entrance fails."""

    def __init__(self, content):
        self.content, self.dtype, self.shape, self.ndim = content, content.dtype, content.shape, content.ndim


def mapped(function, tree):
    if type(tree) is dict:
        return {key: mapped(function, value) for key, value in tree.items()}
    if isinstance(tree, tuple | list):
        parts = [mapped(function, part) for part in tree]
        return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)
    return function(tree)


class Recorder(Overlay):
    """Notes each primitive with the dtypes of its operands."""

    def __init__(self, below, log=None, family=None):
        self.log, self.family = [] if log is None else log, {} if family is None else family
        self.family[below.device] = self
        super().__init__(below)

    def enter(self, primitive, kernel):
        inner = self.below.enter(primitive, kernel)

        def call(*args, **options):
            self.log.append((primitive, [self.dtypes[x.dtype] for x in args if type(x) is Sealed]))
            args, options = mapped(lambda x: x.content if type(x) is Sealed else x, (args, options))
            result = inner(*args, **options)
            if primitive.name == "transfer":
                return self.on(args[1]).sealed(result)
            return result if primitive.name in NO_ARRAYS else mapped(self.sealed, result)

        return call

    def sealed(self, x):
        return Sealed(self.below.box(x))

    lift = sealed

    def on(self, device):
        return self.family.get(device) or Recorder(self.below.on(device), self.log, self.family)

    def names(self):
        return [row.name for row, _ in self.log]


def plain(x):
    assert type(x._ctx) is Recorder
    return wrap(current(x._native).content, x._ctx.below)


@pytest.fixture
def recorder(device):
    return Recorder(context_of(device))


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize("path", CALLS)
def test_it_sees_every_public_function(path, spec):
    recorder = Recorder(context_of(device := xp.get_device(spec)))
    names = mapped(lambda x: lifted(x, recorder) if type(x) is xp.Array else x, scope(xp, device, 4))
    with xp.using_device(device):
        expected = leaves(evaluated(path, scope(xp, device, 4)))
        with recorder.taking_new_arrays():
            results = leaves(evaluated(path, names))
    for result, wanted in zip(results, expected, strict=True):
        if type(wanted) is not xp.Array:
            assert result == wanted
        elif "empty" not in path and "partition" not in path:
            assert_same(plain(result), xp.to_numpy(wanted), ulps=256, scale=1)
    assert recorder.log or results[0] is names["a"] or path in FROM_NOTHING
    for row, dtypes in recorder.log:
        assert not dtypes or row.name == "cast" or dtypes[0].kind in row.kinds, row


def test_it_takes_new_arrays_only_within_a_block_of_its_thread(device, recorder):
    def make(path):
        with xp.using_device(device):
            return leaves(evaluated(path, {"xp": xp, "n": 4, "k": 2, "data": bytes(4)}))[0]

    for path in few(device, FROM_NOTHING, 3):
        elsewhere = []
        with recorder.taking_new_arrays():
            assert plain(make(path)).shape == make(path).shape and recorder.log
            thread = threading.Thread(target=lambda found, p: found.append(make(p)), args=(elsewhere, path))
            thread.start()
            thread.join()
        assert elsewhere[0]._ctx is make(path)._ctx is recorder.below


@pytest.mark.parametrize(
    ("action", "name"),
    [
        (lambda x: x.T, "matrix_transpose"),
        (lambda x: x.mT, "matrix_transpose"),
        (xp.stop_gradient, "stop_gradient"),
        (lambda x: operator.imul(x, 2), "multiply"),
        (lambda x: operator.iadd(x, xp.astype(x, xp.int8)), "add"),
        (lambda x: operator.imatmul(x, x), "matmul"),
        (lambda x: x[::-1, [0]], "getitem"),
        (lambda x: xp.asarray(x, device=x.device, copy=True), "copy"),
        (lambda x: xp.asarray([x, x]), "stack"),
        (lambda x: x.to_device("sim:1"), "transfer"),
        (lambda x: xp.asarray(x, dtype=xp.float16, device="sim:1"), "transfer"),
        (lambda x: xp.send([x], "sim:1")[0], "transfer"),
        (copy.deepcopy, "copy"),
        (lambda x: np.float32(2) * x, "multiply"),
    ],
)
def test_it_sees_methods_operators_and_moves(action, name, device, recorder):
    def start():
        return xp.asarray([[1, 2], [3, 4]], dtype=xp.float32, device=device)

    expected = action(start())
    assert_same(plain(action(lifted(start(), recorder))), xp.to_numpy(expected), expected.device)
    assert name in recorder.names()


@pytest.mark.parametrize(
    "read",
    [float, repr, xp.to_numpy, xp.Array.tolist, lambda x: x.native, lambda x: xp.save(io.BytesIO(), x)],
)
def test_it_sees_values_leave(read, device, recorder):
    read(lifted(xp.ones((), device=device), recorder))
    assert {"item", "to_numpy", "expose", "has_values"} & set(recorder.names())


def test_it_reports_the_device_and_lifts_operands_from_below(device, recorder):
    x = lifted(xp.arange(3.0, device=device), recorder)
    assert x.device is device and xp.asarray(x, device=x.device) is x and x.to_device(device) is x
    ones = xp.ones(3, device=x.device)
    for result in (x + ones, ones + x, x + ones.native, xp.where(ones > 0, x + 1, ones), x + [1, 1, 1]):  # noqa: RUF005
        assert plain(result).tolist() == [1, 2, 3]
    assert plain(xp.concat([ones, x])).tolist() == [1, 1, 1, 0, 1, 2]
    assert plain(ones[xp.argmax(x)]).item() == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda y, x: y.__setitem__(slice(None), x),
        lambda y, x: y.__setitem__(xp.argsort(x), xp.arange(3.0, device=y.device)),
        operator.iadd,
        xp.copyto,
        lambda y, x: xp.put_along_axis(y, [0, 1, 2], x, 0),
    ],
)
def test_a_write_lifts_its_target(write, device, recorder):
    y = xp.zeros(3, device=device)
    write(y, lifted(xp.arange(3.0, device=device), recorder))
    assert plain(y).tolist() == [0, 1, 2] and any(row.writes for row, _ in recorder.log)


def test_it_sees_random_draws(device, recorder):
    expected = np.random.default_rng(3).normal(size=2)
    with recorder.taking_new_arrays():
        assert_same(plain(xp.random.default_rng(3, device).normal(size=2)), expected, device)


def test_recorders_nest_and_two_beside_each_other_do_not_mix(device, recorder):
    x, upper = xp.ones(2, device=device), Recorder(recorder)
    assert plain(plain(lifted(x, upper) + lifted(x, recorder) * x)).tolist() == [2, 2]
    assert (upper.names(), recorder.names()) == (["add"], ["multiply", "add"])
    with pytest.raises(ValueError, match="separate recordings"):
        lifted(x, recorder) + lifted(x, Recorder(recorder.below))
