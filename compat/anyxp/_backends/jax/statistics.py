"""Means and spreads. JAX multiplies by the reciprocal of the count, so that 49 sevens do not average 7."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ..._rules.shapes import Axes, reduced_size
from .. import long_sums
from ..base import Native


def _divided(total: Native, count: float) -> Native:
    """XLA cannot see that this divisor is one number."""
    return total / jnp.where(total != total, jax.lax.stop_gradient(total), count)


def _mean(x: Native, axis: Any, keepdims: bool) -> Native:
    if x.dtype.kind == "c":  # by parts, or an infinite one would spoil the other
        return jax.lax.complex(_mean(x.real, axis, keepdims), _mean(x.imag, axis, keepdims))
    if x.dtype.kind != "f" or x.dtype.itemsize < 4:
        return jnp.mean(x, axis, keepdims=keepdims)
    return _divided(x.sum(axis, keepdims=keepdims), float(reduced_size(x.shape, axis)))


def _variance(x: Native, axis: Any, keepdims: bool, correction: float) -> Native:
    deviations, freedom = x - _mean(x, axis, True), reduced_size(x.shape, axis) - correction
    squares = (deviations * deviations.conj()).real
    total = squares.sum(axis, jnp.promote_types(squares.dtype, "float32"), keepdims=keepdims)
    return _divided(total, float(freedom) if freedom > 0 else math.nan).astype(squares.dtype)


def _deviation(x: Native, axis: Any, keepdims: bool, correction: float) -> Native:
    return long_sums.root(jnp, _variance(x, axis, keepdims, correction), 2)


_compiled = partial(jax.jit, static_argnums=(1, 2, 3))
_compiled_mean = jax.jit(_mean, static_argnums=(1, 2))
_compiled_variance, _compiled_deviation = _compiled(_variance), _compiled(_deviation)


def _hashable(axis: Axes) -> Axes:
    return tuple(axis) if isinstance(axis, list) else axis


def mean(x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
    """Return the mean."""
    return _compiled_mean(x, _hashable(axis), keepdims)


def var(x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Native:
    """Return the variance, or NaN where no degree of freedom is left."""
    return _compiled_variance(x, _hashable(axis), keepdims, float(correction))


def std(x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Native:
    """Return the standard deviation, or NaN where no degree of freedom is left."""
    return _compiled_deviation(x, _hashable(axis), keepdims, float(correction))
