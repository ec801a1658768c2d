"""Gradients."""

from __future__ import annotations

from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.view_steps import Detached
from .._core.views import viewed


def stop_gradient(x: ArrayLike, /) -> Array:
    """Return the same values outside any autograd graph, without a copy."""
    array = as_array(x)
    return viewed(array, array._ctx.ops.stop_gradient(array._native), Detached, None)
