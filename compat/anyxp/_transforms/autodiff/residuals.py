"""Keeping the values that a tape saves as they are, whoever writes to their memory later."""

from __future__ import annotations

import math

import numpy as np

from ..._core.array import PLAIN, Array
from ..._core.binding import CONSTANTS
from ..._core.context import Context
from ..._core.interpreters import Interpreter, Tracer, cannot_replay, is_recording, new
from ..._rules.traits import Argument
from ..functionalize import is_handle, pin
from .snapshots import Snapshots, has_changed


class Residuals:
    """A tracer's own memory is pinned. Memory that plain arrays share is copied.

    Under a recorder that is borrowed instead, so that a record holds no needless copy. It is copied before
    any write that the tape sees. After another write, a snapshot takes its place.
    """

    always_copied = 2**11
    """Elements. For a larger plain array it pays to look for an earlier copy."""
    _snapshots: Snapshots | None = None
    _borrowed: list[Array] | None = None

    def __init__(self) -> None:
        self.borrows = is_recording()
        self._reserves: list[tuple[Array, Argument]] = []

    @property
    def snapshots(self) -> Snapshots:
        """The copies of large plain arrays. Most small functions need none."""
        if self._snapshots is None:
            self._snapshots = Snapshots()
        return self._snapshots

    def save(self, x: Argument, tape: Interpreter, ctx: Context) -> Argument:
        """Return an argument with an `Array` from below the tape for each array in it."""
        value: Argument
        if type(x) is Tracer:
            value, is_shared = x.value if x.interpreter is tape else x, x.is_shared
            if x.buffer is not None and 2 * math.prod(x.shape) >= x.buffer.size:
                x.buffer.is_pinned = True
            elif x.buffer is not None:  # or a loop would keep a whole buffer for each small part
                value = ctx.traced.ops.copy(ctx.traced.box(value))
        elif type(x) in CONSTANTS:
            return x
        elif type(x) is tuple or type(x) is list:
            is_constant = type(x) is tuple and CONSTANTS.issuperset(map(type, x))
            return x if is_constant else type(x)([self.save(part, tape, ctx) for part in x])
        elif type(x) is ctx.array_type or is_handle(x):
            value, is_shared = x, True
        else:
            return x
        out = new(Array)
        out._native, out._ctx, out._link = value, ctx.traced if type(value) is Tracer else ctx, PLAIN
        if is_shared and (snapshot := self.snapshot(value, ctx)) is not value:
            if self.borrows:
                self._borrowed = self._borrowed or []
                self._borrowed.append(out)
                self._reserves.append((out, snapshot))
            else:
                out._native = snapshot
        return out

    def snapshot(self, x: Argument, ctx: Context) -> Argument:
        """Return a value in memory that no plain array shares. No interpreter sees the copy."""
        if type(x) is Tracer:
            if not pin(x).is_shared or (inner := self.snapshot(x.value, ctx)) is x.value:
                return x
            return x.with_value(inner)
        if not ctx.has_views or type(x) in ctx.scalar_types:
            return x
        return (
            ctx.plain_ops.copy(x) if math.prod(x.shape) <= self.always_copied else self.snapshots.of(x, ctx)
        )

    def copy_before_write(self) -> None:
        """Copy what is borrowed, because a plain array is about to be written to."""
        borrowed, self._borrowed = self._borrowed, None
        copies: dict[int, tuple[Argument, Argument]] = {}
        for x in borrowed or ():
            if id(x._native) not in copies:
                copies[id(x._native)] = x._native, x._ctx.ops.copy(x._native)
            x._native = copies[id(x._native)][1]

    def exposed(self, x: Tracer, native: Argument, ctx: Context) -> Argument:
        """Return what the user gets for the library's array of a constant, whose memory may be saved."""
        if x.is_shared or type(x.value) is Tracer or not ctx.has_views:
            return native
        if type(native) is not np.ndarray:
            self.snapshots.watch(ctx.box(x.value), ctx)
        elif ctx.on_host:
            native = native.view()
            native.flags.writeable = False
        return native

    def check(self) -> None:
        """Deal with the writes that the tape has not seen, once the function has returned."""
        reserves, self._reserves = self._reserves, []
        unchanged = set()  # a loop saves one array many times
        for saved, snapshot in reserves:
            now: Argument = saved._native
            then = snapshot
            while type(now) is Tracer:
                now, then = now.value, then.value
            if (id(now), id(then)) in unchanged or not has_changed(now, then, saved._ctx.plain):
                unchanged.add((id(now), id(then)))
            else:
                saved._native = snapshot
                cannot_replay("an array that the gradient needs was written to from outside anyxp")
        snapshots, self._snapshots = self._snapshots, None
        if snapshots is not None:
            snapshots.check_exposed()
