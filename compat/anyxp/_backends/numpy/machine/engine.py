"""The engine that hands a record to the interpreter. NumPy's blocks do the large groups that it cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ...base import Kernel, Native
from ...records import FusionGroup, Node, Record
from ..blocks import BlockPlan
from ..engine import BlockEngine
from ..expansions import RULES
from ..overlaps import may_share
from ..windows import may_repeat
from .calls import Stretch
from .compiler import Compiler
from .lowering import Lowering
from .recipes import recipe_of
from .stretches import in_stretches


class MachineEngine(BlockEngine):
    least_size, longest_group = 2**6, 48
    takes_whole_records = True

    def takes(self, node: Node) -> bool:
        if node.may_raise:
            return False
        name = node.primitive.name
        is_known = name != "roll" and (
            recipe_of(node) is not None or name in ("setitem", "getitem", "expand_dims")
        )
        return is_known or max([x.size for x in node.operands], default=0) >= Lowering.large

    def fuse(self, group: FusionGroup) -> Kernel:
        return _Later(group, self.ops)

    def expand(self, node: Node) -> list[Node] | None:
        rule = RULES.get(node.primitive.name)
        return None if rule is None else rule(node, self.ops, Lowering.large)

    def objection(self, record: Record) -> str:
        repeats = any(may_repeat(x.shape, x.strides, x.dtype.itemsize) for x in record.inputs if x.is_written)
        return "An array that is written to overlaps itself" * repeats

    def condition(self, record: Record) -> Callable[[Sequence[Native]], bool] | None:
        """The table assumes that what is written to can be, and overlaps neither itself nor another input."""
        written = [i for i, x in enumerate(record.inputs) if x.is_written]
        pairs = [(i, j) for i in written for j in range(len(record.inputs)) if j > i or j not in written]

        def holds(inputs: Sequence[Native]) -> bool:
            if not all(inputs[i].flags.behaved for i in written):
                return False
            return not any(may_share(inputs[i], inputs[j]) for i, j in pairs)

        return holds if written else None

    def whole(self, record: Record, parts: Iterable[Record]) -> Record:
        return in_stretches(record, parts)

    def finish(self, kernel: Kernel) -> tuple[int, list[str], str] | None:
        if not isinstance(kernel, Stretch):
            return None
        kernel.machine.compile(insists=True)
        fused = f", {kernel.fused} of them fused" if kernel.fused else ""
        problem = f". {Compiler.problem}" if Compiler.problem else ""
        return kernel.count, kernel.names, f"in machine code from Numba{fused}{problem}"


class _Later:
    """A plan of blocks that is made at its first use, which most never come to."""

    def __init__(self, group: FusionGroup, ops: object) -> None:
        self._group, self._ops = group, ops
        self._plan: BlockPlan | None = None

    def __call__(self, *inputs: Native) -> list[Native]:
        self._plan = self._plan or BlockPlan(self._group, self._ops)
        return self._plan(*inputs)
