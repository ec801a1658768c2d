"""Compare one call with the oracle, and make a differing call as small as it will go."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import oracle
from .calls import Call, map_arrays
from .cases import ELEMENTWISE

NOT_STANDARD = "the standard does not define this call"

_ANY_ZERO = ("maximum", "minimum", "clip", "sign")  # the standard leaves the sign of their zeros open


def difference(call: Call, namespace: Any, lacking: frozenset[str], reference: oracle.Oracle) -> str | None:
    """Return None if the namespace agrees with the oracle, and else what differs."""
    try:
        expected = reference(call)
    except Exception:
        return NOT_STANDARD
    involved = call.arrays()
    map_arrays(involved.append, expected)
    if any(getattr(value, "dtype", value).name in lacking for value in involved):
        return NOT_STANDARD
    try:
        actual = oracle.read(call.make(namespace), namespace)
        if call.invariant is None:
            return _mismatch(actual, expected, call)
        layouts = [map_arrays(np.zeros_like, result) for result in (actual, expected)]
        return _mismatch(layouts[0], layouts[1], call) or _mismatch(
            call.invariant(actual), call.invariant(expected), call
        )
    except Exception as error:
        return f"raised {type(error).__name__}: {' '.join(str(error).split())[:160]}"


def _mismatch(actual: Any, expected: Any, call: Call) -> str | None:
    if isinstance(expected, tuple) and isinstance(actual, tuple) and len(actual) == len(expected):
        return next(
            filter(None, (_mismatch(a, b, call) for a, b in zip(actual, expected, strict=True))), None
        )
    if not (isinstance(expected, np.ndarray) and isinstance(actual, np.ndarray)):
        return None if repr(actual) == repr(expected) else f"got {actual!r}, expected {expected!r}"
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return (
            f"got {actual.dtype} of shape {actual.shape}, expected {expected.dtype} of shape {expected.shape}"
        )
    wrong = _wrong(actual, expected, call)
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    return f"got {actual[at]}, expected {expected[at]}" + (f" at index {at}" if actual.size > 1 else "")


def _without_open_signs(z: Any, call: Call) -> Any:
    """The standard leaves the infinity's sign open in `asinh(nan + inf j)` and `sinh(inf + nan j)`."""
    z, given = z.copy(), call.args[0]
    part, other = (z.real, z.imag) if call.name.endswith("h") else (z.imag, z.real)
    cause = {"asinh": given.real, "asin": given.imag}.get(call.name, other)
    np.abs(part, out=part, where=np.isnan(cause))
    return z


def _wrong(actual: Any, expected: Any, call: Call) -> Any:
    name = call.name
    if expected.dtype.kind not in "fc":
        return np.asarray(actual != expected)
    info = np.finfo(expected.dtype)
    size = np.maximum(
        *(np.where(np.isfinite(part), np.abs(part), 0) for part in (expected.real, expected.imag))
    )
    is_real_elementwise = name in ELEMENTWISE and expected.dtype.kind == "f"
    if is_real_elementwise:
        allowed = 8 * info.eps * size + 8 * info.smallest_subnormal
    else:  # the terms of a sum, and the parts of a complex number, may cancel
        allowed = 100 * info.eps * np.maximum(size if name in ELEMENTWISE else size.max(initial=0), 1)
    if name in ("asin", "asinh", "sin", "sinh") and expected.dtype.kind == "c":
        actual, expected = (_without_open_signs(z, call) for z in (actual, expected))
    wrong = np.zeros(expected.shape, bool)
    for a, b in ((actual.real, expected.real), (actual.imag, expected.imag)):
        wrong |= ~((a == b) | (np.isnan(a) & np.isnan(b)) | (np.abs(a - b) <= allowed))
    if is_real_elementwise and name not in _ANY_ZERO:
        wrong |= (expected == 0) & (actual == 0) & (np.signbit(actual) != np.signbit(expected))
    return wrong


def _smaller(call: Call) -> Iterator[Call]:
    """Yield simpler calls: on dense arrays, on part of the longest axes, and on one repeated value."""
    if call.step != 1:
        yield replace(call, step=1)
    lengths = {length for array in call.arrays() for length in array.shape if length > 1}
    for n in sorted(lengths, reverse=True):
        parts = (slice(n // 2), slice(n // 2, None), slice(n - 1), slice(1, None))
        for part in (*parts, *([i] * n for i in range(n) if call.name in ELEMENTWISE)):

            def cut(value: Any, n: int = n, part: Any = part) -> Any:
                for axis, length in enumerate(value.shape):
                    value = value[(slice(None),) * axis + (part,)] if length == n else value
                return value

            args, kwargs = map_arrays(cut, (call.args, call.kwargs))
            candidate = replace(call, args=args, kwargs=kwargs)
            if isinstance(part, slice) or str(candidate) != str(call):
                yield candidate


def minimal(call: Call, differs: Callable[[Call], bool]) -> Call:
    """Return a call that still differs, and that `_smaller` cannot simplify."""
    while (smaller := next(filter(differs, _smaller(call)), None)) is not None:
        call = smaller
    return call
