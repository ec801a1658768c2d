"""The interpreter that notes how each differentiated value was computed."""

from __future__ import annotations

import itertools
import math
from typing import TypeAlias

from ..._core.array import PLAIN, Array, same_kind, wrap
from ..._core.binding import CONSTANTS, outlived
from ..._core.context import Context
from ..._core.emulated import current
from ..._core.interpreters import EVALUATOR, Interpreter, Operation, Tracer, lineage, new, tracer_error
from ..._core.moves import TRANSFER
from ..._core.placement import context_of
from ..._rules.declaring import PRIMITIVES, Primitive
from ..._rules.traits import Args, Argument, Escape, Family, Options
from ..._runtime.trees import rebuilt
from ..functionalize import is_handle, pin
from .residuals import Residuals
from .rules import EXPANSIONS, RULES
from .rules.squares import LENGTHS, is_square
from .rules.table import DIRECT, SHAPE, Residual, Rule, component

Edges: TypeAlias = list[Argument]
"""Each edge is five items in a row: the operand's shape and node, residuals, a rule, and the result's node.

A node is a number, so a long tape has next to nothing for the garbage collector to walk.
"""
EDGE = 5
Edge: TypeAlias = tuple[tuple[int, ...] | None, int | None, Args, Rule]
"""The first four of those."""
_NO_EDGES: tuple[Argument, ...] = ()
Moving: TypeAlias = list[tuple[int, int | None, Tracer]]
"""The operands that are on the tape, each after its position and its place within a sequence."""

_TRACKS_GRADIENT = PRIMITIVES["tracks_gradient"]


class Tape(Interpreter):
    """The payload of its tracers is their node. That of several results has no shape."""

    def __init__(self, parent: Interpreter) -> None:
        self.parent, self.residuals = parent, Residuals()
        self.edges: Edges = []
        self.new_node = itertools.count().__next__
        self._lengths: dict[int | None, list[Edge]] = {}
        """For the node of a length, the edges from its square straight to its operands."""

    def forget(self) -> None:
        """Let go of all that was noted. A tracer that outlives its function still refers to its tape."""
        del self.edges, self.residuals, self._lengths

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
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
        if (of_x is None and of_y is None) or has_index_array or of_x in self._lengths:
            return self._process_any(op, args, options)
        if options or self.parent is not EVALUATOR:
            value = self.parent.process(op, (a, b) if is_binary else (a,), options)
        else:
            value = op.kernel(a, b) if is_binary else op.kernel(a)
        if type(value) is not ctx.array_type and not (
            self.parent is EVALUATOR and type(value) in ctx.scalar_types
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
        primitive, values, plain = op.primitive, [*args], options
        ours: Moving = []
        for i, x in enumerate(args):
            if type(x) is Tracer:
                if x.interpreter is self:
                    values[i] = x.value
                    ours.append((i, None, x))
            elif (type(x) is tuple or type(x) is list) and Tracer in map(type, x):
                values[i] = type(x)([self._opened(part, i, ours, place) for place, part in enumerate(x)])
        if options and Tracer in map(type, options.values()):
            plain = {name: self._opened(x, i, ours) for i, (name, x) in enumerate(options.items(), len(args))}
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
        if lacks_a_rule and (result := _decomposed(op, args, options)) is not NotImplemented:
            return result
        # The residuals of a write must be from before it.
        node = self._noted(op, args, options, None, moving) if moving and primitive.writes else None
        result = self.parent.process(op, values, plain)
        ctx = context_of(args[1]) if primitive is TRANSFER else op.ctx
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

    def _opened(self, x: Argument, position: int, ours: Moving, place: int | None = None) -> Argument:
        """Return an argument as the parent takes it, and note it if it is this tape's tracer."""
        if type(x) is not Tracer or x.interpreter is not self:
            return x
        ours.append((position, place, x))
        return x.value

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

    def _noted(self, op: Operation, args: Args, options: Options, out: Argument, moving: Moving) -> int:
        """Put a call on the tape, and return the node of its result."""
        if moving[0][2].payload in self._lengths and is_square(op.primitive, args):
            return self.add_node(self._lengths[moving[0][2].payload])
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
            self._lengths[node] = [(*edge[:3], square) for edge in edges]
        return node

    def _query(self, op: Operation, x: Argument, is_moving: bool, values: Args, options: Options) -> Argument:
        if op.primitive is _TRACKS_GRADIENT and is_moving:
            return True
        if op.primitive.traits.escape is not Escape.ARRAY:
            return self.parent.process(op, values, options)
        if is_moving:
            raise TypeError(
                "`.native`, DLPack and reading an array into NumPy would cut the gradient of a value that is "
                "being differentiated. Compute with anyxp's functions, or if that is intended pass "
                "xp.stop_gradient(x)."
            )
        return self.residuals.exposed(x, self.parent.process(op, values, options), op.ctx)


def _decomposed(op: Operation, args: Args, options: Options) -> Argument:
    """Compute a primitive in others where it has no rule. Return NotImplemented where it has."""
    primitive: Primitive = op.primitive
    ctx, result = op.ctx.traced, NotImplemented

    def as_array(x: Argument) -> Argument:
        return [*map(as_array, x)] if type(x) is list else wrap(x, ctx) if is_handle(x) else x

    def as_handle(x: Argument) -> Argument:
        if type(x) is not Array:
            return tuple(map(as_handle, x))
        handle = current(x._native)
        return ctx.ops.copy(handle) if any(handle is one for one in args) and not primitive.writes else handle

    if primitive in EXPANSIONS:
        result = EXPANSIONS[primitive](*map(as_array, args), **{k: as_array(x) for k, x in options.items()})
    if result is not NotImplemented:
        return as_handle(result)
    if primitive in RULES:
        return NotImplemented
    if primitive.definition is None:
        raise NotImplementedError(
            f"{primitive.name} has no gradient. Give it one with xp.custom_vjp, "
            "or pass it xp.stop_gradient(x)."
        )
    return primitive.definition(ctx.ops, *args, **options)


def lowered(x: Array, tape: Tape | None) -> tuple[Array, Tracer | None]:
    """Return an array as it is below a tape, and that tape's tracer for it, if it has one.

    Without a tape, it only opens the tracers that have ended or are constants.
    """
    if not x._ctx.is_traced:
        return x, None
    ctx, handle, ours = x._ctx.plain, current(x._native), None
    while type(handle) is Tracer:
        owner = handle.interpreter
        if owner is tape:
            ours = handle
        elif owner.entry is None:
            handle = outlived(handle, ctx)
            continue
        elif tape is not None and owner in lineage(tape):
            break
        elif handle.payload is not None:
            if tape is None:
                break
            raise tracer_error("a differentiation got values")
        handle = pin(handle).value
    return wrap(handle, ctx.traced if type(handle) is Tracer else ctx, same_kind(x)), ours
