"""Reading an array's values on the host: Python scalars and text."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._rules import dtypes as dt
from .array import Array, wrap
from .interpreters import running
from .moves import convert, download
from .transfer_counts import record


def read_item(x: Array) -> Any:
    """Return the only element as a Python scalar."""
    ctx = x._ctx
    if not ctx.on_host:
        record(ctx, "to_host", ctx.dtypes[x._native.dtype].itemsize)
    ops = ctx.ops if running else ctx.plain_ops
    return ops.item(x._native)


def check_constant(x: Array, reader: str) -> None:
    """Refuse to turn a value that is being differentiated into a number that Python computes with."""
    if x._ctx.is_traced and x._ctx.ops.tracks_gradient(x._native):
        raise TypeError(
            f"{reader}() would cut the gradient of a value that is being differentiated. Compute with "
            "anyxp's functions and arrays, or if that is intended pass xp.stop_gradient(x)."
        )


def read_truth(x: Array, /) -> bool:
    """Return the truth of an array of one element."""
    native = x._native
    if type(native) in x._ctx.scalar_types:
        return bool(native)
    if native.ndim and x.size not in (1, None):
        raise ValueError(f"the truth of an array of shape {x.shape} is ambiguous. Use xp.any or xp.all.")
    return bool(read_item(x))


def read_scalar(x: Array, target: str, kinds: str) -> Any:
    """Return the value of a 0-d array whose dtype is of one of these kinds."""
    if x._native.ndim:
        raise TypeError(
            f"{target}() needs a 0-d array, not one of shape {x.shape}. Index it, or use x.item()."
        )
    if x._ctx.dtypes[x._native.dtype].kind not in kinds:
        raise TypeError(f"{target}() does not take an array of {x.dtype}. Cast it, or take its real part.")
    if x._ctx.is_traced and target in ("float", "complex"):  # the others round, and so have no slope
        check_constant(x, target)
    return read_item(x)


def read_values(x: Array) -> np.ndarray[Any, Any]:
    """Return the values on the host, as float32 if NumPy lacks their dtype."""
    return download(x if x.dtype in dt.NUMPY else convert(x, dt.float32, x._ctx, None))


def _shown(x: Array) -> np.ndarray[Any, Any]:
    """Text cuts no gradient."""
    return read_values(x if not x._ctx.is_traced else wrap(x._ctx.ops.stop_gradient(x._native), x._ctx))


def describe(x: Array) -> str:
    """Implement `repr`."""
    if x._ctx.ops.has_values(x._native):
        text = np.array2string(_shown(x), separator=", ", prefix="Array(")
        shape = f", shape={x.shape}" if "..." in text or (x.size == 0 and x.ndim > 1) else ""
    else:
        text, shape = "...", f", shape={x.shape}"
    return f"Array({text}{shape}, dtype={x.dtype}, device='{x.device}')"


def as_text(x: Array) -> str:
    """Implement `str`: as NumPy prints the values, if they exist yet."""
    return str(_shown(x)) if x._ctx.ops.has_values(x._native) else describe(x)


def formatted(x: Array, spec: str) -> str:
    """Implement `format`: a 0-d array formats as its value, and any other element by element."""
    if not x.ndim:
        return format(read_item(x) if spec else str(_shown(x)), spec)
    if not spec:
        return as_text(x)
    formatter: Any = {"all": lambda value: format(value.item(), spec)}
    return np.array2string(_shown(x), separator=", ", formatter=formatter)
