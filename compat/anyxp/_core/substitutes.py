"""Letting a backend compute a composite with its library's own function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from anyxp_devices import is_tracing

from .._rules.declaring import Kernel, Primitive
from .._rules.traits import OPAQUE
from .array import SCALAR, Array, same_kind, wrap
from .context import Context
from .emulated import current
from .interpreters import is_recording
from .plans import run

F = TypeVar("F", bound=Callable[..., Any])


COMPOSITE = Primitive("composite", OPAQUE)


def _home(args: Any) -> Any:
    """Return the context of the arrays among some arguments, also within a list, if they have just one."""
    ctx = None
    for arg in args:
        for x in arg if type(arg) is list else (arg,):
            if type(x) is Array and x._ctx is not ctx:
                if ctx is not None:
                    return None
                ctx = x._ctx
    return ctx


def substituted(name: str, *args: Any) -> Any:
    """Return what the backend's substitute gives for these arguments, or NotImplemented."""
    ctx = _home(args)
    kernel = None if ctx is None or is_recording() else ctx.substitute(name)
    return NotImplemented if kernel is None else _wrapped(run(ctx, kernel, *map(_unwrapped, args)), ctx)


def _as_one_operation(function: Kernel, ctx: Context, args: Any) -> Any:
    """A substitute may decline other values, so a record holds the whole choice."""
    places = [(i, None) for i, arg in enumerate(args) if type(arg) is Array]
    places += [(i, j) for i, arg in enumerate(args) if type(arg) is list for j in _arrays_in(arg)]
    arrays = [args[i] if j is None else args[i][j] for i, j in places]
    links = [same_kind(x) for x in arrays]
    rest = [_without_arrays(arg) for arg in args]

    def kernel(*natives: Any) -> Any:
        given = [list(arg) if type(arg) is list else arg for arg in rest]
        for (i, j), native, link in zip(places, natives, links, strict=True):
            (given if j is None else given[i])[i if j is None else j] = wrap(native, ctx, link)
        result = function(*given)
        return current(result._native if type(result) is Array else tuple([x._native for x in result]))

    return _wrapped(ctx.wrap_kernel(COMPOSITE, kernel)(*[x._native for x in arrays]), ctx)


def _arrays_in(items: list[Any]) -> list[Any]:
    return [i for i, x in enumerate(items) if type(x) is Array]


def _without_arrays(arg: Any) -> Any:
    return [*map(_without_arrays, arg)] if type(arg) is list else None if type(arg) is Array else arg


def _hides_an_array(arg: Any, depth: int = 0) -> bool:
    if isinstance(arg, (list, tuple)):
        return any(_hides_an_array(part, depth + (1 if type(arg) is list else 2)) for part in arg)
    return type(arg) is Array and depth > 1


def _unwrapped(arg: Any) -> Any:
    if type(arg) is list:
        return [x._native if type(x) is Array else x for x in arg]
    return arg._native if type(arg) is Array else arg


def _wrapped(result: Any, ctx: Context) -> Any:
    if result is NotImplemented or result is None:
        return result
    if isinstance(result, (list, tuple)):
        return tuple([_wrapped(part, ctx) for part in result])
    return wrap(result, ctx, SCALAR)


def replaceable(composite: F, shaped_by_values: bool = False) -> F:
    """Mark the part of a function that a backend may replace, by the composite's name.

    Its arguments are positional, checked, and in their final dtypes, so a substitute only computes.
    """
    name = composite.__name__.lstrip("_")

    @functools.wraps(composite)
    def call(*args: Any) -> Any:
        ctx = _home(args)
        is_recorded = ctx is not None and is_recording() and ctx.substitute(name)
        if is_recorded and not shaped_by_values and not any(map(_hides_an_array, args)):
            return _as_one_operation(call, ctx, args)
        result = substituted(name, *args)
        if result is not NotImplemented:
            return result
        if is_tracing():
            return composite(*args)
        with np.errstate(all="ignore"):  # it computes branches that it does not use
            return composite(*args)

    return cast(F, call)


def replaceable_and_shaped_by_values(composite: F) -> F:
    """Like `replaceable`, for a composite that a record cannot hold as one node of fixed shapes."""
    return replaceable(composite, shaped_by_values=True)
