"""Indexing. JAX clamps an index that is out of bounds and drops such a write, where NumPy raises."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._rules.shapes import with_small_slices
from ..base import Native
from ..repeats import last_by_sorting, last_values


def is_concrete(x: Native) -> bool:
    """Return whether `x` has values, unlike an array that is being traced."""
    return not isinstance(x, jax.core.Tracer)


def can_read(x: Native) -> bool:
    """Return whether Python may look at the values without waiting for a GPU or breaking a trace."""
    if not isinstance(x, jax.Array):
        return True
    return is_concrete(x) and all(place.platform == "cpu" for place in x.devices())


def _is_mask(part: Any) -> bool:
    return isinstance(part, jax.Array) and part.dtype == bool


def _for_numpy(part: Any, is_alone: bool) -> Any:
    if not isinstance(part, jax.Array):
        return part
    if part.dtype == bool:  # its values matter only where it must broadcast with another index array
        return np.broadcast_to(False, part.shape) if is_alone else np.asarray(part)
    return (
        np.asarray(part) if can_read(part) else np.zeros((1,) * part.ndim if part.size else part.shape, int)
    )


def _checked(x: Native, key: Any) -> tuple[Any, ...]:
    """Let NumPy judge the key, on an array of the same shape whose elements take no memory."""
    parts = with_small_slices(key, x.shape)  # JAX overflows on a slice with vast numbers
    is_alone = sum(isinstance(part, jax.Array) for part in parts) == 1
    np.empty(x.shape, [])[tuple(_for_numpy(part, is_alone) for part in parts)]
    return parts


def _without_0d_masks(x: Native, key: tuple[Any, ...]) -> tuple[Native, tuple[Any, ...]]:
    """JAX puts such a mask's axis in the wrong place. It means a new axis, indexed by `[0]` or by `[]`."""
    if not any(_is_mask(part) and not part.ndim for part in key):
        return x, key
    widening: list[Any] = []
    for part in key:
        if _is_mask(part):
            widening += [slice(None)] * part.ndim or [None]
        elif part is not None:
            widening.append(part if part is ... else slice(None))
    parts = [np.zeros(int(part), "int32") if _is_mask(part) and not part.ndim else part for part in key]
    return x[tuple(widening)], tuple(parts)


def getitem(x: Native, key: Any) -> Native:
    x, key = _without_0d_masks(x, _checked(x, key))
    return x[key]


def setitem(x: Native, key: Any, value: Any) -> Native:
    key = _checked(x, key)
    if not isinstance(value, jax.Array):
        value = np.asarray(value, x.dtype)
    if len(key) == 1 and _is_mask(key[0]) and value.ndim <= x.ndim - key[0].ndim:
        mask = key[0].reshape(key[0].shape + (1,) * (x.ndim - key[0].ndim))
        return jnp.where(mask, jnp.broadcast_to(value, x.shape), x)  # needs no values, so it traces
    while value.ndim and value.shape[0] == 1:  # NumPy drops these
        value = value[0]
    widened, key = _without_0d_masks(x, key)
    if jax.default_backend() != "cpu" and not can_read(x):  # on a CPU, XLA writes in order
        value = last_values(jnp, widened.shape, key, value, _find_last, jnp.nonzero)
    return widened.at[key].set(value).reshape(x.shape)


def _find_last(places: Native, count: int) -> Native:
    return last_by_sorting(jnp, places, jnp.argsort(places, stable=True))


def check_bounds(indices: Native, length: int) -> None:
    if indices.size and (not length or can_read(indices)):
        np.empty(length, [])[np.asarray(indices) if length else 0]


def take(x: Native, indices: Native, /, *, axis: int | None = None) -> Native:
    """Pick elements along an axis."""
    check_bounds(indices, x.size if axis is None else x.shape[axis])
    return jnp.take(x, indices, axis)


def take_along_axis(x: Native, indices: Native, /, *, axis: int = -1) -> Native:
    """Pick elements from each 1-D slice along an axis."""
    check_bounds(indices, x.shape[axis])
    return jnp.take_along_axis(x, indices, axis)
