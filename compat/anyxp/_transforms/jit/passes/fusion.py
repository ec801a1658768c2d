"""The pass that gathers nodes into groups which an engine does as one."""

from __future__ import annotations

import math

from ...._backends.engines import Engine
from ...._backends.records import NO_OPTIONS, FusionGroup, Node, Record, Value
from ...._rules.declaring import Primitive
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.traits import OPAQUE
from ..engines import Engines

FUSED = Primitive("fused", OPAQUE)
_IN_A_PART = 2**11
"""Elements. In a long record, fusing fewer takes longer than many calls."""


def fuse(record: Record, engines: Engines) -> Record:
    """Put one node in the place of each group. A node that neither joins it nor needs it goes before it."""
    least = _IN_A_PART if record.is_part else 0
    if least and all(math.prod(shape) < least for shape in _shapes_computed_on(record.nodes)):
        return record
    needed, nodes, steps = set(record.results), [], _gathered(record.nodes, record.guarded(), engines, least)
    if FusionGroup not in map(type, steps):
        return record._replace(nodes=[*record.nodes])
    for step in reversed(steps):
        if isinstance(step, FusionGroup):
            step.connect(needed)
            group, first, inputs, outputs = step, step.nodes[0], step.inputs, tuple(step.outputs)
            step = Node(first.ctx, FUSED, engines.fuse(group), inputs, NO_OPTIONS, inputs, outputs)
            step.errstate, step.is_several, step.group = first.errstate, True, group
        needed.difference_update(step.results)
        needed.update(step.operands)
        nodes.append(step)
    return record._replace(nodes=nodes[::-1])


def _shapes_computed_on(nodes: list[Node]) -> set[tuple[int, ...]]:
    """Of an array with a key, only the part counts."""
    whole = [node for node in nodes if node.primitive is not GETITEM and node.primitive is not SETITEM]
    return {x.shape for node in nodes for x in node.results} | {
        x.shape for node in whole for x in node.operands
    }


def _joins(group: FusionGroup, node: Node, engine: Engine, guarded: set[Value | None]) -> bool:
    """Add a node to a group, if it can be the next there."""
    first = group.nodes[0] if group.nodes else node
    is_alike = node.errstate == first.errstate and node.ctx is first.ctx
    if not is_alike or len(group.nodes) >= engine.longest_group:
        return False
    if fits := engine.takes(node) and engine.admit(group, node, guarded):
        group.add(node)
    return fits


def _started(node: Node, engine: Engine, guarded: set[Value | None], least: int) -> FusionGroup | None:
    if node.writes or not node.results or (whole := engine.extent(node)).size < max(engine.least_size, least):
        return None
    group = FusionGroup(tuple(whole.shape))
    return group if _joins(group, node, engine, guarded) else None


def _gathered(
    nodes: list[Node], guarded: set[Value | None], engines: Engines, least: int
) -> list[Node | FusionGroup]:
    steps: list[Node | FusionGroup] = []
    current: FusionGroup | None = None
    smaller: list[Node] = []  # what goes before the open group, from the first that starts a group itself

    def close(group: FusionGroup) -> None:
        if smaller:
            steps.extend(_gathered(smaller, guarded, engines, least))
            smaller.clear()
        steps.append(group)

    for node in nodes:
        engine = engines[node.ctx]
        if current is None or not _joins(current, node, engine, guarded):
            new = _started(node, engine, guarded, least)
            if current is not None:
                is_apart = not node.writes and current.inside.isdisjoint(node.operands)
                if is_apart and (_broadcasts(new.shape, current.shape) if new else smaller):
                    smaller.append(node)
                    continue
                if new or not is_apart:
                    close(current)
                    current = None
            current = new or current
            if new is None:
                steps.append(node)
        if current is not None and current.end is not None:
            close(current)
            current = None
    if current is not None:
        close(current)
    return steps


def _broadcasts(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    pairs = zip(reversed(small), reversed(large), strict=False)
    return math.prod(small) < math.prod(large) and all(a in (1, b) for a, b in pairs)
