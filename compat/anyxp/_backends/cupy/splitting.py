"""Splitting a run into parts, so that the parameters of each part's kernel fit the GPU."""

from __future__ import annotations

import cupy

from ..records import FusionGroup, Value


def parameter_limit(index: int) -> int:
    """Return how many bytes of parameters a kernel may have on a GPU.

    CUDA 12.1 raised the limit from the Volta architecture on. Both the compiler and the driver must know.
    """
    is_recent = cupy.cuda.nvrtc.getVersion() >= (12, 1) and cupy.cuda.runtime.driverGetVersion() >= 12010
    return 32764 if is_recent and int(cupy.cuda.Device(index).compute_capability) >= 70 else 4096


def _parameter_bytes(group: FusionGroup) -> int:
    """Return an upper bound. CuPy passes each array with its shape and strides, and adds an indexer."""
    arrays = len(group.inputs) + len(group.outputs) + 1
    scalars = sum(type(x) is not Value for node in group.nodes for x in node.args)
    return arrays * 16 * (1 + len(group.leading_shape)) + 8 * scalars


def _part(group: FusionGroup, start: int, stop: int) -> FusionGroup:
    """Return some of a run's operations, with the values that come from before and are needed after."""
    part = FusionGroup(group.leading_shape, group.nodes[start:stop])
    part.connect({*group.outputs, *[x for node in group.nodes[stop:] for x in node.operands]})
    return part


def split(group: FusionGroup, limit: int) -> list[FusionGroup]:
    """Return consecutive parts of a run, each with at most `limit` bytes of parameters or one operation."""
    if _parameter_bytes(group) <= limit:
        return [group]
    parts, start, count = [], 0, len(group.nodes)
    for stop in range(1, count + 1):
        if stop == count or _parameter_bytes(_part(group, start, stop + 1)) > limit:
            parts.append(_part(group, start, stop))
            start = stop
    return parts
