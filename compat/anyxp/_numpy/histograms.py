"""Counting values in bins. A value is compared with the very edges that are returned."""

from __future__ import annotations

import builtins
import math
from operator import index
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_result, finish, gather, on_one_device
from .._core.substitutes import of_any_length, replaceable
from .._core.transfer_counts import record_wait
from .._rules import dtypes as dt
from .axes import combine_at, flat, iota, lying_along
from .bin_widths import count_by
from .checks import can_check, on_host, require
from .operands import (
    as_arrays,
    as_values,
    at_least_default,
    cast,
    default_float,
    index_dtype,
    known,
    refuse_complex,
    widest,
)
from .shapes import shape as shape_of
from .slopes import constant


def _ends(x: Array, given: Any) -> tuple[Array, Array]:
    """Return the range to divide, widened if it is one point."""
    problem = (
        "a histogram needs a finite range, from low to high. Pass range=, or leave out NaN and infinity."
    )
    if given is None and x.size != 0:
        low, high = xp.min(x), xp.max(x)
    else:
        (_, low, high), _ = gather("histogram", (x, *((0, 1) if given is None else given)))
        if type(low) is not Array and type(high) is not Array and not -math.inf < low <= high < math.inf:
            raise ValueError(problem)
        low, high = (
            as_values("histogram", end, xp.zeros((), widest(x), device=x.device)) for end in (low, high)
        )
    low = require(low, lambda low: xp.isfinite(low) & xp.isfinite(high) & (low <= high), problem)
    margin = cast(low == high, low.dtype) / 2
    return low - margin, high + margin


def _even_edges(low: Array, high: Array, count: int, dtype: dt.DType) -> Array:
    if count < 1:
        raise ValueError(f"a histogram needs 1 or more bins, not {count}.")
    edges = xp.concat([iota(count, low, low.dtype) * ((high - low) / count) + low, high[None]])
    return cast(edges, dtype)


def _given_edges(bins: Any, x: Array) -> Array:
    problem = "the edges of the bins must be a vector that ascends."
    if isinstance(bins, (list, tuple, range)) and np.any(np.diff(on_host(bins).astype(float)) < 0):
        raise ValueError(problem)
    edges: Array = as_arrays("histogram", x, bins)[1]
    if edges.ndim != 1:
        raise ValueError(problem)
    return require(edges, lambda e: ~(e[:-1] > e[1:]), problem).copy()


def _as_count(bins: Any) -> int:
    try:
        return index(bins)
    except TypeError:
        raise TypeError(
            f"bins must be an integer, a rule's name or a vector of edges, not {bins!r}."
        ) from None


def _prepared(
    a: ArrayLike, bins: Any, given: Any, weights: ArrayLike | None
) -> tuple[Array, Array | None, Array, bool]:
    """Return flat values and weights, the edges, and whether those are evenly spaced."""
    (x, weights, _), _ = gather(
        "histogram", (a, weights, bins if type(bins) is Array else None), optional=True
    )
    x = x if type(x) is Array else as_arrays("histogram", a, weights)[0]
    if weights is not None:
        x, weights = as_arrays("histogram", x, weights)
        if weights.shape != x.shape:
            raise ValueError(f"the weights have shape {weights.shape}, not the data's {x.shape}.")
        weights = flat(weights)
    refuse_complex("histogram", x.dtype)
    x, own = flat(x), x.dtype
    if not isinstance(bins, str) and shape_of(bins):
        return x, weights, _given_edges(bins, x), False
    x = x if own.kind == "f" else cast(x, widest(x))
    low, high = _ends(known(x) if given is None else x, given)
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("a rule for the bins takes no weights. Give the number of bins.")
        bins = count_by(bins, constant(x), float(constant(low)), float(constant(high)), own.kind != "f")
    edges = _even_edges(low, high, _as_count(bins), own if own.kind == "f" else default_float(x))
    problem = f"the range is too narrow for {bins} bins of {edges.dtype}. Use fewer."
    return x, weights, require(edges, lambda e: e[:-1] < e[1:], problem), True


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> Array:
    """Return the edges that `histogram` would use."""
    return _prepared(a, bins, range, weights)[2]


def _bin_numbers(x: Array, edges: Array) -> Array:
    """Number the bins from 1, with 0 for below them all. The last one includes its upper edge."""
    numbers = xp.searchsorted(edges, x, "right")
    return numbers - cast(x == edges[-1], numbers.dtype) if len(edges) > 1 else numbers


def _totals(numbers: Array, count: int, weights: Array | None) -> Array:
    totals = xp.zeros(count, numbers.dtype if weights is None else weights.dtype, device=numbers.device)
    combine_at(totals, [numbers], xp.ones_like(totals, shape=()) if weights is None else weights, "add")
    return totals


def _summable(weights: Array) -> Array:
    """Long sums would stall in a narrow dtype."""
    if weights.dtype.kind in "biu":
        return cast(weights, index_dtype(weights))
    return cast(weights, xp.result_type(widest(weights), weights.dtype))


@replaceable
def _histogram(x: Array, edges: Array, is_even: bool, weights: Array | None) -> Array:
    return _totals(_bin_numbers(x, edges), len(edges) + 1, weights)[1:-1]


@of_any_length
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return how many values, or how much weight, each bin holds, and the bins' edges.

    `bins` is a number of equal bins over `range`, the edges themselves, or a rule such as "auto".
    Only the last bin includes its upper edge. `density` scales the result so that its integral is 1.

    >>> counts, edges = xp.histogram([0, 1, 2, 3, 4], bins=2)
    >>> counts.tolist(), edges.tolist()
    ([2, 3], [0.0, 2.0, 4.0])
    """
    x, weights, edges, is_even = _prepared(a, bins, range, weights)
    counts = _histogram(x, edges, is_even, None if weights is None else _summable(weights))
    if density:
        work, dtype = at_least_default(counts if weights is None else weights)
        return cast(cast(counts, work) / cast(xp.diff(edges), widest(x)) / xp.sum(counts), dtype), edges
    return counts if weights is None else cast(counts, weights.dtype), edges


def _columns(sample: Any, weights: ArrayLike | None) -> list[Any]:
    """An array has a row for each point, but a sequence has an item for each coordinate."""
    if not hasattr(sample, "shape") and len(shape_of(sample[0]) if len(sample) else ()):
        return as_arrays("histogramdd", *sample, weights)
    points, weights = as_arrays("histogramdd", sample, weights)
    if points.ndim > 2:
        raise ValueError(f"histogramdd() needs a row for each point, not a {points.ndim}-d array.")
    return [*(xp.unstack(points, axis=1) if points.ndim == 2 else [flat(points)]), weights]


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Return the histogram of points with several coordinates, as floats, and the edges on each axis."""
    *columns, weights = _columns(sample, weights)
    count = len(columns)
    bins = list(bins) if isinstance(bins, (list, tuple, builtins.range)) or shape_of(bins) else [bins] * count
    ranges = [None] * count if range is None else range
    if (
        len(bins) != count
        or len(ranges) != count
        or len({x.shape for x in (*columns, weights) if x is not None}) != 1
        or columns[0].ndim != 1
    ):
        raise ValueError(
            f"histogramdd() needs bins and a range for each of {count} coordinates: vectors of one length."
        )
    edges, numbers, shape = [], None, []
    for x, own, given in zip(columns, bins, ranges, strict=True):
        if shape_of(own):
            edges.append(_given_edges(own, x))
        else:
            x = x if x.dtype.kind == "f" else cast(x, widest(x))
            dtype = (
                x.dtype
                if given is None and x.size and columns[len(edges)].dtype.kind == "f"
                else default_float(x)
            )
            edges.append(_even_edges(*_ends(x, given), _as_count(own), dtype))
        shape.append(len(edges[-1]) + 1)
        found = _bin_numbers(x, edges[-1])
        numbers = found if numbers is None else numbers * shape[-1] + found
    assert numbers is not None
    totals = _totals(numbers, math.prod(shape), None if weights is None else _summable(weights))
    totals = cast(xp.reshape(totals, shape)[(slice(1, -1),) * count], widest(totals))
    if density:
        whole = xp.sum(totals)
        for axis, line in enumerate(edges):
            totals = totals / lying_along(xp.diff(line), axis, count)
        totals = totals / whole
    return cast(totals, default_float(totals)), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Return the histogram of points in a plane, with a row for each bin of `x`, and both axes' edges."""
    has_length = isinstance(bins, (list, tuple, builtins.range)) or shape_of(bins)
    bins = [bins, bins] if has_length and len(bins) != 2 else bins
    counts, edges = histogramdd(as_arrays("histogram2d", x, y), bins, range, density, weights)
    return counts, edges[0], edges[1]


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """Return the number of the bin that each value is in, given edges that ascend or descend.

    A bin includes its lower edge, or with `right` its upper one.

    >>> xp.digitize([-1, 0, 5, 10], [0, 10]).tolist()
    [0, 1, 1, 2]
    """
    x, edges = as_arrays("digitize", x, bins)
    for given in (x, edges):
        refuse_complex("digitize", given.dtype)
    if edges.ndim != 1:
        raise ValueError(f"digitize() needs a vector of edges, not a {edges.ndim}-d array.")
    side: Any = "left" if right else "right"
    if len(edges) < 2:
        return xp.searchsorted(edges, x, side)
    descends = edges[0] > edges[-1]
    ascending = xp.where(descends, xp.flip(edges), edges)
    ascending = require(
        ascending, lambda e: ~(e[:-1] > e[1:]), "digitize() needs edges that ascend or descend. Sort them."
    )
    numbers = xp.searchsorted(ascending, x, side)
    if can_check(descends) and not descends:
        return numbers
    return as_result(xp.where(descends, len(edges) - numbers, numbers))


@of_any_length
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """Count how often each integer from 0 up occurs in a 1-D array, or sum its weights.

    Weighted sums have the default floating dtype, or that of the weights if it is wider.

    >>> xp.bincount([0, 2, 2], minlength=4).tolist()
    [1, 0, 2, 0]
    """
    (values, *rest), ctx = on_one_device("bincount", (x,) if weights is None else (x, weights))
    if values.ndim != 1 or any(other.shape != values.shape for other in rest):
        raise ValueError("bincount() needs a 1-d array, and weights of the same length. Flatten them first.")
    if (values.size and values.dtype.kind not in "biu") or any(other.dtype.kind == "c" for other in rest):
        raise TypeError("bincount() counts integers, with real weights. Cast with xp.astype.")
    if index(minlength) < 0:
        raise ValueError(f"minlength must be 0 or more, not {minlength}.")
    record_wait(ctx)
    positions = ctx.cast(values._native, ctx.defaults.integer)
    if not rest:
        return finish(ctx.ops.bincount(positions, minlength=minlength), ctx, ctx.defaults.integer)
    own, policy = rest[0].dtype, ctx.defaults.floating()
    sums = ctx.ops.bincount(
        positions, weights=ctx.cast(rest[0]._native, ctx.defaults.widest), minlength=minlength
    )
    return finish(sums, ctx, own if own.kind == "f" and own.itemsize >= policy.itemsize else policy)
