"""The arguments of a call under `jit`: its arrays, and a key for all else that a record depends on."""

from __future__ import annotations

from typing import Any

from anyxp_devices import backend_of_type

from .._backends.engines import frozen
from .._core.array import SCALAR, Array
from .._core.context import Context, current
from .._core.operands import as_array
from .._core.proxies import Proxy
from .surroundings import IMMUTABLE
from .trees import CONTAINERS


class Unrecordable(Exception):
    """This call must run plainly, and no warning is due: another transform or autograd is at work."""


SIGNATURES: dict[Context, Any] = {}


def signature_on(ctx: Context) -> Any:
    """Return the function that describes a context's arrays, and keep it in `SIGNATURES`."""
    return SIGNATURES.setdefault(ctx, ctx.engine().signature if ctx.below is None else lambda native: None)


def signature(x: Array) -> Any:
    """Return all of an array that a record depends on."""
    native = current(x._native) if x._link else x._native
    found = (SIGNATURES.get(x._ctx) or signature_on(x._ctx))(native)
    if found is None:
        raise Unrecordable
    return x._ctx, found, x._link is SCALAR and not native.ndim


class _Same:
    """Stands for an object that has no hash, by its identity."""

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and other.thing is self.thing


NATIVE, PROXY = "native", "proxy"


def describe(x: Any, key: list[Any], arrays: list[Array]) -> None:
    """Add an argument's part of the key, and its arrays, wrapped."""
    cls = type(x)
    if cls is Array:
        key.append(signature(x))
        arrays.append(x)
    elif isinstance(x, Proxy):
        arrays.append(x._array)
        key += PROXY, signature(arrays[-1])
    elif isinstance(x, CONTAINERS):
        key += cls, frozen(list(x)) if isinstance(x, dict) else len(x)
        for part in x.values() if isinstance(x, dict) else x:
            if type(part) is Array:
                key.append(signature(part))
                arrays.append(part)
            else:
                describe(part, key, arrays)
    elif isinstance(x, IMMUTABLE):
        key.append(frozen(x))
    elif backend_of_type(cls) is not None:
        arrays.append(as_array(x))
        key += NATIVE, signature(arrays[-1])
    elif isinstance(x, (set, bytearray)):
        key += cls, frozenset(map(frozen, x)) if isinstance(x, set) else bytes(x)
    else:
        key += cls, _by_value(x)


def _by_value(x: Any) -> Any:
    """The text tells 2 from 2.0 within a frozen dataclass."""
    try:
        hash(x)
    except TypeError:
        return _Same(x)
    return x, repr(x) if hasattr(x, "__dataclass_fields__") or isinstance(x, frozenset) else None
