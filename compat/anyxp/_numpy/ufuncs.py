"""Elementwise functions as NumPy's ufuncs: with their options, and for two operands with their methods."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, cast

from .._core.array import Array, ArrayLike
from .._rules.dtypes import DTypeLike
from .._rules.shapes import Axes
from .._standard import elementwise
from .._standard.outputs import with_options
from . import ufunc_methods


class UnaryFunction(Protocol):
    """An elementwise function of one operand."""

    def __call__(self, x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array: ...


class BinaryFunction(Protocol):
    """An elementwise function of two operands."""

    def __call__(
        self, x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any
    ) -> Array: ...
    def reduce(
        self,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: ArrayLike | None = None
    ) -> Array: ...
    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Array: ...
    def at(self, a: ArrayLike, indices: Any, b: ArrayLike, /) -> None: ...
    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike = None,
        out: ArrayLike | None = None,
    ) -> Array: ...


def _with_methods(function: Callable[..., Array]) -> BinaryFunction:
    """It stays a plain function, because a call of an object's `__call__` takes twice as long."""
    name = function.__name__
    has_ranges = name in ("add", "multiply", "maximum", "minimum")
    for method in ("reduce", "accumulate", "outer", "at", *["reduceat"] * has_ranges):
        bound = partial(getattr(ufunc_methods, method), function)
        bound.__doc__ = bound.func.__doc__
        setattr(function, method, bound)
    vars(function)["identity"] = ufunc_methods.IDENTITIES.get(name)
    return cast(BinaryFunction, function)


def _named_as(plain: Callable[..., Array], function: Callable[..., Array]) -> Callable[..., Array]:
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(function, attribute, getattr(plain, attribute))
    return function


def unary_ufunc(plain: Callable[[Any], Array]) -> UnaryFunction:
    """Give a composite of one operand the options of an elementwise function."""

    def function(x: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
        if out is None and not options:
            return plain(x)
        return with_options(plain.__name__, plain, (x,), out, **options)

    return _named_as(plain, function)


def binary_ufunc(plain: Callable[[Any, Any], Array]) -> BinaryFunction:
    """Give a composite of two operands the options and the methods of an elementwise function."""

    def function(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
        if out is None and not options:
            return plain(x1, x2)
        return with_options(plain.__name__, plain, (x1, x2), out, **options)

    return _with_methods(_named_as(plain, function))


add = _with_methods(elementwise.add)
atan2 = _with_methods(elementwise.atan2)
bitwise_and = _with_methods(elementwise.bitwise_and)
bitwise_left_shift = _with_methods(elementwise.bitwise_left_shift)
bitwise_or = _with_methods(elementwise.bitwise_or)
bitwise_right_shift = _with_methods(elementwise.bitwise_right_shift)
bitwise_xor = _with_methods(elementwise.bitwise_xor)
copysign = _with_methods(elementwise.copysign)
divide = _with_methods(elementwise.divide)
equal = _with_methods(elementwise.equal)
floor_divide = _with_methods(elementwise.floor_divide)
greater = _with_methods(elementwise.greater)
greater_equal = _with_methods(elementwise.greater_equal)
hypot = _with_methods(elementwise.hypot)
less = _with_methods(elementwise.less)
less_equal = _with_methods(elementwise.less_equal)
logaddexp = _with_methods(elementwise.logaddexp)
logical_and = _with_methods(elementwise.logical_and)
logical_or = _with_methods(elementwise.logical_or)
logical_xor = _with_methods(elementwise.logical_xor)
maximum = _with_methods(elementwise.maximum)
minimum = _with_methods(elementwise.minimum)
multiply = _with_methods(elementwise.multiply)
nextafter = _with_methods(elementwise.nextafter)
not_equal = _with_methods(elementwise.not_equal)
pow = _with_methods(elementwise.pow)
remainder = _with_methods(elementwise.remainder)
subtract = _with_methods(elementwise.subtract)
