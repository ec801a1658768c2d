"""Searching and sorting functions."""

from __future__ import annotations

from typing import Any, Literal

from . import _dtypes as dt
from . import _keys
from ._array import Array, ArrayLike, wrap
from ._dispatch import comparable
from ._operands import as_array, as_native, finish, gather, promote_operands, promoted_dtypes
from ._shapes import Axes, one_axis
from ._statistics import reduce
from ._transfers import record


def _position(name: str, x: Any, axis: int | None, keepdims: bool) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    if axis is not None:
        axis = one_axis(axis, x._native.ndim)
    return wrap(getattr(x._ctx.ops, name)(x._native, axis=axis, keepdims=keepdims), x._ctx)


def argmax(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first maximum along an axis, or in the flattened array."""
    return _position("argmax", x, axis, keepdims)


def argmin(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first minimum along an axis, or in the flattened array."""
    return _position("argmin", x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Count the elements that are not zero."""
    return reduce("count_nonzero", x, axis, keepdims)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero, as one array per axis."""
    x = as_array(x)
    if not x.ndim:
        raise ValueError("nonzero() of a 0-d array is undefined. Reshape it to (1,).")
    record(x._ctx, "to_host")
    return tuple([wrap(indices, x._ctx) for indices in x._ctx.ops.nonzero(x._native)])


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, *, side: Literal["left", "right"] = "left", sorter: ArrayLike = None
) -> Array:
    """Return where the values of `x2` would go in the ascending 1-D array `x1`."""
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}.')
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
    if type(condition) is type(x1) is type(x2) is Array and condition._ctx is x1._ctx:
        (a, b), ctx, dtype = promote_operands("where", (x1, x2))
    else:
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
