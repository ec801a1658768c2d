"""Forward mode: the interpreter that carries a tangent beside each value, and `jvp`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import numpy as np

from ... import _standard as xp
from ..._core.array import Array, same_kind, wrap
from ..._core.context import Context
from ..._core.interpreters import EVALUATOR, Interpreter, Operation, Tracer, lineage, stack
from ..._rules.declaring import Kernel
from ..._rules.traits import Args, Argument, Family, Options
from ..._runtime.trees import Tree, leaves_of, matched, rebuilt
from ..functionalize import pin
from ..opening import as_array, context_of_result, is_moving_in, lowered, opened
from .common import CUSTOM, BackwardRule, keeps_derivative, without_a_rule
from .cotangents import fresh
from .gradients import Differentiated, Numbers, as_cotangent
from .push import Push
from .rules import EXPANSIONS, RULES
from .rules.squares import is_square
from .tangents import Tangent, handle_of
from .tape import Tape
from .transposition import transposed

__all__ = ["jvp"]


@np.errstate(all="ignore")  # of the branches that were not taken
def _quietly(owner: Interpreter, function: Kernel, *args: Argument) -> Argument:
    """Call a function whose operations only the interpreters under this one see."""
    before, stack.top = stack.top, None if owner.parent is EVALUATOR else owner.parent
    try:
        return function(*args)
    finally:
        stack.top = before


class Forward(Interpreter):
    """The payload of its tracers is their `Tangent`."""

    def __init__(self, parent: Interpreter, has_supports: bool = True) -> None:
        self.parent, self.has_supports = parent, has_supports
        self._is_outermost = not any(isinstance(one, (Tape, Forward)) for one in lineage(parent))

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        primitive = op.primitive
        if primitive is CUSTOM:
            return self._attached(cast(BackwardRule, op.kernel), *args)
        values, plain, ours = opened(self, args, options)
        if not ours:
            return self.parent.process(op, args, options)
        moving = [one for one in ours if one[2].payload is not None]
        if primitive.family is Family.QUERY:
            return (bool(moving) and keeps_derivative(op)) or self.parent.process(op, values, plain)
        moving = [] if primitive.traits.is_discrete else moving
        lacks_a_rule = moving and (primitive in EXPANSIONS or primitive not in RULES)
        if lacks_a_rule and (result := without_a_rule(op, args, options)) is not NotImplemented:
            return result
        result = self.parent.process(op, values, plain)
        ctx = context_of_result(op, args)
        push = Push(self.parent, op, values, plain, moving, self.has_supports) if moving else None
        if isinstance(result, (tuple, list)):
            outs = [self._traced(y, ctx) for y in result]
            if push and any(ctx.dtypes[y.dtype].kind in "fc" for y in outs):
                for y, tangent in zip(outs, _quietly(self, push, [y.value for y in outs]), strict=True):
                    y.payload = tangent if ctx.dtypes[y.dtype].kind in "fc" else None
            return rebuilt(result, iter(outs))
        out = self._traced(result, ctx)
        if push is None or ctx.dtypes[out.dtype].kind not in "fc":
            return out
        first = moving[0][2]
        if first.payload.of_square is not None and is_square(primitive, args):
            out.payload = _quietly(self, first.payload.of_square)
        tangent = out.payload = out.payload or _quietly(self, push, out.value)
        if primitive.writes:
            tangent.buffer = args[0].buffer if ours[0][0] == 0 else None
        elif tangent is not None and (self._is_outermost or first.buffer is not None):
            tangent.of_square = None  # which only a further derivative needs
        return out

    def _traced(self, value: Argument, ctx: Context) -> Tracer:
        value = value if type(value) is ctx.array_type else ctx.traced.box(value)
        if ctx.is_lazy and math.isnan(sum(value.shape)):
            value = ctx.traced.ops.with_known_shape(value)
        return Tracer(self, value)

    def _attached(
        self, rule: BackwardRule, inputs: list[Argument], outputs: Args, residuals: Args
    ) -> list[Tracer]:
        """Give the results of a user's forward rule their tangents."""
        places = [i for i, x in enumerate(inputs) if is_moving_in(self, x)]
        saved = [*map(as_array, residuals, rule.residuals)]

        def pull(cotangents: list[Array]) -> list[Argument]:
            return [*map(rule.pull(dict(enumerate(cotangents)), saved).get, places)]

        tangents = _quietly(self, lambda: [inputs[i].payload.values for i in places])
        given = pull, [*map(as_array, outputs, rule.outputs)], [*map(as_array, tangents, rule.inputs)]
        try:
            found = _quietly(self, transposed, *given)
        except TypeError:  # the rule reads its cotangent
            found = _quietly(self, _element_by_element, *given)
        results = [Tracer(self, pin(y), Tangent(handle_of(t))) for y, t in zip(outputs, found, strict=True)]
        for y in results:
            y.is_shared = True
        return results


def _element_by_element(pull: Argument, results: list[Array], tangents: list[Array]) -> list[Array]:
    """Like `transposed`, with one call of `pull` for each real number of the results."""

    def slope(i: int, seed: Array) -> Array:
        parts = pull([seed if j == i else xp.zeros_like(y) for j, y in enumerate(results)])
        terms = [xp.sum(xp.real(g * t)) for g, t in zip(parts, tangents, strict=True) if g is not None]
        return functools.reduce(xp.add, terms, xp.real(xp.zeros_like(seed, shape=())))

    found = []
    for i, y in enumerate(results):
        places = xp.reshape(xp.arange(y.size, device=y.device), y.shape)
        seeds = ((places == k).astype(y.dtype) for k in range(y.size))
        parts = [slope(i, s) + 1j * slope(i, -1j * s) if y.dtype.kind == "c" else slope(i, s) for s in seeds]
        found.append(xp.reshape(xp.stack(parts), y.shape).astype(y.dtype) if parts else xp.zeros_like(y))
    return found


class Pushed(Differentiated):
    """One call of a function in forward mode. `seeds` gives the tangent of each input in turn."""

    def __init__(self, name: str, function: Tree, args: Tree, seeds: Callable[[Array], Tangent]) -> None:
        self.name, self.function, self.args, self._seeds = name, function, args, seeds

    def make(self, kwargs: Tree, argnums: Numbers, has_aux: bool) -> None:
        """Make the call."""
        self.run(Forward(stack.top or EVALUATOR), kwargs, argnums, has_aux)

    def tracer_for(self, x: Array, value: Argument) -> Tracer:
        tracer = Tracer(self.owner, value, self._seeds(x))
        tracer.is_shared = True
        return tracer


def tangent_of(y: Array, tangent: Tangent | None) -> Array:
    """Return the tangent of a result as an array, which may share its memory."""
    if tangent is None:
        return xp.zeros(y.shape, y.dtype, device=y.device)
    with np.errstate(all="ignore"):
        return lowered(as_array(y._ctx.traced.box(tangent.values), y._ctx.plain), None)[0]


def jvp(
    f: Callable[..., Tree], primals: Sequence[Tree], tangents: Sequence[Tree], has_aux: bool = False
) -> tuple[Tree, ...]:
    """Return `f(*primals)`, and its derivative in the direction of `tangents`. It keeps no tape.

    With `has_aux`, `f` returns `(result, aux)`, and `aux` comes third.

    >>> [float(part) for part in xp.jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0))]
    [6.0, 3.0]
    """
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError("jvp() takes a tuple of primals and one of tangents, as in jvp(f, (x,), (t,)).")
    pairs = zip(leaves_of(primals), matched(primals, tangents, "the tuple of tangents"), strict=True)
    given: Iterator[Tree] = (t for x, t in pairs if x is not None)

    def seed(x: Array) -> Argument:
        if (t := next(given)) is None:
            return None
        return Tangent(handle_of(fresh(lowered(as_cotangent(t, x, "a tangent", True), None)[0])))

    run = Pushed("jvp", f, tuple(primals), seed)
    run.make({}, range(len(primals)), has_aux)
    values = [run.handed_back(y.copy("K")) for y, _ in run.outputs]
    slopes = [(fresh(tangent_of(y, t)), same_kind(y)) for y, t in run.outputs]
    slopes = [run.handed_back(wrap(t._native, t._ctx, link)) for t, link in slopes]
    both = rebuilt(run.result, iter(values)), rebuilt(run.result, iter(slopes))
    return (*both, run.aux) if has_aux else both
