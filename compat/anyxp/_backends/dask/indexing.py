"""NumPy's indexing and assignment, of which Dask has few forms with lazy index arrays."""

from __future__ import annotations

import math
from functools import partial
from operator import index
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ..base import Native
from .blocks import blockwise, elementwise, from_numpy, known_shape, solid, starts, whole
from .creation import positions
from .manipulation import broadcast_to, flip, reshape, sliced

__all__ = ["getitem", "nonzero", "setitem", "take", "take_along_axis"]

_ALL = slice(None)


class _Key(NamedTuple):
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


def _parse(x: Native, key: Any) -> _Key:
    parts = list(key) if type(key) is tuple else [key]
    spare = x.ndim - sum(map(_axes_taken, parts))
    if spare < 0:
        raise IndexError(f"too many indices for a {x.ndim}-d array.")
    basic: list[Any] = []
    advanced: list[int] = []
    arrays, position, axis = {}, 0, 0
    for i, part in enumerate(parts if any(part is ... for part in parts) else [*parts, ...]):
        count, kept = _axes_taken(part), sum(type(done) is not int for done in basic)
        lengths = x.shape[axis : axis + count]
        if part is ...:
            basic, count = basic + [_ALL] * spare, spare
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
                basic += [_ALL] * count or [None]
                arrays[kept] = part if count else part[None]
        axis += count
    are_adjacent = not advanced or advanced[-1] - advanced[0] < len(advanced)
    return _Key(basic, arrays, position if are_adjacent else 0)


def _basic(x: Native, parts: list[Any]) -> Native:
    axis = 0
    for part in parts:
        x = x[(*[_ALL] * axis, None)] if part is None else sliced(x, axis, part)
        axis += type(part) is not int
    return x


def _compress(x: Native, mask: Native, axis: int) -> Native:
    labels, function = tuple(range(x.ndim)), partial(_masked_block, axis)
    if 1 in (x.shape[axis], mask.shape[0]):  # nothing may broadcast here
        x, mask = whole(x, [axis], "a mask"), whole(mask, [0], "a mask")
    return blockwise(function, x.dtype, labels, (x, labels), (mask, [axis]), lengths={axis: np.nan})


def _masked_block(axis: int, block: Any, mask: Any) -> Any:
    return block[(*[_ALL] * axis, mask)]


def nonzero(x: Native, /) -> tuple[Native, ...]:
    """Return the indices of the elements that are not zero."""
    if x.ndim == 1 and math.isnan(x.size):
        return (blockwise(np.flatnonzero, "int64", [0], (whole(x, [0], "nonzero()"), [0])),)
    shape, mask = known_shape(x), reshape(x.astype(bool), (-1,))
    flat = _compress(positions(mask.chunks[0]), mask, 0)
    return tuple(flat // max(math.prod(shape[i + 1 :]), 1) % max(n, 1) for i, n in enumerate(shape))


def _by_integers(x: Native, arrays: dict[int, Native]) -> tuple[list[int], list[Native], tuple[Any, ...]]:
    """Return the indexed axes, an integer array for each, and the shape that those broadcast to."""
    found: dict[int, Native] = {}
    for first, array in arrays.items():
        found |= dict(enumerate(nonzero(array) if array.dtype == bool else [array], first))
    try:
        shape = elementwise(np.broadcast, object, *found.values()).shape
    except ValueError as error:
        raise IndexError(f"the index arrays do not broadcast: {error}") from None
    return list(found), list(found.values()), shape


def _local(block: Any, lengths: tuple[Any, ...], firsts: Any, indices: Any) -> tuple[Any, tuple[Any, ...]]:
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


def _nothing(dtype: Any) -> Any:
    """Return what changes no value when added to it, not even the sign of a zero."""
    return np.asarray(complex(-0.0, -0.0) if dtype.kind == "c" else -0.0).astype(dtype)[()]


def _pick_block(lengths: tuple[Any, ...], block: Any, *rest: Any) -> Any:
    count = len(lengths)
    inside, local = _local(block, lengths, rest[:count], rest[count:])
    picked = np.full(inside.shape + block.shape[count:], _nothing(block.dtype))
    picked[inside] = block[local]
    return picked[(None,) * count]


def _merge(block: Any, axis: Any, keepdims: bool) -> Any:
    return np.sum(block, axis, block.dtype, keepdims=keepdims, initial=_nothing(block.dtype))


def _indexed_first(x: Native, axes: list[int]) -> tuple[Native, list[tuple[Native, list[int]]]]:
    """Return `x` with these axes in front, and the starts of its blocks along each of them."""
    x = da.moveaxis(x, axes, range(len(axes)))
    for axis in range(len(axes)):
        x = solid(x, axis, "indexing an axis of unknown length")
    return x, [(starts(x, axis), [axis]) for axis in range(len(axes))]


def _gather(x: Native, key: _Key) -> Native:
    """Every block gives the elements that it has, and these are summed."""
    axes, indices, shape = _by_integers(x, key.arrays)
    x, firsts = _indexed_first(x, axes)
    count, new = len(axes), range(x.ndim, x.ndim + len(shape))
    parts = blockwise(
        partial(_pick_block, x.shape[:count]),
        x.dtype,
        [*range(count), *new, *range(count, x.ndim)],
        (x, range(x.ndim)),
        *firsts,
        *[(chosen, new[len(new) - chosen.ndim :]) for chosen in indices],
        lengths=dict.fromkeys(range(count), 1),
    )
    meta = np.empty((0,) * (parts.ndim - count), x.dtype)
    picked = da.reduction(parts, _merge, _merge, tuple(range(count)), dtype=x.dtype, meta=meta)
    return da.moveaxis(picked, range(len(shape)), range(key.position, key.position + len(shape)))


def getitem(x: Native, key: Any) -> Native:
    parsed = _parse(x, key)
    x = _basic(x, parsed.basic)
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


def _fitted(value: Native, ndim: int) -> Native:
    """Give a value as many axes as its target, dropping leading ones of length one as NumPy does."""
    if any(length != 1 for length in value.shape[: max(value.ndim - ndim, 0)]):
        raise ValueError(f"a value of shape {value.shape} does not fit a target with {ndim} axes.")
    return _basic(value, [0] * (value.ndim - ndim) + [None] * (ndim - value.ndim))


def _check_fits(shape: tuple[Any, ...], target: tuple[Any, ...]) -> None:
    if any(a != 1 and abs(a - b) > 0 for a, b in zip(shape, target, strict=True)):
        raise ValueError(f"a value of shape {shape} does not broadcast to the target's {target}.")


def _put_block(lengths: tuple[Any, ...], block: Any, value: Any, *rest: Any) -> Any:
    count = len(lengths)
    value, *indices = [_only_block(part) for part in (value, *rest[count:])]
    inside, local = _local(block, lengths, rest[:count], indices)
    block = block.copy()
    block[local] = np.broadcast_to(value, inside.shape + block.shape[count:])[inside]
    return block


def _only_block(nested: Any) -> Any:
    return _only_block(nested[0]) if type(nested) is list else nested


def _scatter(x: Native, key: _Key, value: Native) -> Native:
    """Every block sees all the indices, and writes those that it has."""
    (axis, mask), *others = key.arrays.items()
    if not others and mask.dtype == bool and value.ndim <= x.ndim - mask.ndim - axis and mask.size != 0:
        _check_fits(value.shape, x.shape[x.ndim - value.ndim :])
        return elementwise(np.where, x.dtype, mask[(..., *[None] * (x.ndim - mask.ndim - axis))], value, x)

    axes, indices, shape = _by_integers(x, key.arrays)
    x, firsts = _indexed_first(x, axes)
    count, new = len(axes), range(x.ndim, x.ndim + len(shape))
    value = _fitted(value, len(shape) + x.ndim - count)
    value = da.moveaxis(value, range(key.position, key.position + len(shape)), range(len(shape)))
    _check_fits(value.shape, shape + x.shape[count:])
    purpose = "assignment through index arrays"
    written = blockwise(
        partial(_put_block, x.shape[:count]),
        x.dtype,
        range(x.ndim),
        (x, range(x.ndim)),
        (whole(value, range(len(shape)), purpose), [*new, *range(count, x.ndim)]),
        *firsts,
        *[(whole(chosen, range(chosen.ndim), purpose), new[len(new) - chosen.ndim :]) for chosen in indices],
    )
    return da.moveaxis(written, range(count), axes)


def _second(block: Any, value: Any) -> Any:
    return np.broadcast_to(value, np.shape(block))


def _assign(x: Native, parts: list[Any], value: Native) -> Native:
    """Assign through integers, slices and None. Dask's own is used with forward slices alone."""
    target = _basic(x, parts)
    value = _fitted(value, target.ndim)
    _check_fits(value.shape, target.shape)
    if target.size == 0:
        return x
    value = _basic(value, [0 if part is None else None if type(part) is int else _ALL for part in parts])
    parts = [part for part in parts if part is not None]
    if all(part == _ALL for part in parts):
        return elementwise(_second, x.dtype, x if math.isnan(x.size) else da.zeros_like(x), value)
    slices, lengths = [], []
    for axis, (part, length) in enumerate(zip(parts, known_shape(x), strict=True)):
        steps = range(length)[part] if type(part) is slice else range(part % length, part % length + 1)
        if steps.step < 0:
            steps, value = steps[::-1], flip(value, axis=axis)
        slices.append(slice(steps[0], steps[-1] + 1, steps.step))
        lengths.append(len(steps))
        x = solid(x, axis, "assignment")
    x = x.copy()  # a new graph: others may hold the old one
    x[tuple(slices)] = broadcast_to(value, lengths)
    return x


def setitem(x: Native, key: Any, value: Any) -> Native:
    parsed = _parse(x, key)
    value = value if isinstance(value, da.Array) else from_numpy(np.asarray(value, x.dtype))
    if parsed.arrays:
        value = _scatter(_basic(x, parsed.basic), parsed, value)
    return _assign(x, parsed.basic, value)


def take(x: Native, indices: Any, /, *, axis: int | None = None) -> Native:
    """Pick elements along an axis."""
    x, axis = (reshape(x, (-1,)), 0) if axis is None else (x, axis % x.ndim)
    return getitem(x, (*[_ALL] * axis, da.asarray(indices)))


def take_along_axis(x: Native, indices: Native, /, *, axis: int = -1) -> Native:
    """Pick elements from each 1-D slice along an axis."""
    axis %= x.ndim
    others = [[1 if i == axis or math.isnan(n) else n for i, n in enumerate(a.shape)] for a in (x, indices)]
    try:
        np.broadcast_shapes(*others)
    except ValueError as error:
        raise IndexError(f"the indices do not broadcast against the array: {error}") from None
    labels = list(range(x.ndim))
    source = (whole(x, [axis], "take_along_axis()"), ["along" if i == axis else i for i in labels])
    return blockwise(partial(_along_block, axis), x.dtype, labels, source, (indices, labels))


def _along_block(axis: int, blocks: list[Any], indices: Any) -> Any:
    return np.take_along_axis(blocks[0], indices, axis)
