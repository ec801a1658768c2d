"""The linear algebra functions of the main namespace."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index

from .._core.array import Array, ArrayLike, wrap
from .._core.calls import binary
from .._core.operands import as_array, finish, promote_operands
from .._core.plans import plan_promoted
from .._core.view_steps import Transposed
from .._core.views import viewed
from .._rules.primitives import Primitives
from .._rules.shapes import many_axes, one_axis

_matmul = binary(Primitives.matmul, plan_promoted)
_vecdot = binary(Primitives.vecdot, plan_promoted)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the matrix product, broadcasting over leading axes. Integers multiply exactly."""
    return _matmul(x1, x2)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swap the last two axes."""
    if type(x) is not Array:
        x = as_array(x)
    return viewed(x, x._ctx.ops.matrix_transpose(x._native), Transposed, x._native.ndim)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    """Sum products over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes."""
    (a, b), ctx, dtype = promote_operands("tensordot", (x1, x2))
    left, right = axes if isinstance(axes, Sequence) else (range(-index(axes), 0), range(axes))
    pairs = many_axes(left, a.ndim), many_axes(right, b.ndim)
    return wrap(ctx.cast(ctx.ops.tensordot(a, b, axes=pairs), dtype), ctx)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the dot product of vectors along an axis, conjugating those of `x1`."""
    if (
        type(x1) is type(x2) is Array
        and type(axis) is int
        and axis == -1
        and x1._native.ndim
        and x2._native.ndim
    ):
        return _vecdot(x1, x2)
    (a, b), ctx, dtype = promote_operands("vecdot", (x1, x2))
    if not (a.ndim and b.ndim):
        raise ValueError("vecdot() needs arrays with an axis, not 0-d ones.")
    one_axis(axis, min(a.ndim, b.ndim))
    return finish(ctx.ops.vecdot(a, b, axis=index(axis)), ctx, dtype)
