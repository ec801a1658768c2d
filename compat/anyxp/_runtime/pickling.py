"""Copies and pickles of arrays.

Pickles name `anyxp.rebuild_array`, so that name and every released version of its argument must keep
working. Version 1 is a dict of plain Python values:

    version    1
    dtype      the dtype's name
    shape      a tuple of ints
    device     the device's name
    trainable  whether the array is a leaf that collects gradients
    scalar     whether it behaves as NumPy's scalar; false if it is absent
    data       the elements as little-endian bytes in C order; bfloat16 is stored as float32
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from anyxp_devices import DeviceError, get_device

from .._core.array import PLAIN, SCALAR, Array, is_scalar, wrap
from .._core.interpreters import cannot_replay
from .._core.moves import check_detached, upload
from .._core.placement import context_for
from .._core.reading import read_values
from .._rules import dtypes as dt

VERSION = 1


def duplicate(x: Array) -> Array:
    """Implement `copy.copy` and `copy.deepcopy`. A trainable leaf gives a new leaf."""
    ops, native = x._ctx.ops, x._native
    if not ops.is_trainable(native):
        return x.copy("K")
    cannot_replay("it makes a leaf of a library's own autograd")
    return wrap(ops.make_trainable(ops.copy(ops.stop_gradient(native))), x._ctx)


def pickled(x: Array) -> tuple[Any, ...]:
    """Implement `__reduce__`."""
    trainable = x._ctx.ops.is_trainable(x._native)
    if not trainable:
        check_detached(x, "a pickle")
    values = read_values(x)
    state = {
        "version": VERSION,
        "dtype": x.dtype.name,
        "shape": values.shape,
        "device": str(x.device),
        "trainable": trainable,
        "scalar": is_scalar(x),
        "data": values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes(),
    }
    return rebuild_array, (state,)


def rebuild_array(state: dict[str, Any]) -> Array:
    """Load a pickled array."""
    if state["version"] > VERSION:
        raise ValueError(
            f"this array was pickled in format {state['version']} by a later anyxp. Upgrade anyxp."
        )
    dtype = dt.BY_NAME[state["dtype"]]
    stored = dt.NUMPY.get(dtype, dt.NUMPY[dt.float32])
    values = np.frombuffer(state["data"], stored.newbyteorder("<")).reshape(state["shape"]).astype(stored)
    try:
        ctx = context_for(get_device(state["device"]))
    except DeviceError:
        ctx = context_for(None)
        message = (
            f"an array was pickled on {state['device']}, which is missing here. It loads on {ctx.device}."
        )
        if dtype not in ctx.natives and dtype not in dt.NUMPY:
            dtype, message = dt.float32, f"{message[:-1]}, as float32."
        warnings.warn(message, stacklevel=2)
    ctx.native_dtype(dtype)
    native = ctx.cast(upload(values, ctx)._native, dtype)
    native = ctx.ops.make_trainable(native) if state["trainable"] else native
    return wrap(native, ctx, SCALAR if state.get("scalar") else PLAIN)
