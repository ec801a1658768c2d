"""Creation functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import index
from typing import Any, Literal

from anyxp_devices import DeviceSpec, get_device_from_array

from .._core.adoption import adopt
from .._core.array import SCALAR, Array, ArrayLike, wrap
from .._core.context import Context
from .._core.interpreters import running
from .._core.moves import convert
from .._core.operands import SCALARS, as_array, gather, on_one_device
from .._core.orders import as_order, axes_in_memory, copied_in, in_order
from .._core.placement import context_for
from .._core.python_data import check_unlabelled, from_data
from .._rules.declaring import Handle
from .._rules.dtypes import DType, DTypeLike, cast_scalar
from .._rules.shapes import Shape, as_shape
from .manipulation import broadcast_arrays, permute_dims, reshape


def device_like(device: DeviceSpec, like: ArrayLike | None) -> DeviceSpec:
    """Return the device of a new array, which NumPy's `like=` gives by an array that is there."""
    if like is not None and device is not None:
        raise TypeError("like= and device= both say where the array goes. Give one of them.")
    return device if like is None else get_device_from_array(like)


def asarray(
    a: Any,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceSpec = None,
    copy: bool | None = None,
    like: ArrayLike | None = None,
) -> Array:
    """Convert to an `Array`. An existing array keeps its dtype and device, and is not copied.

    Python floats take the default dtype, and Python data goes to the default device.
    `copy=True` always copies, and `copy=False` raises if a copy is needed. Unlike NumPy, it refuses text.

    >>> xp.asarray([1, 2], dtype=xp.float32).tolist()
    [1.0, 2.0]
    >>> str(xp.asarray([1, 2], device="sim:0").device)
    'sim:0'
    """
    if order is not None or like is not None:
        plain = asarray(a, dtype, device=device_like(device, like), copy=copy)
        if (ordered := in_order(plain, order)) is not plain and copy is False:
            raise ValueError(f"this array cannot be in order {order!r} without a copy. Leave out copy=False.")
        return ordered
    array = a if type(a) is Array else None if type(a) is list else adopt(a)
    if array is not None and array._link is SCALAR and not array._native.ndim and copy is not False:
        array, copy = wrap(array._native, array._ctx), True  # no write may reach a scalar
    if array is not None and dtype is None and device is None and not copy:
        return array
    ctx = None if device is None else context_for(device)
    wanted: Any = dtype
    if dtype is not None and type(dtype) is not DType:
        wanted = (ctx or (context_for(None) if array is None else array._ctx)).dtype_of(dtype)
    if array is None:
        return from_data(a, wanted, ctx, copy, drops_labels=True)
    return convert(array, wanted, ctx or array._ctx, copy)


def _new(
    create: Callable[..., Handle], ctx: Context, shape: Shape, dtype: DTypeLike, order: str | None
) -> Array:
    lengths = (shape,) if type(shape) is int and shape >= 0 else as_shape(shape)
    if order != "C" and as_order(order, "CF") == "F":
        return permute_dims(_new(create, ctx, lengths[::-1], dtype, "C"))
    return wrap(create(lengths, dtype=ctx.new_dtype(dtype), device=ctx.place), ctx)


def _new_like(like: Callable[..., Handle], x: Array, dtype: DTypeLike) -> Array:
    native, ctx = x._native, x._ctx
    if dtype is None and ctx.by_name.get(ctx.dtypes[native.dtype].name) is native.dtype:
        return wrap(like(native), ctx)
    return wrap(like(native, dtype=ctx.native_dtype(x.dtype if dtype is None else dtype)), ctx)


def _after_the_model(
    create: Callable[..., Array],
    x: Array,
    dtype: DTypeLike,
    order: str | None,
    shape: Shape | None,
    device: DeviceSpec,
) -> Array:
    """Make an array that takes from `x` whatever is not given."""
    letter, is_here = as_order(order), device is None or context_for(device).device is x.device
    if is_here and letter == "K" and shape is None and create in (empty, zeros, ones):
        return _new_like(getattr(x._ctx.ops, f"{create.__name__}_like"), x, dtype)
    lengths = as_shape(x.shape if shape is None else shape)
    axes = axes_in_memory(x, letter)
    letter = "F" if letter == "F" or (x.ndim > 1 and axes == tuple(range(x.ndim))[::-1]) else "C"
    return create(
        lengths,
        dtype=x.dtype if dtype is None else dtype,
        order=letter,
        device=x.device if is_here else device,
    )


def empty(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return an array whose values are not set.

    >>> xp.empty((2, 3)).shape
    (2, 3)
    """
    ctx = context_for(device if like is None else device_like(device, like))
    ops = ctx.ops if running else ctx.plain_ops
    return _new(ops.empty, ctx, shape, dtype, order)


def zeros(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return an array of zeros.

    Without a `dtype` it has the default one, which is NumPy's float64 until you set another.

    >>> xp.zeros((2, 3), dtype=int).tolist()
    [[0, 0, 0], [0, 0, 0]]
    """
    ctx = context_for(device if like is None else device_like(device, like))
    ops = ctx.ops if running else ctx.plain_ops
    return _new(ops.zeros, ctx, shape, dtype, order)


def ones(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return an array of ones.

    Without a `dtype` it has the default one, which is NumPy's float64 until you set another.

    >>> xp.ones(3).tolist()
    [1.0, 1.0, 1.0]
    """
    ctx = context_for(device if like is None else device_like(device, like))
    ops = ctx.ops if running else ctx.plain_ops
    return _new(ops.ones, ctx, shape, dtype, order)


def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return an array with the shape, dtype and device of another, whose values are not set.

    >>> xp.empty_like([[1, 2, 3]]).shape
    (1, 3)
    """
    x = prototype if type(prototype) is Array else as_array(prototype)
    if order != "K" or shape is not None or device is not None:
        return _after_the_model(empty, x, dtype, order, shape, device)
    ops = x._ctx.ops if running else x._ctx.plain_ops
    return _new_like(ops.empty_like, x, dtype)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return zeros with the shape, dtype and device of `a`.

    `dtype`, `shape` and `device` each replace what `a` would give.

    >>> xp.zeros_like([[1, 2], [3, 4]], shape=3).tolist()
    [0, 0, 0]
    """
    x = a if type(a) is Array else as_array(a)
    if order != "K" or shape is not None or device is not None:
        return _after_the_model(zeros, x, dtype, order, shape, device)
    ops = x._ctx.ops if running else x._ctx.plain_ops
    return _new_like(ops.zeros_like, x, dtype)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return ones with the shape, dtype and device of `a`.

    >>> xp.ones_like([4, 5], dtype=float).tolist()
    [1.0, 1.0]
    """
    x = a if type(a) is Array else as_array(a)
    if order != "K" or shape is not None or device is not None:
        return _after_the_model(ones, x, dtype, order, shape, device)
    ops = x._ctx.ops if running else x._ctx.plain_ops
    return _new_like(ops.ones_like, x, dtype)


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return an array filled with one value, whose type decides the default dtype.

    >>> xp.full((2, 2), 7).tolist()
    [[7, 7], [7, 7]]
    """
    if order != "C" or like is not None:
        return in_order(
            full(shape, fill_value, dtype, device=device_like(device, like)), as_order(order, "CF")
        )
    if type(fill_value) not in SCALARS:
        check_unlabelled(fill_value)
        value = asarray(fill_value, dtype=dtype, device=device)
        ctx = value._ctx
        return copied_in(wrap(ctx.ops.broadcast_to(value._native, as_shape(shape)), ctx), "C")
    ctx = context_for(device)
    if dtype is None and type(fill_value) is float:
        native = ctx.new_dtype(None)
    else:
        wanted = ctx.defaults.of_scalar(fill_value) if dtype is None else ctx.dtype_of(dtype)
        native, fill_value = ctx.native_dtype(wanted), cast_scalar(fill_value, wanted)
    ops = ctx.ops if running else ctx.plain_ops
    return wrap(ops.full(as_shape(shape), fill_value, dtype=native, device=ctx.place), ctx)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return an array with the shape, dtype and device of `a`, filled with one value.

    The value is cast to that dtype, so integers drop its fraction.

    >>> xp.full_like([1, 2], 7.9).tolist()
    [7, 7]
    """
    x = as_array(a)
    if device is None and type(fill_value) not in SCALARS:
        (_, fill_value), _ = gather("full_like", (x, fill_value))
    if device is None and order == "K" and shape is None:
        if x._ctx.is_lazy and x.size is None:
            result = empty_like(x, dtype)
            result[...] = fill_value
            return result
        if type(fill_value) in SCALARS:
            ctx, wanted = x._ctx, x._ctx.dtype_of(x.dtype if dtype is None else dtype)
            native = ctx.native_dtype(wanted)
            return wrap(ctx.ops.full_like(x._native, cast_scalar(fill_value, wanted), dtype=native), ctx)
    return _after_the_model(partial(full, fill_value=fill_value), x, dtype, order, shape, device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return a matrix of `N` rows and `M` columns of zeros, with ones on the `k`-th diagonal.

    `M` is `N` by default. A positive `k` is above the main diagonal.

    >>> xp.eye(2, 3, k=1, dtype=int).tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    ctx = context_for(device if like is None else device_like(device, like))
    native = ctx.new_dtype(dtype)
    rows, columns = as_shape((N, N if M is None else M))
    result = wrap(ctx.ops.eye(rows, columns, k=index(k), dtype=native, device=ctx.place), ctx)
    return result if order == "C" else in_order(result, as_order(order, "CF"))


def meshgrid(
    *arrays: ArrayLike, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Array, ...]:
    """Return coordinate grids from coordinate vectors. `sparse` ones have length one on the other axes.

    With `indexing="xy"` the first vector runs along the columns, and with "ij" down the rows.

    >>> x, y = xp.meshgrid([1, 2, 3], [8, 9])
    >>> x.tolist(), y.tolist()
    ([[1, 2, 3], [1, 2, 3]], [[8, 8, 8], [9, 9, 9]])
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}.')
    found, ctx = on_one_device("meshgrid", arrays)
    if copy and not sparse:
        grids = ctx.ops.meshgrid(*[x._native for x in found], indexing=indexing)
        return tuple([wrap(grid, ctx) for grid in grids])
    axes = list(range(len(found)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [
        reshape(x, [-1 if i == axis else 1 for i in range(len(axes))], copy=True if copy else None)
        for x, axis in zip(found, axes, strict=True)
    ]
    return tuple(lines) if sparse else broadcast_arrays(*lines)


def _as_matrices(name: str, x: ArrayLike) -> tuple[Handle, Context]:
    x = as_array(x)
    if x.ndim == 0:
        raise TypeError(f"{name}() needs a matrix, not a 0-d array.")
    # NumPy takes a vector for each row of a square matrix.
    return x._ctx.ops.broadcast_to(x._native, x.shape * 2) if x.ndim == 1 else x._native, x._ctx


def tril(m: ArrayLike, k: int = 0) -> Array:
    """Return each matrix with zeros above its `k`-th diagonal.

    >>> xp.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    native, ctx = _as_matrices("tril", m)
    return wrap(ctx.ops.tril(native, k=index(k)), ctx)


def triu(m: ArrayLike, k: int = 0) -> Array:
    """Return each matrix with zeros below its `k`-th diagonal.

    With `k=1` the main diagonal is zeroed too.

    >>> xp.triu([[1, 2], [3, 4]], k=1).tolist()
    [[0, 2], [0, 0]]
    """
    native, ctx = _as_matrices("triu", m)
    return wrap(ctx.ops.triu(native, k=index(k)), ctx)
