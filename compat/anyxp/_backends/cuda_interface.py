"""Taking another library's GPU array through the CUDA Array Interface, up to its version 3."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from anyxp_devices import Device, DeviceUnavailableError, backends

from .._rules.dtypes import as_dtype
from .._rules.unsupported import unsupported

_VERSION = 3


class _Checked:
    """An interface that any backend can take. It keeps the owner of the memory alive."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        name, dtype = type(owner).__name__, np.dtype(interface["typestr"])
        shape, strides = tuple(map(int, interface["shape"])), interface.get("strides")
        pointer, self.is_read_only = interface["data"]
        if interface["version"] > _VERSION:
            raise unsupported(
                f"a {name} has version {interface['version']} of the CUDA Array Interface, and anyxp knows "
                f"{_VERSION}. Use xp.from_dlpack."
            )
        if interface.get("mask") is not None:
            raise unsupported(f"this {name} has a mask, which an array lacks. Fill in the missing values.")
        if interface.get("stream") == 0:
            raise ValueError(f"this {name} gives the stream 0, which the CUDA Array Interface forbids.")
        as_dtype(dtype)  # refuses records, text and dates
        if not dtype.isnative or any(step % dtype.itemsize for step in (pointer or 0, *(strides or ()))):
            raise unsupported(f"this {name} is byte-swapped or misaligned. Copy it in its own library first.")
        is_empty = not math.prod(shape)
        self.owner = owner
        self.__cuda_array_interface__ = {
            "shape": shape,
            "typestr": dtype.str,
            "data": (0 if is_empty else int(pointer), False),
            "strides": None if strides is None or is_empty else tuple(map(int, strides)),
            "stream": interface.get("stream"),
            "version": _VERSION,
        }


def from_cuda_interface(obj: Any, target: Device | None, copy: bool | None) -> tuple[Any, bool] | None:
    """Return a native array on the memory of `obj`, and whether it must be copied before any use.

    The library is that of `target` if that can, and else the first that can. Return None for an object
    without the interface, or if a CPU is asked for and only the object's own library can reach the GPU.
    """
    interface = getattr(obj, "__cuda_array_interface__", None)
    if interface is None:
        return None
    checked, name = _Checked(obj, interface), type(obj).__name__
    if checked.is_read_only and copy is False:
        raise ValueError(f"this {name} is read-only, which no array on a GPU can be. Leave out copy=False.")
    reasons = []
    for backend in sorted(backends(), key=lambda backend: target is None or backend.name != target.backend):
        if "cuda" in backend.kinds:
            found, reason = backend.find("cuda")
            if found and (native := backend.from_cuda_interface(checked)) is not None:
                return native, bool(checked.is_read_only)
            reasons.append(f"{backend.name}: {reason or 'cannot share this memory'}")
    if target is not None and target.kind == "cpu" and copy is not False and hasattr(obj, "__array__"):
        return None
    raise DeviceUnavailableError(
        f"this {name} is on a GPU, and no library here can take it ({'; '.join(reasons)}). "
        "Install CuPy, or have its own library bring it to the host."
    )
