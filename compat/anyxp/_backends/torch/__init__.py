"""PyTorch: its devices, and how to recognize its tensors. Importing this module does not import Torch."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Backend, Device, DeviceError

from ..base import Ops

_CPU = Device("torch", "cpu")


class TorchBackend(Backend):
    name = library = "torch"
    priority = 10
    kinds = ("cpu", "cuda", "mps")
    remedy = "pip install torch"
    oldest = "2.6"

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
        return _CPU if array.is_cpu else self._convert(array.device)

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

    def cuda_interface(self, array: Any) -> dict[str, Any] | None:
        """Torch's own has no stream, and ignores a lazy conjugate or sign."""
        if array.is_conj() or array.is_neg():
            return None
        stream = self.load().cuda.current_stream(array.device).cuda_stream or 1  # 1 is the default stream
        return {**array.detach().__cuda_array_interface__, "stream": stream, "version": 3}

    def from_cuda_interface(self, obj: Any) -> Any:
        """Torch ignores the stream, has no negative strides, and copies if it has a default device."""
        torch, interface = self.load(), obj.__cuda_array_interface__
        if min(interface["strides"] or (0,)) < 0:
            return None
        tensor = torch.as_tensor(obj)
        if tensor.numel() and tensor.data_ptr() != interface["data"][0]:
            return None
        if tensor.numel() and interface["stream"] is not None:
            torch.cuda.synchronize(tensor.device)
        return tensor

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

    def operations(self) -> Ops:
        from .ops import TorchOps

        return TorchOps()
