"""Writes through index arrays that may name an element twice. In NumPy the last value stays.

A library that writes in parallel keeps any of them. So all writes to one element are given the last one's
value, which takes no wait for the device.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._rules.shapes import broadcast_shapes
from .base import Native

Finder = Callable[[Native, int], Native]
"""Takes a vector of places under some count, and gives for each the position at which it occurs last."""


def last_by_sorting(lib: Any, places: Native, order: Native) -> Native:
    """Do a `Finder`'s work, given the order that sorts the places stably."""
    return order[lib.searchsorted(places[order], places, side="right") - 1]


def _indexed_axes(
    shape: Sequence[int], key: tuple[Any, ...], nonzero: Callable[[Native], Any]
) -> tuple[list[tuple[Native, int]], int] | None:
    """Return each array of integers with the length of its axis, and how many axes follow theirs in `x[key]`.

    Return None if no element can be named twice, or if the key has a fault, which the write will report.
    """
    arrays = {i: part for i, part in enumerate(key) if hasattr(part, "dtype")}
    masks = {i: part.ndim for i, part in arrays.items() if str(part.dtype).endswith("bool")}
    if all(i in masks or math.prod(part.shape) == 1 for i, part in arrays.items()):
        return None
    taken = [masks.get(i, int(part is not None and part is not ...)) for i, part in enumerate(key)]
    implied = len(shape) - sum(taken)
    if implied < 0 or 0 in shape:
        return None
    indexed: list[tuple[Native, int]] = []
    axis, kept, kept_before = 0, implied, []
    for i, part in enumerate(key):
        if i in masks:
            indexed += zip(nonzero(part), shape[axis:], strict=False) if part.ndim else ()
        elif i in arrays:
            indexed.append((part, shape[axis]))
        axis += implied if part is ... else taken[i]
        kept += part is None or type(part) is slice
        kept_before.append(implied if part is ... else int(part is None or type(part) is slice))
    # An integer counts as an array. The arrays' axes stay in place if they are adjacent, and else go first.
    together = [i for i, part in enumerate(key) if i in arrays or type(part) is int]
    is_adjacent = together[-1] - together[0] < len(together)
    return indexed, kept - sum(kept_before[: together[0]]) if is_adjacent else kept


def last_values(
    lib: Any,
    shape: Sequence[int],
    key: tuple[Any, ...],
    value: Native,
    find_last: Finder,
    nonzero: Callable[[Native], Any],
    choose: Callable[[Native, Native], Native] = lambda values, last: values[:, last],
) -> Native:
    """Return the value for `x[key] = value` with which the order of the writes does not matter.

    `choose` takes the values with the writes along their second axis, and what `find_last` gave.
    """
    found = _indexed_axes(shape, key, nonzero) if value.ndim else None
    if found is None:
        return value
    indexed, after = found
    try:
        writes = broadcast_shapes(*[tuple(indices.shape) for indices, _ in indexed])
    except ValueError:
        return value
    lengths = (1,) * (len(writes) + after - value.ndim) + tuple(value.shape)
    end = len(lengths) - after
    front, own, back = lengths[: end - len(writes)], lengths[end - len(writes) : end], lengths[end:]
    fits = all(n in (1, wanted) for n, wanted in zip(own, writes, strict=True))
    if not fits or math.prod(own) == 1 or 0 in lengths:
        return value
    places, count = indexed[0][0] % indexed[0][1], indexed[0][1]
    for indices, length in indexed[1:]:
        places, count = places * length + indices % length, count * length
    values = lib.broadcast_to(value.reshape(lengths), (*front, *writes, *back))
    values = values.reshape(math.prod(front), math.prod(writes), math.prod(back))
    return choose(values, find_last(places.reshape(-1), count)).reshape(*front, *writes, *back)
