"""The shared slow path: bring what a user passed to one device and one dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from anyxp_devices import DeviceMismatchError, backend_of_type

from . import _conversion
from ._array import Array, ArrayLike, new
from ._backends.base import Native
from ._context import Context, context_for
from ._dtypes import DType, cast_scalar
from ._promotion import promote

SCALARS = (float, int, bool, complex)


def is_operand(x: object) -> bool:
    """Return whether operators take `x`. For anything else, the other operand gets its turn."""
    return isinstance(x, (Array, *SCALARS, np.number, np.bool, list, tuple, range)) or (
        backend_of_type(type(x)) is not None
    )


def as_array(x: ArrayLike) -> Array:
    """Return the argument of a function of one array as an `Array`."""
    if type(x) is Array:
        return x
    array = _conversion.adopt(x)
    return _conversion.from_data(x, None, None) if array is None else array


def mismatch(name: str, first: Context, second: Context) -> DeviceMismatchError:
    """Return the error for operands on two devices."""
    target = first if second.device.backend == "numpy" else second
    return DeviceMismatchError(
        f"{name}() got arrays on {first.device} and {second.device}. "
        f'Move one with x.to_device("{target.device}"), or a native one with xp.asarray(x, device=...).'
    )


def gather(
    name: str, operands: Sequence[Any], optional: bool = False, home: Context | None = None
) -> tuple[list[Any], Context]:
    """Return each operand as an `Array` or a Python scalar, and the one device of them all.

    Python data has no device, so it goes to that of the arrays. With `optional`, None passes through.
    With `home`, that must be the device.
    """
    ctx = home
    found = list(operands)
    data = []
    for i, x in enumerate(found):
        if type(x) is not Array:
            if type(x) in SCALARS or (optional and x is None):
                continue
            if isinstance(x, (np.number, np.bool, *SCALARS)):
                found[i] = _conversion.python_scalar(x)
                continue
            x = _conversion.adopt(x)
            if x is None:
                data.append(i)
                continue
            found[i] = x
        if ctx is None:
            ctx = x._ctx
        elif x._ctx is not ctx:
            raise mismatch(name, ctx, x._ctx)
    for i in data:
        found[i] = _conversion.from_data(found[i], None, None, near=ctx)
        ctx = ctx or found[i]._ctx
        if found[i]._ctx is not ctx:
            raise mismatch(name, ctx, found[i]._ctx)
    return found, ctx or context_for(None)


def on_one_device(name: str, operands: Sequence[Any]) -> tuple[list[Array], Context]:
    """Like `gather`, for functions that need arrays: a scalar becomes a 0-d array of its own dtype."""
    found, ctx = gather(name, operands)
    return [
        x if type(x) is Array else _conversion.from_data(original, None, ctx)
        for x, original in zip(found, operands, strict=True)
    ], ctx


def promoted_dtypes(operands: Sequence[Any], ctx: Context) -> tuple[DType, DType]:
    """Return the dtype to compute in and that of the result, for what `gather` returned."""
    dtypes = [ctx.dtypes[x._native.dtype] for x in operands if type(x) is Array]
    return promote(dtypes, [x for x in operands if type(x) is not Array], ctx.defaults)


def as_native(x: Any, dtype: DType, ctx: Context) -> Native:
    """Return an `Array` or a Python scalar as a native array of this dtype."""
    if type(x) is Array:
        return ctx.cast(x._native, dtype)
    return ctx.ops.scalar(cast_scalar(x, dtype), ctx.native_dtype(dtype), ctx.place)


def promote_operands(name: str, operands: Sequence[Any]) -> tuple[list[Native], Context, DType]:
    """Return native arrays of one dtype, their context, and the dtype that the result must get."""
    first = operands[0]
    if type(first) is Array:
        ctx, dtype = first._ctx, first._native.dtype
        natives = []
        for x in operands:
            if type(x) is not Array or x._ctx is not ctx or x._native.dtype is not dtype:
                break
            natives.append(x._native)
        else:
            return natives, ctx, ctx.dtypes[dtype]
    found, ctx = gather(name, operands)
    work, result = promoted_dtypes(found, ctx)
    return [as_native(x, work, ctx) for x in found], ctx, result


def finish(native: Native, ctx: Context, dtype: DType) -> Array:
    """Wrap a result, casting it if it was computed in a wider dtype."""
    if ctx.dtypes[native.dtype] is not dtype:
        native = ctx.cast(native, dtype)
    out = new(Array)  # `wrap`, inlined
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    return out


def floating_dtypes(dtypes: Sequence[DType], ctx: Context) -> tuple[DType, DType]:
    """Return the dtype to compute in and that of the result, for a function whose result is floating."""
    return promote(dtypes, (0.0,), ctx.defaults)
