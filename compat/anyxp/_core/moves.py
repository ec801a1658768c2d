"""Moving one array to another device or dtype. Every transfer between devices is made here."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import Device, DeviceError, get_device

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Primitive, primitive_of
from .._rules.dtypes import DType
from .._rules.primitives import Primitives
from .._rules.traits import OPAQUE
from .._rules.unsupported import unsupported
from .array import Array, is_read_by_copy, lifted, same_kind, with_buffer, wrap
from .context import Context
from .placement import context_of
from .transfer_counts import record

TRANSFER = Primitive("transfer", OPAQUE, computes=False)
"""A whole move, `transfer(x, there, copy, here)`, as it passes the entrance of the context that it leaves."""


def upload(host: np.ndarray[Any, Any], ctx: Context) -> Array:
    """Put host values on a device."""
    if not ctx.on_host:
        record(ctx, "to_device", host.nbytes)
    return wrap(ctx.ops.from_numpy(host, ctx.place), ctx)


def download(x: Array) -> np.ndarray[Any, Any]:
    """Return the values on the host, outside any autograd graph."""
    ctx = x._ctx
    if x.dtype is dt.bfloat16:
        raise TypeError(f"NumPy has no {x.dtype}. Cast first, with xp.astype(x, xp.float32).")
    host: np.ndarray[Any, Any] = ctx.ops.to_numpy(with_buffer(x))
    record(ctx, "to_host", host.nbytes)
    return host


def check_detached(x: Array, destination: object, error: type[Exception] = DeviceError) -> None:
    """Refuse to cut an autograd graph silently."""
    if x._ctx.ops.tracks_gradient(x._native):
        raise error(
            f"passing this array from {x.device} to {destination} would cut its autograd graph. "
            "If that is intended, pass xp.stop_gradient(x)."
        )


def convert(x: Array, dtype: DType | None, target: Context, copy: bool | None) -> Array:
    """Return `x` in a dtype and on a device, copying as the standard's `copy` keyword says."""
    source, own = x._ctx, x.dtype
    if source.is_traced or target.is_traced:
        source, target = source.traced, target.traced
        x = lifted(x, source)
    dtype = dtype or own
    if dtype is not own:
        if copy is False:
            raise ValueError(f"casting {own} to {dtype} needs a copy. Leave out copy=False.")
        dt.check_keeps_parts(own, dtype)
        target.native_dtype(dtype)
        if source is target:
            return wrap(source.cast(x._native, dtype), source, same_kind(x))
        if source.device.backend != target.device.backend and not source.is_traced:
            check_detached(x, target.device)
        if dtype in source.natives and (dtype.itemsize <= own.itemsize or own not in target.natives):
            return convert(wrap(source.cast(x._native, dtype), source, same_kind(x)), None, target, None)
        # The cast waits for the target; a dtype that one side lacks travels as float32.
        carrier = own if own in target.natives else dt.float32
        return convert(convert(x, carrier, target, None), dtype, target, None)
    if source is target:
        return wrap(source.ops.copy(x._native), source, same_kind(x)) if copy else x
    if own not in target.natives:
        raise unsupported(f"{target.lacks(own)} To cast as you move: xp.asarray(x, dtype=..., device=...).")
    if is_read_by_copy(x):
        _check_copy_allowed(copy, source, target)

    def transfer(native: Handle, there: Device, copy: bool | None, here: Device) -> Handle:
        return _cross(wrap(native, context_of(here)), context_of(there), copy)

    return wrap(
        source.wrap_kernel(TRANSFER, transfer)(x._native, target.device, copy, source.device),
        target,
        same_kind(x),
    )


def _cross(x: Array, target: Context, copy: bool | None) -> Handle:
    source, native = x._ctx, x._native
    here, there = source.device, target.device
    if here.backend == there.backend:
        _check_copy_allowed(copy, source, target)
        record(source if target.on_host else target, "to_host" if target.on_host else "to_device", x.nbytes)
        return target.ops.move(native, target.place)

    check_detached(x, there)
    if here.kind == there.kind == "cuda":
        # Never through the host. The importing library passes its stream, so the order of work holds.
        if not source.ops.can_export(native):
            _check_copy_allowed(copy, source, target)
            native = source.ops.copy(native)
        neighbour = context_of(get_device(f"{there.backend}:cuda:{here.index}"))
        shared = source.wrap_kernel(primitive_of(Primitives.from_dlpack), neighbour.ops.from_dlpack)(
            source.ops.stop_gradient(native)
        )
        return convert(wrap(shared, neighbour), None, target, copy)._native

    if x.dtype is dt.bfloat16:
        _check_copy_allowed(copy, source, target)
        return target.cast(_cross(convert(x, dt.float32, source, None), target, None), x.dtype)
    shares = source.on_host and target.on_host and source.ops.can_share_with_numpy(native)
    if not shares:
        _check_copy_allowed(copy, source, target)
    host = download(x)
    if shares and not target.ops.can_share(host):
        _check_copy_allowed(copy, source, target)
        shares = False
    return upload(host.copy("K") if copy and shares else host, target)._native


def _check_copy_allowed(copy: bool | None, source: Context, target: Context) -> None:
    if copy is False:
        raise ValueError(
            f"this array cannot go from {source.device} to {target.device} without a copy. "
            "Leave out copy=False."
        )
