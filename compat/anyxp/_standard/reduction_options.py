"""Reductions with NumPy's `where=`, `initial=` and `out=`, in terms of the plain ones."""

from __future__ import annotations

import math
from typing import Any

from .._core.array import Array, ArrayLike, wrap
from .._core.calls import binary
from .._core.lengths import is_empty
from .._core.moves import convert
from .._core.operands import as_array, as_floating, finish, gather
from .._core.python_data import as_native
from .._core.reductions import reduce
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.primitives import Primitives
from .._rules.promotion import real_of
from .._rules.shapes import Axes, many_axes, reduced_size
from .elementwise import sqrt
from .manipulation import broadcast_to
from .outputs import as_mask, as_target, deliver
from .searching import where as choose

# Each reduction with the function that joins two of its results, and the value that changes none.
_FOLDS: dict[str, tuple[str, Any]] = {
    "sum": ("add", False),
    "prod": ("multiply", True),
    "max": ("maximum", None),
    "min": ("minimum", None),
    "any": ("logical_or", False),
    "all": ("logical_and", True),
}


def mask_for(name: str, where: ArrayLike, x: Array) -> Array:
    """Return a `where=` argument as bools in the shape of `x`."""
    mask = as_mask(name, where, x)
    return mask if mask.shape == x.shape else broadcast_to(mask, x.shape)


def as_initial(name: str, initial: ArrayLike | None, dtype: DType, beside: Array) -> Array:
    """Return an `initial=` argument as a 0-d array."""
    (_, value), ctx = gather(name, (beside, initial))
    if type(value) is Array and value.ndim:
        raise ValueError(f"{name}() takes one number for initial=, not an array of shape {value.shape}.")
    return wrap(as_native(value, dtype, ctx), ctx)


def _summing_dtype(name: str, x: Array, dtype: DTypeLike, out: Any) -> DType | None:
    """NumPy also accumulates in the dtype of `out`, where that is the wider."""
    if dtype is not None:
        return as_dtype(dtype)
    wanted = None if out is None else as_target(name, out).dtype
    return (
        wanted if wanted is not None and wanted.kind in "fc" and dt.allows(x.dtype, wanted, "safe") else None
    )


def folded(
    name: str, x: ArrayLike, axis: Axes, dtype: DTypeLike, out: Any, keepdims: bool, initial: Any, where: Any
) -> Array:
    """Apply `sum`, `prod`, `max`, `min`, `any` or `all`."""
    x, (joining, neutral) = as_array(x), _FOLDS[name]
    if neutral is None and initial is not None:
        neutral = as_initial(name, initial, x.dtype, x)
    if where is not True:
        if neutral is None:
            raise ValueError(f"{name}() with where= needs initial=, for when nothing is selected.")
        x = choose(mask_for(name, where, x), x, neutral)
    if type(neutral) is Array and is_empty(x._ctx, x._native):
        shape = reduce(Primitives.any, x, axis, keepdims).shape
        result = finish(x._ctx.ops.copy(broadcast_to(neutral, shape)._native), x._ctx, x.dtype)
    else:
        wanted = _summing_dtype(name, x, dtype, out) if name in ("sum", "prod") else None
        result = reduce(getattr(Primitives, name), x, axis, keepdims, wanted)
        if initial is not None:
            result = binary(getattr(Primitives, joining))(result, as_initial(name, initial, result.dtype, x))
    return deliver(name, result, out)


def _total(x: Array, axis: Axes, keepdims: bool, dtype: DType | None = None) -> Array:
    return reduce(Primitives.sum, x, axis, keepdims, dtype)


def _in_dtype(x: ArrayLike, dtype: DTypeLike) -> tuple[Array, DType]:
    """Return an array to take moments of, and the dtype of their mean."""
    if dtype is None:
        return as_floating(x)
    x, wanted = as_array(x), as_dtype(dtype)
    return as_floating(convert(x, wanted, x._ctx, None))[0], wanted


def _over(total: Array, count: Array | float) -> Array:
    """Divide by a count in the dtype of the total. Where there is none, the answer is NaN."""
    if not isinstance(count, Array):
        return total / (float(count) if count > 0 else math.nan)
    count = convert(count, real_of(total.dtype), count._ctx, None)
    count = choose(count > 0, count, math.nan)
    if total.dtype.kind != "c":
        return total / count
    ctx, real, imag = total._ctx, total.real / count, total.imag / count  # or one infinite part spoils both
    return finish(ctx.ops.from_parts(real._native, imag._native, ctx.natives[total.dtype]), ctx, total.dtype)


def _mean(x: Array, axis: Axes, keepdims: bool, mask: Array | None) -> Array:
    if mask is None:
        return reduce(Primitives.mean, x, axis, keepdims)
    count = reduce(Primitives.count_nonzero, mask, axis, keepdims)
    return _over(_total(choose(mask, x, 0), axis, keepdims), count)


def mean_of(x: ArrayLike, axis: Axes, dtype: DTypeLike, out: Any, keepdims: bool, where: Any) -> Array:
    """Apply `mean`."""
    x, wanted = _in_dtype(x, dtype)
    result = _mean(x, axis, keepdims, None if where is True else mask_for("mean", where, x))
    return deliver("mean", finish(result._native, result._ctx, wanted), out)


def either_ddof(ddof: float, correction: float | None) -> float:
    """Return the degrees of freedom to take off, under whichever name they were given."""
    if ddof and correction is not None:
        raise ValueError("ddof and correction are two names for one thing. Give one of them.")
    return ddof if correction is None else correction


def spread_of(
    name: str,
    x: Any,
    axis: Axes,
    dtype: DTypeLike,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: Any,
    mean: Any,
) -> Array:
    """Apply `var` or `std`."""
    x = as_array(x)
    if dtype is not None and x.dtype.kind == "c" and as_dtype(dtype).kind == "f":
        dtype = dt.complex128 if as_dtype(dtype) is dt.float64 else dt.complex64
    x, wanted = _in_dtype(x, dtype)
    mask = None if where is True else mask_for(name, where, x)
    if mean is None:
        mean = _mean(x, axis, True, mask)
    deviations = x - mean if mask is None else choose(mask, x - mean, 0)
    if deviations.dtype.kind == "c":  # not by `abs`, which has no second derivative at 0
        squares = deviations.real * deviations.real + deviations.imag * deviations.imag
    else:
        squares = deviations * deviations
    if mask is None and None not in x.shape:
        count: Any = reduced_size(x.shape, None if axis is None else many_axes(axis, x.ndim))
    else:
        count = reduce(Primitives.count_nonzero, (x == x) | True if mask is None else mask, axis, keepdims)
    result = _over(_total(squares, axis, keepdims), count - ddof)
    if name == "std":  # the gradient for a constant is 0, as that of the plain `std` is
        result = sqrt(result) if not result._ctx.is_traced else choose(result == 0, 0, sqrt(result))
    return deliver(name, finish(result._native, result._ctx, real_of(wanted)), out)
