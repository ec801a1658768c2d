"""The gradients of indexing, writing and rearranging."""

from __future__ import annotations

import itertools
import math
from typing import Any

from ... import _standard as xp
from ..._core.array import Array
from ..._numpy.support import ALL, along, counting, flat, lying_along
from ..._rules.shapes import integers
from .table import MASKED, RULES, Cleared, Need, Rule, Scattered, define, expansion, rule

define("broadcast_to", lambda g: g)
define("reshape squeeze expand_dims", lambda g, shape: xp.reshape(g, shape))
define(
    "permute_dims", lambda g, axes: xp.permute_dims(g, sorted(range(g.ndim), key=lambda i: axes[i] % g.ndim))
)
define("matrix_transpose", lambda g: g.mT)
define("moveaxis", lambda g, source, destination: xp.moveaxis(g, destination, source))
define("flip", lambda g, axis: xp.flip(g, axis))
define("roll", lambda g, shift, axis: xp.roll(g, -shift if type(shift) is int else [-n for n in shift], axis))
define("tril", lambda g, k: xp.tril(g, k), masks=MASKED)
define("triu", lambda g, k: xp.triu(g, k), masks=MASKED)
define("stack", lambda g, place, axis: along(g, axis % g.ndim, place))
define("bincount", None, lambda g, x: g[x], masks=MASKED)


def _may_repeat(key: Any) -> bool:
    parts = key if type(key) is tuple else (key,)
    return any(type(part) is Array and part.ndim and part.dtype.kind != "b" for part in parts)


define("getitem", lambda g, key: Scattered(key, g, _may_repeat(key)), masks=MASKED)


@rule("take", masks=MASKED)
def _take(g: Array, indices: Array, axis: int | None, shape: tuple[int, ...]) -> Scattered:
    return Scattered((*[ALL] * ((axis or 0) % len(shape)), indices), g, True)


@rule("take_along_axis", masks=MASKED)
def _take_along_axis(g: Array, indices: Array, axis: int, shape: tuple[int, ...]) -> Scattered:
    key = [lying_along(counting(length, g), i, g.ndim) for i, length in enumerate(shape)]
    key[axis] = indices
    return Scattered(tuple(key), g, True)


@rule("diagonal", masks=MASKED)
def _diagonal(g: Array, offset: int) -> Scattered:
    places = counting(g.shape[-1], g)
    return Scattered((..., places + max(-offset, 0), places + max(offset, 0)), g, False)


def _assigned(g: Array, key: Any) -> Array:
    """Of the values that go to one place, only the last stays there."""
    picked = g[key]
    if not _may_repeat(key):
        return picked.copy()
    numbers, winners = xp.reshape(counting(picked.size, g), picked.shape), xp.zeros_like(g, int)
    winners[key] = numbers
    return xp.where(winners[key] == numbers, picked, 0)


define("setitem", lambda g, key: Cleared(key), None, _assigned, masks=MASKED, is_new=True)
define("combine_at", lambda g: g, None, lambda g, indices: g[tuple(indices)], masks=MASKED)


def _bounds(args: Any, options: Any) -> Any:
    axis = options.get("axis", 0)
    lengths = [math.prod(x.shape) if axis is None else x.shape[axis] for x in args[0]]
    return [0, *itertools.accumulate(lengths)]


def _joined(g: Array, bounds: list[int], axis: int | None, place: int, shape: tuple[int, ...]) -> Array:
    part = along(g, (axis or 0) % g.ndim, slice(bounds[place], bounds[place + 1]))
    return part if axis is not None else xp.reshape(part, shape)


define("concat", lambda g, axis, place, shape: g)
RULES["concat"][0] = Rule(_joined, [Need(_bounds), *RULES["concat"][0].needs])


@expansion
def _repeat(x: Array, repeats: Any, *, axis: int | None = None) -> Array:
    x, axis = (flat(x), 0) if axis is None else (x, axis)
    if type(repeats) is not int:
        return xp.take(x, xp.repeat(counting(x.shape[axis], x), repeats), axis)
    before, (length, *after) = x.shape[: axis % x.ndim], x.shape[axis:]
    copies = xp.broadcast_to(xp.expand_dims(x, len(before) + 1), (*before, length, repeats, *after))
    return xp.reshape(copies, (*before, length * repeats, *after), copy=True)


@expansion
def _tile(x: Array, repetitions: Any) -> Array:
    counts = integers(repetitions)
    pairs = list(
        zip((1,) * (x.ndim - len(counts)) + counts, (1,) * (len(counts) - x.ndim) + x.shape, strict=True)
    )
    copies = xp.broadcast_to(xp.reshape(x, [n for _, length in pairs for n in (1, length)]), sum(pairs, ()))
    return xp.reshape(copies, [count * length for count, length in pairs], copy=True)


@expansion
def _meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    axes = [1, 0, *range(2, len(arrays))] if indexing == "xy" and len(arrays) > 1 else range(len(arrays))
    lines = [lying_along(flat(x), axis, len(arrays)) for x, axis in zip(arrays, axes, strict=True)]
    return [grid.copy() for grid in xp.broadcast_arrays(*lines)]


@expansion
def _diff(x: Array, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None) -> Array:
    axis %= x.ndim
    edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [
        part if part.ndim else xp.broadcast_to(part, edge)
        for part in (prepend, x, append)
        if part is not None
    ]
    x = xp.concat(parts, axis) if n else x.copy()
    for _ in range(n):
        x = along(x, axis, slice(1, None)) - along(x, axis, slice(-1))
    return x
