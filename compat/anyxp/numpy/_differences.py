"""NumPy's answer, for each function where anyxp's is the standard's or its own. All take `Array`s."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from anyxp_devices import release

from .. import _standard as xp
from .. import linalg
from .._core.array import PLAIN, Array, wrap
from .._core.emulated import current
from .._core.lengths import is_empty
from .._core.operands import as_result
from .._numpy.checks import require
from .._numpy.operands import cast
from .._rules import dtypes as dt
from .._rules.dtypes import NUMPY, SCALAR_TYPES
from .._rules.results import EigResult
from .._rules.shapes import many_axes, reduced_size
from .._rules.unsupported import unsupported
from . import _conversion, _ufuncs
from ._array import is_in_transform
from ._callers import caller_level
from ._conversion import as_array, numeric
from ._operands import arrays_in
from ._strict import strict_function

Function = Callable[..., Any]
_rules: dict[str, Function] = {
    "r_": strict_function("r_").__getitem__,
    "c_": strict_function("c_").__getitem__,
    "array": _conversion.array,
    "asarray": _conversion.asarray,
    "asanyarray": _conversion.asarray,
    "ascontiguousarray": _conversion.ascontiguousarray,
    "asfortranarray": _conversion.asfortranarray,
}


def on_device(path: str) -> Function | None:
    """Return what gives the answer of one of NumPy's functions for `Array`s, if anything does."""
    return _rules.get(path) or strict_function(path)


def _instead(*paths: str) -> Callable[[Function], Function]:
    """Register a function in the place of anyxp's."""

    def register(function: Function) -> Function:
        _rules.update(dict.fromkeys(paths, function))
        return function

    return register


def _around(paths: str) -> Callable[[Function], None]:
    """Register a rule for some functions. It is called with the function so far, and then the arguments."""

    def register(rule: Function) -> None:
        for path in paths.split():
            function: Any = on_device(path)
            _rules[path] = functools.update_wrapper(functools.partial(rule, function), function)

    return register


def _data(args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Return a call's first argument, also where it is passed by name."""
    return args[0] if args else next((x for x in options.values() if type(x) is Array), None)


def _is_so(verdict: Array) -> bool:
    """Return whether something holds everywhere. Only where the device cannot check is that a transfer."""
    if not verdict._ctx.checks_values or verdict._ctx.is_lazy:
        return bool(xp.all(verdict))
    try:
        require(verdict, lambda holds: holds, "", FloatingPointError)
    except FloatingPointError:
        return False
    return True


def _can_look(x: Array) -> bool:
    """Return whether a rule may depend on the values. Under a transform anyxp's own answer stands."""
    return not is_in_transform() and (x._ctx.is_lazy or x._ctx.ops.has_values(x._native))


def _as_an_array(result: Any) -> Any:
    """For where NumPy gives a 0-d array, and no scalar."""
    is_scalar = type(result) is Array and not result.ndim
    return wrap(current(result._native), result._ctx, PLAIN) if is_scalar else result


# Promotion


def _holds_numpys_scalars(values: Iterable[Any]) -> bool:
    for x in values:
        cls = type(x)
        if cls is not Array and (
            _holds_numpys_scalars(x) if cls in (list, tuple) else issubclass(cls, np.generic)
        ):
            return True
    return False


@_around(
    """where select choose append concatenate concat stack hstack vstack dstack column_stack block dot vdot
    inner outer kron cross tensordot einsum convolve correlate polyval polyadd polysub polymul isin union1d
    intersect1d setxor1d setdiff1d searchsorted digitize isclose allclose array_equal array_equiv diff
    trapezoid average linalg.multi_dot linalg.solve r_ c_"""
)
def _with_strong_scalars(function: Function, *args: Any, **options: Any) -> Any:
    """NumPy's scalars promote as arrays do, also in a list. To anyxp they are Python's."""
    if not _holds_numpys_scalars(args) and not (options and _holds_numpys_scalars(options.values())):
        return function(*args, **options)
    found = arrays_in((*args, *options.values()))
    if all(x.dtype is dt.float64 for x in found):
        return function(*args, **options)

    def strengthened(x: Any) -> Any:
        if type(x) in (list, tuple):
            if any(isinstance(part, np.inexact) for part in x) and all(
                type(part) in SCALAR_TYPES for part in x
            ):
                return as_array(x, found[0])
            return type(x)(map(strengthened, x))
        if not isinstance(x, np.generic):
            return x
        own = numeric(x.dtype)
        if all(np.result_type(NUMPY[y.dtype], x) == np.result_type(NUMPY[y.dtype], x.item()) for y in found):
            return x
        return as_result(xp.full((), x.item(), own, device=found[0].device))

    return function(*map(strengthened, args), **{name: strengthened(x) for name, x in options.items()})


_NOT_GIVEN: Any = object()


@_around("where")
def _of_numbers_that_fit(function: Function, *args: Any) -> Any:
    """Of None NumPy makes objects, and it wraps an integer that the other choice's dtype cannot hold."""
    for choice, other in zip(args[1:], args[:0:-1], strict=True):
        low, high = (
            dt.RANGE.get(other.dtype, (-math.inf, math.inf))
            if type(other) is Array
            else (-(2**63), 2**63 - 1)
        )
        if choice is None or (type(choice) is int and not low <= choice <= high):
            raise unsupported(f"anyxp does not take {choice} for a choice.")
    return function(*args)


@_around("einsum")
def _of_arrays_alone(function: Function, subscripts: Any, *operands: Any, **options: Any) -> Any:
    """A Python scalar promotes as an array does."""
    if isinstance(subscripts, str):
        operands = tuple([as_array(x, operands) for x in operands])
    result = function(subscripts, *operands, **options)
    return result if result.ndim or options.get("out") is not None else as_result(result)


@_around("linspace logspace geomspace arange")
def _between_arrays(function: Function, *args: Any, **options: Any) -> Any:
    """To anyxp a 0-d end is a Python number, and to NumPy it has a dtype."""
    for x in (*args, *options.values()):
        if (
            type(x) is Array
            and not x.ndim
            and x.dtype not in (dt.int64, dt.float64)
            and not is_in_transform()
        ):
            raise unsupported(f"NumPy has its own dtype for a range from {x.dtype}.")
    return function(*args, **options)


@_instead("clip")
def _clip(
    a: Any,
    a_min: Any = _NOT_GIVEN,
    a_max: Any = _NOT_GIVEN,
    out: Any = None,
    *,
    min: Any = _NOT_GIVEN,
    max: Any = _NOT_GIVEN,
) -> Array:
    old, new = (a_min, a_max), (min, max)
    counts = [sum(x is not _NOT_GIVEN for x in bounds) for bounds in (old, new)]
    if counts[0] == 1 or all(counts):
        raise unsupported("the bounds are given in a way that NumPy refuses.")
    low, high = (None if x is _NOT_GIVEN else x for x in (new if a_min is _NOT_GIVEN else old))
    return clip(a, low, high, out)


def clip(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Array:
    """NumPy's `ndarray.clip`, which promotes where the standard's keeps the dtype."""
    x = as_array(a, min, max, out)
    bounds = [b if b is None or type(b) in SCALAR_TYPES else as_array(b, x) for b in (min, max)]
    if x.dtype is not dt.float64 or any(type(b) not in (int, float, type(None)) for b in bounds):
        kinds = [NUMPY[b.dtype] if type(b) is Array else b for b in (x, *bounds) if b is not None]
        x = cast(x, numeric(np.result_type(*kinds)))
    if x.dtype.kind in "bc":
        raise unsupported(f"NumPy clips {x.dtype} in its own way.")
    return xp.clip(x, bounds[0], bounds[1], out)


@_around("angle sinc fix round around i0 unwrap real_if_close nan_to_num")
def _of_wide_numbers(function: Function, *args: Any, **options: Any) -> Any:
    """Of bools and small integers NumPy makes float16 or float32, where anyxp follows the policy."""
    x = _data(args, options)
    kinds = "biu" if function.__name__ in ("angle", "unwrap", "sinc", "i0") else "b"
    if type(x) is Array and x.dtype.kind in kinds and x.dtype.itemsize < 4:
        raise unsupported(f"NumPy has its own dtype for the result of {x.dtype}.")
    return function(*args, **options)


@_around("gradient trapezoid unwrap histogram_bin_edges")
def _of_signed_numbers(function: Function, *args: Any, **options: Any) -> Any:
    """NumPy's differences and sums of narrow or unsigned integers wrap, and anyxp's do not."""
    for x in (*args, *options.values()):
        if type(x) is Array and (x.dtype.kind in "bu" or (x.dtype.kind == "i" and x.dtype.itemsize < 4)):
            raise unsupported(f"NumPy wraps the differences of {x.dtype}.")
    return function(*args, **options)


@_around("histogram bincount")
def _with_usual_weights(function: Function, x: Any, *args: Any, **options: Any) -> Any:
    """NumPy has dtypes of its own for the sums of other weights, and warns of bools."""
    place = 0 if function.__name__ == "bincount" else 3
    weights = args[place] if len(args) > place else options.get("weights")
    if type(weights) is Array and weights.dtype not in (dt.int64, dt.float32, dt.float64):
        raise unsupported(f"NumPy has its own answer for weights of {weights.dtype}.")
    if place and type(x) is Array and x.dtype is dt.bool:
        raise unsupported("NumPy counts bools as small integers.")
    return function(x, *args, **options)


# Axes and empty arrays


@_around(
    """sum prod max min amax amin all any argmax argmin count_nonzero cumsum cumprod ptp squeeze take repeat
    argsort nansum nanprod nanmax nanmin nanargmax nanargmin nancumsum nancumprod compress"""
)
def _with_axes(function: Function, *args: Any, **options: Any) -> Any:
    """NumPy takes axis 0 of a 0-d array."""
    x = args[0] if args else _data(args, options)
    has_axis = len(args) > 1 or options or function.__name__ == "argsort"
    if type(x) is Array and not x._native.ndim and has_axis and not is_in_transform():
        raise unsupported("the array has no axis.")
    return function(*args, **options)


if release(np.__version__) < (2, 3):

    @_around("count_nonzero")
    def _as_pythons_int(function: Function, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        count = function(a, axis=axis, keepdims=keepdims)
        return int(count) if axis is None and not keepdims and not is_in_transform() else count


@_around("fft.fftn fft.ifftn fft.rfftn fft.irfftn fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2")
def _over_distinct_axes(
    function: Function, a: Any, s: Any = None, axes: Any = _NOT_GIVEN, *args: Any, **options: Any
) -> Any:
    if axes is _NOT_GIVEN:
        return function(a, s, **options)
    if axes is not None and type(a) is Array and len({axis % (a.ndim or 1) for axis in axes}) < len(axes):
        raise unsupported("an axis is given twice.")
    return function(a, s, axes, *args, **options)


def _warn(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=caller_level())


@_around(
    """mean var std average median quantile percentile nanmean nanvar nanstd nanmedian nanquantile
    nanpercentile cov corrcoef polyval polydiv poly trapezoid bincount i0 roots linalg.pinv
    linalg.matrix_rank"""
)
def _of_some_elements(function: Function, *args: Any, **options: Any) -> Any:
    """For no elements or no axis NumPy warns, raises, or gives another kind of result."""
    x = args[0] if args else _data(args, options)
    if type(x) is Array and (is_empty(x._ctx, x._native) or (not x._native.ndim and not is_in_transform())):
        raise unsupported("the array is empty, or has no axis.")
    return function(*args, **options)


@_around("interp")
def _with_sample_points(function: Function, *args: Any, **options: Any) -> Any:
    """Without any, NumPy 2.5 gives an empty result for an empty `x`, where 2.4 raises."""
    knots = args[1] if len(args) > 1 else options.get("xp")
    if type(knots) is Array and is_empty(knots._ctx, knots._native):
        raise unsupported("there is no sample point.")
    return function(*args, **options)


@_around("var std")
def _with_freedom(function: Function, a: Any, *args: Any, **options: Any) -> Any:
    ddof = args[3] if len(args) > 3 else options.get("ddof") or options.get("correction")
    if ddof and type(a) is Array:
        axis = args[0] if args else options.get("axis")
        if reduced_size(a.shape, None if axis is None else many_axes(axis, a.ndim)) <= ddof:
            raise unsupported("no degree of freedom is left.")
    return function(a, *args, **options)


_ALL_NAN = {"nanmean": "Mean of empty slice", "nanvar": "Degrees of freedom <= 0 for slice."}
_ALL_NAN["nanstd"] = _ALL_NAN["nanvar"]


@_around("nanmean nanvar nanstd nanmax nanmin nanmedian nanquantile nanpercentile")
def _warning_of_nan(function: Function, a: Any, *args: Any, **options: Any) -> Any:
    result, name = function(a, *args, **options), function.__name__
    if type(a) is Array and a.dtype.kind in "fc" and _can_look(a) and not _is_so(~xp.isnan(result)):
        place = int(name.endswith(("quantile", "percentile")))
        if not _is_so(~xp.all(xp.isnan(a), args[place] if len(args) > place else options.get("axis"))):
            _warn(_ALL_NAN.get(name, "All-NaN slice encountered"))
    return result


# Order


@_around("quantile percentile nanquantile nanpercentile")
def _as_numpy_interpolates(function: Function, a: Any, q: Any, *args: Any, **options: Any) -> Any:
    """Beside an infinity NumPy gives NaN, and of narrow floats it may give float64."""
    x = as_array(a, q)
    if _can_look(x) and x.dtype.kind in "fc" and not _is_so(~xp.isinf(x)):
        raise unsupported("NumPy has its own answer beside an infinity.")
    if x.dtype.kind == "b" or (
        x.dtype.kind == "f" and x.dtype is not dt.float64 and type(q) not in (int, float)
    ):
        raise unsupported(f"NumPy has its own dtype for the quantiles of {x.dtype}.")
    if "weights" in options and type(q) in (int, float) and _can_look(x):
        return _as_an_array(function(x, q, *args, **options))
    return function(x, q, *args, **options)


@_around("argsort")
def _with_numpys_ties(
    function: Function, a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    """NumPy's default sort leaves equal elements in an order of its own."""
    x = as_array(a)
    if stable or str(kind)[0] in "sm" or not x.ndim:
        return function(x, axis, kind, order)
    if kind not in (None, "quicksort"):
        raise unsupported(f"anyxp has no kind={kind!r}.")
    places = function(x, axis, kind, order, stable=False)
    if x._ctx.array_type is not np.ndarray and _can_look(x):
        line = xp.moveaxis(xp.take_along_axis(x, places, axis), axis or 0, 0)
        if not _is_so(line[:-1] < line[1:]):
            raise unsupported('NumPy has its own order for equal elements, unless kind="stable".')
    return places


@_around("partition argpartition unique_values")
def _in_numpys_order(function: Function, *args: Any, **options: Any) -> Any:
    if not is_in_transform():
        raise unsupported("NumPy has its own order for the result.")
    return function(*args, **options)


# Linear algebra

_BEFORE_2_5 = release(np.__version__) < (2, 5)
"""Until then, `eig` is real where it can be, and `cross` takes vectors of length 2."""


@_around("cross")
def _of_three_dimensions(function: Function, *args: Any, **options: Any) -> Any:
    if not _BEFORE_2_5:
        given = dict(zip(("a", "b", "axisa", "axisb", "axisc", "axis"), args, strict=False)) | options
        for name in given.keys() & {"a", "b"}:
            x = as_array(given[name], given.get("a"), given.get("b"))
            axis = given.get(f"axis{name}", -1) if given.get("axis") is None else given["axis"]
            if -x.ndim <= axis < x.ndim and x.shape[axis] == 2:
                raise unsupported("NumPy refuses vectors of length 2.")
    return function(*args, **options)


def _is_real(a: Any, values: Array) -> bool:
    return _BEFORE_2_5 and as_array(a).dtype.kind != "c" and bool(xp.all(values.imag == 0))


@_instead("linalg.eig")
def _eig(a: Any) -> EigResult[Array]:
    values, vectors = linalg.eig(a)
    return (
        EigResult(values.real.copy(), vectors.real.copy())
        if _is_real(a, values)
        else EigResult(values, vectors)
    )


@_instead("linalg.eigvals")
def _eigvals(a: Any) -> Array:
    values = linalg.eigvals(a)
    return values.real.copy() if _is_real(a, values) else values


@_instead("linalg.pinv")
def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> Array:
    if rtol is _NOT_GIVEN:
        return linalg.pinv(a, 1e-15 if rcond is None else rcond, hermitian)
    return linalg.pinv(a, rcond, hermitian, rtol=rtol)


@_around("linalg.matrix_rank")
def _as_a_number(function: Function, A: Any, *args: Any, **options: Any) -> Any:
    rank = function(A, *args, **options)
    return int(rank) if as_array(A).ndim < 2 else rank


@_around("linalg.qr")
def _in_usual_modes(function: Function, a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise unsupported(f"anyxp has no mode={mode!r}.")
    return function(a, mode)


@_around("linalg.lstsq polyfit")
def _of_finite_numbers(function: Function, *args: Any, **options: Any) -> Any:
    for x in (*args, *options.values()):
        if type(x) is Array and _can_look(x) and not _is_so(xp.isfinite(x)):
            raise unsupported("anyxp refuses NaN and infinity.")
    return function(*args, **options)


# Results and views


@_around("where select tensordot")
def _giving_an_array(function: Function, *args: Any, **options: Any) -> Any:
    return _as_an_array(function(*args, **options))


@_around("lib.stride_tricks.sliding_window_view")
def _read_only(function: Function, *args: Any, **options: Any) -> Any:
    if options.get("writeable"):
        raise unsupported("anyxp's windows are read-only.")
    return function(*args, **options)


@_instead("astype")
def _astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Array:
    return _conversion.astype(x, dtype, copy=copy)


@_instead("linalg.matmul")
def _matmul(x1: Any, x2: Any, /) -> Any:
    return _ufuncs.call(np.matmul, x1, x2)
