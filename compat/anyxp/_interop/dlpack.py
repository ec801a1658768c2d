"""DLPack, in both directions."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, DeviceSpec, get_device

from .._core.adoption import adopt
from .._core.array import Array, is_read_by_copy, with_buffer, wrap
from .._core.interpreters import cannot_replay
from .._core.moves import check_detached, convert, upload
from .._core.placement import context_for, context_of
from .._core.transfer_counts import record

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13  # DLPack's device types


def export(x: Array, stream: object, max_version: Any, dl_device: Any, copy: bool | None) -> Any:
    """Implement `Array.__dlpack__`."""
    ctx, native = x._ctx, with_buffer(x)
    check_detached(x, "another library", BufferError)
    here = ctx.ops.dlpack_device(native)
    # Torch, for one, aborts the process on a negative stride.
    if is_read_by_copy(x) or not ctx.ops.can_export(native):
        if copy is False:
            raise BufferError("a reversed, byte-swapped or conjugated view is exported as a copy. Allow one.")
        native, copy = ctx.ops.cast(native, ctx.natives[x.dtype]), None
    if (dl_device or here)[0] == _CPU:
        record(ctx, "to_host", x.nbytes)
    options = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
    return ctx.ops.export(native, **{key: value for key, value in options.items() if value is not None})


def from_dlpack(x: object, /, *, device: DeviceSpec = None, copy: bool | None = None) -> Array:
    """Take an array from any library that speaks DLPack, sharing its memory where that is safe."""
    cannot_replay("it takes an array from another library")
    array = x if type(x) is Array else adopt(x)
    if array is None:
        array, home = _import(x, device is not None and get_device(device).kind == "cpu", copy)
        device = home if device is None else device
    return convert(array, None, array._ctx if device is None else context_for(device), copy)


def _import(x: Any, is_for_a_cpu: bool, copy: bool | None) -> tuple[Array, DeviceSpec]:
    """Return a foreign array wrapped, and the device where it belongs if none is given."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"a {type(x).__name__} object has no __dlpack__ method. Use xp.asarray.")
    kind, index = x.__dlpack_device__()
    if kind in (_CPU, _PINNED):
        return upload(np.from_dlpack(x), context_of(NUMPY_CPU)), get_device("cpu")
    if is_for_a_cpu:  # its own library does the download, so that none of ours needs the GPU
        return upload(np.from_dlpack(x, device="cpu", copy=copy), context_of(NUMPY_CPU)), None
    if kind not in (_CUDA, _MANAGED):
        raise BufferError(f"DLPack device type {int(kind)} is not supported. Move the array to a CPU first.")
    ctx = context_for(f"cuda:{index}")
    return wrap(ctx.ops.from_dlpack(x), ctx), ctx.device
