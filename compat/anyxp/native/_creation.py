"""Device specs and the dtype policy in a native namespace."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from anyxp_devices import (
    DEFAULT_DEVICE,
    Device,
    DeviceError,
    DeviceUnavailableError,
    get_backend,
    get_device,
    is_tracing,
)

from .._backends.base import Kernel, Ops
from .._core.python_data import leaf_types
from .._rules import dtypes as dt
from .._rules.policy import POLICY
from .._rules.promotion import complex_of

_KEYWORDS = frozenset(
    ("dtype", "device", "copy", "k", "d", "endpoint", "fill_value", "shape", "num", "stop", "step")
)
_POSITIONAL = {"arange": 3, "linspace": 3, "eye": 2, "full": 2, "full_like": 2, "astype": 2}
_FOLLOW_THEIR_INPUT = ("astype", "empty_like", "from_dlpack", "full_like", "ones_like", "zeros_like")
TAKE_A_DEVICE = (
    "arange",
    "asarray",
    "empty",
    "eye",
    "full",
    "linspace",
    "ones",
    "zeros",
    *_FOLLOW_THEIR_INPUT,
)
_MOST_SPECS = 64
_NUMBERS = {bool, int, float, complex}


def native_device(ops: Ops, backend: str, spec: Any) -> Any:
    """Return the library's own device for a spec. Its other devices, such as "meta", pass through."""
    try:
        device = get_device(spec, backend=backend)
        place = device.native  # for a CPU, the first of the several that a library may have
        return (
            spec if type(spec) is type(place) is not str and place != spec and device.kind == "cpu" else place
        )
    except DeviceError as error:
        if isinstance(error, DeviceUnavailableError) or not ops.knows_device(spec):
            raise
        return spec


class Creation:
    """Wraps the functions that take `device=`."""

    def __init__(self, ops: Ops, backend: str) -> None:
        self.ops = ops
        self.backend = backend
        self.natives = ops.dtypes()
        self._first = Device(backend, get_backend(backend).kinds[0])
        self._places: dict[str, Any] = {}
        self._by_spec: dict[type, dict[Any, Any]] = {}
        """The library's device for each spec so far. The class comes first, because `True == 1`."""

    def place(self, spec: Any) -> Any:
        """Return the library's device for `device=`. None is the default device's place, if it has it."""
        if spec is not None:
            return self._place_of(spec)
        default = DEFAULT_DEVICE.get()
        if default is None:
            return None
        if default.name not in self._places:
            self._places[default.name] = self._same_place(default)
        return self._places[default.name]

    def _place_of(self, spec: Any) -> Any:
        place = native_device(self.ops, self.backend, spec)
        # One of the library's own objects may mean "the current GPU", and then differs from its place.
        is_fixed = type(spec) in (str, int, Device) or (isinstance(spec, Hashable) and spec == place)
        if is_fixed and not is_tracing():
            known = self._by_spec.setdefault(type(spec), {})
            if len(known) < _MOST_SPECS:
                known[spec] = place
        return place

    def _same_place(self, default: Device) -> Any:
        if default.kind not in get_backend(self.backend).kinds:
            return None
        device = Device(self.backend, default.kind, default.index)
        return device.native if device in get_backend(self.backend).find(default.kind)[0] else None

    def floating(self, policy: dt.DType, place: Any, is_complex: bool = False) -> Any:
        """Return the library's dtype for the policy on a device."""
        if policy is dt.float64 and self.ops.lacks_float64(place):
            policy = dt.float32
        return self.native_dtype(complex_of(policy) if is_complex else policy)

    def native_dtype(self, dtype: dt.DType) -> Any:
        if dtype not in (self.ops.dtypes(self._first) if self.ops.dtypes_vary else self.natives):
            raise TypeError(f"{self.backend} has no {dtype}. {self.ops.dtype_remedy(dtype)}")
        return self.natives[dtype]

    def bind(self, name: str, ours: Kernel, theirs: Kernel) -> Kernel:
        """Return the function `name`, with device specs and the policy applied."""
        ours, theirs = self.ops.follow_operands(ours), self.ops.follow_operands(theirs)
        is_fresh = name not in _FOLLOW_THEIR_INPUT
        positional = _POSITIONAL.get(name, 1)
        passes_through = self.ops.array_type if name == "asarray" else None
        devices, dtypes, by_spec, is_compiling = DEFAULT_DEVICE, POLICY, self._by_spec, self.ops.is_compiling

        def function(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                if passes_through and len(args) == 1 and type(args[0]) is passes_through:
                    return args[0]
                if not (devices.may_be_set or devices.open_blocks or dtypes.may_be_set or dtypes.open_blocks):
                    return ours(args[0]) if len(args) == 1 else ours(*args)
            if (spec := kwargs.get("device")) is not None:
                known = None if is_compiling and is_compiling() else by_spec.get(type(spec))
                kwargs["device"] = (known and known.get(spec)) or self.place(spec)
            elif (
                is_fresh
                and devices.get() is not None
                and not (name == "asarray" and hasattr(args[0], "device"))
            ):
                kwargs["device"] = self.place(None)
            dtype = kwargs.get("dtype")
            is_set = dtypes.may_be_set or dtypes.open_blocks
            if dtype is None and is_set and is_fresh and (policy := dtypes.get()) is not None:
                types = _deciding_types(name, args, kwargs)
                if len(args) <= positional and types <= _NUMBERS and not types.isdisjoint((float, complex)):
                    kwargs["dtype"] = self.floating(policy, kwargs.get("device"), complex in types)
            if not kwargs:
                return ours(*args)
            if type(dtype) is dt.DType:
                kwargs["dtype"] = self.native_dtype(dtype)
            return (ours if _KEYWORDS.issuperset(kwargs) else theirs)(*args, **kwargs)

        def of_an_array(x: Any, /, *args: Any, **kwargs: Any) -> Any:
            if kwargs:
                return function(x, *args, **kwargs)
            return ours(x, *args) if args else ours(x)

        bound = function if is_fresh else of_an_array
        bound.__doc__ = (
            f"The standard's `{name}`, with device specs, the dtype policy and the library's keywords."
        )
        bound.__wrapped__ = theirs  # type: ignore[attr-defined]
        return bound


def _deciding_types(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> set[type]:
    """Return the types of the values from which a function infers its dtype."""
    if name == "asarray":
        return leaf_types(args[0]) or {float}
    if name == "full":
        return {type(args[1] if len(args) > 1 else kwargs.get("fill_value"))}
    if name == "arange":
        return {type(value) for value in (*args, kwargs.get("stop"), kwargs.get("step")) if value is not None}
    return {float, *[complex for value in args[:2] if name == "linspace" and isinstance(value, complex)]}
