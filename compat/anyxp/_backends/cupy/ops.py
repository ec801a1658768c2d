"""CuPy: NumPy's overrides, plus the current device and the places where CuPy is not NumPy."""

from __future__ import annotations

import functools
import math
from typing import Any

import array_api_compat.cupy as compat
import cupy
import cupyx
import numpy as np

from anyxp_devices import Device

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.shapes import broadcast_shapes, check_not_broadcast
from .. import special_cases
from ..base import Kernel, Native
from ..numpy_like import HostSeededGenerator, NumpyLikeOps

_FLOATS = (dt.float16, dt.float32, dt.float64)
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


def _divmod(x1: Any, x2: Any) -> tuple[Native, Native]:
    """CuPy floors the rounded quotient, so `1.0 // 0.1` is 10. This goes by the exact `fmod`."""
    dtype = cupy.result_type(x1, x2)
    wide = np.promote_types(dtype, np.float32)
    x1, x2 = [
        (x if hasattr(x, "dtype") else cupy.full((), x, dtype)).astype(wide, copy=False) for x in (x1, x2)
    ]
    rest = cupy.fmod(x1, x2)
    wraps = (rest != 0) & ((rest < 0) != (x2 < 0))
    multiple = (x1 - rest) / x2 - wraps
    whole = cupy.floor(multiple)
    quotient = cupy.copysign(whole + (multiple - whole > 0.5), x1 / x2)
    return quotient.astype(dtype, copy=False), cupy.copysign(cupy.where(wraps, rest + x2, rest), x2).astype(
        dtype, copy=False
    )


def _shift(function: Kernel, dtype: DType) -> Kernel:
    """C leaves a shift by the whole width, or by a negative count, undefined. NumPy shifts everything out."""
    last = 8 * dtype.itemsize - 1

    def kernel(x1: Any, x2: Any) -> Native:
        in_range = (x2 >= 0) & (x2 <= last)
        if type(x2) is int:
            return function(x1, x2) if in_range else function(function(x1, last), 1)
        result = function(x1, cupy.where(in_range, x2, last))
        return cupy.where(in_range, result, function(result, 1))

    return kernel


def _check_writable(x: Native) -> None:
    check_not_broadcast(x.shape, x.strides)


class CupyOps(NumpyLikeOps):
    def __init__(self) -> None:
        super().__init__(cupy, compat)
        self.correct(
            "floor_divide",
            _FLOATS,
            functools.partial(special_cases.floor_divide, cupy, lambda a, b: _divmod(a, b)[0]),
        )
        self.correct("remainder", _FLOATS, lambda a, b: _divmod(a, b)[1])
        for dtype in dt.INTEGERS:
            self.correct("bitwise_left_shift", (dtype,), _shift(cupy.left_shift, dtype))
            self.correct("bitwise_right_shift", (dtype,), _shift(cupy.right_shift, dtype))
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
            _check_writable(x1)
            return kernel(x1, x2)

        return checked

    # Transfers

    def to_numpy(self, x: Native) -> Any:
        return x.get()

    def from_numpy(self, x: Any, place: Any) -> Native:
        return cupy.asarray(x.astype(x.dtype.newbyteorder("="), copy=False))

    def move(self, x: Native, place: Any) -> Native:
        return x.copy()  # which lands on the current GPU

    def asarray(
        self, obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
    ) -> Native:
        """Convert to an array. CuPy's own `copy=False` still copies from the host or from another GPU."""
        if copy is not False:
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
        shared = np.from_dlpack(x) if kind == 1 else _run_on(index, cupy.from_dlpack, (x,), {})
        if device is None and kind != 1:
            return _run_on(index, self.asarray, (shared,), {"copy": copy})
        return self.asarray(shared, device=device, copy=copy)

    # Indexing

    def address(self, x: Native) -> int:
        return int(x.data.ptr)

    def buffer_start(self, x: Native) -> int:
        return int(x.data.ptr if x.base is None else x.base.data.ptr)

    def generator(self, host: Any, place: Any) -> Any:
        # CuPy's generators cannot be saved, so each draw gets a new one. Philox is cheap to seed.
        random = cupy.random
        return HostSeededGenerator(lambda: random.Generator(random.Philox4x3210(int(host.integers(2**63)))))

    def getitem(self, x: Native, key: Any) -> Native:
        result = x[key]
        if result.ndim or (type(key) is tuple and any(part is ... for part in key)):
            return result
        return result.copy()  # so that `x[0], x[1] = x[1], x[0]` swaps

    def setitem(self, x: Native, key: Any, value: Any) -> Native:
        _check_writable(x)
        if type(value) is cupy.ndarray and value.ndim and cupy.may_share_memory(x, value):
            value = self._apart(x, key, value)
        x[key] = value
        return x

    def _apart(self, x: Native, key: Any, value: Native) -> Native:
        """CuPy's own care for overlap misses masks and unequal steps."""
        if type(key) is not tuple or not any(type(part) is cupy.ndarray for part in key):
            target = x[key]
            if not target.ndim or not cupy.may_share_memory(target, value):
                return value
            if (self.address(target), target.strides) == (self.address(value), value.strides):
                return value  # `x[key] += y` ends by assigning a view to itself
        return value.copy()

    def unstack(self, x: Native, /, *, axis: int = 0) -> tuple[Native, ...]:
        """Split an array along an axis. As in NumPy, single elements are copies."""
        return tuple(compat.unstack(x.copy() if x.ndim == 1 else x, axis=axis))

    def clip(self, x: Native, /, min: Any = None, max: Any = None) -> Native:
        """Limit values to a range. CuPy's own ignores a bound that is NaN."""
        if x.dtype.kind == "f" and all(
            type(bound) in (int, float) and not math.isnan(bound) for bound in (min, max)
        ):
            return x.clip(min, max)
        return self._clip(x, min, max)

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
