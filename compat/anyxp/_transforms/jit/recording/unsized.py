"""The values of a record whose lengths depend on the elements, as those of `x[mask]` do.

Their nodes are opaque to the passes and the engines, so a replay calls their kernels as they are.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable

from ...._backends.records import NO_OPTIONS, Node, Value
from ...._core.context import Context
from ...._core.interpreters import unsized
from ...._rules.declaring import Handle, Primitive
from ...._rules.primitives import GETITEM
from ...._rules.shapes import many_axes
from ...._rules.traits import OPAQUE, Family

UNSIZED, CHECK = Primitive("unsized", OPAQUE), Primitive("check", OPAQUE)


class Unexpected(Exception):
    """A replay has met what its record assumes will not happen."""


class Unsized(dict[Value, int]):
    """For each such value, how many of its last axes have lengths that stay."""

    def note(self, value: Value, fixed: int) -> None:
        """Take in a value, unless all its lengths stay."""
        if fixed < len(value.shape):
            if not self:
                unsized.add(id(self))
                weakref.finalize(self, unsized.discard, id(self))
            self[value] = fixed

    def follow(self, node: Node, is_source: bool) -> None:
        """Take in the results of a node that selects by values or has such an operand, and make it opaque."""
        for value in node.results:
            self.note(value, self._fixed(node, value, is_source))
        node.primitive = UNSIZED

    def _fixed(self, node: Node, result: Value, is_source: bool) -> int:
        primitive, (x, *_), ndim = node.primitive, node.operands, len(result.shape)
        if primitive.family is Family.ELEMENTWISE and not is_source:
            return min([self[one] for one in node.operands if one in self])
        if primitive.writes:  # where that gives a new array
            return self.get(x, ndim)
        if primitive is GETITEM and len(key := node.args[1]) == 1 and type(key[0]) is Value:
            return min(len(x.shape) - (len(key[0].shape) if is_source else 1), self.get(x, ndim))
        if primitive.family is Family.REDUCTION and not is_source and len(node.operands) == 1:
            axis, count = node.options.get("axis", ()), len(x.shape)
            reduced = range(count) if axis is None else many_axes(axis, count)
            if ndim == count - len(reduced) and {*range(count - self[x])} <= {*reduced}:
                return ndim
        return 0


def side_call(ctx: Context, function: Callable[..., object], *operands: Value) -> Node:
    """Return a node that makes a call for its effect, with the arrays of some values."""

    def kernel(*natives: Handle) -> tuple[()]:
        if function(*natives) is False:
            raise Unexpected
        return ()

    return Node(ctx, CHECK, kernel, operands, NO_OPTIONS, operands, is_several=True)
