"""Functions that rearrange elements, where array-api-compat's are incomplete or slow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import array_api_compat.torch as compat
import torch

from ..._rules.shapes import Axes, broadcast_shapes, integers, many_axes
from ..base import Kernel
from ..shifts import net_shifts
from .promotion import promoted
from .tensors import RELEASE, TENSOR, Tensor, is_concrete, is_constant
from .unsigned import SIGNED, signed, through_signed

_cat, _stack, _where = torch.cat, torch.stack, TENSOR.where
_flip = through_signed(torch.flip)
_roll = through_signed(torch.roll)
_repeat = through_signed(torch.repeat_interleave)
_tril = through_signed(torch.tril)
_triu = through_signed(torch.triu)


def broadcast_arrays(*arrays: Tensor) -> tuple[Tensor, ...]:
    """Broadcast arrays against each other."""
    shape = broadcast_shapes(*[tuple(x.shape) for x in arrays])
    return tuple([x.expand(shape) for x in arrays])


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0, **kwargs: Any) -> Tensor:
    """Join arrays along an existing axis."""
    if axis is None:
        arrays, axis = [x.reshape(-1) for x in arrays], 0
    return _join(_cat, arrays, axis, kwargs)


def stack(arrays: Sequence[Tensor], /, axis: int = 0, **kwargs: Any) -> Tensor:
    """Join arrays along a new axis."""
    return _join(_stack, arrays, axis, kwargs)


def _join(function: Kernel, arrays: Sequence[Tensor], axis: int, kwargs: dict[str, Any]) -> Tensor:
    if not kwargs:
        try:
            return function(arrays, axis)
        except RuntimeError:  # Torch promotes these as the standard does, or refuses to
            pass
    return function(promoted(arrays), kwargs.pop("dim", axis), **kwargs)


def diff(
    x: Tensor, /, *, axis: int = -1, n: int = 1, prepend: Tensor = None, append: Tensor = None
) -> Tensor:
    """Return the n-th differences along an axis."""
    if n and (prepend is not None or append is not None):
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    if x.dtype.is_complex:
        return torch.complex(torch.diff(x.real, n, axis), torch.diff(x.imag, n, axis))
    return torch.diff(signed(x), n, axis).view(x.dtype) if x.dtype in SIGNED else x.diff(n, axis)


def flip(x: Tensor, /, *, axis: Axes = None, **kwargs: Any) -> Tensor:
    """Reverse the order of elements along axes."""
    if kwargs:
        return compat.flip(x, axis=axis, **kwargs)
    if axis is None and x.ndim == 1 and x.dtype not in SIGNED:
        return x.flip(0)
    return _flip(x, tuple(range(x.ndim)) if axis is None else integers(axis))


def matrix_transpose(x: Tensor, /) -> Tensor:
    """Swap the last two axes."""
    if x.ndim < 2:
        raise ValueError(f"a {x.ndim}-d array has no matrix transpose. Give it two axes or more.")
    return x.mT


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Return coordinate grids: new arrays, each of its own dtype, where Torch gives broadcast views."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}.')
    axes = list(range(len(arrays)))
    if indexing == "xy" and len(arrays) > 1:
        axes[:2] = 1, 0
    lines = [
        x.reshape([x.numel() if i == axis else 1 for i in range(len(arrays))])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    return tuple([x.clone(memory_format=torch.contiguous_format) for x in broadcast_arrays(*lines)])


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """Return the indices of the elements that are not zero."""
    if x.ndim == 0:
        raise ValueError("nonzero() of a 0-d array is undefined. Reshape it to (1,).")
    if x.dtype is torch.bool and x.is_cpu and is_constant(x) and x.numel() > 4096:  # NumPy's is far quicker
        return tuple([torch.from_numpy(places) for places in x.numpy().nonzero()])
    return (signed(x) if x.dtype in SIGNED else x).nonzero(as_tuple=True)  # type: ignore[no-any-return]


def repeat(x: Tensor, repeats: Any, /, *, axis: int | None = None) -> Tensor:
    """Repeat each element."""
    return _repeat(x, repeats.long() if isinstance(repeats, TENSOR) else repeats, axis)


def reshape(x: Tensor, /, shape: Any, *, copy: bool | None = None, **kwargs: Any) -> Tensor:
    """Give the elements another shape."""
    if copy is None and not kwargs and type(shape) is tuple and shape:
        return x.reshape(*shape)  # which Torch parses sooner than a tuple
    return compat.reshape(x, shape, copy=copy, **kwargs)


def roll(x: Tensor, /, shift: int | Sequence[int], *, axis: Axes = None) -> Tensor:
    """Shift elements along axes, cyclically. One shift serves several axes, and the reverse."""
    if axis is None and type(shift) is int and abs(shift) < 2**31 and x.dtype not in SIGNED:
        return x.roll(shift, 0) if x.ndim == 1 else x.roll(shift)
    if axis is None:
        return _roll(x, sum(integers(shift)) % max(x.numel(), 1))
    totals = net_shifts(shift, axis, x.shape)
    return _roll(x, list(totals.values()), list(totals)) if totals and x.numel() else x.clone()


def squeeze(x: Tensor, /, axis: int | Sequence[int]) -> Tensor:
    """Remove axes of length one."""
    shape = x.shape
    if type(axis) is int and 0 <= axis < len(shape) and shape[axis] == 1:
        return x.squeeze(axis)
    axes = many_axes(axis, len(shape))
    for i in axes:
        if shape[i] != 1:
            raise ValueError(f"cannot squeeze axis {i} of shape {tuple(shape)}: its length is not one.")
    return x.squeeze(axes)


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Zero the elements above a diagonal."""
    return _tril(x, k)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Zero the elements below a diagonal."""
    return _triu(x, k)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Split an array along an axis. As in NumPy, single elements are copies."""
    if x.ndim == 0:
        raise ValueError("a 0-d array has no axis to unstack.")
    if x.ndim == 1 and RELEASE < (2, 13) and not is_concrete(x):  # `vmap` has no rule for `unbind_copy`
        return tuple([part.clone() for part in x.unbind(axis)])
    return tuple(torch.unbind_copy(x, axis) if x.ndim == 1 else x.unbind(axis))


def where(condition: Tensor, x1: Any, x2: Any, /) -> Tensor:
    """Choose from `x1` where `condition` holds, and else from `x2`."""
    if type(x1) is TENSOR and (dtype := x1.dtype) not in SIGNED:
        if type(x2) is TENSOR and x2.dtype is dtype:
            return _where(x1, condition, x2)
        if type(x2) is float and dtype.is_floating_point and -65504 <= x2 <= 65504:
            return x1.where(condition, x2)
    x1, x2 = promoted((x1, x2))
    if isinstance(x1, TENSOR) and x1.dtype in SIGNED:
        return torch.where(condition, signed(x1), signed(x2)).view(x1.dtype)
    return torch.where(condition, x1, x2)


def expand_dims(x: Tensor, /, axis: int | tuple[int, ...] = 0) -> Tensor:
    """Insert axes of length one."""
    if type(axis) is not int:
        return compat.expand_dims(x, axis)
    return x.unsqueeze(axis) if axis else x[None]
