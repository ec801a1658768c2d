"""CuPy: NumPy's overrides, plus the current device and the places where CuPy is not NumPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import array_api_compat.cupy as compat
import cupy
import cupyx
import numpy as np

from anyxp_devices import Device

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.shapes import Axes, broadcast_shapes, check_not_broadcast, reduced_size
from .. import complex_order, long_sums
from ..base import Kernel, Native
from ..engines import Engine
from ..numpy_like import HostSeededGenerator, NumpyLikeOps
from . import indexing, kernels
from .engine import KernelEngine

_WIDER = {"f": "d", "F": "D"}
_HOST = (1, 3)  # DLPack's device types for plain and for pinned memory
_FLOATS = (dt.float16, dt.float32, dt.float64)
_SUBSTITUTES = {
    **dict.fromkeys(("cbrt", "exp2", "fmax", "fmin", "fmod", "frexp", "i0", "ldexp", "modf"), "fd"),
    "gcd": "bBhHiIlL",
    "lcm": "BHIL",  # a signed one that overflows would get the other sign
    "angle": "FD",
}
"""CuPy's own functions that stand in for composites, with the dtypes for which they do."""
_FACTORIZATIONS = (
    "cholesky",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matrix_power",
    "pinv",
    "solve",
    "svd",
    "svdvals",
)


def _run_on(index: int, function: Kernel, args: Any, kwargs: Any) -> Any:
    """CuPy computes and allocates on the current GPU, wherever the operands are."""
    if cupy.cuda.runtime.getDevice() == index:
        return function(*args, **kwargs)
    with cupy.cuda.Device(index):
        return function(*args, **kwargs)


def _raising(function: Kernel) -> Kernel:
    """CuPy ignores a solver's failure unless it is told to look."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with cupyx.errstate(linalg="raise"):
            return function(*args, **kwargs)

    return call


def _inv(x: Native, /) -> Native:
    """Of a matrix in C order CuPy factors the transpose, so its pivots and last bits are not NumPy's."""
    if x.ndim != 2:
        return cupy.linalg.inv(x)
    return cupy.ascontiguousarray(cupy.linalg.inv(x.copy("F")))


def _pow(x1: Any, x2: Any) -> Native:
    """CuPy's function takes no root for a shortcut, so it needs none of NumPy's corrections."""
    if type(x2) is int and x2 < 0 and x1.dtype.kind == "i" and x1.size:
        raise ValueError("Integers to negative integer powers are not allowed. Cast the base to a float.")
    return cupy.square(x1) if type(x2) is float and x2 == 2 else cupy.power(x1, x2)


def _frequencies(
    function: Kernel, n: int, /, *, d: float = 1.0, dtype: Any = None, device: Any = None
) -> Native:
    """array-api-compat's refuses a GPU. The namespace has already made that one current."""
    return function(n, d=d, dtype=dtype)


class CupyOps(NumpyLikeOps):
    clips_by_any_scalar = True

    getitem = staticmethod(indexing.getitem)
    setitem = staticmethod(indexing.setitem)
    inv = staticmethod(_inv)
    fftfreq = staticmethod(functools.partial(_frequencies, compat.fft.fftfreq))
    rfftfreq = staticmethod(functools.partial(_frequencies, compat.fft.rfftfreq))

    def __init__(self) -> None:
        super().__init__(cupy, compat)
        self.correct("pow", (*_FLOATS, dt.int8, dt.int16, dt.int32, dt.int64), _pow)
        for name, dtypes, kernel in kernels.corrections():
            self.correct(name, dtypes, kernel)
        for name in _FACTORIZATIONS:
            setattr(self, name, _raising(getattr(self, name)))

    @functools.cached_property
    def _has_several_gpus(self) -> bool:
        return bool(cupy.cuda.is_available() and cupy.cuda.runtime.getDeviceCount() > 1)

    def guard(self, function: Kernel, device: Device) -> Kernel:
        if not self._has_several_gpus:
            return function
        return lambda *args, **kwargs: _run_on(device.legacy_index, function, args, kwargs)

    def follow_operands(self, function: Kernel) -> Kernel:
        if not self._has_several_gpus:
            return function

        @functools.wraps(function, ("__doc__",), ())
        def call(*args: Any, **kwargs: Any) -> Any:
            place = kwargs.get("device")
            if place is None:
                operands = (x for arg in args for x in (arg if isinstance(arg, (list, tuple)) else (arg,)))
                place = next((x.device for x in operands if isinstance(x, cupy.ndarray)), None)
            return function(*args, **kwargs) if place is None else _run_on(place.id, function, args, kwargs)

        return call

    def inplace_kernel(self, name: str, dtype: DType) -> Kernel | None:
        kernel = super().inplace_kernel(name, dtype)
        if kernel is None:
            return None

        def checked(x1: Native, x2: Any) -> Native:
            check_not_broadcast(x1.shape, x1.strides)
            return kernel(x1, x2.copy() if type(x2) is cupy.ndarray and indexing.is_alias(x1, x2) else x2)

        return checked

    def substitute(self, name: str) -> Kernel | None:
        if name not in _SUBSTITUTES:
            return None
        function, kinds = getattr(cupy, name), _SUBSTITUTES[name]
        return lambda x, *args: function(x, *args) if x.dtype.char in kinds else NotImplemented

    def special_kernel(self, name: str, dtype: DType) -> Kernel | None:
        from . import special  # only here, because CuPy's module is slow to import

        return special.kernel(name, dtype)

    def solve_triangular(self, a: Native, b: Native, /, *, lower: bool) -> Native:
        if a.ndim > 2 or b.ndim > 2 or not b.size:
            return super().solve_triangular(a, b, lower=lower)
        from cupyx.scipy.linalg import solve_triangular

        return solve_triangular(a, b, lower=lower)

    def combine_at(self, x: Native, indices: Sequence[Native], values: Native, how: str, /) -> Native:
        if how != "add" or x.dtype.char not in "iIlLfd" or not indices[0].size:  # CUDA has these atomic sums
            return super().combine_at(x, indices, values, how)
        check_not_broadcast(x.shape, x.strides)
        cupy.add.at(x, tuple([indexing.apart(i, x) for i in indices]), indexing.apart(values, x))
        return x

    def engine(self) -> Engine:
        return KernelEngine(self)

    def windows(self, x: Native, width: int, axis: int, /) -> Native:
        shape = (*x.shape[:axis], x.shape[axis] - width + 1, *x.shape[axis + 1 :], width)
        return cupy.lib.stride_tricks.as_strided(x, shape, (*x.strides, x.strides[axis]))

    # Transfers

    def to_numpy(self, x: Native) -> Any:
        return x.get()

    def from_numpy(self, x: Any, place: Any) -> Native:
        return self.asarray(x.astype(x.dtype.newbyteorder("="), copy=False))

    def move(self, x: Native, place: Any) -> Native:
        return x.copy()  # which lands on the current GPU

    def asarray(
        self, obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
    ) -> Native:
        """Convert to an array. CuPy's own `copy=False` still copies from the host or from another GPU."""
        if copy is not False:
            if np.isscalar(obj) or (isinstance(obj, np.ndarray) and not obj.ndim):  # see `kernels.fill`
                host = np.asarray(obj, dtype)
                return self.scalar(host.item(), host.dtype, device)
            return cupy.array(obj, dtype=dtype, copy=True) if copy else cupy.asarray(obj, dtype=dtype)
        if (
            isinstance(obj, cupy.ndarray)
            and (dtype is None or obj.dtype == dtype)
            and device in (None, obj.device)
        ):
            return obj
        raise ValueError("this needs a copy, to cast or to reach the GPU. Leave out copy=False.")

    def astype(self, x: Native, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Native:
        """Cast to a dtype, and move to a device."""
        if device is not None and device != x.device:
            x, copy = x.copy(), False
        return x.astype(dtype, copy=copy)

    def from_dlpack(self, x: Any, /, *, device: Any = None, copy: bool | None = None) -> Native:
        """Take an array through DLPack. CuPy's own takes neither `device=` nor host memory."""
        kind, index = x.__dlpack_device__()
        shared = np.from_dlpack(x) if kind in _HOST else _run_on(index, cupy.from_dlpack, (x,), {})
        if device is None and kind not in _HOST:
            return _run_on(index, self.asarray, (shared,), {"copy": copy})
        return self.asarray(shared, device=device, copy=copy)

    def export(self, x: Native, /, **options: Any) -> Any:
        """CuPy copies only to the host, and only if it is told that it must."""
        if options.get("dl_device", (None,))[0] in _HOST:
            if options.get("copy") is False:
                raise BufferError("a GPU's memory reaches the host only as a copy. Allow one.")
            return x.get().__dlpack__(max_version=options.get("max_version"))
        if options.get("copy"):
            x, options = x.copy(), options | {"copy": None}
        return x.__dlpack__(**options)

    # Creation

    def scalar(self, value: Any, dtype: Any, place: Any) -> Native:
        return indexing.filled(cupy.empty((), dtype), value)

    def full(self, shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Native:
        """Return an array filled with one value."""
        if not isinstance(fill_value, (int, float, complex)):
            return cupy.full(shape, fill_value, dtype)
        return indexing.filled(cupy.empty(shape, np.asarray(fill_value, dtype).dtype), fill_value)

    def full_like(self, x: Native, /, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Native:
        """Return an array like `x`, filled with one value."""
        if not isinstance(fill_value, (int, float, complex)):
            return cupy.full_like(x, fill_value, dtype)
        return indexing.filled(cupy.empty_like(x, dtype), fill_value)

    def arange(
        self, start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
    ) -> Native:
        """Return evenly spaced values. CuPy's own needs the step to fit the dtype."""
        start, stop = (0, start) if stop is None else (start, stop)
        if (
            dtype is None
            or np.dtype(dtype).kind not in "iu"
            or not type(start) is type(stop) is type(step) is int
        ):
            return cupy.arange(start, stop, step, dtype)
        values, limits = range(start, stop, step), np.iinfo(dtype)
        if 0 < step <= limits.max and max(abs(start), abs(stop)) < 2**53:
            return cupy.arange(start, stop, step, dtype)
        first, step = np.uint64(start % 2**64), np.uint64(step % 2**64)  # which wrap to the right bits
        return (cupy.arange(len(values), dtype="uint64") * step + first).astype(dtype, copy=False)

    def meshgrid(self, *arrays: Native, indexing: str = "xy") -> tuple[Native, ...]:
        """Return coordinate grids, as new arrays even where there is only one."""
        lines = [x.flatten() if len(arrays) == 1 else x.ravel() for x in arrays]
        return tuple(cupy.meshgrid(*lines, indexing=indexing))

    # Indexing

    def address(self, x: Native) -> int:
        return int(x.data.ptr)

    def buffer_start(self, x: Native) -> int:
        return int(x.data.ptr if x.base is None else x.base.data.ptr)

    def generator(self, host: Any, place: Any) -> Any:
        # CuPy's generators cannot be saved, so each draw gets a new one. Philox is cheap to seed.
        random = cupy.random
        return HostSeededGenerator(lambda: random.Generator(random.Philox4x3210(int(host.integers(2**63)))))

    def unstack(self, x: Native, /, *, axis: int = 0) -> tuple[Native, ...]:
        """Split an array along an axis. As in NumPy, single elements are copies."""
        return tuple(compat.unstack(x.copy() if x.ndim == 1 else x, axis=axis))

    def clip(self, x: Native, /, min: Any = None, max: Any = None) -> Native:
        """Limit values to a range. CuPy's own ignores a bound that is NaN."""
        if any(getattr(bound, "dtype", x.dtype) != x.dtype for bound in (min, max)):
            return self._clip(x, min, max)
        min, max = self._effective_bounds(x, min, max)
        if min is None and max is None:
            return x.copy()
        if min is None or max is None:
            bound = max if min is None else min
            bounded: Native = (self.minimum if min is None else self.maximum)(x, bound)
            return bounded.astype(x.dtype, copy=False)
        return kernels.CLIP.get(x.dtype.char, kernels.CLIP["d"])(x, min, max)

    # Ordering. CuPy finds any NaN and not the first, and has its own order for complex ones.

    def argmax(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the first maxima."""
        if x.dtype.kind in "fc":
            return complex_order.position(cupy, cupy.max, x, axis, keepdims)
        return x.argmax(axis, keepdims=keepdims)

    def argmin(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the first minima."""
        if x.dtype.kind in "fc":
            return complex_order.position(cupy, cupy.min, x, axis, keepdims)
        return x.argmin(axis, keepdims=keepdims)

    def max(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the maximum, or the first NaN."""
        if x.dtype.kind == "c":
            return complex_order.value(cupy, cupy.max, x, axis, keepdims)
        return x.max(axis, None, keepdims)

    def min(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the minimum, or the first NaN."""
        if x.dtype.kind == "c":
            return complex_order.value(cupy, cupy.min, x, axis, keepdims)
        return x.min(axis, None, keepdims)

    def searchsorted(self, x1: Native, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Native:
        """Return where values would go in a sorted array."""
        if x1.dtype.kind == "c" and x1.size and (x2 := cupy.asarray(x2, x1.dtype)).size:
            x1, x2 = complex_order.common_ranks(cupy, x1, x2)
        return compat.searchsorted(x1, x2, side=side, sorter=sorter)

    def isin(self, x1: Any, x2: Any, /, *, invert: bool = False) -> Native:
        """Return whether each element of `x1` occurs in `x2`."""
        x1, x2 = cupy.asarray(x1), cupy.asarray(x2)
        if cupy.result_type(x1, x2).kind != "c" or not (x1.size and x2.size):
            return cupy.isin(x1, x2, invert=invert)
        return (cupy.isin(*complex_order.common_ranks(cupy, x1, x2)) & ~cupy.isnan(x1)) ^ invert

    # Long sums. Each of a few hundred threads may add its share one term at a time.

    @staticmethod
    def _total(x: Native, axis: Any, dtype: Any, out: None, keepdims: bool) -> Native:
        wide = _WIDER.get(x.dtype.char) if dtype is None or dtype == x.dtype else None
        if wide is None or x.size < long_sums.LONG or reduced_size(x.shape, axis) < long_sums.LONG:
            return x.sum(axis, dtype, None, keepdims)
        return x.sum(axis, wide, None, keepdims).astype(x.dtype)

    def sum(self, x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
        """Return the sum."""
        return self._total(x, axis, dtype, None, keepdims)

    def vector_norm(
        self, x: Native, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
    ) -> Native:
        """Return a norm of vectors."""
        if x.size < long_sums.LONG or not math.isfinite(ord) or not ord or x.dtype.char not in _WIDER:
            return compat.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
        powers = cupy.square(abs(x)) if ord == 2 else abs(x) ** ord
        return long_sums.root(cupy, self.sum(powers, axis=axis, keepdims=keepdims), ord)

    def matrix_norm(self, x: Native, /, *, keepdims: bool = False, ord: Any = "fro") -> Native:
        """Return a norm of each matrix."""
        if x.size < long_sums.LONG:
            return compat.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
        return long_sums.matrix_norm(cupy, self.vector_norm, self.svdvals, x, keepdims, ord)

    # Linear algebra

    def vecdot(self, x1: Native, x2: Native, /, *, axis: int = -1) -> Native:
        """Return dot products of vectors. The conjugate would turn bools into int8."""
        if x1.dtype.kind == x2.dtype.kind == "b":
            return compat.vecdot(x1.astype("float32"), x2.astype("float32"), axis=axis) != 0
        return compat.vecdot(x1, x2, axis=axis)

    def cholesky(self, x: Native, /, *, upper: bool = False) -> Native:
        """Return a Cholesky factor, reading the same triangle as NumPy does."""
        if not upper:
            return cupy.linalg.cholesky(x)
        return cupy.linalg.cholesky(x.swapaxes(-1, -2)).swapaxes(-1, -2)

    def solve(self, x1: Native, x2: Native, /) -> Native:
        """Solve linear systems. CuPy's own does not broadcast their stacks."""
        if x2.ndim == 1:
            return self.solve(x1, x2[:, None])[..., 0]
        stack = broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
        return cupy.linalg.solve(*[cupy.broadcast_to(x, stack + x.shape[-2:]) for x in (x1, x2)])
