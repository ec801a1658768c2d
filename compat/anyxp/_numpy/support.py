"""What composites need from the core, so that they themselves touch no native array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from anyxp_devices import is_tracing

from .. import _standard as xp
from .._core.array import Array, ArrayLike, same_kind, store, wrap
from .._core.context import context_for
from .._core.moves import convert
from .._core.operands import SCALARS, as_array, finish, gather, promote_operands
from .._core.python_data import as_native
from .._core.reading import read_values
from .._core.value_checks import checked, must_wait, within_bounds
from .._core.view_steps import Windows
from .._core.views import viewed, write_through
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.promotion import complex_of, floating_dtypes, promote
from .._rules.unsupported import unsupported

ALL = slice(None)


def known(x: ArrayLike) -> Array:
    """Return an array whose lengths are all known. A lazy one may have to compute for that."""
    if type(x) is not Array:
        x = as_array(x)
    ctx = x._ctx
    return wrap(ctx.ops.with_known_shape(x._native), ctx) if ctx.is_lazy and x.size is None else x


def together(name: str, *operands: Any) -> list[Any]:
    """Return operands as arrays of known shapes on one device, each in its own dtype. None stays None."""
    found, ctx = gather(name, operands, optional=True)
    for i, (x, given) in enumerate(zip(found, operands, strict=True)):
        if type(x) is Array:
            found[i] = known(x) if ctx.is_lazy else x
        elif x is not None:
            dtype = as_dtype(given.dtype) if isinstance(given, np.generic) else ctx.defaults.of_scalar(x)
            found[i] = wrap(
                as_native(x, dtype if dtype in ctx.natives else ctx.defaults.of_scalar(x), ctx), ctx
            )
    return found


def promoted(name: str, *operands: Any) -> tuple[list[Array], DType]:
    """Return operands as arrays of one dtype, and the dtype that the result must get."""
    natives, ctx, dtype = promote_operands(name, operands)
    return [wrap(native, ctx) for native in natives], dtype


def floating(name: str, *operands: Any, real: bool = False) -> tuple[list[Array], DType]:
    """Like `promoted`, for a floating result. The arrays are in float32 or wider."""
    found, ctx = gather(name, operands)
    dtypes = [x.dtype for x in found if type(x) is Array]
    work, dtype = promote(dtypes, [0.0, *[x for x in found if type(x) is not Array]], ctx.defaults)
    if real:
        refuse_complex(name, work)
    return [wrap(as_native(x, dt.widened(work), ctx), ctx) for x in found], dtype


def at_least_default(*arrays: Array) -> tuple[DType, DType]:
    """Return the dtypes to compute and to answer in, where NumPy answers in double precision."""
    defaults = arrays[0]._ctx.defaults
    work, result = floating_dtypes([defaults.floating(), *[x.dtype for x in arrays]], defaults)
    return dt.widened(work), result


def refuse_complex(name: str, dtype: DType) -> None:
    """Raise for a complex dtype."""
    if dtype.kind == "c":
        raise unsupported(f"{name}() takes real numbers, not {dtype}. Take xp.real(x) or xp.abs(x) first.")


def widest(x: Array) -> DType:
    """Return the widest real floating dtype of an array's device."""
    return x._ctx.defaults.widest


def default_float(x: Array) -> DType:
    """Return the policy, as far as an array's device can follow it."""
    return x._ctx.defaults.floating()


def dtype_of(spec: DTypeLike, beside: Array) -> DType:
    """Return the dtype of a `dtype=` argument on an array's device."""
    return beside._ctx.dtype_of(spec)


def index_dtype(x: Array) -> DType:
    """Return the dtype of indices on an array's device."""
    return x._ctx.defaults.integer


def cast(x: Array, dtype: DType) -> Array:
    """Return an array in a dtype: itself if it is already."""
    return x if x.dtype is dtype else convert(x, dtype, x._ctx, None)


def as_indices(name: str, x: Array) -> Array:
    """Return integers or bools in the dtype of indices. An empty list has no dtype to object to."""
    if x.dtype.kind not in "biu" and x.size != 0:
        raise TypeError(f"{name}() needs integers, not {x.dtype}. Cast them with xp.astype.")
    return cast(x, index_dtype(x))


def as_values(name: str, values: ArrayLike, target: Array) -> Array:
    """Return what is to be put into an array, in its dtype and on its device."""
    if type(values) in SCALARS or isinstance(values, (list, tuple, range)):
        if type(values) in SCALARS:
            return xp.full((), values, target.dtype, device=target.device)
        values = xp.asarray(values, target.dtype, device=target.device)
    return cast(together(name, target, values)[1], target.dtype)


def flat(x: Array) -> Array:
    """Return the elements along one axis."""
    return x if x.ndim == 1 else xp.reshape(x, (-1,))


def along(x: Array, axis: int, part: Any) -> Array:
    """Index one axis, which is counted from the front."""
    return x[(*[ALL] * axis, part)] if axis else x[part]


def lying_along(line: Array, axis: int, ndim: int) -> Array:
    """Shape a vector so that it broadcasts along one of so many axes."""
    return line[(ALL, *[None] * (ndim - axis - 1))]


def counting(count: int, beside: Array, dtype: DType | None = None) -> Array:
    """Return the numbers below `count` on an array's device."""
    return xp.arange(count, dtype=dtype, device=beside.device)


def first_true(mask: Array, count: int) -> Array:
    """Return `nonzero` of a vector with a known number of true elements, which needs no wait."""
    return xp.searchsorted(xp.cumulative_sum(mask), counting(count, mask), "right")


def from_parts(real: Array, imag: Array) -> Array:
    """Return the complex array that has these parts, which have one shape and dtype."""
    (real, imag), ctx = gather("complex", (real, imag))
    dtype = complex_of(real.dtype)
    return finish(ctx.ops.from_parts(real._native, imag._native, ctx.natives[dtype]), ctx, dtype)


def can_check(x: Array) -> bool:
    """Return whether Python can look at the values without a wait, a computation or a broken record."""
    ctx = x._ctx
    return ctx.on_host and ctx.below is None and not ctx.recorder() and ctx.ops.has_values(x._native)


def require(
    x: Array, holds: Callable[[Array], Any], problem: str, error: type[Exception] = ValueError
) -> Array:
    """Return `x`, unless something fails to hold for all of it. A lazy result raises when it is computed.

    Where the check would cost a wait, it is left out unless the caller insists.
    """
    if not (x._ctx.checks_values or must_wait(x._ctx)):
        return x
    verdict = holds(x)
    (x, verdict), ctx = gather("require", (x, verdict if verdict.shape == x.shape else xp.all(verdict)))
    return wrap(checked(ctx, x._native, verdict._native, error, problem), ctx, same_kind(x))


def on_host(values: Any) -> np.ndarray[Any, Any]:
    """Return values that decide a shape. An array on an accelerator is waited for."""
    if isinstance(values, (np.ndarray, np.generic, range, *SCALARS)):
        return np.asarray(values)
    if isinstance(values, (list, tuple)):
        return np.asarray([x if type(x) in SCALARS else on_host(x) for x in values])
    return read_values(as_array(values))


def default_dtype_on(device: Any) -> tuple[DType, DType]:
    """Return the widest real floating dtype of a `device=` argument, and the policy there."""
    defaults = context_for(device).defaults
    return defaults.widest, defaults.floating()


def combine_at(x: Array, indices: Sequence[Array], values: Array, how: str) -> None:
    """Fold values into `x` by an elementwise primitive. See the primitive of this name."""
    if x._link:
        write_through(x, lambda plain: combine_at(plain, indices, values, how))
        return
    (target, values, *key), ctx = gather(f"{how}.at", (x, values, *indices))
    places = [within_bounds(ctx, i._native, length) for i, length in zip(key, x.shape, strict=False)]
    store(x, ctx.ops.combine_at(target._native, places, values._native, how), ctx)


def windows(x: Array, width: int, axis: int) -> Array:
    """Return every run of `width` elements along an axis, in a new last axis. It is a read-only view."""
    ctx = x._ctx
    return viewed(x, ctx.ops.windows(x._native, width, axis), Windows, (width, axis), ctx.ignores_read_only)


def constant(x: Array) -> Array:
    """Return the same values, through which no gradient passes. They must not be written to."""
    return wrap(x._ctx.ops.stop_gradient(x._native), x._ctx)


def is_differentiated(x: Array) -> bool:
    """Return whether a derivative may be taken through an array: by anyxp, or by a library that traces it."""
    ctx = x._ctx
    can_trace = ctx.traced_loop is not None or not ctx.is_lazy  # any other never has values
    return ctx.ops.tracks_gradient(x._native) or (can_trace and not ctx.ops.has_values(x._native))


def squared_size(x: Array) -> Array:
    """Return `abs(x) ** 2`, in a form that has its second derivative at 0."""
    return xp.square(x.real) + xp.square(x.imag) if x.dtype.kind == "c" else xp.square(x)


def without_slope(x: Array) -> Array:
    """Return zeros for finite values, whose derivative is NaN: to be added where one cannot be known."""
    return xp.sqrt(squared_size(x - constant(x)))


def quietly() -> AbstractContextManager[Any]:
    """Return a block in which NumPy gives no floating-point warning."""
    return nullcontext() if is_tracing() else np.errstate(all="ignore")
