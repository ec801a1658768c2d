"""Norms and products that keep their digits over long axes, where Torch or JAX add one term at a time.

Each takes the library's module, whose own `sum` adds in pairs.
"""

from __future__ import annotations

import math
from typing import Any

from .base import Kernel, Native

LONG = 2**14
"""The inner length from which a product of 32-bit floats is split."""
_THIN = 64  # with more rows and columns than this, the library's routine works in blocks by itself


def root(lib: Any, total: Native, order: float) -> Native:
    """Return a root of a sum of powers, whose gradient at zero is zero and not NaN."""
    if order == 1:
        return total
    if order < 0:
        return total ** (1 / order)
    is_zero = total == 0
    safe = lib.where(is_zero, 1, total)
    return lib.where(is_zero, 0, lib.sqrt(safe) if order == 2 else safe ** (1 / order))


def norm(lib: Any, x: Native, axis: Any, keepdims: bool, order: float) -> Native:
    """Return a vector norm of a finite order other than 0."""
    if order == 2:
        is_complex = "complex" in str(x.dtype)
        powers = x.real * x.real + x.imag * x.imag if is_complex else x * x
    else:
        x = lib.where(x == 0, 0, x) if order < 1 else x  # whose power has an infinite slope
        powers = abs(x) if order == 1 else abs(x) ** order
    return root(lib, lib.sum(powers, axis=axis, keepdims=keepdims), order)


def matrix_norm(
    lib: Any, vector_norm: Kernel, svdvals: Kernel, x: Native, keepdims: bool, order: Any
) -> Native:
    """Return a matrix norm, from a vector norm and the singular values."""
    if order == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims, ord=2)
    if order in ("nuc", 2, -2):
        sizes = svdvals(x)
    elif order in (1, -1, math.inf, -math.inf):
        sizes = vector_norm(x, axis=-2 if order in (1, -1) else -1, ord=1)
    else:
        raise ValueError(f'{order!r} is not a matrix norm. Use "fro", "nuc", 1, 2, inf or their negatives.')
    result = (lib.sum if order == "nuc" else lib.amax if order > 0 else lib.amin)(sizes, axis=-1)
    return result[..., None, None] if keepdims else result


def is_long_product(x1: Native, x2: Native) -> bool:
    """Return whether these are the operands of a product to split along its inner axis."""
    if not (x1.ndim and x2.ndim) or x1.shape[-1] < LONG or x2.shape[-min(x2.ndim, 2)] != x1.shape[-1]:
        return False
    is_thin = x1.ndim == 1 or x2.ndim == 1 or min(x1.shape[-2], x2.shape[-1]) <= _THIN
    return is_thin and str(x1.dtype).endswith(("float32", "complex64"))
