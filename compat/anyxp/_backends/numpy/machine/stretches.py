"""The last pass: one node for each stretch that the interpreter can do. Python does the nodes in between."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...._rules.declaring import Primitive
from ...._rules.traits import OPAQUE
from ...records import NO_OPTIONS, Node, Record, Value
from . import table as t
from .arena import Arena
from .calls import Machine, Stretch
from .forms import Unsupported
from .lowering import Lowering, brief_reads

STRETCH = Primitive("stretch", OPAQUE)
_FEWEST = 3
"""Nodes that compute. For fewer, entering the interpreter costs more than it saves."""


class _Span:
    """A stretch, while the record is being gone through."""

    def __init__(self, start: int, made: int) -> None:
        self.start, self.stop, self.made = start, start, range(made, made)
        self.nodes: list[Node] = []
        self.count = self.size = self.fused = 0
        """Its nodes that compute, all of them, and those in groups."""


class _Pass:
    def __init__(self, record: Record) -> None:
        self.lowering = Lowering(record, self.hold)
        self.items: list[Node | _Span] = []
        self.held: list[int] = []
        """The anchors that Python takes."""
        self._done: list[Value] = []
        """Values that no later part uses."""
        self._open()

    def _open(self) -> None:
        lowering = self.lowering
        self._span = _Span(len(lowering.code), len(lowering.made))
        lowering.code.extend((0, 0))  # for the entry that fills the slots

    def hold(self, x: Value) -> None:
        """Have Python hold a value. For a view it does the node, which the interpreter had no need of."""
        pending, views, nodes = [x], self.lowering.views, []
        while pending:
            if (x := pending.pop()) in self.lowering.places:
                self.held.append(self.lowering.places[x] >> t.SHIFT)
            if (node := views.pop(x, None)) is not None:
                nodes.append(node)
                pending += node.operands
        self.items += _in_order(nodes) if len(nodes) > 1 else nodes

    def _by_python(self, node: Node) -> None:
        for x in node.operands:
            self.hold(x)
        self.items.append(node)

    def add_all(self, part: Record) -> None:
        lowering = self.lowering
        lowering.brief = brief_reads(part)
        for node in part.nodes:
            self.add(node)
        lasting = [*part.results]
        for x in lasting:  # Python makes a view from those before it
            lasting += lowering.views[x].operands if x in lowering.views else ()
        self._done += {x for node in part.nodes for x in node.results}.difference(lasting)
        if self._span.count >= _FEWEST:  # so it will not be undone
            lowering.forget(self._done)
            self._done.clear()

    def add(self, node: Node) -> None:
        lowering = self.lowering
        size, made = len(lowering.code), len(lowering.made)
        try:
            lowering.add(node)
        except Unsupported:
            lowering.undo(size, made, [node])
            if node.group is not None and max(x.size for x in node.group.values()) < lowering.large:
                for one in node.group.nodes:
                    self.add(one)
            else:
                self.close()
                self._by_python(node)
            return
        span = self._span
        span.size += 1
        if node.group:
            span.size, span.fused = span.size + len(node.group.nodes) - 1, span.fused + len(node.group.nodes)
        if span.count < _FEWEST or len(span.nodes) < 12:
            span.count += (len(lowering.code) > size) * (_FEWEST if node.is_several else 1)
            span.nodes.append(node)

    def close(self) -> None:
        lowering, span = self.lowering, self._span
        if span.count < _FEWEST:
            lowering.undo(span.start, span.made.start, span.nodes)
            for node in span.nodes:
                self._by_python(node)
        else:
            lowering.code.append(0)
            span.stop, span.made = len(lowering.code), range(span.made.start, len(lowering.made))
            self.items.append(span)
        while lowering.movers:  # whose places end with their stretch
            lowering.places.pop(lowering.movers.pop(), None)
        self._open()


def _in_order(nodes: list[Node]) -> list[Node]:
    """Return views so that each follows those that it is taken from."""
    makers, ordered = {node.results[0]: node for node in nodes}, list[Node]()
    pending = [nodes[0]]
    while pending:
        missing = [makers[x] for x in pending[-1].operands if x in makers]
        if missing:
            pending.append(missing[0])
        else:
            ordered.append(makers.pop(pending.pop().results[0]))
    return ordered


def in_stretches(record: Record, parts: Iterable[Record]) -> Record:
    """Return a record in which the interpreter does all that it can."""
    whole = _Pass(record)
    for part in parts:
        whole.add_all(part)
    whole.close()
    for x in record.results:
        whole.hold(x)
    lowering, spans = whole.lowering, [item for item in whole.items if isinstance(item, _Span)]
    del whole.lowering  # which refers back, and would keep every value until the collector comes
    machine, code = Machine(lowering.forms), np.frombuffer(lowering.code, np.int64)
    arena = Arena(lowering, code, [(span.start, span.stop, span.made) for span in spans], whole.held)

    def node_of(span: _Span) -> Node:
        given, made, head, size = arena.settle(span.start, span.stop)
        code[span.start : span.start + 2] = machine.binding([*given, *made]), head
        code[span.stop - 1] = machine.end
        stretch = Stretch(machine, span.start, given, made, 8 * head + size)
        first = [one for node in span.nodes for one in (node.group.nodes if node.group else [node])]
        stretch.count, stretch.fused, stretch.names = span.size, span.fused, [x.primitive.name for x in first]
        return Node(span.nodes[0].ctx, STRETCH, stretch, given, NO_OPTIONS, given, (*made,), is_several=True)

    nodes = [node_of(item) if isinstance(item, _Span) else item for item in whole.items]
    machine.finish(code)
    return record._replace(nodes=nodes)
