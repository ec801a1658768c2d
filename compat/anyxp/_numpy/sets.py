"""Distinct elements, and arrays as sets. The length of each result is waited for."""

from __future__ import annotations

from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.substitutes import of_any_length, replaceable_and_shaped_by_values
from .._rules import dtypes as dt
from .._rules.shapes import Axes, many_axes, one_axis
from .axes import ALL, flat, iota
from .checks import deciding_a_shape
from .operands import as_arrays, cast, known
from .sorting import lexsort


def _run_starts(ordered: Array, equal_nan: bool) -> Array:
    """Mark each row that differs from the one before."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = xp.any(differs, 1)
    elif equal_nan and ordered.dtype.kind in "fc":
        differs &= ordered[:-1] == ordered[:-1]  # NaN sorts last
    return xp.concat([xp.ones(min(len(ordered), 1), dt.bool, device=ordered.device), differs])


@replaceable_and_shaped_by_values
def _unique(rows: Array, equal_nan: bool, index: bool, inverse: bool, counts: bool) -> tuple[Array, ...]:
    if rows.ndim == 1 and not (index or inverse):
        ordered = xp.sort(rows, stable=False)
    else:
        is_empty = rows.ndim > 1 and not rows.shape[1]
        keys = [rows] if rows.ndim == 1 else xp.flip(rows.T, 0)
        order = iota(len(rows), rows) if is_empty else lexsort(keys)
        ordered = xp.take(rows, order, 0)
    is_start = _run_starts(ordered, equal_nan)
    (starts,) = xp.where(is_start)
    results = [xp.take(ordered, starts, 0)]
    if index:
        results.append(xp.take(order, starts))
    if inverse:
        results.append(xp.empty_like(order))
        results[-1][order] = xp.cumulative_sum(is_start) - 1
    if counts:
        results.append(xp.diff(starts, append=len(rows)))
    return tuple(results)


@of_any_length
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or the distinct slices along an axis, always in ascending order.

    On request it also returns their first positions, the indices that rebuild `ar`, and their counts.

    >>> values, counts = xp.unique([7, 5, 7], return_counts=True)
    >>> values.tolist(), counts.tolist()
    ([5, 7], [1, 2])
    """
    x, wanted = known(ar), (bool(return_index), bool(return_inverse), bool(return_counts))
    if axis is None or x.ndim == 1:
        one_axis(axis or 0, 1)
        values, *more = _unique(flat(x), bool(equal_nan), *wanted)
        if return_inverse:
            more[wanted[0]] = xp.reshape(more[wanted[0]], x.shape)
    else:
        moved = xp.moveaxis(x, axis, 0)
        rows = xp.reshape(moved, (len(moved), moved[:1].size if len(moved) else 0))
        values, *more = _unique(rows, False, *wanted)
        values = xp.moveaxis(xp.reshape(values, (len(values), *moved.shape[1:])), 0, axis)
    return (values, *more) if more else values


def _sets(name: str, ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool) -> list[Array]:
    return [flat(x) if assume_unique else unique(x) for x in as_arrays(name, ar1, ar2)]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """Return the distinct elements that are in either array, in ascending order.

    >>> xp.union1d([3, 1], [2, 3]).tolist()
    [1, 2, 3]
    """
    return unique(xp.concat(_sets("union1d", ar1, ar2, True)))  # type: ignore[no-any-return]


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the distinct elements that are in both arrays, and on request where each first is in them.

    >>> xp.intersect1d([3, 1, 2, 3], [3, 2, 8]).tolist()
    [2, 3]
    """
    if not return_indices:
        both = xp.sort(xp.concat(_sets("intersect1d", ar1, ar2, assume_unique)), stable=False)
        return known(both[:-1][both[1:] == both[:-1]])
    (a, in_a), (b, in_b) = (unique(x, True) for x in _sets("intersect1d", ar1, ar2, True))
    both = xp.concat([a, b])
    order = xp.argsort(both)
    both = xp.take(both, order)
    (places,) = xp.where(both[1:] == both[:-1])
    return both[places], in_a[order[places]], in_b[order[places + 1] - len(a)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct elements that are in just one of two arrays, in ascending order."""
    both = xp.sort(xp.concat(_sets("setxor1d", ar1, ar2, assume_unique)), stable=False)
    is_start = _run_starts(both, False)
    return known(both[is_start & xp.roll(is_start, -1)])


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct elements of `ar1` that are not in `ar2`.

    >>> xp.setdiff1d([3, 1, 2, 3], [2]).tolist()
    [1, 3]
    """
    a, b = _sets("setdiff1d", ar1, ar2, assume_unique)
    return known(a[xp.isin(a, b, invert=True)])


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Any:
    """Cut off the zeros at the front ("f") and back ("b") of these axes, or of all. A list stays a list."""
    x, sides = known(filt), trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f'trim must be "f", "b" or "fb", not {trim!r}.')
    key, mask = [ALL] * x.ndim, cast(x, dt.bool)
    for i in range(x.ndim) if axis is None else many_axes(axis, x.ndim):
        used = xp.any(mask, tuple([j for j in range(x.ndim) if j != i])) if x.ndim > 1 else mask
        if not len(used) or not deciding_a_shape("trim_zeros", xp.any(used), True):
            key[i] = slice(0)
            continue
        first, last = (
            deciding_a_shape("trim_zeros", xp.argmax(used[::step]), 0) if side in sides else 0
            for side, step in (("f", 1), ("b", -1))
        )
        key[i] = slice(first, len(used) - last)
    return filt[key[0]] if isinstance(filt, (list, tuple)) and x.ndim == 1 else x[(*key, ...)]
