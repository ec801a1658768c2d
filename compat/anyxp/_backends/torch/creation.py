"""Creation functions, and tensors from host memory."""

from __future__ import annotations

from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ..base import Kernel
from .tensors import DTYPES, RELEASE, TENSOR, Tensor, checked
from .unsigned import SIGNED

_arange, _asarray, _eye, _full, _linspace = torch.arange, torch.asarray, torch.eye, torch.full, torch.linspace
_COUNTING = (None, torch.int64, torch.float64, torch.float32)  # exact up to 2**24


def _blank(function: Kernel, doc: str) -> Kernel:
    def create(shape: Any, **kwargs: Any) -> Tensor:
        if type(shape) is tuple and shape:
            return function(*shape, **kwargs)  # which Torch parses sooner than a tuple
        return function(shape, **kwargs) if kwargs else function(shape)

    create.__doc__ = doc
    return create


empty = _blank(torch.empty, "Return an array whose values are not set.")
ones = _blank(torch.ones, "Return an array of ones.")
zeros = _blank(torch.zeros, "Return an array of zeros.")


def astype(x: Tensor, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Tensor:
    """Cast to a dtype, and move to a device."""
    if device is None and dtype is not x.dtype and type(dtype) is torch.dtype:
        return x.type(dtype)
    return compat.astype(x, dtype, copy=copy, device=device)


def can_share(x: np.ndarray[Any, Any]) -> bool:
    """Torch aborts on a negative stride, overwrites read-only memory, and refuses the other layouts."""
    flags = x.flags
    if not (flags.writeable and flags.aligned and x.dtype.isnative):
        return False
    size = x.itemsize
    for step in x.strides:  # noqa: SIM110 (a generator takes longer than the sharing)
        if step < 0 or step % size:
            return False
    return True


def from_numpy(x: np.ndarray[Any, Any], place: Any) -> Tensor:
    if not can_share(x):
        x = x.astype(x.dtype.newbyteorder("="), order="C")
    if x.dtype.char in "qQ":  # C's `long long` is a NumPy type of its own, which Torch may refuse
        x = x.view(x.dtype.str)
    tensor = torch.from_numpy(x)
    return tensor if place is None or place.type == "cpu" else tensor.to(place)


def asarray(
    obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None, **kwargs: Any
) -> Tensor:
    """Convert to a tensor. Torch reads any buffer as raw float32, so buffers go through NumPy."""
    if type(obj) is list and obj and type(obj[0]) is float and dtype is device is copy is None and not kwargs:
        return _asarray(obj)
    if isinstance(obj, TENSOR):
        if (
            not (copy or kwargs)
            and (dtype is None or dtype is obj.dtype)
            and (device is None or device == obj.device)
        ):
            return obj
        kwargs.setdefault(
            "requires_grad", obj.requires_grad and (dtype is None or DTYPES[dtype].kind in "fc")
        )
        device = obj.device if device is None else device
    elif isinstance(obj, (list, tuple)):
        if (
            obj
            and type(obj[0]) is not float
            and all(isinstance(x, TENSOR) for x in obj)
            and copy is not False
        ):
            return asarray(torch.stack(list(obj)), dtype=dtype, device=device, **kwargs)
    elif not isinstance(obj, (int, float, complex, range, np.generic)):
        host = _host_memory(obj)
        if host is not None:
            if copy is False and not can_share(host):
                raise ValueError(
                    "Torch cannot share read-only, reversed or byte-swapped memory. Allow a copy."
                )
            obj = from_numpy(host, None)
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def _host_memory(obj: Any) -> np.ndarray[Any, Any] | None:
    if isinstance(obj, np.ndarray):
        return obj
    try:
        return np.asarray(memoryview(obj))
    except TypeError:
        return None


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """Take another library's array through DLPack, without the layouts that abort the process."""
    if isinstance(x, np.ndarray):
        return asarray(x, device=device, copy=copy)
    if isinstance(x, TENSOR):
        x = x.resolve_conj().resolve_neg()
    if RELEASE < (2, 9):  # which takes no options
        return asarray(torch.from_dlpack(x), device=device, copy=copy)
    return torch.from_dlpack(x, device=device, copy=copy)


def full(shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None, **kwargs: Any) -> Tensor:
    """Return an array filled with one value."""
    shape = (shape,) if type(shape) is not tuple and isinstance(shape, int) else shape
    if dtype is device is None and not kwargs:
        return _full(shape, fill_value)
    return torch.full(shape, checked(fill_value, dtype), dtype=dtype, device=device, **kwargs)


def full_like(
    x: Tensor, /, fill_value: Any, *, dtype: Any = None, device: Any = None, **kwargs: Any
) -> Tensor:
    """Return an array like `x`, filled with one value."""
    return torch.full_like(x, checked(fill_value, dtype or x.dtype), dtype=dtype, device=device, **kwargs)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: Any = None,
    device: Any = None,
    **kwargs: Any,
) -> Tensor:
    """Return a matrix with ones on one diagonal."""
    if k == 0 and dtype not in SIGNED:
        if n_cols is dtype is device is None and not kwargs:
            return _eye(n_rows)
        return torch.eye(n_rows, n_rows if n_cols is None else n_cols, dtype=dtype, device=device, **kwargs)
    requires_grad = kwargs.pop("requires_grad", False)
    return compat.eye(n_rows, n_cols, k=k, dtype=dtype, device=device, **kwargs).requires_grad_(requires_grad)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None, **kwargs: Any
) -> Tensor:
    """Return evenly spaced values below `stop`. Torch rounds or overflows large integer ranges."""
    if stop is None:
        if (
            type(start) is type(step) is int
            and step == 1
            and start >= 0
            and dtype is device is None
            and not kwargs
        ):
            return _arange(start)
        start, stop = 0, start
    if not (type(start) is type(stop) is type(step) is int) or kwargs or step == 0:
        return compat.arange(start, stop, step, dtype=dtype, device=device, **kwargs)
    if start == 0 and step == 1 and 0 <= stop <= 2**24 and dtype in _COUNTING:
        return torch.arange(stop, dtype=dtype, device=device)
    count = len(range(start, stop, step))
    if max(abs(start), abs(stop), abs(step)) < 2**53:
        values = torch.arange(start, start + count * step, step, device=device)
    else:  # int64 wraps to the right bits
        values = torch.arange(count, device=device) * _wrapped(step) + _wrapped(start)
        values = values.view(torch.uint64) if max(start, start + (count - 1) * step) >= 2**63 else values
    return values if dtype is None or dtype is values.dtype else values.to(dtype)


def linspace(start: Any, stop: Any, /, num: int, *, endpoint: bool = True, **kwargs: Any) -> Tensor:
    """Return evenly spaced values."""
    if endpoint and not kwargs:
        return _linspace(start, stop, num)
    return compat.linspace(start, stop, num, endpoint=endpoint, **kwargs)


def _wrapped(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63
