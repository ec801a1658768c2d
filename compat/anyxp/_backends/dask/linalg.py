"""Linear algebra. Products and most norms work across blocks, and factorizations on whole matrices."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..._rules.results import QRResult, SVDResult
from ..._rules.shapes import Axes, many_axes
from ..base import Kernel, Native
from . import reductions
from .blocks import blockwise, broadcast_labels, elementwise, known_shape, limit, over_cores
from .creation import zeros


def _check_lengths(name: str, first: Any, second: Any) -> None:
    if len(first) != len(second) or any(abs(a - b) > 0 for a, b in zip(first, second, strict=True)):
        raise ValueError(
            f"{name}() cannot sum over axes of lengths {first} and {second}. They must be equal."
        )


def _with_axes(function: Kernel, count: int, *blocks: Any) -> Any:
    return np.asarray(function(*blocks))[(None,) * count]


def _contract(function: Kernel, summed: list[Any], kept: list[Any], *operands: tuple[Native, Any]) -> Native:
    """Multiply blocks, and sum the products over the blocks of the `summed` labels."""
    dtype, count = np.result_type(*[x.dtype for x, _ in operands]), len(summed)
    function = partial(_with_axes, function, count)
    products = blockwise(function, dtype, summed + kept, *operands, lengths=dict.fromkeys(summed, 1))
    return reductions.sum(products, axis=tuple(range(count)), dtype=dtype)


def matmul(x1: Native, x2: Native, /) -> Native:
    """Return the matrix product."""
    if not (x1.ndim and x2.ndim):
        raise ValueError("matmul() needs arrays with an axis, not 0-d ones.")
    rows, columns = ["row"] * (x1.ndim > 1), ["column"] * (x2.ndim > 1)
    _check_lengths("matmul", x1.shape[-1:], x2.shape[-1 - len(columns) :][:1])
    left, right, stack = broadcast_labels(x1.shape[:-2], x2.shape[:-2])
    operands = (x1, [*left, *rows, "sum"]), (x2, [*right, "sum", *columns])
    return _contract(np.matmul, ["sum"], stack + rows + columns, *operands)


def vecdot(x1: Native, x2: Native, /, *, axis: int = -1) -> Native:
    """Return dot products of vectors."""
    x1, x2 = da.moveaxis(x1, axis, -1), da.moveaxis(x2, axis, -1)
    _check_lengths("vecdot", x1.shape[-1:], x2.shape[-1:])
    left, right, stack = broadcast_labels(x1.shape[:-1], x2.shape[:-1])
    return _contract(np.vecdot, ["sum"], stack, (x1, [*left, "sum"]), (x2, [*right, "sum"]))


def tensordot(x1: Native, x2: Native, /, *, axes: Any = 2) -> Native:
    """Sum products over pairs of axes."""
    left, right = (range(-axes, 0), range(axes)) if type(axes) is int else axes
    left, right = many_axes(left, x1.ndim), many_axes(right, x2.ndim)
    _check_lengths("tensordot", [x1.shape[i] for i in left], [x2.shape[i] for i in right])
    first = list(range(x1.ndim))
    second = [left[right.index(i)] if i in right else x1.ndim + i for i in range(x2.ndim)]
    kept = [label for label in first + second if label not in left]
    return _contract(partial(np.tensordot, axes=(left, right)), list(left), kept, (x1, first), (x2, second))


def einsum(subscripts: str, *operands: Native, optimize: Any) -> Native:
    # On arrays with no element beyond the first, NumPy checks all but the lengths.
    np.einsum(subscripts, *[np.zeros((1,) * x.ndim) for x in operands])
    inputs, _, output = subscripts.partition("->")
    terms, lengths = [], dict[Any, Any]()
    for text, x in zip(inputs.split(","), operands, strict=True):
        before, _, after = text.partition("...")
        terms.append([*before, *range(len(before) + len(after) - x.ndim, 0), *after])
        for label, length in zip(terms[-1], x.shape, strict=True):
            if length != 1:
                _check_lengths("einsum", [lengths.setdefault(label, length)], [length])
    labels = list(dict.fromkeys(label for term in terms for label in term))
    before, _, after = output.partition("...")
    kept = [*before, *sorted(label for label in labels if type(label) is int), *after]
    summed = [label for label in labels if label not in kept]
    function = partial(np.einsum, subscripts, optimize=optimize)
    return _contract(function, summed, kept, *zip(operands, terms, strict=True))


def outer(x1: Native, x2: Native, /) -> Native:
    """Return the outer product of two vectors."""
    return elementwise(np.multiply, np.result_type(x1.dtype, x2.dtype), x1[:, None], x2)


def cross(x1: Native, x2: Native, /, *, axis: int = -1) -> Native:
    """Return cross products of 3-vectors."""
    return da.moveaxis(over_cores("cross", *[(da.moveaxis(x, axis, -1), 1) for x in (x1, x2)]), -1, axis)


def diagonal(x: Native, /, *, offset: int = 0) -> Native:
    """Return a diagonal of each matrix."""
    x = x[..., max(-offset, 0) :, max(offset, 0) :]
    length = min(known_shape(x)[-2:])
    if not length:
        return zeros((*x.shape[:-2], 0), dtype=x.dtype)
    stack, function = range(x.ndim - 2), partial(np.diagonal, axis1=-2, axis2=-1)
    return blockwise(function, x.dtype, [*stack, "i"], (x[..., :length, :length], [*stack, "i", "i"]))


def vector_norm(x: Native, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Native:
    """Return a norm of vectors."""
    sizes = abs(x.astype("float64") if x.dtype.kind in "biu" else x)
    options: dict[str, Any] = {"axis": axis, "keepdims": keepdims}
    if math.isinf(ord):
        return (reductions.max if ord > 0 else reductions.min)(sizes, **options)
    if ord == 0:
        return reductions.sum(sizes != 0, dtype=sizes.dtype, **options)
    total = reductions.sum(elementwise(np.power, sizes.dtype, sizes, ord), **options)
    return elementwise(np.power, sizes.dtype, total, 1 / ord)


def matrix_norm(x: Native, /, *, keepdims: bool = False, ord: Any = "fro") -> Native:
    """Return a norm of each matrix."""
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord == "nuc":
        norms = reductions.sum(svdvals(x), axis=-1)
    else:
        sizes = svdvals(x) if abs(ord) == 2 else vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        norms = (reductions.max if ord > 0 else reductions.min)(sizes, axis=-1)
    return norms[..., None, None] if keepdims else norms


def _of_matrices(name: str, x: Native, /, **options: Any) -> Any:
    return over_cores(name, (x, 2), **options)


def _tall(x: Native) -> Native | None:
    """Return in blocks of rows a matrix that is too large for one chunk, if it is narrow enough for that."""
    if x.ndim != 2 or x.dtype.kind != "f" or not x.nbytes > limit():
        return None
    rows, columns = x.shape
    height = limit() // (4 * columns * x.itemsize)
    if height < 2 * columns:
        return None
    count = -(-rows // height)
    return x.rechunk((tuple((rows + i) // count for i in range(count)), -1))


def qr(x: Native, /, *, mode: str = "reduced") -> QRResult[Native]:
    """Factor each matrix into Q and R."""
    tall = _tall(x) if mode == "reduced" else None
    return QRResult(*(_of_matrices("qr", x, mode=mode) if tall is None else da.linalg.tsqr(tall)))


def svd(x: Native, /, *, full_matrices: bool = True) -> SVDResult[Native]:
    """Return the singular value decomposition."""
    tall = None if full_matrices else _tall(x)
    if tall is None:
        return SVDResult(*_of_matrices("svd", x, full_matrices=full_matrices))
    q, r = da.linalg.tsqr(tall)
    u, s, vh = svd(r)
    return SVDResult(matmul(q, u), s, vh)


def svdvals(x: Native, /) -> Native:
    """Return the singular values."""
    tall = _tall(x)
    return _of_matrices("svdvals", x if tall is None else da.linalg.tsqr(tall)[1])


def cholesky(x: Native, /, *, upper: bool = False) -> Native:
    """Return a Cholesky factor."""
    return _of_matrices("cholesky", x, upper=upper)


def matrix_power(x: Native, n: int, /) -> Native:
    """Raise square matrices to an integer power."""
    return _of_matrices("matrix_power", x, n=n)


def pinv(x: Native, /, *, rtol: Any = None) -> Native:
    """Return the pseudo-inverse."""
    if rtol is None:
        rtol = max(known_shape(x)[-2:]) * np.finfo(np.result_type(x.dtype, 0.0)).eps
    u, s, vh = svd(x, full_matrices=False)
    kept = s > s[..., :1] * (rtol[..., None] if isinstance(rtol, da.Array) else float(rtol))
    scaled = u.conj() * (kept / da.where(kept, s, s.dtype.type(1)))[..., None, :]
    return matmul(vh.conj().swapaxes(-1, -2), scaled.swapaxes(-1, -2))


def solve(x1: Native, x2: Native, /) -> Native:
    """Solve linear systems."""
    if x2.ndim == 0:
        raise ValueError("solve() needs a vector or matrices on the right, not a 0-d array.")
    return solve(x1, x2[:, None])[..., 0] if x2.ndim == 1 else over_cores("solve", (x1, 2), (x2, 2))


det, eig, eigh, eigvals, eigvalsh, inv, slogdet = (
    partial(_of_matrices, name) for name in ("det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "slogdet")
)
