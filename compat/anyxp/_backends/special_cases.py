"""The standard's special cases that NumPy, CuPy and Torch all miss.

Each takes the library's module, and none looks at values on the host, so none waits for a GPU.
"""

from __future__ import annotations

import math
from typing import Any

from .base import Kernel, Native


def floor_divide(lib: Any, divide_floor: Kernel, x1: Native, x2: Native) -> Native:
    """Where an operand or the quotient is infinite, the standard wants the plain quotient."""
    quotient = lib.divide(x1, x2)
    return lib.where(lib.isinf(quotient) | lib.isinf(x2), quotient, divide_floor(x1, x2))


def pow_half(lib: Any, x: Native) -> Native:
    """The libraries turn `x ** 0.5` into `sqrt`, which differs at -0 and -inf."""
    return lib.where(x == -math.inf, math.inf, lib.sqrt(x) + 0.0)


def complex_expm1(lib: Any, join: Kernel, z: Native) -> Native:
    """Away from zero `exp(z) - 1` loses nothing, and `exp` has the special cases right."""
    near = (lib.abs(z.real) < 1) & lib.isfinite(z.imag)
    far = lib.exp(z)
    result = lib.where(near, lib.expm1(z), join(far.real - 1, far.imag))
    result = lib.where((z.real == -math.inf) & lib.isfinite(z.imag), -1, result)
    return join(result.real + 0.0, result.imag)  # +0 for either zero


def complex_log1p(lib: Any, join: Kernel, z: Native) -> Native:
    """NumPy loses the real part near zero, and Torch the special cases, which `log` has right."""
    near = lib.abs(z) < 0.5
    a, b = lib.where(near, z.real, 0), lib.where(near, z.imag, 0)
    small = join(lib.log1p(a * (2 + a) + b * b) / 2, lib.atan2(b, 1 + a))
    return lib.where(near, small, lib.log(join(z.real + 1, z.imag)))


def complex_pow(lib: Any, x1: Native, x2: Native) -> Native:
    """The libraries take `exp(x2 * log(x1))`, which fails for a base of 0. These are NumPy's answers.

    The power is computed wherever it can be, because a constant in its place would have no gradient.
    """
    is_zero = x1 == 0
    power = lib.pow(lib.where(is_zero | ((x2 == 0) & ~lib.isfinite(x1)), 1, x1), x2)
    of_zero = lib.where(x2.real > 0, 0, lib.full_like(x2, math.nan) * 1j)
    return lib.where(is_zero & (x2 != 0), lib.where(x2 == 1, x1, of_zero), power)


def with_whole_powers(lib: Any, x1: Native, x2: Native, power: Native, bits: int = 7) -> Native:
    """Put products into a complex `power` where NumPy does, so that `(1 + 1j) ** 2` is exactly `2j`."""
    times = lib.abs(x2.real)
    is_whole = (x2.imag == 0) & (times == lib.round(times)) & (times < 100)
    product, base = lib.ones_like(power), x1
    for _ in range(bits):
        product, base, times = lib.where(times % 2 == 1, product * base, product), base * base, times // 2
    product = lib.where(x2.real < 0, 1 / product, product)
    return lib.where(is_whole & lib.isfinite(product) & (x1 != 0), product, power)


def complex_tanh(lib: Any, join: Kernel, z: Native) -> Native:
    """C gives the zero in `tanh(inf + bj)` the sign of `sin(2b)`; the standard gives it that of `b`."""
    result = lib.tanh(z)
    signed_zero = lib.copysign(lib.zeros_like(z.imag), z.imag)
    return join(result.real, lib.where(lib.isinf(z.real), signed_zero, result.imag))


def complex_sign(lib: Any, join: Kernel, z: Native) -> Native:
    """`z / abs(z)`: zero for zero, NaN if either part is, and NumPy's direction for one infinite part."""
    real, imag = z.real, z.imag
    infinite = lib.isinf(real) ^ lib.isinf(imag)
    scale = lib.maximum(lib.abs(real), lib.abs(imag))  # keeps `hypot` from overflowing
    is_zero = scale == 0
    scale = lib.where(is_zero, 1.0, scale)
    real = lib.where(infinite & lib.isinf(real), lib.sign(real), real / scale)
    imag = lib.where(infinite & lib.isinf(imag), lib.sign(imag), imag / scale)
    length = lib.hypot(lib.where(is_zero, 1.0, real), imag)
    return lib.where(is_zero, 0, join(real / length, imag / length))
