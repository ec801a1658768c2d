"""Letting a backend compute a composite with its library's own function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from anyxp_devices import is_tracing

from .._rules.declaring import Kernel, Primitive
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.traits import OPAQUE, sized_by_values
from .array import SCALAR, Array, same_kind, wrap
from .context import Context
from .emulated import current
from .interpreters import IS_UNSIZED, ask, is_recording, unsized
from .plans import run

F = TypeVar("F", bound=Callable[..., Any])


COMPOSITE, _UNSIZED = Primitive("composite", OPAQUE), Primitive("composite", sized_by_values(OPAQUE))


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


def _as_one_operation(primitive: Primitive, function: Kernel, ctx: Context, args: Any) -> Any:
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

    return _wrapped(ctx.wrap_kernel(primitive, kernel)(*[x._native for x in arrays]), ctx)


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
        is_recorded = (
            ctx is not None
            and is_recording()
            and (ctx.substitute(name) or (shaped_by_values and not ctx.is_traced))
        )
        if is_recorded and not any(map(_hides_an_array, args)):
            return _as_one_operation(_UNSIZED if shaped_by_values else COMPOSITE, call, ctx, args)
        result = substituted(name, *args)
        if result is not NotImplemented:
            return result
        if is_tracing():
            return composite(*args)
        with np.errstate(all="ignore"):  # it computes branches that it does not use
            return composite(*args)

    return cast(F, call)


def replaceable_and_shaped_by_values(composite: F) -> F:
    """Like `replaceable`, for a composite whose results have lengths that only the values tell."""
    return replaceable(composite, shaped_by_values=True)


def of_any_length(function: F) -> F:
    """Mark a function that reads lengths and writes nothing. For `x[mask]` a record holds it as one node."""

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if not unsized:
            return function(*args, **options)
        given, count, names = (*args, *options.values()), len(args), [*options]
        ctx = _home(given)
        is_ours = any(type(x) is Array and ask(IS_UNSIZED, current(x._native)) for x in given)
        if ctx is None or ctx.is_traced or not is_ours or not all(map(_is_fixed, given)):
            return function(*args, **options)

        def by_position(*given: Any) -> Any:
            return function(*given[:count], **dict(zip(names, given[count:], strict=True)))

        return _as_one_operation(_UNSIZED, by_position, ctx, given)

    return cast(F, call)


def _is_fixed(arg: Any, depth: int = 0) -> bool:
    """Return whether an argument is an operand, or else can never change."""
    if type(arg) in (list, tuple):
        return all(_is_fixed(part, depth + 1) for part in arg)
    return (
        arg is None
        or type(arg) in SCALAR_TYPES
        or type(arg) in (str, DType)
        or (type(arg) is Array and not depth)
    )
