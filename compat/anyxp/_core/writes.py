"""Writing to an array: assignment and the in-place operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel, primitive_of
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.primitives import IN_PLACE, Primitives
from .._rules.promotion import Defaults
from .._rules.shapes import known_lengths
from .array import PLAIN, SCALAR, Array, ArrayLike, lifted, store, with_buffer
from .calls import binary
from .context import Context
from .elementwise import elementwise_dtypes, plan_elementwise
from .interpreters import running, stack, unsized
from .keys import BASIC, narrowed, parsed
from .operands import unpacked
from .plans import Cast, Kind, cast_step, joined, plan_for, plan_promoted, run, scalar_step
from .python_data import from_data
from .views import is_part, write_through


def setitem(x: Array, key: Any, value: ArrayLike, /) -> None:
    """Assign as NumPy does, casting the value to this array's dtype."""
    target, ctx, parts = x._native, x._ctx, key
    if x._link is SCALAR and not target.ndim:
        target = with_buffer(x)
    if (x._link or not ctx.has_views) and _was_assigned(x, key, value):
        return
    if type(key) is tuple:
        for part in key:
            if type(part) is not int and type(part) not in BASIC:
                ctx, parts, _, _ = parsed(x, ctx, key)
                break
    elif type(key) is not int and type(key) is not slice:
        if not ctx.on_host and _fills_a_mask(ctx, key, value):
            parts = (key._native,)
        else:
            ctx, parts, _, _ = parsed(x, ctx, key)
    source: Any
    try:
        if type(value) is Array and value._ctx is ctx:
            source = value._native
            plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
            plan = plans[setitem][target.dtype][source.dtype]
        else:
            source, kind = value, type(value)
            plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
            plan = plans[setitem][target.dtype][
                source.dtype if kind is ctx.plain_type and ctx.holds(source) else kind
            ]
    except KeyError:
        plan = None
    if plan is None or ctx is not x._ctx:
        home, (target, source), kinds = unpacked("__setitem__", (lifted(x, ctx), as_value(x, value)))
        if home is not ctx:
            ctx, parts, _, _ = parsed(x, home, key)
        plan = plan_for(ctx, (setitem, *kinds), _plan_assignment)
    try:
        outcome = plan(target, parts, source)
    except Exception as error:
        ctx.reraise(error)
    if outcome is not None:
        store(x, outcome, ctx)


def _fills_a_mask(ctx: Context, key: Any, value: ArrayLike) -> bool:
    """Return whether one value goes through a mask, so that the host need not wait for a count."""
    is_one = type(value) in SCALAR_TYPES or (type(value) is Array and not value.ndim)
    return is_one and type(key) is Array and key._ctx is ctx and key.dtype is dt.bool


def _was_assigned(x: Array, key: Any, value: ArrayLike) -> bool:
    """Make an assignment to an emulated view. Return whether there is no more to do."""
    if is_part(value, x, key):
        return True
    if not x._link:
        return False
    if (part := narrowed(x, key)) is None:
        write_through(x, lambda target: setitem(target, key, value))
    else:
        setitem(part, ..., value)
    return True


def as_value(x: Array, value: ArrayLike) -> ArrayLike:
    """Convert a sequence that is to be written to `x`: straight to its dtype, not by way of the policy."""
    return from_data(value, x.dtype, None, near=x._ctx) if isinstance(value, (list, tuple, range)) else value


def value_step(ctx: Context, kind: Kind, dtype: DType) -> Cast:
    """Return the step that makes a value ready to be written to an array of a dtype."""
    if type(kind) is not DType:
        return scalar_step(kind, dtype)
    dt.check_keeps_parts(kind, dtype)
    return cast_step(ctx, kind, dtype)


def _plan_assignment(ctx: Context, defaults: Defaults, _: Any, dtype: DType, kind: Kind) -> Kernel:
    step, direct = (
        value_step(ctx, kind, dtype),
        ctx.direct_kernel(primitive_of(Primitives.setitem), (dtype, kind), dtype),
    )
    kernel = ctx.kernel(Primitives.setitem) if direct is None else direct
    if step is None or (direct is not None and type(kind) is DType):
        return kernel
    return lambda x, key, value: kernel(x, key, step(value))


def in_place(name: str) -> Callable[[Array, ArrayLike], Array]:
    """Return the in-place operator for an elementwise primitive. The array keeps its dtype and shape."""
    plain = binary(getattr(Primitives, name))

    def through(x: Array, other: ArrayLike) -> Array:
        write_through(x, lambda target: method(target, other))
        return x

    def method(x: Array, other: ArrayLike, /) -> Array:
        a, ctx = x._native, x._ctx
        if x._link is not PLAIN and (x._link or not a.ndim):
            return through(x, other) if x._link else plain(x, other)
        b: Any
        try:
            if type(other) is Array and other._ctx is ctx:
                b = other._native
                plan = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[name][a.dtype][b.dtype]
            else:
                b, kind = other, type(other)
                plans = ctx.bound_plans if running and stack.top else ctx.plain_plans
                plan = plans[name][a.dtype][b.dtype if kind is ctx.plain_type and ctx.holds(b) else kind]
        except KeyError:
            plan = None
        if plan is None:
            ctx, (a, b), kinds = unpacked(name, (x, other))
            plan = plan_for(ctx, (name, *kinds), _plan_in_place)
        try:
            outcome = plan(a, b)
        except Exception as error:
            ctx.reraise(error)
        if outcome is not x._native:
            store(x, outcome, ctx)
        return x

    return method


def _holds(own: DType, dtype: DType) -> bool:
    """NumPy's "same kind" rule."""
    return not (dt.lowers_kind(dtype, own) or (dtype.kind, own.kind) == ("i", "u"))


def _plan_in_place(ctx: Context, defaults: Defaults, name: str, own: DType, kind: Kind) -> Kernel:
    primitive = IN_PLACE[name]
    work, result = elementwise_dtypes(primitive, (own, kind), defaults)
    if own.kind in primitive.kinds:
        is_array = type(kind) is DType and work is result and _holds(own, result)
        if is_array and (kernel := ctx.in_place_kernel(primitive, own, kind, work)) is not None:
            return kernel
        if work is own and (kernel := ctx.in_place_kernel(primitive, own, own, own)) is not None:
            return joined(kernel, None, value_step(ctx, kind, own))
    compute = plan_elementwise(ctx, defaults, getattr(Primitives, name), own, kind)
    if not ctx.has_autograd:
        return lambda a, b: _stored(name, ctx, a, ctx.box(compute(a, b)))
    return lambda a, b: _stored(name, ctx, a, ctx.box(compute(*_spared(ctx, a, b))))


def _spared(ctx: Context, *operands: Any) -> Sequence[Any]:
    """Return copies of arrays that the library's autograd may save, because a write to them follows."""
    for x in operands:
        if type(x) not in SCALAR_TYPES and ctx.ops.tracks_gradient(x):
            return [y if type(y) in SCALAR_TYPES else ctx.ops.copy(y) for y in operands]
    return operands


def in_place_matmul(x: Array, other: ArrayLike, /) -> Array:
    """Compute `self @= other` in place."""
    if x._link:
        write_through(x, lambda target: in_place_matmul(target, other))
        return x
    ctx, operands, kinds = unpacked("matmul", (x, other))
    result = run(ctx, plan_for(ctx, (Primitives.matmul, *kinds), plan_promoted), *_spared(ctx, *operands))
    store(x, _stored("matmul", ctx, operands[0], ctx.box(result)), ctx)
    return x


def _stored(name: str, ctx: Context, target: Handle, result: Handle) -> Handle:
    own, dtype = ctx.dtypes[target.dtype], ctx.dtypes[result.dtype]
    if dtype is not own and not _holds(own, dtype):
        raise TypeError(
            f"in-place {name} gives {dtype}, which an array of {own} cannot hold. "
            "Use the plain operator, or cast the array first."
        )
    shape, is_same = target.shape, result.shape == target.shape
    # A length that is not known yet is NaN, and the assignment checks it when it is.
    if not is_same and (
        result.ndim != len(shape) or any(abs(n - shape[i]) > 0 for i, n in enumerate(result.shape))
    ):
        found, wanted = known_lengths(result.shape), known_lengths(shape)
        raise ValueError(
            f"in-place {name} gives shape {found}, not the array's {wanted}. Use the plain operator."
        )
    result = ctx.cast(result, own)
    return (
        result
        if is_same and not (ctx.has_views or ctx.is_traced or unsized)
        else ctx.ops.setitem(target, (...,), result)
    )


def check_written(given: object, wrapper: Array, before: Handle, name: str) -> None:
    """Raise if a write rebound a wrapper that the caller does not hold, and so was lost."""
    if given is not wrapper and wrapper._native is not before:
        raise TypeError(
            f"{name}() cannot write to a native array of {wrapper.device.backend}. "
            "Wrap it with xp.asarray, pass that, and read its .native afterwards."
        )
