"""Index keys: what `x[key]` accepts, checked once for every backend."""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.promotion import Defaults
from .adoption import adopt
from .array import Array, lifted, new, wrap
from .context import Context, common_context
from .moves import convert
from .plans import cast_step, plan_for, run
from .python_data import from_data
from .transfer_counts import record

BASIC = frozenset((int, slice, type(None)))
"""The parts of a key that go to a backend as they are."""
_INTEGERS = frozenset(cls for cls, kind in SCALAR_TYPES.items() if kind is int)


def getitem(x: Array, key: Any, /) -> Array:
    """Index as NumPy does."""
    ctx = x._ctx
    if type(key) is tuple:
        for part in key:
            if type(part) not in BASIC:
                ctx, key = native_key(ctx, key)
                break
    elif type(key) is not int and type(key) is not slice:
        ctx, key = native_key(ctx, key)
    read = ctx.ops.getitem
    result = read(x._native if ctx is x._ctx else lifted(x, ctx)._native, key)
    out = new(Array)
    out._native = result if type(result) is ctx.array_type else ctx.box(result)
    out._ctx = ctx
    return out


def native_key(ctx: Context, key: Any) -> tuple[Context, Any]:
    """Return a context, and an int or a tuple of ints, slices, None, one ellipsis and its index arrays."""
    if type(key) in _INTEGERS:
        return ctx, index(key)
    if type(key) is Array and key._ctx is ctx:
        return ctx, (_indices(ctx, key._native),)
    parts = []
    has_ellipsis = False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) not in BASIC:
            if type(part) is Array and part._ctx is ctx:
                part = _indices(ctx, part._native)
            elif part is ...:
                if has_ellipsis:
                    raise IndexError("an index can have only one ellipsis (...).")
                has_ellipsis = True
            elif type(part) in _INTEGERS:
                part = index(part)
            elif type(part := _as_index(part, ctx)) is Array:
                if part._ctx is not ctx and common_context("__getitem__", ctx, part._ctx) is not ctx:
                    return native_key(part._ctx, key)
                part = _indices(ctx, (part if part._ctx is ctx else lifted(part, ctx))._native)
        parts.append(part)
    return ctx, tuple(parts)


def _as_index(part: Any, ctx: Context) -> int | Array:
    array = part if type(part) is Array else adopt(part)
    if array is not None:
        return array
    if isinstance(part, (bool, np.bool)):
        return wrap(ctx.ops.scalar(bool(part), ctx.natives[dt.bool], ctx.place), ctx)
    if isinstance(part, int) or not (isinstance(part, (list, tuple, range)) or hasattr(part, "__array__")):
        if hasattr(part, "__index__"):
            return index(part)
        raise IndexError(
            f"{part!r} is not an index. Use integers, slices, ..., None, or integer or bool arrays."
        )
    array = from_data(part, None, None, near=ctx)
    return convert(array, ctx.defaults.integer, array._ctx, None) if array.size == 0 else array


def _indices(ctx: Context, array: Handle) -> Handle:
    try:
        plan = ctx.plans[getitem][array.dtype]
    except KeyError:
        plan = None
    if plan is None:
        plan = plan_for(ctx, (getitem, array.dtype), _plan_index)
    return array if plan is _unchanged else run(ctx, plan, array)


def _plan_index(ctx: Context, defaults: Defaults, _: Any, dtype: DType) -> Kernel:
    if dtype is not dt.bool:
        _check_integers(dtype)
        return cast_step(ctx, dtype, defaults.integer) or _unchanged

    def counted(mask: Handle) -> Handle:
        record(ctx, "to_host")  # the host waits for the number of true elements
        return mask

    return _unchanged if ctx.on_host else counted


def _unchanged(indices: Handle) -> Handle:
    return indices


def _check_integers(dtype: DType) -> None:
    if dtype.kind not in "iu":
        raise IndexError(f"an array of {dtype} cannot be an index. Cast it with xp.astype(i, xp.int64).")


def positions(indices: Array) -> Handle:
    """Return an array of indices in the device's indexing dtype."""
    _check_integers(indices.dtype)
    return indices._ctx.cast(indices._native, indices._ctx.defaults.integer)
