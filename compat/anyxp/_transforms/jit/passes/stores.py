"""The passes that drop needless writes, and reads of what was just written."""

from __future__ import annotations

from operator import mod

from ...._backends.records import Node, Record, Value
from ...._rules.primitives import GETITEM, SETITEM
from ..engines import Engines
from .renaming import Renaming
from .simplify import is_view


def drop_self_assignments(record: Record, engines: Engines) -> Record:
    """Drop the last step of `x[key] += y`, which assigns a view to itself."""
    views: dict[Value, Node] = {}
    kept = []
    for node in record.nodes:
        if node.primitive is GETITEM and is_view(node):
            views[node.results[0]] = node
        elif node.writes and node.primitive is SETITEM and type(node.args[2]) is Value:
            view = views.get(node.args[2])
            if view is not None and view.args[0] is node.args[0] and view.args[1] == node.args[1]:
                continue
        kept.append(node)
    return record._replace(nodes=kept)


def forward_elements(record: Record, engines: Engines) -> Record:
    """Do not read back the element that was just written, nor write one that is overwritten unread."""
    guarded, same, kept = record.guarded(), Renaming(), list[Node]()
    # The last write to each memory, if it is of one element.
    stores: dict[Value | None, tuple[Node, list[int]]] = {}
    unread: set[Value | None] = set()
    dropped: set[Node] = set()
    for node in map(same.applied, record.nodes):
        kept.append(node)
        if (place := _element(node)) is not None:
            x = node.args[0]
            last, there = stores.get(x.memory, (node, None))
            is_ours = there is not None and last.args[0] is x
            if node.writes and _is_fixed_scalar(node.args[2], x, guarded):
                if is_ours and there == place and x.memory in unread:
                    dropped.add(last)
                stores[x.memory] = node, place
                unread.add(x.memory)
                continue
            if is_ours and not node.writes and _is_fixed_scalar(node.results[0], x, guarded):
                if there == place:
                    same[kept.pop().results[0]] = last.args[2]
                continue
        if stores:
            unread -= unread if node.may_raise else {x.memory for x in node.operands}
            if node.writes or node.primitive.traits.nests:
                stores.clear()
    return same.record(record, [node for node in kept if node not in dropped] if dropped else kept)


def _element(node: Node) -> list[int] | None:
    """Return the place of the one element that a node reads or writes, if that is fixed."""
    if (node.primitive is not GETITEM and node.primitive is not SETITEM) or not node.ctx.has_views:
        return None
    x, key = node.args[:2]
    if len(key) != len(x.shape) or not key or {*map(type, key)} != {int}:
        return None
    return [*map(mod, key, x.shape)]


def _is_fixed_scalar(value: object, x: Value, guarded: set[Value | None]) -> bool:
    if type(value) is not Value:
        return False
    return value.memory is value and value not in guarded and not value.shape and value.dtype == x.dtype
