"""Wrapping a library's own array."""

from __future__ import annotations

from typing import Any

from anyxp_devices import backend_of_type

from .array import PLAIN, Array, new
from .placement import context_of, plain_homes
from .proxies import Proxy


def adopt(obj: Any) -> Array | None:
    """Wrap a native array, or unwrap one of `anyxp.numpy`, without copying. Return None for anything else."""
    ctx = plain_homes.get(type(obj))
    if ctx is not None and ctx.holds(obj) and obj.dtype in ctx.dtypes:
        out = new(Array)
        out._native, out._ctx, out._link = obj, ctx, PLAIN
        return out
    backend = backend_of_type(type(obj))
    if backend is None:
        return obj._array if isinstance(obj, Proxy) else None
    ctx = context_of(backend.device_of(obj))  # first, because a library's first use may replace `new`
    out = new(Array)
    out._ctx, out._link = ctx, PLAIN
    out._native = native = ctx.ops.adopt(obj)  # not boxed: an accepted subclass stays what it is
    if native.dtype not in ctx.dtypes:
        ctx.native_dtype(native.dtype)  # says what is wrong with it
    return out
