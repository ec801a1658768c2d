"""NumPy's indexing, of which Dask has few forms with lazy index arrays."""

from __future__ import annotations

import math
from functools import partial
from operator import index
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.utils import parse_bytes

from ..base import Native
from .blocks import (
    blockwise,
    broadcast_labels,
    check_size,
    elementwise,
    known_shape,
    limit,
    only_block,
    rechunked,
    solid,
    starts,
    whole,
)
from .creation import positions
from .manipulation import reshape, sliced

ALL = slice(None)


class Key(NamedTuple):
    """A key in two steps: integers, slices and None, then index arrays on what they give."""

    basic: list[Any]
    arrays: dict[int, Native]
    """By their first axis after the first step."""
    position: int
    """Where the index arrays' axes go in the result."""


def _axes_taken(part: Any) -> int:
    if isinstance(part, da.Array) and part.dtype == bool:
        return int(part.ndim)
    return int(part is not None and part is not ...)


def parse(x: Native, key: Any) -> Key:
    parts = list(key) if type(key) is tuple else [key]
    implied = x.ndim - sum(map(_axes_taken, parts))
    if implied < 0:
        raise IndexError(f"too many indices for a {x.ndim}-d array.")
    basic: list[Any] = []
    advanced: list[int] = []
    arrays, position, axis = {}, 0, 0
    for i, part in enumerate(parts if any(part is ... for part in parts) else [*parts, ...]):
        count, kept = _axes_taken(part), sum(type(done) is not int for done in basic)
        lengths = x.shape[axis : axis + count]
        if part is ...:
            basic, count = basic + [ALL] * implied, implied
        elif type(part) is slice:
            basic.append(
                slice(*[None if n is None else index(n) for n in (part.start, part.stop, part.step)])
            )
        elif part is None:
            basic.append(None)
        else:
            position, advanced = position if advanced else kept, [*advanced, i]
            if type(part) is int:
                if part >= lengths[0] or part < -lengths[0]:
                    raise IndexError(f"index {part} is out of bounds for axis {axis} of length {lengths[0]}.")
                basic.append(part)
            elif part.dtype == bool and any(
                abs(a - b) > 0 for a, b in zip(part.shape, lengths, strict=True) if a
            ):
                raise IndexError(f"a mask of shape {part.shape} does not fit axes of lengths {lengths}.")
            else:
                basic += [ALL] * count or [None]
                arrays[kept] = part if count else part[None]
        axis += count
    are_adjacent = not advanced or advanced[-1] - advanced[0] < len(advanced)
    return Key(basic, arrays, position if are_adjacent else 0)


def select(x: Native, parts: list[Any]) -> Native:
    axis = 0
    for part in parts:
        x = x[(*[ALL] * axis, None)] if part is None else sliced(x, axis, part)
        axis += type(part) is not int
    return x


def _compress(x: Native, mask: Native, axis: int) -> Native:
    labels, function = tuple(range(x.ndim)), partial(_masked_block, axis)
    if 1 in (x.shape[axis], mask.shape[0]):  # nothing may broadcast here
        x, mask = whole(x, [axis], "a mask"), whole(mask, [0], "a mask")
    return blockwise(function, x.dtype, labels, (x, labels), (mask, [axis]), lengths={axis: np.nan})


def _masked_block(axis: int, block: Any, mask: Any) -> Any:
    return block[(*[ALL] * axis, mask)]


def nonzero(x: Native, /) -> tuple[Native, ...]:
    """Return the indices of the elements that are not zero."""
    if x.ndim == 1 and math.isnan(x.size):
        return (blockwise(np.flatnonzero, "int64", [0], (whole(x, [0], "nonzero()"), [0])),)
    shape, mask = known_shape(x), reshape(x.astype(bool), (-1,))
    flat = _compress(positions(mask.chunks[0]), mask, 0)
    return tuple(flat // max(math.prod(shape[i + 1 :]), 1) % max(n, 1) for i, n in enumerate(shape))


def by_integers(arrays: dict[int, Native]) -> tuple[list[int], list[Native], tuple[Any, ...]]:
    """Return the indexed axes, an integer array for each, and the shape that those broadcast to."""
    found: dict[int, Native] = {}
    for first, array in arrays.items():
        found |= dict(enumerate(nonzero(array) if array.dtype == bool else [array], first))
    try:
        shape = elementwise(np.broadcast, object, *found.values()).shape
    except ValueError as error:
        raise IndexError(f"the index arrays do not broadcast: {error}") from None
    return list(found), list(found.values()), shape


def in_block(block: Any, lengths: tuple[Any, ...], firsts: Any, indices: Any) -> tuple[Any, tuple[Any, ...]]:
    """Return which of the indexed positions are in this block, and their indices within it."""
    try:
        indices = np.broadcast_arrays(*indices)
    except ValueError as error:
        raise IndexError(f"the index arrays do not broadcast: {error}") from None
    inside, local = np.ones(indices[0].shape, bool), []
    for own, length, first, chosen in zip(block.shape, lengths, firsts, indices, strict=False):
        length = own if math.isnan(length) else length
        if np.any((chosen < -length) | (chosen >= length)):
            raise IndexError(f"an index is out of bounds for an axis of length {length}.")
        local.append(np.where(chosen < 0, chosen + length, chosen) - first[0])
        inside &= (local[-1] >= 0) & (local[-1] < own)
    return inside, tuple(np.asarray(chosen)[inside] for chosen in local)


class _Picked(NamedTuple):
    """What one block has of a block of the result."""

    shape: tuple[int, ...]
    """That of the index arrays' block."""
    places: Any
    values: Any


def _pick_block(lengths: tuple[Any, ...], block: Any, *rest: Any) -> _Picked:
    count = len(lengths)
    inside, local = in_block(block, lengths, rest[:count], rest[count:])
    return _Picked(inside.shape, np.flatnonzero(inside), block[local])


def _assembled(most: int, nested: Any) -> Any:
    parts = list(flatten(nested))
    shape, rest, dtype = parts[0].shape, parts[0].values.shape[1:], parts[0].values.dtype
    check_size(dtype.itemsize * math.prod(shape + rest), most, "indexing by an array of unknown length")
    result = np.empty((math.prod(shape), *rest), dtype)
    for part in parts:
        result[part.places] = part.values
    return result.reshape(shape + rest)


def _in_small_blocks(indices: list[Native], shape: tuple[Any, ...], row: float) -> list[Native]:
    """Split index arrays of which one block would pick more than the limit, at `row` bytes for each index."""
    together = elementwise(np.broadcast, object, *indices)
    if math.isnan(together.size) or not row * math.prod(together.chunksize) > limit():
        return indices
    room = min(limit(), parse_bytes(dask.config.get("array.chunk-size")))
    chunks = da.core.normalize_chunks("auto", shape, max(1, int(room // row)), np.dtype("uint8"))
    return [
        rechunked(one, {axis: chunks[axis - one.ndim] for axis in range(one.ndim) if one.shape[axis] != 1})
        for one in indices
    ]


def indexed_first(x: Native, axes: list[int]) -> tuple[Native, list[tuple[Native, list[int]]]]:
    """Return `x` with these axes in front, and the starts of its blocks along each of them."""
    x = da.moveaxis(x, axes, range(len(axes)))
    for axis in range(len(axes)):
        x = solid(x, axis, "indexing an axis of unknown length")
    return x, [(starts(x, axis), [axis]) for axis in range(len(axes))]


def _gather(x: Native, key: Key) -> Native:
    """Every block gives the elements that it has, and these are put together."""
    axes, indices, shape = by_integers(key.arrays)
    x, firsts = indexed_first(x, axes)
    count, new = len(axes), range(x.ndim, x.ndim + len(shape))
    indices = _in_small_blocks(indices, shape, x.itemsize * math.prod(x.chunksize[count:]))
    labels = [*range(count), *new, *range(count, x.ndim)]
    parts = blockwise(
        partial(_pick_block, x.shape[:count]),
        object,
        labels,
        (x, range(x.ndim)),
        *firsts,
        *[(chosen, new[len(new) - chosen.ndim :]) for chosen in indices],
    )
    most = max(limit(), np.nan_to_num(x.itemsize * math.prod(x.chunksize), nan=np.inf))
    meta = np.empty((0,) * (parts.ndim - count), x.dtype)
    picked = da.blockwise(partial(_assembled, most), labels[count:], parts, labels, meta=meta)
    return da.moveaxis(picked, range(len(shape)), range(key.position, key.position + len(shape)))


def getitem(x: Native, key: Any) -> Native:
    parsed = parse(x, key)
    x = select(x, parsed.basic)
    if not parsed.arrays:
        return x
    (axis, mask), *others = parsed.arrays.items()
    if others or mask.dtype != bool or mask.size == 0:
        return _gather(x, parsed)
    if mask.ndim == x.ndim:
        x = reshape(x, (-1,))
    elif mask.ndim > 1:
        x = reshape(x, (*x.shape[:axis], mask.size, *x.shape[axis + mask.ndim :]))
    return da.moveaxis(_compress(x, reshape(mask, (-1,)), axis), axis, parsed.position)


def take(x: Native, indices: Any, /, *, axis: int | None = None) -> Native:
    """Pick elements along an axis."""
    x, axis = (reshape(x, (-1,)), 0) if axis is None else (x, axis % x.ndim)
    return getitem(x, (*[ALL] * axis, da.asarray(indices)))


def take_along_axis(x: Native, indices: Native, /, *, axis: int = -1) -> Native:
    """Pick elements from each 1-D slice along an axis."""
    axis %= x.ndim
    try:
        broadcast_labels(*[(*a.shape[:axis], 1, *a.shape[axis + 1 :]) for a in (x, indices)])
    except ValueError as error:
        raise IndexError(f"the indices do not broadcast against the array: {error}") from None
    labels = list(range(x.ndim))
    source = (whole(x, [axis], "take_along_axis()"), ["along" if i == axis else i for i in labels])
    return blockwise(partial(_along_block, axis), x.dtype, labels, source, (indices, labels))


def _along_block(axis: int, blocks: list[Any], indices: Any) -> Any:
    return np.take_along_axis(only_block(blocks), indices, axis)
