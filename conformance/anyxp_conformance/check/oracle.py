"""The expected result: array-api-strict's, except where that departs from the standard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import anyxp as xp

from .calls import Call

Oracle: TypeAlias = Callable[[Call], Any]
"""It returns the expected result of a call, or raises if there is none."""

_DTYPE_NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
)


def read(result: Any, namespace: Any) -> Any:
    """Return a result as NumPy arrays, dtypes and Python values, in tuples."""
    if hasattr(result, "bits"):
        fields = ("bits", "max", "min", *(("eps", "smallest_normal") if hasattr(result, "eps") else ()))
        return tuple(np.asarray(getattr(result, name)).item() for name in fields)
    if isinstance(result, tuple | list):
        return tuple(read(part, namespace) for part in result)
    if type(result) in (bool, int, float, complex):
        return result
    if isinstance(result, np.ndarray | np.generic):
        return np.asarray(result)
    if not hasattr(result, "__dlpack__") or isinstance(result, type):
        return np.dtype(next(name for name in _DTYPE_NAMES if result == getattr(namespace, name)))
    on_host = result.__dlpack_device__()[0] == 1
    return np.array(np.from_dlpack(result) if on_host else np.from_dlpack(result, device="cpu"))


def on_numpy(call: Call) -> Any:
    """Return anyxp's own result on NumPy. This is the oracle for a machine without array-api-strict."""
    with xp.using_device("numpy"):
        return read(call.make(xp), xp)


def expected(call: Call) -> Any:
    """Return what the standard asks of a call. Raise if it does not define one."""
    import array_api_strict as strict

    result = read(call.make(strict), strict)
    name, args = call.name.strip("_"), call.args
    if name in ("floor_divide", "floordiv", "ifloordiv") and result.dtype.kind == "f":
        x1, x2 = (np.asarray(arg, result.dtype) for arg in args)
        return np.where(np.isinf(x1) | np.isinf(x2), x1 / x2, result)
    if name in ("pow", "ipow") and result.dtype.kind == "f":  # NumPy takes a square root for 0.5
        x1, x2 = (np.asarray(arg, result.dtype) for arg in args)
        return np.where((x2 == 0.5) & ((x1 == 0) | np.isneginf(x1)), np.abs(x1), result)
    if name == "expm1" and result.dtype.kind == "c":
        return np.where(np.isfinite(args[0]), result, np.exp(args[0]) - 1)
    if name == "acosh" and result.dtype.kind == "c":  # which some builds of NumPy miss
        is_special = (args[0].real == 0) & np.isnan(args[0].imag)
        return np.where(is_special, result.dtype.type(complex(np.nan, np.pi / 2)), result)
    if name == "sign" and result.dtype.kind == "c":
        return np.where(np.isnan(args[0]), result.dtype.type(complex(np.nan, np.nan)), result)
    if name == "isin" and call.kwargs.get("invert"):  # which strict ignores
        return np.asarray(~np.isin(*args))
    return result
