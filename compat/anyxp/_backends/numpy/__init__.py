"""NumPy: how to recognize its arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, Backend, Device

from ..base import Ops


class NumpyBackend(Backend):
    name = library = "numpy"
    priority = 30

    def is_array_type(self, cls: type) -> bool:
        return issubclass(cls, np.ndarray)

    def device_of(self, array: Any) -> Device:
        return NUMPY_CPU

    def native_device(self, device: Device) -> Any:
        return "cpu"

    def operations(self) -> Ops:
        from .ops import NumpyOps

        return NumpyOps()
