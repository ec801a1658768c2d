"""Where Torch's GPU kernels depart from its CPU's. Each correction also runs on a CPU, where it is tested."""

from __future__ import annotations

import math
import os
import re
from typing import Any

import torch

from ..._rules.shapes import Axes, reduced_size
from ..._rules.unsupported import is_unsupported, unsupported
from ..base import Kernel
from .tensors import RELEASE, Tensor, fit, like

BY_SVD = () if RELEASE >= (2, 14) else ("matrix_norm", "matrix_rank", "pinv", "svd", "svdvals")
"""Before 2.14, Torch computes these through the host for Apple's GPUs, where it refuses all else it lacks."""
_REFUSAL = re.compile(
    r"not (currently |yet )?(implemented|support|have support)|n't support|only support", re.I
)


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


def is_refusal_of_mps(error: Exception) -> bool:
    """Return whether Torch says that Apple's GPUs lack a kernel, or lack it for a dtype."""
    text = str(error)
    return isinstance(error, RuntimeError | TypeError) and "MPS" in text and bool(_REFUSAL.search(text))


def lacking_on_mps(error: Exception) -> Exception:
    """Return Torch's refusal in plain words, with the signal on which `anyxp.numpy` falls back."""
    if is_unsupported(error):
        return error
    operator = re.search(r"'aten::_?(\w+)", text := str(error))
    return _lacking(operator[1] if operator else f"this ({text.partition('. ')[0].rstrip('.')})")


def _lacking(what: str) -> Exception:
    return unsupported(
        f"Torch {torch.__version__} cannot compute {what} on an Apple GPU. Move the arrays with "
        'x.to_device("torch:cpu"), or try a newer Torch. With PYTORCH_ENABLE_MPS_FALLBACK=1, Torch itself '
        "computes a function that it lacks on the host.",
        NotImplementedError,
    )


def without_the_host(name: str, function: Kernel) -> Kernel:
    """Refuse one of `BY_SVD`, unless the user has allowed Torch to use the host."""

    def call(x: Tensor, /, **options: Any) -> Any:
        needs_svd = name != "matrix_norm" or options.get("ord") in (2, -2, "nuc")
        if needs_svd and os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK") != "1":
            raise _lacking(name)
        return function(x, **options)

    return call


def declining(substitute: Kernel) -> Kernel:
    """Leave the work to the composite where Apple's GPUs lack Torch's own function."""

    def call(*args: Any) -> Any:
        try:
            return substitute(*args)
        except Exception as error:
            if not is_refusal_of_mps(error):
                raise
        return NotImplemented

    return call
