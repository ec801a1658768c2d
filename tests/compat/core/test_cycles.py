"""No reference cycle keeps an array alive after a call or a caught error."""

import contextlib
import gc
import io
import weakref

import pytest

import anyxp as xp
from anyxp._backends.records import Node
from vocabulary import CALLS, evaluated, scope

USES = {
    "list": lambda x: xp.asarray([[x, x], [x, x]]),
    "containers": lambda x: xp.device_agnostic(lambda y: xp.send({"a": [y]}, y.device))(x.native),
    "views": lambda x: x[::-1].T[1:].__iadd__(1),
    "file": lambda x: xp.savez(io.BytesIO(), x=x),
}
MISTAKES = [
    lambda x: x[7],
    lambda x: x + x[:2],
    lambda x: x.__setitem__(0, x),
    lambda x: x.__iadd__(1j),
    lambda x: xp.linalg.inv(x * 0),
    lambda x: xp.concat([x, x[:, :2]]),
    lambda x: xp.asarray([x, x[0]]),
    lambda x: xp.reshape(x, (2,)),
    lambda x: xp.max(x[:0]),
]


@contextlib.contextmanager
def no_collector():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_after_any_function(spec):
    with no_collector(), xp.using_device(spec):
        for path in CALLS:
            evaluated(path, scope(xp, spec, 4))  # a first import may leave cycles of its own
            names = scope(xp, spec, 4)
            alive = [weakref.ref(x.native) for x in names.values() if type(x) is xp.Array]
            evaluated(path, names)
            del names
            assert not any(ref() is not None for ref in alive), path


@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_after_other_uses(spec):
    with no_collector():
        for name, use in USES.items():
            use(xp.eye(3, device=spec) + 0.5)
            x = xp.eye(3, device=spec) + 0.5
            alive = weakref.ref(x.native)
            use(x)
            del x
            assert alive() is None, name


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_after_a_caught_error(spec, mistake):
    x, is_caught = xp.eye(3, device=spec), False
    alive = weakref.ref(x.native)
    with no_collector():
        try:
            mistake(x)
        except (IndexError, TypeError, ValueError):
            is_caught = True
        del x
        assert is_caught and alive() is None


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 2 + 1)[::-1],
        lambda x: xp.stack([x[i] * 2 for i in range(10)]),
        lambda x: xp.while_loop(lambda y: y.sum() < 100, lambda y: y * 2, x),
        xp.grad(lambda x: xp.sum(x * x)),
    ],
)
def test_after_each_call_under_jit(spec, function):
    xp.jit(function)(xp.ones(10, device=spec))
    f = xp.jit(function, strict=True)
    with no_collector():
        for call in range(3):
            x = xp.ones(10, device=spec)
            alive = [weakref.ref(y.native) for y in (x, f(x))]
            del x
            assert [ref() for ref in alive] == [None, None], call


def test_a_record_goes_with_its_function():
    with no_collector():
        before = sum(type(x) is Node for x in gc.get_objects())
        xp.jit(lambda x: xp.while_loop(lambda y: y.sum() < 100, lambda y: y * 2, x + 1))(xp.ones(3))
        assert sum(type(x) is Node for x in gc.get_objects()) == before
