"""Reductions, block by block. After a mask any block may be empty, which spoils several of Dask's own."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from anyxp_devices import release

from ..._rules.shapes import Axes, many_axes, one_axis, only_axis
from ..base import Kernel, Native
from .blocks import elementwise, on_numpy, per_block, solid, unchanged, whole
from .creation import full
from .manipulation import reshape

_SUMS_ITS_META = release(dask.__version__) < (2025, 12)
"""Before 2025.12, Dask describes a 0-d result by summing an empty array, which fails for records."""


def _axes(x: Native, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)


def _reduce(
    x: Native, axis: Axes, keepdims: bool, dtype: Any, first: Kernel, merge: Kernel, last: Kernel
) -> Native:
    """Apply `first` to each block, `merge` to groups of its results, and `last` to the final group."""
    axes = _axes(x, axis)
    if not axes:
        return _reduce(x[None], 0, False, dtype, first, merge, last)
    if _SUMS_ITS_META and np.dtype(dtype).names and len(axes) == x.ndim and not keepdims:
        return _reduce(x, axis, True, dtype, first, merge, last)[(0,) * x.ndim]
    meta = np.empty((0,) * (x.ndim if keepdims else x.ndim - len(axes)), dtype)
    parts = per_block(partial(first, axis=axes, keepdims=True), x, dtype, dict.fromkeys(axes, 1))
    return da.reduction(parts, unchanged, last, axes, keepdims, dtype, combine=merge, meta=meta)


def _fold(ufunc: Any, work: Any, block: Any, axis: Any, keepdims: bool) -> Any:
    return ufunc.reduce(block, axis, work, None, keepdims)


def _folded(ufunc: Any, x: Native, axis: Axes, dtype: Any, keepdims: bool) -> Native:
    dtype = ufunc.reduce(np.empty(0, x.dtype), dtype=dtype).dtype
    fold = partial(_fold, ufunc, dtype)
    return _reduce(x, axis, keepdims, dtype, fold, fold, fold)


def sum(x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
    """Return the sum."""
    return _folded(np.add, x, axis, dtype, keepdims)


def prod(x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
    """Return the product."""
    return _folded(np.multiply, x, axis, dtype, keepdims)


def all(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return whether all elements are true."""
    return _folded(np.logical_and, x, axis, bool, keepdims)


def any(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return whether some element is true."""
    return _folded(np.logical_or, x, axis, bool, keepdims)


def count_nonzero(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Count the elements that are not zero."""
    return sum(x.astype(bool), axis=axis, keepdims=keepdims)


def _fold_filled(ufunc: Any, block: Any, axis: Any, keepdims: bool) -> Any:
    """An empty axis stays empty, and so adds nothing to the next step."""
    return ufunc.reduce(block, tuple(i for i in axis if block.shape[i]), None, None, True)


def _check_filled(name: str, x: Native, axis: Axes) -> None:
    if 0 in [x.shape[i] for i in _axes(x, axis)]:
        raise ValueError(f"{name}() needs at least one element along each of its axes.")


def _extreme(ufunc: Any, x: Native, axis: Axes, keepdims: bool) -> Native:
    _check_filled(ufunc.__name__[:3], x, axis)
    step = partial(_fold_filled, ufunc)
    return _reduce(x, axis, keepdims, x.dtype, step, step, partial(_fold, ufunc, None))


def max(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return the maximum."""
    return _extreme(np.maximum, x, axis, keepdims)


def min(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return the minimum."""
    return _extreme(np.minimum, x, axis, keepdims)


def _position(name: str, x: Native, axis: int | None, keepdims: bool) -> Native:
    _check_filled(name, x, axis)
    if axis is None:  # over several axes, Dask's own breaks ties by block and not by position
        return _position(name, reshape(x, (-1,)), 0, False)[(None,) * (x.ndim * keepdims)]
    axis = one_axis(axis, x.ndim)
    x = solid(x, axis, f"{name}()")
    if x.size > 0 and x.numblocks[axis] > 1:
        return getattr(da, name)(x, axis, keepdims)
    function = partial(on_numpy, name, axis=axis, keepdims=True)
    found = per_block(function, whole(x, [axis], f"{name}()"), "int64", {axis: 1})
    return found if keepdims else found[(*[slice(None)] * axis, 0)]


def argmax(x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
    """Return the positions of the first maxima."""
    return _position("argmax", x, axis, keepdims)


def argmin(x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
    """Return the positions of the first minima."""
    return _position("argmin", x, axis, keepdims)


def _summary(count: Any, total: Any, squares: Any) -> Any:
    """Pack a count, a sum and a sum of squared deviations, so that Dask can join them as one array."""
    packed = np.empty(
        total.shape, [("count", "int64"), ("total", total.dtype), ("squares", total.real.dtype)]
    )
    packed["count"], packed["total"], packed["squares"] = count, total, squares
    return packed


def _squares(deviations: Any) -> Any:
    deviations = abs(deviations) if deviations.dtype.kind == "c" else deviations
    return np.square(deviations, out=deviations)


def _summarize(spread: bool, block: Any, axis: Any, keepdims: bool) -> Any:
    count, total = math.prod(block.shape[i] for i in axis), block.sum(axis, keepdims=True)
    return _summary(
        count, total, _squares(block - total / count).sum(axis, keepdims=True) if spread and count else 0
    )


def _merge_summaries(spread: bool, parts: Any, axis: Any, keepdims: bool) -> Any:
    count, total, squares = (parts[name].sum(axis, keepdims=True) for name in parts.dtype.names)
    if spread:
        shifts = parts["total"] / np.maximum(parts["count"], 1) - total / np.maximum(count, 1)
        squares = squares + (parts["count"] * _squares(shifts)).sum(axis, keepdims=True)
    merged = _summary(count, total, squares)
    return merged if keepdims else merged.squeeze(axis)


def _moment(field: str, correction: float, summary: Any) -> Any:
    result, freedom = np.array(summary[field]), summary["count"] - correction
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        part /= np.where(freedom > 0, freedom, np.nan)
    return result


def _moments(x: Native, axis: Axes, correction: float | None, keepdims: bool) -> Native:
    """Return the variance, or for no correction the mean."""
    x = x.astype("float64") if x.dtype.kind in "biu" else x
    spread, packed = correction is not None, _summary(0, np.empty(0, x.dtype), 0).dtype
    merge, field = partial(_merge_summaries, spread), "squares" if spread else "total"
    summaries = _reduce(x, axis, keepdims, packed, partial(_summarize, spread), merge, merge)
    return per_block(partial(_moment, field, correction or 0), summaries, packed[field])


def mean(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return the mean, or NaN for no elements."""
    return _moments(x, axis, None, keepdims)


def var(x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Native:
    """Return the variance, or NaN where no degree of freedom is left."""
    return _moments(x, axis, correction, keepdims)


def std(x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Native:
    """Return the standard deviation, or NaN where no degree of freedom is left."""
    spread = var(x, axis=axis, correction=correction, keepdims=keepdims)
    return elementwise(np.sqrt, spread.dtype, spread)


def _running(name: str, x: Native, axis: int | None, dtype: Any, initial: int | None) -> Native:
    x = x if x.ndim else x[None]
    axis = only_axis(axis, x.ndim, name)
    dtype = np.empty(0, x.dtype).sum(dtype=dtype).dtype
    x = solid(x.astype(dtype), axis, f"{name}()")
    if x.numblocks[axis] == 1 or x.size == 0:
        x = whole(x, [axis], f"{name}()")
        function = partial(on_numpy, name, axis=axis, dtype=dtype, include_initial=initial is not None)
        return per_block(function, x, lengths={axis: lambda n: n + (initial is not None)})
    result = (da.cumsum if name == "cumulative_sum" else da.cumprod)(x, axis, dtype)
    if initial is None:
        return result
    first = full([1 if i == axis else n for i, n in enumerate(x.shape)], initial, dtype=dtype)
    return da.concatenate([first, result], axis)


def cumulative_sum(
    x: Native, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Native:
    """Return the running sum."""
    return _running("cumulative_sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Native, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Native:
    """Return the running product."""
    return _running("cumulative_prod", x, axis, dtype, 1 if include_initial else None)
