"""`jvp` and the Jacobians. Each function's tangent is checked beside its gradient, in test_gradient_rules."""

import tracemalloc

import numpy as np
import pytest

import anyxp as xp
from anyxp._transforms import jacobians
from support import assert_same, few, inf, nan

MODES = (xp.jacfwd, xp.jacrev, xp.jacobian)


def test_structures_aux_and_constants(device):
    x = xp.asarray([1.0, 2.0], xp.float32, device=device)

    def f(p, k):
        return {"y": p["x"] * k, "n": xp.argmax(p["x"]), "c": x * 2}, p["x"] + 1

    y, t, aux = xp.jvp(f, ({"x": x}, x[1]), ({"x": [1, 0]}, 0.5), has_aux=True)
    assert_same(t["y"], np.array([2.5, 1], "f4"), device)
    assert [one.tolist() for one in (y["y"], t["n"], t["c"], aux)] == [[2, 4], 0, [0, 0], [2, 3]]


@pytest.mark.parametrize(
    ("primals", "tangents", "text"),
    [
        (xp.ones(2), xp.ones(2), "a tuple of primals"),
        ((xp.ones(2),), (xp.ones(3),), "a tangent has shape"),
        ((1.0, 2.0), (1.0,), "another structure"),
        ((1,), (1,), "floating values"),
    ],
)
def test_wrong_arguments_are_named(primals, tangents, text):
    with pytest.raises((TypeError, ValueError), match=text):
        xp.jvp(lambda *args: args[0], primals, tangents)


@pytest.mark.parametrize(
    "cut", [lambda x: float(x[0]), np.asarray, lambda x: x.native, lambda x: x.__iadd__(1)]
)
def test_a_tangent_is_never_cut(cut):
    with pytest.raises((TypeError, ValueError), match=r"differentiated|stop_gradient"):
        xp.jvp(cut, (xp.ones(2),), (xp.ones(2),))


def test_nested_directions_stay_apart():
    def slope(f, x):
        return xp.jvp(f, (x,), (1.0,))[1]

    assert float(slope(lambda x: x * slope(lambda y: x + y, 1.0), 1.0)) == 1
    assert float(slope(lambda x: slope(lambda y: abs(y) ** 2, x), 0.0)) == 2


def test_a_write_reaches_no_other_tangent(device):
    def f(x):
        y = x * 1
        y[0] = x[1]
        before = y + 1, +y, y.copy(), y[:2] - 1
        y[1] = 5 * x[0]
        y[0] = 0
        return [*before, y]

    x = xp.asarray([1.0, 10.0], device=device)
    assert [t.tolist() for t in xp.jvp(f, (x,), (x,))[1]] == [[10, 10]] * 4 + [[0, 5]]
    assert x.tolist() == [1, 10]


def assigned(x):
    y = xp.zeros(3, device=x.device)
    y[0] = x[1]
    return y


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (xp.sqrt, [[inf, 0], [0, 0.25]]),
        (lambda x: xp.sqrt(x) ** 2, [[nan, 0], [0, 1]]),
        (lambda x: xp.sqrt(xp.maximum(x - 3, 0)), [[0, 0], [0, 0.5]]),
        (lambda x: xp.log(xp.where(x > 0, x, 0)), [[0, 0], [0, 0.25]]),
        (lambda x: xp.sqrt(assigned(x)), [[0, 0.25], [0, 0], [0, 0]]),
        (lambda x: xp.sqrt(xp.pad(x[1:], 2)), [[0, 0], [0, 0], [0, 0.25], [0, 0], [0, 0]]),
        (lambda x: xp.sqrt(xp.sum(x[:, None] * xp.ones(4, device=x.device), 1)), [[inf, 0], [0, 0.5]]),
        (lambda x: xp.sqrt(x[:, None] @ xp.ones((1, 1), device=x.device))[:, 0], [[inf, 0], [0, 0.25]]),
    ],
)
def test_an_infinite_slope_spoils_just_what_passes_through_it(f, expected, device):
    for mode in few(device, MODES, 1):
        assert_same(mode(f)(xp.asarray([0.0, 4.0], device=device)) + 0.0, np.array(expected, float))


def test_a_direction_heeds_selections_too():
    x = xp.asarray([-1.0, 4.0])
    assert xp.jvp(lambda x: xp.sqrt(xp.clip(x, 0, 9)), (x,), (xp.ones(2),))[1].tolist() == [0, 0.25]


def test_what_cannot_be_known_is_nan():
    way = xp.asarray([[1.0, 2.0], [2.0, 5.0]])
    _, (values, vectors) = xp.jvp(xp.linalg.eigh, (xp.eye(2),), (way,))
    assert float(values.sum()) == pytest.approx(6) and xp.isnan(vectors).all()
    assert xp.isnan(xp.jvp(xp.linalg.eigvals, (xp.asarray([[1.0, 1], [0, 1]]),), (way,))[1]).all()
    assert xp.isnan(xp.jvp(xp.linalg.qr, (xp.ones((3, 2)),), (xp.eye(3, 2),))[1][0]).all()
    u = xp.jvp(xp.linalg.svd, (xp.asarray([[1.0], [2.0]]),), (way[:, :1],))[1][0]
    assert xp.isnan(u).tolist() == [[False, True]] * 2


@pytest.mark.parametrize("most", [2**23, 40, 1])
@pytest.mark.parametrize("rows", [0, 1, 2, 9])
def test_the_modes_agree_in_any_number_of_pieces(rows, most, monkeypatch):
    monkeypatch.setattr(jacobians, "MOST_ELEMENTS", most)
    t, calls = np.linspace(0, 1, rows), []

    def f(p, unused, z):
        calls.append(None)
        return [p["a"][0] * xp.exp(-p["a"][1] * t) + p["b"] + xp.real(z * z) * t, 2.0], "aux"

    for mode in MODES:
        ((of_p, of_z), (of_two, _)), aux = mode(f, (0, 2), True)(
            {"a": xp.asarray([2.0, 3]), "b": 1.0}, 7, 1 + 2j
        )
        assert_same(of_p["a"], np.stack([np.exp(-3 * t), -2 * t * np.exp(-3 * t)], 1), ulps=4)
        assert_same(of_p["b"], np.ones(rows))
        assert_same(of_z, (2 - 4j) * t, ulps=4)
        assert of_two["a"].tolist() == [0, 0] and aux == "aux" and len(calls) == 1 and not calls.pop()


def test_a_function_that_vmap_refuses_has_its_derivatives(device):
    def f(x):
        noise = xp.random.default_rng(0, device).integers(2, 3, 6)
        y = x[x > 0] ** 3 if x[0] > 0 else x
        return xp.tile(y, 3) * noise

    x = xp.asarray([1.0, -1.0, 2.0], device=device)
    for mode in few(device, MODES, 1):
        assert mode(f)(x).tolist() == [[6, 0, 0], [0, 0, 24]] * 3
    assert xp.hessian(lambda x: f(x).sum())(x).tolist() == [[36, 0, 0], [0, 0, 0], [0, 0, 72]]


def test_a_custom_rule_that_reads_its_cotangent():
    @xp.custom_vjp
    def doubled(x):
        return xp.asarray(np.repeat(xp.to_numpy(x), 2))

    doubled.defvjp(lambda x: (doubled(x), None), lambda _, g: (xp.to_numpy(g).reshape(-1, 2).sum(1),))
    for mode in MODES:
        assert mode(doubled)(xp.ones(2)).tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]
    assert xp.jvp(doubled, (xp.ones(1) * 1j,), (xp.ones(1) * (2 + 3j),))[1].tolist() == [2 + 3j] * 2


def test_the_mode_changes_neither_dtype_nor_device():
    for count in (1, 5):
        found = xp.jacobian(lambda x, n=count: xp.tile(x, n)[1:].astype(float).to_device("sim:0"))(
            xp.ones(2, "f4")
        )
        assert_same(found, np.tile(np.eye(2, dtype="f4"), (count, 1))[1:], xp.get_device("numpy"))


@pytest.mark.parametrize(
    ("axis", "keepdims"), [(None, False), (0, True), ((0, 2), False), (-1, True), ((), False)]
)
def test_sums_of_deferred_terms(axis, keepdims):
    t, p = xp.linspace(0, 1, 6).reshape(3, 2, 1), xp.asarray([0.5, 1.5, 2.5, 3.5])

    def f(p):
        many = xp.sin(p * t) * p[0] / p[1:2] + p[2] * p[3] * p[::-1]
        return [xp.sum(y, axis, keepdims=keepdims) for y in (xp.exp(p * t) * p[0], many)]

    for found, expected in zip(xp.jacfwd(f)(p), xp.jacrev(f)(p), strict=True):
        assert_same(found, xp.to_numpy(expected), ulps=64, scale=1)


def test_complex_results_go_forward_alone():
    assert xp.jacfwd(lambda t: xp.exp(1j * t))(0.0).item() == 1j
    with pytest.raises(TypeError, match="real floating results"):
        xp.jacrev(lambda t: xp.exp(1j * t))(0.0)


def peak(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_steps_or_the_square_of_the_outputs():
    def f(x):
        for _ in range(200):
            x = xp.sin(x) * abs(x)
        return x

    x = xp.ones(20_000)
    assert peak(xp.jvp, f, (x,), (x,)) < 20 * x.nbytes
    assert peak(xp.jacobian(lambda p: p[0] * xp.sin(p[1] * x)), xp.ones(2)) < 40 * x.nbytes
