"""Searching and sorting functions."""

from __future__ import annotations

from operator import index
from typing import Any, Literal

from . import _dtypes as dt
from . import _keys
from ._array import Array, ArrayLike, wrap
from ._dispatch import comparable
from ._operands import as_array, as_native, finish, gather, promoted_dtypes
from ._shapes import Axes, one_axis
from ._statistics import reduce
from ._transfers import record


def argmax(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first maximum along an axis, or in the flattened array."""
    return reduce("argmax", x, None if axis is None else index(axis), keepdims)


def argmin(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first minimum along an axis, or in the flattened array."""
    return reduce("argmin", x, None if axis is None else index(axis), keepdims)


def count_nonzero(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Count the elements that are not zero."""
    return reduce("count_nonzero", x, axis, keepdims)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero, as one array per axis."""
    if type(x) is not Array:
        x = as_array(x)
    ctx, native = x._ctx, x._native
    if not native.ndim:
        raise ValueError("nonzero() of a 0-d array is undefined. Reshape it to (1,).")
    if not ctx.on_host:
        record(ctx, "to_host")
    found = ctx.ops.nonzero(native)
    return (wrap(found[0], ctx),) if len(found) == 1 else tuple(map(wrap, found, [ctx] * len(found)))


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, *, side: Literal["left", "right"] = "left", sorter: ArrayLike = None
) -> Array:
    """Return where the values of `x2` would go in the ascending 1-D array `x1`."""
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}.')
    if type(x1) is type(x2) is Array and sorter is None:
        a, b, ctx = x1._native, x2._native, x1._ctx
        if x2._ctx is ctx and a.dtype is b.dtype and a.ndim == 1:
            return wrap(ctx.ops.searchsorted(a, b, side=side), ctx)
    (x1, x2, sorter), ctx = gather("searchsorted", (x1, x2, sorter), optional=True)
    if type(x1) is not Array or x1.ndim != 1:
        raise ValueError("searchsorted() searches a 1-d array. Flatten it, or search each row.")
    operands, dtype = comparable([x1, x2], ctx)
    ordered, values = [as_native(x, dtype, ctx) for x in operands]
    if sorter is not None:
        if sorter.shape != x1.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, not the array's {x1.shape}.")
        ordered = ctx.ops.take(ordered, _keys.positions(sorter), axis=0)
    return wrap(ctx.ops.searchsorted(ordered, values, side=side), ctx)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Choose from `x1` where `condition` is true, and from `x2` elsewhere."""
    if type(condition) is type(x1) is Array:
        ctx, mask, a = x1._ctx, condition._native, x1._native
        dtype = a.dtype
        if condition._ctx is ctx and ctx.dtypes[mask.dtype] is dt.bool:
            if type(x2) is Array and x2._ctx is ctx and x2._native.dtype is dtype:
                return wrap(ctx.ops.where(mask, a, x2._native), ctx)
            if type(x2) is float and dtype in ctx.floating:
                return wrap(ctx.ops.where(mask, a, ctx.ops.scalar(x2, dtype, ctx.place)), ctx)
    (condition, x1, x2), ctx = gather("where", (condition, x1, x2))
    dtype = promoted_dtypes((x1, x2), ctx)[1]
    a, b = as_native(x1, dtype, ctx), as_native(x2, dtype, ctx)
    return finish(ctx.ops.where(as_native(condition, dt.bool, ctx), a, b), ctx, dtype)


def _sorted(name: str, x: Any, axis: int, descending: bool, stable: bool) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    function = getattr(x._ctx.ops, name)
    axis = one_axis(axis, x._native.ndim)
    return wrap(function(x._native, axis=axis, descending=bool(descending), stable=bool(stable)), x._ctx)


def argsort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort an axis. NaN counts as the greatest value."""
    return _sorted("argsort", x, axis, descending, stable)


def sort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy sorted along an axis. NaN counts as the greatest value."""
    return _sorted("sort", x, axis, descending, stable)
