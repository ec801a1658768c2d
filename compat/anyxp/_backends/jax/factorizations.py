"""What is built on elimination.

LAPACK multiplies by the reciprocal of each pivot, and JAX flushes that of a vast one to zero. So a row or a
column with a vast entry is first scaled down by a power of two, which changes no digit.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ..base import Native
from .derivatives import with_derivatives_of


def _inexact(*arrays: Native) -> list[Native]:
    """Promote as JAX's own functions do."""
    dtype = jnp.result_type(*arrays)
    dtype = dtype if jnp.issubdtype(dtype, jnp.inexact) else jnp.sqrt(jnp.zeros((), dtype)).dtype
    return [x.astype(dtype) for x in arrays]


def _scaled(x: Native, bits: Native) -> Native:
    return jnp.where(bits == 0, x, x * jnp.ldexp(jnp.ones((), x.real.dtype), bits))


def _tamed(x: Native, axis: int = -1) -> tuple[Native, Native]:
    """Scale down each vast line along an axis, and return by how many bits.

    The margin is a whole mantissa, for the smaller part of a complex reciprocal and for small multipliers.
    """
    (x,) = _inexact(x)
    values, info = jax.lax.stop_gradient(x), jnp.finfo(x.dtype)
    sizes = jnp.maximum(abs(values.real), abs(values.imag)).max(axis, keepdims=True, initial=0)
    bits = jnp.maximum(jnp.frexp(sizes)[1] - (info.maxexp - info.nmant - 8), 0)
    return _scaled(x, -bits), bits


def _solve(x1: Native, x2: Native, /) -> Native:
    x1, x2 = _inexact(x1, x2)
    if x2.ndim == 1:
        return _solve(x1, x2[:, None])[..., 0]
    if x2.shape[-2:-1] != x1.shape[-2:-1]:  # scaling could broadcast it
        raise ValueError(f"solve() got matrices of shape {x1.shape} and right sides of shape {x2.shape}.")
    a, bits = _tamed(x1)
    return jnp.linalg.solve(a, _scaled(x2, -bits))


def _inv(x: Native, /) -> Native:
    a, bits = _tamed(x)
    return _scaled(jnp.linalg.inv(a), -bits.mT)


def _solve_triangular(a: Native, b: Native, /, *, lower: bool) -> Native:
    stack = jnp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, bits = _tamed(jnp.tril(a) if lower else jnp.triu(a))
    a, b = (jnp.broadcast_to(x, stack + x.shape[-2:]) for x in (a, _scaled(b, -bits)))
    return jax.lax.linalg.triangular_solve(a, b, left_side=True, lower=lower)


def _lu(x: Native, /) -> tuple[Native, Native]:
    """Scaling the rows would change the choice of pivots."""
    a, bits = _tamed(x, -2)
    packed, _, order = jax.lax.linalg.lu(a)
    return _scaled(packed, jnp.triu(jnp.broadcast_to(bits, a.shape))), order.astype(int)


def _slogdet(x: Native, /) -> Any:
    a, bits = _tamed(x)
    found = jnp.linalg.slogdet(a)
    total = bits.sum((-2, -1), found.logabsdet.dtype)
    return found._replace(logabsdet=found.logabsdet + total * math.log(2))


def _by_factors(x: Native) -> Native:
    factors, pivots, _ = jax.lax.linalg.lu(x)
    swaps = jnp.count_nonzero(pivots != jnp.arange(x.shape[-1], dtype=pivots.dtype), axis=-1)
    diagonal = jnp.diagonal(factors, axis1=-2, axis2=-1)
    product = jnp.prod(diagonal, axis=-1)
    by_logarithms = jnp.prod(jnp.sign(diagonal), -1) * jnp.exp(jnp.log(abs(diagonal)).sum(-1))
    product = jnp.where(jnp.isfinite(product) & (product != 0), product, by_logarithms)  # lost on the way
    return jnp.where((diagonal == 0).any(-1), 0, jnp.where(swaps % 2, -product, product))


_small_det = with_derivatives_of(jnp.linalg.det, _by_factors)


def _det(x: Native, /) -> Native:
    """JAX's formulas for two and three rows cancel all their digits."""
    a, bits = _tamed(x)
    result = _small_det(a) if a.shape[-2:] in ((2, 2), (3, 3)) else jnp.linalg.det(a)
    total, most = bits.sum((-2, -1)), jnp.finfo(a.dtype).maxexp - 1
    first = jnp.minimum(total, most)  # one factor could overflow where the result does not
    return _scaled(_scaled(result, first), jnp.minimum(total - first, most))


def _of_matrices(function: Any, own: Any, *operands: Native) -> Any:
    """JAX words the error for what is no matrix."""
    return function(*operands) if operands[0].ndim > 1 else own(*operands)


solve = partial(_of_matrices, jax.jit(_solve), jnp.linalg.solve)
inv = partial(_of_matrices, jax.jit(_inv), jnp.linalg.inv)
slogdet = partial(_of_matrices, jax.jit(_slogdet), jnp.linalg.slogdet)
det = partial(_of_matrices, jax.jit(_det), jnp.linalg.det)
lu = jax.jit(_lu)
solve_triangular = jax.jit(_solve_triangular, static_argnames="lower")
