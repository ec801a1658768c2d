"""Where in memory a view lies. That follows from shapes and strides, without the array."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._rules.traits import Argument
from ..base import Native
from ..records import Value

Lengths: TypeAlias = tuple[int, ...]


class Window(NamedTuple):
    """What the basic parts of a key select."""

    offset: int
    shape: Lengths
    strides: Lengths
    indices: list[tuple[Value, int, int]]
    """Each array in the key, with the axis that it indexes and how many axes of the window precede it."""


def window(shape: Lengths, strides: Lengths, key: Sequence[Argument]) -> Window | None:
    """Return the window of a key that NumPy has accepted, or None if it has a mask or the like."""
    offset, axis, lengths, steps, indices = 0, 0, [], [], []
    for part in key:
        if type(part) is int:
            offset += (part + shape[axis] if part < 0 else part) * strides[axis]
        elif type(part) is slice:
            start, stop, step = part.indices(shape[axis])
            offset += start * strides[axis]
            lengths.append(len(range(start, stop, step)))
            steps.append(step * strides[axis])
        elif part is None:
            lengths.append(1)
            steps.append(0)
            continue
        elif part is ...:
            stop = axis + len(shape) - sum([one is not None for one in key]) + 1
            lengths += shape[axis:stop]
            steps += strides[axis:stop]
            axis = stop - 1
        elif type(part) is Value and part.dtype.kind == "i":
            indices.append((part, axis, len(lengths)))
        else:
            return None
        axis += 1
    return Window(offset, (*lengths, *shape[axis:]), (*steps, *strides[axis:]), indices)


@functools.lru_cache(4096)
def extent(shape: Lengths, strides: Lengths, itemsize: int) -> tuple[int, int]:
    """Return from where to where an array reaches, in bytes from its first element."""
    moves = [stride * (length - 1) for length, stride in zip(shape, strides, strict=True)]
    return sum([x for x in moves if x < 0]), sum([x for x in moves if x > 0]) + itemsize


def dense_strides(shape: Lengths, itemsize: int, like: Lengths | None = None) -> Lengths:
    """Return the strides of new memory, whose axes lie in the order of other strides or else in their own."""
    strides, step = [0] * len(shape), itemsize
    for axis in sorted(range(len(shape) - 1, -1, -1), key=lambda axis: abs(like[axis]) if like else 0):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


@functools.lru_cache(4096)
def may_repeat(shape: Lengths, strides: Lengths, itemsize: int) -> bool:
    """Return whether two elements of an array may share memory."""
    for stride, length in sorted([(abs(s), n) for s, n in zip(strides, shape, strict=True) if n > 1]):
        if stride < itemsize:
            return True
        itemsize += stride * (length - 1)
    return False


def with_strides(x: Value) -> Native:
    """Return new memory with just the shape and the strides of a value."""
    low, high = extent(x.shape, x.strides, x.dtype.itemsize)
    return np.ndarray(x.shape, x.dtype, np.empty(high - low, np.uint8), -low, x.strides)
