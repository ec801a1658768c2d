"""One process-wide limit on the threads of BLAS, OpenMP and the backends' own pools."""

from __future__ import annotations

import numbers
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ._host import cpu_count
from ._registry import imported_backends

# Libraries that are loaded later, and child processes, find the limit in these.
_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Limit:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.chosen: int | None = None
        self.blocks: dict[object, int] = {}
        self.environment_read = False
        self.before: dict[str, Any] = {}
        """What each variable, pool and backend had before any limit."""

    def current(self) -> int | None:
        return next(reversed(self.blocks.values()), self.chosen)

    def apply(self) -> None:
        """Bring every library to the current limit, or back to what it had if there is none."""
        from threadpoolctl import ThreadpoolController

        pools: dict[str, Any] = {pool.filepath: pool for pool in ThreadpoolController().lib_controllers}
        pools |= {backend.name: backend for backend in imported_backends()}
        limit = self.current()
        if limit is not None and not self.before:
            self.before = {name: os.environ.get(name) for name in _VARIABLES}
            self.before |= {name: pool.get_num_threads() for name, pool in pools.items()}
        for name in _VARIABLES:
            value = limit or self.before[name]
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = str(value)
        # A library that was loaded under the limit never had a count of its own.
        inherited = self.before["OMP_NUM_THREADS"] or ""
        otherwise = int(inherited) if inherited.isdecimal() and int(inherited) else cpu_count()
        for name, pool in pools.items():
            pool.set_num_threads(limit or self.before.get(name) or otherwise)
        if limit is None:
            self.before = {}


_limit = _Limit()


def _checked(count: object) -> int:
    if isinstance(count, bool) or not isinstance(count, numbers.Integral):
        raise TypeError(f"the number of threads must be an integer, not {count!r}. Use 1 or more.")
    if int(count) < 1:
        raise ValueError(
            f"the number of threads must be 1 or more, not {count}. For all cores use cpu_count()."
        )
    return int(count)


def read_thread_variable() -> None:
    """Apply ANYXP_NUM_THREADS, once."""
    if _limit.environment_read:
        return
    text = os.environ.get("ANYXP_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(
            f"ANYXP_NUM_THREADS={text!r} is not a whole number of 1 or more. Correct or unset it."
        )
    if text:
        set_num_threads(int(text))
    _limit.environment_read = True


def get_num_threads() -> int:
    """Return the limit on CPU threads, or `cpu_count()` if none is set."""
    read_thread_variable()
    with _limit.lock:
        return _limit.current() or cpu_count()


def set_num_threads(n: int, /) -> None:
    """Limit the threads of BLAS, OpenMP and Torch in the whole process, also if they are loaded later."""
    count = _checked(n)
    with _limit.lock:
        _limit.chosen, _limit.environment_read = count, True
        _limit.apply()


def using_threads(n: int, /) -> AbstractContextManager[int]:
    """Limit the threads inside a `with` block. Unlike the other blocks, it acts on the whole process."""
    return _using(_checked(n))


@contextmanager
def _using(count: int) -> Iterator[int]:
    key = object()
    try:
        with _limit.lock:
            _limit.blocks[key] = count
            _limit.apply()
        yield count
    finally:
        with _limit.lock:
            del _limit.blocks[key]
            _limit.apply()
