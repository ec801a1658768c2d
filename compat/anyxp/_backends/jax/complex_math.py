"""XLA's complex functions ignore the sign of a zero on a branch cut, and most infinities and NaNs."""

from __future__ import annotations

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ..._rules import dtypes as dt
from .. import special_cases
from ..base import Kernel, Native
from ..loading import ops_for
from . import real_math

join = jax.lax.complex
_CLASSES = (0.0, 1.0, math.inf, math.nan)
_ODD = ("asin", "asinh", "atan", "atanh", "sin", "sinh", "tan", "tanh")
_OTHERS = ("acos", "acosh", "cos", "cosh", "exp", "expm1", "log", "log10", "log1p", "log2", "sqrt")
# The part whose infinity leaves a result that still turns with the other part.
_GROWS_WITH = {"exp": 0, "expm1": 0, "sinh": 0, "cosh": 0, "sin": 1, "cos": 1}


def _negated(x: Native, where: Native) -> Native:
    return jnp.where(where, -x, x)


def _conjugated(z: Native, where: Native) -> Native:
    return join(z.real, _negated(z.imag, where))


def _class_of(x: Native) -> Native:
    size = jnp.select([x == 0, jnp.isfinite(x), jnp.isinf(x)], [0, 1, 2], 3)
    return size + len(_CLASSES) * jnp.signbit(x)


def _special_values(name: str, z: Native) -> Native:
    """With a part that is not finite, the result depends on the parts' classes alone. Look NumPy's up."""
    parts = [sign * size for sign in (1, -1) for size in _CLASSES]
    with np.errstate(all="ignore"):
        table = ops_for("numpy").kernel(name, dt.complex128)(
            np.array([[complex(a, b) for b in parts] for a in parts])
        )
    return jnp.asarray(table.astype(z.dtype))[_class_of(z.real), _class_of(z.imag)]


def _mended(name: str, function: Kernel, z: Native) -> Native:
    """Compute in the upper half plane, or for an odd function in its right half, and reflect back."""
    is_left = jnp.signbit(z.real) & (name in _ODD)
    is_lower = jnp.signbit(z.imag) ^ is_left
    result = _negated(_conjugated(function(_conjugated(_negated(z, is_left), is_lower)), is_lower), is_left)
    is_special = ~jnp.isfinite(z)
    if name in _GROWS_WITH:
        size, angle = (z.imag, z.real) if _GROWS_WITH[name] else (z.real, z.imag)
        is_special &= ~(jnp.isinf(size) & jnp.isfinite(angle) & (angle != 0))
    return jnp.where(is_special, _special_values(name, z), result)


def _hyperbolic(function: Kernel, other: Kernel, z: Native) -> Native:
    """XLA combines two complex exponentials, which cancel near the zeros."""
    even, odd = (real_math.hyperbolic(one, z.real) for one in (function, other))
    return jnp.where(jnp.isfinite(even), join(even * jnp.cos(z.imag), odd * jnp.sin(z.imag)), function(z))


def _pow(x1: Native, x2: Native) -> Native:
    return special_cases.with_whole_powers(jnp, x1, x2, special_cases.complex_pow(jnp, x1, x2))


def _comparison(function: Kernel, x1: Native, x2: Native) -> Native:
    return function(x1, x2) & ~jnp.isnan(x1) & ~jnp.isnan(x2)


def _extreme(function: Kernel, x1: Native, x2: Native) -> Native:
    return jnp.where(jnp.isnan(x1), x1, jnp.where(jnp.isnan(x2), x2, function(x1, x2)))


def _log2(z: Native) -> Native:
    """In JAX 0.12 its own loses the real part near the unit circle, which `log` keeps."""
    natural = jnp.log(z)
    return join(natural.real / math.log(2), natural.imag / math.log(2))


_ACCURATE: dict[str, Kernel] = {
    "log2": _log2,
    "sinh": partial(_hyperbolic, jnp.sinh, jnp.cosh),
    "cosh": partial(_hyperbolic, jnp.cosh, jnp.sinh),
    "expm1": partial(special_cases.complex_expm1, jnp, join),
    "log1p": partial(special_cases.complex_log1p, jnp, join),
}
KERNELS: dict[str, Kernel] = {
    **{name: partial(_mended, name, _ACCURATE.get(name, getattr(jnp, name))) for name in (*_ODD, *_OTHERS)},
    **{
        name: partial(_comparison, getattr(jnp, name))
        for name in ("less", "less_equal", "greater", "greater_equal")
    },
    **{name: partial(_extreme, getattr(jnp, name)) for name in ("maximum", "minimum")},
    "abs": lambda z: jnp.where(jnp.isinf(z), math.inf, jnp.abs(z)),
    "pow": _pow,
    "sign": partial(special_cases.complex_sign, jnp, join),
}
