"""The backends that ship with anyxp. Each is a plug-in, with an entry point in `pyproject.toml`."""

import copyreg

from anyxp_devices import get_backend, register_backend

from .cupy import CupyBackend
from .dask import DaskBackend
from .jax import JaxBackend
from .numpy import NumpyBackend
from .sim import SimBackend
from .torch import TorchBackend


def register() -> None:
    """Register them as any program can, so that a copy of anyxp without package metadata has them too."""
    for cls in (NumpyBackend, CupyBackend, TorchBackend, SimBackend, DaskBackend, JaxBackend):
        register_backend(cls())
        copyreg.pickle(cls, lambda backend: (get_backend, (backend.name,)))
