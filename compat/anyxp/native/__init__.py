"""The second door: one namespace per library, which takes and returns that library's own arrays.

`anyxp.native.numpy`, `.torch` and `.cupy` are imported when first used.
"""

from __future__ import annotations

from types import ModuleType

_plugins: dict[str, ModuleType] = {}


def load(name: str) -> ModuleType:
    """Return the native namespace of a backend."""
    # Import statements, because a compiler can trace those.
    if name == "numpy":
        import anyxp.native.numpy as module
    elif name == "torch":
        import anyxp.native.torch as module  # type: ignore[no-redef]
    elif name == "cupy":
        import anyxp.native.cupy as module  # type: ignore[no-redef]
    else:
        from ._door import plugin_namespace

        return _plugins.get(name) or _plugins.setdefault(name, plugin_namespace(name))
    return module


def __getattr__(name: str) -> ModuleType:
    from anyxp_devices import backends

    if name == "sim" or name not in [backend.name for backend in backends()]:
        raise AttributeError(
            f"anyxp.native has no namespace {name!r}. Use numpy, torch, cupy or a plug-in's name."
        )
    return load(name)
