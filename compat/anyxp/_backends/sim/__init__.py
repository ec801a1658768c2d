"""The simulated accelerator's devices."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Backend, Device, SimArray

from ..base import Ops


class SimBackend(Backend):
    name = "sim"
    library = "numpy"
    kinds = ("sim",)
    automatic = False
    has_namespace = False

    def count(self, kind: str) -> int:
        return 3

    def is_array_type(self, cls: type) -> bool:
        return cls is SimArray

    def device_of(self, array: SimArray) -> Device:
        return array.device

    def native_device(self, device: Device) -> Any:
        return device

    def operations(self) -> Ops:
        from .ops import SimOps

        return SimOps()
