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
    EVALUATOR,
    IS_RECORDING,
    REBOUND,
    SIDE_EFFECT,
    Interpreter,
    Operation,
    run_under,
)
from ...._core.keys import READ_INDEX
from ...._core.moves import TRANSFER, upload
from ...._rules.declaring import PRIMITIVES, Handle
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.traits import NEVER, POSSIBLE, Aliasing, Args, Argument, Escape, Family, Options
from ...functionalize import arrays_in, is_handle
from .constants import Constants

LONGEST = 1_000_000
"""Operations. A record takes about half a kilobyte for each."""
_PACKAGE = f"{Path(__file__).parents[3]}{os.sep}"
_FROM_NUMPY = PRIMITIVES["from_numpy"]
_PLAIN = frozenset((bool, int, float, complex, slice, tuple))
_UNKNOWN: tuple[Callable[[], object], tuple[Value, ...]] = (lambda: None, ())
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
        self.outside: list[tuple[Value, Handle, Context]] = []
        """The arrays that no operation has made, in the order of their first use."""
        self.rebound: list[Value | None] = []
        """What arrays held before a write, on devices where it gives them a new one."""
        self.reason: str | None = None
        self.is_partial = False
        """Whether these values led past some code, so that others must be recorded instead."""
        self.caught: str | None = None
        """The line at which the values caused an exception. A function that goes on has decided by them."""
        self._known: dict[int, tuple[Callable[[], object], tuple[Value, ...]]] = {}
        """By each array's `id`: a weak reference, which tells it from an earlier one there, and its value.
        That is in a tuple, which nodes share to keep a long record small."""
        self._callers_errors = np.geterr().items()
        self._variables: Variables | None = None
        self._errstate: Errstate = ()

    def refuse(self, reason: str, line: str | None = None) -> None:
        """Give up. From now on all runs as it does without a recorder."""
        if self.reason is None:
            self.reason = f"{reason} (at {line or users_line()})"
            self.nodes, self.outside, self._known = [], [], {}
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
        return value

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
                    return self._add_usual(op, args, self.parent.process(op, args, options))
            elif primitive.arity and primitive.is_fresh:
                return self._add_usual(op, args, self.parent.process(op, args, options))
            if primitive.family is Family.QUERY:
                return self._query(op, args, options)
            return self._call(op, args, plain, options)
        except Exception as error:
            if not isinstance(error, (TypeError, ValueError)) or primitive.may_raise(plain, op.ctx.dtypes):
                self.caught = users_line()
            raise

    def _query(self, op: Operation, args: Args, options: Options) -> Argument:
        if op is IS_RECORDING:
            return True
        if op is SIDE_EFFECT:
            self.refuse(args[0])
        elif op is REBOUND:
            self.rebound.append(self.known(args[0]))
        elif op.primitive.traits.escape is not Escape.NOTHING:
            self.refuse("it reads the values of an array, or asks for its native array or its memory")
        answer = self.parent.process(op, args, options)
        if op.primitive is not READ_INDEX or isinstance(args[0], np.generic):
            return answer
        index, operands = Index(answer), (self.value_of(args[0], op.ctx),)
        index.value = Value(args[0])
        node = Node(op.ctx, READ_INDEX, op.kernel, operands, NO_OPTIONS, operands, (index.value,))
        node.errstate = self._errstate
        self.nodes.append(node)
        return index

    def _call(self, op: Operation, args: Args, plain: Args, options: Options) -> Argument:
        """`plain` has an integer for each `Index`."""
        primitive, ctx = op.primitive, op.ctx
        if primitive.is_shaped_by_values(plain, ctx.dtypes):
            self.refuse("a shape depends on the values")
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
        known, array_type, nodes = self._known, ctx.array_type, self.nodes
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
        if len(nodes) >= LONGEST or not (operands and ctx.has_views):
            return self.add(op, args, NO_OPTIONS, result)
        if primitive.writes:
            operands[0].root.is_written = True
            nodes.append(
                Node(ctx, primitive, op.kernel, given, NO_OPTIONS, operands, (), self._errstate, True)
            )
            return result
        if type(result) is not array_type:
            result = ctx.box(result)
        alone = (Value(result, None if primitive.arity or not result.ndim else operands[0]),)
        nodes.append(Node(ctx, primitive, op.kernel, given, NO_OPTIONS, operands, alone, self._errstate))
        known[id(result)] = weakref.ref(result), alone
        return result

    def add(self, op: Operation, args: Args, options: Options, result: Argument) -> Argument:
        """Put a call that has been made into the record. Return its result, in which no array is a scalar."""
        ctx, primitive = op.ctx, op.primitive
        aliasing = NEVER if primitive.is_fresh or primitive.writes else primitive.aliasing(args, options)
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
        self.nodes.append(node)
        if len(self.nodes) > LONGEST:
            self.refuse(f"its record would have more than {LONGEST:,} operations")
        elif (problem := self.constants.problem(node)) is not None:
            self.refuse(problem)
        return result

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
