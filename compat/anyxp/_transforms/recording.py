"""Recording a function as it runs: a plain list of the kernels that it calls, on the arrays themselves."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable
from contextvars import copy_context
from operator import index
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._backends.engines import ACTING, Operation, Value
from .._core.context import Context, listened
from .._core.listeners import Listener
from .._core.moves import upload
from .._rules.declaring import Handle, Kernel, Primitive
from .._rules.primitives import VIEWS
from .collector import only_young_collections
from .constants import Constants

LONGEST = 1_000_000
"""Operations. A record takes about half a kilobyte for each."""
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_REFUSED = {
    **dict.fromkeys(("item", "to_numpy", "export"), "it reads the values of an array"),
    **dict.fromkeys(("expose", "address"), "it asks for the native array, or for its memory"),
    **dict.fromkeys(
        "bincount nonzero substitute unique_all unique_counts unique_inverse unique_values".split(),
        "a shape depends on the values",
    ),
    **dict.fromkeys(("from_dlpack", "make_trainable"), "it takes an array from another library"),
}
_FACTS = """adopt can_export can_share can_share_with_numpy dlpack_device has_values is_trainable
is_writeable layout tracks_gradient with_known_shape""".split()
_NESTING = ("composite", "foreign", "transfer")
"""Their kernels call others, which are no steps of the record."""
_UNUSUAL = frozenset((*_REFUSED, *_FACTS, *_NESTING, "from_numpy", "repeat"))
_PLAIN = frozenset((bool, int, float, complex, slice, tuple))
_NEVER_CHECKING = ("reshape", "broadcast_to", "squeeze", "concat", "stack", "matmul")
"""Their errors follow from the shapes alone."""
_INDEX = Primitive("index")
_UNKNOWN: tuple[Callable[[], Any], Any] = (lambda: None, None)
_CONSTANT, _ARRAY, _CONTAINER, _READ = range(4)


class JitWarning(UserWarning):
    """A function under `jit` runs plainly, or keeps being recorded. `strict=True` raises the first."""


class Index(int):
    """An integer in a key, which was read from an array."""

    value: Value


_kinds: dict[type, int] = {tuple: _CONTAINER, list: _CONTAINER, Index: _READ}


def _kind(x: Any) -> int:
    is_array = hasattr(x, "ndim") and hasattr(x, "dtype") and not isinstance(x, (np.generic, np.dtype, type))
    return _kinds.setdefault(type(x), _ARRAY if is_array else _CONSTANT)


def users_line() -> str:
    """Return the file and line from which anyxp was called."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Recorder(Listener):
    """It knows each array by its identity, and keeps none alive but those that come from outside."""

    def __init__(self, outer: Recorder | None = None) -> None:
        self._outer = outer
        self.constants = Constants()
        self._admitted: dict[int, Handle] = {}
        self.operations: list[Operation] = []
        self.outside: list[tuple[Value, Handle, Context]] = []
        """The arrays that no operation has made, in the order of their first use."""
        self.rebound: list[Value] = []
        """What arrays held before a write, on devices where it gives them a new one."""
        self.reason: str | None = None
        self.is_partial = False
        """Whether these values led past some code, so that others must be recorded instead."""
        self.caught: str | None = None
        """The line at which the values caused an exception. A function that goes on has decided by them."""
        self._known: dict[int, tuple[Callable[[], Any], tuple[Value]]] = {}
        """By each array's `id`: a weak reference, which tells it from an earlier one there, and its value.
        That is in a tuple, which operations share to keep a long record small."""
        self._callers_errors = np.geterr().items()
        self._variables: Any = None
        self._errors: tuple[Any, ...] = ()

    @property
    def recorder(self) -> Recorder | None:  # type: ignore[override]
        """Once it has given up, all runs as it does without it."""
        return self if self.reason is None else None

    def run(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Call a function, and record what it does."""
        try:
            with only_young_collections():
                return listened(self, function, *args, **options)
        finally:
            self._variables = None  # this recorder is among them, which is a cycle

    def refuse(self, reason: str, line: str | None = None) -> None:
        if self.reason is None:
            self.reason = f"{reason} (at {line or users_line()})"
            self.operations, self.outside, self._known = [], [], {}
            self.constants = Constants()

    def admit(self, native: Handle) -> None:
        """Learn that an array is that of an argument, or of an `Array` from outside."""
        self._admitted[id(native)] = native

    def _is_raw(self, native: Handle, ctx: Context) -> bool:
        """Return whether an array is NumPy's business: no input, and made by no operation."""
        if ctx.device is not NUMPY_CPU or id(native) in self._admitted or self.known(native) is not None:
            return False
        return self._outer is None or self._outer._is_raw(native, ctx)

    def replaced(self, native: Handle) -> None:
        self.rebound.append(self.known(native))

    def known(self, native: Handle) -> Any:
        """Return the value of an array, or None if it has none yet."""
        ref, alone = self._known.get(id(native), _UNKNOWN)
        return alone[0] if ref() is native else None

    def value_of(self, native: Handle, ctx: Context) -> Value:
        """Return the value of an array, which comes from outside if it is new."""
        value: Value | None = self.known(native)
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

    def index(self, ctx: Any, scalar: Handle) -> int:
        read = Index(ctx.guarded(_INDEX, index)(scalar))
        if isinstance(scalar, np.generic):
            return int(read)
        operand = self.value_of(scalar, ctx)
        self.operations.append(operation := Operation(ctx, _INDEX, index, [operand], {}, [operand]))
        read.value = Value(scalar)
        operation.results, operation.errors = (read.value,), self._errors
        return read

    def hear(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: dict[str, Any]) -> Any:
        if (variables := copy_context()) != self._variables:  # among which NumPy keeps its `errstate`
            self._variables = variables
            self._errors = tuple(
                [x for x in np.geterr().items() if x not in self._callers_errors or x[1] in ACTING]
            )
        try:
            name = row.name
            if name == "getitem" or name == "setitem":
                for part in args[1] if type(args[1]) is tuple else ():
                    if type(part) is not int and type(part) is not slice:
                        key = self._plain_key(ctx, args[1], name)
                        return self.add(ctx, row, kernel, args, options, kernel(args[0], key, *args[2:]))
            elif not row.arity or row.writes or name in VIEWS:
                return self._heard(ctx, row, kernel, args, options)
            return self._add_usual(ctx, row, kernel, args, kernel(*args))
        except Exception as error:
            is_about_shapes = isinstance(error, (TypeError, ValueError)) and row.name in _NEVER_CHECKING
            if not (is_about_shapes or (isinstance(error, TypeError) and row.arity)):
                self.caught = users_line()
            raise

    def _heard(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: dict[str, Any]) -> Any:
        name = row.name
        if name in _UNUSUAL:
            if name in _REFUSED or (name == "repeat" and _kind(args[1]) == _ARRAY):
                self.refuse(_REFUSED.get(name, _REFUSED["nonzero"]))
            if name in _FACTS or self.reason is not None:
                return kernel(*args, **options)
            if name == "from_numpy":
                host = args[0].copy()
                return self.add(ctx, row, lambda: upload(host.copy(), ctx)._native, (), {}, kernel(*args))
            if name in _NESTING:
                return self.add(ctx, row, kernel, args, options, listened(None, kernel, *args, **options))
        return self.add(ctx, row, kernel, args, options, kernel(*args, **options))

    def _add_usual(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, result: Any) -> Any:
        """The quick way for an elementwise call or a basic key, on arrays that are known already."""
        known, array_type, operations = self._known, ctx.array_type, self.operations
        given: tuple[Any, ...] = ()
        operands: tuple[Value, ...] = ()
        for x in args:
            if type(x) is array_type:
                ref, alone = known.get(id(x), _UNKNOWN)
                if ref() is not x:
                    return self.add(ctx, row, kernel, args, _NO_OPTIONS, result)
                if given is operands:  # one tuple serves as both, as long as it can
                    given = operands = given + alone
                else:
                    given += alone
                    operands += alone
            elif type(x) in _PLAIN:
                given += (x,)
            else:
                return self.add(ctx, row, kernel, args, _NO_OPTIONS, result)
        if len(operations) >= LONGEST or not (operands and ctx.has_views):
            return self.add(ctx, row, kernel, args, _NO_OPTIONS, result)
        operation = Operation(ctx, row, kernel, given, _NO_OPTIONS, operands)
        operation.errors = self._errors
        operations.append(operation)
        if row.writes:
            operation.writes = operands[0].root.is_written = True
            return result
        if type(result) is not array_type:
            result = ctx.box(result)
        operation.results = alone = (Value(result, None if row.arity or not result.ndim else operands[0]),)
        known[id(result)] = weakref.ref(result), alone
        return result

    def _plain_key(self, ctx: Context, key: tuple[Any, ...], name: str) -> tuple[Any, ...]:
        if name == "getitem" and any(hasattr(x, "dtype") and ctx.dtypes[x.dtype].kind == "b" for x in key):
            self.refuse(_REFUSED["nonzero"])
        return tuple([int(part) if type(part) is Index else part for part in key])

    def add(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: Any, result: Any) -> Any:
        """Put a call that has been made into the record. Return its result, in which no array is a scalar."""
        if self.reason is not None:
            return result
        if row.name in VIEWS and self._is_numpys_work(ctx, row, args, result):
            return result
        operands: list[Value] = []
        given = list(args)
        for i, x in enumerate(args):
            kind = _kinds.get(type(x))
            if kind == _ARRAY:
                given[i] = value = self.value_of(x, ctx)
                operands.append(value)
            elif kind != _CONSTANT:
                given[i] = self._template(x, ctx, operands)
        if options:
            options = {name: self._template(x, ctx, operands) for name, x in options.items()}
        self.operations.append(
            operation := Operation(ctx, row, kernel, given, options or _NO_OPTIONS, operands)
        )
        operation.errors = self._errors
        if row.writes and ctx.has_views:
            operation.writes = operands[0].root.is_written = True
        elif isinstance(result, (tuple, list)):
            parts = [ctx.box(part) for part in result]
            result = type(result)(*parts) if hasattr(result, "_fields") else type(result)(parts)
            base, operation.is_several = self._base(operation, None), True
            base = None if base in self.constants else base
            operation.results = tuple([self._new(part, base) for part in parts])
        else:
            if type(result) is not ctx.array_type and row.name != "transfer":
                result = ctx.box(result)
            base = self._base(operation, result) if row.name in VIEWS else None
            if base is not None and base in self.constants:
                base = self.constants.base_for(base, row, args, result)
            operation.results = (self._new(result, base),)
        if len(self.operations) > LONGEST:
            self.refuse(f"its record would have more than {LONGEST:,} operations")
        elif (problem := self.constants.problem(operation)) is not None:
            self.refuse(problem)
        return result

    def _is_numpys_work(self, ctx: Context, row: Primitive, args: Any, result: Any) -> bool:
        """Return whether a call only takes a part of a raw ndarray, which is then as raw as that."""
        if ctx.device is not NUMPY_CPU or row.name == "transfer":
            return False
        parts = [part for x in args for part in (x if type(x) in (tuple, list) else (x,))]
        arrays = [x for x in parts if (_kinds.get(type(x)) or _kind(x)) in (_ARRAY, _READ)]
        if not arrays or not all(type(x) is not Index and self._is_raw(x, ctx) for x in arrays):
            return False
        results = result if isinstance(result, (tuple, list)) else (result,)
        return row.name == "getitem" or any(np.may_share_memory(x, y) for x in results for y in arrays)

    def _template(self, x: Any, ctx: Context, operands: list[Value]) -> Any:
        kind = _kinds.get(type(x)) or _kind(x)
        if kind == _CONSTANT:
            return x
        if kind == _CONTAINER:
            for part in x:
                if _kinds.get(type(part)) != _CONSTANT:
                    return type(x)([self._template(part, ctx, operands) for part in x])
            return x if type(x) is tuple else list(x)
        operands.append(x.value if kind == _READ else self.value_of(x, ctx))
        return operands[-1]

    def _base(self, operation: Operation, result: Any) -> Value | None:
        """Return the value whose memory a result may share."""
        name, operands = operation.row.name, operation.operands
        if not operands or name not in VIEWS or (name == "einsum" and len(operands) > 1):
            return None
        if operation.options.get("copy") or (name == "diff" and operation.options.get("n")):
            return None
        if name == "getitem":
            key = operation.args[1]
            if not (result.ndim or key is ... or (type(key) is tuple and ... in key)):
                return None
            if len(operands) > 1 and any(x.shape for x in operands[1:]):
                return None
        if name in ("broadcast_arrays", "composite", "foreign", "materialize"):
            for operand in operands:
                operand.root.is_shared = True
        return operands[0]


_NO_OPTIONS: dict[str, Any] = {}
