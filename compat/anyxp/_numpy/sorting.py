"""Sorting by several keys, and sorting in part."""

from __future__ import annotations

from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.shapes import one_axis
from .._standard.sorting import check_sorting
from .axes import flat
from .checks import on_host
from .operands import as_arrays, cast, default_float, known
from .slopes import constant

_MANY_KEYS, _SHORT_KEY = 128, 1024
"""With more keys than that, and none longer, the calls for each would take more time than their work."""


@replaceable
def _lexsort(keys: list[Array], axis: int) -> Array:
    order = xp.argsort(keys[0], axis)
    for key in keys[1:]:
        order = xp.take_along_axis(order, xp.argsort(xp.take_along_axis(key, order, axis), axis), axis)
    return order


def _ranks(keys: Array) -> Array:
    """Replace each element by the number of distinct smaller ones along the last axis."""
    order = xp.argsort(keys)
    ordered = xp.take_along_axis(keys, order, -1)
    is_new: Any = False
    for part in (ordered.real, ordered.imag) if keys.dtype.kind == "c" else (ordered,):
        earlier, later = part[..., :-1], part[..., 1:]
        is_new = is_new | ((earlier != later) & ((earlier == earlier) | (later == later)))  # NaNs tie
    return xp.take_along_axis(xp.cumulative_sum(is_new, axis=-1, include_initial=True), xp.argsort(order), -1)


def _by_merged_keys(keys: Array) -> Array:
    """Each round makes one key of every two, from their ranks."""
    while len(keys) > 1:
        ranks, odd = _ranks(keys), len(keys) % 2
        keys = xp.concat([ranks[:odd], ranks[odd + 1 :: 2] * keys.shape[-1] + ranks[odd::2]])
    return xp.argsort(keys[0])


def lexsort(keys: Any, axis: int = -1) -> Array:
    """Return the indices that sort by several keys, of which the last comes first. The sort is stable.

    >>> age, team = [30, 20, 10], [1, 0, 1]
    >>> xp.lexsort([age, team]).tolist()
    [1, 2, 0]
    """
    if getattr(keys, "ndim", 0) > 1 and len(keys := known(keys)) > _MANY_KEYS:
        axis = one_axis(axis, keys.ndim - 1)
        if 0 < keys.shape[axis + 1] <= _SHORT_KEY:
            return xp.moveaxis(_by_merged_keys(constant(xp.moveaxis(keys, axis + 1, -1))), -1, axis)
    found = as_arrays("lexsort", *keys)
    if not found:
        raise TypeError("lexsort() needs at least one key.")
    if len({key.shape for key in found}) > 1:
        raise ValueError(f"lexsort() needs keys of one shape, not {[key.shape for key in found]}.")
    if not found[0].ndim:
        return xp.argmax(found[0])
    return _lexsort(found, one_axis(axis, found[0].ndim))


def _to_partition(
    a: ArrayLike, kth: ArrayLike, axis: int | None, kind: str, order: None
) -> tuple[Array, list[int], int]:
    check_sorting(kind, order, ("introselect",))
    x, ranks = known(a), on_host(kth)
    x, axis = (flat(x), 0) if axis is None else (x, one_axis(axis, x.ndim))
    if ranks.dtype.kind not in "iu" or ranks.ndim > 1:
        error = ValueError if ranks.dtype.kind == "b" or ranks.ndim > 1 else TypeError
        raise error(f"kth must be an integer or a vector of them, not {kth!r}.")
    length, wanted = x.shape[axis], ranks.reshape(-1).tolist()
    if x.size and not all(-length <= rank < length for rank in wanted):
        raise ValueError(f"kth={kth} is out of bounds for an axis of length {length}.")
    return x, [rank % (length or 1) for rank in wanted], axis


@replaceable
def _partition(x: Array, ranks: list[int], axis: int) -> Array:
    return xp.sort(x, axis, stable=False)


@replaceable
def _argpartition(x: Array, ranks: list[int], axis: int) -> Array:
    return xp.argsort(x, axis, stable=False)


def partition(
    a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """Return a copy with element `kth` where a sort would put it, and none greater before or less after.

    The order on either side is not defined, and differs between libraries.

    >>> xp.sort(xp.partition([9, 1, 7, 3, 5], 2)[:2]).tolist()
    [1, 3]
    """
    return _partition(*_to_partition(a, kth, axis, kind, order))


def argpartition(
    a: ArrayLike, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """Return indices that partition an axis, as `partition` does.

    >>> int(xp.argpartition([9, 1, 7, 3, 5], 2)[2])
    4
    """
    return _argpartition(*_to_partition(a, kth, axis, kind, order))


def sort_complex(a: ArrayLike) -> Array:
    """Sort the last axis by real and then by imaginary part, and return a complex array."""
    x = as_array(a)
    is_narrow = x.dtype.kind in "iu" and x.dtype.itemsize <= 2
    dtype = dt.complex64 if is_narrow else xp.result_type(x, default_float(x), 0j)
    return _sorted_complex(x, x.dtype if x.dtype.kind == "c" else dtype)


@replaceable
def _sorted_complex(x: Array, dtype: dt.DType) -> Array:
    return cast(xp.sort(x, stable=False), dtype)
