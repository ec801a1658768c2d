"""From the tangents of a primitive's operands to that of its result. Few primitives need a rule for this.

| The primitive | Its tangent |
| --- | --- |
| is linear | the primitive itself, of the tangents |
| is elementwise | the formula of its gradient |
| reduces | the sum of the tangents, weighted by the gradient of ones |
| is any other | the transpose of its gradient rule |
"""

from __future__ import annotations

import functools

from ... import _standard as xp
from ..._core.array import Array, wrap
from ..._core.context import Context
from ..._core.interpreters import Interpreter, Operation, Tracer
from ..._numpy.checks import is_known_finite
from ..._rules import dtypes as dt
from ..._rules.traits import Args, Argument, Family, Options
from ..functionalize import is_handle
from ..opening import Operand, Operands, as_array
from .masks import zero_where_masked
from .rules.squares import LENGTHS
from .rules.table import FORWARD, RULES, SHAPE, Rule, keep, named, unchanged
from .tangents import Tangent, Term, handle_of, spread, union
from .transposition import transposed

_MATMUL, _SUM = named("matmul"), named("sum")
_MOST_TERMS = 4
Pair = tuple[Array | None, Array | None]
"""One operand's part of a tangent, and its support."""


def _of(rules: tuple[Rule | None, ...], operand: Operand) -> Rule:
    rule = rules[min(operand[0], len(rules) - 1)]
    assert rule is not None
    return rule


class Push:
    """One call of a primitive, some of whose operands have tangents. It runs below its interpreter."""

    def __init__(
        self,
        parent: Interpreter,
        op: Operation,
        args: Args,
        options: Options,
        moving: Operands,
        has_supports: bool,
    ) -> None:
        self.parent, self.op, self.args, self.options, self.moving = parent, op, args, options, moving
        self.ctx: Context = op.ctx
        self.rules, self.has_supports = RULES[op.primitive], has_supports
        self.first = _of(self.rules, moving[0])

    def __call__(self, out: Argument) -> Tangent | list[Tangent | None] | None:
        """Return the tangent of the result, or of each of several."""
        primitive, options = self.op.primitive, self.options
        if primitive.arity and primitive.is_pointwise and self._can_defer(out):
            return self._deferred(out)
        if primitive is _SUM and out.dtype == self.args[0].dtype:
            terms: Tangent = self.moving[0][2].payload
            return terms.summed(options["axis"], options["keepdims"]) or self._linearly()
        if self.first.is_linear:
            return self._linearly()
        if primitive.family is Family.ELEMENTWISE or ("keepdims" in options and "axis" in options):
            tangent = self._by_slopes(FORWARD.get(primitive, self.rules), out)
            if tangent is not None and self.first in LENGTHS:
                tangent.of_square = functools.partial(self._of_square, out)
            return tangent
        if primitive not in FORWARD:
            return self._by_transposing(out)
        parts = [
            self._applied(FORWARD[primitive], x, out, self._array(x[2].payload.values)) for x in self.moving
        ]
        return self._finished(functools.reduce(xp.add, parts), self._any_support(), out)

    def _array(self, x: Argument) -> Array:
        return wrap(x, self.ctx.traced if type(x) is Tracer else self.ctx)

    def _copy(self, x: Argument) -> Argument:
        return self._array(x)._ctx.ops.copy(self.ctx.traced.box(x))

    def _residuals(self, rule: Rule, operand: Operand, out: Argument) -> list[Argument]:
        (position, place, x), given = operand, (*self.args, *self.options.values(), out)
        found: list[Argument] = [keep] if rule.heeds else []
        for spec in rule.residuals:
            if isinstance(spec, int):
                found.append(tuple(x.shape) if spec == SHAPE else as_array(given[spec], self.ctx))
            elif spec.of_operand:
                found.append(spec.get(x, position if place is None else place))
            else:
                found.append(as_array(spec.get(self.args, self.options), self.ctx))
        return found

    def _applied(
        self, rules: tuple[Rule | None, ...], operand: Operand, out: Argument, t: Argument
    ) -> Argument:
        rule = _of(rules, operand)
        return rule.function(t, *self._residuals(rule, operand, out))

    def _finished(self, total: Array, support: Array | None, out: Argument) -> Tangent:
        if support is None:
            return Tangent(spread(total, out.shape))
        return Tangent(spread(zero_where_masked(total, support), out.shape), handle_of(support))

    def _any_support(self) -> Array | None:
        """Each element may depend on all, or in a matrix product on a row or a column."""
        found = []
        for position, _, x in self.moving:
            if x.payload.support is None:
                return None
            is_product = self.op.primitive is _MATMUL and min(self.args[0].ndim, self.args[1].ndim) > 1
            support = self._array(spread(self._array(x.payload.support), x.shape))
            found.append(xp.any(support, -1 - position, keepdims=True) if is_product else xp.any(support))
        return functools.reduce(xp.logical_or, found)

    def _by_transposing(self, out: Argument) -> Tangent | list[Tangent | None]:
        is_several, support = isinstance(out, (tuple, list)), self._any_support()
        outs = enumerate(out if is_several else [out])
        results = {i: y for i, y in outs if self.ctx.dtypes[y.dtype].kind in "fc"}

        def pull(cotangents: list[Array]) -> list[Argument]:
            g = dict(zip(results, cotangents, strict=True)) if is_several else cotangents[0]
            return [self._applied(self.rules, operand, out, g) for operand in self.moving]

        tangents = [self._array(x.payload.values) for *_, x in self.moving]
        found = transposed(pull, [*map(self._array, results.values())], tangents)
        made = {i: self._finished(t, support, y) for (i, y), t in zip(results.items(), found, strict=True)}
        return [*map(made.get, range(len(out)))] if is_several else made[0]

    # Elementwise primitives and reductions

    def _can_defer(self, out: Argument) -> bool:
        if self.first.masks or self.first in LENGTHS or self.ctx.dtypes[self.moving[0][2].dtype].kind != "f":
            return False
        for _, _, x in self.moving:
            values = x.payload.terms[0].values
            if x.buffer is not None or type(values) is not Tracer or not values.is_batched:
                return False
        return type(out) is not Tracer or not out.is_batched

    def _deferred(self, out: Argument) -> Tangent | None:
        terms: dict[int, Term] = {}
        for operand in self.moving:
            rule = _of(self.rules, operand)
            residuals = self._residuals(rule, operand, out)
            for values, support, slope in operand[2].payload.terms:
                if rule.function is not unchanged:
                    slope = rule.function(self._or_one(slope, out), *residuals)
                    if slope is None:
                        continue
                if (other := terms.get(id(values))) is not None:
                    slope = self._or_one(slope, out) + self._or_one(other.slope, out)
                terms[id(values)] = Term(values, support, slope)
        if not terms:
            return None
        tangent = Tangent.deferred([*terms.values()], out.shape, self.ctx)
        return tangent.add_up() if len(terms) > _MOST_TERMS else tangent

    def _or_one(self, slope: Array | None, out: Argument) -> Array:
        return wrap(self.ctx.ops.scalar(1.0, out.dtype, self.ctx.place), self.ctx) if slope is None else slope

    def _of_square(self, out: Argument) -> Tangent | None:
        square = LENGTHS[self.first](*self._residuals(self.first, self.moving[0], out))
        return None if square is None else self._by_slopes(self.rules, out, square)

    def _by_slopes(
        self, rules: tuple[Rule | None, ...], out: Argument, instead: Rule | None = None
    ) -> Tangent | None:
        total, supports, is_new = None, [], False
        for operand in self.moving:
            rule, tangent = _of(rules, operand), operand[2].payload
            given = (
                self._residuals(rule, operand, out),
                self._array(tangent.values),
                as_array(tangent.support, self.ctx),
            )
            if self.op.primitive.family is Family.ELEMENTWISE:
                part, support = self._scaled(instead or rule, *given)
            else:
                part, support = self._reduced(instead or rule, *given, out)
            if part is not None:
                is_new = total is not None or rule.is_new
                total = part if total is None else total + part
                supports.append(support)
        if total is None:
            return None
        if total._native.dtype != out.dtype:
            dtype = self.ctx.dtypes[out.dtype]
            total = xp.astype(total if dtype.kind == "c" else xp.real(total), dtype)
        values, reach = handle_of(total), union(supports)
        if any(x.buffer is not None for *_, x in self.moving):  # whose tangent may change in place
            values = values if is_new else self._copy(values)
            reach = None if reach is None else self._copy(reach)
        return Tangent(spread(self._array(values), out.shape), reach)

    def _scaled(self, rule: Rule, residuals: Args, t: Array, support: Array | None) -> Pair:
        part = rule.function(t, *residuals)
        if part is not None and rule.masks and self.has_supports:
            everywhere = xp.ones((), dt.bool, device=t.device) if support is None else support
            support = rule.function(everywhere, *residuals) != 0
        elif part is not None and support is not None and rule.is_scaling:
            is_tame = rule.is_bounded and all(is_known_finite(x) for x in residuals if type(x) is Array)
            part = part if is_tame else zero_where_masked(part, support)
        return part, support

    def _reduced(self, rule: Rule, residuals: Args, t: Array, support: Array | None, out: Argument) -> Pair:
        slopes = rule.function(xp.ones(out.shape, self.ctx.dtypes[out.dtype], device=t.device), *residuals)
        if slopes is None:
            return None, None
        terms, axis, keepdims = slopes * t, self.options["axis"], self.options["keepdims"]
        if rule.masks:
            terms = xp.where(is_chosen := slopes != 0, terms, 0)
            support = None if support is None else support & is_chosen
        if support is not None:
            terms = zero_where_masked(terms, support)
            support = xp.any(self._array(spread(support, t.shape)), axis, keepdims=keepdims)
        return xp.sum(terms, axis, keepdims=keepdims), support

    # Linear primitives

    def _with_operands(self, of_moving: Argument, dtype: Argument) -> tuple[list[Argument], Options]:
        """Return the arguments with something else for each moving operand, and zeros for the others."""
        given, ops, place = [*self.args, *self.options.values()], self.ctx.ops, self.ctx.place
        moving = {(position, within): x for position, within, x in self.moving}

        def other(x: Argument, position: int, within: int | None) -> Argument:
            is_written = self.op.primitive.writes and not position
            if (position, within) in moving:
                return of_moving(moving[position, within], is_written)
            self._has_constant = True
            if not is_handle(x):
                return type(x)(0) if dtype is None else False
            native = x.dtype if dtype is None else dtype
            if is_written:
                return ops.zeros(tuple(x.shape), dtype=native, device=place)
            return ops.broadcast_to(ops.scalar(0, native, place), tuple(x.shape))

        for i, (x, rule) in enumerate(zip(given, self.rules, strict=False)):
            if rule is not None:
                is_list = type(x) in (list, tuple)
                given[i] = [other(part, i, j) for j, part in enumerate(x)] if is_list else other(x, i, None)
        count = len(self.args)
        return given[:count], dict(zip(self.options, given[count:], strict=True))

    def _values_of(self, x: Tracer, is_written: bool) -> Argument:
        return self._copy(x.payload.values) if is_written and not _owns_its_tangent(x) else x.payload.values

    def _support_of(self, x: Tracer, is_written: bool) -> Argument:
        support = x.payload.support
        if support is not None and support.shape == x.shape and (not is_written or _owns_its_tangent(x)):
            return support
        whole = xp.ones((), dt.bool, device=self.ctx.device) if support is None else self._array(support)
        return self._copy(spread(whole, x.shape)) if is_written else spread(whole, x.shape)

    def _linearly(self) -> Tangent | list[Tangent | None]:
        self._has_constant = False
        values = self.parent.process(self.op, *self._with_operands(self._values_of, None))
        if isinstance(values, (list, tuple)):
            return [*map(Tangent, values)]
        if self.op.primitive.traits.nests:  # which may be on another device
            return Tangent(values)
        support = self._linear_support() if self.has_supports else None
        return Tangent(self._known(values), None if support is None else self._known(support))

    def _known(self, x: Argument) -> Argument:
        x = self.ctx.traced.box(x)
        return self.ctx.traced.ops.with_known_shape(x) if self.ctx.is_lazy else x

    def _linear_support(self) -> Argument:
        primitive, options = self.op.primitive, self.options
        is_partial = any(x.payload.support is not None for *_, x in self.moving)
        makes_zeros = self._has_constant or (self.first.masks and primitive.family is Family.GATHER)
        if primitive.family in (Family.VIEW, Family.GATHER) and "b" in primitive.kinds:
            if not (is_partial or makes_zeros):
                return None
            args, options = self._with_operands(self._support_of, self.ctx.natives[dt.bool])
            return getattr(self.ctx.traced.ops, primitive.name)(*args, **options)
        if not is_partial:
            return None
        if primitive.family is Family.ELEMENTWISE:
            support = union([as_array(x.payload.support, self.ctx) for *_, x in self.moving])
            return None if support is None else self._copy(support)
        if "keepdims" in options:
            whole = self._array(self._support_of(self.moving[0][2], False))
            return handle_of(xp.any(whole, options["axis"], keepdims=options["keepdims"]))
        return None if (found := self._any_support()) is None else handle_of(found)


def _owns_its_tangent(x: Tracer) -> bool:
    return x.buffer is not None and x.payload.buffer is x.buffer
