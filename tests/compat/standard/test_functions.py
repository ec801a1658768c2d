"""The other functions give NumPy's answer or NumPy's exception, for every dtype, shape and layout."""

import itertools

import numpy as np
import pytest

import anyxp as xp
from support import (
    SLOW,
    assert_like_numpy,
    assert_same,
    cases,
    dtypes_of,
    extremes,
    few,
    flushed,
    inf,
    nan,
    outcome,
    sample,
)

SHAPES = [(), (1,), (70,), (0,), (3, 4), (2, 0), (2, 1, 3)]
INEXACT = ["float32", "float64", "complex64", "complex128", "int64"]


def check_everywhere(case, device, shapes=SHAPES, dtypes=None, **options):
    with case.sweep(device) as check:
        for dtype, shape in itertools.product(dtypes or dtypes_of(device), shapes):
            a = sample(shape, dtype)
            check(case.function, a, **options)
            if a.ndim == 2:
                check(lambda m, x: case.function(m, x.T[::-1, ::2]), a, **options)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.broadcast_to(x, (2, *x.shape))
        m.broadcast_to(x, (5,))  # ValueError
        m.broadcast_arrays(x, m.zeros_like(x)[..., None])  # ValueError
        m.concat([x, x], axis=-1)  # ValueError
        m.concat([x, x[None]])  # always ValueError
        m.concat([x, x], axis=None)
        m.concat([x, m.astype(x, m.complex64)], axis=None) if x.dtype != m.float16 else x
        m.stack([x, x], axis=-1)
        m.stack([x, x], axis=2)  # AxisError
        m.stack([x, x[None]])  # always ValueError
        m.unstack(x, axis=-1)  # ValueError
        m.expand_dims(x, axis=-1)
        m.expand_dims(x, axis=(0, -1))
        m.expand_dims(x, axis=3)  # AxisError
        m.squeeze(x, axis=-1) if x.ndim else x  # ValueError
        m.squeeze(x[None, ..., None], axis=(0, -1))
        m.flip(x)
        m.flip(x, axis=1)  # AxisError
        m.flip(x, axis=())
        m.flip(x, axis=(0, 0))  # always AxisError, ValueError
        m.moveaxis(x, 0, -1)  # AxisError
        m.moveaxis(x, (0, 1), (-1, 0))  # AxisError
        m.permute_dims(x, (1, 0))  # ValueError
        m.matrix_transpose(x)  # ValueError
        m.repeat(x, 2)
        m.repeat(x, 0, axis=1)  # AxisError
        m.repeat(x, m.asarray([2, 0, 1], dtype=m.uint8, device=x.device), axis=0)  # ValueError
        m.repeat(x, m.asarray([2], device=x.device), axis=-1)
        m.reshape(x, (-1,))
        m.reshape(x, (2, -1))  # ValueError
        m.reshape(x, (-1, 1), copy=True)
        m.roll(x, 5)
        m.roll(x, -1, axis=(0, 1))  # AxisError
        m.roll(x, (1, 2), axis=0)  # AxisError
        m.tile(x, (2, 1))
        m.tile(x, ())
        m.tile(x, (0,))
        m.tril(x, k=-1)  # TypeError
        m.triu(x, k=1)  # TypeError
        tuple(m.meshgrid(x, m.asarray([1, 2], dtype=m.int8, device=x.device)))
        m.full_like(x, 1)
        m.ones_like(x, dtype=m.uint16)
        m.astype(x, m.bool)
        m.take(x, m.asarray([0, -1], dtype=m.int8, device=x.device), axis=-1) if x.ndim else x  # IndexError
        m.take(x, m.asarray([[0], [0]], device=x.device))  # IndexError
        m.take_along_axis(x, m.zeros_like(x, dtype=m.int16) - 1, axis=0)  # AxisError
        m.take_along_axis(x, m.asarray([[0]], device=x.device), axis=1)  # AxisError, IndexError, ValueError
        m.where(m.astype(x, m.bool), x, m.flip(x))
        m.where(x, x, True)
        m.nonzero(x)  # ValueError
        m.count_nonzero(x, axis=1)  # AxisError
        m.count_nonzero(x, axis=(), keepdims=True)
        m.count_nonzero(x)
        m.argmax(x)  # ValueError
        m.argmin(x, keepdims=True)  # ValueError
        m.argmax(x, axis=1, keepdims=True)  # AxisError, ValueError
        m.max(x)  # ValueError
        m.min(x, axis=1)  # AxisError, ValueError
        m.max(x, axis=())
        m.min(x, axis=(0, -1), keepdims=True)  # AxisError, ValueError
        m.all(x, axis=())
        m.all(x, keepdims=True)
        m.any(x, axis=(1, 0))  # AxisError
        m.sum(x)
        m.sum(x, axis=(), keepdims=True)
        m.sum(x, axis=1, keepdims=True)  # AxisError
        m.sum(m.abs(x), dtype=m.uint16) if "int" in str(x.dtype) else x
        m.sum(x, dtype=m.bool)
        m.sum(x, dtype=m.complex64, keepdims=True)
        m.prod(x, axis=1)  # AxisError
        m.prod(x, axis=(0, 1), keepdims=True)  # AxisError
        m.prod(x, axis=())
        m.cumulative_sum(x, axis=-1, include_initial=True)
        m.cumulative_sum(x)  # ValueError
        m.cumulative_prod(x, axis=0, include_initial=True)
        m.diff(x)  # ValueError
        m.diff(x, n=3, axis=0)  # ValueError
        m.diff(x, prepend=x, append=x)  # ValueError
        m.sort(x, stable=True) if x.ndim else x
        m.argsort(x, axis=0, stable=True) if x.ndim else x
        m.searchsorted(m.sort(m.reshape(x, (-1,))), x, side="right")
        m.searchsorted(m.reshape(x, (-1,)), x, sorter=m.argsort(m.reshape(x, (-1,))))
        m.isin(x, m.reshape(x, (-1,))[:3])
        m.isin(m.flip(x), x)
        m.isin(x, 1, invert=True)
        m.isin(x, 1000)
        tuple(m.unique_all(x))
        tuple(m.unique_counts(x))
        tuple(m.unique_inverse(x))
        m.sort(m.unique_values(x))
        x @ x  # ValueError
        m.matmul(x, m.matrix_transpose(x))  # ValueError
        m.vecdot(x, x)  # ValueError
        m.vecdot(x, x, axis=0) if x.ndim else x
        m.tensordot(x, x, axes=0)
        m.tensordot(x, x, axes=([0], [0])) if x.ndim else x
        m.linalg.outer(x, x)  # ValueError
        m.linalg.diagonal(x, offset=1)  # ValueError
        m.linalg.trace(x, offset=-1)  # ValueError
        m.linalg.cross(x, m.flip(x)) if x.ndim else x  # TypeError, ValueError
        m.fft.fftshift(x) if x.ndim else x
        m.fft.ifftshift(x, axes=0) if x.ndim else x
    """),
)
def test_exact_functions(case, device):
    check_everywhere(case, device, ulps=2)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.mean(x)
        m.mean(x, axis=1, keepdims=True)  # AxisError
        m.mean(x, axis=())
        m.var(x)
        m.var(x, axis=())
        m.var(x, axis=(0, 1), correction=1.5, keepdims=True) if x.size > 1 else x  # AxisError
        m.std(x, axis=0, correction=0.5)  # AxisError
    """),
)
def test_statistics(case, device):
    check_everywhere(case, device, ulps=16, scale=1)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.fft.fft(x)  # ValueError
        m.fft.ifft(x, n=5, axis=0, norm="ortho")
        m.fft.fft(x, n=0)  # always ValueError
        m.fft.rfft(x, n=3, norm="forward")  # TypeError
        m.fft.irfft(x, n=7) if x.size else x
        m.fft.irfft(x, n=4, axis=0) if x.shape[0] else x
        m.fft.hfft(x, n=6) if x.size else x
        m.fft.ihfft(x, n=6)  # TypeError
        m.fft.fftn(x)  # ValueError
        m.fft.ifftn(x, s=(2, -1), axes=(-1, 0)) if x.ndim > 1 else x  # ValueError
        m.fft.rfftn(x if x.size else m.real(x))  # TypeError, ValueError
        m.fft.irfftn(x, s=(3, 4), axes=(0, -1)) if x.ndim > 1 and x.size else x
        m.linalg.vector_norm(x)
        m.linalg.vector_norm(x, axis=(), ord=0)
        m.linalg.vector_norm(x, axis=-1, ord=inf, keepdims=True)
        m.linalg.vector_norm(x, axis=0, ord=-1.5)
        m.linalg.matrix_norm(x, keepdims=True)  # AxisError
        m.linalg.matrix_norm(x, ord="nuc")  # AxisError
        m.linalg.matrix_norm(x, ord=inf)  # AxisError
        m.linalg.svdvals(x)  # LinAlgError
        m.linalg.pinv(x if x.size else x * 1.0, rtol=1e-3) if x.shape != (0,) else x  # LinAlgError
        m.linalg.matrix_rank(x, rtol=1e-3) if x.ndim > 1 and x.size else x
    """),
)
def test_transforms_and_norms(case, device):
    check_everywhere(case, device, SHAPES[1:], dtypes_of(device, INEXACT), ulps=100, scale=1)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.linalg.det(x)
        tuple(m.linalg.slogdet(x))
        m.linalg.inv(x)
        m.linalg.inv(x * 0)  # LinAlgError
        m.linalg.inv(x[..., :1, :])  # LinAlgError
        m.linalg.solve(x, x[..., :2])
        m.linalg.solve(x, m.ones(x.shape[-1], dtype=x.dtype, device=x.device))
        m.linalg.solve(x, m.ones((7, 1), dtype=x.dtype, device=x.device))  # always ValueError
        m.linalg.solve(x * 0, x)  # LinAlgError
        m.linalg.cholesky(x)
        m.linalg.cholesky(x, upper=True)
        m.linalg.cholesky(-x)  # LinAlgError
        m.linalg.eigvalsh(x)
        m.abs(m.linalg.eigh(x).eigenvectors)
        m.abs(m.linalg.qr(x[..., :2], mode="complete").R)
        m.abs(m.linalg.svd(x[..., :2], full_matrices=False).U)
        m.sort(m.abs(m.linalg.eigvals(x)))
        m.sort(m.abs(m.linalg.eig(x).eigenvalues))
        m.abs(m.linalg.eigvals(x * nan))  # LinAlgError
        m.abs(m.linalg.eig(x * inf).eigenvalues)  # LinAlgError
        m.linalg.inv(x * nan)
        m.linalg.det(x * nan)
        m.linalg.solve(x * nan, x)
        m.linalg.pinv(x * nan)  # LinAlgError
        m.linalg.eigvalsh(x * nan)  # LinAlgError
        m.linalg.svdvals(x * nan)  # LinAlgError
        m.linalg.matrix_power(x, 3)
        m.linalg.matrix_power(x, 0)
        m.linalg.matrix_power(x, -2)
    """),
)
def test_factorizations(case, device):
    base = np.array([[9, 1, 2], [2, 6, 1], [1, 3, 14]])
    if device.backend in ("jax", "cupy") and case.errors and ("nan" in case.code or "inf" in case.code):
        found = outcome(case.function, xp, xp.asarray(base * 1.0, device=device))
        assert found is np.linalg.LinAlgError or xp.all(xp.isnan(found))  # the manual allows both
        return
    with case.sweep(device) as check:
        for dtype in dtypes_of(device, INEXACT):
            for a in (base, np.stack([base, base.T, 2 * base]), np.zeros((0, 3, 3)), np.zeros((0, 0))):
                check(case.function, a.astype(dtype), ulps=200, scale=1)


def test_the_inverse_transform_of_no_coefficients_is_zero(device):
    empty = xp.zeros((2, 0), dtype=xp.complex64, device=device)  # NumPy returns unset memory for this
    assert_same(xp.fft.irfft(empty, n=3), np.zeros((2, 3), "float32"), device)


def test_integer_matrix_powers_are_exact(device):
    for dtype in ("bool", "int8", "uint32", "int64"):
        assert_like_numpy(lambda m, x: m.linalg.matrix_power(x, 45), sample((2, 3, 3), dtype), device=device)


def test_ordering_of_extreme_values(device):
    for dtype in few(device, dtypes_of(device), 1):
        a = np.random.default_rng(0).permutation(
            np.tile(extremes(dtype), 1 if device.backend in SLOW else 20)
        )
        a = a[~flushed(a, device)]
        for function in (
            lambda m, x: m.sort(x, stable=True),
            lambda m, x: m.argsort(x, stable=True),
            lambda m, x: (m.argmax(x), m.argmin(x), m.max(x), m.min(x)),
            lambda m, x: tuple(m.searchsorted(m.sort(x), x, side=side) for side in ("left", "right")),
            lambda m, x: (m.isin(x, x[:5]), m.isin(x, x[:300])),
            lambda m, x: tuple(m.unique_all(x)),
        ):
            assert_like_numpy(function, a, device=device, zeros=True)


def test_descending_sorts_are_stable(device):
    x = xp.asarray([1.0, nan, -0.0, 1.0, 0.0, inf], dtype=xp.float32, device=device)
    assert xp.argsort(x, descending=True).tolist() == [1, 5, 0, 3, 2, 4]
    assert_same(xp.sort(x, descending=True), np.array([nan, inf, 1, 1, -0.0, 0.0], "float32"), zeros=True)


def test_no_degree_of_freedom_gives_nan_without_a_warning(device):
    x = xp.asarray([1.0, 2.0], dtype=xp.float32, device=device)
    for result in (xp.var(x, correction=2), xp.std(x, correction=3), xp.mean(x[:0]), xp.std(x[:0])):
        assert_same(result, np.float32(nan), device)


def test_half_precision_accumulates_in_float32(device):
    x = xp.ones((4096, 2), dtype=xp.float16, device=device)
    assert_same(xp.sum(x, axis=0), np.full(2, 4096, "float16"))
    assert_same(xp.cumulative_sum(x, axis=0)[-1], np.full(2, 4096, "float16"))
    assert_same(xp.mean(x * 100), np.float16(100))


def test_an_axis_that_does_not_exist_is_an_axis_error(device):
    scalar = xp.asarray(1.0, device=device)
    for function in (xp.sum, xp.max, xp.argmax, xp.all, xp.sort, xp.squeeze, xp.fft.fft):
        with pytest.raises(np.exceptions.AxisError):
            function(scalar, axis=0)


def test_meshgrid_gives_arrays_that_can_be_written(device):
    line = xp.arange(2, device=device)
    grid, _ = xp.meshgrid(line, line)
    grid[0, 0] = 9
    assert (grid.tolist(), line.tolist()) == ([[9, 1], [0, 1]], [0, 1])


@pytest.mark.parametrize(
    "case",
    cases("""
        m.arange(5, device=x.device)
        m.arange(10, -3, -4, dtype=m.int8, device=x.device)
        m.arange(3, 3, device=x.device)
        m.arange(1, 2, 0.1, device=x.device)
        m.arange(0, 1, inf, device=x.device)
        m.arange(0.5, 5, 1.5, dtype=m.int32, device=x.device)
        m.arange(2**62, 2**62 + 3, device=x.device)
        m.arange(2**63 + 1, 2**63 + 4, dtype=m.uint64, device=x.device)
        m.arange(1, 5, 0, device=x.device)  # always ZeroDivisionError
        m.linspace(0, 1, 50, device=x.device)
        m.linspace(-3, 7.1, 9, endpoint=False, device=x.device)
        m.linspace(-3, 7, 8, dtype=m.int16, device=x.device)
        m.linspace(0.1, 0.7, 11, dtype=m.float32, device=x.device)
        m.linspace(1j, 2, 5, device=x.device)
        m.linspace(2, 3, 1, device=x.device)
        m.linspace(2, 3, 0, device=x.device)
        m.linspace(2, 3, -1, device=x.device)  # always ValueError
        m.eye(2, 3, k=1, dtype=m.uint32, device=x.device)
        m.eye(3, k=-9, dtype=m.bool, device=x.device)
        m.eye(-1, device=x.device)  # always ValueError
        m.full((2,), 2**64 - 1, dtype=m.uint64, device=x.device)
        m.full(2, 1e300, dtype=m.float16, device=x.device)
        m.full(2, 300, dtype=m.int8, device=x.device)  # always OverflowError
        m.full([], 2.7, dtype=m.int8, device=x.device)
        m.zeros((2, -1), device=x.device)  # always ValueError
        m.zeros(2.0, device=x.device)  # always TypeError
        m.ones(np.int8(2), dtype=bool, device=x.device)
        m.fft.fftfreq(7, d=0.3, device=x.device)
        m.fft.rfftfreq(8, device=x.device)
    """),
)
def test_creation_gives_numpys_values_to_the_bit(case, device):
    with case.sweep(device) as check:
        check(case.function, np.zeros(1, "int8"))


def test_isin_takes_a_transposed_table(device):
    for size in (2, 20):  # Torch has a way for few values and one for many
        table = np.arange(size * size).reshape(size, size) * 3
        assert_like_numpy(lambda m, x, y: m.isin(x.T, y.T), sample((5, 6), "int64"), table, device=device)


def test_moveaxis_says_which_argument_is_wrong():
    for source, destination, message in (
        (3, 0, "source.*out of bounds"),
        ((0, 1), (1, 1), "repeated axis in `destination`"),
    ):
        with pytest.raises(ValueError, match=message):
            xp.moveaxis(xp.ones((2, 2)), source, destination)
