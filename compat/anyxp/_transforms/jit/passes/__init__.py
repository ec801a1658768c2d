"""The passes over a record. Each returns a new one that has the same effects, and is quicker."""

from __future__ import annotations

from collections.abc import Callable

from ...._backends.records import Record
from ..engines import Engines
from . import fusion, simplify, stores

PIPELINE: tuple[Callable[[Record, Engines], Record], ...] = (
    stores.drop_self_assignments,
    stores.forward_elements,
    simplify.expand,
    simplify.batch_loops,
    simplify.merge_repeats,
    simplify.drop_dead_code,
    simplify.fold_constants,
    simplify.contract_products,
    fusion.fuse,
)


def optimize(record: Record, engines: Engines) -> Record:
    """Run them all."""
    for one in PIPELINE:
        record = one(record, engines)
    return record
