"""No gradient is cut, no saved value is spoiled, and a tape's memory grows with the work."""

import functools
import math
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import anyxp as xp


def in_a_thread(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


@pytest.mark.parametrize(
    "read",
    [
        float,
        complex,
        math.sin,
        np.float64,
        lambda x: x.item(),
        lambda x: x[None].item(0),
        lambda x: np.fromiter([x], float),
        lambda x: np.zeros(2).__setitem__(0, x),
        lambda x: np.zeros(2).fill(x),
        lambda x: np.zeros(2).__iadd__(x),
        lambda x: functools.cache(xp.sin)(x * 1),
        lambda x: in_a_thread(xp.grad(lambda y: y * y), x),
        lambda x: in_a_thread(xp.value_and_grad(lambda y: x), 1.0),
    ],
)
def test_what_would_cut_a_gradient_raises(read, device):
    with pytest.raises((TypeError, ValueError)) as caught:
        xp.grad(read)(xp.asarray(2.0, device=device))
    text = f"{caught.value} {caught.value.__cause__}"  # NumPy wraps the error of an assignment
    assert "stop_gradient" in text or "to_numpy" in text


def test_what_only_looks_or_rounds_reads(device):
    def f(x):
        seen = [bool(x), int(x), round(x), f"{x:.1f}", float(xp.stop_gradient(x)), (x > 0).item()]
        assert seen == [True, 2, 2, "2.2", 2.25, True]
        return 2 * x

    assert float(xp.grad(f)(xp.asarray(2.25, device=device))) == 2


def test_a_rule_for_the_number_of_bins_reads():
    assert xp.grad(lambda x: x[0] * xp.histogram(x, "auto")[0].sum())(xp.arange(2.0)).tolist() == [2, 0]


def test_fromiter_carries_the_gradient(device):
    def f(x):
        pairs = xp.fromiter(((k, 1) for k in x), (float, 2), 2, device=device)
        return xp.fromiter((k * k for k in x), float, device=device).sum() + pairs.sum()

    assert xp.grad(f)(xp.asarray([1.0, 2, 3], device=device)).tolist() == [3, 5, 6]


def test_a_pullback_can_be_differentiated(device):
    x = xp.asarray([1.0, 2, 3], device=device)
    _, back = xp.vjp(lambda x: x[[0, 0, 2]] ** 2, x)
    assert xp.jacobian(lambda u: back(u)[0])(x).tolist() == [[2, 2, 0], [0, 0, 0], [0, 0, 6]]
    assert xp.hessian(lambda u: back(u * u)[0].sum())(x).tolist() == np.diag([4, 4, 12]).tolist()
    inside = xp.grad(lambda x: xp.grad(lambda u: xp.vjp(xp.square, x)[1](u)[0].sum())(x).sum())
    assert inside(x).tolist() == [2, 2, 2]


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("library", [np, torch])
@pytest.mark.parametrize("transform", [xp.grad, lambda f: xp.jit(xp.grad(f)), xp.hessian])
def test_a_write_by_the_library_spoils_no_saved_value(size, library, transform):
    w = library.ones(size, dtype=library.float64)
    alias = w[:]

    def f(x):
        total = xp.sum(x * x * w)
        alias[:] = 2
        total += xp.sum(x * x * w)
        alias[:] = 0
        return total

    assert float(transform(f)(xp.asarray(1.0, device=library.__name__))) == 6 * size


@pytest.mark.parametrize("size", [3, 5000])
def test_a_write_by_another_thread_spoils_no_saved_value(size, device, whole_blocks):
    w, start = xp.full(size, 2.0, xp.float32, device=device), xp.ones(size, xp.float32, device=device)

    def f(x):
        total = xp.sum(x * w * x)
        in_a_thread(w.fill, 7), in_a_thread(start.fill, 7)
        return total

    assert xp.all(xp.grad(f)(start) == 4)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("expose", [xp.to_numpy, lambda y: y.native, lambda y: in_a_thread(xp.to_numpy, y)])
def test_a_write_to_the_memory_of_a_result_raises(backend, expose):
    def f(x):
        y = xp.exp(x)
        expose(xp.stop_gradient(y))[:] = 0
        return y.sum()

    with pytest.raises(ValueError, match=r"read-only|written to"):
        xp.grad(f)(xp.zeros(3, device=backend))


def test_a_custom_rule_may_write_to_its_argument():
    def doubled(y):
        y.native[:] *= 2
        return y

    rule = xp.custom_vjp(doubled)
    rule.defvjp(lambda y: (doubled(y), None), lambda _, g: (2 * g,))
    assert xp.grad(lambda x: rule(xp.exp(x)).sum())(xp.zeros(2)).tolist() == [2, 2]


@pytest.mark.parametrize(
    "write",
    [
        lambda y, x: None,
        lambda y, x: y.__setitem__((0, 0), x[1]),
        lambda y, x: y.__setitem__(..., x * x[:, None]),
        lambda y, x: y.__iadd__(x * x[:, None]),
        lambda y, x: y.T.__setitem__(0, x),
    ],
)
@pytest.mark.parametrize("order", [lambda y: y.T * 2, lambda y: y * 2, lambda y: (y.T * 2).copy()])
@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_a_write_keeps_the_memory_order(write, order, backend):
    def f(x):
        y = order(x[:, None] * (x + 1))
        write(y, x)
        y.reshape(-1)[:3] += x  # which reaches `y` only if that is in C order
        return y.sum()

    start = np.array([1.0, 2, 3])
    value, gradient = xp.value_and_grad(f)(xp.asarray(start, device=backend))
    assert float(value) == f(start)
    assert gradient.tolist() == [(f(start + step) - f(start - step)) / 2 for step in np.eye(3)]


VIEWS = """y[i]; y[:, i]; y.T[i]; y.real[i]; y.reshape(-1)[i : i + 4]; y[::-1][i]; y[None].squeeze(0)[i];
y[i].reshape(2, 2).T[::-1].T.reshape(-1); y.T.reshape(2, 8)[1, :4]; m.flip(y, 1)[i]; m.moveaxis(y, 0, 1)[i]"""
STATEMENTS = """a = VIEW; b = VIEW; a[:] = m.sin(b); b *= x; VIEW[...] = a * x; y += x; y[i, 0] = a[1] * b[2];
total = total + m.sum(a * b); total = total + m.sum(y.T * y); y = y.T * 0.5; y[...] = m.cos(y.T);
s = y[i, 1]; total = total + s * s; c = m.diagonal(y); total = total + m.sum(c * x)"""


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("seed", range(25))
def test_random_programs_of_views_and_writes(seed, backend):
    rng = random.Random(seed)
    lines = ["y = x[:, None] * (x + 1); a = y[0]; b = y[1]; c = x; s = total = x[0]"]
    for _ in range(16):
        statement, view = (rng.choice(choices.split(";")).strip() for choices in (STATEMENTS, VIEWS))
        lines += [f"i = {rng.randrange(4)}", statement.replace("VIEW", view)]
    program = compile("\n".join([*lines, "total = total + m.sum(y * y) + m.sum(a * b)"]), "<program>", "exec")

    def f(x, m=xp):
        exec(program, names := {"x": x, "m": m})
        return names["total"]

    start, way = np.array([0.3, -0.5, 0.7, 0.9]), np.array([1.0, -2, 0.5, 1.5])
    low, middle, high = (f(start + t * way, np) for t in (-1e-4, 0, 1e-4))
    x, step = xp.send((start, way), backend)
    value, slope = xp.value_and_grad(lambda t: f(x + t * step))(xp.zeros((), device=backend))
    curvature = xp.grad(xp.grad(lambda t: f(x + t * step)))(xp.zeros((), device=backend))
    expected = [middle, (high - low) / 2e-4, (high - 2 * middle + low) / 1e-8]
    assert [float(value), float(slope), float(curvature)] == pytest.approx(expected, rel=1e-4, abs=1e-4)

    def along(t):
        return f(x + t * step)

    def pushed(function):
        return lambda t: xp.jvp(function, (t,), (1.0,))[1]

    zero, exactly = xp.zeros((), device=backend), functools.partial(pytest.approx, rel=1e-8, abs=1e-8)
    for first in (pushed, xp.jacfwd, lambda function: xp.grad(xp.checkpoint(function))):
        assert float(first(along)(zero)) == exactly(float(slope))
        for second in (pushed, xp.grad):
            assert float(second(first(along))(zero)) == exactly(float(curvature))
    examples = xp.stack([x, x * 0.5, x[::-1]], 1)
    for function in (f, xp.grad(f), xp.jacfwd(f)):
        looped = xp.stack([function(one) for one in examples.T])
        assert xp.vmap(function, 1)(examples).ravel().tolist() == exactly(looped.ravel().tolist())
    of_all = xp.grad(xp.checkpoint(lambda xs: xp.vmap(f, 1)(xs).sum()))(examples)
    assert of_all.T.ravel().tolist() == exactly(looped.ravel().tolist())
    assert float(step @ xp.hessian(f)(x) @ step) == exactly(float(curvature))


def peak(f, x):
    tracemalloc.start()
    try:
        xp.grad(f)(x)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "row",
    [
        lambda y, i: y[i].reshape(-1),
        lambda y, i: y.T[:, i],
        lambda y, i: y.real[i],
        lambda y, i: xp.broadcast_arrays(y[i], y[0])[0],
        lambda y, i: (str(y[i, 0]), y[i])[1],
        lambda y, i: (z := xp.zeros(500), z.__setitem__(..., y[i]))[0],
    ],
)
def test_a_loop_that_takes_views_of_what_it_fills_keeps_no_copy_for_each_turn(row):
    def f(x):
        y = xp.ones((len(x), 500))
        for i in range(1, len(x)):
            y[i] = row(y, i - 1) * x[i]
        return y.sum()

    assert xp.grad(f)(xp.ones(4)).tolist() == [0, 1500, 1000, 500]
    assert peak(f, xp.ones(60)) < 12 * 60 * 500 * 8


def test_a_loop_keeps_one_copy_of_a_large_constant():
    w = np.full((200, 200), 1 / 200)
    w[0, 0] = np.nan

    def f(x):
        for _ in range(40):
            x = x @ w.T
        return x.sum()

    assert peak(f, xp.ones(200)) < 4 * w.nbytes
