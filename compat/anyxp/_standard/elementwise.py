# mypy: disable-error-code="empty-body"
"""Elementwise functions. Each is the primitive of its name, behind a call plan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from .._core.array import Array, ArrayLike
from .._core.calls import binary, ternary, unary
from .._core.elementwise import plan_clip
from .._core.operands import as_array
from .._core.view_steps import Component
from .._core.views import viewed
from .._rules.declaring import row_of
from .._rules.primitives import Primitives

F = TypeVar("F", bound=Callable[..., Array])
_real, _imag = unary(Primitives.real), unary(Primitives.imag)


def _elementwise(declaration: F) -> F:
    primitive = getattr(Primitives, declaration.__name__)
    function = unary(primitive) if row_of(primitive).arity == 1 else binary(primitive)
    return cast(F, functools.update_wrapper(function, declaration))


@_elementwise
def abs(x: ArrayLike, /) -> Array:
    """Return the absolute value of each element."""


@_elementwise
def acos(x: ArrayLike, /) -> Array:
    """Return the inverse cosine of each element."""


@_elementwise
def acosh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic cosine of each element."""


@_elementwise
def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Add element by element, after promoting to one dtype."""


@_elementwise
def asin(x: ArrayLike, /) -> Array:
    """Return the inverse sine of each element."""


@_elementwise
def asinh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic sine of each element."""


@_elementwise
def atan(x: ArrayLike, /) -> Array:
    """Return the inverse tangent of each element."""


@_elementwise
def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians from -pi to pi."""


@_elementwise
def atanh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic tangent of each element."""


@_elementwise
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in both operands."""


@_elementwise
def bitwise_invert(x: ArrayLike, /) -> Array:
    """Flip every bit of each element."""


@_elementwise
def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` left by `x2` places."""


@_elementwise
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in either operand."""


@_elementwise
def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` right by `x2` places, keeping the sign."""


@_elementwise
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in just one operand."""


@_elementwise
def ceil(x: ArrayLike, /) -> Array:
    """Round each element up to a whole number."""


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Limit each element to the range from `min` to `max`.

    The result has the dtype of `x`, unless a bound is of a higher kind, as 0.5 is for integers.
    """
    return ternary(Primitives.clip, plan_clip, x if type(x) is Array else as_array(x), min, max, True)


@_elementwise
def conj(x: ArrayLike, /) -> Array:
    """Return the complex conjugate of each element."""


@_elementwise
def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`."""


@_elementwise
def cos(x: ArrayLike, /) -> Array:
    """Return the cosine of each element, given in radians."""


@_elementwise
def cosh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic cosine of each element."""


@_elementwise
def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide element by element. Integers give the default floating dtype."""


@_elementwise
def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 == x2` element by element."""


@_elementwise
def exp(x: ArrayLike, /) -> Array:
    """Return e to the power of each element."""


@_elementwise
def expm1(x: ArrayLike, /) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""


@_elementwise
def floor(x: ArrayLike, /) -> Array:
    """Round each element down to a whole number."""


@_elementwise
def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide and round down. An integer divided by zero gives 0."""


@_elementwise
def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 > x2` element by element."""


@_elementwise
def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 >= x2` element by element."""


@_elementwise
def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way."""


def imag(x: ArrayLike, /) -> Array:
    """Return the imaginary part of each element, as a view."""
    x = as_array(x)
    return viewed(x, _imag(x)._native, Component, "imag") if x.dtype.kind == "c" else _imag(x)


@_elementwise
def isfinite(x: ArrayLike, /) -> Array:
    """Return whether each element is neither infinite nor NaN."""


@_elementwise
def isinf(x: ArrayLike, /) -> Array:
    """Return whether each element is infinite."""


@_elementwise
def isnan(x: ArrayLike, /) -> Array:
    """Return whether each element is NaN."""


@_elementwise
def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 < x2` element by element."""


@_elementwise
def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 <= x2` element by element."""


@_elementwise
def log(x: ArrayLike, /) -> Array:
    """Return the natural logarithm of each element."""


@_elementwise
def log10(x: ArrayLike, /) -> Array:
    """Return the base-10 logarithm of each element."""


@_elementwise
def log1p(x: ArrayLike, /) -> Array:
    """Return `log(1 + x)`, accurately near zero."""


@_elementwise
def log2(x: ArrayLike, /) -> Array:
    """Return the base-2 logarithm of each element."""


@_elementwise
def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way."""


@_elementwise
def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where both operands are true."""


@_elementwise
def logical_not(x: ArrayLike, /) -> Array:
    """Return whether each element is false."""


@_elementwise
def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where either operand is true."""


@_elementwise
def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where just one operand is true."""


@_elementwise
def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the greater of each pair of elements, or NaN if either is."""


@_elementwise
def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is."""


@_elementwise
def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Multiply element by element, after promoting to one dtype."""


@_elementwise
def negative(x: ArrayLike, /) -> Array:
    """Return each element with the opposite sign."""


@_elementwise
def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the next representable number after `x1` in the direction of `x2`."""


@_elementwise
def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 != x2` element by element."""


@_elementwise
def positive(x: ArrayLike, /) -> Array:
    """Return a copy of the elements, as `+x` does."""


@_elementwise
def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Raise `x1` to the power `x2` element by element."""


def real(x: ArrayLike, /) -> Array:
    """Return the real part of each element, as a view."""
    x = as_array(x)
    return viewed(x, _real(x)._native, Component, "real")


@_elementwise
def reciprocal(x: ArrayLike, /) -> Array:
    """Return `1 / x` for each element."""


@_elementwise
def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the remainder of floor division, which has the sign of `x2`."""


@_elementwise
def round(x: ArrayLike, /) -> Array:
    """Round each element to the nearest whole number, and halves to the even one."""


@_elementwise
def sign(x: ArrayLike, /) -> Array:
    """Return -1, 0 or 1 for each element, or `x / abs(x)` if it is complex."""


@_elementwise
def signbit(x: ArrayLike, /) -> Array:
    """Return whether the sign bit of each element is set, as it is for -0."""


@_elementwise
def sin(x: ArrayLike, /) -> Array:
    """Return the sine of each element, given in radians."""


@_elementwise
def sinh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic sine of each element."""


@_elementwise
def sqrt(x: ArrayLike, /) -> Array:
    """Return the principal square root of each element."""


@_elementwise
def square(x: ArrayLike, /) -> Array:
    """Return the square of each element."""


@_elementwise
def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Subtract element by element, after promoting to one dtype."""


@_elementwise
def tan(x: ArrayLike, /) -> Array:
    """Return the tangent of each element, given in radians."""


@_elementwise
def tanh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic tangent of each element."""


@_elementwise
def trunc(x: ArrayLike, /) -> Array:
    """Round each element toward zero."""
