"""A setting with three layers: a `using_*` block, a process-wide value and an environment variable."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from ._tracing import is_tracing

T = TypeVar("T")


class _Tracing(threading.local):
    """The blocks that were entered inside code that a compiler is tracing."""

    def __init__(self) -> None:
        self.blocks: tuple[tuple[str, Any], ...] = ()


_tracing = _Tracing()


class _Block(Generic[T]):
    """The value of one block. It counts as open for as long as any context holds it.

    That can be longer than its `with` statement: a task started inside inherits it.
    """

    __slots__ = ("_open", "value")

    def __init__(self, value: T | None, open_blocks: list[None]) -> None:
        self.value = value
        self._open = open_blocks
        open_blocks.append(None)

    def __del__(self) -> None:
        self._open.pop()


class Setting(Generic[T]):
    """One setting. `parse` checks what a user gives, before anything changes."""

    def __init__(self, variable: str, parse: Callable[[Any], T]) -> None:
        self._variable = variable
        self._parse = parse
        self._chosen: T | None = None
        self._from_environment: T | None = None
        self._environment_read = False
        self._block: ContextVar[_Block[T] | None] = ContextVar(variable, default=None)
        # The ContextVar is read only while some block is open, which is faster and lets code compile.
        self.open_blocks: list[None] = []
        self.may_be_set = True
        """While this is false and no block is open, `get` gives None, and a hurried caller may skip it."""

    def get(self) -> T | None:
        """Return the value in force, or None if the user has set none."""
        if self.open_blocks:
            for variable, value in _tracing.blocks:
                if variable == self._variable:
                    return value or self._environment()
            block = self._block.get()
            if block is not None:
                return block.value or self._environment()
        if self._chosen is not None:
            return self._chosen
        return self._from_environment if self._environment_read else self._environment()

    def set(self, value: Any) -> None:
        """Set the process-wide value. None goes back to the environment variable."""
        self._chosen = None if value is None else self._parse(value)
        self.refresh()

    def refresh(self) -> None:
        """Read the environment variable again when it is next needed."""
        self._environment_read = False
        self.may_be_set = True

    def using(self, value: Any) -> AbstractContextManager[T | None]:
        """Return a context manager that sets the value for this thread or task."""
        return self._using(None if value is None else self._parse(value))

    @contextmanager
    def _using(self, value: T | None) -> Iterator[T | None]:
        if is_tracing():
            outer = _tracing.blocks
            _tracing.blocks = ((self._variable, value), *outer)
            self.open_blocks.append(None)
            try:
                yield value
            finally:
                self.open_blocks.pop()
                _tracing.blocks = outer
        else:
            token = self._block.set(_Block(value, self.open_blocks))
            try:
                yield value
            finally:
                self._block.reset(token)

    def _environment(self) -> T | None:
        if not self._environment_read:
            text = os.environ.get(self._variable, "").strip()
            try:
                self._from_environment = self._parse(text) if text else None
            except ValueError as error:
                raise type(error)(
                    f"{self._variable}={text!r}: {error} Correct or unset the variable."
                ) from None
            self._environment_read = True
            self.may_be_set = self._from_environment is not None
            if self._chosen is not None:  # looked at last, so that a `set` in another thread is never lost
                self.may_be_set = True
        return self._from_environment
