"""Turning writes and views into new values, for the interpreter below.

That interpreter can treat its tracers as values that never change: a write gives a new tracer, and the views
of what may be written to are emulated. A loop that fills an array would then copy it at each step. So the
first write makes a buffer, and later ones change that in place until someone pins it.
"""

from __future__ import annotations

import math
import weakref
from typing import NamedTuple

import numpy as np

from .._core.context import Context
from .._core.interpreters import EVALUATOR, IS_LOCAL, Interpreter, Operation, Tracer
from .._core.orders import is_dense
from .._core.views import strides_in
from .._rules.declaring import Primitive
from .._rules.primitives import SETITEM
from .._rules.traits import POSSIBLE, Args, Argument, Escape, Family, Options

_QUERY = Family.QUERY
_ARE_HANDLES: dict[type, bool] = {}


class Scope:
    """One call of a transformed function, as the place where arrays were made."""

    __slots__ = ("outer",)

    def __init__(self, outer: Scope | None) -> None:
        self.outer = outer

    def encloses(self, other: Scope | None) -> bool:
        """Return whether another scope is this one, or lies within it."""
        while other is not None and other is not self:
            other = other.outer
        return other is self


ARGUMENT = Scope(None)
"""Where a transform's inputs count as made."""


class Refusals(NamedTuple):
    """What a transform says of the writes that it cannot follow."""

    of_argument: str
    of_outside: str
    is_sealed: bool = False
    """Whether even a constant must not be written to an array from outside."""


DIFFERENTIATING = Refusals(
    "a function that is differentiated cannot write to its argument. Write to x.copy().",
    "a differentiated value cannot be written to an array from outside the function. "
    "Make the array inside, return the value as aux, or write xp.stop_gradient(value).",
)


class Buffer:
    """The copy that a first write has made."""

    __slots__ = ("is_pinned", "size")

    def __init__(self, size: int) -> None:
        self.size, self.is_pinned = size, False


def pin(x: Argument) -> Argument:
    """Let no later write change a tracer's memory in place. Return it."""
    if type(x) is Tracer and x.buffer is not None:
        x.buffer.is_pinned = True
    return x


def arrays_in(args: Args) -> list[Argument]:
    """Return the arrays and tracers among some arguments, also within a list or a tuple."""
    found = []
    for x in args:
        if type(x) is tuple or type(x) is list:
            found += [*filter(is_handle, x)]
        elif type(x) is Tracer or is_handle(x):
            found.append(x)
    return found


def is_handle(x: Argument) -> bool:
    """Return whether an argument is an array or a tracer. One of NumPy's scalars is a constant here."""
    known = _ARE_HANDLES.get(type(x))
    if known is None:
        known = _ARE_HANDLES[type(x)] = hasattr(x, "ndim") and not isinstance(x, (np.generic, np.dtype, type))
    return known


class Functionalize(Interpreter):
    """It lies directly on an interpreter that has tracers, and is their entry for as long as it is open."""

    def __init__(self, parent: Interpreter, refusals: Refusals = DIFFERENTIATING) -> None:
        self.parent, self._refusals, below = parent, refusals, parent.parent
        while below is not EVALUATOR and type(below) is not Functionalize:
            below = below.parent
        outer = below if type(below) is Functionalize else None
        self.scope: Scope = Scope(None if outer is None else outer.scope)
        self._made: dict[int, tuple[weakref.ref[object], Scope]] = outer._made if outer else {}
        """By its `id`, each plain array that was made within the outermost transform."""
        parent.entry, parent.scope = self, self.scope

    def close(self) -> None:
        """Let the tracers be plain values from now on."""
        self.parent.entry = None

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        primitive = op.primitive
        if primitive.is_fresh:
            result = self.parent.process(op, args, options)
            if type(result) is Tracer:
                result.created_in = self.scope
                return result
            return self._noted(primitive, args, options, result)
        if primitive.writes:
            return self._write(op, args, options)
        if op is IS_LOCAL:
            return self._scope_of(args[0]) is not None
        if primitive.family is not _QUERY:
            return self._noted(primitive, args, options, self.parent.process(op, args, options))
        if primitive.traits.escape is Escape.ARRAY:
            pin(args[0])
        return self.parent.process(op, args, options)

    def _scope_of(self, x: Argument) -> Scope | None:
        if type(x) is Tracer:
            return x.created_in  # type: ignore[no-any-return]
        made = self._made.get(id(x))
        return made[1] if made is not None and made[0]() is x else None

    def _set_scope(self, x: Argument, scope: Scope | None) -> None:
        if type(x) is Tracer:
            x.created_in = scope
        elif scope is not None and is_handle(x):
            self._made[id(x)] = weakref.ref(x), scope

    def _is_ours(self, x: Argument) -> bool:
        return type(x) is Tracer and x.interpreter is self.parent

    def _noted(self, primitive: Primitive, args: Args, options: Options, result: Argument) -> Argument:
        """Note where each part of a result was made, and whose memory it may share."""
        aliasing = primitive.aliasing(args, options)
        if not aliasing and type(result) is Tracer and result.interpreter is self.parent:
            return result
        scope = self._scope_of(args[0]) if aliasing > POSSIBLE else self.scope
        is_several = isinstance(result, (tuple, list))
        sources = (
            arrays_in(args)[: None if is_several or primitive.traits.nests else 1]
            if aliasing is POSSIBLE
            else ()
        )
        is_shared = not all(self._is_ours(pin(x)) and not x.is_shared for x in sources) if sources else False
        for part in result if is_several else (result,):
            if not (sources and any(part is x for x in sources)):
                self._set_scope(part, scope)
            if aliasing and self._is_ours(part):
                if aliasing is POSSIBLE:
                    part.is_shared = is_shared
                elif self._is_ours(base := args[0]):
                    part.is_shared, part.buffer, part.is_owner = base.is_shared, base.buffer, False
                else:
                    part.is_shared = True
        return result

    def _write(self, op: Operation, args: Args, options: Options) -> Argument:
        target, scope = args[0], self._scope_of(args[0])
        is_followed = False
        for x in (*args, *args[1]) if type(args[1]) in (tuple, list) else args:
            if type(x) is Tracer and x.interpreter is self.parent and x.payload is not None:
                is_followed = True
        if scope is ARGUMENT:
            raise ValueError(self._refusals.of_argument)
        if (is_followed or self._refusals.is_sealed) and not self.scope.encloses(scope):
            raise ValueError(self._refusals.of_outside)
        if is_followed or self._is_ours(target):
            outcome = self._written_anew(op, args, options)
        else:  # which is the business of an outer transform, or a true write
            outcome = self.parent.process(op, args, options)
            outcome = outcome.value if self._is_ours(outcome) else outcome
        if outcome is not target:
            self._set_scope(outcome, scope)
        return outcome

    def _written_anew(self, op: Operation, args: Args, options: Options) -> Tracer:
        ctx: Context = op.ctx
        target, key, source = args[:3]
        is_whole = op.primitive is SETITEM and len(key) == 1 and key[0] is ...
        if is_whole and self._is_ours(source) and _can_replace(ctx.traced, target, source):
            return source.with_value(pin(source).value)  # type: ignore[no-any-return]
        if not (ctx.has_views or self.scope.outer):  # the library's own write gives a new array
            return self.parent.process(op, args, options)  # type: ignore[no-any-return]
        is_ours = self._is_ours(target)
        if not is_ours or target.buffer is None or target.buffer.is_pinned or not target.is_owner:
            copy = ctx.traced.ops.copy(ctx.traced.box(target.value if is_ours else target))
            target = target.with_value(copy) if is_ours else Tracer(self.parent, copy)
            target.buffer, target.is_owner = Buffer(math.prod(target.shape)), True
        outcome: Tracer = self.parent.process(op, (target, *args[1:]), options)
        if outcome.buffer is None:
            outcome.buffer, outcome.is_owner, target.is_owner = target.buffer, True, False
            outcome.strides = getattr(target, "strides", None)
        return outcome


def _can_replace(ctx: Context, target: Argument, source: Tracer) -> bool:
    """Return whether a tracer can simply stand in for an array to all of which it is assigned."""
    if source.shape != target.shape or source.is_shared:
        return False
    if source.buffer is not None and not source.is_owner:  # which would keep all of that alive
        return False
    if target.ndim < 2 or not ctx.has_strides:
        return True
    strides = strides_in(ctx, target)  # the memory order decides whether a later reshape is a view
    if strides == strides_in(ctx, source):
        return True
    axes = sorted(range(target.ndim), key=lambda axis: abs(strides[axis]))
    is_part = not is_dense([target.shape[i] for i in axes], [abs(strides[i]) for i in axes])
    return is_part  # whose values go on into its base
