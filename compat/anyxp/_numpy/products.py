"""NumPy's products beyond the standard's."""

from __future__ import annotations

from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_result, on_one_device
from .._core.substitutes import replaceable
from .._rules.shapes import one_axis
from .._standard import linalg
from .._standard.linear_algebra import product_with_options
from .._standard.outputs import deliver
from .axes import flat
from .operands import as_arrays, promoted


def dot(a: ArrayLike, b: ArrayLike, out: ArrayLike | None = None) -> Array:
    """Sum products over the last axis of `a` and the last but one of `b`, or its only one.

    >>> int(xp.dot([1, 2], [3, 4])), xp.dot([[1, 2], [3, 4]], [1, 10]).tolist()
    (11, [21, 43])
    """
    if type(a) is not Array or type(b) is not Array:
        a, b = as_arrays("dot", a, b)
    if a.ndim and 0 < b.ndim <= 2:
        result = xp.matmul(a, b)
    else:
        result = xp.tensordot(a, b, (-1, -2)) if a.ndim and b.ndim else a * b
    return result if out is None else deliver("dot", result, out, "no")


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Return the dot product of two flattened arrays, conjugating the first."""
    return xp.vecdot(*map(flat, on_one_device("vdot", (a, b))[0]))


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum products over the last axes of both arrays, without conjugating. A scalar multiplies."""
    a, b = as_arrays("inner", a, b)
    if not (a.ndim and b.ndim):
        return a * b  # type: ignore[no-any-return]
    return xp.matmul(a, b.T) if b.ndim <= 2 else xp.tensordot(a, b, (-1, -1))


def outer(a: ArrayLike, b: ArrayLike, out: ArrayLike | None = None) -> Array:
    """Return the product of every element of `a` with every one of `b`, as a matrix.

    >>> xp.outer([1, 10], [2, 3]).tolist()
    [[2, 3], [20, 30]]
    """
    a, b = on_one_device("outer", (a, b))[0]
    return xp.multiply(flat(a)[:, None], flat(b), out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the Kronecker product: a block `a[i, j] * b` for each element of `a`.

    >>> xp.kron([1, 10], [2, 3]).tolist()
    [2, 3, 20, 30]
    """
    a, b = as_arrays("kron", a, b)
    ndim = max(a.ndim, b.ndim)
    pairs = list(zip(*[(1,) * (ndim - x.ndim) + x.shape for x in (a, b)], strict=True))
    blocks = xp.reshape(a, [n for i, _ in pairs for n in (i, 1)]) * xp.reshape(
        b, [n for _, j in pairs for n in (1, j)]
    )
    return xp.reshape(blocks, [i * j for i, j in pairs]) if ndim else blocks


@replaceable
def _cross(a: Array, b: Array) -> Array:
    return linalg.cross(a, b)


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """Return the cross product of vectors of length 3, or 2. For two of length 2 it is a number.

    `axisa`, `axisb` and `axisc` are the vectors' axes in `a`, `b` and the result. `axis` sets all three.

    >>> xp.cross([1, 0, 0], [0, 1, 0]).tolist()
    [0, 0, 1]
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    (a, b), dtype = promoted("cross", *as_arrays("cross", a, b))
    if not (a.ndim and b.ndim):
        raise ValueError("cross() needs arrays with an axis, not 0-d ones.")
    a, b = xp.moveaxis(a, one_axis(axisa, a.ndim), -1), xp.moveaxis(b, one_axis(axisb, b.ndim), -1)
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(f"cross() needs vectors of length 2 or 3, not {a.shape[-1]} and {b.shape[-1]}.")
    if a.shape[-1] == b.shape[-1] == 2:
        return as_result(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0], dtype)
    a, b = (x if x.shape[-1] == 3 else xp.concat([x, xp.zeros_like(x[..., :1])], -1) for x in (a, b))
    return xp.moveaxis(as_result(_cross(a, b), dtype), -1, axisc)


def _matvec(x1: Array, x2: Array) -> Array:
    if x1.ndim < 2 or not x2.ndim:
        raise ValueError(f"this needs matrices and vectors, not the shapes {x1.shape} and {x2.shape}.")
    return x1 @ x2 if x2.ndim == 1 else (x1 @ x2[..., None])[..., 0]


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Multiply each matrix of `x1` by each vector of `x2`, broadcasting the stacks."""
    return product_with_options("matvec", _matvec, x1, x2, out, **options)


def _vecmat(x1: Array, x2: Array) -> Array:
    return _matvec(x2.mT, xp.conj(x1) if x1.dtype.kind == "c" else x1)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: ArrayLike | None = None, **options: Any) -> Array:
    """Multiply the conjugate of each vector of `x1` by each matrix of `x2`, broadcasting the stacks."""
    return product_with_options("vecmat", _vecmat, x1, x2, out, **options)
