"""The gradients of solvers and factorizations.

A Hermitian input gets a Hermitian gradient, as in Torch and JAX. A function of eigenvectors or singular
vectors must not depend on their arbitrary phases.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ... import _standard as xp
from ..._core.array import Array
from ..._numpy import support as on
from ..._numpy.matrix_functions import expm, triangular_solution
from ..._standard import linalg
from .table import KINKED, conjugate, define, nonzero, rule

_MATRIX = (-2, -1)


def _adjoint(x: Array) -> Array:
    return conjugate(x.mT)


def _identity(x: Array) -> Array:
    return xp.eye(x.shape[-1], dtype=x.dtype, device=x.device)


def _diagonal(values: Array) -> Array:
    return xp.where(_identity(values) == 1, values[..., None], 0)


def _over_gaps(x: Array, values: Array) -> Array:
    """Divide by the differences of the values, and give 0 where two are equal."""
    gaps = values[..., None, :] - values[..., None]
    return xp.where(gaps == 0, 0, x / nonzero(gaps))


def _with_adjoints(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a rule in Torch's convention. Several results come with zeros for those not used."""

    @functools.wraps(function)
    def call(g: Any, *saved: Any) -> Array:
        if type(g) is Array:
            return conjugate(function(conjugate(g), *saved))
        parts = [conjugate(g[i]) if i in g else xp.zeros_like(y) for i, y in enumerate(saved[0])]
        return conjugate(function(parts, *saved))

    return call


@rule("inv", mends=KINKED)
def _inv(g: Array, mend: Any, out: Array) -> Any:
    return mend(-(out.mT @ g @ out.mT), g, _MATRIX)


def _solved_back(g: Array, a: Array, is_vector: bool) -> Array:
    return linalg.solve(a.mT, g[..., None] if is_vector else g)


def _solve_left(g: Array, mend: Any, x1: Array, x2: Array, out: Array) -> Any:
    back, out = _solved_back(g, x1, x2.ndim == 1), out[..., None] if x2.ndim == 1 else out
    g = g[..., None] if x2.ndim == 1 else g
    return mend(-back @ mend(out, g, (-2,)).mT, g, _MATRIX)


def _solve_right(g: Array, mend: Any, x1: Array, shape: tuple[int, ...]) -> Any:
    back = mend(_solved_back(g, x1, len(shape) == 1), g[..., None] if len(shape) == 1 else g, (-2,))
    return back[..., 0] if len(shape) == 1 else back


def _triangular_right(g: Array, mend: Any, a: Array, lower: bool) -> Any:
    return mend(triangular_solution(a.mT, g, not lower), g, (-2,))


def _triangular_left(g: Array, mend: Any, a: Array, lower: bool, out: Array) -> Any:
    return (xp.tril if lower else xp.triu)(-_triangular_right(g, mend, a, lower) @ mend(out, g, (-2,)).mT)


define("solve", _solve_left, _solve_right)
define("solve_triangular", _triangular_left, _triangular_right)


@rule("det", mends=KINKED)
def _det(g: Array, mend: Any, x: Array, out: Array) -> Any:
    """A singular matrix has no inverse, but its cofactors follow from its singular values."""
    g, out = g[..., None, None], out[..., None, None]
    is_singular = out == 0
    cofactors = out * linalg.inv(xp.where(is_singular | ~xp.isfinite(out), _identity(x), x)).mT
    if not on.can_check(out) or xp.any(is_singular):
        u, s, vh = linalg.svd(xp.where(is_singular, x, _identity(x)))
        others = xp.prod(xp.where(_identity(s) == 1, 1, s[..., None]), -2)
        phase = (linalg.slogdet(u)[0] * linalg.slogdet(vh)[0])[..., None, None]
        cofactors = xp.where(is_singular, phase * conjugate((u * others[..., None, :]) @ vh), cofactors)
    return mend(g * cofactors, g)


@rule("slogdet", mends=KINKED)
def _slogdet(g: dict[int, Array], mend: Any, out: list[Array], x: Array) -> Any:
    weight = g.get(1, xp.zeros_like(out[1]))
    if 0 in g and x.dtype.kind == "c":
        weight = weight + 1j * xp.imag(g[0] * out[0])
    weight, is_singular = weight[..., None, None], (out[0] == 0)[..., None, None]
    inverse = linalg.inv(xp.where(is_singular, _identity(x), x)).mT
    return mend(weight * xp.where(is_singular, float("nan"), inverse), weight)


@rule("pinv")
@_with_adjoints
def _pinv(g: Array, out: Array, x: Array) -> Array:
    back, flipped = _adjoint(out), _adjoint(g)
    left, right = flipped @ out @ back, back @ out @ flipped
    return left - x @ (out @ left) + right - (right @ out) @ x - back @ g @ back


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
    return vectors @ (_diagonal(g[0]) + _over_gaps(turn - _adjoint(turn), values) / 2) @ _adjoint(vectors)


@rule("eig")
@_with_adjoints
def _eig(g: list[Array], out: list[Array], own_dtype: Any) -> Array:
    values, vectors = out
    back = _adjoint(vectors)
    turn = back @ g[1]
    turn = turn - back @ vectors * xp.real(linalg.diagonal(turn))[..., None, :]  # each has length one
    result = linalg.solve(back, (_diagonal(g[0]) + _over_gaps(turn, xp.conj(values))) @ back)
    return xp.real(result) if own_dtype.kind == "f" else result


def _leading(g: Array, count: int) -> Array:
    """Return the first columns of a cotangent. The others belong to an arbitrary basis."""
    if g.shape[-1] == count:
        return g
    problem = "the extra vectors of a full svd() or qr() have no gradient. Ask for the reduced factors."
    return on.require(g, lambda g: xp.all(g[..., count:] == 0), problem, NotImplementedError)[..., :count]


@rule("svd")
@_with_adjoints
def _svd(g: list[Array], out: list[Array]) -> Array:
    s, count = out[1], out[1].shape[-1]
    u, v = out[0][..., :count], _adjoint(out[2])[..., :count]
    gu, gv = _leading(g[0], count), _leading(_adjoint(g[2]), count)
    left, right, row = _adjoint(u) @ gu, _adjoint(v) @ gv, s[..., None, :]
    turns = (left - _adjoint(left)) * row + s[..., None] * (right - _adjoint(right))
    inner = _over_gaps(turns, s * s) + _diagonal(g[1])
    if u.dtype.kind == "c":
        inner = inner + _diagonal(1j * xp.imag(linalg.diagonal(left)) / nonzero(s))
    outer = u @ inner + (gu - u @ left) / nonzero(row)
    return outer @ _adjoint(v) + u @ _adjoint((gv - v @ right) / nonzero(row))


@rule("qr")
@_with_adjoints
def _qr(g: list[Array], out: list[Array], x: Array) -> Array:
    count = min(x.shape[-2:])
    q, r, gr = out[0][..., :count], out[1][..., :count, :count], g[1][..., :count, :]
    gq = _leading(g[0], count) + x[..., count:] @ _adjoint(gr[..., count:])
    inner = gr[..., :count] @ _adjoint(r) - _adjoint(q) @ gq
    above = xp.triu(inner, 1)
    inner = above + _adjoint(above) + _diagonal(xp.real(linalg.diagonal(inner)))
    first = _adjoint(triangular_solution(r, _adjoint(gq + q @ inner), False))
    return xp.concat([first, q @ gr[..., count:]], -1)


@rule("lu")
def _lu(g: dict[int, Array], out: list[Array]) -> Array:
    (packed, order), whole, count = out, g[0], min(out[0].shape[-2:])
    square, corner = packed[..., :count, :count], whole[..., :count, :count]
    lower, upper = xp.tril(square, -1) + _identity(square), xp.triu(square)
    beside = triangular_solution(lower.mT, whole[..., :count, count:], False)
    below = triangular_solution(upper, whole[..., count:, :count].mT, False).mT
    of_lower = xp.tril(corner - beside @ packed[..., :count, count:].mT, -1)
    of_upper = xp.triu(corner - packed[..., count:, :count].mT @ below)
    inner = xp.tril(lower.mT @ of_lower, -1) + xp.triu(of_upper @ upper.mT)
    first = triangular_solution(upper, triangular_solution(lower.mT, inner, False).mT, False).mT
    result = xp.concat([first, beside], -1) if beside.size else xp.concat([first, below], -2)
    return xp.take_along_axis(result, xp.argsort(order)[..., None], -2)


@rule("expm", mends=KINKED)
def _expm(g: Array, mend: Any, a: Array) -> Any:
    """The derivative is a corner of the exponential of a block matrix."""
    size, scale = a.shape[-1], nonzero(xp.max(abs(on.constant(g)), _MATRIX, keepdims=True))
    blocks = xp.concat([xp.concat([a.mT, g / scale], -1), xp.concat([xp.zeros_like(a), a.mT], -1)], -2)
    return mend(expm(blocks)[..., :size, size:] * scale, g, _MATRIX)
