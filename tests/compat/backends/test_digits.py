"""Where NumPy keeps its digits, so does every backend. The reference is exact, or wider."""

import math

import numpy as np
import pytest

import anyxp as xp
from support import assert_same, cases, dtypes_of, inf

LENGTH = 2**19 + 2


@pytest.mark.parametrize(
    "case",
    cases("""
        m.sum(x); m.mean(x); m.sum(x.reshape(2, -1), axis=1); m.std(m.concat([x, -x]))
        m.linalg.vector_norm(x); m.linalg.vector_norm(x, ord=1); m.linalg.vector_norm(x * 1j, ord=3)
        m.linalg.vector_norm(x.reshape(2, -1), axis=1, keepdims=True)
        m.linalg.vector_norm(x.reshape(2, -1).T)
        m.linalg.matrix_norm(x.reshape(2, -1)); m.linalg.matrix_norm(x.reshape(2, -1), ord=inf)
        m.linalg.matrix_norm(x.reshape(-1, 2), ord=2); m.linalg.svdvals(x.reshape(2, -1))[0]
    """),
)
def test_long_sums_of_float32(case, device, whole_blocks):
    x = np.full(LENGTH, 0.1, "float32")
    expected = case.function(np, x.astype("float64")).astype("float32")
    assert_same(case.function(xp, xp.asarray(x, device=device)), expected, device, ulps=32)


@pytest.mark.parametrize("spec", ["torch", "jax"])
@pytest.mark.parametrize(
    "case",
    cases("""
        x.reshape(2, -1) @ x.reshape(2, -1)[0]; x.reshape(2, -1) @ x.reshape(2, -1).T
        m.tensordot(x, x, axes=1); x @ x; m.vecdot(x, x); m.dot(x, x); m.vdot(x, x); m.inner(x, x)
        x.reshape(2, 1, -1) @ x.reshape(2, -1, 1); m.einsum("ij,ij->i", x.reshape(2, -1), x.reshape(2, -1))
    """),
)
def test_long_products_drift_no_further_than_numpys(case, spec):
    """NumPy's own are off by up to 1e-3 of the result at this length."""
    x = np.full(8 * LENGTH, 0.1, "float32")
    found = xp.to_numpy(case.function(xp, xp.asarray(x, device=spec)))
    np.testing.assert_allclose(found, case.function(np, x.astype("float64")), rtol=1e-4)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.tensordot(x, x.T * 1j, axes=([0, 1], [1, 0])); m.tensordot(x, x, axes=([0], [0]))
        m.vecdot(x * 1j, x[:, :1] * 1j + 1, axis=-2); m.einsum("...i,i...->...", x.T, x)
    """),
)
def test_long_products_pair_the_right_axes(case):
    x = np.random.default_rng(0).integers(-3, 4, (2**14, 2)).astype("float32")
    assert_same(case.function(xp, xp.asarray(x, device="jax")), case.function(np, x))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_that_are_exact(dtype, device, whole_blocks):
    if not dtypes_of(device, [dtype]):
        dtype = "float32"
    k, info = np.arange(1, 100), np.finfo(dtype)
    exponents, tens = np.arange(info.minexp, info.maxexp), np.arange(11)
    tens = tens[np.log10(10**tens, dtype=dtype) == tens]  # NumPy's float32 misses some on some processors
    for function, arguments, expected in (
        (xp.log2, [2.0**exponents], exponents),
        (xp.log10, [10.0**tens], tens),
        (xp.hypot, [5 * k, 12 * k], 13 * k),
        (xp.hypot, [3 * 2.0 ** exponents[:-3], 4 * 2.0 ** exponents[:-3]], 5 * 2.0 ** exponents[:-3]),
        (lambda x: xp.mean(x, axis=0), [np.stack([k] * 49)], k),
        (lambda x: xp.var(x, axis=0), [np.stack([k - 1, k + 1] * 49)], k * 0 + 1),
        (lambda x: x / 49, [49 * k], k),
        (lambda x: x**4, [k[:60]], k[:60] ** 4),
        (lambda x, n: xp.real((x + x * 1j) ** n), [k[:9], k[:9] * 0 + 4], -4 * k[:9] ** 4),
        (lambda x: xp.imag((-x + 0j) ** 0.5), [k * k], k),
    ):
        found = function(*[xp.asarray(a.astype(dtype), device=device) for a in arguments])
        assert_same(found, expected.astype(dtype), device)


def test_functions_between_their_series_and_their_logarithm(device, whole_blocks):
    x = np.linspace(-0.6, 0.6, 401).astype(dtypes_of(device, ["float32", "float64"])[-1])
    for name in ("log1p", "atanh"):
        assert_same(getattr(xp, name)(xp.asarray(x, device=device)), getattr(np, name)(x), ulps=4)


def test_a_small_determinant_does_not_cancel(device):
    for size in (2, 3):
        x = xp.asarray(np.stack([1e4 + np.eye(size), np.eye(size)[::-1]]), dtype=xp.float32, device=device)
        assert xp.linalg.det(x).tolist() == pytest.approx([size * 1e4 + 1, -1], rel=1e-3)


def test_quantiles_beside_infinity_are_its_limit_however_many(device):
    x = xp.asarray([-inf, 1, 5, inf, inf], dtype=xp.float32, device=device)
    q, expected = [0, 0.1, 0.25, 0.375, 0.5, 0.6, 0.75, 0.9, 1], [-inf, -inf, 1, 3, 5, inf, inf, inf, inf]
    assert xp.quantile(x, q).tolist() == [xp.quantile(x, one).item() for one in q] == expected
    assert xp.median(xp.asarray([-3e38, 3e38], dtype=xp.float32, device=device)).item() == 0
    assert math.isnan(xp.median(xp.asarray([-inf, inf], device=device)).item())


def test_integer_powers_use_every_bit_of_the_exponent(device):
    base, exponent = np.array([3, -1, 7, 2], "int32"), np.array([5, 2**20 + 1, 64, 0], "int32")
    x = xp.asarray(base, device=device)
    for power in (exponent, exponent % 8):
        assert_same(x ** xp.asarray(power, device=device), base**power)
    assert_same(x**1000, base**1000)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_elimination_with_entries_near_the_greatest_float(dtype, device, whole_blocks):
    """The first column is a power of two times that of `small`, which gives every expected value."""
    dtype = (dtypes_of(device, [dtype]) or ["complex64"])[0]
    info = np.finfo(dtype)
    bits = info.maxexp - (4 if device.backend == "cupy" else 1)  # which flushes float32's reciprocals
    small = np.array([[1.5, 1, 2, 0], [1, 5, 1, 0], [0.5, 1, 7, 0], [0, 0, 0, 2.0**-20]], dtype)
    scales = np.array([2.0**bits, 1, 1, 1], info.dtype)
    x, b = xp.asarray(small * scales, device=device), np.array([3, 1, 2, 0], dtype)
    close = {"ulps": 2000, "scale": 1.0}
    for solve, square in ((xp.linalg.solve, small), (xp.linalg.solve_triangular, np.triu(small))):
        found = solve(x, xp.asarray(b * 2**30, device=device)) / 2**30
        assert_same(found[1:], np.linalg.solve(square, b)[1:], **close)
    assert_same(xp.linalg.solve(x, x[:, 0])[0], np.ones((), dtype), **close)
    assert_same(xp.linalg.inv(x)[1:], np.linalg.inv(small)[1:], **close)
    assert_same(xp.linalg.det(x), np.linalg.det(small) * scales[0], **close)
    assert_same(xp.linalg.slogdet(x)[1], np.linalg.slogdet(small)[1] + np.log(scales[0]), ulps=8)
    _, lower, upper = xp.linalg.lu(x)
    assert_same(lower[:, 0], small[:, 0] / 1.5, **close)
    assert_same(upper[0], small[0] * scales, **close)
    rows = np.array([[1.5, 1], [1, 3]], dtype)
    x = xp.asarray(rows * scales[:2, None], device=device)
    assert_same(xp.linalg.solve(x, x / 2), np.eye(2, dtype=dtype) / 2, **close)


def test_a_determinant_survives_pivots_of_all_sizes(device):
    pivots = np.array([[1e30, 1e30, 1e-30, -1e-30], [1e-30, 1e-30, 1e30, 1e30], [1, 2, 0, 3]], "float32")
    x = xp.asarray(pivots[:, None] * np.eye(4, dtype="float32"), device=device)
    assert xp.linalg.det(x).tolist() == pytest.approx([-1, 1, 0], rel=1e-4)
    assert xp.linalg.det(x[:, :3, :3]).tolist() == pytest.approx([1e30, 1e-30, 0], rel=1e-4, abs=0)
