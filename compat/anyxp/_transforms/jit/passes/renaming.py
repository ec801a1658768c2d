"""Putting one value in the place of another, in all later nodes."""

from __future__ import annotations

from ...._backends.records import Node, Record, Value


class Renaming(dict[Value, Value]):
    """A view of a value that is replaced becomes one of its replacement."""

    def _value_of(self, x: Value) -> Value:
        return self.get(x, x)

    def applied(self, node: Node) -> Node:
        """Return a node with the values that stand for its own."""
        if not self or self.keys().isdisjoint(node.operands):
            return node
        for result in node.results:
            if result.root is not result and result.root in self:
                self[result] = result.alike(self[result.root])
        return node.renamed(self._value_of)

    def record(self, before: Record, nodes: list[Node]) -> Record:
        """Return the record that has these nodes."""
        return before._replace(nodes=nodes, results=[*map(self._value_of, before.results)])
