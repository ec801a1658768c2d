"""Medians and quantiles. Beside an infinity the result is the limit, where NumPy gives NaN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.lengths import is_empty
from .._core.operands import SCALARS, as_array, as_floating, as_result, finish
from .._core.substitutes import replaceable
from .._core.transfer_counts import record
from .._rules.primitives import FEW_QUANTILES
from .._rules.shapes import Axes, many_axes, reduced_size
from .._standard.outputs import deliver
from .axes import flat
from .checks import can_check, on_host, require
from .operands import as_arrays, cast, index_dtype, known, widest
from .statistics import spread_over

# Hyndman and Fan's continuous estimates, by how far each moves the first and the last point inward.
_MARGINS = {
    "interpolated_inverted_cdf": (0, 1), "hazen": (0.5, 0.5), "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3), "normal_unbiased": (3 / 8, 3 / 8),
}  # fmt: skip
_PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_MARGINS, *_PICKING)


def _rank(method: str, count: Any, q: Array) -> Array:
    """Return where a quantile lies among so many sorted values. Between two of them, it is interpolated."""
    if method in _MARGINS:
        alpha, beta = _MARGINS[method]
        return xp.multiply(q, count) + (alpha + q * (1 - alpha - beta)) - 1
    if method.endswith("inverted_cdf"):
        rank = q * count - 1
        return (
            xp.ceil(rank)
            if method == "inverted_cdf"
            else xp.where(rank == xp.ceil(rank), rank + 0.5, xp.ceil(rank))
        )
    if method == "closest_observation":
        return xp.round(count * q) - 1
    rank = q * (count - 1)
    if method == "midpoint":
        return (xp.floor(rank) + xp.ceil(rank)) / 2
    if method == "nearest":
        return xp.round(rank)
    return rank if method == "linear" else xp.floor(rank) if method == "lower" else xp.ceil(rank)


def _picked(ordered: Array, ranks: Array) -> Array:
    ranks = cast(ranks, index_dtype(ranks))
    return xp.take(ordered, ranks, -1) if ranks.ndim == 1 else xp.take_along_axis(ordered, ranks, -1)


@replaceable
def _by_rank(ordered: Array, q: Array, method: str, skips_nan: bool) -> Array:
    count = ordered.shape[-1]
    counts: Any = cast(count - xp.count_nonzero(xp.isnan(ordered), -1, True), q.dtype) if skips_nan else count
    rank = xp.maximum(xp.minimum(_rank(method, counts, q), counts - 1), 0)
    result = low = _picked(ordered, xp.floor(rank))
    if method not in _PICKING:
        high, up = _picked(ordered, xp.ceil(rank)), cast(rank - xp.floor(rank), ordered.dtype)
        gap = high - low
        near = xp.where(up < 0.5, low + gap * up, high - gap * (1 - up))
        result = xp.where(xp.isfinite(gap), near, xp.where(up == 0, low, low * (1 - up) + high * up))
    return result if skips_nan else xp.where(xp.isnan(ordered[..., -1:]), ordered[..., -1:], result)


@replaceable
def _by_weight(rows: Array, weights: Array, q: Array, skips_nan: bool) -> Array:
    order = xp.argsort(rows, stable=False)
    ordered, weights = xp.take_along_axis(rows, order), xp.take_along_axis(cast(weights, q.dtype), order)
    shares = xp.cumulative_sum(xp.where(xp.isnan(ordered), 0, weights) if skips_nan else weights, axis=-1)
    total = shares[..., -1:]
    problem = "the weights of a quantile must be finite, and not all zero."
    total = require(total, lambda t: (xp.isfinite(t) & (t > 0)) | xp.isnan(ordered[..., :1]), problem)
    shares = xp.where(shares == 0, -1, shares / total)  # so that no value of weight zero comes first
    ranks = (
        xp.searchsorted(shares, q)
        if rows.ndim == 1
        else xp.count_nonzero(shares[..., None, :] < q[:, None], -1)
    )
    result = _picked(ordered, xp.minimum(ranks, rows.shape[-1] - 1))
    last = ordered[..., :1] if skips_nan else ordered[..., -1:]
    return xp.where(xp.isnan(last), last, result)


def _fractions(name: str, q: Any, x: Array, whole: int) -> tuple[Any, tuple[int, ...]]:
    """Return the quantiles as a list if they are on the host and else as a vector, and their shape."""
    problem = f"{name}() takes q from 0 to {whole}." + " For percentages use xp.percentile." * (whole == 1)
    if type(q) is Array or not isinstance(q, (*SCALARS, list, tuple, range, np.generic, np.ndarray)):
        q = as_array(q)
        if not can_check(q) or q._ctx.ops.tracks_gradient(q._native):
            q = require(as_arrays(name, x, q)[1], lambda q: (q >= 0) & (q <= whole), problem)
            return flat(cast(q, widest(x))) / whole, q.shape
    shape: tuple[int, ...]
    if type(q) in SCALARS or (type(q) in (list, tuple) and all(type(one) in SCALARS for one in q)):
        values, shape = ([q], ()) if type(q) in SCALARS else (q, (len(q),))  # which a compiler can follow
    else:
        values, shape = (host := on_host(q)).reshape(-1).tolist(), host.shape
    fractions = [fraction / whole for fraction in values]
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(problem)
    return fractions, shape


def _as_rows(x: Array, axes: tuple[int, ...]) -> Array:
    """Gather these axes into a last one. The usual cases need no lengths, which a lazy array may not know."""
    if len(axes) == x.ndim:
        return flat(x)
    moved = xp.moveaxis(x if len(axes) == 1 else known(x), axes, range(-len(axes), 0))
    if len(axes) == 1:
        return moved
    kept = x.ndim - len(axes)
    return xp.reshape(moved, (*moved.shape[:kept], reduced_size(moved.shape[kept:], None)))


def _of_rows(
    rows: Array, weights: Array | None, q: Any, method: str, skips_nan: bool, is_sorted: bool
) -> Array:
    """Return the quantiles along a new first axis."""
    ctx = rows._ctx
    if type(q) is list:
        if method == "linear" and not (skips_nan or is_sorted):
            if len(q) > FEW_QUANTILES:
                record(ctx, "to_device")
            return finish(ctx.ops.quantile(rows._native, q), ctx, rows.dtype)
        options: Any = {"dtype": widest(rows), "device": rows.device}
        q = (
            xp.asarray(q, **options)
            if len(q) > FEW_QUANTILES
            else xp.stack([xp.full((), one, **options) for one in q])
        )
    if weights is None:
        return xp.moveaxis(
            _by_rank(known(rows if is_sorted else xp.sort(rows, stable=False)), q, method, skips_nan), -1, 0
        )
    weights = require(weights, lambda w: ~(w < 0), "the weights of a quantile cannot be negative.")
    return xp.moveaxis(_by_weight(rows, weights, q, skips_nan), -1, 0)


def _quantiles(
    name: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: ArrayLike | None,
    overwrite_input: bool,
    keepdims: bool,
    method: str = "linear",
    weights: ArrayLike | None = None,
) -> Array:
    if method not in _METHODS:
        raise ValueError(f"unknown method {method!r} for {name}(). Use one of: {', '.join(_METHODS)}.")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f'{name}() takes weights only with method="inverted_cdf".')
    x, weights = (as_array(a), None) if weights is None else as_arrays(name, a, weights)
    if not name.endswith("median") and (
        x.dtype.kind == "c" or (x.dtype.kind == "b" and method not in _PICKING)
    ):
        raise TypeError(f"{name}() takes real numbers, not {x.dtype}. Cast with xp.astype.")
    skips_nan = name.startswith("nan") and x.dtype.kind in "fc"
    q, shape = _fractions(name, q, x, 100 if name.endswith("percentile") else 1)
    axes = tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)
    rows = _as_rows(x, axes)
    if is_sorted := bool(overwrite_input and weights is None and x.ndim and x._ctx.has_views):
        rows.sort(stable=False)
    rows, dtype = (
        (rows, rows.dtype)
        if method in _PICKING and not is_empty(rows._ctx, rows._native)
        else as_floating(rows)
    )
    if weights is not None:
        weights = _as_rows(xp.broadcast_to(spread_over(weights, x, axis), x.shape), axes)
    if (is_empty(rows._ctx, rows._native) and rows.shape[-1] == 0) or not len(q):
        result = xp.full(
            (len(q), *rows.shape[:-1]), math.nan if dtype.kind in "fc" else 0, dtype, device=x.device
        )
    else:
        result = _of_rows(rows, weights, q, method, skips_nan, is_sorted)
    result = xp.expand_dims(result, [i + 1 for i in axes]) if keepdims and axes else result
    if len(shape) != 1:
        result = xp.reshape(result, (*shape, *known(result).shape[1:])) if shape else result[0]
    return deliver(name, as_result(result, dtype), out)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the middle value, or the mean of the two middle values. A NaN gives NaN.

    >>> float(xp.median([9, 1, 2, 4]))
    3.0
    """
    return _quantiles("median", a, 0.5, axis, out, overwrite_input, keepdims)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the median of the elements that are not NaN."""
    return _quantiles("nanmedian", a, 0.5, axis, out, overwrite_input, keepdims)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Return quantiles, by any of NumPy's methods. Several `q`, each from 0 to 1, make new first axes.

    Floating input keeps its dtype whatever that of `q`. `overwrite_input` lets `a` be sorted in place.

    >>> xp.quantile([10, 20, 30], [0.25, 0.5]).tolist()
    [15.0, 20.0]
    """
    return _quantiles("quantile", a, q, axis, out, overwrite_input, keepdims, method, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Like `quantile`, with `q` from 0 to 100.

    `method` says what to give between two elements: by default, a point on the line through them.

    >>> float(xp.percentile([10, 20, 30], 75)), int(xp.percentile([10, 20, 30], 75, method="lower"))
    (25.0, 20)
    """
    return _quantiles("percentile", a, q, axis, out, overwrite_input, keepdims, method, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Return quantiles of the elements that are not NaN."""
    return _quantiles("nanquantile", a, q, axis, out, overwrite_input, keepdims, method, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Like `nanquantile`, with `q` from 0 to 100."""
    return _quantiles("nanpercentile", a, q, axis, out, overwrite_input, keepdims, method, weights)
