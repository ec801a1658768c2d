"""CuPy's special functions, where they are SciPy's, and formulas in them where they are not."""

from __future__ import annotations

import array_api_compat.cupy as compat
import cupyx.scipy.special

from ..._rules import dtypes as dt
from ..base import Kernel
from ..special import Composed

_WRONG = ("logit", "polygamma", "rel_entr", "betaln")


def kernel(name: str, dtype: dt.DType) -> Kernel | None:
    """Return a special function for arrays of one dtype."""
    function = Composed(compat, cupyx.scipy.special).kernel(name, (name,) if dtype.kind == "c" else _WRONG)
    if function is None or dtype is not dt.float32 or name not in ("polygamma", "betaln"):
        return function
    return lambda *operands: function(*[x.astype("float64") for x in operands]).astype("float32")
