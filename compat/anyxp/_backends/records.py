"""What a record of operations is made of. `jit` builds one, and a backend's engine reads it."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

from .._rules.declaring import Kernel, Primitive
from .._rules.traits import Args, Argument, Family, Options

Errstate: TypeAlias = tuple[tuple[str, object], ...]
ACTING = ("raise", "call", "print", "log")
"""The settings of `errstate` under which a floating-point error does more than warn."""
NO_OPTIONS: Options = {}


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

    def alike(self, base: Value | None = None, constant: Any = None) -> Value:
        """Return another value of this form."""
        made = Value(self, base)
        made.constant = constant
        return made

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


@dataclass(eq=False, slots=True)
class Node:
    """One call of a kernel. Once it is in a record, it never changes."""

    ctx: Any
    primitive: Primitive
    kernel: Kernel
    args: Args
    """In their normal form, with a `Value` for each array, also within a list or a tuple."""
    options: Options
    operands: Sequence[Value]
    """Those values, in order."""
    results: tuple[Value, ...] = ()
    errstate: Errstate = ()
    """The settings that the function itself had made, and those of its caller that act."""
    writes: bool = False
    """Whether it changes its first operand's memory."""
    is_several: bool = False
    """Whether the kernel returns a sequence."""
    group: FusionGroup | None = None
    """The nodes that it does as one, if it is fused."""

    def calling(self, kernel: Kernel, args: Args, options: Options | None = None) -> Node:
        """Return a node that gives the same results by another call."""
        options = self.options if options is None else options
        return Node(
            self.ctx,
            self.primitive,
            kernel,
            args,
            options,
            self.operands,
            self.results,
            self.errstate,
            self.writes,
            self.is_several,
        )

    def values(self) -> Iterable[Value]:
        """Return all that it makes, within its group too."""
        return self.group.values() if self.group else self.results

    def renamed(self, value_of: Callable[[Value], Value]) -> Node:
        """Return the same call on other values."""
        options = self.options and {name: filled(x, value_of) for name, x in self.options.items()}
        node = self.calling(self.kernel, [filled(x, value_of) for x in self.args], options)
        node.operands, node.results = [*map(value_of, self.operands)], (*map(value_of, self.results),)
        return node

    def derived(
        self,
        primitive: Primitive,
        kernel: Kernel,
        args: Args,
        result: Value | None,
        options: Options | None = None,
    ) -> Node:
        """Return a node that does part of this one. One without a result writes in place."""
        operands, results = [x for x in args if type(x) is Value], () if result is None else (result,)
        if result is None:
            operands[0].root.is_written = True
        return Node(
            self.ctx,
            primitive,
            kernel,
            args,
            options or NO_OPTIONS,
            operands,
            results,
            self.errstate,
            not results,
        )

    @property
    def is_pointwise(self) -> bool:
        """Whether it computes element by element, into new memory or in place."""
        return self.primitive.is_pointwise

    @property
    def may_raise(self) -> bool:
        """Whether some values could make it fail, where those of the recording did not."""
        primitive = self.primitive
        if (
            self.errstate
            and primitive.family is not Family.VIEW
            and any(how in ACTING for _, how in self.errstate)
        ):
            return True
        return primitive.traits.raises is not False and primitive.may_raise(self.args, self.ctx.dtypes)


def filled(template: Argument, value_of: Callable[[Value], object]) -> Argument:
    """Return an argument with something else in the place of each `Value`."""
    if type(template) is Value:
        return value_of(template)
    if type(template) is tuple or type(template) is list:
        return type(template)([value_of(x) if type(x) is Value else x for x in template])
    return template


def called(node: Node, value_of: Callable[[Value], object]) -> Argument:
    """Run a node on the arrays that its values stand for."""
    options = {name: filled(x, value_of) for name, x in node.options.items()}
    return node.kernel(*[filled(x, value_of) for x in node.args], **options)


def frozen(x: Argument) -> object:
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


@dataclass(eq=False)
class FusionGroup:
    """Nodes that an engine does as one. It takes the `inputs`, and returns the `outputs`."""

    leading_shape: tuple[int, ...]
    """The leading lengths that all its values have. Any part of those axes can be computed alone."""
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    end: Node | None = None
    """The last node, if it is a write to outside memory or a reduction across the leading axes."""

    def __post_init__(self) -> None:
        self.shape, self.inside = self.leading_shape, {*self.values()}
        """That of the array with which it began, and all that it makes."""

    def add(self, node: Node) -> None:
        """Append a node."""
        self.nodes.append(node)
        self.inside.update(node.results)

    def connect(self, needed: set[Value]) -> None:
        """Find its inputs, and its outputs among the values that are needed after it."""
        self.outputs = [x for x in self.values() if x in needed]
        self.inputs = [*dict.fromkeys(x for one in self.nodes for x in one.operands if x not in self.inside)]

    def values(self) -> Iterator[Value]:
        """Yield what the nodes make."""
        return (value for node in self.nodes for value in node.results)

    def cache_key(self, anywhere: bool = False) -> Hashable:
        """Return a key that is the same for groups that do the same to inputs of the same form.

        With `anywhere`, it does not matter to which part of an array they assign at their end.
        """
        names = {x: (i, x.shape, x.dtype, x.strides) for i, x in enumerate([*self.inputs, *self.values()])}

        def named(x: Argument) -> object:
            if type(x) is Value:
                return Value, names[x][0]
            return frozen(filled(x, lambda value: (Value, names[value][0])))

        lines = [
            (one.kernel, one.writes, *map(named, one.args), *[(k, named(x)) for k, x in one.options.items()])
            for one in self.nodes
        ]
        if anywhere and self.nodes[-1].primitive.name == "setitem":
            lines[-1] = (named(self.nodes[-1].args[2]),)
        return (
            self.leading_shape,
            self.end is None,
            *names.values(),
            *lines,
            *[names[x] for x in self.outputs],
        )

    def plainly(self, *inputs: Any) -> list[Any]:
        """Do the nodes one by one."""
        found = dict(zip(self.inputs, inputs, strict=True))
        for node in self.nodes:
            result = called(node, found.__getitem__)
            found.update(zip(node.results, result if node.is_several else [result], strict=False))
        return [found[value] for value in self.outputs]


@dataclass(eq=False)
class Loop:
    """The kernel of a `while_loop`. It takes the state, and then the other inputs of `test` and `step`."""

    run: Kernel
    test: Record
    step: Record

    def __call__(self, *args: Argument) -> Argument:
        return self.run(*args)


class Record(NamedTuple):
    """What a function does, from the arrays of `inputs` to those of `results`."""

    inputs: Sequence[Value]
    nodes: list[Node]
    results: Sequence[Value]
    is_part: bool = False
    """Whether it is one of many, into which a long record is cut."""

    def unfused(self) -> Iterator[Node]:
        """Yield the nodes, with its parts in the place of each that is fused."""
        for node in self.nodes:
            yield from node.group.nodes if node.group else (node,)

    def written(self) -> set[Value | None]:
        """Return the memory that some node writes to."""
        return {node.operands[0].memory for node in self.unfused() if node.writes}

    def guarded(self) -> set[Value | None]:
        """Return the memory that is written to or returned, which no other value may come to share."""
        return self.written() | {value.memory for value in self.results}

    def __str__(self) -> str:
        numbers: dict[Value, int] = {}

        def text(x: Argument) -> str:
            if type(x) is Value:
                return f"{'v' if x.constant is None else 'c'}{numbers.setdefault(x, len(numbers))}"
            if type(x) is slice:
                return ":".join(
                    ["" if n is None else str(n) for n in (x.start, x.stop, x.step)]
                ).removesuffix(":")
            return f"[{', '.join(map(text, x))}]" if type(x) in (tuple, list) else str(x)

        def declared(values: Sequence[Value]) -> str:
            return ", ".join([f"{text(x)}: {x.dtype}{list(x.shape)}" for x in values])

        def lines(node: Node, indent: str) -> list[str]:
            given = [*map(text, node.args), *[f"{name}={text(x)}" for name, x in node.options.items()]]
            call = f"{node.primitive.name}({', '.join(given)}){' in place' * node.writes}"
            parts = (
                [line for one in node.group.nodes for line in lines(one, indent * 2)] if node.group else []
            )
            return [f"{indent}{declared(node.results)}{' = ' * bool(node.results)}{call}", *parts]

        head, body = (
            f"record({declared(self.inputs)}):",
            [line for node in self.nodes for line in lines(node, "  ")],
        )
        return "\n".join([head, *body, f"  return {', '.join(map(text, self.results))}".rstrip()])

    def check(self) -> None:
        """Raise `ValueError` unless it is well formed, as it must be after every pass."""
        _check(self.inputs, self.nodes, self.results)


def _check(inputs: Sequence[Value], nodes: list[Node], results: Sequence[Value]) -> None:
    known = set(inputs)
    for node in nodes:
        given: list[Value] = []
        for x in (*node.args, *node.options.values()):
            filled(x, given.append)
        roots = {x.root for x in given}
        faults = {
            "has other operands than its arguments hold": given != [*node.operands],
            "uses a value before it is made": any(x not in known and x.constant is None for x in given),
            "makes a value a second time": not known.isdisjoint(node.results),
            "writes to memory that is not marked": node.writes and not given[0].root.is_written,
            "gives a view of no operand": not node.group
            and any(x.root not in {x, *roots} for x in node.results),
        }
        for fault in filter(faults.get, faults):
            raise ValueError(f"a node of {node.primitive.name} {fault}.")
        if node.group:
            _check(node.group.inputs, node.group.nodes, node.group.outputs)
        known.update(node.results)
    if any(x not in known and x.constant is None for x in results):
        raise ValueError("a result is never made.")
