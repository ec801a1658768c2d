"""Fourier transforms. Each line along a transformed axis must be in one chunk."""

from __future__ import annotations

from typing import Any

import dask.array as da

from ..._rules.shapes import Axes, integers
from ..base import Native
from .blocks import over_cores
from .manipulation import roll


def _transform(name: str, x: Native, /, *, n: Any = None, axis: int = -1, norm: str = "backward") -> Native:
    return da.moveaxis(over_cores(name, (da.moveaxis(x, axis, -1), 1), n=n, norm=norm), -1, axis)


def _transform_axes(
    name: str, x: Native, /, *, s: Any = None, axes: Any = None, norm: str = "backward"
) -> Native:
    """One axis at a time, so that no more than one needs to be whole. The last is the real one."""
    axes = range(-len(x.shape if s is None else s), 0) if axes is None else axes
    inverse = "i" * name.startswith("i")
    steps = [(f"{inverse}fft", axis, n) for axis, n in zip(axes, s or [None] * len(axes), strict=True)]
    steps[-1] = (name[:-1], *steps[-1][1:])
    for step, axis, n in steps if inverse else steps[::-1]:
        x = _transform(step, x, n=n, axis=axis, norm=norm)
    return x


def _shifted(x: Native, axes: Axes, direction: int) -> Native:
    axes = integers(range(x.ndim) if axes is None else axes)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axis=axes)


def fftshift(x: Native, /, *, axes: Axes = None) -> Native:
    """Move the zero frequency to the middle."""
    return _shifted(x, axes, 1)


def ifftshift(x: Native, /, *, axes: Axes = None) -> Native:
    """Undo `fftshift`."""
    return _shifted(x, axes, -1)
