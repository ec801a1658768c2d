"""The elementwise functions of a native namespace."""

from __future__ import annotations

import math
from typing import Any

from .._backends.base import Kernel, Ops, kernel_of, offered
from .._rules import dtypes as dt
from .._rules.declaring import PRIMITIVES, TO_FLOAT
from .._rules.primitives import COMPARISONS


def elementwise(ops: Ops, name: str, theirs: Kernel) -> Kernel:
    """Return the library's own function where it is right, and else one that picks a kernel by dtype."""
    natives = {d: native for d, native in ops.dtypes().items() if d.kind in PRIMITIVES[name].kinds}
    corrected = {natives[d]: kernel for d, kernel in ops.corrections.get(name, {}).items() if d in natives}
    own: Kernel | None = getattr(ops.namespace, name, None)
    if own is None or name in ops.overridden:
        corrected = {native: kernel_of(ops, name, d) for d, native in natives.items()}
    if PRIMITIVES[name].arity == 2 and (corrected or not ops.promotes):
        function = _binary(ops, name, theirs, natives, corrected)
    elif corrected and name not in ops.may_return_input:
        function = _unary(
            ops, own or theirs, corrected, {native: kernel_of(ops, name, d) for d, native in natives.items()}
        )
    else:
        return own or theirs
    function.__doc__ = f"The standard's `{name}`. It also takes the library's own keywords."
    return function


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if isinstance(out, tuple) and len(out) == 1:  # NumPy's other spelling
        (out,) = out
    if out.dtype != result.dtype or out.shape != result.shape:
        return None  # the library decides about casting and resizing
    out[...] = result
    return out


def _unary(ops: Ops, theirs: Kernel, corrected: dict[Any, Kernel], kernels: dict[Any, Kernel]) -> Kernel:
    array_type: Any = ops.array_type
    is_plain = ops.is_plain

    def function(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(x) is array_type and not (args or kwargs):
            dtype = x.dtype
            return kernels[dtype](x) if dtype in corrected else theirs(x)
        if is_plain(x) and x.dtype in corrected and not args and kwargs.keys() <= {"out"}:
            result = _into(kwargs.get("out"), corrected[x.dtype](x))
            if result is not None:
                return result
        return theirs(x, *args, **kwargs)

    return function


def _binary(
    ops: Ops, name: str, theirs: Kernel, natives: dict[dt.DType, Any], corrected: dict[Any, Kernel]
) -> Kernel:
    array_type: Any = ops.array_type
    is_plain = ops.is_plain
    kernels = {native: kernel_of(ops, name, dtype) for dtype, native in natives.items()}
    with_int = {
        native: kernel
        for dtype, native in natives.items()
        if dtype.kind != "b" and (kernel := offered(ops.scalar_kernel, name, dtype))
    }
    with_float = {native: k for native, k in with_int.items() if ops.by_native_dtype[native].kind in "fc"}
    ranges = {native: dt.RANGE[dtype] for dtype, native in ops.dtypes().items() if dtype in dt.RANGE}

    def general(x1: Any, x2: Any, out: Any) -> Any:
        """Return the result, or None if it is the library's business."""
        array, other = (x1, x2) if is_plain(x1) else (x2, x1)
        if not is_plain(array) or not (is_plain(other) or type(other) in (bool, int, float, complex)):
            return None
        if type(other) is int and array.dtype in ranges:
            low, high = ranges[array.dtype]
            if PRIMITIVES[name].lift == TO_FLOAT:
                return None
            if name in COMPARISONS and not low <= other <= high:  # every element is on one side of it
                beyond = math.inf if other > 0 else -math.inf
                x1, x2 = (x1, beyond) if array is x1 else (beyond, x2)
        a, b = ops.promoted((x1, x2))
        if a.dtype not in (kernels if out is None else corrected):
            return None
        return _into(out, kernels[a.dtype](a, b))

    def function(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(x1) is array_type and not (args or kwargs):
            dtype = x1.dtype
            if type(x2) is array_type:
                if x2.dtype is dtype:
                    return kernels.get(dtype, theirs)(x1, x2)
            elif type(x2) is float and dtype in with_float:
                return with_float[dtype](x1, x2)
            elif type(x2) is int and 0 <= x2 < 128 and dtype in with_int:
                return with_int[dtype](x1, x2)
        if not args and kwargs.keys() <= {"out"}:
            result = general(x1, x2, kwargs.get("out"))
            if result is not None:
                return result
        return theirs(x1, x2, *args, **kwargs)

    return function
