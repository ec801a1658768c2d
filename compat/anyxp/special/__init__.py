"""Special functions, with SciPy's names and meanings.

Operands broadcast, integers give the default dtype, and half precision is computed in float32.
"""

from anyxp_devices import publish

from ._elementwise import (
    betaln,
    digamma,
    entr,
    erf,
    erfc,
    erfcx,
    erfinv,
    expit,
    gamma,
    gammainc,
    gammaincc,
    gammaln,
    i0,
    i0e,
    i1,
    i1e,
    log_expit,
    log_ndtr,
    logit,
    ndtr,
    ndtri,
    polygamma,
    rel_entr,
    softplus,
    xlog1py,
    xlogy,
)
from ._exponentials import log_softmax, logsumexp, softmax

__all__ = [
    "betaln", "digamma", "entr", "erf", "erfc", "erfcx", "erfinv", "expit", "gamma", "gammainc",
    "gammaincc", "gammaln", "i0", "i0e", "i1", "i1e", "log_expit", "log_ndtr", "log_softmax", "logit",
    "logsumexp", "ndtr", "ndtri", "polygamma", "rel_entr", "softmax", "softplus", "xlog1py", "xlogy",
]  # fmt: skip

publish(__name__, *map(globals().get, __all__))
