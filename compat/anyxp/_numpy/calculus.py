"""Running totals, differences, integrals and interpolation."""

from __future__ import annotations

import math
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result, gather
from .._core.substitutes import of_any_length, replaceable
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike
from .._rules.promotion import real_of
from .._rules.shapes import Axes, many_axes, one_axis
from .axes import along, flat, lying_along
from .checks import can_check
from .operands import as_arrays, at_least_default, cast, floating, from_parts, known, refuse_complex, widest
from .slopes import is_differentiated


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> Array:
    """Return the running sum along an axis, or of the flattened array.

    >>> xp.cumsum([[1, 2], [3, 4]]).tolist(), xp.cumsum([[1, 2], [3, 4]], axis=0).tolist()
    ([1, 3, 6, 10], [[1, 2], [4, 6]])
    """
    return xp.cumulative_sum(flat(as_array(a)) if axis is None else a, axis=axis, dtype=dtype, out=out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> Array:
    """Return the running product along an axis, or of the flattened array.

    >>> xp.cumprod([2, 3, 4]).tolist()
    [2, 6, 24]
    """
    return xp.cumulative_prod(flat(as_array(a)) if axis is None else a, axis=axis, dtype=dtype, out=out)


def ediff1d(ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None) -> Array:
    """Return the differences between neighbours in the flattened array, with values added at the ends."""
    x, *ends = as_arrays("ediff1d", ary, to_begin, to_end)
    x, (first, last) = flat(x), (end if end is None else flat(end) for end in ends)
    for end in (first, last):
        if end is not None:
            dt.check_casting("ediff1d", end.dtype, x.dtype, "same_kind")
    parts = [cast(part, x.dtype) for part in (first, x[1:] - x[:-1], last) if part is not None]
    return parts[0] if len(parts) == 1 else xp.concat(parts)


@replaceable
def _slope(f: Array, spacing: Any, axis: int, edge_order: int) -> Array:
    """`spacing` is one distance, or a vector of coordinates."""

    def at(x: Any, start: int | None, stop: int | None) -> Any:
        return along(x, axis, slice(start, stop)) if type(x) is Array and x.ndim else x

    is_even = type(spacing) is not Array or not spacing.ndim
    gaps = spacing if is_even else lying_along(xp.diff(spacing), axis, f.ndim)
    gaps = gaps if is_even else gaps[(None,) * axis]
    if is_even:
        middle = at(f, 2, None) - at(f, None, -2)
        middle /= 2 * gaps
    else:
        back, on_ = at(gaps, None, -1), at(gaps, 1, None)
        middle = (
            -on_ / (back * (back + on_)) * at(f, None, -2)
            + (on_ - back) / (back * on_) * at(f, 1, -1)
            + back / (on_ * (back + on_)) * at(f, 2, None)
        )
    ends = []
    for sign, places in ((1, ((0, 1), (1, 2), (2, 3))), (-1, ((-1, None), (-2, -1), (-3, -2)))):
        (f0, f1, f2), near, far = (
            (at(f, *place) for place in places),
            at(gaps, *places[0]),
            at(gaps, *places[1]),
        )
        if edge_order == 1:
            ends.append((f1 - f0 if sign > 0 else f0 - f1) / near)
        else:  # the slope of the parabola through three points
            both = near + far
            ends.append(
                sign
                * (-(near + both) / (near * both) * f0 + both / (near * far) * f1 - near / (far * both) * f2)
            )
    return xp.concat([ends[0], middle, ends[1]], axis)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """Estimate the slope along each axis by central differences. Several axes give a tuple.

    `varargs` is one distance between the points, or for each axis a distance or a vector of coordinates.
    `edge_order`, 1 or 2, is the order of the one-sided differences at the ends.

    >>> xp.gradient([0, 1, 4, 9]).tolist(), xp.gradient([0, 1, 4, 9], edge_order=2).tolist()
    ([1.0, 2.0, 4.0, 5.0], [0.0, 2.0, 4.0, 6.0])
    """
    (f, *spacings), _ = gather("gradient", (known(as_arrays("gradient", f, *varargs)[0]), *varargs))
    (x,), dtype = floating("gradient", f)
    axes = range(x.ndim) if axis is None else many_axes(axis, x.ndim)
    if len(spacings) < 2 and not any(getattr(spacing, "ndim", 0) for spacing in spacings):
        spacings = (spacings or [1.0]) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient() got {len(spacings)} spacings for {len(axes)} axes. Give one for each.")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order!r}.")
    slopes = []
    for i, spacing in zip(axes, spacings, strict=True):
        if x.shape[i] <= edge_order:
            raise ValueError(f"gradient() needs more than {edge_order} points on axis {i}, not {x.shape[i]}.")
        if type(spacing) is Array:
            if spacing.shape not in ((), (x.shape[i],)):
                raise ValueError(
                    f"axis {i} needs one distance or {x.shape[i]} coordinates, not shape {spacing.shape}."
                )
            spacing = spacing if spacing.dtype.kind in "fc" else cast(spacing, widest(x))
        slopes.append(cast(_slope(x, spacing, i, edge_order), dtype))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@replaceable
def _trapezoid(y: Array, gaps: Any, axis: int) -> Array:
    return xp.sum(gaps * (along(y, axis, slice(1, None)) + along(y, axis, slice(-1))), axis - y.ndim) / 2


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """Integrate along an axis by the trapezoidal rule, at coordinates `x` or at points `dx` apart.

    Sums of narrow integers do not wrap, as they do in NumPy.

    >>> float(xp.trapezoid([0, 2, 2], x=[0, 1, 4]))
    7.0
    """
    (y, x, gaps), _ = gather("trapezoid", (y, x, dx), optional=True)
    (y,), dtype = floating("trapezoid", y)
    if x is not None:
        gaps = (
            lying_along(xp.diff(x), one_axis(axis, y.ndim), y.ndim) if x.ndim == 1 else xp.diff(x, axis=axis)
        )
    dtype = xp.result_type(xp.zeros((), dtype, device=y.device), gaps)
    return as_result(_trapezoid(y, gaps, one_axis(axis, y.ndim)), dtype)


@replaceable
def _interp(x: Array, knots: Array, values: Array, left: Array, right: Array) -> Array:
    if values.dtype.kind == "c":
        return from_parts(
            *[_interp(x, knots, part(values), part(left), part(right)) for part in (xp.real, xp.imag)]
        )
    if len(knots) == 1:
        return xp.where(x < knots[0], left, xp.where(x > knots[0], right, values[0]))
    i = xp.searchsorted(knots[1:-1], x, "right")
    slope, start, low = xp.take(xp.diff(values) / xp.diff(knots), i), xp.take(knots, i), xp.take(values, i)
    result = slope * (x - start) + low
    if not can_check(result) or xp.isnan(xp.sum(result)):  # beside an infinity, one way may still work
        high = xp.take(values, i + 1)
        result = xp.where(xp.isnan(result), slope * (x - xp.take(knots, i + 1)) + high, result)
        is_flat = xp.isnan(result) & (low == high) & (x == x)
        result = xp.where(((x == start) & ~xp.isfinite(slope)) | is_flat, low, result)
    last = values[-1]
    if is_differentiated(result):  # it adds 0, but has the slope of the last piece
        last = last + xp.where(xp.isfinite(slope), slope, 0) * (x - knots[-1])
    result = xp.where(x == knots[-1], last, result)
    return xp.where(x < knots[0], left, xp.where(x > knots[-1], right, result))


def _around(x: Array, knots: Array, values: Array, period: Any) -> tuple[Array, Array, Array]:
    """Bring the points into one period, with one more knot beyond each end."""
    if type(period) is not Array and not period:
        raise ValueError("interp() needs a period other than zero.")
    period = abs(period)
    order = xp.argsort(knots % period)
    knots, values = xp.take(knots % period, order), xp.take(values, order)
    knots = xp.concat([knots[-1:] - period, knots, knots[:1] + period])
    return x % period, knots, xp.concat([values[-1:], values, values[:1]])


@of_any_length
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """Interpolate linearly between the points `(xp, fp)`, where `xp` ascends or has a `period`.

    Beyond the ends the result is `left` and `right`, by default the first and the last value.

    >>> xp.interp([0.5, 9.0], [0, 1, 2], [10, 20, 40]).tolist()
    [15.0, 40.0]
    """
    x, knots, values, *ends = as_arrays("interp", x, xp, fp, left, right)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            f"interp() needs two vectors of one length, 1 or more, not {knots.shape} and {values.shape}."
        )
    for given in (x, knots):
        refuse_complex("interp", given.dtype)
    work, dtype = at_least_default(x, knots, values)
    x, knots, values = cast(x, real_of(work)), cast(knots, real_of(work)), cast(values, work)
    if period is not None:
        x, knots, values = _around(x, knots, values, period)
    left, right = (
        values[i] if end is None or period is not None else cast(end, work)
        for i, end in zip((0, -1), ends, strict=True)
    )
    return as_result(_interp(x, knots, values, left, right), dtype)


@replaceable
def _unwrap(p: Array, discont: float, axis: int, period: float) -> Array:
    steps = xp.diff(p, axis=axis)
    half = period / 2 if p.dtype.kind == "f" else period // 2
    shortest = (steps + half) % period - half
    if 2 * half == period:  # half a turn keeps its direction
        shortest = xp.where((shortest == -half) & (steps > 0), half, shortest)
    mends = xp.where(abs(steps) < discont, 0, shortest - steps)
    return p + xp.cumulative_sum(mends, axis=axis, dtype=p.dtype, include_initial=True)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """Add whole periods to angles, so that no step along an axis exceeds half a period, or `discont`."""
    (x, period, discont), _ = gather("unwrap", (as_array(p), period, discont), optional=True)
    refuse_complex("unwrap", x.dtype)
    dtype = xp.result_type(x, period)
    return cast(
        _unwrap(cast(x, dt.widened(dtype)), period / 2 if discont is None else discont, axis, period), dtype
    )
