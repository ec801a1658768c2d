"""Torch's special functions, where they are SciPy's, and formulas in them where they are not."""

from __future__ import annotations

import array_api_compat.torch as compat
import torch

from ..._rules import dtypes as dt
from ..base import Kernel
from ..numpy.scientific import from_scipy
from ..special import Composed
from .tensors import Tensor, is_constant

_WRONG = ("ndtr", "logit", "polygamma", "gammainc", "gammaincc", "gammaln", "i0", "i1")
_ROUGH = ("ndtr", "gamma", "polygamma", "betaln", "gammainc", "gammaincc", "digamma", "log_ndtr")
"""In float32 these lose more than a few bits."""


class _Torch(Composed):
    def log_expit(self, x: Tensor) -> Tensor:
        return torch.nn.functional.logsigmoid(x)

    def softplus(self, x: Tensor) -> Tensor:
        return torch.nn.functional.softplus(x, threshold=40)

    def _precisely(self, name: str, a: Tensor, x: Tensor) -> Tensor:
        """Torch's own have 8 digits in places. On a CPU, SciPy's can read the same memory."""
        if all(t.is_cpu and is_constant(t) for t in (a, x)) and (special := from_scipy("special")):
            result = getattr(special, name)(a.numpy(force=True), x.numpy(force=True))
            return torch.as_tensor(result, device="cpu")
        return getattr(super(), name)(a, x)

    def gammainc(self, a: Tensor, x: Tensor) -> Tensor:
        return self._precisely("gammainc", a, x)

    def gammaincc(self, a: Tensor, x: Tensor) -> Tensor:
        return self._precisely("gammaincc", a, x)


_formulas = _Torch(compat, torch.special)


def kernel(name: str, dtype: dt.DType) -> Kernel | None:
    """Return a special function for tensors of one dtype."""
    function = _formulas.kernel(name, (name,) if dtype.kind == "c" else _WRONG)
    if function is None or dtype is not dt.float32 or name not in _ROUGH:
        return function
    return lambda *xs: function(*xs) if xs[0].is_mps else function(*[x.double() for x in xs]).float()
