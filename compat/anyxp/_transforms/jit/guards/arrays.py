"""Arrays from outside. An `Array` is an input of the record. A library's own counts by its contents."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import numpy as np

from anyxp_devices import backend_of_type

from ...._core.adoption import adopt
from ...._core.array import Array, with_buffer
from ...._core.interpreters import run_under
from ...._core.moves import download
from ...._core.placement import context_of
from ..keys import SIGNATURES, Unrecordable, is_array, signature
from ..source import Source

MOST_BYTES = 2**26
"""Of the libraries' own arrays, on which code may have computed unseen."""


class Found(NamedTuple):
    """An array from outside, before the function could change it."""

    place: int
    """Among the things that the guards find."""
    name: str
    thing: Any
    array: Array | None
    """It is None for an ndarray that anyxp cannot wrap as it is."""
    native: Any


def found(place: int, name: str, thing: Any) -> Found:
    """Return what is to be known of an array."""
    if type(thing) is Array:
        return Found(place, name, thing, thing, with_buffer(thing))
    return Found(place, name, thing, adopt(thing) if is_array(thing) else None, thing)


def signature_if_any(x: Array) -> Any:
    """Return all that a record depends on of an `Array`, or None for one that another transform follows."""
    if x._link:  # which is told by its identity, and by its base
        return x.shape
    try:
        return signature(x)
    except Unrecordable:
        return None


def signature_test(source: Source, x: str, expected: Any) -> str:
    """Return the condition that `signature_if_any` gives what is expected. It is quick for most arrays."""
    test = f"{source.call(signature_if_any, x)} == {source.constant(expected)}"
    if not expected or expected[0] not in SIGNATURES or any(expected[2:]):
        return test
    is_plain = f"{x}._ctx is {source.constant(expected[0])} and not {x}._link and {x}._native.ndim"
    own = source.call(SIGNATURES[expected[0]], f"{x}._native")
    return f"({is_plain} and {own} == {source.constant(expected[1])}) or {test}"


def base_of(x: Any) -> Array:
    """Return the base of a view that anyxp emulates."""
    return x._link.base  # type: ignore[no-any-return]


def _can_change(native: Any) -> bool:
    return context_of(backend_of_type(type(native)).device_of(native)).has_views  # type: ignore[union-attr]


def compared_bytes(native: Any) -> int:
    """Return the size of what `contents` copies."""
    return int(getattr(native, "nbytes", 0)) if _can_change(native) else 0


def why_not_compared(native: Any, total: int) -> str | None:
    """Return why a library's own array cannot count by its contents, if it cannot."""
    remedy = "Pass it as an argument, or wrap it once with xp.asarray"
    if isinstance(native, np.ndarray):
        if type(native) not in (np.ndarray, np.memmap) or native.dtype.hasobject:
            return f"a {type(native).__name__} of {native.dtype}, which cannot be compared"
    elif _can_change(native):
        try:
            array: Any = adopt(native)
            signature(array)
        except (TypeError, Unrecordable):
            return "which is more than its values, or is followed by its library's autograd"
        if not array._ctx.on_host or array.dtype.name == "bfloat16":
            return f"whose contents on {array.device} cannot be compared. {remedy}"
    if total > MOST_BYTES:
        return (
            f"and so more than {MOST_BYTES // 2**20} MiB of native arrays would have to be compared. {remedy}"
        )
    return None


class _Same:
    """Equals what stands for the same object, which it does not keep alive."""

    def __init__(self, thing: Any) -> None:
        self._ref = weakref.ref(thing)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and self._ref() is other._ref() is not None

    __hash__ = None  # type: ignore[assignment]


def contents(native: Any) -> Any:
    """Return all that can be read of a library's own array."""
    if isinstance(native, np.ndarray):
        is_plain = not native.dtype.hasobject and native.nbytes <= MOST_BYTES
        return (
            native.shape,
            native.strides,
            native.dtype,
            native.flags.writeable,
            is_plain and native.tobytes(),
        )
    if not _can_change(native):
        return _Same(native)
    if why_not_compared(native, compared_bytes(native)) is not None:
        return None
    array: Any = adopt(native)
    return signature(array), run_under(None, download, array).tobytes()
