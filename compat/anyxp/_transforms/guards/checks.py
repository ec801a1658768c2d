"""The facts about the state from outside on which a record rests, and their comparison at each call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import is_
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from ..._backends.engines import frozen
from ..calls import VALUES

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


def never(thing: Any, expected: Any, found: list[Any]) -> bool:
    """For a thing that must be the same object."""
    return False


def always(thing: Any, expected: Any, found: list[Any]) -> bool:
    """For a thing that only leads to others."""
    return True


def has_value(thing: Any, expected: Any, found: Any = None) -> bool:
    """For a number, a text or the like. It tells 1 from 1.0, and 0.0 from -0.0."""
    return type(thing) is type(expected) and type(thing) in VALUES and bool(frozen(thing) == frozen(expected))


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


class Guards:
    """It holds no object of the user's but classes, modules and constants."""

    def __init__(self, checks: list[Check], names: list[str], distinct: list[int]) -> None:
        self._checks: list[Any] = [*map(tuple, checks)]  # which unpack sooner
        self._names, self._distinct = names, distinct

    def found(self, roots: Sequence[Any]) -> list[Any] | str:
        """Return the roots and the thing of each check, or else the name of the first that has changed."""
        found = list(roots)
        for parent, get, key, expected, test in self._checks:
            thing = get(found[parent], key)
            if thing is not expected and not test(thing, expected, found):
                return self._names[len(found)]
            found.append(thing)
        if self._distinct and len({id(found[i]) for i in self._distinct}) < len(self._distinct):
            return "which objects are the same"
        return found
