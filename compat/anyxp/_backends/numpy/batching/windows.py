"""Which elements of an array a view has. That is known without the array, so overlaps are too."""

from __future__ import annotations

import operator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...base import Kernel, Native
from ...records import Node

Index = tuple[int, ...]


class Window(NamedTuple):
    origin: Index
    """The index in the base of the first element."""
    axes: tuple[Index, ...]
    """What a step along each of its axes adds to that index."""
    shape: Index

    def within(self, outer: Window) -> Window:
        """Return this window on a view as one on that view's base."""
        if not any(outer.origin) and outer.axes is _unit_steps(len(outer.origin)):
            return self
        columns = [[axis[i] for axis in outer.axes] for i in range(len(outer.origin))]
        start, *axes = (
            tuple([sum(map(operator.mul, index, column)) for column in columns])
            for index in (self.origin, *self.axes)
        )
        return Window(tuple(map(operator.add, outer.origin, start)), tuple(axes), self.shape)

    def bounds(self) -> list[tuple[int, int]]:
        """Return the least and the greatest index along each axis of the base."""
        found = []
        for i, start in enumerate(self.origin):
            moves = [axis[i] * (length - 1) for axis, length in zip(self.axes, self.shape, strict=True)]
            found.append((start + sum([min(x, 0) for x in moves]), start + sum([max(x, 0) for x in moves])))
        return found


@cache
def _unit_steps(ndim: int) -> tuple[Index, ...]:
    return tuple([tuple([int(i == j) for j in range(ndim)]) for i in range(ndim)])


@lru_cache(256)
def whole(shape: Index) -> Window:
    """Return the window that is its base."""
    return Window((0,) * len(shape), _unit_steps(len(shape)), shape)


def indexed(shape: Index, key: Any) -> Window | None:
    """Return what a key selects, or None if that is no view."""
    parts, units = key, _unit_steps(len(shape))
    origin: list[int] = []
    axes: list[Index] = []
    lengths: list[int] = []
    for place, part in enumerate((*parts, ...)):
        i = len(origin)
        if type(part) is int:
            origin.append(part % shape[i])
        elif type(part) is slice:
            chosen = range(shape[i])[part]
            origin.append(chosen.start)
            axes.append(units[i] if chosen.step == 1 else tuple([chosen.step * x for x in units[i]]))
            lengths.append(len(chosen))
        elif part is None:
            axes.append((0,) * len(shape))
            lengths.append(1)
        elif part is ...:
            end = len(shape) - sum([x is not None for x in parts[place + 1 :]])
            origin += [0] * (end - i)
            axes += units[i:end]
            lengths += shape[i:end]
        else:
            return None
    return Window(tuple(origin), tuple(axes), tuple(lengths))


def window_of(node: Node) -> Window | None:
    """Return the part of its first operand that an operation views, reads or assigns, if that is known."""
    name, args = node.primitive.name, node.args
    if name == "getitem" or name == "setitem":
        return indexed(args[0].shape, args[1])
    if name == "window":
        return args[1]  # type: ignore[no-any-return]
    if name not in ("expand_dims", "matrix_transpose", "permute_dims") or node.options:
        return None
    origin, units, shape = whole(args[0].shape)
    if name == "expand_dims":
        is_one = type(args[1]) is int
        return indexed(shape, (*[slice(None)] * (args[1] % (len(shape) + 1)), None)) if is_one else None
    order = args[1] if name == "permute_dims" else (*range(len(shape) - 2), -1, -2)
    return Window(origin, tuple([units[i] for i in order]), tuple([shape[i] for i in order]))


def strides_of(window: Window, strides: Index) -> Index:
    """Return a window's strides, from those of its base."""
    return tuple([sum(map(operator.mul, axis, strides)) for axis in window.axes])


def view(x: Native, window: Window) -> Native:
    """Return any window, also a diagonal or one that slides."""
    first = x[(*window.origin, ...)]
    return np.lib.stride_tricks.as_strided(first, window.shape, strides_of(window, x.strides))


def as_key(window: Window) -> tuple[tuple[Any, ...], list[int]] | None:
    """Return a key and then an order of axes that give a window, if there are any."""
    parts: list[list[tuple[Any, int | None]]] = [[]]
    parts += [[(start, None)] for start in window.origin]
    at = 0
    for number, (axis, length) in enumerate(zip(window.axes, window.shape, strict=True)):
        if length == 1:
            parts[at].append((None, number))
            continue
        moves = [(i + 1, step) for i, step in enumerate(axis) if step]
        if len(moves) != 1 or parts[moves[0][0]][0][1] is not None:
            return None
        ((at, step),) = moves
        start = window.origin[at - 1]
        stop = start + step * length
        parts[at][0] = slice(start, stop if stop >= 0 else None, step), number
    flat = [part for group in parts for part in group]
    numbers = [number for _, number in flat if number is not None]
    return (*[part for part, _ in flat], *[...] * (not numbers)), [*map(numbers.index, range(len(numbers)))]


def quick_view(window: Window) -> tuple[Kernel, Any]:
    """Return the quickest kernel for a window, and its second argument."""
    found = as_key(window)
    if found is None:
        return view, window
    key, order = found
    return operator.getitem if order == sorted(order) else _transposing(tuple(order)), key


@cache
def _transposing(order: Index) -> Kernel:
    return lambda x, key: x[key].transpose(order)
