"""The data of an array: what its backend holds, and the context in which it is used."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias

from anyxp_devices import Device

from .._rules.declaring import Handle
from .._rules.dtypes import DType
from .._rules.members import ArrayLike as ArrayLike
from .._rules.members import Members
from .._rules.shapes import known_lengths
from .context import Context
from .emulated import EmulatedView, current
from .interpreters import REBOUND, Tracer, ask, running, unsized
from .lengths import shape_of

if TYPE_CHECKING:
    _Members = Members["Array"]
else:
    _Members = object

new = object.__new__


Link: TypeAlias = "EmulatedView | Literal[False] | None"
"""What a write to an array must heed. It is true only for a view that anyxp emulates."""
PLAIN: Final = None
SCALAR: Final = False
"""For a result that NumPy gives as a scalar if it is 0-d. With an axis, it is as `PLAIN`."""


def wrap(native: Handle, ctx: Context, link: Link = PLAIN) -> Array:
    """Wrap a result that is known to belong to this context."""
    out = new(Array)
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    out._link = link
    return out


def store(x: Array, outcome: Handle, ctx: Context) -> None:
    """Make an array hold the outcome of a write. It stays in a plain context as long as it can."""
    if type(outcome) is Tracer:  # type: ignore[comparison-overlap]
        x._ctx = ctx
    elif running and outcome is not x._native:
        ask(REBOUND, x._native)
    x._native = outcome


def with_buffer(x: Array) -> Handle:
    """Return what `x` holds as an array with memory, which a library's scalar becomes from now on."""
    if type(x._native) in x._ctx.scalar_types:
        x._native = x._ctx.box(x._native)
    return x._native


def is_scalar(x: Array) -> bool:
    """Return whether NumPy would have a scalar in the place of `x`."""
    return x._link is SCALAR and not x._native.ndim


def is_read_by_copy(x: Array) -> bool:
    """Return whether `x` is a view that its library, which has others, can only give as a copy."""
    return x._ctx.has_views and isinstance(x._native, EmulatedView)


def same_kind(x: Array) -> Link:
    """Return the link for a copy of `x`, which is a scalar if `x` is."""
    return SCALAR if x._link is SCALAR else PLAIN


def lifted(x: Array, ctx: Context) -> Array:
    """Return an array in its device's traced context, if that is the one given, and else as it is."""
    if x._ctx is ctx or not ctx.is_traced:
        return x
    out, native = new(Array), x._native
    out._native = native if type(native) is x._ctx.array_type else current(with_buffer(x))
    out._ctx, out._link = ctx, SCALAR if x._link is SCALAR else PLAIN
    return out


class Array(_Members):
    """An array on some device. Make one with `xp.asarray` or another creation function."""

    __slots__ = ("__weakref__", "_ctx", "_link", "_native")

    _native: Handle
    _ctx: Context
    _link: Link

    @property
    def native(self) -> Any:
        """The library's own array, without a copy."""
        ctx = self._ctx
        return ctx.ops.expose(with_buffer(self), ctx.device)

    @property
    def dtype(self) -> DType:
        """The data type of the elements."""
        return self._ctx.dtypes[self._native.dtype]

    @property
    def device(self) -> Device:
        """Where the array lives."""
        return self._ctx.device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis. On a lazy device, one that depends on the data is None."""
        shape = shape_of(self._native) if unsized else self._native.shape
        return known_lengths(shape) if self._ctx.is_lazy else tuple(shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._native.ndim

    @property
    def size(self) -> int:
        """The number of elements, or None if a length is unknown."""
        count: int = math.prod(shape_of(self._native) if unsized else self._native.shape)
        return count if count == count else None  # type: ignore[return-value]

    @property
    def itemsize(self) -> int:
        """The number of bytes that one element takes."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The number of bytes that the elements take, or None if a length is unknown."""
        return self.size and self.size * self.dtype.itemsize
