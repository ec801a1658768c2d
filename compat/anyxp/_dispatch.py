"""How elementwise functions and operators find their kernel.

Operands of one device and dtype take one table look-up. All else goes through `_plan`.
"""

from __future__ import annotations

import math
from typing import Any

from . import _dtypes as dt
from ._array import Array, ArrayLike, new, wrap
from ._backends.base import Native
from ._context import Context, reraise
from ._dtypes import DType, cast_scalar
from ._names import COMPARISONS, ELEMENTWISE, TO_BOOL, TO_FLOAT, TO_INT8
from ._operands import as_array, as_native, floating_dtypes, gather, is_operand, promoted_dtypes
from ._promotion import complex_of

_KIND_NAMES = {"b": "bool", "i": "integer", "f": "real floating", "c": "complex"}
_GIVE_BOOL = (*COMPARISONS, "signbit")


def unary(name: str, x: ArrayLike) -> Array:
    """Apply an elementwise function of one array."""
    if type(x) is not Array:
        x = as_array(x)
    a = x._native
    ctx = x._ctx
    kernel = ctx.kernels[name].get(a.dtype)
    if kernel is None:
        return _general(name, [x], ctx)
    try:
        result = kernel(a)
    except Exception as error:
        reraise(error, ctx.library)
    out = new(Array)  # `wrap`, inlined
    out._native = result if type(result) is ctx.array_type else ctx.library.box(result)
    out._ctx = ctx
    return out


def binary(name: str, x1: ArrayLike, x2: ArrayLike, is_operator: bool = False) -> Array:
    """Apply an elementwise function of two operands."""
    kernel = None
    if type(x1) is Array:
        ctx = x1._ctx
        a = x1._native
        dtype = a.dtype
        if type(x2) is Array:
            b = x2._native
            if x2._ctx is ctx and b.dtype is dtype:
                kernel = ctx.kernels[name].get(dtype)
        elif _fits(x2, dtype, ctx):
            b = x2
            kernel = ctx.scalar_kernels[name].get(dtype)
    elif type(x2) is Array:
        ctx = x2._ctx
        a, b = x1, x2._native
        if _fits(a, b.dtype, ctx):
            kernel = ctx.scalar_kernels[name].get(b.dtype)
    if kernel is None:
        if is_operator and not (is_operand(x1) and is_operand(x2)):
            return NotImplemented  # type: ignore[no-any-return]
        return _general(name, *gather(name, (x1, x2)))
    try:
        result = kernel(a, b)
    except Exception as error:
        reraise(error, ctx.library)
    out = new(Array)  # `wrap`, inlined
    out._native = result if type(result) is ctx.array_type else ctx.library.box(result)
    out._ctx = ctx
    return out


def _fits(value: object, dtype: Any, ctx: Context) -> bool:
    """Return whether this is a Python scalar that needs no promotion and no range check."""
    if type(value) is float:
        return dtype in ctx.floating
    return type(value) is int and 0 <= value < 128 and dtype in ctx.numeric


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
        values = ctx.library.box(kernel(*arguments))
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
    ctx = x._ctx
    a = x._native
    dtype = a.dtype
    kernel = ctx.inplace_kernels[name].get(dtype)
    if type(other) is Array and other._ctx is ctx and other._native.dtype is dtype:
        b = other._native
    elif _fits(other, dtype, ctx):
        b = other
    else:
        (_, other), _ = gather(name, (x, other))
        if _plan(name, [x, other], ctx)[0] is x.dtype:
            b = ctx.cast(other._native, x.dtype) if type(other) is Array else cast_scalar(other, x.dtype)
        else:
            kernel = None
    if kernel is None:
        return store(name, x, binary(name, x, other))
    try:
        x._native = kernel(a, b)
    except Exception as error:
        reraise(error, ctx.library)
    return x


def store(name: str, x: Array, result: Array) -> Array:
    """Write the result of an in-place operator into its left operand, under NumPy's "same kind" rule."""
    if dt.lowers_kind(result.dtype, x.dtype) or (result.dtype.kind, x.dtype.kind) == ("i", "u"):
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
