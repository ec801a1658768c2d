"""From a call of a kernel to the interpreter that must process it."""

from __future__ import annotations

from types import EllipsisType, NoneType

from .._rules.declaring import Kernel
from .._rules.traits import Args, Argument, Family, Options
from .emulated import EmulatedView, current
from .interpreters import (
    EVALUATOR,
    Interpreter,
    Operation,
    Tracer,
    VmapError,
    cannot_replay,
    lineage,
    stack,
    tracer_error,
)

CONSTANTS = frozenset((int, float, bool, slice, str, NoneType, EllipsisType))


def bind_plain(op: Operation) -> Kernel:
    """Return the function that hands an operation on a backend's own arrays to this thread's stack."""
    normalize, ctx = op.primitive.normalize, op.ctx

    def call(*args: Argument, **options: Argument) -> Argument:
        given: Args = args
        if ctx.takes_emulated_views:
            given, options = [*map(current, args)], {name: current(x) for name, x in options.items()}
        if normalize is not None:
            given, options = normalize(given, options)
        return (stack.top or EVALUATOR).process(op, given, options)

    return call


def bind_traced(op: Operation) -> Kernel:
    """Like `bind_plain`, for operands that may be tracers."""
    primitive, native = op.primitive, op.ctx.array_type
    normalize, (positional, defaults) = primitive.normalize, primitive.parameters

    def call(*args: Argument, **options: Argument) -> Argument:
        given: Args = args
        top = stack.top or EVALUATOR
        for x in (*args, *options.values()) if options else args:
            if type(x) is Tracer:
                if x.interpreter.entry is top:
                    continue
            elif (
                type(x) in CONSTANTS
                or type(x) is native
                or (type(x) is tuple and CONSTANTS.issuperset(map(type, x)))
            ):
                continue
            top, given, options = _resolved(op, top, args, options)
            break
        if normalize is not None:
            given, options = normalize(given, options)
        return top.process(op, given, options)

    # A new array from one interpreter's tracers is that one's business alone. These usual calls go straight
    # to it, which spares them a third of their time.

    def call_with_one(x: Argument, **options: Argument) -> Argument:
        if type(x) is Tracer and (owner := x.interpreter).entry is (stack.top or EVALUATOR):
            return owner.process(op, (x,), defaults | options if options else defaults)
        return call(x, **options)

    def call_with_two(x: Argument, y: Argument) -> Argument:
        first, other = (x, y) if type(x) is Tracer else (y, x)
        if type(first) is Tracer and (owner := first.interpreter).entry is (stack.top or EVALUATOR):
            cls = type(other)
            if other.interpreter is owner if cls is Tracer else cls is native or cls is float:
                return owner.process(op, (x, y), defaults)
        has_view = isinstance(x, EmulatedView) or isinstance(y, EmulatedView)
        return call_with_two(current(x), current(y)) if has_view else call(x, y)

    if not primitive.is_fresh:
        return call
    if primitive.arity == 2 or primitive.takes_just_two:
        return call_with_two
    is_reduction = primitive.family is Family.REDUCTION and len(positional) == 1
    return call_with_one if primitive.arity or is_reduction else call


def _resolved(
    op: Operation, top: Interpreter, args: Args, options: Options
) -> tuple[Interpreter, Args, Options]:
    """Return where an operation enters, and its arguments without views or tracers that are no longer any.

    A thread that a transformed function has started has no stack of its own, so it uses that of the tracers.
    """
    entries: list[Interpreter] = []
    args = [_resolve(x, op, top, entries) for x in args]
    options = options and {name: _resolve(x, op, top, entries) for name, x in options.items()}
    if entries.count(top) == len(entries) or {*lineage(top)}.issuperset(entries):
        return top, args, options
    innermost = max(entries, key=lambda entry: len([*lineage(entry)]))
    if not {*lineage(innermost)}.issuperset(entries):
        raise tracer_error(f"{op.primitive.name}() got values")
    cannot_replay("it uses a value that another thread differentiates")
    return innermost, args, options


def _resolve(x: Argument, op: Operation, top: Interpreter, entries: list[Interpreter]) -> Argument:
    if type(x) is tuple or type(x) is list:
        return type(x)([_resolve(part, op, top, entries) for part in x])
    x = x.current() if isinstance(x, EmulatedView) else x
    while type(x) is Tracer:
        entry = x.interpreter.entry
        if entry is None:
            x = outlived(x, op.ctx)
        elif entry is not top and x.payload is None and top is not EVALUATOR and entry not in lineage(top):
            x = op.ctx.traced.box(x.value)  # a constant of another thread
            x = x if type(x) is Tracer else op.ctx.ops.copy(x)
        else:
            entries.append(entry)
            break
    return x


def outlived(x: Tracer, ctx: Argument) -> Argument:
    """Return the value of a tracer whose interpreter has ended. A pullback may still need its memory."""
    if x.is_batched:
        raise VmapError(
            "a value that differs by example is used after its vmap() has ended. Return it instead."
        )
    if not x.is_shared:
        value = ctx.traced.box(x.value)
        x.value, x.is_shared = ctx.traced.ops.copy(value) if ctx.has_views else value, True
    return ctx.traced.box(x.value)
