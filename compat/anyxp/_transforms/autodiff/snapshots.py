"""Copies that keep a tape's saved values safe from writes that no interpreter sees.

NumPy, a library or another thread can write to any plain array at any time, through any view of it. No flag
or counter tells of that, so only a copy is safe.
"""

from __future__ import annotations

from collections.abc import Hashable

from ... import _standard as xp
from ..._core.array import Array, wrap
from ..._core.context import Context
from ..._core.interpreters import run_under
from ..._rules.declaring import Handle

_REPEATS_BEFORE_WAITING = 2**28
"""Bytes. On an accelerator a comparison is a wait, so up to here an array is rather copied again."""


def has_changed(native: Handle, snapshot: Handle, ctx: Context) -> bool:
    """Return whether an array no longer holds the values of a copy that was taken from it."""
    return ctx.plain_ops.has_values(native) and run_under(
        None, _differ, wrap(native, ctx), wrap(snapshot, ctx)
    )


def _differ(now: Array, then: Array) -> bool:
    is_same = now == then
    return not (xp.all(is_same) or xp.all(is_same | ((now != now) & (then != then))))


class Snapshots:
    """The copies of one tape. A loop that uses an array again and again gets one, while it is unchanged."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[Handle, Handle | None]] = {}
        """By place in memory: the copy, and an original in its library's own graph, whose `id` counts too."""
        self._repeated = 0
        self._exposed: list[tuple[Handle, Handle, Context]] = []

    def of(self, native: Handle, ctx: Context) -> Handle:
        """Return a copy of an array's present values."""
        ops = ctx.plain_ops
        if not ops.has_values(native):
            return ops.copy(native)
        in_graph = native if ops.tracks_gradient(native) else None
        key = ctx, ops.address(native), ops.layout(native), tuple(native.shape), native.dtype, id(in_graph)
        snapshot, _ = self._latest.get(key, (None, None))
        if snapshot is None or not self._still_serves(snapshot, native, ctx):
            snapshot = ops.copy(native)
            self._latest[key] = snapshot, in_graph
        return snapshot

    def _still_serves(self, snapshot: Handle, native: Handle, ctx: Context) -> bool:
        if not ctx.on_host and self._repeated < _REPEATS_BEFORE_WAITING:
            self._repeated += wrap(native, ctx).nbytes
            return False
        return not has_changed(native, snapshot, ctx)

    def watch(self, native: Handle, ctx: Context) -> None:
        """Remember the values in memory of the tape's own, which a library's array now shares."""
        self._exposed.append((native, ctx.plain_ops.copy(native), ctx))

    def check_exposed(self) -> None:
        """Raise if memory that is being watched was written to."""
        if any(has_changed(*entry) for entry in self._exposed):
            raise ValueError(
                "the native array of a value that was computed under a differentiation was written to, "
                "and the gradient may need that value. Write to a copy of the native array."
            )
