"""The objects that make arrays when they are indexed."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from anyxp_devices import DeviceSpec

from .. import _standard as xp
from .._core.array import Array
from .._core.operands import gather
from .._core.placement import context_for
from .operands import as_arrays, cast


class Indexed:
    """Makes arrays on the default device, or on one that it is bound to."""

    def __init__(self, name: str, device: DeviceSpec = None) -> None:
        self._name, self._device = name, device

    def on(self, device: DeviceSpec) -> Self:
        """Return the same object for another device, as in `xp.mgrid.on("torch")[:3, :3]`."""
        return type(self)(self._name, context_for(device).device)

    def __repr__(self) -> str:
        return f"<{self._name}{'' if self._device is None else f' on {self._device}'}>"


def _range(part: slice, device: DeviceSpec) -> Array:
    """An imaginary step is a number of points, and then the end is included."""
    start = 0 if part.start is None else part.start
    if isinstance(part.step, (complex, np.complexfloating)):
        return xp.linspace(start, part.stop, int(abs(complex(part.step))), device=device)  # type: ignore[no-any-return]
    return xp.arange(start, part.stop, part.step, device=device)


class Grid(Indexed):
    """Gives coordinate grids for slices: `mgrid` stacked and dense, `ogrid` as arrays that broadcast."""

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range(key, self._device)
        lines = as_arrays(self._name, *[_range(part, self._device) for part in key])
        dtype, is_open = xp.result_type(*lines), self._name == "ogrid"
        grids = xp.meshgrid(*[cast(line, dtype) for line in lines], copy=False, sparse=is_open, indexing="ij")
        return grids if is_open else xp.stack(grids)


class Joiner(Indexed):
    """Joins arrays, numbers and slices: `r_` along the first axis, and `c_` as columns.

    A first item such as "0,2,1" gives the axis, the least number of axes, and where an item's own axes go.
    """

    def __getitem__(self, key: Any) -> Array:
        items = list(key) if type(key) is tuple else [key]
        settings = [-1, 2, 0] if self._name == "c_" else [0, 1, -1]
        if items and isinstance(items[0], str):
            text = items.pop(0)
            try:
                given = [int(number) for number in text.split(",")]
            except ValueError:
                raise ValueError(
                    f'{text!r} is not a directive such as "0,2,1". There are no matrices here.'
                ) from None
            settings[: len(given)] = given
        axis, ndim, place = settings
        anchor = [] if self._device is None else [xp.zeros((), bool, device=self._device)]
        others = [
            xp.asarray(x, device=self._device) if anchor and type(x) is np.ndarray else x
            for x in items
            if type(x) is not slice
        ]
        found, ctx = gather(self._name, [*others, *anchor])
        parts = [_range(x, ctx.device) if type(x) is slice else found.pop(0) for x in items]
        if not parts:
            return xp.empty(0, device=ctx.device)
        dtype = xp.result_type(xp.zeros((), bool, device=ctx.device), *parts)
        parts = [
            cast(x, dtype) if type(x) is Array else xp.full((), x, dtype, device=ctx.device) for x in parts
        ]
        return xp.concat([_widened(x, ndim, place) for x in parts], axis)


def _widened(x: Array, ndim: int, place: int) -> Array:
    extra = max(ndim - x.ndim, 0)
    before = min(max(place + (extra + 1) * (place < 0), 0), extra)
    return x[(*[None] * before, ..., *[None] * (extra - before))] if extra else x


mgrid, ogrid = Grid("mgrid"), Grid("ogrid")
r_, c_ = Joiner("r_"), Joiner("c_")
