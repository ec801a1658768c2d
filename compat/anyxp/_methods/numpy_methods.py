"""The methods and attributes that `Array` has from NumPy's `ndarray`."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import index
from types import FunctionType
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec

from .. import _numpy
from .. import _standard as xp
from .._core.array import PLAIN, Array, ArrayLike, is_scalar, with_buffer
from .._core.emulated import current
from .._core.operands import as_result
from .._core.orders import as_order, copied_in, in_order
from .._core.python_data import check_unlabelled
from .._core.substitutes import substituted
from .._rules.dtypes import DTypeLike, as_dtype, check_casting
from .._rules.shapes import as_shape, one_axis
from .._standard.sorting import check_sorting


def _same(function: Callable[..., Any]) -> Any:
    """Return a twin of a function to be a method, which saves the time of a second call."""
    twin = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__, twin.__doc__ = function.__kwdefaults__, function.__doc__
    twin.__annotations__ = function.__annotations__
    return twin


def _one_or_several(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


def set_shape(x: Array, shape: Any) -> None:
    """Give an array another shape in place. Its views keep theirs."""
    with_buffer(x)
    try:
        reshaped = xp.reshape(x, shape, copy=False)
    except ValueError:
        xp.reshape(x, shape)  # which says so if the shape is at fault
        raise AttributeError("this view cannot take that shape in place. Use x = x.reshape(shape).") from None
    x._native, x._link = (reshaped._native, reshaped._link) if x._link else (current(reshaped._native), PLAIN)


class NumpyMethods(Array):
    __slots__ = ()

    def __init__(self, shape: Any = None, dtype: DTypeLike = None, *, order: str | None = None) -> None:
        """Make an array whose values are not set, as `numpy.ndarray` does."""
        if not isinstance(shape, (int, tuple, np.integer)) and (shape is None or dtype is None):
            raise TypeError("Array() takes a shape, as xp.empty does. For values use xp.asarray.")
        made = xp.empty(index(shape) if isinstance(shape, np.integer) else shape, dtype, order or "C")
        self._native, self._ctx, self._link = made._native, made._ctx, made._link

    @property
    def T(self) -> Array:
        """The array with its axes in reverse order."""
        return xp.matrix_transpose(self) if self._native.ndim == 2 else xp.permute_dims(self)

    @property
    def real(self) -> Array:
        """The real part, as a view."""
        return xp.real(self)

    @real.setter
    def real(self, values: ArrayLike) -> None:
        xp.real(self)[...] = values

    @property
    def imag(self) -> Array:
        """The imaginary part, as a view."""
        return xp.imag(self)

    @imag.setter
    def imag(self, values: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(
                f"an array of {self.dtype} has no imaginary part to set. Cast it to a complex dtype."
            )
        xp.imag(self)[...] = values

    @property
    def flat(self) -> Any:
        """The elements in the order of rows, to iterate over, index or assign to."""
        return _numpy.iteration.Flat(self)

    @flat.setter
    def flat(self, values: ArrayLike) -> None:
        _numpy.iteration.Flat(self)[:] = values

    all = _same(xp.all)
    any = _same(xp.any)
    argmax = _same(xp.argmax)
    argmin = _same(xp.argmin)
    argsort = _same(xp.argsort)
    max = _same(xp.max)
    mean = _same(xp.mean)
    min = _same(xp.min)
    nonzero = _same(xp.nonzero)
    prod = _same(xp.prod)
    repeat = _same(xp.repeat)
    round = _same(xp.round)
    searchsorted = _same(xp.searchsorted)
    squeeze = _same(xp.squeeze)
    std = _same(xp.std)
    sum = _same(xp.sum)
    take = _same(xp.take)
    var = _same(xp.var)

    def astype(
        self,
        dtype: DTypeLike,
        order: str | None = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        device: DeviceSpec = None,
    ) -> Array:
        """Cast to another dtype, as `xp.astype` does."""
        if casting != "unsafe":
            check_casting("astype", self.dtype, as_dtype(dtype), casting)
        result = xp.astype(self, dtype, copy=copy, device=device)
        return result if order == "K" else in_order(result, order)

    def clip(
        self,
        min: ArrayLike | None = None,
        max: ArrayLike | None = None,
        out: ArrayLike | None = None,
        **options: Any,
    ) -> Array:
        """Like `xp.clip`."""
        return xp.clip(self, min, max, out, **options)

    def conj(self) -> Array:
        """Return the complex conjugate, in the same dtype."""
        return xp.conj(self) if self.dtype.kind != "b" else self.copy("K")

    def conjugate(self) -> Array:
        """Like `conj`."""
        return self.conj()

    def copy(self, order: str | None = "C") -> Array:
        """Return a new array with the same values, dtype and device."""
        return copied_in(self, order if order == "C" else as_order(order))

    def flatten(self, order: str | None = "C") -> Array:
        """Return a copy of the elements along one axis."""
        return xp.reshape(self, (-1,), copy=True) if order == "C" else self.ravel(order).copy()

    def reshape(self, *shape: Any, order: str | None = "C", copy: bool | None = None) -> Array:
        """Give the elements another shape, written as one tuple or as several integers."""
        return xp.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        """Reorder the axes, given as one tuple or as several integers, by default into the reverse order."""
        return xp.permute_dims(self, _one_or_several(axes) if axes else None)

    def argpartition(
        self, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
    ) -> Array:
        """Like `xp.argpartition`."""
        return _numpy.sorting.argpartition(self, kth, axis, kind, order)

    def choose(self, choices: Any, out: ArrayLike | None = None, mode: str = "raise") -> Array:
        """Like `xp.choose`."""
        return _numpy.selection.choose(self, choices, out, mode)

    def compress(self, condition: ArrayLike, axis: int | None = None, out: ArrayLike | None = None) -> Array:
        """Like `xp.compress`."""
        return _numpy.selection.compress(condition, self, axis, out)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None
    ) -> Array:
        """Like `xp.cumprod`."""
        return _numpy.calculus.cumprod(self, axis, dtype, out)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike = None, out: ArrayLike | None = None) -> Array:
        """Like `xp.cumsum`."""
        return _numpy.calculus.cumsum(self, axis, dtype, out)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """Like `xp.diagonal`."""
        return _numpy.selection.diagonal(self, offset, axis1, axis2)

    def dot(self, b: ArrayLike, out: ArrayLike | None = None) -> Array:
        """Like `xp.dot`."""
        return _numpy.products.dot(self, b, out)

    def ravel(self, order: str | None = "C") -> Array:
        """Like `xp.ravel`."""
        return _numpy.shapes.ravel(self, order)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """Like `xp.swapaxes`."""
        return _numpy.shapes.swapaxes(self, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
    ) -> Array:
        """Like `xp.trace`."""
        return _numpy.selection.trace(self, offset, axis1, axis2, dtype, out)

    # In place

    def fill(self, value: ArrayLike) -> None:
        """Write one value to every element."""
        if getattr(value, "ndim", 0) or isinstance(value, (list, tuple)):
            raise ValueError("fill() takes one number. To write several, use x[...] = values.")
        self[...] = value

    def partition(
        self, kth: ArrayLike, axis: int = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """Partition an axis in place, as `xp.partition` does."""
        self[...] = _numpy.sorting.partition(self, kth, index(axis), kind, order)

    def put(self, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
        """Like `xp.put`."""
        _numpy.assignment.put(self, indices, values, mode)

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        descending: bool = False,
        stable: bool | None = True,
    ) -> None:
        """Sort an axis in place."""
        check_sorting(kind, order)
        axis = one_axis(axis, self.ndim)
        if self._link or descending or substituted("sort", self, axis, stable is not False) is not None:
            self[...] = xp.sort(self, axis, descending=descending, stable=stable)

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """Take another shape in place, cut short or filled up with zeros.

        If the size changes, the array gets new memory, and earlier views no longer follow it.
        """
        lengths = as_shape(_one_or_several(shape)) if shape else self.shape
        count = math.prod(lengths)
        if self._link:
            raise ValueError("a view cannot be resized. Use x = xp.resize(x, shape), or copy it first.")
        order = "F" if _numpy.shapes.isfortran(self) else "C"
        values = xp.reshape(self, -1, order)
        if count != len(values):
            values = xp.concat([values[:count], xp.zeros_like(values, shape=max(count - len(values), 0))])
        self._native, self._link = current(xp.reshape(values, lengths, order)._native), PLAIN


def as_scalar(dtype: Any, value: ArrayLike = 0, /) -> Array:
    """Convert to this dtype, as in `xp.float32(1.5)`. A number gives a 0-d array that acts as a scalar."""
    check_unlabelled(value)
    x = xp.asarray(value, dtype)
    return x if x.ndim else as_result(x.copy() if x is value else x)


def is_scalar_of(dtype: Any, value: object, /) -> bool:
    """Implement `isinstance(value, xp.float32)`, which holds for a scalar of that dtype, ours or NumPy's."""
    if type(value) is Array:
        return is_scalar(value) and value.dtype is dtype
    return hasattr(dtype, "dtype") and isinstance(value, dtype.dtype.type)
