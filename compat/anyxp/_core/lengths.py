"""Reading an array's lengths. A record that holds `x[mask]` must learn of it, since they vary."""

from __future__ import annotations

from .._rules.traits import Argument
from .context import Context
from .emulated import current
from .interpreters import ASSUMES, READS_LENGTHS, ask, unsized


def shape_of(handle: Argument) -> tuple[int, ...]:
    """Return the shape of what an `Array` holds, for a use that a replay would not repeat."""
    if unsized:
        ask(READS_LENGTHS, current(handle))
    return handle.shape  # type: ignore[no-any-return]


def is_empty(ctx: Context, handle: Argument) -> bool:
    """Return whether it has no elements. A replay that finds otherwise gives way to a plain call."""
    answer = 0 in handle.shape
    if unsized:
        ask(ASSUMES, current(handle), ctx, lambda x: (0 in x.shape) == answer)
    return answer
