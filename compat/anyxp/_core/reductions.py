"""The plans of reductions: the dtype in which each accumulates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from .._rules import dtypes as dt
from .._rules.declaring import TO_FLOAT, TO_WIDEST, Handle, Kernel, primitive_of
from .._rules.dtypes import DType
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults, floating_dtypes
from .._rules.shapes import reduced_axes
from .array import SCALAR, Array, ArrayLike, new, wrap
from .context import Context
from .interpreters import running, stack
from .operands import as_array
from .plans import Cast, cast_step, finished, plan_for

P = ParamSpec("P")


def reduce(primitive: Kernel, x: ArrayLike, axis: Any, keepdims: object, dtype: DType | None = None) -> Array:
    """Apply a reduction whose only options are these."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    if axis is not None and not (type(axis) is int and 0 <= axis < native.ndim):
        axis = reduced_axes(axis, native.ndim)
    try:
        plan = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[primitive][native.dtype][dtype]
    except KeyError:
        plan = None
    if plan is None:
        plan = plan_for(ctx, (primitive, native.dtype, dtype), _plan_reduction)
    try:
        result = plan(native, axis=axis, keepdims=keepdims is not False and bool(keepdims))
    except Exception as error:
        ctx.reraise(error)
    out = new(Array)
    out._native = (
        result if (cls := type(result)) is ctx.array_type or cls in ctx.scalar_types else ctx.box(result)
    )
    out._ctx = ctx
    out._link = SCALAR
    return out


def accumulate(
    primitive: Callable[Concatenate[Primitives, Handle, P], Handle],
    x: Array,
    wanted: DType | None,
    /,
    *args: P.args,
    **options: P.kwargs,
) -> Array:
    """Apply any other reduction, or a running one, with options that are already checked."""
    native, ctx = x._native, x._ctx
    plan = plan_for(ctx, (primitive, native.dtype, wanted), _plan_reduction)
    try:
        return wrap(plan(native, *args, **options), ctx, SCALAR)
    except Exception as error:
        ctx.reraise(error)


def _plan_reduction(
    ctx: Context, defaults: Defaults, primitive: Kernel, own: DType, wanted: DType | None
) -> Kernel:
    kernel, lift = ctx.kernel(primitive), primitive_of(primitive).lift
    if lift == TO_FLOAT:
        work, result = floating_dtypes([own], defaults)
        work = dt.widened(work)
        return finished(ctx, _after(cast_step(ctx, own, work), kernel), work, result)
    if lift != TO_WIDEST:
        return kernel
    if wanted is None and own.kind == "u":
        wanted = dt.uint64 if dt.uint64 in ctx.natives else dt.uint32
    elif wanted is None:
        wanted = defaults.integer if own.kind in "bi" else own
        if wanted is own and own not in dt.HALVES:
            return kernel
    if wanted.kind in "iu" and own.kind in "biu":  # the libraries cast these on the fly
        return _in_dtype(kernel, ctx.native_dtype(wanted))
    dt.check_keeps_parts(own, wanted)
    wide = dt.widened(wanted)
    work = defaults.integer if wanted is dt.bool else wide
    plan = _after(cast_step(ctx, wanted, wide), _in_dtype(kernel, ctx.native_dtype(work)))
    return finished(ctx, _after(cast_step(ctx, own, wanted), plan), work, wanted)


def _in_dtype(kernel: Kernel, dtype: Any) -> Kernel:
    return lambda x, **options: kernel(x, dtype=dtype, **options)


def _after(step: Cast, plan: Kernel) -> Kernel:
    return plan if step is None else lambda x, **options: plan(step(x), **options)
