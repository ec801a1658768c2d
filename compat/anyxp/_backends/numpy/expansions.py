"""Operations that a run cannot hold, written as ones that it can. A rule that does not apply gives None."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._rules.declaring import Primitive
from ..._rules.shapes import many_axes, reduced_size
from ..engines import Operation, Value, new_value
from .block_kernels import fill_where

_COPY, _GETITEM, _MEAN, _SUM = map(Primitive, ("copy", "getitem", "mean", "sum"))
_DIVIDE, _FILL, _MULTIPLY, _SUBTRACT = (
    Primitive(x, arity=2) for x in ("divide", "fill", "multiply", "subtract")
)
_SQRT = Primitive("sqrt", arity=1)


def _copy(operation: Operation, ops: Any, least: float) -> list[Operation] | None:
    """`x.copy()` is recorded as a `reshape`, for its C order."""
    x, (result,) = operation.args[0], operation.results
    if not (operation.options.get("copy") and x.shape and x.shape == result.shape):
        return None
    return [operation.derived(_COPY, np.ndarray.copy, [x], result)]


def _differences(operation: Operation, ops: Any, least: float) -> list[Operation] | None:
    x, (result,), options = operation.args[0], operation.results, operation.options
    if options.keys() != {"axis", "n"} or options["n"] != 1 or x.dtype.kind not in "iufc":
        return None
    before = (slice(None),) * (options["axis"] % len(x.shape))
    later, earlier = (new_value(result.shape, x.dtype, x.strides, x) for _ in range(2))
    return [
        operation.derived(_GETITEM, operator.getitem, [x, (*before, slice(1, None))], later),
        operation.derived(_GETITEM, operator.getitem, [x, (*before, slice(None, -1))], earlier),
        operation.derived(_SUBTRACT, operator.sub, [later, earlier], result),
    ]


def _masked(operation: Operation, ops: Any, least: float) -> list[Operation] | None:
    """As `x[x < 0] = 0`."""
    x, key, number = operation.args
    if len(operation.operands) != 2 or type(number) is Value or x.size < least:
        return None
    mask = operation.operands[1]
    if key != (mask,) or mask.dtype.kind != "b" or mask.shape != x.shape:
        return None
    with np.errstate(all="ignore"):  # the recording has given any warning
        return [operation.derived(_FILL, partial(fill_where, np.array(number, x.dtype)), [x, mask], None)]


def _spread(operation: Operation, ops: Any, least: float) -> list[Operation] | None:
    """`var` and `std` across rows. Within rows, a run holds them as they are."""
    x, (result,), options = operation.args[0], operation.results, dict(operation.options)
    if x.size < least or x.dtype.char not in "fd" or not x.is_in_row_order:
        return None
    axes = range(len(x.shape)) if options["axis"] is None else many_axes(options["axis"], len(x.shape))
    freedom = reduced_size(x.shape, options["axis"]) - float(options.pop("correction"))
    if 0 not in axes:
        return None
    mean = new_value(tuple([1 if i in axes else n for i, n in enumerate(x.shape)]), x.dtype)
    deviations, squares = (new_value(x.shape, x.dtype) for _ in range(2))
    total, is_root = new_value(result.shape, x.dtype), operation.row.name == "std"
    variance = new_value(result.shape, x.dtype) if is_root else result
    return [
        operation.derived(_MEAN, ops.mean, [x], mean, options | {"keepdims": True}),
        operation.derived(_SUBTRACT, operator.sub, [x, mean], deviations),
        operation.derived(_MULTIPLY, operator.mul, [deviations, deviations], squares),
        operation.derived(_SUM, ops.sum, [squares], total, options),
        operation.derived(_DIVIDE, operator.truediv, [total, freedom if freedom > 0 else math.nan], variance),
        *[operation.derived(_SQRT, np.sqrt, [variance], result)] * is_root,
    ]


RULES: dict[str, Callable[[Operation, Any, float], list[Operation] | None]] = {
    "diff": _differences,
    "reshape": _copy,
    "setitem": _masked,
    "std": _spread,
    "var": _spread,
}
