"""The inspection API."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Device, DeviceSpec, get_backend

from .._core.context import Context
from .._core.placement import context_for, context_of
from .._rules import dtypes as dt
from .._rules.dtypes import DType
from .._rules.promotion import complex_of
from .data_types import isdtype


class Info:
    """What a namespace can do, and with which devices and dtypes."""

    def __init__(self, device: Device | None = None) -> None:
        self._device = device

    def _context(self, device: DeviceSpec = None) -> Context:
        return context_for(self._device if device is None else device)

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard the default device has."""
        return self._context().capabilities()

    def default_device(self) -> Device:
        """Return the device of new arrays."""
        return self._context().device

    def default_dtypes(self, *, device: DeviceSpec = None) -> dict[str, DType]:
        """Return the dtypes that Python values and indices get on a device, under the current policy."""
        defaults = self._context(device).defaults
        return {
            "real floating": defaults.floating(),
            "complex floating": complex_of(defaults.floating()),
            "integral": defaults.integer,
            "indexing": defaults.integer,
        }

    def devices(self) -> tuple[Device, ...]:
        """Return the default device, and the others of its backend that can take any of its arrays."""
        ctx = self._context()
        return tuple(
            device
            for device in get_backend(ctx.device.backend).devices
            if ctx.natives.keys() <= context_of(device).natives.keys()
        )

    def dtypes(
        self, *, device: DeviceSpec = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return the standard's dtypes that a device has, by name: all, or those of some kinds."""
        present = self._context(device).natives
        return {d.name: d for d in dt.STANDARD if d in present and (kind is None or isdtype(d, kind))}


def __array_namespace_info__() -> Info:
    """Return the object that describes this namespace's capabilities, devices and dtypes."""
    return Info()
