"""Algorithms written once in terms of a backend's other functions, which backends adopt as methods."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from .._results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult

if TYPE_CHECKING:
    from .base import Native, Ops


def _run_starts(ops: Ops, ordered: Native) -> Native:
    """Mark the first element of each run of equal values. Every NaN is a run of its own."""
    first = ops.ones_like(ordered[:1], dtype=ops.namespace.bool)
    return ops.concat([first, ordered[1:] != ordered[:-1]])


def _run_lengths(ops: Ops, starts: Native, size: int) -> Native:
    return ops.concat([starts[1:], ops.full_like(starts[:1], size)]) - starts


def unique_values(ops: Ops, x: Native, /) -> Native:
    """Return the distinct elements in ascending order."""
    ordered = ops.sort(ops.reshape(x, (-1,)))
    return ops.getitem(ordered, (_run_starts(ops, ordered),))


def unique_counts(ops: Ops, x: Native, /) -> UniqueCountsResult[Native]:
    """Return the distinct elements in ascending order, and how often each occurs."""
    ordered = ops.sort(ops.reshape(x, (-1,)))
    (starts,) = ops.nonzero(_run_starts(ops, ordered))
    return UniqueCountsResult(ops.getitem(ordered, (starts,)), _run_lengths(ops, starts, ordered.shape[0]))


def unique_inverse(ops: Ops, x: Native, /) -> UniqueInverseResult[Native]:
    """Return the distinct elements in ascending order, and the indices that rebuild `x` from them."""
    values, _, inverse, _ = unique_all(ops, x)
    return UniqueInverseResult(values, inverse)


def unique_all(ops: Ops, x: Native, /) -> UniqueAllResult[Native]:
    """Return the distinct elements in ascending order, with first positions, inverse and counts."""
    flat = ops.reshape(x, (-1,))
    order = ops.argsort(flat)
    ordered = ops.getitem(flat, (order,))
    is_start = _run_starts(ops, ordered)
    (starts,) = ops.nonzero(is_start)
    inverse = ops.setitem(ops.empty_like(order), (order,), ops.cumulative_sum(is_start) - 1)
    return UniqueAllResult(
        ops.getitem(ordered, (starts,)),
        order[starts],
        ops.reshape(inverse, x.shape),
        _run_lengths(ops, starts, flat.shape[0]),
    )


def put_along_axis(ops: Ops, x: Native, indices: Native, values: Any, axis: int) -> Native:
    """Assign at the positions that `take_along_axis` reads, and return the array with the outcome."""
    key, place = [], getattr(x, "device", None)  # a lazy array may have none
    for i, length in enumerate(x.shape):
        positions = ops.arange(0, length, 1, dtype=indices.dtype, device=place)
        key.append(indices if i == axis else ops.reshape(positions, (length,) + (1,) * (x.ndim - i - 1)))
    return ops.setitem(x, tuple(key), values)


def quantile(ops: Ops, x: Native, q: list[float]) -> Native:
    """Return linearly interpolated quantiles of the last axis, stacked along a new first axis."""
    ordered = ops.sort(x)
    last = ordered[..., -1]  # NaN sorts last, and spoils its whole row
    results = []
    for fraction in q:
        position = fraction * (x.shape[-1] - 1)
        below = math.floor(position)
        weight = position - below
        low, high = ordered[..., below], ordered[..., min(below + 1, x.shape[-1] - 1)]
        if weight == 0:
            value = low
        elif weight == 0.5:
            value = low / 2 + high / 2  # right for infinities too, as a median must be
        else:
            value = low + (high - low) * weight if weight < 0.5 else high - (high - low) * (1 - weight)
        results.append(ops.where(last != last, last, value))
    return ops.stack(results)
