"""Sorting and searching. Every dtype gets a key that Torch can order, and that orders as NumPy does."""

from __future__ import annotations

import math
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ..._rules.shapes import Axes
from . import off_cpu
from .indexing import take_along_axis
from .promotion import promoted
from .reductions import as_last_axis
from .tensors import BOOL, TENSOR, Tensor, can_read, few_values, is_finite
from .unsigned import SIGNED, from_ordered, signed, to_ordered

_max, _min, _amax, _amin = torch.max, torch.min, torch.amax, torch.amin
_searchsorted = torch.searchsorted
_FEW = 4096  # `max` starts sooner than `amax`, but runs slower
_NEED_KEY = {*SIGNED, torch.bool, torch.complex64, torch.complex128}


def _ranks(z: Tensor) -> Tensor:
    """Number complex values in NumPy's order: R+Rj, R+nanj, nan+Rj, nan+nanj. Equal ones tie."""
    flat = z.detach().reshape(-1)
    real_nan, imag_nan = flat.real.isnan(), flat.imag.isnan()
    keys = (flat.imag.masked_fill(imag_nan, 0), flat.real.masked_fill(real_nan, 0), 2 * real_nan + imag_nan)
    order = torch.arange(flat.numel(), device=z.device)
    for key in keys:
        order = order[torch.argsort(key[order], stable=True)]
    rises = torch.stack([key[order] != key[order].roll(1) for key in keys]).any(0)
    return torch.empty_like(order).scatter(0, order, rises.cumsum(0)).reshape(z.shape)


def _key(x: Tensor) -> Tensor:
    if x.dtype not in _NEED_KEY:
        return x
    if x.dtype in SIGNED:
        return to_ordered(x)
    return _ranks(x) if x.is_complex() else x.to(torch.uint8)


def _sortable(x: Tensor) -> Tensor:
    return x if x.is_cpu or not x.is_floating_point() else off_cpu.with_positive_nans(x)


def _common_keys(x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
    if not x1.is_complex():
        return _key(x1), _key(x2)
    ranks = _ranks(torch.cat([x1.reshape(-1), x2.reshape(-1)]))
    return ranks[: x1.numel()].reshape(x1.shape), ranks[x1.numel() :].reshape(x2.shape)


def argsort(
    x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Tensor:
    """Return the indices that sort an axis."""
    if kwargs:
        return compat.argsort(x, axis=axis, descending=descending, stable=stable, **kwargs)
    return (_key(x) if x.dtype in _NEED_KEY else _sortable(x)).argsort(
        dim=axis, descending=descending, stable=stable
    )


def sort(
    x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Tensor:
    """Sort an axis."""
    if kwargs:
        return compat.sort(x, axis=axis, descending=descending, stable=stable, **kwargs)
    if x.dtype in _NEED_KEY and x.ndim:
        return take_along_axis(x, argsort(x, axis=axis, descending=descending), axis=axis)
    return _sortable(x).sort(dim=axis, descending=descending, stable=stable)[0]


def _position(function: Any, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    if not x.is_complex():
        return function(_key(x), axis, keepdims)
    # The first NaN wins, and else the real part decides before the imaginary one.
    extreme, worst = (_amax, -math.inf) if function is torch.argmax else (_amin, math.inf)
    axes, real, imag = () if axis is None else axis, x.detach().real, x.detach().imag
    leads = real == (top := extreme(real, axes, True))
    wins = leads & (imag == extreme(imag.where(leads, worst), axes, True))
    if not (is_finite(top) and is_finite(imag)):
        is_nan = x.isnan()
        wins = is_nan | (wins & ~is_nan.any(axis, True))
    return torch.argmax(wins.view(torch.uint8), axis, keepdims)


def argmax(x: Tensor, /, axis: int | None = None, keepdims: bool = False, **kwargs: Any) -> Tensor:
    """Return the positions of the maxima."""
    if kwargs:
        axis, keepdims = kwargs.pop("dim", axis), kwargs.pop("keepdim", keepdims)
        return torch.argmax(_key(x), axis, keepdims, **kwargs)
    if x.dtype not in _NEED_KEY:
        return x.argmax() if axis is None and not keepdims else x.argmax(axis, keepdims)
    return _position(torch.argmax, x, axis, keepdims)


def argmin(x: Tensor, /, axis: int | None = None, keepdims: bool = False, **kwargs: Any) -> Tensor:
    """Return the positions of the minima."""
    if kwargs:
        axis, keepdims = kwargs.pop("dim", axis), kwargs.pop("keepdim", keepdims)
        return torch.argmin(_key(x), axis, keepdims, **kwargs)
    if x.dtype not in _NEED_KEY:
        return x.argmin() if axis is None and not keepdims else x.argmin(axis, keepdims)
    return _position(torch.argmin, x, axis, keepdims)


def _extreme(function: Any, position: Any, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    if x.dtype in SIGNED:
        return from_ordered(_extreme(function, position, to_ordered(x), axis, keepdims), x.dtype)
    if axis == () or x.is_complex():
        rows, shape = as_last_axis(x, axis, keepdims)
        return rows.gather(-1, _position(position, rows, -1, True)).reshape(shape)
    return function(x, () if axis is None else axis, keepdims)


def max(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the maximum."""
    if x.dtype not in _NEED_KEY:
        if axis is None:
            return x.amax((), keepdims) if keepdims or x.numel() > _FEW else _max(x)
        if axis != ():
            return x.amax(axis, True) if keepdims else _amax(x, axis)
    return _extreme(torch.amax, torch.argmax, x, axis, keepdims)


def min(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the minimum."""
    if x.dtype not in _NEED_KEY:
        if axis is None:
            return x.amin((), keepdims) if keepdims or x.numel() > _FEW else _min(x)
        if axis != ():
            return x.amin(axis, True) if keepdims else _amin(x, axis)
    return _extreme(torch.amin, torch.argmin, x, axis, keepdims)


def selected(x: Tensor, ranks: list[int]) -> Tensor:
    """Return `order_statistics` of a few ranks, each by a selection that is far quicker than a sort."""
    top = x.shape[-1] - 1
    found = {top: _amax(x, -1)}
    for rank in sorted(set(ranks) - {top}):
        if rank - 1 not in found:
            is_middle = rank == top // 2
            found[rank] = (x.median(-1) if is_middle else x.kthvalue(rank + 1, -1))[0]
        else:  # the next is the same again, or the least of those above
            is_above = x > found[rank - 1].unsqueeze(-1)
            is_new = is_above.sum(-1) > top - rank
            found[rank] = _amin(x.where(is_above, math.inf), -1).where(is_new, found[rank - 1])
    return torch.stack([found[rank] for rank in ranks])


def searchsorted(x1: Tensor, x2: Any, /, *, side: str = "left", sorter: Tensor = None) -> Tensor:
    """Return where values would go in a sorted array."""
    dtype = x1.dtype
    if type(x2) is not TENSOR or x2.dtype is not dtype:
        x1, x2 = promoted((x1, x2))
        dtype = x1.dtype
    if dtype in _NEED_KEY:
        x1, x2 = _common_keys(x1, x2)
    if sorter is not None:
        x1 = x1.gather(-1, sorter.long())
    if not (x1.is_contiguous() and x2.is_contiguous()):  # or Torch warns
        x1, x2 = x1.contiguous(), x2.contiguous()
    count = x1.numel() if dtype.is_floating_point and x1.ndim == 1 else 0
    if not count or (count <= 32 and (table := few_values(x1)) and table[-1] == table[-1]):
        return _searchsorted(x1, x2) if side == "left" else _searchsorted(x1, x2, side=side)
    if can_read(x1) and can_read(x2):
        found = _searchsorted(x1, x2) if side == "left" else _searchsorted(x1, x2, side=side)
        # Once Torch's bisection meets a NaN, it goes on to the very end.
        if count not in (few_values(found) or [count]) or not math.isnan(x1[-1].item()):
            return found
        if dtype is not torch.bfloat16:  # NumPy's does not, and it reads the table in place
            return torch.from_numpy(np.asarray(x1.numpy(force=True).searchsorted(x2.numpy(force=True), side)))
    is_nan = x1.isnan()
    numbers = (~is_nan).sum()
    found = torch.searchsorted(x1.masked_fill(is_nan, math.inf), x2, side=side).minimum(numbers)
    return found if side == "left" else found.masked_fill(x2.isnan(), len(x1))


def isin(x1: Any, x2: Any, /, *, invert: bool = False) -> Tensor:
    """Return whether each element of `x1` occurs in `x2`."""
    x1, x2 = promoted((x1, x2))
    if x1.is_complex():
        return (torch.isin(*_common_keys(x1, x2)) & ~x1.isnan()) ^ invert
    if x1.dtype is BOOL:
        x1, x2 = _common_keys(x1, x2)
    return torch.isin(
        signed(x1.detach()).contiguous(), signed(x2.detach()).reshape(-1).contiguous(), invert=invert
    )
