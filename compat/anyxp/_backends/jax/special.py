"""JAX's special functions, where they are SciPy's, and formulas in them where they are not."""

from __future__ import annotations

import functools
import math

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import jax.scipy.special

from anyxp_devices import release

from ..._rules import dtypes as dt
from ..base import Kernel, Native
from ..special import Composed

_WRONG = tuple(
    """betaln digamma erfcx erfinv gamma gammainc gammaincc gammaln i0 i1 log_ndtr logit ndtr polygamma
    rel_entr""".split()
)
if release(jax.__version__) < (0, 10):  # JAX 0.8 gives 0 for a NaN beside a zero
    _WRONG += ("xlog1py", "xlogy")
_ROUGH = "betaln digamma erfcx gamma gammainc gammaincc gammaln log_ndtr ndtr polygamma".split()
"""In float32 these lose more than a few bits."""
_MOST_HALVINGS = 128


class _Jax(Composed):
    def erfcx(self, x: Native) -> Native:
        """Beyond the reach of `erfc`, the asymptotic series has every digit."""
        is_far = x > (25 if x.dtype == jnp.float64 else 8)
        near, far = jnp.where(is_far, 0, x), jnp.where(is_far, x, 25)
        total = jnp.ones_like(x)
        for odd in range(13, 0, -2):
            total = 1 - total * (odd / 2 / far / far)
        return jnp.where(is_far, total / far / math.sqrt(math.pi), jnp.exp(near * near) * self.own.erfc(near))

    def log_ndtr(self, x: Native) -> Native:
        is_low, scale = x < 0, -math.sqrt(0.5)
        low, high = jnp.where(is_low, x, 0) * scale, jnp.where(is_low, 0, x)
        return jnp.where(is_low, jnp.log(self.erfcx(low) / 2) - low * low, jnp.log1p(-self.ndtr(-high)))

    def erfinv(self, x: Native) -> Native:
        """JAX's own loses digits near 1 and -1."""
        is_tail = abs(x) > 0.9
        tail = self.own.ndtri((1 - abs(jnp.where(is_tail, x, 0.9))) / 2) * -math.sqrt(0.5)
        return jnp.where(is_tail, jnp.sign(x) * tail, self.own.erfinv(jnp.where(is_tail, 0, x)))

    def _zeta(self, s: Native, x: Native) -> Native:
        """JAX's own is for a positive `x`. The terms before those are two more such series."""
        zeta, part = super()._zeta, x - jnp.floor(x)

        def reflected() -> Native:
            near, far = jnp.where(part > 0, part, 0.5), jnp.where(x < 0, 1 - x, 1)
            total = zeta(s, near) + (1 - 2 * (s % 2)) * (zeta(s, 1 - near) - zeta(s, far))
            return jnp.where(x <= 0, jnp.where(part > 0, total, math.inf), zeta(s, jnp.where(x <= 0, 1, x)))

        return jax.lax.cond(jnp.any(x <= 0), reflected, lambda: zeta(s, x))

    def digamma(self, x: Native) -> Native:
        return jnp.where(x == 0, -1 / x, self.own.digamma(x))


@functools.cache
def kernel(name: str, dtype: dt.DType) -> Kernel | None:
    """Return a compiled special function for arrays of one dtype."""
    function = _Jax(jnp, jax.scipy.special).kernel(name, (name,) if dtype.kind == "c" else _WRONG)
    if function is None:
        return None

    def call(*operands: Native) -> Native:
        if dtype is dt.float32 and name in _ROUGH and jax.config.jax_enable_x64:
            return function(*[x.astype("float64") for x in operands]).astype("float32")
        return function(*operands)

    compiled: Kernel = jax.jit(call)
    return compiled


def _expm(a: Native) -> Native:
    """JAX's own halves a matrix once too seldom, which costs half the digits, and gives up after 16 times."""
    norms = jnp.max(jnp.sum(abs(jax.lax.stop_gradient(a)), -2, keepdims=True), -1, keepdims=True)
    halvings = jnp.ceil(jnp.log2(jnp.maximum(norms / 3.9, 1)))

    def squared(x: Native, done: Native) -> tuple[Native, None]:
        def once() -> Native:
            return jnp.where(halvings > done, jnp.matmul(x, x, precision="highest"), x)

        return jax.lax.cond(jnp.any(halvings > done), once, lambda: x), None

    start = jax.scipy.linalg.expm(a / 2.0**halvings, max_squarings=0)
    result = jax.lax.scan(squared, start, jnp.arange(_MOST_HALVINGS))[0]
    return jnp.where(halvings <= _MOST_HALVINGS, result, math.nan)


expm: Kernel = jax.jit(_expm)


def _places(rows: Native, k: int, is_largest: bool) -> Native:
    """JAX's own tells zeros and NaNs apart by their signs."""
    if rows.dtype.kind != "f":
        return jax.lax.top_k(rows if is_largest else ~rows, k)[1].astype(int)
    keys = jnp.where(rows == 0, 0, rows if is_largest else -rows)
    keys = jnp.where(jnp.isnan(rows), math.nan if is_largest else -math.nan, keys)
    return jax.lax.top_k(keys, k)[1].astype(int)


_top_places = jax.jit(_places, static_argnums=(1, 2))


def _of_real(function: Kernel) -> Kernel:
    compiled = jax.jit(function, static_argnums=1)
    return lambda x, axes: compiled(x, axes) if x.dtype.kind == "f" else NotImplemented


def _logsumexp(x: Native, axes: tuple[int, ...], keepdims: bool) -> Native:
    return jax.nn.logsumexp(x, axes, keepdims=keepdims)


SUBSTITUTES: dict[str, Kernel] = {
    "log_softmax": _of_real(jax.nn.log_softmax),
    "logsumexp": jax.jit(_logsumexp, static_argnums=(1, 2)),
    "softmax": _of_real(jax.nn.softmax),
    "top_places": lambda x, *args: _top_places(x, *args) if x.dtype.kind in "iuf" else NotImplemented,
}
