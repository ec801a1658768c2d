"""The indexing and counting along one axis that composites share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _standard as xp
from .._core.array import Array, store
from .._core.operands import gather
from .._core.value_checks import within_bounds
from .._core.view_ops import Windows
from .._core.views import viewed, write_through
from .._rules.dtypes import DType

ALL = slice(None)


def flat(x: Array) -> Array:
    """Return the elements along one axis."""
    return x if x.ndim == 1 else xp.reshape(x, (-1,))


def along(x: Array, axis: int, part: Any) -> Array:
    """Index one axis, which is counted from the front."""
    return x[(*[ALL] * axis, part)] if axis else x[part]


def lying_along(line: Array, axis: int, ndim: int) -> Array:
    """Shape a vector so that it broadcasts along one of so many axes."""
    return line[(ALL, *[None] * (ndim - axis - 1))]


def iota(count: int, beside: Array, dtype: DType | None = None) -> Array:
    """Return the numbers below `count` on an array's device."""
    return xp.arange(count, dtype=dtype, device=beside.device)


def first_true(mask: Array, count: int) -> Array:
    """Return `nonzero` of a vector with a known number of true elements, which needs no wait."""
    return xp.searchsorted(xp.cumulative_sum(mask), iota(count, mask), "right")


def combine_at(x: Array, indices: Sequence[Array], values: Array, how: str) -> None:
    """Fold values into `x` by an elementwise primitive. See the primitive of this name."""
    if x._link:
        write_through(x, lambda plain: combine_at(plain, indices, values, how))
        return
    (target, values, *key), ctx = gather(f"{how}.at", (x, values, *indices))
    places = [within_bounds(ctx, i._native, x._native, axis) for axis, i in enumerate(key)]
    store(x, ctx.ops.combine_at(target._native, places, values._native, how), ctx)


def windows(x: Array, width: int, axis: int) -> Array:
    """Return every run of `width` elements along an axis, in a new last axis. It is a read-only view."""
    ctx = x._ctx
    return viewed(x, ctx.ops.windows(x._native, width, axis), Windows, (width, axis), ctx.ignores_read_only)
