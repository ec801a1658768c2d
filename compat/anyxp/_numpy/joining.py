"""Joining and splitting arrays, and adding or removing elements."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from operator import index
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.python_data import leaf_types
from .._core.substitutes import replaceable, replaceable_and_shaped_by_values
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike
from .._rules.shapes import one_axis
from .axes import ALL, along, combine_at, first_true, flat
from .checks import can_check, on_host, require
from .operands import as_arrays, as_indices, as_values, known
from .shapes import atleast_2d, atleast_3d
from .shapes import shape as shape_of


def _parts(name: str, arrays: Any) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}() takes a sequence of arrays, not a {type(arrays).__name__}. Pass a list.")
    if not len(arrays):
        raise ValueError(f"{name}() needs at least one array.")
    parts = list(arrays)
    return parts if all(type(x) is Array for x in parts) else as_arrays(name, *parts)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> Array:
    """Join arrays along their second axis, or vectors end to end.

    >>> xp.hstack([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    parts = [x if x.ndim else x[None] for x in _parts("hstack", tup)]
    return xp.concat(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: str = "same_kind") -> Array:
    """Join arrays along their first axis, with each vector as a row.

    >>> xp.vstack([[1, 2], [3, 4]]).tolist()
    [[1, 2], [3, 4]]
    """
    parts = [x if x.ndim > 1 else atleast_2d(x) for x in _parts("vstack", tup)]
    return xp.concat(parts, dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their third axis, which vectors and matrices are given."""
    return xp.concat([atleast_3d(x) for x in _parts("dstack", tup)], 2)


def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their second axis, with each vector as a column.

    >>> xp.column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    return xp.concat([x if x.ndim > 1 else flat(x)[:, None] for x in _parts("column_stack", tup)], 1)


def _nesting(item: Any, leaves: list[Any]) -> int:
    """Return how deep the lists are nested, and collect what they hold."""
    if type(item) is tuple:
        raise TypeError("block() takes nested lists, not tuples. Make an array of a tuple with xp.asarray.")
    if type(item) is not list:
        leaves.append(item)
        return 0
    depths = {_nesting(part, leaves) for part in item}
    if len(depths) != 1:
        raise ValueError("block() needs lists that are not empty, and all nested equally deep.")
    return depths.pop() + 1


def _laid_out(item: Any, depth: int, shapes: Any) -> tuple[list[int], list[list[int]]]:
    """Return the shape of nested blocks, and where each starts."""
    if not depth:
        shape = next(shapes)
        return list(shape), [[0] * len(shape)]
    total: list[int] = []
    corners: list[list[int]] = []
    for part in item:
        shape, starts = _laid_out(part, depth - 1, shapes)
        offset = total[-depth] if total else 0
        shape[-depth] += offset
        if total and any(
            a != b for i, (a, b) in enumerate(zip(total, shape, strict=True)) if i != len(shape) - depth
        ):
            raise ValueError("block() got blocks that do not line up. Check their shapes.")
        for start in starts:
            start[-depth] += offset
        total, corners = shape, corners + starts
    return total, corners


def block(arrays: Any) -> Array:
    """Join nested lists of blocks: the innermost along the last axis, the next along the one before."""
    leaves: list[Any] = []
    depth, found = _nesting(arrays, leaves), as_arrays("block", *leaves)
    ndim = max(depth, *[x.ndim for x in found])
    shapes = [(1,) * (ndim - x.ndim) + x.shape for x in found]
    shape, corners = _laid_out(arrays, depth, iter(shapes))
    result = xp.empty(shape, xp.result_type(*found), device=found[0].device)
    for x, lengths, corner in zip(found, shapes, corners, strict=True):
        result[tuple([slice(start, start + n) for start, n in zip(corner, lengths, strict=True)])] = x
    return result


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """Return `arr` followed by `values` along an axis, or both flattened.

    >>> xp.append([[1, 2]], [3]).tolist(), xp.append([[1, 2]], [[3, 4]], axis=0).tolist()
    ([1, 2, 3], [[1, 2], [3, 4]])
    """
    return xp.concat(_parts("append", (arr, values)), axis)


def array_split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """Split an axis at these indices, or into so many parts, whose lengths differ by at most one.

    >>> [part.tolist() for part in xp.array_split(xp.arange(5), 2)]
    [[0, 1, 2], [3, 4]]
    """
    x, cuts = known(ary), on_host(indices_or_sections).tolist()
    axis = one_axis(axis, x.ndim)
    if type(cuts) is not list:
        if cuts < 1:
            raise ValueError(f"an array cannot be split into {cuts} parts. Use 1 or more.")
        each, longer = divmod(x.shape[axis], int(cuts))
        cuts = [i * each + min(i, longer) for i in range(1, int(cuts))]
    return [along(x, axis, slice(start, stop)) for start, stop in pairwise([0, *cuts, None])]


def split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """Split an axis at these indices, or into so many equal parts.

    A count that does not divide the length is a `ValueError`. `array_split` allows it.

    >>> [part.tolist() for part in xp.split(xp.arange(5), [1, 3])]
    [[0], [1, 2], [3, 4]]
    """
    x = known(ary)
    parts = array_split(x, indices_or_sections, axis)
    if not shape_of(indices_or_sections) and x.shape[axis] % len(parts):
        raise ValueError(f"{x.shape[axis]} elements make no {len(parts)} equal parts. Use xp.array_split.")
    return parts


def _split_along(name: str, ary: ArrayLike, cuts: ArrayLike, axis: int, ndim: int) -> list[Array]:
    x = as_array(ary)
    if x.ndim < ndim:
        raise ValueError(f"{name}() needs an array of {ndim} or more axes, not {x.ndim}.")
    return split(x, cuts, min(axis, x.ndim - 1))


def hsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """Split the second axis, or a vector, as `split` does."""
    return _split_along("hsplit", ary, indices_or_sections, 1, 1)


def vsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """Split the first axis, as `split` does."""
    return _split_along("vsplit", ary, indices_or_sections, 0, 2)


def dsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """Split the third axis, as `split` does."""
    return _split_along("dsplit", ary, indices_or_sections, 2, 3)


def _with_axis(x: Array, axis: int | None) -> tuple[Array, int]:
    return (flat(x), 0) if axis is None else (x, one_axis(axis, x.ndim))


def _is_integer(obj: Any) -> bool:
    return hasattr(obj, "__index__") and not hasattr(obj, "__len__") and type(obj) is not bool


def _position(obj: Any, length: int, most: int) -> int:
    if not -length <= index(obj) <= most:
        raise IndexError(f"index {obj} is out of bounds for an axis of length {length}.")
    return index(obj) + length * (index(obj) < 0)


@replaceable_and_shaped_by_values
def _kept(x: Array, keep: Array, axis: int) -> Array:
    return known(along(x, axis, keep))


def _counted(x: Array, keep: Array, axis: int, count: int) -> Array:
    """Like `_kept`, with no wait."""
    return xp.take(x, first_true(keep, count), axis)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """Return a copy without the elements at an index, a slice, some indices or a mask, along an axis.

    With no `axis` the array is flattened.

    >>> xp.delete([10, 20, 30, 40], [0, 2]).tolist()
    [20, 40]
    """
    x, axis = _with_axis(known(arr if type(obj) is slice else as_arrays("delete", arr, obj)[0]), axis)
    length = x.shape[axis]
    if _is_integer(obj):
        obj = slice(place := _position(obj, length, length - 1), place + 1)
    if type(obj) is slice and (len(gone := range(length)[obj]) < 2 or abs(gone.step) == 1):
        start = min(gone[0], gone[-1]) if gone else 0
        return xp.concat([along(x, axis, slice(start)), along(x, axis, slice(start + len(gone), None))], axis)
    keep = xp.ones(length, dt.bool, device=x.device)
    if type(obj) is slice:
        keep[obj] = False
        return _kept(x, keep, axis) if can_check(x) else _counted(x, keep, axis, length - len(gone))
    chosen = as_arrays("delete", x, obj)[1]
    if chosen.dtype is dt.bool and chosen.shape != (length,):
        raise ValueError(f"delete() needs a mask of shape {(length,)}, not {chosen.shape}.")
    is_on_the_host = isinstance(obj, (list, tuple, range)) and leaf_types(obj) == {int}
    keep[list(obj) if is_on_the_host else chosen if chosen.size else slice(0)] = False
    if is_on_the_host and not can_check(x):
        return _counted(x, keep, axis, length - len({*(on_host(obj) % length).flat}))
    return _kept(x, keep, axis)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """Return a copy with values put before an index, or before each of several, along an axis.

    The indices are places in the original array.

    >>> xp.insert([10, 20, 30], [1, 2], 0).tolist()
    [10, 0, 20, 0, 30]
    """
    x = as_arrays(
        "insert",
        arr,
        None if type(obj) is slice else obj,
        None if isinstance(values, (list, tuple)) else values,
    )[0]
    (x, axis), values = _with_axis(x, axis), as_values("insert", values, x)
    length = x.shape[axis]
    if type(obj) is slice:
        places = xp.arange(*obj.indices(length), device=x.device)
    else:
        places = as_arrays("insert", x, obj)[1]
    if places.ndim > 1 or (places.dtype is dt.bool and not places.ndim):
        raise ValueError("insert() takes an index, or a vector of indices or of bools.")
    places = known(xp.nonzero(places)[0]) if places.dtype is dt.bool else places
    if places.dtype.kind not in "iu" and places.size:
        raise IndexError(f"insert() needs integer indices, not {places.dtype}. Cast them with xp.astype.")
    count = places.size
    if count == 1:  # all the values go there
        values = values[(*[None] * (x.ndim - values.ndim), ...)]
        values = values if places.ndim else xp.moveaxis(values, 0, axis)
        count = values.shape[axis]
    if _is_integer(obj):
        place = _position(obj, length, length)
        values = xp.broadcast_to(values, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
        return xp.concat([along(x, axis, slice(place)), values, along(x, axis, slice(place, None))], axis)
    places = xp.broadcast_to(as_indices("insert", places), (count,))
    places = require(
        places, lambda i: abs(i) <= length, f"insert() got an index beyond the length {length}.", IndexError
    )
    return _inserted(x, xp.where(places < 0, places + length, places), values, axis)


@replaceable
def _inserted(x: Array, places: Array, values: Array, axis: int) -> Array:
    length, count, before = x.shape[axis], len(places), (ALL,) * axis
    result = xp.empty((*x.shape[:axis], length + count, *x.shape[axis + 1 :]), x.dtype, device=x.device)
    result[(*before, places + xp.argsort(xp.argsort(places)))] = values
    steps = xp.ones(length + 1, places.dtype, device=x.device)  # from each old element to the next
    combine_at(steps, [places], xp.ones_like(places), "add")
    result[(*before, xp.cumulative_sum(steps[:-1]) - 1)] = x
    return result
