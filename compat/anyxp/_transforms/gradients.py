"""Gradients."""

from __future__ import annotations

from .._core.array import Array, ArrayLike, wrap
from .._core.operands import as_array


def stop_gradient(x: ArrayLike, /) -> Array:
    """Return the same values outside any autograd graph, without a copy."""
    array = as_array(x)
    return wrap(array._ctx.ops.stop_gradient(array._native), array._ctx)
