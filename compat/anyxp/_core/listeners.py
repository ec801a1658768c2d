"""What hears the operations on plain arrays while a transform runs a user's function."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from anyxp_devices import is_tracing

from .._rules.declaring import Handle, Kernel, Primitive


class Listener:
    """It is told of each kernel that its thread runs in a device's own context, and runs it."""

    recorder: Listener | None = None
    """The listener that records for a replay: this one, or one that was there before it."""

    def hear(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: dict[str, Any]) -> Any:
        """Run a kernel and return its result."""
        raise NotImplementedError

    def claim(self, x: Any) -> Any:
        """Return the overlay to which the views of an `Array` must belong, if any."""
        return None

    def refuse(self, reason: str) -> None:
        """Learn that something has happened which a replay would not repeat."""

    def replaced(self, native: Handle) -> None:
        """Learn that a write has given an array another handle in the place of this one."""

    def index(self, ctx: Any, scalar: Handle) -> int:
        """Return the value of a 0-d integer array, for a key in which a replay reads it anew."""
        raise NotImplementedError


LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def cannot_replay(reason: str) -> None:
    """Tell any recorder of something that a replay would not repeat."""
    listener = None if is_tracing() else LISTENER.get()
    if listener is not None and listener.recorder is not None:
        listener.recorder.refuse(reason)
