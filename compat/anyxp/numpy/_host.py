"""An array's values as an ndarray, through which no write is lost: its own memory, or a read-only copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.array import Array
from .._core.moves import check_detached, download
from .._core.orders import axes_in_memory, inverse
from .._core.views import View
from .._numpy.overlap import within
from ._array import DeviceArray, NDArray, is_followed, is_in_transform


def _memory_of(x: Array) -> NDArray | None:
    ctx, link = x._ctx, x._link
    base = link.base if isinstance(link, View) else x
    if base._ctx is not ctx or is_followed(base) or not ctx.ops.can_share_with_numpy(base._native):
        return None
    memory = download(base)
    if not isinstance(link, View):
        return memory
    view: NDArray = within(x, memory[...])
    if any(step.read_only for step in link.steps()):
        view.flags.writeable = False
    return view


def shared(x: DeviceArray) -> NDArray | None:
    """Return NumPy's view of an array's own memory, if that is the host's and no transform is watching it."""
    array = x._array
    ctx = array._ctx
    if not (ctx.on_host and ctx.has_views) or is_in_transform():
        return None
    holds = array._link or array._native
    kept = x._shared
    if kept is None or kept[0] is not holds:
        kept = x._shared = holds, _memory_of(array)
    return kept[1]


def values_of(x: Any) -> NDArray:
    """Return the values of a proxy or an `Array`, perhaps in its own memory. Nothing may write to them."""
    array = x if type(x) is Array else x._array
    if not array._ctx.is_traced:
        check_detached(array, "NumPy")
    values = download(array)
    if values.ndim < 2 or not values.flags.c_contiguous:
        return values
    axes = axes_in_memory(array, "K")  # some libraries hand every array over by rows
    return values if axes == tuple(sorted(axes)) else values.transpose(axes).copy().transpose(inverse(axes))


def copy_of(x: Any) -> NDArray:
    """Return the values in memory that nothing else uses."""
    values = values_of(x)
    return values.copy("K") if x._array._ctx.on_host else values


def readable(x: DeviceArray) -> NDArray:
    """Return the array's own memory if the host has it, and else a read-only copy."""
    memory = shared(x)
    if memory is not None:
        return memory[...]
    # As a view it does not pass for a private copy, which SciPy would overwrite.
    copy = values_of(x)[...]
    copy.flags.writeable = False
    return copy


def stand_in(x: DeviceArray) -> NDArray:
    """Return an ndarray with the shape and dtype of an array, but not its values."""
    return np.broadcast_to(np.zeros((), x.dtype), x.shape)  # type: ignore[attr-defined]
