"""Evenly spaced values, by NumPy's formulas in the widest dtype, so that every backend agrees."""

from __future__ import annotations

import math
from typing import Any

from anyxp_devices import DeviceSpec

from .._core.array import Array, ArrayLike, wrap
from .._core.context import Context
from .._core.moves import check_detached, convert
from .._core.operands import SCALARS, as_result, finish, gather
from .._core.placement import context_for
from .._core.python_data import NUMBER_CLASSES, as_native, check_unlabelled
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, check_range
from .._rules.promotion import complex_of, promote
from .._rules.shapes import as_shape, one_axis
from .creation import asarray, device_like, full
from .elementwise import floor
from .manipulation import broadcast_arrays, moveaxis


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
    return wrap(ctx.ops.arange(0, count, 1, dtype=ctx.by_name[work.name], device=ctx.place), ctx)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike = None,
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return evenly spaced values from `start` up to, but not including, `stop`.

    One argument is `stop`. Values that an integer `dtype` cannot hold raise, where NumPy wraps them.

    >>> xp.arange(4).tolist(), xp.arange(10, 0, -3).tolist()
    ([0, 1, 2, 3], [10, 7, 4, 1])
    """
    if like is not None:
        device = device_like(device, like)
    if (
        stop is None
        and dtype is None
        and type(start) is type(step) is int
        and step == 1
        and 0 < start < 2**30
    ):
        ctx = context_for(device)
        return _counting(start, ctx.defaults.integer, ctx)
    if start is None and stop is None:
        raise TypeError("arange() needs to know where to stop.")
    ends = (0, start) if stop is None else (0 if start is None else start, stop)
    bounds, ctx = _numbers("arange", (*ends, 1 if step is None else step), device)
    first, end, step = bounds
    if step == 0:
        raise ZeroDivisionError("the step of arange() is zero. Use a positive or a negative one.")
    is_whole = isinstance(first, int) and isinstance(end, int) and isinstance(step, int)
    wanted = ctx.dtype_of(dtype) if dtype is not None else ctx.defaults.of_scalar(0 if is_whole else 0.0)
    native = ctx.native_dtype(wanted)
    if is_whole:
        count = len(range(first, end, step))
    elif math.isfinite((end - first) / step):
        count = max(math.ceil((end - first) / step), int((end > first) == (step > 0) and end != first))
    else:
        raise ValueError(f"arange({first}, {end}, {step}) has no finite length. Use finite bounds.")
    # The formula is first + i * (second - first).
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
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceSpec = None,
) -> Any:
    """Return `num` evenly spaced values from `start` to `stop`, and with `retstep` their distance too.

    Ends that are arrays broadcast, and the values run along a new axis. A 0-d end counts as a number.
    `endpoint=False` stops one step short of `stop`.

    >>> xp.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    >>> xp.linspace(0, 1, 4, endpoint=False).tolist()
    [0.0, 0.25, 0.5, 0.75]
    """
    (count,) = as_shape(num)
    ends, ctx = (start, stop), context_for(device)
    if type(start) not in SCALARS or type(stop) not in SCALARS:
        for end in ends:
            check_unlabelled(end)
        moved = [
            x if device is None or isinstance(x, NUMBER_CLASSES) else asarray(x, device=device) for x in ends
        ]
        (start, stop), home = gather("linspace", moved)
        ctx = home if device is None else ctx
    if type(start) is Array or type(stop) is Array:
        values, step = _between_arrays(start, stop, count, endpoint, dtype)
        values = moveaxis(values, 0, axis) if axis else values
    else:
        one_axis(axis, 1)
        values, step = _between_numbers(start, stop, count, endpoint, dtype, ctx)
    if not retstep:
        return values
    gap = step if count > bool(endpoint) else math.nan
    return values, gap if type(gap) is Array else as_result(full((), gap, device=ctx.device))


def _between_arrays(
    start: Any, stop: Any, count: int, endpoint: bool, dtype: DTypeLike
) -> tuple[Array, Array]:
    arrays = [x for x in (start, stop) if type(x) is Array]
    ctx, examples = arrays[0]._ctx, [x for x in (start, stop) if type(x) is not Array]
    examples += [0j for x in arrays if x.dtype.kind == "c"]
    own = promote([x.dtype for x in arrays if x.ndim], [0.0, *examples], ctx.defaults)[1]
    work = complex_of(ctx.defaults.widest) if own.kind == "c" else ctx.defaults.widest
    first, last = broadcast_arrays(*[wrap(as_native(x, work, ctx), ctx) for x in (start, stop)])
    step = (last - first) / max(count - 1 if endpoint else count, 1)
    values = _counting(count, ctx.defaults.widest, ctx)[(slice(None), *[None] * step.ndim)] * step + first
    if endpoint and count > 1:
        values[-1] = last
    wanted = own if dtype is None else ctx.dtype_of(dtype)
    return convert(floor(values) if wanted in dt.RANGE else values, wanted, ctx, None), as_result(step, own)


def _between_numbers(
    first: Any, last: Any, count: int, endpoint: bool, dtype: DTypeLike, ctx: Context
) -> tuple[Array, Any]:
    is_complex = type(first) is complex or type(last) is complex
    wanted = ctx.defaults.of_scalar(0j if is_complex else 0.0) if dtype is None else ctx.dtype_of(dtype)
    ctx.native_dtype(wanted)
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
    return convert(floor(values) if wanted in dt.RANGE else values, wanted, ctx, None), step
