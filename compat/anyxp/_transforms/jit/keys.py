"""The arguments of a call under `jit`: its arrays, and a key for all else that a record depends on."""

from __future__ import annotations

import datetime
import functools
import pickle
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from anyxp_devices import DEFAULT_DEVICE, Device, backend_of_type, get_default_device, resolved

from ..._backends.records import frozen
from ..._core.array import SCALAR, Array, is_read_by_copy
from ..._core.context import Context
from ..._core.emulated import current
from ..._core.operands import as_array
from ..._core.proxies import Proxy
from ..._rules.dtypes import SCALAR_TYPES, DType
from ..._rules.policy import POLICY
from ..._runtime.trees import CONTAINERS, Tree

Key = list[object]
_VALUES = frozenset(
    (
        *SCALAR_TYPES,
        *(str, bytes, range, type(None), type(...), type(NotImplemented), DType, Device, re.Pattern),
        *(np.str_, np.datetime64, np.timedelta64, datetime.date, datetime.timedelta),
        *{type(np.dtype(code)) for code in np.typecodes["All"]},
    )
)
"""The exact classes whose instances have no state but their value."""
_NUMPYS_SETTINGS = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
_NUMERIC = "?bBhHiIlLqQefdFD"


class Unrecordable(Exception):
    """This call must run plainly, and no warning is due: another transform or autograd is at work."""


def is_value(x: object) -> bool:
    """Return whether an object has no state but what `value_key` tells."""
    if type(x) is slice:
        return is_value(x.start) and is_value(x.stop) and is_value(x.step)
    if type(x) is datetime.datetime:
        return x.tzinfo is None or type(x.tzinfo) is datetime.timezone
    return type(x) in _VALUES and not (isinstance(x, np.dtype) and x.metadata is not None)


def value_key(x: Any) -> object:
    """Return what tells a value even from those that equal it, as `range(0)` does `range(2, 2)`."""
    if type(x) is slice:
        return slice, value_key(x.start), value_key(x.stop), value_key(x.step)
    if type(x) is range or type(x) is datetime.datetime or x != x:  # a NaN has a sign, and NaT a unit
        return type(x), pickle.dumps(x)
    return frozen(x)


SIGNATURES: dict[Context, Callable[[Any], Hashable]] = {}


def signature_on(ctx: Context) -> Callable[[Any], Hashable]:
    """Return the function that describes a context's arrays, and keep it in `SIGNATURES`."""
    return SIGNATURES.setdefault(
        ctx, (lambda native: None) if ctx.is_traced else ctx.backend.engine().signature
    )


def signature(x: Array) -> Hashable:
    """Return all of an array that a record depends on."""
    native, is_emulated = x._native, bool(x._link) and x._ctx.has_views
    if x._link:
        if is_read_by_copy(x):  # which would miss the writes to its base
            raise Unrecordable
        native = current(native)
    found = (SIGNATURES.get(x._ctx) or signature_on(x._ctx))(native)
    if found is None:
        raise Unrecordable
    return x._ctx, found, is_emulated, x._link is SCALAR and not native.ndim


def is_array(leaf: object) -> bool:
    """Return whether a leaf is an array, or a native one that can be wrapped with nothing copied or lost."""
    if isinstance(leaf, np.ndarray) and not isinstance(leaf, Proxy):
        dtype = leaf.dtype
        return type(leaf) in (np.ndarray, np.memmap) and dtype.char in _NUMERIC and dtype.isnative
    return isinstance(leaf, (Array, Proxy)) or backend_of_type(type(leaf)) is not None


NATIVE, PROXY = "native", "proxy"


def describe(x: Tree, key: Key, arrays: list[Array], objects: list[Tree]) -> None:
    """Add an argument's part of the key, its arrays, wrapped, and the objects that are left to the guards."""
    cls = type(x)
    if cls is Array:
        key.append(signature(x))
        arrays.append(x)
    elif is_value(x):
        key.append(value_key(x))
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
        describe_all(x.values() if is_dict else x, key, arrays, objects)
    elif is_array(x):
        arrays.append(as_array(x))
        key += NATIVE, signature(arrays[-1])
    else:
        key.append(cls)
        objects.append(x)


def describe_all(items: Iterable[Tree], key: Key, arrays: list[Array], objects: list[Tree]) -> None:
    """Do so for several, with a quicker way for the commonest."""
    for x in items:
        if type(x) is Array and not x._link and (native := x._native).ndim:
            ctx = x._ctx
            if (found := (SIGNATURES.get(ctx) or signature_on(ctx))(native)) is None:
                raise Unrecordable
            key += ctx, found
            arrays.append(x)
        elif type(x) is list or type(x) is tuple:
            key += type(x), len(x)
            describe_all(x, key, arrays, objects)
        else:
            describe(x, key, arrays, objects)


@functools.lru_cache(16)
def _errstate(settings: object) -> tuple[str, ...]:
    """NumPy replaces that object at each change, so the slow look-up is needed only for a new one."""
    return tuple(map(str, np.geterr().values()))


def settings() -> Key:
    """Return the part of a key that does not depend on the arguments."""
    is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
    device = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
    return [policy, device.name, _errstate(_NUMPYS_SETTINGS.get())]


def cache_key(args: tuple[Tree, ...], kwargs: dict[str, Tree]) -> tuple[Key, list[Array], list[Tree]]:
    """Return the key of a call, its arrays, and the other objects among its arguments."""
    key = settings()
    arrays: list[Array] = []
    objects: list[Tree] = []
    describe_all(args, key, arrays, objects)
    if kwargs:
        key.append("keywords")
        describe(kwargs, key, arrays, objects)
    count = len(arrays)
    if arrays[0] is arrays[1] if count == 2 else count > 2 and len({*map(id, arrays)}) < count:
        key.append(tuple([[*map(id, arrays)].index(id(x)) for x in arrays]))
    return key, arrays, objects
