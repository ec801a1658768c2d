"""`array_namespace`, and anyxp's names bound to one device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from anyxp_devices import Device, Once, backend_of_type, get_device

from .. import native
from .._core.array import Array
from .._core.context import Context, context_for
from .._core.operands import SCALARS, gather
from .._standard.inspection import Info

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _check_version(api_version: str | None) -> None:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"unknown Array API version {api_version!r}. Use one of: {', '.join(API_VERSIONS)}.")


class BoundNamespace(ModuleType):
    """A copy of the `anyxp` module whose creation functions default to one device."""

    _device: Device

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


class _OnDevice:
    """A creation function whose default is one device. It pickles as a member of its namespace."""

    __name__: str

    def __init__(self, home: ModuleType, function: Callable[..., Array], device: Device) -> None:
        self._home, self._function, self._device = home, function, device
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Array:
        if kwargs.get("device") is None and not _brings_a_device(args):
            kwargs["device"] = self._device
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<function {self.__name__} on {self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._home, self.__name__)


def _bind(spec: str) -> ModuleType:
    device, anyxp = get_device(spec), sys.modules["anyxp"]
    namespace, fft = BoundNamespace("anyxp"), _BoundSubmodule("anyxp.fft")
    info = functools.partial(Info, device)
    vars(namespace).update(vars(anyxp), _device=device, fft=fft, __array_namespace_info__=info)
    vars(fft).update(vars(anyxp.fft), _home=namespace)
    for module, names in (
        (
            namespace,
            ("arange", "asarray", "empty", "eye", "from_dlpack", "full", "linspace", "ones", "zeros"),
        ),
        (fft, ("fftfreq", "rfftfreq")),
    ):
        for name in names:
            setattr(module, name, _OnDevice(module, getattr(module, name), device))
    return namespace


_bound = Once(_bind)


def _brings_a_device(values: Any) -> bool:
    """Return whether there is an array among the values, other than a plain NumPy one."""
    for value in values:
        cls = type(value)
        if cls is Array:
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
    if any(type(x) is Array for x in arrays):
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
