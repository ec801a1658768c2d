"""Every operation passes one entrance, so an interpreter on the stack sees them all."""

import copy
import io
import operator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest

import anyxp as xp
from anyxp._core.array import wrap
from anyxp._core.emulated import current
from anyxp._core.interpreters import EVALUATOR, Interpreter, Tracer, run_under, stack
from anyxp._core.placement import context_of
from anyxp._rules.traits import Family
from support import assert_same, few
from vocabulary import CALLS, FROM_NOTHING, evaluated, leaves, scope


def mapped(function, tree):
    if type(tree) is dict:
        return {key: mapped(function, value) for key, value in tree.items()}
    if isinstance(tree, tuple | list):
        parts = [mapped(function, part) for part in tree]
        return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)
    return function(tree)


class Logger(Interpreter):
    """Notes each primitive with the dtypes of its tracers.

    Nothing can compute with a tracer, so an operation that goes round the entrance fails.
    """

    def __init__(self, parent=EVALUATOR):
        super().__init__(parent)
        self.log, self.entry = [], self

    def is_ours(self, x):
        return type(x) is Tracer and x.interpreter is self

    def process(self, op, args, options):
        dtypes = [op.ctx.dtypes[x.dtype] for x in args if self.is_ours(x)]
        is_ours = any(map(self.is_ours, leaves([args, [*options.values()]])))
        args, options = mapped(lambda x: x.value if self.is_ours(x) else x, (args, options))
        result = self.parent.process(op, args, options)
        if op.ctx is not None:
            self.log.append((op.primitive, dtypes))
        if op.primitive.family is Family.QUERY or not is_ours:
            return result
        ctx = context_of(args[1]) if op.primitive.name == "transfer" else op.ctx
        return mapped(lambda x: Tracer(self, ctx.traced.box(x), True), result)

    def traced(self, x):
        return wrap(Tracer(self, current(x._native), True), x._ctx.traced, x._link)

    def names(self):
        return [primitive.name for primitive, _ in self.log]


def plain(x):
    value = current(x._native).value
    return wrap(value, x._ctx if type(value) is Tracer else x._ctx.plain)


@pytest.fixture
def logger():
    return Logger()


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize("path", CALLS)
def test_it_sees_every_public_function(path, spec):
    logger, device = Logger(), xp.get_device(spec)
    names = mapped(lambda x: logger.traced(x) if type(x) is xp.Array else x, scope(xp, device, 4))
    with xp.using_device(device):
        expected = leaves(evaluated(path, scope(xp, device, 4)))
        results = leaves(run_under(logger, evaluated, path, names))
    for result, wanted in zip(results, expected, strict=True):
        if type(wanted) is not xp.Array:
            assert result == wanted
        elif "empty" not in path and "partition" not in path:
            is_traced = type(current(result._native)) is Tracer
            assert_same(plain(result) if is_traced else result, xp.to_numpy(wanted), ulps=256, scale=1)
    assert logger.log or results[0] is names["a"] or path in FROM_NOTHING
    for primitive, dtypes in logger.log:
        assert not dtypes or primitive.name == "cast" or dtypes[0].kind in primitive.kinds, primitive


def test_it_sees_the_new_arrays_of_its_own_thread_alone(device):
    def make(path):
        with xp.using_device(device):
            return leaves(evaluated(path, {"xp": xp, "n": 4, "k": 2, "data": bytes(4)}))[0]

    def elsewhere(path):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(copy_context().run, make, path).result()

    here, there = Logger(), Logger()
    for path in few(device, FROM_NOTHING, 3):
        assert run_under(here, make, path).shape == run_under(there, elsewhere, path).shape
    assert len(here.log) >= 2 and not there.log and stack.top is None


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
def test_it_sees_methods_operators_and_moves(action, name, device, logger):
    def start():
        return xp.asarray([[1, 2], [3, 4]], dtype=xp.float32, device=device)

    expected = action(start())
    assert_same(plain(action(logger.traced(start()))), xp.to_numpy(expected), expected.device)
    assert name in logger.names()


@pytest.mark.parametrize(
    "read",
    [float, repr, xp.to_numpy, xp.Array.tolist, lambda x: x.native, lambda x: xp.save(io.BytesIO(), x)],
)
def test_it_sees_values_leave(read, device, logger):
    read(logger.traced(xp.ones((), device=device)))
    assert {"item", "to_numpy", "expose", "has_values"} & set(logger.names())


def test_it_reports_the_device_and_lifts_operands_from_below(device, logger):
    x = logger.traced(xp.arange(3.0, device=device))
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
def test_a_write_lifts_its_target(write, device, logger):
    y = xp.zeros(3, device=device)
    write(y, logger.traced(xp.arange(3.0, device=device)))
    assert plain(y).tolist() == [0, 1, 2] and any(one.writes for one, _ in logger.log)


def test_it_sees_random_draws(device, logger):
    drawn = run_under(logger, xp.random.default_rng(3, device).normal, size=2)
    assert_same(drawn, np.random.default_rng(3).normal(size=2), device)
    assert logger.log


def test_interpreters_nest_and_two_beside_each_other_do_not_mix(device, logger):
    x, upper = xp.ones(2, device=device), Logger(logger)
    total = run_under(upper, lambda: upper.traced(logger.traced(x)) + logger.traced(x) * x)
    assert plain(plain(total)).tolist() == [2, 2]
    assert [dtypes for _, dtypes in upper.log] == [[], [xp.float64]] and logger.names() == ["multiply", "add"]
    with pytest.raises(ValueError, match="separate differentiations"):
        logger.traced(x) + Logger().traced(x)


def test_the_stack_unwinds_after_an_exception(logger):
    with pytest.raises(ZeroDivisionError):
        run_under(logger, lambda: 1 / 0)
    assert (xp.ones(1) + 1).tolist() == [2] and not logger.log


@pytest.mark.parametrize(
    ("call", "args", "options"),
    [
        (lambda x: x[0], [(0,)], {}),
        (lambda x: xp.concat([x, x]), [], {"axis": 0}),
        (lambda x: xp.sum(x, 0), [], {"axis": 0, "dtype": None, "keepdims": False}),
        (lambda x: x._ctx.ops.expand_dims(x._native), [0], {}),
        (lambda x: x._ctx.ops.squeeze(x._native, axis=0), [0], {}),
    ],
)
def test_it_gets_arguments_in_their_normal_form(call, args, options):
    seen = []

    class Spy(Interpreter):
        def process(self, op, given, named):
            seen.append((op.primitive.family, [*given[1:]], [*named.items()]))
            return super().process(op, given, named)

    run_under(Spy(EVALUATOR), call, xp.ones((1, 2)))
    assert [one[1:] for one in seen if one[0] is not Family.QUERY] == [(args, [*options.items()])]
