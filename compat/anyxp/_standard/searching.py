"""Searching functions."""

from __future__ import annotations

from operator import index
from typing import Literal

from .._core.array import PLAIN, SCALAR, Array, ArrayLike, wrap
from .._core.calls import ternary
from .._core.elementwise import plan_where
from .._core.keys import positions
from .._core.operands import as_array, comparable, gather
from .._core.reductions import reduce
from .._core.transfer_counts import record
from .._rules.primitives import Primitives
from .._rules.shapes import Axes


def argmax(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first maximum along an axis, or in the flattened array."""
    return reduce(Primitives.argmax, x, None if axis is None else index(axis), keepdims)


def argmin(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first minimum along an axis, or in the flattened array."""
    return reduce(Primitives.argmin, x, None if axis is None else index(axis), keepdims)


def count_nonzero(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Count the elements that are not zero."""
    return reduce(Primitives.count_nonzero, x, axis, keepdims)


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
    if sorter is not None:
        (x1, x2, sorter), _ = gather("searchsorted", (x1, x2, sorter))
    ordered, values, ctx = comparable("searchsorted", x1, x2)
    if ordered.ndim != 1:
        raise ValueError("searchsorted() searches a 1-d array. Flatten it, or search each row.")
    if sorter is not None:
        if sorter.shape != x1.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, not the array's {x1.shape}.")
        if not ctx.is_lazy:  # the library may follow it without sorting the whole table
            return wrap(
                ctx.ops.searchsorted(ordered, values, side=side, sorter=positions(sorter)), ctx, SCALAR
            )
        ordered = ctx.ops.take(ordered, positions(sorter), axis=0)
    return wrap(ctx.ops.searchsorted(ordered, values, side=side), ctx, SCALAR)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Choose from `x1` where `condition` is true, and from `x2` elsewhere."""
    result = ternary(Primitives.where, plan_where, condition, x1, x2)
    result._link = PLAIN
    return result
