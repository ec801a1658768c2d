"""Each library's functions, native in and native out. Both doors are built on them."""

from __future__ import annotations

from anyxp_devices import get_backend

from .base import Ops

_loaded: dict[str, Ops] = {}


def ops_for(name: str) -> Ops:
    """Return the functions of the backend with this name, importing its library."""
    ops = _loaded.get(name)
    if ops is None:
        backend = get_backend(name)
        ops = _loaded.setdefault(name, backend.operations() or _builtin(name))
    return ops


def _builtin(name: str) -> Ops:
    # The devices package does not import this one, so its backends find their functions here.
    if name == "numpy":
        from .numpy import NumpyOps

        return NumpyOps()
    if name == "sim":
        from .sim import SimOps

        return SimOps()
    if name == "cupy":
        from .cupy import CupyOps

        return CupyOps()
    if name == "torch":
        from .torch import TorchOps

        return TorchOps()
    return Ops(get_backend(name).load())
