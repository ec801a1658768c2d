"""Functions that make arrays of indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import index
from typing import Any

from anyxp_devices import DeviceSpec

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.orders import as_order
from .._core.substitutes import replaceable, replaceable_and_shaped_by_values
from .._rules import dtypes as dt
from .._rules.shapes import Shape, as_shape
from .._standard.indexing import bounded
from .axes import flat, iota
from .checks import require
from .operands import as_arrays, as_indices, known


@replaceable_and_shaped_by_values
def _argwhere(x: Array) -> Array:
    return xp.stack(xp.where(x), 1)


def argwhere(a: ArrayLike) -> Array:
    """Return the index of each element that is not zero, as the rows of a matrix.

    >>> xp.argwhere([[0, 3], [5, 0]]).tolist()
    [[0, 1], [1, 0]]
    """
    x = as_array(a)
    return _argwhere(x) if x.ndim else _argwhere(x[None])[:, :0]


def flatnonzero(a: ArrayLike) -> Array:
    """Return the indices of the elements that are not zero, in the flattened array.

    >>> xp.flatnonzero([[0, 3], [5, 0]]).tolist()
    [1, 2]
    """
    return xp.where(flat(as_array(a)))[0]


def diag_indices(n: int, ndim: int = 2, *, device: DeviceSpec = None) -> tuple[Array, ...]:
    """Return the key that picks the main diagonal of an array with `ndim` axes of length `n`."""
    return (xp.arange(index(n), device=device),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """Return the key that picks the main diagonal of an array whose axes have one length."""
    x = known(arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"a diagonal needs two or more axes of one length, but the shape is {x.shape}.")
    return diag_indices(len(x), x.ndim, device=x.device)


def _count_below(rows: int, columns: int, k: int) -> int:
    """Return how many elements are on or below a diagonal."""
    first, last = min(max(-k, 0), rows), min(max(columns - k, 0), rows)  # the rows that it crosses
    return (last - first) * (first + last + 2 * k + 1) // 2 + (rows - last) * columns


@replaceable
def _triangle(rows: Array, columns: int, k: int, is_lower: bool) -> tuple[Array, Array]:
    below = _count_below(len(rows), columns, k - (not is_lower))
    places = iota(below if is_lower else len(rows) * columns - below, rows)
    if not len(places):
        return places, places.copy()
    stops = xp.clip(rows + (k + 1), 0, columns) if is_lower else xp.full_like(rows, columns)
    ends = xp.cumulative_sum(stops if is_lower else stops - xp.clip(rows + k, 0, columns))
    row = xp.searchsorted(ends, places, "right")
    return row, places + xp.take(stops - ends, row)


def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceSpec = None
) -> tuple[Array, Array]:
    """Return the rows and columns of the elements on and below a diagonal of an `n` by `m` matrix."""
    rows, columns = as_shape((n, n if m is None else m))
    return _triangle(xp.arange(rows, device=device), columns, index(k), True)


def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceSpec = None
) -> tuple[Array, Array]:
    """Return the rows and columns of the elements on and above a diagonal of an `n` by `m` matrix."""
    rows, columns = as_shape((n, n if m is None else m))
    return _triangle(xp.arange(rows, device=device), columns, index(k), False)


def _triangle_of(function: Callable[..., tuple[Array, Array]], arr: ArrayLike, k: int) -> tuple[Array, Array]:
    x = known(arr)
    if x.ndim != 2:
        raise ValueError(f"{function.__name__}_from() needs a matrix, not a {x.ndim}-d array.")
    return function(x.shape[0], k, x.shape[1], device=x.device)


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """Return `tril_indices` for the shape and device of a matrix."""
    return _triangle_of(tril_indices, arr, k)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """Return `triu_indices` for the shape and device of a matrix."""
    return _triangle_of(triu_indices, arr, k)


def mask_indices(
    n: int, mask_func: Callable[..., Any], k: Any = 0, *, device: DeviceSpec = None
) -> tuple[Array, ...]:
    """Return the indices at which `mask_func(matrix, k)` keeps the elements of an `n` by `n` matrix."""
    ones = xp.full((n, n), 1, device=device)
    return xp.where(mask_func(ones, k) != 0)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Shape vectors of indices, or masks, so that as a key they pick every combination."""
    lines = []
    for given, x in zip(args, as_arrays("ix_", *args), strict=True):
        if x.ndim != 1:
            raise ValueError(f"ix_() takes vectors, not a {x.ndim}-d array. Flatten it first.")
        is_empty_list = isinstance(given, (list, tuple, range)) and not given
        lines.append(flatnonzero(x) if x.dtype is dt.bool else as_indices("ix_", x) if is_empty_list else x)
    return xp.meshgrid(*lines, copy=False, sparse=True, indexing="ij")


def _is_within(length: int, i: Array) -> Array:
    return (i >= 0) & (i < length)


@replaceable
def _ravel_multi_index(
    indices: list[Array], shape: tuple[int, ...], modes: tuple[str, ...], order: str
) -> Array:
    total: Any = None
    for i, length, mode in list(zip(indices, shape, modes, strict=True))[:: 1 if order == "C" else -1]:
        if mode == "raise":
            i = require(i, partial(_is_within, length), f"an index is outside the shape {shape}.")
        total = +bounded(i, length, mode) if total is None else total * length + bounded(i, length, mode)
    return total  # type: ignore[no-any-return]


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: Shape, mode: str | Sequence[str] = "raise", order: str = "C"
) -> Array:
    """Convert an index for each axis to an index into the flattened array. `mode` can "wrap" or "clip"."""
    shape = as_shape(dims)
    indices = [as_indices("ravel_multi_index", i) for i in as_arrays("ravel_multi_index", *multi_index)]
    modes = (mode,) * len(shape) if isinstance(mode, str) else tuple(mode)
    if not 0 < len(shape) == len(indices) == len(modes) or not {*modes} <= {"raise", "wrap", "clip"}:
        raise ValueError(
            f'ravel_multi_index() needs an index, and "raise", "wrap" or "clip", for each axis of {shape}.'
        )
    _check_countable(shape, indices)
    return as_result(_ravel_multi_index(indices, shape, modes, as_order(order, "CF")))


def _check_countable(shape: tuple[int, ...], indices: list[Array]) -> None:
    if math.prod(shape) > xp.iinfo(indices[0]).max or (0 in shape and all(i.size for i in indices)):
        raise ValueError(
            f"the shape {shape} has no elements to index, or more than {indices[0].dtype} counts."
        )


@replaceable
def _unravel_index(places: Array, shape: tuple[int, ...], order: str) -> tuple[Array, ...]:
    size, direction, indices = math.prod(shape), -1 if order == "C" else 1, []
    places = require(places, lambda i: (i >= 0) & (i < size), f"an index is outside the shape {shape}.")
    for length in shape[::direction][:-1]:
        above = places // length
        indices.append(places - above * length)
        places = above
    return tuple([*indices, places if indices else +places][::direction][: len(shape)])


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """Convert indices into the flattened array to an index for each axis.

    >>> x = xp.asarray([[1, 2, 3], [4, 5, 9]])
    >>> [int(i) for i in xp.unravel_index(xp.argmax(x), x.shape)]
    [1, 2]
    """
    places, lengths = as_indices("unravel_index", as_array(indices)), as_shape(shape)
    _check_countable(lengths, [places])
    if places.ndim and not lengths:
        raise ValueError("a 0-d array has only one index. Pass 0 alone.")
    return tuple(map(as_result, _unravel_index(places, lengths, as_order(order, "CF"))))
