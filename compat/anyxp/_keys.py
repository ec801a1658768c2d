"""Index keys and assignment: what `x[key]` accepts, checked once for every backend."""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np

from . import _conversion, _moves
from . import _dtypes as dt
from ._array import Array, ArrayLike
from ._backends.base import Native
from ._dtypes import cast_scalar
from ._operands import SCALARS, gather, mismatch
from ._transfers import record

_BASIC = frozenset((int, slice, type(None)))


def prepare(key: Any, x: Array) -> Any:
    """Return a tuple of ints, slices, None, one ellipsis and native index arrays."""
    if type(key) is tuple:
        for part in key:
            if type(part) not in _BASIC:
                break
        else:
            return key
    elif type(key) is Array:
        ctx = x._ctx
        if key._ctx is ctx and ctx.on_host and key._native.dtype in ctx.index_dtypes:
            return (key._native,)
        return (_index_part(key, x),)
    parts = []
    ellipses = 0
    for part in key if isinstance(key, tuple) else (key,):
        if part is ...:
            ellipses += 1
        elif type(part) not in _BASIC:
            part = _index_part(part, x)
        parts.append(part)
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis (...).")
    return tuple(parts)


def _index_part(part: Any, x: Array) -> Any:
    ctx = x._ctx
    if type(part) is not Array:
        if isinstance(part, (bool, np.bool)):
            return ctx.ops.scalar(bool(part), ctx.natives[dt.bool], ctx.place)
        if isinstance(part, (int, np.integer)):
            return index(part)
        array = _conversion.adopt(part)
        if array is None:
            if not isinstance(part, (list, tuple, range)) and not hasattr(part, "__array__"):
                if hasattr(part, "__index__"):
                    return index(part)
                raise IndexError(
                    f"{part!r} is not an index. Use integers, slices, ..., None, or integer or bool arrays."
                )
            array = _conversion.from_data(part, None, None, near=ctx)
            if array.size == 0:
                array = _moves.convert(array, ctx.defaults.integer, array._ctx, None)
        part = array
    if part._ctx is not ctx:
        raise mismatch("__getitem__", ctx, part._ctx)
    if ctx.dtypes[part._native.dtype] is dt.bool:
        if not ctx.on_host:
            record(ctx, "to_host")  # the host waits for the number of true elements
        return part._native
    return positions(part)


def positions(indices: Array) -> Native:
    """Return an array of indices in the device's indexing dtype."""
    ctx = indices._ctx
    dtype = ctx.dtypes[indices._native.dtype]
    if dtype is ctx.defaults.integer:
        return indices._native
    if dtype.kind not in "iu":
        raise IndexError(f"an array of {dtype} cannot be an index. Cast it with xp.astype(i, xp.int64).")
    return ctx.cast(indices._native, ctx.defaults.integer)


def check_written(given: object, wrapper: Array, before: Native, name: str) -> None:
    """Raise if a write rebound a wrapper that the caller does not hold, and so was lost."""
    if given is not wrapper and wrapper._native is not before:
        raise TypeError(
            f"{name}() cannot write to a native array of {wrapper.device.backend}. "
            "Wrap it with xp.asarray, pass that, and read its .native afterwards."
        )


def assigned_value(x: Array, value: ArrayLike, name: str) -> Any:
    """Return a Python scalar or a native array in the dtype of `x`, ready to be written to it."""
    ctx = x._ctx
    dtype = ctx.dtypes[x._native.dtype]
    if type(value) not in SCALARS and (type(value) is not Array or value._ctx is not ctx):
        if isinstance(value, (list, tuple, range)):  # straight to the dtype, not by way of the policy
            value = _conversion.from_data(value, dtype, None, near=ctx)
        (_, value), _ = gather(name, (x, value))
    if type(value) is not Array:
        return cast_scalar(value, dtype)
    return (value if value.dtype is dtype else _moves.convert(value, dtype, ctx, None))._native
