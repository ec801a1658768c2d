"""Convolution and correlation of vectors, by direct sums, so that integers stay exact."""

from __future__ import annotations

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from . import support as on
from .support import cast, promoted, together

_BLOCK = 2**20  # products that are held at once
_MODES = ("valid", "same", "full")


@replaceable
def _sliding_products(long: Array, short: Array, before: int, after: int) -> Array:
    """Return the dot product of `short` with each run of `long`, as if that had so many zeros at its ends."""
    width, rows = len(short), max(1, _BLOCK // len(short))
    count = len(long) - width + 1
    middle = [on.windows(long[i : i + rows + width - 1], width, 0) @ short for i in range(0, count, rows)]
    head = _overhanging(xp.flip(long[:width]), xp.flip(short), before, rows)
    parts = [*map(xp.flip, head[::-1]), *middle, *_overhanging(long[-width:], short, after, rows)]
    return parts[0] if len(parts) == 1 else xp.concat(parts)


def _overhanging(end: Array, short: Array, count: int, rows: int) -> list[Array]:
    """The steps past the end. What hangs over is left out, because zero times infinity is NaN."""
    width = len(short)
    padded, places = xp.concat([end, xp.zeros_like(end)]), on.counting(width, end)
    parts = []
    for first in range(1, count + 1, rows):
        last = min(first + rows, count + 1)
        is_inside = places < width - places[first:last, None]
        runs = on.windows(padded[first : last + width - 1], width, 0)
        parts.append(xp.sum(runs * xp.where(is_inside, short, False), 1, short.dtype))
    return parts


def _vectors(name: str, a: ArrayLike, v: ArrayLike, mode: str) -> tuple[Array, Array, dt.DType]:
    if mode not in _MODES:
        raise ValueError(f'mode must be "valid", "same" or "full", not {mode!r}.')
    found, dtype = promoted(name, *together(name, a, v))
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
    """Convolve two vectors at every overlap, at as many as the longer has ("same"), or at whole ones."""
    a, v, dtype = _vectors("convolve", a, v, mode)
    long, short = (v, a) if len(v) > len(a) else (a, v)
    return cast(_slid(long, xp.flip(short), mode), dtype)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """Return the sums of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    a, v, dtype = _vectors("correlate", a, v, mode)
    v = xp.conj(v) if v.dtype.kind == "c" else v
    return cast(xp.flip(_slid(v, a, mode)) if len(v) > len(a) else _slid(a, v, mode), dtype)
