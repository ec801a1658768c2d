"""Splitting a run into parts, so that the parameters of each part's kernel fit the GPU."""

from __future__ import annotations

import cupy

from ..engines import Run, Value


def parameter_limit(index: int) -> int:
    """Return how many bytes of parameters a kernel may have on a GPU.

    CUDA 12.1 raised the limit from the Volta architecture on. Both the compiler and the driver must know.
    """
    is_recent = cupy.cuda.nvrtc.getVersion() >= (12, 1) and cupy.cuda.runtime.driverGetVersion() >= 12010
    return 32764 if is_recent and int(cupy.cuda.Device(index).compute_capability) >= 70 else 4096


def _parameter_bytes(run: Run) -> int:
    """Return an upper bound. CuPy passes each array with its shape and strides, and adds an indexer."""
    arrays = len(run.inputs) + len(run.outputs) + 1
    scalars = sum(type(x) is not Value for operation in run.operations for x in operation.args)
    return arrays * 16 * (1 + len(run.lead)) + 8 * scalars


def _part(run: Run, start: int, stop: int) -> Run:
    """Return some of a run's operations, with the values that come from before and are needed after."""
    part = Run(run.lead)
    part.operations = run.operations[start:stop]
    inside = set(part.values())
    needed = {*run.outputs, *[x for operation in run.operations[stop:] for x in operation.operands]}
    part.inputs = [*dict.fromkeys(x for one in part.operations for x in one.operands if x not in inside)]
    part.outputs = [x for x in part.values() if x in needed]
    return part


def split(run: Run, limit: int) -> list[Run]:
    """Return consecutive parts of a run, each with at most `limit` bytes of parameters or one operation."""
    if _parameter_bytes(run) <= limit:
        return [run]
    parts, start, count = [], 0, len(run.operations)
    for stop in range(1, count + 1):
        if stop == count or _parameter_bytes(_part(run, start, stop + 1)) > limit:
            parts.append(_part(run, start, stop))
            start = stop
    return parts
