"""Constants that are uploaded once."""

from __future__ import annotations

import threading
from typing import Any

from anyxp_devices import NUMPY_CPU, DeviceSpec

from . import _conversion, _moves
from . import _dtypes as dt
from ._array import Array, ArrayLike, wrap
from ._context import Context, context_for, context_of
from ._dtypes import DType, DTypeLike, as_dtype
from ._operands import as_array
from ._policy import using_dtype
from ._promotion import complex_of
from ._reading import values as host_values


class Constant:
    """Values that go to each device once per dtype, such as a filter's weights.

    Every result is a fresh copy made on the device, so it can be written to.
    """

    __module__ = "anyxp"

    def __init__(self, values: ArrayLike) -> None:
        host = context_of(NUMPY_CPU)
        array = values if type(values) is Array else _conversion.adopt(values)
        self._dtype = None if array is None else array.dtype  # None follows the policy
        if array is None:
            with using_dtype(dt.float64):
                array = _conversion.from_data(values, None, None, near=host)
        _moves.check_detached(array, "a Constant")
        self._values = wrap(host_values(array).copy(), host)
        self._uploads: dict[tuple[Context, DType], Array] = {}
        self._lock = threading.Lock()

    def on(self, device: DeviceSpec, dtype: DTypeLike = None) -> Array:
        """Return the values on a device: in `dtype`, or else as `asarray` would type them."""
        ctx = context_for(device)
        return self._copy(ctx, self._own_dtype(ctx) if dtype is None else as_dtype(dtype))

    def like(self, x: ArrayLike) -> Array:
        """Return the values on the device of `x` and in its dtype, unless that would lower their kind."""
        array = as_array(x)
        own, dtype = self._own_dtype(array._ctx), array.dtype
        if dt.lowers_kind(own, dtype):
            dtype = complex_of(dtype) if dtype.kind == "f" else own
        return self._copy(array._ctx, dtype)

    def _own_dtype(self, ctx: Context) -> DType:
        example = {"b": False, "i": 0, "f": 0.0, "c": 0j}.get(self._values.dtype.kind)
        return self._dtype or (self._values.dtype if example is None else ctx.defaults.of_scalar(example))

    def _copy(self, ctx: Context, dtype: DType) -> Array:
        if (ctx, dtype) not in self._uploads:
            with self._lock:
                if (ctx, dtype) not in self._uploads:
                    if dtype in dt.RANGE and self._values.dtype in dt.RANGE and self._values.size:
                        for extreme in (self._values.min(), self._values.max()):
                            dt.check_range(int(extreme), dtype)
                    uploaded = _moves.convert(self._values, dtype, ctx, None)
                    if ctx.is_lazy and not ctx.library.has_values(uploaded._native):
                        return uploaded.copy()  # it may belong to a trace that will end
                    self._uploads[ctx, dtype] = uploaded
        return self._uploads[ctx, dtype].copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (0,), {"_values": self._values, "_dtype": self._dtype}

    def __repr__(self) -> str:
        return f"<Constant of shape {self._values.shape}>"
