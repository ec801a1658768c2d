"""The facts about the state from outside on which a record rests, and their comparison at each call."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable
from itertools import repeat
from operator import call, getitem, is_
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from ..keys import is_value, value_key
from ..source import Source
from .arrays import signature_if_any, signature_test

MISSING: Any = object()
Test: TypeAlias = Callable[[Any, Any, list[Any]], bool]
"""Takes what is there now, what is expected, and all that has been found so far."""


class Check(NamedTuple):
    """What one thing, `get(parent, key)`, must be like. The parent is a root or an earlier check's thing."""

    parent: int
    get: Callable[[Any, Any], Any]
    key: Any
    expected: Any
    """The check holds if the thing is this very object, and else if `test` says so."""
    test: Test


def entry(mapping: Any, key: str) -> Any:
    """Get a variable or an attribute."""
    return mapping.get(key, MISSING)


def constant(_: Any, thing: Any) -> Any:
    """Get what stays the same for good."""
    return thing


def applied(thing: Any, function: Callable[[Any], Any]) -> Any:
    """Get what a function says of a thing."""
    return function(thing)


def slot(thing: Any, descriptor: Any) -> Any:
    """Get the value in a slot."""
    try:
        return descriptor.__get__(thing)
    except AttributeError:
        return MISSING


def cell(function: Any, number: int) -> Any:
    """Get a variable of a closure."""
    try:
        return function.__closure__[number].cell_contents
    except ValueError:
        return MISSING


def listed(container: Any, iterate: Callable[[Any], Iterable[Any]]) -> tuple[Any, ...]:
    """Get the items of a container, in one of its own orders."""
    return tuple(iterate(container))


def cached(cache: Any, _: Any) -> tuple[Any, ...]:
    """Return the function and the results of `functools.cache`, which shows them to the collector alone."""
    own = vars(cache)
    found: list[Any] = []
    for part in gc.get_referents(cache):
        if part is not own and not isinstance(part, type):
            found += part.values() if type(part) is dict else [part]
    return tuple([part for part in found if type(part).__name__ != "_lru_list_elem"])


def itself(thing: Any) -> Any:
    """Get a root."""
    return thing


def never(thing: Any, expected: Any, found: list[Any]) -> bool:
    """For a thing that must be the same object."""
    return False


def has_keys(thing: Any, expected: tuple[str, ...], found: list[Any]) -> bool:
    """For the attributes of an object, of which those that are read have checks of their own."""
    return (*thing,) == expected


def has_value(thing: Any, expected: Any, found: Any = None) -> bool:
    """For a number, a text or the like. It tells 1 from 1.0, and 0.0 from -0.0."""
    return (
        type(thing) is type(expected)
        and is_value(thing)
        and is_value(expected)
        and bool(value_key(thing) == value_key(expected))
    )


def has_values(things: Any, expected: Any, found: Any = None) -> bool:
    """For a tuple of things, each of which must be the same object or have the same value."""
    if len(things) != len(expected):
        return False
    return all(map(is_, things, expected)) or all(
        a is b or has_value(a, b) for a, b in zip(things, expected, strict=True)
    )


def has_length(things: Any, expected: int, found: list[Any]) -> bool:
    """For a tuple of things that have checks of their own."""
    return len(things) == expected


def has_class(thing: Any, expected: tuple[type], found: list[Any]) -> bool:
    """For an object whose parts have checks of their own. So an equal one will do, and none is kept alive."""
    return type(thing) is expected[0]


def has_code(thing: Any, expected: tuple[Any, ...], found: list[Any]) -> bool:
    """For a function: its code, its globals, and whether it lacks defaults."""
    return (
        type(thing) is FunctionType
        and thing.__code__ is expected[0]
        and thing.__globals__ is expected[1]
        and (thing.__defaults__ is None and thing.__kwdefaults__ is None) is expected[2]
    )


def is_equal(thing: Any, expected: Any, found: list[Any]) -> bool:
    """For a description of a thing."""
    return bool(thing == expected)


def is_found_at(thing: Any, expected: tuple[int], found: list[Any]) -> bool:
    """For a thing that was reached before, by another way."""
    return thing is found[expected[0]]


_GETS: dict[object, str] = {
    entry: "{0}.get({1}, {2})",
    getitem: "{0}[{1}]",
    listed: "(*{1}({0}),)",
    applied: "{1}({0})",
}
"""What some of the functions above do, to be written in their place."""
_MOST_SPELLED_OUT = 32
"""Variables. More are compared in one go."""


def _written(source: Source, test: Test, thing: str, expected: Any) -> str:
    """Return the condition that a check holds, with the commonest tests spelled out."""
    constant = source.constant
    if test is has_class:
        return f"type({thing}) is {constant(expected[0])}"
    if test is has_length:
        return f"len({thing}) == {expected}"
    if test in (has_keys, has_values) and not expected:
        return f"not {thing}"
    if test is has_keys:
        return f"(*{thing},) == {constant(expected)}"
    if test is has_code and expected[2]:
        return (
            f"type({thing}) is {constant(FunctionType)} and {thing}.__code__ is {constant(expected[0])} and "
            f"{thing}.__globals__ is {constant(expected[1])} and "
            f"{thing}.__defaults__ is {thing}.__kwdefaults__ is None"
        )
    is_same = f"{thing} is {constant(expected)}"
    if test is is_equal:
        return f"{is_same} or {thing} == {constant(expected)}"
    return (
        is_same if test is never else f"{is_same} or {source.call(test, thing, constant(expected), 'None')}"
    )


class Guards:
    """It holds no object of the user's but classes, modules and constants."""

    def __init__(self, checks: list[Check], names: list[str], distinct: list[int]) -> None:
        self._names, self._distinct = names, distinct
        self._all = [(place, *check) for place, check in enumerate(checks, len(names) - len(checks))]
        self._expected = [check.expected for check in checks]
        self._varying: list[Any] = []
        """All but the variables of modules and classes, which are compared together."""
        fixed: dict[int, Any] = {}
        getters, keys, values = [], [], []
        for row in self._all:
            place, parent, get, key, expected, test = row
            if get is constant:
                fixed[place] = expected
            elif get is entry and parent in fixed and test in (never, has_value):
                getters.append(fixed[parent].get)
                keys.append(key)
                values.append(expected)
            else:
                self._varying.append(row)
        self._variables = (getters, keys, repeat(MISSING)), values

    def __len__(self) -> int:
        return len(self._varying)

    def found(self, roots: list[Any]) -> list[Any] | str:
        """Return the roots and the thing of each check, or else the name of the first that has changed."""
        found = roots + self._expected
        lookups, values = self._variables
        are_same = not values or all(map(is_, map(call, *lookups), values))
        for place, parent, get, key, expected, test in self._varying if are_same else self._all:
            found[place] = thing = get(found[parent], key)
            if thing is not expected and not test(thing, expected, found):
                return self._names[place]
        if self._distinct and len({id(found[i]) for i in self._distinct}) < len(self._distinct):
            return "which objects are the same"
        return found

    def write(self, source: Source, roots: list[str]) -> list[str]:
        """Add the same checks to a function, and return its names for all that `found` gives."""
        constant, (lookups, values) = source.constant, self._variables
        if len(values) > _MOST_SPELLED_OUT:
            things = f"[*map({constant(call)}, *{constant(lookups)})]"
            source.require(source.call(has_values, things, constant(values)))
        else:
            for get, key, value in zip(*lookups[:2], map(constant, values), strict=True):
                thing = source.let(source.call(get, constant(key), constant(MISSING)))
                source.require(f"{thing} is {value} or {source.call(has_value, thing, value)}")
        found = [*roots, *map(constant, self._expected)]
        for place, parent, get, key, expected, test in self._varying:
            if key is signature_if_any:
                source.require(signature_test(source, found[parent], expected))
                continue
            fetch = _GETS.get(get, f"{constant(get)}({{0}}, {{1}})")
            fetch = (
                found[parent]
                if key is itself
                else fetch.format(found[parent], constant(key), constant(MISSING))
            )
            found[place] = thing = source.let(fetch)
            is_known = test is is_found_at
            source.require(
                f"{thing} is {found[expected[0]]}" if is_known else _written(source, test, thing, expected)
            )
        source.require_distinct([found[i] for i in self._distinct])
        return found
