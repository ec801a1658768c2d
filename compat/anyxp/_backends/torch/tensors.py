"""Small facts about tensors that the corrections share."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import torch

from ..._rules import dtypes as dt
from ..._rules.shapes import check_not_broadcast

Tensor: TypeAlias = Any

NATIVE = {dtype: getattr(torch, dtype.name) for dtype in dt.ALL}
DTYPES = {native: dtype for dtype, native in NATIVE.items()}

is_compiling = torch.compiler.is_dynamo_compiling
_CONCRETE = (torch.Tensor, torch.nn.Parameter)
# Torch has no public test for a tensor inside `vmap` or `grad`.
_is_transformed = torch._C._functorch.is_functorch_wrapped_tensor


def _limits(dtype: Any) -> tuple[float, float]:
    info = torch.finfo(dtype)
    return info.max, info.max + info.eps * 2.0 ** (math.frexp(info.max)[1] - 2)


# The greatest value of each narrow float, and the least that rounds to infinity.
_LIMITS = {dtype: _limits(dtype) for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.complex64)}


def fit(value: Any, dtype: Any) -> Any:
    """Round a Python scalar beyond a floating dtype's range, which Torch would refuse."""
    if isinstance(value, complex):
        return complex(fit(value.real, dtype), fit(value.imag, dtype))
    if -65504 <= value <= 65504 or not (dtype.is_floating_point or dtype.is_complex):
        return value
    if dtype in _LIMITS and abs(value) > _LIMITS[dtype][0]:
        greatest, overflow = _LIMITS[dtype]
        return math.copysign(greatest if abs(value) < overflow else math.inf, value)
    return float(value)


def checked(value: Any, dtype: Any) -> Any:
    """Like `fit`, and refuse a Python integer that Torch would wrap. Anything else passes through."""
    if dtype not in DTYPES or not isinstance(value, (int, float, complex)):
        return value
    if type(value) is int and DTYPES[dtype] in dt.RANGE:
        return dt.check_range(value, DTYPES[dtype])
    return fit(value, dtype)


def like(value: Any, x: Tensor) -> Tensor:
    """Return a Python scalar as a 0-d tensor that matches `x`. A tensor passes through."""
    return value if isinstance(value, torch.Tensor) else x.new_full((), fit(value, x.dtype))


def is_concrete(x: Tensor) -> bool:
    """Return whether `x` has memory of its own, unlike a tensor that is being traced or transformed."""
    return not is_compiling() and type(x) in _CONCRETE and not _is_transformed(x)


def can_read(x: Tensor) -> bool:
    """Return whether Python may branch on the values of `x` without waiting for a GPU or breaking a trace."""
    return bool(x.is_cpu) and is_concrete(x)


def resolved(x: Tensor) -> Tensor:
    """Apply the lazy conjugate and negative bits, which other views of the memory would miss."""
    return x.resolve_conj().resolve_neg() if is_compiling() or x.is_conj() or x.is_neg() else x


def check_writable(x: Tensor) -> None:
    if 0 in x.stride():
        check_not_broadcast(x.shape, x.stride())


def apart_from(value: Tensor, target: Tensor) -> Tensor:
    """Return `value`, copied if a write to `target` could change it midway."""
    if not (is_concrete(value) and is_concrete(target)):
        return value.clone()
    a, b = value.untyped_storage(), target.untyped_storage()
    if not -a.nbytes() < a.data_ptr() - b.data_ptr() < b.nbytes():
        return value
    if is_same_view(value, target) or _end(value) <= target.data_ptr() or _end(target) <= value.data_ptr():
        return value
    return value.clone()


def is_same_view(a: Tensor, b: Tensor) -> bool:
    """Return whether two concrete tensors read the same memory in the same way."""
    return bool(
        a.data_ptr() == b.data_ptr()
        and (a.shape, a.stride(), a.is_conj(), a.is_neg()) == (b.shape, b.stride(), b.is_conj(), b.is_neg())
    )


def _end(x: Tensor) -> int:
    last = sum((length - 1) * step for length, step in zip(x.shape, x.stride(), strict=True))
    return int(x.data_ptr() + (last + 1) * x.element_size())
