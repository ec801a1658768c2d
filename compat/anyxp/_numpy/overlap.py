"""Whether two arrays share memory. NumPy decides, on stand-ins whose elements are never read."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._core.array import Array, with_buffer, wrap
from .._core.placement import context_of
from .._core.reading import read_item
from .._core.view_ops import Part
from .._core.views import View
from .._rules import dtypes as dt


def _at_its_address(x: Array) -> np.ndarray[Any, Any] | None:
    ops, size = x._ctx.ops, x.dtype.itemsize
    address, layout = ops.address(with_buffer(x)), ops.layout(x._native)
    if address is None or layout is None:
        return None
    strides = tuple([round(step * size) for step in layout[0]])
    interface = {"data": (address or 1, True), "shape": x.shape, "strides": strides, "typestr": f"|V{size}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"version": 3}))


def _read(x: Array, part: Any) -> Any:
    """Return a part of a key with the value of a scalar in it, by which NumPy gives a view."""
    return read_item(wrap(part, x._ctx)) if hasattr(part, "dtype") else part


def within(x: Array, base: Any) -> Any:
    """Take the steps from the base of an emulated view, in a NumPy array."""
    for step in x._link.steps() if isinstance(x._link, View) else ():
        if type(step) is Part:
            step = Part(tuple([_read(x, part) for part in step.argument]))
        base = step.get(context_of(NUMPY_CPU), base)
    return base


def overlap(a: Array, b: Array, max_work: int) -> bool:
    """Return whether a write to one array could change the other. `max_work` is NumPy's."""
    if a.device is not b.device and not (a._ctx.on_host and b._ctx.on_host):
        return False
    first, second = (x._link.base if isinstance(x._link, View) else x for x in (a, b))
    if first is second:
        base = np.empty(first.shape, dt.NUMPY.get(first.dtype, np.float16))
        ours, theirs = within(a, base), within(b, base)
    else:
        ours, theirs = _at_its_address(first), _at_its_address(second)
    return ours is not None and theirs is not None and np.shares_memory(ours, theirs, max_work)  # type: ignore[arg-type]
