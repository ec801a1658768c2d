"""Doing the steps of a log again: for the edges of a checkpoint, or for tangents."""

from __future__ import annotations

import copy
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple, TypeAlias, cast

from ..._core.array import Array
from ..._core.context import Context
from ..._core.interpreters import EVALUATOR, Interpreter, Tracer, run_under, stack
from ..._rules.traits import Argument
from ..functionalize import Functionalize
from ..opening import context_of_result
from .common import CUSTOM, BackwardRule
from .logs import CONSTANT, Log, Slot, Span, Step, replaced
from .rules.table import Rule, unchanged
from .tape import RECOMPUTE, Edges, Tape

Values: TypeAlias = dict[int, tuple[Tracer, Context]]
"""By their slots."""
Take: TypeAlias = Callable[[int], Argument]
Give: TypeAlias = Callable[[int, Tracer], None]
Save: TypeAlias = Callable[[Span, Values], None]
_SAME = Rule(unchanged)


class _Task(NamedTuple):
    """A step to do, or an inner checkpoint whose inputs are to be saved."""

    what: int | Span
    is_differentiated: bool
    keeps: set[int]
    """The slots among its results that are used later, or those that the checkpoint needs."""
    frees: set[int]


def schedule(log: Log, span: Span, wanted: set[int] | None = None) -> tuple[list[_Task], set[int]]:
    """Return what is to be done for a span, without what nothing depends on, and the slots that it needs.

    Just the `wanted` steps are differentiated, or without them all that have a node.
    """
    tasks: list[_Task] = []
    needed: set[int] = set()

    def add(start: int, stop: int, is_differentiated: bool) -> None:
        for i in reversed(range(start, stop)):
            step = log.steps[i]
            keeps = needed.intersection(step.results)
            has_node = (
                i in wanted if wanted is not None else max(log.nodes_of(i)[len(step.uses) :], default=-1) >= 0
            )
            if keeps or (is_differentiated and has_node):
                tasks.append(_Task(i, is_differentiated and has_node, keeps, {*step.uses} - needed))
                needed.difference_update(keeps)
                needed.update(step.uses)

    stop = span.stop
    for child in reversed(span.children):
        add(child.stop, stop, True)
        add(child.start, child.stop, False)
        inputs = schedule(log, child)[1]
        tasks.append(_Task(child, False, inputs, inputs - needed))
        needed.update(inputs)
        stop = child.start
    add(span.start, stop, True)
    return tasks[::-1], needed


class Segment:
    """A span of a log, with the arrays that it starts from."""

    def __init__(
        self,
        log: Log,
        span: Span,
        saved: dict[int, Array],
        new_node: Callable[[], int],
        wanted: set[int] | None = None,
    ) -> None:
        self.log, self._span, self._saved, self._new_node = log, span, saved, new_node
        self._wanted = wanted

    def nodes(self) -> Iterator[int]:
        """Yield the nodes of its results."""
        log = self.log
        for i in range(self._span.start, self._span.stop):
            yield from log.nodes_of(i)[len(log.steps[i].uses) :]

    def edges(self) -> Edges:
        """Compute it again, and return the edges that lead to its nodes."""
        tape = Tape(stack.top or EVALUATOR)
        tape.new_node = self._new_node

        def give(node: int, y: Tracer) -> None:
            if y.payload is not None and y.payload != node:
                tape.edges += y.shape, y.payload, (), _SAME, node
                if y.payload in tape.lengths:
                    tape.lengths[node] = tape.lengths[y.payload]

        def save(child: Span, values: Values) -> None:
            saved = {slot: tape.residuals.save(x, tape, ctx) for slot, (x, ctx) in values.items()}
            tape.add_node([(None, None, Segment(self.log, child, saved, self._new_node), RECOMPUTE)])  # type: ignore[list-item]

        self.replay(tape, lambda node: node, give, save)
        tape.residuals.check()
        return tape.edges

    def replay(self, owner: Interpreter, take: Take, give: Give, save: Save | None = None) -> None:
        """Do the steps under an interpreter, with the payloads that `take(node)` gives."""
        entry = Functionalize(owner)
        try:
            run_under(entry, self._run, entry, take, give, save)
        finally:
            entry.close()

    def _run(self, entry: Functionalize, take: Take, give: Give, save: Save | None) -> None:
        values = {slot: (Tracer(entry.parent, x._native), x._ctx.plain) for slot, x in self._saved.items()}
        for task in schedule(self.log, self._span, self._wanted)[0]:
            if not isinstance(task.what, Span):
                step, nodes = self.log.steps[task.what], self.log.nodes_of(task.what)
                nodes = nodes if task.is_differentiated else array("q", [CONSTANT]) * len(nodes)
                values |= _redone(entry, step, nodes, values, task.keeps, take, give)
            elif save is not None:
                save(task.what, {slot: values[slot] for slot in task.keeps})
            for slot in task.frees:
                del values[slot]


def _redone(
    entry: Functionalize,
    step: Step,
    nodes: Sequence[int],
    values: Values,
    keeps: set[int],
    take: Take,
    give: Give,
) -> Values:
    """Do one step, and return those of its results that are to be kept."""
    owner, op, operands = entry.parent, step.op, list[Tracer]()
    for slot, node in zip(step.uses, nodes, strict=False):
        x = values[slot][0]
        operands.append(x := copy.copy(x) if x in operands else x)  # once as a constant, perhaps
        x.payload = None if node == CONSTANT else take(node)
    rest = iter(operands)
    args = [next(rest) if type(x) is Slot else replaced(x, _is_slot, rest) for x in step.args]
    options = step.options and {name: replaced(x, _is_slot, rest) for name, x in step.options.items()}
    result = (owner if operands and op.primitive.is_fresh else entry).process(op, args, options)
    contexts = (
        cast(BackwardRule, op.kernel).outputs
        if op.primitive is CUSTOM
        else repeat(context_of_result(op, args))
    )
    parts, kept = result if step.is_several else (result,), Values()
    for slot, node, y, ctx in zip(step.results, nodes[len(operands) :], parts, contexts, strict=False):
        y = y if operands else Tracer(owner, ctx.traced.box(y))
        if node != CONSTANT:
            give(node, y)
        if slot in keeps:
            kept[slot] = y, ctx
    for x in operands:  # or its slot would keep a tangent alive
        x.payload = None
    return kept


def _is_slot(x: Argument) -> bool:
    return type(x) is Slot
