"""uint16, uint32 and uint64, for which Torch has few kernels, through the signed view of their bits."""

from __future__ import annotations

from typing import Any

import torch

from ..base import Kernel
from .tensors import BOOL, TENSOR, Tensor

SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
_TOP_BIT = {dtype: torch.iinfo(signed).min for dtype, signed in SIGNED.items()}


def signed(x: Any) -> Any:
    """View a wide unsigned tensor as signed. Anything else passes through."""
    return x.view(SIGNED[x.dtype]) if isinstance(x, TENSOR) and x.dtype in SIGNED else x


def through_signed(function: Kernel) -> Kernel:
    """For a function whose signed kernel produces the same bits."""

    def kernel(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        if x.dtype not in SIGNED:
            return function(x, *args, **kwargs)
        return function(signed(x), *[signed(arg) for arg in args], **kwargs).view(x.dtype)

    return kernel


def to_ordered(x: Tensor) -> Tensor:
    """Return signed integers in the same order."""
    return signed(x) ^ _TOP_BIT[x.dtype]


def from_ordered(x: Tensor, dtype: Any) -> Tensor:
    """Undo `to_ordered`."""
    return (x ^ _TOP_BIT[dtype]).view(dtype)


def through_order(function: Kernel) -> Kernel:
    """For a comparison, or a function that returns one of its operands."""

    def kernel(x1: Tensor, x2: Tensor, /) -> Tensor:
        result = function(to_ordered(x1), to_ordered(x2))
        return result if result.dtype is BOOL else from_ordered(result, x1.dtype)

    return kernel


def _halved(x: Tensor) -> Tensor:
    return (signed(x) >> 1) & ~_TOP_BIT[x.dtype]


def right_shift(x1: Tensor, x2: Tensor, /) -> Tensor:
    """Shift zeros in: after the first step the signed value is no longer negative."""
    count = signed(x2)
    return torch.where(count == 0, signed(x1), _halved(x1) >> (count - 1)).view(x1.dtype)


def floor_divide(x1: Tensor, x2: Tensor, /) -> Tensor:
    """Divide the halved value, double the quotient, and correct it by one."""
    a, b = signed(x1), signed(x2)
    quotient = torch.where(b > 0, _halved(x1) // b.clamp(min=1), 0) << 1
    rest = (a - quotient * b).view(x1.dtype)
    return (quotient + ((to_ordered(rest) >= to_ordered(x2)) & (b != 0))).view(x1.dtype)


def remainder(x1: Tensor, x2: Tensor, /) -> Tensor:
    a, b = signed(x1), signed(x2)
    return ((a - signed(floor_divide(x1, x2)) * b) * (b != 0)).view(x1.dtype)


def power(x1: Tensor, x2: Tensor, /) -> Tensor:
    """With w bits, odd bases repeat every 2**(w-2) steps and even ones are 0 by then.

    So the exponent's top bit, which would look like a sign, can give way to the next one.
    """
    exponent, top = signed(x2), _TOP_BIT[x2.dtype]
    exponent = torch.where(exponent < 0, (exponent & ~top) | (-top >> 1), exponent)
    return torch.pow(signed(x1), exponent).view(x1.dtype)
