"""Polynomials, as vectors of coefficients from the highest power down."""

from __future__ import annotations

import warnings
from typing import Any

from numpy.exceptions import RankWarning

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_result
from .._core.substitutes import replaceable, replaceable_and_shaped_by_values
from .._rules import dtypes as dt
from .._rules.promotion import real_of
from .._standard import linalg
from .axes import flat
from .checks import can_check, in_any_example
from .convolution import convolve
from .creation import vander
from .linear_algebra import check_finite, has_residuals, least_squares
from .operands import as_arrays, at_least_default, cast, floating, known, promoted
from .sets import trim_zeros
from .slopes import constant, is_differentiated, without_slope


def _coefficients(name: str, *polynomials: ArrayLike) -> list[Array]:
    found = [p if p.ndim else p[None] for p in as_arrays(name, *polynomials)]
    if any(p.ndim != 1 for p in found):
        raise ValueError(
            f"{name}() needs a vector of coefficients, not the shapes {[p.shape for p in found]}."
        )
    return found


@replaceable
def _polyval(p: Array, x: Array) -> Array:
    result = xp.zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """Evaluate a polynomial at each element of `x`, by Horner's scheme.

    The coefficient of the highest power comes first.

    >>> xp.polyval([2, 0, 1], [0, 1, 3]).tolist()
    [1, 3, 19]
    """
    (p, x), dtype = promoted("polyval", *as_arrays("polyval", p, x))
    return as_result(_polyval(p, x), dtype)


def _aligned(name: str, a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    found = _coefficients(name, a1, a2)
    length = max(map(len, found))
    return [xp.concat([xp.zeros_like(p, shape=length - len(p)), p]) if len(p) < length else p for p in found]


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Return the sum of two polynomials."""
    return xp.add(*_aligned("polyadd", a1, a2))


def polysub(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Return the difference of two polynomials."""
    return xp.subtract(*_aligned("polysub", a1, a2))


def polymul(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Return the product of two polynomials. Their leading zeros are dropped, so those are waited for."""
    first, second = (_after(p, len(p) - len(trim_zeros(p, "f"))) for p in _coefficients("polymul", a1, a2))
    return convolve(first, second)


def _after(p: Array, count: int) -> Array:
    """Drop leading zeros. If one of them changed, the length would, so it has no derivative."""
    rest = p[count:] if count < len(p) else xp.zeros_like(p, shape=1)
    return rest + xp.sum(without_slope(p[:count])) if count and is_differentiated(p) else rest


@replaceable_and_shaped_by_values
def _long_division(u: Array, v: Array) -> tuple[Array, Array]:
    count, rest, quotient = len(u) - len(v) + 1, u.copy(), []
    for k in range(count):
        quotient.append(rest[k] * (1 / v[0]))
        rest[k : k + len(v)] -= quotient[-1] * v
    return xp.stack(quotient) if quotient else xp.zeros_like(u, shape=1), rest


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
    """Return the quotient and the remainder of two polynomials. The remainder's length is waited for."""
    (u, v), dtype = floating("polydiv", *_coefficients("polydiv", u, v))
    quotient, rest = _long_division(u, v)
    dropped = len(rest) - 1 - len(trim_zeros(~(abs(rest[:-1]) <= 1e-8), "f"))
    cancelled = min(max(len(u) - len(v) + 1, 0), dropped)  # these are 0 for any coefficients
    return cast(quotient, dtype), cast(_after(rest[cancelled:], dropped - cancelled), dtype)


def _order(name: str, m: int) -> range:
    if m < 0:
        raise ValueError(f"{name}() takes an order of 0 or more, not {m}.")
    return range(int(m))


def polyder(p: ArrayLike, m: int = 1) -> Array:
    """Return the `m`-th derivative of a polynomial."""
    (p,) = _coefficients("polyder", p)
    for _ in _order("polyder", m):
        p = p[:-1] * xp.arange(len(p) - 1, 0, -1, device=p.device)
    return p


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Array:
    """Return the `m`-th integral of a polynomial, with one constant `k` for all steps or one for each."""
    p, constants = _coefficients("polyint", p, 0 if k is None else k)
    if 1 != len(constants) < m:
        raise ValueError(f"polyint() needs one constant or {m}, not {len(constants)}.")
    for step in _order("polyint", m):
        p = xp.concat([p / xp.arange(len(p), 0, -1, device=p.device), constants[step % len(constants), None]])
    return p


@replaceable_and_shaped_by_values
def _from_roots(zeros: Array) -> Array:
    one = xp.ones_like(zeros, shape=1)
    result, nothing = one, xp.zeros_like(one)
    for zero in zeros:
        result = xp.concat([result, nothing]) - xp.concat([nothing, result * zero])
    return result


def poly(seq_of_zeros: ArrayLike) -> Array:
    """Return the polynomial with these roots, or a matrix's characteristic one.

    It is real if complex roots come in conjugate pairs, so those are waited for. While they are
    differentiated it stays complex, because its imaginary part has a derivative even where it is 0.
    """
    (x,), dtype = floating("poly", known(seq_of_zeros))
    if x.ndim > 2 or (x.ndim == 2 and not 0 < len(x) == x.shape[1]):
        raise ValueError(f"poly() needs a vector of roots or a square matrix, not the shape {x.shape}.")
    zeros = linalg.eigvals(x) if x.ndim == 2 else flat(x)
    if not len(zeros):
        return as_result(xp.ones_like(x, real_of(dtype), shape=()))
    result = _from_roots(zeros)
    if dtype.kind == "c" and (
        is_differentiated(x) or in_any_example(xp.any(xp.sort(zeros) != xp.sort(xp.conj(zeros))))
    ):
        return result
    return result.real.astype(real_of(dtype))


def roots(p: ArrayLike) -> Array:
    """Return a polynomial's roots, as real numbers if they all are. Their count and kind are waited for."""
    (p,), dtype = floating("roots", *_coefficients("roots", p))
    return _roots(p, dtype)


@replaceable_and_shaped_by_values
def _roots(p: Array, dtype: dt.DType) -> Array:
    whole, p = p, trim_zeros(p, "f")
    core = trim_zeros(p, "b")
    found, degree = xp.zeros_like(p, shape=len(p) - len(core)), len(core) - 1
    if degree > 0:
        companion = xp.concat(
            [-core[None, 1:] / core[0], xp.eye(degree - 1, degree, dtype=p.dtype, device=p.device)]
        )
        found = xp.concat([linalg.eigvals(companion), found])
    if len(core) < len(whole) and is_differentiated(whole):
        found = _following(whole, constant(found))
    return found.real.astype(dtype) if dtype.kind != "c" and not in_any_example(xp.any(found.imag)) else found


def _following(p: Array, found: Array) -> Array:
    """Return the same roots as functions of all the coefficients, also of the zeros that were trimmed.

    Each of Newton's steps is 0, and doubles the number of derivatives that are right.
    """
    start, slopes = constant(polyval(p, found)), cast(polyder(p), p.dtype)
    for _ in range(4):
        residual, slope = polyval(p, found) - start, polyval(slopes, found)
        step = residual / xp.where(slope == 0, 1, slope)
        found = found - xp.where(slope == 0, without_slope(residual), step)
    return found


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """Return the polynomial of a degree that fits points best, by least squares with weights `w`.

    `full` adds the residuals, rank, singular values and `rcond`, and `cov` the coefficients' covariance.
    The coefficient of the highest power comes first.

    >>> xp.polyfit([0, 1, 2], [1, 3, 5], deg=1).round(4).tolist()
    [2.0, 1.0]
    """
    x, y, w = as_arrays("polyfit", x, y, w)
    order = int(deg) + 1
    if order < 1:
        raise ValueError(f"polyfit() needs a degree of 0 or more, not {deg}.")
    if (
        x.ndim != 1
        or not x.size
        or y.ndim not in (1, 2)
        or len(y) != len(x)
        or (w is not None and w.shape != x.shape)
    ):
        raise TypeError(
            f"polyfit() needs a vector x, and for each element a row of y and a weight: {x.shape}, {y.shape}."
        )
    work, dtype = at_least_default(x, y)
    rcond = len(x) * xp.finfo(x if x.dtype.kind in "fc" else work).eps if rcond is None else rcond
    terms_dtype = dtype if x.dtype.kind == "c" else real_of(dtype)
    terms, targets = vander(cast(x, work), order), cast(y if y.ndim == 2 else y[:, None], work)
    if w is not None:
        terms, targets = (part * cast(w, work)[:, None] for part in (terms, targets))
    scale = linalg.vector_norm(terms, axis=0)  # columns of one length keep the problem well conditioned
    terms = check_finite("polyfit", terms / scale)
    solution, residuals, rank, values = least_squares(terms, targets, float(rcond))
    solution = cast(solution / scale[:, None], dtype)
    solution = solution if y.ndim == 2 else solution[:, 0]
    if full:
        residuals = residuals if has_residuals(len(x), order, rank) else residuals[:0]
        return (
            solution,
            cast(residuals, real_of(dtype)),
            as_result(rank, dt.int32),
            cast(values, real_of(dtype)),
            rcond,
        )
    if can_check(rank) and rank != order:
        warnings.warn(
            "the points do not decide every coefficient. Use a lower degree.", RankWarning, stacklevel=2
        )
    if not cov:
        return solution
    if cov != "unscaled" and len(x) <= order:
        raise ValueError(f"scaling the covariance needs more than {order} points. Use cov='unscaled'.")
    spread = linalg.inv(terms.T @ terms) / (scale[:, None] * scale)
    spread = spread if x.dtype.kind == "c" else spread.real
    factor: Any = (
        1
        if cov == "unscaled"
        else xp.sum(xp.square(abs(targets - terms @ (xp.reshape(solution, (order, -1)) * scale[:, None]))), 0)
        / (len(x) - order)
    )
    return solution, cast((spread if y.ndim == 1 else spread[..., None]) * factor, terms_dtype)
