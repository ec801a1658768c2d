"""Each backend's `Ops`, made at first use."""

from __future__ import annotations

from anyxp_devices import get_backend

from .base import Ops

_loaded: dict[str, Ops] = {}


def ops_for(name: str) -> Ops:
    """Return the functions of the backend with this name, importing its library."""
    ops = _loaded.get(name)
    if ops is None:
        backend = get_backend(name)
        backend.check_version()  # its arrays can arrive without a device being asked for
        ops = _loaded.setdefault(name, backend.operations() or Ops(backend.load()))
    return ops
