"""Window functions, which taper a signal toward its ends."""

from __future__ import annotations

import math
from collections.abc import Callable

from anyxp_devices import DeviceSpec

from .. import _standard as xp
from .._core.array import Array
from .mathematics import i0
from .operands import cast, default_dtype_on


def _window(M: float, device: DeviceSpec, shape: Callable[[Array], Array]) -> Array:
    """Give `shape` the points from -1 to 1."""
    (wide, dtype), M = default_dtype_on(device), float(M)
    if M <= 1:
        return xp.ones(int(M == 1), dtype, device=device)
    points = xp.arange(1 - M, M, 2, wide, device=device)
    points /= M - 1
    return cast(shape(points), dtype)


def bartlett(M: float, *, device: DeviceSpec = None) -> Array:
    """Return the triangular window of `M` points."""
    return _window(M, device, lambda t: 1 - abs(t))


def blackman(M: float, *, device: DeviceSpec = None) -> Array:
    """Return Blackman's window of `M` points."""
    return _window(M, device, lambda t: 0.42 + 0.5 * xp.cos(math.pi * t) + 0.08 * xp.cos(2 * math.pi * t))


def _raised_cosine(t: Array, height: float) -> Array:
    t *= math.pi
    wave = xp.cos(t)
    wave *= 1 - height
    wave += height
    return wave


def hamming(M: float, *, device: DeviceSpec = None) -> Array:
    """Return Hamming's window of `M` points."""
    return _window(M, device, lambda t: _raised_cosine(t, 0.54))


def hanning(M: float, *, device: DeviceSpec = None) -> Array:
    """Return Hann's window of `M` points."""
    return _window(M, device, lambda t: _raised_cosine(t, 0.5))


def kaiser(M: float, beta: float, *, device: DeviceSpec = None) -> Array:
    """Return Kaiser's window of `M` points, which is narrower for a greater `beta`."""
    return _window(M, device, lambda t: i0(beta * xp.sqrt(1 - t * t)) / i0(beta * xp.ones_like(t, shape=())))
