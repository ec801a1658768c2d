"""Where Torch promotes as anyxp does, it casts inside one call, which takes half the time of two."""

from __future__ import annotations

from typing import Any

import torch

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.primitives import COMPARISONS
from ..base import Kernel
from .elementwise import divide_by_scalar, plain
from .indexing import setitem
from .linalg import inexact_matmul
from .tensors import NATIVE, Tensor, apart_from, check_writable, fit
from .unsigned import SIGNED

_WITH_SCALARS = (dt.float32, dt.float64, dt.uint8, dt.int8, dt.int16, dt.int32, dt.int64)
_MIRRORED = {
    **{
        name: name
        for name in ("add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor", *COMPARISONS[:2])
    },
    **{"less": "greater", "greater": "less", "less_equal": "greater_equal", "greater_equal": "less_equal"},
}
"""The functions that take a scalar on the right, each with the one that swaps its operands."""
_ONLY_ON_THE_RIGHT = ("subtract", "divide")  # on the left, `scalar / x` is `scalar * (1 / x)`
_PROMOTING = (
    *(
        *_MIRRORED,
        *_ONLY_ON_THE_RIGHT,
        "pow",
        "maximum",
        "minimum",
        "bitwise_left_shift",
        "bitwise_right_shift",
    ),
    *("atan2", "copysign", "hypot", "logaddexp", "nextafter"),
)


def _promotes_to(name: str, dtype: DType, others: Any) -> bool:
    if name == "subtract" and dt.bool in others:  # it refuses a bool beside any dtype
        return False
    return all(torch.promote_types(NATIVE[dtype], NATIVE[other]) is NATIVE[dtype] for other in others)


def kernel(name: str, operands: tuple[DType | type, ...], dtype: DType) -> Kernel | None:
    """Return a function for these operands, where Torch's own is right for `dtype`."""
    arrays, native = [kind for kind in operands if type(kind) is DType], NATIVE[dtype]
    if any(NATIVE[own] in SIGNED for own in (dtype, *arrays)):
        return None
    if name == "setitem":
        return None if arrays[-1].kind == "c" else setitem
    if len(arrays) < len(operands):
        return _with_scalar(name, operands, dtype) if dtype in _WITH_SCALARS else None
    if name.startswith("logical_") or name == "signbit":  # these take any dtype
        return None if any(own in dt.HALVES for own in arrays) else plain(name)
    if not _promotes_to(name, dtype, arrays):
        return None
    if name in ("concat", "stack"):
        return _joining(torch.cat if name == "concat" else torch.stack, None if dtype in arrays else native)
    if name == "matmul":
        return inexact_matmul if arrays == [dtype, dtype] and dtype.kind in "fc" else None
    if name == "where":
        return _choosing(arrays, dtype)
    if all(own is dtype for own in arrays) or name not in _PROMOTING:
        return None
    return _led_by(arrays[1] is dtype, plain(name), native)


def _with_scalar(name: str, operands: tuple[DType | type, ...], dtype: DType) -> Kernel | None:
    first, second = operands
    native, is_cast = NATIVE[dtype], first is not dtype and second is not dtype
    if name == "where":
        return _choosing_scalar(type(first) is DType, type(second) is DType, dtype)
    if type(first) is DType and (name in _MIRRORED or name in _ONLY_ON_THE_RIGHT):
        function = divide_by_scalar if name == "divide" else plain(name)
        return (lambda x, scalar: function(x.type(native), scalar)) if is_cast else function
    if type(first) is DType or name not in _MIRRORED:
        return None
    function = plain(_MIRRORED[name])
    return (
        (lambda scalar, x: function(x.type(native), scalar))
        if is_cast
        else lambda scalar, x: function(x, scalar)
    )


def _choosing_scalar(first_is_array: bool, second_is_array: bool, dtype: DType) -> Kernel:
    native, is_narrow = NATIVE[dtype], dtype is dt.float32

    def kernel(mask: Tensor, x1: Any, x2: Any) -> Tensor:
        if second_is_array:
            return torch.where(
                mask, fit(x1, native) if is_narrow else x1, x2 if x2.dtype is native else x2.type(native)
            )
        if not first_is_array:
            x1 = torch.scalar_tensor(fit(x1, native) if is_narrow else x1, dtype=native, device=mask.device)
        elif x1.dtype is not native:
            x1 = x1.type(native)
        return x1.where(mask, fit(x2, native) if is_narrow else x2)

    return kernel


def _joining(function: Kernel, dtype: Any) -> Kernel:
    """`dtype` is given where no array has it, so that one must be cast for the others to follow."""

    def kernel(arrays: list[Tensor], axis: int | None = 0) -> Tensor:
        if dtype is not None:
            arrays = [arrays[0].type(dtype), *arrays[1:]]
        return function([x.reshape(-1) for x in arrays]) if axis is None else function(arrays, axis)

    return kernel


def _led_by(by_second: bool, function: Kernel, dtype: Any) -> Kernel:
    """One operand is brought to the dtype, and Torch brings the other. A 0-d one would not be followed."""

    def first_leads(x1: Tensor, x2: Tensor) -> Tensor:
        return function(x1 if x1.dtype is dtype else x1.type(dtype), x2 if x1.ndim else x2.type(dtype))

    def second_leads(x1: Tensor, x2: Tensor) -> Tensor:
        return function(x1 if x2.ndim else x1.type(dtype), x2)

    return second_leads if by_second else first_leads


def _choosing(dtypes: list[DType], dtype: DType) -> Kernel:
    native, where = NATIVE[dtype], torch.Tensor.where
    if dtypes == [dtype, dtype]:
        return lambda mask, x1, x2: where(x1, mask, x2)
    if dtypes[1] is dtype:
        return lambda mask, x1, x2: where(x1 if x2.ndim else x1.type(native), mask, x2)
    if dtypes[0] is dtype:
        return lambda mask, x1, x2: where(x1, mask, x2 if x1.ndim else x2.type(native))
    return lambda mask, x1, x2: where(x1.type(native), mask, x2 if x1.ndim else x2.type(native))


def in_place(name: str, first: DType, second: DType, dtype: DType) -> Kernel | None:
    """Return an in-place method that computes in `dtype`, and rounds to the first operand's at the end."""
    if any(NATIVE[own] in SIGNED for own in (first, second, dtype)) or not _promotes_to(
        name, dtype, (first, second)
    ):
        return None
    method, native = getattr(torch.Tensor, f"{name}_"), NATIVE[dtype]
    must_cast = dtype is not first and dtype is not second

    def kernel(x1: Tensor, x2: Tensor) -> Tensor:
        check_writable(x1)
        x2 = x2.type(native) if must_cast else apart_from(x2, x1)
        return method(x1, x2[None] if dtype is not first and x1.ndim and not x2.ndim else x2)

    return kernel
