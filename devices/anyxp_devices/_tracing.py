"""What lets code that uses anyxp pass through `torch.compile`, without importing Torch."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

F = TypeVar("F")
T = TypeVar("T")


def is_tracing() -> bool:
    """Return whether the caller is being traced by the compiler, which cannot follow a `ContextVar`."""
    return (
        sys.modules.get("torch._dynamo") is not None and sys.modules["torch"].compiler.is_dynamo_compiling()
    )


def untraced(function: F) -> F:
    """Have the compiler run a function once and keep its result, which must depend on the arguments alone.

    It is for look-ups that import a library on first use. This is what
    `torch.compiler.assume_constant_result` does, and it costs nothing outside the compiler.
    The result must be a plain value such as a string: the compiler cannot call an object's methods.
    So must the arguments, for Torch 2.10.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


class Shelf:
    """Holds objects as attributes, which the compiler reads afresh. Of a dict it keeps a snapshot."""


class Once(Generic[T]):
    """One object per name, built at first use and outside any trace. Threads that race get the same."""

    def __init__(self, build: Callable[[str], T]) -> None:
        self._build = build
        self._shelf = Shelf()
        self._key = str(id(self))
        _every_once[self._key] = self

    def get(self, name: str) -> T:
        _stock(self._key, name)
        found: T = getattr(self._shelf, name)
        return found


_every_once: dict[str, Once[Any]] = {}


@untraced
def _stock(key: str, name: str) -> None:
    once = _every_once[key]
    if name not in vars(once._shelf):  # no lock: building imports, and importing under one can deadlock
        vars(once._shelf).setdefault(name, once._build(name))
