"""The second door: one namespace per library, which takes and returns that library's own arrays.

`anyxp.native.numpy`, `.torch` and `.cupy` are imported when first used.
"""

from __future__ import annotations

import importlib
from types import ModuleType

from anyxp_devices import Once, backends


def _load(name: str) -> ModuleType:
    if name in ("numpy", "torch", "cupy"):
        return importlib.import_module(f"anyxp.native.{name}")
    from ._door import plugin_namespace

    return plugin_namespace(name)


_namespaces = Once(_load)


def load(name: str) -> ModuleType:
    """Return the native namespace of a backend."""
    return _namespaces.get(name)


def __getattr__(name: str) -> ModuleType:
    if name == "sim" or name not in [backend.name for backend in backends()]:
        raise AttributeError(
            f"anyxp.native has no namespace {name!r}. Use numpy, torch, cupy or a plug-in's name."
        )
    return load(name)
