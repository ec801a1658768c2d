"""Bringing what a user passed to one context and one dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from anyxp_devices import backend_of_type

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.promotion import Defaults, can_hold, floating_dtypes, scalar_dtype
from .adoption import adopt
from .array import SCALAR, Array, ArrayLike, lifted, new, wrap
from .context import Context, common_context
from .elementwise import plan_comparing
from .emulated import current
from .placement import context_for
from .plans import Kind, array_step, cast_step, joined, plan_for, promoted, run
from .python_data import NUMBER_CLASSES, as_native, from_data, python_scalar

SCALARS = (float, int, bool, complex)
MOST_PLANNED = 4  # operands; the kinds of longer lists have too many combinations to keep


def is_operand(x: object) -> bool:
    """Return whether operators take `x`. For anything else, the other operand gets its turn."""
    return isinstance(x, (Array, *NUMBER_CLASSES, list, tuple, range)) or backend_of_type(type(x)) is not None


def as_array(x: ArrayLike) -> Array:
    """Return the argument of a function of one array as an `Array`."""
    if type(x) is Array:
        return x
    array = adopt(x)
    return from_data(x, None, None) if array is None else array


def gather(
    name: str, operands: Sequence[Any], optional: bool = False, home: Context | None = None
) -> tuple[list[Any], Context]:
    """Return each operand as an `Array` or a Python scalar, and the one context of them all.

    Python data has no device, so it goes to that of the arrays. With `optional`, None passes through.
    With `home`, that must be the device.
    """
    ctx = home
    found = list(operands)
    data, integers = [], []
    for i, x in enumerate(found):
        if type(x) is not Array:
            if type(x) in SCALARS or (optional and x is None):
                continue
            if isinstance(x, NUMBER_CLASSES):
                found[i] = python_scalar(x)
                if type(x) in dt.NUMPY_INTEGERS:
                    integers.append(i)
                continue
            x = adopt(x)
            if x is None:
                data.append(i)
                continue
            found[i] = x
        if x._ctx is not ctx:
            ctx = x._ctx if ctx is None else common_context(name, ctx, x._ctx)
    for i in data:
        found[i] = x = from_data(found[i], None, None, near=ctx)
        if x._ctx is not ctx:
            ctx = x._ctx if ctx is None else common_context(name, ctx, x._ctx)
    if ctx is None:
        return found, context_for(None)
    for i in integers:
        found[i] = _integer_operand(operands[i], found, ctx)
    return found if not ctx.is_traced else [lifted(x, ctx) if type(x) is Array else x for x in found], ctx


def _integer_operand(scalar: Any, beside: list[Any], ctx: Context) -> Any:
    """Return one of NumPy's integer scalars as a 0-d array if it widens an array, and else as an int."""
    own, value = scalar_dtype(type(scalar), ctx.defaults), int(scalar)
    for x in beside:
        if type(x) is Array and x.dtype.kind in "iu" and not can_hold(own, x.dtype):
            if dt.uint64 in (own, x.dtype) and own.kind != x.dtype.kind:
                continue  # no dtype holds both, but the scalar may be no operand of arithmetic
            return wrap(as_native(value, own, ctx), ctx, SCALAR)
    return value


def on_one_device(name: str, operands: Sequence[Any]) -> tuple[list[Array], Context]:
    """Like `gather`, for functions that need arrays: a scalar becomes a 0-d array of its own dtype."""
    found, ctx = gather(name, operands)
    return [
        x if type(x) is Array else from_data(original, None, ctx)
        for x, original in zip(found, operands, strict=True)
    ], ctx


def unpacked(
    name: str, operands: Sequence[Any], optional: bool = False
) -> tuple[Context, list[Any], list[Any]]:
    """Return the operands' context, what a plan takes for each, and what a plan's key holds for each."""
    ctx = None
    values: list[Any] = []
    kinds = []
    for x in operands:
        if type(x) is not Array:
            if type(x) in SCALAR_TYPES or (optional and x is None):
                values.append(x)
                kinds.append(type(x))
                continue
            x = adopt(x)
        if x is None or (x._ctx is not ctx and ctx is not None):
            return unpacked(name, gather(name, operands, optional)[0], optional)
        ctx, native = x._ctx, x._native
        values.append(native)
        kinds.append(native.dtype)
    return ctx or context_for(None), values, kinds


def promote_operands(name: str, operands: Sequence[Any]) -> tuple[list[Handle], Context, DType]:
    """Return a backend's arrays of one dtype, their context, and the dtype that the result must get."""
    first = operands[0]
    if type(first) is Array:
        ctx, dtype = first._ctx, first._native.dtype
        natives = []
        for x in operands:
            if type(x) is not Array or x._ctx is not ctx or x._native.dtype is not dtype:
                break
            natives.append(x._native)
        else:
            return natives, ctx, ctx.dtypes[dtype]
    ctx, values, kinds = unpacked(name, operands)
    plan = plan_for(ctx, (promote_operands, tuple(kinds)), _plan_promotion, keep=len(kinds) <= MOST_PLANNED)
    return values, ctx, run(ctx, plan, values)


def _plan_promotion(ctx: Context, defaults: Defaults, _: Any, *kinds: Kind) -> Kernel:
    work, result = promoted(kinds, defaults)
    by_kind = {kind: array_step(ctx, kind, work) for kind in set(kinds)}
    steps = [(i, step) for i, kind in enumerate(kinds) if (step := by_kind[kind]) is not None]

    def plan(values: list[Any]) -> DType:
        for i, step in steps:
            values[i] = step(values[i])
        return result

    return plan


def comparable(name: str, x1: ArrayLike, x2: ArrayLike) -> tuple[Handle, Handle, Context]:
    """Return a backend's arrays of one dtype, in which they compare as the operands do, and their context."""
    if type(x1) is type(x2) is Array and x1._ctx is x2._ctx and x1._native.dtype is x2._native.dtype:
        return x1._native, x2._native, x1._ctx
    ctx, values, kinds = unpacked(name, (x1, x2))
    a, b = run(ctx, plan_for(ctx, (comparable, *kinds), _plan_comparable), *values)
    return a, b, ctx


def _plan_comparable(ctx: Context, defaults: Defaults, _: Any, *kinds: Kind) -> Kernel:
    def plan_in(kinds: Sequence[Kind], dtype: DType) -> Kernel:
        return joined(lambda a, b: (a, b), *[array_step(ctx, kind, dtype) for kind in kinds])

    return plan_comparing(defaults, kinds, plan_in)


def as_floating(x: ArrayLike) -> tuple[Array, DType]:
    """Return an array in float32 or wider, and the dtype that a floating result of it must get."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    if native.dtype in ctx.full_precision:
        return x, ctx.dtypes[native.dtype]
    native, dtype = run(ctx, plan_for(ctx, (as_floating, native.dtype), _plan_floating), native)
    return wrap(native, ctx), dtype


def _plan_floating(ctx: Context, defaults: Defaults, _: Any, own: DType) -> Kernel:
    work, result = floating_dtypes([own], defaults)
    return joined(lambda x: (x, result), cast_step(ctx, own, dt.widened(work)))


def as_result(x: Array, dtype: DType | None = None) -> Array:
    """Return what a composite has computed in a dtype, and as a scalar if it is 0-d."""
    return finish(current(x._native), x._ctx, dtype or x.dtype)


def finish(native: Handle, ctx: Context, dtype: DType) -> Array:
    """Wrap a result, casting it if it was computed in a wider dtype."""
    if ctx.dtypes[native.dtype] is not dtype:
        native = ctx.cast(native, dtype)
    out = new(Array)
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    out._link = SCALAR
    return out
