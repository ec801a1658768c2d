"""The stack of interpreters, which is the one way to intercept an operation.

Each thread has its own. While it is empty, a context calls its backend's kernels directly.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from anyxp_devices import notify_watchers, watchers

from .._rules.declaring import Kernel, Primitive
from .._rules.traits import DESCRIBES, Args, Argument, Options

R = TypeVar("R")
new = object.__new__


class Operation:
    """A primitive, with the kernel that computes it in a device's plain context."""

    __slots__ = ("ctx", "kernel", "primitive")

    def __init__(self, primitive: Primitive, kernel: Kernel, ctx: Any) -> None:
        self.primitive, self.kernel, self.ctx = primitive, kernel, ctx


class Interpreter:
    """It gives operations a meaning, in terms of those that it hands to its parent."""

    entry: Interpreter | None = None
    """Where operations on its tracers enter the stack: here or further up. It is None once it has ended."""

    scope: object = None
    """Where its tracers count as made."""

    def __init__(self, parent: Interpreter) -> None:
        self.parent = parent

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        """Return the result of an operation, whose arguments are in their normal form."""
        return self.parent.process(op, args, options)


class _Evaluator(Interpreter):
    """The bottom of every stack."""

    def __init__(self) -> None:
        pass

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        return op.kernel(*args, **options) if options else op.kernel(*args)


EVALUATOR = _Evaluator()


def lineage(interpreter: Interpreter) -> Iterator[Interpreter]:
    """Yield an interpreter and those below it, without the evaluator."""
    while interpreter is not EVALUATOR:
        yield interpreter
        interpreter = interpreter.parent


class _Stack(threading.local):
    top: Interpreter | None = None


stack = _Stack()
running: list[None] = []
"""It is empty while all stacks are. `running and stack.top` so spares plain code the slower look-up."""
unsized: set[int] = set()
"""It is empty unless some record holds an array whose lengths depend on the values."""


def run_under(top: Interpreter | None, function: Callable[..., R], /, *args: object, **options: object) -> R:
    """Call a function with an interpreter, or none, at the top of this thread's stack."""
    before = stack.top
    running.append(None)
    try:
        stack.top = top
        if watchers:
            notify_watchers()
        return function(*args, **options)
    finally:
        stack.top = before
        running.pop()


class Tracer:
    """What an `Array` holds for a value that an interpreter follows. Only that interpreter opens it."""

    __slots__ = (
        *("interpreter", "value", "payload", "dtype", "ndim", "shape"),
        *("created_in", "is_shared", "buffer", "is_owner", "strides", "__weakref__"),
    )

    interpreter: Interpreter
    value: Argument
    """A backend's array, or the tracer of an interpreter further down."""
    payload: Any
    """What the interpreter keeps beside the value, such as its node on a tape. It is None for a constant."""
    dtype: Any
    ndim: int
    shape: tuple[int, ...]
    # The rest is about its memory, and `functionalize.py` keeps it.
    created_in: Any
    is_shared: bool
    """Whether a write to a plain array can change it."""
    buffer: Any
    is_owner: bool
    """Whether it is its buffer, and not a view of it. It is set only where there is a buffer."""
    strides: Any
    """They are set when they are first asked for."""

    def __init__(self, interpreter: Interpreter, value: Argument, payload: object = None) -> None:
        self.interpreter, self.value, self.payload = interpreter, value, payload
        self.dtype, self.shape, self.ndim = value.dtype, value.shape, value.ndim
        if unsized:
            ask(READS_LENGTHS, value)
        self.created_in, self.is_shared, self.buffer = interpreter.scope, False, None

    def with_value(self, value: Argument) -> Tracer:
        """Return a tracer that stands for the same, with a copy of its value."""
        other = Tracer(self.interpreter, value, self.payload)
        other.shape, other.ndim = self.shape, self.ndim
        return other

    @property
    def is_batched(self) -> bool:
        """Whether its value has an axis of examples in front."""
        return self.value.ndim > self.ndim  # type: ignore[no-any-return]

    @property
    def device(self) -> Any:
        """The library's own, as the definitions of primitives ask for it."""
        return getattr(self.value, "device", None)


def innermost(x: Argument) -> Argument:
    """Return the backend's array within all tracers. It has an axis for each batch among them."""
    while type(x) is Tracer:
        x = x.value
    return x


class VmapError(TypeError):
    """What `vmap` cannot do for all examples at once."""


def tracer_error(cause: str) -> ValueError:
    """Return the error for tracers that have no stack in common."""
    return ValueError(
        f"{cause} from two separate differentiations, of which one runs in another thread. Nest them in "
        "one thread, or if no gradient is to pass, use xp.stop_gradient(x)."
    )


# What the rest of anyxp asks or tells the stack. The kernel gives the answer if no interpreter does.

IS_RECORDING, IS_LOCAL, SIDE_EFFECT, REBOUND, DRAW, IS_UNSIZED, READS_LENGTHS, ASSUMES, EACH_TIME = (
    Operation(Primitive(name, DESCRIBES), lambda *_: False, None)
    for name in (
        "is_recording",
        "is_local",
        "side_effect",
        "rebound",
        "draw",
        "is_unsized",
        "reads_lengths",
        "assumes",
        "each_time",
    )
)


def ask(query: Operation, *args: Argument) -> bool:
    """Return the answer of this thread's interpreters."""
    return bool(running and (top := stack.top) and top.process(query, args, {}))


def is_recording() -> bool:
    """Return whether this thread's operations are being recorded for a replay."""
    return bool(running) and ask(IS_RECORDING)


def cannot_replay(reason: str) -> None:
    """Tell any recorder of something that a replay would not repeat."""
    if running:
        ask(SIDE_EFFECT, reason)
