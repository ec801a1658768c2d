"""Adding up the cotangents of nodes, in place wherever nothing else holds their memory."""

from __future__ import annotations

from ... import _standard as xp
from ..._core.array import Array, wrap
from ..._core.emulated import current
from ..._core.reductions import reduce
from ..._numpy import ufuncs
from ..._numpy.operands import known
from ..._rules.primitives import Primitives
from .rules.table import Cleared, Cotangent, Part, Scattered

Shape = tuple[int, ...]


class Cotangents(dict[int, tuple[Cotangent, bool]]):
    """For each node, its cotangent so far, and whether that has its memory to itself."""

    def add(self, node: int, shape: Shape | None, part: Part, is_own: bool) -> None:
        """Add what a rule has given. Broadcasting is undone here."""
        if type(part) is Array and shape is not None:
            if part._native.shape != shape:
                is_own = is_own or part._native.ndim >= len(shape)
                part = _summed_to(part, shape)
            if node not in self:
                self[node] = part, is_own
                return
            total, is_own = self[node]
            if is_own := is_own and not (part._ctx.is_traced or total._ctx.is_traced):  # type: ignore[union-attr]
                total += part  # type: ignore[operator]
            self[node] = total if is_own else total + part, True  # type: ignore[operator]
        elif type(part) is Scattered and shape is not None:
            self._scatter(node, shape, part)
        elif type(part) is Cleared:
            cleared = part.values if is_own else fresh(part.values)
            cleared[part.key] = 0
            self.add(node, shape, cleared, True)
        elif type(part) is dict:
            self[node] = self.get(node, ({}, False))[0] | part, False  # type: ignore[operator]

    def _scatter(self, node: int, shape: Shape, part: Scattered) -> None:
        values, (total, is_own) = part.values, self.get(node, (None, False))
        if type(total) is not Array:
            total = xp.zeros(shape, values.dtype, device=values.device)
        elif not is_own or not shape:
            total = fresh(total)
        if part.may_repeat:
            ufuncs.add.at(total, part.key, values)
        elif not values._native.ndim or not total._ctx.has_views or Array in map(type, part.key):
            total[part.key] += values
        else:
            total[part.key].__iadd__(values)
        self[node] = total, True


def fresh(g: Array) -> Array:
    """Return a copy."""
    return wrap(g._ctx.ops.copy(current(g._native)), g._ctx)


def _summed_to(g: Array, shape: Shape) -> Array:
    g = known(g)  # a mask on a lazy array leaves a length unknown
    own = g._native.shape
    if own[1:] == shape:
        return reduce(Primitives.sum, g, 0, False)
    extra = len(own) - len(shape)
    if extra < 0:  # a value may have leading axes of length one that its place lacks
        return _summed_to(g[(None,) * -extra], shape) if own != shape[-extra:] else xp.reshape(g, shape)
    if own[extra:] == shape:
        return xp.sum(g, tuple(range(extra)))
    axes = (*range(extra), *[extra + i for i, length in enumerate(shape) if length != own[extra + i]])
    return xp.reshape(xp.sum(g, axes), shape)
