"""The gradients of indexing, writing and rearranging."""

from __future__ import annotations

import itertools
import math

from .... import _standard as xp
from ...._core.array import Array, wrap
from ...._numpy.axes import ALL, along, flat, iota, lying_along
from ...._rules.primitives import Primitives
from ...._rules.shapes import integers
from ...._rules.traits import Args, Argument, Options
from .table import MASKED, Cleared, ResidualSpec, Scattered, expansion, linear, rule

linear("broadcast_to", lambda g: g)
linear("reshape squeeze expand_dims", lambda g, shape: xp.reshape(g, shape))
linear(
    "permute_dims", lambda g, axes: xp.permute_dims(g, sorted(range(g.ndim), key=lambda i: axes[i] % g.ndim))
)
linear("matrix_transpose", lambda g: g.mT)
linear("moveaxis", lambda g, source, destination: xp.moveaxis(g, destination, source))
linear("flip", lambda g, axis: xp.flip(g, axis))
linear("roll", lambda g, shift, axis: xp.roll(g, -shift if type(shift) is int else [-n for n in shift], axis))
linear("tril", lambda g, k: xp.tril(g, k), masks=MASKED)
linear("triu", lambda g, k: xp.triu(g, k), masks=MASKED)
linear("stack", lambda g, place, axis: along(g, axis % g.ndim, place))
linear("bincount", None, lambda g, x: g[x], masks=MASKED)


def _may_repeat(key: tuple[Argument, ...]) -> bool:
    return Array in map(type, key) and any(type(x) is Array and x.ndim and x.dtype.kind != "b" for x in key)


linear("getitem", lambda g, key: Scattered(key, g, _may_repeat(key)), masks=MASKED)


@rule("take", masks=MASKED, is_linear=True)
def _take(g: Array, indices: Array, axis: int | None, shape: tuple[int, ...]) -> Scattered:
    return Scattered((*[ALL] * ((axis or 0) % len(shape)), indices), g, True)


@rule("take_along_axis", masks=MASKED, is_linear=True)
def _take_along_axis(g: Array, indices: Array, axis: int, shape: tuple[int, ...]) -> Scattered:
    key = [lying_along(iota(length, g), i, g.ndim) for i, length in enumerate(shape)]
    key[axis] = indices
    return Scattered(tuple(key), g, True)


@rule("diagonal", masks=MASKED, is_linear=True)
def _diagonal(g: Array, offset: int) -> Scattered:
    places = iota(g.shape[-1], g)
    return Scattered((..., places + max(-offset, 0), places + max(offset, 0)), g, False)


def _assigned(g: Array, key: tuple[Argument, ...]) -> Array:
    """Of the values that go to one place, only the last stays there."""
    picked = g[key]
    if not _may_repeat(key):
        return picked.copy()
    numbers, winners = xp.reshape(iota(picked.size, g), picked.shape), xp.zeros_like(g, int)
    winners[key] = numbers
    return xp.where(winners[key] == numbers, picked, 0)


linear("setitem", lambda g, key: Cleared(key, g), None, _assigned, masks=MASKED)
linear("combine_at", lambda g: g, None, lambda g, indices: g[tuple(indices)], masks=MASKED)


@expansion
def _combine_at(x: Array, indices: list[Array], values: Array, how: str) -> Array:
    """Only a sum has the rule above."""
    if how == "add":
        return NotImplemented  # type: ignore[no-any-return]
    key = [i._native for i in indices]
    return wrap(Primitives.combine_at(x._ctx.ops, x._native, key, values._native, how), x._ctx)


def _bounds(args: Args, options: Options) -> tuple[int, ...]:
    axis = options["axis"]
    lengths = [math.prod(x.shape) if axis is None else x.shape[axis] for x in args[0]]
    return 0, *itertools.accumulate(lengths)


def _joined(g: Array, bounds: tuple[int, ...], axis: int | None, place: int, shape: tuple[int, ...]) -> Array:
    part = along(g, (axis or 0) % g.ndim, slice(bounds[place], bounds[place + 1]))
    return part if axis is not None else xp.reshape(part, shape)


linear("concat", _joined, computed={"bounds": ResidualSpec(_bounds)})


@expansion
def _repeat(x: Array, repeats: int | Array, *, axis: int | None = None) -> Array:
    x, axis = (flat(x), 0) if axis is None else (x, axis)
    if not isinstance(repeats, int):
        return xp.take(x, xp.repeat(iota(x.shape[axis], x), repeats), axis)
    before, (length, *after) = x.shape[: axis % x.ndim], x.shape[axis:]
    copies = xp.broadcast_to(xp.expand_dims(x, len(before) + 1), (*before, length, repeats, *after))
    return xp.reshape(copies, (*before, length * repeats, *after), copy=True)


@expansion
def _tile(x: Array, repetitions: tuple[int, ...]) -> Array:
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
def _diff(
    x: Array, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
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
