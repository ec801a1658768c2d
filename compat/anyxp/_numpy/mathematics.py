"""Elementwise mathematics beyond the standard's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.promotion import real_of
from .._standard.outputs import deliver_pair
from .checks import can_check
from .operands import as_arrays, at_least_default, cast, floating, promoted, refuse_complex
from .slopes import is_differentiated
from .ufuncs import binary_ufunc, unary_ufunc

_SERIES_UP_TO = 20.0  # beyond it, the asymptotic series of `i0` reaches every digit


def _of_floats(name: str, function: Callable[..., Array], *operands: Any, real: bool = True) -> Array:
    arrays, dtype = floating(name, *operands, real=real)
    return as_result(function(*arrays), dtype)


@replaceable
def _exp2(x: Array) -> Array:
    return xp.pow(2, x)


@unary_ufunc
def exp2(x: ArrayLike) -> Array:
    """Return 2 to the power of each element."""
    return _of_floats("exp2", _exp2, x, real=False)


@replaceable
def _cbrt(x: Array) -> Array:
    is_plain = xp.isfinite(x) & (x != 0)
    safe = xp.where(is_plain, x, 1)
    root = xp.copysign(abs(safe) ** (1 / 3), safe)
    if is_differentiated(x):  # the same values, with the slopes of the root at 0 and at infinity
        sign = xp.copysign(1, x)
        x = sign * (sign * xp.where(is_plain, sign, x)) ** (1 / 3)
    return xp.where(is_plain, root - (root - safe / (root * root)) / 3, x)  # a third is not exact, so refine


@unary_ufunc
def cbrt(x: ArrayLike) -> Array:
    """Return the real cube root of each element."""
    return _of_floats("cbrt", _cbrt, x)


@unary_ufunc
def fabs(x: ArrayLike) -> Array:
    """Return the absolute value of each real element, in a floating dtype."""
    return _of_floats("fabs", xp.abs, x)


@unary_ufunc
def rint(x: ArrayLike) -> Array:
    """Round each element to the nearest whole number, in a floating dtype. Halves go to the even one."""
    return _of_floats("rint", xp.round, x, real=False)


@unary_ufunc
def degrees(x: ArrayLike) -> Array:
    """Convert angles from radians to degrees.

    >>> xp.degrees([xp.pi / 2, xp.pi]).round(4).tolist()
    [90.0, 180.0]
    """
    return _of_floats("degrees", lambda angles: angles * (180 / math.pi), x)


@unary_ufunc
def radians(x: ArrayLike) -> Array:
    """Convert angles from degrees to radians.

    >>> xp.radians([90, 180]).round(4).tolist()
    [1.5708, 3.1416]
    """
    return _of_floats("radians", lambda angles: angles * (math.pi / 180), x)


rad2deg = degrees
deg2rad = radians


@binary_ufunc
def float_power(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Raise `x1` to the power `x2`, in the default floating dtype at least."""
    base, exponent = as_arrays("float_power", x1, x2)
    work, dtype = at_least_default(base, exponent)
    return as_result(
        xp.pow(cast(base, work), x2 if type(x2) in (int, float) else cast(exponent, work)), dtype
    )


@replaceable
def _fmax(x1: Array, x2: Array) -> Array:
    return xp.where((x1 >= x2) | xp.isnan(x2), x1, x2)


@replaceable
def _fmin(x1: Array, x2: Array) -> Array:
    return xp.where((x1 <= x2) | xp.isnan(x2), x1, x2)


@binary_ufunc
def fmax(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return the greater of each pair of elements. The result is NaN only where both are."""
    arrays, dtype = promoted("fmax", x1, x2)
    return as_result((_fmax if dtype.kind in "fc" else xp.maximum)(*arrays), dtype)


@binary_ufunc
def fmin(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return the lesser of each pair of elements. The result is NaN only where both are."""
    arrays, dtype = promoted("fmin", x1, x2)
    return as_result((_fmin if dtype.kind in "fc" else xp.minimum)(*arrays), dtype)


def _for_division(name: str, x1: ArrayLike, x2: ArrayLike) -> tuple[list[Array], dt.DType]:
    arrays, dtype = promoted(name, x1, x2)
    refuse_complex(name, dtype)
    return ([cast(x, dt.int8) for x in arrays], dt.int8) if dtype is dt.bool else (arrays, dtype)


@replaceable
def _fmod(x1: Array, x2: Array) -> Array:
    if x1.dtype.kind == "f":
        sign = xp.copysign(1, x1)  # `abs` would have no slope at 0
        return sign * ((sign * x1) % abs(x2))
    rest = x1 % x2
    return xp.where((rest != 0) & ((x1 < 0) != (x2 < 0)), rest - x2, rest)


@binary_ufunc
def fmod(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return the remainder of division toward zero, which has the sign of `x1`."""
    arrays, dtype = _for_division("fmod", x1, x2)
    return as_result(_fmod(*arrays), dtype)


@replaceable
def _divmod(x1: Array, x2: Array) -> tuple[Array, Array]:
    return x1 // x2, x1 % x2


def divmod(x1: ArrayLike, x2: ArrayLike, /, *outs: ArrayLike, **options: Any) -> tuple[Array, Array]:
    """Return `x1 // x2` and `x1 % x2`. `out=` takes a pair of arrays."""
    arrays, dtype = _for_division("divmod", x1, x2)
    return deliver_pair("divmod", [as_result(part, dtype) for part in _divmod(*arrays)], *outs, **options)


@replaceable
def _gcd(x1: Array, x2: Array) -> Array:
    for _ in range(12 * x1.dtype.itemsize + 2):  # Euclid takes at most 1.44 steps for each bit
        x1, x2 = xp.where(x2 == 0, x1, x2), x1 % x2
        if can_check(x2) and not xp.any(x2):
            break
    return abs(x1)


def _whole_numbers(name: str, x1: ArrayLike, x2: ArrayLike) -> list[Array]:
    arrays, dtype = promoted(name, x1, x2)
    if dtype.kind not in "iu":
        raise TypeError(f"{name}() takes integers, not {dtype}. Cast with xp.astype.")
    return arrays


@binary_ufunc
def gcd(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return the greatest common divisor of each pair of integers."""
    return as_result(_gcd(*_whole_numbers("gcd", x1, x2)))


@replaceable
def _lcm(x1: Array, x2: Array) -> Array:
    return abs(x1) // _gcd(x1, x2) * abs(x2)


@binary_ufunc
def lcm(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return the least common multiple of each pair of integers."""
    return as_result(_lcm(*_whole_numbers("lcm", x1, x2)))


@replaceable
def _heaviside(x1: Array, x2: Array) -> Array:
    return xp.where(x1 == 0, x2, xp.clip(xp.sign(x1), 0))


@binary_ufunc
def heaviside(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    return _of_floats("heaviside", _heaviside, x1, x2)


@replaceable
def _logaddexp2(x1: Array, x2: Array) -> Array:
    is_first = x1 >= x2  # each branch is smooth by itself, as `maximum` and `abs` are not
    high, low = xp.where(is_first, x1, x2), xp.where(is_first, x2, x1)
    gap = xp.where(xp.isinf(high) & (x1 == x2), 0, low - high)  # equal infinities have none
    return high + xp.log1p(_exp2(gap)) / math.log(2)


@binary_ufunc
def logaddexp2(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Return `log2(2**x1 + 2**x2)` without overflow on the way."""
    return _of_floats("logaddexp2", _logaddexp2, x1, x2)


@replaceable
def _sinc(x: Array) -> Array:
    if not is_differentiated(x):
        angle = xp.where(x == 0, xp.finfo(x).eps, x * math.pi)
        return xp.sin(angle) / angle
    is_near = abs(x) < 0.25  # where the derivatives of the quotient cancel
    square, series = xp.square(xp.where(is_near, x, 0) * math.pi), xp.ones_like(x)
    for k in range(10, 0, -1):
        series = 1 - series * square / (2 * k * (2 * k + 1))
    angle = xp.where(is_near, 1, x) * math.pi
    return xp.where(is_near, series, xp.sin(angle) / angle)


def sinc(x: ArrayLike) -> Array:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at zero."""
    return _of_floats("sinc", _sinc, x, real=False)


@replaceable
def _i0(x: Array) -> Array:
    size = abs(x)
    quarter, near = xp.square(xp.clip(x, -_SERIES_UP_TO, _SERIES_UP_TO)) / 4, xp.ones_like(x)
    for k in range(36, 0, -1):
        near = 1 + near * quarter / k**2
    large, far = xp.maximum(size, _SERIES_UP_TO), xp.ones_like(x)
    for k in range(24, 0, -1):
        far = 1 + far * ((2 * k - 1) ** 2 / (8 * k)) / large
    return xp.where(size <= _SERIES_UP_TO, near, xp.exp(large) * far / xp.sqrt(2 * math.pi * large))


def i0(x: ArrayLike) -> Array:
    """Return the modified Bessel function of the first kind and of order 0."""
    return _of_floats("i0", _i0, x)


@replaceable
def _angle(z: Array) -> Array:
    return xp.atan2(z.imag, z.real) if z.dtype.kind == "c" else xp.atan2(0, z)


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """Return the angle of each complex number from the positive real axis, in radians or in degrees.

    >>> xp.angle([1j, 1 - 1j], deg=True).round(4).tolist()
    [90.0, -45.0]
    """
    (z,), dtype = floating("angle", z)
    return as_result(_angle(z) * (180 / math.pi) if deg else _angle(z), real_of(dtype))


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """Return the real part if every imaginary part is under `tol`, which above 1 counts in epsilons.

    The dtype depends on the values, so a complex array is waited for.
    """
    x = as_array(a)
    if x.dtype.kind != "c":
        return x
    return x.real if xp.all(abs(x.imag) < (tol * xp.finfo(x).eps if tol > 1 else tol)) else x
