"""The arrays that a device makes by itself. NumPy makes any other, which then is sent there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._strict import strict_function

_SIZES = frozenset((int, np.int64))
_WIDEST = frozenset((int, float, np.int64, np.float64))
"""The scalars that mean the same to both, whereas a narrower one would decide NumPy's dtype."""


def _is_shape(x: Any) -> bool:
    return type(x) in _SIZES or (type(x) in (tuple, list) and _SIZES.issuperset(map(type, x)))


def _of_a_shape(function: Any) -> Callable[..., Any]:
    def create(shape: Any = None, dtype: Any = None, order: Any = "C", *, device: Any) -> Any:
        return function(shape, dtype, order, device=device) if _is_shape(shape) else NotImplemented

    return create


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any) -> Any:
    is_float = isinstance(fill_value, float) and (dtype is None or np.dtype(dtype).kind in "fc")
    is_small = isinstance(fill_value, (int, np.int64, np.bool)) and 0 <= fill_value < 128
    if not (_is_shape(shape) and (is_float or is_small)):
        return NotImplemented
    value = fill_value.item() if isinstance(fill_value, np.generic) else fill_value
    return strict_function("full")(shape, value, dtype, order, device=device)


def _of_numbers(name: str, keywords: str = "") -> Callable[..., Any]:
    function, allowed = strict_function(name), frozenset(keywords.split())

    def create(*args: Any, device: Any, **options: Any) -> Any:
        if not (args and _WIDEST.issuperset(map(type, args)) and allowed.issuperset(options)):
            return NotImplemented
        if any(type(x) is int and abs(x) >= 2**53 for x in args):
            return NotImplemented
        return function(*args, **options, device=device)

    return create


def _indices(dimensions: Any, dtype: Any = int, sparse: bool = False, *, device: Any) -> Any:
    if not _is_shape(dimensions) or type(dimensions) in _SIZES or np.dtype(dtype).itemsize < 4:
        return NotImplemented
    return strict_function("indices")(dimensions, dtype, sparse, device=device)


CREATORS: dict[str, Callable[..., Any]] = {
    **{name: _of_a_shape(strict_function(name)) for name in ("empty", "zeros", "ones")},
    "full": _full,
    "indices": _indices,
    "arange": _of_numbers("arange"),
    "linspace": _of_numbers("linspace", "num endpoint"),
    "eye": _of_numbers("eye", "M k dtype"),
    "identity": _of_numbers("identity", "dtype"),
    "tri": _of_numbers("tri", "M k dtype"),
    "fft.fftfreq": _of_numbers("fft.fftfreq", "d"),
    "fft.rfftfreq": _of_numbers("fft.rfftfreq", "d"),
}

MAKERS = frozenset(
    """array asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite empty zeros ones full eye
    identity tri arange linspace logspace geomspace empty_like zeros_like ones_like full_like diag diagflat
    meshgrid vander bartlett blackman hamming hanning kaiser loadtxt genfromtxt fromstring fft.fftfreq
    fft.rfftfreq mgrid ogrid r_ c_""".split()
)
"""The functions whose floating results follow the dtype policy, where no array and no `dtype=` decides."""
