"""Convolution and correlation of vectors, by direct sums, so that integers stay exact."""

from __future__ import annotations

import math

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .axes import flat, iota, windows
from .operands import as_arrays, cast, promoted

_BLOCK = 2**20  # products that are held at once
_FEW = 512  # terms or sums, for which a matrix product does not pay
_MOST_TERMS, _MOST_SUMS = 2**12, 2**14  # in one matrix product
_MODES = ("valid", "same", "full")


@replaceable
def _sliding_products(long: Array, short: Array, before: int, after: int) -> Array:
    """Return the dot product of `short` with each run of `long`, as if that had so many zeros at its ends."""
    end = len(short) - 1
    parts = [_whole_runs(long, short)]
    if before:
        parts.insert(0, xp.flip(_overhanging(xp.flip(long[:end]), xp.flip(short[1:]), before)))
    if after:
        parts.append(_overhanging(long[-end:], short[:end], after))
    return _joined(parts)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else xp.concat(parts)


def _whole_runs(long: Array, short: Array) -> Array:
    """Return the dot product of `short` with each run that lies within `long`."""
    width = len(short)
    count = len(long) - width + 1
    is_small = min(width, count) < _FEW
    rows = max(1, _BLOCK // width) if is_small else _MOST_SUMS
    stretches = [long[i : i + rows + width - 1] for i in range(0, count, rows)]
    return _joined([windows(x, width, 0) @ short if is_small else _in_pieces(x, short) for x in stretches])


def _in_pieces(long: Array, short: Array) -> Array:
    """Cut `short` into pieces, slide many of them at once in a matrix product, and add up their sums."""
    count = len(long) - len(short) + 1
    total, start = None, 0
    while rest := len(short) - start:
        terms = min(rest, max(count, _FEW), _MOST_TERMS)  # more than `count` would make mostly unused sums
        pieces = math.isqrt(terms) if terms >= _FEW else 1
        step = terms // pieces
        stop = start + pieces * step
        runs = windows(long[start : stop + count - 1], step, 0).copy()
        sums = xp.reshape(short[start:stop], (pieces, step)) @ runs.T
        # The sums of each piece begin a step later than those of the last. Longer rows line them up.
        padded = xp.concat([flat(sums), xp.zeros_like(sums, shape=pieces * step)])
        part = xp.sum(xp.reshape(padded, (pieces, -1))[:, :count], 0, short.dtype)
        total, start = part if total is None else total + part, stop
    assert total is not None
    return total


def _overhanging(end: Array, short: Array, count: int) -> Array:
    """Return the first sums of `short` as it slides off a vector of its own length.

    What hangs over is left out, because zero times infinity is NaN. So a triangle of products is cut into
    a rectangle and smaller triangles.
    """
    width = len(short)
    if width <= _FEW:
        places = iota(width, end)
        runs = windows(xp.concat([end, xp.zeros_like(end[: count - 1])]), width, 0)
        return xp.sum(runs * xp.where(places < width - places[:count, None], short, False), 1, short.dtype)
    if inside := width - count:
        return _whole_runs(end[:-1], short[:inside]) + _overhanging(end[inside:], short[inside:], count)
    half = width // 2
    return xp.concat([_overhanging(end, short, half), _overhanging(end[half:], short[:-half], width - half)])


def _vectors(name: str, a: ArrayLike, v: ArrayLike, mode: str) -> tuple[Array, Array, dt.DType]:
    if mode not in _MODES:
        raise ValueError(f'mode must be "valid", "same" or "full", not {mode!r}.')
    found, dtype = promoted(name, *as_arrays(name, a, v))
    if name == "convolve":
        found = [x if x.ndim else x[None] for x in found]
    if any(x.ndim != 1 or not x.size for x in found):
        raise ValueError(
            f"{name}() needs two vectors that are not empty, not shapes {[x.shape for x in found]}."
        )
    first, second = (cast(x, dt.widened(x.dtype)) for x in found)
    return first, second, dtype


def _slid(long: Array, short: Array, mode: str) -> Array:
    extra = len(short) - 1
    before, after = {"valid": (0, 0), "same": (extra - extra // 2, extra // 2), "full": (extra, extra)}[mode]
    return _sliding_products(long, short, before, after)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """Convolve two vectors at every overlap, at as many as the longer has ("same"), or at whole ones.

    The first of these modes is "full", and the last "valid".

    >>> xp.convolve([1, 2, 3], [1, 1]).tolist(), xp.convolve([1, 2, 3], [1, 1], "valid").tolist()
    ([1, 3, 5, 3], [3, 5])
    """
    a, v, dtype = _vectors("convolve", a, v, mode)
    long, short = (v, a) if len(v) > len(a) else (a, v)
    return cast(_slid(long, xp.flip(short), mode), dtype)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """Return the sums of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`.

    >>> xp.correlate([1, 2, 4], [-1, 1]).tolist()
    [1, 2]
    """
    a, v, dtype = _vectors("correlate", a, v, mode)
    v = xp.conj(v) if v.dtype.kind == "c" else v
    return cast(xp.flip(_slid(v, a, mode)) if len(v) > len(a) else _slid(a, v, mode), dtype)
