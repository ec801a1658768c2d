"""CuPy's special functions, where they are SciPy's, and formulas in them where they are not."""

from __future__ import annotations

import math

import array_api_compat.cupy as compat
import cupyx.scipy.special

from ..._rules import dtypes as dt
from ..base import Kernel, Native
from ..special import Composed

_ROUGH = ("betaln", "i0", "i0e", "i1", "i1e", "polygamma")
"""In float32 these lose more than a few bits, or overflow on the way."""
_WRONG = (*_ROUGH, "gammainc", "gammaincc", "logit", "rel_entr", "xlog1py")
_FAR = 700.0


class _Cupy(Composed):
    def _scaled(self, own: Kernel, order: int, x: Native) -> Native:
        """CuPy scales a function that has overflowed. That far out, the asymptotic series has every digit."""
        size, total = compat.maximum(abs(x), _FAR), 1.0
        for k in range(5, 0, -1):
            total = 1 + total * (((2 * k - 1) ** 2 - 4 * order) / (8 * k)) / size
        far = total / compat.sqrt(size) / math.sqrt(2 * math.pi)
        return compat.where(abs(x) > _FAR, compat.copysign(far, x) if order else far, own(x))

    def i0e(self, x: Native) -> Native:
        return self._scaled(self.own.i0e, 0, x)

    def i1e(self, x: Native) -> Native:
        return self._scaled(self.own.i1e, 1, x)

    def i0(self, x: Native) -> Native:
        return compat.where(compat.isinf(x), math.nan, self.own.i0(x))

    def i1(self, x: Native) -> Native:
        return compat.where(compat.isinf(x), math.nan, self.own.i1(x))


def kernel(name: str, dtype: dt.DType) -> Kernel | None:
    """Return a special function for arrays of one dtype."""
    function = _Cupy(compat, cupyx.scipy.special).kernel(name, (name,) if dtype.kind == "c" else _WRONG)
    if function is None or dtype is not dt.float32 or name not in _ROUGH:
        return function
    return lambda *operands: function(*[x.astype("float64") for x in operands]).astype("float32")
