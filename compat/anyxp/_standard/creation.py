"""Creation functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import index
from typing import Any, Literal

from anyxp_devices import DeviceSpec

from .._core.adoption import adopt
from .._core.array import SCALAR, Array, ArrayLike, wrap
from .._core.context import Context, context_for
from .._core.moves import check_detached, convert
from .._core.operands import SCALARS, as_array, finish, gather, on_one_device
from .._core.python_data import from_data
from .._rules import dtypes as dt
from .._rules.declaring import Handle
from .._rules.dtypes import DType, DTypeLike, as_dtype, cast_scalar, check_range
from .._rules.promotion import complex_of
from .._rules.shapes import Shape, as_shape
from .elementwise import floor


def asarray(
    obj: Any, /, *, dtype: DTypeLike = None, device: DeviceSpec = None, copy: bool | None = None
) -> Array:
    """Convert to an `Array`. An existing array keeps its dtype and device, and is not copied.

    Python floats take the default dtype, and Python data goes to the default device.
    """
    array = obj if type(obj) is Array else None if type(obj) is list else adopt(obj)
    if array is not None and array._link is SCALAR and not array._native.ndim and copy is not False:
        array, copy = wrap(array._native, array._ctx), True  # no write may reach a scalar
    if array is not None and dtype is None and device is None and not copy:
        return array
    wanted = None if dtype is None else as_dtype(dtype)
    ctx = None if device is None else context_for(device)
    if array is None:
        return from_data(obj, wanted, ctx, copy)
    return convert(array, wanted, ctx or array._ctx, copy)


def _new(create: Callable[..., Handle], ctx: Context, shape: Shape, dtype: DTypeLike) -> Array:
    lengths = (shape,) if type(shape) is int and shape >= 0 else as_shape(shape)
    return wrap(create(lengths, dtype=ctx.new_dtype(dtype), device=ctx.place), ctx)


def _new_like(
    like: Callable[..., Handle], create: Callable[..., Array], x: Array, dtype: DTypeLike, device: DeviceSpec
) -> Array:
    native, ctx = x._native, x._ctx
    if device is not None and context_for(device).device is not ctx.device:
        return create(x.shape, dtype=x.dtype if dtype is None else dtype, device=device)
    if dtype is None and ctx.natives.get(ctx.dtypes[native.dtype]) is native.dtype:
        return wrap(like(native), ctx)
    return wrap(like(native, dtype=ctx.native_dtype(x.dtype if dtype is None else dtype)), ctx)


def empty(shape: Shape, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return an array whose values are not set."""
    ctx = context_for(device)
    return _new(ctx.ops.empty, ctx, shape, dtype)


def zeros(shape: Shape, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return an array of zeros."""
    ctx = context_for(device)
    return _new(ctx.ops.zeros, ctx, shape, dtype)


def ones(shape: Shape, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return an array of ones."""
    ctx = context_for(device)
    return _new(ctx.ops.ones, ctx, shape, dtype)


def empty_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return an array with the shape, dtype and device of `x`, whose values are not set."""
    if type(x) is not Array:
        x = as_array(x)
    return _new_like(x._ctx.ops.empty_like, empty, x, dtype, device)


def zeros_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return zeros with the shape, dtype and device of `x`."""
    if type(x) is not Array:
        x = as_array(x)
    return _new_like(x._ctx.ops.zeros_like, zeros, x, dtype, device)


def ones_like(x: ArrayLike, /, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return ones with the shape, dtype and device of `x`."""
    if type(x) is not Array:
        x = as_array(x)
    return _new_like(x._ctx.ops.ones_like, ones, x, dtype, device)


def full(shape: Shape, fill_value: ArrayLike, *, dtype: DTypeLike = None, device: DeviceSpec = None) -> Array:
    """Return an array filled with one value, whose type decides the default dtype."""
    if type(fill_value) not in SCALARS:
        value = asarray(fill_value, dtype=dtype, device=device)
        ctx = value._ctx
        return wrap(ctx.ops.copy(ctx.ops.broadcast_to(value._native, as_shape(shape))), ctx)
    ctx = context_for(device)
    if dtype is None and type(fill_value) is float:
        native = ctx.new_dtype(None)
    else:
        wanted = ctx.defaults.of_scalar(fill_value) if dtype is None else as_dtype(dtype)
        native, fill_value = ctx.native_dtype(wanted), cast_scalar(fill_value, wanted)
    return wrap(ctx.ops.full(as_shape(shape), fill_value, dtype=native, device=ctx.place), ctx)


def full_like(
    x: ArrayLike, /, fill_value: ArrayLike, *, dtype: DTypeLike = None, device: DeviceSpec = None
) -> Array:
    """Return an array with the shape, dtype and device of `x`, filled with one value."""
    x = as_array(x)
    if device is None and type(fill_value) not in SCALARS:
        (_, fill_value), _ = gather("full_like", (x, fill_value))
    if x.size is None and device is None:
        result = empty_like(x, dtype=dtype)
        result[...] = fill_value
        return result
    dtype = x.dtype if dtype is None else dtype
    if device is None and type(fill_value) in SCALARS:
        ctx, wanted = x._ctx, as_dtype(dtype)
        native = ctx.native_dtype(wanted)
        return wrap(ctx.ops.full_like(x._native, cast_scalar(fill_value, wanted), dtype=native), ctx)
    return full(x.shape, fill_value, dtype=dtype, device=x.device if device is None else device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike = None,
    device: DeviceSpec = None,
) -> Array:
    """Return a matrix of zeros with ones on the `k`-th diagonal."""
    ctx = context_for(device)
    native = ctx.new_dtype(dtype)
    rows, columns = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    return wrap(ctx.ops.eye(rows, columns, k=index(k), dtype=native, device=ctx.place), ctx)


def _numbers(name: str, values: tuple[Any, ...], device: DeviceSpec) -> tuple[list[Any], Context]:
    """Return the bounds of a range as Python numbers, and its device: theirs, if they are 0-d arrays."""
    for value in values:
        if type(value) not in SCALARS:
            break
    else:
        return list(values), context_for(device)
    found, ctx = gather(name, values)
    for value in found:
        if type(value) is Array:
            if value.ndim:
                raise TypeError(f"{name}() takes numbers, not an array of shape {value.shape}.")
            check_detached(value, f"{name}()")
    numbers = [value.item() if type(value) is Array else value for value in found]
    return numbers, ctx if device is None else context_for(device)


def _counting(count: int, work: DType, ctx: Context) -> Array:
    return wrap(ctx.ops.arange(0, count, 1, dtype=ctx.natives[work], device=ctx.place), ctx)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike = None,
    device: DeviceSpec = None,
) -> Array:
    """Return evenly spaced values from `start` up to, but not including, `stop`."""
    if (
        stop is None
        and dtype is None
        and type(start) is type(step) is int
        and step == 1
        and 0 < start < 2**30
    ):
        ctx = context_for(device)
        return _counting(start, ctx.defaults.integer, ctx)
    bounds, ctx = _numbers("arange", (0, start, step) if stop is None else (start, stop, step), device)
    first, end, step = bounds
    if step == 0:
        raise ZeroDivisionError("the step of arange() is zero. Use a positive or a negative one.")
    is_whole = isinstance(first, int) and isinstance(end, int) and isinstance(step, int)
    wanted = as_dtype(dtype) if dtype is not None else ctx.defaults.of_scalar(0 if is_whole else 0.0)
    native = ctx.native_dtype(wanted)
    if is_whole:
        count = len(range(first, end, step))
    elif math.isfinite((end - first) / step):
        count = max(math.ceil((end - first) / step), int((end > first) == (step > 0) and end != first))
    else:
        raise ValueError(f"arange({first}, {end}, {step}) has no finite length. Use finite bounds.")
    # NumPy's formula, first + i * (second - first), in the widest dtype, so that every backend agrees.
    if count == 0:
        return wrap(ctx.ops.empty((0,), dtype=native, device=ctx.place), ctx)
    if wanted in dt.RANGE:
        first, step = int(first), int(first + step) - int(first)
        last = check_range(check_range(first, wanted) + (count - 1) * step, wanted)
        if step and max(abs(first), abs(last), abs(step)) < 2**30:
            return wrap(ctx.ops.arange(first, last + step, step, dtype=native, device=ctx.place), ctx)
        half = 256**ctx.defaults.integer.itemsize // 2  # signed arithmetic wraps to the right bits
        first, step = (first + half) % (2 * half) - half, (step + half) % (2 * half) - half
        values = _counting(count, ctx.defaults.integer, ctx)
    else:
        first, step = float(first), float((first + step) - first) if count > 1 else 0.0
        values = _counting(count, ctx.defaults.widest, ctx)
    if step != 1:
        values *= step
    if first != 0:
        values += first
    return finish(values._native, ctx, wanted)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike = None,
    device: DeviceSpec = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` evenly spaced values from `start` to `stop`."""
    (first, last), ctx = _numbers("linspace", (start, stop), device)
    (count,) = as_shape(num)
    is_complex = type(first) is complex or type(last) is complex
    wanted = ctx.defaults.of_scalar(0j if is_complex else 0.0) if dtype is None else as_dtype(dtype)
    ctx.native_dtype(wanted)
    # NumPy's formula in the widest dtype, so that every backend agrees.
    values = _counting(count, ctx.defaults.widest, ctx)
    if is_complex:
        values, first, last = values.astype(complex_of(ctx.defaults.widest)), complex(first), complex(last)
    else:
        first, last = float(first), float(last)
    step = (last - first) / max(count - 1 if endpoint else count, 1)
    values *= step
    if first != 0 or is_complex or not step > 0:  # the sum also settles the sign of a zero
        values += first
    if (
        endpoint
        and count > 1
        and (is_complex or values.dtype is not dt.float64 or (count - 1) * step + first != last)
    ):
        values[-1] = last
    return convert(floor(values) if wanted in dt.RANGE else values, wanted, ctx, None)


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Return coordinate grids from coordinate vectors."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}.')
    found, ctx = on_one_device("meshgrid", arrays)
    return tuple(
        [wrap(grid, ctx) for grid in ctx.ops.meshgrid(*[x._native for x in found], indexing=indexing)]
    )


def _as_matrices(name: str, x: ArrayLike) -> tuple[Handle, Context]:
    x = as_array(x)
    if x.ndim == 0:
        raise TypeError(f"{name}() needs a matrix, not a 0-d array.")
    # NumPy takes a vector for each row of a square matrix.
    return x._ctx.ops.broadcast_to(x._native, x.shape * 2) if x.ndim == 1 else x._native, x._ctx


def tril(x: ArrayLike, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros above its `k`-th diagonal."""
    native, ctx = _as_matrices("tril", x)
    return wrap(ctx.ops.tril(native, k=index(k)), ctx)


def triu(x: ArrayLike, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros below its `k`-th diagonal."""
    native, ctx = _as_matrices("triu", x)
    return wrap(ctx.ops.triu(native, k=index(k)), ctx)
