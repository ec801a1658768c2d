"""The nodes of a long record in flat lists, which need less memory and less of the collector's time."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

from ...._backends.records import NO_OPTIONS, Node, Record, Value
from ...._core.interpreters import Operation
from ...._rules.traits import Args, Argument

LONG = 20_000
"""Nodes, after which a recorder packs."""
_PART = 500
"""Items, after which the next write ends a part."""
_untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))
"""Hides what is in no cycle from the collector, whose passes would add a third to the recording."""


class Packed:
    """A part holds nodes, and for each usual call its operation, its result or None, and its arguments."""

    def __init__(self, nodes: list[Node]) -> None:
        self.count, self._parts = len(nodes), list[Argument]([nodes.copy(), []])
        self._seen: set[tuple[Operation, Value | None]] = set()

    def add(self, node: Node) -> None:
        """Append a node as it is."""
        self.count += 1
        self._parts[-1].append(node)

    def add_usual(self, op: Operation, args: Args, result: Value | None) -> bool:
        """Append a call, unless it is the first of its operation or the first to write to its memory."""
        if (kind := (op, None if result else args[0].root)) not in self._seen:
            self._seen.add(kind)
            return False
        self.count += 1
        part = self._parts[-1]
        part += op, result, *args
        if result:
            _untrack(result)
        if len(part) > (2 * _PART if result else _PART):
            self._parts[-1:] = (full := (*part,)), []
            _untrack(full)
        return True

    def whole(self, record: Record) -> Record:
        """Return a record with all the nodes."""
        return record._replace(nodes=[node for part in self._parts for node in _unpacked(part)])

    def in_parts(self, record: Record) -> Iterator[Record]:
        """Yield records that, one after the other, do the same. Each returns what the later ones use."""
        lasting, crossing = set(record.results), []
        for part in reversed(self._parts):
            nodes = [x for x in part if type(x) is Node]
            made = {part[i + 1] for i, x in enumerate(part) if type(x) is Operation}
            made.update([y for node in nodes for y in node.results])
            taken = {
                *[x for x in part if type(x) is Value],
                *[x for node in nodes for x in node.operands],
            } - made
            crossing.append(([*taken], [*(lasting & made)]))
            lasting -= made
            lasting |= taken
        for part in self._parts:
            inputs, results = crossing.pop()
            yield Record(inputs, _unpacked(part), results, is_part=True)


def _unpacked(part: Args) -> list[Node]:
    nodes, i = [], 0
    while i < len(part):
        if type(op := part[i]) is Node:
            nodes.append(op)
            i += 1
            continue
        primitive, result = op.primitive, part[i + 1]
        args = part[i + 2 : (i := i + 2 + (primitive.arity or (2 if result else 3)))]
        operands, results = [x for x in args if type(x) is Value], (result,) if result else ()
        nodes.append(Node(op.ctx, primitive, op.kernel, args, NO_OPTIONS, operands, results, (), not result))
    return nodes
