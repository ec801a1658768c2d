"""How arrays lie in memory, and how much they take."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, overload

from .._core.array import Array, ArrayLike, same_kind, with_buffer, wrap
from .._core.emulated import current
from .._core.operands import as_array
from .._core.orders import is_dense
from .._core.placement import context_for
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.shapes import Shape, as_shape
from .._standard.manipulation import permute_dims, reshape


class Layout(NamedTuple):
    """Strides and offset are in elements, and the offset counts from the start of the underlying buffer."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    order: Literal["C", "F"] | None
    """Whether the array is contiguous by rows or by columns. One that is both counts as "C"."""


def layout(x: ArrayLike, /) -> Layout:
    """Return an array's shape, strides, offset and order."""
    array = as_array(x)
    shape, found = array.shape, array._ctx.ops.layout(with_buffer(array))
    if found is None:
        raise NotImplementedError(
            f"arrays on {array.device} have no strides. Move the array to a device that has."
        )
    strides, offset = found
    if any(step % 1 for step in (*strides, offset)):
        raise ValueError("this view's strides are not whole elements, as in a packed record. Copy it first.")
    order: Literal["C", "F"] | None = None
    if is_dense(shape[::-1], strides[::-1]):
        order = "C"
    elif is_dense(shape, strides):
        order = "F"
    return Layout(shape, tuple(map(int, strides)), int(offset), order)


def ascontiguous(x: ArrayLike, /, order: str = "C") -> Array:
    """Return the array contiguous by rows ("C") or by columns ("F"), copying only if it is not."""
    array, letter = as_array(x), str(order).strip().upper()
    if letter not in ("C", "F"):
        raise ValueError(f'order must be "C" (by rows) or "F" (by columns), not {order!r}.')
    found, direction = array._ctx.ops.layout(with_buffer(array)), -1 if letter == "C" else 1
    if found is None or is_dense(array.shape[::direction], found[0][::direction]):
        return array
    axes = tuple(range(array.ndim))[::-direction]
    rows = permute_dims(array, axes)
    return permute_dims(reshape(rows, rows.shape, copy=True), axes)


def estimate_nbytes(shape: Shape, dtype: DTypeLike = None) -> int:
    """Return the bytes that an array would take, by default in the default dtype.

    >>> xp.estimate_nbytes((1000, 1000), xp.float32)
    4000000
    """
    wanted = context_for(None).defaults.floating() if dtype is None else as_dtype(dtype)
    return math.prod(as_shape(shape)) * wanted.itemsize


@overload
def materialize(x: ArrayLike, /) -> Array: ...
@overload
def materialize(*arrays: ArrayLike) -> Any: ...
def materialize(*arrays: ArrayLike) -> Any:
    """Return one array, or a tuple of several, with known lengths and no pending work.

    On Dask they are computed together and kept, in automatic chunks. Elsewhere they are as they were.

    >>> xp.materialize(xp.unique([3, 1, 3])).shape
    (2,)
    """
    found = [as_array(x) for x in arrays]
    for ctx in {x._ctx for x in found if x._ctx.is_lazy}:
        places = [i for i, x in enumerate(found) if x._ctx is ctx]
        given = [current(found[i]._native) for i in places]
        for i, before, after in zip(places, given, ctx.ops.materialize(given), strict=True):
            if after is not before:
                found[i] = wrap(after, ctx, same_kind(found[i]))
    return found[0] if len(found) == 1 else tuple(found)
