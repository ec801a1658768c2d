"""NumPy's other ways to make an array."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import index
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.interpreters import running, stack
from .._core.operands import as_array
from .._core.orders import as_order, copied_in
from .._core.placement import context_for
from .._core.proxies import unproxied
from .._core.python_data import check_unlabelled
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.promotion import complex_of
from .._rules.shapes import as_shape
from .._standard.creation import device_like
from .checks import in_any_example, require
from .operands import as_arrays, at_least_default, cast, default_float, dtype_of, index_dtype, known, widest


def array(
    object: Any,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int | None = None,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Like `asarray`, but a copy by default, and with at least `ndmin` axes.

    >>> xp.array([1, 2], ndmin=2).tolist()
    [[1, 2]]
    """
    x = xp.asarray(object, dtype, None if order == "K" else order, device=device, copy=copy, like=like)
    if ndmax is not None and max(x.ndim, ndmin) > ndmax:
        raise ValueError(f"the array has {max(x.ndim, ndmin)} axes, and ndmax is {ndmax}. Allow more.")
    return x[(*[None] * (ndmin - x.ndim), ...)] if ndmin and ndmin > x.ndim else x


def copy(a: ArrayLike, order: str | None = "K", subok: bool = False) -> Array:
    """Return a new array with the same values.

    >>> x = xp.asarray([1, 2])
    >>> y = xp.copy(x)
    >>> y[0] = 9
    >>> x.tolist(), y.tolist()
    ([1, 2], [9, 2])
    """
    return xp.asarray(copied_in(as_array(a), as_order(order)))


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None, *, like: ArrayLike | None = None) -> Array:
    """Return an array with an axis that is contiguous by rows, copying only if it must."""
    check_unlabelled(a)
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None, *, like: ArrayLike | None = None) -> Array:
    """Return an array with an axis that is contiguous by columns, copying only if it must."""
    check_unlabelled(a)
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike = None, order: str | None = None) -> Array:
    """Like `asarray`, but NaN or infinity is a `ValueError`. The check waits for the values."""
    check_unlabelled(a)
    x = xp.asarray(a, dtype, order)
    if x.dtype.kind in "fc" and in_any_example(~_all_finite(x)):
        raise ValueError("the array holds NaN or infinity. Replace them, as xp.nan_to_num does.")
    return x


@replaceable
def _all_finite(x: Array) -> Array:
    return xp.all(xp.isfinite(x))


def identity(
    n: int, dtype: DTypeLike = None, *, device: DeviceSpec = None, like: ArrayLike | None = None
) -> Array:
    """Return the identity matrix.

    >>> xp.identity(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return xp.eye(n, dtype=dtype, device=device, like=like)


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return a matrix with ones on and below its `k`-th diagonal, and zeros above."""
    device, (rows, columns) = device_like(device, like), as_shape((N, N if M is None else M))
    k, narrow = max(-rows, min(index(k), columns)), dt.int16 if rows + columns < 2**15 else None
    is_below = xp.arange(k, rows + k, dtype=narrow, device=device)[:, None] >= xp.arange(
        columns, dtype=narrow, device=device
    )
    return cast(is_below, default_float(is_below) if dtype is None else dtype_of(dtype, is_below))


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """Return the matrix whose columns are the powers of a vector, by default from `N - 1` down to 0."""
    x = known(x)
    if x.ndim != 1:
        raise ValueError(f"vander() needs a vector, not a {x.ndim}-d array. Flatten it first.")
    (count,) = as_shape(len(x) if N is None else N)
    if x.dtype.kind in "bi" or (x.dtype.kind == "u" and x.dtype.itemsize < index_dtype(x).itemsize):
        x = cast(x, index_dtype(x))
    else:
        x = cast(x, at_least_default(x)[1])
    return _vander(x, count, bool(increasing)) if count else xp.empty((len(x), 0), x.dtype, device=x.device)


@replaceable
def _vander(x: Array, count: int, increasing: bool) -> Array:
    powers = xp.cumulative_prod(
        xp.broadcast_to(x[:, None], (len(x), count - 1)), axis=1, include_initial=True
    )
    return powers if increasing else xp.flip(powers, 1)


def _wide_ends(name: str, ends: Sequence[Any], device: DeviceSpec) -> tuple[list[Array], dt.DType]:
    """Return a range's parameters in the widest dtype, and the dtype that its values get by default."""
    moved = [
        x if device is None or type(x) in (int, float, complex) else xp.asarray(x, device=device)
        for x in ends
    ]
    anchor = [] if device is None else [xp.zeros((), dt.bool, device=device)]
    found = as_arrays(name, *moved, *anchor)[: len(ends)]
    is_complex, wide = any(x.dtype.kind == "c" for x in found), widest(found[0])
    own = xp.result_type(
        xp.zeros((), dt.bool, device=found[0].device),
        *[x for x in found if x.ndim],
        0j if is_complex else 0.0,
    )
    wide = complex_of(wide) if is_complex else wide
    exact = [
        xp.full((), x, wide, device=y.device) if type(x) is float else cast(y, wide)
        for x, y in zip(ends, found, strict=True)
    ]
    return list(xp.broadcast_arrays(*exact)), own


def _between(first: Array, last: Array, num: int, endpoint: bool) -> Array:
    return xp.linspace(first, last, num, endpoint, dtype=first.dtype)  # type: ignore[no-any-return]


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return `base` to the powers of `linspace(start, stop, num)`.

    `start` and `stop` are exponents. `geomspace` takes the ends themselves.

    >>> xp.logspace(0, 3, 4, base=2).round(4).tolist()
    [1.0, 2.0, 4.0, 8.0]
    """
    (first, last, base), own = _wide_ends("logspace", (start, stop, base), device)
    values = base ** _between(first, last, num, endpoint)
    return xp.moveaxis(cast(values, own if dtype is None else dtype_of(dtype, values)), 0, axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceSpec = None,
) -> Array:
    """Return `num` values from `start` to `stop`, of which each is the same multiple of the one before.

    >>> xp.geomspace(1, 1000, 4).round(4).tolist()
    [1.0, 10.0, 100.0, 1000.0]
    """
    (first, last), own = _wide_ends("geomspace", (start, stop), device)
    problem = "geomspace() cannot start or stop at zero. Use a small number, or linspace."
    if any(type(end) in (int, float, complex) and end == 0 for end in (start, stop)):
        raise ValueError(problem)
    first = require(first, lambda x: (x != 0) & (last != 0), problem)
    wanted = own if dtype is None else as_dtype(dtype)
    if wanted.kind == "c":
        first, last = (cast(x, complex_of(widest(x))) for x in (first, last))
    turn = xp.sign(first)  # so that the way starts on the positive real axis
    values = 10.0 ** _between(xp.log10(first / turn), xp.log10(last / turn), num, endpoint)
    values *= turn
    if num > 0:
        values[0] = first
    if num > 1 and endpoint:
        values[-1] = last
    return xp.moveaxis(cast(values, wanted), 0, axis)


def indices(
    dimensions: Sequence[int], dtype: DTypeLike = None, sparse: bool = False, *, device: DeviceSpec = None
) -> Any:
    """Return each element's index on each axis, stacked. `sparse` gives a tuple of arrays that broadcast."""
    shape = as_shape(dimensions)
    lines = [xp.arange(length, dtype=dtype, device=device) for length in shape]
    if sparse:
        return xp.meshgrid(*lines, sparse=True, copy=False, indexing="ij")
    if not shape:
        return xp.arange(0, dtype=dtype, device=device)
    return xp.stack(xp.meshgrid(*lines, copy=False, indexing="ij"))


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = None,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, with an array of every element's index for each axis, by default as floats."""
    device = device_like(device, like)
    dtype = context_for(device).defaults.floating() if dtype is None else dtype
    return function(*indices(shape, dtype, device=device), **kwargs)


def _host_dtype(spec: Any) -> np.dtype[Any]:
    """NumPy's own spelling may name a byte order, or several elements to an item."""
    return np.dtype(spec.dtype if type(spec) is dt.DType else spec)


def fromiter(
    iter: Iterable[Any],
    dtype: DTypeLike,
    count: int = -1,
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Return the first `count` items of an iterable, or all of them, as an array."""
    device = context_for(device_like(device, like)).device
    if dtype is dt.bfloat16:
        return xp.asarray(list(islice(iter, None if count < 0 else count)), dtype, device=device)
    host = _host_dtype(dtype)
    if (
        running and stack.top
    ):  # a transform is running, so an item may carry a gradient, which NumPy would not
        iter = list(islice(iter, None if count < 0 else count))
        if len(iter) >= count and _holds_differentiated(iter):
            items = [xp.broadcast_to(xp.asarray(x, host.base, device=device), host.shape) for x in iter]
            return xp.stack(items)
    return xp.asarray(np.fromiter(iter, host, count), device=device)


def _holds_differentiated(item: Any) -> bool:
    if isinstance(item, (list, tuple)):
        return any(map(_holds_differentiated, item))
    return type(item := unproxied(item)) is Array and item._ctx.is_traced


def frombuffer(
    buffer: Any,
    dtype: DTypeLike = None,
    count: int = -1,
    offset: int = 0,
    *,
    device: DeviceSpec = None,
    like: ArrayLike | None = None,
) -> Array:
    """Read the bytes of a buffer as a vector, by default of float64. A CPU shares the memory if it can."""
    values = np.frombuffer(buffer, _host_dtype(dtype), count, offset)
    return xp.asarray(values, device=context_for(device_like(device, like)).device)
