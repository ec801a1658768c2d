"""The real functions in which XLA loses digits, or misses a result that is exact."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp
import numpy as np

from ..base import Kernel, Native


def hyperbolic(function: Kernel, x: Native) -> Native:
    """For `sinh` and `cosh`. XLA adds `log(0.5)` to the argument of `exp`, which rounds a large one."""
    root = jnp.exp(jnp.abs(x) / 2)  # whose square may overflow before its half does
    rising, falling = jax.lax.optimization_barrier(0.5 * root) * root, 0.5 / root / root
    far = rising + falling if function is jnp.cosh else jnp.copysign(rising - falling, x)
    return jnp.where(jnp.abs(x) < 1, function(x), far)


def log2(x: Native) -> Native:
    """The exponent is exact, so only the logarithm of a number near 1 is rounded."""
    fraction, exponent = jnp.frexp(x)
    is_low = fraction < math.sqrt(0.5)
    return (exponent - is_low).astype(x.dtype) + jnp.log2(jnp.where(is_low, 2 * fraction, fraction))


def log10(x: Native) -> Native:
    """Each power of ten gives its exponent, and the numbers beside it stay on their side."""
    most = int(math.log10(jnp.finfo(x.dtype).max))
    powers = jnp.asarray(np.array([float(f"1e{n}") for n in range(1 - most, most + 1)], x.dtype))
    result = jnp.log10(x)
    whole = jnp.clip(jnp.round(result), 1 - most, most)
    power = powers[whole.astype("int32") + most - 1]
    beside = jnp.where(x > power, jnp.maximum(result, whole), jnp.minimum(result, whole))
    return jnp.where(x == power, whole + 0.0, beside)


def log1p(x: Native) -> Native:
    """XLA's series for float64 is used too far from zero."""
    return jnp.where(jnp.abs(x) < 0.25, jnp.log1p(x), jnp.log(1 + x))


def atanh(x: Native) -> Native:
    return jnp.where(jnp.abs(x) < 0.25, jnp.atanh(x), (log1p(x) - log1p(-x)) / 2)


def hypot(x1: Native, x2: Native) -> Native:
    """JAX divides by the larger operand, which rounds. A power of two does not."""
    larger, step = jnp.maximum(jnp.abs(x1), jnp.abs(x2)), 2.0 ** (jnp.finfo(x1.dtype).maxexp * 5 // 8)
    edge = step**0.6
    scale = jnp.where(larger > edge, 1 / step, jnp.where(larger < 1 / edge, step, 1)).astype(larger.dtype)
    result = jnp.sqrt((x1 * scale) ** 2 + (x2 * scale) ** 2) / scale
    return jnp.where(jnp.isinf(x1) | jnp.isinf(x2), math.inf, result)
