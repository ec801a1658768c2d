"""The second door: one namespace per library, which takes and returns that library's own arrays.

Each, such as `anyxp.native.torch`, is imported when first used.
"""

from __future__ import annotations

import importlib.util
from types import ModuleType

from anyxp_devices import Once, backends


def _load(name: str) -> ModuleType:
    if importlib.util.find_spec(f"anyxp.native.{name}"):
        return importlib.import_module(f"anyxp.native.{name}")
    from ._door import plugin_namespace

    return plugin_namespace(name)


_namespaces = Once(_load)


def load(name: str) -> ModuleType:
    """Return the native namespace of a backend."""
    return _namespaces.get(name)


def __getattr__(name: str) -> ModuleType:
    if name not in [backend.name for backend in backends() if backend.has_namespace]:
        raise AttributeError(f"anyxp.native has no namespace {name!r}. Use a backend's name, such as torch.")
    return load(name)
