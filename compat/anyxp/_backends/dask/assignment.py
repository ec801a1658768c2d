"""NumPy's assignment. It gives a new graph, and leaves the old one to whoever holds it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..base import Native
from .blocks import blockwise, elementwise, from_numpy, known_shape, only_block, solid, unchanged, whole
from .indexing import ALL, Key, by_integers, getitem, in_block, indexed_first, parse, select
from .manipulation import broadcast_to, flip


def _fitted(value: Native, ndim: int) -> Native:
    """Give a value as many axes as its target, dropping leading ones of length one as NumPy does."""
    if any(length != 1 for length in value.shape[: max(value.ndim - ndim, 0)]):
        raise ValueError(f"a value of shape {value.shape} does not fit a target with {ndim} axes.")
    return select(value, [0] * (value.ndim - ndim) + [None] * (ndim - value.ndim))


def _check_fits(shape: tuple[Any, ...], target: tuple[Any, ...]) -> None:
    if any(a != 1 and abs(a - b) > 0 for a, b in zip(shape, target, strict=True)):
        raise ValueError(f"a value of shape {shape} does not broadcast to the target's {target}.")


def _put_block(lengths: tuple[Any, ...], block: Any, value: Any, *rest: Any) -> Any:
    count = len(lengths)
    value, *indices = [only_block(part) for part in (value, *rest[count:])]
    inside, local = in_block(block, lengths, rest[:count], indices)
    block = block.copy()
    block[local] = np.broadcast_to(value, inside.shape + block.shape[count:])[inside]
    return block


def _scatter(x: Native, key: Key, value: Native) -> Native:
    """Every block sees all the indices, and writes those that it has."""
    (axis, mask), *others = key.arrays.items()
    if not others and mask.dtype == bool and value.ndim <= x.ndim - mask.ndim - axis and mask.size != 0:
        _check_fits(value.shape, x.shape[x.ndim - value.ndim :])
        return elementwise(np.where, x.dtype, mask[(..., *[None] * (x.ndim - mask.ndim - axis))], value, x)

    axes, indices, shape = by_integers(key.arrays)
    x, firsts = indexed_first(x, axes)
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


def _first(block: Any, _: Any) -> Any:
    return block


def _second(block: Any, value: Any) -> Any:
    return np.broadcast_to(value, np.shape(block))


def _assign_block(parts: list[Any], block: Any, value: Any) -> Any:
    block = block.copy()
    block[tuple(parts)] = only_block(value)[tuple([ALL if type(part) is slice else 0 for part in parts])]
    return block


def _assign(x: Native, parts: list[Any], value: Native) -> Native:
    """Assign through integers, slices and None. Dask's own is used with forward slices alone."""
    target = select(x, parts)
    value = _fitted(value, target.ndim)
    _check_fits(value.shape, target.shape)
    if target.size == 0:
        return x
    value = select(value, [0 if part is None else None if type(part) is int else ALL for part in parts])
    parts = [part for part in parts if part is not None]
    if all(part == ALL for part in parts):
        return elementwise(_second, x.dtype, x if math.isnan(x.size) else da.zeros_like(x), value)
    if math.isnan(x.size):
        x, value = (
            whole(one, range(one.ndim), "assignment to a part of unknown length") for one in (x, value)
        )
        labels = range(x.ndim)
        return blockwise(
            partial(_assign_block, parts), x.dtype, labels, (x, labels), (value, range(x.ndim, 2 * x.ndim))
        )
    slices, lengths = [], []
    for axis, (part, length) in enumerate(zip(parts, known_shape(x), strict=True)):
        steps = range(length)[part] if type(part) is slice else range(part % length, part % length + 1)
        if steps.step < 0:
            steps, value = steps[::-1], flip(value, axis=axis)
        slices.append(slice(steps[0], steps[-1] + 1, steps.step))
        lengths.append(len(steps))
        x = solid(x, axis, "assignment")
    x = x.copy()
    x[tuple(slices)] = broadcast_to(value, lengths)
    return x


def setitem(x: Native, key: Any, value: Any) -> Native:
    parsed = parse(x, key)
    value = value if isinstance(value, da.Array) else from_numpy(np.asarray(value, x.dtype))
    if parsed.arrays:
        value = _scatter(select(x, parsed.basic), parsed, value)
        if value.size == 0:  # nothing is written, but a mistake in the indices must still show
            return elementwise(_first, x.dtype, x, da.any(getitem(x, key)))
    return _assign(x, parsed.basic, value)


_NEUTRAL = {"add": 0, "multiply": 1, "bitwise_xor": 0}
"""For the other functions, folding an element into itself changes nothing."""


def _share(how: str, block: Any, values: Any, *indices: Any) -> Any:
    share = np.full_like(block, _NEUTRAL[how]) if how in _NEUTRAL else block.copy()
    getattr(np, how).at(share, indices, values)
    return share[None]


def _fold(how: str, shares: Any, axis: Any, keepdims: bool) -> Any:
    return getattr(np, how).reduce(shares, axis, shares.dtype, keepdims=keepdims)


def combine_at(x: Native, indices: Sequence[Native], values: Native, how: str, /) -> Native:
    """Each block of the indices gives a share, and the shares are folded in a tree."""
    count, labels = len(indices), range(x.ndim)
    x = whole(x, range(count), f"{how}.at()")
    shares = blockwise(
        partial(_share, how),
        x.dtype,
        ["index", *labels],
        (x, labels),
        (values, ["index", *labels[count:]][: values.ndim]),
        *[(i, ["index"]) for i in indices],
        lengths={"index": 1},
    )
    total = da.reduction(shares, unchanged, partial(_fold, how), 0, dtype=x.dtype, meta=x._meta)
    return elementwise(getattr(np, how), x.dtype, x, total)
