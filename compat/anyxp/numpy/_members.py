"""The attributes and methods that this namespace's arrays have from `ndarray`."""

from __future__ import annotations

import functools
import operator
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec, get_device

from .._core.array import Array
from .._core.lengths import shape_of
from .._core.moves import convert
from .._core.placement import context_of
from .._core.reading import check_constant
from .._rules.dtypes import NUMPY
from .._rules.unsupported import unsupported
from . import _conversion, _differences, _memory
from ._array import DeviceArray, present
from ._callers import Owner, is_called_by_a_package, owner
from ._dispatch import dispatch
from ._host import copy_of, readable, values_of
from ._indexing import FlatIterator
from ._routine import Routine

_LIKE_FUNCTIONS = """all any argmax argmin argpartition argsort choose cumprod cumsum diagonal dot max mean
min nonzero prod put repeat round searchsorted squeeze std sum swapaxes take trace var""".split()
_LIKE_ARRAYS = "compress conj conjugate copy fill flatten ravel reshape transpose".split()
_WRITING = ("fill", "put", "sort", "partition", "setfield")
_VIEWS = ("diagonal", "squeeze", "swapaxes", "ravel", "reshape", "transpose", "view", "astype")
_ON_THE_HOST = ["tobytes", "tofile"]
if hasattr(np.empty(0), "tostring"):  # before NumPy 2.3
    _ON_THE_HOST.append("tostring")
_FOR_PACKAGES = ("copy", "astype", "flatten", "ravel", "reshape", "view")
"""A package calls these to get an array for its compiled code, so it gets an ndarray."""


def _view(x: Array, *args: Any, **options: Any) -> Array:
    for one in (*args, *options.values()):
        is_class = isinstance(one, type) and issubclass(one, np.ndarray)
        if not (one is np.ndarray if is_class else np.dtype(one) == NUMPY[x.dtype]):
            raise unsupported("anyxp has no view in another dtype or class.")
    return x[...]


def _partition(x: Array, kth: Any, axis: int = -1, kind: str = "introselect", order: Any = None) -> None:
    partition: Any = _differences.on_device("partition")
    x[...] = partition(x, kth, axis, kind, order)


def _conj(x: Array) -> Array:
    return x.conj() if x.dtype.kind == "c" else x


def _fill(x: Array, value: Any) -> None:
    x.fill(value if type(value) is Array else np.array(value, NUMPY[x.dtype]).tolist())


_OWN: dict[str, Callable[..., Any] | None] = {
    "astype": _conversion.astype, "clip": _differences.clip, "view": _view, "sort": Array.sort,
    "partition": _partition, "conj": _conj, "conjugate": _conj, "fill": _fill,
    **dict.fromkeys(("byteswap", "getfield", "setfield", *_ON_THE_HOST)),
}  # fmt: skip


def _is_swapping_in_place(args: Any, options: Any) -> Any:
    return args[1] if len(args) > 1 else options.get("inplace")


def _method(name: str, on_device: Callable[..., Any] | None) -> Callable[..., Any]:
    routine = Routine(
        name,
        lambda x, /, *args, **options: getattr(x, name)(*args, **options),
        on_device,
        writes_first=_is_swapping_in_place if name == "byteswap" else name in _WRITING,
        indexes_first=name == "take",
        gives_views=name in _VIEWS,
        is_hosts=name in _ON_THE_HOST,
        may_warn=name in ("sum", "prod", "cumsum", "cumprod", "mean", "var", "std", "dot"),
        parameters_of=(getattr(np.ndarray, name), on_device),
    )

    def method(*args: Any, **options: Any) -> Any:
        return dispatch(routine, args, options)

    def method_for_packages(x: DeviceArray, /, *args: Any, **options: Any) -> Any:
        if owner(sys._getframe(1)) is Owner.PACKAGE and not x._array._ctx.is_traced:
            return getattr(readable(x), name)(*args, **options)
        return dispatch(routine, (x, *args), options)

    chosen = method_for_packages if name in _FOR_PACKAGES else method
    return functools.update_wrapper(chosen, getattr(np.ndarray, name), updated=())


def _attribute(name: str) -> Callable[[Any], Any]:
    routine = Routine(name, operator.attrgetter(name), vars(Array)[name].fget, gives_views=True)
    return lambda x: dispatch(routine, (x,), {})


def _part(name: str) -> property:
    """For `real` and `imag`, which can be assigned to."""
    routine = Routine(
        name, lambda x, v: setattr(x, name, v), lambda x, v: setattr(x, name, v), writes_first=True
    )
    return property(_attribute(name), lambda x, values: dispatch(routine, (x, values), {}))


class Members(DeviceArray):
    __slots__ = ()

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype of the elements."""
        array = self._array
        return NUMPY[array._ctx.dtypes[array._native.dtype]]

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(shape_of(self._array._native))

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._array.shape = shape  # type: ignore[misc]
        self._shared = None

    ndim = property(lambda x: x._array._native.ndim)
    size = property(lambda x: x._array.size)
    itemsize = property(lambda x: x._array.itemsize)
    nbytes = property(lambda x: x._array.nbytes)
    T, mT = property(_attribute("T")), property(_attribute("mT"))
    real, imag = _part("real"), _part("imag")
    flat = property(FlatIterator, lambda x, values: x.flat.__setitem__(slice(None), values))
    flags, strides, base = property(_memory.Flags), property(_memory.strides), property(_memory.base_of)
    data = property(lambda x: readable(x).data)
    ctypes = property(lambda x: _memory.raw(x, "ctypes"))

    @property
    def device(self) -> Any:
        """Where the array lives. A package that was written for NumPy reads it on the CPU."""
        return "cpu" if is_called_by_a_package() else self._array.device

    @property
    def native(self) -> Any:
        """The library's own array, without a copy."""
        return self._array.native

    def to_device(self, device: DeviceSpec, /, *, stream: object = None) -> Any:
        """Return the array on another device, where "cpu" gives an ndarray."""
        if stream is not None:
            raise ValueError("to_device() takes no stream. Make the stream current in its library instead.")
        array = self._array
        moved = convert(array, None, context_of(get_device("numpy" if device == "cpu" else device)), None)
        return self if moved is array else present(moved)

    def item(self, *place: Any) -> Any:
        """Return one element as a Python scalar."""
        check_constant(self._array, "item")
        return self._array.item(*place)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return values_of(self).tolist()

    def dump(self, file: Any) -> None:
        """Pickle the array to a file, as NumPy's."""
        copy_of(self).dump(file)

    def dumps(self) -> bytes:
        """Return the array's pickle, which is NumPy's."""
        return pickle.dumps(self, 2)

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Take another shape in place, cut short or filled up with zeros."""
        if _memory.base_of(self) is not None and np.prod(shape) != self.size:
            raise ValueError("cannot resize this array: it does not own its data")
        self._array.resize(*shape)
        self._shared = None

    def setflags(self, write: bool | None = None, align: bool | None = None, uic: bool | None = None) -> None:
        """Lock the array against writes, or unlock it."""
        if align is False or uic:
            raise ValueError("an array on a device is always aligned, and never a temporary copy.")
        if write is not None:
            _memory.set_writeable(self, bool(write))


def methods() -> dict[str, Any]:
    """Return those that are one call of `dispatch`."""
    ways = {name: _differences.on_device(name) for name in _LIKE_FUNCTIONS}
    ways |= {name: getattr(Array, name) for name in _LIKE_ARRAYS} | _OWN
    return {name: _method(name, on_device) for name, on_device in ways.items()}
