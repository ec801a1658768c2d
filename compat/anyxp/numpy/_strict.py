"""anyxp's own functions, by NumPy's names."""

from __future__ import annotations

import importlib
from typing import Any

from .. import _names, fft, linalg

_SUBMODULES = {"fft": fft, "linalg": linalg}
_NOT_NUMERIC = ("_transforms", "_runtime", "_interop")

_FUNCTIONS = {
    name: getattr(importlib.import_module(f"anyxp.{home}"), name)
    for name, home in _names.HOMES.items()
    if not home.startswith(_NOT_NUMERIC) and name not in ("frombuffer", "fromiter")
}


def strict_function(path: str) -> Any:
    """Return anyxp's function for a path such as "sum" or "linalg.inv", or None."""
    module, _, name = path.rpartition(".")
    if path == "lib.stride_tricks.sliding_window_view" or not module:
        return _FUNCTIONS.get(name)
    return getattr(_SUBMODULES.get(module), name, None)
