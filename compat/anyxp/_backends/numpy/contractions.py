"""The sum of a product of two arrays that broadcast against each other, as a product of matrices."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from ..._rules.shapes import many_axes
from ..base import Kernel, Native
from ..records import Node
from .blocks import empty_as

_SHORTEST = 8
"""Terms. NumPy adds fewer in order, and a fused multiply-add would keep them from cancelling exactly."""
_LONGEST = 4096
"""Terms. Past that, NumPy's pairwise sum keeps more digits than a matrix product does."""
_LEAST_WORK = 64
"""Multiplications in each of a stack's matrix products."""


@np.errstate(all="raise")
def _finite_product(a: Native, b: Native) -> Native | None:
    """The library's own threads do not report an overflow, so the result is looked at too."""
    try:
        found = a @ b
        return found if math.isfinite(np.add.reduce(found, None)) else None
    except FloatingPointError:
        return None


def contraction(product: Node, total: Node) -> Kernel | None:
    """Return a function of the two operands, if each has an axis of the result to itself."""
    (a, b), (result,), shape = product.operands, total.results, product.results[0].shape
    if not a.dtype == b.dtype == result.dtype or a.dtype.char not in "fd" or total.options["axis"] is None:
        return None
    summed = many_axes(total.options["axis"], len(shape))
    first, second = ((1,) * (len(shape) - len(x.shape)) + x.shape for x in (a, b))
    kinds = defaultdict(list)
    for axis, length in enumerate(shape):
        kinds[first[axis] == length, second[axis] == length, axis in summed].append(axis)
    stack, rows, columns, terms = groups = [
        kinds[kind] for kind in ((True, True, False), (True, False, False), (False, True, False), (True,) * 3)
    ]
    count, m, n, k = (math.prod([shape[axis] for axis in group]) for group in groups)
    if sum(map(len, groups)) < len(shape) or min(m, n) < 2 or m * n * k < _LEAST_WORK:
        return None
    if not _SHORTEST <= k <= _LONGEST:
        return None
    kept = [*stack, *rows, *columns]
    lengths, back = [shape[axis] for axis in kept], np.argsort(kept).tolist()
    left, right = (*stack, *rows, *terms, *columns), (*stack, *terms, *columns, *rows)
    multiply, add_up, options = product.kernel, total.kernel, total.options
    tall, wide = ((count, m, k), (count, k, n)) if count > 1 else ((m, k), (k, n))

    def contracted(x: Native, y: Native) -> Native:
        found = _finite_product(
            x.reshape(first).transpose(left).reshape(tall), y.reshape(second).transpose(right).reshape(wide)
        )
        if found is None:  # the plain way gives NumPy's own warnings
            return add_up(multiply(x, y), **options)
        found = found.reshape(lengths).transpose(back).reshape(result.shape)
        if found.strides == result.strides:
            return found
        out = empty_as(result)
        out[...] = found
        return out

    return contracted
