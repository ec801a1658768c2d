"""What a function can reach besides its arguments, so that a record is never replayed on stale values.

The search follows the names in the function's code, through globals, closures, attributes and containers, and
the functions that it finds there. It does not read the code of installed packages.
"""

from __future__ import annotations

import functools
import random
import sys
import sysconfig
from collections.abc import Callable, Iterator
from operator import getitem
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from anyxp_devices import Device, backend_of_type

from .._core.array import Array
from .._core.proxies import Proxy
from .._core.views import View
from .._rules.dtypes import DType

IMMUTABLE = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, DType, Device, range, slice)
_INSTALLED = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    *sys.modules["anyxp"].__path__,
)
_MOST_THINGS = 5000
_LONGEST_SEQUENCE = 1000
MISSING = object()


class Path:
    """The way to one thing from an object that stays the same."""

    __slots__ = ("name", "root", "steps")

    def __init__(
        self, name: str, root: Any, steps: tuple[tuple[Callable[[Any, Any], Any], Any], ...] = ()
    ) -> None:
        self.name, self.root, self.steps = name, root, steps

    def item(self, key: Any) -> Path:
        """Return the way to an item of this container."""
        return Path(f"{self.name}[{key!r}]", self.root, (*self.steps, (getitem, key)))

    def attribute(self, name: str) -> Path:
        """Return the way to an attribute of this object."""
        return Path(f"{self.name}.{name}", self.root, (*self.steps, (getattr, name)))

    def through(self, function: Callable[[Any], Any]) -> Path:
        """Return the way to a fact about this thing."""
        return Path(self.name, self.root, (*self.steps, (lambda thing, _: function(thing), None)))

    def read(self) -> Any:
        """Return what is there now."""
        thing = self.root
        try:
            for get, key in self.steps:
                thing = get(thing, key)
        except (AttributeError, LookupError, TypeError, ValueError):
            return MISSING
        return thing


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif type(constant) is str and constant.isidentifier():  # as for `getattr`
            yield constant


class Surroundings:
    """All that is found, each with the way to it and what was there before the call."""

    def __init__(self, roots: list[Path]) -> None:
        self.arrays: list[tuple[Path, Any]] = []
        self.others: list[tuple[Path, Any]] = []
        """Numbers, functions, the lengths of containers and the like."""
        self._generators: list[tuple[str, Callable[[], Any], str]] = []
        self._names = {"__call__"}
        self._functions: set[Any] = set()
        self._objects: list[tuple[Path, Any, set[str]]] = []
        self._count = 0
        for path in roots:
            self._visit(path, ())
        while any(self._names - done for _, _, done in self._objects):
            for path, thing, done in self._objects[:]:
                new = self._names - done
                done |= new
                self._visit_attributes(path, thing, new)

    def drawn_from(self) -> str | None:
        """Return the name of a random generator of NumPy's or Python's that has moved on since, if any."""
        return next((name for name, state, before in self._generators if _text(state()) != before), None)

    def _visit(self, path: Path, within: tuple[int, ...]) -> None:
        thing = path.read()
        self._count += 1
        if thing is MISSING or id(thing) in within or self._count > _MOST_THINGS:
            return
        if type(thing) is Array or backend_of_type(type(thing)) is not None:
            self.arrays.append((path, thing))
            if isinstance(getattr(thing, "_link", None), View):
                self._visit(path.attribute("_link").attribute("base"), within)
        elif isinstance(thing, Proxy):
            self._visit(Path(path.name, path.root, (*path.steps, (getattr, "_array"))), within)
        elif isinstance(thing, (dict, list, tuple)):
            self._visit_items(path, thing, (*within, id(thing)))
        elif isinstance(thing, IMMUTABLE) or _is_numpys_function(thing):
            self.others.append((path, thing))
        elif isinstance(thing, (FunctionType, MethodType, functools.partial)):
            self.others += [(path, thing)] * bool(path.steps)
            self._visit_function(path.name, thing)
        elif not self._is_generator(path.name, thing) and not _is_installed(thing):
            if all(other is not thing for _, other, _ in self._objects):
                self._objects.append((path, thing, set()))
                self.others += [(path.through(type), type(thing))] * bool(path.steps)
            else:
                self.others.append((path, thing))

    def _visit_items(self, path: Path, thing: Any, within: tuple[int, ...]) -> None:
        if len(thing) > _LONGEST_SEQUENCE:
            self.others += [(path.through(id), id(thing)), (path.through(len), len(thing))]
        elif not isinstance(thing, dict) and all(isinstance(item, IMMUTABLE) for item in thing):
            self.others.append((path.through(tuple), tuple(thing)))
        else:
            self.others.append((path.through(len), len(thing)))
            for key in list(thing) if isinstance(thing, dict) else range(len(thing)):
                self._visit(path.item(key), within)

    def _visit_function(self, name: str, function: Any) -> None:
        if function in self._functions:
            return
        self._functions.add(function)
        own = Path(name, function)
        if not isinstance(function, FunctionType):
            parts = (
                ("__func__", "__self__") if isinstance(function, MethodType) else ("func", "args", "keywords")
            )
            for part in parts:
                self._visit(Path("self" if part == "__self__" else name, getattr(function, part)), ())
            return
        code = function.__code__
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._visit(Path(variable, cell, ((getattr, "cell_contents"),)), ())
        if not code.co_filename.startswith(_INSTALLED):
            names = set(_names(code))
            self._names |= names
            for variable in sorted(names & function.__globals__.keys()):
                self._visit(Path(variable, function.__globals__, ((getitem, variable),)), ())
            for part in ("__defaults__", "__kwdefaults__"):
                self._visit(Path(own.name, getattr(function, part) or None), ())

    def _visit_attributes(self, path: Path, thing: Any, names: set[str]) -> None:
        """No code is run: a property is searched as a function, and not read."""
        own = getattr(thing, "__dict__", {})
        for name in sorted(
            {*names, *{"__wrapped__"} & own.keys(), *getattr(type(thing), "__dataclass_fields__", ())}
        ):
            member = next((vars(cls)[name] for cls in type(thing).__mro__ if name in vars(cls)), MISSING)
            function = getattr(member, "fget", None) or getattr(member, "__func__", member)
            if isinstance(function, FunctionType):
                self._visit_function(name, function)
            elif name in own or (member is not MISSING and not callable(member) and name[:2] != "__"):
                self._visit(path.attribute(name), ())

    def _is_generator(self, name: str, thing: Any) -> bool:
        """The global ones are watched if their module is named."""
        numpys = sys.modules.get("numpy.random")
        owner = (
            getattr(thing, "__self__", None) if callable(thing) and not hasattr(thing, "__dict__") else None
        )
        thing = thing if owner is None or isinstance(owner, ModuleType) else owner
        if thing is random or isinstance(thing, random.Random):
            state = thing.getstate
        elif numpys is not None and isinstance(thing, numpys.Generator):
            state = functools.partial(getattr, thing.bit_generator, "state")
        elif numpys is not None and (thing is np or thing is numpys or isinstance(thing, numpys.RandomState)):
            state = (numpys if thing is np else thing).get_state
        else:
            return False
        if not isinstance(thing, random.SystemRandom):
            self._generators.append((name, state, _text(state())))
        return True


def _text(state: Any) -> str:
    """Return a generator's state in full, although it may hold an array."""
    if isinstance(state, (dict, tuple)):
        return str([_text(part) for part in (state.values() if isinstance(state, dict) else state)])
    return state.tobytes().hex() if isinstance(state, np.ndarray) else repr(state)


def _is_numpys_function(thing: Any) -> bool:
    """Return whether something is a function of `anyxp.numpy`, which has no state."""
    return isinstance(thing, functools.partial) and type(thing).__module__.startswith("anyxp.")


def _is_installed(thing: Any) -> bool:
    """Return whether something is a module, a class or a built-in function of an installed package."""
    if isinstance(thing, ModuleType):
        return str(getattr(thing, "__file__", None) or _INSTALLED[0]).startswith(_INSTALLED)
    if isinstance(thing, type):
        return _is_installed(sys.modules.get(thing.__module__, sys))
    return isinstance(thing, np.ufunc) or type(thing) is type(len)
