"""Comparing whole arrays, and asking what they hold."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.adoption import adopt
from .._core.array import Array, ArrayLike, is_scalar
from .._core.operands import as_array, as_result, gather
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.promotion import promote
from .._rules.shapes import broadcast_shapes
from .operands import as_arrays
from .overlap import overlap


@replaceable
def _isclose(a: Array, b: Array, rtol: Any, atol: Any, equal_nan: bool) -> Array:
    is_close: Array = ((abs(a - b) <= atol + rtol * abs(b)) & xp.isfinite(b)) | (a == b)
    return is_close | (xp.isnan(a) & xp.isnan(b)) if equal_nan else is_close


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Return where `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.

    Beside zero only `atol` counts, so lower it to compare tiny numbers.

    >>> xp.isclose([1.000001, 1.1, 1e-9], [1.0, 1.0, 0.0]).tolist()
    [True, False, True]
    """
    (a, b, rtol, atol), ctx = gather("isclose", (a, b, rtol, atol))
    dtypes, numbers = (
        [x.dtype for x in (a, b) if type(x) is Array],
        [x for x in (a, b) if type(x) is not Array],
    )
    work = dt.widened(promote(dtypes, [0.0, *numbers], ctx.defaults.under(None))[0])  # whatever the policy
    a, b = (
        x.astype(work, copy=False) if type(x) is Array else xp.full((), x, work, device=ctx.device)
        for x in (a, b)
    )
    return as_result(_isclose(a, b, rtol, atol, bool(equal_nan)))


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds everywhere, as a Python bool.

    >>> xp.allclose([0.1 + 0.2, xp.nan], [0.3, xp.nan], equal_nan=True)
    True
    """
    return bool(xp.all(isclose(a, b, rtol, atol, equal_nan)))


def _all_equal(a: Array, b: Array, equal_nan: bool) -> bool:
    if {a.dtype.kind, b.dtype.kind} == {"i", "u"} and dt.uint64 in (a.dtype, b.dtype):  # no dtype holds both
        signed = a if a.dtype.kind == "i" else b
        return bool(xp.all((a.astype(dt.uint64) == b.astype(dt.uint64)) & (signed >= 0)))
    return bool(xp.all((a == b) | (xp.isnan(a) & xp.isnan(b))) if equal_nan else _are_equal(a, b))


@replaceable
def _are_equal(a: Array, b: Array) -> Array:
    return xp.all(a == b)


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Return whether two arrays have the same shape and elements, as a Python bool.

    >>> xp.array_equal([1, 2], [1.0, 2.0]), xp.array_equal([1, 2], [[1, 2]])
    (True, False)
    """
    if a1 is None or a2 is None:
        return a1 is a2
    a, b = as_arrays("array_equal", a1, a2)
    return a.shape == b.shape and _all_equal(a, b, equal_nan)


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Return whether two arrays broadcast, and then have the same elements, as a Python bool."""
    a, b = as_arrays("array_equiv", a1, a2)
    try:
        broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return False
    return _all_equal(a, b, False)


def iscomplex(x: ArrayLike) -> Array:
    """Return whether each element has an imaginary part other than zero."""
    x = as_array(x)
    return x.imag != 0 if x.dtype.kind == "c" else as_result(xp.zeros_like(x, dt.bool))


def isreal(x: ArrayLike) -> Array:
    """Return whether each element's imaginary part is zero."""
    x = as_array(x)
    return x.imag == 0 if x.dtype.kind == "c" else as_result(xp.ones_like(x, dt.bool))


def iscomplexobj(x: Any) -> bool:
    """Return whether the dtype is complex, whatever the values."""
    array = x if type(x) is Array else adopt(x)
    if array is not None:
        return array.dtype.kind == "c"
    return any(map(iscomplexobj, x)) if isinstance(x, (list, tuple)) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Return whether the dtype is not complex."""
    return not iscomplexobj(x)


def isscalar(element: Any) -> bool:
    """Return whether this is a scalar: Python's, NumPy's, or a 0-d `Array` in the place of one."""
    return is_scalar(element) if type(element) is Array else np.isscalar(element)


def iterable(y: Any) -> bool:
    """Return whether this can be iterated over."""
    return y.ndim > 0 if type(y) is Array else bool(np.iterable(y))


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int | None = -1) -> bool:
    """Return whether two arrays have an element in common, so that a write to one shows in the other."""
    first, second = (x if type(x) is Array else adopt(x) for x in (a, b))
    return (
        first is not None
        and second is not None
        and overlap(first, second, -1 if max_work is None else max_work)
    )


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int | None = 0) -> bool:
    """Like `shares_memory`, but true whenever the ranges of memory overlap, which is quick to tell."""
    try:
        return shares_memory(a, b, max_work or 0)
    except np.exceptions.TooHardError:
        return True
