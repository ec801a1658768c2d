"""Manipulation functions."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

from .._core.array import PLAIN, SCALAR, Array, ArrayLike, is_scalar, wrap
from .._core.joins import joining
from .._core.keys import getitem
from .._core.operands import as_array, gather, on_one_device
from .._core.transfer_counts import record
from .._core.view_steps import Broadcast, Expanded, Flipped, Part, Permuted, Reshaped, Squeezed
from .._core.views import viewed
from .._rules.primitives import Primitives
from .._rules.shapes import (
    Axes,
    Shape,
    as_shape,
    broadcast_shapes,
    integers,
    many_axes,
    moved_axes,
    one_axis,
    reduced_axes,
)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Broadcast arrays against each other. Those that grow are read-only views."""
    found, _ = on_one_device("broadcast_arrays", arrays)
    shape = broadcast_shapes(*[x.shape for x in found])
    return tuple([x if x.shape == shape else broadcast_to(x, shape) for x in found])


def broadcast_to(x: ArrayLike, /, shape: Shape) -> Array:
    """Return a read-only view of `x` repeated to a shape."""
    if type(x) is not Array:
        x = as_array(x)
    ctx, lengths = x._ctx, as_shape(shape)
    return viewed(x, ctx.ops.broadcast_to(x._native, lengths), Broadcast, lengths, ctx.ignores_read_only)


def _parts(name: str, arrays: Any) -> Sequence[Any]:
    """Return what is to be joined: the items of a list or tuple, or the rows of an array."""
    parts = arrays if isinstance(arrays, (list, tuple)) else unstack(arrays)
    if not parts:
        raise ValueError(f"{name}() needs at least one array.")
    return parts


def concat(arrays: Sequence[ArrayLike], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis, or flattened if `axis` is None."""
    if type(arrays) not in (list, tuple) or not arrays:
        arrays = _parts("concat", arrays)
    plan, natives, ctx = joining(Primitives.concat, arrays)
    if axis is not None:
        ndim = natives[0].ndim
        for native in natives:
            if native.ndim != ndim or not ndim:
                shapes = ", ".join(str(tuple(x.shape)) for x in natives)
                raise ValueError(f"concat() needs the same number of axes, one or more, but got {shapes}.")
        if type(axis) is not int or axis:
            axis = one_axis(axis, ndim)
    try:
        return wrap(plan(natives) if axis == 0 else plan(natives, axis=axis), ctx)
    except Exception as error:
        ctx.reraise(error)


def stack(arrays: Sequence[ArrayLike], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    if type(arrays) not in (list, tuple) or not arrays:
        arrays = _parts("stack", arrays)
    plan, natives, ctx = joining(Primitives.stack, arrays)
    if type(axis) is not int or axis:
        axis = one_axis(axis, natives[0].ndim + 1)
    try:
        return wrap(plan(natives, axis=axis) if axis else plan(natives), ctx)
    except Exception as error:
        ctx.reraise(error)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Split an array into the slices along an axis."""
    x = as_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array has no axis to unstack.")
    before = (slice(None),) * one_axis(axis, x.ndim)
    parts = x._ctx.ops.unstack(x._native, axis=len(before))
    if x.ndim == 1:
        return tuple([wrap(x._ctx.ops.copy(x._ctx.box(part)), x._ctx, SCALAR) for part in parts])
    return tuple([viewed(x, part, Part, (*before, i)) for i, part in enumerate(parts)])


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Array:
    """Insert axes of length one at these positions of the result."""
    if type(x) is not Array:
        x = as_array(x)
    ndim = x._native.ndim
    if type(axis) is not int or not 0 <= axis <= ndim:
        several = isinstance(axis, (tuple, list))
        axis = many_axes(axis, ndim + len(axis)) if several else one_axis(axis, ndim + 1)  # type: ignore[arg-type]
    return viewed(x, x._ctx.ops.expand_dims(x._native, axis), Expanded, axis)


def squeeze(x: ArrayLike, /, axis: int | Sequence[int]) -> Array:
    """Remove these axes, which must have length one."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    if type(axis) is not int or not 0 <= axis < native.ndim:
        axis = reduced_axes(axis, native.ndim)
    return viewed(x, ctx.ops.squeeze(native, axis), Squeezed, axis)


def flip(x: ArrayLike, /, *, axis: Axes = None) -> Array:
    """Reverse the order of elements along these axes, or along all."""
    if type(x) is not Array:
        x = as_array(x)
    ctx, ndim = x._ctx, x._native.ndim
    axes = None if axis is None else many_axes(axis, ndim)
    if not ndim:
        return getitem(x, ())
    return viewed(x, ctx.ops.flip(x._native, axis=axes), Flipped, (axes, ndim), ctx.copies_reversed)


def moveaxis(x: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """Move axes to new positions, keeping the order of the others."""
    if type(x) is not Array:
        x = as_array(x)
    order = moved_axes(x._native.ndim, source, destination)
    return viewed(x, x._ctx.ops.permute_dims(x._native, order), Permuted, order)


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """Reorder all axes."""
    if type(x) is not Array:
        x = as_array(x)
    ndim = x._native.ndim
    if len(axes if type(axes) is tuple else integers(axes)) != ndim:
        raise ValueError(f"permute_dims() needs all {ndim} axes in some order, but got {axes}.")
    order = many_axes(axes, ndim)
    return viewed(x, x._ctx.ops.permute_dims(x._native, order), Permuted, order)


def repeat(x: ArrayLike, repeats: ArrayLike, /, *, axis: int | None = None) -> Array:
    """Repeat each element along an axis, or of the flattened array if `axis` is None."""
    (x, repeats), ctx = gather("repeat", (as_array(x), repeats))
    native = x._native
    if axis is None or not x.ndim:
        native = ctx.ops.reshape(native, (-1,))
    axis = one_axis(axis or 0, native.ndim)
    if type(repeats) is not Array:
        repeats = index(repeats)
        if repeats < 0:
            raise ValueError(f"repeat() cannot repeat {repeats} times. Use a count of 0 or more.")
    elif repeats.dtype.kind not in "biu":
        raise TypeError(f"repeat() takes integer counts, not {repeats.dtype}. Cast them with xp.astype.")
    else:
        record(ctx, "to_host")
        repeats = ctx.ops.broadcast_to(ctx.cast(repeats._native, ctx.defaults.integer), (native.shape[axis],))
    return wrap(ctx.ops.repeat(native, repeats, axis=axis), ctx)


def reshape(x: ArrayLike, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """Give the elements another shape, in which one length may be -1. It is a view where it can be."""
    if type(x) is not Array:
        x = as_array(x)
    lengths = integers(shape)
    for length in lengths:
        if length < -1:  # NumPy takes any negative length for the unknown one
            return reshape(x, [max(length, -1) for length in lengths], copy=copy)
    ctx = x._ctx
    if copy is None:
        return viewed(x, ctx.ops.reshape(x._native, lengths), Reshaped, lengths)
    native = ctx.ops.reshape(x._native, lengths, copy=bool(copy))
    if copy:
        return wrap(native, ctx, SCALAR if is_scalar(x) else PLAIN)
    result = viewed(x, native, Reshaped, lengths)
    if x._link and not result._link:
        raise ValueError(f"this view cannot take the shape {lengths} without a copy. Leave out copy=False.")
    return result


def roll(x: ArrayLike, /, shift: int | Sequence[int], *, axis: Axes = None) -> Array:
    """Shift elements cyclically along axes, or along the flattened array if `axis` is None."""
    x = as_array(x)
    shifts = integers(shift)
    if axis is None:
        return wrap(x._ctx.ops.roll(x._native, sum(shifts)), x._ctx)
    axes = tuple([one_axis(one, x.ndim) for one in integers(axis)])
    (count,) = broadcast_shapes(len(shifts), len(axes))
    if count == 0:
        return wrap(x._ctx.ops.copy(x._native), x._ctx)
    shifts, axes = shifts * (count // len(shifts)), axes * (count // len(axes))
    return wrap(x._ctx.ops.roll(x._native, shifts, axis=axes), x._ctx)


def tile(x: ArrayLike, repetitions: Shape, /) -> Array:
    """Repeat the whole array a number of times along each axis."""
    x = as_array(x)
    return wrap(x._ctx.ops.tile(x._native, as_shape(repetitions)), x._ctx)
