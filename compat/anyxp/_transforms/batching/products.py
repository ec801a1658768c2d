"""The batching rules of products and solvers. A matrix that the examples share is used once."""

from __future__ import annotations

import math
import string

from ..._rules.declaring import Handle
from ..._rules.traits import Argument
from .calls import ALL, Call, rule


def _as_matrices(call: Call, x: Argument, ndim: int, key: tuple[Argument, ...]) -> Handle:
    """Return an operand with so many axes for each example. The key makes a matrix of a vector."""
    if x.ndim > 1:
        return call.aligned(x, ndim)  # type: ignore[no-any-return]
    return (
        call.ops.getitem(x.value, (ALL, *[None] * (ndim - 2), *key))
        if call.is_batched(x)
        else call.ops.getitem(x, key)
    )


@rule("matmul")
def _matmul(call: Call, x1: Argument, x2: Argument) -> Argument:
    ops = call.ops
    if not (x1.ndim and x2.ndim) or x1.shape[-1] != x2.shape[max(x2.ndim - 2, 0)]:
        raise ValueError(f"matmul() cannot multiply shapes {tuple(x1.shape)} and {tuple(x2.shape)}.")
    if not call.is_batched(x2) and x2.ndim <= 2:
        if x1.ndim == 1:
            return call.run(x1.value, x2)
        rows = ops.reshape(x1.value, (call.size * math.prod(x1.shape[:-1]), x1.shape[-1]))
        return call.shaped(call.run(rows, x2), (*x1.shape[:-1], *x2.shape[1:]))
    if not call.is_batched(x1) and x1.ndim <= 2 and x2.ndim == 1:
        return call.run(x2.value, ops.matrix_transpose(x1) if x1.ndim == 2 else x1)
    ndim = max(x1.ndim, x2.ndim, 2)
    a, b = _as_matrices(call, x1, ndim, (None, ALL)), _as_matrices(call, x2, ndim, (ALL, None))
    result = ops.multiply(a, b) if x1.shape[-1] == 1 else call.run(a, b)
    key = (..., 0 if x1.ndim == 1 else ALL, 0 if x2.ndim == 1 else ALL)
    return result if min(x1.ndim, x2.ndim) > 1 else ops.getitem(result, key)


@rule("outer")
def _outer(call: Call, x1: Argument, x2: Argument) -> Argument:
    """For short rows this is quicker than a product that broadcasts."""
    first, second = ("b" if call.is_batched(x) else "" for x in (x1, x2))
    return call.ops.einsum(
        f"{first}i,{second}j->bij", call.aligned(x1, 0), call.aligned(x2, 0), optimize=False
    )


@rule("einsum")
def _einsum(call: Call, subscripts: str, *operands: Argument, optimize: Argument) -> Argument:
    letter = next(one for one in string.ascii_letters if one not in subscripts)
    inputs, _, output = subscripts.partition("->")
    terms = [
        letter + term if call.is_batched(x) else term
        for term, x in zip(inputs.split(","), operands, strict=True)
    ]
    values = [call.aligned(x, 0) for x in operands]
    return call.run(f"{','.join(terms)}->{letter}{output}", *values, optimize=optimize)


@rule("solve solve_triangular")
def _solve(call: Call, a: Argument, b: Argument, **options: Argument) -> Argument:
    ops = call.ops
    if not call.is_batched(a) and a.ndim == 2 and b.ndim <= 2:
        columns = ops.moveaxis(b.value, 0, -1)
        found = call.run(a, ops.reshape(columns, (b.shape[0], math.prod(columns.shape[1:]))), **options)
        return ops.moveaxis(ops.reshape(found, tuple(columns.shape)), -1, 0)
    ndim = max(a.ndim, b.ndim)
    found = call.run(call.aligned(a, ndim), _as_matrices(call, b, ndim, (ALL, None)), **options)
    return found if b.ndim > 1 else ops.getitem(found, (..., 0))


@rule("pinv matrix_rank")
def _with_a_tolerance(call: Call, x: Argument, *, rtol: Argument) -> Argument:
    return call.run(call.stacked(x), rtol=call.aligned(rtol, x.ndim - 2))
