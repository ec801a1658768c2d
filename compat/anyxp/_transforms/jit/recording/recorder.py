"""The interpreter that notes the kernels which a function calls, while they run on the arrays themselves."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable
from contextvars import Context as Variables
from contextvars import copy_context
from pathlib import Path

import numpy as np

from anyxp_devices import NUMPY_CPU

from ...._backends.records import ACTING, NO_OPTIONS, Errstate, Node, Value
from ...._core.context import Context
from ...._core.interpreters import (
    ASSUMES,
    EACH_TIME,
    EVALUATOR,
    IS_RECORDING,
    IS_UNSIZED,
    READS_LENGTHS,
    REBOUND,
    SIDE_EFFECT,
    Interpreter,
    Operation,
    run_under,
    stack,
)
from ...._core.keys import READ_INDEX
from ...._core.moves import TRANSFER, upload
from ...._rules.declaring import PRIMITIVES, Handle
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.traits import NEVER, POSSIBLE, Aliasing, Args, Argument, Escape, Family, Options
from ...functionalize import arrays_in, is_handle
from . import packing
from .constants import Constants
from .packing import Packed
from .unsized import Unsized, side_call

LONGEST = 1_000_000
"""Operations. Preparing a record takes about a third of a kilobyte for each."""
_PACKAGE = f"{Path(__file__).parents[3]}{os.sep}"
_FROM_NUMPY = PRIMITIVES["from_numpy"]
_PLAIN = frozenset((bool, int, float, complex, slice, tuple))
_UNKNOWN: tuple[Callable[[], object], tuple[Value, ...]] = (lambda: None, ())
_READS_A_LENGTH = "it reads a length that depends on the values, or a transform within it does"
_CONSTANT, _ARRAY, _CONTAINER, _READ = range(4)


class JitWarning(UserWarning):
    """A function under `jit` runs plainly, or keeps being recorded. `strict=True` raises the first."""


class Index(int):
    """An integer in a key, which was read from an array."""

    value: Value


_kinds: dict[type, int] = {tuple: _CONTAINER, list: _CONTAINER, Index: _READ}


def _kind(x: Argument) -> int:
    return _kinds.setdefault(type(x), _ARRAY if is_handle(x) and hasattr(x, "dtype") else _CONSTANT)


def users_line() -> str:
    """Return the file and line from which anyxp was called."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Recorder(Interpreter):
    """It knows each array by its identity, and keeps none alive but those that come from outside."""

    def __init__(self, outer: Recorder | None = None) -> None:
        self.parent, self._outer = EVALUATOR, outer
        self.constants = Constants()
        self._admitted: dict[int, Handle] = {}
        self.nodes: list[Node] = []
        self.packed: Packed | None = None
        """All the nodes of a long record. `nodes` then has those that tell its devices, writes and errors."""
        self.outside: list[tuple[Value, Handle, Context]] = []
        """The arrays that no operation has made, in the order of their first use."""
        self.rebound: list[Value | None] = []
        """What arrays held before a write, on devices where it gives them a new one."""
        self.reason: str | None = None
        self.is_partial = False
        """Whether these values led past some code, so that others must be recorded instead."""
        self.caught: str | None = None
        """The line at which the values caused an exception. A function that goes on has decided by them."""
        self.assumes = False
        """Whether a replay may find that it must not go on."""
        self._unsized = Unsized()
        self._known: dict[int, tuple[Callable[[], object], tuple[Value, ...]]] = {}
        """By each array's `id`: a weak reference, which tells it from an earlier one there, and its value.
        That is in a tuple, which nodes share to keep a long record small."""
        self._room = 200
        self._callers_errors = np.geterr().items()
        self._variables: Variables | None = None
        self._errstate: Errstate = ()

    def refuse(self, reason: str, line: str | None = None) -> None:
        """Give up. From now on all runs as it does without a recorder."""
        if self.reason is None:
            self.reason = f"{reason} (at {line or users_line()})"
            self.nodes, self.packed, self.outside, self._known = [], None, [], {}
            self.constants = Constants()

    def admit(self, native: Handle) -> None:
        """Learn that an array is that of an argument, or of an `Array` from outside."""
        self._admitted[id(native)] = native

    def _is_raw(self, native: Handle, ctx: Context) -> bool:
        """Return whether an array is NumPy's business: no input, and made by no operation."""
        if ctx.device is not NUMPY_CPU or id(native) in self._admitted or self.known(native) is not None:
            return False
        return self._outer is None or self._outer._is_raw(native, ctx)

    def known(self, native: Handle) -> Value | None:
        """Return the value of an array, or None if it has none yet."""
        ref, alone = self._known.get(id(native), _UNKNOWN)
        return alone[0] if ref() is native else None

    def value_of(self, native: Handle, ctx: Context) -> Value:
        """Return the value of an array, which comes from outside if it is new."""
        value = self.known(native)
        if value is None and self._is_raw(native, ctx):
            return self.constants.value_of(native)
        if value is None:
            value = self._new(native, None)
            value.is_shared = True
            self.outside.append((value, native, ctx))
            if self._outer is not None and self._outer._is_unsized(native):
                self._unsized.note(value, 0)
        return value

    def _is_unsized(self, native: Argument) -> bool:
        value = self.known(native)
        return value in self._unsized or (self._outer is not None and self._outer._is_unsized(native))

    def _new(self, native: Handle, base: Value | None) -> Value:
        value = Value(native, base)
        self._known[id(native)] = weakref.ref(native), (value,)
        return value

    def process(self, op: Operation, args: Args, options: Options) -> Argument:
        if self.reason is not None:
            return self.parent.process(op, args, options)
        if (variables := copy_context()) != self._variables:  # among which NumPy keeps its `errstate`
            self._variables, settings = variables, np.geterr().items()
            self._errstate = tuple([x for x in settings if x not in self._callers_errors or x[1] in ACTING])
        primitive, plain = op.primitive, args
        try:
            if primitive is GETITEM or primitive is SETITEM:
                for part in args[1]:
                    if type(part) is not int and type(part) is not slice:
                        plain = (
                            args[0],
                            tuple([int(x) if type(x) is Index else x for x in args[1]]),
                            *args[2:],
                        )
                        break
                else:
                    return self._add_usual(op, args, op.kernel(*args))
            elif primitive.arity and primitive.is_fresh:
                return self._add_usual(op, args, op.kernel(*args))
            if primitive.family is Family.QUERY:
                return self._query(op, args, options)
            return self._call(op, args, plain, options)
        except Exception as error:
            is_by_values = primitive.may_raise(plain, op.ctx.dtypes) or any(
                map(self._is_unsized, arrays_in(args))
            )
            if is_by_values or not isinstance(error, (TypeError, ValueError)):
                self.caught = users_line()
            raise

    def _query(self, op: Operation, args: Args, options: Options) -> Argument:
        if op is IS_RECORDING:
            return True
        if op is IS_UNSIZED:
            return self._is_unsized(args[0])
        if op is SIDE_EFFECT:
            self.refuse(args[0])
        elif op is REBOUND:
            self.rebound.append(self.known(args[0]))
        elif op is READS_LENGTHS:
            if self._is_unsized(args[0]):
                self.refuse(_READS_A_LENGTH)
        elif op is ASSUMES:
            if self._is_unsized(args[0]):
                self._append(side_call(args[1], args[2], self.value_of(args[0], args[1])))
                self.assumes = True
        elif op is EACH_TIME:
            self._append(side_call(*args))
        elif op.primitive.traits.escape is not Escape.NOTHING:
            self.refuse("it reads the values of an array, or asks for its native array or its memory")
        answer = self.parent.process(op, args, options)
        if op.primitive is not READ_INDEX or isinstance(args[0], np.generic):
            return answer
        index, operands = Index(answer), (self.value_of(args[0], op.ctx),)
        index.value = Value(args[0])
        node = Node(op.ctx, READ_INDEX, op.kernel, operands, NO_OPTIONS, operands, (index.value,))
        node.errstate = self._errstate
        self._append(node)
        return index

    def _call(self, op: Operation, args: Args, plain: Args, options: Options) -> Argument:
        """`plain` has an integer for each `Index`."""
        primitive, ctx = op.primitive, op.ctx
        if primitive is _FROM_NUMPY:
            host = args[0].copy()
            again = Operation(primitive, lambda: upload(host.copy(), ctx)._native, ctx)
            return self.add(again, (), NO_OPTIONS, self.parent.process(op, args, options))
        if primitive.traits.nests:
            return self.add(op, args, options, run_under(None, self.parent.process, op, plain, options))
        return self.add(op, args, options, self.parent.process(op, plain, options))

    def _add_usual(self, op: Operation, args: Args, result: Argument) -> Argument:
        """The quick way for an elementwise call or a basic key, on arrays that are known already."""
        ctx, primitive = op.ctx, op.primitive
        known, array_type, packed = self._known, ctx.array_type, self.packed
        given: tuple[Argument, ...] = ()
        operands: tuple[Value, ...] = ()
        for x in args:
            if type(x) is array_type:
                ref, alone = known.get(id(x), _UNKNOWN)
                if ref() is not x:
                    return self.add(op, args, NO_OPTIONS, result)
                if given is operands:  # one tuple serves as both, as long as it can
                    given = operands = given + alone
                else:
                    given += alone
                    operands += alone
            elif type(x) in _PLAIN:
                given += (x,)
            else:
                return self.add(op, args, NO_OPTIONS, result)
        if self._unsized and not self._unsized.keys().isdisjoint(operands):
            return self.add(op, args, NO_OPTIONS, result)
        if not (operands and ctx.has_views) or (packed.count if packed else len(self.nodes)) >= LONGEST:
            return self.add(op, args, NO_OPTIONS, result)
        first, value, alone = operands[0], None, ()
        if primitive.writes:
            first.root.is_written = True
        else:
            if type(result) is not array_type:
                result = ctx.box(result)
            value = Value(result, None if primitive.arity or not result.ndim else first)
            if value.shape == first.shape and value.strides == first.strides:  # which saves memory
                value.shape, value.strides = first.shape, first.strides
            known[id(result)] = weakref.ref(result), (alone := (value,))
            if len(known) > self._room:  # a dead array's `id` may never come again
                self._known = {key: pair for key, pair in known.items() if pair[0]() is not None}
                self._room = 2 * len(self._known) + 200
        may_raise = self._errstate or (primitive.arity and primitive.traits.raises is not False)
        if packed is None or may_raise or not packed.add_usual(op, given, value):
            self._append(
                Node(ctx, primitive, op.kernel, given, NO_OPTIONS, operands, alone, self._errstate, not value)
            )
        return result

    def _append(self, node: Node) -> None:
        self.nodes.append(node)
        if self.packed is not None:
            self.packed.add(node)
        elif len(self.nodes) > packing.LONG and self._outer is None:
            self.packed = Packed(self.nodes)

    def add(self, op: Operation, args: Args, options: Options, result: Argument) -> Argument:
        """Put a call that has been made into the record. Return its result, in which no array is a scalar."""
        ctx, primitive = op.ctx, op.primitive
        aliasing = NEVER if primitive.is_fresh or primitive.writes else primitive.aliasing(args, options)
        is_source = primitive.is_shaped_by_values(args, ctx.dtypes)
        if self.reason is not None or (
            (aliasing or primitive is GETITEM) and self._is_numpys_work(op, args, result)
        ):
            return result
        operands: list[Value] = []
        given = [self._template(x, ctx, operands) for x in args]
        options = {name: self._template(x, ctx, operands) for name, x in options.items()} or NO_OPTIONS
        node = Node(ctx, primitive, op.kernel, given, options, operands, (), self._errstate)
        if primitive.writes and ctx.has_views:
            node.writes = operands[0].root.is_written = True
        elif isinstance(result, (tuple, list)):
            parts = [ctx.box(part) for part in result]
            result = type(result)(*parts) if hasattr(result, "_fields") else type(result)(parts)
            node.is_several = True
            base = _base(node, aliasing)
            node.results = tuple(
                [self._new(part, None if base in self.constants else base) for part in parts]
            )
        else:
            if type(result) is not ctx.array_type and primitive is not TRANSFER:
                result = ctx.box(result)
            base = _base(node, aliasing)
            if base is not None and base in self.constants:
                base = self.constants.base_for(base, primitive, args, result)
            node.results = (self._new(result, base),)
        self._append(node)
        if (self.packed.count if self.packed else len(self.nodes)) > LONGEST:
            self.refuse(f"its record would have more than {LONGEST:,} operations")
        elif (problem := self.constants.problem(node)) is not None:
            self.refuse(problem)
        elif (is_source and not self._has_constant_masks(node)) or (
            self._unsized and not self._unsized.keys().isdisjoint(operands)
        ):
            if stack.top is not self:
                self.refuse(_READS_A_LENGTH)
            self._unsized.follow(node, is_source)
        return result

    def _has_constant_masks(self, node: Node) -> bool:
        return node.primitive is GETITEM and all(x in self.constants for x in node.operands[1:])

    def _is_numpys_work(self, op: Operation, args: Args, result: Argument) -> bool:
        """Return whether a call only takes a part of a raw ndarray, which is then as raw as that."""
        ctx, is_key = op.ctx, op.primitive is GETITEM
        is_elsewhere = ctx.device is not NUMPY_CPU or op.primitive is TRANSFER
        if is_elsewhere or (is_key and Index in map(type, args[1])):
            return False
        arrays = arrays_in(args)
        if not arrays or not all(self._is_raw(x, ctx) for x in arrays):
            return False
        results = result if isinstance(result, (tuple, list)) else (result,)
        return is_key or any(np.may_share_memory(x, y) for x in results for y in arrays)

    def _template(self, x: Argument, ctx: Context, operands: list[Value]) -> Argument:
        kind = _kinds[type(x)] if type(x) in _kinds else _kind(x)
        if kind == _CONSTANT:
            return x
        if kind == _CONTAINER:
            for part in x:
                if _kinds.get(type(part)) != _CONSTANT:
                    return type(x)([self._template(part, ctx, operands) for part in x])
            return x if type(x) is tuple else list(x)
        operands.append(x.value if kind == _READ else self.value_of(x, ctx))
        return operands[-1]


def _base(node: Node, aliasing: Aliasing) -> Value | None:
    """Return the value whose memory a node's results may share."""
    if not (aliasing and node.operands):
        return None
    if aliasing is POSSIBLE and len(node.operands) > 1 and (node.is_several or node.primitive.traits.nests):
        for operand in node.operands:  # of which it may be any
            operand.root.is_shared = True
    return node.operands[0]
