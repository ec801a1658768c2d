"""The gradients of Fourier transforms. Their matrices are symmetric, so each goes back by itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .... import _standard as xp
from .... import fft
from ...._core.array import Array
from ...._numpy.axes import along, iota, lying_along
from .table import EXPANSIONS, linear, named


def _resized(x: Array, length: int, axis: int) -> Array:
    axis %= x.ndim
    if x.shape[axis] >= length:
        return along(x, axis, slice(length))
    rest = (*x.shape[:axis], length - x.shape[axis], *x.shape[axis + 1 :])
    return xp.concat([x, xp.zeros(rest, x.dtype, device=x.device)], axis)


def _define(whole: str, of_real: str, to_real: str, transform: Callable[..., Array]) -> None:
    def plain(g: Array, shape: tuple[int, ...], axis: int, norm: str) -> Array:
        return _resized(transform(g, None, axis, norm), shape[axis], axis)

    def from_half(g: Array, shape: tuple[int, ...], n: int | None, axis: int, norm: str) -> Array:
        return xp.real(_resized(transform(g, n or shape[axis], axis, norm), shape[axis], axis))

    def to_half(g: Array, shape: tuple[int, ...], axis: int, norm: str) -> Array:
        """Each frequency stands for its mirror image too, unless it is its own."""
        count = g.shape[axis]
        places, half = (
            iota(count // 2 + 1, g),
            _resized(transform(g, None, axis, norm), count // 2 + 1, axis),
        )
        is_single = lying_along((places == 0) | (2 * places == count), axis % g.ndim, g.ndim)
        return _resized(xp.where(is_single, half, 2 * half), shape[axis], axis)

    linear(whole, plain)
    linear(of_real, from_half)
    linear(to_real, to_half)


_define("fft", "rfft", "hfft", fft.fft)
_define("ifft", "ihfft", "irfft", fft.ifft)
linear("fftshift", lambda g, axes: fft.ifftshift(g, axes))
linear("ifftshift", lambda g, axes: fft.fftshift(g, axes))


def _by_axes(name: str, x: Array, *, s: Any = None, axes: Any = None, norm: str = "backward") -> Array:
    axes = list(range(-len(s) if s else -x.ndim, 0) if axes is None else axes)
    steps = [
        ("ifft" if name[0] == "i" else "fft", n, axis)
        for n, axis in zip(s or [None] * len(axes), axes, strict=True)
    ]
    if steps:
        steps[-1] = (name, *steps[-1][1:])
    for one, n, axis in steps if name == "irfft" else steps[::-1]:
        x = getattr(fft, one)(x, None if n == -1 else n, axis, norm)
    return x


EXPANSIONS.update({named(f"{name}n"): partial(_by_axes, name) for name in ("fft", "ifft", "rfft", "irfft")})
