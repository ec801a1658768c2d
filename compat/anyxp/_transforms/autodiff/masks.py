"""Keeping the gradient of what was not selected at 0, even where its slope is infinite or NaN.

Mostly the zeros of a cotangent tell which elements those are. But a selected element can have a cotangent of
0 too, and before an infinite slope that is NaN. So on the way to such a slope a probe goes through the rules
beside the cotangent: NaN for each selected element, and 0 for the others.
"""

from __future__ import annotations

import functools
import math

from ... import _standard as xp
from ..._core.array import Array, wrap
from ..._core.context import Context
from ..._core.interpreters import innermost, is_recording, run_under
from ..._core.operands import gather
from ..._core.plans import plan_for
from ..._numpy.checks import is_known_finite
from ..._rules.declaring import Handle, Kernel, Primitive
from ..._rules.traits import PASSES_ON, Args, Argument
from .cotangents import Cotangents, Shape
from .rules.table import KINKED, MASKED, TRUSTED, Part, Rule, define, define_forward, keep, unchanged
from .tape import EDGE, RECOMPUTE, Edges


def _zero_where_masked(ctx: Context, x: Handle, weights: Handle, axes: tuple[int, ...], /) -> Handle:
    ops, place = ctx.plain_ops, getattr(x, "device", None)  # a lazy array may have none
    if ops.is_surely_finite(x):
        return ops.getitem(x, (...,))
    is_unused = ops.equal(weights, ops.scalar(0.0, weights.dtype, place))
    is_unused = ops.all(is_unused, axis=axes, keepdims=True) if axes else is_unused
    is_lost = ops.logical_and(is_unused, ops.logical_not(ops.isfinite(x)))
    return ops.where(is_lost, ops.scalar(0.0, x.dtype, place), x)


def _where_kept(g: Array, out: Array, x: Array) -> Array:
    return g if is_known_finite(x) else xp.where(xp.isfinite(x) | (out != 0), g, 0)


ZERO_WHERE_MASKED = Primitive("zero_where_masked", PASSES_ON, declaration=_zero_where_masked)
define(ZERO_WHERE_MASKED, _where_kept, lambda g: None, masks=TRUSTED)
define_forward(
    ZERO_WHERE_MASKED,
    lambda t, x, weights, axes, out: zero_where_masked(_where_kept(t, out, x), weights, axes),
    lambda t: None,
)


def _plan(ctx: Context, *_: object) -> Kernel:
    return ctx.wrap_kernel(ZERO_WHERE_MASKED, functools.partial(_zero_where_masked, ctx.plain))


def zero_where_masked(x: Array, weights: Array, axes: tuple[int, ...] = ()) -> Array:
    """Return `x` with 0 for NaN and infinity wherever the weights, along these axes, are all 0."""
    if not x._ctx.is_traced and is_known_finite(x):
        return x
    if x._ctx is not weights._ctx:
        (x, weights), _ = gather("grad", (x, weights))
    return wrap(plan_for(x._ctx, (_zero_where_masked, None), _plan)(x._native, weights._native, axes), x._ctx)


class Slopes:
    """What the elementwise rules of a tape may meet. It is found out when a mask first asks."""

    def __init__(self, edges: Edges) -> None:
        self.steep: dict[tuple[int, Rule], bool] = {}
        """For each edge whose rule is not bounded, whether its slope may really be infinite."""
        self.needs: dict[int, int] = {}
        """The nodes on the way to such a slope, each with the weakest kind of zeros that gets there."""
        self.scan(edges)

    def scan(self, edges: Edges) -> None:
        """Take in some more edges, whose operands are known."""
        needs = self.needs
        for operand, residuals, rule, result in zip(*[edges[i::EDGE] for i in range(1, EDGE)], strict=True):
            if rule is RECOMPUTE:  # whose slopes are not known yet
                needs.update(dict.fromkeys(residuals.nodes(), KINKED))
            elif not rule.is_bounded and self.steep.setdefault(
                (result, rule), _may_be_infinite(rule, residuals)
            ):
                needs[result] = KINKED
            elif needs and operand in needs:
                needs[result] = min(needs.get(result, MASKED), MASKED if rule.mixes else needs[operand])


class Masks(dict[int, int]):
    """For each node behind a selection, how its cotangent got its zeros."""

    _probed: tuple[int | None, Argument] = None, None

    def __init__(self, edges: Edges, slopes: Slopes | None) -> None:
        self._edges, self._slopes, self._probes = edges, slopes, Cotangents()
        self._whole: set[int] = set()

    def expect(self, edges: Edges) -> None:
        """Learn of the edges that a checkpoint has made anew."""
        if self._slopes is not None:
            self._slopes.scan(edges)

    def select(self, node: int, seed: Array) -> None:
        """Take the zeros of a seed for elements that are not selected."""
        if self._slopes is not None and node in self._slopes.needs:
            self[node] = 0
            self._probes.add(node, seed.shape, _probe_of(seed), True)

    def pull(
        self,
        g: Argument,
        shape: Shape | None,
        operand: int,
        residuals: Args,
        rule: Rule,
        result: int,
        is_known: bool,
    ) -> Part:
        """Apply the rule of one edge. `is_known` says that the operand has a cotangent already."""
        slopes, zeros = self._slopes, self.get(result, 0)
        if slopes is None:
            slopes = self._slopes = Slopes([*self._edges, shape, operand, residuals, rule, result])
        if slopes.needs and self._probed[0] != result:
            self._probed = result, self._probes.pop(result, (None, False))[0]
        if rule.heeds:
            part = rule.function(g, zero_where_masked if zeros >= rule.heeds else keep, *residuals)
        else:
            part = rule.function(g, *residuals)
        if part is None:
            return None
        if rule.is_scaling:
            is_steep = None if rule.is_bounded or zeros == TRUSTED else slopes.steep[result, rule]
            if is_steep and self._probed[1] is not None:
                part = zero_where_masked(part, self._probed[1])
            elif zeros and (is_steep is None or (rule.is_polynomial and not is_steep)):
                part = zero_where_masked(part, g)
        kind = zeros if zeros > rule.masks else rule.masks
        if operand in slopes.needs:
            is_wanted = kind < TRUSTED and max(kind, KINKED) >= max(
                slopes.needs[operand], MASKED * rule.mixes
            )
            is_whole = operand in self._whole or (is_known and operand not in self._probes)
            if is_wanted and not is_whole and (self._probed[1] is not None or rule.masks):
                self._probes.add(
                    operand, shape, _passed_on(rule, self._probed[1], g, part, residuals, shape), False
                )
            else:
                self._whole.add(operand)
                self._probes.pop(operand, None)
        if (kind or result in self) and self.get(operand, -1) < kind:
            self[operand] = kind
        return part  # type: ignore[no-any-return]


def _probe_of(g: Array) -> Array:
    return xp.where(g != 0, _everywhere(g), 0)


def _everywhere(g: Array) -> Array:
    nan = complex(math.nan, math.nan) if g.dtype.kind == "c" else math.nan
    return xp.broadcast_to(xp.full((), nan, g.dtype, device=g.device), g.shape)


def _passed_on(
    rule: Rule, probe: Argument, g: Argument, part: Argument, residuals: Args, shape: Argument
) -> Part:
    """Return the probe of an operand, from that of the result. None stands for all of its elements."""
    probe = _everywhere(g) if probe is None else probe
    if rule.is_scaling:
        return probe * (1 + 1j) if part.dtype.kind == "c" else probe  # type: ignore[no-any-return]
    if rule.is_opaque:
        return {i: _probe_of(one) for i, one in part.items()}
    if rule.reach is not None and (found := rule.reach(probe, shape, *residuals)) is not None:
        return found  # type: ignore[no-any-return]
    if rule.function is unchanged:
        return probe  # type: ignore[no-any-return]
    needs = (zero_where_masked, *residuals) if rule.heeds else residuals
    return rule.function(probe, *needs)  # type: ignore[no-any-return]


def _may_be_infinite(rule: Rule, residuals: Args) -> bool:
    """Return whether the slope of an elementwise rule is not known to be finite at all of these values."""
    if rule.is_polynomial is not None and rule.is_polynomial(*residuals):
        return False
    model = next((x for x in residuals if type(x) is Array), None)
    if model is None or model._ctx.is_lazy or not model._ctx.on_host or is_recording():
        return True
    plain = [wrap(innermost(x._native), x._ctx.plain) if type(x) is Array else x for x in residuals]
    if all(type(x) is not Array or x.ndim == y.ndim for x, y in zip(plain, residuals, strict=True)):
        return not run_under(None, _has_finite_slope, rule, plain, model)
    return not _has_finite_slope(rule, residuals, model)  # of a batch, whose axes must be kept apart


def _has_finite_slope(rule: Rule, residuals: Args, model: Array) -> bool:
    ctx = model._ctx.plain
    slope = rule.function(wrap(ctx.ops.scalar(1.0, model._native.dtype, ctx.place), ctx), *residuals)
    return slope is None or is_known_finite(slope)
