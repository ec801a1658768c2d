"""The standard's `linalg` extension.

Half precision is computed in float32. Where a result is floating, integers give the default dtype.
"""

from __future__ import annotations

import math
from operator import index
from typing import Any, Literal, overload

from numpy.linalg import LinAlgError

from .._backends.long_sums import LONG
from .._core.array import Array, ArrayLike, wrap
from .._core.calls import binary
from .._core.context import Context
from .._core.lengths import is_empty, shape_of
from .._core.operands import as_array, as_floating, finish, gather, on_one_device, promote_operands
from .._core.plans import cast_step, finished, joined
from .._core.python_data import as_native
from .._core.view_ops import Diagonal
from .._core.views import viewed
from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel
from .._rules.dtypes import DType, DTypeLike
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults, complex_of, floating_dtypes, real_of
from .._rules.results import EighResult, EigResult, QRResult, SlogdetResult, SVDResult
from .._rules.shapes import Axes, one_axis, reduced_axes, reduced_size
from . import statistics
from .creation import tril
from .data_types import finfo
from .elementwise import conj
from .utility import any as any_of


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
    """Return the lower Cholesky factor of positive definite matrices, or the upper one.

    A matrix that is not positive definite is a `LinAlgError`.

    >>> xp.linalg.cholesky([[4.0, 2.0], [2.0, 10.0]]).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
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
    if dt.widened(dtype) is not dtype:
        a, b = ctx.cast(a, dt.float32), ctx.cast(b, dt.float32)
    return finish(ctx.ops.cross(a, b, axis=index(axis)), ctx, dtype)


def det(a: ArrayLike) -> Array:
    """Return the determinant of square matrices.

    >>> xp.linalg.det([[3.0, 1.0], [2.0, 4.0]]).round(4).tolist()
    10.0
    """
    a, ctx, dtype = _matrices("det", a, square=True)
    return finish(ctx.ops.det(a), ctx, dtype)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """Return a read-only view of the main diagonal of each matrix, or of one above or below it."""
    x = as_array(x)
    if x.ndim < 2:
        raise ValueError(f"a {x.ndim}-d array has no diagonal. Give it two axes or more.")
    ctx, offset = x._ctx, index(offset)
    return viewed(x, ctx.ops.diagonal(x._native, offset=offset), Diagonal, offset, ctx.ignores_read_only)


def eig(a: ArrayLike) -> EigResult[Array]:
    """Return the eigenvalues and eigenvectors of square matrices, as complex arrays.

    NumPy's are real where they can be. Each column is a vector, and their order depends on the library.

    >>> values, vectors = xp.linalg.eig([[2.0, 1.0], [0.0, 3.0]])
    >>> values.dtype.name, xp.sort(values.real).round(4).tolist()
    ('complex128', [2.0, 3.0])
    """
    a, ctx, dtype = _matrices("eig", a, square=True)
    return EigResult(*[finish(part, ctx, complex_of(real_of(dtype))) for part in ctx.ops.eig(a)])


def eigvals(a: ArrayLike) -> Array:
    """Return the eigenvalues of square matrices, as a complex array.

    NumPy's are real where they can be. Their order depends on the library.

    >>> xp.sort(xp.linalg.eigvals([[0.0, -2.0], [2.0, 0.0]]).imag).round(4).tolist()
    [-2.0, 2.0]
    """
    a, ctx, dtype = _matrices("eigvals", a, square=True)
    return finish(ctx.ops.eigvals(a), ctx, complex_of(real_of(dtype)))


def _hermitian(name: str, x: ArrayLike, triangle: str) -> tuple[Handle, Context, DType]:
    """The backends read the lower triangle."""
    if str(triangle).upper() not in ("L", "U"):
        raise ValueError(f'UPLO must be "L" or "U", not {triangle!r}.')
    a, ctx, dtype = _matrices(name, x, square=True)
    return a if triangle.upper() == "L" else conj(wrap(a, ctx).mT)._native, ctx, dtype


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult[Array]:
    """Return the ascending eigenvalues and the eigenvectors of Hermitian matrices, read from one triangle.

    `UPLO` names the triangle: "L" is the lower and "U" the upper. Each column is a vector, of either sign.

    >>> values, vectors = xp.linalg.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> values.round(4).tolist(), abs(vectors[:, 0]).round(4).tolist()
    ([1.0, 3.0], [0.7071, 0.7071])
    """
    a, ctx, dtype = _hermitian("eigh", a, UPLO)
    values, vectors = ctx.ops.eigh(a)
    return EighResult(finish(values, ctx, real_of(dtype)), finish(vectors, ctx, dtype))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """Return the ascending eigenvalues of Hermitian matrices.

    Only the lower triangle is read, or with `UPLO="U"` the upper.

    >>> xp.linalg.eigvalsh([[2.0, 1.0], [1.0, 2.0]]).round(4).tolist()
    [1.0, 3.0]
    """
    a, ctx, dtype = _hermitian("eigvalsh", a, UPLO)
    return finish(ctx.ops.eigvalsh(a), ctx, real_of(dtype))


def inv(a: ArrayLike) -> Array:
    """Return the inverse of square matrices.

    A singular matrix is a `LinAlgError`.

    >>> xp.linalg.inv([[2.0, 1.0], [1.0, 1.0]]).round(4).tolist()
    [[1.0, -1.0], [-1.0, 2.0]]
    """
    a, ctx, dtype = _matrices("inv", a, square=True)
    return finish(ctx.ops.inv(a), ctx, dtype)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Return a norm of each matrix: "fro", "nuc", or of order 1, 2 or inf, or their negatives.

    Order 1 is the greatest sum of a column's magnitudes, and inf that of a row's.

    >>> float(xp.linalg.matrix_norm([[1.0, -2.0], [3.0, 4.0]], ord=1))
    6.0
    """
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


def matrix_power(a: ArrayLike, n: int) -> Array:
    """Raise square matrices to an integer power. Integers stay exact unless `n` is negative.

    >>> xp.linalg.matrix_power([[1, 1], [1, 0]], 10).tolist()
    [[89, 55], [55, 34]]
    """
    x, n = as_array(a), index(n)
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


def _singular_values(a: Handle, ctx: Context, hermitian: bool) -> Array:
    if not hermitian:
        return wrap(ctx.ops.svdvals(a), ctx)
    return wrap(ctx.ops.sort(ctx.ops.abs(ctx.ops.eigvalsh(a)), axis=a.ndim - 2, descending=True), ctx)


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """Count the singular values above `tol`, or above `rtol` times the greatest.

    >>> int(xp.linalg.matrix_rank([[1.0, 2.0], [2.0, 4.0]]))
    1
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank() takes tol or rtol, not both.")
    (x, tol, rtol), ctx = gather("matrix_rank", (as_array(A), tol, rtol), optional=True)
    if x.ndim < 2:
        return any_of(x).astype(ctx.defaults.integer)
    a, ctx, _ = _matrices("matrix_rank", x, square=hermitian)
    values = _singular_values(a, ctx, hermitian)
    if tol is not None:
        return statistics.sum(values > (tol[..., None] if type(tol) is Array else tol), axis=-1)
    rtol = _tolerance(a, ctx, rtol)
    return statistics.sum(
        values > values[..., :1] * (rtol[..., None] if type(rtol) is Array else rtol), axis=-1
    )


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the outer product of two vectors."""
    (a, b), ctx, dtype = promote_operands("outer", (x1, x2))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer() needs 1-d arrays, not {a.ndim}-d and {b.ndim}-d. Flatten them first.")
    return finish(ctx.ops.outer(a, b), ctx, dtype)


def _mirrored(x: ArrayLike) -> Array:
    """Return the Hermitian matrices that have the lower triangles of these."""
    x = as_array(x)
    _check_matrices("hermitian=True", x.shape, square=True)
    return tril(x) + conj(tril(x, -1).mT)


def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """Return the pseudo-inverse, ignoring singular values up to `rtol`, or `rcond`, times the greatest.

    The default is the standard's: the longer side times the dtype's epsilon.
    In NumPy it is 1e-15.

    >>> xp.linalg.pinv([[3.0, 4.0]]).round(4).tolist()
    [[0.12], [0.16]]
    """
    if rcond is not None and rtol is not None:
        raise ValueError("rcond and rtol are two names for one thing. Give one of them.")
    x = _mirrored(a) if hermitian else as_array(a)
    (x, rtol), _ = gather("pinv", (x, rtol if rcond is None else rcond), optional=True)
    a, ctx, dtype = _matrices("pinv", x)
    rtol = _tolerance(a, ctx, rtol)
    return finish(ctx.ops.pinv(a, rtol=rtol._native if type(rtol) is Array else rtol), ctx, dtype)


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult[Array]: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Array: ...
def qr(a: ArrayLike, mode: str = "reduced") -> QRResult[Array] | Array:
    """Factor each matrix into an orthonormal Q and an upper triangular R. The mode "r" gives R alone.

    "complete" makes Q square, and NumPy's "raw" is refused. The signs depend on the library.

    >>> q, r = xp.linalg.qr([[3.0], [4.0]])
    >>> q.shape, abs(r).round(4).tolist()
    ((2, 1), [[5.0]])
    """
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'mode must be "reduced", "complete" or "r", not {mode!r}.')
    a, ctx, dtype = _matrices("qr", a)
    factors = ctx.ops.qr(_for_long_sums(a, ctx), mode="reduced" if mode == "r" else mode)
    result = QRResult(*[finish(part, ctx, dtype) for part in factors])
    return result.R if mode == "r" else result


def slogdet(a: ArrayLike) -> SlogdetResult[Array]:
    """Return the sign of the determinant, and the logarithm of its absolute value.

    >>> [part.round(4).tolist() for part in xp.linalg.slogdet([[0.0, 2.0], [5.0, 0.0]])]
    [-1.0, 2.3026]
    """
    a, ctx, dtype = _matrices("slogdet", a, square=True)
    sign, logarithm = ctx.ops.slogdet(a)
    return SlogdetResult(finish(sign, ctx, dtype), finish(logarithm, ctx, real_of(dtype)))


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """Solve `a @ result == b`, where `b` is one vector or a stack of matrices.

    A singular `a` is a `LinAlgError`. For that, or one that is not square, see `lstsq`.

    >>> xp.linalg.solve([[2.0, 1.0], [1.0, 3.0]], [4.0, 7.0]).round(4).tolist()
    [1.0, 2.0]
    """
    if type(a) is not Array or type(b) is not Array:
        (a, b), _ = on_one_device("solve", (a, b))
    _check_matrices("solve", a._native.shape, square=True)
    return _solve(a, b)


def _plan_solve(ctx: Context, defaults: Defaults, solve: Kernel, *dtypes: DType) -> Kernel:
    work, result = floating_dtypes(dtypes, defaults)
    work = dt.widened(work)
    plan = joined(ctx.kernel(solve), *[cast_step(ctx, dtype, work) for dtype in dtypes])
    return finished(ctx, plan, work, result)


_solve = binary(Primitives.solve, _plan_solve)


@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: Literal[True] = True, hermitian: bool = False
) -> SVDResult[Array]: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any: ...
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult[Array] | Array:
    """Factor each matrix into `U`, the descending singular values `S`, and `Vh`, or return `S` alone.

    `full_matrices=False` keeps only the vectors that have a singular value.

    >>> u, s, vh = xp.linalg.svd([[3.0, 0.0], [0.0, 4.0], [0.0, 0.0]], full_matrices=False)
    >>> u.shape, s.round(4).tolist(), vh.shape
    ((3, 2), [4.0, 3.0], (2, 2))
    """
    x = _mirrored(a) if hermitian else a
    if not compute_uv:
        return svdvals(x)
    a, ctx, dtype = _matrices("svd", x)
    u, s, vh = ctx.ops.svd(_for_long_sums(a, ctx), full_matrices=bool(full_matrices))
    return SVDResult(finish(u, ctx, dtype), finish(s, ctx, real_of(dtype)), finish(vh, ctx, dtype))


def svdvals(x: ArrayLike, /) -> Array:
    """Return the singular values of each matrix, in descending order.

    >>> xp.linalg.svdvals([[3.0, 0.0], [0.0, -4.0]]).round(4).tolist()
    [4.0, 3.0]
    """
    a, ctx, dtype = _matrices("svdvals", x)
    return finish(ctx.ops.svdvals(_for_long_sums(a, ctx)), ctx, real_of(dtype))


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """Return the sum of a diagonal of each matrix."""
    return statistics.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """Return the norm of order `ord` over these axes, or of the flattened array.

    >>> xp.linalg.vector_norm([[3.0, -4.0], [0.0, 2.0]], axis=1, ord=1).tolist()
    [7.0, 2.0]
    """
    if isinstance(ord, str):
        raise ValueError(f"{ord!r} is not a vector norm. Use a number, or matrix_norm.")
    x, dtype = as_floating(x)
    if axis is not None:
        axis = reduced_axes(axis, x.ndim)
    if is_empty(x._ctx, x._native) and reduced_size(shape_of(x._native), axis) == 0:
        if ord == -math.inf:
            raise ValueError("the norm of order -inf needs at least one element.")
        total = statistics.sum(abs(x), axis=axis, keepdims=keepdims)
        return finish((total + (math.inf if ord < 0 else 0.0))._native, x._ctx, real_of(dtype))
    result = x._ctx.ops.vector_norm(x._native, axis=axis, keepdims=bool(keepdims), ord=ord)
    return finish(result, x._ctx, real_of(dtype))
