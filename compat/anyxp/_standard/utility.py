"""Utility functions."""

from __future__ import annotations

from operator import index

from .._core.array import Array, ArrayLike, wrap
from .._core.operands import as_array, finish, promote_operands
from .._core.reductions import reduce
from .._rules.primitives import Primitives
from .._rules.shapes import Axes, one_axis


def all(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether all elements are true."""
    return reduce(Primitives.all, x, axis, keepdims)


def any(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether some element is true."""
    return reduce(Primitives.any, x, axis, keepdims)


def diff(
    x: ArrayLike, /, *, axis: int = -1, n: int = 1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """Return the `n`-th differences along an axis, after adding values at its ends."""
    x, n = as_array(x), index(n)
    if n < 0:
        raise ValueError(f"diff() takes an order of 0 or more, not {n}.")
    ctx, native = x._ctx, x._native
    if not native.ndim:
        raise ValueError("diff() needs an array with an axis, not a 0-d one.")
    dtype, axis = ctx.dtypes[native.dtype], one_axis(axis, native.ndim)
    if n == 0:
        return wrap(ctx.ops.copy(native), ctx)
    if prepend is not None or append is not None:
        natives, ctx, dtype = promote_operands(
            "diff", [part for part in (prepend, x, append) if part is not None]
        )
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        native = ctx.ops.concat([a if a.ndim else ctx.ops.broadcast_to(a, edge) for a in natives], axis=axis)
    return finish(ctx.ops.diff(native, axis=axis, n=n), ctx, dtype)
