"""The data of this namespace's arrays, and the form in which a result reaches the program."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._core.array import SCALAR, Array, is_scalar, new
from .._core.context import Context
from .._core.interpreters import running, stack
from .._core.proxies import Proxy
from .._core.reading import read_item
from .._numpy.operands import known
from .._rules.dtypes import NUMPY
from ._callers import expects_an_ndarray, is_numpys_shuffle

NDArray: TypeAlias = np.ndarray[Any, Any]

SCALAR_CLASSES = {dtype: native.type for dtype, native in NUMPY.items()}


class _LikeNdarray(type):
    """Makes `type(x) == np.ndarray` hold. The hash differs, so that no table takes one for the other."""

    def __eq__(cls, other: object) -> bool:
        return cls is other or other is np.ndarray

    def __ne__(cls, other: object) -> bool:
        return not cls == other

    __hash__ = type.__hash__


class DeviceArray(Proxy, metaclass=_LikeNdarray):
    """An array of `anyxp.numpy` that is on a device, or that a transform follows.

    `_members.py`, `_operators.py` and `_protocols.py` give it the members of `ndarray`.
    """

    __slots__ = ("__weakref__", "_shared", "_source")

    _shared: tuple[Any, NDArray | None] | None
    """Once it has been asked for: what the array held, and NumPy's view of that memory if there is one."""
    _source: DeviceArray | None
    """The first of the arrays of which this may be a view."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` tries after the true class. Checks in compiled code see through it."""
        frame, array = sys._getframe(1), self._array
        if array.ndim > 1 and is_numpys_shuffle(frame):
            raise TypeError(
                f"NumPy's own generator cannot shuffle an array on {array.device}. "
                "Use x[generator.permutation(len(x))], or a generator of anyxp.numpy.random."
            )
        if not expects_an_ndarray(frame):
            return type(self)
        return SCALAR_CLASSES[array.dtype] if type(self) is TracedScalar else np.ndarray


class TracedScalar(DeviceArray):
    """Stands for one of NumPy's scalars while a transform follows its value."""

    __slots__ = ()


def is_in_transform() -> bool:
    """Return whether this thread is running a function for `grad`, `jit` or one of their relatives."""
    return bool(running and stack.top)


def around(x: Array) -> DeviceArray:
    """Return the proxy for an array."""
    out = new(TracedScalar if is_scalar(x) else DeviceArray)
    out._array = known(x) if x._ctx.is_lazy else x
    out._shared = out._source = None
    return out


def is_followed(x: Array) -> bool:
    """Return whether the library's own autograd or transform would lose track of a value that is read."""
    ctx: Context = x._ctx
    if not (ctx.has_autograd or ctx.backend.traces_arrays):
        return False
    return ctx.ops.tracks_gradient(x._native) or not ctx.ops.has_values(x._native)


def present(x: Array) -> Any:
    """Return a result as NumPy would: a scalar on the host, an ndarray on NumPy's CPU, and else a proxy.

    Inside a transform all are proxies.
    """
    native, ctx, link = x._native, x._ctx, x._link
    if link is SCALAR and not native.ndim:
        if (running and stack.top) or is_followed(x):
            return around(x)
        return SCALAR_CLASSES[ctx.dtypes[native.dtype]](read_item(x))
    if link or ctx.is_lazy:
        return around(x)
    if ctx.device is NUMPY_CPU and not ctx.is_traced and not is_in_transform():
        return np.asanyarray(native)
    out = new(DeviceArray)
    out._array = x
    out._shared = out._source = None
    return out


def source_of(x: DeviceArray) -> DeviceArray:
    """Return what a view of an array notes as its source."""
    return x if x._source is None else x._source
