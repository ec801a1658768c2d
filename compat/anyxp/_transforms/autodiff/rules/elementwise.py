"""The gradients of elementwise primitives, casts and moves."""

from __future__ import annotations

import functools
import math

from .... import _standard as xp
from ...._core.array import Array
from ...._rules.declaring import Kernel
from ...._rules.dtypes import DType
from .table import (
    DIRECT,
    KINKED,
    MASKED,
    Operand,
    conjugate,
    define,
    define_forward,
    infinite_at_zero,
    like,
    linear,
    named,
    nonzero,
    rule,
    unchanged,
)


def scales(names: str, *functions: Kernel, is_bounded: bool = False) -> None:
    """Define rules that multiply the cotangent by a slope, element by element."""
    define(names, *functions, is_scaling=True, is_new=True, is_bounded=is_bounded)


bounded = functools.partial(scales, is_bounded=True)

define("positive copy checked with_known_shape", unchanged)
linear("move", unchanged)
define("add", unchanged, unchanged)
define("subtract", unchanged, lambda g: -g)
define("negative", lambda g: -g, is_new=True)
define("conj", lambda g: conjugate(g))
define("nextafter", unchanged, lambda g: None)
linear("real", lambda g, own_dtype: g.astype(own_dtype, copy=False))
linear("imag", lambda g, own_dtype: g.astype(own_dtype) * -1j if own_dtype.kind == "c" else None)
linear("from_parts", lambda g: xp.real(g), lambda g: -xp.imag(g))
linear("transfer", lambda g, own_device: g.to_device(own_device))
linear("materialize", lambda g, place: g.get(place))


@rule("cast astype", is_linear=True)
def _cast(g: Array, own_dtype: DType) -> Array:
    return xp.astype(
        xp.real(g) if own_dtype.kind == "f" and g.dtype.kind == "c" else g, own_dtype, copy=False
    )


def _pow_base(g: Array, x: Array, y: Operand) -> Array | None:
    if type(y) is not Array:
        return g * (x + x) if y == 2 else g * (y * x ** (y - 1)) if y else None
    return g * (y * x ** xp.where((y == 0) & (x == 0), 1, y - 1))


def _acosh(g: Array, x: Array) -> Array:
    return g / (xp.sqrt(x - 1) * xp.sqrt(x + 1))


def _asinh(g: Array, x: Array) -> Array:
    return g / (xp.sqrt(1 + x * x) if x.dtype.kind == "c" else xp.hypot(x, 1))


def _over_squares(g: Array, top: Operand, x: Operand, y: Operand) -> Array:
    length = infinite_at_zero(xp.hypot(x, y))
    return g * (like(top, g) / length / length)


def _share(g: Array, own: Operand, other: Operand, out: Array) -> Array:
    """Equal infinities share equally, where the formula has NaN."""
    return g * xp.where(
        xp.isinf(out) & (own == out), xp.where(own == other, 0.5, like(1.0, g)), xp.exp(own - out)
    )


def _sign(g: Array, x: Array, out: Array) -> Array | None:
    if x.dtype.kind != "c":
        return None
    return xp.imag(g * out) * 1j * xp.conj(out) / nonzero(abs(x))


bounded("multiply", lambda g, y: g * y, lambda g, x: g * x)
scales("divide", lambda g, y: g / y, lambda g, y, out: -(g * out) / y)
scales("pow", _pow_base, lambda g, x, out: g * (out * xp.log(nonzero(like(x, g)))))
_OF_BASE, _OF_NUMERATOR = (DIRECT[named(name)][0] for name in ("pow", "divide"))
_OF_BASE.is_polynomial = lambda x, y: type(y) is float and y >= 1
_OF_NUMERATOR.is_bounded = True  # where it is not, the quotient is the same for all numerators
bounded("square", lambda g, x: g * (x + x))
scales("sqrt", lambda g, out: g / (out + out))
scales("reciprocal", lambda g, out: -g * out * out)
bounded("abs", lambda g, x: g * conjugate(xp.sign(x)))
bounded("sign", _sign)
define_forward("sign", lambda t, x, out: _sign(t, x, conjugate(out)))
scales("exp", lambda g, out: g * out)
scales("expm1", lambda g, x: g * xp.exp(x))
scales("log", lambda g, x: g / x)
scales("log1p", lambda g, x: g / (1 + x))
scales("log2", lambda g, x: g / (x * math.log(2)))
scales("log10", lambda g, x: g / (x * math.log(10)))
bounded("sin", lambda g, x: g * xp.cos(x))
bounded("cos", lambda g, x: -g * xp.sin(x))
scales("tan", lambda g, out: g * (1 + out * out))
scales("sinh", lambda g, x: g * xp.cosh(x))
scales("cosh", lambda g, x: g * xp.sinh(x))
bounded("tanh", lambda g, out: g * (1.0 - out * out))
scales("asin", lambda g, x: g / xp.sqrt((1 - x) * (1 + x)))
scales("acos", lambda g, x: -g / xp.sqrt((1 - x) * (1 + x)))
bounded("atan", lambda g, x: g / (1 + x * x))
scales("asinh", _asinh)
scales("acosh", _acosh)
scales("atanh", lambda g, x: g / ((1 - x) * (1 + x)))
scales("atan2", lambda g, x, y: _over_squares(g, y, x, y), lambda g, x, y: _over_squares(g, -x, x, y))
bounded(
    "hypot",
    lambda g, x, out: g * (x / infinite_at_zero(out)),
    lambda g, y, out: g * (y / infinite_at_zero(out)),
)
bounded("logaddexp", lambda g, x, y, out: _share(g, x, y, out), lambda g, x, y, out: _share(g, y, x, out))
bounded("copysign", lambda g, x, out: g * (xp.sign(x) * xp.sign(out)), lambda g: None)
define("remainder", unchanged, lambda g, x, y: -g * (x // y))


def _winner(g: Array, wins: Array, ties: Array) -> Array:
    return xp.where(wins, g, xp.where(ties, g * 0.5, 0))


define(
    "maximum",
    lambda g, x, y: _winner(g, x > y, x == y),
    lambda g, x, y: _winner(g, x < y, x == y),
    masks=KINKED,
    is_new=True,
)
define(
    "minimum",
    lambda g, x, y: _winner(g, x < y, x == y),
    lambda g, x, y: _winner(g, x > y, x == y),
    masks=KINKED,
    is_new=True,
)
define(
    "where",
    None,
    lambda g, condition: xp.where(condition, g, 0),
    lambda g, condition: xp.where(condition, 0, g),
    masks=MASKED,
    is_new=True,
)
define(
    "clip",
    lambda g, x, out: xp.where(x == out, g, 0),
    lambda g, x, min, out: xp.where((x != out) & (min == out), g, 0),
    lambda g, x, min, max, out: xp.where((x != out) & (max == out) & (min is None or min != out), g, 0),
    masks=KINKED,
    is_new=True,
)
