"""`vmap`: its axes, writes, loops and refusals, and the other transforms around and within it."""

import collections
import itertools

import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
from support import assert_same, few

X = np.arange(24.0).reshape(2, 3, 4) / 10
Pair = collections.namedtuple("Pair", "first second")


def looped(f, *arrays):
    return np.stack([np.asarray(f(*parts)) for parts in zip(*arrays, strict=True)])


def test_axes_in_and_out(device):
    x, calls = xp.asarray(X, device=device), []
    for i, o in few(device, itertools.product((0, 1, -1), (0, 2, -2)), 2):
        found = xp.vmap(lambda a: calls.append(a.shape) or a.T * a.sum(), i, o)(x)
        expected = np.moveaxis(looped(lambda a: a.T * a.sum(), np.moveaxis(X, i, 0)), 0, o)
        assert_same(found, expected, device, ulps=8)
        assert calls == [np.moveaxis(X, i, 0).shape[1:]] and calls.pop()


def test_containers_keywords_and_shared_arguments():
    def f(p, scale, *, shift):
        return {"sum": Pair(p["a"] + p["b"][0] * scale + shift, None), "same": p["b"][1], "n": 2}

    given = {"a": xp.arange(3.0), "b": (xp.ones((2, 3)), xp.zeros(1))}
    mapped = xp.vmap(f, ({"b": (1, None), "a": 0}, None), {"sum": 1, "same": None, "n": 0})
    found = mapped(given, 10, shift=xp.arange(3.0))
    assert found["sum"].first.tolist() == [[10, 12, 14]] * 2 and found["sum"].second is None
    assert found["same"].tolist() == [0] and found["n"].tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("axes", "error", "text"),
    [
        ({"in_axes": (0, 1)}, ValueError, r"2 in argument 0 \(x\) and 3 in argument 1 \(y\)"),
        ({"in_axes": (0, 2)}, ValueError, r"in_axes=2 for argument 1 \(y\), which has 2 axes"),
        ({"in_axes": (0,)}, ValueError, "1 in_axes, but got 2"),
        ({"in_axes": None}, ValueError, "no argument to map"),
        ({"in_axes": (0, (0, 0))}, ValueError, "argument 1, which has another structure"),
        ({"in_axes": (0, 1.0)}, TypeError, "integers and None"),
        ({"out_axes": 2}, ValueError, "out_axes=2 for the result"),
        ({"out_axes": None}, TypeError, "differs by example"),
    ],
)
def test_wrong_axes_are_named(axes, error, text):
    with pytest.raises(error, match=f"vmap.*{text}"):
        xp.vmap(lambda x, y: x + y, **axes)(xp.ones((2, 3)), xp.ones((2, 3)))


@pytest.mark.parametrize(
    "f",
    [
        lambda x, _: x if x[0] > 0 else -x,
        lambda x, _: float(x[0]),
        lambda x, _: x.tolist(),
        lambda x, _: xp.to_numpy(x),
        lambda x, _: x[x > 0.2],
        lambda x, _: x[: xp.argmax(x)],
        lambda x, _: xp.trim_zeros(x),
        lambda x, _: xp.bincount((x * 10).astype(int)),
        lambda x, _: x.copy().__setitem__(x > 0.2, x),
        lambda x, _: x.__iadd__(1),
        lambda x, _: x[1:].__setitem__(0, 1),
        lambda x, outside: outside.__iadd__(x),
        lambda x, outside: outside[1:].__setitem__(xp.argmin(x[1:]), 1),
        lambda x, _: x + xp.random.default_rng(0, x.device).normal(),
        lambda x, _: x + xp.random.default_rng(0, x.device, native=True).random(4),
        lambda x, _: xp.random.default_rng(0, x.device).permutation(x),
        lambda x, _: x * anp.random.rand(),
        lambda x, _: anp.polynomial.legendre.legval(anp.asarray(x), [1, 2]) + anp.asarray(x).view("i8"),
    ],
)
def test_what_differs_by_example_in_python_is_refused(f, device):
    x, outside = xp.asarray(X[0], device=device, copy=True), xp.zeros(4, device=device)
    with pytest.raises((TypeError, ValueError), match="vmap"):
        xp.vmap(f, (0, None))(x, outside)
    assert_same(x, X[0])
    assert_same(outside, np.zeros(4))


def test_a_value_cannot_outlive_its_batch():
    escaped = []
    xp.vmap(lambda x: escaped.append(x + 1) or x)(xp.ones((2, 3)))
    with pytest.raises(TypeError, match="vmap"):
        escaped[0] + xp.ones(3)


def test_results_have_memory_of_their_own(device):
    x = xp.ones((2, 3), device=device)
    results = xp.vmap(lambda a: (a, a[1:], b := a * 1, b, b[::-1], x[0]))(x)
    for y in results:
        y += 1
    assert [float(y.max()) for y in (x, *results)] == [1, 2, 2, 2, 2, 2, 2]


def filling(x, m=xp, **place):
    y = m.zeros((3, 4), **place)
    row, total = y[1], x[0, 0]
    for i in range(3):
        y[i] = x[i] * total
        total += row.sum()
    y[m.argmax(x[:, 0] % 0.7), 1:] -= total
    y[y > 1] = x[1, 1]
    y.T.reshape(-1)[0] = 99  # which is a copy
    y.reshape(-1)[1] = 7
    return y


def test_writes(device):
    found = xp.vmap(lambda x: filling(x, device=device))(xp.asarray(X, device=device))
    assert_same(found, looped(lambda x: filling(x, np), X), device, ulps=8)


def test_the_layout_of_an_example_decides_whether_a_reshape_is_a_view():
    def f(x):
        y = x * 2
        y.reshape(-1)[0] = -1
        return y

    assert_same(xp.vmap(f, 1)(xp.asarray(X)), looped(f, np.moveaxis(X, 1, 0)))


def test_batches_nest_without_mixing(device):
    a, b = (xp.asarray(x, device=device) for x in ([1.0, 2.0], [10.0, 20.0, 30.0]))

    def cell(x, y):
        z = xp.zeros(2, device=device)
        z[0], z[1] = x, y
        return z[1] - z[0]

    assert xp.vmap(lambda x: xp.vmap(lambda y: cell(x, y))(b))(a).tolist() == [[9, 19, 29], [8, 18, 28]]
    assert xp.vmap(lambda x: xp.vmap(lambda y: x)(b))(a).tolist() == [[1] * 3, [2] * 3]


def test_native_arrays_come_back_native(device):
    x = xp.asarray(X[0], device=device)
    assert type(xp.vmap(xp.sum)(x.native)) is type(x.native)


def test_a_numpy_program(device):
    def f(x):
        y = anp.zeros(2)
        y[0], y[1] = anp.dot(x, np.arange(4.0)), x.max() ** 2
        return y

    with xp.using_device(device):
        x = anp.array(X[0])
        found, slopes = xp.vmap(f)(x), xp.vmap(xp.jacfwd(f))(x)
        assert isinstance(found, np.ndarray) and isinstance(slopes, np.ndarray)
        np.testing.assert_allclose(found, looped(f, X[0]))
        np.testing.assert_allclose(slopes, looped(xp.jacrev(f), x))


def summed_from(start, table):
    """An example that has ended has an index beyond the table."""
    return xp.while_loop(lambda s: s[0] < 4, lambda s: (s[0] + 1, s[1] + table[s[0]]), (start, table[0] * 0))[
        1
    ]


def root(a):
    return xp.while_loop(lambda x: abs(x * x - a) > 1e-13 * a, lambda x: (x + a / x) / 2, a)


def test_loops_whose_lengths_differ(device):
    starts, tables, a = xp.send((np.array([3, 0, 2]), X[0], np.array([1.0, 4.0, 100.0])), device)
    expected = np.array([X[0, i, start:].sum() for i, start in enumerate([3, 0, 2])])
    assert_same(xp.vmap(summed_from)(starts, tables), expected, device, ulps=8)
    assert xp.vmap(root)(a[:0]).shape == (0,)
    for slope in few(device, (xp.vmap(xp.grad(root)), xp.grad(lambda a: xp.vmap(root)(a).sum())), 1):
        assert slope(a)[1:].tolist() == pytest.approx([0.25, 0.05])


def test_a_batched_loop_stays_in_a_record():
    f, twice = xp.jit(xp.vmap(root), strict=True), xp.jit(xp.vmap(xp.vmap(root)), strict=True)
    for values in ([1.0, 1.0], [4.0, 1.0], [9.0, 1e6], [1.0, 1.0], [25.0, 4.0]):
        assert f(xp.asarray(values)).tolist() == pytest.approx(np.sqrt(values))
        assert twice(xp.asarray([values, values[::-1]]))[1].tolist() == pytest.approx(np.sqrt(values[::-1]))


def test_a_batched_loop_writes_only_to_its_state():
    def f(n):
        count = xp.zeros(1)
        xp.while_loop(lambda i: i < n, lambda i: (count.__iadd__(1), i + 1)[1], 0)
        return count

    with pytest.raises(ValueError, match=r"vmap.*only to its state"):
        xp.vmap(f)(xp.arange(3))


@xp.custom_vjp
def scaled(x, w):
    return x * w


scaled.defvjp(lambda x, w: (scaled(x, w), (x, w)), lambda saved, g: (2 * g * saved[1], 3 * g * saved[0]))


def test_a_custom_rule_within_and_around(device):
    x, w = (xp.asarray(values, device=device) for values in ([1.0, 2.0], 5.0))
    mapped = xp.vmap(scaled, (0, None))
    assert mapped(x, w).tolist() == [5, 10]
    assert [g.tolist() for g in xp.grad(lambda *a: mapped(*a).sum(), (0, 1))(x, w)] == [[10, 10], 9]
    assert [g.tolist() for g in xp.vmap(xp.grad(scaled, (0, 1)), (0, None))(x, w)] == [[10, 10], [3, 6]]
    assert xp.jvp(mapped, (x, w), (x, w))[1].tolist() == [25, 50]
    assert xp.grad(lambda x: xp.vmap(xp.vmap(scaled))(x[None], x[None]).sum())(x).tolist() == [5, 10]


def filled(x):
    y = xp.zeros_like(x)
    y[1:] = xp.sin(x[:-1]) * x[1:]
    y[0] = xp.max(x) ** 2
    return y


def bent(x):
    return filled(x) + scaled(x, x)


def by_examples(f):
    return lambda x: xp.vmap(f)(xp.stack([x, x * x])).sum(0)


def by_a_loop(f):
    return lambda x: f(x) + f(x * x)


def back(f):
    return xp.grad(lambda x: (f(x) * x).sum())


TRANSFORMS = {
    "vmap": (by_examples, by_a_loop),
    "grad": (back, back),
    "jvp": (
        lambda f: lambda x: xp.jvp(f, (x,), (x,))[1],
        lambda f: lambda x: xp.vjp(xp.vjp(f, x)[1], x)[1]((x,))[0],
    ),
    "checkpoint": (xp.checkpoint, lambda f: f),
    "jit": (lambda f: xp.jit(f, strict=True), lambda f: f),
}


@pytest.mark.parametrize("outer", TRANSFORMS)
def test_the_transforms_compose_in_any_order(outer, device):
    x = xp.asarray([0.3, 0.9, 0.5], device=device)
    for inner in few(device, itertools.product(TRANSFORMS, repeat=2), 1):
        found = expected = bent
        for name in (*inner, outer):
            found, expected = TRANSFORMS[name][0](found), TRANSFORMS[name][1](expected)
        for y in [x, x / 2, x[::-1] * 1][: 3 if outer == "jit" else 1]:
            assert found(y).tolist() == pytest.approx(expected(y).tolist()), inner


def test_a_shared_matrix_spoils_only_the_examples_that_use_its_nan(device):
    a, x = xp.asarray([[np.nan, 0.0], [1.0, 2.0]], device=device), xp.ones(2, device=device)
    by_row = xp.vmap(xp.grad(lambda x, i: (a @ x)[i]), (None, 0))
    for f in few(device, (by_row, xp.jit(by_row)), 1):
        assert_same(f(x, xp.arange(2, device=device)), np.array([[np.nan, 0], [1, 2]]))


def test_dask_computes_nothing():
    import dask

    def refuse(*args, **options):
        raise AssertionError("a computation")

    x = xp.asarray(X[0], device="dask")
    with dask.config.set(scheduler=refuse):
        found = [xp.vmap(one(xp.checkpoint(bent)))(x) for one in (xp.jacfwd, xp.jacrev, xp.jacobian)]
    for one in found:
        assert_same(one, looped(xp.jacrev(bent), X[0]), ulps=64, scale=1)


def test_it_runs_under_the_libraries_own_transforms():
    import jax
    import torch

    def f(x):
        return xp.vmap(xp.jacfwd(filled))(xp.asarray(x)).sum().native

    expected = xp.grad(lambda x: xp.vmap(xp.jacrev(filled))(x).sum())(X[0] + 0.05)
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.jit(f)(X[0] + 0.05), f(X[0] + 0.05))
    f(leaf := torch.tensor(X[0] + 0.05, requires_grad=True)).backward()
    np.testing.assert_allclose(leaf.grad, expected)
