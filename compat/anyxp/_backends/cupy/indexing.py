"""NumPy's indexing and assignment on CuPy's arrays."""

from __future__ import annotations

import math
from typing import Any

import cupy

from ..._rules.shapes import check_not_broadcast, with_small_slices
from ..base import Native
from ..repeats import last_by_sorting, last_values
from . import kernels

_ARRAY = cupy.ndarray


def filled(x: Native, value: Any) -> Native:
    """Write a Python scalar to every element."""
    if value == 0 and -1 in (math.copysign(1, value.real), math.copysign(1, value.imag)):
        return kernels.fill(x.dtype.type(value), x)
    x.fill(value)
    return x


def getitem(x: Native, key: Any) -> Native:
    key = with_small_slices(key, x.shape)  # CuPy truncates floats, and overflows on vast integers
    try:
        result = x[key]
    except ValueError as error:
        if sum(type(part) is _ARRAY for part in key) < 2:
            raise
        raise IndexError(f"the index arrays do not broadcast: {error}") from None
    if result.ndim or any(part is ... for part in key):
        return result
    return result.copy()  # so that `x[0], x[1] = x[1], x[0]` swaps


def setitem(x: Native, key: Any, value: Any) -> Native:
    check_not_broadcast(x.shape, x.strides)
    parts = with_small_slices(key, x.shape)
    arrays = [part for part in parts if type(part) is _ARRAY]
    if not arrays:
        target = x[parts if any(part is ... for part in parts) else (*parts, ...)]
        if type(value) is not _ARRAY:
            filled(target, value)
        elif not _is_itself(value, target):  # `x[key] += y` ends by assigning a view to itself
            target[...] = apart(value, target)
        return x
    parts = tuple([apart(part, x) if type(part) is _ARRAY else part for part in parts])
    value = apart(value, x) if type(value) is _ARRAY else filled(cupy.empty((), x.dtype), value)
    mask = parts[0]
    if len(parts) == 1 and mask.dtype == bool and not value.ndim and mask.shape == x.shape[: mask.ndim]:
        cupy.copyto(x, value, where=mask[(..., *[None] * (x.ndim - mask.ndim))])  # which counts nothing
        return x
    try:
        x[parts] = last_values(cupy, x.shape, parts, value, _find_last, cupy.nonzero)
    except ValueError:
        getitem(x, parts)  # which says so if the key is at fault
        raise
    return x


def _find_last(places: Native, count: int) -> Native:
    return last_by_sorting(cupy, places, cupy.argsort(places))  # CuPy's sort is stable


def _is_itself(value: Native, target: Native) -> bool:
    return all(
        getattr(value, name) == getattr(target, name) for name in ("shape", "strides", "dtype")
    ) and bool(value.data.ptr == target.data.ptr)


def apart(source: Native, target: Native) -> Native:
    """CuPy's own care for overlap misses masks, unequal steps and the index arrays themselves."""
    return source.copy() if cupy.may_share_memory(source, target) or is_alias(source, target) else source


def is_alias(a: Native, b: Native) -> bool:
    """Return whether two arrays overlap unknown to CuPy, because one came in from another library."""
    first, second = a.data.mem, b.data.mem
    if first is second or type(first) is type(second) is cupy.cuda.memory.PooledMemory:
        return False
    (start, stop), (other_start, other_stop) = cupy.byte_bounds(a), cupy.byte_bounds(b)
    return bool(start < other_stop and other_start < stop)
