"""Which nodes can be done together, block by block along their leading axes."""

from __future__ import annotations

import math

import numpy as np

from ..._rules.shapes import many_axes
from ..._rules.traits import Argument
from ..records import FusionGroup, Node, Value
from .block_kernels import shifts_of

_ACROSS_ROWS = ("all", "any", "count_nonzero", "max", "mean", "min", "sum")
_WITHIN_ROWS = (*_ACROSS_ROWS, "prod", "std", "var", "vector_norm")
_LONGEST_ROW = 2**18
"""Elements. A block holds whole rows."""


def _common(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    count = next((i for i, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    return tuple(first[: len(second) if count is None else count])


def extent(node: Node) -> Value:
    """See `Engine.extent`."""
    return node.operands[0] if node.primitive.name in _WITHIN_ROWS else node.results[0]


def admit(group: FusionGroup, node: Node, guarded: set[Value | None]) -> bool:
    """See `Engine.admit`."""
    leading, is_end = _leading_shape(group, node, guarded) if node.operands else ((), False)
    largest = max([math.prod(group.shape), *[x.size for x in node.results or node.operands[-1:]]])
    if not leading or largest > _LONGEST_ROW * math.prod(leading):
        return False
    group.leading_shape, group.end = leading, node if is_end else None
    return True


def _leading_shape(
    group: FusionGroup, node: Node, guarded: set[Value | None]
) -> tuple[tuple[int, ...], bool]:
    """Return the leading lengths with this operation in the group, or none, and whether it would end it."""
    name, leading, first = node.primitive.name, group.leading_shape, node.operands[0]
    inside = [x for x in node.operands if x in group.inside]
    if node.is_pointwise:
        shape = tuple((first if node.writes else node.results[0]).shape)
        if not (inside or shape == group.shape) or any(len(x.shape) != len(shape) for x in inside):
            return (), False
        is_end = node.writes and first not in group.inside
        if is_end and not (inside and inside[0].shape == shape):
            return (), False
        return _common(leading, shape), is_end
    if name == "setitem":
        is_ours = inside == [node.args[2]]
        return leading if is_ours and _region(first, node.args[1]) == inside[0].shape else (), True
    if name in _WITHIN_ROWS and (inside or first.shape == group.shape):
        return _reducing(group, node, bool(inside))
    if name == "roll" and (shifts := shifts_of(node)) and first.is_in_row_order:
        return leading[: min(shifts)] if inside else leading * (first.shape == group.shape), False
    if name == "matmul" and inside == [first] and _is_by_rows(first, node.operands[1]):
        return leading[:1], False
    if inside and first.memory not in guarded and _adds_axes_behind(node):
        return _common(leading[:1], node.results[0].shape), False
    return (), False


def _reducing(group: FusionGroup, node: Node, is_inside: bool) -> tuple[tuple[int, ...], bool]:
    name, x, axis = node.primitive.name, node.operands[0], node.options.get("axis")
    axes = () if axis is None else many_axes(axis, len(x.shape))
    if axis is not None and not (axes and x.is_in_row_order):
        return (), False
    if axes and min(axes) > 0:
        return group.leading_shape[: min(axes)], False
    if not is_inside or name not in _ACROSS_ROWS or (name == "mean" and x.dtype.kind != "f"):
        return (), False
    return group.leading_shape[: 1 if axes else None], True


def _is_by_rows(matrix: Value, vector: Value) -> bool:
    """Return whether a product is a weighted sum of each row."""
    return (len(matrix.shape), len(vector.shape)) == (2, 1) and matrix.strides[0] > matrix.strides[1] > 0


def _region(x: Value, key: Argument) -> tuple[int, ...]:
    return np.empty(x.shape, [])[key].shape  # type: ignore[no-any-return]


def _adds_axes_behind(node: Node) -> bool:
    """As `means[:, None]` does."""
    if node.primitive.name == "expand_dims":
        return type(axis := node.args[-1]) is int and axis > 0
    key = node.args[-1] if node.primitive.name == "getitem" else None
    if type(key) is not tuple or not key or key[0] is None:
        return False
    return all(part is None or part is ... or part == slice(None) for part in key)
