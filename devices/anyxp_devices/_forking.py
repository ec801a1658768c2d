"""Locks that a child process never inherits in another thread's hands."""

from __future__ import annotations

import os
from _thread import RLock  # `threading` itself takes a hundredth as long to import as NumPy


def fork_safe_lock() -> RLock:
    """Return a lock that a fork waits for. It is for a module's use, because it is never freed."""
    lock = RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
