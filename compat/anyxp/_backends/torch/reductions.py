"""Sums, products and statistics.

Torch reads `axis=()` as all axes, and accumulates unsigned integers as int64 or not at all.
"""

from __future__ import annotations

import math
from typing import Any

import array_api_compat.torch as compat
import torch

from ..._rules.shapes import Axes, many_axes, only_axis, reduced_size
from ..base import Kernel
from . import off_cpu
from .tensors import INT64, TENSOR, Tensor, can_read, is_finite
from .unsigned import SIGNED, signed

_all, _any, _sum, _prod, _mean, _cumsum = (
    torch.all,
    torch.any,
    torch.sum,
    torch.prod,
    torch.mean,
    torch.cumsum,
)
_UNSIGNED = {torch.uint8, *SIGNED}
_COUNTED = {torch.bool, torch.int8, torch.int16, torch.int32, torch.int64}  # it adds these up as int64
_TESTED = {*_COUNTED, torch.float32, torch.float64}  # `all` and `any` of these give bools


def as_last_axis(x: Tensor, axis: Axes, keepdims: bool) -> tuple[Tensor, list[int]]:
    """Merge the reduced axes into one last axis, and return the shape of the result too."""
    axes = range(x.ndim) if axis is None else sorted(many_axes(axis, x.ndim))
    kept = [i for i in range(x.ndim) if i not in axes]
    lengths = [x.shape[i] for i in kept]
    rows = x.permute([*kept, *axes]).reshape([*lengths, reduced_size(x.shape, tuple(axes))])
    return rows, [1 if i in axes else n for i, n in enumerate(x.shape)] if keepdims else lengths


def _accumulate(function: Kernel, x: Tensor, dtype: Any, *args: Any, **kwargs: Any) -> Tensor:
    if dtype is None and x.dtype in _UNSIGNED:
        dtype = torch.uint64
    if dtype is torch.uint64 and x.dtype is torch.uint8:  # it gives int64 by itself
        return function(x, *args, **kwargs).view(dtype)
    if dtype in SIGNED:
        return function(signed(x.to(dtype)), *args, dtype=SIGNED[dtype], **kwargs).view(dtype)
    return function(x, *args, dtype=dtype, **kwargs)


def sum(
    x: Tensor, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False, **kwargs: Any
) -> Tensor:
    """Return the sum."""
    if not (keepdims or kwargs) and (
        x.dtype not in _UNSIGNED if dtype is None else dtype is INT64 and x.dtype in _COUNTED
    ):
        if axis is None:
            return _sum(x)
        if type(axis) is int:
            return _sum(x, axis)
    if axis == ():
        x, axis, keepdims = x.unsqueeze(-1), -1, False
    return _accumulate(
        torch.sum, x, dtype, kwargs.pop("dim", axis), kwargs.pop("keepdim", keepdims), **kwargs
    )


def prod(x: Tensor, /, *, axis: Axes = None, dtype: Any = None, keepdims: bool = False) -> Tensor:
    """Return the product."""
    if (
        not keepdims
        and (x.dtype not in _UNSIGNED if dtype is None else dtype is INT64 and x.dtype in _COUNTED)
        and (axis is None or type(axis) is int)
    ):
        return _prod(x) if axis is None else _prod(x, axis)
    if type(axis) is int:
        return _accumulate(torch.prod, x, dtype, axis, keepdims)
    if axis is None and not keepdims:
        return _accumulate(torch.prod, x, dtype)
    rows, shape = as_last_axis(x, axis, keepdims)
    return _accumulate(torch.prod, rows, dtype, -1).reshape(shape)


def _running(function: Kernel, first: int, x: Tensor, axis: int, dtype: Any, initial: bool) -> Tensor:
    result = _accumulate(function, x if x.ndim else x.reshape(1), dtype, axis)
    if not initial:
        return result
    shape = [1 if i == axis else length for i, length in enumerate(result.shape)]
    return torch.cat([result.new_full(shape, first), result], axis)


def cumulative_sum(
    x: Tensor, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Tensor:
    """Return the running sum."""
    if (
        not include_initial
        and x.ndim == 1
        and axis in (None, 0)
        and (x.dtype not in _UNSIGNED if dtype is None else dtype is INT64 and x.dtype in _COUNTED)
    ):
        return _cumsum(x, 0)
    return _running(
        torch.cumsum, 0, x, only_axis(axis, x.ndim or 1, "cumulative_sum"), dtype, include_initial
    )


def cumulative_prod(
    x: Tensor, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Tensor:
    """Return the running product."""
    return _running(
        torch.cumprod, 1, x, only_axis(axis, x.ndim or 1, "cumulative_prod"), dtype, include_initial
    )


def mean(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False, **kwargs: Any) -> Tensor:
    """Return the mean, or NaN for no elements."""
    if axis == ():
        return x.clone()
    if x.dtype.is_complex and not kwargs:
        if can_read(x) and is_finite(result := _mean(x, axis, keepdims)):
            return result
        return torch.complex(_mean(x.real, axis, keepdims), _mean(x.imag, axis, keepdims))
    if not x.is_cpu and x.ndim and x.dtype in (torch.float32, torch.float64) and not kwargs:
        return off_cpu.mean(x, axis, keepdims)
    if axis is None and not (keepdims or kwargs):
        return _mean(x)
    return torch.mean(x, kwargs.pop("dim", axis), kwargs.pop("keepdim", keepdims), **kwargs)


def _spread(function: Kernel, x: Tensor, axis: Axes, correction: float, keepdims: bool) -> Tensor:
    if axis == ():
        x, axis, keepdims = x.unsqueeze(-1), -1, False
    if not x.numel() or (correction and (reduced_size(x.shape, axis) if x.ndim else 1) <= correction):
        return torch.sum(x.real, axis, keepdims) * math.nan  # Torch warns, and may give infinity
    if correction in (0, 1):  # the older form, which Torch parses sooner
        return (
            function(x, bool(correction))
            if axis is None and not keepdims
            else function(x, axis, bool(correction), keepdims)
        )
    return function(x, axis, correction=correction, keepdim=keepdims)


def var(
    x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False, **kwargs: Any
) -> Tensor:
    """Return the variance, or NaN where no degree of freedom is left."""
    if kwargs:
        return compat.var(x, axis=axis, correction=correction, keepdims=keepdims, **kwargs)
    return _spread(TENSOR.var, x, axis, correction, keepdims)


def std(
    x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False, **kwargs: Any
) -> Tensor:
    """Return the standard deviation, or NaN where no degree of freedom is left."""
    if kwargs:
        return compat.std(x, axis=axis, correction=correction, keepdims=keepdims, **kwargs)
    return _spread(TENSOR.std, x, axis, correction, keepdims)


def _truth(function: Kernel, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    if x.dtype not in _TESTED or axis == ():
        x = x.bool()
    if axis is None and not keepdims:
        return function(x)
    return x.clone() if axis == () else function(x, axis, keepdims)


def all(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False, **kwargs: Any) -> Tensor:
    """Return whether all elements are true."""
    if kwargs:
        return compat.all(x, axis=axis, keepdims=keepdims, **kwargs)
    return _truth(_all, x, axis, keepdims)


def any(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False, **kwargs: Any) -> Tensor:
    """Return whether some element is true."""
    if kwargs:
        return compat.any(x, axis=axis, keepdims=keepdims, **kwargs)
    return _truth(_any, x, axis, keepdims)


def count_nonzero(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Count the elements that are not zero."""
    if axis is None and not keepdims and not x.is_cuda:  # on CUDA this form waits for the GPU
        return (signed(x) if x.dtype in SIGNED else x).count_nonzero()
    return sum(x.to(torch.bool), axis=axis, keepdims=keepdims)


def bincount(x: Tensor, weights: Tensor = None, minlength: int = 0) -> Tensor:
    """Count each value. Torch's own has no gradient for the weights."""
    counts = torch.bincount(x, minlength=minlength)
    return counts if weights is None else weights.new_zeros(counts.shape).index_add(0, x, weights)
