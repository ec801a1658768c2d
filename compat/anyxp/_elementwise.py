"""Elementwise functions."""

from __future__ import annotations

from . import _dtypes as dt
from . import _quick
from ._array import Array, ArrayLike, wrap
from ._dispatch import binary, unary
from ._operands import as_array, gather, promote_operands

_PLAIN_BOUNDS = (float, int, type(None))


@_quick.unary
def abs(x: ArrayLike, /) -> Array:
    """Return the absolute value of each element."""
    return unary("abs", x)


@_quick.unary
def acos(x: ArrayLike, /) -> Array:
    """Return the inverse cosine of each element."""
    return unary("acos", x)


@_quick.unary
def acosh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic cosine of each element."""
    return unary("acosh", x)


@_quick.binary
def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Add element by element, after promoting to one dtype."""
    return binary("add", x1, x2)


@_quick.unary
def asin(x: ArrayLike, /) -> Array:
    """Return the inverse sine of each element."""
    return unary("asin", x)


@_quick.unary
def asinh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic sine of each element."""
    return unary("asinh", x)


@_quick.unary
def atan(x: ArrayLike, /) -> Array:
    """Return the inverse tangent of each element."""
    return unary("atan", x)


@_quick.binary
def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians from -pi to pi."""
    return binary("atan2", x1, x2)


@_quick.unary
def atanh(x: ArrayLike, /) -> Array:
    """Return the inverse hyperbolic tangent of each element."""
    return unary("atanh", x)


@_quick.binary
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in both operands."""
    return binary("bitwise_and", x1, x2)


@_quick.unary
def bitwise_invert(x: ArrayLike, /) -> Array:
    """Flip every bit of each element."""
    return unary("bitwise_invert", x)


@_quick.binary
def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` left by `x2` places."""
    return binary("bitwise_left_shift", x1, x2)


@_quick.binary
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in either operand."""
    return binary("bitwise_or", x1, x2)


@_quick.binary
def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Shift the bits of `x1` right by `x2` places, keeping the sign."""
    return binary("bitwise_right_shift", x1, x2)


@_quick.binary
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the bits that are set in just one operand."""
    return binary("bitwise_xor", x1, x2)


@_quick.unary
def ceil(x: ArrayLike, /) -> Array:
    """Round each element up to a whole number."""
    return unary("ceil", x)


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Limit each element to the range from `min` to `max`.

    The result has the dtype of `x`, unless a bound is of a higher kind, as 0.5 is for integers.
    """
    if type(x) is not Array:
        x = as_array(x)
    ctx = x._ctx
    if type(min) in _PLAIN_BOUNDS and type(max) in _PLAIN_BOUNDS and x._native.dtype in ctx.full_precision:
        return wrap(ctx.ops.clip(x._native, min, max), ctx)

    (_, min, max), _ = gather("clip", (x, min, max), optional=True)
    dtype = x.dtype
    if dtype in dt.RANGE:  # a bound beyond the dtype's range has no effect
        min = None if type(min) is int and min <= dt.RANGE[dtype][0] else min
        max = None if type(max) is int and max >= dt.RANGE[dtype][1] else max
    bounds = [bound for bound in (min, max) if bound is not None]
    (values, *natives), _, promoted = promote_operands("clip", (x, *bounds))
    low, high = None if min is None else natives[0], None if max is None else natives[-1]
    same_kind = promoted.kind == dtype.kind or (promoted in dt.RANGE and dtype in dt.RANGE)
    return wrap(ctx.cast(ctx.ops.clip(values, low, high), dtype if same_kind else promoted), ctx)


@_quick.unary
def conj(x: ArrayLike, /) -> Array:
    """Return the complex conjugate of each element."""
    return unary("conj", x)


@_quick.binary
def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`."""
    return binary("copysign", x1, x2)


@_quick.unary
def cos(x: ArrayLike, /) -> Array:
    """Return the cosine of each element, given in radians."""
    return unary("cos", x)


@_quick.unary
def cosh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic cosine of each element."""
    return unary("cosh", x)


@_quick.binary
def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide element by element. Integers give the default floating dtype."""
    return binary("divide", x1, x2)


@_quick.binary
def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 == x2` element by element."""
    return binary("equal", x1, x2)


@_quick.unary
def exp(x: ArrayLike, /) -> Array:
    """Return e to the power of each element."""
    return unary("exp", x)


@_quick.unary
def expm1(x: ArrayLike, /) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""
    return unary("expm1", x)


@_quick.unary
def floor(x: ArrayLike, /) -> Array:
    """Round each element down to a whole number."""
    return unary("floor", x)


@_quick.binary
def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Divide and round down. An integer divided by zero gives 0."""
    return binary("floor_divide", x1, x2)


@_quick.binary
def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 > x2` element by element."""
    return binary("greater", x1, x2)


@_quick.binary
def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 >= x2` element by element."""
    return binary("greater_equal", x1, x2)


@_quick.binary
def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way."""
    return binary("hypot", x1, x2)


@_quick.unary
def imag(x: ArrayLike, /) -> Array:
    """Return the imaginary part of each element."""
    return unary("imag", x)


@_quick.unary
def isfinite(x: ArrayLike, /) -> Array:
    """Return whether each element is neither infinite nor NaN."""
    return unary("isfinite", x)


@_quick.unary
def isinf(x: ArrayLike, /) -> Array:
    """Return whether each element is infinite."""
    return unary("isinf", x)


@_quick.unary
def isnan(x: ArrayLike, /) -> Array:
    """Return whether each element is NaN."""
    return unary("isnan", x)


@_quick.binary
def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 < x2` element by element."""
    return binary("less", x1, x2)


@_quick.binary
def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 <= x2` element by element."""
    return binary("less_equal", x1, x2)


@_quick.unary
def log(x: ArrayLike, /) -> Array:
    """Return the natural logarithm of each element."""
    return unary("log", x)


@_quick.unary
def log10(x: ArrayLike, /) -> Array:
    """Return the base-10 logarithm of each element."""
    return unary("log10", x)


@_quick.unary
def log1p(x: ArrayLike, /) -> Array:
    """Return `log(1 + x)`, accurately near zero."""
    return unary("log1p", x)


@_quick.unary
def log2(x: ArrayLike, /) -> Array:
    """Return the base-2 logarithm of each element."""
    return unary("log2", x)


@_quick.binary
def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way."""
    return binary("logaddexp", x1, x2)


@_quick.binary
def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where both operands are true."""
    return binary("logical_and", x1, x2)


@_quick.unary
def logical_not(x: ArrayLike, /) -> Array:
    """Return whether each element is false."""
    return unary("logical_not", x)


@_quick.binary
def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where either operand is true."""
    return binary("logical_or", x1, x2)


@_quick.binary
def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return where just one operand is true."""
    return binary("logical_xor", x1, x2)


@_quick.binary
def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the greater of each pair of elements, or NaN if either is."""
    return binary("maximum", x1, x2)


@_quick.binary
def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is."""
    return binary("minimum", x1, x2)


@_quick.binary
def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Multiply element by element, after promoting to one dtype."""
    return binary("multiply", x1, x2)


@_quick.unary
def negative(x: ArrayLike, /) -> Array:
    """Return each element with the opposite sign."""
    return unary("negative", x)


@_quick.binary
def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the next representable number after `x1` in the direction of `x2`."""
    return binary("nextafter", x1, x2)


@_quick.binary
def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 != x2` element by element."""
    return binary("not_equal", x1, x2)


@_quick.unary
def positive(x: ArrayLike, /) -> Array:
    """Return a copy of the elements, as `+x` does."""
    return unary("positive", x)


@_quick.binary
def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Raise `x1` to the power `x2` element by element."""
    return binary("pow", x1, x2)


@_quick.unary
def real(x: ArrayLike, /) -> Array:
    """Return the real part of each element."""
    return unary("real", x)


@_quick.unary
def reciprocal(x: ArrayLike, /) -> Array:
    """Return `1 / x` for each element."""
    return unary("reciprocal", x)


@_quick.binary
def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the remainder of floor division, which has the sign of `x2`."""
    return binary("remainder", x1, x2)


@_quick.unary
def round(x: ArrayLike, /) -> Array:
    """Round each element to the nearest whole number, and halves to the even one."""
    return unary("round", x)


@_quick.unary
def sign(x: ArrayLike, /) -> Array:
    """Return -1, 0 or 1 for each element, or `x / abs(x)` if it is complex."""
    return unary("sign", x)


@_quick.unary
def signbit(x: ArrayLike, /) -> Array:
    """Return whether the sign bit of each element is set, as it is for -0."""
    return unary("signbit", x)


@_quick.unary
def sin(x: ArrayLike, /) -> Array:
    """Return the sine of each element, given in radians."""
    return unary("sin", x)


@_quick.unary
def sinh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic sine of each element."""
    return unary("sinh", x)


@_quick.unary
def sqrt(x: ArrayLike, /) -> Array:
    """Return the principal square root of each element."""
    return unary("sqrt", x)


@_quick.unary
def square(x: ArrayLike, /) -> Array:
    """Return the square of each element."""
    return unary("square", x)


@_quick.binary
def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Subtract element by element, after promoting to one dtype."""
    return binary("subtract", x1, x2)


@_quick.unary
def tan(x: ArrayLike, /) -> Array:
    """Return the tangent of each element, given in radians."""
    return unary("tan", x)


@_quick.unary
def tanh(x: ArrayLike, /) -> Array:
    """Return the hyperbolic tangent of each element."""
    return unary("tanh", x)


@_quick.unary
def trunc(x: ArrayLike, /) -> Array:
    """Round each element toward zero."""
    return unary("trunc", x)
