"""Whether a mistake in the values raises. On a GPU the check is a wait, so a caller has to insist on it."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from .._rules.declaring import Handle
from .context import Context
from .lengths import shape_of
from .transfer_counts import record

R = TypeVar("R")

_INSISTS = ContextVar("insists", default=False)
_open_calls: list[None] = []
"""The variable is read only while there are any, so that code compiles."""


def insisted(function: Callable[..., R], /, *args: Any, **options: Any) -> R:
    """Call a function, and have it check the values on every device."""
    token = _INSISTS.set(True)
    _open_calls.append(None)
    try:
        return function(*args, **options)
    finally:
        _open_calls.pop()
        _INSISTS.reset(token)


def must_wait(ctx: Context) -> bool:
    """Return whether values are to be checked on a device that does not check them by itself."""
    return bool(_open_calls) and not ctx.checks_values and _INSISTS.get()


def checked(ctx: Context, x: Handle, holds: Handle, error: type[Exception], problem: str) -> Handle:
    """Return `x`, or raise unless `holds` is all true."""
    if not ctx.checks_values:
        record(ctx, "to_host")
    return ctx.ops.checked(x, holds, error, problem)


def within_bounds(ctx: Context, indices: Handle, x: Handle, axis: int) -> Handle:
    """Return indices into an axis. If the caller insists, raise for one that is out of bounds."""
    if not must_wait(ctx):
        return indices
    ops, length = ctx.ops, shape_of(x)[axis]
    low, high = (ops.scalar(bound, indices.dtype, ctx.place) for bound in (-length, length))
    holds = ops.logical_and(ops.greater_equal(indices, low), ops.less(indices, high))
    return checked(ctx, indices, holds, IndexError, f"an index is out of bounds for an axis of size {length}")
