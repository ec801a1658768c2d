"""Where Torch's GPU kernels depart from its CPU's. Each correction also runs on a CPU, where it is tested."""

from __future__ import annotations

import math
import os
from typing import Any

import torch

from ..._rules.shapes import Axes, reduced_size
from ..base import Kernel
from .tensors import Tensor, fit, like

NOT_ON_MPS = (
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "matrix_norm",
    "matrix_rank",
    "pinv",
    "qr",
    "svd",
    "svdvals",
)
"""The primitives that lack a kernel on Apple's GPUs, for all or for some of their arguments."""


def with_positive_nans(x: Tensor) -> Tensor:
    """A radix sort goes by the bits, and so puts a NaN whose sign bit is set first."""
    return torch.where(x.isnan(), math.nan, x)


def divide(x: Tensor, divisor: float) -> Tensor:
    """CUDA multiplies by the reciprocal of a divisor that is on the host, so `49.0 / 49` is not 1."""
    return x.div(like(divisor, x))


def mean(x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    """Its mean multiplies by the reciprocal of the count, too."""
    return divide(x.sum(axis, keepdims), float(reduced_size(x.shape, axis)))


def fill_masked(x: Tensor, mask: Tensor, value: Any) -> None:
    """Assign one value through a mask. By an index, Torch would wait for the number of true elements."""
    mask = mask.reshape((*mask.shape, *[1] * (x.ndim - mask.ndim)))
    if isinstance(value, torch.Tensor):  # `masked_fill_` would read it on the host
        x.copy_(torch.where(mask, value.to(x.dtype), x))
    else:
        x.masked_fill_(mask.clone() if x.dtype is torch.bool else mask, fit(value, x.dtype))


def refusing_on_mps(name: str, function: Kernel) -> Kernel:
    """Say plainly what Torch either refuses in terms of its kernels, or computes through the host."""

    def call(x: Tensor, /, **options: Any) -> Any:
        is_lacking = {"qr": x.is_complex(), "matrix_norm": options.get("ord") in (2, -2, "nuc")}.get(
            name, True
        )
        if is_lacking and os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK") != "1":
            raise NotImplementedError(
                f"Torch cannot compute this {name}() on an Apple GPU. Move the matrix with "
                'x.to_device("torch:cpu"), or let Torch do so with PYTORCH_ENABLE_MPS_FALLBACK=1.'
            )
        return function(x, **options)

    return call
