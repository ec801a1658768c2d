"""Derivatives where a function is smooth but its formula is not, and NaN where they cannot be known."""

import importlib
import itertools

import jax
import mpmath
import numpy as np
import pytest
import torch

import anyxp as xp
from support import SLOW, few


def derivatives(f, x, count, device):
    found = []
    for _ in range(1 if device.backend in SLOW else count):
        f = xp.grad(f)
        found.append(float(f(xp.asarray(x, device=device))))
    return found


def erfcx(x):
    return mpmath.exp(x * x) * mpmath.erfc(x)


def i0(x):
    return mpmath.besseli(0, x)


SCALARS = {
    "sinc": (xp.sinc, mpmath.sincpi, [0, 1e-9, 0.25, 1], 3),
    "i0": (xp.i0, i0, [0, -20], 2),
    "special.i0": (xp.special.i0, i0, [0, 1e-9, 1], 4),
    "i1e": (xp.special.i1e, lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)), [-1e-7, 0.5], 2),
    "erfcx": (xp.special.erfcx, erfcx, [12.5, 1e8], 2),
    "log_ndtr": (xp.special.log_ndtr, lambda x: mpmath.log(mpmath.ncdf(x)), [0, -1e6], 2),
    "gammainc": (
        lambda x: xp.special.gammainc(3.0, x),
        lambda x: 1 - mpmath.exp(-x) * (1 + x + x * x / 2),
        [0],
        3,
    ),
    "fmod": (lambda x: xp.fmod(xp.sin(x), 2.0), mpmath.sin, [0, -0.0], 3),
    "modf": (lambda x: xp.modf(xp.expm1(x))[0], mpmath.expm1, [0], 2),
    "logaddexp2": (lambda x: xp.logaddexp2(x, 1.0), lambda x: mpmath.log(2**x + 2, 2), [1], 3),
    "norm": (lambda x: xp.linalg.norm(xp.stack([x, x * 0 + 2]), 4), lambda x: (x**4 + 16) ** 0.25, [0], 4),
    "xlogy": (lambda x: xp.special.xlogy(x, 2 + x), lambda x: x * mpmath.log(2 + x), [0], 3),
    "pow": (lambda x: (x + 1) ** x + x**2.0, lambda x: (x + 1) ** x + x * x, [0], 3),
    "cumprod": (
        lambda x: xp.cumprod(xp.stack([x, x + 2, x])).sum(),
        lambda x: x + (x + 2) * (x + x * x),
        [0],
        3,
    ),
}


def test_scalar_functions_agree_with_mpmath(device):
    for name, x in few(device, [(key, point) for key in SCALARS for point in SCALARS[key][2]], 1):
        f, exact, _, count = SCALARS[name]
        found = derivatives(f, float(x), count, device)
        with mpmath.workdps(60):
            expected = [float(mpmath.diff(exact, x, n + 1)) for n in range(len(found))]
        assert found == pytest.approx(expected, rel=1e-9, abs=0 if abs(x) > 1 else 1e-13), (name, x)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_a_vertical_tangent_is_infinite_and_a_cone_is_flat(backend):
    device = xp.get_device(backend)
    assert derivatives(xp.cbrt, 0.0, 1, device) == [np.inf]
    for length in (xp.linalg.norm, lambda x: xp.hypot(*x)):
        assert not xp.hessian(length)(xp.zeros(2, device=device)).any()


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_interp_along_a_line_has_its_slope_at_every_knot(backend):
    device = xp.get_device(backend)
    knots = xp.arange(4.0, device=device)
    found = xp.grad(lambda x, at: xp.interp(x, at, 2 * knots).sum(), (0, 1))(knots, knots)
    assert [part.tolist() for part in found] == [[2] * 4, [-2] * 4]


LENGTHS = [
    (lambda x: abs(x * (3 + 4j)), 50 * np.eye(2)),
    (xp.linalg.norm, 2 * np.eye(2)),
    (lambda x: xp.linalg.norm(x[None], axis=1), 2 * np.eye(2)),
    (lambda x: xp.hypot(*x), 2 * np.eye(2)),
    (xp.std, np.eye(2) - 0.5),
]


def test_the_square_of_a_length_is_smooth_at_zero(device):
    squares = [lambda y: y**2, xp.square, lambda y: y * y]
    for (length, expected), square in few(device, itertools.product(LENGTHS, squares), 1):
        found = xp.hessian(lambda x, f, g: xp.sum(g(f(x))))(xp.zeros(2, device=device), length, square)
        np.testing.assert_allclose(xp.to_numpy(found), expected)


def determinant(a):
    """By Leibniz's formula."""
    return sum(
        round(np.linalg.det(np.eye(len(order))[list(order)]))
        * mpmath.fprod(a[i][j] for i, j in enumerate(order))
        for order in itertools.permutations(range(len(a)))
    )


SINGULAR_MATRICES = [
    np.arange(1, 10).reshape(3, 3) / 10,
    np.zeros((3, 3)),
    np.ones((4, 4)),
    np.diag([1, 1e-9, 2]),
    np.array([[1j, 2], [2j, 4]]),
]


def test_det_is_a_polynomial_at_singular_matrices(device):
    for a in few(device, SINGULAR_MATRICES, 1):
        check_det(a, device)


def check_det(a, device):
    way = np.random.default_rng(0).normal(size=a.shape)
    start, step = xp.send((a, way), device)
    found = derivatives(lambda t: xp.real(xp.linalg.det(start + t * step)), 0.0, 3, device)
    with mpmath.workdps(40):
        exact = mpmath.taylor(lambda t: mpmath.re(determinant(a + way.astype(object) * t)), 0, 3)
    expected = [float(exact[n] * mpmath.factorial(n)) for n in (1, 2, 3)]
    assert found == pytest.approx(expected[: len(found)], abs=1e-10)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_the_cofactors_of_a_badly_scaled_matrix_keep_their_digits(backend):
    device = xp.get_device(backend)
    a = np.array([[2.0, 3, 5], [1, 4, 5], [7, 2, 9]]) * np.array([[1e-40], [1], [1e30]])
    found = xp.grad(xp.linalg.det)(xp.asarray(a, device=device))
    np.testing.assert_allclose(xp.to_numpy(found), np.cross(a[[1, 2, 0]], a[[2, 0, 1]]), 1e-12)


def test_another_library_can_differentiate_the_gradient_of_det():
    a, expected = np.array([[1.0, 2], [2, 4]]), np.fliplr(np.diag([1.0, -1, -1, 1])).reshape(2, 2, 2, 2)
    cofactors = xp.grad(xp.linalg.det)
    np.testing.assert_allclose(
        torch.autograd.functional.jacobian(cofactors, torch.tensor(a)), expected, atol=1e-12
    )
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.jit(jax.jacrev(cofactors))(a), expected, atol=1e-12)


TALL = np.eye(4, 3)
SINGULAR = np.array([[4.0, 2, 6], [1, 3, 4], [2, 1, 3]])
SMOOTH = {
    "lstsq": (lambda a: xp.linalg.lstsq(a, xp.sum(a**2, 1) + 1)[0], TALL),
    "pinv that drops a value": (lambda a: xp.linalg.pinv(a, rtol=0.4), TALL * [3, 2, 0.7]),
    "pinv that drops a zero": (lambda a: xp.linalg.pinv(a, rtol=0.4), TALL * [3, 2, 0]),
    "qr": (lambda a: xp.linalg.qr(a)[0], SINGULAR),
    "lu": (lambda a: xp.linalg.lu(a)[2], SINGULAR),
    "svd": (lambda a: xp.linalg.svd(a)[0] ** 2, SINGULAR),
    "a root at 0": (lambda p: xp.sort(xp.roots(p)), np.array([1.0, -3, 2, 0])),
    "corrcoef": (xp.corrcoef, np.array([[0.1, 0.2, 0.7]]) * np.array([[1], [3], [7]])),
    "nanvar": (lambda x: xp.nanvar(x * (1 + 2j)), np.ones(3)),
    "the greatest eigenvalue": (lambda a: xp.linalg.eigvalsh(a + a.T)[-1], np.diag([1.0, 1, 2])),
    "the 2-norm": (lambda a: xp.linalg.norm(a, 2), TALL * [2, 0, 0]),
    "the nuclear norm": (lambda a: xp.linalg.norm(a, "nuc") ** 2, TALL),
    "conjugate roots": (lambda z: xp.imag(xp.poly(2 + z * 1j)), np.array([1.0, -1])),
}


def check_against_differences(name, device):
    f, a = SMOOTH[name]
    start, way = xp.send((a, np.random.default_rng(0).normal(size=a.shape)), device)

    def along(t):
        y = xp.materialize(f(start + t * way)).ravel()
        return xp.sum(y * xp.cos(xp.arange(y.size, device=device) + 1.0))

    h = 1e-5
    low, middle, high = (float(along(t)) for t in (-h, 0.0, h))
    found = derivatives(along, 0.0, 2, device)
    expected = [(high - low) / (2 * h), (high - 2 * middle + low) / h**2]
    assert found == pytest.approx(expected[: len(found)], rel=1e-3, abs=1e-3), name


def test_matrix_functions_agree_with_differences(device):
    for name in few(device, SMOOTH, 1):
        check_against_differences(name, device)


def exact_svd(a):
    u, s, vh = mpmath.svd(mpmath.matrix(a.tolist()))
    return u, list(s), vh


def exact_pinv(a):
    u, s, vh = exact_svd(a)
    inverse = vh.H * mpmath.diag([1 / value if value > 0.4 * s[0] else 0 for value in s]) * u.H
    return mpmath.re(sum(inverse[:, 0]))


TRUNCATED = (lambda a: xp.real(xp.linalg.pinv(a, rtol=0.4)[:, 0].sum()), exact_pinv)
NUCLEAR = (lambda a: xp.linalg.norm(a, "nuc"), lambda a: sum(exact_svd(a)[1]))
HIGH_ORDERS = [
    (*TRUNCATED, TALL * [3, 2, 0], 4),
    (*TRUNCATED, (np.eye(5, 4) * [2, 2j, 0.79, 0]).T, 3),
    (*NUCLEAR, np.eye(3), 4),
    (*NUCLEAR, (TALL * [2, 2j, 1e-4]).T, 3),
]


def along_a_line(f, exact, a, count, device):
    """Return the first derivatives of `f` in some direction, and those of its exact twin."""
    way = np.random.default_rng(0).normal(size=a.shape)
    start, step = xp.send((a, way), device)
    found = derivatives(lambda t: f(start + t * step), 0.0, count, device)
    with mpmath.workdps(20):
        return found, [float(d) for d in mpmath.diffs(lambda t: exact(a + way.astype(object) * t), 0, count)][
            1:
        ]


@pytest.mark.parametrize("case", HIGH_ORDERS)
def test_zero_and_repeated_singular_values_have_derivatives_of_high_order(case):
    found, expected = along_a_line(*case, xp.get_device("numpy"))
    assert found == pytest.approx(expected, rel=1e-8)


def test_the_derivatives_of_a_truncated_pinv_that_are_not_computed_are_nan(monkeypatch):
    monkeypatch.setattr(importlib.import_module("anyxp._transforms.autodiff.rules.linalg"), "_REFINEMENTS", 1)
    found, expected = along_a_line(*TRUNCATED, TALL * [3, 2, 1], 3, xp.get_device("numpy"))
    assert found == pytest.approx([*expected[:2], np.nan], nan_ok=True)


def test_the_gradient_of_a_long_least_squares_problem_needs_no_square_of_its_length():
    a = xp.ones((400_000, 1))
    found = xp.grad(lambda a: xp.linalg.lstsq(a, xp.ones(len(a)), rcond=0.1)[0][0])(a)
    np.testing.assert_allclose(xp.to_numpy(found), -1 / len(a))


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


UNKNOWN = [
    (lambda a: xp.linalg.eigh(a)[1][0, 0] ** 2, ROTATION @ np.diag([1.0, 1, 2]) @ ROTATION.T),
    (lambda a: abs(xp.linalg.eig(a)[1][0, 0]), np.eye(2)),
    (lambda a: xp.linalg.eigvals(a).real.sum(), np.array([[1.0, 1], [0, 1]])),
    (lambda a: xp.linalg.svd(a)[0][0, 1], ROTATION),
    (lambda a: xp.linalg.svd(a, False)[0][3, 2], TALL * [3, 2, 0]),
    (lambda a: xp.linalg.qr(a)[0].sum(), np.ones((3, 2))),
    (lambda a: xp.grad(lambda a: xp.sum(xp.linalg.eigvalsh(a) ** 2))(a)[0, 1], np.zeros((2, 2))),
    (lambda a: xp.grad(lambda a: xp.sum(xp.linalg.svdvals(a) ** 2))(a)[3, 2], TALL * [3, 2, 0]),
    (lambda a: xp.grad(lambda a: xp.linalg.norm(a, "nuc"))(a)[3, 2], TALL * [3, 2, 0]),
    (lambda p: xp.polymul(p, [1, 2]).sum(), np.array([0.0, 1])),
]


def test_what_cannot_be_known_is_nan(device):
    for f, a in few(device, UNKNOWN, 1):
        assert xp.isnan(xp.grad(f)(xp.asarray(a, device=device))).any(), a


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_equal_values_whose_vectors_are_not_used_do_no_harm(backend):
    device = xp.get_device(backend)
    a = xp.asarray(np.diag([1.0, 1, 3]), device=device)
    found = xp.grad(lambda a: (lambda w, v: w.sum() + v[0, 2] * v[2, 2])(*xp.linalg.eigh(a)))(a)
    np.testing.assert_allclose(xp.to_numpy(found), [[1, 0, 0.25], [0, 1, 0], [0.25, 0, 1]], atol=1e-12)
