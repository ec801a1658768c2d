"""Sums of exponentials, shifted so that they neither overflow nor vanish."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_result
from .._core.substitutes import replaceable
from .._numpy.checks import quietly
from .._numpy.operands import floating
from .._numpy.slopes import constant
from .._rules.promotion import real_of
from .._rules.shapes import Axes, many_axes


def _axes(x: Array, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)


def _peak(x: Array, axes: tuple[int, ...]) -> Array:
    """Every result is the same for any shift, so no gradient passes through it."""
    return xp.max(xp.real(constant(x)), axes, keepdims=True)


@replaceable
def _logsumexp(x: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    """The largest terms are counted apart, so that a sum of 1 and a little keeps the little."""
    peak = _peak(x, axes)
    is_top = x == peak
    count = xp.count_nonzero(is_top, axes, keepdims=True).astype(x.dtype)
    rest = xp.sum(xp.exp(x - peak) - is_top, axes, keepdims=True)
    total = xp.where(xp.isinf(peak), peak, xp.log1p(rest + (count - 1)) + peak)
    return total if keepdims else xp.squeeze(total, axes)


def _weighted(x: Array, b: Array, axes: tuple[int, ...], keepdims: bool) -> tuple[Array, Array]:
    """Return the shifted sum, and the shift."""
    peak = _peak(xp.where(b == 0, -math.inf, x), axes)
    shift = xp.where(xp.isfinite(peak), peak, 0)
    powers = xp.where((b == 0) & ~(xp.real(x) - shift < 80), -math.inf, x - shift)  # which would overflow
    return xp.sum(b * xp.exp(powers), axes, keepdims=keepdims), shift if keepdims else xp.squeeze(shift, axes)


@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
) -> Array: ...
@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any: ...
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Array | tuple[Array, Array]:
    """Return `log(sum(b * exp(a)))` over `axis`, without overflow. A weight of 0 leaves its term out.

    With `return_sign`, return the logarithm of the sum's absolute value, and its sign.

    >>> round(xp.special.logsumexp([1000.0, 1000.0]), 4)
    1000.6931
    """
    (x, *weights), dtype = floating("logsumexp", a, *[b] * (b is not None))
    if weights:
        x, weights[0] = xp.broadcast_arrays(x, weights[0])
    x = x if x.ndim else x[None]
    axes = _axes(x, axis)
    if x.size == 0:
        total = xp.sum(x, axes, keepdims=keepdims)
        result, sign = xp.real(total) - math.inf, total - 1
    elif weights or return_sign or dtype.kind == "c":
        with quietly():
            total, shift = _weighted(x, weights[0] if weights else xp.ones_like(x), axes, keepdims)
            result, sign = xp.log(abs(total) if return_sign else total) + shift, xp.sign(total)
    else:
        result = sign = _logsumexp(x, axes, bool(keepdims))
    if return_sign:
        return as_result(result, real_of(dtype)), as_result(sign, dtype)
    return as_result(result, dtype)


@replaceable
def _softmax(x: Array, axes: tuple[int, ...]) -> Array:
    powers = xp.exp(x - _peak(x, axes))
    return powers / xp.sum(powers, axes, keepdims=True)


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Return `exp(x)` divided by its sum over `axis`, by default over all elements.

    >>> xp.special.softmax([[1000.0, 1000.0], [0.0, -xp.inf]], axis=1).tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """
    (x,), dtype = floating("softmax", x)
    axes = _axes(x, axis)
    return as_result(x.copy() if x.size == 0 else _softmax(x, axes), dtype)


@replaceable
def _log_softmax(x: Array, axes: tuple[int, ...]) -> Array:
    shifted = x - _peak(x, axes)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axes, keepdims=True))


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Return `log(softmax(x, axis))`, without underflow.

    >>> xp.special.log_softmax([0.0, -1000.0]).tolist()
    [0.0, -1000.0]
    """
    (x,), dtype = floating("log_softmax", x)
    axes = _axes(x, axis)
    return as_result(x.copy() if x.size == 0 else _log_softmax(x, axes), dtype)
