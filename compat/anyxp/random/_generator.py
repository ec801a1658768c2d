"""`Generator`, the stream that `default_rng` gives."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from anyxp_devices import DeviceError, DeviceSpec, get_default_device

from .._core.array import Array, ArrayLike, wrap
from .._core.context import Context
from .._core.draws import repeatable, will_draw
from .._core.operands import as_array, finish
from .._core.placement import context_for, context_of
from .._core.reading import read_values
from .._rules import dtypes as dt
from .._rules.declaring import Primitive
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.shapes import Shape, as_shape, broadcast_shapes, one_axis
from .._rules.traits import OPAQUE
from .._standard.creation import asarray
from .._standard.elementwise import minimum
from .._standard.indexing import take, take_along_axis
from .._standard.outputs import as_target, deliver
from .._standard.sorting import argsort
from ._distributions import Distributions, as_seed, floating_dtype, greatest_draw, uploaded

VERSION = 1
_DRAW = Primitive("draw", OPAQUE)


def _uploaded_up_to(most: float, values: Any, dtype: DType, ctx: Context) -> Array:
    return uploaded(values if most == math.inf else np.minimum(values, most), dtype, ctx)


def _finished_up_to(most: float, values: Array, dtype: DType) -> Array:
    values = values if most == math.inf else minimum(values, most)
    return finish(values._native, values._ctx, dtype)


class Generator(Distributions):
    """A stream of random arrays, with the meaning of NumPy's methods. Make one with `default_rng`."""

    def __init__(self, host: Any, ctx: Context | None = None, native: bool = False) -> None:
        self._host = np.random.Generator(host) if isinstance(host, np.random.BitGenerator) else host
        self._device = ctx.device if ctx is not None else get_default_device() if native else None
        self._own: Any = None
        if native and self._device is not None:
            self._own = context_of(self._device).generator(self._host)

    @property
    def bit_generator(self) -> np.random.BitGenerator:
        """NumPy's source of the bits."""
        return self._host.bit_generator  # type: ignore[no-any-return]

    def spawn(self, n_children: int) -> list[Generator]:
        """Return generators with independent streams, for the same device."""
        ctx = None if self._device is None else context_of(self._device)
        return [Generator(host, ctx, self._own is not None) for host in self._host.spawn(n_children)]

    def to_device(self, device: DeviceSpec, /) -> Generator:
        """Return a generator that continues this stream on another device."""
        ctx = context_for(device)
        if self._own is not None and ctx.device is not self._device:
            raise ValueError(f"a native generator's stream exists on {self.device} alone. Use native=False.")
        return self if ctx.device is self._device else Generator(self._host, ctx, False)

    def __repr__(self) -> str:
        return f"<Generator on {self.device}{', native' * (self._own is not None)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "version": VERSION,
            "host": self._host.bit_generator.state,
            "device": None if self._device is None else str(self._device),
            "native": None if self._own is None else self._own.get_state(),
            "seeds": getattr(self._host.bit_generator.seed_seq, "state", None),
        }
        return rebuild, (state,)

    def _draw(self, name: str, ctx: Context, *args: Any) -> Array:
        will_draw()
        return wrap(ctx.wrap_kernel(_DRAW, getattr(self._own, name))(*args), ctx)

    def _floats(self, name: str, shape: tuple[int, ...], dtype: DType, ctx: Context) -> Array:
        ctx.native_dtype(dtype)
        most = greatest_draw(0.0, 1.0, dtype) if name == "random" else math.inf
        if self._own is None:
            return repeatable(
                self._host, lambda host: _uploaded_up_to(most, getattr(host, name)(shape), dtype, ctx)
            )
        work = dt.widened(dtype)
        values = self._draw(name, ctx, shape, ctx.natives[work])
        return _finished_up_to(math.inf if work is dtype else most, values, dtype)

    def _standard(self, name: str, size: Shape | None, dtype: DTypeLike, out: Any) -> Array:
        if out is not None:
            return self._into(
                name, out, size, dtype, lambda like: like._standard(name, out.shape, out.dtype, None)
            )
        ctx = context_for(self._device)
        return self._floats(name, () if size is None else as_shape(size), floating_dtype(dtype, ctx), ctx)

    def _into(
        self, name: str, out: Any, size: Any, dtype: DTypeLike, draw: Callable[[Generator], Array]
    ) -> Array:
        """Fill an array, with numbers that are drawn for its device."""
        target = as_target(name, out)
        if (size is not None and as_shape(size) != target.shape) or as_dtype(
            dtype or target.dtype
        ) is not target.dtype:
            raise ValueError(f"{name}() got a size or dtype other than that of out=. Leave them out.")
        return deliver(name, draw(self if self._device else self.to_device(target.device)), out)

    def standard_exponential(
        self,
        size: Shape | None = None,
        dtype: DTypeLike = None,
        method: str = "zig",
        out: Any = None,
    ) -> Array:
        """Return exponential floats of mean 1."""
        if out is not None:
            return self._into(
                "standard_exponential",
                out,
                size,
                dtype,
                lambda like: like.standard_exponential(out.shape, out.dtype, method),
            )
        return self._sample("standard_exponential", size=size, floats=dtype, method=method)

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Shape | None = None,
        dtype: DTypeLike = None,
        out: Any = None,
    ) -> Array:
        """Return samples of the gamma distribution of scale 1."""
        if out is not None:
            return self._into(
                "standard_gamma",
                out,
                size,
                dtype,
                lambda like: like.standard_gamma(shape, out.shape, out.dtype),
            )
        return self._sample("standard_gamma", shape, size=size, floats=dtype)

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Shape | None = None, method: str = "marginals"
    ) -> Array:
        """Return how many of each colour are among `nsample` items that are drawn without replacement."""
        return self._sample("multivariate_hypergeometric", colors, nsample, size=size, method=method)

    def random(self, size: Shape | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Return floats that are uniform from 0 up to 1, which is left out.

        `size` is the shape. Without it the result is a 0-d `Array`, where NumPy gives a float.

        >>> xp.random.default_rng(0).random(2).round(4).tolist()
        [0.637, 0.2698]
        """
        return self._standard("random", size, dtype, out)

    def standard_normal(self, size: Shape | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Return normal floats of mean 0 and standard deviation 1.

        >>> xp.random.default_rng(0).standard_normal((2, 3)).shape
        (2, 3)
        """
        return self._standard("standard_normal", size, dtype, out)

    def _scaled(
        self,
        name: str,
        offset: Any,
        scale: Any,
        size: Shape | None,
        dtype: DTypeLike,
        ctx: Context,
        most: float = math.inf,
    ) -> Array:
        """Return `offset + scale * draw`, rounded to the dtype only at the end."""
        wanted = floating_dtype(dtype, ctx)
        ctx.native_dtype(wanted)
        shapes = [x.shape for x in (offset, scale) if type(x) is Array]
        shape = broadcast_shapes(*shapes) if size is None else as_shape(size)
        if broadcast_shapes(shape, *shapes) != shape:
            raise ValueError(f"parameters of shapes {shapes} do not fit size {shape}. Leave size out.")
        if self._own is None and not shapes:
            return repeatable(
                self._host,
                lambda host: _uploaded_up_to(most, offset + scale * getattr(host, name)(shape), wanted, ctx),
            )
        work = ctx.defaults.widest if self._own is None or wanted is dt.float64 else dt.float32
        return _finished_up_to(most, offset + scale * self._floats(name, shape, work, ctx), wanted)

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Shape | None = None, dtype: DTypeLike = None
    ) -> Array:
        """Return floats that are uniform from `low` to `high`.

        Unlike NumPy's, it takes a `dtype`.

        >>> xp.random.default_rng(0).uniform(10, 20, size=2).round(2).tolist()
        [16.37, 12.7]
        """
        bounds, ctx = self._gather("uniform", low, high)
        low, high = (x.astype(ctx.defaults.widest) if type(x) is Array else float(x) for x in bounds)
        width = high - low
        if type(width) is float and not 0 <= width < math.inf:
            raise ValueError(f"uniform() needs finite bounds with low <= high, not {low} and {high}.")
        most = math.inf
        if isinstance(low, float) and isinstance(high, float):
            most = greatest_draw(low, high, floating_dtype(dtype, ctx))
        return self._scaled("random", low, width, size, dtype, ctx, most)

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None, dtype: DTypeLike = None
    ) -> Array:
        """Return normal floats of mean `loc` and standard deviation `scale`.

        Unlike NumPy's, it takes a `dtype`.

        >>> xp.random.default_rng(0).normal(100, 15, size=2).round(2).tolist()
        [101.89, 98.02]
        """
        (loc, scale), ctx = self._gather("normal", loc, scale)
        if type(scale) is not Array and scale < 0:
            raise ValueError(f"normal() needs a scale of 0 or more, not {scale}.")
        return self._scaled("standard_normal", loc, scale, size, dtype, ctx)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Shape | None = None,
        dtype: DTypeLike = None,
        endpoint: bool = False,
    ) -> Array:
        """Return integers from `low` up to `high`, or from 0 up to `low`. `endpoint` includes the end.

        >>> xp.random.default_rng(0).integers(1, 6, size=4, endpoint=True).tolist()
        [6, 4, 4, 2]
        """
        (low, high), ctx = self._gather("integers", *((0, low) if high is None else (low, high)))
        wanted = ctx.defaults.integer if dtype is None else as_dtype(dtype)
        if wanted.kind not in "biu":
            raise TypeError(f"integers() needs an integer dtype, not {wanted}.")
        ctx.native_dtype(wanted)
        shape = None if size is None else as_shape(size)
        if self._own is not None and type(low) is type(high) is int and wanted in dt.RANGE:
            end = high + bool(endpoint)
            if dt.RANGE[wanted][0] <= low < end <= min(dt.RANGE[wanted][1] + 1, 2**63 - 1):
                return finish(self._draw("integers", ctx, low, end, shape or ())._native, ctx, wanted)
        low, high = (read_values(x) if type(x) is Array else x for x in (low, high))
        drawn_as = np.int64 if dtype is None else dt.NUMPY[wanted]
        return uploaded(self._host.integers(low, high, shape, drawn_as, endpoint), wanted, ctx)

    def _order(self, count: int, ctx: Context) -> Array:
        if self._own is None:
            return super()._order(count, ctx)
        return argsort(self._draw("integers", ctx, 0, 2**62, (count,)))

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffle an array in place along an axis, or a list."""
        if axis and type(x) is not Array and not hasattr(x, "shape"):
            raise NotImplementedError("a list has only one axis to shuffle. Make it an array first.")
        self._shuffle(x, axis)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Array:
        """Return an array with each line along an axis shuffled by itself, or all its elements shuffled."""
        (array,), ctx = self._gather(
            "permuted",
            as_array(x) if self._device is None or hasattr(x, "shape") else asarray(x, device=self._device),
        )
        if axis is None:
            return deliver(
                "permuted", take(array, self._order(array.size, ctx)).reshape(array.shape), out, "safe"
            )
        axis = one_axis(axis, array.ndim)
        if self._own is None:
            places = np.indices(array.shape, sparse=True)[axis]
            order = uploaded(
                self._host.permuted(np.broadcast_to(places, array.shape), axis=axis),
                ctx.defaults.integer,
                ctx,
            )
        else:
            order = argsort(self._draw("integers", ctx, 0, 2**62, array.shape), axis)
        return deliver("permuted", take_along_axis(array, order, axis), out, "safe")

    def choice(
        self,
        a: ArrayLike,
        size: Shape | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Pick from an array along an axis, or for an integer from its range, with probabilities `p`.

        With `replace=False` nothing is picked twice.

        >>> xp.random.default_rng(0).choice([10, 20, 30, 40], size=2, replace=False).tolist()
        [30, 40]
        """
        array, count, ctx = self._population("choice", a, axis, p)
        shape = None if size is None else as_shape(size)
        if p is not None:
            p = np.asarray(p, float) if isinstance(p, (list, tuple)) else read_values(as_array(p))
        if (
            self._own is None
            or p is not None
            or not count
            or (not replace and math.prod(shape or ()) > count)
        ):
            chosen = uploaded(
                self._host.choice(count, shape, replace, p, shuffle=shuffle), ctx.defaults.integer, ctx
            )
        elif replace:
            chosen = self._draw("integers", ctx, 0, count, shape or ())
        else:
            chosen = self._order(count, ctx)[: math.prod(shape or ())].reshape(shape or ())
        return chosen if array is None else take(array, chosen, axis=axis)


def default_rng(seed: Any = None, device: DeviceSpec = None, native: bool = False) -> Generator:
    """Return a generator with the stream of `numpy.random.default_rng(seed)`, cast to the default dtype.

    With no `device`, each array goes to the default device of the moment. `native=True` draws on the
    device with its own, faster generator, whose stream is reproducible only there.

    >>> xp.random.default_rng(0).random(2).round(4).tolist()
    [0.637, 0.2698]
    >>> xp.random.default_rng(0, device="sim:0").random(2).round(4).tolist()
    [0.637, 0.2698]
    """
    if isinstance(seed, Generator):
        return seed if device is None else seed.to_device(device)
    return Generator(
        np.random.default_rng(as_seed(seed)), None if device is None else context_for(device), native
    )


def rebuild(state: dict[str, Any]) -> Generator:
    """Load a pickled generator."""
    if state["version"] > VERSION:
        raise ValueError(
            f"this generator was pickled in format {state['version']} by a later anyxp. Upgrade anyxp."
        )
    own_state = state["native"]
    try:
        ctx = None if state["device"] is None else context_for(state["device"])
    except DeviceError:
        fate = "It draws on the default device" + ", from another stream" * (own_state is not None)
        warnings.warn(
            f"a generator was pickled on {state['device']}, which is missing here. {fate}.", stacklevel=2
        )
        ctx = own_state = None
    bits = getattr(np.random, state["host"]["bit_generator"])(
        np.random.SeedSequence(**state.get("seeds") or {})
    )
    generator = Generator(np.random.Generator(bits), ctx, own_state is not None)
    bits.state = state["host"]
    if own_state is not None:
        generator._own.set_state(own_state)
    return generator
