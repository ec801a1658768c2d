"""`RandomState`, NumPy's older stream."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec, get_device

from .._core.array import Array, ArrayLike
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike, as_dtype
from .._rules.shapes import Shape, as_shape
from .._standard.indexing import take
from ._distributions import Distributions, as_seed, on_host, uploaded


class RandomState(Distributions):
    """The stream of `numpy.random.RandomState(seed)`, with floats cast to the default dtype."""

    def __init__(self, seed: Any = None, device: DeviceSpec = None) -> None:
        self._host = np.random.RandomState(as_seed(seed))
        self._device = None if device is None else get_device(device)

    def seed(self, seed: Any = None) -> None:
        """Start the stream anew.

        `xp.random.seed` seeds NumPy's global stream, which the module's functions share.

        >>> xp.random.seed(0)
        >>> xp.random.rand(2).round(4).tolist()
        [0.5488, 0.7152]
        """
        self._host.seed(as_seed(seed))

    def get_state(self, legacy: bool = True) -> Any:
        """Return the state of the stream, as NumPy does."""
        return self._host.get_state(legacy)

    def set_state(self, state: Any) -> None:
        """Go back to a state that `get_state` gave."""
        self._host.set_state(state)

    def rand(self, *shape: int) -> Array:
        """Return floats that are uniform from 0 to 1.

        Each argument is the length of an axis.

        >>> xp.random.rand(2, 3).shape
        (2, 3)
        """
        return self.random(shape or None)

    def randn(self, *shape: int) -> Array:
        """Return normal floats of mean 0 and standard deviation 1.

        Each argument is the length of an axis.

        >>> xp.random.randn(2, 3).shape
        (2, 3)
        """
        return self.standard_normal(shape or None)

    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = None,
    ) -> Array:
        """Return integers from `low` up to `high`, or from 0 up to `low`.

        The end is left out.

        >>> xp.random.seed(0)
        >>> xp.random.randint(1, 7, size=4).tolist()
        [5, 6, 1, 4]
        """
        options: dict[str, Any] = {} if dtype is None else {"dtype": dt.NUMPY[as_dtype(dtype)]}
        return self._sample("randint", low, high, size=size, **options)

    def random_integers(self, low: Any, high: Any = None, size: Shape | None = None) -> Array:
        """Return integers from `low` to `high`, or from 1 to `low`, the end included."""
        return self.randint(1, low + 1, size) if high is None else self.randint(low, high + 1, size)

    def choice(
        self, a: ArrayLike, size: Shape | None = None, replace: bool = True, p: ArrayLike | None = None
    ) -> Array:
        """Pick from a vector, or for an integer from its range, with probabilities `p`.

        With `replace=False` nothing is picked twice.

        >>> xp.random.choice([10, 20, 30], size=2, p=[0, 1, 0]).tolist()
        [20, 20]
        """
        array, count, ctx = self._population("choice", a, 0, p)
        if array is not None and array.ndim > 1:
            raise ValueError(
                f"choice() picks from a vector, not a {array.ndim}-d array. Use default_rng().choice."
            )
        places = self._host.choice(
            count, None if size is None else as_shape(size), replace, on_host("choice", p)
        )
        chosen = uploaded(places, ctx.defaults.integer, ctx)
        return chosen if array is None else take(array, chosen)

    def shuffle(self, x: Any) -> None:
        """Shuffle a list, or the first axis of an array, in place.

        >>> x = xp.arange(4)
        >>> xp.random.seed(0)
        >>> xp.random.shuffle(x)
        >>> x.tolist()
        [2, 3, 1, 0]
        """
        self._shuffle(x, 0)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of the normal distribution.

        `loc` is the mean, `scale` the standard deviation, and `size` the shape.

        >>> xp.random.seed(0)
        >>> xp.random.normal(100, 15, size=2).round(2).tolist()
        [126.46, 106.0]
        """
        return self._sample("normal", loc, scale, size=size)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Shape | None = None) -> Array:
        """Return samples of the uniform distribution.

        >>> xp.random.seed(0)
        >>> xp.random.uniform(10, 20, size=2).round(2).tolist()
        [15.49, 17.15]
        """
        return self._sample("uniform", low, high, size=size)

    def standard_normal(self, size: Shape | None = None) -> Array:
        """Return samples of the normal distribution of mean 0 and deviation 1."""
        return self._sample("standard_normal", size=size)

    def standard_exponential(self, size: Shape | None = None) -> Array:
        """Return samples of the exponential distribution of mean 1."""
        return self._sample("standard_exponential", size=size)

    def standard_gamma(self, shape: ArrayLike, size: Shape | None = None) -> Array:
        """Return samples of the gamma distribution of scale 1."""
        return self._sample("standard_gamma", shape, size=size)

    def random(self, size: Shape | None = None) -> Array:
        """Return samples of the uniform distribution from 0 to 1."""
        return self._sample("random", size=size)

    random_sample = random


shared = RandomState.__new__(RandomState)
"""Behind the module's functions: NumPy's global stream, so one seed also serves code that uses NumPy."""
shared._host, shared._device = np.random, None
