"""A short benchmark of anyxp beside the library that it runs on, on the same arrays."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import anyxp as xp

from .sections import Section

_ROUNDS, _ROUND_SECONDS = 7, 0.01


def _formula(m: Any, x: Any) -> Any:
    return m.sqrt(x * x + 1) * (x - 0.5) / (x + 2)


def _stencil(m: Any, x: Any) -> Any:
    return (x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]) * 0.25


_CASES: list[tuple[str, int, Callable[[Any, Any], Any]]] = [
    ("x + x", 4, lambda m, x: x + x),
    ("exp(x)", 4, lambda m, x: m.exp(x)),
    ("sum(x)", 4, lambda m, x: m.sum(x)),
    ("x + x", 2048, lambda m, x: x + x),
    ("sum(x)", 2048, lambda m, x: m.sum(x)),
    ("x @ x", 512, lambda m, x: x @ x),
    ("a formula", 2048, _formula),
    ("a stencil", 2048, _stencil),
]
"""The name, the side of the square float32 array, and the code."""


def _seconds(call: Callable[[], Any], count: int, device: xp.Device) -> float:
    start = time.perf_counter()
    for _ in range(count):
        result = call()
    xp.synchronize(device)
    del result  # only now, because JAX waits just for the arrays that are alive
    return (time.perf_counter() - start) / count


def _side_by_side(calls: list[Callable[[], Any]], device: xp.Device) -> list[float]:
    """Return the seconds per call. The rivals take turns, so that a change of pace meets them all."""
    for call in calls:
        _seconds(call, 3, device)  # the first calls record and compile
    counts = [max(1, int(_ROUND_SECONDS / _seconds(call, 3, device))) for call in calls]
    rounds = [[_seconds(*pair, device) for pair in zip(calls, counts, strict=True)] for _ in range(_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _rows(backend: xp.Backend, device: xp.Device) -> Iterator[str]:
    for name, side, function in _CASES:
        x = xp.asarray(np.random.default_rng(0).random((side, side), "float32"), device=device)
        native = x.native
        library = native.__array_namespace__() if hasattr(native, "__array_namespace__") else backend.load()
        ours = partial(function, xp)
        calls: list[Callable[[], Any]] = [partial(function, library, native), partial(ours, x)]
        raw, plain, fast = _side_by_side([*calls, partial(xp.jit(ours), x)], device)
        yield f"| {name} | {side} x {side} | {raw * 1e6:,.1f} | {plain / raw:.2f} | {fast / raw:.2f} |"


def _obstacle(backend: xp.Backend, device: xp.Device) -> str | None:
    if not backend.has_namespace:
        return "it has no library of its own to compare with."
    if device.kind == "cpu" and xp.is_lazy_array(xp.zeros(1, device=device)):
        return "its calls need not compute anything."
    if device.index:
        return "a raw library computes on its first GPU. Choose that with CUDA_VISIBLE_DEVICES."
    return None


def run(title: str, device: xp.Device, seconds: float) -> Section:
    """Time the cases in order, until the time is up."""
    end = time.monotonic() + seconds
    backend = next(backend for backend in xp.backends() if backend.name == device.backend)
    if obstacle := _obstacle(backend, device):
        return Section(title, "did not run", left_out=[f"all of it, because {obstacle}"])
    rows = []
    for row in _rows(backend, device):
        rows.append(row)
        if time.monotonic() > end:
            break
    header = [
        f"| float32 | Shape | Raw {backend.name}, µs | anyxp / raw | under `jit` / raw |",
        "| --- | --- | ---: | ---: | ---: |",
    ]
    section = Section(title, f"{len(rows)} of {len(_CASES)} cases timed", "\n".join(header + rows))
    if len(rows) < len(_CASES):
        section.left_out.append(f"{len(_CASES) - len(rows)} cases, for lack of time. Raise --minutes.")
    return section
