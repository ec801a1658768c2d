"""array-api-compat's helper functions, with their meaning: native arrays in, native arrays out."""

from __future__ import annotations

import math
from typing import Any

import array_api_compat as compat
from array_api_compat import (
    is_array_api_obj,
    is_array_api_strict_namespace,
    is_cupy_array,
    is_dask_array,
    is_dpnp_array,
    is_dpnp_namespace,
    is_jax_array,
    is_mparray_array,
    is_mparray_namespace,
    is_ndonnx_array,
    is_ndonnx_namespace,
    is_numpy_array,
    is_pydata_sparse_array,
    is_pydata_sparse_namespace,
    is_torch_array,
)

from anyxp_devices import DeviceSpec, backend_of_type, get_device, publish

from .._backends.loading import ops_for
from .._core.array import Array, with_buffer
from .._numpy.shapes import shape
from .._rules.shapes import Axes, known_lengths, many_axes
from ..native._creation import native_device
from .namespace import array_namespace

__all__ = [
    "device", "get_namespace", "size", "to_device", "is_array_api_obj", "is_lazy_array",
    "is_writeable_array", "is_cupy_array", "is_dask_array", "is_jax_array", "is_ndonnx_array",
    "is_numpy_array", "is_pydata_sparse_array", "is_torch_array", "is_array_api_strict_namespace",
    "is_cupy_namespace", "is_dask_namespace", "is_jax_namespace", "is_ndonnx_namespace",
    "is_numpy_namespace", "is_pydata_sparse_namespace", "is_torch_namespace",
    "is_dpnp_array", "is_dpnp_namespace", "is_mparray_array", "is_mparray_namespace",
]  # fmt: skip


get_namespace = array_namespace


def device(x: Any, /) -> Any:
    """Return an array's device: anyxp's for an `Array`, and the library's own for a native array."""
    return x.device if type(x) is Array else compat.device(x)


def size(x: Any = None, axis: Axes = None, *, a: Any = None) -> int | None:
    """Return the number of elements, along some axes or in all, or None if it is not known yet.

    `a` is NumPy's name for `x`.
    """
    x = a if x is None else x
    lengths = known_lengths(x.shape) if hasattr(x, "shape") else shape(x)
    if axis is not None:
        lengths = tuple([lengths[i] for i in many_axes(axis, len(lengths))])
    return None if None in lengths else math.prod(lengths)


def to_device(x: Any, device: DeviceSpec, /, *, stream: Any = None) -> Any:
    """Move an array. A native array stays in its library, except that CuPy's goes to NumPy for the CPU."""
    backend = backend_of_type(type(x))
    if backend is None or device is None:  # None is the device of an array that is being traced
        return compat.to_device(x, device, stream=stream)
    if "cpu" not in backend.kinds and get_device(device).kind == "cpu":
        return compat.to_device(x, "cpu", stream=stream)
    return compat.to_device(x, native_device(ops_for(backend.name), backend.name, device), stream=stream)


def is_lazy_array(x: object) -> bool:
    """Return whether reading the values of an array may fail, or start a computation."""
    if type(x) is Array:
        return x._ctx.is_lazy
    return bool(compat.is_lazy_array(x))


def is_writeable_array(x: object) -> bool:
    """Return whether an array takes assignment."""
    if type(x) is Array:
        return x._ctx.ops.is_writeable(with_buffer(x))
    return bool(compat.is_writeable_array(x))


def is_numpy_namespace(xp: Any) -> bool:
    """Return whether a namespace is NumPy's own, array-api-compat's for it, or anyxp's."""
    return bool(xp.__name__ == "anyxp.native.numpy" or compat.is_numpy_namespace(xp))


def is_torch_namespace(xp: Any) -> bool:
    """Return whether a namespace is PyTorch's own, array-api-compat's for it, or anyxp's."""
    return bool(xp.__name__ == "anyxp.native.torch" or compat.is_torch_namespace(xp))


def is_cupy_namespace(xp: Any) -> bool:
    """Return whether a namespace is CuPy's own, array-api-compat's for it, or anyxp's."""
    return bool(xp.__name__ == "anyxp.native.cupy" or compat.is_cupy_namespace(xp))


def is_dask_namespace(xp: Any) -> bool:
    """Return whether a namespace is Dask's own, array-api-compat's for it, or anyxp's."""
    return bool(xp.__name__ == "anyxp.native.dask" or compat.is_dask_namespace(xp))


def is_jax_namespace(xp: Any) -> bool:
    """Return whether a namespace is JAX's own, array-api-compat's for it, or anyxp's."""
    return bool(xp.__name__ == "anyxp.native.jax" or compat.is_jax_namespace(xp))


publish("anyxp", *[globals()[name] for name in __all__])
