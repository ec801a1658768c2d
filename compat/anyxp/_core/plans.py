"""Call plans.

All that follows from a call's function, operand kinds, dtypes and policy is worked out once: the kernel,
the casts, the range of a scalar and the dtype of the result. The plan is those steps, joined into one
function of the operands. Where only the kernel is needed, the plan is the kernel itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from anyxp_devices import is_tracing

from .._rules import dtypes as dt
from .._rules.declaring import Kernel, primitive_of
from .._rules.dtypes import SCALAR_TYPES, DType, cast_scalar, check_range
from .._rules.policy import POLICY
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults, promote, scalar_dtype
from .context import Context

Key: TypeAlias = tuple[Any, ...]
"""A function, and then the native dtype or the class of each operand: in one tuple if their number varies."""
Kind: TypeAlias = Any
"""What a plan knows of an operand: an array's `DType`, or the class of a scalar."""
Cast: TypeAlias = Callable[[Any], Any] | None
"""What brings one operand or result to its dtype. None leaves it as it is."""
Planner: TypeAlias = Callable[..., Kernel]
"""Makes a plan from a context, its `Defaults`, and the items of a key with anyxp's dtypes for native ones."""

_ABSENT = object()


class _WatchedDefaults(Defaults):
    """Notes whether a planner has asked for the policy."""

    was_asked = False

    def floating(self) -> DType:
        self.was_asked = True
        return super().floating()


def plan_for(ctx: Context, key: Key, planner: Planner, keep: bool = True) -> Kernel:
    """Return the plan for a key, and make it if it is new. No two planners may share a key's function."""
    node: Any = ctx.plans
    for item in key:
        node = node.get(item)
        if node is None:
            break
    else:
        return node  # type: ignore[no-any-return]
    function, *kinds = key
    kinds = list(kinds[0]) if type(kinds[0]) is tuple else kinds
    items = (function, *[kind if _is_own(kind) else ctx.dtypes[kind] for kind in kinds])
    if not keep or is_tracing():
        return planner(ctx, ctx.defaults, *items)
    version, defaults = ctx.version, _WatchedDefaults(ctx.defaults.widest, ctx.defaults.integer)
    plan = planner(ctx, defaults, *items)
    if defaults.was_asked:
        plan = _by_policy(ctx, planner, items)
    node = ctx.plans
    if version % 2 or ctx.version != version:  # another thread has taken or ended a lease meanwhile
        return plan
    for item in key[:-1]:
        node = node.setdefault(item, {})
    node[key[-1]] = plan
    return plan


def _is_own(kind: Any) -> bool:
    return (
        kind is None
        or kind is type(None)
        or type(kind) is DType
        or (type(kind) is type and kind in SCALAR_TYPES)
    )


def _by_policy(ctx: Context, planner: Planner, items: Key) -> Kernel:
    """Return a plan that holds one for each policy."""
    plans: dict[DType | None, Kernel] = {}
    defaults, takes_views = ctx.defaults, ctx.takes_emulated_views

    def run(x1: Any, x2: Any = _ABSENT, /, *more: Any, **options: Any) -> Any:
        policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
        plan = plans.get(policy)
        if plan is None:  # fixed, because another thread may change the policy while this is planned
            version, plan = ctx.version, planner(ctx, defaults.under(policy), *items)
            if ctx.takes_emulated_views == takes_views and ctx.version == version:
                plans[policy] = plan
        if x2 is _ABSENT:  # calls without stars are the quickest
            return plan(x1, **options) if options else plan(x1)
        return plan(x1, x2, *more) if more else plan(x1, x2)

    return run


def run(ctx: Context, plan: Kernel, *operands: Any) -> Any:
    """Call a plan, raising NumPy's exception types."""
    try:
        return plan(*operands)
    except Exception as error:
        ctx.reraise(error)


def promoted(kinds: Sequence[Kind], defaults: Defaults) -> tuple[DType, DType]:
    """Return the dtype to compute in and that of the result."""
    dtypes = [kind for kind in kinds if type(kind) is DType]
    classes = [kind for kind in kinds if type(kind) is not DType]
    if dtypes and all(dtype.kind in "biu" for dtype in dtypes):
        dtypes += [scalar_dtype(cls, defaults) for cls in classes if cls in dt.NUMPY_INTEGERS]
    return promote(dtypes, [SCALAR_TYPES[cls]() for cls in classes], defaults)


def cast_step(ctx: Context, source: DType, target: DType) -> Cast:
    """Return the step that casts an array."""
    if source is target:
        return None
    kernel, native = ctx.kernel(Primitives.cast), ctx.native_dtype(target)
    return lambda x: kernel(x, native)


def scalar_step(cls: type, dtype: DType) -> Cast:
    """Return the step that makes a scalar into a Python number of a dtype's kind, which that dtype holds."""
    own, wanted = SCALAR_TYPES[cls], dt.PYTHON_TYPES[dtype.kind]
    if own is complex and wanted in (int, float):
        return lambda value: cast_scalar(complex(value), dtype)  # which says why not
    if wanted is not int or own is bool:
        return None if cls is wanted else wanted
    low, high = dt.RANGE[dtype]
    if cls is int:
        return lambda value: value if low <= value <= high else check_range(value, dtype)
    return lambda value: check_range(int(value), dtype)


def array_step(ctx: Context, kind: Kind, dtype: DType) -> Cast:
    """Return the step that makes any operand into an array of a dtype."""
    if type(kind) is DType:
        return cast_step(ctx, kind, dtype)
    scalar, native, place = ctx.kernel(Primitives.scalar), ctx.native_dtype(dtype), ctx.place
    check = scalar_step(kind, dtype)
    if check is None:
        return lambda value: scalar(value, native, place)
    return lambda value: scalar(check(value), native, place)


def joined(kernel: Kernel, *steps: Cast) -> Kernel:
    """Return the plan that takes one step with each operand, and then calls the kernel."""
    if all(step is None for step in steps):
        return kernel
    if len(steps) == 1:
        only: Any = steps[0]
        return lambda x: kernel(only(x))
    first: Any = steps[0]
    second: Any = steps[1]
    if len(steps) == 2:
        if first is None:
            return lambda x1, x2: kernel(x1, second(x2))
        if second is None:
            return lambda x1, x2: kernel(first(x1), x2)
        return lambda x1, x2: kernel(first(x1), second(x2))
    (third,) = steps[2:]
    return lambda x1, x2, x3: kernel(
        x1 if first is None else first(x1),
        x2 if second is None else second(x2),
        x3 if third is None else third(x3),
    )


def plan_promoted(ctx: Context, defaults: Defaults, primitive: Kernel, *kinds: Kind) -> Kernel:
    """Plan a primitive that takes arrays of any one dtype, and gives that dtype."""
    work, result = promoted(kinds, defaults)
    plan = (
        ctx.direct_kernel(primitive_of(primitive), kinds, work)
        if all(type(k) is DType for k in kinds)
        else None
    )
    if plan is None:  # Torch 2.10 cannot compile the truth of a function
        plan = joined(ctx.kernel(primitive), *[array_step(ctx, kind, work) for kind in kinds])
    return finished(ctx, plan, work, result)


def finished(ctx: Context, plan: Kernel, work: DType, result: DType) -> Kernel:
    """Return a plan that also casts its result, if that was computed in a wider dtype."""
    cast, box = cast_step(ctx, work, result), ctx.box
    if cast is None:
        return plan
    return lambda *operands, **options: cast(box(plan(*operands, **options)))
