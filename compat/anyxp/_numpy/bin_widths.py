"""The rules that choose a histogram's bin width from the data. The number of bins is waited for."""

from __future__ import annotations

import math
from collections.abc import Callable

from .. import _standard as xp
from .._core.array import Array
from .operands import cast, known, widest
from .quantiles import percentile


def _range(x: Array) -> float:
    return float(xp.max(x)) - float(xp.min(x))


def _sqrt(x: Array) -> float:
    return _range(x) / math.sqrt(x.size)


def _sturges(x: Array) -> float:
    return _range(x) / (math.log2(x.size) + 1)


def _rice(x: Array) -> float:
    return _range(x) / (2 * math.pow(x.size, 1 / 3))


def _scott(x: Array) -> float:
    return math.pow(24 * math.sqrt(math.pi) / x.size, 1 / 3) * float(xp.std(x))


def _freedman_diaconis(x: Array) -> float:
    low, high = percentile(x, [25, 75]).tolist()
    return float(2 * (high - low) * math.pow(x.size, -1 / 3))


def _doane(x: Array) -> float:
    count, spread = x.size, float(xp.std(x))
    if count < 3 or not spread > 0:
        return 0.0
    skew, error = (
        float(xp.mean(((x - xp.mean(x)) / spread) ** 3)),
        math.sqrt(6 * (count - 2) / ((count + 1) * (count + 3))),
    )
    return _range(x) / (1 + math.log2(count) + math.log2(1 + abs(skew) / error))


def _stone(x: Array, low: float, high: float) -> float:
    """Take the width with the least estimated error, by leave-one-out cross-validation."""
    count, width, ordered = x.size, _range(x), xp.sort(x, stable=False)
    if count < 2 or not width:
        return 0.0
    errors = []
    for bins in range(1, max(100, math.isqrt(count)) + 1):
        starts = xp.searchsorted(
            ordered, xp.linspace(low, high, bins + 1, dtype=x.dtype, device=x.device)[:-1]
        )
        shares = cast(xp.diff(starts, append=count), widest(x)) / count
        errors.append((2 - (count + 1) * (shares @ shares)) / (width / bins))
    return width / (int(xp.argmin(xp.stack(errors))) + 1)


def _auto(x: Array) -> float:
    return min(max(_freedman_diaconis(x), _sqrt(x) / 2), _sturges(x))


_RULES: dict[str, Callable[[Array], float]] = {
    "auto": _auto, "fd": _freedman_diaconis, "doane": _doane, "scott": _scott, "rice": _rice,
    "sturges": _sturges, "sqrt": _sqrt,
}  # fmt: skip


def count_by(rule: str, x: Array, low: float, high: float, is_whole: bool) -> int:
    """Return the number of bins that a rule gives for the floating values within a range."""
    if rule not in _RULES and rule != "stone":
        raise ValueError(
            f"unknown rule {rule!r} for the bins. Use a number, or one of: {', '.join(_RULES)}, stone."
        )
    x = known(x[(x >= low) & (x <= high)])
    width = 0 if not x.size else _stone(x, low, high) if rule == "stone" else _RULES[rule](x)
    return math.ceil((high - low) / (max(width, 1) if is_whole else width)) if width else 1
