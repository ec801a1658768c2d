"""Padding an array at the ends of its axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.substitutes import replaceable
from .._rules.shapes import one_axis
from .axes import along, iota, lying_along
from .checks import on_host
from .operands import as_values, cast, known
from .quantiles import median
from .shapes import shape as shape_of

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": xp.max,
    "minimum": xp.min,
    "mean": xp.mean,
    "median": median,
}
_OPTIONS: dict[str, tuple[str, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(("edge", "wrap", "empty"), ("", None)),
}
"""Each mode's one option, and its default."""


def _pairs(name: str, given: Any, ndim: int) -> list[tuple[Any, Any]]:
    """Broadcast an argument to a value for each end of each axis. An array's values stay on its device."""
    shape = shape_of(given)
    if len(shape) > 2 or shape[-1:] not in ((), (1,), (2,)) or shape[:-1] not in ((), (1,), (ndim,)):
        raise ValueError(
            f"{name} of shape {shape} is not one value, one pair, or a pair for each of {ndim} axes."
        )
    rows = [[given]] if not shape else [given] if len(shape) == 1 else list(given)
    return [(row[0], row[-1]) for row in rows * (ndim if len(rows) == 1 else 1)]


def _lengths(name: str, given: Any, ndim: int) -> list[tuple[int, int]]:
    host = on_host(given)
    if host.dtype.kind not in "iu" and host.size:
        raise TypeError(f"{name} must hold integers, not {host.dtype}.")
    if (host < 0).any():
        raise ValueError(f"{name} cannot be negative. To cut an array, slice it.")
    return _pairs(name, host.tolist(), ndim)


def _continued(x: Array, axis: int, width: int, is_end: bool, mode: str, is_odd: bool) -> Array:
    """Return a margin that repeats or mirrors the array, however many times over."""
    length = x.shape[axis]
    away = iota(width, x) if is_end else width - 1 - iota(width, x)
    period = length - (mode == "reflect")
    laps, step = away // period, away % period + (mode == "reflect")
    is_mirrored = (laps % 2 == 0) & (mode != "wrap")
    place = xp.where(is_mirrored, length - 1 - step, step)
    values = xp.take(x, place if is_end else length - 1 - place, axis)
    if not is_odd:
        return values
    far, near = (along(x, axis, end) for end in (slice(1), slice(-1, None))[:: 1 if is_end else -1])
    values = xp.where(lying_along(is_mirrored, axis, x.ndim), 2 * near - values, values)
    if width > period:  # each two laps climb twice from the far end to the near one
        climbs = lying_along(laps + laps % 2, axis, x.ndim)
        values = xp.where(climbs == 0, values, values + cast(climbs, values.dtype) * (near - far))
    return cast(values, x.dtype)


def _margin(x: Array, axis: int, width: int, is_end: bool, mode: str, option: Any) -> Array:
    length, shape = x.shape[axis], (*x.shape[:axis], width, *x.shape[axis + 1 :])
    if mode in ("constant", "empty"):
        return xp.broadcast_to(as_values("pad", option or 0 if mode == "empty" else option, x), shape)
    if not length:
        raise ValueError(f'pad() cannot extend the empty axis {axis} by mode {mode!r}. Use "constant".')
    if mode in _STATISTICS:
        if option == 0 and mode in ("maximum", "minimum"):
            raise ValueError("a stat_length of 0 has no maximum or minimum. Use 1 or more.")
        count = length if option is None else min(option, length)
        part = along(x, axis, slice(length - count, None) if is_end else slice(count))
        value = _STATISTICS[mode](part, axis, keepdims=True)
        return xp.broadcast_to(cast(xp.round(value) if x.dtype.kind in "iu" else value, x.dtype), shape)
    edge = along(x, axis, slice(-1, None) if is_end else slice(1))
    if mode == "linear_ramp":
        ramp = xp.linspace(option, along(edge, axis, 0), width, False, dtype=x.dtype, axis=axis)
        return xp.flip(ramp, axis) if is_end else ramp
    if mode == "edge" or length == 1:
        return xp.broadcast_to(edge, shape)
    return _continued(x, axis, width, is_end, mode, option == "odd")


@replaceable
def _pad(x: Array, widths: list[tuple[int, int]], mode: str, options: list[tuple[Any, Any]]) -> Array:
    if not any(map(any, widths)):
        return xp.asarray(x, copy=True)
    for axis, ((before, after), (first, last)) in enumerate(zip(widths, options, strict=True)):
        head = [_margin(x, axis, before, False, mode, first)] if before else []
        tail = [_margin(x, axis, after, True, mode, last)] if after else []
        x = xp.concat([*head, x, *tail], axis) if head or tail else x
    return x


def pad(
    array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> Array:
    """Add elements before and after each axis. `pad_width` is one width, one pair, or a pair for each axis.

    The modes are "constant" (with `constant_values`), "edge", "wrap", "reflect" and "symmetric" (with
    `reflect_type`), "linear_ramp" (with `end_values`), "maximum", "minimum", "mean" and "median" (with
    `stat_length`), and "empty". A function as the mode is given each padded line, to fill in place.

    >>> xp.pad([1, 2, 3], 1).tolist(), xp.pad([1, 2, 3], (2, 0), mode="reflect").tolist()
    ([0, 1, 2, 3, 0], [3, 2, 1, 2, 3])
    """
    x = known(array)
    if isinstance(pad_width, dict):
        given = {
            one_axis(axis, x.ndim): _pairs("pad_width", width, 1)[0] for axis, width in pad_width.items()
        }
        pad_width = [given.get(axis, (0, 0)) for axis in range(x.ndim)]
    widths = _lengths("pad_width", pad_width, x.ndim)
    if callable(mode):
        result = _pad(x, widths, "constant", [(0, 0)] * x.ndim)
        for axis in range(x.ndim):
            lines = xp.moveaxis(result, axis, -1)
            for place in np.ndindex(lines.shape[:-1]):
                mode(lines[(*place, ...)], widths[axis], axis, kwargs)
        return result
    if mode not in _OPTIONS:
        raise ValueError(f"unknown mode {mode!r} for pad(). Use one of: {', '.join(_OPTIONS)}.")
    name, option = _OPTIONS[mode]
    option = kwargs.pop(name, option)
    if kwargs:
        raise ValueError(f"pad() with mode {mode!r} takes no {', '.join(kwargs)}. Leave it out.")
    if name == "reflect_type" and option not in ("even", "odd"):
        raise ValueError(f'reflect_type must be "even" or "odd", not {option!r}.')
    is_length = name == "stat_length" and option is not None
    return _pad(x, widths, mode, (_lengths if is_length else _pairs)(name, option, x.ndim))
