"""Small facts about tensors that the corrections share."""

from __future__ import annotations

import cmath
import math
from typing import Any, TypeAlias

import torch
from torch.autograd import forward_ad

from anyxp_devices import release

from ..._rules import dtypes as dt
from ..._rules.shapes import check_not_broadcast

Tensor: TypeAlias = Any

RELEASE = release(torch.__version__)
"""For the corrections that only some versions need."""
NATIVE = {dtype: getattr(torch, dtype.name) for dtype in dt.ALL}
DTYPES = {native: dtype for dtype, native in NATIVE.items()}

is_compiling = torch.compiler.is_dynamo_compiling
_FEW = 32  # elements
TENSOR, INT64, BOOL = torch.Tensor, torch.int64, torch.bool  # a name of `torch` is slow to look up
_CONCRETE = (torch.Tensor, torch.nn.Parameter)
# Torch has no public test for a tensor inside `vmap` or `grad`.
_is_transformed = torch._C._functorch.is_functorch_wrapped_tensor
_are_transforms_active = torch._C._are_functorch_transforms_active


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
    if type(value) is not float and isinstance(value, TENSOR):
        return value
    dtype = x.dtype
    if isinstance(value, complex) or not -65504 <= value <= 65504:
        value = fit(value, dtype)
    return (
        torch.scalar_tensor(value, dtype=dtype, device=x.device)
        if type(x) is TENSOR
        else x.new_full((), value)
    )


def is_concrete(x: Tensor) -> bool:
    """Return whether `x` has memory of its own, unlike a tensor that is being traced or transformed."""
    return (
        not is_compiling() and type(x) in _CONCRETE and not (_are_transforms_active() and _is_transformed(x))
    )


def can_read(x: Tensor) -> bool:
    """Return whether Python may branch on the values of `x` without waiting for a GPU or breaking a trace."""
    return x.is_cpu and is_concrete(x)


def has_gradient(x: Tensor) -> bool:
    """Return whether autograd follows `x`, backward or forward."""
    return bool(x.requires_grad and torch.is_grad_enabled()) or forward_ad.unpack_dual(x).tangent is not None


def is_constant(x: Tensor) -> bool:
    """Return whether surely no gradient passes through a result, so that any kernel may finish it."""
    return not x.requires_grad and forward_ad._current_level < 0 and is_concrete(x)


def few_values(x: Tensor) -> list[Any] | None:
    """Return the values of a tensor that can be read, if Python is quicker over so few than a kernel."""
    if (
        is_compiling()
        or type(x) is not TENSOR
        or _are_transforms_active()
        or not x.is_cpu
        or x.numel() > _FEW
    ):
        return None
    values: list[Any] = x.tolist()
    if (ndim := x.ndim) == 1:
        return values
    for _ in range(ndim - 1):
        values = [value for row in values for value in row]
    return values if ndim else [values]


def is_finite(x: Tensor) -> bool:
    """Return whether the values can be read, and are surely all finite."""
    values = few_values(x)
    if values is not None:
        return cmath.isfinite(sum(values))
    return can_read(x) and cmath.isfinite(x.detach().sum().item())


def resolved(x: Tensor) -> Tensor:
    """Apply the lazy conjugate and negative bits, which other views of the memory would miss."""
    return x.resolve_conj().resolve_neg() if is_compiling() or x.is_conj() or x.is_neg() else x


def check_writable(x: Tensor) -> None:
    if 0 in x.stride():
        check_not_broadcast(x.shape, x.stride())


def is_apart(a: Tensor, b: Tensor) -> bool:
    """Return whether two tensors surely share no memory."""
    if is_compiling() or type(a) not in _CONCRETE or type(b) not in _CONCRETE:
        return False
    try:
        gap = a.data_ptr() - b.data_ptr()
    except RuntimeError:  # a tensor inside `vmap` or `grad` has no address
        return False
    lower = b if gap > 0 else a  # no stride is negative, so each begins at its address
    return bool(abs(gap) >= (lower.nbytes if lower.is_contiguous() else _extent(lower)))


def apart_from(value: Tensor, target: Tensor) -> Tensor:
    """Return `value`, copied if a write to `target` could change it midway."""
    if is_apart(value, target) or (
        is_constant(value) and is_concrete(target) and is_same_view(value, target)
    ):
        return value
    return value.clone()


def is_same_view(a: Tensor, b: Tensor) -> bool:
    """Return whether two concrete tensors read the same memory in the same way."""
    return bool(
        a.data_ptr() == b.data_ptr()
        and (a.shape, a.stride(), a.is_conj(), a.is_neg()) == (b.shape, b.stride(), b.is_conj(), b.is_neg())
    )


def _extent(x: Tensor) -> int:
    """Return the bytes from the first element to the end of the last."""
    last = 0
    for length, step in zip(x.shape, x.stride()):  # noqa: B905 (the check takes as long as the loop)
        last += (length - 1) * step
    return int((last + 1) * x.itemsize)
