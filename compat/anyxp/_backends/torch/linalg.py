"""Products and linear algebra. Torch lacks products of bools and wide unsigned integers, and of any
integers off the CPU."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import Any

import array_api_compat.torch as compat
import torch

from ..._rules.results import EigResult
from ..._rules.shapes import broadcast_shapes, many_axes, reduced_size
from .. import long_sums
from . import reductions
from .promotion import promoted
from .tensors import BOOL, INT64, Tensor, can_read, few_values, is_concrete, is_constant
from .unsigned import SIGNED, signed, through_signed

# Torch's own check for failure takes several kernels, where one matrix needs one number read.
_solve_unchecked, _inv_unchecked = torch.linalg.solve_ex, torch.linalg.inv_ex
_dot, _matmul, _vector_norm = torch.dot, torch.matmul, torch.linalg.vector_norm
_FULL_FLOATS = (torch.float32, torch.float64)
_WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}
_FULL_PRECISION = (*_WIDER, *_WIDER.values())
_MOST_BLOCKS = 512
_LONG_DOT = 2**19  # up to here the product of two vectors keeps its digits; past it, on some processors alone
_SHORT = 128  # terms
_STEP_ELEMENTS = 2**24  # bounds the temporary of `matmul_by_sums`


def _has_kernel(x: Tensor) -> bool:
    dtype = x.dtype
    if dtype.is_floating_point or dtype.is_complex:
        return True
    return bool(x.is_cpu) and dtype not in SIGNED and dtype is not BOOL


def matmul_by_sums(x1: Tensor, x2: Tensor) -> Tensor:
    """Multiply integer matrices exactly with elementwise kernels, some inner indices at a time."""
    a = x1 if x1.ndim > 1 else x1[None, :]
    b = x2 if x2.ndim > 1 else x2[:, None]
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"matmul() of shapes {tuple(x1.shape)} and {tuple(x2.shape)}: inner lengths differ.")
    result = a.new_zeros((*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    step = max(1, _STEP_ELEMENTS // max(result.numel(), 1))
    for start in range(0, a.shape[-1], step):
        inner = slice(start, start + step)
        result = result + (a[..., :, inner, None] * b[..., None, inner, :]).sum(-2, dtype=a.dtype)
    result = result if x1.ndim > 1 else result.squeeze(-2)
    return result if x2.ndim > 1 else result.squeeze(-1)


def inexact_matmul(x1: Tensor, x2: Tensor) -> Tensor:
    """For one floating dtype."""
    if x1.numel() >= long_sums.LONG and long_sums.is_long_product(x1, x2):
        step = max(long_sums.LONG if x1.ndim + x2.ndim > 2 else _LONG_DOT, x1.shape[-1] // _MOST_BLOCKS)
        if x1.shape[-1] > step:
            blocks = zip(x1.split(step, -1), x2.split(step, -min(x2.ndim, 2)), strict=True)
            return torch.stack([_matmul(a, b) for a, b in blocks]).sum(0)
    return _matmul(x1, x2)


def matmul(x1: Tensor, x2: Tensor, /, **kwargs: Any) -> Tensor:
    """Return the matrix product."""
    dtype = x1.dtype
    if dtype is not x2.dtype:
        x1, x2 = promoted((x1, x2))
    elif (dtype.is_floating_point or dtype.is_complex) and not kwargs:
        return inexact_matmul(x1, x2)
    if _has_kernel(x1) or kwargs or not (x1.ndim and x2.ndim):
        return torch.matmul(x1, x2, **kwargs)
    if x1.dtype is BOOL:
        return torch.matmul(x1.float(), x2.float()) > 0
    return (torch.matmul if x1.is_cpu else matmul_by_sums)(signed(x1), signed(x2)).view(x1.dtype)


def tensordot(x1: Tensor, x2: Tensor, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Tensor:
    """Contract axes of two arrays. Torch's own would broadcast a contracted axis of length one."""
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left, right = many_axes(left, x1.ndim), many_axes(right, x2.ndim)
    inner = [x1.shape[i] for i in left]
    if inner != [x2.shape[i] for i in right]:
        raise ValueError(f"tensordot() of shapes {tuple(x1.shape)} and {tuple(x2.shape)}: the axes differ.")
    free1, free2 = [i for i in range(x1.ndim) if i not in left], [i for i in range(x2.ndim) if i not in right]
    rows, columns = [x1.shape[i] for i in free1], [x2.shape[i] for i in free2]
    a = x1.permute([*free1, *left]).reshape(math.prod(rows), math.prod(inner))
    b = x2.permute([*right, *free2]).reshape(math.prod(inner), math.prod(columns))
    return matmul(a, b).reshape([*rows, *columns]) if rows or columns else matmul(a[0], b[:, 0])


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """Return the dot product of vectors, conjugating the first."""
    if (
        x1.dtype is x2.dtype in _FULL_FLOATS
        and x1.ndim == 1 == x2.ndim
        and axis in (0, -1)
        and (length := x1.numel()) == x2.numel()
    ):
        return _dot(x1, x2) if length <= _LONG_DOT else inexact_matmul(x1, x2)
    x1, x2 = promoted((x1, x2))
    if axis != -1:
        x1, x2 = x1.movedim(axis, -1), x2.movedim(axis, -1)
    if not (x1.ndim and x2.ndim) or x1.shape[-1] != x2.shape[-1]:
        raise ValueError(f"vecdot() of shapes {tuple(x1.shape)} and {tuple(x2.shape)}: the lengths differ.")
    if x1.dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128):
        return torch.linalg.vecdot(x1, x2)
    return matmul(x1.unsqueeze(-2), x2.unsqueeze(-1))[..., 0, 0]


def _has_few_long_sums(subscripts: str, operands: Sequence[Tensor]) -> bool:
    """Return whether a contraction is one that Torch adds up one term at a time."""
    if len(operands) == 1 or max([x.numel() for x in operands]) < long_sums.LONG:
        return False
    inputs, _, output = subscripts.partition("->")
    lengths: dict[str, int] = {}
    for term, x in zip(inputs.split(","), operands, strict=False):
        before, _, after = term.partition("...")
        for letter, length in (
            *zip(before, x.shape, strict=False),
            *zip(after[::-1], x.shape[::-1], strict=False),
        ):
            lengths[letter] = max(length, lengths.get(letter, 0))
    summed = math.prod([length for letter, length in lengths.items() if letter not in output])
    return summed >= long_sums.LONG and summed >= math.prod([lengths.get(letter, 1) for letter in output])


def einsum(subscripts: str, *operands: Tensor, optimize: Any = None) -> Tensor:
    """Contract by Einstein's convention. The subscripts name their output."""
    first = operands[0]
    if len(operands) == 1 and set(subscripts) <= set(subscripts.partition("->")[2] + "->."):
        return torch.einsum(subscripts, first)  # a view
    if _has_kernel(first):
        if first.dtype in _WIDER and not first.is_mps and _has_few_long_sums(subscripts, operands):
            return torch.einsum(subscripts, *[x.to(_WIDER[first.dtype]) for x in operands]).to(first.dtype)
        if first.dtype.is_floating_point or first.dtype.is_complex or first.dtype is INT64:
            return torch.einsum(subscripts, *operands)
        # Its plain sums widen integers, and its products then refuse them.
        return torch.einsum(subscripts, *[x.long() for x in operands]).to(first.dtype)
    if first.dtype is BOOL:
        return einsum(subscripts, *[x.float() for x in operands]) > 0
    if first.dtype in SIGNED:
        return einsum(subscripts, *[signed(x) for x in operands]).view(first.dtype)
    # With every letter in the output Torch only multiplies; the sums follow.
    summed = "".join(sorted(set(subscripts) - set(subscripts.partition("->")[2]) - set(",->. ")))
    products = torch.einsum(subscripts + summed, *operands)
    return reductions.sum(products, axis=tuple(range(-len(summed), 0)), dtype=first.dtype)


def cross(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """Return the cross product of 3-vectors."""
    a, b = promoted((x1.movedim(axis, -1), x2.movedim(axis, -1)))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross() needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}.")
    return through_signed(torch.linalg.cross)(*torch.broadcast_tensors(a, b)).movedim(-1, axis)


def det(x: Tensor, /) -> Tensor:
    """Return the determinant. Torch's product of the pivots may overflow or vanish on the way."""
    result = torch.linalg.det(x)
    if x.shape[-1] < 3 or ((few := few_values(result)) and all(v and cmath.isfinite(v) for v in few)):
        return result
    is_lost = ~result.isfinite() | (result == 0)
    if can_read(is_lost) and not is_lost.any():
        return result
    sign, logarithm = torch.linalg.slogdet(x.detach())
    is_lost = is_lost & logarithm.isfinite()
    if not is_constant(result):  # each formula's gradient is NaN where the other one is needed
        identity, chosen = torch.eye(x.shape[-1], dtype=x.dtype, device=x.device), is_lost[..., None, None]
        sign, logarithm = torch.linalg.slogdet(torch.where(chosen, x, identity))
        result = torch.linalg.det(torch.where(chosen, identity, x))
    return torch.where(is_lost, sign * logarithm.exp(), result)


def diagonal(x: Tensor, /, *, offset: int = 0) -> Tensor:
    """Return a diagonal of each matrix."""
    return torch.diagonal(x, offset, -2, -1)


def _finite(x: Tensor) -> tuple[Tensor, Any]:
    """LAPACK's eigenvalue routine can kill the process on NaN or infinity.

    Return safe matrices, and a factor that spoils their results where the values cannot be checked.
    """
    is_finite = x.isfinite().all((-2, -1), keepdim=True)
    if not is_concrete(x):
        return torch.where(is_finite, x, 0), torch.where(is_finite, 1.0, math.nan)
    if not is_finite.all():  # this routine waits for a GPU in any case
        raise torch.linalg.LinAlgError("eigenvalues need finite matrices, without NaN or infinity.")
    return x, None


def eig(x: Tensor, /) -> EigResult[Tensor]:
    """Return eigenvalues and eigenvectors."""
    x, factor = _finite(x)
    values, vectors = torch.linalg.eig(x)
    return (
        EigResult(values, vectors) if factor is None else EigResult(values * factor[..., 0], vectors * factor)
    )


def eigvals(x: Tensor, /) -> Tensor:
    """Return eigenvalues."""
    x, factor = _finite(x)
    return torch.linalg.eigvals(x) if factor is None else torch.linalg.eigvals(x) * factor[..., 0]


def matrix_power(x: Tensor, n: int, /) -> Tensor:
    """Raise square matrices to an integer power."""
    if n < 0 or _has_kernel(x):
        return torch.linalg.matrix_power(x, n)
    result = torch.eye(x.shape[-1], device=x.device).to(x.dtype).expand(x.shape).clone()
    for bit in f"{n:b}":
        result = matmul(result, result)
        result = matmul(result, x) if bit == "1" else result
    return result


def outer(x1: Tensor, x2: Tensor, /) -> Tensor:
    """Return the outer product of two vectors."""
    return through_signed(torch.outer)(*promoted((x1, x2)))


def solve(x1: Tensor, x2: Tensor, /, **kwargs: Any) -> Tensor:
    """Solve linear systems. With fewer axes than `x1`, Torch may take `x2` for a stack of vectors."""
    if x1.dtype is not x2.dtype or x2.ndim not in (1, x1.ndim):
        return compat.linalg.solve(x1, x2, **kwargs)
    if x1.ndim == 2 and not kwargs and can_read(x1):
        result, failure = _solve_unchecked(x1, x2)
        if can_read(failure) and not failure.item():
            return result
    return torch.linalg.solve(x1, x2, **kwargs)


def inv(x: Tensor, /, **kwargs: Any) -> Tensor:
    """Return the inverse of square matrices."""
    if x.ndim == 2 and not kwargs and can_read(x):
        result, failure = _inv_unchecked(x)
        if not failure.item():
            return result
    return torch.linalg.inv(x, **kwargs)


def trace(x: Tensor, /, *, offset: int = 0, dtype: Any = None) -> Tensor:
    """Return the sum of a diagonal of each matrix."""
    return reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vector_norm(x: Tensor, /, *, axis: Any = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    """Return a norm of vectors. Torch adds one term at a time, which is right only for a few."""
    if axis is None and ord == 2 and not keepdims and x.numel() <= _SHORT:
        return _vector_norm(x)
    if axis == ():
        x, axis, keepdims = x.unsqueeze(-1), -1, False
    if ord == 0 and x.is_complex():  # or Torch drops the imaginary parts
        x = x.abs()
    is_short = x.numel() <= _SHORT or reduced_size(x.shape, axis) <= _SHORT
    if is_short or math.isinf(ord) or x.dtype not in _FULL_PRECISION:
        return _vector_norm(x, ord, axis, keepdims)
    if ord == 0:
        return reductions.count_nonzero(x, axis=axis, keepdims=keepdims).to(x.dtype)
    if ord != 2 or not is_constant(x):  # a norm of norms has no second derivative where a block is zero
        return long_sums.norm(torch, x, axis, keepdims, ord)
    axes = many_axes(range(x.ndim) if axis is None else axis, x.ndim)
    result = x.reshape([1] * (x.ndim - 1) + [-1]) if axis is None and x.is_contiguous() else x
    for one in sorted(axes, reverse=True):
        result = _norm_of_norms(result, one)
    return result if keepdims else result.squeeze(axes)


def _norm_of_norms(x: Tensor, axis: int) -> Tensor:
    """This needs no array of squares, and so takes no longer than Torch's own."""
    while (length := x.shape[axis]) > _SHORT:
        whole = length - length % _SHORT
        parts = _vector_norm(x.narrow(axis, 0, whole).unflatten(axis, (-1, _SHORT)), 2, axis + 1)
        rest = x.narrow(axis, whole, length - whole)
        x = torch.cat([parts, _vector_norm(rest, 2, axis, True)], axis) if whole < length else parts
    return _vector_norm(x, 2, axis, True)


def matrix_norm(x: Tensor, /, *, keepdims: bool = False, ord: Any = "fro", **kwargs: Any) -> Tensor:
    """Return a norm of each matrix."""
    if kwargs or x.ndim < 2 or x.numel() <= _SHORT:
        return torch.linalg.matrix_norm(x, ord, keepdim=kwargs.pop("keepdim", keepdims), **kwargs)
    return long_sums.matrix_norm(torch, vector_norm, torch.linalg.svdvals, x, keepdims, ord)
