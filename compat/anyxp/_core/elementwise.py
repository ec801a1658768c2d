"""The plans of elementwise functions: promotion, scalars, and the errors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

from .._rules import dtypes as dt
from .._rules.declaring import TO_BOOL, TO_FLOAT, TO_INT8, Kernel, Primitive, primitive_of
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.primitives import COMPARISONS, Primitives
from .._rules.promotion import Defaults, complex_of, floating_dtypes
from .._rules.unsupported import unsupported
from .context import Context
from .plans import Cast, Kind, array_step, cast_step, finished, joined, promoted, scalar_step

_KIND_NAMES = {"b": "bool", "i": "integer", "f": "real floating", "c": "complex"}


def elementwise_dtypes(
    primitive: Primitive, kinds: Sequence[Kind], defaults: Defaults
) -> tuple[DType, DType]:
    """Return the dtype in which to compute, and the dtype to which the operands promote."""
    if primitive.lift == TO_BOOL:
        return dt.bool, dt.bool
    work, result = promoted(kinds, defaults)
    if work.kind in primitive.kinds:
        return work, result
    if primitive.lift == TO_FLOAT and work.kind in "biu":
        return floating_dtypes([work], defaults)
    if primitive.lift == TO_INT8 and work is dt.bool:
        return dt.int8, dt.int8
    taken = [text for kind, text in _KIND_NAMES.items() if kind in primitive.kinds]
    remedy = "Use a logical function, or cast with xp.astype." if work is dt.bool else "Cast with xp.astype."
    raise unsupported(f"{primitive.name}() takes {' or '.join(taken)} arrays, not {result}. {remedy}")


def plan_elementwise(ctx: Context, defaults: Defaults, declaration: Kernel, *kinds: Kind) -> Kernel:
    """Plan an elementwise primitive."""
    primitive = primitive_of(declaration)
    if primitive.is_special:
        return _plan_special(ctx, defaults, primitive, kinds)
    if primitive.name in COMPARISONS:
        return plan_comparing(defaults, kinds, lambda kinds, work: _computing(ctx, primitive, kinds, work))
    work, result = elementwise_dtypes(primitive, kinds, defaults)
    plan = _computing(ctx, primitive, kinds, work)
    return plan if primitive.name == "signbit" else finished(ctx, plan, work, result)


def _plan_special(ctx: Context, defaults: Defaults, primitive: Primitive, kinds: Sequence[Kind]) -> Kernel:
    """No library has all special functions in half precision, or with Python's scalars."""
    work, result = elementwise_dtypes(primitive, kinds, defaults)
    work = dt.widened(work)
    plan = joined(ctx.array_kernel(primitive, work), *[array_step(ctx, kind, work) for kind in kinds])
    return finished(ctx, plan, work, result)


def _computing(ctx: Context, primitive: Primitive, kinds: Sequence[Kind], work: DType) -> Kernel:
    """Return the plan that brings the operands to a dtype, with as few new arrays as the backend allows."""
    arrays = [kind for kind in kinds if type(kind) is DType]
    for_scalars = [None if type(kind) is DType else scalar_step(kind, work) for kind in kinds]
    if arrays and (kernel := ctx.direct_kernel(primitive, kinds, work)) is not None:
        return joined(kernel, *for_scalars)
    if 0 < len(arrays) < len(kinds) and (kernel := ctx.scalar_kernel(primitive, work)) is not None:
        steps = zip(kinds, for_scalars, strict=True)
        return joined(
            kernel, *[array_step(ctx, kind, work) if type(kind) is DType else s for kind, s in steps]
        )
    return joined(ctx.array_kernel(primitive, work), *[array_step(ctx, kind, work) for kind in kinds])


def plan_comparing(
    defaults: Defaults, kinds: Sequence[Kind], plan_in: Callable[[Sequence[Kind], DType], Kernel]
) -> Kernel:
    """Plan a function that compares two operands, so that neither the policy nor a range decides.

    `plan_in` gives the plan for some operands in a dtype.
    """
    arrays, widest = [kind for kind in kinds if type(kind) is DType], defaults.widest
    # An integer scalar compares by its value. Only the result's dtype depends on the policy.
    by_value = [int if arrays and kind in dt.NUMPY_INTEGERS else kind for kind in kinds]
    work = promoted(by_value, defaults.under(None))[0]
    if work.kind in "fc" and all(dtype.kind in "biu" for dtype in arrays):
        return plan_in(kinds, widest if work.kind == "f" else complex_of(widest))
    plan, side = plan_in(kinds, work), int(type(kinds[0]) is DType)
    if len(arrays) != 1 or work not in dt.RANGE or SCALAR_TYPES[kinds[side]] is not int:
        return plan
    low, high = dt.RANGE[work]
    beyond = plan_in([kind if type(kind) is DType else float for kind in kinds], widest)

    def run(x1: Any, x2: Any) -> Any:
        value = x2 if side else x1
        if low <= (value if type(value) is int else int(value)) <= high:
            return plan(x1, x2)
        # Every element is on the same side of such an integer, as of an infinity.
        limit = math.inf if value > 0 else -math.inf
        return beyond(x1, limit) if side else beyond(limit, x2)

    return run


def plan_where(ctx: Context, defaults: Defaults, _: Any, condition: Kind, *kinds: Kind) -> Kernel:
    """Plan `where`. Nothing is computed, so both choices go straight to the dtype of the result."""
    dtype = promoted(kinds, defaults)[1]
    mask = array_step(ctx, condition, dt.bool)
    kernel = ctx.direct_kernel(primitive_of(Primitives.where), kinds, dtype)
    if kernel is not None:
        return joined(
            kernel, mask, *[None if type(kind) is DType else scalar_step(kind, dtype) for kind in kinds]
        )
    return joined(ctx.kernel(Primitives.where), mask, *[array_step(ctx, kind, dtype) for kind in kinds])


def plan_clip(ctx: Context, defaults: Defaults, _: Any, own: DType, *bounds: Kind) -> Kernel:
    """Plan `clip`. The result keeps the array's dtype, unless a bound is of a higher kind.

    One of NumPy's integer scalars widens it, as it does in NumPy.
    """
    given = [kind for kind in bounds if kind is not NoneType]
    work, result = promoted([own, *given], defaults)
    takes_numbers = ctx.clips_by_any_scalar or (work.kind in "ifc" and work not in dt.HALVES)
    as_numbers = takes_numbers and not any(type(kind) is DType for kind in given)
    steps: list[Cast] = []
    for side, kind in enumerate(bounds):
        if kind is NoneType:
            steps.append(None)
            continue
        step = scalar_step(kind, work) if as_numbers else array_step(ctx, kind, work)
        is_integer = own in dt.RANGE and kind is int
        steps.append(_unless_beyond(step, dt.RANGE[own][side], side) if is_integer else step)
    same_kind = result.kind == own.kind or (result in dt.RANGE and own in dt.RANGE)
    if own in dt.RANGE and any(kind in dt.NUMPY_INTEGERS for kind in given):
        same_kind = False
    plan = joined(ctx.kernel(Primitives.clip), cast_step(ctx, own, work), *steps)
    if same_kind and own in dt.RANGE and work is not own and ctx.checks_values:
        plan = _within_range(ctx, plan, own)
    return finished(ctx, plan, work, own if same_kind else result)


def _within_range(ctx: Context, plan: Kernel, dtype: DType) -> Kernel:
    """A bound of a wider dtype can push the result beyond the array's, where the cast would wrap it."""
    problem = f"clip() gives a value that {dtype} cannot hold. Cast the array to a wider dtype first."

    def checking(*operands: Any) -> Any:
        wide = ctx.box(plan(*operands))
        holds = ctx.ops.equal(ctx.ops.cast(ctx.cast(wide, dtype), wide.dtype), wide)
        return ctx.ops.checked(wide, ctx.box(holds), OverflowError, problem)

    return checking


def _unless_beyond(step: Any, limit: int, is_upper: int) -> Cast:
    """A bound beyond the range of an integer dtype has no effect."""
    return lambda bound: None if (bound >= limit if is_upper else bound <= limit) else step(bound)
