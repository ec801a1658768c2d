"""The gradient of a determinant, which is a polynomial, and so smooth at a singular matrix too."""

from __future__ import annotations

import math

from numpy.linalg import LinAlgError

from .... import _standard as xp
from ...._core.array import Array
from ...._numpy.checks import can_check
from ...._numpy.slopes import constant, is_differentiated
from ...._standard import linalg
from .table import conjugate, nonzero

_MATRIX = (-2, -1)


def cofactors(x: Array, det: Array) -> Array:
    """Return the cofactors of each matrix, in a form whose own derivatives are right."""
    if x.shape[-1] < 2 or not x.size:
        return xp.ones_like(x)
    is_in_range = can_check(x) and xp.all(xp.isfinite(det) & (det != 0))
    if is_in_range and (inverse := _inverse_if_accurate(x)) is not None:
        return det[..., None, None] * inverse.mT
    fixed = constant(x)
    is_finite = xp.all(xp.isfinite(fixed), _MATRIX, keepdims=True)
    fixed = xp.where(is_finite, fixed, 0)
    rows = _scales(fixed, -1)  # without them the SVD would lose the small rows and columns
    columns = _scales(fixed / rows, -2)
    u, s, vh = linalg.svd(fixed / rows / columns)
    own = rows[..., 0] * columns[..., 0, :]
    is_diagonal = xp.eye(s.shape[-1], dtype=bool, device=s.device)
    others = xp.prod(xp.where(is_diagonal, 1, (s * own)[..., None]), -2) * own
    phase = (linalg.slogdet(u)[0] * linalg.slogdet(vh)[0])[..., None, None]
    result = phase * conjugate((u * others[..., None, :]) @ vh) / rows / columns
    if is_differentiated(x):
        u, s, vh = linalg.svd(fixed)  # a row that is merely small makes derivatives cancel too
        smooth = _mean_around(xp.where(is_finite, x, 0), (u * _lifts(s)[..., None, :]) @ vh)
        result = result + (smooth - constant(smooth))
    return xp.where(is_finite, result, math.nan)


def _inverse_if_accurate(x: Array) -> Array | None:
    """`det` and `inv` may factor a matrix in two ways, so their product is only as good as its condition."""
    try:
        inverse = linalg.inv(x)
    except LinAlgError:
        return None
    condition = xp.max(abs(constant(x)), _MATRIX) * xp.max(abs(constant(inverse)), _MATRIX)
    return inverse if xp.all(condition < xp.finfo(x).eps ** -0.25) else None


def _scales(x: Array, axis: int) -> Array:
    """Return powers of two, by which a division is exact."""
    return 2.0 ** xp.floor(xp.log2(nonzero(xp.max(abs(x), axis, keepdims=True))))


def _lifts(s: Array) -> Array:
    """Return by how much to move singular values away from 0: at most three, unless more are negligible."""
    level = s[..., max(s.shape[-1] - 4, 0), None]
    level = nonzero(xp.maximum(level, s[..., :1] * math.sqrt(xp.finfo(s).eps)))
    return xp.where(s < level / 2, level, 0)


def _mean_around(x: Array, shift: Array) -> Array:
    """Return the cofactors of `x` as the mean of those of four regular matrices.

    Those of `x + t * shift` are a polynomial in `t`, whose degree is at most the rank of the shift. Up to
    degree three, its value at 0 is its mean over the fourth roots of 1.
    """

    def at(t: complex) -> Array:
        moved = x + t * shift
        return linalg.det(moved)[..., None, None] * linalg.inv(moved).mT

    if x.dtype.kind == "c":
        return (at(1) + at(-1) + at(1j) + at(-1j)) / 4
    return (at(1) + at(-1) + 2 * xp.real(at(1j))) / 4
