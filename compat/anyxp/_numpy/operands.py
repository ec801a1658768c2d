"""Bringing the operands of a composite to one device and dtype, so that it touches no native array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, ArrayLike, wrap
from .._core.moves import convert
from .._core.operands import SCALARS, as_array, finish, gather, promote_operands
from .._core.placement import context_for
from .._core.python_data import as_native
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.promotion import complex_of, floating_dtypes, promote
from .._rules.unsupported import unsupported


def known(x: ArrayLike) -> Array:
    """Return an array whose lengths are all known. A lazy one may have to compute for that."""
    if type(x) is not Array:
        x = as_array(x)
    ctx = x._ctx
    is_unknown = ctx.is_lazy and any(n != n for n in x._native.shape)  # which reads no length
    return wrap(ctx.ops.with_known_shape(x._native), ctx) if is_unknown else x


def as_arrays(name: str, *operands: Any) -> list[Any]:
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
    return cast(as_arrays(name, target, values)[1], target.dtype)


def from_parts(real: Array, imag: Array) -> Array:
    """Return the complex array that has these parts, which have one shape and dtype."""
    (real, imag), ctx = gather("complex", (real, imag))
    dtype = complex_of(real.dtype)
    return finish(ctx.ops.from_parts(real._native, imag._native, ctx.natives[dtype]), ctx, dtype)


def default_dtype_on(device: Any) -> tuple[DType, DType]:
    """Return the widest real floating dtype of a `device=` argument, and the policy there."""
    defaults = context_for(device).defaults
    return defaults.widest, defaults.floating()
