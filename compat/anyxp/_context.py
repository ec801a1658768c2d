"""Everything that a call needs to know about one device, worked out once."""

from __future__ import annotations

import threading
from typing import Any, NoReturn

import numpy as np

from anyxp_devices import (
    DEFAULT_DEVICE,
    Device,
    DeviceSpec,
    Once,
    get_default_device,
    get_device,
    read_thread_variable,
    resolved,
)

from . import _dtypes as dt
from ._backends import ops_for
from ._backends.base import Kernel, Native, Ops
from ._dtypes import DType, DTypeLike, as_dtype
from ._names import BINARY, CREATION, ELEMENTWISE, EXTRAS, FFT, IN_PLACE, LINALG, STRUCTURAL
from ._promotion import Defaults

_HOOKS = ("cast", "copy", "scalar", "item", "getitem", "setitem", "to_numpy", "from_numpy", "move", "export")
_Table = dict[str, dict[Any, Any]]


class _Functions:
    """A device's functions by name. Slots are the quickest attributes to read."""

    __slots__ = (*CREATION, *STRUCTURAL, *LINALG, *FFT, *EXTRAS, *_HOOKS)


def _present(natives: dict[DType, Any]) -> tuple[dict[DType, Any], Defaults, frozenset[Any]]:
    """Return a device's dtypes, its defaults, and the native dtypes that index without a cast."""
    defaults = Defaults(
        dt.float64 if dt.float64 in natives else dt.float32, dt.int64 if dt.int64 in natives else dt.int32
    )
    return natives, defaults, frozenset((natives[dt.bool], natives[defaults.integer]))


class Context:
    """One device's dtypes and functions. There is one per device, so `is` compares devices."""

    def __init__(self, device: Device) -> None:
        library = ops_for(device.backend)
        self.device = device
        self.library = library
        self.place = library.place(device)
        self.on_host = device.kind == "cpu"
        self.array_type = library.array_type
        self.box = library.box

        self.is_lazy = library.is_lazy
        self._possible = library.dtypes(None if library.dtypes_vary else device)
        if not library.dtypes_vary:
            self.natives, self.defaults, self.index_dtypes = _present(self._possible)
        self.dtypes = {native: dtype for dtype, native in self._possible.items()}
        for native, dtype in list(self.dtypes.items()):
            if isinstance(native, np.dtype):
                self.dtypes[native.newbyteorder()] = dtype
        self.floating = self._natives_of("fc")
        self.numeric = self._natives_of("iufc")
        self.full_precision = self.floating - {self._possible.get(half) for half in dt.HALVES}

        self.bare: Any = _Functions()
        """The library's functions, each running on this device. Their callers `reraise`."""
        self.ops: Any = _Functions()
        """The same, raising NumPy's exception types by themselves."""
        for name in _Functions.__slots__:
            setattr(self.bare, name, library.guard(getattr(library, name), device))
            setattr(self.ops, name, _translating(getattr(self.bare, name), library))
        # By function name and native dtype. One look-up picks any correction, or gives None for a cast.
        self.kernels = self._table(ELEMENTWISE, library.kernel)
        self.scalar_kernels = self._table(BINARY, library.scalar_kernel)
        self.inplace_kernels = self._table(IN_PLACE, library.inplace_kernel)

    def _natives_of(self, kinds: str) -> frozenset[Any]:
        return frozenset(native for dtype, native in self._possible.items() if dtype.kind in kinds)

    def _table(self, names: Any, find: Any) -> _Table:
        table: _Table = {name: dict.fromkeys(self.dtypes) for name in names}
        for name, kernels in table.items():
            for dtype, native in self._possible.items():
                if dtype.kind in ELEMENTWISE[name][0] and (kernel := find(name, dtype)) is not None:
                    kernels[native] = self.library.guard(kernel, self.device)
        return table

    def native_dtype(self, spec: DTypeLike) -> Any:
        """Return the library's own dtype, or raise if this device lacks it."""
        dtype = spec if type(spec) is DType else as_dtype(spec)
        try:
            return self.natives[dtype]
        except KeyError:
            raise TypeError(f"{self.device} has no {dtype}. {self.library.dtype_remedy(dtype)}") from None

    def new_dtype(self, spec: DTypeLike) -> Any:
        """Return the library's own dtype for a `dtype=` argument, where None means the policy."""
        if spec is None:
            spec = self.defaults.floating()
        return self.natives[spec] if type(spec) is DType and spec in self.natives else self.native_dtype(spec)

    def cast(self, x: Native, dtype: DType) -> Native:
        """Return a native array in this dtype: itself if it is already."""
        if self.dtypes[x.dtype] is dtype:
            return x
        return self.ops.cast(x, self.native_dtype(dtype))


class _VaryingContext(Context):
    """For a library whose dtypes depend on a setting, which may change at any time and per thread."""

    @property
    def natives(self) -> dict[DType, Any]:  # type: ignore[override]
        return self.library.dtypes(self.device)

    @property
    def defaults(self) -> Defaults:  # type: ignore[override]
        return _present(self.natives)[1]

    @property
    def index_dtypes(self) -> frozenset[Any]:  # type: ignore[override]
        return _present(self.natives)[2]


def _translating(function: Kernel, library: Ops) -> Kernel:
    if type(library).translate is Ops.translate:
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs) if kwargs else function(*args)
        except Exception as error:
            reraise(error, library)

    return call


def reraise(error: Exception, library: Ops) -> NoReturn:
    """Raise a library's exception as the type that NumPy would raise."""
    translated = library.translate(error)
    if translated is error:
        raise error
    raise translated from error


def _build(name: str) -> Context:
    from ._trees import register_array

    read_thread_variable()
    device = get_device(name)
    kind = _VaryingContext if ops_for(device.backend).dtypes_vary else Context
    ctx = kind(device)  # outside the lock, because it imports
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
        is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
        spec = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    return (type(spec) is Device and _contexts.get(spec.name)) or context_of(get_device(spec))
