# mypy: disable-error-code="empty-body"
"""Elementwise functions. Each is the primitive of its name, behind a call plan.

Their options are those of NumPy's ufuncs: `out`, `where`, `dtype`, `casting` and `order`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from operator import index
from typing import Any, TypeVar, cast

from .._core.array import Array, ArrayLike
from .._core.calls import binary, ternary, unary
from .._core.elementwise import plan_clip
from .._core.operands import as_array, as_result, finish
from .._core.outputs import deliver, with_options
from .._core.substitutes import replaceable
from .._core.view_steps import Component
from .._core.views import viewed
from .._rules.declaring import row_of
from .._rules.dtypes import RANGE, DType
from .._rules.primitives import Primitives
from .searching import where

F = TypeVar("F", bound=Callable[..., Array])
_real, _imag, _round = unary(Primitives.real), unary(Primitives.imag), unary(Primitives.round)


def _elementwise(declaration: F) -> F:
    primitive = getattr(Primitives, declaration.__name__)
    function = (unary if row_of(primitive).arity == 1 else binary)(primitive, optioned=with_options)
    return cast(F, functools.update_wrapper(function, declaration))


@_elementwise
def abs(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the absolute value of each element."""


@_elementwise
def acos(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse cosine of each element."""


@_elementwise
def acosh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic cosine of each element."""


@_elementwise
def add(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Add element by element, after promoting to one dtype."""


@_elementwise
def asin(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse sine of each element."""


@_elementwise
def asinh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic sine of each element."""


@_elementwise
def atan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse tangent of each element."""


@_elementwise
def atan2(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians from -pi to pi."""


@_elementwise
def atanh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic tangent of each element."""


@_elementwise
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the bits that are set in both operands."""


@_elementwise
def bitwise_invert(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Flip every bit of each element."""


@_elementwise
def bitwise_left_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any
) -> Array:
    """Shift the bits of `x1` left by `x2` places."""


@_elementwise
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the bits that are set in either operand."""


@_elementwise
def bitwise_right_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any
) -> Array:
    """Shift the bits of `x1` right by `x2` places, keeping the sign."""


@_elementwise
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the bits that are set in just one operand."""


@_elementwise
def ceil(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element up to a whole number."""


def clip(
    a: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: ArrayLike | None = None,
    **options: Any,
) -> Array:
    """Limit each element to the range from `min` to `max`, which are also named `a_min` and `a_max`.

    The result has the dtype of `a`, unless a bound is of a higher kind, as 0.5 is for integers.
    """
    if out is None and not options:
        return ternary(Primitives.clip, plan_clip, a if type(a) is Array else as_array(a), min, max, True)
    if (min is not None and "a_min" in options) or (max is not None and "a_max" in options):
        raise ValueError("clip() got a bound under both its names. Give min or a_min, and max or a_max.")
    return with_options(
        "clip", clip, (a, options.pop("a_min", min), options.pop("a_max", max)), out, **options
    )


@_elementwise
def conj(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the complex conjugate of each element."""


@_elementwise
def copysign(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`."""


@_elementwise
def cos(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the cosine of each element, given in radians."""


@_elementwise
def cosh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic cosine of each element."""


@_elementwise
def divide(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Divide element by element. Integers give the default floating dtype."""


@_elementwise
def equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 == x2` element by element."""


@_elementwise
def exp(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return e to the power of each element."""


@_elementwise
def expm1(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""


@_elementwise
def floor(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element down to a whole number."""


@_elementwise
def floor_divide(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Divide and round down. An integer divided by zero gives 0."""


@_elementwise
def greater(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 > x2` element by element."""


@_elementwise
def greater_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 >= x2` element by element."""


@_elementwise
def hypot(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way."""


def imag(val: ArrayLike) -> Array:
    """Return the imaginary part of each element, as a view."""
    x = as_array(val)
    return viewed(x, _imag(x)._native, Component, "imag") if x.dtype.kind == "c" else _imag(x)


@_elementwise
def isfinite(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is neither infinite nor NaN."""


@_elementwise
def isinf(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is infinite."""


@_elementwise
def isnan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is NaN."""


@_elementwise
def less(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 < x2` element by element."""


@_elementwise
def less_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 <= x2` element by element."""


@_elementwise
def log(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the natural logarithm of each element."""


@_elementwise
def log10(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the base-10 logarithm of each element."""


@_elementwise
def log1p(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `log(1 + x)`, accurately near zero."""


@_elementwise
def log2(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the base-2 logarithm of each element."""


@_elementwise
def logaddexp(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way."""


@_elementwise
def logical_and(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where both operands are true."""


@_elementwise
def logical_not(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is false."""


@_elementwise
def logical_or(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where either operand is true."""


@_elementwise
def logical_xor(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where just one operand is true."""


@_elementwise
def maximum(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the greater of each pair of elements, or NaN if either is."""


@_elementwise
def minimum(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is."""


@_elementwise
def multiply(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Multiply element by element, after promoting to one dtype."""


@_elementwise
def negative(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return each element with the opposite sign."""


@_elementwise
def nextafter(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the next representable number after `x1` in the direction of `x2`."""


@_elementwise
def not_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 != x2` element by element."""


@_elementwise
def positive(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return a copy of the elements, as `+x` does."""


@_elementwise
def pow(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Raise `x1` to the power `x2` element by element."""


def real(val: ArrayLike) -> Array:
    """Return the real part of each element, as a view."""
    x = as_array(val)
    return viewed(x, _real(x)._native, Component, "real")


@_elementwise
def reciprocal(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `1 / x` for each element."""


@_elementwise
def remainder(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the remainder of floor division, which has the sign of `x2`."""


def round(a: ArrayLike, decimals: int = 0, out: ArrayLike | None = None) -> Array:
    """Round each element to a number of decimal places, which may be negative. Halves go to the even one."""
    if out is None and type(decimals) is int and not decimals:
        return _round(a)
    return deliver("round", _rounded(as_array(a), index(decimals)), out, "same_kind")


def _rounded(x: Array, decimals: int) -> Array:
    ctx, dtype = x._ctx, x.dtype
    if not decimals or (decimals > 0 and dtype.kind in "biu"):
        return _round(x)
    if dtype.kind == "c":
        parts = [_rounded(part, decimals)._native for part in (_real(x), _imag(x))]
        return finish(ctx.ops.from_parts(parts[0], parts[1], ctx.natives[dtype]), ctx, dtype)
    if dtype.kind == "f":
        return as_result(_scaled_round(x, decimals), dtype)
    return as_result(_in_range(_scaled_round(as_result(x, ctx.defaults.widest), decimals), dtype), dtype)


def _in_range(rounded: Array, dtype: DType) -> Array:
    """Give what has left an integer dtype the value that NumPy's cast has on x86. Other casts saturate."""
    if dtype not in RANGE:
        return rounded
    low, end = float(RANGE[dtype][0]), float(RANGE[dtype][1] + 1)
    if dtype.itemsize < 4:
        return (rounded - low) % (end - low) + low
    return where(rounded < end, maximum(rounded, low), low)


@replaceable
def _scaled_round(x: Array, decimals: int) -> Array:
    scale = 10.0 ** math.fabs(decimals) if -309 < decimals < 309 else math.inf
    result = _round(x * scale if decimals > 0 else x / scale)
    if decimals > 0:
        result /= scale
    else:
        result *= scale
    return result


@_elementwise
def sign(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return -1, 0 or 1 for each element, or `x / abs(x)` if it is complex."""


@_elementwise
def signbit(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether the sign bit of each element is set, as it is for -0."""


@_elementwise
def sin(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the sine of each element, given in radians."""


@_elementwise
def sinh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic sine of each element."""


@_elementwise
def sqrt(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the principal square root of each element."""


@_elementwise
def square(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the square of each element."""


@_elementwise
def subtract(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Subtract element by element, after promoting to one dtype."""


@_elementwise
def tan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the tangent of each element, given in radians."""


@_elementwise
def tanh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic tangent of each element."""


@_elementwise
def trunc(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element toward zero."""
