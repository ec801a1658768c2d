"""Kernels for one block of a run, where NumPy's own are slow or need the whole array."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np

from ..._rules.shapes import many_axes
from ..base import Kernel, Native
from ..records import Node

_SHORT_ROW = 12
"""Elements. NumPy starts a loop for each row, which up to here costs more than a pass over each column."""
_BY_COLUMNS: dict[str, Any] = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}
_SELECTED_UP_TO = 2**21
"""Bytes. A larger array is no block, and gets no temporaries of its size."""


def assign(source: Native, out: Native) -> None:
    """Copy or cast."""
    out[...] = source


def select(condition: Native, a: Native, b: Native, out: Native) -> None:
    """NumPy's `where` branches at each element, which takes three times as long if it cannot be foreseen."""
    bits = f"u{out.itemsize}"
    a, b, out = a.view(bits), b.view(bits), out.view(bits)
    np.bitwise_xor((a ^ b) * condition, b, out)


def has_bits_to_select(where: Node) -> bool:
    """Return whether `select` can do an operation."""
    dtype = where.results[0].dtype
    return dtype.itemsize <= 8 and [x.dtype for x in where.operands] == [np.dtype(bool), dtype, dtype]


def fill_where(number: Native, x: Native, mask: Native) -> None:
    """Do `x[mask] = number`."""
    if x.itemsize <= 8 and x.nbytes <= _SELECTED_UP_TO and x.flags.writeable:
        select(mask, number, x, x)
    else:
        x[mask] = number


def shifts_of(roll: Node) -> dict[int, int]:
    """Return how far a `roll` moves along each axis, or nothing if it flattens the array."""
    ndim, shift, axis = len(roll.args[0].shape), roll.args[1], roll.options["axis"]
    if axis is None:
        return {0: shift} if ndim == 1 and type(shift) is int else {}
    found: dict[int, int] = {}
    for i, distance in np.broadcast(axis, shift):
        found[int(i) % ndim] = found.get(int(i) % ndim, 0) + int(distance)
    return found


def roll_into(shifts: dict[int, int], x: Native, index: tuple[slice, ...], out: Native) -> None:
    """Do `out[...] = roll(x)[index]`."""
    pieces = []
    for axis, (length, count) in enumerate(zip(x.shape, out.shape, strict=True)):
        start = ((index[axis].start if axis < len(index) else 0) - shifts.get(axis, 0)) % length
        first = min(count, length - start)
        wrapped = [(slice(count - first), slice(first, None))] if first < count else []
        pieces.append([(slice(start, start + first), slice(first)), *wrapped])
    for chosen in itertools.product(*pieces):
        source, place = zip(*chosen, strict=True)
        out[place] = x[source]


def by_columns(reduction: Node) -> Kernel | None:
    """Return the kernel for a reduction of short rows, which takes the array to compute into."""
    name, x, axis = reduction.primitive.name, reduction.operands[0], reduction.options.get("axis")
    if name not in _BY_COLUMNS or x.dtype.char not in "fd" or reduction.results[0].dtype != x.dtype:
        return None
    if (
        axis is None
        or [*many_axes(axis, len(x.shape))] != [len(x.shape) - 1]
        or not 1 < x.shape[-1] <= _SHORT_ROW
    ):
        return None
    return partial(_by_columns, name)


def _by_columns(name: str, x: Native, out: Native) -> None:
    ufunc, total = _BY_COLUMNS[name], out[..., 0] if out.ndim == x.ndim else out
    ufunc(x[..., 0], x[..., 1], out=total)
    for column in range(2, x.shape[-1]):
        ufunc(total, x[..., column], out=total)
    if ufunc is np.add:
        total += 0.0  # as NumPy's sums start, so that none is -0
    if name == "mean":
        total /= x.shape[-1]
