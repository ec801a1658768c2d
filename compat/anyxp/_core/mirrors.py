"""Reversed views on a library without negative strides.

Such a view is a true view that runs forward, and the axes along which to read it backwards. A basic key is
carried over to the forward view, so that a loop over the elements never copies them all.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any


def forward_key(
    parts: tuple[Any, ...], shape: Sequence[int], mirrored: Container[int]
) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    """Restate a basic key for an array that is read backwards along some axes.

    Return a key without negative steps, and the axes of its result that are to be read backwards.
    """
    implied = len(shape) - len([part for part in parts if part is not None and part is not ...])
    if implied < 0:
        raise IndexError(f"too many indices for a {len(shape)}-d array.")
    has_ellipsis = ... in parts
    at = parts.index(...) if has_ellipsis else len(parts)
    key: list[Any] = []
    backwards = []
    axis = new_axis = 0
    for part in (*parts[:at], *[slice(None)] * implied, *parts[at + 1 :]):
        if part is None:
            key.append(None)
            new_axis += 1
            continue
        places = range(shape[axis])[::-1] if axis in mirrored else range(shape[axis])
        if type(part) is slice:
            places = places[part]
            if len(places) < 2:
                key.append(slice(places[0], places[0] + 1) if places else slice(0, 0))
            elif places.step > 0:
                key.append(slice(places[0], places[-1] + 1, places.step))
            else:
                key.append(slice(places[-1], places[0] + 1, -places.step))
                backwards.append(new_axis)
            new_axis += 1
        elif -len(places) <= part < len(places):
            key.append(places[part])
        else:
            raise IndexError(f"index {part} is out of bounds for axis {axis} with size {len(places)}")
        axis += 1
    return (*key, ...) if has_ellipsis else tuple(key), tuple(backwards)
