"""A log of the operations that reach a tape, from which they can be done again without calling Python code.

So a second run sees the same branches, the same closures and the same random numbers as the first.
"""

from __future__ import annotations

import math
import threading
import weakref
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple, TypeAlias, cast

from ..._backends.records import frozen
from ..._core.array import Array
from ..._core.context import Context
from ..._core.interpreters import DRAW, Operation, Tracer
from ..._core.moves import TRANSFER
from ..._rules.traits import Args, Argument, Escape, Family, Options
from ..functionalize import arrays_in, is_handle
from .common import CUSTOM, BackwardRule
from .tape import Tape

CONSTANT = -1
"""In the place of a node."""


class Slot(NamedTuple):
    """Stands for an array among the arguments of a step."""

    number: int


class Step(NamedTuple):
    """One operation. It knows no node, so the checkpoints of a loop can share it."""

    op: Operation
    args: Args
    options: Options
    uses: tuple[int, ...]
    results: range
    is_several: bool


@dataclass(eq=False, slots=True)
class Span:
    """The steps of one call of a function, and the spans of the checkpoints within it."""

    start: int
    stop: int = 0
    children: list[Span] = field(default_factory=list)


Known: TypeAlias = dict[int, tuple[Callable[[], object], int]]
"""By a value's `id`: what gives the value while it lives, and its slot."""


class Log:
    """It keeps only the arrays that come from outside."""

    def __init__(self, tape: Tape, shared: dict[object, Step] | None) -> None:
        self.steps: list[Step] = []
        self.nodes, self.offsets = array("q"), array("q", [0])
        """For each step, from its offset on, the nodes of the arrays that it uses and then of its results."""
        self.saved: dict[int, Array] = {}
        self.largest, self.open = 1, [Span(0)]
        self._tape, self._shared, self._count = tape, shared, 0
        self._private: Known = {}
        self._plain: Known = {}
        """Those that a write may change, unlike the values of tracers."""

    def close(self) -> None:
        """Let go of all that a replay does not need."""
        del self._tape, self._shared, self._private, self._plain

    def nodes_of(self, index: int) -> array[int]:
        """Return the nodes of one step."""
        return self.nodes[self.offsets[index] : self.offsets[index + 1]]

    def _is_ours(self, x: Argument) -> bool:
        return type(x) is Tracer and x.interpreter is self._tape

    def _find(self, value: Argument) -> int | None:
        for known in (self._private, self._plain):
            if (found := known.get(id(value))) is not None and found[0]() is value:
                return found[1]
        return None

    def _remember(self, x: Argument, slot: int, is_private: bool) -> None:
        value = x.value if self._is_ours(x) else x
        ref = weakref.ref(value) if type(value).__weakrefoffset__ else lambda: value
        (self._private if is_private else self._plain)[id(value)] = ref, slot

    def before(self, op: Operation, args: Args, options: Options) -> Argument:
        """Save what an operation takes from outside. Return what `after` needs, or None to leave it out."""
        primitive, arrays = op.primitive, arrays_in((*args, *options.values()))
        are_ours = [type(x) is Tracer and x.interpreter is self._tape for x in arrays]
        is_traced = True in are_ours
        if primitive.traits.escape is Escape.ARRAY or (primitive.writes and not is_traced):
            self._plain.clear()
        if primitive.family is Family.QUERY:
            return None
        is_view = not is_traced and primitive.family is Family.VIEW and None not in map(self._find, arrays)
        if not (is_traced or primitive.is_fresh or is_view):
            return None
        slots, nodes = [], []
        rule = cast(BackwardRule, op.kernel)
        contexts = [*rule.inputs, *rule.outputs, *rule.residuals] if primitive is CUSTOM else repeat(op.ctx)
        for x, is_ours, ctx in zip(arrays, are_ours, contexts, strict=False):
            slot = self._find(x.value if is_ours else x)
            slots.append(self._saved(x, ctx, primitive.writes and x is args[0]) if slot is None else slot)
            nodes.append(x.payload if is_ours and x.payload is not None else CONSTANT)
        rest = map(Slot, slots)
        template = [next(rest) if type(x) is Tracer else replaced(x, is_handle, rest) for x in args]
        return (
            template,
            options and {k: replaced(x, is_handle, rest) for k, x in options.items()},
            slots,
            nodes,
        )

    def _saved(self, x: Argument, ctx: Context, is_written: bool) -> int:
        tape, is_ours = self._tape, self._is_ours(x)
        slot, self._count = self._count, self._count + 1
        if is_written and is_ours and x.buffer is not None:  # for which a pin comes too late
            x = x.with_value(ctx.traced.ops.copy(x.value))
        self.saved[slot] = tape.residuals.save(x, tape, ctx)
        if is_ours and not x.is_shared:
            self._remember(x, slot, True)
        return slot

    def after(self, op: Operation, begun: Argument, result: Argument) -> None:
        """Add the step of an operation that is done."""
        args, options, slots, nodes = begun
        is_several = isinstance(result, (tuple, list))
        parts, first = result if is_several else (result,), self._count
        self._count += len(parts)
        for slot, y in enumerate(parts, first):
            is_ours = self._is_ours(y)
            self._remember(y, slot, is_ours and not y.is_shared and op.primitive is not TRANSFER)
            nodes.append(y.payload if is_ours and y.payload is not None else CONSTANT)
            self.largest = max(self.largest, math.prod(y.shape))
        step = Step(op, args, options, tuple(slots), range(first, self._count), is_several)
        if self._shared is not None:
            step = self._shared.setdefault((op, frozen([*args, *options.items()]), first), step)
        self.steps.append(step)
        self.nodes.extend(nodes)
        self.offsets.append(len(self.nodes))


def replaced(x: Argument, is_wanted: Callable[[Argument], bool], others: Iterator[Argument]) -> Argument:
    """Return an argument with the next of some others for each part that is wanted."""
    if type(x) is tuple or type(x) is list:
        return type(x)([next(others) if is_wanted(part) else part for part in x])
    return next(others) if is_wanted(x) else x


class Logs:
    """Those that are open on one tape: that of a whole Jacobian, and that of a checkpoint."""

    def __init__(self, tape: Tape) -> None:
        self.whole: Log | None = None
        self.checkpoint: Log | None = None
        self.shared: dict[object, Step] = {}
        self._tape, self._lock = tape, threading.RLock()
        self._busy: int | None = None

    def is_waiting(self) -> bool:
        """Return whether this thread's next operation is to be logged, and is no part of one that is."""
        return (self.whole is not None or self.checkpoint is not None) and self._busy != threading.get_ident()

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        """Log an operation, and have the tape process it."""
        if op.ctx is None:
            return self._tape.parent.process(op, args, options) or (
                op is DRAW and self.checkpoint is not None
            )
        edges = self._tape.edges
        with self._lock:
            self._busy, start = threading.get_ident(), len(edges)
            try:
                logs = [(log, log.before(op, args, options)) for log in (self.whole, self.checkpoint) if log]
                result = self._tape.process(op, args, options)
                for log, begun in logs:
                    if begun is not None:
                        log.after(op, begun, result)
                return result
            finally:
                self._busy = None
                if self.checkpoint is not None:
                    del edges[start:]
                    self._tape.lengths.clear()
