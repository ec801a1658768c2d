"""Constants that are uploaded once."""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary

from anyxp_devices import NUMPY_CPU, DeviceSpec, Shelf, fork_safe_lock, get_device, untraced

from .._core.adoption import adopt
from .._core.array import Array, ArrayLike, lifted, wrap
from .._core.context import Context
from .._core.interpreters import is_recording
from .._core.moves import check_detached, convert, upload
from .._core.operands import as_array
from .._core.placement import context_for, context_of
from .._core.python_data import from_data
from .._core.reading import read_values
from .._core.substitutes import COMPOSITE
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.policy import using_dtype
from .._rules.promotion import complex_of

_lock = fork_safe_lock()
_by_name: WeakValueDictionary[str, Constant] = WeakValueDictionary()
"""Torch 2.10 passes only plain values to an `untraced` function."""


class Constant:
    """Values that go to each device once per dtype, such as a filter's weights.

    Every result is a fresh copy made on the device, so it can be written to.
    """

    def __init__(self, values: ArrayLike) -> None:
        host = context_of(NUMPY_CPU)
        array = values if type(values) is Array else adopt(values)
        self._dtype = None if array is None else array.dtype  # None follows the policy
        if array is None:
            with using_dtype(dt.float64):
                array = from_data(values, None, None, near=host)
        check_detached(array, "a Constant")
        self._values = upload(read_values(array).copy(), host)
        self._own, self._uploads = self._values.dtype, Shelf()  # a compiler cannot ask NumPy for the dtype
        self._name = str(id(self))
        _by_name[self._name] = self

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
        example = {"b": False, "i": 0, "f": 0.0, "c": 0j}.get(self._own.kind)
        return self._dtype or (self._own if example is None else ctx.defaults.of_scalar(example))

    def _copy(self, ctx: Context, dtype: DType) -> Array:
        key, own = ctx.device.name + dtype.name, ctx.plain
        if is_recording():
            return wrap(ctx.wrap_kernel(COMPOSITE, lambda: self._copy(own, dtype)._native)(), ctx)
        _keep(self._name, ctx.device.name, dtype.name, key)
        uploaded = getattr(self._uploads, key, None)
        return lifted(self._upload(own, dtype) if uploaded is None else uploaded, ctx).copy()

    def _upload(self, ctx: Context, dtype: DType) -> Array:
        if dtype in dt.RANGE and self._values.dtype in dt.RANGE and self._values.size:
            for extreme in (self._values.min(), self._values.max()):
                dt.check_range(int(extreme), dtype)
        return convert(self._values, dtype, ctx, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (0,), {"_values": self._values, "_dtype": self._dtype}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _own=state["_values"].dtype)

    def __repr__(self) -> str:
        return f"<Constant of shape {self._values.shape}>"


@untraced
def _keep(name: str, device: str, dtype: str, key: str) -> None:
    """Upload the values once, unless the result has none: it may then belong to a trace that will end."""
    constant = _by_name[name]
    if not hasattr(constant._uploads, key):
        ctx = context_of(get_device(device))
        with _lock:
            if not hasattr(constant._uploads, key):
                uploaded = constant._upload(ctx, dt.BY_NAME[dtype])
                if ctx.ops.has_values(uploaded._native):
                    setattr(constant._uploads, key, uploaded)
