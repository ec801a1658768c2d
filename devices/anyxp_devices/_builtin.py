"""The backends that ship with anyxp."""

from __future__ import annotations

from typing import Any

from ._backend import Backend
from ._device import Device
from ._errors import DeviceError

NUMPY_CPU = Device("numpy", "cpu")
_TORCH_CPU = Device("torch", "cpu")


class NumpyBackend(Backend):
    name = library = "numpy"
    priority = 30

    def is_array_type(self, cls: type) -> bool:
        import numpy

        return issubclass(cls, numpy.ndarray)

    def device_of(self, array: Any) -> Device:
        return NUMPY_CPU

    def native_device(self, device: Device) -> Any:
        return "cpu"


class TorchBackend(Backend):
    name = library = "torch"
    priority = 10
    kinds = ("cpu", "cuda", "mps")
    remedy = "pip install torch"

    def count(self, kind: str) -> int:
        if kind == "cpu":
            return 1
        torch = self.load()
        if not getattr(torch.backends, kind).is_built():
            raise RuntimeError(f"built without {kind.upper()}")
        accelerator = getattr(torch, kind)
        return int(accelerator.device_count()) if accelerator.is_available() else 0

    def is_array_type(self, cls: type) -> bool:
        import torch

        return issubclass(cls, torch.Tensor)

    def device_of(self, array: Any) -> Device:
        return _TORCH_CPU if array.is_cpu else self._convert(array.device)

    def native_device(self, device: Device) -> Any:
        return self.load().device(device.kind, device.index)

    def from_native_device(self, obj: object) -> Device | None:
        import torch

        return self._convert(obj) if isinstance(obj, torch.device) else None

    def memory(self, device: Device) -> tuple[int, int]:
        torch = self.load()
        if device.kind == "cuda":
            free, total = torch.cuda.mem_get_info(device.index)
        elif device.kind == "mps":
            total = torch.mps.recommended_max_memory()
            free = max(total - torch.mps.driver_allocated_memory(), 0)
        else:
            free, total = super().memory(device)
        return free, total

    def empty_cache(self, device: Device) -> None:
        if device.kind != "cpu":
            getattr(self.load(), device.kind).empty_cache()

    def synchronize(self, device: Device) -> None:
        if device.kind != "cpu":
            self.load().accelerator.synchronize(device.native)

    def get_num_threads(self) -> int:
        return int(self.load().get_num_threads())

    def set_num_threads(self, count: int) -> None:
        self.load().set_num_threads(count)

    def _convert(self, native: Any) -> Device:
        if native.type not in self.kinds:
            raise DeviceError(f'Torch\'s "{native.type}" device is not supported. Use cpu, cuda or mps.')
        index = native.index
        if index is None and native.type == "cuda" and self.find("cuda")[0]:
            index = self.load().cuda.current_device()  # Torch's own meaning of a bare "cuda"
        return Device(self.name, native.type, index)


class CupyBackend(Backend):
    name = library = "cupy"
    priority = 20
    kinds = ("cuda",)
    remedy = "pip install cupy-cuda12x"

    def count(self, kind: str) -> int:
        cupy = self.load()
        if tuple(map(int, cupy.__version__.split(".")[:2])) < (14, 2):
            raise RuntimeError(f"version {cupy.__version__} is too old; upgrade to 14.2 or later")
        return int(cupy.cuda.runtime.getDeviceCount())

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


class SimArray:
    """The native array of a simulated device: a handle whose values the host cannot read."""

    __slots__ = ("_memory", "device")

    def __init__(self, memory: Any, device: Device) -> None:
        self._memory = memory
        self.device = device

    @property
    def shape(self) -> Any:
        return self._memory.shape

    @property
    def dtype(self) -> Any:
        return self._memory.dtype

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise TypeError(f"NumPy cannot read an array on {self.device}. Fetch it with xp.to_numpy(x).")

    def __repr__(self) -> str:
        return f"<SimArray shape={self.shape} dtype={self.dtype} on {self.device}>"


class SimBackend(Backend):
    name = "sim"
    library = "numpy"
    kinds = ("sim",)
    automatic = False

    def count(self, kind: str) -> int:
        return 3

    def is_array_type(self, cls: type) -> bool:
        return cls is SimArray

    def device_of(self, array: SimArray) -> Device:
        return array.device

    def native_device(self, device: Device) -> Any:
        return device
