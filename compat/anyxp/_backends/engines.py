"""What a record of operations is made of, and what a backend may do to replay one quickly."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._rules.declaring import Kernel, Primitive

POINTWISE = ("cast", "clip", "copy", "where")
"""With the elementwise primitives, those whose every element depends on the operands' at that place."""


class Value:
    """An array in a record, without its elements."""

    __slots__ = ("_root", "constant", "dtype", "is_shared", "is_written", "shape", "strides")

    def __init__(self, native: Any, base: Value | None = None) -> None:
        self.shape, self.dtype = native.shape, native.dtype
        self.strides: Any = getattr(native, "strides", None)
        self._root: Value | None = base and (base._root or base)
        self.is_shared = self.is_written = False
        """Of a root: whether its memory may be that of any other shared root, and whether it changes."""
        self.constant: Any = None

    @property
    def root(self) -> Value:
        """The value that this one may be a view of, or else itself."""
        return self._root or self

    @property
    def memory(self) -> Value | None:
        """Two values can overlap only if this is the same for both."""
        root = self._root or self
        return None if root.is_shared else root

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def is_in_row_order(self) -> bool:
        """Whether its axes lie in memory in their own order, with or without gaps."""
        steps = [abs(step) for step, length in zip(self.strides, self.shape, strict=True) if length > 1]
        return steps == sorted(steps, reverse=True)


def new_value(shape: tuple[int, ...], dtype: Any, strides: Any = None, base: Value | None = None) -> Value:
    """Return a value that no recording has seen. Without strides, it is taken to be in C order."""
    strides = strides or tuple([dtype.itemsize * math.prod(shape[i + 1 :]) for i in range(len(shape))])
    return Value(SimpleNamespace(shape=shape, dtype=dtype, strides=strides), base)


class Operation:
    """One call of a kernel. Its arguments hold a `Value` for each array, also within a list or a tuple."""

    __slots__ = (
        "args",
        "ctx",
        "errors",
        "is_several",
        "kernel",
        "operands",
        "options",
        "results",
        "row",
        "writes",
    )

    def __init__(
        self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: Any, operands: Sequence[Value]
    ) -> None:
        self.ctx, self.row, self.kernel = ctx, row, kernel
        self.args, self.options = args, options
        self.operands = operands
        self.results: tuple[Value, ...] = ()
        self.errors: tuple[tuple[str, str], ...] = ()
        """The settings of `errstate` that the function itself had made, and those of its caller that act."""
        self.is_several = self.writes = False
        """Whether the kernel returns a sequence, and whether it changes its first operand's memory."""

    def derived(
        self, row: Primitive, kernel: Kernel, args: list[Any], result: Value | None, options: Any = None
    ) -> Operation:
        """Return an operation that does part of this one. One without a result writes in place."""
        operands = [x for x in args if type(x) is Value]
        operation = Operation(self.ctx, row, kernel, args, options or {}, operands)
        operation.errors, operation.results = self.errors, () if result is None else (result,)
        if result is None:
            operation.writes = operands[0].root.is_written = True
        return operation

    @property
    def is_pointwise(self) -> bool:
        """Whether it computes element by element, into new memory or in place."""
        return (self.row.arity > 0 and self.row.name not in ("real", "imag")) or self.row.name in POINTWISE

    @property
    def has_index_arrays(self) -> bool:
        """For `getitem` and `setitem`."""
        key = self.args[1]
        return type(key) is Value or (type(key) is tuple and any(type(part) is Value for part in key))

    @property
    def shifts(self) -> dict[int, int]:
        """For `roll`: how far it moves along each axis. It is empty if that flattens the array."""
        ndim, shift, axis = len(self.args[0].shape), self.args[1], self.options.get("axis")
        if axis is None:
            return {0: shift} if ndim == 1 and type(shift) is int else {}
        found: dict[int, int] = {}
        for i, distance in np.broadcast(axis, shift):
            found[int(i) % ndim] = found.get(int(i) % ndim, 0) + int(distance)
        return found

    @property
    def may_raise(self) -> bool:
        """Whether some values could make it fail, where those of the recording did not."""
        name = self.row.name
        if self.errors and name not in _WITHOUT_ARITHMETIC and any(how in ACTING for _, how in self.errors):
            return True
        if name in ("getitem", "setitem"):
            return self.has_index_arrays
        if name == "pow":
            return type(self.args[1]) is Value and self.ctx.dtypes[self.args[1].dtype].kind == "i"
        return name in _CHECKING or name.startswith(("eig", "svd"))


ACTING = ("raise", "call", "print", "log")
"""The settings of `errstate` under which a floating-point error does more than warn."""
_WITHOUT_ARITHMETIC = ("getitem", "reshape", "permute_dims", "expand_dims", "squeeze", "broadcast_to")
_CHECKING = frozenset(
    """checked cholesky combine_at composite expm foreign index inv materialize matrix_norm matrix_power pinv
    put_along_axis solve solve_triangular take take_along_axis transfer while_loop""".split()
)


def filled(template: Any, value_of: Callable[[Value], Any]) -> Any:
    """Return an argument with something else in the place of each `Value`."""
    if type(template) is Value:
        return value_of(template)
    if type(template) is tuple or type(template) is list:
        return type(template)([value_of(x) if type(x) is Value else x for x in template])
    return template


def called(operation: Operation, value_of: Callable[[Value], Any]) -> Any:
    """Run an operation on the arrays that its values stand for."""
    options = {name: filled(x, value_of) for name, x in operation.options.items()}
    return operation.kernel(*[filled(x, value_of) for x in operation.args], **options)


def frozen(x: Any) -> Any:
    """Return a key that tells apart all constants that can give different results, as 2 and 2.0 do."""
    cls = type(x)
    if cls is int or cls is Value or x is None:
        return x
    if cls is slice:
        return cls, x.start, x.stop, x.step
    if cls is tuple or cls is list:
        return cls, *map(frozen, x)
    if cls.__hash__ is None:
        return cls, id(x)
    return cls, repr(x) if isinstance(x, (float, complex)) or hasattr(x, "imag") else x


class Run:
    """Operations that an engine does as one. It takes the `inputs`, and returns the `outputs`."""

    def __init__(self, lead: tuple[int, ...]) -> None:
        self.operations: list[Operation] = []
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.lead = lead
        """The leading lengths that all its values have. Any part of those axes can be computed alone."""
        self.end: Operation | None = None
        """The last operation, if it is a write to outside memory or a reduction across the leading axes."""

    def values(self) -> Iterator[Value]:
        """Yield what the operations make."""
        return (value for operation in self.operations for value in operation.results)

    def outline(self) -> Hashable:
        """Return a key that is the same for runs that do the same to inputs of the same form."""
        names = {x: (i, x.shape, x.dtype, x.strides) for i, x in enumerate([*self.inputs, *self.values()])}

        def named(x: Any) -> Any:
            return frozen(filled(x, lambda value: (Value, names[value][0])))

        lines = [
            (one.kernel, one.writes, *map(named, one.args), *[(k, named(x)) for k, x in one.options.items()])
            for one in self.operations
        ]
        return self.lead, self.end is None, *names.values(), *lines, *[names[x] for x in self.outputs]

    def plainly(self, *inputs: Any) -> list[Any]:
        """Do the operations one by one."""
        found = dict(zip(self.inputs, inputs, strict=True))
        for operation in self.operations:
            result = called(operation, found.__getitem__)
            found.update(zip(operation.results, result if operation.is_several else [result], strict=False))
        return [found[value] for value in self.outputs]


class Batched(NamedTuple):
    """A record in which the turns of loops are done together."""

    operations: list[Operation]
    loops: list[list[str]]
    """For each, the names of the operations that its batches do."""
    holds: Callable[[Sequence[Any]], bool]
    """Whether it is right for a call with these inputs."""


class Engine:
    """A plain replay, which every other engine falls back on."""

    name = "replayed call by call"

    least_size: float = math.inf
    """The number of elements from which a run pays."""
    longest_run = 10_000
    works_by_rows = False
    """Whether a run can hold reductions, and end with a write."""
    takes_all = False
    """Whether a run is any stretch of operations that the engine `takes`, and not just pointwise ones."""

    def __init__(self, ops: Any) -> None:
        self.ops = ops

    def signature(self, x: Any) -> Hashable:
        """Return all of an array that a record depends on, or None if it must not be recorded."""
        if self.ops.tracks_gradient(x) or math.isnan(sum(x.shape)):
            return None
        layout = self.ops.layout(x)
        return tuple(x.shape), x.dtype, layout and tuple(layout[0])

    def takes(self, operation: Operation) -> bool:
        """Return whether an operation can be part of a run."""
        return False

    def fused(self, run: Run) -> Kernel:
        """Return the function that does a run."""
        return run.plainly

    def how(self, fused: Kernel) -> str:
        """Return what `explain` says of such a function."""
        return self.name

    def expanded(self, operation: Operation) -> list[Operation] | None:
        """Return operations that do the same as one and suit runs better, or None."""
        return None

    def batched(
        self, operations: list[Operation], inputs: Sequence[Value], results: Sequence[Value]
    ) -> Batched | None:
        """Return a record with fewer calls for its loops, or None. It may hold dead code."""
        return None

    def contraction(self, product: Operation, total: Operation) -> Kernel | None:
        """Return a function of a product's two operands that gives its sum, if that is quicker."""
        return None

    def quick(self, operation: Operation, spare: Value | None) -> tuple[Kernel, Sequence[Any]]:
        """Return a kernel and its arguments for an operation. They may overwrite a spare operand."""
        return operation.kernel, operation.args
