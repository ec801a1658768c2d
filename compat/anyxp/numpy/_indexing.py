"""Indexing, assignment and iteration of this namespace's arrays."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from .._core.array import Array, new
from .._core.interpreters import running, stack
from .._core.keys import getitem
from .._core.lengths import shape_of
from .._core.writes import setitem
from .._numpy.iteration import Flat
from .._rules.dtypes import NUMPY, SCALAR_TYPES
from ._array import DeviceArray, present, source_of
from ._conversion import as_data, without_imaginary_part
from ._dispatch import dispatch
from ._host import shared
from ._routine import Routine
from ._watching import is_watched, needs_the_long_way

_INTEGERS = frozenset(cls for cls, kind in SCALAR_TYPES.items() if kind is int)
_BASIC = _INTEGERS | {slice, NoneType, EllipsisType}
_REALS = frozenset((float, np.float64, np.float32, int, bool, np.bool))
"""The scalars that anyxp assigns as NumPy does."""


def _assign(x: Any, key: Any, value: Any) -> None:
    own = x.base.dtype if type(x) is Flat else x.dtype
    near = x.base._ctx if type(x) is Flat else x._ctx
    if isinstance(value, np.generic):  # NumPy casts its scalars by rules of their own
        holder = np.empty((), NUMPY[own])
        holder[...] = value
        value = holder.item()
    elif type(value) is not Array and type(value) not in _REALS:
        value = as_data(value, near, own)
    x[key] = without_imaginary_part(value, own)


_GET = Routine("indexing", operator.getitem, getitem, indexes_first=True, positions={})
_SET = Routine("assignment", operator.setitem, _assign, writes_first=True, positions={})
_GET_FLAT = Routine("flat", lambda x, key: x.flat[key], lambda x, key: Flat(x)[key], indexes_first=True)
_SET_FLAT = Routine(
    "flat",
    lambda x, key, value: operator.setitem(x.flat, key, value),
    lambda x, key, value: _assign(Flat(x), key, value),
    writes_first=True,
)


def get(x: DeviceArray, key: Any, /) -> Any:
    """Implement `x[key]`."""
    cls = type(key)
    if cls is tuple:
        count = len(key)
        for part in key:
            if type(part) not in _INTEGERS:
                if type(part) not in _BASIC:
                    return dispatch(_GET, (x, key), {})
                count = -1
    elif cls in _INTEGERS:
        count = 1
    elif cls in _BASIC:
        count = -1
    else:
        return dispatch(_GET, (x, key), {})
    if is_watched and needs_the_long_way():
        return _as_view(dispatch(_GET, (x, key), {}), x)
    is_element = count == x._array._native.ndim
    if is_element and not (running and stack.top) and (memory := _memory(x)) is not None:
        return memory[key]
    result = getitem(x._array, key)
    if result._link or not (result._ctx.keeps_results and result._native.ndim):
        return _as_view(present(result), x)
    out = new(DeviceArray)
    out._array = result
    out._shared = None
    out._source = x if x._source is None else x._source
    return out


def _memory(x: DeviceArray) -> Any:
    """A library takes many times as long as NumPy to reach one element of the host's memory."""
    kept = x._shared
    if kept is not None and kept[0] is x._array._native:
        return kept[1]
    return shared(x) if x._array._ctx.on_host else None


def _as_view(result: Any, x: DeviceArray) -> Any:
    if isinstance(result, DeviceArray):
        result._source = source_of(x)
    return result


def put(x: DeviceArray, key: Any, value: Any, /) -> None:
    """Implement `x[key] = value`."""
    cls, kind = type(key), type(value)
    is_basic = _BASIC.issuperset(map(type, key)) if cls is tuple else cls in _BASIC
    if not is_basic or not (kind in _REALS or kind is DeviceArray):
        dispatch(_SET, (x, key, value), {})
    elif kind is DeviceArray:
        array, source = x._array, value._array
        is_usual = source._ctx is array._ctx and (
            source._native.dtype is array._native.dtype or source.dtype.kind != "c"
        )
        if is_usual and not (is_watched and needs_the_long_way()):
            setitem(array, key, source)
        else:
            dispatch(_SET, (x, key, value), {})
    elif is_watched and needs_the_long_way():
        dispatch(_SET, (x, key, value), {})
    elif (running and stack.top) or (memory := _memory(x)) is None:
        setitem(x._array, key, value)
    else:
        memory[key] = value


def length(x: DeviceArray) -> int:
    """Implement `len`."""
    try:
        return shape_of(x._array._native)[0]
    except IndexError:
        raise TypeError("len() of unsized object") from None


def iterate(x: DeviceArray) -> Iterator[Any]:
    """Implement `iter`. Each item is read when it is reached, so it shows the writes before that."""
    shape = shape_of(x._array._native)
    if not shape:
        raise TypeError("iteration over a 0-d array")
    if len(shape) == 1 and (memory := shared(x)) is not None:
        return iter(memory)
    return map(get, itertools.repeat(x), range(shape[0]))


class FlatIterator:
    """`x.flat`."""

    def __init__(self, base: Any) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return int(self.base.size)

    def __iter__(self) -> FlatIterator:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        place, self.index = self.coords, self.index + 1
        return self.base[place]

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element on each axis."""
        flat = Flat(self.base._array)
        flat.index = self.index
        return flat.coords if self.base.ndim else ()

    def __getitem__(self, key: Any) -> Any:
        return dispatch(_GET_FLAT, (self.base, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        dispatch(_SET_FLAT, (self.base, key, value), {})

    def copy(self) -> Any:
        """Return the elements as a new vector."""
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.ravel().__array__(dtype, copy)


def _comparing(name: str) -> Any:
    return lambda self, other: getattr(operator, name)(self.base.ravel(), other)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(FlatIterator, f"__{_name}__", _comparing(_name))
