"""The simulated accelerator: NumPy's arithmetic, in memory that the host cannot reach."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Device, SimArray

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..base import Native
from ..engines import Engine
from ..numpy.ops import NumpyOps


class SimOps(NumpyOps):
    scalar_types = frozenset()
    checks_on_device = True

    def dtypes(self, device: Any = None) -> dict[DType, Any]:
        lacking = (dt.float64, dt.complex128) if device is not None and device.index == 2 else ()
        return {dtype: native for dtype, native in dt.NUMPY.items() if dtype not in lacking}

    def engine(self) -> Engine:
        from ..numpy.engine import BlockEngine

        return BlockEngine(self)

    def membership_test(self, device: Device) -> None:
        return None

    def substitute(self, name: str) -> None:
        """Every composite runs as it is written, so that its transfers are counted."""

    def adopt(self, x: SimArray) -> Native:
        return x._memory

    def expose(self, x: Native, device: Device) -> SimArray:
        return SimArray(x, device)

    def to_numpy(self, x: Native) -> Any:
        return x.copy("K")

    def from_numpy(self, x: Any, place: Any) -> Native:
        return x.astype(x.dtype.newbyteorder("="), subok=False)

    def move(self, x: Native, place: Any) -> Native:
        return x.copy("K")
