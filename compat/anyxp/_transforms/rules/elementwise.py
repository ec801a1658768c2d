"""The gradients of elementwise primitives, casts and moves."""

from __future__ import annotations

import math
from typing import Any

from ... import _standard as xp
from ..._core.array import Array
from ..._rules.dtypes import DType
from .table import KINKED, MASKED, conjugate, define, infinite_at_zero, like, nonzero, rule, unchanged


def scales(names: str, *functions: Any) -> None:
    """Define rules that multiply the cotangent by a derivative, element by element."""
    define(names, *functions, is_scaling=True)


define("positive copy move checked with_known_shape", unchanged)
define("add", unchanged, unchanged)
define("subtract", unchanged, lambda g: -g)
define("negative", lambda g: -g, is_new=True)
define("conj", lambda g: conjugate(g))
define("nextafter", unchanged, lambda g: None)
define("real", lambda g, own_dtype: g.astype(own_dtype, copy=False))
define("imag", lambda g, own_dtype: g.astype(own_dtype) * -1j if own_dtype.kind == "c" else None)
define("from_parts", lambda g: xp.real(g), lambda g: -xp.imag(g))
define("transfer", lambda g, own_device: g.to_device(own_device))
define(
    "unless_unused",
    lambda g, out, x: xp.where(xp.isfinite(x) | (out != 0), g, 0),
    lambda g: None,
    masks=MASKED,
)


@rule("cast astype")
def _cast(g: Array, own_dtype: DType) -> Array:
    return xp.astype(
        xp.real(g) if own_dtype.kind == "f" and g.dtype.kind == "c" else g, own_dtype, copy=False
    )


def _pow_base(g: Array, x: Array, y: Any) -> Array | None:
    if type(y) is not Array:
        return g * (x + x) if y == 2 else g * (y * x ** (y - 1)) if y else None
    return g * (y * x ** xp.where((y == 0) & (x == 0), 1, y - 1))


def _acosh(g: Array, x: Array) -> Array:
    return g / (xp.sqrt(x - 1) * xp.sqrt(x + 1))


def _asinh(g: Array, x: Array) -> Array:
    return g / (xp.sqrt(1 + x * x) if x.dtype.kind == "c" else xp.hypot(x, 1))


def _over_squares(g: Array, top: Any, x: Any, y: Any) -> Array:
    length = infinite_at_zero(xp.hypot(x, y))
    return g * (like(top, g) / length / length)


def _share(g: Array, own: Any, other: Any, out: Array) -> Array:
    """Equal infinities share equally, where the formula has NaN."""
    return g * xp.where(
        xp.isinf(out) & (own == out), xp.where(own == other, 0.5, like(1.0, g)), xp.exp(own - out)
    )


def _sign(g: Array, x: Array, out: Array) -> Array | None:
    if x.dtype.kind != "c":
        return None
    return xp.imag(g * out) * 1j * xp.conj(out) / nonzero(abs(x))


scales("multiply", lambda g, y: g * y, lambda g, x: g * x)
scales("divide", lambda g, y: g / y, lambda g, y, out: -(g * out) / y)
scales("pow", _pow_base, lambda g, x, out: g * (out * xp.log(nonzero(like(x, g)))))
scales("square", lambda g, x: g * (x + x))
scales("sqrt", lambda g, out: g / (out + out))
scales("reciprocal", lambda g, out: -g * out * out)
scales("abs", lambda g, x: g * conjugate(xp.sign(x)))
scales("sign", _sign)
scales("exp", lambda g, out: g * out)
scales("expm1", lambda g, x: g * xp.exp(x))
scales("log", lambda g, x: g / x)
scales("log1p", lambda g, x: g / (1 + x))
scales("log2", lambda g, x: g / (x * math.log(2)))
scales("log10", lambda g, x: g / (x * math.log(10)))
scales("sin", lambda g, x: g * xp.cos(x))
scales("cos", lambda g, x: -g * xp.sin(x))
scales("tan", lambda g, out: g * (1 + out * out))
scales("sinh", lambda g, x: g * xp.cosh(x))
scales("cosh", lambda g, x: g * xp.sinh(x))
scales("tanh", lambda g, out: g * (1.0 - out * out))
scales("asin", lambda g, x: g / xp.sqrt((1 - x) * (1 + x)))
scales("acos", lambda g, x: -g / xp.sqrt((1 - x) * (1 + x)))
scales("atan", lambda g, x: g / (1 + x * x))
scales("asinh", _asinh)
scales("acosh", _acosh)
scales("atanh", lambda g, x: g / ((1 - x) * (1 + x)))
scales("atan2", lambda g, x, y: _over_squares(g, y, x, y), lambda g, x, y: _over_squares(g, -x, x, y))
scales(
    "hypot",
    lambda g, x, out: g * (x / infinite_at_zero(out)),
    lambda g, y, out: g * (y / infinite_at_zero(out)),
)
scales("logaddexp", lambda g, x, y, out: _share(g, x, y, out), lambda g, x, y, out: _share(g, y, x, out))
scales("copysign", lambda g, x, out: g * (xp.sign(x) * xp.sign(out)), lambda g: None)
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
