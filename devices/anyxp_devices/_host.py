"""The host's cores and memory, within the limits of the process and of its container."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

# Plain strings, because importing `pathlib` takes a tenth as long as importing NumPy.
PROC = "/proc"
CGROUP = "/sys/fs/cgroup"


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(os.path.join(folder, name)) as file:
            return file.read().split()
    except OSError:
        return []


def _cgroups(controller: str) -> Iterator[str]:
    """Yield this process's control groups and their parents, whose limits hold too."""
    for line in _words(PROC, "self/cgroup"):
        _, controllers, path = [*line.split(":", 2), "", ""][:3]
        if not controllers or controller in controllers.split(","):  # version 2, or version 1
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                yield os.path.join(CGROUP, controller if controllers else "", *parts[:depth])


def cpu_count() -> int:
    """Return how many cores this process can use, given its affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _cgroups("cpu"):
        quota = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us") + _words(
            group, "cpu.cfs_period_us"
        )
        if len(quota) == 2 and quota[0].isdecimal():
            count = min(count, max(1, math.ceil(int(quota[0]) / int(quota[1]))))
    return count


def host_memory() -> tuple[int, int]:
    """Return the free and the total bytes. Caches that the system would give up count as free."""
    fields = _words(PROC, "meminfo")
    if "MemAvailable:" not in fields:
        try:
            import psutil
        except ImportError:
            raise NotImplementedError(
                'outside Linux, reading the memory of the host needs psutil: pip install "anyxp[memory]"'
            ) from None
        memory = psutil.virtual_memory()
        return memory.available, memory.total
    free, total = (1024 * int(fields[fields.index(name) + 1]) for name in ("MemAvailable:", "MemTotal:"))
    for group in _cgroups("memory"):
        limit = _words(group, "memory.max") or _words(group, "memory.limit_in_bytes")
        used = _words(group, "memory.current") or _words(group, "memory.usage_in_bytes")
        if limit and used and limit[0].isdecimal():
            words = _words(group, "memory.stat")
            statistics = dict(zip(words[::2], words[1::2], strict=False))
            cache = int(statistics.get("total_inactive_file") or statistics.get("inactive_file") or 0)
            free, total = min(free, max(int(limit[0]) - int(used[0]) + cache, 0)), min(total, int(limit[0]))
    return min(free, total), total
