"""`reduce`, `accumulate`, `outer`, `at` and `reduceat`, for any elementwise function of two arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.substitutes import replaceable, substituted
from .._core.writes import check_written
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.shapes import Axes, broadcast_shapes, many_axes, one_axis
from .._standard.outputs import as_target, deliver
from .._standard.reduction_options import as_initial, mask_for
from .axes import combine_at, flat, iota, lying_along
from .checks import can_check, on_host, require
from .operands import as_arrays, as_indices, cast, known

Function: TypeAlias = Callable[..., Array]

_REDUCTIONS: dict[str, Function] = {
    "add": xp.sum, "multiply": xp.prod, "maximum": xp.max, "minimum": xp.min,
    "logical_and": xp.all, "logical_or": xp.any,
}  # fmt: skip
IDENTITIES: dict[str, Any] = {
    "add": 0, "multiply": 1, "logical_and": True, "logical_or": False, "logical_xor": False,
    "bitwise_and": -1, "bitwise_or": 0, "bitwise_xor": 0, "gcd": 0, "hypot": 0,
    "logaddexp": -math.inf, "logaddexp2": -math.inf,
}  # fmt: skip
_ANY_ORDER = {*IDENTITIES, "maximum", "minimum", "fmax", "fmin", "lcm"}
"""The functions that are associative and commutative, `lcm` until it overflows. The others go in order."""
_NEUTRAL = IDENTITIES | {"subtract": 0, "divide": 1, "pow": 1, "lcm": 1}
"""Second operands that leave a fold as it is."""
_COMBINED = ("add", "multiply", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor")


def _in_own_dtype(function: Function, array: ArrayLike, dtype: DTypeLike) -> Array:
    """Return an array in the dtype that the function takes and gives."""
    x, name = known(array), function.__name__
    if dtype is not None:
        x = cast(x, as_dtype(dtype))
    nothing = xp.zeros(0, x.dtype, device=x.device)
    is_widened = dtype is None and name in ("add", "multiply")
    own = (xp.sum(nothing) if is_widened else function(nothing, nothing)).dtype
    if own is dt.bool and x.dtype is not dt.bool and not name.startswith("logical"):
        raise TypeError(f"{name} gives bools, so it cannot fold an array of {x.dtype}. Compare first.")
    return cast(x, own)


@replaceable
def _fold(rows: Array, name: str, function: Function) -> Array:
    if name in ("subtract", "lcm"):
        return _scan(rows, name, function)[-1].copy()
    if name not in _ANY_ORDER:
        total = rows[0].copy()
        for row in rows[1:]:
            total = function(total, row)
        return total
    while (count := len(rows)) > 1:
        pairs = function(rows[: count // 2], rows[count - count // 2 :])
        rows = xp.concat([pairs, rows[count // 2 : count // 2 + 1]]) if count % 2 else pairs
    return rows[0].copy()


def reduce(
    function: Function,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Fold the elements along these axes into one, by the function."""
    name, x = function.__name__, as_array(array)
    axis = None if not x.ndim and axis in (0, -1) else axis
    if name in ("add", "multiply"):
        return _REDUCTIONS[name](x, axis, dtype, out, keepdims, initial, where)
    if name in ("maximum", "minimum"):
        return _REDUCTIONS[name](xp.asarray(x, dtype), axis, out, keepdims, initial, where)
    if name in _REDUCTIONS and initial is None and dtype is None:
        return _REDUCTIONS[name](x, axis, out, keepdims, where)
    x = _in_own_dtype(function, x, dtype)
    axes = tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)
    if len(axes) > 1 and name not in _ANY_ORDER:
        raise ValueError(f"{name}.reduce() depends on the order, so it takes one axis. Reduce each in turn.")
    kept, count = [n for i, n in enumerate(x.shape) if i not in axes], math.prod(x.shape[i] for i in axes)

    def as_rows(array: Array) -> Array:
        return xp.reshape(xp.moveaxis(array, axes, range(len(axes))), (count, *kept))

    rows = as_rows(x)
    if initial is None and (where is not True or not count):
        if name not in IDENTITIES:
            raise ValueError(f"{name}.reduce() of no elements has no value. Give one as initial=.")
        initial = ~xp.zeros((), x.dtype, device=x.device) if name == "bitwise_and" else IDENTITIES[name]
    if initial is None:
        result = _fold(rows, name, function)
    else:
        result = xp.full(kept, as_initial(name, initial, x.dtype, x))
        if where is True:
            result = _fold(xp.concat([result[None], rows]), name, function)
        else:
            result = _fold_chosen(function, result, rows, as_rows(mask_for(name, where, x)))
    return deliver(name, xp.expand_dims(result, axes) if keepdims and axes else as_result(result), out)


def _fold_chosen(function: Function, first: Array, rows: Array, mask: Array) -> Array:
    name = function.__name__
    is_rounded = name in ("divide", "pow") and first.dtype.kind == "c"  # even by 1
    if (name in _NEUTRAL and not is_rounded) or name in ("fmax", "fmin"):
        if name == "bitwise_and":
            neutral = ~(first & False)
        else:  # to `fmax` and `fmin`, the first value again is no change
            neutral = xp.full_like(first, _NEUTRAL[name]) if name in _NEUTRAL else first
        total = _fold(xp.concat([first[None], xp.where(mask, rows, neutral)]), name, function)
        return xp.where(xp.any(mask, 0), total, first)  # `gcd` and its like would drop the sign
    for row, is_chosen in zip(rows, mask, strict=True):
        first = xp.where(is_chosen, function(first, row), first)
    return first


@replaceable
def _scan(rows: Array, name: str, function: Function) -> Array:
    count = len(rows)
    if count < 2:
        return rows.copy()
    if name == "subtract":
        return xp.cumulative_sum(xp.concat([rows[:1], -rows[1:]]), axis=0, dtype=rows.dtype)
    if name in _ANY_ORDER and (name != "lcm" or can_check(rows)):
        found = _scan_by_pairs(rows, function)
        if name != "lcm" or xp.all(found[1:] == function(found[:-1], rows[1:])):
            return found
    totals = [rows[0]]
    for row in rows[1:]:
        totals.append(function(totals[-1], row))
    return xp.stack(totals)


def _scan_by_pairs(rows: Array, function: Function) -> Array:
    if (count := len(rows)) < 2:
        return rows
    odd = _scan_by_pairs(function(rows[: count - 1 : 2], rows[1::2]), function)
    even = xp.concat([rows[:1], function(odd[: (count - 1) // 2], rows[2::2])])
    woven = xp.reshape(xp.stack([even[: count // 2], odd], 1), (count - count % 2, *rows.shape[1:]))
    return xp.concat([woven, even[-1:]]) if count % 2 else woven


def accumulate(
    function: Function, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: ArrayLike | None = None
) -> Array:
    """Return the running fold along an axis."""
    name, x = function.__name__, as_array(array)
    if not x.ndim:
        raise TypeError(f"{name}.accumulate() needs an array with an axis, not a 0-d one.")
    if name in ("add", "multiply"):
        return (xp.cumulative_sum if name == "add" else xp.cumulative_prod)(
            x, axis=axis, dtype=dtype, out=out
        )
    rows = xp.moveaxis(_in_own_dtype(function, x, dtype), axis, 0)
    return deliver(name, xp.moveaxis(_scan(rows, name, function), 0, axis), out)


def outer(function: Function, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Array:
    """Apply the function to every pair of an element of `a` and one of `b`."""
    x1, x2 = as_arrays(function.__name__, a, b)
    return function(x1[(..., *[None] * x2.ndim)], x2, **options)


def _as_key(x: Array, key: Any) -> tuple[list[Array], tuple[int, ...]]:
    """Return a vector of indices for each of some leading axes, and the shape of `x[key]`."""
    parts = key if type(key) is tuple else (key,)
    if 0 < len(parts) <= x.ndim and not any(
        part is None or part is ... or type(part) is slice for part in parts
    ):
        indices = [
            xp.asarray(i, device=x.device) if hasattr(i, "flags") else i for i in parts
        ]  # as in any key
        indices = as_arrays("at", x, *indices)[1:]
        if all(i.dtype.kind in "iu" for i in indices):
            indices = [as_indices("at", i) for i in xp.broadcast_arrays(*indices)]
            return [flat(i) for i in indices], indices[0].shape + x.shape[len(parts) :]
    lines = [lying_along(iota(n, x), axis, x.ndim) for axis, n in enumerate(x.shape)]
    indices = [known(xp.broadcast_to(line, x.shape)[key]) for line in lines]
    return [flat(i) for i in indices], indices[0].shape


def at(function: Function, a: ArrayLike, indices: Any, b: ArrayLike, /) -> None:
    """Compute `a[indices] = function(a[indices], b)` in place, once for each time that an index occurs."""
    name = function.__name__
    target = as_target(f"{name}.at", a)
    before, x = target._native, target if target.ndim else target[None]
    key, shape = _as_key(
        x, indices if target.ndim else (0, ..., *(indices if type(indices) is tuple else [indices]))
    )
    values = as_arrays(f"{name}.at", x, b)[1]
    if broadcast_shapes(values.shape, shape) != shape:
        raise ValueError(f"{name}.at() cannot broadcast values of shape {values.shape} to {shape}.")
    if name == "subtract" and x.dtype is not dt.bool and not dt.lowers_kind(values.dtype, x.dtype):
        name, values = "add", -cast(values, x.dtype)
    is_combined = name in _COMBINED and not dt.lowers_kind(values.dtype, x.dtype)
    if is_combined:
        values = cast(values, x.dtype)
        if x.dtype.kind not in "biu" and name.startswith("bitwise"):
            function(values, values)  # which says that it cannot
    values = xp.reshape(xp.broadcast_to(values, shape), (len(key[0]), *x.shape[len(key) :]))
    if not values.size:
        return
    if is_combined:
        combine_at(x, key, values, name)
    else:
        _fold_at(function, x, key, values)
    check_written(a, target, before, f"{name}.at")


def _fold_at(function: Function, x: Array, key: list[Array], values: Array) -> None:
    """Sort the values by their element, and fold each run. The host waits for the number of elements."""
    name = function.__name__
    picked = x[tuple(key)]  # a bad index or dtype must raise before the first write
    nothing = function(picked[:0], values[:0])
    picked[:0] = nothing
    if not x._link and substituted("fold_at", x, key, values, name) is not NotImplemented:
        return
    places: Any = 0
    for i, length in zip(key, x.shape, strict=False):
        places = places * length + i % length
    order = xp.argsort(places)
    starts = known(xp.nonzero(xp.diff(places[order], prepend=-1))[0])
    work = nothing.dtype
    is_cast_once = work in (x.dtype, dt.bool) or work.kind == x.dtype.kind in "fc"
    totals = None
    if name in _ANY_ORDER and is_cast_once:
        firsts = order[starts]
        totals = function(picked[firsts], _fold_ranges(cast(values[order], work), starts, name, function))
        if name == "lcm":  # one that has overflowed is no multiple
            each = xp.repeat(totals, xp.diff(starts, append=len(order)), axis=0)
            totals = None if xp.any((each % values[order]) | (each % picked[order])) else totals
    if totals is None:
        lengths = xp.diff(starts, append=len(order))
        longest_first = xp.argsort(lengths, descending=True)
        starts, lengths = starts[longest_first], lengths[longest_first]
        firsts = order[starts]
        totals = _in_rounds(function, picked[firsts], values[order], starts, lengths)
    x[tuple([i[firsts] for i in key])] = totals


def _in_rounds(function: Function, totals: Array, values: Array, starts: Array, lengths: Array) -> Array:
    """Each round takes the next value of every run that has one. The longest runs come first."""
    ends, finished = on_host(lengths).tolist(), []
    for turn in range(ends[0]):
        while ends[-1] <= turn:
            ends.pop()
        if len(ends) < len(totals):
            finished.append(totals[len(ends) :])
            totals, starts = totals[: len(ends)], starts[: len(ends)]
        totals = cast(function(totals, xp.take(values, starts + turn, 0)), totals.dtype)
    return xp.concat([totals, *finished[::-1]])


@replaceable
def _fold_ranges(rows: Array, starts: Array, name: str, function: Function) -> Array:
    """Each range is made of a few aligned runs, whose lengths are powers of two."""
    result, low = xp.take(rows, starts, 0), starts + 1
    high = xp.concat([starts[1:], xp.full(1, len(rows), starts.dtype, device=rows.device)])
    while count := len(rows):
        for edge in (low, high):
            is_odd = (low < high) & ((edge & 1) == 1)
            run = xp.take(rows, xp.clip(edge if edge is low else edge - 1, 0, count - 1), 0)
            result = xp.where(lying_along(is_odd, 0, rows.ndim), function(result, run), result)
        low, high, rows = (low + 1) >> 1, high >> 1, function(rows[: count - 1 : 2], rows[1::2])
    return result


def reduceat(
    function: Function,
    array: ArrayLike,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
) -> Array:
    """Fold from each index up to the next. Where the next is no greater, the result is the one element."""
    name = function.__name__
    x, starts = as_arrays(f"{name}.reduceat", array, indices)
    if starts.ndim != 1 or not x.ndim:
        raise (ValueError if x.ndim else TypeError)(
            f"{name}.reduceat() needs an array with an axis, and a vector of indices."
        )
    rows = xp.moveaxis(_in_own_dtype(function, x, dtype), one_axis(axis, x.ndim), 0)
    starts, count = as_indices(f"{name}.reduceat", starts), len(rows)
    starts = require(
        starts, lambda i: (i >= 0) & (i < count), f"reduceat() needs indices in range({count}).", IndexError
    )
    result = _fold_ranges(rows, starts, name, function) if len(starts) else rows[:0].copy()
    return deliver(name, xp.moveaxis(result, 0, axis), out)
