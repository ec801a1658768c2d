"""CuPy: its devices, and how to recognize its arrays. Importing this module does not import CuPy."""

from __future__ import annotations

from typing import Any

from anyxp_devices import NUMPY_CPU, Backend, Device

from ..base import Ops


class CupyBackend(Backend):
    name = library = "cupy"
    priority = 20
    kinds = ("cuda",)
    remedy = "pip install cupy-cuda12x"
    oldest = "14.2"

    def count(self, kind: str) -> int:
        return int(self.load().cuda.runtime.getDeviceCount())

    def is_array_type(self, cls: type) -> bool:
        return issubclass(cls, self.load().ndarray)

    def device_of(self, array: Any) -> Device:
        return Device(self.name, "cuda", array.device.id)

    def native_device(self, device: Device) -> Any:
        return self.load().cuda.Device(device.index)

    def from_native_device(self, obj: Any) -> Device | None:
        if not isinstance(obj, self.load().cuda.Device):
            return None
        # CuPy accepts Device(-1), which old programs use for the CPU.
        return NUMPY_CPU if obj.id < 0 else Device(self.name, "cuda", obj.id)

    def memory(self, device: Device) -> tuple[int, int]:
        free, total = device.native.mem_info
        return free, total

    def empty_cache(self, device: Device) -> None:
        with device.native:
            self.load().get_default_memory_pool().free_all_blocks()

    def synchronize(self, device: Device) -> None:
        device.native.synchronize()

    def operations(self) -> Ops:
        from .ops import CupyOps

        return CupyOps()
