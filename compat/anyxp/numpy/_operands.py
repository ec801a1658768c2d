"""Finding the arrays among a call's arguments, and bringing them to one device."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, EllipsisType, FunctionType, NoneType
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, Device, backend_of_type

from .._core.array import Array
from .._core.context import Context, common_context
from .._core.interpreters import running, stack
from .._core.moves import convert, upload
from .._core.operands import as_array
from .._rules.dtypes import NUMPY, SCALAR_TYPES, DType
from .._rules.unsupported import unsupported
from ._array import DeviceArray, NDArray, TracedScalar

ATOMS = frozenset(
    (
        *SCALAR_TYPES,
        NoneType,
        EllipsisType,
        slice,
        range,
        type,
        DType,
        Device,
        FunctionType,
        BuiltinFunctionType,
    )
)
"""The classes of arguments that hold no array, and that mean the same to NumPy and to anyxp."""
NUMERIC = {native: dtype for dtype, native in NUMPY.items()}
"""The dtypes that a device can have. Another byte order is not among them."""
_PROTOCOLS = (
    "__array_ufunc__",
    "__array_function__",
    "__array__",
    "__array_interface__",
    "__array_priority__",
)

# What `survey` finds, besides arrays on a device.
NDARRAY = 1
FOREIGN = 2
"""An array of another package, or of a subclass of `ndarray`. It keeps its own dispatch."""
MASKED = 4
OBJECT = 8
"""Anything that only NumPy understands."""
NESTED = 16
"""An array within a list or a tuple."""


def unwrapped(args: Iterable[Any]) -> tuple[list[Any] | None, Context | None]:
    """The quick way for the usual arguments: return them with `Array`s for proxies, and their one context.

    Return None for the arguments if anything else is among them.
    """
    given, ctx = [], None
    for x in args:
        cls = type(x)
        if cls is DeviceArray or cls is TracedScalar:
            x = x._array
            if x._ctx is not ctx:
                if ctx is not None:
                    return None, None
                ctx = x._ctx
        elif cls not in ATOMS:
            if cls is not tuple and cls is not list:
                return None, None
            if not ATOMS.issuperset(map(type, x)):
                parts, inner = unwrapped(x)
                if parts is None or not (inner is ctx or inner is None or ctx is None):
                    return None, None
                x, ctx = cls(parts), ctx or inner
        given.append(x)
    return given, ctx


def arrays_in(values: Iterable[Any]) -> list[Array]:
    """Return the arrays on a device among some arguments."""
    found: list[Array] = []
    survey(values, found)
    return found


def survey(values: Iterable[Any], found: list[Array]) -> int:
    """Add the arrays on a device to `found`, and return the flags for all else that is there."""
    flags = 0
    for x in values:
        cls = type(x)
        if cls in ATOMS:
            continue
        if cls is DeviceArray:
            found.append(x._array)
        elif cls is np.ndarray:
            flags |= NDARRAY
        elif cls is tuple or cls is list:
            if not ATOMS.issuperset(map(type, x)):
                flags |= _survey_nested(x, found)
        else:
            flags |= _survey_other(x, cls, found)
    return flags


def _survey_nested(values: Iterable[Any], found: list[Array]) -> int:
    count = len(found)
    flags = survey(values, found)
    return flags | NESTED if flags & NDARRAY or len(found) > count else flags


def _survey_other(x: Any, cls: type, found: list[Array]) -> int:
    if cls is str:
        return OBJECT if x.startswith(">") else 0  # a byte order, which anyxp's dtypes would drop
    if issubclass(cls, (DeviceArray, Array)):
        found.append(array := x if cls is Array else x._array)
        if array.dtype not in NUMPY:
            raise TypeError(f"NumPy has no {array.dtype}. Cast first, with anyxp.astype(x, anyxp.float32).")
        return 0
    if issubclass(cls, np.dtype):
        return 0 if x.isnative else OBJECT
    if issubclass(cls, (tuple, list)):
        return _survey_nested(x, found)
    if issubclass(cls, np.generic):
        return OBJECT
    if issubclass(cls, np.ndarray):
        return NDARRAY if cls is np.memmap else FOREIGN | MASKED * hasattr(cls, "mask")
    if any(hasattr(cls, name) for name in _PROTOCOLS):
        return FOREIGN
    return 0 if callable(x) or issubclass(cls, (int, float, complex)) else OBJECT


def home_of(name: str, found: list[Array]) -> Context:
    """Return the own context of the first array that is not NumPy's. Raise if there are two such devices."""
    ctx = found[0]._ctx
    for x in found:
        if x._ctx is not ctx and x._ctx.device is not ctx.device and x._ctx.device is not NUMPY_CPU:
            ctx = x._ctx if ctx.device is NUMPY_CPU else common_context(name, ctx, x._ctx)
    return ctx.plain


def mapped(function: Callable[[Any], Any], x: Any) -> Any:
    """Return an argument with what a function gives for each thing in it that may be an array."""
    cls = type(x)
    if cls in ATOMS:
        return x
    if not issubclass(cls, (tuple, list)):
        return function(x)
    if ATOMS.issuperset(map(type, x)):
        return x
    parts = [mapped(function, part) for part in x]
    return parts if issubclass(cls, list) else x._make(parts) if hasattr(cls, "_make") else tuple(parts)


def placed(x: Any, ctx: Context) -> Any:
    """Return an argument for anyxp's functions. Whatever is NumPy's in it follows to the device."""
    cls = type(x)
    if cls is DeviceArray:
        x = x._array
    elif cls in ATOMS or cls is str:
        return x
    elif cls is np.ndarray or cls is np.memmap:
        return _followed(x, ctx)
    elif issubclass(cls, (tuple, list)):
        return x if ATOMS.issuperset(map(type, x)) else mapped(lambda part: placed(part, ctx), x)
    elif issubclass(cls, DeviceArray):
        x = x._array
    elif cls is not Array:
        return x
    return x if x._ctx is ctx or x._ctx.device is not NUMPY_CPU else convert(x, None, ctx, None)


def _followed(x: NDArray, ctx: Context) -> Array:
    dtype = NUMERIC.get(x.dtype)
    if dtype is None and not x.dtype.isnative:
        raise unsupported(f"{ctx.device} has no other byte order.")
    if (running and stack.top) or dtype not in ctx.natives:  # a record must see where the values come from
        return convert(as_array(x), None, ctx, None)
    return upload(x, ctx)


def is_native(x: Any) -> bool:
    """Return whether something is the own array of a library other than NumPy, such as a tensor."""
    return not issubclass(type(x), np.ndarray) and backend_of_type(type(x)) is not None
