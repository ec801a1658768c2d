"""Elementwise functions and operators in general: promotion, scalars, and the errors."""

from __future__ import annotations

import math
from typing import Any

from . import _dtypes as dt
from ._array import Array, ArrayLike, wrap
from ._backends.base import Native
from ._context import Context, reraise
from ._dtypes import DType, cast_scalar
from ._names import COMPARISONS, ELEMENTWISE, TO_BOOL, TO_FLOAT, TO_INT8
from ._operands import as_array, as_native, floating_dtypes, gather, is_operand, promoted_dtypes
from ._promotion import complex_of
from ._quick import fits

_KIND_NAMES = {"b": "bool", "i": "integer", "f": "real floating", "c": "complex"}
_GIVE_BOOL = (*COMPARISONS, "signbit")


def unary(name: str, x: ArrayLike) -> Array:
    """Apply an elementwise function of one array."""
    x = as_array(x)
    return _general(name, [x], x._ctx)


def binary(name: str, x1: ArrayLike, x2: ArrayLike) -> Array:
    """Apply an elementwise function of two operands."""
    if type(x2) is Array and fits(x1, x2._native.dtype, ctx := x2._ctx):
        kernel = ctx.scalar_kernels[name].get(x2._native.dtype)
        if kernel is not None:
            try:
                return wrap(kernel(x1, x2._native), ctx)
            except Exception as error:
                reraise(error, ctx.library)
    return _general(name, *gather(name, (x1, x2)))


def operator(name: str, x1: ArrayLike, x2: ArrayLike) -> Array:
    """Like `binary`, but an operand of another kind gets its own turn."""
    return binary(name, x1, x2) if is_operand(x1) and is_operand(x2) else NotImplemented


def _plan(name: str, operands: list[Any], ctx: Context) -> tuple[DType, DType]:
    """Return the dtype in which to compute, and the dtype to which the operands promote."""
    kinds, lift = ELEMENTWISE[name]
    if lift == TO_BOOL:
        return dt.bool, dt.bool
    work, result = promoted_dtypes(operands, ctx)
    if work.kind not in kinds:
        if lift == TO_FLOAT and work.kind in "biu":
            return floating_dtypes([work], ctx)
        if lift == TO_INT8 and work is dt.bool:
            return dt.int8, dt.int8
        taken = [text for kind, text in _KIND_NAMES.items() if kind in kinds]
        remedy = (
            "Use a logical function, or cast with xp.astype." if work is dt.bool else "Cast with xp.astype."
        )
        raise TypeError(f"{name}() takes {' or '.join(taken)} arrays, not {result}. {remedy}")
    return work, result


def _general(name: str, operands: list[Any], ctx: Context) -> Array:
    work, result = _plan(name, operands, ctx)
    arrays = [x for x in operands if type(x) is Array]
    if name in COMPARISONS and len(arrays) < 2:
        operands, work = comparable(operands, ctx)
    native = ctx.native_dtype(work)
    if len(arrays) == 1 and len(operands) == 2:
        kernel = ctx.scalar_kernels[name][native]
        arguments = [
            ctx.cast(x._native, work) if type(x) is Array else cast_scalar(x, work) for x in operands
        ]
    else:
        kernel = ctx.kernels[name][native]
        arguments = [as_native(x, work, ctx) for x in operands]
    try:
        values = ctx.box(kernel(*arguments))
    except Exception as error:
        reraise(error, ctx.library)
    return wrap(values if work is result or name in _GIVE_BOOL else ctx.cast(values, result), ctx)


def comparable(operands: list[Any], ctx: Context) -> tuple[list[Any], DType]:
    """Return operands and a dtype in which comparing them depends on neither the policy nor a range."""
    work, widest = promoted_dtypes(operands, ctx)[0], ctx.defaults.widest
    arrays = [x for x in operands if type(x) is Array]
    if work in dt.RANGE:
        low, high = dt.RANGE[work]
        if arrays and any(type(x) is int and not low <= x <= high for x in operands):
            # Every element is on the same side of such an integer, as of an infinity.
            return [x if type(x) is Array else math.inf if x > 0 else -math.inf for x in operands], widest
    elif work.kind in "fc" and all(x.dtype.kind in "biu" for x in arrays):
        return operands, widest if work.kind == "f" else complex_of(widest)
    return operands, work


def in_place(name: str, x: Array, other: ArrayLike) -> Array:
    """Apply an in-place operator. The array keeps its dtype and shape."""
    (_, other), ctx = gather(name, (x, other))
    kernel = ctx.inplace_kernels[name].get(x._native.dtype)
    if kernel is None:
        return store(name, x, binary(name, x, other))
    work, result = _plan(name, [x, other], ctx)
    if type(other) is Array and name in ctx.library.casts_in_place and work is result and _holds(x, result):
        operand = other._native
    elif work is x.dtype:
        operand = ctx.cast(other._native, work) if type(other) is Array else cast_scalar(other, work)
    else:
        return store(name, x, binary(name, x, other))
    try:
        x._native = kernel(x._native, operand)
    except Exception as error:
        reraise(error, ctx.library)
    return x


def _holds(x: Array, dtype: DType) -> bool:
    """NumPy's "same kind" rule."""
    return not (dt.lowers_kind(dtype, x.dtype) or (dtype.kind, x.dtype.kind) == ("i", "u"))


def store(name: str, x: Array, result: Array) -> Array:
    """Write the result of an in-place operator into its left operand."""
    if not _holds(x, result.dtype):
        raise TypeError(
            f"in-place {name} gives {result.dtype}, which an array of {x.dtype} cannot hold. "
            "Use the plain operator, or cast the array first."
        )
    if result.shape != x.shape:
        raise ValueError(
            f"in-place {name} gives shape {result.shape}, not the array's {x.shape}. Use the plain operator."
        )
    ctx = x._ctx
    values: Native = ctx.cast(result._native, x.dtype)
    x._native = ctx.ops.setitem(x._native, (...,), values)
    return x
