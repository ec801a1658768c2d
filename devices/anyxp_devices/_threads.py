"""One process-wide limit on the threads of BLAS, OpenMP and the backends' own pools."""

from __future__ import annotations

import numbers
import os
from _thread import get_ident
from collections.abc import Mapping
from typing import Any

from ._blocks import Block
from ._forking import after_a_fork, fork_safe_lock
from ._host import cpu_count
from ._registry import imported_backends

# Libraries that are loaded later, and child processes, find the limit in these.
_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Limit:
    def __init__(self) -> None:
        self.lock = fork_safe_lock()
        self.chosen: int | None = None
        self.blocks: list[_ThreadBlock] = []
        self.environment_read = False
        self.before: dict[str, Any] = {}
        """What each variable, pool and backend had before any limit."""

    def current(self) -> int | None:
        return self.blocks[-1].count if self.blocks else self.chosen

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
        otherwise = _inherited(self.before)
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


def _inherited(variables: Mapping[str, Any]) -> int:
    """Return the count that the libraries' own variables ask for, or else that of the cores."""
    counts = [(variables.get(name) or "").partition(",")[0].strip() for name in _VARIABLES]
    return next((int(text) for text in counts if text.isdecimal() and int(text)), 0) or cpu_count()


def get_num_threads() -> int:
    """Return the limit on CPU threads: anyxp's, or that of `OMP_NUM_THREADS` or its like, or the cores."""
    read_thread_variable()
    with _limit.lock:
        return _limit.current() or _inherited(os.environ)


def set_num_threads(n: int, /) -> None:
    """Limit the threads of BLAS, OpenMP and Torch in the whole process, also if they are loaded later.

    OpenMP keeps a count for each thread, so this cannot reach Torch in another thread that has already
    used it. Set the limit before such threads start, or call this in each of them.
    """
    count = _checked(n)
    with _limit.lock:
        _limit.chosen, _limit.environment_read = count, True
        _limit.apply()


def using_threads(n: int, /) -> Block[int]:
    """Limit the threads inside a `with` block or a decorated function, as `set_num_threads` does.

    Unlike the other blocks, it acts on the whole process.
    """
    return _ThreadBlock(_checked(n))


class _ThreadBlock(Block[int]):
    def __init__(self, count: int) -> None:
        self.count, self.thread = count, get_ident()

    def another(self) -> Block[int]:
        return _ThreadBlock(self.count)

    def __enter__(self) -> int:
        self.thread = get_ident()
        try:
            with _limit.lock:
                _limit.blocks.append(self)
                _limit.apply()
        except BaseException:
            self.__exit__()
            raise
        return self.count

    def __exit__(self, *_: object) -> None:
        with _limit.lock:
            _limit.blocks.remove(self)
            _limit.apply()


def _in_child() -> None:
    """The other threads are gone, and their blocks would never end. Their limit stays until it is set."""
    orphans = [block for block in _limit.blocks if block.thread != get_ident()]
    if orphans:
        _limit.chosen = orphans[-1].count
        _limit.blocks = [block for block in _limit.blocks if block not in orphans]


after_a_fork(_in_child)
