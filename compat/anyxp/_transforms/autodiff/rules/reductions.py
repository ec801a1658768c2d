"""The gradients of reductions, running reductions and norms."""

from __future__ import annotations

import math
from typing import Any

from .... import _standard as xp
from ...._core.array import Array, wrap
from ...._numpy.axes import along
from ...._rules.shapes import Axes, integers, many_axes, reduced_size
from ...._standard import linalg
from .table import KINKED, Zeroing, conjugate, expansion, infinite_at_zero, nonzero, rule


def unreduced(g: Array, axis: Axes, keepdims: bool) -> Array:
    """Put the reduced axes back, with length one."""
    return (
        g
        if keepdims or axis is None
        else wrap(g._ctx.ops.expand_dims(g._ctx.box(g._native), integers(axis)), g._ctx)
    )


@rule("sum", is_linear=True)
def _sum(g: Array, shape: tuple[int, ...], axis: Axes, keepdims: bool) -> Array:
    g = g if axis is None else unreduced(g, axis, keepdims)
    ctx = g._ctx  # it is only read, so it needs no emulation
    return wrap(ctx.ops.broadcast_to(g._native, shape), ctx)


@rule("mean", is_linear=True)
def _mean(g: Array, shape: tuple[int, ...], axis: Axes, keepdims: bool) -> Array:
    count = math.prod(shape) if axis is None else reduced_size(shape, axis)
    return _sum(g / float(count), shape, axis, keepdims)


def _shared(g: Array, is_extreme: Array, axis: Axes) -> Array:
    ties = xp.sum(is_extreme, axis, keepdims=True)
    return xp.where(is_extreme, g / xp.clip(ties, min=1).astype(g.dtype), 0)


@rule("max min", masks=KINKED)
def _extreme(g: Array, x: Array, out: Array, axis: Axes, keepdims: bool) -> Array:
    return _shared(unreduced(g, axis, keepdims), (x == unreduced(out, axis, keepdims)) | (x != x), axis)


def _products_before(x: Array, axis: int) -> Array:
    return along(xp.cumulative_prod(x, axis=axis, include_initial=True), axis, slice(-1))


@rule("prod", heeds=KINKED)
def _prod(g: Array, zero_where_masked: Zeroing, x: Array, axis: Axes, keepdims: bool) -> Array:
    """The product of all the others, and no quotient, so that it holds at zeros."""
    axes = tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)
    moved = xp.moveaxis(x, axes, tuple(range(len(axes))))
    lines = xp.reshape(moved, (reduced_size(x.shape, axis), *moved.shape[len(axes) :]))
    others = _products_before(lines, 0) * _products_before(lines[::-1], 0)[::-1]
    g = unreduced(g, axis, keepdims)
    return zero_where_masked(
        g * xp.moveaxis(xp.reshape(others, moved.shape), tuple(range(len(axes))), axes), g
    )


@rule("var", heeds=KINKED)
def variance(
    g: Array, zero_where_masked: Zeroing, x: Array, axis: Axes, correction: float, keepdims: bool
) -> Array:
    """The rule of `var`."""
    g = unreduced(g, axis, keepdims)
    deviations = conjugate(x - xp.mean(x, axis, keepdims=True))
    return zero_where_masked(g * 2 / max(reduced_size(x.shape, axis) - correction, 0) * deviations, g)


@rule("std", heeds=KINKED)
def _std(
    g: Array, zero_where_masked: Zeroing, x: Array, out: Array, axis: Axes, correction: float, keepdims: bool
) -> Array:
    """The mean of a constant is rounded, so its `std` need not be just 0."""
    is_constant = (
        (xp.max(x, axis, keepdims=keepdims) == xp.min(x, axis, keepdims=keepdims)) if x.size else out == 0
    )
    scaled = zero_where_masked(xp.where(is_constant | (out == 0), 0, g / (2 * nonzero(out))), g)
    return variance(scaled, zero_where_masked, x, axis, correction, keepdims)


@rule("vector_norm", heeds=KINKED)
def _vector_norm(
    g: Array, zero_where_masked: Zeroing, x: Array, out: Array, axis: Axes, keepdims: bool, ord: float
) -> Array | None:
    if ord == 0:
        return None
    g, out = unreduced(g, axis, keepdims), unreduced(out, axis, keepdims)
    if ord == 2:
        return zero_where_masked(g / infinite_at_zero(out) * conjugate(x), g)
    if ord > 0 and ord % 2 == 0:  # a polynomial in the elements, so smooth where one of them is 0
        unit = x / infinite_at_zero(out)
        return zero_where_masked(g * xp.real(unit * conjugate(unit)) ** (ord / 2 - 1) * conjugate(unit), g)
    if math.isinf(ord):
        weights = _shared(g, abs(x) == out, axis)
    else:
        weights = g if ord == 1 else g * (nonzero(abs(x)) / nonzero(out)) ** (ord - 1)
    return zero_where_masked(weights * conjugate(xp.sign(x)), g)


@expansion
def _matrix_norm(x: Array, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    if ord == "nuc":
        return NotImplemented  # it has a rule
    if ord == "fro":
        return linalg.vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    sizes = linalg.svdvals(x) if ord in (2, -2) else xp.sum(abs(x), -2 if abs(ord) == 1 else -1)
    norms = (xp.max if ord > 0 else xp.min)(xp.where(sizes == 0, 0, sizes), -1)
    return norms[..., None, None] if keepdims else norms


def _from_the_end(g: Array, axis: int) -> Array:
    return xp.flip(xp.cumulative_sum(xp.flip(g, axis), axis=axis), axis)


@rule("cumulative_sum", is_linear=True)
def _cumulative_sum(g: Array, axis: int | None, include_initial: bool, shape: tuple[int, ...]) -> Array:
    axis = (axis or 0) % g.ndim
    return xp.reshape(_from_the_end(along(g, axis, slice(include_initial, None)), axis), shape)


@rule("cumulative_prod", heeds=KINKED)
def _cumulative_prod(
    g: Array, zero_where_masked: Zeroing, x: Array, axis: int | None, include_initial: bool
) -> Array:
    """It solves `r[i] = g[i] + x[i + 1] * r[i + 1]` by doubling, which needs no quotient."""
    axis = (axis or 0) % g.ndim
    lines = xp.moveaxis(x if x.ndim else x[None], axis, 0)
    totals, factors = xp.moveaxis(g, axis, 0)[int(include_initial) :], lines[1:]
    reach = 1
    while reach < len(lines):
        later = totals[reach:]
        totals = xp.concat([totals[:-reach] + zero_where_masked(factors * later, later), totals[-reach:]])
        factors, reach = factors[:-reach] * factors[reach:], 2 * reach
    return xp.reshape(
        xp.moveaxis(zero_where_masked(_products_before(lines, 0) * totals, totals), 0, axis), x.shape
    )
