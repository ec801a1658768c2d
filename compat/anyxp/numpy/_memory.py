"""The members and functions that are about memory: flags, strides, bases, and views of the bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.array import Array
from .._core.orders import is_contiguous
from .._core.view_ops import Locked
from .._core.views import View, strides_of, viewed
from .._numpy import logic
from .._numpy.overlap import within
from .._runtime.layout import layout
from ._array import DeviceArray, NDArray, around, source_of
from ._fallback import note_fallback
from ._host import readable, shared

_SPELLINGS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "O": "owndata", "A": "aligned"}
_SHOWN = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")


def base_of(x: DeviceArray) -> DeviceArray | None:
    """Return the array whose memory a view uses."""
    source = x._source
    return (
        source
        if source is not None and (not x._array.size or logic.may_share_memory(x._array, source._array))
        else None
    )


def strides(x: DeviceArray) -> tuple[int, ...]:
    """Return the bytes from one element to the next, on each axis."""
    array = x._array
    return tuple([int(step * array.itemsize) for step in strides_of(array)])


def is_writeable(x: Array) -> bool:
    """Return whether a write would be taken."""
    if isinstance(x._link, View):
        return not any(step.read_only for step in x._link.steps()) and is_writeable(x._link.base)
    return not x._ctx.has_views or x._ctx.ops.is_writeable(x._native)


def set_writeable(x: DeviceArray, is_wanted: bool) -> None:
    """Lock an array against writes, or unlock it. As in NumPy, the views that exist are not affected."""
    array = x._array
    if is_wanted == is_writeable(array):
        return
    if not is_wanted:
        x._array = viewed(array, array._ctx.ops.getitem(array._native, (...,)), Locked, array, is_copy=True)
    elif isinstance(array._link, View) and type(last := array._link.chain[1]) is Locked:
        x._array = last.argument
    else:
        raise ValueError("cannot set WRITEABLE flag to True of this array")


class Flags:
    """`x.flags`."""

    __slots__ = ("_of",)
    aligned, writebackifcopy = True, False

    def __init__(self, of: DeviceArray) -> None:
        self._of = of

    c_contiguous = contiguous = property(lambda self: is_contiguous(self._of._array, "C"))
    f_contiguous = fortran = property(lambda self: is_contiguous(self._of._array, "F"))
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)
    carray = property(lambda self: self.c_contiguous and self.writeable)
    farray = property(lambda self: self.fnc and self.writeable)
    owndata = property(lambda self: base_of(self._of) is None)
    writeable = behaved = property(
        lambda self: is_writeable(self._of._array), lambda self, value: set_writeable(self._of, bool(value))
    )

    def __getitem__(self, key: str) -> Any:
        if not hasattr(self, name := _SPELLINGS.get(key, key.lower())):
            raise KeyError("Unknown flag")
        return getattr(self, name)

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _SPELLINGS.get(key, key.lower()), value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _SHOWN)


def raw(x: DeviceArray, name: str) -> Any:
    """Return a member of `ndarray` that gives the memory away, through which C code could write."""
    memory = shared(x)
    if memory is None:
        problem = f"an array on {x._array.device} has no {name}, because its memory is not the host's."
        raise AttributeError(f'{problem} Copy it there, with x.to_device("cpu").', obj=None)
    return getattr(memory, name)


def _overlap(function: Any, strict: Any, a: Any, b: Any, *args: Any, **options: Any) -> bool:
    ours = [x for x in (a, b) if isinstance(x, (DeviceArray, Array))]
    if len(ours) == 2:
        return bool(strict(a, b, *args, **options))
    if not ours:
        return bool(function(a, b, *args, **options))
    memory = shared(ours[0]) if isinstance(ours[0], DeviceArray) else None
    other = b if ours[0] is a else a
    if memory is not None:
        return bool(function(memory, other, *args, **options))
    # A package may ask whether it has a copy to write to. A read-only one is none.
    return function is np.may_share_memory and isinstance(other, np.ndarray) and not other.flags.writeable


def shares_memory(a: Any, b: Any, /, *args: Any, **options: Any) -> bool:
    """NumPy's `shares_memory`."""
    return _overlap(np.shares_memory, logic.shares_memory, a, b, *args, **options)


def may_share_memory(a: Any, b: Any, /, *args: Any, **options: Any) -> bool:
    """NumPy's `may_share_memory`."""
    return _overlap(np.may_share_memory, logic.may_share_memory, a, b, *args, **options)


def as_strided(x: Any, *args: Any, **options: Any) -> Any:
    """NumPy's `as_strided`. Its result may reach all of the base's memory, so all of that is fetched."""
    if not isinstance(x, DeviceArray):
        return np.lib.stride_tricks.as_strided(x, *args, **options)
    note_fallback("as_strided", "anyxp has no such function.")
    if (memory := shared(x)) is not None:
        return np.lib.stride_tricks.as_strided(memory, *args, **options)
    link = x._array._link
    base = around(link.base) if isinstance(link, View) else x if base_of(x) is None else source_of(x)
    whole = readable(base)
    result = np.lib.stride_tricks.as_strided(_within(x, base, whole), *args, **options)
    (low, high), (start, end) = map(np.lib.array_utils.byte_bounds, (result, whole))
    if result.size and not start <= low <= high <= end:
        raise ValueError(
            "as_strided() would reach beyond the array's memory. Check the shape and the strides."
        )
    return result


def _within(x: DeviceArray, base: DeviceArray, whole: NDArray) -> NDArray:
    """Return the view of a copy of the base that is laid out as `x` is."""
    array = x._array
    if whole.strides != strides(base) and whole.size > 1:
        raise ValueError(f"as_strided() cannot copy this memory from {array.device}. Pass x.copy().")
    if x is base or array._link:
        view: NDArray = within(array, whole)
        return view
    offset = (layout(array).offset - layout(base._array).offset) * array.itemsize
    return np.ndarray(array.shape, array.dtype.dtype, whole.ravel("K"), offset, strides(x))
