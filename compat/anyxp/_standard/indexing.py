"""Indexing functions."""

from __future__ import annotations

from typing import Any

from .._core.array import SCALAR, Array, ArrayLike, wrap
from .._core.keys import positions
from .._core.lengths import shape_of
from .._core.operands import on_one_device
from .._core.value_checks import within_bounds
from .._rules.declaring import Handle
from .._rules.shapes import one_axis
from .elementwise import clip
from .outputs import deliver


def indexed(name: str, x: Any, indices: Any) -> tuple[Array, Array]:
    """Return an array and its indices in one context."""
    if type(x) is not Array or type(indices) is not Array or indices._ctx is not x._ctx:
        is_empty_list = isinstance(indices, (list, tuple)) and not indices
        (x, indices), ctx = on_one_device(name, (x, indices))
        if is_empty_list:
            indices = wrap(ctx.cast(indices._native, ctx.defaults.integer), ctx)
    return x, indices


def bounded(indices: Array, length: int, mode: str) -> Array:
    """Bring indices within an axis as NumPy's `mode=` says. With "raise", the indexing itself checks."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'mode must be "raise", "wrap" or "clip", not {mode!r}.')
    if mode == "raise" or not length:
        return indices
    return indices % length if mode == "wrap" else clip(indices, 0, length - 1)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: ArrayLike | None = None,
    mode: str = "raise",
) -> Array:
    """Pick elements along an axis. Negative indices count from the end.

    With no `axis` it picks from the flattened array, as NumPy does. `mode` can "wrap" or "clip" the indices.

    >>> xp.take([10, 20, 30], [2, -3]).tolist(), xp.take([10, 20, 30], [4], mode="wrap").tolist()
    ([30, 10], [20])
    """
    x, indices = indexed("take", a, indices)
    ctx, native, chosen = x._ctx, x._native, indices._native
    if axis is None and native.ndim != 1:
        native = ctx.ops.reshape(native, (-1,))
    if ctx.dtypes[chosen.dtype] is not ctx.defaults.integer:
        if indices.dtype.kind not in "biu":
            raise TypeError(f"take() needs integer indices, not {indices.dtype}. Cast them with xp.astype.")
        chosen = ctx.cast(chosen, ctx.defaults.integer)
    axis = 0 if axis is None else one_axis(axis, native.ndim)
    if mode != "raise":
        chosen = ctx.box(bounded(wrap(chosen, ctx), shape_of(native)[axis], mode)._native)
    elif not ctx.checks_values:
        chosen = within_bounds(ctx, chosen, native, axis)
    result = wrap(ctx.ops.take(native, chosen, axis=axis), ctx, SCALAR)
    return result if out is None else deliver("take", result, out)


def positions_along(name: str, x: Array, indices: Array, axis: int) -> tuple[Handle, int]:
    """Check the indices and the axis of `take_along_axis` or its like."""
    axis = one_axis(axis, x.ndim)
    chosen = positions(indices)
    if indices.ndim != x.ndim:
        raise ValueError(f"{name}() needs indices with {x.ndim} axes, like the array, not {indices.ndim}.")
    return within_bounds(x._ctx, chosen, x._native, axis), axis


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """Pick elements from each 1-D slice along an axis, as the result of `argsort` asks.

    `indices` has as many axes as `arr`.

    >>> x = xp.asarray([[3, 9, 1], [8, 2, 5]])
    >>> xp.take_along_axis(x, xp.argmax(x, axis=1, keepdims=True), axis=1).tolist()
    [[9], [8]]
    """
    x, indices = indexed("take_along_axis", arr, indices)
    if axis is None:
        x, axis = wrap(x._ctx.ops.reshape(x._native, (-1,)), x._ctx), 0
    chosen, axis = positions_along("take_along_axis", x, indices, axis)
    return wrap(x._ctx.ops.take_along_axis(x._native, chosen, axis=axis), x._ctx)
