"""Manipulation functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import index
from typing import Any

from .._core.array import PLAIN, SCALAR, Array, ArrayLike, is_scalar, wrap
from .._core.interpreters import running
from .._core.joins import joining
from .._core.keys import getitem
from .._core.lengths import shape_of
from .._core.moves import convert
from .._core.operands import as_array, gather, on_one_device
from .._core.orders import as_order, settled_order
from .._core.python_data import from_data
from .._core.transfer_counts import record_wait
from .._core.view_ops import Broadcast, Expanded, Flipped, Part, Permuted, Reshaped, Squeezed
from .._core.views import can_mirror, viewed
from .._rules.dtypes import DTypeLike, as_dtype, check_casting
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
from .data_types import result_type
from .outputs import as_target, deliver


def broadcast_arrays(*arrays: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Broadcast arrays against each other. Those that grow are read-only views.

    >>> [x.tolist() for x in xp.broadcast_arrays([1, 2], [[3], [4]])]
    [[[1, 2], [1, 2]], [[3, 3], [4, 4]]]
    """
    found, _ = on_one_device("broadcast_arrays", arrays)
    shape = broadcast_shapes(*[x.shape for x in found])
    return tuple([x if x.shape == shape else broadcast_to(x, shape) for x in found])


def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """Return a read-only view of `array` repeated to a shape.

    >>> xp.broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    if type(array) is not Array:
        array = as_array(array)
    ctx, lengths = array._ctx, as_shape(shape)
    return viewed(
        array, ctx.ops.broadcast_to(array._native, lengths), Broadcast, lengths, ctx.ignores_read_only
    )


def _parts(name: str, arrays: Any) -> Sequence[Any]:
    """Return what is to be joined: the items of a list or tuple, or the rows of an array."""
    parts = arrays if isinstance(arrays, (list, tuple)) else unstack(arrays)
    if not parts:
        raise ValueError(f"{name}() needs at least one array.")
    return parts


def _joined_with_options(
    join: Callable[..., Array],
    arrays: Any,
    axis: int | None,
    out: ArrayLike | None,
    dtype: DTypeLike,
    casting: str,
) -> Array:
    name = join.__name__
    if out is not None and dtype is not None:
        raise TypeError(f"{name}() takes out= or dtype=, not both.")
    found, ctx = on_one_device(name, _parts(name, arrays))
    if out is not None:
        dtype = as_target(name, out).dtype
    wanted = result_type(*found) if dtype is None else as_dtype(dtype)
    for x in found:
        check_casting(name, x.dtype, wanted, casting)
    return deliver(name, join([convert(x, wanted, ctx, None) for x in found], axis), out)


def concat(
    arrays: Sequence[ArrayLike],
    axis: int | None = 0,
    out: ArrayLike | None = None,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along an existing axis, or flattened if `axis` is None.

    >>> xp.concat([[[1], [2]], [[3], [4]]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    if out is not None or dtype is not None or casting != "same_kind":
        return _joined_with_options(concat, arrays, axis, out, dtype, casting)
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


def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: ArrayLike | None = None,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays of one shape along a new axis.

    `axis` is the place of the new axis in the result.

    >>> xp.stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    if out is not None or dtype is not None or casting != "same_kind":
        return _joined_with_options(stack, arrays, axis, out, dtype, casting)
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
    """Split an array into the slices along an axis.

    >>> [column.tolist() for column in xp.unstack(xp.asarray([[1, 2], [3, 4]]), axis=1)]
    [[1, 3], [2, 4]]
    """
    x = as_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array has no axis to unstack.")
    before = (slice(None),) * one_axis(axis, x.ndim)
    parts = x._ctx.ops.unstack(x._native, axis=len(before))
    if x.ndim == 1:
        return tuple([wrap(x._ctx.ops.copy(x._ctx.box(part)), x._ctx, SCALAR) for part in parts])
    return tuple([viewed(x, part, Part, (*before, i)) for i, part in enumerate(parts)])


def expand_dims(a: ArrayLike, axis: int | Sequence[int] = 0) -> Array:
    """Insert axes of length one at these positions of the result.

    Unlike NumPy's, `axis` has a default.

    >>> xp.expand_dims(xp.zeros(3), (0, -1)).shape
    (1, 3, 1)
    """
    if type(a) is not Array:
        a = as_array(a)
    ndim = a._native.ndim
    if type(axis) is not int or not 0 <= axis <= ndim:
        several = isinstance(axis, (tuple, list))
        axis = many_axes(axis, ndim + len(axis)) if several else one_axis(axis, ndim + 1)  # type: ignore[arg-type]
    ops = a._ctx.ops if running else a._ctx.plain_ops
    return viewed(a, ops.expand_dims(a._native, axis), Expanded, axis)


def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """Remove these axes, which must have length one, or else all that have.

    >>> x = xp.zeros((1, 3, 1))
    >>> xp.squeeze(x).shape, xp.squeeze(x, axis=0).shape
    ((3,), (3, 1))
    """
    if type(a) is not Array:
        a = as_array(a)
    native, ctx = a._native, a._ctx
    if axis is None:
        axis = tuple([i for i, length in enumerate(integers(a.shape)) if length == 1])
    elif type(axis) is not int or not 0 <= axis < native.ndim:
        axis = reduced_axes(axis, native.ndim)
    ops = ctx.ops if running else ctx.plain_ops
    return viewed(a, ops.squeeze(native, axis), Squeezed, axis)


def flip(m: ArrayLike, axis: Axes = None) -> Array:
    """Reverse the order of elements along these axes, or along all.

    >>> xp.flip([[1, 2], [3, 4]], axis=1).tolist()
    [[2, 1], [4, 3]]
    """
    if type(m) is not Array:
        m = as_array(m)
    ctx, ndim = m._ctx, m._native.ndim
    axes = None if axis is None else many_axes(axis, ndim)
    if not ndim:
        return getitem(m, ())
    if can_mirror(m):
        return getitem(m, Flipped((axes, ndim)).argument)
    ops = ctx.ops if running else ctx.plain_ops
    return viewed(m, ops.flip(m._native, axis=axes), Flipped, (axes, ndim), ctx.copies_reversed)


def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Move axes to new positions, keeping the order of the others.

    >>> xp.moveaxis(xp.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    if type(a) is not Array:
        a = as_array(a)
    order = moved_axes(a._native.ndim, source, destination)
    ops = a._ctx.ops if running else a._ctx.plain_ops
    return viewed(a, ops.permute_dims(a._native, order), Permuted, order)


def permute_dims(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Reorder all axes, by default into the reverse order.

    Axis `i` of the result is axis `axes[i]` of `a`.

    >>> xp.permute_dims(xp.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    if type(a) is not Array:
        a = as_array(a)
    ndim = a._native.ndim
    if type(axes) is not tuple:
        axes = tuple(range(ndim))[::-1] if axes is None else integers(axes)
    if len(axes) != ndim:
        raise ValueError(f"permute_dims() needs all {ndim} axes in some order, but got {axes}.")
    order = many_axes(axes, ndim)
    ops = a._ctx.ops if running else a._ctx.plain_ops
    return viewed(a, ops.permute_dims(a._native, order), Permuted, order)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeat each element along an axis, or of the flattened array if `axis` is None.

    `repeats` is one count for all elements, or a count for each.

    >>> xp.repeat([7, 8], 2).tolist(), xp.repeat([7, 8], [1, 3]).tolist()
    ([7, 7, 8, 8], [7, 8, 8, 8])
    """
    (a, repeats), ctx = gather("repeat", (a if type(repeats) is Array else as_array(a), repeats))
    a = a if type(a) is Array else from_data(a, None, ctx)
    native = a._native
    if axis is None or not a.ndim:
        native = ctx.ops.reshape(native, (-1,))
    axis = one_axis(axis or 0, native.ndim)
    if type(repeats) is not Array:
        repeats = index(repeats)
        if repeats < 0:
            raise ValueError(f"repeat() cannot repeat {repeats} times. Use a count of 0 or more.")
    elif repeats.dtype.kind not in "biu":
        raise TypeError(f"repeat() takes integer counts, not {repeats.dtype}. Cast them with xp.astype.")
    else:
        record_wait(ctx)
        repeats = ctx.ops.broadcast_to(
            ctx.cast(repeats._native, ctx.defaults.integer), (shape_of(native)[axis],)
        )
    return wrap(ctx.ops.repeat(native, repeats, axis=axis), ctx)


def reshape(a: ArrayLike, shape: Shape, order: str | None = "C", *, copy: bool | None = None) -> Array:
    """Give the elements another shape, in which one length may be -1. It is a view where it can be.

    `order="F"` reads and fills by columns. With `copy=False` it raises rather than copy.

    >>> xp.reshape(xp.arange(6), (2, -1)).tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    if type(a) is not Array:
        a = as_array(a)
    lengths = integers(shape)
    if order != "C" and settled_order(a, as_order(order, "CFA")) == "F":
        return permute_dims(reshape(permute_dims(a), lengths[::-1], copy=copy))
    for length in lengths:
        if length < -1:  # NumPy takes any negative length for the unknown one
            return reshape(a, [max(length, -1) for length in lengths], copy=copy)
    ctx = a._ctx
    if copy is None:
        ops = ctx.ops if running else ctx.plain_ops
        return viewed(a, ops.reshape(a._native, lengths), Reshaped, lengths)
    native = ctx.ops.reshape(a._native, lengths, copy=bool(copy))
    if copy:
        return wrap(native, ctx, SCALAR if is_scalar(a) else PLAIN)
    result = viewed(a, native, Reshaped, lengths)
    if a._link and not result._link:
        raise ValueError(f"this view cannot take the shape {lengths} without a copy. Leave out copy=False.")
    return result


def roll(a: ArrayLike, shift: int | Sequence[int], axis: Axes = None) -> Array:
    """Shift elements cyclically along axes, or along the flattened array if `axis` is None.

    A positive `shift` moves them toward the end.

    >>> xp.roll([1, 2, 3, 4], 1).tolist()
    [4, 1, 2, 3]
    """
    a = as_array(a)
    shifts = integers(shift)
    if axis is None:
        return wrap(a._ctx.ops.roll(a._native, sum(shifts)), a._ctx)
    axes = tuple([one_axis(one, a.ndim) for one in integers(axis)])
    (count,) = broadcast_shapes(len(shifts), len(axes))
    if count == 0:
        return wrap(a._ctx.ops.copy(a._native), a._ctx)
    shifts, axes = shifts * (count // len(shifts)), axes * (count // len(axes))
    return wrap(a._ctx.ops.roll(a._native, shifts, axis=axes), a._ctx)


def tile(A: ArrayLike, reps: Shape) -> Array:
    """Repeat the whole array a number of times along each axis.

    More counts than axes add axes at the front.

    >>> xp.tile([1, 2], (2, 2)).tolist()
    [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    A = as_array(A)
    return wrap(A._ctx.ops.tile(A._native, as_shape(reps)), A._ctx)
