"""`anyxp check` as a part of the report: within a time limit, and with the oracle that the machine has."""

from __future__ import annotations

import importlib.util
import random
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import anyxp as xp

from ..check import check_device, oracle
from ..check.calls import Call, map_arrays
from ..check.cases import all_calls
from .sections import Section, verbatim

_FLOATS = ("float32", "float64")


def _flushed_dtypes(device: xp.Device) -> list[str]:
    """Return the dtypes whose subnormal numbers a device takes for zero, as the manual allows."""
    present = xp.__array_namespace_info__().dtypes(device=device)
    least = {name: np.full(1, np.finfo(name).smallest_subnormal, name) for name in _FLOATS if name in present}
    return [name for name, x in least.items() if not xp.to_numpy(xp.asarray(x, device=device) * 2).any()]


def _flush(dtypes: list[str], value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.real.dtype.name not in dtypes:
        return value
    value = value.copy()
    for part in (value.real, value.imag) if value.dtype.kind == "c" else (value,):
        np.multiply(part, 0, out=part, where=np.abs(part) < np.finfo(part.dtype).tiny)
    return value


def _without_subnormals(call: Call, dtypes: list[str]) -> Call:
    """Return a call that has none among its arguments, and whose results are compared without them."""
    flush = partial(map_arrays, partial(_flush, dtypes))

    def invariant(result: Any) -> Any:
        return flush(result if call.invariant is None else call.invariant(result))

    return replace(call, args=flush(call.args), kwargs=flush(call.kwargs), invariant=invariant)


def _until(end: float, calls: deque[Call]) -> Iterator[Call]:
    while calls and time.monotonic() < end:
        yield calls.popleft()


def run(title: str, device: xp.Device, seconds: float) -> Section:
    """Make the calls in a shuffled order, so that those that fit the time are a fair sample."""
    left_out, reference = [], oracle.expected
    if importlib.util.find_spec("array_api_strict") is None:
        left_out.append("array-api-strict, which is not installed. The oracle was anyxp on NumPy.")
        reference = oracle.on_numpy
    if flushed := _flushed_dtypes(device):
        left_out.append(f"subnormal numbers of {' and '.join(flushed)}, which this device takes for zero.")
    calls = deque(_without_subnormals(call, flushed) if flushed else call for call in all_calls())
    total = len(calls)
    random.Random(0).shuffle(calls)
    end = time.monotonic() + seconds
    findings = check_device(device, _until(end, calls), reference)
    if calls:
        left_out.append(f"{len(calls):,} of {total:,} calls, for lack of time. Raise --minutes.")
    texts = [text for texts in findings.differences.values() for text in texts]
    summary = f"{findings.compared - findings.failed:,} passed, {findings.failed:,} failed"
    return Section(title, summary, verbatim("\n".join(texts)) if texts else "", bool(texts), left_out)
