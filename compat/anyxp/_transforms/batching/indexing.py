"""The batching rules of keys, writes and searches."""

from __future__ import annotations

import math
from typing import NamedTuple

from ... import _standard as xp
from ..._core.interpreters import VmapError
from ..._numpy.checks import deciding_a_shape, require
from ..._rules import dtypes as dt
from ..._rules.declaring import Handle
from ..._rules.shapes import broadcast_shapes
from ..._rules.traits import Args, Argument
from ..functionalize import is_handle
from ..opening import as_array
from .calls import ALL, Call, rule


class _Key(NamedTuple):
    """A key for a whole batch."""

    parts: tuple[Argument, ...]
    order: list[int]
    """The axes of what it picks, in the order of examples first, and then as each example has them."""


def _is_mask(call: Call, part: Argument) -> bool:
    return is_handle(part) and call.ctx.dtypes[part.dtype] is dt.bool


def _taken(call: Call, part: Argument) -> int:
    """Return how many axes a part of a key indexes."""
    return part.ndim if _is_mask(call, part) else int(part is not None and part is not ...)


def _batch_key(call: Call, x: Argument, key: Args, x_has_batch: bool) -> _Key:
    """NumPy puts the axes of the index arrays where those stand, or first if anything stands between them."""
    implied = x.ndim - sum([_taken(call, part) for part in key])
    if implied < 0:
        raise IndexError(f"too many indices for an array of shape {tuple(x.shape)}.")
    arrays = [part for part in key if is_handle(part)]
    count = implied + sum([part is None or type(part) is slice for part in key])
    if not arrays:
        return _Key((ALL, *key), [*range(count + 1)])
    width = max([1 if _is_mask(call, part) else part.ndim for part in arrays])
    places = [i for i, part in enumerate(key) if is_handle(part) or isinstance(part, int)]
    is_adjacent = places[-1] - places[0] < len(places)
    before = sum([implied if part is ... else 1 for part in key[: places[0]]]) if is_adjacent else 0
    others, parts = [*range(1, count + width + 1)], [call.aligned(part, width) for part in key]
    indexed = next(filter(call.is_batched, arrays), None)
    if indexed is None:
        return _Key((ALL, *key), [0, *others] if is_adjacent else [width, *range(width), *others[width:]])
    if not x_has_batch:
        return _Key(tuple(parts), [before, *range(before), *others[before:]])
    numbers = call.shaped(call.numbers(indexed), (1,) * width)
    order = [0, *others[width : width + before], *others[:width], *others[width + before :]]
    return _Key((numbers, *parts), order)


def _permuted(call: Call, x: Handle, order: list[int]) -> Handle:
    return x if order == sorted(order) else call.ops.permute_dims(x, tuple(order))


@rule("getitem")
def _getitem(call: Call, x: Argument, key: Args) -> Argument:
    if any(call.is_batched(part) and _is_mask(call, part) for part in key):
        return NotImplemented
    parts, order = _batch_key(call, x, key, call.is_batched(x))
    result = _permuted(call, call.ops.getitem(call.aligned(x, 0), parts), order)
    is_element = len(order) == 1 and call.is_batched(x) and not any(map(call.is_batched, key))
    return call.ops.copy(result) if is_element else result


@rule("take")
def _take(call: Call, x: Argument, indices: Argument, *, axis: int | None) -> Argument:
    return _getitem(call, x, (*[ALL] * ((axis or 0) % x.ndim), indices))


def _target(call: Call, x: Argument) -> Handle:
    """Return an array that is written to, with memory for each example."""
    if call.is_batched(x):
        return x.value  # type: ignore[no-any-return]
    layout = call.ops.layout(x) if x.ndim > 1 else None
    if layout is None or [*layout[0]] == sorted(layout[0], reverse=True):
        return call.ops.repeat(call.ops.expand_dims(call.ctx.traced.box(x), 0), call.size, axis=0)
    return call.ops.copy(call.stacked(x))


def _fitted(call: Call, value: Argument, ndim: int) -> Handle:
    """Return a value with an axis for the examples, of length one if they share it, and so many more."""
    shape, is_batched = tuple(value.shape), call.is_batched(value)
    if any(length != 1 for length in shape[: max(len(shape) - ndim, 0)]):
        raise ValueError(f"cannot assign an array of shape {shape} to a part that has {ndim} axes.")
    shape = (1,) * (ndim - len(shape)) + shape[max(len(shape) - ndim, 0) :]
    if is_batched and len(shape) == value.ndim:
        return value.value  # type: ignore[no-any-return]
    return call.ops.reshape(
        call.ctx.traced.box(call.aligned(value, 0)), (call.size if is_batched else 1, *shape)
    )


@rule("setitem")
def _setitem(call: Call, x: Argument, key: Args, value: Argument) -> Argument:
    if any(call.is_batched(part) and _is_mask(call, part) for part in key):
        return _through_a_mask(call, x, key, value)
    parts, order = _batch_key(call, x, key, True)
    if is_handle(value) and (value.ndim or call.is_batched(value)):
        value = _permuted(call, _fitted(call, value, len(order) - 1), [*map(order.index, range(len(order)))])
    return call.ops.setitem(_target(call, x), parts, value)


def _through_a_mask(call: Call, x: Argument, key: Args, value: Argument) -> Argument:
    """One value for all that a mask selects needs no count."""
    ops, (at, *more) = call.ops, [i for i, part in enumerate(key) if is_handle(part)]
    mask, implied = key[at], x.ndim - sum([_taken(call, part) for part in key])
    basic = (*key[:at], *((ALL,) * mask.ndim or (None,)), *key[at + 1 :])
    before = sum([implied if part is ... else int(not isinstance(part, int)) for part in key[:at]])
    target = _target(call, x)
    old = ops.getitem(target, (ALL, *basic))
    width = mask.ndim or 1
    after = old.ndim - 1 - before - width
    if mask.ndim and tuple(old.shape[1 + before :][:width]) != tuple(mask.shape):
        raise IndexError(
            f"a mask of shape {tuple(mask.shape)} does not fit an array of shape {tuple(x.shape)}."
        )
    value = value if is_handle(value) else ops.scalar(value, x.dtype, call.ctx.place)
    values = _fitted(call, value, before + 1 + after)
    has_integers = any(isinstance(part, int) for part in key) and math.prod(value.shape) != 1
    if more or has_integers or values.shape[1 + before] != 1:
        raise VmapError(
            "under vmap() a mask that differs by example takes one value for all that it selects, and no "
            "other index array beside it. Use xp.where."
        )
    values = ops.reshape(values, (*values.shape[: 1 + before], *[1] * width, *values.shape[2 + before :]))
    chosen = call.shaped(mask.value, (*[1] * before, *(mask.shape or (1,)), *[1] * after))
    return ops.setitem(target, (ALL, *basic), ops.where(chosen, values, old))


@rule("combine_at")
def _combine_at(call: Call, x: Argument, indices: list[Argument], values: Argument, how: str) -> Argument:
    count, rest = broadcast_shapes(*[tuple(i.shape) for i in indices])[0], tuple(x.shape[len(indices) :])
    numbers = call.ops.repeat(call.numbers(indices[0]), count, axis=0)
    places = [call.ops.reshape(call.stacked(i, (count,)), (call.size * count,)) for i in indices]
    values = call.ops.reshape(call.stacked(values, (count, *rest)), (call.size * count, *rest))
    return call.run(_target(call, x), [numbers, *places], values, how)


@rule("bincount")
def _bincount(call: Call, x: Argument, weights: Argument, minlength: int) -> Argument:
    ops, place, count = call.ops, call.ctx.place, x.shape[0]
    numbers = require(
        as_array(call.stacked(x), call.ctx), lambda i: i >= 0, "bincount() takes no negative numbers."
    )
    tops = xp.max(numbers if call.is_batched(x) else as_array(x, call.ctx), -1, initial=minlength - 1) + 1
    length = deciding_a_shape("bincount", tops, minlength)
    added = (
        ops.scalar(1, x.dtype, place)
        if weights is None
        else ops.reshape(call.stacked(weights), (call.size * count,))
    )
    places = [ops.repeat(call.numbers(x), count, axis=0), ops.reshape(numbers._native, (call.size * count,))]
    return ops.combine_at(
        ops.zeros((call.size, length), dtype=added.dtype, device=place), places, added, "add"
    )


@rule("searchsorted")
def _searchsorted(call: Call, x1: Argument, x2: Argument, *, side: str, sorter: Argument) -> Argument:
    """With a table for each example, the values are sorted into it."""
    if not (call.is_batched(x1) or call.is_batched(sorter)):
        return call.run(x1, x2.value, side=side, sorter=sorter)
    table = call.stacked(x1)
    table = table if sorter is None else call.ops.take_along_axis(table, call.stacked(sorter), axis=1)
    return call.shaped(_places(call, table, _rows(call, x2), side), x2.shape)


def _rows(call: Call, x: Argument) -> Handle:
    return call.shaped(call.stacked(x), (math.prod(x.shape),))


def _places(call: Call, table: Handle, values: Handle, side: str) -> Handle:
    ops, length, count = call.ops, table.shape[1], values.shape[1]
    order = ops.argsort(ops.concat([values, table] if side == "left" else [table, values], axis=1), axis=1)
    bound = ops.scalar(count if side == "left" else length, order.dtype, call.ctx.place)
    is_entry = ops.greater_equal(order, bound) if side == "left" else ops.less(order, bound)
    passed = ops.cumulative_sum(ops.cast(is_entry, order.dtype), axis=1)
    ranks = ops.getitem(
        ops.argsort(order, axis=1), (ALL, slice(count) if side == "left" else slice(length, None))
    )
    return ops.take_along_axis(passed, ranks, axis=1)


@rule("isin")
def _isin(call: Call, x1: Argument, x2: Argument, *, invert: bool) -> Argument:
    if not call.is_batched(x2) or not math.prod(x2.shape):
        empty = call.ops.zeros((0,), dtype=x2.dtype, device=call.ctx.place)
        return call.run(call.stacked(x1), empty if call.is_batched(x2) else x2, invert=invert)
    ops, table, values = call.ops, call.ops.sort(_rows(call, x2), axis=1), _rows(call, x1)
    places = _places(call, table, values, "left")
    last = ops.scalar(table.shape[1] - 1, places.dtype, call.ctx.place)
    nearest = ops.take_along_axis(table, ops.minimum(places, last), axis=1)
    return call.shaped((ops.not_equal if invert else ops.equal)(nearest, values), x1.shape)
