"""Manipulation functions, for the shapes that Dask's own refuse or get wrong: uneven, empty, unknown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from ..._rules.shapes import Axes, integers, many_axes
from ..base import Native
from ..shifts import net_shifts
from .blocks import blockwise, elementwise, known_shape, per_block, solid, whole
from .creation import zeros


def sliced(x: Native, axis: int, part: int | slice) -> Native:
    """Index one axis with an integer or a slice."""
    before, length = (slice(None),) * axis, x.shape[axis]
    if part == slice(None):
        return x
    if math.isnan(length):
        one = part if type(part) is slice else [part]
        x = whole(x, [axis], "slicing an axis of unknown length")
        picked = per_block(itemgetter((*before, one)), x, lengths={axis: np.nan if one is part else 1})
        return picked if one is part else picked[(*before, 0)]
    if type(part) is slice:  # Dask misreads bounds beyond the axis when the step is negative
        steps = range(length)[part]
        part = (
            slice(steps.start, steps.stop if steps.stop >= 0 else None, steps.step) if steps else slice(0, 0)
        )
    return solid(x, axis, "slicing")[(*before, part)]


def broadcast_to(x: Native, /, shape: Any) -> Native:
    """Repeat an array to a shape."""
    shape = np.broadcast_to(np.empty(known_shape(x), []), shape).shape
    if 0 in shape:
        return zeros(shape, dtype=x.dtype)
    for axis in range(x.ndim):
        x = solid(x, axis, "broadcast_to()")
    own = [None] * (len(shape) - x.ndim) + [c if sum(c) > 1 else None for c in x.chunks]
    chunks = da.core.normalize_chunks(tuple(c or "auto" for c in own), shape, dtype=x.dtype)
    return da.broadcast_to(x, shape, chunks) if shape != x.shape else x


def concat(arrays: Sequence[Native], /, *, axis: int | None = 0) -> Native:
    """Join arrays along an axis, or flattened."""
    if axis is None:
        return concat([reshape(x, (-1,)) for x in arrays])
    for x in arrays:
        known_shape(x, but=axis % x.ndim)
    return da.concatenate(list(arrays), axis)


def stack(arrays: Sequence[Native], /, *, axis: int = 0) -> Native:
    """Join arrays along a new axis."""
    if not any(math.isnan(x.size) for x in arrays):
        return da.stack(arrays, axis)
    labels = range(arrays[0].ndim)
    dtype, operands = np.result_type(*[x.dtype for x in arrays]), [(x, labels) for x in arrays]
    stacked = blockwise(
        _stack_blocks, dtype, ["new", *labels], (zeros(1), ["new"]), *operands, lengths={"new": len(arrays)}
    )
    return da.moveaxis(stacked, 0, axis)


def _stack_blocks(_: Any, *blocks: Any) -> Any:
    return np.stack(blocks)


def diff(x: Native, /, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None) -> Native:
    """Return the n-th differences along an axis."""
    if prepend is not None or append is not None:
        return da.diff(x, n, axis, prepend, append)
    axis %= x.ndim
    for _ in range(n):
        later, earlier = sliced(x, axis, slice(1, None)), sliced(x, axis, slice(-1))
        x = elementwise(np.not_equal if x.dtype == bool else np.subtract, x.dtype, later, earlier)
    return x


def expand_dims(x: Native, /, axis: int | tuple[int, ...] = 0) -> Native:
    """Insert axes of length one."""
    ndim = x.ndim + len(integers(axis))
    axes = many_axes(axis, ndim)
    return x[tuple(None if i in axes else slice(None) for i in range(ndim))]


def flip(x: Native, /, *, axis: Axes = None) -> Native:
    """Reverse the order of elements along axes."""
    for one in range(x.ndim) if axis is None else many_axes(axis, x.ndim):
        x = sliced(x, one, slice(None, None, -1))
    return x


def meshgrid(*arrays: Native, indexing: str = "xy") -> tuple[Native, ...]:
    """Return coordinate grids."""
    axes = list(range(len(arrays)))
    axes[:2] = axes[:2][:: -1 if indexing == "xy" else 1]
    grid = zeros([math.prod(known_shape(arrays[i])) for i in axes], dtype=float)
    return tuple(
        blockwise(
            partial(_spread, axis),
            x.dtype,
            range(grid.ndim),
            (reshape(x, (-1,)), [axis]),
            (grid, range(grid.ndim)),
        )
        for x, axis in zip(arrays, axes, strict=True)
    )


def _spread(axis: int, values: Any, like: Any) -> Any:
    return np.broadcast_to(values.reshape(-1, *[1] * (like.ndim - axis - 1)), like.shape)


def repeat(x: Native, repeats: Any, /, *, axis: int | None = None) -> Native:
    """Repeat each element."""
    x, axis = (reshape(x, (-1,)), 0) if axis is None else (x, axis % x.ndim)
    if isinstance(repeats, da.Array):
        labels, function = tuple(range(x.ndim)), partial(np.repeat, axis=axis)
        counts = (repeats, (axis,) * repeats.ndim)
        return blockwise(function, x.dtype, labels, (x, labels), counts, lengths={axis: np.nan})
    if repeats and x.size > 0:  # Dask's own keeps blocks as small as they were
        return da.repeat(solid(x, axis, "repeat()"), repeats, axis)
    return per_block(partial(np.repeat, repeats=repeats, axis=axis), x, lengths={axis: lambda n: n * repeats})


def reshape(x: Native, /, shape: Any, *, copy: bool | None = None) -> Native:
    """Give the elements another shape. Nothing writes to a block, so a copy would make no difference."""
    if math.isnan(x.size) and integers(shape) == (-1,):
        rows = whole(x, range(1, x.ndim), "reshape()")
        flat = per_block(_flattened, rows, lengths=dict.fromkeys(range(x.ndim), 1) | {0: np.nan})
        return flat[(slice(None), *[0] * (x.ndim - 1))]
    shape = np.empty(known_shape(x), []).reshape(shape).shape
    if 0 in shape:
        return zeros(shape, dtype=x.dtype)
    for axis in range(x.ndim):
        x = solid(x, axis, "reshape()")
    try:
        return x.reshape(shape)
    except NotImplementedError:  # Dask can merge or split axes, but not both at once
        return x.reshape(-1).reshape(shape)


def _flattened(block: Any) -> Any:
    return block.reshape(block.size, *[1] * (block.ndim - 1))


def roll(x: Native, /, shift: Any, *, axis: Axes = None) -> Native:
    """Shift elements cyclically."""
    if axis is None:
        return reshape(roll(reshape(x, (-1,)), sum(integers(shift)), axis=0), known_shape(x))
    for one, step in net_shifts(shift, axis, known_shape(x)).items():
        if step:
            cut = known_shape(x)[one] - step
            x = da.concatenate([sliced(x, one, slice(cut, None)), sliced(x, one, slice(cut))], one)
    return x


def squeeze(x: Native, /, axis: int | tuple[int, ...]) -> Native:
    """Remove axes of length one."""
    for one in sorted(many_axes(axis, x.ndim), reverse=True):
        if x.shape[one] != 1:
            raise ValueError(f"axis {one} has length {x.shape[one]}. Only one of length 1 can be squeezed.")
        x = sliced(x, one, 0)
    return x


def tile(x: Native, repetitions: Any, /) -> Native:
    """Repeat the whole array along each axis."""
    counts = (1,) * (x.ndim - len(integers(repetitions))) + integers(repetitions)
    x = x[(None,) * (len(counts) - x.ndim)]
    for axis, count in enumerate(counts):
        shape = known_shape(x)
        before, after = shape[:axis], shape[axis + 1 :]
        copies = broadcast_to(expand_dims(x, axis), (*before, count, shape[axis], *after))
        x = reshape(copies, (*before, count * shape[axis], *after))
    return x
