"""Reductions that skip NaN. One that the reduction itself makes, as of `inf - inf`, is not skipped.

Where every element is NaN, the result is NaN, without NumPy's warning.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_floating, as_result
from .._core.substitutes import replaceable
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.shapes import Axes, many_axes
from .._standard.outputs import as_mask, deliver
from .._standard.reduction_options import either_ddof
from .calculus import cumprod, cumsum
from .checks import can_check, require
from .operands import as_values, cast


@replaceable
def _without_nan(x: Array, value: float) -> Array:
    return xp.where(xp.isnan(x), value, x)


def _filled(a: ArrayLike, value: float) -> Array:
    x = as_array(a)
    return _without_nan(x, value) if x.dtype.kind in "fc" else x


def _numbers(name: str, x: Array, where: ArrayLike, dtype: DTypeLike = None) -> Any:
    """Return the `where=` that also leaves out NaN."""
    if x.dtype.kind not in "fc":
        return where
    if dtype is not None and as_dtype(dtype).kind not in "fc":
        raise TypeError(f"{name}() of floating values needs a floating dtype, not {as_dtype(dtype)}.")
    return x == x if where is True else (x == x) & as_mask(name, where, x)


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum, taking NaN for 0.

    >>> float(xp.nansum([1.0, xp.nan, 2.0]))
    3.0
    """
    x = as_array(a)
    if x.dtype.kind == "f" and dtype is None and out is None and initial is None and where is True:
        work, own = as_floating(x)
        return as_result(_nansum(work, _axes(axis, x), bool(keepdims)), own)
    return xp.sum(_filled(x, 0), axis, dtype, out, keepdims, initial, where)


def _axes(axis: Axes, x: Array) -> tuple[int, ...] | None:
    return None if axis is None else many_axes(axis, x.ndim)


@replaceable
def _nansum(x: Array, axes: Axes, keepdims: bool) -> Array:
    return xp.sum(_without_nan(x, 0), axes, keepdims=keepdims)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product, taking NaN for 1."""
    return xp.prod(_filled(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> Array:
    """Return the running sum, taking NaN for 0."""
    return cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> Array:
    """Return the running product, taking NaN for 1."""
    return cumprod(_filled(a, 1), axis, dtype, out)


@replaceable
def _nan_extreme(x: Array, name: str, axes: Axes, keepdims: bool) -> Array:
    reduce, worst = (xp.max, -math.inf) if name == "max" else (xp.min, math.inf)
    result = reduce(_without_nan(x, worst), axes, keepdims=keepdims)
    if can_check(result) and not xp.any(result == worst):
        return result
    return xp.where(xp.all(xp.isnan(x), axes, keepdims=keepdims), math.nan, result)


def _extreme(
    reduce: Callable[..., Array],
    a: ArrayLike,
    axis: Axes,
    out: ArrayLike | None,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> Array:
    x, name = as_array(a), f"nan{reduce.__name__}"
    if x.dtype.kind not in "fc" or (initial is None and where is not True):
        return reduce(x, axis, out, keepdims, initial, where)
    if initial is None:
        return deliver(name, as_result(_nan_extreme(x, reduce.__name__, _axes(axis, x), bool(keepdims))), out)
    mask, first = _numbers(name, x, where), as_values(name, initial, x)
    result = reduce(
        x, axis, None, keepdims, _without_nan(first, -math.inf if reduce is xp.max else math.inf), mask
    )
    return deliver(name, as_result(xp.where(xp.any(mask, axis, keepdims=keepdims), result, first)), out)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the maximum of the elements that are not NaN.

    A slice of only NaN gives NaN, without NumPy's warning.

    >>> xp.nanmax([[1.0, xp.nan], [xp.nan, xp.nan]], axis=1).tolist()
    [1.0, nan]
    """
    return _extreme(xp.max, a, axis, out, keepdims, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the minimum of the elements that are not NaN.

    >>> float(xp.nanmin([3.0, xp.nan, 2.0]))
    2.0
    """
    return _extreme(xp.min, a, axis, out, keepdims, initial, where)


def _position(
    find: Callable[..., Array], worst: float, a: ArrayLike, axis: int | None, out: Any, keepdims: bool
) -> Array:
    x = as_array(a)
    if x.dtype.kind in "fc" and x.size != 0:
        problem = f"nan{find.__name__}() got a slice of nothing but NaN, so it has no answer."
        x = require(x, lambda x: xp.any(x == x, axis), problem)
    return find(_filled(x, worst), axis, out, keepdims)


def nanargmax(
    a: ArrayLike, axis: int | None = None, out: ArrayLike | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first maximum, taking NaN for negative infinity."""
    return _position(xp.argmax, -math.inf, a, axis, out, keepdims)


def nanargmin(
    a: ArrayLike, axis: int | None = None, out: ArrayLike | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first minimum, taking NaN for infinity."""
    return _position(xp.argmin, math.inf, a, axis, out, keepdims)


@replaceable
def _nanmean(x: Array, axes: Axes, keepdims: bool) -> Array:
    return _nansum(x, axes, keepdims) / cast(xp.count_nonzero(x == x, axes, keepdims), x.dtype)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Return the mean of the elements that are not NaN.

    A slice of only NaN gives NaN, without NumPy's warning.

    >>> float(xp.nanmean([1.0, xp.nan, 2.0]))
    1.5
    """
    x = as_array(a)
    if x.dtype.kind == "f" and dtype is None and where is True:
        work, own = as_floating(x)
        return deliver("nanmean", as_result(_nanmean(work, _axes(axis, x), bool(keepdims)), own), out)
    return xp.mean(x, axis, dtype, out, keepdims, _numbers("nanmean", x, where, dtype))


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """Return the variance of the elements that are not NaN."""
    x, ddof = as_array(a), either_ddof(ddof, correction)
    return xp.var(x, axis, dtype, out, ddof, keepdims, where=_numbers("nanvar", x, where, dtype), mean=mean)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """Return the standard deviation of the elements that are not NaN.

    >>> float(xp.nanstd([1.0, xp.nan, 5.0]))
    2.0
    """
    x, ddof = as_array(a), either_ddof(ddof, correction)
    return xp.std(x, axis, dtype, out, ddof, keepdims, where=_numbers("nanstd", x, where, dtype), mean=mean)
