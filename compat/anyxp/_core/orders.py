"""Memory order, as NumPy's `order=` means it. Where a library has no strides, anyxp's views keep track."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .array import Array, same_kind, wrap
from .lengths import shape_of
from .view_ops import Permuted
from .views import strides_of, viewed


def as_order(order: str | None, allowed: str = "CFAK") -> str:
    """Return the capital letter for an `order=` argument. None is "K" where that is allowed, and else "C"."""
    if order is None:
        return "K" if "K" in allowed else "C"
    letter = str(order).strip().upper()
    if len(letter) != 1 or letter not in allowed:
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))}, not {order!r}.")
    return letter


def is_dense(shape: Sequence[int], strides: Sequence[float]) -> bool:
    """Return whether the elements have no gaps, with the first axis varying fastest."""
    return 0 in shape or all(n == 1 or strides[i] == math.prod(shape[:i]) for i, n in enumerate(shape))


def is_contiguous(x: Array, letter: str) -> bool:
    """Return whether an array is contiguous by rows ("C") or by columns ("F")."""
    direction = -1 if letter == "C" else 1
    return is_dense(tuple(shape_of(x._native))[::direction], strides_of(x)[::direction])


def settled_order(x: Array, letter: str) -> str:
    """Replace "A" by what it means for an array."""
    if letter != "A":
        return letter
    return "F" if is_contiguous(x, "F") and not is_contiguous(x, "C") else "C"


def axes_in_memory(x: Array, letter: str) -> tuple[int, ...]:
    """Return the axes from the slowest to the fastest, in an order or, for "K", as `x` has them."""
    letter, axes = settled_order(x, letter), tuple(range(x.ndim))
    if letter != "K":
        return axes if letter == "C" else axes[::-1]
    strides = strides_of(x)
    if is_contiguous(x, "C") or 0 in strides:
        return axes
    return tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))


def permuted(x: Array, axes: tuple[int, ...]) -> Array:
    """Return the view with its axes in an order that is known to be valid."""
    return viewed(x, x._ctx.ops.permute_dims(x._native, axes), Permuted, axes)


def inverse(axes: Sequence[int]) -> tuple[int, ...]:
    """Return the order of axes that undoes this one."""
    return tuple([axes.index(i) for i in range(len(axes))])


def copied_in(x: Array, letter: str) -> Array:
    """Return a copy in an order."""
    ctx = x._ctx
    if x.ndim < 2 or (letter == "K" and ctx.has_strides and not x._link):
        return wrap(ctx.ops.copy(x._native), ctx, same_kind(x))
    axes = axes_in_memory(x, letter)
    is_c = axes == tuple(range(x.ndim))
    rows = x._native if is_c else ctx.ops.permute_dims(x._native, axes)
    fresh = ctx.ops.reshape(rows, tuple(shape_of(rows)), copy=True) if ctx.has_strides else ctx.ops.copy(rows)
    return wrap(fresh, ctx) if is_c else permuted(wrap(fresh, ctx), inverse(axes))


def in_order(x: Array, order: str | None) -> Array:
    """Return `x` in an order, copied only if it is in another."""
    letter = as_order(order)
    return x if letter in "AK" or is_contiguous(x, letter) else copied_in(x, letter)
