"""Indexing functions."""

from __future__ import annotations

from typing import Any

from . import _keys
from ._array import Array, ArrayLike, wrap
from ._operands import as_array, on_one_device
from ._shapes import one_axis


def _indexed(name: str, x: Any, indices: Any) -> tuple[Array, Array]:
    if type(x) is not Array or type(indices) is not Array or indices._ctx is not x._ctx:
        is_empty_list = isinstance(indices, (list, tuple)) and not indices
        (x, indices), ctx = on_one_device(name, (x, indices))
        if is_empty_list:
            indices = wrap(ctx.cast(indices._native, ctx.defaults.integer), ctx)
    return x, indices


def take(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = None) -> Array:
    """Pick elements along an axis. Negative indices count from the end.

    With no `axis` it picks from the flattened array, as NumPy does.
    """
    x, indices = _indexed("take", x, indices)
    ctx, native, chosen = x._ctx, x._native, indices._native
    if axis is None and native.ndim != 1:
        native = ctx.ops.reshape(native, (-1,))
    if ctx.dtypes[chosen.dtype] is not ctx.defaults.integer:
        if indices.dtype.kind not in "biu":
            raise TypeError(f"take() needs integer indices, not {indices.dtype}. Cast them with xp.astype.")
        chosen = ctx.cast(chosen, ctx.defaults.integer)
    return wrap(ctx.ops.take(native, chosen, axis=0 if axis is None else one_axis(axis, native.ndim)), ctx)


def _along(name: str, x: Array, indices: Array, axis: int) -> tuple[Any, int]:
    axis = one_axis(axis, x.ndim)
    chosen = _keys.positions(indices)
    if indices.ndim != x.ndim:
        raise ValueError(f"{name}() needs indices with {x.ndim} axes, like the array, not {indices.ndim}.")
    return chosen, axis


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, *, axis: int = -1) -> Array:
    """Pick elements from each 1-D slice along an axis, as the result of `argsort` asks."""
    x, indices = _indexed("take_along_axis", x, indices)
    chosen, axis = _along("take_along_axis", x, indices, axis)
    return wrap(x._ctx.ops.take_along_axis(x._native, chosen, axis=axis), x._ctx)


def put_along_axis(x: ArrayLike, indices: ArrayLike, values: ArrayLike, /, axis: int | None) -> None:
    """Write `values` in place at the positions that `take_along_axis` reads."""
    target, indices = _indexed("put_along_axis", as_array(x), indices)
    before = target._native
    if axis is None:
        flat = target.reshape(-1, copy=True)
        put_along_axis(flat, indices, values, 0)
        target[...] = flat.reshape(target.shape)
    else:
        chosen, axis = _along("put_along_axis", target, indices, axis)
        values = _keys.assigned_value(target, values, "put_along_axis")
        target._native = target._ctx.ops.put_along_axis(before, chosen, values, axis)
    _keys.check_written(x, target, before, "put_along_axis")
