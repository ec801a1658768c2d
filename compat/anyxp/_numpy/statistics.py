"""Ranges, weighted means and correlations."""

from __future__ import annotations

from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.substitutes import of_any_length, replaceable
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.promotion import real_of
from .._rules.shapes import Axes, many_axes, reduced_size
from .._standard.outputs import deliver
from .axes import iota
from .checks import require
from .operands import as_arrays, at_least_default, cast, floating, from_parts, known
from .shapes import atleast_2d
from .slopes import constant, is_differentiated


def ptp(a: ArrayLike, axis: Axes = None, out: ArrayLike | None = None, keepdims: bool = False) -> Array:
    """Return the largest value minus the smallest, in the dtype of `a`. Narrow integers can wrap.

    >>> xp.ptp([[1, 7], [4, 5]], axis=1).tolist()
    [6, 1]
    """
    x = as_array(a)
    return deliver(
        "ptp", xp.max(x, axis, keepdims=keepdims) - xp.min(x, axis, keepdims=keepdims), out, "same_kind"
    )


def spread_over(weights: Array, x: Array, axis: Axes) -> Array:
    """Shape weights for the whole array, or just for these of its axes, so that they broadcast."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(
            f"weights of shape {weights.shape} are not for all of {x.shape}. Say which axis they are for."
        )
    axes = many_axes(axis, x.ndim)
    if weights.shape != tuple([x.shape[i] for i in axes]):
        raise ValueError(f"weights of shape {weights.shape} fit neither {x.shape} nor its axes {axes}.")
    return xp.moveaxis(weights[(..., *[None] * (x.ndim - len(axes)))], range(len(axes)), axes)


@of_any_length
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Return the weighted mean, and with `returned` also the sum of the weights.

    >>> float(xp.average([10, 20], weights=[3, 1]))
    12.5
    """
    if weights is None:
        mean = xp.mean(a, axis, keepdims=keepdims)
        if not returned:
            return mean
        x = known(a)
        count = reduced_size(x.shape, None if axis is None else many_axes(axis, x.ndim))
        return mean, as_result(xp.full_like(mean, count))
    x, weights = as_arrays("average", a, weights)
    weights = spread_over(weights, x, axis)
    if x.dtype.kind in "biu":
        work, dtype = at_least_default(x, weights)
        x, weights = cast(x, work), cast(weights, work)
    else:
        (x, weights), dtype = floating("average", x, weights)
    total = xp.sum(weights, axis, keepdims=keepdims)
    total = require(
        total, lambda t: t != 0, "the weights sum to zero, so they give no mean.", ZeroDivisionError
    )
    mean = as_result(xp.sum(x * weights, axis, keepdims=keepdims) / total, dtype)
    return (mean, as_result(xp.broadcast_to(total, mean.shape).copy(), dtype)) if returned else mean


def _observations(
    name: str, m: Array, y: Array | None, rowvar: bool, dtype: DTypeLike
) -> tuple[Array, DType]:
    """Return a row for each variable, and the dtype of the result."""
    given = [m] if y is None else [m, y]
    if any(x.ndim > 2 for x in given):
        raise ValueError(
            f"{name}() takes vectors or matrices, not more axes. Reshape to variables by observations."
        )
    work, result = (
        at_least_default(*given) if dtype is None else (dt.widened(as_dtype(dtype)), as_dtype(dtype))
    )
    rows = [cast(atleast_2d(x), work) for x in given]
    if not rowvar:
        rows = [x.T if (m.ndim != 1 if i == 0 else len(x) != 1) else x for i, x in enumerate(rows)]
    return rows[0] if y is None else xp.concat(rows), result


def _weights(name: str, weights: Array, rows: Array) -> Array:
    if weights.shape != rows.shape[1:]:
        raise RuntimeError(
            f"{name} must be a vector of {rows.shape[1]} weights, not of shape {weights.shape}."
        )
    weights = cast(weights, real_of(rows.dtype))
    if name == "fweights":
        weights = require(
            weights, lambda w: w == xp.round(w), "fweights must be whole numbers. Use aweights.", TypeError
        )
    return require(weights, lambda w: ~(w < 0), f"{name} cannot be negative.")


@replaceable
def _covariance(rows: Array, weights: Array | None, freedom: Any) -> Array:
    mean = xp.mean(rows, 1) if weights is None else xp.sum(rows * weights, 1) / xp.sum(weights)
    centred = rows - mean[:, None]
    others = centred if weights is None else centred * weights
    products = centred @ (xp.conj(others) if rows.dtype.kind == "c" else others).T
    products /= freedom
    return products


@of_any_length
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """Return the covariance matrix of the variables in the rows of `m` and `y`, or in their columns.

    `fweights` count how often each observation occurs, and `aweights` say how much it matters.
    `rowvar=False` takes the columns. The divisor is `N - 1`, or `N` with `bias`, or `N - ddof`.

    >>> xp.cov([[1, 2, 3], [6, 4, 2]]).round(4).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}.")
    m, y, counts, importance = as_arrays("cov", m, y, fweights, aweights)
    (rows, result), ddof = _observations("cov", m, y, rowvar, dtype), int(not bias) if ddof is None else ddof
    weights = counts if counts is None else _weights("fweights", counts, rows)
    if importance is not None:
        importance = _weights("aweights", importance, rows)
        weights = importance if weights is None else weights * importance
    freedom: Any = float(max(rows.shape[1] - ddof, 0))
    if weights is not None:
        total = xp.sum(weights)
        freedom = xp.maximum(
            total - ddof * (1 if importance is None else xp.sum(weights * importance) / total), 0
        )
    return xp.squeeze(cast(_covariance(rows, weights, freedom), result))


@of_any_length
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> Array:
    """Return the matrix of Pearson's correlations between the variables in the rows, or in the columns.

    >>> xp.corrcoef([1, 2, 3], [1, 3, 2]).round(4).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    rows, result = _observations("corrcoef", *as_arrays("corrcoef", x, y), rowvar, dtype)  # type: ignore[call-arg]
    c = _covariance(rows, None, float(max(rows.shape[1] - 1, 0)))
    if len(c) == 1:
        return as_result(c[0, 0] / c[0, 0], result)
    places = iota(len(c), c)
    spread = xp.sqrt(c[places, places].real)
    c /= spread[:, None]
    c /= spread
    if c.dtype.kind == "c":
        return cast(from_parts(_within_one(c.real), _within_one(c.imag)), result)
    return cast(_within_one(c), result)


def _within_one(c: Array) -> Array:
    """Only rounding takes a correlation beyond 1, so it keeps its derivatives there."""
    if is_differentiated(c):
        return c - constant(c - xp.clip(c, -1, 1))
    return xp.clip(c, -1, 1, c)
