"""Copies and pickles of arrays.

Stored pickles name `anyxp._pickling.rebuild`, so that name and every released version of its
argument must keep working. Version 1 is a dict of plain Python values:

    version    1
    dtype      the dtype's name
    shape      a tuple of ints
    device     the device's name
    trainable  whether the array is a leaf that collects gradients
    data       the elements as little-endian bytes in C order; bfloat16 is stored as float32
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from anyxp_devices import DeviceError, get_default_device, get_device

from . import _dtypes as dt
from . import _moves, _reading
from ._array import Array, wrap
from ._context import context_of

VERSION = 1


def duplicate(x: Array) -> Array:
    """Implement `copy.copy` and `copy.deepcopy`. A trainable leaf gives a new leaf."""
    library, native = x._ctx.library, x._native
    if not library.is_trainable(native):
        return x.copy()
    return wrap(library.make_trainable(x._ctx.ops.copy(library.stop_gradient(native))), x._ctx)


def reduce(x: Array) -> tuple[Any, ...]:
    """Implement `__reduce__`."""
    trainable = x._ctx.library.is_trainable(x._native)
    if not trainable:
        _moves.check_detached(x, "a pickle")
    values = _reading.values(x)
    state = {
        "version": VERSION,
        "dtype": x.dtype.name,
        "shape": values.shape,
        "device": str(x.device),
        "trainable": trainable,
        "data": values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes(),
    }
    return rebuild, (state,)


def rebuild(state: dict[str, Any]) -> Array:
    """Load a pickled array."""
    if state["version"] > VERSION:
        raise ValueError(
            f"this array was pickled in format {state['version']} by a later anyxp. Upgrade anyxp."
        )
    dtype = dt.BY_NAME[state["dtype"]]
    stored = dt.NUMPY.get(dtype, dt.NUMPY[dt.float32])
    values = np.frombuffer(state["data"], stored.newbyteorder("<")).reshape(state["shape"]).astype(stored)
    try:
        ctx = context_of(get_device(state["device"]))
    except DeviceError:
        ctx = context_of(get_default_device())
        message = (
            f"an array was pickled on {state['device']}, which is missing here. It loads on {ctx.device}."
        )
        if dtype not in ctx.natives and dtype not in dt.NUMPY:
            dtype, message = dt.float32, f"{message[:-1]}, as float32."
        warnings.warn(message, stacklevel=2)
    ctx.native_dtype(dtype)
    native = ctx.cast(_moves.upload(values, ctx)._native, dtype)
    return wrap(ctx.library.make_trainable(native) if state["trainable"] else native, ctx)
