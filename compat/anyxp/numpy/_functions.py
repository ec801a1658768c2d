"""What stands in this namespace for each of NumPy's public objects."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from anyxp_devices import Device

from .._core.array import Array
from .._core.interpreters import cannot_replay, running, stack
from .._core.placement import context_for
from . import _callbacks, _memory, _nditer, _queries, _quick, _watching
from ._array import DeviceArray, is_in_transform
from ._differences import on_device
from ._dispatch import dispatch
from ._entries import entry
from ._new_arrays import adopted, from_nothing, moved
from ._operands import ATOMS, FOREIGN, NDARRAY, NESTED, survey
from ._routine import Args, Options, Routine
from ._table import of_function, of_ufunc

_HOSTS = ATOMS - {Device} | {np.ndarray}
_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")
_CONVERTING = ("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray")
_OWN: dict[str, Callable[..., Any]] = {
    "apply_along_axis": _callbacks.apply_along_axis,
    "apply_over_axes": _callbacks.apply_over_axes,
    "fromfunction": _callbacks.fromfunction,
    "piecewise": _callbacks.piecewise,
    "may_share_memory": _memory.may_share_memory,
    "shares_memory": _memory.shares_memory,
    "lib.stride_tricks.as_strided": _memory.as_strided,
}
_CLASSES = {"vectorize": _callbacks.vectorize, "errstate": _watching.errstate, "nditer": _nditer.nditer}
_AS_THEY_ARE = ("test", "isfortran")


def dispatching(routine: Routine) -> Callable[..., Any]:
    """Return the function that makes a routine's calls."""
    in_numpy = routine.in_numpy

    def call(*args: Any, **options: Any) -> Any:
        if args and type(args[0]) is np.ndarray and not (running and stack.top):
            is_on_the_host = _HOSTS.issuperset(map(type, args))
            if is_on_the_host and (not options or _HOSTS.issuperset(map(type, options.values()))):
                return in_numpy(*args, **options)
        return dispatch(routine, args, options)

    return call


def _unless_placed(own: Callable[..., Any], general: Callable[..., Any]) -> Callable[..., Any]:
    """While NumPy is alone, `device=` can still name another device."""
    return lambda *args, **options: (general if "device" in options else own)(*args, **options)


def _converting(routine: Routine) -> Callable[..., Any]:
    """Unlike all other functions, these take a copy of an ndarray to the default device."""
    is_array, keeps_any = routine.name == "array", routine.name in ("asarray", "asanyarray")

    def convert(*args: Any, **options: Any) -> Any:
        a = args[0] if keeps_any and len(args) == 1 and not options else None
        if type(a) is np.ndarray or (type(a) is DeviceArray and a._array._native.ndim):
            return a
        found: list[Array] = []
        flags = survey(args[:1] or options.values(), found)
        if found or "device" in options or "like" in options:
            return dispatch(routine, args, options)
        if not flags & (NDARRAY | FOREIGN):
            return dispatch(routine, args, options) if flags else from_nothing(routine, args, options, None)
        if not (flags & NESTED or (is_array and options.get("copy", True))):
            return routine.in_numpy(*args, **options)
        return _copied(routine, args, options, flags)

    return convert


def _copied(routine: Routine, args: Args, options: Options, flags: int) -> Any:
    ctx = context_for(None)
    if not is_in_transform() or flags & FOREIGN:
        cannot_replay(f"{routine.name} reads an object that may change")
        return adopted(routine, routine.in_numpy(*args, **options), ctx)
    return moved(dispatch(routine, args, options), ctx)  # which a record repeats


@functools.cache
def _ufunc(ufunc: np.ufunc) -> Any:
    routine = of_ufunc(ufunc)
    quick = _quick.unary if ufunc.nin == 1 else _quick.binary_function
    function = entry(ufunc, quick(ufunc, routine))
    for name in _UFUNC_METHODS:
        setattr(function, name, entry(getattr(ufunc, name), dispatching(of_ufunc(ufunc, name))))
    return function


class Indexed:
    """Stands for `r_`, `c_`, `mgrid` or `ogrid`."""

    def __init__(self, name: str, own: Any) -> None:
        way = on_device(name) if name in ("r_", "c_") else None
        self._routine = Routine(name, own.__getitem__, way, makes_arrays=True, positions={})
        self.__doc__ = own.__doc__

    def __getitem__(self, key: Any) -> Any:
        return dispatch(self._routine, (key,), {})


def standing_for(path: str, own: Any) -> Any:
    """Return what this namespace has for NumPy's object at a path such as "sum" or "linalg.inv"."""
    if path in ("r_", "c_", "mgrid", "ogrid"):
        return Indexed(path, own)
    if isinstance(own, type) or not callable(own) or path.rpartition(".")[2] in _AS_THEY_ARE:
        return _CLASSES.get(path, own)
    if isinstance(own, np.ufunc):
        return _ufunc(own)
    if path == "seterr":
        return entry(own, _watching.seterr, _watching.seterr)
    if path in _queries.NEED_NO_VALUES:
        return entry(own, functools.partial(_queries.ask, own))
    if path in _OWN:
        return entry(own, _OWN[path])
    routine = of_function(path, own)
    general = _converting(routine) if path in _CONVERTING else dispatching(routine)
    takes_device = routine.places_result and path != "array"
    return entry(own, general, _unless_placed(own, general) if takes_device else None)
