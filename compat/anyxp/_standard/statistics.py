"""Statistical functions."""

from __future__ import annotations

from collections.abc import Callable

from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.reductions import accumulate, reduce
from .._rules.declaring import Handle
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.primitives import Primitives
from .._rules.shapes import Axes, only_axis, reduced_axes


def sum(x: ArrayLike, /, *, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    """Return the sum. Bools and signed integers give int64, and unsigned ones uint64."""
    return reduce(Primitives.sum, x, axis, keepdims, None if dtype is None else as_dtype(dtype))


def prod(x: ArrayLike, /, *, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    """Return the product. Bools and signed integers give int64, and unsigned ones uint64."""
    return reduce(Primitives.prod, x, axis, keepdims, None if dtype is None else as_dtype(dtype))


def _running(
    primitive: Callable[..., Handle], x: ArrayLike, axis: int | None, dtype: DTypeLike, include_initial: bool
) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    if not x._native.ndim:
        x = x.reshape(1)
    axis, wanted = (
        only_axis(axis, x._native.ndim, primitive.__name__),
        None if dtype is None else as_dtype(dtype),
    )
    return accumulate(primitive, x, wanted, axis=axis, include_initial=include_initial)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    """Return the running sum along an axis, starting with 0 if `include_initial`."""
    return _running(Primitives.cumulative_sum, x, axis, dtype, include_initial)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    """Return the running product along an axis, starting with 1 if `include_initial`."""
    return _running(Primitives.cumulative_prod, x, axis, dtype, include_initial)


def max(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the maximum, or NaN if there is one."""
    return reduce(Primitives.max, x, axis, keepdims)


def min(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the minimum, or NaN if there is one."""
    return reduce(Primitives.min, x, axis, keepdims)


def mean(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the mean. Integers give the default floating dtype, and no elements give NaN."""
    return reduce(Primitives.mean, x, axis, keepdims)


def _checked(x: ArrayLike, axis: Axes) -> tuple[Array, Axes]:
    if type(x) is not Array:
        x = as_array(x)
    return x, None if axis is None else reduced_axes(axis, x._native.ndim)


def std(x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Return the standard deviation, with `N - correction` degrees of freedom."""
    x, axis = _checked(x, axis)
    return accumulate(
        Primitives.std, x, None, axis=axis, correction=float(correction), keepdims=bool(keepdims)
    )


def var(x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Return the variance, with `N - correction` degrees of freedom."""
    x, axis = _checked(x, axis)
    return accumulate(
        Primitives.var, x, None, axis=axis, correction=float(correction), keepdims=bool(keepdims)
    )
