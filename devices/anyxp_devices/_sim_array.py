"""What stands for a native array on a simulated device."""

from __future__ import annotations

from typing import Any

from ._device import Device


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
