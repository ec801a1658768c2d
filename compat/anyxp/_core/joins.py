"""The plans of `concat` and `stack`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._rules.declaring import Handle, Kernel, primitive_of
from .._rules.dtypes import DType
from .._rules.promotion import Defaults
from .array import Array, ArrayLike
from .context import Context
from .interpreters import running, stack
from .operands import MOST_PLANNED, promote_operands
from .plans import cast_step, finished, plan_for, promoted


def joining(primitive: Kernel, operands: Sequence[ArrayLike]) -> tuple[Kernel, list[Handle], Context]:
    """Return the plan that joins one or more operands, the list that it takes, and their context.

    The plan also takes `axis=`. Its key has one dtype for each run of arrays, so long lists share it.
    """
    first = operands[0] if type(operands[0]) is Array else operands[-1]
    if type(first) is Array:
        ctx, values = first._ctx, []
        dtypes: tuple[Any, ...] = ()
        last = None
        x: Any
        for x in operands:
            if type(x) is Array and x._ctx is ctx:
                x = x._native
            elif type(x) is not ctx.plain_type or not ctx.holds(x):
                break
            values.append(x)
            if x.dtype is not last:
                last = x.dtype
                dtypes += (last,)
                if len(dtypes) > MOST_PLANNED or last not in ctx.dtypes:
                    break
        else:
            by_dtypes = (ctx.bound_plans if running and stack.top else ctx.plain_plans).get(primitive)
            plan = by_dtypes and by_dtypes.get(dtypes)
            return plan or plan_for(ctx, (primitive, dtypes), _plan_join), values, ctx
    values, ctx, result = promote_operands(primitive.__name__, operands)
    return finished(ctx, ctx.kernel(primitive), ctx.dtypes[values[0].dtype], result), values, ctx


def _plan_join(ctx: Context, defaults: Defaults, primitive: Kernel, *dtypes: DType) -> Kernel:
    work, result = promoted(dtypes, defaults)
    plan = ctx.direct_kernel(primitive_of(primitive), dtypes, work)
    if plan is not None:
        return finished(ctx, plan, work, result)
    kernel = ctx.kernel(primitive)
    casts = {dtype: cast_step(ctx, dtype, work) for dtype in dtypes if dtype is not work}

    def casting(values: list[Handle], **options: Any) -> Any:
        for i, x in enumerate(values):
            if (cast := casts.get(ctx.dtypes[x.dtype])) is not None:
                values[i] = cast(x)
        return kernel(values, **options)

    return finished(ctx, casting if casts else kernel, work, result)
