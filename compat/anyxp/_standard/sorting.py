"""Sorting functions."""

from __future__ import annotations

from .._core.array import Array, ArrayLike, wrap
from .._core.operands import as_array
from .._rules.shapes import one_axis


def argsort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort an axis. NaN counts as the greatest value."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    axis = one_axis(axis, native.ndim)
    return wrap(ctx.ops.argsort(native, axis=axis, descending=bool(descending), stable=bool(stable)), ctx)


def sort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy sorted along an axis. NaN counts as the greatest value."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    axis = one_axis(axis, native.ndim)
    return wrap(ctx.ops.sort(native, axis=axis, descending=bool(descending), stable=bool(stable)), ctx)
