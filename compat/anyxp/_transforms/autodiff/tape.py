"""The interpreter that notes how each differentiated value was computed."""

from __future__ import annotations

import itertools
import math
from typing import TypeAlias, cast

from ..._core.array import PLAIN, Array
from ..._core.binding import CONSTANTS
from ..._core.context import Context
from ..._core.interpreters import EVALUATOR, Interpreter, Operation, Tracer, new
from ..._rules.traits import Args, Argument, Escape, Family, Options
from ..._runtime.trees import rebuilt
from ..functionalize import pin
from ..opening import Operands, context_of_result, is_moving_in, opened
from .common import CUSTOM, BackwardRule, keeps_derivative, without_a_rule
from .residuals import Residuals
from .rules import EXPANSIONS, RULES
from .rules.squares import LENGTHS, is_square
from .rules.table import DIRECT, SHAPE, Residual, Rule, component, unchanged

Edges: TypeAlias = list[Argument]
"""Each edge is five items in a row: the operand's shape and node, residuals, a rule, and the result's node.

A node is a number, so a long tape has next to nothing for the garbage collector to walk.
"""
EDGE = 5
Edge: TypeAlias = tuple[tuple[int, ...] | None, int | None, Args, Rule]
"""The first four of those."""
_NO_EDGES: tuple[Argument, ...] = ()

RECOMPUTE = Rule(unchanged)
"""Marks the edge that stands for all those of a checkpoint. In the place of residuals it has a `Segment`."""
_GIVEN = Rule(lambda found, place: found.get(place))
"""Hands one argument its part of what a user's rule gave."""


class Tape(Interpreter):
    """The payload of its tracers is their node. That of several results has no shape."""

    is_hidden = False
    """Whether it only transposes a linear function, which is not to know."""

    def __init__(self, parent: Interpreter) -> None:
        self.logs: Argument = None
        """What sees each operation first, while some are logged for a replay."""
        self.parent, self.residuals = parent, Residuals()
        self.edges: Edges = []
        self.new_node = itertools.count().__next__
        self.lengths: dict[int | None, list[Edge]] = {}
        """For the node of a length, the edges from its square straight to its operands."""

    def forget(self) -> None:
        """Let go of all that was noted. A tracer that outlives its function still refers to its tape."""
        del self.edges, self.residuals, self.lengths, self.logs

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        if self.logs and self.logs.is_waiting():
            return self.logs.process(op, args, options)
        rules, ctx = DIRECT.get(op.primitive), op.ctx
        if rules is None or ctx.is_lazy:
            return self._process_any(op, args, options)
        # One or two operands and one result. This is the usual call, and takes half the time here.
        a = x = args[0]
        b = y = args[-1]
        of_x = of_y = None
        if type(x) is Tracer and x.interpreter is self:
            a, of_x = x.value, x.payload
        if (is_binary := len(args) == 2) and type(y) is Tracer and y.interpreter is self:
            b, of_y = y.value, y.payload
        has_index_array = type(y) is tuple and not CONSTANTS.issuperset(map(type, y))
        if (of_x is None and of_y is None) or has_index_array or of_x in self.lengths:
            return self._process_any(op, args, options)
        if options or self.parent is not EVALUATOR:
            value = self.parent.process(op, (a, b) if is_binary else (a,), options)
        else:
            value = op.kernel(a, b) if is_binary else op.kernel(a)
        cls = type(value)
        if not (
            cls is ctx.array_type or cls is Tracer or (self.parent is EVALUATOR and cls in ctx.scalar_types)
        ):
            value = ctx.traced.box(value)
        out = new(Tracer)
        out.interpreter, out.value, out.created_in = self, value, self.scope
        out.is_shared, out.buffer = False, None
        out.dtype, out.shape, out.ndim = value.dtype, value.shape, value.ndim
        if options and ctx.dtypes[out.dtype].kind not in "fc":
            out.payload = None
            return out
        out.payload = node = self.new_node()
        given, edges = (*args, *options.values(), out) if options else (x, y, out), _NO_EDGES
        for operand, source, rule in (x, of_x, rules[0]), (y, of_y, rules[1]):
            if source is None:
                continue
            saved: tuple[Argument, ...] = ()
            for i in rule.residuals:
                z = operand.shape if i == SHAPE else given[i]  # type: ignore[index]
                if type(z) is Tracer and z.interpreter is self and z.buffer is None and not z.is_shared:
                    value, z = z.value, new(Array)
                    z._native, z._ctx, z._link = value, ctx.traced if type(value) is Tracer else ctx, PLAIN
                elif type(z) not in CONSTANTS and i != SHAPE:
                    z = self.residuals.save(z, self, ctx)
                saved += (z,)
            edges += operand.shape, source, saved, rule, node
        self.edges += edges
        return out

    def _process_any(self, op: Operation, args: Args, options: Options) -> Argument:
        if op.primitive is CUSTOM:
            return self._attached(cast(BackwardRule, op.kernel), *args)
        primitive, (values, plain, ours) = op.primitive, opened(self, args, options)
        if primitive.writes and values[0] is args[0]:
            self.residuals.copy_before_write()
        if not ours:
            return self.parent.process(op, args, options)
        moving = [one for one in ours if one[2].payload is not None]
        if primitive.traits.is_discrete:
            if primitive.family is Family.QUERY:
                return self._query(op, args[0], bool(moving), values, plain)
            moving = []
        lacks_a_rule = moving and (primitive in EXPANSIONS or primitive not in RULES)
        if lacks_a_rule and (result := without_a_rule(op, args, options)) is not NotImplemented:
            return result
        # The residuals of a write must be from before it.
        node = self._noted(op, args, options, None, moving) if moving and primitive.writes else None
        result = self.parent.process(op, values, plain)
        ctx = context_of_result(op, args)
        if type(result) is ctx.array_type or not isinstance(result, (tuple, list)):
            out = self._traced(result, ctx)
            if node is None and moving and ctx.dtypes[out.dtype].kind in "fc":
                node = self._noted(op, args, options, out, moving)
            out.payload = node
            return out
        outs = [self._traced(part, ctx) for part in result]
        floating = [(i, out) for i, out in enumerate(outs) if moving and ctx.dtypes[out.dtype].kind in "fc"]
        node = self._noted(op, args, options, outs, moving) if floating else None
        for i, out in floating:
            out.payload = self.add_node([(None, node, (i,), component)])
        return rebuilt(result, iter(outs))

    def _traced(self, value: Argument, ctx: Context) -> Tracer:
        """A library's scalar is quicker than a 0-d array, but only kernels take it for one."""
        if type(value) is not ctx.array_type and not (
            self.parent is EVALUATOR and type(value) in ctx.scalar_types
        ):
            value = ctx.traced.box(value)
        if ctx.is_lazy and math.isnan(sum(value.shape)):  # which the way back must know
            value = ctx.traced.ops.with_known_shape(value)
        return Tracer(self, value)

    def add_node(self, edges: list[Edge]) -> int:
        """Return the node of a result. Its edges go on the tape in one piece, whatever other threads do."""
        node, whole = self.new_node(), list[Argument]()
        for edge in edges:
            whole += edge
            whole.append(node)
        self.edges += whole
        return node

    def _noted(self, op: Operation, args: Args, options: Options, out: Argument, moving: Operands) -> int:
        """Put a call on the tape, and return the node of its result."""
        if moving[0][2].payload in self.lengths and is_square(op.primitive, args):
            return self.add_node(self.lengths[moving[0][2].payload])
        rules, given = RULES[op.primitive], (*args, *options.values(), out)
        edges: list[Edge] = []
        shared: dict[Residual, Argument] = {}
        for position, place, x in moving:
            rule, saved = rules[position if position < len(rules) else -1], []
            assert rule is not None
            for spec in rule.residuals:
                if spec == SHAPE:
                    found: Argument = tuple(x.shape)
                elif spec in shared:
                    found = shared[spec]
                elif isinstance(spec, int):
                    found = shared[spec] = self.residuals.save(given[spec], self, op.ctx)
                elif spec.of_operand:
                    found = spec.get(x, position if place is None else place)
                else:
                    found = shared[spec] = self.residuals.save(spec.get(args, options), self, op.ctx)
                saved.append(found)
            edges.append((x.shape, x.payload, tuple(saved), rule))
        node = self.add_node(edges)
        if rule in LENGTHS and (square := LENGTHS[rule](*saved)) is not None:
            self.lengths[node] = [(*edge[:3], square) for edge in edges]
        return node

    def _query(self, op: Operation, x: Argument, is_moving: bool, values: Args, options: Options) -> Argument:
        if is_moving and keeps_derivative(op) and not self.is_hidden:
            return True
        answer = self.parent.process(op, values, options)
        return (
            self.residuals.exposed(x, answer, op.ctx)
            if op.primitive.traits.escape is Escape.ARRAY
            else answer
        )

    def _attached(
        self, rule: BackwardRule, inputs: list[Argument], outputs: Args, residuals: Args
    ) -> list[Tracer]:
        """Put the results of a user's forward rule on the tape."""
        moving = [(i, x) for i, x in enumerate(inputs) if is_moving_in(self, x)]
        given = self.add_node([(x.shape, x.payload, (i,), _GIVEN) for i, x in moving])
        saved = [self.residuals.save(x, self, ctx) for x, ctx in zip(residuals, rule.residuals, strict=True)]
        whole = self.add_node([(None, given, (saved,), Rule(rule.pull, is_opaque=True))])
        results = [Tracer(self, y) for y in opened(self, [*map(pin, outputs)], {})[0]]
        for i, y in enumerate(results):
            y.payload, y.is_shared = self.add_node([(None, whole, (i,), component)]), True
        return results
