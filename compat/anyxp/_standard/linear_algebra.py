"""The linear algebra functions of the main namespace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import index
from typing import Any

from .._core.array import Array, ArrayLike, wrap
from .._core.calls import binary
from .._core.interpreters import running
from .._core.moves import convert
from .._core.operands import as_array, finish, on_one_device, promote_operands
from .._core.orders import in_order
from .._core.plans import plan_promoted
from .._core.view_ops import Transposed
from .._core.views import viewed
from .._rules.dtypes import DTypeLike, as_dtype, check_casting
from .._rules.primitives import Primitives
from .._rules.shapes import many_axes, one_axis
from .outputs import deliver

_matmul = binary(Primitives.matmul, plan_promoted)
_vecdot = binary(Primitives.vecdot, plan_promoted)


def product_with_options(
    name: str,
    function: Callable[..., Array],
    x1: ArrayLike,
    x2: ArrayLike,
    out: ArrayLike | None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
    order: str | None = "K",
) -> Array:
    """Apply a product with those options of a ufunc that NumPy's products take."""
    operands, ctx = on_one_device(name, (x1, x2))
    if dtype is not None:
        for x in operands:
            check_casting(name, x.dtype, as_dtype(dtype), casting)
        operands = [convert(x, as_dtype(dtype), ctx, None) for x in operands]
    return deliver(name, in_order(function(*operands), order), out, casting)


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the matrix product, broadcasting over leading axes. Integers multiply exactly.

    A vector counts as a row on the left, and as a column on the right.

    >>> xp.matmul([[1, 2], [3, 4]], [1, 10]).tolist()
    [21, 43]
    """
    if out is None and not options:
        return _matmul(x1, x2)
    return product_with_options("matmul", _matmul, x1, x2, out, **options)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swap the last two axes.

    >>> xp.matrix_transpose(xp.zeros((5, 2, 3))).shape
    (5, 3, 2)
    """
    if type(x) is not Array:
        x = as_array(x)
    ops = x._ctx.ops if running else x._ctx.plain_ops
    return viewed(x, ops.matrix_transpose(x._native), Transposed, x._native.ndim)


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Any] = 2) -> Array:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists of axes.

    >>> xp.tensordot(xp.ones((2, 3, 4)), xp.ones((3, 5)), axes=([1], [0])).shape
    (2, 4, 5)
    """
    (a, b), ctx, dtype = promote_operands("tensordot", (a, b))
    left, right = axes if isinstance(axes, Sequence) else (range(-index(axes), 0), range(axes))
    pairs = many_axes(left, a.ndim), many_axes(right, b.ndim)
    return wrap(ctx.cast(ctx.ops.tensordot(a, b, axes=pairs), dtype), ctx)


def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, *, axis: int = -1, **options: Any
) -> Array:
    """Return the dot product of vectors along an axis, conjugating those of `x1`.

    >>> xp.vecdot([[1, 2], [3, 4]], [1, 10]).tolist()
    [21, 43]
    """
    if out is not None or options:
        return product_with_options("vecdot", partial(vecdot, axis=axis), x1, x2, out, **options)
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
