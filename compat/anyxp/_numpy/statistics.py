"""NumPy's statistics beyond the standard's."""

from __future__ import annotations

import math
from operator import index
from typing import Any

import numpy as np

from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_floating, finish, on_one_device
from .._core.reading import read_values
from .._core.transfer_counts import record
from .._rules.primitives import FEW_QUANTILES
from .._rules.shapes import Axes, as_shape, many_axes, reduced_size
from .._standard.creation import full
from .._standard.manipulation import expand_dims, moveaxis


def _quantiles(x: Any, fractions: Any, axis: Axes, keepdims: bool) -> Array:
    x, dtype = as_floating(x)
    ctx = x._ctx
    axes = tuple(range(x.ndim)) if axis is None else many_axes(axis, x.ndim)
    kept = [length for i, length in enumerate(x.shape) if i not in axes]
    points = fractions if type(fractions) is list else [fractions]
    if len(axes) == x.ndim:
        rows = x.reshape(-1)
    elif len(axes) == 1:  # neither of these needs the lengths, which a lazy array may not know
        rows = moveaxis(x, axes, -1)
    else:
        rows = moveaxis(x, axes, range(-len(axes), 0)).reshape([*kept, reduced_size(as_shape(x.shape), axes)])
    if rows.shape[-1] == 0 or not points:
        result = full((len(points), *kept), math.nan, dtype=dtype, device=ctx.device)
    else:
        if len(points) > FEW_QUANTILES:
            record(ctx, "to_device")
        result = finish(ctx.ops.quantile(rows._native, points), ctx, dtype)
    result = expand_dims(result, [i + 1 for i in axes]) if keepdims and axes else result
    return result if type(fractions) is list else result[0]


def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return the middle value, or the mean of the two middle values. A NaN gives NaN."""
    return _quantiles(x, 0.5, axis, keepdims)


def quantile(x: ArrayLike, /, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return quantiles by linear interpolation. Several `q`, each from 0 to 1, make a new first axis."""
    x = as_array(x)
    if x.dtype.kind in "bc":
        raise TypeError(f"quantile() takes real numbers, not {x.dtype}. Cast with xp.astype.")
    shape: tuple[int, ...]
    if type(q) in (float, int):
        fractions, shape = [q], ()
    elif type(q) in (list, tuple) and all(type(fraction) in (float, int) for fraction in q):
        fractions, shape = list(q), (len(q),)
    else:
        host = np.asarray(q, float) if isinstance(q, (list, tuple, np.generic)) else read_values(as_array(q))
        fractions, shape = host.reshape(-1).tolist(), host.shape
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"quantiles must be from 0 to 1, not {q}. Divide a percentile by 100.")
    result = _quantiles(x, fractions if shape else fractions[0], axis, keepdims)
    return result if len(shape) < 2 else result.reshape((*shape, *result.shape[1:]))


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Array:
    """Count how often each integer from 0 up occurs in a 1-D array, or sum its weights.

    Weighted sums have the default floating dtype, or that of the weights if it is wider.
    """
    (values, *rest), ctx = on_one_device("bincount", (x,) if weights is None else (x, weights))
    if values.ndim != 1 or any(other.shape != values.shape for other in rest):
        raise ValueError("bincount() needs a 1-d array, and weights of the same length. Flatten them first.")
    if (values.size and values.dtype.kind not in "biu") or any(other.dtype.kind == "c" for other in rest):
        raise TypeError("bincount() counts integers, with real weights. Cast with xp.astype.")
    if index(minlength) < 0:
        raise ValueError(f"minlength must be 0 or more, not {minlength}.")
    record(ctx, "to_host")
    positions = ctx.cast(values._native, ctx.defaults.integer)
    if not rest:
        return finish(ctx.ops.bincount(positions, minlength=minlength), ctx, ctx.defaults.integer)
    own, policy = rest[0].dtype, ctx.defaults.floating()
    sums = ctx.ops.bincount(
        positions, weights=ctx.cast(rest[0]._native, ctx.defaults.widest), minlength=minlength
    )
    return finish(sums, ctx, own if own.kind == "f" and own.itemsize >= policy.itemsize else policy)
