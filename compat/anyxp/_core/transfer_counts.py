"""Counting the transfers between the host and accelerators."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyxp_devices import fork_safe_lock

from .context import Context
from .interpreters import EACH_TIME, ask, is_recording


class Transfers:
    """How often data went to an accelerator, and how often it came back."""

    __slots__ = ("to_device", "to_host")

    def __init__(self) -> None:
        self.to_device = 0
        self.to_host = 0

    def __repr__(self) -> str:
        return f"Transfers(to_device={self.to_device}, to_host={self.to_host})"


observers: list[Callable[[str, int], None]] = []
"""Each is told the direction and the bytes of every transfer."""
_exempt: set[int] = set()
_lock = fork_safe_lock()


@contextmanager
def count_transfers() -> Iterator[Transfers]:
    """Count the transfers that anyxp makes in any thread during a `with` block.

    Reading a scalar is a transfer to the host. So is a DLPack export, and so is a result whose shape
    depends on the data, because the host must wait for that shape.
    """
    counts = Transfers()

    def count(direction: str, nbytes: int) -> None:
        setattr(counts, direction, getattr(counts, direction) + 1)

    with _lock:
        observers.append(count)
    try:
        yield counts
    finally:
        with _lock:
            observers.remove(count)


@contextmanager
def uncounted() -> Iterator[None]:
    """Keep this thread's transfers out of the counts, as those of an assertion must be."""
    _exempt.add(get_ident())
    try:
        yield
    finally:
        _exempt.discard(get_ident())


def record(ctx: Context, direction: str, nbytes: int = 8) -> None:
    """Note a transfer "to_device" or "to_host", by default of one count, unless the device is the host."""
    if not ctx.on_host and observers and get_ident() not in _exempt:
        with _lock:
            for observer in observers:
                observer(direction, nbytes)


def record_wait(ctx: Context) -> None:
    """Note that the host waits for a length. No kernel counts that, so a replay is told to."""
    if not ctx.on_host and is_recording():
        ask(EACH_TIME, ctx, lambda: record(ctx, "to_host"))
    record(ctx, "to_host")
