"""What `Generator` and `RandomState` share. NumPy draws, and the numbers go to the device in one piece."""

from __future__ import annotations

import builtins
import functools
import math
from operator import index
from typing import Any

import numpy as np

from anyxp_devices import Device, get_default_device

from .._core.adoption import adopt
from .._core.array import Array, ArrayLike
from .._core.context import Context
from .._core.draws import repeatable, will_draw
from .._core.moves import check_detached, upload
from .._core.operands import finish, gather
from .._core.placement import context_for
from .._core.python_data import NUMBER_CLASSES
from .._core.reading import read_values
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.shapes import Shape, as_shape, one_axis
from .._standard.indexing import take
from .._standard.outputs import deliver

_PRECISIONS = {dt.float32: (24, -149), dt.float16: (11, -24), dt.bfloat16: (8, -133)}
"""The binary digits of each narrow dtype, and the exponent of its least number."""


def floating_dtype(dtype: DTypeLike, ctx: Context) -> DType:
    """Return the dtype of random floats for a `dtype=` argument."""
    wanted = ctx.defaults.floating() if dtype is None else as_dtype(dtype)
    if wanted.kind != "f":
        raise TypeError(f"random floats need a real floating dtype, not {wanted}.")
    return wanted


def uploaded(values: Any, dtype: DType, ctx: Context) -> Array:
    """Round on the host, so that every device gets the same bits."""
    will_draw()
    host = np.asarray(values).astype(dt.NUMPY.get(dtype, np.float32), copy=False)
    return finish(upload(host, ctx)._native, ctx, dtype)


def greatest_draw(low: float, high: float, dtype: DType) -> float:
    """Return the greatest number of a dtype under `high`. A cast would round a draw above it up to `high`."""
    if dtype not in _PRECISIONS:
        return math.inf
    digits, least = _PRECISIONS[dtype]
    under = math.nextafter(high, -math.inf)
    step = math.ldexp(1.0, max(math.frexp(under)[1] - digits, least))
    return max(math.floor(under / step) * step, low)


def as_seed(seed: Any) -> Any:
    """Return a seed as NumPy takes it, also if it was drawn from another generator."""
    return seed.tolist() if type(seed) is Array else seed


def _is_array(x: Any) -> bool:
    return type(x) is Array or (hasattr(x, "shape") and not isinstance(x, (np.ndarray, np.generic)))


def on_host(name: str, x: Any) -> Any:
    """Return a parameter as NumPy takes it."""
    if isinstance(x, (list, tuple)):
        return [on_host(name, part) for part in x]
    array = x if type(x) is Array else adopt(x) if _is_array(x) else None
    if array is None:
        return x
    check_detached(array, f"{name}()")
    return read_values(array)


def _sampled(
    name: str, parameters: Any, shape: Shape | None, options: Any, wanted: DType, ctx: Context, host: Any
) -> Array:
    values = np.asarray(getattr(host, name)(*on_host(name, parameters), size=shape, **options))
    if values.dtype.kind != "f":
        wanted = as_dtype(values.dtype) if "dtype" in options else ctx.defaults.integer
        if values.size and values.dtype.itemsize > wanted.itemsize:
            for extreme in (values.min(), values.max()):
                dt.check_range(int(extreme), wanted)
    elif name in ("random", "uniform") and all(isinstance(end, NUMBER_CLASSES) for end in parameters):
        low, high = map(float, parameters or (0, 1))
        values = np.minimum(values, greatest_draw(low, high, wanted))
    return uploaded(values, wanted, ctx)


class Distributions:
    """A parameter that is an array decides the device, and is read on the host."""

    _host: Any
    _device: Device | None

    @property
    def device(self) -> Device:
        """Where the arrays go: the generator's own device, or else the default one."""
        return self._device or get_default_device()

    def _gather(self, name: str, *parameters: Any) -> tuple[list[Any], Context]:
        """Return parameters as `Array`s or scalars, and the device of the result."""
        return gather(
            name, parameters, optional=True, home=None if self._device is None else context_for(self._device)
        )

    def _sample(
        self, name: str, *parameters: Any, size: Shape | None, floats: DTypeLike = None, **options: Any
    ) -> Array:
        _, ctx = self._gather(name, *filter(_is_array, parameters))
        wanted, shape = floating_dtype(floats, ctx), None if size is None else as_shape(size)
        ctx.native_dtype(wanted)
        draw = functools.partial(_sampled, name, parameters, shape, options, wanted, ctx)
        are_numbers = all(isinstance(x, NUMBER_CLASSES) for x in parameters)
        return repeatable(self._host, draw) if are_numbers else draw(self._host)

    def _population(self, name: str, a: Any, axis: int, p: Any = None) -> tuple[Array | None, int, Context]:
        """Return the array to pick from, or None for a range, with its length and the device."""
        (a, _), ctx = self._gather(name, a, p if type(p) is Array else None)
        if type(a) is Array and a.ndim:
            return a, a.shape[one_axis(axis, a.ndim)], ctx
        return None, as_shape(index(a))[0], ctx

    def _order(self, count: int, ctx: Context) -> Array:
        return uploaded(self._host.permutation(count), ctx.defaults.integer, ctx)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """Return an array shuffled along an axis, or for an integer the shuffled range."""
        array, count, ctx = self._population("permutation", x, axis)
        order = self._order(count, ctx)
        return order if array is None else take(array, order, axis=axis)

    def _shuffle(self, x: Any, axis: int) -> None:
        array = x if type(x) is Array else adopt(x)
        if array is None:
            will_draw()
            self._host.shuffle(x)
        elif not array.ndim:
            raise TypeError("shuffle() needs an array with an axis, not a 0-d one.")
        else:
            order = self._order(array.shape[one_axis(axis, array.ndim)], array._ctx)
            deliver("shuffle", take(array, order, axis), x)

    def bytes(self, length: int) -> builtins.bytes:
        """Return random bytes."""
        return self._host.bytes(length)  # type: ignore[no-any-return]

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Shape | None = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        **options: str,
    ) -> Array:
        """Return normal vectors with a mean and a covariance matrix, along a new last axis."""
        return self._sample(
            "multivariate_normal", mean, cov, size=size, check_valid=check_valid, tol=tol, **options
        )

    def beta(self, a: ArrayLike, b: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the beta distribution."""
        return self._sample("beta", a, b, size=size)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the number of successes in `n` trials."""
        return self._sample("binomial", n, p, size=size)

    def chisquare(self, df: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the chi-squared distribution."""
        return self._sample("chisquare", df, size=size)

    def dirichlet(self, alpha: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of Dirichlet's distribution, along a new last axis."""
        return self._sample("dirichlet", alpha, size=size)

    def exponential(self, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of the exponential distribution of mean `scale`."""
        return self._sample("exponential", scale, size=size)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the F distribution."""
        return self._sample("f", dfnum, dfden, size=size)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of the gamma distribution."""
        return self._sample("gamma", shape, scale, size=size)

    def geometric(self, p: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the number of trials up to the first success."""
        return self._sample("geometric", p, size=size)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of Gumbel's distribution."""
        return self._sample("gumbel", loc, scale, size=size)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Shape | None = None
    ) -> Array:
        """Return samples of the number of good items among `nsample` that are drawn without replacement."""
        return self._sample("hypergeometric", ngood, nbad, nsample, size=size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of Laplace's distribution."""
        return self._sample("laplace", loc, scale, size=size)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of the logistic distribution."""
        return self._sample("logistic", loc, scale, size=size)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of a distribution whose logarithm is normal."""
        return self._sample("lognormal", mean, sigma, size=size)

    def logseries(self, p: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the logarithmic series distribution."""
        return self._sample("logseries", p, size=size)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of how often each outcome occurs in `n` trials, along a new last axis."""
        return self._sample("multinomial", n, pvals, size=size)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the number of failures before `n` successes."""
        return self._sample("negative_binomial", n, p, size=size)

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the noncentral chi-squared distribution."""
        return self._sample("noncentral_chisquare", df, nonc, size=size)

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Shape | None = None
    ) -> Array:
        """Return samples of the noncentral F distribution."""
        return self._sample("noncentral_f", dfnum, dfden, nonc, size=size)

    def pareto(self, a: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of Lomax's distribution, which is Pareto's moved to start at 0."""
        return self._sample("pareto", a, size=size)

    def poisson(self, lam: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of Poisson's distribution."""
        return self._sample("poisson", lam, size=size)

    def power(self, a: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the distribution from 0 to 1 with density `a * x**(a - 1)`."""
        return self._sample("power", a, size=size)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of Rayleigh's distribution."""
        return self._sample("rayleigh", scale, size=size)

    def standard_cauchy(self, size: Shape | None = None) -> Array:
        """Return samples of Cauchy's distribution."""
        return self._sample("standard_cauchy", size=size)

    def standard_t(self, df: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of Student's t distribution."""
        return self._sample("standard_t", df, size=size)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Shape | None = None
    ) -> Array:
        """Return samples of the triangular distribution."""
        return self._sample("triangular", left, mode, right, size=size)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of von Mises's distribution of angles."""
        return self._sample("vonmises", mu, kappa, size=size)

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the inverse Gaussian distribution."""
        return self._sample("wald", mean, scale, size=size)

    def weibull(self, a: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of Weibull's distribution."""
        return self._sample("weibull", a, size=size)

    def zipf(self, a: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of Zipf's distribution."""
        return self._sample("zipf", a, size=size)
