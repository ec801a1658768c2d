"""Functions beyond the standard that few programs do without. They have NumPy's meaning."""

from __future__ import annotations

import math
from collections import Counter
from operator import index
from typing import Any

import numpy as np

from . import _dtypes as dt
from . import _reading
from ._array import Array, ArrayLike, wrap
from ._creation import full
from ._manipulation import expand_dims, moveaxis
from ._operands import as_array, finish, on_one_device, promote_operands
from ._shapes import Axes, as_shape, many_axes, reduced_size
from ._statistics import as_floating
from ._transfers import record


def _quantiles(x: Any, fractions: Any, axis: Axes, keepdims: bool) -> Array:
    x, dtype = as_floating(as_array(x))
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
        result = finish(ctx.ops.quantile(rows._native, points), ctx, dtype)
    result = expand_dims(result, [i + 1 for i in axes]) if keepdims and axes else result
    return result if type(fractions) is list else result[0, ...]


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
        host = (
            np.asarray(q, float) if isinstance(q, (list, tuple, np.generic)) else _reading.values(as_array(q))
        )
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


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: Any = False) -> Array:
    """Multiply and sum arrays by Einstein's convention, as in `einsum("ij,jk->ik", a, b)`."""
    if not isinstance(subscripts, str) or not operands:
        raise TypeError('einsum() takes subscripts and then arrays, as in einsum("ij,jk->ik", a, b).')
    natives, ctx, dtype = promote_operands("einsum", operands)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter, count in Counter(inputs).items() if count == 1 and letter.isalpha())
        output = "..." * ("..." in inputs) + "".join(once)
    elif "..." not in output and any(
        a.ndim > len(term) - 3 for a, term in zip(natives, inputs.split(","), strict=False) if "..." in term
    ):
        raise ValueError(
            f"the output of {subscripts!r} leaves out the axes that ... stands for. Add ... to it."
        )
    if dtype in dt.HALVES:
        natives = [ctx.cast(native, dt.float32) for native in natives]
    result = wrap(ctx.ops.einsum(f"{inputs}->{output}", *natives, optimize=optimize), ctx)
    return finish(result._native, ctx, dtype)
