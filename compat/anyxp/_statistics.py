"""Statistical and utility functions."""

from __future__ import annotations

from operator import index
from typing import Any

from . import _dtypes as dt
from . import _moves
from ._array import Array, ArrayLike, new, wrap
from ._context import reraise
from ._dtypes import DType, DTypeLike, as_dtype
from ._operands import as_array, as_native, finish, floating_dtypes, gather, promoted_dtypes
from ._promotion import real_of
from ._shapes import Axes, one_axis, only_axis, reduced_axes


def reduce(name: str, x: Any, axis: Any, keepdims: bool) -> Array:
    """Apply a reduction that needs no cast."""
    if type(x) is not Array:
        x = as_array(x)
    native, ctx = x._native, x._ctx
    if axis is not None and not (type(axis) is int and 0 <= axis < native.ndim):
        axis = reduced_axes(axis, native.ndim)
    try:
        result = getattr(ctx.bare, name)(native, axis=axis, keepdims=keepdims is not False and bool(keepdims))
    except Exception as error:
        reraise(error, ctx.library)
    out = new(Array)  # `wrap`, inlined
    out._native = result if type(result) is ctx.array_type else ctx.box(result)
    out._ctx = ctx
    return out


def widened(x: Array, dtype: DType) -> Array:
    """Cast to the dtype, and half precision on to float32: libraries differ in how they accumulate it."""
    x = _moves.convert(x, dtype, x._ctx, None)
    return _moves.convert(x, dt.float32, x._ctx, None) if dtype in dt.HALVES else x


def _accumulate(name: str, x: Array, dtype: DTypeLike, **options: Any) -> Array:
    """Apply a sum or product in a given dtype, or in the standard's default for it."""
    ctx, own = x._ctx, x.dtype
    if dtype is not None:
        wanted = as_dtype(dtype)
    elif own.kind == "u":
        wanted = dt.uint64 if dt.uint64 in ctx.natives else dt.uint32
    else:
        wanted = ctx.defaults.integer if own.kind in "bi" else own
    if wanted.kind in "iu" and own.kind in "biu":  # the libraries cast these on the fly
        work = wanted
    else:
        x = widened(x, wanted)
        work = ctx.defaults.integer if wanted is dt.bool else x.dtype
    return finish(getattr(ctx.ops, name)(x._native, dtype=ctx.native_dtype(work), **options), ctx, wanted)


def _total(name: str, x: Any, axis: Any, dtype: DTypeLike, keepdims: bool) -> Array:
    x = as_array(x)
    if axis is not None:
        axis = reduced_axes(axis, x.ndim)
    return _accumulate(name, x, dtype, axis=axis, keepdims=bool(keepdims))


def sum(x: ArrayLike, /, *, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    """Return the sum. Bools and signed integers give int64, and unsigned ones uint64."""
    if dtype is None and type(x) is Array and x._native.dtype in x._ctx.full_precision:
        return reduce("sum", x, axis, keepdims)
    return _total("sum", x, axis, dtype, keepdims)


def prod(x: ArrayLike, /, *, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    """Return the product. Bools and signed integers give int64, and unsigned ones uint64."""
    if dtype is None and type(x) is Array and x._native.dtype in x._ctx.full_precision:
        return reduce("prod", x, axis, keepdims)
    return _total("prod", x, axis, dtype, keepdims)


def _running(name: str, x: Any, axis: int | None, dtype: DTypeLike, include_initial: bool) -> Array:
    if type(x) is not Array:
        x = as_array(x)
    if not x._native.ndim:
        x = x.reshape(1)
    native, ctx = x._native, x._ctx
    axis = only_axis(axis, native.ndim, name)
    if dtype is None and native.dtype in ctx.full_precision:
        return wrap(getattr(ctx.ops, name)(native, axis=axis, include_initial=include_initial), ctx)
    return _accumulate(name, x, dtype, axis=axis, include_initial=include_initial)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    """Return the running sum along an axis, starting with 0 if `include_initial`."""
    return _running("cumulative_sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    """Return the running product along an axis, starting with 1 if `include_initial`."""
    return _running("cumulative_prod", x, axis, dtype, include_initial)


def max(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the maximum, or NaN if there is one."""
    return reduce("max", x, axis, keepdims)


def min(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the minimum, or NaN if there is one."""
    return reduce("min", x, axis, keepdims)


def as_floating(x: Array) -> tuple[Array, DType]:
    """Return the array in float32 or wider, and the dtype that a floating result of it must get."""
    ctx, own = x._ctx, x._native.dtype
    if own in ctx.full_precision:
        return x, ctx.dtypes[own]
    work, result = floating_dtypes([x.dtype], ctx)
    return widened(x, work), result


def mean(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the mean. Integers give the default floating dtype, and no elements give NaN."""
    if type(x) is Array and x._native.dtype in x._ctx.full_precision:
        return reduce("mean", x, axis, keepdims)
    x, dtype = as_floating(as_array(x))
    return finish(reduce("mean", x, axis, keepdims)._native, x._ctx, dtype)


def _spread(name: str, x: Any, axis: Any, correction: float, keepdims: bool) -> Array:
    dtype = None
    if type(x) is not Array or x._native.dtype not in x._ctx.full_precision:
        x, dtype = as_floating(as_array(x))
    native, ctx = x._native, x._ctx
    if axis is not None:
        axis = reduced_axes(axis, native.ndim)
    result = getattr(ctx.ops, name)(native, axis=axis, correction=float(correction), keepdims=bool(keepdims))
    return wrap(result, ctx) if dtype is None else finish(result, ctx, real_of(dtype))


def std(x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Return the standard deviation, with `N - correction` degrees of freedom."""
    return _spread("std", x, axis, correction, keepdims)


def var(x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Return the variance, with `N - correction` degrees of freedom."""
    return _spread("var", x, axis, correction, keepdims)


def all(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether all elements are true."""
    return reduce("all", x, axis, keepdims)


def any(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether some element is true."""
    return reduce("any", x, axis, keepdims)


def diff(
    x: ArrayLike, /, *, axis: int = -1, n: int = 1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    """Return the `n`-th differences along an axis, after adding values at its ends."""
    x, n = as_array(x), index(n)
    if n < 0:
        raise ValueError(f"diff() takes an order of 0 or more, not {n}.")
    ctx, native = x._ctx, x._native
    if not native.ndim:
        raise ValueError("diff() needs an array with an axis, not a 0-d one.")
    dtype, axis = ctx.dtypes[native.dtype], one_axis(axis, native.ndim)
    if n == 0:
        return wrap(ctx.ops.copy(native), ctx)
    if prepend is not None or append is not None:
        parts, _ = gather("diff", [part for part in (prepend, x, append) if part is not None])
        work, dtype = promoted_dtypes(parts, ctx)
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        natives = [as_native(part, work, ctx) for part in parts]
        native = ctx.ops.concat([a if a.ndim else ctx.ops.broadcast_to(a, edge) for a in natives], axis=axis)
    return finish(ctx.ops.diff(native, axis=axis, n=n), ctx, dtype)
