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
from .._core.substitutes import replaceable
from .._core.view_ops import Component
from .._core.views import viewed
from .._rules.declaring import primitive_of
from .._rules.dtypes import RANGE, DType
from .._rules.primitives import Primitives
from .outputs import deliver, with_options
from .searching import where

F = TypeVar("F", bound=Callable[..., Array])
_real, _imag, _round = unary(Primitives.real), unary(Primitives.imag), unary(Primitives.round)


def _elementwise(declaration: F) -> F:
    primitive = getattr(Primitives, declaration.__name__)
    function = (unary if primitive_of(primitive).arity == 1 else binary)(primitive, optioned=with_options)
    return cast(F, functools.update_wrapper(function, declaration))


@_elementwise
def abs(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the absolute value of each element.

    >>> xp.abs([-2, 5]).tolist(), xp.abs([3 + 4j]).tolist()
    ([2, 5], [5.0])
    """


@_elementwise
def acos(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse cosine of each element.

    >>> xp.acos([1.0, -1.0]).round(4).tolist()
    [0.0, 3.1416]
    """


@_elementwise
def acosh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic cosine of each element."""


@_elementwise
def add(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Add element by element, after promoting to one dtype.

    `add.at` adds in place, once for each time that an index occurs.

    >>> xp.add([[10], [20]], [1, 2]).tolist()
    [[11, 12], [21, 22]]
    >>> x = xp.zeros(3, dtype=int)
    >>> xp.add.at(x, [0, 0, 2], 1)
    >>> x.tolist()
    [2, 0, 1]
    """


@_elementwise
def asin(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse sine of each element.

    >>> xp.asin([0.0, 1.0]).round(4).tolist()
    [0.0, 1.5708]
    """


@_elementwise
def asinh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic sine of each element."""


@_elementwise
def atan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse tangent of each element.

    >>> xp.atan([0.0, 1.0]).round(4).tolist()
    [0.0, 0.7854]
    """


@_elementwise
def atan2(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians from -pi to pi.

    The vertical coordinate comes first.

    >>> xp.atan2([1.0, 0.0], [0.0, -1.0]).round(4).tolist()
    [1.5708, 3.1416]
    """


@_elementwise
def atanh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the inverse hyperbolic tangent of each element."""


@_elementwise
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the bits that are set in both operands.

    >>> xp.bitwise_and([5, 6], 3).tolist()
    [1, 2]
    """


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
    """Return the bits that are set in either operand.

    >>> xp.bitwise_or([4, 5], 1).tolist()
    [5, 5]
    """


@_elementwise
def bitwise_right_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any
) -> Array:
    """Shift the bits of `x1` right by `x2` places, keeping the sign."""


@_elementwise
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the bits that are set in just one operand.

    >>> xp.bitwise_xor([4, 5], 1).tolist()
    [5, 4]
    """


@_elementwise
def ceil(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element up to a whole number.

    >>> xp.ceil([-1.5, 1.2]).tolist()
    [-1.0, 2.0]
    """


def clip(
    a: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: ArrayLike | None = None,
    **options: Any,
) -> Array:
    """Limit each element to the range from `min` to `max`, which are also named `a_min` and `a_max`.

    The result has the dtype of `a`, unless a bound is of a higher kind, as 0.5 is for integers.
    A bound of None leaves that side open.

    >>> xp.clip([-5, 3, 12], 0, 10).tolist(), xp.clip([-5, 3, 12], None, 10).tolist()
    ([0, 3, 10], [-5, 3, 10])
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
    """Return the complex conjugate of each element.

    >>> xp.conj([1 + 2j]).tolist()
    [(1-2j)]
    """


@_elementwise
def copysign(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`.

    >>> xp.copysign([2.0, -3.0], [-1.0, 1.0]).tolist()
    [-2.0, 3.0]
    """


@_elementwise
def cos(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the cosine of each element, given in radians.

    >>> xp.cos([0.0, xp.pi / 3]).round(4).tolist()
    [1.0, 0.5]
    """


@_elementwise
def cosh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic cosine of each element.

    >>> xp.cosh([0.0, 1.0]).round(4).tolist()
    [1.0, 1.5431]
    """


@_elementwise
def divide(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Divide element by element. Integers give the default floating dtype.

    >>> xp.divide([1, 6], 4).tolist()
    [0.25, 1.5]
    """


@_elementwise
def equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 == x2` element by element.

    >>> xp.equal([1.0, 2.0, xp.nan], [1.0, 3.0, xp.nan]).tolist()
    [True, False, False]
    """


@_elementwise
def exp(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return e to the power of each element.

    >>> xp.exp([0.0, 1.0]).round(4).tolist()
    [1.0, 2.7183]
    """


@_elementwise
def expm1(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `exp(x) - 1`, accurately near zero.

    >>> float(xp.expm1(1e-20)), float(xp.exp(1e-20) - 1)
    (1e-20, 0.0)
    """


@_elementwise
def floor(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element down to a whole number.

    >>> xp.floor([-1.5, 1.8]).tolist()
    [-2.0, 1.0]
    """


@_elementwise
def floor_divide(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Divide and round down. An integer divided by zero gives 0.

    An infinity divided by a finite number is infinite, as the standard says. NumPy gives NaN.

    >>> xp.floor_divide([7, -7], 2).tolist()
    [3, -4]
    """


@_elementwise
def greater(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 > x2` element by element.

    >>> xp.greater([1, 2, 3], 2).tolist()
    [False, False, True]
    """


@_elementwise
def greater_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 >= x2` element by element.

    >>> xp.greater_equal([1, 2, 3], 2).tolist()
    [False, True, True]
    """


@_elementwise
def hypot(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way.

    >>> xp.hypot([3.0, 5.0], [4.0, 12.0]).tolist()
    [5.0, 13.0]
    """


def imag(val: ArrayLike) -> Array:
    """Return the imaginary part of each element, as a view.

    >>> xp.imag(xp.asarray([1 + 2j, 3 - 4j])).tolist()
    [2.0, -4.0]
    """
    x = as_array(val)
    return viewed(x, _imag(x)._native, Component, "imag") if x.dtype.kind == "c" else _imag(x)


@_elementwise
def isfinite(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is neither infinite nor NaN.

    >>> xp.isfinite([1.0, xp.inf, xp.nan]).tolist()
    [True, False, False]
    """


@_elementwise
def isinf(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is infinite.

    >>> xp.isinf([1.0, -xp.inf, xp.nan]).tolist()
    [False, True, False]
    """


@_elementwise
def isnan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is NaN.

    >>> xp.isnan([1.0, xp.inf, xp.nan]).tolist()
    [False, False, True]
    """


@_elementwise
def less(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 < x2` element by element.

    >>> xp.less([1, 2, 3], 2).tolist()
    [True, False, False]
    """


@_elementwise
def less_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 <= x2` element by element.

    >>> xp.less_equal([1, 2, 3], 2).tolist()
    [True, True, False]
    """


@_elementwise
def log(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the natural logarithm of each element.

    >>> xp.log([1.0, xp.e]).round(4).tolist()
    [0.0, 1.0]
    """


@_elementwise
def log10(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the base-10 logarithm of each element.

    >>> xp.log10([0.1, 1000.0]).round(4).tolist()
    [-1.0, 3.0]
    """


@_elementwise
def log1p(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `log(1 + x)`, accurately near zero.

    >>> float(xp.log1p(1e-20)), float(xp.log(1 + 1e-20))
    (1e-20, 0.0)
    """


@_elementwise
def log2(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the base-2 logarithm of each element.

    >>> xp.log2([0.5, 8.0]).tolist()
    [-1.0, 3.0]
    """


@_elementwise
def logaddexp(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way.

    >>> xp.logaddexp(1000.0, 1000.0).round(4).tolist()
    1000.6931
    """


@_elementwise
def logical_and(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where both operands are true.

    >>> xp.logical_and([True, True, False], [True, False, False]).tolist()
    [True, False, False]
    """


@_elementwise
def logical_not(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether each element is false.

    Of numbers, only zero is false.

    >>> xp.logical_not([0, 1, -3]).tolist()
    [True, False, False]
    """


@_elementwise
def logical_or(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where either operand is true.

    >>> xp.logical_or([True, True, False], [True, False, False]).tolist()
    [True, True, False]
    """


@_elementwise
def logical_xor(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return where just one operand is true."""


@_elementwise
def maximum(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the greater of each pair of elements, or NaN if either is.

    >>> xp.maximum([-1.0, 2.0, xp.nan], 0.0).tolist()
    [0.0, 2.0, nan]
    """


@_elementwise
def minimum(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is.

    >>> xp.minimum([1, 5], [3, 2]).tolist()
    [1, 2]
    """


@_elementwise
def multiply(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Multiply element by element, after promoting to one dtype.

    >>> xp.multiply([[1], [10]], [2, 3]).tolist()
    [[2, 3], [20, 30]]
    """


@_elementwise
def negative(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return each element with the opposite sign.

    >>> xp.negative([1, -2]).tolist()
    [-1, 2]
    """


@_elementwise
def nextafter(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the next representable number after `x1` in the direction of `x2`."""


@_elementwise
def not_equal(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `x1 != x2` element by element.

    >>> xp.not_equal([1, 2, 3], 2).tolist()
    [True, False, True]
    """


@_elementwise
def positive(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return a copy of the elements, as `+x` does."""


@_elementwise
def pow(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Raise `x1` to the power `x2` element by element.

    Integers cannot be raised to a negative integer power: make either one floating.

    >>> xp.pow([2, 3], 3).tolist(), xp.pow([2.0, 4.0], -1).tolist()
    ([8, 27], [0.5, 0.25])
    """


def real(val: ArrayLike) -> Array:
    """Return the real part of each element, as a view.

    >>> xp.real(xp.asarray([1 + 2j, 3 - 4j])).tolist()
    [1.0, 3.0]
    """
    x = as_array(val)
    return viewed(x, _real(x)._native, Component, "real")


@_elementwise
def reciprocal(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return `1 / x` for each element."""


@_elementwise
def remainder(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the remainder of floor division, which has the sign of `x2`.

    >>> xp.remainder([7, -7], 3).tolist()
    [1, 2]
    """


def round(a: ArrayLike, decimals: int = 0, out: ArrayLike | None = None) -> Array:
    """Round each element to a number of decimal places, which may be negative. Halves go to the even one.

    >>> xp.round([0.5, 1.5, 2.5]).tolist(), xp.round([1234, 1270], -2).tolist()
    ([0.0, 2.0, 2.0], [1200, 1300])
    """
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
    """Return -1, 0 or 1 for each element, or `x / abs(x)` if it is complex.

    >>> xp.sign([-4, 0, 9]).tolist()
    [-1, 0, 1]
    """


@_elementwise
def signbit(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return whether the sign bit of each element is set, as it is for -0."""


@_elementwise
def sin(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the sine of each element, given in radians.

    Bools and small integers give the default dtype, where NumPy gives float16 or float32.

    >>> xp.sin([0.0, xp.pi / 6]).round(4).tolist()
    [0.0, 0.5]
    """


@_elementwise
def sinh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic sine of each element.

    >>> xp.sinh([0.0, 1.0]).round(4).tolist()
    [0.0, 1.1752]
    """


@_elementwise
def sqrt(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the principal square root of each element.

    A negative real number gives NaN. Make it complex to get its root.

    >>> xp.sqrt([4, 9]).tolist(), xp.sqrt([-4 + 0j]).tolist()
    ([2.0, 3.0], [2j])
    """


@_elementwise
def square(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the square of each element.

    >>> xp.square([-3, 4]).tolist()
    [9, 16]
    """


@_elementwise
def subtract(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Subtract element by element, after promoting to one dtype.

    >>> xp.subtract([5, 7], [1, 10]).tolist()
    [4, -3]
    """


@_elementwise
def tan(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the tangent of each element, given in radians.

    >>> xp.tan([0.0, xp.pi / 4]).round(4).tolist()
    [0.0, 1.0]
    """


@_elementwise
def tanh(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Return the hyperbolic tangent of each element.

    >>> xp.tanh([0.0, 1.0, 50.0]).round(4).tolist()
    [0.0, 0.7616, 1.0]
    """


@_elementwise
def trunc(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Round each element toward zero.

    >>> xp.trunc([-1.8, 1.8]).tolist()
    [-1.0, 1.0]
    """
