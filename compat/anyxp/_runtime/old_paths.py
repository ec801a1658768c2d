"""The private modules that stored pickles name, and that are gone."""

from __future__ import annotations

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

_NOW_IN = {
    **dict.fromkeys(
        """array compat_helpers creation data_types dlpack elementwise exchange extras files indexing
        inspection layout linear_algebra manipulation namespace pickling policy searching sets shapes
        statistics""".split(),
        "anyxp",
    ),
    "results": "anyxp._rules.results",
    "transfers": "anyxp.testing",
}
"""The module that has the contents of each `anyxp._NAME`."""
_RENAMED = {"rebuild": "rebuild_array"}


def _find(home: str, name: str) -> Any:
    if name.startswith("__") and name != "__array_namespace_info__":  # tools probe every module for these
        raise AttributeError(name)
    return getattr(importlib.import_module(home), _RENAMED.get(name, name))


def serve() -> None:
    """Put a stand-in for each old module where `pickle` looks for it."""
    for old, home in _NOW_IN.items():
        module = sys.modules[f"anyxp._{old}"] = ModuleType(f"anyxp._{old}")
        vars(module)["__getattr__"] = partial(_find, home)
