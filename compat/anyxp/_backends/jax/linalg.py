"""Products and norms, with the digits that NumPy keeps and a gradient at zero."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from anyxp_devices import release

from ..._rules.shapes import Axes
from .. import long_sums
from ..base import Native
from .indexing import can_read

_BLOCK = 2**10
_DOTS_DRIFT = release(jax.__version__) < (0, 10)
"""JAX 0.8 adds the terms of a dot product one at a time, and 0.10 does not."""


def _drifts(x1: Native, x2: Native) -> bool:
    """Return whether dot products of these operands should be a `multiply` and a `sum`."""
    return _DOTS_DRIFT and x1.size >= long_sums.LONG and x1.dtype == x2.dtype in (np.float32, np.complex64)


def _precision() -> Any:
    """On a GPU, JAX's default rounds float32 operands to ten bits. A user's own setting is kept."""
    return None if jax.config.jax_default_matmul_precision else jax.lax.Precision.HIGHEST


def _multiply(x1: Native, x2: Native) -> Native:
    return jnp.matmul(x1, x2, precision=_precision())


def _blocked(x1: Native, x2: Native) -> Native:
    """Multiply matrices by blocks of the inner axis, and add the products up."""
    a, b = x1 if x1.ndim > 1 else x1[None, :], x2 if x2.ndim > 1 else x2[:, None]
    count = a.shape[-1] // _BLOCK
    whole = count * _BLOCK
    left = jnp.moveaxis(a[..., :whole].reshape(*a.shape[:-1], count, _BLOCK), -2, -3)
    right = b[..., :whole, :].reshape(*b.shape[:-2], count, _BLOCK, b.shape[-1])
    result = jnp.sum(_multiply(left, right), axis=-3) + _multiply(a[..., whole:], b[..., whole:, :])
    result = result if x1.ndim > 1 else result[..., 0, :]
    return result if x2.ndim > 1 else result[..., 0]


_by_blocks = jax.jit(_blocked)


def matmul(x1: Native, x2: Native, /) -> Native:
    """Return the matrix product."""
    if _drifts(x1, x2) and x1.ndim == 1 and x1.shape == x2.shape:
        return jnp.sum(x1 * x2)
    return (_by_blocks if x1.ndim + x2.ndim > 2 and long_sums.is_long_product(x1, x2) else _multiply)(x1, x2)


def tensordot(x1: Native, x2: Native, /, *, axes: Any = 2) -> Native:
    """Contract axes of two arrays."""
    if _drifts(x1, x2) and not jax.eval_shape(partial(jnp.tensordot, axes=axes), x1, x2).ndim:
        if not isinstance(axes, int):
            x1, x2 = (x.transpose(np.atleast_1d(own).tolist()) for x, own in zip((x1, x2), axes, strict=True))
        return jnp.sum(x1 * x2)
    return jnp.tensordot(x1, x2, axes, precision=_precision())


def vecdot(x1: Native, x2: Native, /, *, axis: int = -1) -> Native:
    """Return the dot product of vectors, conjugating the first."""
    if _drifts(x1, x2):
        a, b = jnp.moveaxis(x1, axis, -1), jnp.moveaxis(x2, axis, -1)
        if a.shape[-1] == b.shape[-1] >= long_sums.LONG:
            return jnp.sum(a.conj() * b, axis=-1)
    return jnp.vecdot(x1, x2, axis=axis, precision=_precision())


def einsum(subscripts: str, *operands: Native, optimize: Any) -> Native:
    if len(operands) == 2 and _drifts(*operands):
        inputs, _, output = subscripts.partition("->")
        first, _, second = inputs.partition(",")
        if set(first) == set(second):
            every = "".join(sorted(set(first))).replace(".", "...")
            products = jnp.einsum(f"{inputs}->{every}", *operands, precision=_precision())
            return jnp.einsum(f"{every}->{output}", products)
    return jnp.einsum(subscripts, *operands, precision=_precision())


def matrix_power(x: Native, n: int, /) -> Native:
    """Raise square matrices to an integer power."""
    with jax.default_matmul_precision(jax.config.jax_default_matmul_precision or "highest"):
        return jnp.linalg.matrix_power(x, n)


def svdvals(x: Native, /) -> Native:
    """Return the singular values. JAX's own sets aside memory for a whole square of vectors."""
    return jnp.linalg.svd(x, full_matrices=False, compute_uv=False)


def _finite_norm(x: Native, axis: Any, keepdims: bool, order: float) -> Native:
    """JAX gives `abs` a gradient of 1 at zero."""
    return long_sums.norm(jnp, x if order == 2 else jnp.where(x == 0, 0, x), axis, keepdims, order)


_norm = jax.jit(_finite_norm, static_argnums=(1, 2, 3))


def vector_norm(x: Native, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Native:
    """Return a norm of vectors."""
    if x.dtype.kind not in "fc" or not ord or isinstance(ord, str):
        return jnp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if math.isinf(ord):
        sizes = jnp.where(x == 0, 0, abs(x))
        return (
            sizes.max(axis, keepdims=keepdims, initial=0) if ord > 0 else sizes.min(axis, keepdims=keepdims)
        )
    return _norm(x, tuple(axis) if isinstance(axis, list) else axis, keepdims, ord)


def matrix_norm(x: Native, /, *, keepdims: bool = False, ord: Any = "fro") -> Native:
    """Return a norm of each matrix."""
    if x.ndim < 2 or not x.size:
        return jnp.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
    return long_sums.matrix_norm(jnp, vector_norm, svdvals, x, keepdims, ord or "fro")


def sliding_products(long: Native, short: Native, before: int, after: int) -> Any:
    """XLA multiplies the zeros beyond the ends too, and on a GPU may take a way that is not exact."""
    if short.dtype.kind == "b" or not can_read(short) or not np.isfinite(np.asarray(short)).all():
        return NotImplemented
    work = jax.dtypes.canonicalize_dtype(float) if short.dtype.kind == "f" else short.dtype  # far quicker
    operands = [x.astype(work)[None, None] for x in (long, short)]
    sums = jax.lax.conv_general_dilated(*operands, (1,), [(before, after)], precision=_precision())
    return sums[0, 0].astype(short.dtype)
