"""Any attribute whose name is used anywhere counts as read. That is more than the truth, never less."""

from __future__ import annotations

import types
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import purity
from .checks import entry, has_keys, slot

_LABELS = frozenset(("__name__", "__qualname__", "__doc__", "__module__"))
"""The attributes of a function or a class that need not be in its `__dict__`."""


class Owner(NamedTuple):
    """Something whose attributes are followed by their names."""

    place: int
    mapping: int | None
    """The place of its `__dict__`."""
    slots: dict[str, Any]
    followed: set[str]


class Attributes:
    """It crosses the names that are read with their possible owners, for a `CapturedState`."""

    def __init__(self, state: Any) -> None:
        self._state, self._takes_any_attribute = state, False
        self._names: set[str] = set()
        self._owners: list[Owner] = []
        self._namespaces: list[Owner | None] = []

    def own(self, owner: Owner, also: Iterable[str] = ()) -> None:
        """Follow the attributes of one more owner, by the names so far and all later ones."""
        self._owners.append(owner)
        if isinstance(self._state.things[owner.place], types.SimpleNamespace):
            self.add_namespace(owner)
        self._take(owner, {*self._names, *also})
        if self._takes_any_attribute:
            self._take(owner, None)

    def own_as_a_function(self, place: int) -> None:
        """The same for a function, or what wraps one."""
        self.own(Owner(place, None, {}, set()))

    def read(self, name: str) -> None:
        """Follow a name in every owner."""
        if name in purity.IMPURE_ATTRIBUTES:
            self._state.block(f"it uses .{name}, which is not known to be pure")
        elif name in purity.REFLECTIVE_ATTRIBUTES:
            self.read_any()
        elif name not in self._names:
            self._names.add(name)
            if name == "__repr__":
                self._state.setting(np.get_printoptions, "the print options")
            for owner in self._owners[:]:
                self._take(owner, {name})

    def read_any(self) -> None:
        """Follow every attribute of every owner."""
        if self._state.reads_all:
            self._state.block("it may read any attribute")
        elif not self._takes_any_attribute:
            self._takes_any_attribute = True
            for owner in self._owners[:]:
                self._take(owner, None)

    def _take(self, owner: Owner, names: set[str] | None) -> None:
        """Follow those attributes of an owner that have these names, or all of them."""
        thing, name = self._state.things[owner.place], self._state.names[owner.place]
        if isinstance(thing, ModuleType):
            is_known = purity.is_trusted(thing.__name__) and purity.is_pure(thing.__name__, "")
            everything = () if is_known else [key for key in vars(thing) if key[:2] != "__"]
            for key in sorted(everything if names is None else names):
                if key not in owner.followed and (key in vars(thing) or not is_known or key in dir(thing)):
                    owner.followed.add(key)
                    self._state.member(thing, key, f"{name}.{key}", ())
            return
        if type(thing) is FunctionType or isinstance(thing, type):
            for key in sorted((_LABELS if names is None else _LABELS & names) - owner.followed):
                owner.followed.add(key)
                self._state.follow(owner.place, getattr, key, f"{name}.{key}")
        elif isinstance(thing, types.SimpleNamespace) and self._reads_namespaces_whole():
            names = None
        if owner.mapping is None and not owner.slots:
            self._take_from_a_function(owner, names)
            return
        members = {} if owner.mapping is None else self._state.things[owner.mapping]
        is_class = isinstance(thing, type)
        if names is None:  # of what Python and `dataclasses` keep in a class, just the methods
            hidden = [
                key for key in members if is_class and key[0] == key[-1] == "_" and not callable(members[key])
            ]
            names = {*members, *owner.slots} - {*hidden}
        for key in sorted(names):
            if (key in members or key in owner.slots) and key not in owner.followed:
                owner.followed.add(key)
                if key in owner.slots:
                    self._state.follow(owner.place, slot, owner.slots[key], f"{name}.{key}")
                else:
                    self._state.follow(owner.mapping, entry, key, f"{name}.{key}")

    def add_namespace(self, owner: Owner | None) -> None:
        """Note a `SimpleNamespace`, or with None that the code can make more."""
        self._namespaces.append(owner)
        if len(self._namespaces) == 2 and self._namespaces[0] is not None:  # which can now be compared
            self._take(self._namespaces[0], set())

    def _reads_namespaces_whole(self) -> bool:
        return "__repr__" in self._names or ("__eq__" in self._names and len(self._namespaces) > 1)

    def _take_from_a_function(self, owner: Owner, names: set[str] | None) -> None:
        """Also from what wraps one. It seldom has attributes, so they get a check only if it has."""
        if "" not in owner.followed:
            owner.followed.add("")
            thing, name = (
                self._state.things[owner.place],
                f"the attributes of {self._state.names[owner.place]}",
            )
            self._state.add(owner.place, getattr, "__dict__", name, vars(thing), (*vars(thing),), has_keys)
        is_users = type(self._state.things[owner.place]) is FunctionType
        for key in list(vars(self._state.things[owner.place])):
            if (is_users or key[:1] != "_" if names is None else key in names) and key not in owner.followed:
                owner.followed.add(key)
                self._state.follow(owner.place, getattr, key, f"{self._state.names[owner.place]}.{key}")
