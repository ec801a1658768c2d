"""The shifts of `roll`, for the libraries that move the whole array once for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._rules.shapes import broadcast_shapes, integers, one_axis


def net_shifts(shift: Any, axis: Any, shape: Sequence[int]) -> dict[int, int]:
    """Return one shift for each axis that is named, which is less than its length."""
    shifts, axes = integers(shift), [one_axis(i, len(shape)) for i in integers(axis)]
    (count,) = broadcast_shapes(len(shifts), len(axes))
    totals: dict[int, int] = {}
    for turn in range(count):
        i = axes[turn % len(axes)]
        totals[i] = (totals.get(i, 0) + shifts[turn % len(shifts)]) % max(shape[i], 1)
    return totals
