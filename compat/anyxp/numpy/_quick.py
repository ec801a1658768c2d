"""The quick ways for ufuncs and operators: look up a plan, call it, and wrap what it gives.

Programs make these calls by the million, so each does its own wrapping. All else goes to `dispatch`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import SCALAR, Array, new
from .._core.context import Context
from .._core.interpreters import running, stack
from .._core.moves import upload
from .._rules.dtypes import SCALAR_TYPES
from .._rules.unsupported import is_unsupported
from ._array import DeviceArray, TracedScalar, present
from ._dispatch import dispatch
from ._operands import NUMERIC
from ._routine import Routine
from ._ufuncs import is_same_in_place
from ._watching import is_watched, needs_the_long_way

_HOSTS = frozenset((*SCALAR_TYPES, np.ndarray))
_ABSENT: Any = object()


def _raise_unless_unsupported(ctx: Context, error: Exception) -> None:
    """That a device lacks a kernel shows only when a plan is run."""
    try:
        ctx.reraise(error)
    except Exception as translated:
        if not is_unsupported(translated):
            raise
    finally:
        del error  # the traceback holds this frame, and a cycle would keep arrays alive


def unary(ufunc: np.ufunc, routine: Routine) -> Callable[..., Any]:
    """Return the function that applies a ufunc to one operand."""
    in_numpy = routine.in_numpy

    def call(x: Any = _ABSENT, /, *more: Any, **options: Any) -> Any:
        if more or options or type(x) is not DeviceArray:
            if more or options or type(x) not in _HOSTS or (running and stack.top):
                return dispatch(routine, () if x is _ABSENT else (x, *more), options)
            return in_numpy(x)
        array = x._array
        native, ctx = array._native, array._ctx
        try:
            plan = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[ufunc][native.dtype]
        except KeyError:
            plan = None
        if plan is None or (is_watched and needs_the_long_way()):
            return dispatch(routine, (x,), options)
        try:
            result = plan(native)
        except Exception as error:
            _raise_unless_unsupported(ctx, error)
            return dispatch(routine, (x,), options)
        made = new(Array)
        made._native = result if type(result) is ctx.array_type else ctx.box(result)
        made._ctx = ctx
        made._link = SCALAR
        if not (ctx.keeps_results and native.ndim):
            return present(made)
        out = new(DeviceArray)
        out._array = made
        out._shared = out._source = None
        return out

    return call


def binary(ufunc: np.ufunc, routine: Routine, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """Return the operator of a proxy for a ufunc. If it is `reflected`, the proxy is the second operand."""

    def operator(x: DeviceArray, y: Any, /) -> Any:
        array = x._array
        kind: Any = type(y)
        a, ctx = array._native, array._ctx
        if kind is DeviceArray or kind is TracedScalar:
            other = y._array
            b = other._native
            kind = b.dtype if other._ctx is ctx else None
        elif kind is np.ndarray:
            kind = None if (running and stack.top) else ctx.natives.get(NUMERIC.get(y.dtype))  # type: ignore[arg-type]
            b = None
        else:
            b = y
        try:
            plans = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[ufunc]
            plan = plans[kind][a.dtype] if reflected else plans[a.dtype][kind]
        except KeyError:
            plan = None
        if plan is None or (is_watched and needs_the_long_way()):
            if getattr(type(y), "__array_ufunc__", True) is None and type(routine.in_numpy) is not np.ufunc:
                return NotImplemented
            return dispatch(routine, (y, x) if reflected else (x, y), {})
        if b is None:
            b = upload(y, ctx)._native
        try:
            result = plan(b, a) if reflected else plan(a, b)
        except Exception as error:
            _raise_unless_unsupported(ctx, error)
            return dispatch(routine, (y, x) if reflected else (x, y), {})
        made = new(Array)
        made._native = result = result if type(result) is ctx.array_type else ctx.box(result)
        made._ctx = ctx
        made._link = SCALAR
        if not (ctx.keeps_results and result.ndim):
            return present(made)
        out = new(DeviceArray)
        out._array = made
        out._shared = out._source = None
        return out

    return operator


def binary_function(ufunc: np.ufunc, routine: Routine) -> Callable[..., Any]:
    """Return the function that applies a ufunc to two operands."""
    forward, reflected = binary(ufunc, routine), binary(ufunc, routine, reflected=True)

    def call(*args: Any, **options: Any) -> Any:
        if len(args) == 2 and not options:
            x, y = args
            if type(x) is DeviceArray:
                return forward(x, y)
            if type(y) is DeviceArray:
                return reflected(y, x)
            if type(x) in _HOSTS and type(y) in _HOSTS and not (running and stack.top):
                return ufunc(x, y)
        return dispatch(routine, args, options)

    return call


def in_place(
    ufunc: np.ufunc, routine: Routine, strict: Callable[[Array, Any], Array]
) -> Callable[[Any, Any], Any]:
    """Return an in-place operator of a proxy. `strict` is that of `Array`."""

    def operator(x: DeviceArray, y: Any, /) -> Any:
        array = x._array
        native, ctx = array._native, array._ctx
        kind: Any = type(y)
        if kind is DeviceArray:
            other = y._array
            kind = ctx.dtypes[other._native.dtype] if other._ctx is ctx else None
        else:
            other, kind = y, kind if kind in SCALAR_TYPES else None
        is_same = kind is not None and native.ndim and is_same_in_place(ufunc, ctx.dtypes[native.dtype], kind)
        if not is_same or (is_watched and needs_the_long_way()):
            return dispatch(routine, (x, y), {})
        try:
            strict(array, other)
        except Exception as error:
            if not is_unsupported(error):
                raise
            return dispatch(routine, (x, y), {})
        return x

    return operator
