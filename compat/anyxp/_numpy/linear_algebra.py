"""The functions of `numpy.linalg` that the standard lacks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import index
from typing import Any

from numpy.linalg import LinAlgError

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_floating, as_result
from .._core.substitutes import replaceable, replaceable_and_shaped_by_values
from .._rules import dtypes as dt
from .._rules.promotion import real_of
from .._rules.shapes import Axes, integers, many_axes
from .._standard import linalg
from .axes import flat
from .checks import in_any_example, of_all_examples, require
from .operands import as_arrays, cast, floating, known
from .products import dot
from .slopes import is_differentiated, squared_size


@replaceable
def _length(x: Array) -> Array:
    return linalg.vector_norm(x)


def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return a vector norm over one axis, a matrix norm over two, or the 2-norm of all elements.

    `ord` is by default 2 for vectors and "fro" for matrices.

    >>> xp.linalg.norm([[3.0, 4.0], [6.0, 8.0]], axis=1).tolist()
    [5.0, 10.0]
    """
    x = as_array(x)
    if axis is None and (ord is None or (ord == 2 and x.ndim == 1)) and not keepdims:
        x, dtype = as_floating(x)
        return as_result(_length(x), real_of(dtype))
    axes = tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"norm() takes one axis or two, not {len(axes)}. Use vector_norm for more.")
    result = linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return xp.expand_dims(result, axes) if keepdims else result


@replaceable
def _cond(x: Array, p: Any) -> Array:
    if p in (None, 2, -2):
        values = linalg.svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        is_singular = linalg.slogdet(x).sign == 0
        regular = xp.where(
            is_singular[..., None, None], xp.eye(x.shape[-1], dtype=x.dtype, device=x.device), x
        )
        ratio = linalg.matrix_norm(x, ord=p) * linalg.matrix_norm(linalg.inv(regular), ord=p)
        ratio = xp.where(is_singular, math.inf, ratio)
    return xp.where(xp.isnan(ratio) & ~xp.any(xp.isnan(x), (-2, -1)), math.inf, ratio)


def cond(x: ArrayLike, p: Any = None) -> Array:
    """Return the condition number of each matrix, by default in the 2-norm. It is infinite if singular.

    >>> xp.linalg.cond([[10.0, 0.0], [0.0, 2.0]]).round(4).tolist()
    5.0
    """
    x, dtype = as_floating(known(x))
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise LinAlgError(f"cond() needs matrices that are not empty, but the shape is {x.shape}.")
    return as_result(_cond(x, p), real_of(dtype))


def check_finite(name: str, a: Array) -> Array:
    """Refuse NaN or infinity, on which LAPACK's least squares may never return."""
    return require(a, xp.isfinite, f"{name}() got NaN or infinity. Leave out those rows.", LinAlgError)


@replaceable_and_shaped_by_values
def least_squares(a: Array, b: Array, rcond: float) -> tuple[Array, Array, Array, Array]:
    """Return what `lstsq` does, for each column of `b`."""
    u, values, vh = linalg.svd(a, full_matrices=False)
    counts = values > rcond * values[:1]
    if a.size and is_differentiated(a):  # the vectors of equal singular values have no gradient
        solution = linalg.pinv(a, rtol=rcond) @ b
    else:
        weights = xp.where(counts, 1 / xp.where(counts, values, 1), 0)
        solution = xp.conj(vh).T @ (weights[:, None] * (xp.conj(u).T @ b))
    return solution, xp.sum(squared_size(b - a @ solution), 0), xp.count_nonzero(counts), values


def has_residuals(rows: int, columns: int, rank: Array) -> bool:
    """Return whether NumPy gives the residuals. Under `vmap` all examples get them, unless none would."""
    return rows > columns and (in_any_example(rank == columns) or of_all_examples(rank).size == 0)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """Return the shortest `x` that minimizes `norm(b - a @ x)`, its residuals, the rank and singular values.

    Singular values up to `rcond` times the greatest count as zero. The residuals are empty unless `a` is tall
    and of full rank, so for a tall one the rank is waited for.

    >>> x, residuals, rank, values = xp.linalg.lstsq([[0, 1], [1, 1], [2, 1]], [1, 3, 5])
    >>> x.round(4).tolist(), int(rank)
    ([2.0, 1.0], 2)
    """
    (a, b), dtype = floating("lstsq", *as_arrays("lstsq", a, b))
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"lstsq() needs a matrix, and a vector or matrix with as many rows, not {a.shape} and {b.shape}."
        )
    a = check_finite("lstsq", a)
    (rows, columns), eps = a.shape, xp.finfo(a).eps
    cutoff = eps * max(rows, columns) if rcond is None else eps / 2 if rcond < 0 else float(rcond)
    solution, residuals, rank, values = least_squares(a, b if b.ndim == 2 else b[:, None], cutoff)
    residuals = residuals if has_residuals(rows, columns, rank) else residuals[:0]
    solution = cast(solution if b.ndim == 2 else solution[:, 0], dtype)
    return solution, cast(residuals, real_of(dtype)), as_result(rank, dt.int32), cast(values, real_of(dtype))


def _best_splits(lengths: list[int]) -> dict[tuple[int, int], int]:
    """Return for each run of matrices where to split it, so that it takes the fewest multiplications."""
    count, splits = len(lengths) - 1, {}
    costs = {(i, i + 1): 0 for i in range(count)}
    for width in range(2, count + 1):
        for i in range(count - width + 1):
            j = i + width
            costs[i, j], splits[i, j] = min(
                (costs[i, k] + costs[k, j] + lengths[i] * lengths[k] * lengths[j], k) for k in range(i + 1, j)
            )
    return splits


def multi_dot(arrays: Sequence[ArrayLike], *, out: ArrayLike | None = None) -> Array:
    """Multiply two or more matrices in the cheapest order. The first and the last may be vectors."""
    found = as_arrays("multi_dot", *arrays)
    if len(found) < 2:
        raise ValueError("multi_dot() needs at least two arrays.")
    first, *middle, last = found
    if middle and (any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}):
        raise LinAlgError(f"multi_dot() needs matrices, not the shapes {[x.shape for x in found]}.")
    if not middle:
        return dot(first, last, out)
    splits = _best_splits([math.prod(first.shape[:-1]), *map(len, found[1:]), math.prod(last.shape[1:])])
    return _chained(found, splits, 0, len(found), out)


def _chained(
    arrays: list[Array], splits: dict[tuple[int, int], int], i: int, j: int, out: ArrayLike | None = None
) -> Array:
    if j == i + 1:
        return arrays[i]
    return dot(_chained(arrays, splits, i, splits[i, j]), _chained(arrays, splits, splits[i, j], j), out)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """Return the inverse of an array, taken as a matrix from its first `ind` axes to the others."""
    x = known(a)
    if index(ind) < 1:
        raise ValueError(f"ind must be 1 or more, not {ind}.")
    inverse = linalg.inv(xp.reshape(x, (math.prod(x.shape[:ind]), math.prod(x.shape[ind:]))))
    return xp.reshape(inverse, x.shape[ind:] + x.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Axes = None) -> Array:
    """Solve `tensordot(a, x, x.ndim) == b`, after moving these `axes` of `a` to the end."""
    a, b = as_arrays("tensorsolve", a, b)
    if axes is not None:
        a = xp.moveaxis(a, axes, range(-len(integers(axes)), 0))
    count = math.prod(shape := a.shape[b.ndim :])
    if a.size != count**2:
        raise LinAlgError(
            f"tensorsolve() needs as many equations as unknowns, but {a.shape} has {count} unknowns."
        )
    return xp.reshape(linalg.solve(xp.reshape(a, (count, count)), flat(b)), shape)
