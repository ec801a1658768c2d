"""A setting with three layers: a `using_*` block, a process-wide value and an environment variable."""

from __future__ import annotations

import os
from _thread import _local
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from ._blocks import Block
from ._tracing import is_tracing

T = TypeVar("T")


class _Tracing(_local):
    """The blocks that were entered inside code that a compiler is tracing."""

    def __init__(self) -> None:
        self.blocks: tuple[tuple[str, Any], ...] = ()


_tracing = _Tracing()

watchers: list[Callable[[], None]] = []
"""Each is called after a setting has changed, a device is first used, or a transform has begun."""


def notify_watchers() -> None:
    """Call the watchers, each of which may take itself off the list."""
    for watcher in watchers[:]:
        watcher()


class _Entry(Generic[T]):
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
        self._entries: ContextVar[tuple[_Entry[T], ...]] = ContextVar(variable, default=())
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
            if entries := self._entries.get():
                return entries[-1].value or self._environment()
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
        notify_watchers()

    def using(self, value: Any) -> Block[T | None]:
        """Return a block that sets the value for this thread or task."""
        return _SettingBlock(self, None if value is None else self._parse(value))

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


class _SettingBlock(Block[T | None]):
    """Each takes away its own entry alone, because those in generators may end in any order."""

    def __init__(self, setting: Setting[T], value: T | None) -> None:
        self._setting, self._value = setting, value
        self._own: list[_Entry[T] | None] = []
        """One for each time that it is open, or None where a compiler is tracing."""
        self._inner: tuple[_Entry[T], ...] = ()

    def another(self) -> Block[T | None]:
        return _SettingBlock(self._setting, self._value)

    def __enter__(self) -> T | None:
        setting = self._setting
        if is_tracing():
            _tracing.blocks = ((setting._variable, self._value), *_tracing.blocks)
            setting.open_blocks.append(None)
            self._own.append(None)
        else:
            self._own.append(entry := _Entry(self._value, setting.open_blocks))
            setting._entries.set((*setting._entries.get(), entry))
            notify_watchers()
        return self._value

    def __exit__(self, *_: object) -> None:
        setting, own = self._setting, self._own.pop()
        if own is None:
            setting.open_blocks.pop()
            _tracing.blocks = _tracing.blocks[1:]
        else:
            setting._entries.set(tuple([entry for entry in setting._entries.get() if entry is not own]))

    def suspend(self) -> None:
        """The generator's own open blocks give way too."""
        if (own := self._own[-1]) is not None:
            entries = self._setting._entries.get()
            after = entries.index(own) + 1
            self._inner = entries[after:]
            self._setting._entries.set(entries[:after])
        super().suspend()

    def resume(self) -> None:
        super().resume()
        if self._inner:
            self._setting._entries.set(self._setting._entries.get() + self._inner)
