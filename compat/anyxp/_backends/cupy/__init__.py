"""CuPy: its devices, and how to recognize its arrays. Importing this module does not import CuPy."""

from __future__ import annotations

from typing import Any

from anyxp_devices import NUMPY_CPU, Backend, Device

from ..base import Ops


class CupyBackend(Backend):
    name = library = "cupy"
    priority = 20
    kinds = ("cuda",)
    remedy = 'pip install "anyxp[cuda12]" or "anyxp[cuda13]"'
    oldest = "14.1"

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

    def cuda_interface(self, array: Any) -> dict[str, Any] | None:
        with array.device:  # CuPy gives the current stream of the current GPU
            return super().cuda_interface(array)

    def from_cuda_interface(self, obj: Any) -> Any:
        cupy, pointer = self.load(), obj.__cuda_array_interface__["data"][0]
        runtime = cupy.cuda.runtime
        index = runtime.pointerGetAttributes(pointer).device if pointer else runtime.getDevice()
        if index < 0:
            raise ValueError("this __cuda_array_interface__ points to memory that no GPU can reach.")
        with cupy.cuda.Device(index):  # or CuPy would copy it to the current GPU
            return cupy.asarray(obj)

    def operations(self) -> Ops:
        from .ops import CupyOps

        return CupyOps()
