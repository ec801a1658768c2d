"""Running a plan: look it up by the kinds of the operands, call it, and wrap what it gives.

These are anyxp's hottest functions, and one more Python call would add a tenth to each. So there is one per
number of operands, which does its own wrapping. None knows of any primitive or dtype.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel
from .._rules.primitives import Primitives
from .._rules.unsupported import unsupported
from .array import SCALAR, Array, ArrayLike, is_scalar, new, with_buffer, wrap
from .context import Context, common_context
from .elementwise import plan_elementwise
from .interpreters import running, stack
from .operands import as_array, is_operand, unpacked
from .placement import plain_homes
from .plans import Planner, plan_for, run


def unary(primitive: Kernel, optioned: Any = None) -> Callable[..., Array]:
    """Return the function that applies an elementwise primitive to one operand.

    A call with `out` or another option goes to `optioned`.
    """

    def function(x: ArrayLike, /, out: Any = None, **options: Any) -> Array:
        if out is not None or options:
            return optioned(primitive.__name__, function, (x,), out, **options)  # type: ignore[no-any-return]
        if type(x) is Array:
            a, ctx = x._native, x._ctx
        elif (home := plain_homes.get(type(x))) is not None and home.holds(x):
            a, ctx = x, home  # type: ignore[assignment]
        else:
            return function(as_array(x))
        try:
            plan = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[primitive][a.dtype]
        except KeyError:
            plan = None
        if plan is None:
            return _general(primitive, plan_elementwise, (x,), False)
        try:
            result = plan(a)
        except Exception as error:
            ctx.reraise(error)
        made = new(Array)
        made._native = (
            result if (cls := type(result)) is ctx.array_type or cls in ctx.scalar_types else ctx.box(result)
        )
        made._ctx = ctx
        made._link = SCALAR
        return made

    return function


def binary(
    primitive: Kernel,
    planner: Planner = plan_elementwise,
    *,
    is_operator: bool = False,
    reflected: bool = False,
    optioned: Any = None,
) -> Callable[..., Array]:
    """Return the function that applies a primitive to two operands, which it swaps if `reflected`.

    An operator leaves an object of any other kind its own turn.
    """

    def general(x1: Any, x2: Any) -> Array:
        if is_operator and not (is_operand(x1) and is_operand(x2)):
            if primitive is Primitives.equal or primitive is Primitives.not_equal:
                return _compared_with_object(x1, x2, primitive is Primitives.equal)  # type: ignore[no-any-return]
            return NotImplemented  # type: ignore[no-any-return]
        if is_operator and primitive is Primitives.multiply and (_repeats(x1, x2) or _repeats(x2, x1)):
            return NotImplemented  # type: ignore[no-any-return]
        return _general(primitive, planner, (x1, x2), False)

    def function(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, **options: Any) -> Array:
        if out is not None or options:
            return optioned(primitive.__name__, function, (x1, x2), out, **options)  # type: ignore[no-any-return]
        a: Any
        b: Any
        if reflected:
            x1, x2 = x2, x1
        try:
            if type(x1) is Array:
                a, ctx = x1._native, x1._ctx
                if type(x2) is Array:
                    b = x2._native
                    if x2._ctx is not ctx:
                        a, b, ctx = _meeting(primitive, x1, x2)
                    kind = b.dtype
                else:
                    b, kind = x2, type(x2)
                    if kind is ctx.plain_type and ctx.holds(b):
                        kind = b.dtype
                plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
                plan = plans[primitive][a.dtype][kind]
            elif type(x2) is Array:
                a, kind, b, ctx = x1, type(x1), x2._native, x2._ctx
                if kind is ctx.plain_type and ctx.holds(a):
                    kind = a.dtype
                plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
                plan = plans[primitive][kind][b.dtype]
            else:
                plan = None
        except KeyError:
            plan = None
        if plan is None:
            return general(x1, x2)
        try:
            result = plan(a, b)
        except Exception as error:
            ctx.reraise(error)
        made = new(Array)
        made._native = (
            result if (cls := type(result)) is ctx.array_type or cls in ctx.scalar_types else ctx.box(result)
        )
        made._ctx = ctx
        made._link = SCALAR
        return made

    return function


def _meeting(primitive: Kernel, x1: Array, x2: Array) -> tuple[Handle, Handle, Context]:
    """Return what two arrays of different contexts hold, in the context where they meet."""
    ctx = x1._ctx.traced
    if x2._ctx.traced is not ctx:
        common_context(primitive.__name__, x1._ctx, x2._ctx)  # which raises
    if x1._native.ndim and x2._native.ndim:
        return x1._native, x2._native, ctx
    return with_buffer(x1), with_buffer(x2), ctx


def _compared_with_object(x: Array, other: object, is_equal: bool) -> Any:
    """Compare with what is no operand. Python would go by identity, and give one bool for all elements."""
    answer = getattr(type(other), "__eq__" if is_equal else "__ne__")(other, x)
    if answer is not NotImplemented:
        return answer
    has_values = isinstance(other, (Number, Sequence)) or hasattr(other, "__array__")
    if has_values and not isinstance(other, (str, bytes)):
        raise unsupported(
            f"cannot compare an array with a {type(other).__name__}. Convert it with float or xp.asarray."
        )
    if not x._native.ndim:
        return NotImplemented
    ctx = x._ctx
    filled = ctx.ops.zeros_like if is_equal else ctx.ops.ones_like
    return wrap(filled(x._native, dtype=ctx.natives[dt.bool]), ctx)


def _repeats(count: Any, items: Any) -> bool:
    """Return whether `count * items` is Python's own repetition, as it is for one of NumPy's integers."""
    is_count = type(count) is Array and isinstance(items, (list, tuple)) and is_scalar(count)
    return is_count and count.dtype.kind in "iu"


def ternary(
    primitive: Kernel, planner: Planner, x1: ArrayLike, x2: Any, x3: Any, optional: bool = False
) -> Array:
    """Apply a primitive to three operands, of which the last two may be None if they are `optional`."""
    if type(x1) is not Array:
        return _general(primitive, planner, (x1, x2, x3), optional)
    a, ctx = x1._native, x1._ctx
    b: Any = x2._native if type(x2) is Array and x2._ctx is ctx else x2
    c: Any = x3._native if type(x3) is Array and x3._ctx is ctx else x3
    second = b.dtype if b is not x2 or (type(x2) is ctx.plain_type and ctx.holds(b)) else type(b)
    third = c.dtype if c is not x3 or (type(x3) is ctx.plain_type and ctx.holds(c)) else type(c)
    try:
        plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
        plan = plans[primitive][a.dtype][second][third]
    except KeyError:
        plan = None
    if plan is None:
        return _general(primitive, planner, (x1, x2, x3), optional)
    try:
        return wrap(plan(a, b, c), ctx, SCALAR)
    except Exception as error:
        ctx.reraise(error)


def _general(primitive: Kernel, planner: Planner, operands: tuple[Any, ...], optional: bool) -> Array:
    """Apply a primitive to whatever a user passed, planning the call if it is the first of its kind."""
    ctx, values, kinds = unpacked(primitive.__name__, operands, optional)
    return wrap(run(ctx, plan_for(ctx, (primitive, *kinds), planner), *values), ctx, SCALAR)
