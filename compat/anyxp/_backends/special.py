"""Special functions from a library's own, with formulas for those that it lacks or gets wrong.

Each formula feeds its unused branches harmless values, so that the library's own autograd gets no NaN.
"""

from __future__ import annotations

import math
from typing import Any

from .._rules.declaring import Kernel

_STIRLING_FROM = 12.0
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


class Formulas:
    """Every public method is the special function of its name, for arrays of one floating dtype."""

    def __init__(self, lib: Any, own: Any = None) -> None:
        self.lib, self.own = lib, own
        """A namespace with the standard's functions, and the library's module of special ones."""

    def kernel(self, name: str, prefer: tuple[str, ...] = ()) -> Kernel | None:
        """Return the library's function, or the formula where there is none or that is preferred."""
        own = None if name in prefer else getattr(self.own, name, None)
        return own or getattr(self, name, None)

    def expit(self, x: Any) -> Any:
        lib, is_negative = self.lib, x < 0
        small = lib.exp(lib.where(is_negative, x, -x))
        return lib.where(is_negative, small, 1.0) / (1 + small)

    def softplus(self, x: Any) -> Any:
        return self.lib.logaddexp(x, self.lib.zeros_like(x))

    def log_expit(self, x: Any) -> Any:
        return -self.softplus(-x)

    def logit(self, x: Any) -> Any:
        lib = self.lib
        return lib.where(x < 0.25, lib.log(x / (1 - x)), lib.log1p((2 * x - 1) / (1 - x)))

    def _times(self, logarithm: Kernel, edge: float, x: Any, y: Any) -> Any:
        lib = self.lib
        is_void = (x == 0) & ~lib.isnan(y) & (lib.isinf(y) | (lib.real(y) <= edge))
        return x * logarithm(lib.where(is_void, edge + 1, y)) + 0.0

    def xlogy(self, x: Any, y: Any) -> Any:
        return self._times(self.lib.log, 0.0, x, y)

    def xlog1py(self, x: Any, y: Any) -> Any:
        return self._times(self.lib.log1p, -1.0, x, y)

    def entr(self, x: Any) -> Any:
        lib = self.lib
        safe = lib.where(x <= 0, 1.0, x)
        return lib.where(x < 0, -math.inf, 0.0 - safe * lib.log(safe))

    def rel_entr(self, x: Any, y: Any) -> Any:
        lib, is_outside = self.lib, ((x <= 0) | (y <= 0)) & (x == x) & (y == y)
        a, b = lib.where(is_outside, 1.0, x), lib.where(is_outside, 1.0, y)
        is_near = (a > b / 2) & (a / 2 < b)
        near = lib.log1p(lib.where(is_near, a - b, 0.0) / b)
        inside = a * lib.where(is_near, near, lib.log(a) - lib.log(b))
        return lib.where(is_outside & ~((x == 0) & (y >= 0)), math.inf, inside)


class Composed(Formulas):
    """Also those that need some of the library's special functions."""

    def ndtr(self, x: Any) -> Any:
        return self.own.erfc(x * -math.sqrt(0.5)) / 2

    def gamma(self, x: Any) -> Any:
        lib, floor = self.lib, self.lib.floor(x)
        size = lib.exp(self.own.gammaln(x))
        value = lib.where(lib.signbit(x) & ((floor % 2 == 1) | (x == 0)), -size, size)
        return lib.where((x < 0) & (x == floor), math.nan, value)

    def polygamma(self, n: Any, x: Any) -> Any:
        lib, order = self.lib, self.lib.where(n == 0, 1.0, n)
        size = lib.exp(self.own.gammaln(order + 1)) * self._zeta(order + 1, x)
        value = lib.where(order % 2 == 1, size, -size)
        is_order = (n >= 0) & (n == lib.floor(n))
        return lib.where(n == 0, self.digamma(x), lib.where(is_order, value, math.nan))

    def _zeta(self, s: Any, x: Any) -> Any:
        return self.lib.where(x == math.inf, 0.0, self.own.zeta(s, x))

    def gammaln(self, x: Any) -> Any:
        return self.lib.where(x == -math.inf, x, self.own.gammaln(x))

    def digamma(self, x: Any) -> Any:
        return self.own.digamma(x)

    def betaln(self, a: Any, b: Any) -> Any:
        """Where one argument is large, two logarithms of gamma cancel. Their difference has a series."""
        lib, gammaln, is_first = self.lib, self.own.gammaln, a < b
        low, high = lib.where(is_first, a, b), lib.where(is_first, b, a)
        is_far = (high >= _STIRLING_FROM) & (low + high >= _STIRLING_FROM)
        step, base = lib.where(is_far, low, 1.0), lib.where(is_far, high, _STIRLING_FROM)
        far = step * (1 - lib.log(base)) - (base + step - 0.5) * lib.log1p(step / base)
        far = far + (_stirling_rest(base) - _stirling_rest(base + step))
        value = gammaln(low) + lib.where(is_far, far, gammaln(high) - gammaln(low + high))
        return lib.where((high == math.inf) & (low > 0) & (low < math.inf), -math.inf, value)

    def _incomplete(self, function: Kernel, at_zero: float, a: Any, x: Any) -> Any:
        lib = self.lib
        is_inside = (a > 0) & (x > 0) & (a < math.inf) & (x < math.inf)
        value = function(lib.where(is_inside, a, 1.0), lib.where(is_inside, x, 1.0))
        value = lib.where(is_inside, value, lib.where(a > x, at_zero, lib.full_like(value, 1 - at_zero)))
        return lib.where(is_inside | ((a >= 0) & (x >= 0) & (a != x)), value, math.nan)

    def gammainc(self, a: Any, x: Any) -> Any:
        return self._incomplete(self.own.gammainc, 0.0, a, x)

    def gammaincc(self, a: Any, x: Any) -> Any:
        return self._incomplete(self.own.gammaincc, 1.0, a, x)

    def _unscaled(self, scaled: Kernel, x: Any) -> Any:
        """By halves, because the exponential overflows before the function does."""
        half = self.lib.exp(abs(x) / 2)
        return half * scaled(x) * half

    def i0(self, x: Any) -> Any:
        return self._unscaled(self.own.i0e, x)

    def i1(self, x: Any) -> Any:
        return self._unscaled(self.own.i1e, x)


def _stirling_rest(x: Any) -> Any:
    total: Any = 0.0
    for coefficient in _STIRLING[::-1]:
        total = total / x / x + coefficient
    return total / x
