"""What a fork must heed: locks in another thread's hands, and state that the child cannot use."""

from __future__ import annotations

import os
from _thread import RLock  # `threading` itself takes a hundredth as long to import as NumPy
from collections.abc import Callable


def fork_safe_lock() -> RLock:
    """Return a lock that a fork waits for. It is for a module's use, because it is never freed."""
    lock = RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def after_a_fork(function: Callable[[], object]) -> None:
    """Have a function called in the child of every fork, on a system that has them."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)
