"""Elementwise functions."""

from __future__ import annotations

from .._core.array import Array, ArrayLike
from .._core.calls import binary, ternary, unary
from .._core.elementwise import plan_clip
from .._core.operands import as_array
from .._rules.primitives import Primitives


def abs(x: ArrayLike, /) -> Array:
    """Return the absolute value of each element."""
    return unary(Primitives.abs, x)


def acos(x: ArrayLike, /) -> Array:
    """Return the inverse cosine of each element."""
    return unary(Primitives.acos, x)


def acosh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic cosine of each element."""
    return unary(Primitives.acosh, x)


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Add element by element, after promoting to one dtype."""
    return binary(Primitives.add, x1, x2)


def asin(x: ArrayLike, /) -> Array:
    """Return the inverse sine of each element."""
    return unary(Primitives.asin, x)


def asinh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic sine of each element."""
    return unary(Primitives.asinh, x)


def atan(x: ArrayLike, /) -> Array:
    """Return the inverse tangent of each element."""
    return unary(Primitives.atan, x)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians from -pi to pi."""
    return binary(Primitives.atan2, x1, x2)


def atanh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic tangent of each element."""
    return unary(Primitives.atanh, x)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in both operands."""
    return binary(Primitives.bitwise_and, x1, x2)


def bitwise_invert(x: ArrayLike, /) -> Array:
    """Flip every bit of each element."""
    return unary(Primitives.bitwise_invert, x)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` left by `x2` places."""
    return binary(Primitives.bitwise_left_shift, x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in either operand."""
    return binary(Primitives.bitwise_or, x1, x2)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` right by `x2` places, keeping the sign."""
    return binary(Primitives.bitwise_right_shift, x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in just one operand."""
    return binary(Primitives.bitwise_xor, x1, x2)


def ceil(x: ArrayLike, /) -> Array:
    """Round each element up to a whole number."""
    return unary(Primitives.ceil, x)


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Limit each element to the range from `min` to `max`.

    The result has the dtype of `x`, unless a bound is of a higher kind, as 0.5 is for integers.
    """
    return ternary(Primitives.clip, plan_clip, x if type(x) is Array else as_array(x), min, max, True)


def conj(x: ArrayLike, /) -> Array:
    """Return the complex conjugate of each element."""
    return unary(Primitives.conj, x)


def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`."""
    return binary(Primitives.copysign, x1, x2)


def cos(x: ArrayLike, /) -> Array:
    """Return the cosine of each element, given in radians."""
    return unary(Primitives.cos, x)


def cosh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic cosine of each element."""
    return unary(Primitives.cosh, x)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide element by element. Integers give the default floating dtype."""
    return binary(Primitives.divide, x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 == x2` element by element."""
    return binary(Primitives.equal, x1, x2)


def exp(x: ArrayLike, /) -> Array:
    """Return e to the power of each element."""
    return unary(Primitives.exp, x)


def expm1(x: ArrayLike, /) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""
    return unary(Primitives.expm1, x)


def floor(x: ArrayLike, /) -> Array:
    """Round each element down to a whole number."""
    return unary(Primitives.floor, x)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide and round down. An integer divided by zero gives 0."""
    return binary(Primitives.floor_divide, x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 > x2` element by element."""
    return binary(Primitives.greater, x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 >= x2` element by element."""
    return binary(Primitives.greater_equal, x1, x2)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way."""
    return binary(Primitives.hypot, x1, x2)


def imag(x: ArrayLike, /) -> Array:
    """Return the imaginary part of each element."""
    return unary(Primitives.imag, x)


def isfinite(x: ArrayLike, /) -> Array:
    """Return whether each element is neither infinite nor NaN."""
    return unary(Primitives.isfinite, x)


def isinf(x: ArrayLike, /) -> Array:
    """Return whether each element is infinite."""
    return unary(Primitives.isinf, x)


def isnan(x: ArrayLike, /) -> Array:
    """Return whether each element is NaN."""
    return unary(Primitives.isnan, x)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 < x2` element by element."""
    return binary(Primitives.less, x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 <= x2` element by element."""
    return binary(Primitives.less_equal, x1, x2)


def log(x: ArrayLike, /) -> Array:
    """Return the natural logarithm of each element."""
    return unary(Primitives.log, x)


def log10(x: ArrayLike, /) -> Array:
    """Return the base-10 logarithm of each element."""
    return unary(Primitives.log10, x)


def log1p(x: ArrayLike, /) -> Array:
    """Return `log(1 + x)`, accurately near zero."""
    return unary(Primitives.log1p, x)


def log2(x: ArrayLike, /) -> Array:
    """Return the base-2 logarithm of each element."""
    return unary(Primitives.log2, x)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way."""
    return binary(Primitives.logaddexp, x1, x2)


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where both operands are true."""
    return binary(Primitives.logical_and, x1, x2)


def logical_not(x: ArrayLike, /) -> Array:
    """Return whether each element is false."""
    return unary(Primitives.logical_not, x)


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where either operand is true."""
    return binary(Primitives.logical_or, x1, x2)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where just one operand is true."""
    return binary(Primitives.logical_xor, x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the greater of each pair of elements, or NaN if either is."""
    return binary(Primitives.maximum, x1, x2)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is."""
    return binary(Primitives.minimum, x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Multiply element by element, after promoting to one dtype."""
    return binary(Primitives.multiply, x1, x2)


def negative(x: ArrayLike, /) -> Array:
    """Return each element with the opposite sign."""
    return unary(Primitives.negative, x)


def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the next representable number after `x1` in the direction of `x2`."""
    return binary(Primitives.nextafter, x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 != x2` element by element."""
    return binary(Primitives.not_equal, x1, x2)


def positive(x: ArrayLike, /) -> Array:
    """Return a copy of the elements, as `+x` does."""
    return unary(Primitives.positive, x)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Raise `x1` to the power `x2` element by element."""
    return binary(Primitives.pow, x1, x2)


def real(x: ArrayLike, /) -> Array:
    """Return the real part of each element."""
    return unary(Primitives.real, x)


def reciprocal(x: ArrayLike, /) -> Array:
    """Return `1 / x` for each element."""
    return unary(Primitives.reciprocal, x)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the remainder of floor division, which has the sign of `x2`."""
    return binary(Primitives.remainder, x1, x2)


def round(x: ArrayLike, /) -> Array:
    """Round each element to the nearest whole number, and halves to the even one."""
    return unary(Primitives.round, x)


def sign(x: ArrayLike, /) -> Array:
    """Return -1, 0 or 1 for each element, or `x / abs(x)` if it is complex."""
    return unary(Primitives.sign, x)


def signbit(x: ArrayLike, /) -> Array:
    """Return whether the sign bit of each element is set, as it is for -0."""
    return unary(Primitives.signbit, x)


def sin(x: ArrayLike, /) -> Array:
    """Return the sine of each element, given in radians."""
    return unary(Primitives.sin, x)


def sinh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic sine of each element."""
    return unary(Primitives.sinh, x)


def sqrt(x: ArrayLike, /) -> Array:
    """Return the principal square root of each element."""
    return unary(Primitives.sqrt, x)


def square(x: ArrayLike, /) -> Array:
    """Return the square of each element."""
    return unary(Primitives.square, x)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Subtract element by element, after promoting to one dtype."""
    return binary(Primitives.subtract, x1, x2)


def tan(x: ArrayLike, /) -> Array:
    """Return the tangent of each element, given in radians."""
    return unary(Primitives.tan, x)


def tanh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic tangent of each element."""
    return unary(Primitives.tanh, x)


def trunc(x: ArrayLike, /) -> Array:
    """Round each element toward zero."""
    return unary(Primitives.trunc, x)
