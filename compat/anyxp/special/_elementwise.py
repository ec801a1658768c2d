"""The special functions that work element by element."""

from __future__ import annotations

from .._core.array import Array, ArrayLike
from .._core.calls import binary, unary
from .._rules.declaring import PRIMITIVES
from .._rules.primitives import Primitives
from .._standard.outputs import with_options

_APPLY = {
    name: (unary if row.arity == 1 else binary)(getattr(Primitives, name), optioned=with_options)
    for name, row in PRIMITIVES.items()
    if row.is_special
}


def betaln(a: ArrayLike, b: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the logarithm of the absolute value of the beta function of `a` and `b`.

    >>> round(xp.special.betaln(2.0, 3.0), 4)
    -2.4849
    """
    return _APPLY["betaln"](a, b, out)


def digamma(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the derivative of `gammaln` at `x`.

    >>> round(xp.special.digamma(1.0), 4)
    -0.5772
    """
    return _APPLY["digamma"](x, out)


def entr(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `-x * log(x)`: 0 at 0, and -inf below it.

    >>> round(xp.special.entr(0.5), 4)
    0.3466
    """
    return _APPLY["entr"](x, out)


def erf(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the error function of `x`.

    >>> round(xp.special.erf(0.5), 4)
    0.5205
    """
    return _APPLY["erf"](x, out)


def erfc(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `1 - erf(x)`, without losing the upper tail.

    >>> round(xp.special.erfc(0.5), 4)
    0.4795
    """
    return _APPLY["erfc"](x, out)


def erfcx(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `exp(x**2) * erfc(x)`, without overflow for large `x`.

    >>> round(xp.special.erfcx(100.0), 4)
    0.0056
    """
    return _APPLY["erfcx"](x, out)


def erfinv(y: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the inverse of `erf`, for `y` from -1 to 1.

    >>> round(xp.special.erfinv(0.5), 4)
    0.4769
    """
    return _APPLY["erfinv"](y, out)


def expit(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the logistic function, `1 / (1 + exp(-x))`.

    >>> round(xp.special.expit(0.0), 4)
    0.5
    """
    return _APPLY["expit"](x, out)


def gamma(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the gamma function of `x`, which is NaN at a negative integer.

    >>> round(xp.special.gamma(5.0), 4)
    24.0
    """
    return _APPLY["gamma"](x, out)


def gammainc(a: ArrayLike, x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the regularized lower incomplete gamma function of shape `a`, from 0 to `x`.

    >>> round(xp.special.gammainc(2.0, 1.0), 4)
    0.2642
    """
    return _APPLY["gammainc"](a, x, out)


def gammaincc(a: ArrayLike, x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `1 - gammainc(a, x)`, without losing the upper tail.

    >>> round(xp.special.gammaincc(2.0, 1.0), 4)
    0.7358
    """
    return _APPLY["gammaincc"](a, x, out)


def gammaln(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `log(abs(gamma(x)))`, without overflow.

    >>> round(xp.special.gammaln(200.0), 4)
    857.9337
    """
    return _APPLY["gammaln"](x, out)


def i0(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the modified Bessel function of the first kind and order 0 at `x`.

    >>> round(xp.special.i0(1.0), 4)
    1.2661
    """
    return _APPLY["i0"](x, out)


def i0e(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `exp(-abs(x)) * i0(x)`, without overflow.

    >>> round(xp.special.i0e(1000.0), 4)
    0.0126
    """
    return _APPLY["i0e"](x, out)


def i1(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the modified Bessel function of the first kind and order 1 at `x`.

    >>> round(xp.special.i1(1.0), 4)
    0.5652
    """
    return _APPLY["i1"](x, out)


def i1e(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `exp(-abs(x)) * i1(x)`, without overflow.

    >>> round(xp.special.i1e(1000.0), 4)
    0.0126
    """
    return _APPLY["i1e"](x, out)


def log_expit(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `log(expit(x))`, without losing either tail.

    >>> round(xp.special.log_expit(-800.0), 4)
    -800.0
    """
    return _APPLY["log_expit"](x, out)


def log_ndtr(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `log(ndtr(x))`, without losing either tail.

    >>> round(xp.special.log_ndtr(-40.0), 4)
    -804.6084
    """
    return _APPLY["log_ndtr"](x, out)


def logit(p: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `log(p / (1 - p))`, the inverse of `expit`, for `p` from 0 to 1.

    >>> round(xp.special.logit(0.75), 4)
    1.0986
    """
    return _APPLY["logit"](p, out)


def ndtr(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the probability that a standard normal variable is below `x`.

    >>> round(xp.special.ndtr(1.96), 4)
    0.975
    """
    return _APPLY["ndtr"](x, out)


def ndtri(p: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the inverse of `ndtr`, for `p` from 0 to 1.

    >>> round(xp.special.ndtri(0.975), 4)
    1.96
    """
    return _APPLY["ndtri"](p, out)


def polygamma(n: ArrayLike, x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return the derivative of `digamma` at `x`, of a whole order `n` from 0 up.

    >>> round(xp.special.polygamma(1, 1.0), 4)
    1.6449
    """
    return _APPLY["polygamma"](n, x, out)


def rel_entr(x: ArrayLike, y: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `x * log(x / y)` for positive `x` and `y`, 0 where `x` is 0 and `y` not negative, else inf.

    >>> round(xp.special.rel_entr(0.5, 0.25), 4)
    0.3466
    """
    return _APPLY["rel_entr"](x, y, out)


def softplus(x: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `log(1 + exp(x))`, without overflow.

    >>> round(xp.special.softplus(800.0), 4)
    800.0
    """
    return _APPLY["softplus"](x, out)


def xlog1py(x: ArrayLike, y: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `x * log1p(y)`, which is 0 where `x` is 0 unless `y` is NaN.

    >>> round(xp.special.xlog1py(0.0, -1.0), 4)
    0.0
    """
    return _APPLY["xlog1py"](x, y, out)


def xlogy(x: ArrayLike, y: ArrayLike, /, out: ArrayLike | None = None) -> Array:
    """Return `x * log(y)`, which is 0 where `x` is 0 unless `y` is NaN.

    >>> round(xp.special.xlogy(0.0, 0.0), 4)
    0.0
    """
    return _APPLY["xlogy"](x, y, out)
