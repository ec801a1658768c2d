"""Running a plan: look it up by the kinds of the operands, call it, and wrap what it gives.

These are the hottest functions in anyxp, so each does its own wrapping. None knows of any function or dtype.
"""

from __future__ import annotations

from typing import Any

from .._rules.declaring import Kernel
from .adoption import adopt
from .array import Array, ArrayLike, new, wrap
from .elementwise import plan_elementwise
from .operands import as_array, is_operand, unpacked
from .plans import Planner, plan_for, run


def unary(primitive: Kernel, x: ArrayLike) -> Array:
    """Apply an elementwise primitive to one operand."""
    if type(x) is not Array:
        x = as_array(x)
    a, ctx = x._native, x._ctx
    plan = ctx.find_plan((primitive, a.dtype))
    if plan is None:
        plan = plan_for(ctx, (primitive, a.dtype), plan_elementwise)
    try:
        result = plan(a)
    except Exception as error:
        ctx.reraise(error)
    out = new(Array)
    out._native = result if type(result) is ctx.array_type else ctx.box(result)
    out._ctx = ctx
    return out


def binary(
    primitive: Kernel,
    x1: ArrayLike,
    x2: ArrayLike,
    is_operator: bool = False,
    planner: Planner = plan_elementwise,
) -> Array:
    """Apply a primitive to two operands. For an operator, an object of another kind gets its own turn."""
    a: Any
    b: Any
    if type(x1) is Array:
        a, ctx = x1._native, x1._ctx
        if type(x2) is Array and x2._ctx is ctx:
            b = x2._native
            plan = ctx.find_plan((primitive, a.dtype, b.dtype))
        else:
            b = x2
            plan = ctx.find_plan((primitive, a.dtype, type(b)))
    elif type(x2) is Array:
        a, b, ctx = x1, x2._native, x2._ctx
        plan = ctx.find_plan((primitive, type(a), b.dtype))
    else:
        plan = None
    if plan is None:
        if type(x2) is not Array and (array := adopt(x2)) is not None:
            return binary(primitive, x1, array, is_operator, planner)
        if type(x1) is not Array and (array := adopt(x1)) is not None:
            return binary(primitive, array, x2, is_operator, planner)
        if is_operator and not (is_operand(x1) and is_operand(x2)):
            return NotImplemented  # type: ignore[no-any-return]
        return _general(primitive, planner, (x1, x2), False)
    try:
        result = plan(a, b)
    except Exception as error:
        ctx.reraise(error)
    out = new(Array)
    out._native = result if type(result) is ctx.array_type else ctx.box(result)
    out._ctx = ctx
    return out


def ternary(
    primitive: Kernel, planner: Planner, x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, optional: bool = False
) -> Array:
    """Apply a primitive to three operands, of which the last two may be None if they are `optional`."""
    b: Any
    c: Any
    if type(x1) is Array:
        a, ctx = x1._native, x1._ctx
        b = x2._native if type(x2) is Array and x2._ctx is ctx else x2
        c = x3._native if type(x3) is Array and x3._ctx is ctx else x3
        plan = ctx.find_plan(
            (primitive, a.dtype, type(b) if b is x2 else b.dtype, type(c) if c is x3 else c.dtype)
        )
        if plan is not None:
            try:
                return wrap(plan(a, b, c), ctx)
            except Exception as error:
                ctx.reraise(error)
    return _general(primitive, planner, (x1, x2, x3), optional)


def _general(primitive: Kernel, planner: Planner, operands: tuple[ArrayLike, ...], optional: bool) -> Array:
    """Apply a primitive to whatever a user passed, planning the call if it is the first of its kind."""
    ctx, values, kinds = unpacked(primitive.__name__, operands, optional)
    return wrap(run(ctx, plan_for(ctx, (primitive, *kinds), planner), *values), ctx)
