"""Letting a backend compute a composite with its library's own function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from anyxp_devices import is_tracing

from .array import SCALAR, Array, wrap
from .context import Context
from .plans import run

F = TypeVar("F", bound=Callable[..., Any])


def substituted(name: str, *args: Any) -> Any:
    """Return what the backend's substitute gives for these arguments, or NotImplemented.

    The arrays among them, also within a list, are on one device.
    """
    ctx: Any = None
    for arg in args:
        for x in arg if type(arg) is list else (arg,):
            if type(x) is Array and x._ctx is not ctx:
                if ctx is not None:
                    return NotImplemented
                ctx = x._ctx
    kernel = ctx.substitute(name)
    return NotImplemented if kernel is None else _wrapped(run(ctx, kernel, *map(_unwrapped, args)), ctx)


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


def replaceable(composite: F) -> F:
    """Mark the part of a function that a backend may replace, by the composite's name.

    Its arguments are positional, checked, and in their final dtypes, so a substitute only computes.
    """
    name = composite.__name__.lstrip("_")

    @functools.wraps(composite)
    def call(*args: Any) -> Any:
        result = substituted(name, *args)
        if result is not NotImplemented:
            return result
        if is_tracing():
            return composite(*args)
        with np.errstate(all="ignore"):  # it computes branches that it does not use
            return composite(*args)

    return cast(F, call)
