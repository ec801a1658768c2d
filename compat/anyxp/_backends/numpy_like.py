"""The overrides that NumPy, CuPy and the simulated device share. `self.lib` is `numpy` or `cupy`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from .._rules import dtypes as dt
from .._rules.dtypes import DType
from .._rules.primitives import IN_PLACE, Primitives
from .._rules.results import EigResult
from .._rules.shapes import Axes, one_axis, only_axis, reduced_size
from . import special_cases
from .base import Kernel, Native, Ops

_FLOATS = (dt.float16, dt.float32, dt.float64)
_EXACT = (dt.bool, *dt.INTEGERS)


class HostSeededGenerator:
    """Draws with a generator of NumPy's interface that `source` gives. All state is in the host's."""

    def __init__(self, source: Callable[[], Any]) -> None:
        self._source = source

    def random(self, shape: tuple[int, ...], dtype: Any) -> Native:
        return self._source().random(size=shape, dtype=dtype)

    def standard_normal(self, shape: tuple[int, ...], dtype: Any) -> Native:
        return self._source().standard_normal(size=shape, dtype=dtype)

    def integers(self, low: int, high: int, shape: tuple[int, ...]) -> Native:
        return self._source().integers(low, high, size=shape)

    def get_state(self) -> bytes:
        return b""

    def set_state(self, state: bytes) -> None:
        pass


class NumpyLikeOps(Ops):
    """Array methods stand in for the library's functions where they are the same but quicker."""

    def __init__(self, lib: Any, namespace: Any) -> None:
        super().__init__(namespace)
        self.lib = lib
        self.array_type = lib.ndarray
        self.correct("floor_divide", _FLOATS, partial(special_cases.floor_divide, lib, lib.floor_divide))
        self.correct("pow", _FLOATS, self._pow)
        self.correct("pow", dt.COMPLEX, self._complex_pow)
        self.correct("expm1", dt.COMPLEX, partial(special_cases.complex_expm1, lib, self._join))
        self.correct("log1p", dt.COMPLEX, partial(special_cases.complex_log1p, lib, self._join))
        self.correct("reciprocal", dt.COMPLEX, partial(lib.divide, 1))  # the standard defines it so
        self.correct("nextafter", (dt.float16,), self._half_nextafter)
        self.correct("tanh", dt.COMPLEX, partial(special_cases.complex_tanh, lib, self._join))
        self.correct("sign", dt.COMPLEX, partial(special_cases.complex_sign, lib, self._join))
        for name in ("ceil", "floor", "round", "trunc"):
            self.correct(name, _EXACT, self.copy)  # some give floats, some their own input
        self.correct("round", (*_FLOATS, *dt.COMPLEX), lib.rint)

    @staticmethod
    def _total(x: Native, *options: Any) -> Native:
        return x.sum(*options)

    def _join(self, real: Native, imag: Native) -> Native:
        """Build a complex array without the NaNs that `real + 1j * imag` makes of infinities."""
        result = self.lib.asarray(real).astype(self.lib.result_type(real.dtype, "complex64"))
        result.imag = imag
        return result

    def _half_nextafter(self, x1: Native, x2: Native) -> Native:
        """From one zero toward the other, the answer is the other."""
        return self.lib.where(x1 == x2, x2, self.lib.nextafter(x1, x2))

    def _pow(self, x1: Native, x2: Native) -> Native:
        lib = self.lib
        if type(x2) is float or type(x2) is int:
            if x2 == 2:
                return lib.square(x1)
            return special_cases.pow_half(lib, x1) if x2 == 0.5 else lib.power(x1, x2)
        result = lib.power(x1, x2)
        if not 1 < x2.size == result.size or 0 in x2.strides:  # NumPy may have taken its sqrt path
            result = lib.where((x2 == 0.5) & ((x1 == 0) | (x1 == -math.inf)), abs(x1), result)
        return result

    def _complex_pow(self, x1: Native, x2: Native) -> Native:
        """As NumPy's operator, which is exact where its function is not."""
        if type(x2) is complex and x2 in (2, 0.5):
            return self.lib.square(x1) if x2 == 2 else self.lib.sqrt(x1)
        return self.lib.power(x1, x2)

    def dtypes(self, device: object = None) -> dict[DType, Any]:
        return dict(dt.NUMPY)

    casts_in_place = tuple(name for name in IN_PLACE if name != "pow")

    def inplace_kernel(self, name: str, dtype: DType) -> Kernel | None:
        if name == "pow" and dtype in _FLOATS:
            return self._pow_in_place
        if dtype in self.corrections.get(name, ()) or (name == "pow" and dtype.kind == "i"):
            return None  # a negative exponent is refused only midway
        ufunc = getattr(self.lib, name)
        return lambda x1, x2: ufunc(x1, x2, x1)

    def _pow_in_place(self, x1: Native, x2: Native) -> Native:
        if isinstance(x2, (int, float)) and x2 != 0.5:
            return self.lib.power(x1, x2, x1)
        return self.setitem(x1, ..., self._pow(x1, x2))

    def cast(self, x: Native, dtype: Any) -> Native:
        return x.astype(dtype)

    def copy(self, x: Native) -> Native:
        return x.copy("K")

    def from_parts(self, real: Native, imag: Native, dtype: Any) -> Native:
        return self._join(real, imag)

    def item(self, x: Native) -> Any:
        return x.item()

    def address(self, x: Native) -> int:
        """Return where the first element is in memory."""
        raise NotImplementedError

    def buffer_start(self, x: Native) -> int:
        """Return where the memory that `x` is a view of begins."""
        raise NotImplementedError

    def layout(self, x: Native) -> tuple[tuple[float, ...], float]:
        size = x.itemsize
        return tuple(step / size for step in x.strides), (self.address(x) - self.buffer_start(x)) / size

    def can_export(self, x: Native) -> bool:
        return bool(x.dtype.isnative) and all(step >= 0 and step % x.itemsize == 0 for step in x.strides)

    # Elementwise

    def clip(self, x: Native, /, min: Any = None, max: Any = None) -> Native:
        """Limit values to a range, keeping the dtype of `x`."""
        if x.dtype.kind != "f" or hasattr(min, "dtype") or hasattr(max, "dtype"):
            return self._clip(x, min, max)
        return x.copy() if min is None and max is None else x.clip(min, max)

    def _effective_bounds(self, x: Native, low: Any, high: Any) -> tuple[Any, Any]:
        """A bound beyond the range of an integer dtype has no effect."""
        if x.dtype.kind in "iu":
            least, greatest = dt.RANGE[self.by_native_dtype[x.dtype]]
            low = None if type(low) is int and low <= least else low
            high = None if type(high) is int and high >= greatest else high
        return low, high

    def _clip(self, x: Native, low: Any, high: Any) -> Native:
        low, high = self._effective_bounds(x, low, high)
        result = x.copy() if low is None else self.lib.maximum(x, low)
        return (result if high is None else self.lib.minimum(result, high)).astype(x.dtype, copy=False)

    # Manipulation and indexing

    def expand_dims(self, x: Native, /, axis: int | tuple[int, ...] = 0) -> Native:
        """Insert axes of length one."""
        if type(axis) is not int:
            return self.lib.expand_dims(x, axis)
        return x[None] if axis == 0 else x[(slice(None),) * one_axis(axis, x.ndim + 1) + (None,)]

    def matrix_transpose(self, x: Native, /) -> Native:
        """Swap the last two axes."""
        if x.ndim < 2:
            raise ValueError(f"a {x.ndim}-d array has no matrix transpose. Give it two axes or more.")
        return x.swapaxes(-1, -2)

    def permute_dims(self, x: Native, /, axes: tuple[int, ...]) -> Native:
        """Reorder the axes."""
        return x.transpose(axes)

    def reshape(self, x: Native, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Native:
        """Give the same elements another shape."""
        if copy is None:
            return x.reshape(shape)
        return x.copy().reshape(shape) if copy else self.lib.reshape(x, shape, copy=False)

    def squeeze(self, x: Native, /, axis: int | tuple[int, ...]) -> Native:
        """Remove axes of length one."""
        return x.squeeze(axis)

    def take(self, x: Native, indices: Native, /, *, axis: int | None = None) -> Native:
        """Pick elements along an axis."""
        return x.take(indices, axis)

    def take_along_axis(self, x: Native, indices: Native, /, *, axis: int = -1) -> Native:
        """Pick elements from each 1-D slice along an axis."""
        return self.lib.take_along_axis(x, indices, axis)

    # Searching, sorting and sets

    def argmax(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the maxima."""
        return x.argmax(axis, keepdims=True) if keepdims else x.argmax(axis)

    def argmin(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the minima."""
        return x.argmin(axis, keepdims=True) if keepdims else x.argmin(axis)

    def count_nonzero(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Count the elements that are not zero."""
        if axis is None and not keepdims:
            return self.lib.asarray(self.lib.count_nonzero(x), dtype="int64")
        return x.astype(bool, copy=False).sum(axis, "int64", None, keepdims)

    def argsort(
        self, x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True
    ) -> Native:
        """Return the indices that sort an axis."""
        kind = "stable" if stable else None
        if not descending:
            return self._argsort(x, axis, kind)
        flip = self.lib.flip
        return x.shape[axis] - 1 - flip(self.lib.argsort(flip(x, axis), axis, kind), axis)

    def sort(self, x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Native:
        """Sort an axis."""
        if not descending:
            return self._sort(x, axis, stable)
        return self.lib.flip(self._sort(self.lib.flip(x, axis), axis, stable), axis)

    def _argsort(self, x: Native, axis: int, kind: str | None) -> Native:
        return self.lib.argsort(x, axis, kind)

    def _sort(self, x: Native, axis: int, stable: bool) -> Native:
        return self.lib.sort(x, axis, "stable" if stable else None)

    unique_all = Primitives.unique_all
    unique_counts = Primitives.unique_counts
    unique_inverse = Primitives.unique_inverse
    unique_values = Primitives.unique_values

    # Reductions

    def all(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether all elements are true."""
        return x.all(axis, keepdims=keepdims)

    def any(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether some element is true."""
        return x.any(axis, keepdims=keepdims)

    def max(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the maximum."""
        return x.max(axis, None, keepdims)

    def min(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the minimum."""
        return x.min(axis, None, keepdims)

    def prod(self, x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
        """Return the product."""
        return x.prod(axis, dtype, None, keepdims)

    def sum(self, x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
        """Return the sum."""
        return x.sum(axis, dtype, None, keepdims)

    def mean(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the mean, or NaN for no elements."""
        if x.dtype.char not in "fdFD":
            return x.mean(axis, keepdims=keepdims)
        total = self._total(x, axis, None, None, keepdims)
        count = x.size if axis is None else reduced_size(x.shape, axis)
        if x.dtype.kind != "c":
            return total / count
        total = self.lib.asarray(total)  # by parts, or an infinite one would spoil the other
        real, imag = total.real, total.imag
        real /= count
        imag /= count
        return total

    def var(
        self, x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Native:
        """Return the variance, or NaN where no degree of freedom is left."""
        if x.dtype.kind in "biu":
            x = x.astype("float64")
        elif x.dtype.char == "e":
            return self.var(x.astype("f"), axis=axis, correction=correction, keepdims=keepdims).astype("e")
        deviations = x - self.mean(x, axis=axis, keepdims=True)
        if x.dtype.kind == "c":
            deviations = abs(deviations)
        deviations *= deviations
        freedom = reduced_size(x.shape, axis) - float(correction)
        return self._total(deviations, axis, None, None, keepdims) / (freedom if freedom > 0 else math.nan)

    def std(
        self, x: Native, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Native:
        """Return the standard deviation, or NaN where no degree of freedom is left."""
        return self.lib.sqrt(self.var(x, axis=axis, correction=correction, keepdims=keepdims))

    def bincount(self, x: Native, /, weights: Native = None, minlength: int = 0) -> Native:
        counts = self.lib.bincount(x, weights, minlength)
        return counts if weights is None else counts.astype(weights.dtype, copy=False)

    def cumulative_sum(
        self, x: Native, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Native:
        """Return the running sum."""
        axis = only_axis(axis, x.ndim or 1, "cumulative_sum")
        result = x.cumsum(axis, dtype)
        return self._prepend(0, result, axis) if include_initial else result

    def cumulative_prod(
        self, x: Native, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Native:
        """Return the running product."""
        axis = only_axis(axis, x.ndim or 1, "cumulative_prod")
        result = x.cumprod(axis, dtype)
        return self._prepend(1, result, axis) if include_initial else result

    def _prepend(self, value: int, x: Native, axis: int) -> Native:
        first = self.lib.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), value, x.dtype)
        return self.lib.concatenate([first, x], axis)

    # Linear algebra

    def eig(self, x: Native, /) -> EigResult[Native]:
        """Return eigenvalues and eigenvectors, complex even where their values are real."""
        return EigResult(*map(self._as_complex, self.lib.linalg.eig(x)))

    def eigvals(self, x: Native, /) -> Native:
        """Return eigenvalues, complex even where their values are real."""
        return self._as_complex(self.lib.linalg.eigvals(x))

    def _as_complex(self, x: Native) -> Native:
        return x.astype(self.lib.result_type(x.dtype, "complex64"), copy=False)
