"""NumPy.

NumPy 2 needs few of array-api-compat's wrappers, and importing them doubles the time to the first
result. So the functions that are not overridden come straight from NumPy, and a test checks that
they answer as array-api-compat's do.
"""

from __future__ import annotations

import cmath
import inspect
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from anyxp_devices import Device, release

from ..._rules import dtypes as dt
from ..._rules.results import UniqueInverseResult
from ..._rules.shapes import Axes
from ..._rules.unsupported import unsupported
from .. import special_cases
from ..base import Kernel, Native
from ..engines import Engine
from ..numpy_like import HostSeededGenerator, NumpyLikeOps
from ..top_places import top_places
from .scientific import linalg_for, special_kernel
from .substitutes import SUBSTITUTES

_KEY_CAN_CHANGE = release(np.__version__) < (2, 3)
"""Before 2.3, NumPy reads an index array while it writes, even if they share memory, as in `x[x] = v`."""
_PLAIN = (np.ndarray, np.memmap)
_BOOL, _FLOAT64 = np.dtype(bool), np.dtype(float)
_FLOATING_SCALARS = (np.float64, np.float32)
_NUMBERS = frozenset(dt.NUMPY.values())
_sum: Any = np.add.reduce
_prod: Any = np.multiply.reduce
_running_sum: Any = np.add.accumulate
_max: Any = np.maximum.reduce
_min: Any = np.minimum.reduce
_any: Any = np.logical_or.reduce
_all: Any = np.logical_and.reduce
_QUICK_SORT_FROM = 512  # elements; below this, mending the zeros costs more than it saves
# Without NumPy's search for other array classes, which these never get.
_UNDISPATCHED: dict[str, Kernel] = {"where": inspect.unwrap(np.where), "concat": inspect.unwrap(np.concat)}
_count_nonzero: Kernel = inspect.unwrap(np.count_nonzero)
_LONG, _FEW_RANKS = 4096, 3  # elements, and ranks, for which partitions beat a sort
_FEW = 32  # elements; Python looks through so few before a ufunc has started
_IN_PLACE: dict[str, Kernel] = {
    **{
        "add": operator.iadd,
        "subtract": operator.isub,
        "multiply": operator.imul,
        "divide": operator.itruediv,
    },
    **{"bitwise_and": operator.iand, "bitwise_or": operator.ior, "bitwise_xor": operator.ixor},
}
# For real operands these give what the ufuncs give, and on NumPy's scalars in a tenth of the time.
_OPERATORS: dict[str, Kernel] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "negative": operator.neg, "abs": operator.abs, "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor,
    "bitwise_left_shift": operator.lshift, "bitwise_right_shift": operator.rshift,
    "equal": operator.eq, "not_equal": operator.ne, "less": operator.lt, "less_equal": operator.le,
    "greater": operator.gt, "greater_equal": operator.ge,
}  # fmt: skip


def _matmul(x1: Native, x2: Native) -> Native:
    """For two vectors or two small matrices, `dot` reaches the same routine in half the time.

    It would take a single element for a factor, and then skip a NaN that meets a zero.
    """
    if x1.ndim == 2 == x2.ndim:
        return x1.dot(x2) if len(x2) > 1 and x1.size + x2.size < 4096 else np.matmul(x1, x2)
    return x1.dot(x2) if x1.ndim == 1 and x1.shape == x2.shape else np.matmul(x1, x2)


def _whole_power(x: Native, exponent: int) -> Native:
    return np.square(x) if exponent == 2 and x.dtype is not _BOOL else np.power(x, exponent)


def _vecdot(x1: Native, x2: Native) -> Native:
    """For real arrays."""
    return x1.dot(x2) if x1.ndim == 1 and x1.shape == x2.shape else np.vecdot(x1, x2)


def _extremes(rows: Native, count: int, is_largest: bool) -> Native:
    parted = np.argpartition(rows, -count if is_largest else count - 1)
    return parted[..., -count:] if is_largest else parted[..., :count]


def _takes_no_root(base: Native, exponent: Native) -> bool:
    """NumPy turns a power into `sqrt` only for one exponent that is repeated."""
    if exponent.size == 1:
        return bool(exponent.item() != 0.5)
    return base.shape == exponent.shape and 0 not in exponent.strides


def _is_finite(x: Any) -> bool:
    """Return whether real values are surely all finite, so that no special case can apply to them."""
    if type(x) is not np.ndarray:
        return math.isfinite(x) if isinstance(x, (float, int, np.floating)) else False
    return math.isfinite(sum(x.ravel().tolist())) if x.size <= _FEW else bool(np.isfinite(x).all())


def _with_own_warnings(name: str, corrected: Kernel, z: Native) -> Native:
    """A correction computes branches that it does not use. Only NumPy's own function may warn."""
    with np.errstate(all="ignore"):
        result = corrected(z)
    if not np.isfinite(result).all():
        getattr(np, name)(z)
    return result


class NumpyOps(NumpyLikeOps):
    has_read_only_arrays = True
    scalar_types = frozenset(dtype.type for dtype in _NUMBERS)
    getitem: Any = staticmethod(operator.getitem)
    box: Any = staticmethod(np.asarray)
    _total: Any = staticmethod(_sum)
    cast: Any = staticmethod(np.array)

    def __init__(self) -> None:
        super().__init__(np, np)
        self.correct("floor_divide", (dt.float16, dt.float32, dt.float64), self._floor_divide)
        self.correct("tanh", dt.COMPLEX, self._tanh)
        for name in ("expm1", "log1p", "sign"):
            self.correct(name, dt.COMPLEX, partial(_with_own_warnings, name, self.kernel(name, dt.complex64)))
        with np.errstate(invalid="ignore"):
            if np.isnan(np.acosh(complex(0, np.nan)).imag):
                self.correct("acosh", dt.COMPLEX, self._acosh)
        # For the definitions of `unique_*`, to which the native namespace may pass records.
        self.not_equal = operator.ne  # type: ignore[method-assign]

    def _acosh(self, z: Native) -> Native:
        """A build that does not use the C library's, such as conda-forge's, misses one special case."""
        result = np.acosh(z)
        return self._join(result.real, np.where((z.real == 0) & np.isnan(z.imag), np.pi / 2, result.imag))

    def place(self, device: Device) -> Any:
        return None

    def membership_test(self, device: Device) -> Callable[[Native], bool] | None:
        return lambda x: True

    def direct_kernel(
        self, name: str, operands: tuple[dt.DType | type, ...], dtype: dt.DType
    ) -> Kernel | None:
        wanted = dt.NUMPY[dtype]
        arrays = [dt.NUMPY[kind] for kind in operands if type(kind) is dt.DType]
        if name == "setitem":
            return self.setitem if type(operands[1]) is dt.DType or _KEY_CAN_CHANGE else operator.setitem
        if name == "vecdot":
            return _vecdot if dtype.kind == "f" and np.result_type(*arrays) == wanted else None
        if name == "matmul":
            return _matmul if np.result_type(*arrays) == wanted else None
        if name in ("where", "concat", "stack"):  # `where` is quicker with a 0-d array than with a scalar
            agrees = len(arrays) == len(operands) and np.result_type(*arrays) == wanted
            return _UNDISPATCHED.get(name, self.stack) if agrees else None
        ufunc = getattr(np, name, None)
        if not isinstance(ufunc, np.ufunc) or dtype in self.corrections.get(name, ()):
            return None
        given = [
            dt.NUMPY[kind] if type(kind) is dt.DType else _BOOL if kind is bool else kind for kind in operands
        ]
        loop = ufunc.resolve_dtypes((*given, None))[:-1]  # type: ignore[arg-type]
        if dtype is not dt.bool and any(own != wanted for own in loop):
            return None
        if name == "pow" and operands[1] is int:
            return _whole_power
        return ufunc if dtype.kind in "bc" else _OPERATORS.get(name, ufunc)

    def substitute(self, name: str) -> Kernel | None:
        return partial(top_places, self, _extremes) if name == "top_places" else SUBSTITUTES.get(name)

    def special_kernel(self, name: str, dtype: dt.DType) -> Kernel:
        return special_kernel(name)

    def solve_triangular(self, a: Native, b: Native, /, *, lower: bool) -> Native:
        linalg = linalg_for(a) if b.size and (a.ndim > 2 or b.ndim == 2) else None
        if linalg is None:
            return super().solve_triangular(a, b, lower=lower)
        return linalg.solve_triangular(a, b, lower=lower, check_finite=False)

    def lu(self, a: Native, /) -> tuple[Native, Native]:
        linalg = linalg_for(a) if a.ndim == 2 else None
        if linalg is None:
            with np.errstate(all="ignore"):
                return super().lu(a)
        packed, swaps, _ = linalg.get_lapack_funcs("getrf", [a])(a)
        order = list(range(len(a)))
        for row, other in enumerate(swaps.tolist()):
            order[row], order[other] = order[other], order[row]
        return packed, np.array(order)

    def expm(self, a: Native, /) -> Native:
        if not a.size:  # as Dask asks, to learn the dtype
            return a
        linalg = linalg_for(a) if np.isfinite(a).all() else None
        return super().expm(a) if linalg is None else linalg.expm(a)

    def combine_at(self, x: Native, indices: Sequence[Native], values: Native, how: str, /) -> Native:
        if not x.flags.writeable:  # which this method of NumPy's does not heed
            raise ValueError("the array is read-only. Write to a copy: xp.asarray(x, copy=True).")
        getattr(np, how).at(x, tuple(indices), values)
        return x

    def is_surely_finite(self, x: Native, /) -> bool:
        if not x.ndim:
            return cmath.isfinite(x)
        return cmath.isfinite(x.ravel("K").dot(x.ravel("K")) if x.dtype.char in "fd" else _sum(x, None))

    def engine(self) -> Engine:
        from .first_engine import FirstEngine

        return FirstEngine(self)

    def windows(self, x: Native, width: int, axis: int, /) -> Native:
        return np.lib.stride_tricks.sliding_window_view(x, width, axis)

    def inplace_kernel(self, name: str, dtype: dt.DType) -> Kernel | None:
        kernel = super().inplace_kernel(name, dtype)
        return kernel and _IN_PLACE.get(name, kernel)

    def setitem(self, x: Native, key: Any, value: Any) -> Native:
        if _KEY_CAN_CHANGE and type(key) is tuple:
            key = tuple([k.copy() if type(k) in _PLAIN and np.may_share_memory(k, x) else k for k in key])
        # Two arrays that own their memory cannot overlap, and one value cannot change while it is written.
        if (
            type(value) in _PLAIN
            and (value.ndim or value.dtype is not x.dtype)
            and (value.base is not None or x.base is not None or value is x)
        ):
            value = self._apart(x, key, value)
        x[key] = value
        return x

    def export(self, x: Native, /, **options: Any) -> Any:
        """Before version 1, which Torch has from 2.9, DLPack cannot say that memory is read-only."""
        if not x.flags.writeable and options.get("max_version", (0,))[0] < 1 and "copy" not in options:
            x = x.copy()
        return x.__dlpack__(**options)

    def _apart(self, x: Native, key: Any, value: Native) -> Native:
        """NumPy's own care for overlap misses index arrays, and unequal steps along one axis."""
        for part in key if type(key) is tuple else ():
            if type(part) in _PLAIN:
                break
        else:
            x = x[key]
            if not x.ndim or (value.dtype is x.dtype and (x.ndim > 1 or x.strides == value.strides)):
                return value
        return value.copy() if np.may_share_memory(x, value) else value

    def _floor_divide(self, x1: Native, x2: Native) -> Native:
        result = np.floor_divide(x1, x2)
        if _is_finite(result) and _is_finite(x2):
            return result
        with np.errstate(all="ignore"):
            return special_cases.floor_divide(np, lambda *_: result, x1, x2)

    def _pow(self, x1: Native, x2: Native) -> Native:
        if type(x2) is float:
            if x2 != 0.5:
                return np.square(x1) if x2 == 2 else np.power(x1, x2)
            if _is_finite(x1):
                return np.sqrt(x1 + 0.0)  # which makes -0 positive
        elif type(x2) is type(x1) is np.ndarray and _takes_no_root(x1, x2):
            return np.power(x1, x2)
        return super()._pow(x1, x2)

    def _tanh(self, z: Native) -> Native:
        result = np.tanh(z)
        if _is_finite(z.real):
            return result
        with np.errstate(all="ignore"):
            return special_cases.complex_tanh(np, self._join, z)

    def adopt(self, x: Native) -> Native:
        if type(x) not in _PLAIN:
            remedy = "x.filled(value)" if hasattr(x, "mask") else "np.asarray(x)"
            raise unsupported(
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
        if not owner.size or owner.flags.forc:
            return self.address(owner if owner.size else x)
        return int(np.lib.array_utils.byte_bounds(owner)[0])

    def layout(self, x: Native) -> tuple[tuple[float, ...], float]:
        if x.base is not None:
            return super().layout(x)
        size = x.itemsize
        return tuple([step / size for step in x.strides]), 0.0

    def generator(self, host: Any, place: Any) -> Any:
        return HostSeededGenerator(lambda: host)

    def is_writeable(self, x: Native) -> bool:
        return bool(x.flags.writeable)

    def scalar(self, value: Any, dtype: Any, place: Any) -> Native:
        return np.array(value, dtype)

    def item(self, x: Native) -> Any:
        as_python = dt.SCALAR_TYPES.get(type(x))  # a scalar's own `item` first makes an array
        return x.item() if as_python is None else as_python(x)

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

    def full(self, shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Native:
        """Return an array filled with one value."""
        if type(fill_value) is not float or not (dtype is None or dtype is _FLOAT64):
            return np.full(shape, fill_value, dtype, device=device)
        result = np.empty(shape, device=device)
        result.fill(fill_value)
        return result

    def zeros_like(self, x: Native, /, *, dtype: Any = None, device: Any = None) -> Native:
        """Return zeros with the shape and layout of `x`."""
        if type(x) is not np.ndarray or not x.flags.c_contiguous:
            return np.zeros_like(x, dtype, device=device)
        return np.zeros(x.shape, x.dtype if dtype is None else dtype, device=device)

    def ones_like(self, x: Native, /, *, dtype: Any = None, device: Any = None) -> Native:
        """Return ones with the shape and layout of `x`."""
        if type(x) is not np.ndarray or x.dtype not in _NUMBERS or dtype is not None or device is not None:
            return np.ones_like(x, dtype, device=device)
        result = np.empty_like(x)
        result.fill(1)
        return result

    def astype(self, x: Native, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Native:
        """Cast to a dtype. The namespace has already checked the device."""
        return x.astype(dtype) if copy is True else x.astype(dtype, copy=copy)

    # These skip NumPy's layers of Python, which take longer than the work on a small array.

    def sum(self, x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
        """Return the sum."""
        return _sum(x, axis, dtype, None, keepdims)

    def max(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the maximum."""
        return _max(x, axis, None, None, keepdims)

    def min(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the minimum."""
        return _min(x, axis, None, None, keepdims)

    def any(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether some element is true."""
        return _any(x, axis, _BOOL, None, keepdims)

    def all(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether all elements are true."""
        return _all(x, axis, _BOOL, None, keepdims)

    def nonzero(self, x: Native, /) -> tuple[Native, ...]:
        """Return the indices of the elements that are not zero."""
        return x.nonzero()  # type: ignore[no-any-return]

    def broadcast_to(self, x: Native, /, shape: Any) -> Native:
        """Return a read-only view repeated to a shape."""
        if type(x) in _FLOATING_SCALARS and type(shape) is tuple:  # whose buffer is read-only
            return np.ndarray(shape, x.dtype, x, 0, (0,) * len(shape))
        extra = len(shape) - x.ndim if type(shape) is tuple else -1
        if (
            extra < 0
            or type(x) is not np.ndarray
            or not (x.size and x.flags.c_contiguous and x.dtype in _NUMBERS)
        ):
            return np.broadcast_to(x, shape)
        strides = x.strides
        if shape[extra:] != x.shape:
            if any(
                have not in (1, want) or want < 0 for have, want in zip(x.shape, shape[extra:], strict=True)
            ):
                return np.broadcast_to(x, shape)  # which raises
            strides = tuple(
                [0 if length == 1 else step for length, step in zip(x.shape, strides, strict=True)]
            )
        view = np.ndarray(shape, x.dtype, x, 0, (0,) * extra + strides)
        view.setflags(write=False)
        return view

    def eye(
        self, n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
    ) -> Native:
        """Return a matrix with ones on one diagonal."""
        if k or (n_cols is not None and n_cols != n_rows):
            return np.eye(n_rows, n_cols, k, dtype, device=device)
        result = np.zeros((n_rows, n_rows), dtype, device=device)
        result.ravel()[:: n_rows + 1] = 1
        return result

    def prod(self, x: Native, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Native:
        """Return the product."""
        return _prod(x, axis, dtype, None, keepdims)

    def count_nonzero(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Count the elements that are not zero."""
        if axis is None and not keepdims:
            return np.array(_count_nonzero(x))
        return super().count_nonzero(x, axis=axis, keepdims=keepdims)

    def cumulative_sum(
        self, x: Native, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Native:
        """Return the running sum."""
        if include_initial or not x.ndim or (axis is None and x.ndim > 1):
            return super().cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)
        return _running_sum(x, axis or 0, dtype)

    def searchsorted(self, x1: Native, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Native:
        """Return where values would go in a sorted array."""
        return x1.searchsorted(x2, side, sorter)

    def unique_inverse(self, x: Native, /) -> UniqueInverseResult[Native]:
        """Return the distinct elements and the inverse. Only NaN and the signs of zero need a stable sort."""
        if x.dtype.kind not in "biuf" or not x.size or (x.dtype.kind == "f" and not _is_finite(x)):
            return super().unique_inverse(x)
        values, inverse = np.unique(x, return_inverse=True)
        if x.dtype.kind == "f" and not values.all():
            values[values == 0] = x.flat[np.argmax(x == 0)]
        return UniqueInverseResult(values, inverse)

    def flip(self, x: Native, /, *, axis: Axes = None) -> Native:
        """Reverse the order of elements along axes."""
        return x[::-1] if axis is None and x.ndim == 1 else np.flip(x, axis)  # type: ignore[arg-type]

    def roll(self, x: Native, /, shift: Any, *, axis: Axes = None) -> Native:
        """Shift elements cyclically."""
        if axis is not None or type(shift) is not int or x.ndim != 1 or not x.size:
            return np.roll(x, shift, axis)
        cut = -shift % x.size
        return np.concatenate((x[cut:], x[:cut]))

    def _argsort(self, x: Native, axis: int, kind: str | None) -> Native:
        return x.argsort(axis, kind)

    def stack(self, arrays: Sequence[Native], /, *, axis: int = 0) -> Native:
        """Join arrays along a new axis."""
        first = arrays[0]
        if axis != 0 or type(first) is not np.ndarray or first.dtype not in _NUMBERS:
            return np.stack(arrays, axis)
        for x in arrays:
            if type(x) is not np.ndarray or x.shape != first.shape or x.dtype not in _NUMBERS:
                return np.stack(arrays)
        return np.array(arrays)

    def diff(
        self, x: Native, /, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None
    ) -> Native:
        """Return the n-th differences along an axis."""
        if prepend is not None or append is not None:
            ends = {"prepend": prepend, "append": append}
            return np.diff(x, n, axis, **{key: end for key, end in ends.items() if end is not None})
        if n != 1 or x.ndim != 1 or axis not in (0, -1) or x.dtype.kind not in "iufc":
            return np.diff(x, n, axis)
        return x[1:] - x[:-1]

    def vector_norm(self, x: Native, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Native:
        """Return a norm of vectors."""
        if ord != 2 or x.dtype.char not in "fd":
            return np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
        return np.sqrt(_sum(x * x, axis, None, None, keepdims))

    def _sort(self, x: Native, axis: int | None, stable: bool) -> Native:
        """Among real numbers only -0 and +0 are equal yet different, so only they need a stable sort."""
        if axis is None:  # NumPy's own meaning, in its native namespace
            x, axis = x.ravel(), 0
        if x.size < _QUICK_SORT_FROM or x.dtype.kind not in "biuf":
            result = np.array(x)
            result.sort(axis, "stable" if stable else None)
            return result
        result = np.sort(x, axis)
        if stable and x.dtype.kind == "f" and not x.all():
            source, target = np.moveaxis(x, axis, -1), np.moveaxis(result, axis, -1)
            target[target == 0] = source[source == 0]
        return result

    def order_statistics(self, x: Native, ranks: list[int], /) -> Native:
        """NumPy's partition is quicker than its sort only for one rank at a time."""
        if x.shape[-1] < _LONG or len({*ranks}) > _FEW_RANKS:
            return np.moveaxis(np.sort(x)[..., ranks], -1, 0)
        parted, start = x.copy(), 0
        for rank in sorted({rank % x.shape[-1] for rank in ranks}):
            parted[..., start:].partition(rank - start)
            start = rank + 1
        return np.moveaxis(parted[..., ranks], -1, 0)

    def quantile(self, x: Native, q: list[float], /) -> Native:
        with np.errstate(all="ignore"):  # of the branches that are not used
            return super().quantile(x, q)

    def pinv(self, x: Native, /, *, rtol: Any = None) -> Native:
        """Return the pseudo-inverse. NumPy uses the standard's tolerance only if `rtol` is passed."""
        return np.linalg.pinv(x, rtol=rtol)
