"""Torch's special functions, where they are SciPy's, and formulas in them where they are not."""

from __future__ import annotations

from functools import partial
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ..._rules import dtypes as dt
from ..base import Kernel
from ..numpy.scientific import from_scipy
from ..special import Composed
from .tensors import Tensor, is_constant

_WRONG = ("ndtr", "logit", "polygamma", "gammainc", "gammaincc", "gammaln", "i0", "i1")
_BY_SCIPY = ("betaln", "gamma", "gammainc", "gammaincc", "logit", "rel_entr")
"""Torch's own lose digits, or a formula in them takes several times SciPy's time and memory."""
_ROUGH = ("ndtr", "gamma", "polygamma", "betaln", "gammainc", "gammaincc", "digamma", "log_ndtr")
"""In float32 these lose more than a few bits."""
_WITHOUT_MKL = () if torch.backends.mkl.is_available() else ("erf", "erfinv")
"""A build without MKL, as for Arm, approximates `erf` roughly near 0, and `erfinv` near 1 and -1."""


class _Torch(Composed):
    def log_expit(self, x: Tensor) -> Tensor:
        return torch.nn.functional.logsigmoid(x)

    def softplus(self, x: Tensor) -> Tensor:
        return torch.nn.functional.softplus(x, threshold=40)


def _gammaincc(special: Any, a: Any, x: Any) -> Any:
    """SciPy's own is thirty times slower than the complement, which loses no digit unless it is small."""
    a, x = np.broadcast_arrays(a, x)
    result = np.asarray(1 - special.gammainc(a, x))
    is_small = ~(result > 0.02)
    result[is_small] = special.gammaincc(a[is_small], x[is_small])
    return result


def _by_scipy(name: str, function: Kernel) -> Kernel:
    def call(*xs: Tensor) -> Any:
        if not (all(map(is_readable, xs)) and (special := from_scipy("special"))):
            return function(*xs)
        own = partial(_gammaincc, special) if name == "gammaincc" else getattr(special, name)
        return torch.as_tensor(own(*[x.numpy(force=True) for x in xs]), device="cpu")

    return call


def for_scipy(x: Any, by_numpy: bool) -> Any:
    """Return an operand of a function that anyxp lacks. Torch's own would make float32 of integers."""
    if not isinstance(x, torch.Tensor):
        return x
    if by_numpy:
        return x.numpy(force=True)
    return x if x.is_floating_point() or x.is_complex() or x.is_mps else x.double()


def is_readable(x: Any) -> bool:
    """Return whether SciPy's own kernels can read an operand, and nothing follows it."""
    return not isinstance(x, torch.Tensor) or (x.is_cpu and x.dtype is not torch.bfloat16 and is_constant(x))


_formulas = _Torch(compat, torch.special)


def kernel(name: str, dtype: dt.DType) -> Kernel | None:
    """Return a special function for tensors of one dtype."""
    function = _formulas.kernel(name, (name,) if dtype.kind == "c" else _WRONG)
    function = _by_scipy(name, function) if function and name in _BY_SCIPY + _WITHOUT_MKL else function
    if function is None or dtype is not dt.float32 or name not in _ROUGH + _WITHOUT_MKL:
        return function
    return lambda *xs: function(*xs) if xs[0].is_mps else function(*[x.double() for x in xs]).float()
