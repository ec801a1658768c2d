"""Arrays in text files. The parsers and the writer are NumPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec

from .._core.array import Array
from .._core.context import context_for
from .._core.operands import as_array
from .._core.reading import read_values
from .._rules import dtypes as dt
from .._standard.creation import asarray, device_like


def _parsed(
    parser: Callable[..., Any], file: Any, dtype: Any, device: DeviceSpec, args: Any, options: Any
) -> Any:
    ctx = context_for(device_like(device, options.pop("like", None)))
    dtype = ctx.defaults.floating() if dtype is ... else dtype
    values = parser(file, dt.NUMPY.get(dtype, float) if type(dtype) is dt.DType else dtype, *args, **options)
    if type(values) is not np.ndarray or values.dtype.name not in dt.BY_NAME:
        return values
    return asarray(values, dtype if type(dtype) is dt.DType else None, device=ctx.device)


def loadtxt(fname: Any, dtype: Any = ..., *args: Any, device: DeviceSpec = None, **options: Any) -> Any:
    """Read a table of numbers onto a device, by default in the default dtype, with NumPy's options.

    Text and records, which no device holds, are given as NumPy's array.
    """
    return _parsed(np.loadtxt, fname, ... if dtype is None else dtype, device, args, options)


def genfromtxt(fname: Any, dtype: Any = ..., *args: Any, device: DeviceSpec = None, **options: Any) -> Any:
    """Like `loadtxt`, for a table with missing values. `dtype=None` lets the text decide."""
    return _parsed(np.genfromtxt, fname, dtype, device, args, options)


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write a vector or a matrix as text, with NumPy's options."""
    has_arrays = type(X) is not np.ndarray and (
        not isinstance(X, (list, tuple)) or any(type(row) is Array for row in X)
    )
    np.savetxt(fname, read_values(as_array(X)) if has_arrays else X, *args, **options)
