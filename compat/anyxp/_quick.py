"""Decorators that put the common case in front of an elementwise function or operator.

Operands of one device and dtype take one table look-up. The decorated body handles everything else.
Each is written out in full, because one more Python call would add a tenth to a small operation.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._context import Context, reraise
from ._names import OPERATORS

F = TypeVar("F", bound=Callable[..., Any])

Array: Any = None  # `_array` sets it: the class needs these decorators before it exists
new = object.__new__


def _name_of(function: Callable[..., Any], prefix: str = "") -> str:
    name = function.__name__
    return OPERATORS[name.strip("_").removeprefix(prefix)] if name.startswith("__") else name


def fits(value: object, dtype: Any, ctx: Context) -> bool:
    """Return whether this is a Python scalar that needs no promotion and no range check."""
    if type(value) is int:
        return dtype in ctx.numeric if 0 <= value < 128 else abs(value) < 2**24 and dtype in ctx.floating
    return type(value) is float and dtype in ctx.floating


def unary(general: F) -> F:
    """For a function of one array."""
    name = _name_of(general)

    @functools.wraps(general)
    def function(x: Any, /) -> Any:
        if type(x) is not Array:
            return general(x)
        a = x._native
        ctx = x._ctx
        kernel = ctx.kernels[name][a.dtype]
        if kernel is None:
            return general(x)
        try:
            result = kernel(a)
        except Exception as error:
            reraise(error, ctx.library)
        out = new(Array)
        out._native = result if type(result) is ctx.array_type else ctx.box(result)
        out._ctx = ctx
        return out

    return cast(F, function)


def binary(general: F) -> F:
    """For a function of two operands."""
    name = _name_of(general)

    @functools.wraps(general)
    def function(x1: Any, x2: Any, /) -> Any:
        if type(x1) is not Array:
            return general(x1, x2)
        a = x1._native
        ctx = x1._ctx
        dtype = a.dtype
        if type(x2) is Array:
            b = x2._native
            kernel = ctx.kernels[name][dtype] if x2._ctx is ctx and b.dtype is dtype else None
        else:
            b = x2
            is_plain = dtype in ctx.floating if type(b) is float else fits(b, dtype, ctx)
            kernel = ctx.scalar_kernels[name][dtype] if is_plain else None
        if kernel is None:
            return general(x1, x2)
        try:
            result = kernel(a, b)
        except Exception as error:
            reraise(error, ctx.library)
        out = new(Array)
        out._native = result if type(result) is ctx.array_type else ctx.box(result)
        out._ctx = ctx
        return out

    return cast(F, function)


def reflected(general: F) -> F:
    """For an operator with a Python scalar on its left."""
    name = _name_of(general, "r")

    @functools.wraps(general)
    def method(x: Any, other: Any, /) -> Any:
        a = x._native
        ctx = x._ctx
        dtype = a.dtype
        kernel = ctx.scalar_kernels[name][dtype] if fits(other, dtype, ctx) else None
        if kernel is None:
            return general(x, other)
        try:
            result = kernel(other, a)
        except Exception as error:
            reraise(error, ctx.library)
        out = new(Array)
        out._native = result if type(result) is ctx.array_type else ctx.box(result)
        out._ctx = ctx
        return out

    return cast(F, method)


def in_place(general: F) -> F:
    """For an in-place operator."""
    name = _name_of(general, "i")

    @functools.wraps(general)
    def method(x: Any, other: Any, /) -> Any:
        a = x._native
        ctx = x._ctx
        dtype = a.dtype
        if type(other) is Array:
            b = other._native
            is_plain = other._ctx is ctx and b.dtype is dtype
        else:
            b = other
            is_plain = fits(b, dtype, ctx)
        kernel = ctx.inplace_kernels[name][dtype] if is_plain else None
        if kernel is None:
            return general(x, other)
        try:
            x._native = kernel(a, b)
        except Exception as error:
            reraise(error, ctx.library)
        return x

    return cast(F, method)
