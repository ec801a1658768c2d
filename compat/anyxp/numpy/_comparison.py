"""`anyxp run --check`: repeating a call in NumPy, and noting a difference beyond rounding."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from .._core.array import Array
from .._core.transfer_counts import uncounted
from ._array import DeviceArray, around
from ._host import copy_of
from ._operands import mapped
from ._routine import Args, Options, Routine
from ._watching import Watch


def _on_the_host(x: Any) -> Any:
    if isinstance(x, (DeviceArray, Array)):
        with uncounted():
            return copy_of(around(x) if type(x) is Array else x)
    return x.copy("K") if type(x) is np.ndarray else x


def _largest(x: Any) -> float:
    if not isinstance(x, (np.ndarray, np.generic)) or x.dtype.kind not in "fc":
        return 0.0
    return float(np.max(np.abs(x), initial=0, where=np.isfinite(x)))


def difference(found: Any, expected: Any, scale: float = 0.0, checks_dtype: bool = True) -> str | None:
    """Say how a result differs from NumPy's. Rounding is relative to each value, or to `scale`."""
    if isinstance(expected, (tuple, list)):
        if not isinstance(found, (tuple, list)) or len(found) != len(expected):
            return "the number of results differs"
        parts = (difference(a, b, scale, checks_dtype) for a, b in zip(found, expected, strict=True))
        return next(filter(None, parts), None)
    a, b = np.asarray(found), np.asarray(expected)
    if a.shape != b.shape:
        return f"the shape is {a.shape}, and NumPy's is {b.shape}"
    if checks_dtype and a.dtype != b.dtype:
        return f"the dtype is {a.dtype}, and NumPy's is {b.dtype}"
    if a.dtype.kind in "fc":
        info = np.finfo(a.dtype)
        rounding = float(info.eps) ** (2 / 3)
        wrong = ~np.isclose(a, b, rounding, rounding * scale + float(info.tiny), equal_nan=True)
    else:
        wrong = a != b
    if not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.size} values differ, first {a[wrong][0]} from NumPy's {b[wrong][0]}"


class Comparison:
    """Made before a call, so that NumPy gets the arguments as they were."""

    def __init__(self, routine: Routine, args: Args, options: Options) -> None:
        self._routine, self._targets = routine, routine.targets(args, options)
        self._copies: dict[int, Any] = {}
        self._args = [mapped(self._copied, x) for x in args]
        self._options = {name: mapped(self._copied, x) for name, x in options.items()}

    def _copied(self, x: Any) -> Any:
        if id(x) not in self._copies:
            self._copies[id(x)] = _on_the_host(x)
        return self._copies[id(x)]

    def judge(self, result: Any) -> None:
        """Repeat the call, and have the tally note any difference in the result or in what was written."""
        routine = self._routine
        if not routine.is_repeatable or Watch.tally is None:
            return
        found = [mapped(_on_the_host, x) for x in (result, *self._targets)]
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                answer = routine.in_numpy(*self._args, **self._options)
            except Exception as error:
                Watch.tally.note_difference(f"{routine.name}: NumPy raises {type(error).__name__}")
                return
            expected = [answer, *[self._copies.get(id(x), x) for x in self._targets]]
            text = difference(found, expected, self._scale(expected), not routine.makes_arrays)
        if text is not None:
            Watch.tally.note_difference(f"{routine.name}: {text}")

    def _scale(self, expected: list[Any]) -> float:
        """An elementwise function rounds each value. In any other, terms may cancel."""
        if self._routine.is_elementwise:
            return 0.0
        parts = [part for x in expected for part in (x if isinstance(x, (tuple, list)) else [x])]
        return max(map(_largest, (*parts, *self._copies.values())), default=0.0)
