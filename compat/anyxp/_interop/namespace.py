"""`array_namespace`, and anyxp's names bound to one device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from anyxp_devices import Device, Once, backend_of_type, get_device

from .. import native
from .._core.array import Array
from .._core.context import Context
from .._core.operands import SCALARS, gather
from .._core.placement import context_for
from .._core.proxies import Proxy
from .._standard.inspection import Info
from . import scipy_protocol

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _check_version(api_version: str | None) -> None:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"unknown Array API version {api_version!r}. Use one of: {', '.join(API_VERSIONS)}.")


class BoundNamespace(ModuleType):
    """The names of `anyxp`, where those that make arrays from nothing default to one device."""

    _device: Device

    def __getattr__(self, name: str) -> Any:
        thing = getattr(sys.modules["anyxp"], name)
        return vars(self).setdefault(name, _bound_thing(self, thing, self._device))

    def __dir__(self) -> list[str]:
        return dir(sys.modules["anyxp"])

    def __repr__(self) -> str:
        return f"<namespace {self.__name__} on {self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return namespace_on, (str(self._device),)


def namespace_on(device: str) -> ModuleType:
    """Return the namespace bound to a device. Pickles name this function."""
    return bound_namespace(context_for(device), None)


def bound_namespace(ctx: Context, api_version: str | None) -> ModuleType:
    """Return the one namespace of a device."""
    _check_version(api_version)
    return _bound.get(ctx.device.name)


class _BoundSubmodule(ModuleType):
    _home: ModuleType

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._home, self.__name__.rpartition(".")[2])


class _SpecialForScipy(_BoundSubmodule):
    def __getattr__(self, name: str) -> Any:
        return scipy_protocol.on_native_arrays(name)


class _OnDevice:
    """A creation function whose default is one device. It pickles as a member of its namespace."""

    __name__: str

    def __init__(self, home: ModuleType, function: Callable[..., Array], device: Device) -> None:
        self._home, self._function, self._device = home, function, device
        code = function.__code__
        place = code.co_varnames.index("device")
        self._place = place if place < code.co_argcount else sys.maxsize
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Array:
        is_placed = kwargs and (kwargs.get("device") is not None or kwargs.get("like") is not None)
        if not (is_placed or len(args) > self._place or _brings_a_device((*args, *kwargs.values()))):
            kwargs["device"] = self._device
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<function {self.__name__} on {self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._home, self.__name__)


def _bound_thing(home: ModuleType, thing: Any, device: Device) -> Any:
    """Return a public object with a device as its default, if it makes arrays from nothing."""
    name = getattr(thing, "__name__", "")
    if name == "anyxp.fft":
        fft = _BoundSubmodule(name)
        vars(fft).update(
            {key: _bound_thing(fft, value, device) for key, value in vars(thing).items()}, _home=home
        )
        return fft
    if name == "anyxp.special":
        special = _SpecialForScipy(name)
        vars(special).update({key: scipy_protocol.serving(key, getattr(thing, key)) for key in thing.__all__})
        special._home = home
        return special
    if type(thing) is FunctionType:
        takes_device = "device" in (thing.__kwdefaults__ or ()) or name.endswith("fftfreq")
        is_bound = takes_device and not name.endswith(("_like", "astype"))
        return _OnDevice(home, thing, device) if is_bound else thing
    return thing.on(device) if hasattr(type(thing), "on") else thing


def _bind(spec: str) -> ModuleType:
    device, anyxp, namespace = get_device(spec), sys.modules["anyxp"], BoundNamespace("anyxp")
    own = {name: getattr(anyxp, name) for name in ("__doc__", "__package__", "__loader__", "__spec__")}
    vars(namespace).update(own, _device=device, __array_namespace_info__=functools.partial(Info, device))
    return namespace


_bound = Once(_bind)


def _brings_a_device(values: Any) -> bool:
    """Return whether there is an array among the values, other than a plain NumPy one."""
    for value in values:
        cls = type(value)
        if issubclass(cls, (Array, Proxy)):
            return True
        if cls is list or cls is tuple:
            if not set(map(type, value)).issubset(SCALARS) and _brings_a_device(value):
                return True
        elif cls not in SCALARS and not isinstance(value, np.ndarray) and backend_of_type(cls) is not None:
            return True
    return False


_by_type: dict[type, ModuleType] = {}


def array_namespace(*xs: Any, api_version: str | None = None, use_compat: bool | None = None) -> Any:
    """Return the namespace for some arrays. Python scalars and None are skipped.

    `Array`s give anyxp's names bound to their device. Native arrays give `anyxp.native.numpy`, `.torch`
    or `.cupy`, which take and return the library's own arrays, or with `use_compat=False` the library.
    """
    found = None
    if api_version is None and use_compat is None:
        for x in xs:
            namespace = _by_type.get(type(x))
            if namespace is None or (namespace is not found and found is not None):
                break
            found = namespace
        else:
            if found is not None:
                return found
    return _find_namespace(xs, api_version, use_compat)


def _find_namespace(xs: tuple[Any, ...], api_version: str | None, use_compat: bool | None) -> Any:
    _check_version(api_version)
    arrays = [x for x in xs if x is not None and (isinstance(x, np.generic) or not isinstance(x, SCALARS))]
    if not arrays:
        raise TypeError("array_namespace requires at least one non-scalar array input")
    if any(isinstance(x, (Array, Proxy)) for x in arrays):
        return bound_namespace(gather("array_namespace", arrays)[1], api_version)
    # A library may use a NumPy array whose elements have no size as a marker, such as of a zero gradient.
    arrays = [x for x in arrays if not isinstance(x, np.ndarray) or x.itemsize] or arrays
    namespaces = [_namespace_of(x, api_version, use_compat) for x in arrays]
    if any(namespace is not namespaces[0] for namespace in namespaces):
        names = " and ".join(sorted({namespace.__name__ for namespace in namespaces}))
        raise TypeError(f"Multiple namespaces for array inputs: {names}. Move the arrays to one library.")
    return namespaces[0]


def _namespace_of(x: Any, api_version: str | None, use_compat: bool | None) -> Any:
    backend = backend_of_type(np.ndarray if isinstance(x, np.generic) else type(x))
    if backend is None or use_compat is False:
        import array_api_compat  # only here, to keep `import anyxp` quick

        return array_api_compat.array_namespace(x, api_version=api_version, use_compat=use_compat)
    if not backend.has_namespace:
        return bound_namespace(context_for(backend.device_of(x)), None)
    namespace = _by_type[type(x)] = native.load(backend.name)
    return namespace
