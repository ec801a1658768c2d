"""Following the names that a function's code uses, to all the state that it can read.

Any attribute whose name is used anywhere counts as read. That is more than the truth, never less.
Anything that cannot be compared, or that may have an effect when it is called, is an obstacle to a replay.
"""

from __future__ import annotations

import abc
import builtins
import collections
import enum
import functools
import gc
import importlib.util
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Sequence
from operator import getitem, itemgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from anyxp_devices import backend_of_type

from ..._core.array import Array
from ..._core.proxies import Proxy
from ..._core.views import View
from ..calls import VALUES
from . import arrays, purity
from .checks import (
    MISSING,
    Check,
    Guards,
    Test,
    constant,
    entry,
    has_class,
    has_code,
    has_keys,
    has_length,
    has_value,
    has_values,
    is_equal,
    is_found_at,
    never,
)
from .reads import Kind, Read, reads_of, with_nested

MOST_THINGS = 100_000
_WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__", "__name__"),
    types.MethodWrapperType: ("__self__", "__name__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func", "attrname"),
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
"""The classes that only hold other things, with the attributes for those."""
_MADE_ANEW = (tuple, types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
"""Their identity says nothing."""
_INERT = (
    *(types.MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType),
    *(types.WrapperDescriptorType, types.ClassMethodDescriptorType, types.GenericAlias, types.UnionType),
    *(CodeType, object, itemgetter, type(vars(collections.namedtuple("Pair", "x"))["x"])),
    *(type(sys.float_info), type(sys.version_info)),
)
_CACHE = type(functools.cache(len))
_LABELS = frozenset(("__name__", "__qualname__", "__doc__", "__module__"))
"""The attributes of a function or a class that need not be in its `__dict__`."""
_HOLDING_FUNCTIONS = ("__wrapped__", "fun", "fwd", "bwd", "pyfunc")
"""The attributes in which anyxp's and NumPy's objects keep the user's functions."""


def _applied(thing: Any, function: Callable[[Any], Any]) -> Any:
    return function(thing)


def _slot(thing: Any, descriptor: Any) -> Any:
    try:
        return descriptor.__get__(thing)
    except AttributeError:
        return MISSING


def _cell(function: Any, number: int) -> Any:
    try:
        return function.__closure__[number].cell_contents
    except ValueError:
        return MISSING


def _items(container: Any, iterate: Callable[[Any], Iterable[Any]]) -> tuple[Any, ...]:
    return tuple(iterate(container))


def _cached(cache: Any, _: Any) -> tuple[Any, ...]:
    """Return the function and the results of `functools.cache`, which shows them to the collector alone."""
    own = vars(cache)
    found: list[Any] = []
    for part in gc.get_referents(cache):
        if part is not own and not isinstance(part, type):
            found += part.values() if type(part) is dict else [part]
    return tuple([part for part in found if type(part).__name__ != "_lru_list_elem"])


class _Owner(NamedTuple):
    """Something whose attributes are followed by their names."""

    place: int
    mapping: int | None
    """The place of its `__dict__`."""
    slots: dict[str, Any]
    followed: set[str]


class CapturedState:
    """The state that is reached from some roots, each part as it was before the function could change it.

    At first all the code that is found is read. If that meets an obstacle, a new one can be made that reads
    only the instructions of which `execute` tells it.
    """

    def __init__(self, roots: Sequence[tuple[str, Any]], reads_all: bool) -> None:
        self.reads_all = reads_all
        self.obstacle: tuple[str, str | None] | None = None
        """Why there can be no replay, and the line if it is known."""
        self.is_unsettled = self.has_handlers = False
        self.arrays: list[arrays.Found] = []
        self.on_array: Callable[[arrays.Found], None] | None = None
        self.scopes: dict[CodeType, list[int]] = {}
        """For the code of each function that has been found, and the code nested in it, those functions."""
        self._things = [thing for _, thing in roots]
        self._names = [name for name, _ in roots]
        self._checks: list[Check] = []
        self._places: dict[int, int] = {}
        self._distinct: list[int] = []
        self._owners: list[_Owner] = []
        self._namespaces: list[_Owner | None] = []
        """Those of `SimpleNamespace`, and None if the code can make more."""
        self._attributes: set[str] = set()
        self._followed: set[tuple[int, str]] = set()
        self._executed: dict[CodeType, list[Read]] = {}
        self._work: collections.deque[Callable[[], None]] = collections.deque()
        self._count = self._bytes = 0
        self._takes_any_attribute = False
        self._line: str | None = None
        for place, (_, thing) in enumerate(roots):
            if type(thing) is Array and self._places.setdefault(id(thing), place) == place:
                self._distinct.append(place)  # an argument, of which the key tells all else
        for place, (name, thing) in enumerate(roots):
            if type(thing) is not Array:
                self._follow(place, _applied, _itself, name)
        self._finish()

    def is_large(self) -> bool:
        """Return whether comparing this state takes longer than a few small calls."""
        return self._count > 200 or self._bytes > 2**14

    def holds(self, thing: Any) -> bool:
        """Return whether an object that can change is part of this state."""
        return id(thing) in self._places

    def is_reached_twice(self, x: Array) -> bool:
        """Return whether an argument, or its base if it is a tied view, is also an array from outside."""
        ours = [
            self._places.get(id(x)),
            self._places.get(id(x._link.base)) if isinstance(x._link, View) else None,
        ]
        return any(check.test is is_found_at and check.expected[0] in ours for check in self._checks) or any(
            one.place in ours for one in self.arrays
        )

    def guards(self) -> Guards:
        """Return what compares this state at later calls."""
        classes = collections.Counter([type(self._things[place]) for place in self._distinct])
        if not self.arrays:
            del classes[Array]
        return Guards(
            self._checks, self._names, [i for i in self._distinct if classes[type(self._things[i])] > 1]
        )

    def change(self) -> str | None:
        """Return the name of something that is no longer what it was, if there is any."""
        first = len(self._things) - len(self._checks)
        for place, check in enumerate(self._checks, first):
            now, then = check.get(self._things[check.parent], check.key), self._things[place]
            if check.test is has_keys and not has_keys(now, check.expected, []):
                return self._names[place]
            if now is then or has_value(now, then) or (check.test is is_equal and now == then):
                continue
            if not (type(now) is type(then) is tuple and has_values(now, then)):
                return self._names[place]
        return "the modules that are loaded" if self.is_unsettled else None

    def execute(self, code: CodeType, read: Read, variables: dict[str, Any]) -> None:
        """Follow the name of an instruction that is about to run. `variables` are its globals."""
        self._executed.setdefault(code, []).append(read)
        scopes: Sequence[int | None] = self.scopes.get(code, ())
        for scope in scopes or [None]:
            self._read(code, read, scope, variables)
        self._finish()

    def block(self, reason: str) -> None:
        """Note an obstacle."""
        self.obstacle = self.obstacle or (reason, self._line)

    def _finish(self) -> None:
        while self._work and self.obstacle is None:
            self._work.popleft()()

    def _add(self, parent: int, get: Any, key: Any, name: str, thing: Any, expected: Any, test: Test) -> int:
        self._checks.append(Check(parent, get, key, expected, test))
        self._things.append(thing)
        self._names.append(name)
        self._count_things(1, name)
        return len(self._things) - 1

    def _count_things(self, count: int, name: str) -> None:
        self._count += count
        if self._count > MOST_THINGS:
            self.block(f"it reaches more than {MOST_THINGS:,} things from outside, through {name}")

    def _describe(self, parent: int, function: Callable[[Any], Any], name: str) -> None:
        description = function(self._things[parent])
        self._add(parent, _applied, function, name, description, description, is_equal)

    def _follow(self, parent: int, get: Any, key: Any, name: str, attributes: tuple[str, ...] = ()) -> None:
        """Add the check of one thing, and see to its parts. Of a module just `attributes` may be wanted."""
        thing = get(self._things[parent], key)
        cls, name = type(thing), name if len(name) < 100 else f"{name[:40]}...{name[-40:]}"
        add = functools.partial(self._add, parent, get, key, name, thing)
        if cls in VALUES or thing is MISSING:
            add(thing, has_value)
        elif issubclass(cls, ModuleType):
            add(thing, never)
            self._module(thing, name, attributes)
        elif issubclass(cls, type):
            add(thing, never)
            self._work.append(lambda: self._class(thing, is_called=True))
        elif id(thing) in self._places:
            add((self._places[id(thing)],), is_found_at)
        elif cls in _INERT:
            add(thing, never)
        elif not self._is_trusted_callable(thing, name, add):
            is_function = cls is FunctionType
            has_no_defaults = is_function and thing.__defaults__ is thing.__kwdefaults__ is None
            place = (
                add((thing.__code__, thing.__globals__, has_no_defaults), has_code)
                if is_function
                else add((cls,), has_class)
            )
            if cls not in _MADE_ANEW:
                self._places[id(thing)] = place
                self._distinct.append(place)
            self._work.append(lambda: self._parts(place))

    def _is_trusted_callable(self, thing: Any, name: str, add: Callable[[Any, Test], int]) -> bool:
        """Add the check of a function whose code is not to be read. Return whether this is one."""
        cls = type(thing)
        if cls is types.BuiltinFunctionType:
            if thing.__self__ is not None and type(thing.__self__) is not ModuleType:
                return False
        elif not (
            callable(thing) and purity.is_trusted(purity.home_of(thing if cls is FunctionType else cls))
        ) or (cls is not FunctionType and not purity.is_numeric(cls.__module__)):
            return False
        place, home, own = add(thing, never), purity.home_of(thing), str(getattr(thing, "__name__", ""))
        held = [one for one in _HOLDING_FUNCTIONS if one in getattr(thing, "__dict__", ())]
        for attribute in held:
            self._follow(place, getattr, attribute, name)
        if held:
            self._own_as_a_function(place)
        if cls is FunctionType and thing.__closure__ and not purity.is_numeric(home):
            for number in range(len(thing.__closure__)):
                self._follow(place, _cell, number, name)
        elif not held and not purity.is_pure(home, own):
            self.block(f"it calls {name}, which is not known to be pure")
        elif any(thing is one for one in purity.RUNNING_TEXT) and self.reads_all:
            self.block(f"it calls {name}")
        elif purity.is_reflective(home, own):
            self._any_attribute()
        elif not held and cls is not FunctionType and purity.is_transparent(cls):  # such as a polynomial
            self._work.append(lambda: self._instance(place))
        return True

    def _parts(self, place: int) -> None:
        thing, name = self._things[place], self._names[place]
        cls = type(thing)
        if cls is FunctionType:
            self._function(place)
        elif issubclass(cls, Proxy):
            self._follow(place, getattr, "_array", name)
        elif cls is Array or backend_of_type(cls) is not None:
            self._array(place)
        elif cls in _WRAPPERS:
            for attribute in _WRAPPERS[cls]:
                is_self = attribute == "__self__" and cls is types.MethodType
                self._follow(place, getattr, attribute, "self" if is_self else name)
            if cls is functools.partial:
                self._own_as_a_function(place)
        elif cls is _CACHE:
            self._sequence(place, _cached, None)
            self._own_as_a_function(place)
        elif cls is types.MappingProxyType:
            self._sequence(place, _items, iter)
            self._sequence(place, _items, cls.values, list(thing))
        elif purity.is_transparent(cls) and not (
            hasattr(cls, "__next__") and purity.is_trusted(cls.__module__)
        ):
            self._instance(place)
        else:
            self.block(f"it uses {name}, a {cls.__name__}, which cannot be compared")

    # Modules, classes and functions

    def _root(self, thing: Any, name: str) -> int:
        """Return the place of a class or of a module's variables, which stay the same for good."""
        if id(thing) not in self._places:
            self._places[id(thing)] = self._add(0, constant, thing, name, thing, thing, never)
        return self._places[id(thing)]

    def _variable(self, variables: dict[str, Any], key: str, name: str, attributes: tuple[str, ...]) -> None:
        place, thing = self._root(variables, name), variables.get(key)
        if (place, key) not in self._followed:
            self._followed.add((place, key))
            self._follow(place, entry, key, name, attributes)
        elif isinstance(thing, ModuleType):
            self._module(thing, name, attributes)

    def _module(self, module: ModuleType, name: str, attributes: tuple[str, ...]) -> None:
        variables = vars(module)
        if attributes:
            self._member(module, attributes[0], f"{name}.{attributes[0]}", attributes[1:])
        elif (id(module), "") not in self._followed:  # it is passed on, so any name may be taken from it
            self._followed.add((id(module), ""))
            place = self._add(0, constant, module, name, module, module, never)
            self._own(_Owner(place, self._root(variables, name), {}, set()))

    def _member(self, module: ModuleType, key: str, name: str, attributes: tuple[str, ...]) -> None:
        variables = vars(module)
        if key not in variables:
            if not purity.is_trusted(module.__name__):
                self._variable(variables, "__getattr__", name, ())
            elif key in dir(module):
                getattr(module, key)  # which loads it
            else:
                return
        self._variable(variables, key, name, attributes)

    def _setting(self, get: Callable[[], Any], name: str) -> None:
        """Add the check of something that trusted code reads from the process."""
        if (0, name) not in self._followed:
            self._followed.add((0, name))
            self._describe(0, lambda _: get(), name)

    def _class(self, cls: type, is_called: bool) -> None:
        if is_called and issubclass(cls, types.SimpleNamespace):
            self._add_namespace(None)
        if isinstance(cls, abc.ABCMeta):
            self._setting(abc.get_cache_token, "the virtual subclasses")
        for base in (*cls.__mro__, *([] if type(cls) is type else type(cls).__mro__)):
            if purity.is_trusted(base.__module__) or (
                issubclass(base, BaseException) and purity.is_compiled(base)
            ):
                is_pure = issubclass(base, BaseException) or purity.is_pure(base.__module__, base.__name__)
                if is_called and purity.is_reflective(base.__module__, base.__name__):
                    self._any_attribute()
            else:
                is_pure = not purity.is_compiled(base)
                if is_pure and id(base) not in self._places:
                    self._python_class(base)
            if not is_pure:
                self.block(f"it uses the class {cls.__name__}, which is not known to be pure")

    def _python_class(self, cls: type) -> None:
        place = self._root(cls, cls.__name__)
        members = vars(cls)
        self._add(place, getattr, "__bases__", cls.__name__, cls.__bases__, cls.__bases__, never)
        mapping = self._add(0, constant, members, cls.__name__, members, members, never)
        self._describe(mapping, tuple, f"the members of {cls.__name__}")
        special = [
            key for key, x in members.items() if key[:2] == "__" and (callable(x) or type(x) in _WRAPPERS)
        ]
        self._own(_Owner(place, mapping, {}, set()), [key for key in special if key != "__objclass__"])

    def _function(self, place: int) -> None:
        function = self._things[place]
        if function.__defaults__ is not None or function.__kwdefaults__ is not None:
            for attribute in ("__defaults__", "__kwdefaults__"):
                self._follow(place, getattr, attribute, f"a default of {function.__name__}")
        self._own_as_a_function(place)
        for code in with_nested(function.__code__):
            self.scopes.setdefault(code, []).append(place)
            if self.reads_all:
                self.has_handlers |= reads_of(code).has_handlers
            for read in reads_of(code).by_offset.values() if self.reads_all else self._executed.get(code, ()):
                self._read(code, read, place, function.__globals__)

    def _read(self, code: CodeType, read: Read, scope: int | None, variables: dict[str, Any]) -> None:
        """Without a scope it is code that was compiled during the call."""
        self._line = f"{code.co_filename}:{read.line}"
        if read.kind is Kind.ATTRIBUTE:
            self._attribute(read.name)
        elif read.kind is Kind.ANY_ATTRIBUTE:
            self._any_attribute()
        elif read.kind is Kind.MODULE:
            self._import(read.name, variables.get("__package__"))
        elif read.kind is Kind.GLOBAL:
            module = sys.modules.get(str(variables.get("__name__")))
            if (
                scope is not None
                or id(variables) in self._places
                or getattr(module, "__dict__", None) is variables
            ):
                self._variable(variables, read.name, read.name, read.attributes)
            if read.name in purity.MAKING_TEXT:
                self._attribute("__repr__")
            if read.name not in variables and hasattr(builtins, read.name):
                self._variable(vars(builtins), read.name, read.name, read.attributes)
        elif scope is not None and read.name in (free := self._things[scope].__code__.co_freevars):
            number = free.index(read.name)
            if (scope, read.name) not in self._followed:
                self._followed.add((scope, read.name))
                self._follow(scope, _cell, number, read.name, read.attributes)
            elif isinstance(thing := _cell(self._things[scope], number), ModuleType):
                self._module(thing, read.name, read.attributes)

    def _import(self, name: str, package: str | None) -> None:
        whole = importlib.util.resolve_name(name, package) if package or name[:1] != "." else name
        for one in {whole, whole.partition(".")[0]}:
            if one in sys.modules:
                self._module(sys.modules[one], one, ())
            else:
                self.is_unsettled = True
                self.block(f"it imports {one}")

    # Attributes

    def _own(self, owner: _Owner, also: Iterable[str] = ()) -> None:
        self._owners.append(owner)
        if isinstance(self._things[owner.place], types.SimpleNamespace):
            self._add_namespace(owner)
        self._take(owner, {*self._attributes, *also})
        if self._takes_any_attribute:
            self._take(owner, None)

    def _own_as_a_function(self, place: int) -> None:
        self._own(_Owner(place, None, {}, set()))

    def _attribute(self, name: str) -> None:
        if name in purity.IMPURE_ATTRIBUTES:
            self.block(f"it uses .{name}, which is not known to be pure")
        elif name in purity.REFLECTIVE_ATTRIBUTES:
            self._any_attribute()
        elif name not in self._attributes:
            self._attributes.add(name)
            if name == "__repr__":
                self._setting(np.get_printoptions, "the print options")
            for owner in self._owners[:]:
                self._take(owner, {name})

    def _any_attribute(self) -> None:
        if self.reads_all:
            self.block("it may read any attribute")
        elif not self._takes_any_attribute:
            self._takes_any_attribute = True
            for owner in self._owners[:]:
                self._take(owner, None)

    def _take(self, owner: _Owner, names: set[str] | None) -> None:
        """Follow those attributes of an owner that have these names, or all of them."""
        thing, name = self._things[owner.place], self._names[owner.place]
        if isinstance(thing, ModuleType):
            is_known = purity.is_trusted(thing.__name__) and purity.is_pure(thing.__name__, "")
            everything = () if is_known else [key for key in vars(thing) if key[:2] != "__"]
            for key in sorted(everything if names is None else names):
                if key not in owner.followed and (key in vars(thing) or not is_known or key in dir(thing)):
                    owner.followed.add(key)
                    self._member(thing, key, f"{name}.{key}", ())
            return
        if type(thing) is FunctionType or isinstance(thing, type):
            for key in sorted((_LABELS if names is None else _LABELS & names) - owner.followed):
                owner.followed.add(key)
                self._follow(owner.place, getattr, key, f"{name}.{key}")
        elif isinstance(thing, types.SimpleNamespace) and self._reads_namespaces_whole():
            names = None
        if owner.mapping is None and not owner.slots:
            self._take_from_a_function(owner, names)
            return
        members = {} if owner.mapping is None else self._things[owner.mapping]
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
                    self._follow(owner.place, _slot, owner.slots[key], f"{name}.{key}")
                else:
                    self._follow(owner.mapping, entry, key, f"{name}.{key}")  # type: ignore[arg-type]

    def _add_namespace(self, owner: _Owner | None) -> None:
        self._namespaces.append(owner)
        if len(self._namespaces) == 2 and self._namespaces[0] is not None:  # which can now be compared
            self._take(self._namespaces[0], set())

    def _reads_namespaces_whole(self) -> bool:
        return "__repr__" in self._attributes or ("__eq__" in self._attributes and len(self._namespaces) > 1)

    def _take_from_a_function(self, owner: _Owner, names: set[str] | None) -> None:
        """Also from what wraps one. It seldom has attributes, so they get a check only if it has."""
        if "" not in owner.followed:
            owner.followed.add("")
            thing, name = self._things[owner.place], f"the attributes of {self._names[owner.place]}"
            self._add(owner.place, getattr, "__dict__", name, vars(thing), (*vars(thing),), has_keys)
        is_users = type(self._things[owner.place]) is FunctionType
        for key in list(vars(self._things[owner.place])):
            if (is_users or key[:1] != "_" if names is None else key in names) and key not in owner.followed:
                owner.followed.add(key)
                self._follow(owner.place, getattr, key, f"{self._names[owner.place]}.{key}")

    # Data

    def _instance(self, place: int) -> None:
        thing, name = self._things[place], self._names[place]
        cls = type(thing)
        base = next((one for one in purity.CONTAINERS if issubclass(cls, one)), None)
        if base is None and cls.__module__.partition(".")[0] == "anyxp":
            self._add(place, _applied, _itself, name, thing, thing, never)  # a generator tells of its use
            return
        self._class(cls, is_called=False)
        if base is not None:
            self._sequence(place, _items, base.__iter__)
        if issubclass(cls, dict):
            self._sequence(place, _items, base.values, list(base.__iter__(thing)))  # type: ignore[union-attr]
        elif issubclass(cls, (int, float, complex, str)):
            self._describe(
                place, next(x.__repr__ for x in (int, float, complex, str) if issubclass(cls, x)), name
            )
        slots = {
            key: member
            for one in cls.__mro__
            if one not in (types.SimpleNamespace, object)
            for key, member in vars(one).items()
            if type(member) is types.MemberDescriptorType
        }
        mapping = None
        if cls.__dictoffset__:
            own, label = object.__getattribute__(thing, "__dict__"), f"the attributes of {name}"
            mapping = self._add(place, object.__getattribute__, "__dict__", label, own, (*own,), has_keys)
        if slots or mapping is not None:
            # The code of a trusted class is not read, so what it keeps in an instance all counts.
            bases = [
                one
                for one in cls.__mro__[:-1]
                if purity.is_trusted(one.__module__) and vars(one).keys() & {"__init__", "__new__"}
            ]
            hidden = [*slots, *(() if mapping is None else self._things[mapping])]
            if issubclass(cls, enum.Enum):
                hidden = ["_name_", "_value_"]
            elif all(map(purity.is_compiled, bases)):
                hidden = ["default_factory"] if issubclass(cls, collections.defaultdict) else []
            self._own(_Owner(place, mapping, slots, set()), hidden)

    def _sequence(self, parent: int, get: Any, key: Any, labels: list[Any] | None = None) -> None:
        items, name = get(self._things[parent], key), self._names[parent]
        if VALUES.issuperset(map(type, items)):
            self._count_things(len(items), name)
            self._add(parent, get, key, name, items, items, has_values)
            return
        place = self._add(parent, get, key, name, items, len(items), has_length)
        for i in range(len(items)):
            label = labels[i] if labels is not None and type(labels[i]) in VALUES else i
            if self.obstacle is None:
                self._follow(place, getitem, i, f"{name}[{label!r}]")

    def _array(self, place: int) -> None:
        thing, name = self._things[place], self._names[place]
        if type(thing) is Array:
            self._describe(place, arrays.outline, name)
            if isinstance(thing._link, View):
                self._add(place, _applied, weakref.ref, name, ref := weakref.ref(thing), ref, never)
                self._follow(place, _applied, arrays.base_of, name)
        else:
            self._bytes += arrays.compared_bytes(thing)
            problem = arrays.why_not_compared(thing, self._bytes)
            if problem is not None:
                self.block(f"it uses {name}, {problem}")
                return
            self._describe(place, arrays.contents, name)
        self.arrays.append(found := arrays.found(place, name, thing))
        if self.on_array is not None:
            self.on_array(found)


def _itself(thing: Any) -> Any:
    return thing
