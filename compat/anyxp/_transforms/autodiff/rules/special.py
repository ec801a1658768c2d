"""The gradients of special functions."""

from __future__ import annotations

import math
from typing import NoReturn

from .... import _standard as xp
from .... import special as sp
from ...._core.array import Array
from .elementwise import scales
from .table import expansion, nonzero

_OF_ERF, _OF_NORMAL = 2 / math.sqrt(math.pi), 1 / math.sqrt(2 * math.pi)


def _refused(what: str) -> NoReturn:
    raise NotImplementedError(f"{what} has no gradient. Pass xp.stop_gradient of it.")


@expansion
def _foreign(*args: object, **options: object) -> NoReturn:
    raise NotImplementedError(
        "a function of SciPy's that anyxp.special lacks has no gradient. Give it one with xp.custom_vjp, "
        "or pass it xp.stop_gradient(x)."
    )


def _density(a: Array, x: Array) -> Array:
    """At 0 the logarithm would lose the slopes of the power."""
    rest = -x - sp.gammaln(a)
    return xp.where(x == 0, x ** (a - 1) * xp.exp(rest), xp.exp(sp.xlogy(a - 1, x) + rest))


def _ratio(top: Array, bottom: Array) -> Array:
    return top / xp.where((top == 0) & (bottom == 0), 1, bottom)


def _over_x(value: Array, x: Array, is_scaled: bool) -> Array:
    """Return `i1(x) / x`, or the same of `i1e`. Near 0, where its derivatives cancel, it is a series."""
    is_near = abs(x) < 1
    quarter, series = xp.square(xp.where(is_near, x, 0)) / 4, xp.ones_like(x)
    for k in range(10, 0, -1):
        series = 1 + series * quarter / (k * (k + 1))
    series = series * xp.exp(-abs(x)) if is_scaled else series
    return xp.where(is_near, series / 2, value / nonzero(x))


def _erfcx(g: Array, x: Array, out: Array) -> Array:
    """For a large `x` the two terms cancel, so there it is the asymptotic series of their difference."""
    is_far = x > 12
    step, series = 0.5 / xp.square(xp.where(is_far, x, 12)), xp.ones_like(x)
    for k in range(14, 0, -1):
        series = 1 - (2 * k + 1) * step * series
    return g * xp.where(is_far, -_OF_ERF * step * series, 2 * x * out - _OF_ERF)


def _log_ndtr(g: Array, x: Array, out: Array) -> Array:
    low = 2 * _OF_NORMAL / sp.erfcx(xp.clip(x, max=0) * -math.sqrt(0.5))
    return g * xp.where(x < 0, low, xp.exp(-x * x / 2 - out) * _OF_NORMAL)


scales("erf", lambda g, x: g * _OF_ERF * xp.exp(-x * x))
scales("erfc", lambda g, x: g * -_OF_ERF * xp.exp(-x * x))
scales("erfcx", _erfcx)
scales("erfinv", lambda g, out: g / _OF_ERF * xp.exp(out * out))
scales("ndtr", lambda g, x: g * _OF_NORMAL * xp.exp(-x * x / 2))
scales("log_ndtr", _log_ndtr)
scales("ndtri", lambda g, out: g / _OF_NORMAL * xp.exp(out * out / 2))
scales("expit", lambda g, x, out: g * (out * sp.expit(-x)))
scales("log_expit", lambda g, x: g * sp.expit(-x))
scales("softplus", lambda g, x: g * sp.expit(x))
scales("logit", lambda g, x: g / (x * (1 - x)))
scales("entr", lambda g, x: -g * (1 + xp.log(x)))
scales("rel_entr", lambda g, x, y: g * (1 + xp.log(x / y)), lambda g, x, y: -g * _ratio(x, y))
scales(
    "xlogy", lambda g, x, y: g * xp.log(xp.where((x == 0) & (y == 0), 1, y)), lambda g, x, y: g * _ratio(x, y)
)
scales(
    "xlog1py",
    lambda g, x, y: g * xp.log1p(xp.where((x == 0) & (y == -1), 0, y)),
    lambda g, x, y: g * _ratio(x, 1 + y),
)
scales("gamma", lambda g, x, out: g * out * sp.digamma(x))
scales("gammaln", lambda g, x: g * sp.digamma(x))
scales("digamma", lambda g, x: g * sp.polygamma(1, x))
scales(
    "polygamma", lambda g: _refused("the order of polygamma()"), lambda g, x, y: g * sp.polygamma(x + 1, y)
)
scales(
    "betaln",
    lambda g, x, y: g * (sp.digamma(x) - sp.digamma(x + y)),
    lambda g, x, y: g * (sp.digamma(y) - sp.digamma(x + y)),
)
scales("gammainc", lambda g: _refused("the shape a of gammainc()"), lambda g, x, y: g * _density(x, y))
scales("gammaincc", lambda g: _refused("the shape a of gammaincc()"), lambda g, x, y: -g * _density(x, y))
scales("i0", lambda g, x: g * sp.i1(x))
scales("i1", lambda g, x, out: g * (sp.i0(x) - _over_x(out, x, False)))
scales("i0e", lambda g, x, out: g * (sp.i1e(x) - xp.sign(x) * out))
scales("i1e", lambda g, x, out: g * (sp.i0e(x) - _over_x(out, x, True) - xp.sign(x) * out))
