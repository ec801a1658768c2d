"""The passes over a record. Each returns a new one that has the same effects, and is quicker."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from ...._backends.records import Loop, Node, Record
from ..engines import Engines
from . import fusion, simplify, stores

Pass = Callable[[Record, Engines], Record]
_LONG = 5000
"""Nodes. In machine code, more take longer to simplify than that saves in thousands of calls."""


def _unless_long(one: Pass) -> Pass:
    return lambda record, engines: (
        record if engines.whole and (record.is_part or len(record.nodes) > _LONG) else one(record, engines)
    )


def optimize_loops(record: Record, engines: Engines) -> Record:
    """Give the records within each `while_loop` the same passes, for an engine that takes those too."""

    def optimized(node: Node, loop: Loop) -> Node:
        test, step = (optimize(inner, engines) for inner in (loop.test, loop.step))
        return node.calling(Loop(loop.run, test, step), node.args)

    if not engines.whole:
        return record
    return record._replace(
        nodes=[
            optimized(x, cast(Loop, x.kernel)) if x.primitive.name == "while_loop" else x
            for x in record.nodes
        ]
    )


PIPELINE: tuple[Pass, ...] = (
    stores.drop_self_assignments,
    _unless_long(stores.forward_elements),
    simplify.expand,
    _unless_long(simplify.merge_repeats),
    simplify.drop_dead_code,
    _unless_long(simplify.fold_constants),
    simplify.contract_products,
    optimize_loops,
    fusion.fuse,
)


def optimize(record: Record, engines: Engines) -> Record:
    """Run them all."""
    for one in PIPELINE:
        record = one(record, engines)
    return record
