"""How an interpreter takes its own tracers out of an operation's arguments, or out of an `Array`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from .._core.array import Array, same_kind, wrap
from .._core.binding import outlived
from .._core.context import Context
from .._core.emulated import current
from .._core.interpreters import (
    EVALUATOR,
    Interpreter,
    Operation,
    Tracer,
    lineage,
    run_under,
    tracer_error,
)
from .._core.moves import TRANSFER
from .._core.placement import context_of
from .._rules.declaring import Kernel
from .._rules.traits import Args, Argument, Options
from .functionalize import is_handle, pin

Operand: TypeAlias = tuple[int, int | None, Tracer]
"""An interpreter's tracer in a call, after its position and its place within a sequence."""
Operands: TypeAlias = list[Operand]


def opened(owner: Interpreter, args: Args, options: Options) -> tuple[list[Argument], Options, Operands]:
    """Return the arguments and the options as the parent takes them, and the tracers that were there."""
    values = [*args]
    ours: Operands = []
    for i, x in enumerate(args):
        if (cls := type(x)) is Tracer:
            if x.interpreter is owner:
                values[i] = x.value
                ours.append((i, None, x))
        elif (cls is tuple or cls is list) and Tracer in map(type, x):
            values[i], _, parts = opened(owner, x, {})
            values[i] = cls(values[i])
            ours += [(i, place, part) for place, _, part in parts]
    if options and Tracer in map(type, options.values()):
        given, _, parts = opened(owner, [*options.values()], {})
        options = dict(zip(options, given, strict=True))
        ours += [(len(args) + i, None, part) for i, _, part in parts]
    return values, options, ours


def is_moving_in(owner: Interpreter, x: Argument) -> bool:
    """Return whether an argument is an interpreter's tracer, and no constant."""
    return type(x) is Tracer and x.interpreter is owner and x.payload is not None


def context_of_result(op: Operation, args: Args) -> Context:
    """Return the plain context of what an operation gives."""
    return context_of(args[1]) if op.primitive is TRANSFER else op.ctx


def as_array(x: Argument, ctx: Context) -> Argument:
    """Return an argument with an `Array` for each handle in it."""
    if type(x) is list or type(x) is tuple:
        return type(x)([as_array(part, ctx) for part in x])
    return wrap(x, ctx.traced if type(x) is Tracer else ctx) if is_handle(x) else x


def below(owner: Interpreter, function: Callable[..., Argument], /, *args: Argument) -> Argument:
    """Call a function whose operations only the interpreters under this one see."""
    return run_under(None if owner.parent is EVALUATOR else owner.parent, function, *args)


def expanded(composite: Kernel, op: Operation, args: Args, options: Options) -> Argument:
    """Compute a primitive by a composite, which may decline with NotImplemented."""
    ctx = op.ctx.traced

    def lifted(x: Argument) -> Argument:
        return [*map(lifted, x)] if type(x) is list else wrap(x, ctx) if is_handle(x) else x

    def as_handle(x: Argument) -> Argument:
        if type(x) is not Array:
            return tuple(map(as_handle, x))
        handle = current(x._native)
        is_operand = any(handle is one for one in args) and not op.primitive.writes
        return ctx.ops.copy(handle) if is_operand else handle

    result = composite(*map(lifted, args), **{name: lifted(x) for name, x in options.items()})
    return result if result is NotImplemented else as_handle(result)


def lowered(x: Array, owner: Interpreter | None) -> tuple[Array, Tracer | None]:
    """Return an array as it is below an interpreter, and its tracer for it, if it has one.

    Without one, it only opens the tracers that have ended or are constants.
    """
    if not x._ctx.is_traced:
        return x, None
    ctx, handle, ours = x._ctx.plain, current(x._native), None
    while type(handle) is Tracer:
        its = handle.interpreter
        if its is owner:
            ours = handle
        elif its.entry is None:
            handle = outlived(handle, ctx)
            continue
        elif owner is not None and its in lineage(owner):
            break
        elif handle.payload is not None:
            if owner is None:
                break
            raise tracer_error("a transform got values")
        handle = pin(handle).value
    return wrap(handle, ctx.traced if type(handle) is Tracer else ctx, same_kind(x)), ours
