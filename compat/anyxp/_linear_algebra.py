"""The linear algebra functions of the main namespace."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index

from ._array import Array, ArrayLike, wrap
from ._context import reraise
from ._operands import as_array, finish, promote_operands
from ._shapes import many_axes, one_axis


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the matrix product, broadcasting over leading axes. Integers multiply exactly."""
    if type(x1) is type(x2) is Array and x1._ctx is x2._ctx and x1._native.dtype is x2._native.dtype:
        try:
            return wrap(x1._ctx.bare.matmul(x1._native, x2._native), x1._ctx)
        except Exception as error:
            reraise(error, x1._ctx.library)
    (a, b), ctx, dtype = promote_operands("matmul", (x1, x2))
    return finish(ctx.ops.matmul(a, b), ctx, dtype)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swap the last two axes."""
    return as_array(x).mT


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    """Sum products over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes."""
    (a, b), ctx, dtype = promote_operands("tensordot", (x1, x2))
    left, right = axes if isinstance(axes, Sequence) else (range(-index(axes), 0), range(axes))
    pairs = many_axes(left, a.ndim), many_axes(right, b.ndim)
    return finish(ctx.ops.tensordot(a, b, axes=pairs), ctx, dtype)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the dot product of vectors along an axis, conjugating those of `x1`."""
    if type(x1) is type(x2) is Array and type(axis) is int and axis == -1:
        a, b, ctx = x1._native, x2._native, x1._ctx
        if x2._ctx is ctx and a.dtype is b.dtype and a.ndim and b.ndim:
            return wrap(ctx.ops.vecdot(a, b), ctx)
    (a, b), ctx, dtype = promote_operands("vecdot", (x1, x2))
    if not (a.ndim and b.ndim):
        raise ValueError("vecdot() needs arrays with an axis, not 0-d ones.")
    one_axis(axis, min(a.ndim, b.ndim))
    return finish(ctx.ops.vecdot(a, b, axis=index(axis)), ctx, dtype)
