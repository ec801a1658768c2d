"""What a backend may do to replay a record quickly."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from .._rules.declaring import Kernel
from .records import FusionGroup, Node, Record, Value


class CompileError(Exception):
    """A successor has failed at a record."""


class Engine:
    """A plain replay, which every other engine falls back on."""

    name = "replayed call by call"

    least_size: float = math.inf
    """The number of elements from which fusing pays."""
    longest_group = 10_000

    takes_whole_records = False
    """Whether a node costs it so little that the passes which only save some do not pay on a long record."""

    traced_loop: Kernel | None = None
    """The library's own loop, `(test, step, state)`, for `Array`s that it is tracing."""

    def __init__(self, ops: Any) -> None:
        self.ops = ops

    def signature(self, x: Any) -> Hashable:
        """Return all of an array that a record depends on, or None if it must not be recorded."""
        if self.ops.tracks_gradient(x) or math.isnan(sum(x.shape)):
            return None
        layout = self.ops.layout(x)
        return tuple(x.shape), x.dtype, layout and tuple(layout[0])

    def expand(self, node: Node) -> list[Node] | None:
        """Return nodes that do the same as one and fuse better, or None."""
        return None

    def successor(self, seconds: float) -> Engine | None:
        """Return an engine that takes whole records, once the time spent without it says that it pays.

        `seconds` have been spent since the last call. For infinity it is made in any case.
        """
        return None

    def why_no_successor(self) -> str | None:
        """Return why this engine will never have one, or "" if none was to be expected."""
        return ""

    def objection(self, record: Record) -> str:
        """For a successor: return why it cannot take a record, or "" if it can."""
        return ""

    def condition(self, record: Record) -> Callable[[Sequence[Any]], bool] | None:
        """For a successor: return the test of a call's inputs that it needs, if it needs one."""
        return None

    def whole(self, record: Record, parts: Iterable[Record]) -> Record:
        """Return what does the nodes of these parts, with a record's inputs and results, as the last pass."""
        return record

    def contract(self, product: Node, total: Node) -> Kernel | None:
        """Return a function of a product's two operands that gives its sum, if that is quicker."""
        return None

    def takes(self, node: Node) -> bool:
        """Return whether a node can be fused at all."""
        return False

    def extent(self, node: Node) -> Value:
        """Return the value over whose elements a group goes that begins with this node."""
        return node.results[0]

    def admit(self, group: FusionGroup, node: Node, guarded: set[Value | None]) -> bool:
        """Return whether such a node can be a group's next. If so, adapt its `leading_shape` and `end`."""
        return node.is_pointwise and bool(node.operands) and tuple(node.results[0].shape) == group.shape

    def fuse(self, group: FusionGroup) -> Kernel:
        """Return the function that does a group. It serves all that have the same `cache_key`."""
        return group.plainly

    def describe(self, fused: Kernel) -> str:
        """Return what `explain` says of such a function."""
        return self.name

    def finish(self, kernel: Kernel) -> tuple[int, list[str], str] | None:
        """Compile all of a kernel from `whole`. Return how many nodes it does, the first, and how."""
        return None

    def lower(self, node: Node, donated: Value | None) -> Node:
        """Return the quickest call for a node that is not fused. It may overwrite a donated operand."""
        return node
