"""Utility functions."""

from __future__ import annotations

from operator import index

from .._core.array import Array, ArrayLike, wrap
from .._core.operands import as_array, finish, on_one_device, promote_operands
from .._core.reductions import reduce
from .._rules.primitives import Primitives
from .._rules.shapes import Axes, one_axis
from .reduction_options import folded


def all(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """Return whether all elements are true.

    >>> xp.all([[1, 2], [0, 3]], axis=1).tolist()
    [True, False]
    """
    if out is None and where is True:
        return reduce(Primitives.all, a, axis, keepdims)
    return folded("all", a, axis, None, out, keepdims, None, where)


def any(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """Return whether some element is true.

    >>> xp.any([[0, 0], [0, 3]], axis=1).tolist()
    [False, True]
    """
    if out is None and where is True:
        return reduce(Primitives.any, a, axis, keepdims)
    return folded("any", a, axis, None, out, keepdims, None, where)


def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Return the `n`-th differences along an axis, after adding values at its ends.

    >>> xp.diff([1, 4, 9]).tolist(), xp.diff([1, 4, 9], prepend=0).tolist()
    ([3, 5], [1, 3, 5])
    """
    x, n = as_array(a), index(n)
    if n < 0:
        raise ValueError(f"diff() takes an order of 0 or more, not {n}.")
    ctx, native = x._ctx, x._native
    if not native.ndim:
        raise ValueError("diff() needs an array with an axis, not a 0-d one.")
    dtype, axis = ctx.dtypes[native.dtype], one_axis(axis, native.ndim)
    if n == 0:
        return wrap(ctx.ops.copy(native), ctx)
    if prepend is not None or append is not None:
        # A number has its own dtype here, as in NumPy, so that the differences of unsigned ones do not wrap.
        parts = on_one_device("diff", [part for part in (prepend, x, append) if part is not None])[0]
        natives, ctx, dtype = promote_operands("diff", parts)
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        native = ctx.ops.concat([y if y.ndim else ctx.ops.broadcast_to(y, edge) for y in natives], axis=axis)
    return finish(ctx.ops.diff(native, axis=axis, n=n), ctx, dtype)
