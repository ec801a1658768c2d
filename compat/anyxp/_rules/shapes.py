"""Checks of axes and shapes, which raise NumPy's exception types on every backend."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any, TypeAlias

from numpy.exceptions import AxisError

Axes: TypeAlias = int | Sequence[int] | None
Shape: TypeAlias = int | Sequence[int]


def one_axis(axis: Any, ndim: int) -> int:
    """Return `axis` counted from the front."""
    number: int = axis if type(axis) is int else index(axis)
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim)
    return number % ndim


def many_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """Return one or several distinct axes, counted from the front."""
    if type(axes) is not tuple and not isinstance(axes, (tuple, list, range)):
        return (one_axis(axes, ndim),)
    result = tuple(axes)
    for axis in result:
        if type(axis) is not int or not 0 <= axis < ndim:
            result = tuple([one_axis(axis, ndim) for axis in result])
            break
    if len(set(result)) != len(result):
        raise ValueError(f"axes {tuple(axes)} name one axis twice. Give each axis once.")
    return result


def _moving(axes: Any, ndim: int, argument: str) -> tuple[int, ...]:
    try:
        return many_axes(axes, ndim)
    except AxisError as error:
        raise AxisError(error.axis, ndim, argument) from None  # type: ignore[arg-type]
    except ValueError:
        raise ValueError(f"repeated axis in `{argument}` argument. Give each axis once.") from None


def moved_axes(ndim: int, source: Any, destination: Any) -> tuple[int, ...]:
    """Return the order of all axes once some have moved to new positions."""
    sources, destinations = _moving(source, ndim, "source"), _moving(destination, ndim, "destination")
    if len(sources) != len(destinations):  # other projects' tests match this wording, and that below
        raise ValueError("`source` and `destination` arguments must have the same number of elements")
    order = [axis for axis in range(ndim) if axis not in sources]
    for position, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(position, axis)
    return tuple(order)


def reduced_axes(axis: Any, ndim: int) -> int | tuple[int, ...]:
    """Check the `axis` of a reduction, other than None."""
    return one_axis(axis, ndim) if type(axis) is int else many_axes(axis, ndim)


def reduced_size(shape: Sequence[int], axis: Axes) -> int:
    """Return how many elements go into each result of a reduction."""
    if axis is not None and not isinstance(axis, (tuple, list)):
        return shape[axis]  # type: ignore[index]
    size = 1
    for length in shape if axis is None else [shape[i] for i in axis]:
        size *= length
    return size


def only_axis(axis: int | None, ndim: int, name: str) -> int:
    """Check an `axis` that may be left out for a 1-D array."""
    if axis is not None:
        return one_axis(axis, ndim)
    if ndim != 1:
        raise ValueError(f"{name}() of a {ndim}-d array needs axis=. To use all elements, reshape to (-1,).")
    return 0


def integers(values: Any) -> tuple[int, ...]:
    """Return an integer or a sequence of integers as a tuple of Python ints."""
    if type(values) is tuple:
        for value in values:
            if type(value) is not int:
                break
        else:
            return values
    if type(values) is int:
        return (values,)
    if isinstance(values, (tuple, list, range)) or getattr(values, "ndim", 0) > 0:
        if any(value is None for value in values):
            raise TypeError(
                f"{tuple(values)} has None for an integer. If it is the shape of a lazy array, "
                "that length is not known yet: compute the array first."
            )
        return tuple([index(value) for value in values])
    return (index(values),)


def as_shape(shape: Any) -> tuple[int, ...]:
    """Return the shape of a new array as a tuple of non-negative Python ints."""
    if type(shape) is int and shape >= 0:
        return (shape,)
    lengths = integers(shape)
    for length in lengths:
        if length < 0:
            raise ValueError(f"shape {lengths} has a negative length. Use lengths of 0 or more.")
    return lengths


def known_lengths(shape: Sequence[int]) -> tuple[int, ...]:
    """Return a backend's shape with None for each length that is unknown, which it gives as NaN."""
    return tuple([length if length == length else None for length in shape])  # type: ignore[misc]


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to."""
    result: list[int] = []
    for shape in shapes:
        lengths = as_shape(shape)
        result = [1] * (len(lengths) - len(result)) + result
        for i, length in enumerate(lengths, len(result) - len(lengths)):
            if result[i] == 1:
                result[i] = length
            elif length != 1 and length != result[i]:
                raise ValueError(
                    f"shapes {', '.join(str(as_shape(s)) for s in shapes)} do not broadcast. "
                    "Counted from the end, lengths must be equal or 1."
                )
    return tuple(result)


def with_small_slices(key: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    """Return a key as a tuple whose slices pick the same elements by Python ints that cannot overflow."""
    parts = list(key) if type(key) is tuple else [key]
    for i, part in enumerate(parts):
        if type(part) is slice:
            most, bounds = max(shape, default=0) + 1, (part.start, part.stop, part.step)
            parts[i] = slice(*[n if n is None else max(-most, min(index(n), most)) for n in bounds])
    return tuple(parts)


def check_not_broadcast(shape: Sequence[int], strides: Sequence[int]) -> None:
    """Refuse to write to a broadcast view, as NumPy does: one write would change many elements."""
    if 0 in strides and 0 not in shape and any(s == 0 and n > 1 for s, n in zip(strides, shape, strict=True)):
        raise ValueError("a broadcast array is read-only. Write to a copy: xp.asarray(x, copy=True).")
