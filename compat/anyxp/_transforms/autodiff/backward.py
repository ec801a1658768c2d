"""The way back along a tape.

Inside, a complex cotangent is the conjugate of Torch's, so that the rule of a holomorphic function is its
derivative, and that of a linear one its transpose.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._core.array import Array
from .cotangents import Cotangents, fresh
from .masks import Masks, Slopes
from .rules.table import Cleared, keep, unchanged
from .tape import RECOMPUTE, Edges

_NOTHING = None, False


@np.errstate(all="ignore")  # of the branches that were not taken
def backward(
    edges: Edges, seeds: Sequence[tuple[int, Array]], wanted: Sequence[int], slopes: Slopes | None = None
) -> list[Array | None]:
    """Return the cotangents of the wanted nodes, or None for one that nothing depends on.

    It empties `edges`, and so lets go of each residual once that is used. With `slopes`, the zeros of the
    seeds stand for elements that are not asked for.
    """
    cotangents, pop, node = Cotangents(), edges.pop, None
    masks = None if slopes is None else Masks(edges, slopes)
    for seeded, seed in seeds:
        cotangents.add(seeded, seed._native.shape, seed, False)
        if masks is not None:
            masks.select(seeded, seed)
    while edges:
        result, rule, residuals, operand, shape = pop(), pop(), pop(), pop(), pop()
        if is_first := result != node:
            node, (g, is_own) = result, cotangents.pop(result, _NOTHING)
        if g is None:
            if rule is RECOMPUTE and not cotangents.keys().isdisjoint(residuals.nodes()):
                start = len(edges)
                edges += residuals.edges()
                if masks is not None:
                    masks.expect(edges[start:])
            continue
        if rule.masks or (masks and (result in masks or operand in masks)):
            masks = Masks(edges, None) if masks is None else masks
            part = masks.pull(g, shape, operand, residuals, rule, result, operand in cotangents)
        elif residuals:
            part = rule.function(g, keep, *residuals) if rule.heeds else rule.function(g, *residuals)
        else:
            part = g if rule.function is unchanged else rule.function(g)
        is_new = rule.is_new
        if is_own and not is_new:  # the only edge of a result can take its cotangent over
            is_new = (part is g and is_first and not (edges and edges[-1] == result)) or type(part) is Cleared
        if type(part) is Array and operand not in cotangents and part._native.shape == shape:
            cotangents[operand] = part, is_new
        else:
            cotangents.add(operand, shape, part, is_new)
    found = [cotangents.get(node, _NOTHING) for node in wanted]
    return [g if g is None or is_own else fresh(g) for g, is_own in found]  # type: ignore[arg-type, misc]
