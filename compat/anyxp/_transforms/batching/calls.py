"""One operation on a batch, as its rule sees it. A batched value has the axis of its examples in front."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from ..._core.context import Context
from ..._core.interpreters import EVALUATOR, Interpreter, Operation, Tracer
from ..._rules.declaring import PRIMITIVES, Handle, Kernel, Primitive
from ..._rules.primitives import Primitives
from ..._rules.traits import Argument
from ..functionalize import is_handle

ALL = slice(None)
Shape: TypeAlias = tuple[int, ...]

RULES: dict[Primitive, Kernel] = {}
"""For the primitives that the rule of their family does not serve.

A rule takes a `Call` and the primitive's arguments, and returns the results of all examples, stacked.
"""


def rule(names: str) -> Callable[[Kernel], Kernel]:
    """Return the decorator that gives these primitives a rule."""

    def declare(function: Kernel) -> Kernel:
        RULES.update(dict.fromkeys([PRIMITIVES[name] for name in names.split()], function))
        return function

    return declare


class Call:
    """Among the arguments only the batched ones are still this batch's tracers."""

    __slots__ = ("ctx", "op", "ops", "owner", "size")

    def __init__(self, owner: Interpreter, size: int, op: Operation) -> None:
        self.owner, self.size, self.op = owner, size, op
        self.ctx: Context = op.ctx
        self.ops: Primitives = op.ctx.plain_ops if owner.parent is EVALUATOR else op.ctx.traced.ops

    def run(self, *args: Argument, **options: Argument) -> Argument:
        """Do the same operation on other arguments."""
        return self.owner.parent.process(self.op, args, options)

    def is_batched(self, x: Argument) -> bool:
        """Return whether an argument differs by example."""
        return type(x) is Tracer and x.interpreter is self.owner

    def aligned(self, x: Argument, ndim: int) -> Argument:
        """Return an operand that broadcasts against examples with so many axes."""
        if not self.is_batched(x):
            return x
        return x.value if x.ndim >= ndim else self.ops.getitem(x.value, (ALL, *[None] * (ndim - x.ndim)))

    def stacked(self, x: Argument, shape: Shape | None = None) -> Argument:
        """Return an argument with an axis of examples, each of this shape or its own, in every array."""
        if type(x) is list:
            return [self.stacked(part) for part in x]
        if not is_handle(x):
            return x
        shape = tuple(x.shape if shape is None else shape)
        if self.is_batched(x) and tuple(x.shape) == shape:
            return x.value
        return self.ops.broadcast_to(self.ctx.traced.box(self.aligned(x, len(shape))), (self.size, *shape))

    def shaped(self, x: Handle, shape: Shape) -> Handle:
        """Return a batch whose examples have another shape."""
        return self.ops.reshape(x, (self.size, *shape))

    def numbers(self, like: Argument) -> Handle:
        """Return the numbers of the examples, in the dtype of an index array."""
        return self.ops.arange(0, self.size, 1, dtype=like.dtype, device=self.ctx.place)
