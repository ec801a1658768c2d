"""Keeping Python's garbage collector from walking a growing record again and again."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from anyxp_devices import after_a_fork

_NEVER = 2**31 - 2
_usual = gc.get_threshold()[2]


@contextmanager
def only_young_collections() -> Iterator[None]:
    """Put off full collections, which would more than double the time of a long record.

    Short-lived cycles are still freed. Of blocks that overlap, in any threads, the first one decides.
    """
    global _usual
    young, middle, full = gc.get_threshold()
    if full == _NEVER:
        yield
        return
    _usual = full
    try:
        gc.set_threshold(young, middle, _NEVER)
        yield
    finally:
        _restore()


def _restore() -> None:
    """What the program itself has set meanwhile is kept."""
    young, middle, full = gc.get_threshold()
    if full == _NEVER:
        gc.set_threshold(young, middle, _usual)


after_a_fork(_restore)  # a child may lack the thread that would do it
