"""The arguments of a call under `jit`: its arrays, and a key for all else that a record depends on."""

from __future__ import annotations

import datetime
import re
from typing import Any

import numpy as np

from anyxp_devices import Device, backend_of_type

from .._backends.engines import frozen
from .._core.array import SCALAR, Array, is_read_by_copy
from .._core.context import Context, current
from .._core.operands import as_array
from .._core.proxies import Proxy
from .._rules.dtypes import SCALAR_TYPES, DType
from .trees import CONTAINERS

VALUES = frozenset(
    (
        *SCALAR_TYPES,
        *(str, bytes, range, slice, type(None), type(...), type(NotImplemented), DType, Device, re.Pattern),
        *(np.str_, np.datetime64, np.timedelta64, datetime.date, datetime.datetime, datetime.timedelta),
        *{type(np.dtype(code)) for code in np.typecodes["All"]},
    )
)
"""The exact classes whose instances have no state but their value."""
_NUMERIC = "?bBhHiIlLqQefdFD"


class Unrecordable(Exception):
    """This call must run plainly, and no warning is due: another transform or autograd is at work."""


SIGNATURES: dict[Context, Any] = {}


def signature_on(ctx: Context) -> Any:
    """Return the function that describes a context's arrays, and keep it in `SIGNATURES`."""
    return SIGNATURES.setdefault(ctx, ctx.engine().signature if ctx.below is None else lambda native: None)


def signature(x: Array) -> Any:
    """Return all of an array that a record depends on."""
    native, is_tied = x._native, bool(x._link) and x._ctx.has_views
    if x._link:
        if is_read_by_copy(x):  # which would miss the writes to its base
            raise Unrecordable
        native = current(native)
    found = (SIGNATURES.get(x._ctx) or signature_on(x._ctx))(native)
    if found is None:
        raise Unrecordable
    return x._ctx, found, is_tied, x._link is SCALAR and not native.ndim


def is_array(leaf: Any) -> bool:
    """Return whether a leaf is an array, or a native one that can be wrapped with nothing copied or lost."""
    if isinstance(leaf, np.ndarray) and not isinstance(leaf, Proxy):
        dtype = leaf.dtype
        return type(leaf) in (np.ndarray, np.memmap) and dtype.char in _NUMERIC and dtype.isnative
    return isinstance(leaf, (Array, Proxy)) or backend_of_type(type(leaf)) is not None


NATIVE, PROXY = "native", "proxy"


def describe(x: Any, key: list[Any], arrays: list[Array], objects: list[Any]) -> None:
    """Add an argument's part of the key, its arrays, wrapped, and the objects that are left to the guards."""
    cls = type(x)
    if cls is Array:
        key.append(signature(x))
        arrays.append(x)
    elif cls in VALUES:
        key.append(frozen(x))
    elif issubclass(cls, Proxy):
        arrays.append(x._array)
        key += PROXY, signature(arrays[-1])
    elif issubclass(cls, CONTAINERS):
        is_dict = issubclass(cls, dict)
        key += cls, len(x)
        if cls not in CONTAINERS:  # what a subclass adds
            objects += cls, getattr(x, "__dict__", None), getattr(x, "default_factory", None)
        for part in x if is_dict else ():
            if type(part) is str:
                key.append(part)
            else:
                describe(part, key, arrays, objects)
        for part in x.values() if is_dict else x:
            if type(part) is Array:
                key.append(signature(part))
                arrays.append(part)
            else:
                describe(part, key, arrays, objects)
    elif is_array(x):
        arrays.append(as_array(x))
        key += NATIVE, signature(arrays[-1])
    else:
        key.append(cls)
        objects.append(x)
