"""NumPy's own functions in the place of composites. Each takes the arguments of the composite of its name."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base import Kernel, Native

ELEMENTWISE = """angle bitwise_count cbrt exp2 fmax fmin fmod gcd heaviside i0 lcm ldexp logaddexp2 sinc
spacing""".split()
"""Those with one result, which Dask applies block by block."""
_SAME = "argwhere cross diagflat frexp lexsort modf partition argpartition polyval select vander".split()
_CORRECTED = ("floor_divide", "pow", "nextafter")
_PAD_OPTIONS = {"constant": "constant_values", "linear_ramp": "end_values"}
_MOST_CHOICES = 63


def _may_need_correction(name: str, firsts: Native, seconds: Native) -> bool:
    """Return whether these operands may meet a special case in which anyxp's function is not NumPy's."""
    kinds = {firsts.dtype.kind, seconds.dtype.kind}
    if name not in _CORRECTED or kinds.isdisjoint("fc"):
        return False
    if name == "pow":
        return "c" in kinds or bool((seconds == 0.5).any())
    if name == "nextafter":
        return bool(firsts.dtype.itemsize <= 2)
    return not np.isfinite(seconds).all()


def _has_lost_an_infinity(name: str, result: Native) -> bool:
    """NumPy's `floor_divide` turns one into NaN, which then stays."""
    return name == "floor_divide" and bool(np.isnan(result).any())


def _folding(method: str) -> Kernel:
    def fold(rows: Native, *args: Any) -> Any:
        *indices, name, _ = args
        if _may_need_correction(name, rows, rows):
            return NotImplemented
        result = getattr(getattr(np, name), method)(rows, *indices, 0, rows.dtype.type)
        return NotImplemented if _has_lost_an_infinity(name, result) else result

    return fold


def _fold_at(x: Native, key: list[Native], values: Native, name: str) -> Any:
    """NumPy would write to a read-only array, and stop midway at a negative power of integers."""
    if not x.flags.writeable or _may_need_correction(name, x, values):
        return NotImplemented
    if name == "pow" and values.dtype.kind == "i" and values.min() < 0:
        return NotImplemented
    if name != "floor_divide":
        return getattr(np, name).at(x, tuple(key), values)
    before = x[tuple(key)]
    np.floor_divide.at(x, tuple(key), values)
    if _has_lost_an_infinity(name, x[tuple(key)]):
        x[tuple(key)] = before
        return NotImplemented
    return None


def _divmod(x1: Native, x2: Native) -> Any:
    is_plain = x1.dtype.kind != "f" or (np.isfinite(x1).all() and np.isfinite(x2).all())
    return np.divmod(x1, x2) if is_plain else NotImplemented


def _pad(x: Native, widths: Any, mode: str, options: Any) -> Any:
    given = {value for pair in options for value in pair if not hasattr(value, "shape")}
    if not x.ndim or len(given) != 1 or any(hasattr(value, "shape") for pair in options for value in pair):
        return NotImplemented
    (value,) = given
    if value is None or value == "even":
        return np.pad(x, widths, mode)  # type: ignore[call-overload]
    if mode not in _PAD_OPTIONS:
        return NotImplemented
    value = np.array(value, x.dtype) if mode == "constant" else value  # which checks its range
    return np.pad(x, widths, mode, **{_PAD_OPTIONS[mode]: value})  # type: ignore[call-overload]


def _sliding_products(long: Native, short: Native, before: int, after: int) -> Native:
    mode: Any = "valid" if not before else "full" if after == len(short) - 1 else "same"
    return np.correlate(long, short.conj() if short.dtype.kind == "c" else short, mode)


def _histogram(x: Native, edges: Native, is_even: bool, weights: Native) -> Any:
    """NumPy's quick way makes edges of its own. Its other way takes differences of running weights."""
    count, ends = len(edges) - 1, (edges[0], edges[-1])
    for given in (ends, tuple(map(float, ends))) if is_even and x.dtype.char != "e" else ():
        if np.array_equal(np.histogram_bin_edges(x[:0], count, given), edges):  # type: ignore[arg-type]
            return np.histogram(x, count, given, weights=weights)[0]  # type: ignore[arg-type]
    return (
        np.histogram(x, edges)[0]
        if weights is None and count >= 0 and x.dtype.kind != "b"
        else NotImplemented
    )


def _without_nan(x: Native, value: float) -> Native:
    result = np.array(x)
    np.copyto(result, value, where=np.isnan(x))
    return result


def _least_squares(a: Native, b: Native, rcond: float) -> Any:
    return np.linalg.lstsq(a, b, rcond) if 0 < rcond < 1 else NotImplemented  # LAPACK ignores any other


def _roots(p: Native, dtype: Any) -> Any:
    return np.roots(p) if dtype.name == "float64" and np.count_nonzero(p) > 1 else NotImplemented


def _put(x: Native, places: Native, values: Native) -> None:
    if places.size and not -x.size <= places.min() <= places.max() < x.size:  # NumPy would stop midway
        raise IndexError(f"an index is out of bounds for an array of {x.size} elements.")
    x.put(places, values)


def _into(name: str, operands: list[Any], target: Native, mask: Native) -> Any:
    """For floats of one dtype, NumPy's promotion and results are anyxp's."""
    ufunc, dtypes = getattr(np, name, None), {x.dtype for x in operands if hasattr(x, "dtype")}
    if (
        dtypes != {target.dtype}
        or target.dtype.kind != "f"
        or name in _CORRECTED
        or complex in map(type, operands)
    ):
        return NotImplemented
    if name == "clip" and mask is None and hasattr(operands[0], "dtype"):
        operands[0].clip(*operands[1:], out=target)
        return None
    if not isinstance(ufunc, np.ufunc):
        return NotImplemented
    ufunc(*operands, out=target) if mask is None else ufunc(*operands, out=target, where=mask)
    return None


SUBSTITUTES: dict[str, Kernel] = {
    **{name: getattr(np, name) for name in (*ELEMENTWISE, *_SAME)},
    "choose": lambda i, choices: (
        np.choose(i, choices, mode="clip") if len(choices) <= _MOST_CHOICES else NotImplemented
    ),
    "divmod": _divmod,
    "fold": _folding("reduce"),
    "fold_ranges": _folding("reduceat"),
    "from_roots": lambda zeros: np.poly(zeros).astype(zeros.dtype),
    "histogram": _histogram,
    "inserted": np.insert,
    "interp": lambda x, knots, values, left, right: np.interp(x, knots, values, left.item(), right.item()),
    "isclose": np.isclose,
    "kept": lambda x, keep, axis: x[(slice(None),) * axis + (keep,)],
    "least_squares": _least_squares,
    "length": np.linalg.norm,
    "long_division": np.polydiv,
    "nan_extreme": lambda x, name, axes, keep: getattr(np, f"f{name}").reduce(x, axes, keepdims=keep),
    "nan_to_num": lambda x, *values: np.nan_to_num(x, True, *values),
    "packbits": lambda x, axis, order: np.packbits(x, axis, bitorder=order),
    "pad": _pad,
    "ravel_multi_index": np.ravel_multi_index,
    "roots": _roots,
    "scaled": lambda x, exponent: np.ldexp(x, exponent) if exponent.dtype.kind == "i" else NotImplemented,
    "scaled_round": lambda x, n: x.round(n) if x.dtype.char in "fd" and abs(n) <= 10 else NotImplemented,
    "scan": _folding("accumulate"),
    "sliding_products": _sliding_products,
    "slope": lambda f, spacing, axis, order: np.gradient(f, spacing, axis=axis, edge_order=order),
    "sorted_complex": lambda x, dtype: np.sort(x).astype(dtype.name, copy=False),
    "trapezoid": lambda y, gaps, axis: np.trapezoid(y, None, gaps, axis - y.ndim),
    "triangle": lambda rows, n, k, is_lower: (np.tril_indices if is_lower else np.triu_indices)(
        len(rows), k, n
    ),
    "unpackbits": lambda x, axis, order: np.unpackbits(x, axis, bitorder=order) if x.size else NotImplemented,
    "unravel_index": np.unravel_index,
    "unwrap": lambda p, discont, axis, period: np.unwrap(p, discont, axis, period=period),
    "without_nan": _without_nan,
    # These write to an array, and return None.
    "copyto": lambda x, source, mask: np.copyto(x, source, where=mask),
    "fill_diagonal": np.fill_diagonal,
    "fold_at": _fold_at,
    "into": _into,
    "place": np.place,
    "put": _put,
    "putmask": np.putmask,
    "sort": lambda x, axis, stable: NotImplemented if stable and x.dtype.kind in "fc" else x.sort(axis),
}
