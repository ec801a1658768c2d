"""Helpers for the tests of code that uses anyxp."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import publish

from ._core.adoption import adopt
from ._core.array import Array, ArrayLike
from ._core.operands import as_array
from ._core.placement import context_for
from ._core.python_data import from_data
from ._core.reading import read_values
from ._core.transfer_counts import Transfers, count_transfers, uncounted
from ._rules import dtypes as dt
from ._standard.data_types import finfo

__all__ = [
    "Transfers", "assert_close", "assert_equal", "count_transfers", "assert_allclose", "assert_almost_equal",
    "assert_array_almost_equal", "assert_array_equal", "assert_array_less",
]  # fmt: skip

publish(__name__, Transfers, count_transfers)


def _dtype_for(numbers: Any, actual: dt.DType) -> dt.DType:
    """Return the dtype in which Python numbers are compared with an array."""
    try:
        own = from_data(numbers, None, context_for("numpy")).dtype
    except OverflowError:
        return actual if actual is dt.uint64 else dt.float64
    if own.kind not in "fc":
        return own
    if actual.kind in (own.kind, "c"):
        return actual
    return dt.complex128 if own.kind == "c" else dt.float64


def _read(actual: ArrayLike, expected: ArrayLike, check_dtype: bool) -> tuple[Any, Any, dt.DType]:
    """Compare dtypes and shapes, and return both arrays' values and the dtype."""
    __tracebackhide__ = True
    with uncounted():
        got = as_array(actual)
        wanted = expected if type(expected) is Array else adopt(expected)
        if wanted is None:  # Python numbers have no dtype of their own, but must not be truncated
            own = _dtype_for(expected, got.dtype)
            wanted = from_data(expected, own, got._ctx if own is got.dtype else context_for("numpy"))
        elif check_dtype and got.dtype is not wanted.dtype:
            raise AssertionError(f"dtypes differ: got {got.dtype}, expected {wanted.dtype}")
        ours, theirs = read_values(got), read_values(wanted)  # which settles a lazy array's shape
        if ours.shape != theirs.shape:
            raise AssertionError(f"shapes differ: got {ours.shape}, expected {theirs.shape}")
        inexact = [x.dtype for x in (got, wanted) if x.dtype.kind in "fc"]
        coarsest = max(inexact, key=lambda dtype: finfo(dtype).eps, default=got.dtype)
        return ours, theirs, coarsest


def _compare(got: Any, wanted: Any, rtol: float, atol: float, equal_nan: bool) -> None:
    __tracebackhide__ = True
    is_exact = got.dtype.kind in "biu" and wanted.dtype.kind in "biu"
    # Python integers and doubles, so that a difference neither wraps nor overflows.
    wide = object if is_exact else complex if "c" in (got.dtype.kind, wanted.dtype.kind) else float
    differs = np.asarray(got != wanted)
    a, b = got[differs].astype(wide), wanted[differs].astype(wide)
    with np.errstate(all="ignore"):
        if wide is complex:  # a part that is the same infinity in both says nothing about the other part
            for ours, theirs in ((a.real, b.real), (a.imag, b.imag)):
                same = np.isinf(ours) & (ours == theirs)
                ours[same] = theirs[same] = 0
        gap, size = np.abs(a - b).astype(float), np.abs(b).astype(float)
        wrong = ~((gap <= atol + rtol * size) & np.isfinite(gap))
        if equal_nan and not is_exact:
            wrong &= ~(np.isnan(a) & np.isnan(b))
        if not wrong.any():
            return
        worst = int(np.argmax(np.where(wrong, np.nan_to_num(gap, nan=np.inf), -1)))
        relative = gap[worst] / size[worst]
    where = tuple(np.argwhere(differs)[worst].tolist())
    raise AssertionError(
        f"{int(wrong.sum())} of {got.size} elements differ (rtol={rtol:.3g}, atol={atol:.3g}). "
        f"The worst is at index {where}: got {got[where]}, expected {wanted[where]}, "
        f"absolute difference {gap[worst]:.3g}, relative difference {relative:.3g}"
    )


def assert_close(
    actual: ArrayLike,
    expected: ArrayLike,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    check_dtype: bool = True,
) -> None:
    """Assert the same shape and dtype, and `abs(actual - expected) <= atol + rtol * abs(expected)`.

    The arrays may be on different devices. By default `rtol` is `eps ** (2/3)` and `atol` a tenth of
    that, where `eps` is that of the dtype. Integers and bools must be equal.

    >>> xp.testing.assert_close(xp.asarray([0.1 + 0.2], device="sim:0"), xp.asarray([0.3]))
    """
    __tracebackhide__ = True
    got, wanted, dtype = _read(actual, expected, check_dtype)
    default = finfo(dtype).eps ** (2 / 3) if dtype.kind in "fc" else 0.0
    _compare(
        got, wanted, default if rtol is None else rtol, default / 10 if atol is None else atol, equal_nan
    )


def assert_equal(actual: ArrayLike, expected: ArrayLike, *, check_dtype: bool = True) -> None:
    """Assert the same shape, dtype and values, on any devices. NaN equals NaN.

    Unlike NumPy's, it fails on another dtype, unless `check_dtype=False`.

    >>> xp.testing.assert_equal(xp.arange(2), xp.asarray([0.0, 1.0]), check_dtype=False)
    """
    __tracebackhide__ = True
    got, wanted, _ = _read(actual, expected, check_dtype)
    _compare(got, wanted, 0.0, 0.0, True)


def _fetched(x: Any) -> Any:
    if isinstance(x, (list, tuple)):
        return [_fetched(part) for part in x]
    array = x if type(x) is Array else None if isinstance(x, np.ndarray) else adopt(x)
    return x if array is None else read_values(array)


def _numpys(name: str, *args: Any, **options: Any) -> None:
    __tracebackhide__ = True
    with uncounted():
        args, options = tuple(_fetched(args)), {key: _fetched(value) for key, value in options.items()}
    getattr(np.testing, name)(*args, **options)


def assert_allclose(*args: Any, **options: Any) -> None:
    """Call `numpy.testing.assert_allclose` on the values of arrays from any devices."""
    __tracebackhide__ = True
    _numpys("assert_allclose", *args, **options)


def assert_almost_equal(*args: Any, **options: Any) -> None:
    """Call `numpy.testing.assert_almost_equal` on the values of arrays from any devices."""
    __tracebackhide__ = True
    _numpys("assert_almost_equal", *args, **options)


def assert_array_almost_equal(*args: Any, **options: Any) -> None:
    """Call `numpy.testing.assert_array_almost_equal` on the values of arrays from any devices."""
    __tracebackhide__ = True
    _numpys("assert_array_almost_equal", *args, **options)


def assert_array_equal(*args: Any, **options: Any) -> None:
    """Call `numpy.testing.assert_array_equal` on the values of arrays from any devices."""
    __tracebackhide__ = True
    _numpys("assert_array_equal", *args, **options)


def assert_array_less(*args: Any, **options: Any) -> None:
    """Call `numpy.testing.assert_array_less` on the values of arrays from any devices."""
    __tracebackhide__ = True
    _numpys("assert_array_less", *args, **options)
