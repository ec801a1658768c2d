"""What a composite needs to keep its derivatives right."""

from __future__ import annotations

from .. import _standard as xp
from .._core.array import Array, wrap
from .._core.emulated import current
from .._core.interpreters import innermost


def constant(x: Array) -> Array:
    """Return the same values, through which no gradient passes. They must not be written to."""
    return wrap(x._ctx.ops.stop_gradient(x._native), x._ctx)


def is_differentiated(x: Array) -> bool:
    """Return whether a derivative may be taken through an array: by anyxp, or by a library that traces it."""
    ctx = x._ctx
    can_trace = ctx.backend.traces_arrays or not ctx.is_lazy  # any other never has values
    return ctx.ops.tracks_gradient(x._native) or (
        can_trace and not ctx.plain.ops.has_values(innermost(current(x._native)))
    )


def squared_size(x: Array) -> Array:
    """Return `abs(x) ** 2`, in a form that has its second derivative at 0."""
    return xp.square(x.real) + xp.square(x.imag) if x.dtype.kind == "c" else xp.square(x)


def without_slope(x: Array) -> Array:
    """Return zeros for finite values, whose derivative is NaN: to be added where one cannot be known."""
    return xp.sqrt(squared_size(x - constant(x)))
