"""The interpreter that does each operation for all examples at once."""

from __future__ import annotations

import math

from ..._core.context import Context
from ..._core.interpreters import DRAW, EVALUATOR, Interpreter, Operation, Tracer, VmapError, new, stack
from ..._rules.declaring import PRIMITIVES, Kernel
from ..._rules.traits import Args, Argument, Escape, Family, Options
from ..._runtime.trees import rebuilt
from ..autodiff.rules import EXPANSIONS
from ..functionalize import Refusals
from ..opening import below, context_of_result, expanded, opened
from . import indexing, products
from .calls import RULES, Call
from .families import example, of_family, one_by_one

del indexing, products  # whose rules are in the table now

REFUSALS = Refusals(
    "under vmap() a function cannot write to an argument that is mapped. Write to x.copy(), and return that.",
    "under vmap() a value that differs by example cannot be written to an array from outside the function. "
    "Make the array inside, and return it.",
)
_HAS_VALUES, _LAYOUT, _ADDRESS, _IS_FINITE, _FOREIGN = (
    PRIMITIVES[name] for name in ("has_values", "layout", "address", "is_surely_finite", "foreign")
)


class Batch(Interpreter):
    """The payload of its tracers is True if they differ by example. Their shape is that of one example."""

    def __init__(self, parent: Interpreter, size: int, shares_draws: bool = False) -> None:
        self.parent, self.size, self._shares_draws = parent, size, shares_draws

    def batched(self, value: Argument) -> Tracer:
        """Return the tracer for the values of all examples."""
        out = new(Tracer)
        out.interpreter, out.value, out.payload, out.dtype = self, value, True, value.dtype
        out.shape, out.ndim = value.shape[1:], value.ndim - 1
        out.created_in, out.is_shared, out.buffer = self.scope, False, None
        return out

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        if op.primitive.arity and op.primitive.is_fresh and not op.ctx.is_lazy:
            # The usual call: what is batched has all the axes, and needs no rule.
            a, b = x, y = args[0], args[-1]
            ndim, is_ready = max(getattr(x, "ndim", 0), getattr(y, "ndim", 0)), True
            if type(x) is Tracer and x.interpreter is self:
                a, is_ready = x.value, x.payload and x.ndim == ndim
            if type(y) is Tracer and y.interpreter is self:
                b, is_ready = y.value, is_ready and y.payload and y.ndim == ndim
            if is_ready and (a is not x or b is not y):
                return self.batched(self.parent.process(op, (a, b) if len(args) == 2 else (a,), options))
        values, plain, ours = opened(self, args, options)
        if not ours:
            if op is DRAW and not self._shares_draws:
                raise VmapError(
                    "under vmap() a random draw would be the same for every example. "
                    "Draw for all of them outside, and pass that as an argument."
                )
            return self.parent.process(op, args, options)
        primitive, payloads = op.primitive, [x.payload for _, _, x in ours]
        is_batched = True in payloads
        if primitive.family is Family.QUERY:
            return (
                self._query(op, args[0], values, plain)
                if is_batched
                else self.parent.process(op, values, plain)
            )
        ctx = context_of_result(op, args)
        if not is_batched:
            return self._traced(self.parent.process(op, values, plain), ctx, False)
        if None in payloads:
            args, options = [*map(self._opened, args)], {name: self._opened(x) for name, x in options.items()}
        rule = RULES.get(primitive)
        if rule is None and primitive.family is Family.CREATION:  # which takes just the form of an operand
            return self._traced(below(self, self._like_an_example, op, args, options), ctx, False)
        if rule is None and not primitive.is_shaped_by_values(args, ctx.dtypes):
            rule = of_family(primitive)
            if rule is None and (result := _in_other_primitives(op, args, options)) is not NotImplemented:
                return result
            rule = rule or one_by_one
        result = NotImplemented if rule is None else self._applied(rule, op, args, options)
        if result is NotImplemented:
            raise VmapError(
                f"under vmap() the shape that {primitive.name} gives would differ by example. "
                "Keep all elements, and select with xp.where."
            )
        return self._traced(result, ctx, True)

    def _applied(self, rule: Kernel, op: Operation, args: Args, options: Options) -> Argument:
        before, stack.top = stack.top, None if self.parent is EVALUATOR else self.parent
        try:
            return rule(Call(self, self.size, op), *args, **options)
        finally:
            stack.top = before

    def _like_an_example(self, op: Operation, args: Args, options: Options) -> Argument:
        call = Call(self, self.size, op)
        return call.run(*example(call, tuple(args), 0), **options)

    def _opened(self, x: Argument) -> Argument:
        if type(x) is tuple or type(x) is list:
            return type(x)(map(self._opened, x))
        return x.value if type(x) is Tracer and x.interpreter is self and x.payload is None else x

    def _traced(self, value: Argument, ctx: Context, is_batched: bool) -> Argument:
        if type(value) is not ctx.array_type:
            if isinstance(value, (tuple, list)):
                return rebuilt(value, iter([self._traced(part, ctx, is_batched) for part in value]))
            value = ctx.traced.box(value)
        if ctx.is_lazy and math.isnan(sum(value.shape)):
            value = ctx.traced.ops.with_known_shape(value)
        return self.batched(value) if is_batched else Tracer(self, value)

    def _query(self, op: Operation, x: Tracer, values: Args, options: Options) -> Argument:
        primitive = op.primitive
        if primitive is _HAS_VALUES or primitive is _ADDRESS:
            return False if primitive is _HAS_VALUES else None
        if primitive.traits.escape is not Escape.NOTHING and primitive is not _IS_FINITE:
            raise VmapError(
                "under vmap() Python and NumPy cannot read a value that differs by example, as in `if x > 0` "
                "or `float(x)`. Use xp.where or xp.while_loop, and compute with anyxp's functions."
            )
        answer = self.parent.process(op, values, options)
        if primitive is not _LAYOUT or answer is None:
            return answer
        return (answer[0][1:], answer[1]) if x.is_shared else (_dense(x.shape, answer[0][1:]), 0)


def _dense(shape: tuple[int, ...], strides: Args) -> tuple[int, ...]:
    """Return the strides that one example would have alone, with its axes in the same order."""
    found, step = [0] * len(shape), 1
    for axis in sorted(range(len(shape)), key=lambda axis: (abs(strides[axis]), -axis)):
        found[axis], step = step, step * shape[axis]
    return tuple(found)


def _in_other_primitives(op: Operation, args: Args, options: Options) -> Argument:
    primitive = op.primitive
    if primitive in EXPANSIONS and primitive is not _FOREIGN:
        return expanded(EXPANSIONS[primitive], op, args, options)
    if primitive.definition is None:
        return NotImplemented
    return primitive.definition(op.ctx.traced.ops, *args, **options)
