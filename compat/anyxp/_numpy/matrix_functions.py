"""The functions of `scipy.linalg` that scientific code needs most. Each also takes stacks of matrices."""

from __future__ import annotations

from numpy.linalg import LinAlgError

from .. import _standard as xp
from .._core.array import Array, ArrayLike, wrap
from .._core.operands import as_result, gather
from .._rules.promotion import real_of
from .._rules.shapes import broadcast_shapes
from .._standard.linalg import diagonal
from .axes import iota
from .checks import can_check, quietly, require
from .operands import as_arrays, cast, floating, known

_TRANSPOSES = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


def _checked(name: str, x: Array, check_finite: bool, is_square: bool) -> Array:
    if x.ndim < 2 or (is_square and x.shape[-1] != x.shape[-2]):
        raise LinAlgError(f"{name}() needs {'square ' * is_square}matrices, but the shape is {x.shape}.")
    problem = f"{name}() got NaN or infinity. Replace them, or pass check_finite=False."
    return require(x, _all_finite, problem) if check_finite else x


def _all_finite(x: Array) -> Array:
    with quietly():  # a sum needs no array of bools, and is finite for nearly all finite values
        if can_check(x) and (verdict := xp.isfinite(xp.sum(x))):
            return verdict
    return xp.isfinite(x)


def _identity(like: Array, rows: int, columns: int) -> Array:
    return xp.eye(rows, columns, dtype=like.dtype, device=like.device)


def _right_side(name: str, a: Array, b: Array, check_finite: bool) -> Array:
    columns = b[:, None] if b.ndim == 1 else b
    if not b.ndim or columns.shape[-2] != a.shape[-1]:
        raise ValueError(f"{name}() got shapes {a.shape} and {b.shape}. The right side needs as many rows.")
    broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    return _checked(name, columns, check_finite, False)


def triangular_solution(a: Array, b: Array, lower: bool) -> Array:
    """Solve for checked matrices of one dtype."""
    (a, b), ctx = gather("solve_triangular", (a, b))
    return wrap(ctx.ops.solve_triangular(a._native, b._native, lower=lower), ctx)


def _regular(a: Array) -> Array:
    problem = "Singular matrix: its diagonal holds a zero."
    return require(a, lambda a: xp.all(diagonal(a) != 0), problem, LinAlgError)


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve `a @ x == b` for a vector or matrices `b`, reading the upper or the `lower` triangle of `a`.

    `trans` of "T" or "C" solves with the transpose or the adjoint, and `unit_diagonal` takes the diagonal
    for ones. Nothing is ever overwritten.

    >>> xp.linalg.solve_triangular([[2, 0], [1, 1]], [4, 5], lower=True).tolist()
    [2.0, 3.0]
    """
    how = _TRANSPOSES.get(trans.strip().upper() if isinstance(trans, str) else trans)
    if how is None:
        raise ValueError(f'trans must be 0, 1 or 2, or "N", "T" or "C", not {trans!r}.')
    (a, b), dtype = floating("solve_triangular", *as_arrays("solve_triangular", a, b))
    a = _checked("solve_triangular", a, check_finite, True)
    columns = _right_side("solve_triangular", a, b, check_finite)
    if how != "N":
        a, lower = xp.conj(a.mT) if how == "C" and dtype.kind == "c" else a.mT, not lower
    a = xp.where(_identity(a, *a.shape[-2:]) == 1, 1, a) if unit_diagonal else _regular(a)
    result = triangular_solution(a, columns, bool(lower))
    return as_result(result[..., 0] if b.ndim == 1 else result, dtype)


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool], b: ArrayLike, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve `a @ x == b`, given a Cholesky factor of `a` and whether it is the lower one.

    >>> factor = xp.linalg.cholesky([[4.0, 2.0], [2.0, 2.0]])
    >>> xp.linalg.cho_solve((factor, True), [8.0, 6.0]).tolist()
    [1.0, 2.0]
    """
    if not isinstance(c_and_lower, (tuple, list)) or len(c_and_lower) != 2:
        raise TypeError("cho_solve() takes a pair first: the factor, and whether it is the lower one.")
    c, lower = c_and_lower
    (c, b), dtype = floating("cho_solve", *as_arrays("cho_solve", c, b))
    c = _regular(_checked("cho_solve", c, check_finite, True))
    adjoint = xp.conj(c.mT) if dtype.kind == "c" else c.mT
    halfway = triangular_solution(c if lower else adjoint, _right_side("cho_solve", c, b, check_finite), True)
    result = triangular_solution(adjoint if lower else c, halfway, False)
    return as_result(result[..., 0] if b.ndim == 1 else result, dtype)


def lu(
    a: ArrayLike,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    """Factor each matrix into `P @ L @ U`: a permutation, a unit lower triangle and an upper one.

    `permute_l` gives `P @ L` and `U`. `p_indices` gives for `P` the indices with which `a` is `L[P] @ U`.

    >>> [part.tolist() for part in xp.linalg.lu([[1, 3], [2, 4]], p_indices=True)]
    [[1, 0], [[1.0, 0.0], [0.5, 1.0]], [[2.0, 4.0], [0.0, 1.0]]]
    """
    (a,), dtype = floating("lu", known(a))
    a = _checked("lu", a, check_finite, False)
    (rows, columns), ctx = a.shape[-2:], a._ctx
    if a.size:
        packed, order = (wrap(part, ctx) for part in ctx.ops.lu(a._native))
    else:
        packed, order = a, xp.broadcast_to(iota(rows, a), a.shape[:-1])
    rank, places = min(rows, columns), xp.argsort(order)
    lower = xp.tril(packed[..., :rank], -1)
    lower += _identity(a, rows, rank)
    upper = as_result(xp.triu(packed[..., :rank, :]), dtype)
    if permute_l:
        return as_result(xp.take_along_axis(lower, places[..., None], -2), dtype), upper
    if not p_indices:
        places = cast(places[..., None] == iota(rows, a), real_of(dtype))
    return places, as_result(lower, dtype), upper


def expm(A: ArrayLike) -> Array:
    """Return the exponential of each square matrix in `A`.

    >>> xp.linalg.expm([[0, 2], [0, 0]]).round(9).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    (a,), dtype = floating("expm", known(A))
    a = _checked("expm", xp.reshape(a, (1, 1)) if a.ndim < 2 and a.size == 1 else a, False, True)
    return as_result(wrap(a._ctx.ops.expm(a._native), a._ctx) if a.size else a.copy(), dtype)
