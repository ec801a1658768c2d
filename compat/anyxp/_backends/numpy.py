"""NumPy.

NumPy 2 needs few of array-api-compat's wrappers, and importing them doubles the time to the first
result. So the functions that are not overridden come straight from NumPy, and a test checks that
they answer as array-api-compat's do.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from anyxp_devices import Device

from .base import Native
from .numpy_like import HostSeededGenerator, NumpyLikeOps

_PLAIN = (np.ndarray, np.memmap)
_QUICK_SORT_FROM = 512  # elements; below this, mending the zeros costs more than it saves


class NumpyOps(NumpyLikeOps):
    getitem: Any = staticmethod(operator.getitem)
    box: Any = staticmethod(np.asarray)

    def __init__(self) -> None:
        super().__init__(np, np)

    def place(self, device: Device) -> Any:
        return None

    def adopt(self, x: Native) -> Native:
        if type(x) not in _PLAIN:
            remedy = "x.filled(value)" if hasattr(x, "mask") else "np.asarray(x)"
            raise TypeError(
                f"a {type(x).__name__} ({type(x).__module__}) is a subclass of ndarray whose meaning "
                f"(a mask, units, matrix rules) would be lost. Pass {remedy} to use its values alone."
            )
        return x

    def is_plain(self, x: object) -> bool:
        return type(x) in _PLAIN or isinstance(x, np.number)

    def address(self, x: Native) -> int:
        return int(x.__array_interface__["data"][0])

    def buffer_start(self, x: Native) -> int:
        owner = base = x
        while (base := getattr(base, "base", None)) is not None:
            owner = base if isinstance(base, np.ndarray) else owner
        return int(np.lib.array_utils.byte_bounds(owner)[0]) if owner.size else self.address(x)

    def generator(self, host: Any, place: Any) -> Any:
        return HostSeededGenerator(lambda: host)

    def is_writeable(self, x: Native) -> bool:
        return bool(x.flags.writeable)

    def scalar(self, value: Any, dtype: Any, place: Any) -> Native:
        return np.array(value, dtype)

    def to_numpy(self, x: Native) -> Any:
        return x

    def from_numpy(self, x: Any, place: Any) -> Native:
        return x

    def can_share(self, x: Any) -> bool:
        return True

    def ones(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Native:
        """Return an array of ones."""
        result = np.empty(shape, dtype, device=device)
        result.fill(1)
        return result

    def _sort(self, x: Native, axis: int, stable: bool) -> Native:
        """Among real numbers only -0 and +0 are equal yet different, so only they need a stable sort."""
        if x.size < _QUICK_SORT_FROM or x.dtype.kind not in "biuf":
            return super()._sort(x, axis, stable)
        result = np.sort(x, axis)
        if stable and x.dtype.kind == "f" and not x.all():
            source, target = np.moveaxis(x, axis, -1), np.moveaxis(result, axis, -1)
            target[target == 0] = source[source == 0]
        return result

    def pinv(self, x: Native, /, *, rtol: Any = None) -> Native:
        """Return the pseudo-inverse. NumPy uses the standard's tolerance only if `rtol` is passed."""
        return np.linalg.pinv(x, rtol=rtol)
