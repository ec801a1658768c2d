"""Moving one array to another device or dtype. Every transfer between devices is made here."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import DeviceError, DeviceSpec, get_device

from . import _dtypes as dt
from ._array import Array, wrap
from ._backends.base import Native
from ._context import Context, context_of
from ._dtypes import DType
from ._transfers import record


def upload(host: np.ndarray[Any, Any], ctx: Context) -> Array:
    """Put host values on a device."""
    record(ctx, "to_device")
    return wrap(ctx.ops.from_numpy(host, ctx.place), ctx)


def download(x: Array) -> np.ndarray[Any, Any]:
    """Return the values on the host, outside any autograd graph."""
    ctx = x._ctx
    if x.dtype not in dt.NUMPY:
        raise TypeError(f"NumPy has no {x.dtype}. Cast first, with xp.astype(x, xp.float32).")
    record(ctx, "to_host")
    host: np.ndarray[Any, Any] = ctx.ops.to_numpy(x._native)
    return host


def check_detached(x: Array, destination: object, error: type[Exception] = DeviceError) -> None:
    """Refuse to cut an autograd graph silently."""
    if x._ctx.library.tracks_gradient(x._native):
        raise error(
            f"passing this array from {x.device} to {destination} would cut its autograd graph. "
            "If that is intended, pass xp.stop_gradient(x)."
        )


def to_device(x: Array, spec: DeviceSpec, stream: object) -> Array:
    """Implement `Array.to_device`."""
    if stream is not None:
        raise ValueError("to_device() takes no stream. Make the stream current in its library instead.")
    return convert(x, None, context_of(get_device(spec)), None)


def convert(x: Array, dtype: DType | None, target: Context, copy: bool | None) -> Array:
    """Return `x` in a dtype and on a device, copying as the standard's `copy` keyword says."""
    source, own = x._ctx, x.dtype
    dtype = dtype or own
    if dtype is not own:
        if copy is False:
            raise ValueError(f"casting {own} to {dtype} needs a copy. Leave out copy=False.")
        if own.kind == "c" and dtype.kind in "iuf":
            raise TypeError(f"casting {own} to {dtype} would drop the imaginary part. Take xp.real(x) first.")
        target.native_dtype(dtype)
        if source is target:
            return wrap(source.cast(x._native, dtype), source)
        if source.device.backend != target.device.backend:
            check_detached(x, target.device)
        if dtype in source.natives and (dtype.itemsize <= own.itemsize or own not in target.natives):
            return convert(wrap(source.cast(x._native, dtype), source), None, target, None)
        # The cast waits for the target; a dtype that one side lacks travels as float32.
        carrier = own if own in target.natives else dt.float32
        return convert(convert(x, carrier, target, None), dtype, target, None)
    if source is target:
        return wrap(source.ops.copy(x._native), source) if copy else x
    if own not in target.natives:
        raise TypeError(
            f"{target.device} has no {own}. {target.library.dtype_remedy(own)} "
            "To cast as you move: xp.asarray(x, dtype=..., device=...)."
        )
    return wrap(_cross(x, target, copy), target)


def _cross(x: Array, target: Context, copy: bool | None) -> Native:
    source, native = x._ctx, x._native
    here, there = source.device, target.device
    if here.backend == there.backend:
        _check_copy_allowed(copy, source, target)
        record(source if target.on_host else target, "to_host" if target.on_host else "to_device")
        return target.ops.move(native, target.place)

    check_detached(x, there)
    if here.kind == there.kind == "cuda":
        # Never through the host. The importing library passes its stream, so the order of work holds.
        if not source.library.can_export(native):
            _check_copy_allowed(copy, source, target)
            native = source.ops.copy(native)
        neighbour = context_of(get_device(f"{there.backend}:cuda:{here.index}"))
        shared = source.library.guard(neighbour.ops.from_dlpack, here)(source.library.stop_gradient(native))
        return convert(wrap(shared, neighbour), None, target, copy)._native

    if x.dtype not in dt.NUMPY:
        _check_copy_allowed(copy, source, target)
        return target.cast(_cross(convert(x, dt.float32, source, None), target, None), x.dtype)
    shares = source.on_host and target.on_host and source.library.can_share_with_numpy(native)
    if not shares:
        _check_copy_allowed(copy, source, target)
    host = download(x)
    if shares and not target.library.can_share(host):
        _check_copy_allowed(copy, source, target)
        shares = False
    return upload(host.copy("K") if copy and shares else host, target)._native


def _check_copy_allowed(copy: bool | None, source: Context, target: Context) -> None:
    if copy is False:
        raise ValueError(
            f"this array cannot go from {source.device} to {target.device} without a copy. "
            "Leave out copy=False."
        )
