"""Folding values into an array at indices that may repeat."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from .tensors import Tensor, can_read, check_writable, is_apart

_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "amax", "minimum": "amin"}
_DTYPES = (torch.float32, torch.float64, torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8)


def _from_the_front(indices: Tensor, length: int) -> Tensor:
    """Torch takes no negative index here, and would find a bad one only midway."""
    if not can_read(indices):
        return indices.where(indices >= 0, indices + length)
    low, high = map(int, indices.aminmax())
    if low < -length or high >= length:
        raise IndexError(
            f"index {high if high >= length else low} is out of bounds for a length of {length}."
        )
    return indices % length if low < 0 else indices


def combine_at(x: Tensor, indices: Sequence[Tensor], values: Tensor, how: str) -> Tensor | None:
    """Return the primitive's result, or None where Torch has no kernel for it."""
    if how not in _REDUCTIONS or not (x.dtype in _DTYPES or (how == "add" and x.is_complex())):
        return None
    count = len(indices)
    if not indices[0].numel() or (count > 1 and not x.is_contiguous()):
        return None
    check_writable(x)
    places = _from_the_front(indices[0] if is_apart(indices[0], x) else indices[0].clone(), x.shape[0])
    for i, length in zip(indices[1:], x.shape[1:], strict=False):
        places = places * length + _from_the_front(i, length)
    rows = x.flatten(0, count - 1)
    values = (values if is_apart(values, x) else values.clone()).expand(len(places), *rows.shape[1:])
    if how == "add":
        rows.index_add_(0, places, values)
    else:
        rows.scatter_reduce_(
            0, places.reshape(-1, *[1] * (rows.ndim - 1)).expand_as(values), values, _REDUCTIONS[how]
        )
    return x
