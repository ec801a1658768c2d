"""Everything that a call needs to know about one device, worked out once."""

from __future__ import annotations

import threading
from types import SimpleNamespace
from typing import Any

import numpy as np

from anyxp_devices import Device, DeviceSpec, Once, get_default_device, get_device, read_thread_variable

from . import _dtypes as dt
from ._backends import ops_for
from ._backends.base import Kernel, Native, Ops
from ._dtypes import DType, DTypeLike, as_dtype
from ._names import BINARY, CREATION, ELEMENTWISE, EXTRAS, FFT, IN_PLACE, LINALG, STRUCTURAL
from ._promotion import Defaults

_HOOKS = ("cast", "copy", "scalar", "item", "getitem", "setitem", "to_numpy", "from_numpy", "move", "export")
_Table = dict[str, dict[Any, Kernel]]


class Context:
    """One device's dtypes and functions. There is one per device, so `is` compares devices."""

    def __init__(self, device: Device) -> None:
        library = ops_for(device.backend)
        self.device = device
        self.library = library
        self.place = library.place(device)
        self.on_host = device.kind == "cpu"
        self.array_type = library.array_type

        self.natives = library.dtypes(device)
        self.dtypes = {native: dtype for dtype, native in self.natives.items()}
        for native, dtype in list(self.dtypes.items()):
            if isinstance(native, np.dtype):
                self.dtypes[native.newbyteorder()] = dtype
        self.defaults = Defaults(
            dt.float64 if dt.float64 in self.natives else dt.float32,
            dt.int64 if dt.int64 in self.natives else dt.int32,
        )
        self.floating = self._natives_of("fc")
        self.numeric = self._natives_of("iufc")
        self.full_precision = self.floating - {self.natives.get(half) for half in dt.HALVES}

        self.ops: Any = SimpleNamespace()
        """The library's functions, each running on this device and raising NumPy's exception types."""
        for name in (*CREATION, *STRUCTURAL, *LINALG, *FFT, *EXTRAS, *_HOOKS):
            setattr(self.ops, name, _translating(library.guard(getattr(library, name), device), library))

        # By function name and native dtype. One look-up validates the dtype and picks any correction.
        self.kernels = self._table(ELEMENTWISE, library.kernel)
        self.scalar_kernels = self._table(BINARY, library.scalar_kernel)
        self.inplace_kernels = self._table(IN_PLACE, library.inplace_kernel)

    def _natives_of(self, kinds: str) -> frozenset[Any]:
        return frozenset(native for dtype, native in self.natives.items() if dtype.kind in kinds)

    def _table(self, names: Any, find: Any) -> _Table:
        return {
            name: {
                native: self.library.guard(kernel, self.device)
                for dtype, native in self.natives.items()
                if dtype.kind in ELEMENTWISE[name][0] and (kernel := find(name, dtype)) is not None
            }
            for name in names
        }

    def native_dtype(self, spec: DTypeLike) -> Any:
        """Return the library's own dtype, or raise if this device lacks it."""
        dtype = spec if type(spec) is DType else as_dtype(spec)
        try:
            return self.natives[dtype]
        except KeyError:
            raise TypeError(f"{self.device} has no {dtype}. {self.library.dtype_remedy(dtype)}") from None

    def cast(self, x: Native, dtype: DType) -> Native:
        """Return a native array in this dtype: itself if it is already."""
        if self.dtypes[x.dtype] is dtype:
            return x
        return self.ops.cast(x, self.native_dtype(dtype))


def _translating(function: Kernel, library: Ops) -> Kernel:
    if type(library).translate is Ops.translate:
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            reraise(error, library)

    return call


def reraise(error: Exception, library: Ops) -> Any:
    """Raise a library's exception as the type that NumPy would raise."""
    translated = library.translate(error)
    if translated is error:
        raise error
    raise translated from error


def _build(name: str) -> Context:
    from ._trees import register_array

    read_thread_variable()
    ctx = Context(get_device(name))  # outside the lock, because it imports
    with _lock:
        if ctx.device.backend not in _registered:
            register_array(ctx.library)
            _registered.add(ctx.device.backend)
    return ctx


_lock = threading.Lock()
_registered: set[str] = set()
_built = Once(_build)
_contexts: dict[str, Context] = {}
"""A quicker way to what `_built` holds."""


def context_of(device: Device) -> Context:
    """Return the context of a device that exists."""
    ctx = _contexts.get(device.name)
    if ctx is None:
        ctx = _contexts[device.name] = _built.get(device.name)
    return ctx


def context_for(spec: DeviceSpec) -> Context:
    """Return the context for a `device=` argument, where None means the default device."""
    if spec is None:
        spec = get_default_device()
    if type(spec) is Device and spec.name in _contexts:
        return _contexts[spec.name]
    return context_of(get_device(spec))
