"""Writing a run's blocks to an array that its other blocks still have to read."""

from __future__ import annotations

import inspect

import numpy as np

from ..base import Kernel, Native

may_share: Kernel = inspect.unwrap(np.may_share_memory)


def shift(target: Native, x: Native) -> int | None:
    """Return the bytes from one array to another that has the same layout, or else None."""
    if x.shape != target.shape or x.strides != target.strides or x.itemsize != target.itemsize:
        return None
    return 0 if x is target else int(x.ctypes.data - target.ctypes.data)


def reach(target: Native, distance: int) -> int | None:
    """Return how many rows away a row can lie that overlaps one of the target, in an array so far from it."""
    step, *steps = map(abs, target.strides)
    extent = target.itemsize + sum([a * (n - 1) for a, n in zip(steps, target.shape[1:], strict=True)])
    return (distance + extent - 1) // step if step else None


class EdgesLast:
    """It writes the middle of each block at once, and keeps back the rows that a neighbour may read."""

    def __init__(self, write: Kernel, target: Native, rows: int) -> None:
        self._write, self._target, self._rows = write, target, rows
        self._edges: list[tuple[Native, Native]] = []

    def __call__(self, index: tuple[slice, ...], values: Native) -> None:
        part, start = self._target[index], self._rows
        stop = max(len(part) - start, start)
        self._write(part[start:stop], values[start:stop])
        if start:
            self._edges += (part[:start], values[:start].copy()), (part[stop:], values[stop:].copy())

    def finish(self) -> None:
        """Write the edges, once all blocks have been computed."""
        for part, values in self._edges:
            self._write(part, values)
