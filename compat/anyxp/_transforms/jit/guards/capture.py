"""Following the names that a function's code uses, to all the state that it can read.

Anything that cannot be compared, or that may have an effect when it is called, is an obstacle to a replay.
"""

from __future__ import annotations

import abc
import builtins
import collections
import enum
import functools
import importlib.util
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from operator import getitem, itemgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

from anyxp_devices import backend_of_type

from ...._core.array import Array
from ...._core.proxies import Proxy
from ...._core.views import View
from ..keys import is_value
from . import arrays, checks, purity
from .attributes import Attributes, Owner
from .checks import MISSING, Check, Guards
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
_HOLDING_FUNCTIONS = ("__wrapped__", "fun", "fwd", "bwd", "pyfunc")
"""The attributes in which anyxp's and NumPy's objects keep the user's functions."""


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
        self.things = [thing for _, thing in roots]
        self.names = [name for name, _ in roots]
        self._checks: list[Check] = []
        self._places: dict[int, int] = {}
        self._distinct: list[int] = []
        self._attributes = Attributes(weakref.proxy(self))  # a cycle would keep arrays alive
        self._followed: set[tuple[int, str]] = set()
        self._executed: dict[CodeType, list[Read]] = {}
        self._work: collections.deque[Callable[[], None]] = collections.deque()
        self._count = self._bytes = 0
        self._line: str | None = None
        for place, (_, thing) in enumerate(roots):
            if type(thing) is Array and self._places.setdefault(id(thing), place) == place:
                self._distinct.append(place)  # an argument, of which the key tells all else
        for place, (name, thing) in enumerate(roots):
            if type(thing) is not Array:
                self.follow(place, checks.applied, checks.itself, name)
        self._finish()

    def is_large(self) -> bool:
        """Return whether comparing this state takes longer than a few small calls."""
        return self._count > 200 or self._bytes > 2**14

    def holds(self, thing: Any) -> bool:
        """Return whether an object that can change is part of this state."""
        return id(thing) in self._places

    def is_reached_twice(self, x: Array) -> bool:
        """Return whether an argument, or the base of an emulated view, is also an array from outside."""
        ours = [
            self._places.get(id(x)),
            self._places.get(id(x._link.base)) if isinstance(x._link, View) else None,
        ]
        return any(
            check.test is checks.is_found_at and check.expected[0] in ours for check in self._checks
        ) or any(one.place in ours for one in self.arrays)

    def guards(self) -> Guards:
        """Return what compares this state at later calls."""
        classes = collections.Counter([type(self.things[place]) for place in self._distinct])
        if not self.arrays:
            del classes[Array]
        return Guards(
            self._checks, self.names, [i for i in self._distinct if classes[type(self.things[i])] > 1]
        )

    def change(self) -> str | None:
        """Return the name of something that is no longer what it was, if there is any."""
        first = len(self.things) - len(self._checks)
        for place, check in enumerate(self._checks, first):
            now, then = check.get(self.things[check.parent], check.key), self.things[place]
            if check.test is checks.has_keys and not checks.has_keys(now, check.expected, []):
                return self.names[place]
            if now is then or checks.has_value(now, then) or (check.test is checks.is_equal and now == then):
                continue
            if not (type(now) is type(then) is tuple and checks.has_values(now, then)):
                return self.names[place]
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

    def add(
        self, parent: int, get: Any, key: Any, name: str, thing: Any, expected: Any, test: checks.Test
    ) -> int:
        self._checks.append(Check(parent, get, key, expected, test))
        self.things.append(thing)
        self.names.append(name)
        self._count_things(1, name)
        return len(self.things) - 1

    def _count_things(self, count: int, name: str) -> None:
        self._count += count
        if self._count > MOST_THINGS:
            self.block(f"it reaches more than {MOST_THINGS:,} things from outside, through {name}")

    def _describe(self, parent: int, function: Callable[[Any], Any], name: str) -> None:
        description = function(self.things[parent])
        self.add(parent, checks.applied, function, name, description, description, checks.is_equal)

    def follow(self, parent: int, get: Any, key: Any, name: str, attributes: tuple[str, ...] = ()) -> None:
        """Add the check of one thing, and see to its parts. Of a module just `attributes` may be wanted."""
        thing = get(self.things[parent], key)
        cls, name = type(thing), name if len(name) < 100 else f"{name[:40]}...{name[-40:]}"
        add = functools.partial(self.add, parent, get, key, name, thing)
        if is_value(thing) or thing is MISSING:
            add(thing, checks.has_value)
        elif issubclass(cls, ModuleType):
            add(thing, checks.never)
            self._module(thing, name, attributes)
        elif issubclass(cls, type):
            add(thing, checks.never)
            self._work.append(lambda: self._class(thing, is_called=True))
        elif id(thing) in self._places:
            add((self._places[id(thing)],), checks.is_found_at)
        elif cls in _INERT:
            add(thing, checks.never)
        elif not self._is_trusted_callable(thing, name, add):
            is_function = cls is FunctionType
            has_no_defaults = is_function and thing.__defaults__ is thing.__kwdefaults__ is None
            place = (
                add((thing.__code__, thing.__globals__, has_no_defaults), checks.has_code)
                if is_function
                else add((cls,), checks.has_class)
            )
            if cls not in _MADE_ANEW:
                self._places[id(thing)] = place
                self._distinct.append(place)
            self._work.append(lambda: self._parts(place))

    def _is_trusted_callable(self, thing: Any, name: str, add: Callable[[Any, checks.Test], int]) -> bool:
        """Add the check of a function whose code is not to be read. Return whether this is one."""
        cls = type(thing)
        if cls is types.BuiltinFunctionType:
            if thing.__self__ is not None and type(thing.__self__) is not ModuleType:
                return False
        elif not (
            callable(thing) and purity.is_trusted(purity.home_of(thing if cls is FunctionType else cls))
        ) or (cls is not FunctionType and not purity.is_numeric(cls.__module__)):
            return False
        place, home, own = (
            add(thing, checks.never),
            purity.home_of(thing),
            str(getattr(thing, "__name__", "")),
        )
        held = [one for one in _HOLDING_FUNCTIONS if one in getattr(thing, "__dict__", ())]
        for attribute in held:
            self.follow(place, getattr, attribute, name)
        if held:
            self._attributes.own_as_a_function(place)
        if cls is FunctionType and thing.__closure__ and not purity.is_numeric(home):
            for number in range(len(thing.__closure__)):
                self.follow(place, checks.cell, number, name)
        elif not held and not purity.is_pure(home, own):
            self.block(f"it calls {name}, which is not known to be pure")
        elif any(thing is one for one in purity.RUNNING_TEXT) and self.reads_all:
            self.block(f"it calls {name}")
        elif purity.is_reflective(home, own):
            self._attributes.read_any()
        elif not held and cls is not FunctionType and purity.is_transparent(cls):  # such as a polynomial
            self._work.append(lambda: self._instance(place))
        return True

    def _parts(self, place: int) -> None:
        thing, name = self.things[place], self.names[place]
        cls = type(thing)
        if cls is FunctionType:
            self._function(place)
        elif issubclass(cls, Proxy):
            self.follow(place, getattr, "_array", name)
        elif cls is Array or backend_of_type(cls) is not None:
            self._array(place)
        elif cls in _WRAPPERS:
            for attribute in _WRAPPERS[cls]:
                is_self = attribute == "__self__" and cls is types.MethodType
                self.follow(place, getattr, attribute, "self" if is_self else name)
            if cls is functools.partial:
                self._attributes.own_as_a_function(place)
        elif cls is _CACHE:
            self._sequence(place, checks.cached, None)
            self._attributes.own_as_a_function(place)
        elif cls is types.MappingProxyType:
            self._sequence(place, checks.listed, iter)
            self._sequence(place, checks.listed, cls.values, list(thing))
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
            self._places[id(thing)] = self.add(0, checks.constant, thing, name, thing, thing, checks.never)
        return self._places[id(thing)]

    def _variable(self, variables: dict[str, Any], key: str, name: str, attributes: tuple[str, ...]) -> None:
        place, thing = self._root(variables, name), variables.get(key)
        if (place, key) not in self._followed:
            self._followed.add((place, key))
            self.follow(place, checks.entry, key, name, attributes)
        elif isinstance(thing, ModuleType):
            self._module(thing, name, attributes)

    def _module(self, module: ModuleType, name: str, attributes: tuple[str, ...]) -> None:
        variables = vars(module)
        if attributes:
            self.member(module, attributes[0], f"{name}.{attributes[0]}", attributes[1:])
        elif (id(module), "") not in self._followed:  # it is passed on, so any name may be taken from it
            self._followed.add((id(module), ""))
            place = self.add(0, checks.constant, module, name, module, module, checks.never)
            self._attributes.own(Owner(place, self._root(variables, name), {}, set()))

    def member(self, module: ModuleType, key: str, name: str, attributes: tuple[str, ...]) -> None:
        variables = vars(module)
        if key not in variables:
            if not purity.is_trusted(module.__name__):
                self._variable(variables, "__getattr__", name, ())
            elif key in dir(module):
                getattr(module, key)  # which loads it
            else:
                return
        self._variable(variables, key, name, attributes)

    def setting(self, get: Callable[[], Any], name: str) -> None:
        """Add the check of something that trusted code reads from the process."""
        if (0, name) not in self._followed:
            self._followed.add((0, name))
            self._describe(0, lambda _: get(), name)

    def _class(self, cls: type, is_called: bool) -> None:
        if is_called and issubclass(cls, types.SimpleNamespace):
            self._attributes.add_namespace(None)
        if isinstance(cls, abc.ABCMeta):
            self.setting(abc.get_cache_token, "the virtual subclasses")
        for base in (*cls.__mro__, *([] if type(cls) is type else type(cls).__mro__)):
            if purity.is_trusted(base.__module__) or (
                issubclass(base, BaseException) and purity.is_compiled(base)
            ):
                is_pure = issubclass(base, BaseException) or purity.is_pure(base.__module__, base.__name__)
                if is_called and purity.is_reflective(base.__module__, base.__name__):
                    self._attributes.read_any()
            else:
                is_pure = not purity.is_compiled(base)
                if is_pure and id(base) not in self._places:
                    self._python_class(base)
            if not is_pure:
                self.block(f"it uses the class {cls.__name__}, which is not known to be pure")

    def _python_class(self, cls: type) -> None:
        place = self._root(cls, cls.__name__)
        members = vars(cls)
        self.add(place, getattr, "__bases__", cls.__name__, cls.__bases__, cls.__bases__, checks.never)
        mapping = self.add(0, checks.constant, members, cls.__name__, members, members, checks.never)
        self._describe(mapping, tuple, f"the members of {cls.__name__}")
        special = [
            key for key, x in members.items() if key[:2] == "__" and (callable(x) or type(x) in _WRAPPERS)
        ]
        self._attributes.own(
            Owner(place, mapping, {}, set()), [key for key in special if key != "__objclass__"]
        )

    def _function(self, place: int) -> None:
        function = self.things[place]
        if function.__defaults__ is not None or function.__kwdefaults__ is not None:
            for attribute in ("__defaults__", "__kwdefaults__"):
                self.follow(place, getattr, attribute, f"a default of {function.__name__}")
        self._attributes.own_as_a_function(place)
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
            self._attributes.read(read.name)
        elif read.kind is Kind.ANY_ATTRIBUTE:
            self._attributes.read_any()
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
                self._attributes.read("__repr__")
            if read.name not in variables and hasattr(builtins, read.name):
                self._variable(vars(builtins), read.name, read.name, read.attributes)
        elif scope is not None and read.name in (free := self.things[scope].__code__.co_freevars):
            number = free.index(read.name)
            if (scope, read.name) not in self._followed:
                self._followed.add((scope, read.name))
                self.follow(scope, checks.cell, number, read.name, read.attributes)
            elif isinstance(thing := checks.cell(self.things[scope], number), ModuleType):
                self._module(thing, read.name, read.attributes)

    def _import(self, name: str, package: str | None) -> None:
        whole = importlib.util.resolve_name(name, package) if package or name[:1] != "." else name
        for one in {whole, whole.partition(".")[0]}:
            if one in sys.modules:
                self._module(sys.modules[one], one, ())
            else:
                self.is_unsettled = True
                self.block(f"it imports {one}")

    # Data

    def _instance(self, place: int) -> None:
        thing, name = self.things[place], self.names[place]
        cls = type(thing)
        base = next((one for one in purity.CONTAINERS if issubclass(cls, one)), None)
        if base is None and cls.__module__.partition(".")[0] == "anyxp":
            self.add(
                place, checks.applied, checks.itself, name, thing, thing, checks.never
            )  # a generator tells of its use
            return
        self._class(cls, is_called=False)
        if base is not None:
            self._sequence(place, checks.listed, base.__iter__)
        if issubclass(cls, dict):
            self._sequence(place, checks.listed, base.values, list(base.__iter__(thing)))  # type: ignore[union-attr]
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
            mapping = self.add(
                place, object.__getattribute__, "__dict__", label, own, (*own,), checks.has_keys
            )
        if slots or mapping is not None:
            # The code of a trusted class is not read, so what it keeps in an instance all counts.
            bases = [
                one
                for one in cls.__mro__[:-1]
                if purity.is_trusted(one.__module__) and vars(one).keys() & {"__init__", "__new__"}
            ]
            hidden = [*slots, *(() if mapping is None else self.things[mapping])]
            if issubclass(cls, enum.Enum):
                hidden = ["_name_", "_value_"]
            elif all(map(purity.is_compiled, bases)):
                hidden = ["default_factory"] if issubclass(cls, collections.defaultdict) else []
            self._attributes.own(Owner(place, mapping, slots, set()), hidden)

    def _sequence(self, parent: int, get: Any, key: Any, labels: list[Any] | None = None) -> None:
        items, name = get(self.things[parent], key), self.names[parent]
        if all(map(is_value, items)):
            self._count_things(len(items), name)
            self.add(parent, get, key, name, items, items, checks.has_values)
            return
        place = self.add(parent, get, key, name, items, len(items), checks.has_length)
        for i in range(len(items)):
            label = labels[i] if labels is not None and is_value(labels[i]) else i
            if self.obstacle is None:
                self.follow(place, getitem, i, f"{name}[{label!r}]")

    def _array(self, place: int) -> None:
        thing, name = self.things[place], self.names[place]
        if type(thing) is Array:
            self._describe(place, arrays.signature_if_any, name)
            if isinstance(thing._link, View):
                self.add(
                    place, checks.applied, weakref.ref, name, ref := weakref.ref(thing), ref, checks.never
                )
                self.follow(place, checks.applied, arrays.base_of, name)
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
