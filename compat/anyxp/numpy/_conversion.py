"""`array`, `asarray` and their like, which decide where a program's data lives."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, is_scalar
from .._core.context import Context
from .._core.operands import gather
from .._core.placement import context_of
from .._rules import dtypes as dt
from .._rules.dtypes import NUMPY, SCALAR_TYPES, DType
from .._rules.unsupported import unsupported
from ._callers import caller_level
from ._operands import NUMERIC, placed


def numeric(spec: Any) -> DType:
    """Return the dtype that NumPy reads from a `dtype=` argument, if a device can have it."""
    native = np.dtype(spec)
    if native not in NUMERIC:
        raise unsupported(f"no device has dtype {native}.")
    return NUMERIC[native]


def _leaves(x: Any, found: list[Any]) -> list[Any]:
    if isinstance(x, (list, tuple)):
        for part in x:
            _leaves(part, found)
    else:
        found.append(x)
    return found


def as_data(x: Any, near: Context, dtype: DType | None = None) -> Array:
    """Return Python data, which may hold `Array`s, as a new array of the dtype that NumPy gives it."""
    leaves = _leaves(x, [])
    arrays = [leaf for leaf in leaves if type(leaf) is Array]
    if not arrays:
        made: Array = placed(np.array(x, None if dtype is None else NUMPY[dtype]), context_of(near.device))
        return made
    if dtype is None:
        others = {type(leaf) for leaf in leaves} - {Array}
        if not others <= {*SCALAR_TYPES, range}:
            raise unsupported("an element is no number.")
        kinds = {NUMPY[array.dtype] for array in arrays} | {
            np.dtype(int if c is range else c) for c in others
        }
        dtype = numeric(np.result_type(*kinds))
        if dtype is dt.float64 and all(map(is_scalar, arrays)):  # as for the scalars that they stand for
            dtype = near.defaults.floating()
    return xp.asarray(x, dtype)


def as_array(x: Any, *beside: Any) -> Array:
    """Return an argument as the array that NumPy makes of it, on the device of the others."""
    if type(x) is Array:
        return x
    return as_data(
        x, gather("asarray", [leaf for leaf in _leaves((x, beside), []) if type(leaf) is Array])[1]
    )


def without_imaginary_part(x: Any, dtype: DType) -> Any:
    """Return an array that is to be cast. From complex to real, NumPy warns and takes the real part."""
    if type(x) is not Array or x.dtype.kind != "c" or dtype.kind not in "iuf":
        return x
    text = "Casting complex values to real discards the imaginary part"
    warnings.warn(text, np.exceptions.ComplexWarning, stacklevel=caller_level())
    return x.real


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Array:
    """NumPy's `array`, for an `Array` or for data that holds one."""
    if copy is not None and type(copy) is not bool:
        raise unsupported("anyxp takes only True, False and None for copy=.")
    wanted = None if dtype is None else numeric(dtype)
    if type(object) is not Array:
        if copy is False:
            raise ValueError("a list cannot become an array without a copy. Leave out copy=False.")
        x, copy = as_data(object, context_near(object), wanted), None
    elif wanted is not None and copy is not False:
        x = without_imaginary_part(object, wanted)
        copy = copy if x is object else True
    else:
        x = object
    x = xp.asarray(x, wanted, None if order == "K" else order, copy=copy)
    return x[(*[None] * (ndmin - x.ndim), ...)] if ndmin > x.ndim else x


def context_near(data: Any) -> Context:
    """Return the context of the `Array`s in nested sequences."""
    return gather("array", [leaf for leaf in _leaves(data, []) if type(leaf) is Array])[1]


def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Array:
    """NumPy's `asarray`."""
    return array(a, dtype, copy=copy, order=order or "K")


def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    """NumPy's `ascontiguousarray`."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> Array:
    """NumPy's `asfortranarray`."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def astype(
    x: Array, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
) -> Array:
    """NumPy's `ndarray.astype`."""
    wanted = numeric(dtype)
    if casting == "same_value":
        raise unsupported('anyxp has no casting="same_value".')
    dt.check_casting("astype", x.dtype, wanted, casting)
    real = without_imaginary_part(x, wanted)
    return real.astype(wanted, order, copy=bool(copy) or real is not x)  # type: ignore[no-any-return]
