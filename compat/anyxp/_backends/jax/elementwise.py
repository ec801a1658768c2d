"""The elementwise functions in which JAX departs from the standard or from NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.primitives import COMPARISONS
from .. import special_cases
from ..base import Kernel, Native
from . import complex_math, real_math
from .derivatives import with_derivatives_of
from .indexing import can_read

_FLOATS = (*dt.HALVES, dt.float32, dt.float64)


def _zero_for_zero_divisor(function: Kernel) -> Kernel:
    """XLA's integer division by zero gives -1, where NumPy's gives 0."""
    return lambda x1, x2: jnp.where(x2 == 0, 0, function(x1, x2))


def _remainder(x1: Native, x2: Native) -> Native:
    """A zero must have the divisor's sign."""
    return jnp.copysign(jnp.remainder(x1, x2), x2)


def _divisor(x1: Native, x2: Native) -> Native:
    """Disguise a broadcast divisor. XLA would multiply by its reciprocal, so that `3 / 10` is not 0.3."""
    return jnp.where(x1 != x1, x1, x2)


def _floor_divide(x1: Native, x2: Native) -> Native:
    result = special_cases.floor_divide(jnp, jnp.floor_divide, x1, _divisor(x1, x2))
    return jnp.copysign(result, jnp.copysign(1, x1) * jnp.copysign(1, x2))


def _in_float32(function: Kernel) -> Kernel:
    """Half-precision kernels of several steps round after each."""
    return lambda *xs: function(*[x.astype("float32") for x in xs]).astype(xs[0].dtype)


def _power_by_squaring(bits: int, x1: Native, x2: Native) -> Native:
    def step(bit: Any, state: Any) -> Any:
        result, base = state
        return jnp.where((x2 >> bit.astype(x2.dtype)) & 1, result * base, result), base * base

    x1, x2 = jnp.broadcast_arrays(x1, x2)
    return jax.lax.fori_loop(np.uint8(0), np.uint8(bits), step, (jnp.ones_like(x1), x1), unroll=8)[0]


def _power(x1: Native, x2: Native) -> Native:
    """JAX's own looks at the lowest six bits of the exponent alone."""
    whole, short = partial(_power_by_squaring, 8 * x2.dtype.itemsize), partial(_power_by_squaring, 6)
    return jax.lax.cond(x2.max(initial=0) >= 64, whole, short, x1, x2)


_compiled_power = jax.jit(_power)


def _integer_pow(x1: Native, x2: Native) -> Native:
    if can_read(x2) and x1.size and x2.size and np.asarray(x2).min() < 0:
        raise ValueError("Integers to negative integer powers are not allowed. Cast the base to a float.")
    return _compiled_power(x1, x2)


def _gcd(x1: Native, x2: Native) -> Native:
    """JAX's own never ends for the least integer, whose magnitude only an unsigned dtype holds."""
    unsigned = f"u{x1.dtype.itemsize}"
    return jnp.gcd(abs(x1).astype(unsigned), abs(x2).astype(unsigned)).astype(x1.dtype)


gcd = jax.jit(_gcd)


def _corrections() -> Iterator[tuple[str, tuple[DType, ...], Kernel]]:
    for name in ("floor_divide", "remainder"):
        yield name, dt.INTEGERS, _zero_for_zero_divisor(getattr(jnp, name))
    for name, kernel in (("floor_divide", _floor_divide), ("remainder", _remainder)):
        yield name, _FLOATS, kernel
        yield name, dt.HALVES, _in_float32(kernel)
    yield "divide", _FLOATS, lambda x1, x2: x1 / _divisor(x1, x2)
    accurate = {name: getattr(real_math, name) for name in ("hypot", "log2", "log10")}
    for name, kernel in (*accurate.items(), ("logaddexp", jnp.logaddexp)):
        yield name, dt.HALVES, _in_float32(kernel)
    accurate |= {name: partial(real_math.hyperbolic, getattr(jnp, name)) for name in ("sinh", "cosh")}
    for name, kernel in accurate.items():
        yield name, (dt.float32, dt.float64), kernel
    for name in ("log1p", "atanh"):
        yield name, (dt.float64,), getattr(real_math, name)
    yield "pow", _FLOATS, jnp.pow  # for its derivative alone
    yield "sign", _FLOATS, lambda x: jnp.where(x == 0, 0, jnp.sign(x))  # +0 for either zero
    yield "round", (dt.bool,), jnp.copy
    for name, kernel in complex_math.KERNELS.items():
        yield name, dt.COMPLEX, kernel


_DIFFERENTIATED: dict[tuple[str, str], Kernel] = {
    ("floor_divide", "f"): lambda x1, x2: jax.lax.stop_gradient(x1 + x2),
    ("pow", "f"): lambda x1, x2: jnp.pow(jnp.where((x1 == 0) & (x2 == 0), 1, x1), x2),
    ("pow", "c"): partial(special_cases.complex_pow, jnp),
    ("sign", "c"): complex_math.KERNELS["sign"],
}
"""Where JAX's own derivative is NaN at a zero, or is zero everywhere."""


def corrections() -> Iterator[tuple[str, tuple[DType, ...], Kernel]]:
    """Yield each function's name, the dtypes for which it needs mending, and the replacement."""
    for name, dtypes, kernel in _corrections():
        is_smooth = dtypes[0].kind in "fc" and name not in COMPARISONS
        own = _DIFFERENTIATED.get((name, dtypes[0].kind), getattr(jnp, name))
        yield name, dtypes, with_derivatives_of(own, kernel) if is_smooth else jax.jit(kernel)
    yield "pow", dt.INTEGERS, _integer_pow


_complex_sqrt = with_derivatives_of(jnp.sqrt, complex_math.KERNELS["sqrt"])


def _is_by_products(dtype: Any, exponent: Any) -> bool:
    """Products are quick, and have a gradient at negative bases. Each one of floats rounds."""
    if dtype.kind in "iu":
        return bool(0 <= exponent < 2**31)
    return exponent in (range(-8, 17) if dtype.kind == "f" and dtype.itemsize > 2 else (2, 3))


def with_scalars(name: str, kernel: Kernel) -> Kernel:
    """Give a Python scalar the array's dtype. JAX would first squeeze it into a signed integer."""

    def scalar_kernel(x1: Any, x2: Any, /) -> Native:
        if not isinstance(x1, jax.Array):
            return kernel(np.asarray(x1, x2.dtype), x2)
        if name == "pow" and _is_by_products(x1.dtype, x2):
            return jax.lax.integer_pow(x1, int(x2.real))
        if name == "pow" and x2 == 0.5 and x1.dtype.kind == "c":
            return _complex_sqrt(x1)
        return kernel(x1, np.asarray(x2, x1.dtype))

    return scalar_kernel
