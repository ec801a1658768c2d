"""Threads that share out the blocks of one run."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from anyxp_devices import after_a_fork

_MOST_THREADS = 256


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """It starts a thread only when all the others are busy."""
    return ThreadPoolExecutor(_MOST_THREADS, "anyxp")


after_a_fork(_pool.cache_clear)  # a child has none of those threads


def shared_out(work: Callable[[Iterator[int]], None], count: int, threads: int) -> None:
    """Have this thread and others take the numbers below `count` from one iterator, until none is left.

    The others see this one's `errstate`. After an exception or Ctrl-C none of them is still at work.
    """
    shares = iter(range(count))
    helpers: list[Future[None]] = []
    try:
        for _ in range(threads - 1):
            helpers.append(_pool().submit(contextvars.copy_context().run, work, shares))
        work(shares)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        list(shares)
        wait([helper for helper in helpers if not helper.cancel()])
        raise
