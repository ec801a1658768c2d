"""NumPy's functions that call the user's. None may fall back once it has, so these call the namespace."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array
from .._core.proxies import unproxied
from .._numpy import functional
from ._array import DeviceArray, around, is_in_transform, present
from ._dispatch import dispatch
from ._operands import mapped, survey
from ._routine import Routine
from ._table import of_function


def _numpy(name: str, *args: Any, **options: Any) -> Any:
    return dispatch(of_function(name, getattr(np, name)), args, options)


def _is_ours(x: Any) -> bool:
    return isinstance(x, (DeviceArray, Array)) or (is_in_transform() and type(x) is np.ndarray)


def _proxy(x: Any) -> Any:
    return x if isinstance(x, DeviceArray) else around(x) if type(x) is Array else _numpy("copy", x)


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `apply_along_axis`."""
    if not _is_ours(arr) or 0 in arr.shape:
        return np.apply_along_axis(func1d, axis, arr, *args, **kwargs)
    axis = np.lib.array_utils.normalize_axis_index(axis, arr.ndim)
    lines = _numpy("moveaxis", _proxy(arr), axis, -1)
    others = lines.shape[:-1]
    results = [func1d(lines[(*place, ...)], *args, **kwargs) for place in np.ndindex(others)]
    first = results[0] if hasattr(results[0], "dtype") else _numpy("asarray", results[0])
    stacked = _numpy("asarray", results, first.dtype)
    new = range(len(others), len(others) + first.ndim)
    return _numpy("moveaxis", stacked.reshape(others + first.shape), new, range(axis, axis + len(new)))


def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Any:
    """NumPy's `apply_over_axes`."""
    if not _is_ours(a):
        return np.apply_over_axes(func, a, axes)
    x = _proxy(a)
    for axis in np.atleast_1d(axes).tolist():
        axis = axis + x.ndim if axis < 0 else axis
        result = func(x, axis)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        x = result if result.ndim == x.ndim else _numpy("expand_dims", result, axis)
    return x


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    """NumPy's `piecewise`. NumPy itself says which piece each element gets, if there are no plain masks."""
    if not _is_ours(x):
        return np.piecewise(x, condlist, funclist, *args, **kw)
    x = _proxy(x)
    masks = list(condlist) if isinstance(condlist, (list, tuple)) else [condlist]
    if not x.ndim or not masks or any(getattr(mask, "shape", None) != x.shape for mask in masks):
        return dispatch(_PIECEWISE_IN_NUMPY, (x, condlist, funclist, *args), kw)
    masks = [mask.astype(bool, copy=False) for mask in masks]
    if len(funclist) == len(masks) + 1:
        masks.append(~_numpy("any", _numpy("stack", masks), 0))
    if len(funclist) != len(masks):
        raise ValueError(f"with {len(masks)} condition(s), as many functions are expected, or one more")
    result = _numpy("zeros_like", x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := x[mask]).size:
            result[mask] = piece(values, *args, **kw)
    return result


_PIECEWISE_IN_NUMPY = Routine("piecewise", np.piecewise, positions={})


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = None, like: Any = None, **kwargs: Any
) -> Any:
    """NumPy's `fromfunction`."""
    dtype = _numpy("zeros", 0).dtype if dtype is None else dtype
    grid = _numpy("indices", shape, dtype)
    return function(*(grid if like is None else _numpy("asarray", grid, like=like)), **kwargs)


class _IsAlsoNumpys(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(np.vectorize if cls is vectorize else cls, instance)


class vectorize(np.vectorize, metaclass=_IsAlsoNumpys):
    """NumPy's `vectorize`. Its loop is Python's, so it runs on the host, unless a transform must see it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        found: list[Array] = []
        survey((*args, *kwargs.values()), found)
        if not any(x._ctx.is_traced for x in found):
            return dispatch(Routine("vectorize", super().__call__, positions={}), args, kwargs)
        traced = functional.vectorize(
            self._on_arrays, self.otypes, excluded=self.excluded, signature=self.signature
        )
        return mapped(present, traced(*map(unproxied, args), **{k: unproxied(x) for k, x in kwargs.items()}))

    def _on_arrays(self, *args: Any, **kwargs: Any) -> Any:
        shown = functools.partial(mapped, lambda x: around(x) if type(x) is Array else x)
        return mapped(unproxied, self.pyfunc(*shown(args), **{k: shown(x) for k, x in kwargs.items()}))
