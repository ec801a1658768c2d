"""The standard's `linalg` extension.

Half precision is computed in float32. Where a result is floating, integers give the default dtype.
"""

from __future__ import annotations

import math
from operator import index
from typing import TYPE_CHECKING, Any, Literal

from numpy.linalg import LinAlgError

from anyxp_devices import publish

from ._backends.long_sums import LONG
from ._core.array import Array, ArrayLike, wrap
from ._core.calls import binary
from ._core.context import Context
from ._core.operands import as_array, as_floating, finish, gather, on_one_device, promote_operands
from ._core.plans import cast_step, finished, joined
from ._core.python_data import as_native
from ._core.view_steps import Diagonal
from ._core.views import viewed
from ._rules import dtypes as dt
from ._rules import spellings
from ._rules.declaring import Handle, Kernel
from ._rules.dtypes import DType, DTypeLike
from ._rules.primitives import Primitives
from ._rules.promotion import Defaults, complex_of, floating_dtypes, real_of
from ._rules.results import EighResult, EigResult, QRResult, SlogdetResult, SVDResult
from ._rules.shapes import Axes, one_axis, reduced_axes, reduced_size
from ._standard import statistics
from ._standard.data_types import finfo
from ._standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv",
    "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr",
    "slogdet", "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip

publish(__name__, EighResult, EigResult, QRResult, SlogdetResult, SVDResult)


def _check_matrices(name: str, shape: Any, square: bool) -> None:
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise LinAlgError(f"{name}() needs {kind} in the last two axes, but the shape is {tuple(shape)}.")


def _matrices(name: str, x: Any, square: bool = False) -> tuple[Handle, Context, DType]:
    """Return a stack of matrices ready for LAPACK, its context, and the dtype of the results."""
    x, dtype = as_floating(x)
    _check_matrices(name, x._native.shape, square)
    return x._native, x._ctx, dtype


def _for_long_sums(a: Handle, ctx: Context) -> Handle:
    """NumPy factors in float64. Other libraries keep its digits in float32, but not along a long axis."""
    if not max(a.shape[-2:]) >= LONG:
        return a
    return ctx.cast(
        a, complex_of(ctx.defaults.widest) if ctx.dtypes[a.dtype].kind == "c" else ctx.defaults.widest
    )


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """Return the lower Cholesky factor of positive definite matrices, or the upper one."""
    a, ctx, dtype = _matrices("cholesky", x, square=True)
    return finish(ctx.ops.cholesky(a, upper=bool(upper)), ctx, dtype)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the cross product of 3-vectors along an axis."""
    (a, b), ctx, dtype = promote_operands("cross", (x1, x2))
    if a.shape[one_axis(axis, a.ndim)] != 3 or b.shape[one_axis(axis, b.ndim)] != 3:
        raise ValueError(
            f"cross() needs length 3 on axis {axis}, but got {tuple(a.shape)} and {tuple(b.shape)}."
        )
    if dtype is dt.bool:
        raise TypeError("cross() takes numbers, not bools. Cast with xp.astype.")
    if dtype in dt.HALVES:
        a, b = ctx.cast(a, dt.float32), ctx.cast(b, dt.float32)
    return finish(ctx.ops.cross(a, b, axis=index(axis)), ctx, dtype)


def det(x: ArrayLike, /) -> Array:
    """Return the determinant of square matrices."""
    a, ctx, dtype = _matrices("det", x, square=True)
    return finish(ctx.ops.det(a), ctx, dtype)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """Return a read-only view of the main diagonal of each matrix, or of one above or below it."""
    x = as_array(x)
    if x.ndim < 2:
        raise ValueError(f"a {x.ndim}-d array has no diagonal. Give it two axes or more.")
    ctx, offset = x._ctx, index(offset)
    return viewed(x, ctx.ops.diagonal(x._native, offset=offset), Diagonal, offset, ctx.ignores_read_only)


def eig(x: ArrayLike, /) -> EigResult[Array]:
    """Return the eigenvalues and eigenvectors of square matrices, as complex arrays."""
    a, ctx, dtype = _matrices("eig", x, square=True)
    return EigResult(*[finish(part, ctx, complex_of(real_of(dtype))) for part in ctx.ops.eig(a)])


def eigvals(x: ArrayLike, /) -> Array:
    """Return the eigenvalues of square matrices, as a complex array."""
    a, ctx, dtype = _matrices("eigvals", x, square=True)
    return finish(ctx.ops.eigvals(a), ctx, complex_of(real_of(dtype)))


def eigh(x: ArrayLike, /) -> EighResult[Array]:
    """Return the ascending eigenvalues and the eigenvectors of Hermitian matrices."""
    a, ctx, dtype = _matrices("eigh", x, square=True)
    values, vectors = ctx.ops.eigh(a)
    return EighResult(finish(values, ctx, real_of(dtype)), finish(vectors, ctx, dtype))


def eigvalsh(x: ArrayLike, /) -> Array:
    """Return the ascending eigenvalues of Hermitian matrices."""
    a, ctx, dtype = _matrices("eigvalsh", x, square=True)
    return finish(ctx.ops.eigvalsh(a), ctx, real_of(dtype))


def inv(x: ArrayLike, /) -> Array:
    """Return the inverse of square matrices."""
    a, ctx, dtype = _matrices("inv", x, square=True)
    return finish(ctx.ops.inv(a), ctx, dtype)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Return a norm of each matrix: "fro", "nuc", or of order 1, 2 or inf, or their negatives."""
    x = as_array(x)
    one_axis(-2, x.ndim)
    if ord not in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f'{ord!r} is not a matrix norm. Use "fro", "nuc", 1, 2, inf or their negatives.')
    a, ctx, dtype = _matrices("matrix_norm", x)
    if ord in (2, -2, "nuc"):
        a = _for_long_sums(a, ctx)
    if 0 in a.shape[-2:] and ord not in (-1, -2, -math.inf):
        ord = "fro"  # every such norm of no elements is 0
    return finish(ctx.ops.matrix_norm(a, keepdims=bool(keepdims), ord=ord or "fro"), ctx, real_of(dtype))


def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """Raise square matrices to an integer power. Integers stay exact unless `n` is negative."""
    x, n = as_array(x), index(n)
    if n >= 0 and x.dtype.kind in "biu":
        a, ctx, dtype = x._native, x._ctx, x.dtype
        _check_matrices("matrix_power", a.shape, square=True)
    else:
        a, ctx, dtype = _matrices("matrix_power", x, square=True)
    return finish(ctx.ops.copy(a) if n == 1 else ctx.ops.matrix_power(a, n), ctx, dtype)


def _tolerance(a: Handle, ctx: Context, rtol: Any) -> Any:
    """Return the relative tolerance for singular values, as a Python float or an `Array`."""
    dtype = real_of(ctx.dtypes[a.dtype])
    if rtol is None:
        return max(a.shape[-2:]) * finfo(dtype).eps
    return wrap(as_native(rtol, dtype, ctx), ctx) if type(rtol) is Array else float(rtol)


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike = None) -> Array:
    """Count the singular values above `rtol` times the greatest."""
    (x, rtol), _ = gather("matrix_rank", (as_array(x), rtol), optional=True)
    a, ctx, _ = _matrices("matrix_rank", x)
    rtol = _tolerance(a, ctx, rtol)
    values = wrap(ctx.ops.svdvals(a), ctx)
    return statistics.sum(
        values > values[..., :1] * (rtol[..., None] if type(rtol) is Array else rtol), axis=-1
    )


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the outer product of two vectors."""
    (a, b), ctx, dtype = promote_operands("outer", (x1, x2))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer() needs 1-d arrays, not {a.ndim}-d and {b.ndim}-d. Flatten them first.")
    return finish(ctx.ops.outer(a, b), ctx, dtype)


def pinv(x: ArrayLike, /, *, rtol: ArrayLike = None) -> Array:
    """Return the pseudo-inverse, ignoring singular values up to `rtol` times the greatest."""
    (x, rtol), _ = gather("pinv", (as_array(x), rtol), optional=True)
    a, ctx, dtype = _matrices("pinv", x)
    rtol = _tolerance(a, ctx, rtol)
    return finish(ctx.ops.pinv(a, rtol=rtol._native if type(rtol) is Array else rtol), ctx, dtype)


def qr(x: ArrayLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult[Array]:
    """Factor each matrix into an orthonormal Q and an upper triangular R."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f'mode must be "reduced" or "complete", not {mode!r}.')
    a, ctx, dtype = _matrices("qr", x)
    return QRResult(*[finish(part, ctx, dtype) for part in ctx.ops.qr(_for_long_sums(a, ctx), mode=mode)])


def slogdet(x: ArrayLike, /) -> SlogdetResult[Array]:
    """Return the sign of the determinant, and the logarithm of its absolute value."""
    a, ctx, dtype = _matrices("slogdet", x, square=True)
    sign, logarithm = ctx.ops.slogdet(a)
    return SlogdetResult(finish(sign, ctx, dtype), finish(logarithm, ctx, real_of(dtype)))


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Solve `x1 @ result == x2`, where `x2` is one vector or a stack of matrices."""
    if type(x1) is not Array or type(x2) is not Array:
        (x1, x2), _ = on_one_device("solve", (x1, x2))
    _check_matrices("solve", x1._native.shape, square=True)
    return _solve(x1, x2)


def _plan_solve(ctx: Context, defaults: Defaults, solve: Kernel, *dtypes: DType) -> Kernel:
    work, result = floating_dtypes(dtypes, defaults)
    work = dt.widened(work)
    plan = joined(ctx.kernel(solve), *[cast_step(ctx, dtype, work) for dtype in dtypes])
    return finished(ctx, plan, work, result)


_solve = binary(Primitives.solve, _plan_solve)


def svd(x: ArrayLike, /, *, full_matrices: bool = True) -> SVDResult[Array]:
    """Factor each matrix into `U`, the descending singular values `S`, and `Vh`."""
    a, ctx, dtype = _matrices("svd", x)
    u, s, vh = ctx.ops.svd(_for_long_sums(a, ctx), full_matrices=bool(full_matrices))
    return SVDResult(finish(u, ctx, dtype), finish(s, ctx, real_of(dtype)), finish(vh, ctx, dtype))


def svdvals(x: ArrayLike, /) -> Array:
    """Return the singular values of each matrix, in descending order."""
    a, ctx, dtype = _matrices("svdvals", x)
    return finish(ctx.ops.svdvals(_for_long_sums(a, ctx)), ctx, real_of(dtype))


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """Return the sum of a diagonal of each matrix."""
    return statistics.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """Return the norm of order `ord` over these axes, or of the flattened array."""
    if isinstance(ord, str):
        raise ValueError(f"{ord!r} is not a vector norm. Use a number, or matrix_norm.")
    x, dtype = as_floating(x)
    if axis is not None:
        axis = reduced_axes(axis, x.ndim)
    if 0 in x._native.shape and reduced_size(x._native.shape, axis) == 0:
        if ord == -math.inf:
            raise ValueError("the norm of order -inf needs at least one element.")
        total = statistics.sum(abs(x), axis=axis, keepdims=keepdims)
        return finish((total + (math.inf if ord < 0 else 0.0))._native, x._ctx, real_of(dtype))
    result = x._ctx.ops.vector_norm(x._native, axis=axis, keepdims=bool(keepdims), ord=ord)
    return finish(result, x._ctx, real_of(dtype))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        spellings.missing("module 'anyxp.linalg'", name, spellings.LINALG)
