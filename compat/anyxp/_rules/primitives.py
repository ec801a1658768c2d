# mypy: disable-error-code="empty-body"
"""The table of primitives: all that a backend computes, and all that is ever done to a native array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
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
from .traits import (
    CREATES,
    DESCRIBES,
    FACTORIZES,
    GATHERS,
    MAY_VIEW,
    MULTIPLIES,
    NEVER,
    OPAQUE,
    PASSES_ON,
    POINTWISE,
    POSSIBLE,
    REDUCES,
    VIEW_OR_COPY,
    VIEWS,
    Escape,
    Family,
    Traits,
    aliasing_of_key,
    checking,
    discrete,
    has_index_array,
    has_mask,
    has_signed_exponents,
    sized_by_values,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from anyxp_devices import Device

_ALL = slice(None)
FEW_QUANTILES = 8
"""The positions of more than these go to the device as an array, and not as arguments of kernels."""
_standard, _defined = primitive, partial(primitive, defined=True)
_own = partial(primitive, path=None, defined=True)
_fact = partial(primitive, path=None, defined=True, computes=False)
_linalg, _fft = partial(primitive, kinds="fc", within="linalg"), partial(primitive, kinds="c", within="fft")
_real_fft = partial(primitive, kinds="f", within="fft")

STEPWISE = discrete(POINTWISE)
_IMPORTS = CREATES._replace(aliases=POSSIBLE, is_discrete=False)
_INDEXES = Traits(Family.VIEW, aliasing_of_key, raises=has_index_array, shaped_by_values=has_mask)
_RESHAPES = VIEWS._replace(aliases=lambda _, options: NEVER if options["copy"] else VIEW_OR_COPY)
_REPEATS = GATHERS._replace(shaped_by_values=lambda args, _: hasattr(args[1], "dtype"))
_DIFFERENCES = REDUCES._replace(aliases=lambda _, options: NEVER if options["n"] else POSSIBLE)
_EINSUM = MULTIPLIES._replace(aliases=lambda args, _: POSSIBLE if len(args) == 2 else NEVER)
_READS, _EXPORTS = DESCRIBES._replace(escape=Escape.NUMBER), DESCRIBES._replace(escape=Escape.ARRAY)


class Primitives:
    """Each method is one primitive, with its traits. Where it has a body, that serves every backend
    that lacks it.

    Those that the standard has keep its signature and meaning. Operands share one device and one dtype,
    of a kind that the row takes, and axes are already checked.
    """

    # Elementwise

    abs = unary("abs", POINTWISE, "biufc")
    acos = unary("acos", POINTWISE, "fc", TO_FLOAT)
    acosh = unary("acosh", POINTWISE, "fc", TO_FLOAT)
    add = binary("add", POINTWISE, "biufc")
    asin = unary("asin", POINTWISE, "fc", TO_FLOAT)
    asinh = unary("asinh", POINTWISE, "fc", TO_FLOAT)
    atan = unary("atan", POINTWISE, "fc", TO_FLOAT)
    atan2 = binary("atan2", POINTWISE, "f", TO_FLOAT)
    atanh = unary("atanh", POINTWISE, "fc", TO_FLOAT)
    bitwise_and = binary("bitwise_and", STEPWISE, "biu")
    bitwise_invert = unary("bitwise_invert", STEPWISE, "biu")
    bitwise_left_shift = binary("bitwise_left_shift", STEPWISE, "iu", TO_INT8)
    bitwise_or = binary("bitwise_or", STEPWISE, "biu")
    bitwise_right_shift = binary("bitwise_right_shift", STEPWISE, "iu", TO_INT8)
    bitwise_xor = binary("bitwise_xor", STEPWISE, "biu")
    ceil = unary("ceil", STEPWISE, "biuf")
    conj = unary("conj", POINTWISE, "iufc", TO_INT8)
    copysign = binary("copysign", POINTWISE, "f", TO_FLOAT)
    cos = unary("cos", POINTWISE, "fc", TO_FLOAT)
    cosh = unary("cosh", POINTWISE, "fc", TO_FLOAT)
    divide = binary("divide", POINTWISE, "fc", TO_FLOAT)
    equal = binary("equal", STEPWISE, "biufc")
    exp = unary("exp", POINTWISE, "fc", TO_FLOAT)
    expm1 = unary("expm1", POINTWISE, "fc", TO_FLOAT)
    floor = unary("floor", STEPWISE, "biuf")
    floor_divide = binary("floor_divide", STEPWISE, "iuf", TO_INT8)
    greater = binary("greater", STEPWISE, "biufc", None, lambda p, a, b: p.less(b, a))
    greater_equal = binary("greater_equal", STEPWISE, "biufc", None, lambda p, a, b: p.less_equal(b, a))
    hypot = binary("hypot", POINTWISE, "f", TO_FLOAT)
    imag = unary("imag", MAY_VIEW, "biufc")
    isfinite = unary(
        "isfinite", STEPWISE, "biufc", None, lambda p, x: p.logical_not(p.logical_or(p.isinf(x), p.isnan(x)))
    )
    isinf = unary("isinf", STEPWISE, "biufc")
    isnan = unary("isnan", STEPWISE, "biufc", None, lambda p, x: p.not_equal(x, x))
    less = binary("less", STEPWISE, "biufc")
    less_equal = binary(
        "less_equal", STEPWISE, "biufc", None, lambda p, a, b: p.logical_or(p.less(a, b), p.equal(a, b))
    )
    log = unary("log", POINTWISE, "fc", TO_FLOAT)
    log10 = unary("log10", POINTWISE, "fc", TO_FLOAT)
    log1p = unary("log1p", POINTWISE, "fc", TO_FLOAT)
    log2 = unary("log2", POINTWISE, "fc", TO_FLOAT)
    logaddexp = binary("logaddexp", POINTWISE, "f", TO_FLOAT)
    logical_and = binary("logical_and", STEPWISE, "b", TO_BOOL, lambda p, a, b: p.bitwise_and(a, b))
    logical_not = unary("logical_not", STEPWISE, "b", TO_BOOL, lambda p, x: p.bitwise_invert(x))
    logical_or = binary("logical_or", STEPWISE, "b", TO_BOOL, lambda p, a, b: p.bitwise_or(a, b))
    logical_xor = binary("logical_xor", STEPWISE, "b", TO_BOOL, lambda p, a, b: p.bitwise_xor(a, b))
    maximum = binary("maximum", POINTWISE, "biufc", None, lambda p, a, b: _pick(p, p.less_equal(b, a), a, b))
    minimum = binary("minimum", POINTWISE, "biufc", None, lambda p, a, b: _pick(p, p.less_equal(a, b), a, b))
    multiply = binary("multiply", POINTWISE, "biufc")
    negative = unary("negative", POINTWISE, "iufc")
    nextafter = binary("nextafter", POINTWISE, "f", TO_FLOAT)
    not_equal = binary("not_equal", STEPWISE, "biufc", None, lambda p, a, b: p.logical_not(p.equal(a, b)))
    positive = unary("positive", POINTWISE, "iufc", None, lambda p, x: p.copy(x))
    pow = binary("pow", POINTWISE._replace(raises=has_signed_exponents), "iufc", TO_INT8)
    real = unary("real", MAY_VIEW, "biufc")
    reciprocal = unary("reciprocal", POINTWISE, "fc", TO_FLOAT, lambda p, x: p.divide(p.ones_like(x), x))
    remainder = binary("remainder", POINTWISE, "iuf", TO_INT8)
    round = unary("round", STEPWISE, "biufc")
    sign = unary("sign", POINTWISE, "iufc")
    signbit = unary("signbit", STEPWISE, "f", TO_FLOAT)
    sin = unary("sin", POINTWISE, "fc", TO_FLOAT)
    sinh = unary("sinh", POINTWISE, "fc", TO_FLOAT)
    sqrt = unary("sqrt", POINTWISE, "fc", TO_FLOAT)
    square = unary("square", POINTWISE, "iufc", TO_INT8, lambda p, x: p.multiply(x, x))
    subtract = binary("subtract", POINTWISE, "iufc")
    tan = unary("tan", POINTWISE, "fc", TO_FLOAT)
    tanh = unary("tanh", POINTWISE, "fc", TO_FLOAT)
    trunc = unary("trunc", STEPWISE, "biuf")

    @_standard(POINTWISE)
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

    @primitive(OPAQUE, path=None)
    def foreign(self, function: Any, /, *args: Any, **options: Any) -> Any:
        """Call another package's function, which takes the library's own arrays, and return an array."""

    # Creation and casts

    @_standard(CREATES)
    def arange(
        self, start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard(_IMPORTS)
    def asarray(
        self, obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
    ) -> Handle: ...
    @_standard(PASSES_ON)
    def astype(self, x: Handle, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Handle: ...
    @_standard(CREATES)
    def empty(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard(CREATES)
    def empty_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard(CREATES)
    def eye(
        self, n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard(_IMPORTS)
    def from_dlpack(self, x: Any, /, *, device: Any = None, copy: bool | None = None) -> Handle: ...
    @_standard(CREATES)
    def full(self, shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Handle: ...
    @_standard(CREATES)
    def full_like(
        self, x: Handle, /, fill_value: Any, *, dtype: Any = None, device: Any = None
    ) -> Handle: ...
    @_standard(CREATES)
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
    @_standard(GATHERS)
    def meshgrid(self, *arrays: Handle, indexing: str = "xy") -> tuple[Handle, ...]: ...
    @_standard(GATHERS)
    def tril(self, x: Handle, /, *, k: int = 0) -> Handle: ...
    @_standard(GATHERS)
    def triu(self, x: Handle, /, *, k: int = 0) -> Handle: ...

    @_defined(CREATES)
    def ones(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full(shape, 1.0 if dtype is None else True, dtype=dtype, device=device)

    @_defined(CREATES)
    def ones_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full_like(x, True, dtype=dtype, device=device)

    @_defined(CREATES)
    def zeros(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full(shape, 0.0 if dtype is None else False, dtype=dtype, device=device)

    @_defined(CREATES)
    def zeros_like(self, x: Handle, /, *, dtype: Any = None, device: Any = None) -> Handle:
        return self.full_like(x, False, dtype=dtype, device=device)

    @_own(POINTWISE)
    def cast(self, x: Handle, dtype: Any, /) -> Handle:
        """Return a new array of another dtype."""
        return self.astype(x, dtype)

    @_own(POINTWISE)
    def copy(self, x: Handle, /) -> Handle:
        """Return a new array with the same values."""
        return self.asarray(x, copy=True)

    @_own(CREATES)
    def scalar(self, value: Any, dtype: Any, place: Any, /) -> Handle:
        """Return a 0-d array, without a transfer from the host."""
        return self.full((), value, dtype=dtype, device=place)

    @primitive(POINTWISE, "f", path=None, defined=True)
    def from_parts(self, real: Handle, imag: Handle, dtype: Any, /) -> Handle:
        """Return the array of a complex dtype that has these parts."""
        z = self.cast(real, dtype)
        return self.add(z, self.multiply(self.cast(imag, dtype), _like(self, 1j, z)))

    # Indexing

    @primitive(_INDEXES, path=None)
    def getitem(self, x: Handle, key: Any, /) -> Handle:
        """Index as NumPy does, so that one element is a copy.

        `key` is an int, a slice or a tuple, whose arrays are bool or int64.
        """

    @primitive(GATHERS._replace(raises=has_index_array), path=None, writes=True)
    def setitem(self, x: Handle, key: Any, value: Any, /) -> Handle:
        """Assign an array or Python scalar of `x`'s dtype, and return the array that holds the outcome."""

    @_standard(checking(GATHERS))
    def take(self, x: Handle, indices: Handle, /, *, axis: int | None = None) -> Handle: ...
    @_standard(checking(GATHERS))
    def take_along_axis(self, x: Handle, indices: Handle, /, *, axis: int = -1) -> Handle: ...

    @primitive(checking(GATHERS), path=None, defined=True, writes=True)
    def put_along_axis(self, x: Handle, indices: Handle, values: Any, axis: int, /) -> Handle:
        """Assign at the positions that `take_along_axis` reads, and return the array with the outcome."""
        key, place = [], getattr(x, "device", None)  # a lazy array may have none
        for i, length in enumerate(x.shape):
            positions = self.arange(0, length, 1, dtype=indices.dtype, device=place)
            key.append(indices if i == axis else self.reshape(positions, (length,) + (1,) * (x.ndim - i - 1)))
        return self.setitem(x, tuple(key), values)

    @primitive(checking(GATHERS), path=None, defined=True, writes=True)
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

    @_own(MAY_VIEW)
    def windows(self, x: Handle, width: int, axis: int, /) -> Handle:
        """Return every run of `width` elements along an axis, in a new last axis. It may be a view."""
        place = getattr(x, "device", None)
        starts, steps = self.arange(x.shape[axis] - width + 1, device=place), self.arange(width, device=place)
        key = (*[_ALL] * axis, self.add(self.expand_dims(starts, 1), steps))
        return self.moveaxis(self.getitem(x, key), axis + 1, -1)

    @_standard(VIEWS)
    def broadcast_to(self, x: Handle, /, shape: tuple[int, ...]) -> Handle: ...
    @_standard(GATHERS)
    def concat(self, arrays: Sequence[Handle], /, *, axis: int | None = 0) -> Handle: ...
    @_standard(VIEWS)
    def permute_dims(self, x: Handle, /, axes: tuple[int, ...]) -> Handle: ...
    @_standard(_REPEATS)
    def repeat(self, x: Handle, repeats: int | Handle, /, *, axis: int | None = None) -> Handle: ...
    @_standard(_RESHAPES)
    def reshape(self, x: Handle, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Handle: ...
    @_standard(GATHERS)
    def roll(self, x: Handle, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Handle: ...
    @_standard(VIEWS)
    def squeeze(self, x: Handle, /, axis: int | tuple[int, ...]) -> Handle: ...
    @_standard(GATHERS)
    def tile(self, x: Handle, repetitions: tuple[int, ...], /) -> Handle: ...

    @_defined(VIEWS._replace(aliases=POSSIBLE))
    def broadcast_arrays(self, *arrays: Handle) -> tuple[Handle, ...]:
        shape = broadcast_shapes(*[tuple(x.shape) for x in arrays])
        return tuple([self.broadcast_to(x, shape) for x in arrays])

    @_defined(VIEWS)
    def expand_dims(self, x: Handle, /, axis: int | tuple[int, ...] = 0) -> Handle:
        ndim = x.ndim + len(integers(axis))
        axes = many_axes(axis, ndim)
        return self.getitem(x, tuple([None if i in axes else _ALL for i in range(ndim)]))

    @_defined(MAY_VIEW)
    def flip(self, x: Handle, /, *, axis: Axes = None) -> Handle:
        axes = range(x.ndim) if axis is None else many_axes(axis, x.ndim)
        return self.getitem(x, (*[slice(None, None, -1) if i in axes else _ALL for i in range(x.ndim)], ...))

    @_defined(VIEWS)
    def moveaxis(self, x: Handle, source: Any, destination: Any, /) -> Handle:
        return self.permute_dims(x, moved_axes(x.ndim, source, destination))

    @_defined(GATHERS)
    def stack(self, arrays: Sequence[Handle], /, *, axis: int = 0) -> Handle:
        return self.concat([self.expand_dims(x, axis) for x in arrays], axis=axis)

    @_defined(MAY_VIEW)
    def unstack(self, x: Handle, /, *, axis: int = 0) -> tuple[Handle, ...]:
        before = (_ALL,) * one_axis(axis, x.ndim)
        return tuple([self.getitem(x, (*before, i)) for i in range(x.shape[axis])])

    # Searching, sorting and sets

    @_standard(discrete(REDUCES))
    def argmax(self, x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle: ...
    @_standard(discrete(REDUCES))
    def argmin(self, x: Handle, /, *, axis: int | None = None, keepdims: bool = False) -> Handle: ...
    @_standard(discrete(GATHERS))
    def argsort(
        self, x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True
    ) -> Handle: ...
    @_standard(discrete(REDUCES))
    def count_nonzero(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard(discrete(GATHERS))
    def isin(self, x1: Handle, x2: Handle, /, *, invert: bool = False) -> Handle: ...
    @_standard(sized_by_values(discrete(GATHERS)))
    def nonzero(self, x: Handle, /) -> tuple[Handle, ...]: ...
    @_standard(discrete(GATHERS))
    def searchsorted(
        self, x1: Handle, x2: Handle, /, *, side: str = "left", sorter: Handle | None = None
    ) -> Handle: ...
    @_standard(POINTWISE)
    def where(self, condition: Handle, x1: Handle, x2: Handle, /) -> Handle: ...

    @_defined(GATHERS)
    def sort(self, x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Handle:
        order = self.argsort(x, axis=axis, descending=descending, stable=stable)
        return self.take_along_axis(x, order, axis=axis)

    @_defined(sized_by_values(GATHERS))
    def unique_values(self, x: Handle, /) -> Handle:
        """Return the distinct elements in ascending order."""
        ordered = self.sort(self.reshape(x, (-1,)))
        return self.getitem(ordered, (_run_starts(self, ordered),))

    @_defined(sized_by_values(GATHERS))
    def unique_counts(self, x: Handle, /) -> UniqueCountsResult[Handle]:
        """Return the distinct elements in ascending order, and how often each occurs."""
        ordered = self.sort(self.reshape(x, (-1,)))
        (starts,) = self.nonzero(_run_starts(self, ordered))
        return UniqueCountsResult(
            self.getitem(ordered, (starts,)), _run_lengths(self, starts, ordered.shape[0])
        )

    @_defined(sized_by_values(GATHERS))
    def unique_inverse(self, x: Handle, /) -> UniqueInverseResult[Handle]:
        """Return the distinct elements in ascending order, and the indices that rebuild `x` from them."""
        values, _, inverse, _ = self.unique_all(x)
        return UniqueInverseResult(values, inverse)

    @_defined(sized_by_values(GATHERS))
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

    @_standard(discrete(REDUCES))
    def all(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard(discrete(REDUCES))
    def any(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard(REDUCES)
    def max(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @_standard(REDUCES)
    def min(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @primitive(REDUCES, lift=TO_WIDEST)
    def sum(
        self, x: Handle, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False
    ) -> Handle: ...
    @primitive(REDUCES, lift=TO_WIDEST)
    def prod(
        self, x: Handle, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False
    ) -> Handle: ...
    @primitive(REDUCES, lift=TO_WIDEST)
    def cumulative_sum(
        self, x: Handle, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Handle: ...
    @primitive(REDUCES, lift=TO_WIDEST)
    def cumulative_prod(
        self, x: Handle, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Handle: ...
    @primitive(REDUCES, "fc", TO_FLOAT)
    def mean(self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False) -> Handle: ...
    @primitive(REDUCES, "fc", TO_FLOAT)
    def var(
        self, x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Handle: ...

    @primitive(REDUCES, "fc", TO_FLOAT, defined=True)
    def std(
        self, x: Handle, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> Handle:
        return self.sqrt(self.var(x, axis=axis, correction=correction, keepdims=keepdims))

    @_standard(_DIFFERENCES)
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
    @primitive(sized_by_values(checking(GATHERS)), "i", in_standard=False)
    def bincount(self, x: Handle, /, weights: Handle | None = None, minlength: int = 0) -> Handle: ...

    @_own(GATHERS)
    def order_statistics(self, x: Handle, ranks: list[int], /) -> Handle:
        """Return the elements at these places of the sorted last axis, stacked along a new first axis."""
        ordered = self.sort(x)
        if len(ranks) <= 2 * FEW_QUANTILES + 1:
            return self.stack([self.getitem(ordered, (..., rank)) for rank in ranks])
        chosen = self.asarray(ranks, device=getattr(x, "device", None))
        return self.moveaxis(self.take(ordered, chosen, axis=x.ndim - 1), -1, 0)

    @primitive(REDUCES, "fc", path=None, defined=True)
    def quantile(self, x: Handle, q: list[float], /) -> Handle:
        """Return linearly interpolated quantiles of the last axis, stacked along a new first axis."""
        top, count = x.shape[-1] - 1, len(q)
        places = [fraction * top for fraction in q]
        picked = self.order_statistics(x, [*map(math.floor, places), *map(math.ceil, places), top])
        low, high, last = (self.getitem(picked, slice(i * count, (i + 1) * count)) for i in range(3))
        between = _between(self, low, high, [place % 1 or 0.5 for place in places])
        return self.where(self.isnan(last), last, between)  # NaN sorts last, and spoils its whole row

    # Products and linear algebra

    @_standard(MULTIPLIES)
    def matmul(self, x1: Handle, x2: Handle, /) -> Handle: ...
    @_standard(MULTIPLIES)
    def tensordot(self, x1: Handle, x2: Handle, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Handle: ...
    @_standard(MULTIPLIES)
    def vecdot(self, x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle: ...
    @primitive(_EINSUM, in_standard=False)
    def einsum(self, subscripts: str, /, *operands: Handle, optimize: Any) -> Handle: ...

    @_defined(VIEWS)
    def matrix_transpose(self, x: Handle, /) -> Handle:
        return self.moveaxis(x, -1, -2)

    @_linalg(FACTORIZES)
    def cholesky(self, x: Handle, /, *, upper: bool = False) -> Handle: ...
    @primitive(MULTIPLIES, "iufc", within="linalg")
    def cross(self, x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle: ...
    @_linalg(MULTIPLIES)
    def det(self, x: Handle, /) -> Handle: ...
    @primitive(MAY_VIEW, within="linalg")
    def diagonal(self, x: Handle, /, *, offset: int = 0) -> Handle: ...
    @_linalg(FACTORIZES)
    def eig(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg(FACTORIZES)
    def eigh(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg(FACTORIZES)
    def inv(self, x: Handle, /) -> Handle: ...
    @_linalg(FACTORIZES)
    def matrix_norm(self, x: Handle, /, *, keepdims: bool = False, ord: Any = "fro") -> Handle: ...
    @primitive(FACTORIZES, within="linalg")
    def matrix_power(self, x: Handle, n: int, /) -> Handle: ...
    @_linalg(discrete(FACTORIZES))
    def matrix_rank(self, x: Handle, /, *, rtol: Any = None) -> Handle: ...
    @_linalg(FACTORIZES)
    def pinv(self, x: Handle, /, *, rtol: Any = None) -> Handle: ...
    @_linalg(MULTIPLIES)
    def qr(self, x: Handle, /, *, mode: str = "reduced") -> tuple[Handle, Handle]: ...
    @_linalg(MULTIPLIES)
    def slogdet(self, x: Handle, /) -> tuple[Handle, Handle]: ...
    @_linalg(FACTORIZES)
    def solve(self, x1: Handle, x2: Handle, /) -> Handle: ...
    @_linalg(FACTORIZES)
    def svd(self, x: Handle, /, *, full_matrices: bool = True) -> tuple[Handle, Handle, Handle]: ...
    @_linalg(REDUCES)
    def vector_norm(
        self, x: Handle, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
    ) -> Handle: ...

    @primitive(FACTORIZES, "fc", within="linalg", defined=True)
    def eigvals(self, x: Handle, /) -> Handle:
        return self.eig(x)[0]

    @primitive(FACTORIZES, "fc", within="linalg", defined=True)
    def eigvalsh(self, x: Handle, /) -> Handle:
        return self.eigh(x)[0]

    @primitive(MULTIPLIES, within="linalg", defined=True)
    def outer(self, x1: Handle, x2: Handle, /) -> Handle:
        return self.multiply(self.expand_dims(x1, 1), x2)

    @primitive(FACTORIZES, "fc", within="linalg", defined=True)
    def svdvals(self, x: Handle, /) -> Handle:
        return self.svd(x, full_matrices=False)[1]

    @primitive(REDUCES, within="linalg", defined=True)
    def trace(self, x: Handle, /, *, offset: int = 0, dtype: Any = None) -> Handle:
        return self.sum(self.diagonal(x, offset=offset), axis=-1, dtype=dtype)

    @primitive(FACTORIZES, "fc", path=None, defined=True)
    def solve_triangular(self, a: Handle, b: Handle, /, *, lower: bool) -> Handle:
        """Solve for stacks of matrices `b`, reading one triangle of `a`."""
        if not lower:  # which `solve` does not pivot, so this is back substitution
            return self.solve(self.triu(a), b)
        return self.flip(self.solve(self.triu(self.flip(a, axis=(-2, -1))), self.flip(b, axis=-2)), axis=-2)

    @primitive(MULTIPLIES, "fc", path=None)
    def lu(self, a: Handle, /) -> tuple[Handle, Handle]:
        """Return L, less its diagonal of ones, and U in one array, and the order of their rows."""

    @primitive(FACTORIZES, "fc", path=None)
    def expm(self, a: Handle, /) -> Handle:
        """Return the exponential of each matrix, of which there is at least one element."""

    # Fourier transforms

    @_fft(MULTIPLIES)
    def fft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft(MULTIPLIES)
    def ifft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_real_fft(MULTIPLIES)
    def rfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft(MULTIPLIES)
    def irfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft(MULTIPLIES)
    def hfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_real_fft(MULTIPLIES)
    def ihfft(
        self, x: Handle, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Handle: ...
    @_fft(MULTIPLIES)
    def fftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_fft(MULTIPLIES)
    def ifftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_real_fft(MULTIPLIES)
    def rfftn(self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward") -> Handle: ...
    @_fft(MULTIPLIES)
    def irfftn(
        self, x: Handle, /, *, s: Axes = None, axes: Axes = None, norm: str = "backward"
    ) -> Handle: ...
    @primitive(GATHERS, within="fft")
    def fftshift(self, x: Handle, /, *, axes: Axes = None) -> Handle: ...
    @primitive(GATHERS, within="fft")
    def ifftshift(self, x: Handle, /, *, axes: Axes = None) -> Handle: ...

    # Exchange with the user, the host and other libraries

    @_fact(DESCRIBES)
    def adopt(self, x: Any, /) -> Handle:
        """Check a user's native array, and return what an `Array` holds for it."""
        handle: Handle = x
        return handle

    @_fact(_EXPORTS)
    def expose(self, x: Handle, device: Device, /) -> Any:
        """Return the native array that users see: the inverse of `adopt`."""
        return x

    @primitive(_EXPORTS, path=None)
    def to_numpy(self, x: Handle, /) -> NDArray[Any]:
        """Return the values on the host, in shared memory if they are there already."""

    @_own(_IMPORTS)
    def from_numpy(self, x: NDArray[Any], place: Any, /) -> Handle:
        """Return host values on a device, in shared memory if `can_share` allows."""
        return self.asarray(x.astype(x.dtype.newbyteorder("="), copy=False), device=place)

    @_own(_READS)
    def item(self, x: Handle, /) -> Any:
        """Return the value of an array of one element as a Python scalar."""
        return self.to_numpy(x).item()

    @_own(GATHERS)
    def move(self, x: Handle, place: Any, /) -> Handle:
        """Copy an array to another device of the same library."""
        return self.asarray(x, device=place, copy=True)

    @primitive(_EXPORTS, path=None)
    def export(self, x: Handle, /, **options: Any) -> Any:
        """Return a DLPack capsule."""

    @primitive(DESCRIBES, path=None, computes=False)
    def dlpack_device(self, x: Handle, /) -> tuple[int, int]:
        """Return DLPack's device type and number."""

    @_own(checking(PASSES_ON))
    def checked(self, x: Handle, holds: Handle, error: type[Exception], problem: str, /) -> Handle:
        """Return `x`, or raise unless `holds`, which has its shape or none, is all true."""
        if self.has_values(holds) and not self.item(self.all(holds)):
            raise error(problem)
        return x

    # Facts about an array

    @_fact(DESCRIBES)
    def can_export(self, x: Handle, /) -> bool:
        """Return whether any other library can safely take this array through DLPack as it is."""
        return True

    @_fact(DESCRIBES)
    def can_share(self, x: NDArray[Any], /) -> bool:
        """Return whether the library's CPU arrays can safely use this NumPy array's memory."""
        return bool(x.dtype.isnative)

    @_fact(DESCRIBES)
    def can_share_with_numpy(self, x: Handle, /) -> bool:
        """Return whether `to_numpy` of this CPU array makes no copy."""
        return True

    @_fact(DESCRIBES)
    def has_values(self, x: Handle, /) -> bool:
        """Return whether the values exist yet, so that `repr` may show them."""
        return True

    @_fact(_READS)
    def is_surely_finite(self, x: Handle, /) -> bool:
        """Return whether the values are all finite, if that can be seen quickly and without a wait."""
        return False

    @_fact(DESCRIBES)
    def is_writeable(self, x: Handle, /) -> bool:
        """Return whether `setitem` works on this array."""
        return True

    @_fact(DESCRIBES)
    def layout(self, x: Handle, /) -> tuple[tuple[float, ...], float] | None:
        """Return the strides and the offset in elements, or None if the library has no such thing."""
        return None

    @_fact(_READS)
    def address(self, x: Handle, /) -> int | None:
        """Return where the first element is in memory, or None if the library has no such thing."""
        return None

    @_fact(PASSES_ON)
    def with_known_shape(self, x: Handle, /) -> Handle:
        """Return the same array with every length known, which may start a computation."""
        return x

    @_fact(checking(PASSES_ON))
    def materialize(self, arrays: Sequence[Handle], /) -> Sequence[Handle]:
        """Return the same arrays with every length known and no work pending."""
        return arrays

    # The library's own autograd

    @_fact(DESCRIBES)
    def tracks_gradient(self, x: Handle, /) -> bool:
        """Return whether leaving the library would cut an autograd graph."""
        return False

    @_fact(discrete(MAY_VIEW))
    def stop_gradient(self, x: Handle, /) -> Handle:
        """Return the same values outside any autograd graph."""
        return x

    @_fact(DESCRIBES)
    def is_trainable(self, x: Handle, /) -> bool:
        """Return whether this is a leaf that collects gradients."""
        return False

    @_fact(discrete(PASSES_ON))
    def make_trainable(self, x: Handle, /) -> Handle:
        """Return `x` as a leaf that collects gradients, if the library has such a thing."""
        return x


GETITEM, SETITEM = PRIMITIVES["getitem"], PRIMITIVES["setitem"]
COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")

IN_PLACE = {
    name: Primitive(name, (plain := PRIMITIVES[name]).traits, plain.kinds, plain.lift, arity=2, writes=True)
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
