"""This namespace's submodules: one for each of NumPy's, made when it is first imported."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any

import numpy as np

from . import _functions, _random
from ._callers import NAMESPACE

_MIRRORED = (
    "char",
    "emath",
    "fft",
    "lib",
    "linalg",
    "ma",
    "matlib",
    "polynomial",
    "random",
    "rec",
    "strings",
)
"""Those whose functions take or make arrays. The others, and the private ones, are NumPy's own."""


def mirror(module: ModuleType, own: ModuleType) -> None:
    """Give a module all the names of one of NumPy's."""
    prefix = f"{module.__name__}.".removeprefix(f"{NAMESPACE}.")
    variables = vars(module)

    def find(name: str) -> Any:
        if name == "__wrapped__":
            raise AttributeError(name)
        thing = getattr(own, name)
        if isinstance(thing, ModuleType):
            is_submodule = thing.__name__ == f"{own.__name__}.{name}" or name == "emath"
            return importlib.import_module(f"{module.__name__}.{name}") if is_submodule else thing
        if name[0] != "_":
            thing = (
                _random.standing_for(name, thing)
                if prefix == "random."
                else _functions.standing_for(prefix + name, thing)
            )
        return variables.setdefault(name, thing)

    variables.update(__getattr__=find, __dir__=lambda: dir(own))
    for name in getattr(own, "__all__", None) or [name for name in vars(own) if name[0] != "_"]:
        if not isinstance(vars(own).get(name, own), ModuleType):  # each of those is loaded when it is used
            find(name)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Finds `anyxp.numpy.x` wherever there is a `numpy.x`."""

    def find_spec(
        self, name: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        if not name.startswith(f"{NAMESPACE}."):
            return None
        own = _own_name(name)
        if own not in sys.modules and importlib.util.find_spec(own) is None:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        own = importlib.import_module(_own_name(module.__name__))
        parts = module.__name__.removeprefix(f"{NAMESPACE}.").split(".")
        if parts[0] in _MIRRORED and parts[1:2] != ["mtrand"] and not any(part[0] == "_" for part in parts):
            module.__doc__ = own.__doc__
            mirror(module, own)
        else:
            sys.modules[module.__name__] = own


def _own_name(name: str) -> str:
    return "numpy.lib.scimath" if name == f"{NAMESPACE}.emath" else name.partition(".")[2]


def install() -> None:
    """Give the namespace its names, and let `import` find its submodules."""
    sys.meta_path.insert(0, _Finder())
    mirror(sys.modules[NAMESPACE], np)
    for name in ("fft", "linalg", "random"):
        importlib.import_module(f"{NAMESPACE}.{name}")
