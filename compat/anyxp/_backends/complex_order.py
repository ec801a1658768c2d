"""NumPy's order of complex numbers: R+Rj, R+nanj, nan+Rj, nan+nanj. JAX and CuPy place the NaNs otherwise.

Each takes the library's module.
"""

from __future__ import annotations

from typing import Any

from .._rules.shapes import Axes, many_axes, reduced_size
from .base import Kernel, Native


def ranks(lib: Any, z: Native) -> Native:
    """Return integers that order as the values do. Equal ones tie, as do NaNs with an equal other part."""
    flat = z.ravel()
    real_nan, imag_nan = lib.isnan(flat.real), lib.isnan(flat.imag)
    kind = (2 * real_nan + imag_nan).astype(flat.real.dtype)
    keys = lib.stack([lib.where(imag_nan, 0, flat.imag) + 0.0, lib.where(real_nan, 0, flat.real) + 0.0, kind])
    order = lib.lexsort(keys)
    ordered = keys[:, order]
    rises = (ordered != lib.roll(ordered, 1, 1)).any(0)
    return lib.cumsum(rises)[lib.argsort(order)].reshape(z.shape)


def common_ranks(lib: Any, x1: Native, x2: Native) -> tuple[Native, Native]:
    """Return `ranks` that can be compared between two arrays."""
    both = ranks(lib, lib.concatenate([x1.ravel(), x2.ravel()]))
    return both[: x1.size].reshape(x1.shape), both[x1.size :].reshape(x2.shape)


def position(lib: Any, extreme: Kernel, z: Native, axis: int | None, keepdims: bool) -> Native:
    """Return where the first NaN is, or else the first extreme. `extreme` is the library's `max` or `min`."""
    is_nan = lib.isnan(z)
    wins = lib.where(is_nan.any(axis, keepdims=True), is_nan, z == extreme(z, axis, keepdims=True))
    return lib.argmax(wins, axis, keepdims=keepdims)


def value(lib: Any, extreme: Kernel, z: Native, axis: Axes, keepdims: bool) -> Native:
    """Return the element at `position`, over any axes."""
    axes = many_axes(range(z.ndim) if axis is None else axis, z.ndim)
    kept = [i for i in range(z.ndim) if i not in axes]
    rows = z.transpose([*kept, *axes]).reshape([*[z.shape[i] for i in kept], reduced_size(z.shape, axes)])
    found = lib.take_along_axis(rows, position(lib, extreme, rows, -1, True), -1)[..., 0]
    return lib.expand_dims(found, axes) if keepdims else found
