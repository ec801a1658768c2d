"""Data type functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec, backend_of_type

from .._core.adoption import adopt
from .._core.array import PLAIN, SCALAR, Array, ArrayLike, wrap
from .._core.interpreters import running
from .._core.moves import convert
from .._core.operands import SCALARS, as_array
from .._core.placement import context_for
from .._core.plans import promoted
from .._core.python_data import python_scalar
from .._rules import dtypes as dt
from .._rules.dtypes import SCALAR_TYPES, DType, DTypeLike, as_dtype
from .._rules.promotion import can_hold, complex_of, promote, real_of
from .._rules.results import FloatInfo, IntegerInfo


def _float_info(dtype: DType, fraction_bits: int, exponent_bits: int) -> FloatInfo[DType]:
    eps, top = 2.0**-fraction_bits, 2 ** (exponent_bits - 1) - 1
    greatest = (2 - eps) * 2.0**top
    return FloatInfo(8 * dtype.itemsize, eps, greatest, -greatest, 2.0 ** (1 - top), dtype)


_FLOAT_INFO = {
    dt.float16: _float_info(dt.float16, 10, 5),
    dt.bfloat16: _float_info(dt.bfloat16, 7, 8),
    dt.float32: _float_info(dt.float32, 23, 8),
    dt.float64: _float_info(dt.float64, 52, 11),
}


def _dtype_of(x: Any) -> DType:
    """Return a dtype, or the dtype of an array."""
    if type(x) is DType:
        return x
    if type(x) is Array:
        return x.dtype
    return as_dtype(x.dtype if isinstance(x, np.generic) or backend_of_type(type(x)) else x)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceSpec = None) -> Array:
    """Cast to a dtype, and move to a device. With `copy=False` it copies only if it must.

    A cast from complex to real is a `TypeError`, where NumPy warns. Take `real` first.

    >>> xp.astype(xp.asarray([1.9, -1.9]), xp.int32).tolist()
    [1, -1]
    """
    if type(x) is not Array:
        x = as_array(x)
    ctx = x._ctx
    if (
        device is None
        and copy
        and type(dtype) is DType
        and (native := ctx.by_name.get(dtype.name)) is not None
        and ctx.dtypes[x._native.dtype].kind != "c"
    ):
        ops = ctx.ops if running else ctx.plain_ops
        return wrap(ops.cast(x._native, native), ctx, SCALAR if x._link is SCALAR else PLAIN)
    ctx = ctx if device is None else context_for(device)
    return convert(x, ctx.dtype_of(dtype), ctx, copy or None)


def asfloat(x: ArrayLike, /) -> Array:
    """Cast to the default floating dtype, without a copy if it has it already. Complex stays complex.

    >>> xp.asfloat(xp.arange(3)).tolist()
    [0.0, 1.0, 2.0]
    """
    array = as_array(x)
    dtype = array._ctx.defaults.floating()
    return convert(array, complex_of(dtype) if array.dtype.kind == "c" else dtype, array._ctx, None)


def can_cast(from_: DTypeLike | ArrayLike, to: DTypeLike, casting: str = "safe") -> bool:
    """Return whether promotion leads from one dtype to another, on the array's device if one is given.

    `casting` can name another of NumPy's rules.

    >>> xp.can_cast(xp.int8, xp.int32), xp.can_cast(xp.float64, xp.float32)
    (True, False)
    """
    if dt.is_host_only(from_) or dt.is_host_only(to):
        return np.can_cast(from_.dtype if type(from_) is Array else from_, to, casting)  # type: ignore[arg-type]
    source, target = _dtype_of(from_), as_dtype(to)
    is_allowed = can_hold(source, target) if casting == "safe" else dt.allows(source, target, casting)
    return is_allowed and (type(from_) is not Array or target in from_._ctx.natives)


def finfo(dtype: DTypeLike | ArrayLike) -> FloatInfo[DType]:
    """Return the limits of a floating dtype, or of one component of a complex one.

    >>> float(xp.finfo(xp.float32).eps) == 2**-23
    True
    """
    dtype = _dtype_of(dtype)
    if dtype.kind not in "fc":
        raise ValueError(f"finfo() takes a floating dtype, not {dtype}. For integers use xp.iinfo.")
    return _FLOAT_INFO[real_of(dtype)]


def iinfo(int_type: DTypeLike | ArrayLike) -> IntegerInfo[DType]:
    """Return the limits of an integer dtype.

    >>> xp.iinfo(xp.int8).min, xp.iinfo(xp.int8).max
    (-128, 127)
    """
    dtype = _dtype_of(int_type)
    if dtype not in dt.RANGE:
        raise ValueError(f"iinfo() takes an integer dtype, not {dtype}. For floats use xp.finfo.")
    low, high = dt.RANGE[dtype]
    return IntegerInfo(8 * dtype.itemsize, high, low, dtype)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Return whether a dtype is of a kind such as "real floating", is a given dtype, or any of several.

    >>> xp.isdtype(xp.uint8, "integral"), xp.isdtype(xp.uint8, ("bool", "real floating"))
    (True, False)
    """
    own = dtype if type(dtype) is DType else as_dtype(dtype)
    if isinstance(kind, str) and kind in dt.KINDS:
        return own.kind in dt.KINDS[kind]
    if isinstance(kind, tuple):
        return any([isdtype(own, one) for one in kind])  # noqa: C419 (every kind is checked)
    if not isinstance(kind, str):
        return own is as_dtype(kind)
    raise ValueError(f"unknown kind of dtype {kind!r}. Use a dtype or one of: {', '.join(dt.KINDS)}.")


def result_type(*arrays_and_dtypes: DTypeLike | ArrayLike) -> DType:
    """Return the dtype that promotion gives for these arrays, dtypes and Python scalars.

    uint64 with a signed integer is a `TypeError`, where NumPy gives float64.

    >>> xp.result_type(xp.int8, xp.uint8).name, xp.result_type(xp.float32, 1.0).name
    ('int16', 'float32')
    """
    common = None
    for x in arrays_and_dtypes:
        dtype = x._ctx.dtypes[x._native.dtype] if type(x) is Array else x
        if type(dtype) is not DType or (dtype is not common and common is not None):
            return _promoted_type(arrays_and_dtypes)
        common = dtype
    if common is None:
        raise ValueError("result_type() needs at least one array or dtype.")
    return common


def _promoted_type(arrays_and_dtypes: tuple[Any, ...]) -> DType:
    ctx = None
    dtypes, scalars, numpy_scalars = [], [], []
    for x in arrays_and_dtypes:
        if isinstance(x, (np.number, np.bool)):
            numpy_scalars.append(x)
        elif isinstance(x, SCALARS):
            scalars.append(x)
        else:
            array = x if type(x) is Array else None if type(x) is DType else adopt(x)
            dtypes.append(as_dtype(x) if array is None else array.dtype)
            if ctx is None and array is not None:
                ctx = array._ctx
    defaults = (ctx or context_for(None)).defaults
    if not dtypes:
        return promote([as_dtype(x.dtype) for x in numpy_scalars], scalars, defaults)[1]
    if not numpy_scalars:
        return promote(dtypes, scalars, defaults)[1]
    classes = [type(x if type(x) in SCALAR_TYPES else python_scalar(x)) for x in (*scalars, *numpy_scalars)]
    return promoted([*dtypes, *classes], defaults)[1]
