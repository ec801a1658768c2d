"""Handing an array to Numba, CuPy, RAPIDS and their like through the CUDA Array Interface, version 3."""

from __future__ import annotations

from collections.abc import Callable
from types import MethodType
from typing import Any

from anyxp_devices import get_backend

from .._core.array import Array, is_read_by_copy
from .._core.moves import check_detached
from .._core.placement import context_of
from .._core.proxies import unproxied
from .._core.views import View
from .._rules import dtypes as dt


def cuda_interface(x: Array) -> dict[str, Any]:
    """Implement `Array.__cuda_array_interface__`.

    The interface cannot own a copy, so only an array with lasting memory of its own has it. For any other
    this raises `AttributeError`, which lets a consumer try DLPack.
    """
    device = x.device
    if device.kind != "cuda":
        raise AttributeError(f"an array on {device} has no __cuda_array_interface__. It needs a CUDA device.")
    check_detached(x, "another library", BufferError)
    if not context_of(device).has_views:
        raise AttributeError(f"a write replaces the memory of an array on {device}. Pass on x.native.")
    if x.dtype not in dt.NUMPY:
        raise AttributeError(f"__cuda_array_interface__ cannot describe {x.dtype}. Use DLPack, or cast it.")
    interface = None if is_read_by_copy(x) else get_backend(device.backend).cuda_interface(x.native)
    if interface is None:
        raise AttributeError(f"this view has no memory of its own on {device}. Pass on x.copy().")
    is_read_only = isinstance(x._link, View) and any(step.read_only for step in x._link.steps())
    return interface | {"data": (interface["data"][0], is_read_only or interface["data"][1])}


class DeferringOnCuda:
    """An `__array_ufunc__` that is None when it is read from an array on a CUDA device.

    CuPy computes with any operand that has the interface, unless this attribute of the operand is None, so
    `native + x` would not be anyxp's. NumPy reads the attribute from the class, and still finds the method.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, x: Any, owner: type | None = None) -> Any:
        if x is None:
            return self._method
        return None if unproxied(x).device.kind == "cuda" else MethodType(self._method, x)
