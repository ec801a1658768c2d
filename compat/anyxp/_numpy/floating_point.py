"""The parts of floating-point numbers, and their special values."""

from __future__ import annotations

import math
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result, gather
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._standard.outputs import deliver, deliver_pair
from .operands import as_arrays, cast, floating, from_parts, refuse_complex
from .ufuncs import binary_ufunc, unary_ufunc


@replaceable
def _modf(x: Array) -> tuple[Array, Array]:
    whole, sign = xp.trunc(x), xp.copysign(1, x)  # `copysign` of the fraction would have no slope at 0
    return sign * xp.where(xp.isinf(x), 0, sign * x - sign * whole), whole


def modf(x: ArrayLike, /, *outs: ArrayLike, **options: Any) -> tuple[Array, Array]:
    """Return the fractional and the whole part of each element, both with its sign."""
    (x,), dtype = floating("modf", x, real=True)
    return deliver_pair("modf", [as_result(part, dtype) for part in _modf(x)], *outs, **options)


@replaceable
def _ldexp(x: Array, exponent: Array) -> Array:
    """No one factor may overflow, and only the last product may round."""
    info = xp.finfo(x)
    top, low, left = info.maxexp - 1, info.minexp, cast(exponent, x.dtype)
    for _ in range(2):
        step = cast(left > top, x.dtype) * top + cast(left < low, x.dtype) * (low + info.nmant + 1)
        x, left = x * xp.pow(2, step), left - step
    return x * xp.pow(2, xp.clip(left, low, top))


@replaceable
def _scaled(x: Array, exponent: Array) -> Array:
    """For exponents of any integer dtype."""
    if exponent.dtype.itemsize > 4 or exponent.dtype is dt.uint32:
        exponent = xp.clip(exponent, -(2**16), 2**16)
    return _ldexp(x, cast(exponent, dt.int32))


@binary_ufunc
def ldexp(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return `x1 * 2**x2` for integers `x2`, without overflow on the way."""
    x, exponent = as_arrays("ldexp", x1, x2)
    (x,), dtype = floating("ldexp", x, real=True)
    if exponent.dtype.kind not in "biu":
        raise TypeError(f"ldexp() needs integer exponents, not {exponent.dtype}. Use x1 * xp.exp2(x2).")
    return as_result(_scaled(x, exponent), dtype)


@replaceable
def _frexp(x: Array) -> tuple[Array, Array]:
    is_plain = xp.isfinite(x) & (x != 0)
    size = xp.where(is_plain, abs(x), 0.5)
    exponent = cast(xp.floor(xp.log2(size)), dt.int32) + 1
    guess = _ldexp(size, -exponent)  # the logarithm may have rounded across a whole number
    exponent = exponent + cast(guess >= 1, dt.int32) - cast(guess < 0.5, dt.int32)
    return _ldexp(x, -exponent), exponent


def frexp(x: ArrayLike, /, *outs: ArrayLike, **options: Any) -> tuple[Array, Array]:
    """Return mantissas from 0.5 up to 1 and int32 exponents, such that `x == mantissa * 2**exponent`."""
    (x,), dtype = floating("frexp", x, real=True)
    mantissa, exponent = _frexp(x)
    return deliver_pair("frexp", [as_result(mantissa, dtype), as_result(exponent)], *outs, **options)


@replaceable
def _spacing(x: Array) -> Array:
    return xp.nextafter(x, xp.copysign(math.inf, x + 0.0)) - x


@unary_ufunc
def spacing(x: ArrayLike) -> Array:
    """Return the distance from each element to the next number away from zero."""
    (x,), dtype = floating("spacing", x, real=True)
    return as_result(_spacing(cast(x, dtype)))


def _equals_infinity(name: str, x: ArrayLike, infinity: float, out: ArrayLike | None) -> Array:
    x = as_array(x)
    refuse_complex(name, x.dtype)
    return deliver(name, x == infinity, out)


def isposinf(x: ArrayLike, out: ArrayLike | None = None) -> Array:
    """Return whether each element is positive infinity."""
    return _equals_infinity("isposinf", x, math.inf, out)


def isneginf(x: ArrayLike, out: ArrayLike | None = None) -> Array:
    """Return whether each element is negative infinity."""
    return _equals_infinity("isneginf", x, -math.inf, out)


@replaceable
def _nan_to_num(x: Array, nan: Any, posinf: Any, neginf: Any) -> Array:
    if x.dtype.kind == "c":
        return from_parts(*[_nan_to_num(part, nan, posinf, neginf) for part in (x.real, x.imag)])
    finite = xp.where(x == math.inf, posinf, xp.where(x == -math.inf, neginf, x))
    return cast(xp.where(xp.isnan(x), nan, finite), x.dtype)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """Replace NaN by `nan`, and infinities by default by the dtype's extremes, in place if not `copy`."""
    x = as_array(x)
    if x.dtype.kind not in "fc":
        return as_result(x.copy()) if copy else x
    most = xp.finfo(x).max
    values = (nan, most if posinf is None else posinf, -most if neginf is None else neginf)
    result = _nan_to_num(*gather("nan_to_num", (x, *values))[0])
    return as_result(result) if copy else deliver("nan_to_num", result, x)
