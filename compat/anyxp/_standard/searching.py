"""Searching functions."""

from __future__ import annotations

from operator import index
from typing import Any, Literal, overload

from .._core.array import PLAIN, SCALAR, Array, ArrayLike, wrap
from .._core.calls import ternary
from .._core.elementwise import plan_where
from .._core.keys import positions
from .._core.operands import as_array, comparable, gather
from .._core.reductions import reduce
from .._core.transfer_counts import record_wait
from .._rules.primitives import Primitives
from .._rules.shapes import Axes
from .outputs import deliver


def argmax(
    a: ArrayLike, axis: int | None = None, out: ArrayLike | None = None, keepdims: bool = False
) -> Array:
    """Return the index of the first maximum along an axis, or in the flattened array.

    >>> xp.argmax([[1, 9, 9], [7, 2, 3]], axis=1).tolist()
    [1, 0]
    """
    result = reduce(Primitives.argmax, a, None if axis is None else index(axis), keepdims)
    return result if out is None else deliver("argmax", result, out, "same_kind")


def argmin(
    a: ArrayLike, axis: int | None = None, out: ArrayLike | None = None, keepdims: bool = False
) -> Array:
    """Return the index of the first minimum along an axis, or in the flattened array.

    >>> int(xp.argmin([[4, 9], [1, 2]]))
    2
    """
    result = reduce(Primitives.argmin, a, None if axis is None else index(axis), keepdims)
    return result if out is None else deliver("argmin", result, out, "same_kind")


def count_nonzero(a: ArrayLike, axis: Axes = None, keepdims: bool = False) -> Array:
    """Count the elements that are not zero.

    >>> xp.count_nonzero([[0, 3, 5], [0, 0, 1]], axis=1).tolist()
    [2, 1]
    """
    return reduce(Primitives.count_nonzero, a, axis, keepdims)


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero, as one array per axis.

    Their number depends on the values, so a GPU is waited for.

    >>> [indices.tolist() for indices in xp.nonzero([[0, 3], [5, 0]])]
    [[0, 1], [1, 0]]
    """
    x = a if type(a) is Array else as_array(a)
    ctx, native = x._ctx, x._native
    if not native.ndim:
        raise ValueError("nonzero() of a 0-d array is undefined. Reshape it to (1,).")
    if not ctx.on_host:
        record_wait(ctx)
    found = ctx.ops.nonzero(native)
    return (wrap(found[0], ctx),) if len(found) == 1 else tuple(map(wrap, found, [ctx] * len(found)))


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: Any = None
) -> Array:
    """Return where the values of `v` would go in the ascending 1-D array `a`.

    `side="right"` puts a value after its equals. `sorter` is the `argsort` of an `a` that is not sorted.

    >>> xp.searchsorted([10, 20, 30], [20, 25]).tolist()
    [1, 2]
    >>> xp.searchsorted([10, 20, 30], [20, 25], side="right").tolist()
    [2, 2]
    """
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}.')
    if sorter is not None:
        (a, v, sorter), _ = gather("searchsorted", (a, v, sorter))
    ordered, values, ctx = comparable("searchsorted", a, v)
    if ordered.ndim != 1:
        raise ValueError("searchsorted() searches a 1-d array. Flatten it, or search each row.")
    if sorter is not None:
        if sorter.shape != as_array(a).shape:
            raise ValueError(f"sorter has shape {sorter.shape}, not the array's {as_array(a).shape}.")
        if not ctx.is_lazy:  # the library may follow it without sorting the whole table
            return wrap(
                ctx.ops.searchsorted(ordered, values, side=side, sorter=positions(sorter)), ctx, SCALAR
            )
        ordered = ctx.ops.take(ordered, positions(sorter), axis=0)
    return wrap(ctx.ops.searchsorted(ordered, values, side=side), ctx, SCALAR)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """Choose from `x1` where `condition` is true, and from `x2` elsewhere. With neither, it is `nonzero`.

    >>> x = xp.asarray([-2, 5, -1])
    >>> xp.where(x > 0, x, 0).tolist()
    [0, 5, 0]
    """
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise ValueError("where() needs both choices, or neither.")
        return tuple([wrap(i._ctx.ops.with_known_shape(i._native), i._ctx) for i in nonzero(condition)])
    result = ternary(Primitives.where, plan_where, condition, x1, x2)
    result._link = PLAIN
    return result
