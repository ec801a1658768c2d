"""The functions that take arrays across devices, and in and out of anyxp."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from anyxp_devices import (
    NUMPY_CPU,
    DeviceSpec,
    backend_of_type,
    get_device,
    get_device_from_array,
    using_device,
)

from . import _conversion, _keys, _moves
from ._array import Array, ArrayLike, wrap
from ._context import context_of
from ._dtypes import lowers_kind
from ._operands import as_array
from ._shapes import broadcast_shapes
from ._trees import map_leaves

P = ParamSpec("P")
R = TypeVar("R")


def to_numpy(x: ArrayLike, /) -> np.ndarray[Any, Any]:
    """Return the values as a NumPy array, from any device. On a CPU it shares the array's memory."""
    return _moves.download(as_array(x))


def to_native(tree: Any, /) -> Any:
    """Unwrap every `Array` in nested lists, tuples and dicts, without a copy."""
    return map_leaves(lambda leaf: leaf.native if type(leaf) is Array else leaf, tree)


def send(tree: Any, device: DeviceSpec, /) -> Any:
    """Move every array in nested lists, tuples and dicts to a device, as an `Array`.

    Other leaves pass through, and an array that appears twice is sent once.
    """
    target = context_of(get_device(device))
    sent: dict[int, Array] = {}

    def move(leaf: Any) -> Any:
        array = leaf if type(leaf) is Array else _conversion.adopt(leaf)
        if array is None:
            return leaf
        key = id(array._native)  # the tree keeps it alive
        if key not in sent:
            sent[key] = _moves.convert(array, None, target, None)
        return sent[key]

    return map_leaves(move, tree)


def copyto(dst: ArrayLike, src: ArrayLike, /) -> None:
    """Write `src` into `dst`, broadcasting it and moving it across devices if need be.

    As in NumPy, it may narrow a dtype but not lower its kind, as from floating to integer.
    """
    target = dst if type(dst) is Array else _conversion.adopt(dst)
    if target is None:
        raise TypeError(
            f"copyto() writes into an array, not a {type(dst).__name__}. Pass the destination first."
        )
    source = src if type(src) is Array else _conversion.adopt(src)
    if source is None:
        # Python data is judged by its kind alone, and written at the destination's precision.
        own = _conversion.from_data(src, None, None, near=context_of(NUMPY_CPU)).dtype
        source = _conversion.from_data(
            src, None if lowers_kind(own, target.dtype) else target.dtype, target._ctx
        )
    if lowers_kind(source.dtype, target.dtype):
        raise TypeError(
            f"copyto() will not cast {source.dtype} to {target.dtype}. Cast with xp.astype first."
        )
    if broadcast_shapes(source.shape, target.shape) != (1,) * (source.ndim - target.ndim) + target.shape:
        raise ValueError(
            f"copyto() cannot broadcast shape {source.shape} to {target.shape}. Reshape the source."
        )
    before = target._native
    target[...] = _moves.convert(source, target.dtype, target._ctx, None)
    _keys.check_written(dst, target, before, "copyto")


def stop_gradient(x: ArrayLike, /) -> Array:
    """Return the same values outside any autograd graph, without a copy."""
    array = as_array(x)
    return wrap(array._ctx.library.stop_gradient(array._native), array._ctx)


def device_agnostic(function: Callable[P, R], /) -> Callable[P, R]:
    """Make a function written for `Array`s take and return whatever its caller uses.

    Native arrays among the arguments are wrapped, and their device is the default during the call.
    Results are unwrapped if the caller passed a native array.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        arrays: list[Array] = []
        natives: list[Any] = []

        def enter(leaf: Any) -> Any:
            if type(leaf) is not Array:
                if backend_of_type(type(leaf)) is None:
                    return leaf
                natives.append(leaf)
                leaf = as_array(leaf)
            arrays.append(leaf)
            return leaf

        args, kwargs = map_leaves(enter, (args, kwargs))
        if not arrays:
            return function(*args, **kwargs)
        with using_device(get_device_from_array(arrays)):
            result = function(*args, **kwargs)
        return to_native(result) if natives else result

    return call
