"""The passes that compute less, or the same in a form that suits an engine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

import numpy as np

from ...._backends.base import kernel_of
from ...._backends.records import Node, Record, Value, called, frozen
from ...._rules import dtypes as dt
from ...._rules.declaring import PRIMITIVES, Primitive
from ...._rules.primitives import GETITEM
from ...._rules.traits import MULTIPLIES, VIEW, VIEW_OR_COPY
from ..engines import Engines
from .renaming import Renaming

CONTRACTION = Primitive("contraction", MULTIPLIES)
_MULTIPLY, _POW, _SQUARE, _SUM = (PRIMITIVES[name] for name in ("multiply", "pow", "square", "sum"))
_SMALL = 4096
"""Elements of an array that is worth keeping, where it could be computed again."""
_FOLDED = 2**21
"""Elements of all the larger ones that are computed ahead."""
_NEAR = 32
"""Nodes, within which a larger one is kept."""


def is_view(node: Node) -> bool:
    """Return whether a result surely follows every later write to its operand."""
    if node.primitive.is_fresh or node.writes or not (node.ctx.has_views and node.results[0].shape):
        return False
    aliasing = node.primitive.aliasing(node.args, node.options)
    is_reversed = aliasing is VIEW_OR_COPY and node.primitive is GETITEM
    return aliasing is VIEW or (is_reversed and not node.ctx.copies_reversed)


def drop_dead_code(record: Record, engines: Engines) -> Record:
    """Drop what neither writes, nor may raise, nor leads to a result."""
    if record.is_part:  # where looking takes longer than doing
        return record
    needed, kept = set(record.results), []
    for node in reversed(record.nodes):
        if node.writes or not needed.isdisjoint(node.results) or node.may_raise:
            needed.difference_update(node.results)
            needed.update(node.operands)
            kept.append(node)
    return record._replace(nodes=kept[::-1])


def expand(record: Record, engines: Engines) -> Record:
    """Write `x ** 2` as a square, and any node as those that its engine would rather have."""
    nodes = [_squared(node) if node.primitive is _POW else node for node in record.nodes]
    return record._replace(
        nodes=[part for node in nodes for part in engines[node.ctx].expand(node) or (node,)]
    )


def _squared(power: Node) -> Node:
    (x, exponent), ctx = power.args, power.ctx
    if type(exponent) is not float or exponent != 2 or ctx.dtypes[x.dtype] not in (dt.float32, dt.float64):
        return power
    kernel = ctx.on_device(_SQUARE, kernel_of(ctx.backend, _SQUARE.name, ctx.dtypes[x.dtype]))
    return power.derived(_SQUARE, kernel, [x], power.results[0])


def merge_repeats(record: Record, engines: Engines) -> Record:
    """Do once what is done again to the same values. What is written to or returned stays apart."""
    guarded, returned, same, kept = record.guarded(), set(record.results), Renaming(), []
    versions: dict[Value | None, int] = {}
    seen: dict[Hashable, tuple[Value, int]] = {}
    for place, original in enumerate(record.nodes):
        node = same.applied(original)
        if node.writes:
            versions[node.operands[0].memory] = place
        elif not node.is_several:
            (result,), follows = node.results, is_view(node)
            if original.results[0] not in returned and (follows or result.memory not in guarded):
                states = () if follows else [node.errstate, *[versions.get(x.memory) for x in node.operands]]
                key = node.kernel, frozen([*node.args, *node.options.items()]), *states
                first, then = seen.get(key, (None, 0))
                if first is not None and (follows or place - then < _NEAR or result.size < _SMALL):
                    same[original.results[0]] = first
                    continue
                seen[key] = result, place
        kept.append(node)
    return same.record(record, kept)


def fold_constants(record: Record, engines: Engines) -> Record:
    """Compute now what depends on no input, and what nobody writes to or receives."""
    guarded, same, kept, room = record.guarded(), Renaming(), [], _FOLDED
    for original in record.nodes:
        node = same.applied(original)
        if all(x.constant is not None for x in node.operands) and len(node.results) == 1:
            (result,) = original.results
            is_private = result.memory not in guarded
            is_cheap = result.size <= _SMALL or (
                result.size <= room and node.ctx.on_host and not node.ctx.is_lazy
            )
            if is_private and is_cheap and not (node.is_several or node.may_raise):
                room -= result.size
                with np.errstate(all="ignore"):  # the recording has given any warning
                    same[result] = result.alike(constant=node.ctx.box(called(node, lambda x: x.constant)))
                continue
        kept.append(node)
    return same.record(record, kept)


def contract_products(record: Record, engines: Engines) -> Record:
    """Do `sum(a * b, axis)` as one node, if an engine can and nothing else needs the product."""
    pairs: list[tuple[Node, Node]] = []
    products: dict[Value, Node] = {}  # since the last write
    for node in record.nodes:
        if node.writes or node.primitive.traits.nests:
            products.clear()
        elif node.primitive is _MULTIPLY and len(node.operands) == 2:
            products[node.results[0]] = node
        elif node.primitive is _SUM and node.operands[0] in products:
            pairs.append((products[node.operands[0]], node))
    if not pairs:
        return record
    uses = Counter([*record.results, *[x for node in record.nodes for x in node.operands]])
    instead: dict[Node, Node | None] = {}
    for product, total in pairs:
        is_alone = uses[product.results[0]] == 1 and product.errstate == total.errstate
        if is_alone and (kernel := engines[total.ctx].contract(product, total)):
            instead[product] = None
            instead[total] = total.derived(CONTRACTION, kernel, product.args, total.results[0])
    nodes = [instead.get(node, node) for node in record.nodes]
    return record._replace(nodes=[node for node in nodes if node is not None])
