"""Finding the context of a device, and that of a new array."""

from __future__ import annotations

from collections.abc import Callable

from anyxp_devices import (
    DEFAULT_DEVICE,
    NUMPY_CPU,
    Device,
    DeviceSpec,
    fork_safe_lock,
    get_default_device,
    get_device,
    notify_watchers,
    read_thread_variable,
    resolved,
    untraced,
)

from .._backends.base import Ops
from .context import CONTEXTS, Context
from .interpreters import running

on_first_use: list[Callable[[Ops], None]] = []
"""Each of these is called once for every backend, when its first context is made."""
backends_in_use: set[str] = set()
plain_homes: dict[type, Context] = {}
"""For each library's class of array, the context to try first."""
_contexts: dict[str, Context] = {}
"""A quicker way to what `CONTEXTS` holds."""
_lock = fork_safe_lock()


@untraced
def _admit(name: str) -> None:
    read_thread_variable()
    ctx = CONTEXTS.get(name)  # outside the lock, because it imports
    with _lock:
        if ctx.device.backend not in backends_in_use:
            for callback in on_first_use:
                callback(ctx.backend)
            backends_in_use.add(ctx.device.backend)
    notify_watchers()


def is_numpy_alone() -> bool:
    """Return whether no other library than NumPy has had an array so far, and no transform is running."""
    return not running and backends_in_use <= {NUMPY_CPU.backend}


def context_of(device: Device) -> Context:
    """Return the plain context of a device that exists."""
    ctx = _contexts.get(device.name)
    if ctx is None:
        _admit(device.name)
        ctx = _contexts[device.name] = CONTEXTS.get(device.name)
        if ctx.plain_type is not None and ctx.plain_type not in plain_homes:
            plain_homes[ctx.plain_type] = ctx
    return ctx


def context_for(spec: DeviceSpec) -> Context:
    """Return the context of a new array for a `device=` argument, where None means the default device."""
    if spec is None:
        is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
        spec = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    return (type(spec) is Device and _contexts.get(spec.name)) or context_of(get_device(spec))
