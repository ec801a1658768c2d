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

_WITH_ARRAYS = frozenset("char emath fft lib linalg ma matlib polynomial random rec strings".split())
"""The submodules whose functions take or make arrays. The others have NumPy's own public objects."""


def _standing_for(path: str, own: Any) -> Any:
    package, _, name = path.rpartition(".")
    if package == "random":
        return _random.standing_for(name, own)
    is_wrapped = not package or (package.partition(".")[0] in _WITH_ARRAYS and package != "random.mtrand")
    return _functions.standing_for(path, own) if is_wrapped else own


def mirror(module: ModuleType, own: ModuleType) -> None:
    """Give a module the names of one of NumPy's."""
    prefix = f"{module.__name__}.".removeprefix(f"{NAMESPACE}.")
    has_private_names = not prefix or prefix.partition(".")[0] in _WITH_ARRAYS

    def find(name: str) -> Any:
        is_private = name.startswith("_") and name != "__all__"
        if is_private and not has_private_names and name not in getattr(own, "__all__", ()):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        thing = getattr(own, name)
        if not isinstance(thing, ModuleType):
            return vars(module).setdefault(name, thing if is_private else _standing_for(prefix + name, thing))
        is_submodule = thing.__name__ == _own_name(f"{module.__name__}.{name}")
        return importlib.import_module(f"{module.__name__}.{name}") if is_submodule else thing

    vars(module).update(__getattr__=find, __dir__=lambda: dir(own))
    for name in vars(own).get("__all__") or [name for name in vars(own) if name[0] != "_"]:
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
        if "._" in module.__name__:
            sys.modules[module.__name__] = own
        else:
            module.__doc__ = own.__doc__
            mirror(module, own)


def _own_name(name: str) -> str:
    return "numpy.lib.scimath" if name == f"{NAMESPACE}.emath" else name.partition(".")[2]


def install() -> None:
    """Give the namespace its names, and let `import` find its submodules."""
    sys.meta_path.insert(0, _Finder())
    mirror(sys.modules[NAMESPACE], np)
    for name in ("fft", "linalg", "random"):
        importlib.import_module(f"{NAMESPACE}.{name}")
