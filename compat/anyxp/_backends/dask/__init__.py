"""Dask, as a plug-in. Importing this module does not import Dask."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Backend, Device


class DaskBackend(Backend):
    name = "dask"
    library = "dask.array"
    automatic = False
    remedy = 'pip install "anyxp[dask]"'
    oldest = "2025.3"

    def is_array_type(self, cls: type) -> bool:
        return issubclass(cls, self.load().Array)

    def native_device(self, device: Device) -> Any:
        return "cpu"

    def operations(self) -> Any:
        from .ops import DaskOps

        return DaskOps()
