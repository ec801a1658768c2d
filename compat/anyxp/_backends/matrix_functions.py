"""`lu` and `expm` for a library that lacks them, in its standard functions and on whole stacks at once."""

from __future__ import annotations

import math
from typing import Any

_DEGREE = 13
_REACH = 5.37
"""The largest norm for which Padé's approximant of that degree is exact in float64 (Higham, 2005)."""
_PADE = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]


def lu(lib: Any, a: Any) -> tuple[Any, Any]:
    """Eliminate with partial pivoting, one column at a time. See the primitive."""
    *stack, height, width = a.shape
    rows, columns = lib.arange(height, device=a.device), lib.arange(width, device=a.device)
    order = lib.broadcast_to(rows, (*stack, height))
    for k in range(min(height, width)):
        column = a[..., k:, k]
        sizes = abs(lib.real(column)) + abs(lib.imag(column)) if _is_complex(lib, a) else abs(column)
        best = lib.argmax(sizes, axis=-1, keepdims=True) + k
        swap = lib.where(rows == k, best, lib.where(rows == best, k, rows))
        order = lib.take_along_axis(order, swap, axis=-1)
        a = lib.take_along_axis(a, lib.broadcast_to(swap[..., None], a.shape), axis=-2)
        pivot, is_below = a[..., k : k + 1, k : k + 1], (rows > k)[:, None]
        factors = a[..., k : k + 1] / lib.where(pivot == 0, lib.ones_like(pivot), pivot)
        a = lib.where(is_below & (columns > k), a - factors * a[..., k : k + 1, :], a)
        a = lib.where(is_below & (columns == k), factors, a)
    return a, order


def _is_complex(lib: Any, a: Any) -> bool:
    return bool(lib.isdtype(a.dtype, "complex floating"))


def expm(lib: Any, solve: Any, a: Any) -> Any:
    """Scale each matrix down, take the approximant, and square it. The host waits to learn how often."""
    norms = lib.max(lib.sum(abs(a), axis=-2, keepdims=True), axis=-1, keepdims=True)
    is_finite = lib.isfinite(norms)
    halvings = lib.ceil(lib.log2(lib.where(is_finite & (norms > _REACH), norms / _REACH, 1.0)))
    a = lib.where(is_finite, a, lib.zeros_like(a)) / 2.0**halvings
    one, second = lib.eye(a.shape[-1], dtype=a.dtype, device=a.device), a @ a
    fourth = second @ second
    sixth = fourth @ second

    def series(c: list[float]) -> Any:
        high = sixth @ (c[6] * sixth + c[5] * fourth + c[4] * second)
        return high + c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * one

    even, odd = series(_PADE[::2]), a @ series(_PADE[1::2])
    result = solve(even - odd, even + odd)
    for done in range(int(lib.max(halvings))):
        result = lib.where(halvings > done, result @ result, result)
    return lib.where(is_finite, result, lib.full_like(result, math.nan))
