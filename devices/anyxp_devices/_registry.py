"""The registered backends, their order, and which of them owns a type."""

from __future__ import annotations

import re
import sys
from typing import Any, NoReturn

from ._backend import Backend
from ._device import Device
from ._errors import DeviceError, DeviceUnavailableError, suggestion
from ._settings import Setting
from ._tracing import untraced

ENTRY_POINT_GROUP = "anyxp.backends"
_RESERVED = ("auto", "cpu", "cuda", "gpu", "mps", "native")

_backends: dict[str, Backend] = {}
_owners: dict[type, str | None] = {}
_MOST_TYPES = 256
_plugins_loaded = False


class _Memo:
    """Specs already resolved. The dict is replaced, not emptied, so that a late write is lost."""

    def __init__(self) -> None:
        self.devices: dict[Any, Device] = {}


resolved = _Memo()


class _BrokenPlugin(Backend):
    """Stands in for a plug-in that could not be loaded, so that its error can be listed."""

    automatic = False
    library = ""

    def __init__(self, name: str, error: BaseException) -> None:
        super().__init__()
        self.name = name
        self._error = f"the plug-in failed to load: {type(error).__name__}: {error}"

    def load(self) -> NoReturn:
        raise RuntimeError(self._error)


def register_backend(backend: Backend) -> None:
    """Add a backend, so that specs can name it and its arrays are recognized."""
    if not isinstance(backend, Backend):
        raise TypeError(f"expected an instance of a Backend subclass, got {backend!r}.")
    name = backend.name
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in _RESERVED:
        raise ValueError(f"{name!r} cannot name a backend. Use a lower-case word that is not a device spec.")
    if not isinstance(backend.priority, int) or not isinstance(backend.library, str) or not backend.kinds:
        raise TypeError(f"backend {name!r} needs an integer priority, a library name and a kind of place.")
    existing = _backends.setdefault(name, backend)
    if isinstance(existing, _BrokenPlugin):
        _backends[name] = backend
    elif type(existing) is not type(backend):
        raise ValueError(f"a backend named {name!r} is already registered. Choose another name.")
    resolved.devices = {}
    _owners.clear()


def _load_plugins() -> None:
    global _plugins_loaded
    from importlib.metadata import entry_points

    # No lock: importing under one can deadlock, and registering twice is harmless.
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            found = entry.load()
            register_backend(found() if isinstance(found, type) else found)
        except (Exception, SystemExit) as error:
            name = entry.name.lower()
            if name in _backends and not isinstance(_backends[name], _BrokenPlugin):
                name = f"{name}-plugin"
            _backends.setdefault(name, _BrokenPlugin(name, error))
    _plugins_loaded = True


def registered() -> list[Backend]:
    """Return all backends by priority alone."""
    if not _plugins_loaded:
        _load_plugins()
    return sorted(_backends.values(), key=lambda backend: -backend.priority)


def backends() -> tuple[Backend, ...]:
    """Return all backends in the order in which they are tried, whether they work here or not.

    Each has `name`, `priority`, `available`, `version` and `reason`.
    """
    first = PREFERRED.get()
    return tuple(sorted(registered(), key=lambda backend: backend is not first))


def get_backend(name: str) -> Backend:
    """Return the backend with this name."""
    return _backends[name if name in _backends else _known_name(name)]


@untraced
def _known_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f'a backend is named by a string such as "torch", got {name!r}.')
    names = [backend.name for backend in registered()]
    key = name.strip().lower()
    if key not in names:
        raise DeviceError(
            f"unknown backend {name!r}.{suggestion(key, names)} Use one of: {', '.join(names)}."
        )
    return key


@untraced
def _working_name(name: str) -> str:
    backend = get_backend(name)
    if not backend.available:
        raise DeviceUnavailableError(
            f"backend {backend.name!r} does not work here ({backend.reason}). Prefer another one."
        )
    return backend.name


PREFERRED = Setting("ANYXP_BACKEND", lambda name: get_backend(_working_name(name)))


def available_devices() -> tuple[Device, ...]:
    """Return the real devices that work on this machine.

    >>> "numpy:cpu" in [str(device) for device in xp.available_devices()]
    True
    """
    return tuple(device for backend in backends() for device in backend.devices if device.kind != "sim")


def imported_backends() -> list[Backend]:
    """Return the backends whose library is imported: no other can have made an object."""
    return [backend for backend in registered() if sys.modules.get(backend.library) is not None]


def backend_of_type(cls: type) -> Backend | None:
    """Return the backend whose arrays have this type, or None."""
    name = _owner_name(cls)
    return None if name is None else _backends[name]


@untraced
def _owner_name(cls: type) -> str | None:
    name = _owners.get(cls, "")
    if name == "":
        # A class is made after its bases, so no library that is imported later can own it.
        name = next((backend.name for backend in imported_backends() if backend.is_array_type(cls)), None)
        if len(_owners) >= _MOST_TYPES:
            _owners.clear()
        _owners[cls] = name
    return name


Device._find_backend = get_backend
