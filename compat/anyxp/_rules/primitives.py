# mypy: disable-error-code="empty-body"
"""The table of primitives: all that a backend computes, and all that is ever done to a native array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .declaring import (
    PRIMITIVES,
    TO_BOOL,
    TO_FLOAT,
    TO_INT8,
    TO_WIDEST,
    Handle,
    Primitive,
    binary,
    primitive,
    special,
    unary,
)
from .results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from .shapes import Axes, broadcast_shapes, integers, many_axes, moved_axes, one_axis

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from anyxp_devices import Device

_ALL = slice(None)
FEW_QUANTILES = 8
"""The positions of more than these go to the device as an array, and not as arguments of kernels."""
_standard, _defined = primitive(), primitive(defined=True)
_own = primitive(path=None, defined=True)
_fact = primitive(path=None, defined=True, computes=False)
_linalg, _fft = primitive("fc", within="linalg"), primitive("c", within="fft")
_real_fft = primitive("f", within="fft")


class Primitives:
    """Each method is one primitive. Where it has a body, that serves every backend that lacks it.

    Those that the standard has keep its signature and meaning. Operands share one device and one dtype,
    of a kind that the row takes, and axes are already checked.
    """

    # Elementwise

    abs = unary("abs", "biufc")
    acos = unary("acos", "fc", TO_FLOAT)
    acosh = unary("acosh", "fc", TO_FLOAT)
    add = binary("add", "biufc")
    asin = unary("asin", "fc", TO_FLOAT)
    asinh = unary("asinh", "fc", TO_FLOAT)
    atan = unary("atan", "fc", TO_FLOAT)
    atan2 = binary("atan2", "f", TO_FLOAT)
    atanh = unary("atanh", "fc", TO_FLOAT)
    bitwise_and = binary("bitwise_and", "biu")
    bitwise_invert = unary("bitwise_invert", "biu")
    bitwise_left_shift = binary("bitwise_left_shift", "iu", TO_INT8)
    bitwise_or = binary("bitwise_or", "biu")
    bitwise_right_shift = binary("bitwise_right_shift", "iu", TO_INT8)
    bitwise_xor = binary("bitwise_xor", "biu")
    ceil = unary("ceil", "biuf")
    conj = unary("conj", "iufc", TO_INT8)
    copysign = binary("copysign", "f", TO_FLOAT)
    cos = unary("cos", "fc", TO_FLOAT)
    cosh = unary("cosh", "fc", TO_FLOAT)
    divide = binary("divide", "fc", TO_FLOAT)
    equal = binary("equal", "biufc")
    exp = unary("exp", "fc", TO_FLOAT)
    expm1 = unary("expm1", "fc", TO_FLOAT)
    floor = unary("floor", "biuf")
    floor_divide = binary("floor_divide", "iuf", TO_INT8)
    greater = binary("greater", "biufc", None, lambda p, a, b: p.less(b, a))
    greater_equal = binary("greater_equal", "biufc", None, lambda p, a, b: p.less_equal(b, a))
    hypot = binary("hypot", "f", TO_FLOAT)
    imag = unary("imag", "biufc")
    isfinite = unary(
        "isfinite", "biufc", None, lambda p, x: p.logical_not(p.logical_or(p.isinf(x), p.isnan(x)))
    )
    isinf = unary("isinf", "biufc")
    isnan = unary("isnan", "biufc", None, lambda p, x: p.not_equal(x, x))
    less = binary("less", "biufc")
    less_equal = binary(
        "less_equal", "biufc", None, lambda p, a, b: p.logical_or(p.less(a, b), p.equal(a, b))
    )
    log = unary("log", "fc", TO_FLOAT)
    log10 = unary("log10", "fc", TO_FLOAT)
    log1p = unary("log1p", "fc", TO_FLOAT)
    log2 = unary("log2", "fc", TO_FLOAT)
    logaddexp = binary("logaddexp", "f", TO_FLOAT)
    logical_and = binary("logical_and", "b", TO_BOOL, lambda p, a, b: p.bitwise_and(a, b))
    logical_not = unary("logical_not", "b", TO_BOOL, lambda p, x: p.bitwise_invert(x))
    logical_or = binary("logical_or", "b", TO_BOOL, lambda p, a, b: p.bitwise_or(a, b))
    logical_xor = binary("logical_xor", "b", TO_BOOL, lambda p, a, b: p.bitwise_xor(a, b))
    maximum = binary("maximum", "biufc", None, lambda p, a, b: _pick(p, p.less_equal(b, a), a, b))
    minimum = binary("minimum", "biufc", None, lambda p, a, b: _pick(p, p.less_equal(a, b), a, b))
    multiply = binary("multiply", "biufc")
    negative = unary("negative", "iufc")
    nextafter = binary("nextafter", "f", TO_FLOAT)
    not_equal = binary("not_equal", "biufc", None, lambda p, a, b: p.logical_not(p.equal(a, b)))
    positive = unary("positive", "iufc", None, lambda p, x: p.copy(x))
    pow = binary("pow", "iufc", TO_INT8)
    real = unary("real", "biufc")
    reciprocal = unary("reciprocal", "fc", TO_FLOAT, lambda p, x: p.divide(p.ones_like(x), x))
    remainder = binary("remainder", "iuf", TO_INT8)
    round = unary("round", "biufc")
    sign = unary("sign", "iufc")
    signbit = unary("signbit", "f", TO_FLOAT)
    sin = unary("sin", "fc", TO_FLOAT)
    sinh = unary("sinh", "fc", TO_FLOAT)
    sqrt = unary("sqrt", "fc", TO_FLOAT)
    square = unary("square", "iufc", TO_INT8, lambda p, x: p.multiply(x, x))
    subtract = binary("subtract", "iufc")
    tan = unary("tan", "fc", TO_FLOAT)
    tanh = unary("tanh", "fc", TO_FLOAT)
    trunc = unary("trunc", "biuf")

    @_standard
    def clip(self, x: Handle, /, min: Any = None, max: Any = None) -> Handle: ...

    # Special functions

    digamma = special("digamma")
    entr = special("entr")
    erf = special("erf")
    erfc = special("erfc")
    erfcx = special("erfcx")
    erfinv = special("erfinv")
    expit = special("expit")
    gamma = special("gamma")
    gammaln = special("gammaln")
    i0 = special("i0")
    i0e = special("i0e")
    i1 = special("i1")
    i1e = special("i1e")
    log_expit = special("log_expit")
    log_ndtr = special("log_ndtr")
    logit = special("logit")
    ndtr = special("ndtr")
    ndtri = special("ndtri")
    softplus = special("softplus")
    betaln = special("betaln", 2)
    gammainc = special("gammainc", 2)
    gammaincc = special("gammaincc", 2)
    polygamma = special("polygamma", 2)
    rel_entr = special("rel_entr", 2)
    xlog1py = special("xlog1py", 2, "fc")
    xlogy = special("xlogy", 2, "fc")

    @primitive(path=None)
    def foreign(self, function: Any, /, *args: Any, **options: Any) -> Any:
        """Call another package's function, which takes the library's own arrays, and return an array."""

    # Creation and casts

    @_standard
    def arange(
        self, start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard
    def asarray(
        self, obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
    ) -> Handle: ...
    @_standard
    def astype(self, x: Handle, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Handle: ...
    @_standard
    def empty(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard
    def empty_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard
    def eye(
        self, n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard
    def from_dlpack(self, x: Any, /, *, device: Any = None, copy: bool | None = None) -> Handle: ...
    @_standard
    def full(self, shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard
    def full_like(
        self, x: Handle, /, fill_value: Any, *, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard
    def linspace(
        self,
        start: Any,
        stop: Any,
        /,
        num: int,
        *,
        dtype: Any = None,
        device: Any = None,
        endpoint: bool = True,
    ) -> Handle: ...
    @_standard
    def meshgrid(self, *arrays: Handle, indexing: str = "xy") -> tuple[Handle, ...]: ...
    @_standard
    def tril(self, x: Handle, /, *, k: int = 0) -> Handle: ...
    @_standard
    def triu(self, x: Handle, /, *, k: int = 0) -> Handle: ...

    @_defined
    def ones(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full(shape, 1.0 if dtype is None else True, dtype=dtype, device=device)

    @_defined
    def ones_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full_like(x, True, dtype=dtype, device=device)

    @_defined
    def zeros(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full(shape, 0.0 if dtype is None else False, dtype=dtype, device=device)

    @_defined
    def zeros_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full_like(x, False, dtype=dtype, device=device)

    @_own
    def cast(self, x: Handle, dtype: Any, /) -> Handle:
        """Return a new array of another dtype."""
        return self.astype(x, dtype)

    @_own
    def copy(self, x: Handle, /) -> Handle:
        """Return a new array with the same values."""
        return self.asarray(x, copy=True)

    @_own
    def scalar(self, value: Any, dtype: Any, place: Any, /) -> Handle:
        """Return a 0-d array, without a transfer from the host."""
        return self.full((), value, dtype=dtype, device=place)

    @primitive("f", path=None, defined=True)
    def from_parts(self, real: Handle, imag: Handle, dtype: Any, /) -> Handle:
        """Return the array of a complex dtype that has these parts."""
        z = self.cast(real, dtype)
        return self.add(z, self.multiply(self.cast(imag, dtype), _like(self, 1j, z)))

    # Indexing

    @primitive(path=None)
    def getitem(self, x: Handle, key: Any, /) -> Handle:
        """Index as NumPy does. `key` is an int, a slice or a tuple; its arrays are bool or int64."""

    @primitive(path=None, writes=True)
    def setitem(self, x: Handle, key: Any, value: Any, /) -> Handle:
        """Assign an array or Python scalar of `x`'s dtype, and return the array that holds the outcome."""

    @_standard
    def take(self, x: Handle, indices: Handle, /, *, axis: int | None = None) -> Handle: ...
    @_standard
    def take_along_axis(self, x: Handle, indices: Handle, /, *, axis: int = -1) -> Handle: ...

    @primitive(path=None, defined=True, writes=True)
    def put_along_axis(self, x: Handle, indices: Handle, values: Any, axis: int, /) -> Handle:
        """Assign at the positions that `take_along_axis` reads, and return the array with the outcome."""
        key, place = [], getattr(x, "device", None)  # a lazy array may have none
        for i, length in enumerate(x.shape):
            positions = self.arange(0, length, 1, dtype=indices.dtype, device=place)
            key.append(indices if i == axis else self.reshape(positions, (length,) + (1,) * (x.ndim - i - 1)))
        return self.setitem(x, tuple(key), values)

    @primitive(path=None, defined=True, writes=True)
    def combine_at(self, x: Handle, indices: Sequence[Handle], values: Handle, how: str, /) -> Handle:
        """Fold values into `x` by an associative elementwise primitive, and return the outcome.

        Each leading axis has a vector of indices, and `values` has the shape of what they pick, or is 0-d.
        An element that is picked several times gets all its values.
        """
        key, combine = tuple(indices), getattr(self, how)
        picked = self.getitem(x, key)  # which checks the bounds
        if not picked.shape[0]:
            return x
        values = self.broadcast_to(values, tuple(picked.shape))
        places = self.remainder(key[0], _like(self, x.shape[0], key[0]))
        for i, length in zip(key[1:], x.shape[1:], strict=False):
            size = _like(self, length, i)
            places = self.add(self.multiply(places, size), self.remainder(i, size))
        order = self.argsort(places)
        places, totals = self.getitem(places, (order,)), self.getitem(values, (order,))
        for power in range(
            (places.shape[0] - 1).bit_length()
        ):  # a running fold within each run of equal places
            head, earlier, later = slice(2**power), slice(-(2**power)), slice(2**power, None)
            is_same = self.equal(self.getitem(places, earlier), self.getitem(places, later))
            own = self.getitem(totals, later)
            joined = combine(self.getitem(totals, earlier), own)
            joined = self.where(self.getitem(is_same, (_ALL, *[None] * (own.ndim - 1))), joined, own)
            totals = self.concat([self.getitem(totals, head), joined])
        last = self.subtract(self.searchsorted(places, places, side="right"), _like(self, 1, places))
        key = tuple([self.getitem(i, (order,)) for i in key])
        return self.setitem(x, key, combine(self.getitem(x, key), self.getitem(totals, (last,))))

    # Manipulation

    @_own
    def windows(self, x: Handle, width: int, axis: int, /) -> Handle:
        """Return every run of `width` elements along an axis, in a new last axis. It may be a view."""
        place = getattr(x, "device", None)
        starts, steps = self.arange(x.shape[axis] - width + 1, device=place), self.arange(width, device=place)
        key = (*[_ALL] * axis, self.add(self.expand_dims(starts, 1), steps))
        return self.moveaxis(self.getitem(x, key), axis + 1, -1)

    @_standard
    def broadcast_to(self, x: Handle, /, shape: tuple[int, ...]) -> Handle: ...
    @_standard
    def concat(self, arrays: Sequence[Handle], /, *, axis: int | None = 0) -> Handle: ...
    @_standard
    def permute_dims(self, x: Handle, /, axes: tuple[int, ...]) -> Handle: ...
    @_standard
    def repeat(self, x: Handle, repeats: int | Handle, /, *, axis: int | None = None) -> Handle: ...
    @_standard
    def reshape(self, x: Handle, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Handle: ...
    @_standard
    def roll(self, x: Handle, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Handle: ...
    @_standard
    def squeeze(self, x: Handle, /, axis: int | tuple[int, ...]) -> Handle: ...
    @_standard
    def tile(self, x: Handle, repetitions: tuple[int, ...], /) -> Handle: ...

    @_defined
    def broadcast_arrays(self, *arrays: Handle) -> tuple[Handle, ...]:
        shape = broadcast_shapes(*[tuple(x.shape) for x in arrays])
        return tuple([self.broadcast_to(x, shape) for x in arrays])

    @_defined
    def expand_dims(self, x: Handle, /, axis: int | tuple[int, ...] = 0) -> Handle:
        ndim = x.ndim + len(integers(axis))
        axes = many_axes(axis, ndim)
        return self.getitem(x, tuple([None if i in axes else _ALL for i in range(ndim)]))

    @_defined
    def flip(self, x: Handle, /, *, axis: Axes = None) -> Handle:
        axes = range(x.ndim) if axis is None else many_axes(axis, x.ndim)
        return self.getitem(x, (*[slice(None, None, -1) if i in axes else _ALL for i in range(x.ndim)], ...))

    @_defined
    def moveaxis(self, x: Handle, source: Any, destination: Any, /) -> Handle:
        return self.permute_dims(x, moved_axes(x.ndim, source, destination))

    @_defined
    def stack(self, arrays: Sequence[Handle], /, *, axis: int = 0) -> Handle:
        return self.concat([self.expand_dims(x, axis) for x in arrays], axis=axis)

    @_defined
    def unstack(self, x: Handle, /, *, axis: int = 0) -> tuple[Handle, ...]:
        before = (_ALL,) * one_axis(axis, x.ndim)
        return tuple([self.getitem(x, (*before, i)) for i in range(x.shape[axis])])

    # Searching, sorting and sets

    @_standard
    def argmax(self, x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def argmin(self, x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def argsort(
        self, x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True
    ) -> Handle: ...
    @_standard
    def count_nonzero(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def isin(self, x1: Handle, x2: Handle, /, *, invert: bool = False) -> Handle: ...
    @_standard
    def nonzero(self, x: Handle, /) -> tuple[Handle, ...]: ...
    @_standard
    def searchsorted(
        self, x1: Handle, x2: Handle, /, *, side: str = "left", sorter: Handle | None = None
    ) -> Handle: ...
    @_standard
    def where(self, condition: Handle, x1: Handle, x2: Handle, /) -> Handle: ...

    @_defined
    def sort(self, x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Handle:
        order = self.argsort(x, axis=axis, descending=descending, stable=stable)
        return self.take_along_axis(x, order, axis=axis)

    @_defined
    def unique_values(self, x: Handle, /) -> Handle:
        """Return the distinct elements in ascending order."""
        ordered = self.sort(self.reshape(x, (-1,)))
        return self.getitem(ordered, (_run_starts(self, ordered),))

    @_defined
    def unique_counts(self, x: Handle, /) -> UniqueCountsResult[Handle]:
        """Return the distinct elements in ascending order, and how often each occurs."""
        ordered = self.sort(self.reshape(x, (-1,)))
        (starts,) = self.nonzero(_run_starts(self, ordered))
        return UniqueCountsResult(
            self.getitem(ordered, (starts,)), _run_lengths(self, starts, ordered.shape[0])
        )

    @_defined
    def unique_inverse(self, x: Handle, /) -> UniqueInverseResult[Handle]:
        """Return the distinct elements in ascending order, and the indices that rebuild `x` from them."""
        values, _, inverse, _ = self.unique_all(x)
        return UniqueInverseResult(values, inverse)

    @_defined
    def unique_all(self, x: Handle, /) -> UniqueAllResult[Handle]:
        """Return the distinct elements in ascending order, with first positions, inverse and counts."""
        flat = self.reshape(x, (-1,))
        order = self.argsort(flat)
        ordered = self.getitem(flat, (order,))
        is_start = _run_starts(self, ordered)
        (starts,) = self.nonzero(is_start)
        ranks = self.cumulative_sum(self.cast(is_start, order.dtype))
        inverse = self.setitem(self.empty_like(order), (order,), self.subtract(ranks, _like(self, 1, ranks)))
        return UniqueAllResult(
            self.getitem(ordered, (starts,)),
            self.getitem(order, (starts,)),
            self.reshape(inverse, tuple(x.shape)),
            _run_lengths(self, starts, flat.shape[0]),
        )

    # Reductions. Those with a lift never get half precision, in which libraries accumulate differently.

    @_standard
    def all(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def any(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def max(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard
    def min(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @primitive(lift=TO_WIDEST)
    def sum(
        self, x: Handle, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False
    ) -> Handle: ...
    @primitive(lift=TO_WIDEST)
    def prod(
        self, x: Handle, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False
    ) -> Handle: ...
    @primitive(lift=TO_WIDEST)
    def cumulative_sum(
        self, x: Handle, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Handle: ...
    @primitive(lift=TO_WIDEST)
    def cumulative_prod(
        self, x: Handle, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Handle: ...
    @primitive("fc", TO_FLOAT)
    def mean(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @primitive("fc", TO_FLOAT)
    def var(
        self, x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Handle: ...

    @primitive("fc", TO_FLOAT, defined=True)
    def std(
        self, x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Handle:
        return self.sqrt(self.var(x, axis=axis, correction=correction, keepdims=keepdims))

    @_standard
    def diff(
        self,
        x: Handle,
        /,
        *,
        axis: int = -1,
        n: int = 1,
        prepend: Handle | None = None,
        append: Handle | None = None,
    ) -> Handle: ...
    @primitive("i", in_standard=False)
    def bincount(self, x: Handle, /, weights: Handle | None = None, minlength: int = 0) -> Handle: ...

    @_own
    def order_statistics(self, x: Handle, ranks: list[int], /) -> Handle:
        """Return the elements at these places of the sorted last axis, stacked along a new first axis."""
        ordered = self.sort(x)
        if len(ranks) <= 2 * FEW_QUANTILES + 1:
            return self.stack([self.getitem(ordered, (..., rank)) for rank in ranks])
        chosen = self.asarray(ranks, device=getattr(x, "device", None))
        return self.moveaxis(self.take(ordered, chosen, axis=x.ndim - 1), -1, 0)

    @primitive("fc", path=None, defined=True)
    def quantile(self, x: Handle, q: list[float], /) -> Handle:
        """Return linearly interpolated quantiles of the last axis, stacked along a new first axis."""
        top, count = x.shape[-1] - 1, len(q)
        places = [fraction * top for fraction in q]
        picked = self.order_statistics(x, [*map(math.floor, places), *map(math.ceil, places), top])
        low, high, last = (self.getitem(picked, slice(i * count, (i + 1) * count)) for i in range(3))
        between = _between(self, low, high, [place % 1 or 0.5 for place in places])
        return self.where(self.isnan(last), last, between)  # NaN sorts last, and spoils its whole row

    # Products and linear algebra

    @_standard
    def matmul(self, x1: Handle, x2: Handle, /) -> Handle: ...
    @_standard
    def tensordot(self, x1: Handle, x2: Handle, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Handle: ...
    @_standard
    def vecdot(self, x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle: ...
    @primitive(in_standard=False)
    def einsum(self, subscripts: str, /, *operands: Handle, optimize: Any) -> Handle: ...

    @_defined
    def matrix_transpose(self, x: Handle, /) -> Handle:
        return self.moveaxis(x, -1, -2)

    @_linalg
    def cholesky(self, x: Handle, /, *, upper: bool = False) -> Handle: ...
    @primitive("iufc", within="linalg")
    def cross(self, x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle: ...
    @_linalg
    def det(self, x: Handle, /) -> Handle: ...
    @primitive(within="linalg")
    def diagonal(self, x: Handle, /, *, offset: int = 0) -> Handle: ...
    @_linalg
    def eig(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg
    def eigh(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg
    def inv(self, x: Handle, /) -> Handle: ...
    @_linalg
    def matrix_norm(self, x: Handle, /, *, keepdims: bool = False, ord: Any = "fro") -> Handle: ...
    @primitive(within="linalg")
    def matrix_power(self, x: Handle, n: int, /) -> Handle: ...
    @_linalg
    def matrix_rank(self, x: Handle, /, *, rtol: Any = None) -> Handle: ...
    @_linalg
    def pinv(self, x: Handle, /, *, rtol: Any = None) -> Handle: ...
    @_linalg
    def qr(self, x: Handle, /, *, mode: str = "reduced") -> tuple[Handle, Handle]: ...
    @_linalg
    def slogdet(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg
    def solve(self, x1: Handle, x2: Handle, /) -> Handle: ...
    @_linalg
    def svd(self, x: Handle, /, *, full_matrices: bool = True) -> tuple[Handle, Handle, Handle]: ...
    @_linalg
    def vector_norm(
        self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
    ) -> Handle: ...

    @primitive("fc", within="linalg", defined=True)
    def eigvals(self, x: Handle, /) -> Handle:
        return self.eig(x)[0]

    @primitive("fc", within="linalg", defined=True)
    def eigvalsh(self, x: Handle, /) -> Handle:
        return self.eigh(x)[0]

    @primitive(within="linalg", defined=True)
    def outer(self, x1: Handle, x2: Handle, /) -> Handle:
        return self.multiply(self.expand_dims(x1, 1), x2)

    @primitive("fc", within="linalg", defined=True)
    def svdvals(self, x: Handle, /) -> Handle:
        return self.svd(x, full_matrices=False)[1]

    @primitive(within="linalg", defined=True)
    def trace(self, x: Handle, /, *, offset: int = 0, dtype: Any = None) -> Handle:
        return self.sum(self.diagonal(x, offset=offset), axis=-1, dtype=dtype)

    @primitive("fc", path=None, defined=True)
    def solve_triangular(self, a: Handle, b: Handle, /, *, lower: bool) -> Handle:
        """Solve for stacks of matrices `b`, reading one triangle of `a`."""
        if not lower:  # which `solve` does not pivot, so this is back substitution
            return self.solve(self.triu(a), b)
        return self.flip(self.solve(self.triu(self.flip(a, axis=(-2, -1))), self.flip(b, axis=-2)), axis=-2)

    @primitive("fc", path=None)
    def lu(self, a: Handle, /) -> tuple[Handle, Handle]:
        """Return L, less its diagonal of ones, and U in one array, and the order of their rows."""

    @primitive("fc", path=None)
    def expm(self, a: Handle, /) -> Handle:
        """Return the exponential of each matrix, of which there is at least one element."""

    # Fourier transforms

    @_fft
    def fft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft
    def ifft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_real_fft
    def rfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft
    def irfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft
    def hfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_real_fft
    def ihfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft
    def fftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_fft
    def ifftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_real_fft
    def rfftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_fft
    def irfftn(
        self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward"
    ) -> Handle: ...
    @primitive(within="fft")
    def fftshift(self, x: Handle, /, *, axes: Axes = None) -> Handle: ...
    @primitive(within="fft")
    def ifftshift(self, x: Handle, /, *, axes: Axes = None) -> Handle: ...

    # Exchange with the user, the host and other libraries

    @_fact
    def adopt(self, x: Any, /) -> Handle:
        """Check a user's native array, and return what an `Array` holds for it."""
        handle: Handle = x
        return handle

    @_fact
    def expose(self, x: Handle, device: Device, /) -> Any:
        """Return the native array that users see: the inverse of `adopt`."""
        return x

    @primitive(path=None)
    def to_numpy(self, x: Handle, /) -> NDArray[Any]:
        """Return the values on the host, in shared memory if they are there already."""

    @_own
    def from_numpy(self, x: NDArray[Any], place: Any, /) -> Handle:
        """Return host values on a device, in shared memory if `can_share` allows."""
        return self.asarray(x.astype(x.dtype.newbyteorder("="), copy=False), device=place)

    @_own
    def item(self, x: Handle, /) -> Any:
        """Return the value of an array of one element as a Python scalar."""
        return self.to_numpy(x).item()

    @_own
    def move(self, x: Handle, place: Any, /) -> Handle:
        """Copy an array to another device of the same library."""
        return self.asarray(x, device=place, copy=True)

    @primitive(path=None)
    def export(self, x: Handle, /, **options: Any) -> Any:
        """Return a DLPack capsule."""

    @primitive(path=None, computes=False)
    def dlpack_device(self, x: Handle, /) -> tuple[int, int]:
        """Return DLPack's device type and number."""

    @_own
    def checked(self, x: Handle, holds: Handle, error: type[Exception], problem: str, /) -> Handle:
        """Return `x`, or raise unless `holds`, which has its shape or none, is all true."""
        if self.has_values(holds) and not self.item(self.all(holds)):
            raise error(problem)
        return x

    @_own
    def unless_unused(self, x: Handle, weights: Handle, axes: tuple[int, ...], /) -> Handle:
        """Return `x` with 0 for NaN and infinity wherever the weights, along these axes, are all 0."""
        is_unused = self.equal(weights, self.scalar(0.0, weights.dtype, getattr(x, "device", None)))
        is_unused = self.all(is_unused, axis=axes, keepdims=True) if axes else is_unused
        return self.where(
            self.logical_and(is_unused, self.logical_not(self.isfinite(x))), _like(self, 0.0, x), x
        )

    # Facts about an array

    @_fact
    def can_export(self, x: Handle, /) -> bool:
        """Return whether any other library can safely take this array through DLPack as it is."""
        return True

    @_fact
    def can_share(self, x: NDArray[Any], /) -> bool:
        """Return whether the library's CPU arrays can safely use this NumPy array's memory."""
        return bool(x.dtype.isnative)

    @_fact
    def can_share_with_numpy(self, x: Handle, /) -> bool:
        """Return whether `to_numpy` of this CPU array makes no copy."""
        return True

    @_fact
    def has_values(self, x: Handle, /) -> bool:
        """Return whether the values exist yet, so that `repr` may show them."""
        return True

    @_fact
    def is_writeable(self, x: Handle, /) -> bool:
        """Return whether `setitem` works on this array."""
        return True

    @_fact
    def layout(self, x: Handle, /) -> tuple[tuple[float, ...], float] | None:
        """Return the strides and the offset in elements, or None if the library has no such thing."""
        return None

    @_fact
    def address(self, x: Handle, /) -> int | None:
        """Return where the first element is in memory, or None if the library has no such thing."""
        return None

    @_fact
    def with_known_shape(self, x: Handle, /) -> Handle:
        """Return the same array with every length known, which may start a computation."""
        return x

    @_fact
    def materialize(self, arrays: Sequence[Handle], /) -> Sequence[Handle]:
        """Return the same arrays with every length known and no work pending."""
        return arrays

    # The library's own autograd

    @_fact
    def tracks_gradient(self, x: Handle, /) -> bool:
        """Return whether leaving the library would cut an autograd graph."""
        return False

    @_fact
    def stop_gradient(self, x: Handle, /) -> Handle:
        """Return the same values outside any autograd graph."""
        return x

    @_fact
    def is_trainable(self, x: Handle, /) -> bool:
        """Return whether this is a leaf that collects gradients."""
        return False

    @_fact
    def make_trainable(self, x: Handle, /) -> Handle:
        """Return `x` as a leaf that collects gradients, if the library has such a thing."""
        return x


COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")

VIEWS = frozenset(
    """asarray broadcast_arrays broadcast_to checked diagonal einsum expand_dims flip getitem imag
    matrix_transpose materialize moveaxis permute_dims real reshape squeeze stop_gradient unless_unused
    unstack windows with_known_shape astype from_dlpack transfer composite substitute foreign diff""".split()
)
"""The primitives, and other steps through the entrance, whose result may share an operand's memory."""

IN_PLACE = {
    name: Primitive(name, PRIMITIVES[name].kinds, PRIMITIVES[name].lift, arity=2, writes=True)
    for name in (
        *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow"),
        *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
    )
}
"""The elementwise primitives that a backend may also compute into their first operand."""


# Parts of the definitions


def _like(p: Primitives, value: complex, x: Handle) -> Handle:
    return p.scalar(value, x.dtype, getattr(x, "device", None))  # a lazy array may have none


def _pick(p: Primitives, first_wins: Handle, x1: Handle, x2: Handle) -> Handle:
    """Choose element by element, where a NaN always wins."""
    return p.where(p.logical_or(first_wins, p.isnan(x1)), x1, x2)


def _run_starts(p: Primitives, ordered: Handle) -> Handle:
    """Mark the first element of each run of equal values. Every NaN is a run of its own."""
    rises = p.not_equal(p.getitem(ordered, slice(1, None)), p.getitem(ordered, slice(-1)))
    return p.concat([p.ones_like(p.getitem(ordered, slice(1)), dtype=rises.dtype), rises])


def _run_lengths(p: Primitives, starts: Handle, size: int) -> Handle:
    ends = p.concat([p.getitem(starts, slice(1, None)), p.full_like(p.getitem(starts, slice(1)), size)])
    return p.subtract(ends, starts)


def _between(p: Primitives, low: Handle, high: Handle, weights: list[float]) -> Handle:
    """Interpolate from the nearer end, or from both where the gap is infinite, so that the limit results."""
    if len(weights) <= FEW_QUANTILES:
        column = p.stack([_like(p, weight, low) for weight in weights])
    else:
        column = p.asarray(weights, dtype=low.dtype, device=getattr(low, "device", None))
    up = p.reshape(column, (-1,) + (1,) * (low.ndim - 1))
    down = p.subtract(_like(p, 1, low), up)
    from_both = p.add(p.multiply(low, down), p.multiply(high, up))
    gap = p.subtract(high, low)
    near = p.where(p.less(up, down), p.add(low, p.multiply(gap, up)), p.subtract(high, p.multiply(gap, down)))
    return p.where(p.isfinite(gap), near, from_both)
