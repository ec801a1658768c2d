"""The gradients of solvers and factorizations.

A Hermitian input gets a Hermitian gradient, as in Torch and JAX. A function of eigenvectors or singular
vectors must not depend on their arbitrary phases.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from .... import _standard as xp
from ...._core.array import Array
from ...._numpy.axes import iota
from ...._numpy.checks import require
from ...._numpy.matrix_functions import expm, triangular_solution
from ...._numpy.slopes import constant, is_differentiated, without_slope
from ...._standard import linalg
from .cofactors import cofactors
from .table import KINKED, Zeroing, conjugate, define, nonzero, rule

_MATRIX = (-2, -1)
_REFINEMENTS = 6
"""How many derivatives of the gradient of a truncated `pinv` are computed. The higher ones are NaN."""


def _adjoint(x: Array) -> Array:
    return conjugate(x.mT)


def _identity(x: Array) -> Array:
    return xp.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def _diagonal(values: Array) -> Array:
    return xp.where(_identity(values) == 1, values[..., None], 0)


def _rounding(values: Array) -> Array:
    """Return how far apart two eigenvalues or singular values of each matrix may be by rounding alone."""
    if not values.shape[-1]:
        return abs(values)
    return xp.max(abs(constant(values)), -1, keepdims=True) * (32 * xp.finfo(values).eps)


def _unknown(g: Array) -> Array:
    """Return NaN for each vector that the result uses, by its column of a cotangent, and 0 for the others.

    The root makes the derivative of that 0 NaN, for a column that is 0 only at this point.
    """
    return xp.where(xp.any(g != 0, -2), math.nan, xp.sqrt(xp.sum(xp.real(g * conjugate(g)), -2)))


def _wholly_unknown(*cotangents: Array) -> Array:
    """Like `_unknown`, with one value for each matrix."""
    return functools.reduce(xp.add, [xp.sum(_unknown(g), -1) for g in cotangents])[..., None, None]


def _are_equal(values: Array) -> Array:
    """Return for each pair of different places whether its values are equal, as far as one can tell."""
    is_close = abs(values[..., None, :] - values[..., None]) <= _rounding(values)[..., None]
    return is_close & (_identity(values) == 0)


def _over_gaps(x: Array, values: Array, unknown: Array) -> Array:
    """Divide by the differences of the values. How the vectors of equal ones turn cannot be known."""
    is_equal, is_diagonal = _are_equal(values), _identity(values) == 1
    gaps = xp.where(is_equal | is_diagonal, 1, values[..., None, :] - values[..., None])
    return xp.where(is_equal, unknown[..., None, :] + unknown[..., None], xp.where(is_diagonal, 0, x / gaps))


def _without_curvature(result: Array, g: Array, values: Array, is_unknown: Any = False) -> Array:
    """Return a gradient whose own derivative is NaN where the cotangent of a repeated value varies.

    That derivative holds the limit of `(g[i] - g[j]) / (values[i] - values[j])`, which no rule can see.
    """
    if not is_differentiated(g):
        return result
    total = xp.sum(xp.where(xp.any(_are_equal(values), -1) | is_unknown, g, 0), -1)
    return result + without_slope(xp.broadcast_to(total[..., None, None], result.shape))


def _with_adjoints(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a rule in Torch's convention. Several results come with zeros for those not used."""

    @functools.wraps(function)
    def call(g: Any, *saved: Any) -> Array:
        if type(g) is Array:
            return conjugate(function(conjugate(g), *saved))
        parts = [conjugate(g[i]) if i in g else xp.zeros_like(y) for i, y in enumerate(saved[0])]
        return conjugate(function(parts, *saved))

    return call


@rule("inv", heeds=KINKED)
def _inv(g: Array, zero_where_masked: Zeroing, out: Array) -> Array:
    return zero_where_masked(-(out.mT @ g @ out.mT), g, _MATRIX)


def _solved_back(g: Array, a: Array, is_vector: bool) -> Array:
    return linalg.solve(a.mT, g[..., None] if is_vector else g)


def _solve_left(g: Array, zero_where_masked: Zeroing, x1: Array, x2: Array, out: Array) -> Array:
    back, out = _solved_back(g, x1, x2.ndim == 1), out[..., None] if x2.ndim == 1 else out
    g = g[..., None] if x2.ndim == 1 else g
    return zero_where_masked(-back @ zero_where_masked(out, g, (-2,)).mT, g, _MATRIX)


def _solve_right(g: Array, zero_where_masked: Zeroing, x1: Array, shape: tuple[int, ...]) -> Array:
    back = zero_where_masked(
        _solved_back(g, x1, len(shape) == 1), g[..., None] if len(shape) == 1 else g, (-2,)
    )
    return back[..., 0] if len(shape) == 1 else back


def _triangular_right(g: Array, zero_where_masked: Zeroing, a: Array, lower: bool) -> Array:
    return zero_where_masked(triangular_solution(a.mT, g, not lower), g, (-2,))


def _triangular_left(g: Array, zero_where_masked: Zeroing, a: Array, lower: bool, out: Array) -> Array:
    return (xp.tril if lower else xp.triu)(
        -_triangular_right(g, zero_where_masked, a, lower) @ zero_where_masked(out, g, (-2,)).mT
    )


define("solve", _solve_left, _solve_right)
define("solve_triangular", _triangular_left, _triangular_right)


@rule("det", heeds=KINKED)
def _det(g: Array, zero_where_masked: Zeroing, x: Array, out: Array) -> Array:
    g = g[..., None, None]
    return zero_where_masked(g * cofactors(x, out), g)


@rule("slogdet", heeds=KINKED)
def _slogdet(g: dict[int, Array], zero_where_masked: Zeroing, out: list[Array], x: Array) -> Array:
    weight = g.get(1, xp.zeros_like(out[1]))
    if 0 in g and x.dtype.kind == "c":
        weight = weight + 1j * xp.imag(g[0] * out[0])
    weight, is_singular = weight[..., None, None], (out[0] == 0)[..., None, None]
    inverse = linalg.inv(xp.where(is_singular, _identity(x), x)).mT
    return zero_where_masked(weight * xp.where(is_singular, float("nan"), inverse), weight)


@rule("pinv")
@_with_adjoints
def _pinv(g: Array, out: Array, x: Array, rtol: Any) -> Array:
    if x.shape[-2] < x.shape[-1]:
        return _adjoint(_tall_pinv(_adjoint(g), _adjoint(out), _adjoint(x), rtol))
    return _tall_pinv(g, out, x, rtol)


def _tall_pinv(g: Array, out: Array, x: Array, rtol: Any) -> Array:
    """Return the gradient of `pinv`, by products that never make a square of the longer side."""
    back, flipped = _adjoint(out), _adjoint(g)
    gram, within = out @ back, back @ (g @ back)
    down, across = flipped @ gram, back @ (out @ flipped)
    down, across = down - x @ (out @ down), across - across @ (out @ x)
    negligible = max(x.shape[-2:]) * xp.finfo(x).eps
    if rtol is None or not x.size or (type(rtol) is not Array and rtol <= negligible):
        return down + across - within
    # The dropped singular values need not be 0. Their higher powers form two geometric series.
    dropped = x - x @ (out @ x)
    down, across = down + dropped @ (g @ back) @ gram, across + back @ (gram @ (g @ dropped))
    u, s, vh = linalg.svd(constant(x), full_matrices=False)
    is_kept = s > (rtol[..., None] if type(rtol) is Array else rtol) * s[..., :1]
    is_pair = is_kept[..., None] & ~is_kept[..., None, :]
    ratio = xp.where(is_pair, s[..., None, :], 0) / xp.where(is_pair, s[..., None], 1)
    weights, flipped_dropped = ratio * ratio / ((1 - ratio) * (1 + ratio)), _adjoint(dropped)

    def series(first: Array, following: Callable[[Array], Array], weights: Array) -> Array:
        """Solve `y == first + following(y)`. The vectors are constants, since those of equal values have no
        derivative, so the first pass gives the value and each further one makes one more derivative right."""
        y = xp.zeros_like(first)
        for step in range(1 + _REFINEMENTS if is_differentiated(x) else 1):
            residual = first + following(y) - y if step else first
            y = y + residual + u @ (weights * (_adjoint(u) @ residual @ _adjoint(vh))) @ vh
        return y

    down = series(down, lambda y: dropped @ (flipped_dropped @ y) @ gram, weights.mT)
    across = series(across, lambda y: back @ (out @ y @ (flipped_dropped @ dropped)), weights)
    return _known_to_order(down + across - within, x, _REFINEMENTS)


def _known_to_order(result: Array, x: Array, order: int) -> Array:
    """Return the same matrices, with NaN for their derivatives by `x` above an order."""
    if not is_differentiated(x):
        return result
    zero = xp.sum(xp.real(x - constant(x)), _MATRIX, keepdims=True)
    return result + (zero ** (order + 0.5) - zero ** (order + 0.5))  # whose slopes end as inf - inf


@rule("matrix_norm", heeds=KINKED)
def _nuclear_norm(g: Array, zero_where_masked: Zeroing, x: Array, keepdims: bool) -> Array:
    """The other norms are differentiated as composites."""
    g = g if keepdims else g[..., None, None]
    u, s, vh = linalg.svd(constant(x), full_matrices=False)
    slope = xp.where((s == 0)[..., None, :], 0, u) @ vh
    if x.size and is_differentiated(x):
        is_kink = (s[..., -1:] <= _rounding(s))[..., None]
        smooth = _polar_factor(xp.where(is_kink, u @ vh, x), xp.where(is_kink, 1, s[..., None, :]))
        unknown = without_slope(xp.where(is_kink & (s[..., None, :1] != 0), x, 0))
        slope = slope + (smooth - constant(smooth)) + xp.sum(unknown, _MATRIX, keepdims=True)
    return zero_where_masked(g * conjugate(slope), g)


def _polar_factor(x: Array, s: Array) -> Array:
    """Return `U @ Vh` for a row `s` of singular values above 0, in a form that is smooth where they repeat.

    Newton's iteration, scaled to center the values on 1, converges in nine steps at any condition. Each
    further step doubles the number of derivatives that are right.
    """
    low, high = xp.sqrt(s[..., -1:]), xp.sqrt(s[..., :1])
    for _ in range(13):
        x = x / (low * high)
        x = (x + _adjoint(linalg.pinv(x, rtol=0.0))) / 2
        low, high = xp.ones_like(low), xp.sqrt((high / low + low / high) / 2)
    return x


@rule("cholesky")
@_with_adjoints
def _cholesky(g: Array, out: Array, upper: bool) -> Array:
    g, factor = (_adjoint(g), _adjoint(out)) if upper else (g, out)
    inner = xp.tril(_adjoint(factor) @ g)
    inner = (inner + _adjoint(xp.tril(inner, -1))) / 2
    halfway = triangular_solution(_adjoint(factor), (inner + _adjoint(inner)) / 2, False)
    return _adjoint(triangular_solution(_adjoint(factor), _adjoint(halfway), False))


@rule("eigh")
@_with_adjoints
def _eigh(g: list[Array], out: list[Array]) -> Array:
    values, vectors = out
    turn = _adjoint(vectors) @ g[1]
    turn = _over_gaps(turn - _adjoint(turn), values, _unknown(g[1])) / 2
    return _without_curvature(vectors @ (_diagonal(g[0]) + turn) @ _adjoint(vectors), g[0], values)


@rule("eig")
@_with_adjoints
def _eig(g: list[Array], out: list[Array], own_dtype: Any) -> Array:
    values, vectors = out
    back = _adjoint(vectors)
    turn = back @ g[1]
    turn = turn - back @ vectors * xp.real(linalg.diagonal(turn))[..., None, :]  # each has length one
    inner = _diagonal(g[0]) + _over_gaps(turn, xp.conj(values), _unknown(g[1]))
    spans = linalg.svdvals(constant(vectors))
    is_defective = xp.any(spans <= 32 * _rounding(spans), -1)[..., None, None]  # its vectors are no basis
    result = linalg.solve(xp.where(is_defective, _identity(back), back), inner @ back)
    unknown = _wholly_unknown(g[0][..., None, :], g[1])
    result = _without_curvature(xp.where(is_defective, unknown, result), g[0], values)
    return xp.real(result) if own_dtype.kind == "f" else result


def _leading(g: Array, count: int) -> Array:
    """Return the first columns of a cotangent. The others belong to an arbitrary basis."""
    if g.shape[-1] == count:
        return g
    problem = "the extra vectors of a full svd() or qr() have no gradient. Ask for the reduced factors."
    g = require(g, lambda g: xp.all(g[..., count:] == 0), problem, NotImplementedError)
    return g[..., :count] + _wholly_unknown(g[..., count:])  # so their tangents are NaN


@rule("svd")
@_with_adjoints
def _svd(g: list[Array], out: list[Array]) -> Array:
    s, count = out[1], out[1].shape[-1]
    u, v = out[0][..., :count], _adjoint(out[2])[..., :count]
    gu, gv = _leading(g[0], count), _leading(_adjoint(g[2]), count)
    left, right, row = _adjoint(u) @ gu, _adjoint(v) @ gv, s[..., None, :]
    turns = (left - _adjoint(left)) * row + s[..., None] * (right - _adjoint(right))
    of_u, of_v, is_null = _unknown(gu), _unknown(gv), s <= _rounding(s)

    def over_values(x: Array, unknown: Array) -> Array:
        """The vector of a singular value of 0 may turn into any other that the matrix takes to 0."""
        return xp.where(
            is_null[..., None, :], unknown[..., None, :], x / xp.where(is_null, 1, s)[..., None, :]
        )

    inner = _over_gaps(turns / nonzero(row + s[..., None]), s, of_u + of_v) + _diagonal(g[1])
    if u.dtype.kind == "c":  # the phase of a pair counts only if both of its vectors are used
        of_both = xp.where(xp.isnan(of_u) & xp.isnan(of_v), of_u, 0)
        phases = over_values(1j * xp.imag(linalg.diagonal(left))[..., None, :], of_both)
        inner = inner + _diagonal(phases[..., 0, :])
    outer = u @ inner + over_values(gu - u @ left, of_u) if u.shape[-2] > count else u @ inner
    result = outer @ _adjoint(v)
    if v.shape[-2] > count:
        result = result + u @ _adjoint(over_values(gv - v @ right, of_v))
    is_free = u.shape[-2] != v.shape[-2] or u.dtype.kind == "c"  # else only a sign is open for a value of 0
    return _without_curvature(result, g[1], s, is_null & is_free)


@rule("qr")
@_with_adjoints
def _qr(g: list[Array], out: list[Array], x: Array) -> Array:
    count = min(x.shape[-2:])
    q, r, gr = out[0][..., :count], out[1][..., :count, :count], g[1][..., :count, :]
    gq = _leading(g[0], count) + x[..., count:] @ _adjoint(gr[..., count:])
    along_q = _adjoint(q) @ gq
    inner = gr[..., :count] @ _adjoint(r) - along_q
    turn = xp.tril(_adjoint(inner) - inner, -1)
    if x.dtype.kind == "c":
        turn = turn - _diagonal(1j * xp.imag(linalg.diagonal(inner)))
    is_tall = x.shape[-2] > count
    turn = q @ turn + (gq - q @ along_q) if is_tall else q @ turn
    divisor = r if is_tall or x.dtype.kind == "c" else _without_last_pivot(r)
    sizes = abs(constant(divisor))
    is_lost = linalg.diagonal(sizes) <= 32 * xp.finfo(r).eps * xp.sum(sizes, -2)  # the rank is not full
    divisor = xp.where(is_lost[..., None, :], _identity(r), divisor)
    first = q @ gr[..., :count] + _adjoint(triangular_solution(divisor, _adjoint(turn), False))
    first = xp.where(xp.any(is_lost, -1)[..., None, None], _wholly_unknown(gq, gr), first)
    return xp.concat([first, q @ gr[..., count:]], -1)


def _without_last_pivot(upper: Array) -> Array:
    """For a division in which the last column meets only zeros. A singular matrix has a pivot of 0 there."""
    return xp.where(iota(upper.shape[-1], upper) == upper.shape[-1] - 1, _identity(upper), upper)


@rule("lu")
def _lu(g: dict[int, Array], out: list[Array]) -> Array:
    (packed, order), whole, count = out, g[0], min(out[0].shape[-2:])
    square, corner = packed[..., :count, :count], whole[..., :count, :count]
    lower, upper = xp.tril(square, -1) + _identity(square), xp.triu(square)
    beside = triangular_solution(lower.mT, whole[..., :count, count:], False)
    below = whole[..., count:, :count]
    below = triangular_solution(upper, below.mT, False).mT if below.size else below
    of_lower = xp.tril(corner - beside @ packed[..., :count, count:].mT, -1)
    of_upper = xp.triu(corner - packed[..., count:, :count].mT @ below)
    inner = xp.tril(lower.mT @ of_lower - of_upper @ upper.mT, -1)
    inner = of_upper + triangular_solution(_without_last_pivot(upper), inner.mT, False).mT
    first = triangular_solution(lower.mT, inner, False)
    result = xp.concat([first, beside], -1) if beside.size else xp.concat([first, below], -2)
    return xp.take_along_axis(result, xp.argsort(order)[..., None], -2)


@rule("expm", heeds=KINKED)
def _expm(g: Array, zero_where_masked: Zeroing, a: Array) -> Array:
    """The derivative is a corner of the exponential of a block matrix."""
    size, scale = a.shape[-1], nonzero(xp.max(abs(constant(g)), _MATRIX, keepdims=True))
    blocks = xp.concat([xp.concat([a.mT, g / scale], -1), xp.concat([xp.zeros_like(a), a.mT], -1)], -2)
    return zero_where_masked(expm(blocks)[..., :size, size:] * scale, g, _MATRIX)
