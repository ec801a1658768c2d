"""Changing and reading the shape of one array."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import index
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from .. import _standard as xp
from .._core.adoption import adopt
from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.orders import as_order, axes_in_memory, is_contiguous
from .._rules.shapes import Shape, as_shape, many_axes, one_axis
from .axes import flat
from .operands import known


def shape(a: ArrayLike) -> tuple[int, ...]:
    """Return the length of each axis."""
    x = a if type(a) is Array else adopt(a)
    if x is not None:
        return x.shape
    if isinstance(a, (list, tuple)) and a and not set(map(type, a)) <= {bool, int, float, complex}:
        first, *others = set(map(shape, a))
        if others:
            raise ValueError("the nested sequences have different lengths, so they have no shape.")
        return (len(a), *first)
    return np.shape(a)


def ndim(a: ArrayLike) -> int:
    """Return the number of axes."""
    return len(shape(a))


def isfortran(a: ArrayLike) -> bool:
    """Return whether an array is contiguous by columns, and not also by rows."""
    x = as_array(a)
    return is_contiguous(x, "F") and not is_contiguous(x, "C")


def ravel(a: ArrayLike, order: str | None = "C") -> Array:
    """Return the elements along one axis: as a view if they are contiguous, and else as a copy.

    `order="F"` reads by columns.

    >>> xp.ravel([[1, 2], [3, 4]]).tolist(), xp.ravel([[1, 2], [3, 4]], order="F").tolist()
    ([1, 2, 3, 4], [1, 3, 2, 4])
    """
    x = a if type(a) is Array else as_array(a)
    if order != "C":
        x = xp.permute_dims(x, axes_in_memory(x, as_order(order or "C")))
    return xp.reshape(
        x, (-1,), copy=None if (x._ctx.is_lazy and x.size is None) or is_contiguous(x, "C") else True
    )


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Exchange two axes.

    >>> xp.swapaxes(xp.zeros((2, 3, 4)), 0, 2).shape
    (4, 3, 2)
    """
    x = as_array(a)
    axes, i, j = list(range(x.ndim)), one_axis(axis1, x.ndim), one_axis(axis2, x.ndim)
    axes[i], axes[j] = j, i
    return xp.permute_dims(x, tuple(axes))


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Move an axis to just before the one that is now at `start`. `moveaxis` is easier to use."""
    x = as_array(a)
    axis, place = one_axis(axis, x.ndim), index(start) + x.ndim * (start < 0)
    if not 0 <= place <= x.ndim:
        raise AxisError(start, x.ndim + 1, "start")
    return xp.moveaxis(x, axis, place - (axis < place))


def _each(arrays: Sequence[ArrayLike], widen: Callable[[Array], Array]) -> Any:
    results = tuple([widen(as_array(x)) for x in arrays])
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Any:
    """Give each array at least one axis. Several arrays give a tuple.

    >>> xp.atleast_1d(5).tolist()
    [5]
    """
    return _each(arys, lambda x: x if x.ndim else x[None])


def atleast_2d(*arys: ArrayLike) -> Any:
    """Give each array at least two axes, so that a vector becomes a row. Several arrays give a tuple.

    >>> xp.atleast_2d([1, 2]).tolist()
    [[1, 2]]
    """
    return _each(arys, lambda x: x if x.ndim > 1 else x[(None,) * (2 - x.ndim)])


def atleast_3d(*arys: ArrayLike) -> Any:
    """Give each array at least three axes, of which the last is new. Several arrays give a tuple."""
    return _each(arys, lambda x: x if x.ndim > 2 else atleast_2d(x)[..., None])


def _flipped(name: str, m: ArrayLike, axis: int) -> Array:
    x = as_array(m)
    if x.ndim <= axis:
        raise ValueError(f"{name}() needs an array of {axis + 1} or more axes, not {x.ndim}.")
    return xp.flip(x, axis)


def flipud(m: ArrayLike) -> Array:
    """Reverse the first axis."""
    return _flipped("flipud", m, 0)


def fliplr(m: ArrayLike) -> Array:
    """Reverse the second axis."""
    return _flipped("fliplr", m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Turn an array by `k` right angles, from the first of two axes toward the second.

    By default that is anticlockwise, as a matrix is printed.

    >>> xp.rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    x, turns = as_array(m), index(k) % 4
    if len(axes) != 2:
        raise ValueError(f"rot90() turns in the plane of two axes, not {len(axes)}.")
    first, second = many_axes(axes, x.ndim)
    if turns % 2:
        return swapaxes(xp.flip(x, second if turns == 1 else first), first, second)
    return xp.flip(x, (first, second)) if turns else x[...]


def resize(a: ArrayLike, new_shape: Shape) -> Array:
    """Return a new array of a shape, filled by repeating the elements of `a`, or zeros if it has none."""
    x, lengths = flat(known(a)), as_shape(new_shape)
    count = math.prod(lengths)
    if not (count and len(x)):
        return xp.zeros_like(x, shape=lengths)
    return xp.reshape(xp.tile(x[:count], -(-count // len(x)))[:count], lengths)
