"""Statistical functions."""

from __future__ import annotations

from collections.abc import Callable

from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.reductions import accumulate, reduce
from .._rules.declaring import Handle
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.primitives import Primitives
from .._rules.shapes import Axes, only_axis, reduced_axes
from .outputs import deliver
from .reduction_options import either_ddof, folded, mean_of, spread_of


def _wanted(x: ArrayLike, dtype: DTypeLike) -> DType:
    return x._ctx.dtype_of(dtype) if type(x) is Array else as_dtype(dtype)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum. Bools and signed integers give int64, and unsigned ones uint64.

    `where` picks the elements that count. A total is a 0-d `Array`, where NumPy gives a scalar.

    >>> xp.sum([[1, 2], [3, 4]], axis=0).tolist()
    [4, 6]
    >>> int(xp.sum([1, 2, 4], where=[True, False, True]))
    5
    """
    if out is None and initial is None and where is True:
        return reduce(Primitives.sum, a, axis, keepdims, None if dtype is None else _wanted(a, dtype))
    return folded("sum", a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product. Bools and signed integers give int64, and unsigned ones uint64.

    >>> xp.prod([[1, 2], [3, 4]], axis=1).tolist()
    [2, 12]
    """
    if out is None and initial is None and where is True:
        return reduce(Primitives.prod, a, axis, keepdims, None if dtype is None else _wanted(a, dtype))
    return folded("prod", a, axis, dtype, out, keepdims, initial, where)


def _running(
    primitive: Callable[..., Handle], x: ArrayLike, axis: int | None, dtype: DTypeLike, include_initial: bool
) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    if not x._native.ndim:
        x = x.reshape(1)
    axis, wanted = (
        only_axis(axis, x._native.ndim, primitive.__name__),
        None if dtype is None else _wanted(x, dtype),
    )
    return accumulate(primitive, x, wanted, axis=axis, include_initial=include_initial)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sum along an axis, starting with 0 if `include_initial`.

    Only a vector can do without `axis`. `cumsum` flattens instead.

    >>> xp.cumulative_sum([1, 2, 3], include_initial=True).tolist()
    [0, 1, 3, 6]
    """
    result = _running(Primitives.cumulative_sum, x, axis, dtype, include_initial)
    return result if out is None else deliver("cumulative_sum", result, out)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running product along an axis, starting with 1 if `include_initial`.

    >>> xp.cumulative_prod([2, 3, 4]).tolist()
    [2, 6, 24]
    """
    result = _running(Primitives.cumulative_prod, x, axis, dtype, include_initial)
    return result if out is None else deliver("cumulative_prod", result, out)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the maximum, or NaN if there is one.

    `initial` counts as one more element. Without it, an empty axis is a `ValueError`.

    >>> xp.max([[1, 7], [4, 5]], axis=1).tolist(), float(xp.max([], initial=0))
    ([7, 5], 0.0)
    """
    if out is None and initial is None and where is True:
        return reduce(Primitives.max, a, axis, keepdims)
    return folded("max", a, axis, None, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the minimum, or NaN if there is one.

    `keepdims` leaves the reduced axes with length one, so that the result broadcasts against `a`.

    >>> xp.min([[1, 7], [4, 5]], axis=1, keepdims=True).tolist()
    [[1], [4]]
    """
    if out is None and initial is None and where is True:
        return reduce(Primitives.min, a, axis, keepdims)
    return folded("min", a, axis, None, out, keepdims, initial, where)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """Return the mean. Integers give the default floating dtype, and no elements give NaN.

    >>> xp.mean([[1, 2], [3, 6]], axis=0).tolist()
    [2.0, 4.0]
    """
    if dtype is None and out is None and where is True:
        return reduce(Primitives.mean, a, axis, keepdims)
    return mean_of(a, axis, dtype, out, keepdims, where)


def _spread(primitive: Callable[..., Handle], x: ArrayLike, axis: Axes, ddof: float, keepdims: bool) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    axis = None if axis is None else reduced_axes(axis, x._native.ndim)
    return accumulate(primitive, x, None, axis=axis, correction=float(ddof), keepdims=bool(keepdims))


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """Return the standard deviation, with `N - ddof` degrees of freedom, or NaN if none is left.

    `correction` is the standard's name for `ddof`.

    >>> float(xp.std([1, 3, 5], ddof=1))
    2.0
    """
    ddof = ddof if correction is None else either_ddof(ddof, correction)
    if dtype is None and out is None and where is True and mean is None:
        return _spread(Primitives.std, a, axis, ddof, keepdims)
    return spread_of("std", a, axis, dtype, out, ddof, keepdims, where, mean)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """Return the variance, with `N - ddof` degrees of freedom, or NaN if none is left.

    `correction` is the standard's name for `ddof`.

    >>> float(xp.var([1, 5])), float(xp.var([1, 5], ddof=1))
    (4.0, 8.0)
    """
    ddof = ddof if correction is None else either_ddof(ddof, correction)
    if dtype is None and out is None and where is True and mean is None:
        return _spread(Primitives.var, a, axis, ddof, keepdims)
    return spread_of("var", a, axis, dtype, out, ddof, keepdims, where, mean)
