"""Fourier transforms: the standard's extension, and the rest of `numpy.fft`.

Half precision is computed in float32, and integers follow the default dtype.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import index
from typing import Any, Literal, TypeAlias

from anyxp_devices import DeviceSpec

from ._core.array import Array, ArrayLike, wrap
from ._core.operands import as_array, as_floating, as_result, finish
from ._core.placement import context_for
from ._core.plans import run
from ._rules.declaring import Handle
from ._rules.dtypes import DTypeLike, as_dtype
from ._rules.primitives import Primitives
from ._rules.promotion import complex_of, real_of
from ._rules.shapes import Axes, integers, one_axis
from ._standard.creation import zeros
from ._standard.manipulation import concat, roll
from ._standard.outputs import deliver
from ._standard.ranges import arange

__all__ = [
    "fft", "ifft", "fftn", "ifftn", "rfft", "irfft", "rfftn", "irfftn", "hfft", "ihfft", "fftfreq",
    "rfftfreq", "fftshift", "ifftshift", "fft2", "ifft2", "rfft2", "irfft2",
]  # fmt: skip

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None

_FROM_REAL = ("rfft", "rfftn", "ihfft")
_DIRECT = {"f": ("rfft",), "c": ("fft", "ifft")}  # the transforms that need no cast, by kind of input
_TO_REAL = ("irfft", "irfftn", "hfft")


def _transform(
    primitive: Callable[..., Handle], x: Any, lengths: Any, axes: Any, norm: str | None, out: Any
) -> Array:
    """Check the arguments of any transform, and give the backend explicit lengths and axes."""
    name = primitive.__name__
    if out is not None:
        return deliver(name, _transform(primitive, x, lengths, axes, norm, None), out, "same_kind")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}.')
    if lengths is None and type(axes) is int and axes == -1 and norm == "backward" and type(x) is Array:
        ctx, native = x._ctx, x._native
        if (
            native.dtype in ctx.full_precision
            and name in _DIRECT[ctx.dtypes[native.dtype].kind]
            and native.ndim
            and 0 not in native.shape
        ):
            return wrap(run(ctx, ctx.kernel(primitive), native), ctx)
    x, dtype = as_floating(x)
    ctx, shape = x._ctx, list(integers(x.shape))
    if name in _FROM_REAL and dtype.kind == "c":
        raise TypeError(f"{name}() takes real input, not {dtype}. Use the complex transform, or xp.real(x).")
    dtype = real_of(dtype) if name in _TO_REAL else complex_of(real_of(dtype))

    lengths = None if lengths is None else integers(lengths)
    if axes is None:
        axes = range(-(x.ndim if lengths is None else len(lengths)), 0)
    axes = (
        [one_axis(axes, len(shape))]
        if type(axes) is int
        else [one_axis(i, len(shape)) for i in integers(axes)]
    )
    if not axes:
        if name in _FROM_REAL + _TO_REAL:
            raise IndexError(f"{name}() needs at least one axis.")
        return finish(ctx.ops.copy(x._native), ctx, dtype)
    if lengths is None:
        lengths = list(map(shape.__getitem__, axes))
        if name in _TO_REAL:
            lengths[-1] = 2 * (lengths[-1] - 1)
    elif len(lengths) != len(axes):
        raise ValueError(f"{name}() got {len(lengths)} lengths for {len(axes)} axes. Give one for each.")
    elif name.endswith("n"):
        lengths = [shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
    if min(lengths) < 1:
        raise ValueError(f"{name}() cannot transform {min(lengths)} points. Use a length of 1 or more.")

    if 0 in shape:  # some libraries refuse an empty batch
        for axis, n in zip(axes, lengths, strict=True):
            shape[axis] = n
        if name in _FROM_REAL:
            shape[axes[-1]] = lengths[-1] // 2 + 1
        return zeros(shape, dtype=dtype, device=ctx.device)
    native = x._native if name in _FROM_REAL else ctx.cast(x._native, complex_of(real_of(x.dtype)))
    if len(set(axes)) < len(axes):
        raise ValueError(
            f"{name}() got an axis twice in {tuple(axes)}. To transform it twice, call it twice."
        )
    where = (
        {"s": tuple(lengths), "axes": tuple(axes)} if name[-1] == "n" else {"n": lengths[0], "axis": axes[0]}
    )
    return finish(
        run(ctx, partial(ctx.kernel(primitive), **where, norm=norm or "backward"), native), ctx, dtype
    )


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the discrete Fourier transform along an axis, cropped or padded to `n` points.

    `norm` says which transform is divided by `n`: the "backward" one or the "forward" one. With "ortho" both
    are divided by its square root.

    >>> abs(xp.fft.fft([1.0, 0.0, -1.0, 0.0])).round(4).tolist()
    [0.0, 2.0, 0.0, 2.0]
    """
    return _transform(Primitives.fft, a, n, index(axis), norm, out)


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the inverse of `fft`.

    The result is complex. Give it the same `norm` as `fft`.

    >>> xp.fft.ifft(xp.fft.fft([1.0, 2.0, 3.0])).real.round(4).tolist()
    [1.0, 2.0, 3.0]
    """
    return _transform(Primitives.ifft, a, n, index(axis), norm, out)


def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the `n // 2 + 1` non-negative frequencies of the transform of real input.

    >>> abs(xp.fft.rfft([1.0, 0.0, -1.0, 0.0])).round(4).tolist()
    [0.0, 2.0, 0.0]
    """
    return _transform(Primitives.rfft, a, n, index(axis), norm, out)


def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the `n` real points whose `rfft` is `a`.

    By default `n` is even, so pass it to get back a signal of odd length.

    >>> xp.fft.irfft(xp.fft.rfft([1.0, 2.0, 3.0]), n=3).round(4).tolist()
    [1.0, 2.0, 3.0]
    """
    return _transform(Primitives.irfft, a, n, index(axis), norm, out)


def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the real transform of a signal with Hermitian symmetry, given by its first half."""
    return _transform(Primitives.hfft, a, n, index(axis), norm, out)


def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: ArrayLike | None = None
) -> Array:
    """Return the inverse of `hfft`."""
    return _transform(Primitives.ihfft, a, n, index(axis), norm, out)


def fftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Return the discrete Fourier transform over several axes, cropped or padded to lengths `s`.

    Unlike NumPy, it refuses an axis that is given twice.

    >>> xp.fft.fftn(xp.ones((2, 3, 4)), s=(8, 8), axes=(0, 2)).shape
    (8, 3, 8)
    """
    return _transform(Primitives.fftn, a, s, axes, norm, out)


def ifftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Return the inverse of `fftn`.

    >>> xp.fft.ifftn(xp.fft.fftn([[1.0, 2.0], [3.0, 4.0]])).real.round(4).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _transform(Primitives.ifftn, a, s, axes, norm, out)


def rfftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Return the transform of real input over several axes, of which the last is halved.

    >>> xp.fft.rfftn(xp.ones((4, 6))).shape
    (4, 4)
    """
    return _transform(Primitives.rfftn, a, s, axes, norm, out)


def irfftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Return the real array of lengths `s` whose `rfftn` is `a`."""
    return _transform(Primitives.irfftn, a, s, axes, norm, out)


def fft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Like `fftn`, by default over the last two axes.

    >>> abs(xp.fft.fft2([[1.0, 2.0], [3.0, 4.0]])).round(4).tolist()
    [[10.0, 2.0], [4.0, 0.0]]
    """
    return fftn(a, s, axes, norm, out)


def ifft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Like `ifftn`, by default over the last two axes.

    >>> xp.fft.ifft2([[4.0, 0.0], [0.0, 0.0]]).real.round(4).tolist()
    [[1.0, 1.0], [1.0, 1.0]]
    """
    return ifftn(a, s, axes, norm, out)


def rfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Like `rfftn`, by default over the last two axes."""
    return rfftn(a, s, axes, norm, out)


def irfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: ArrayLike | None = None,
) -> Array:
    """Like `irfftn`, by default over the last two axes."""
    return irfftn(a, s, axes, norm, out)


def _frequencies(n: int, negative: bool, d: Any, dtype: DTypeLike, device: DeviceSpec) -> Array:
    if index(n) < 1:
        raise ValueError(f"a window of {n} points has no frequencies. Use a length of 1 or more.")
    ctx = context_for(device)
    wanted = ctx.defaults.floating() if dtype is None else as_dtype(dtype)
    if wanted.kind != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {wanted}.")
    options: dict[str, Any] = {"dtype": ctx.defaults.widest, "device": ctx.device}
    if negative:
        steps = concat([arange(0, (n + 1) // 2, **options), arange(-(n // 2), 0, **options)])
    else:
        steps = arange(0, n // 2 + 1, **options)
    return as_result(steps / (n * d) if type(d) is Array else steps * (1.0 / (n * float(d))), wanted)


def fftfreq(n: int, d: float | Array = 1.0, device: DeviceSpec = None, *, dtype: DTypeLike = None) -> Array:
    """Return the frequencies of `fft` for `n` points that are `d` apart.

    They are in cycles per unit of `d`, and the negative ones come last.

    >>> xp.fft.fftfreq(4, d=0.5).tolist()
    [0.0, 0.5, -1.0, -0.5]
    """
    return _frequencies(n, True, d, dtype, device)


def rfftfreq(n: int, d: float | Array = 1.0, device: DeviceSpec = None, *, dtype: DTypeLike = None) -> Array:
    """Return the frequencies of `rfft` for `n` points that are `d` apart.

    >>> xp.fft.rfftfreq(4, d=0.5).tolist()
    [0.0, 0.5, 1.0]
    """
    return _frequencies(n, False, d, dtype, device)


def _shift(x: Any, axes: Axes, direction: int) -> Array:
    x = as_array(x)
    chosen = [one_axis(axis, x.ndim) for axis in integers(range(x.ndim) if axes is None else axes)]
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], axis=chosen)


def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """Move the zero frequency to the middle of these axes, or of all.

    >>> xp.fft.fftshift([0, 1, 2, -2, -1]).tolist()
    [-2, -1, 0, 1, 2]
    """
    return _shift(x, axes, 1)


def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """Undo `fftshift`.

    For an odd length, a second `fftshift` would not.

    >>> xp.fft.ifftshift([-2, -1, 0, 1, 2]).tolist()
    [0, 1, 2, -2, -1]
    """
    return _shift(x, axes, -1)
