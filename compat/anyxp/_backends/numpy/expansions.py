"""Operations that a run cannot hold, written as ones that it can. A rule that does not apply gives None."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._rules.declaring import PRIMITIVES, Primitive
from ..._rules.primitives import GETITEM
from ..._rules.shapes import many_axes, reduced_size
from ..._rules.traits import POINTWISE
from ..records import Node, Value, new_value
from .block_kernels import fill_where

_COPY, _MEAN, _SUM, _SQRT = (PRIMITIVES[name] for name in ("copy", "mean", "sum", "sqrt"))
_DIVIDE, _MULTIPLY, _SUBTRACT = (PRIMITIVES[name] for name in ("divide", "multiply", "subtract"))
_FILL = Primitive("fill", POINTWISE, arity=2, writes=True)


def _copy(node: Node, ops: Any, least: float) -> list[Node] | None:
    """`x.copy()` is recorded as a `reshape`, for its C order."""
    x, (result,) = node.args[0], node.results
    if not (node.options.get("copy") and x.shape and x.shape == result.shape):
        return None
    return [node.derived(_COPY, np.ndarray.copy, [x], result)]


def _differences(node: Node, ops: Any, least: float) -> list[Node] | None:
    x, (result,), options = node.args[0], node.results, node.options
    if len(node.operands) > 1 or options["n"] != 1 or x.dtype.kind not in "iufc":
        return None
    before = (slice(None),) * (options["axis"] % len(x.shape))
    later, earlier = (new_value(result.shape, x.dtype, x.strides, x) for _ in range(2))
    return [
        node.derived(GETITEM, operator.getitem, [x, (*before, slice(1, None))], later),
        node.derived(GETITEM, operator.getitem, [x, (*before, slice(None, -1))], earlier),
        node.derived(_SUBTRACT, operator.sub, [later, earlier], result),
    ]


def _masked(node: Node, ops: Any, least: float) -> list[Node] | None:
    """As `x[x < 0] = 0`."""
    x, key, number = node.args
    if len(node.operands) != 2 or type(number) is Value or x.size < least:
        return None
    mask = node.operands[1]
    if key != (mask,) or mask.dtype.kind != "b" or mask.shape != x.shape:
        return None
    with np.errstate(all="ignore"):  # the recording has given any warning
        return [node.derived(_FILL, partial(fill_where, np.array(number, x.dtype)), [x, mask], None)]


def _spread(node: Node, ops: Any, least: float) -> list[Node] | None:
    """`var` and `std` across rows. Within rows, a run holds them as they are."""
    x, (result,), options = node.args[0], node.results, dict(node.options)
    if x.size < least or x.dtype.char not in "fd" or not x.is_in_row_order:
        return None
    axes = range(len(x.shape)) if options["axis"] is None else many_axes(options["axis"], len(x.shape))
    freedom = reduced_size(x.shape, options["axis"]) - float(options.pop("correction"))
    if 0 not in axes:
        return None
    mean = new_value(tuple([1 if i in axes else n for i, n in enumerate(x.shape)]), x.dtype)
    deviations, squares = (new_value(x.shape, x.dtype) for _ in range(2))
    total, is_root = new_value(result.shape, x.dtype), node.primitive.name == "std"
    variance = new_value(result.shape, x.dtype) if is_root else result
    return [
        node.derived(_MEAN, ops.mean, [x], mean, options | {"keepdims": True}),
        node.derived(_SUBTRACT, operator.sub, [x, mean], deviations),
        node.derived(_MULTIPLY, operator.mul, [deviations, deviations], squares),
        node.derived(_SUM, ops.sum, [squares], total, options),
        node.derived(_DIVIDE, operator.truediv, [total, freedom if freedom > 0 else math.nan], variance),
        *[node.derived(_SQRT, np.sqrt, [variance], result)] * is_root,
    ]


RULES: dict[str, Callable[[Node, Any, float], list[Node] | None]] = {
    "diff": _differences,
    "reshape": _copy,
    "setitem": _masked,
    "std": _spread,
    "var": _spread,
}
