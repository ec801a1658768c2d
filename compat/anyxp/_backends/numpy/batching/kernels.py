"""The operations that can take an axis of iterations in front, and the kernels that only a batch needs."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ...base import Kernel, Native
from ...records import Node, Value
from ..blocks import as_ufunc

CREATIONS = ("empty", "full", "ones", "scalar", "zeros")
REDUCTIONS = (
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
)
ARITHMETIC = ("add", "subtract", "multiply", "divide")
_RUNNING = (*ARITHMETIC, "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor")
_LIKE = ("empty_like", "full_like", "ones_like", "zeros_like")
_LONGEST_SUM = 4096
"""Terms. A batch may add them along an axis on which NumPy does not add in pairs."""


def is_elementwise(node: Node, ops: Any) -> bool:
    """Return whether an operation gives an element the same bits in any array, and as a scalar."""
    name = node.primitive.name
    if not node.primitive.arity:
        return node.is_pointwise or name in _LIKE
    if node.operands[0].dtype.kind == "c" and name not in ("add", "subtract"):
        return False  # NumPy fuses the multiplications and additions of some layouts
    if name == "pow":
        return type(node.args[1]) is not Value
    is_whole = name == "floor_divide" and node.operands[0].dtype.kind in "iu"
    return is_whole or (node.is_pointwise and as_ufunc(node, ops) is not None)


def is_short_reduction(node: Node) -> bool:
    """Return whether it reduces an array that has axes, and few enough elements."""
    if node.primitive.name not in REDUCTIONS or len(node.args) > 1 or "axis" not in node.options:
        return False
    (x,) = node.args
    is_flat = node.primitive.name.startswith("arg") and node.options["axis"] is None and len(x.shape) > 1
    return bool(x.shape) and x.size <= _LONGEST_SUM and not is_flat


def can_run_on(node: Node, total: Value, ops: Any) -> bool:
    """Return whether an elementwise operation can take a running total."""
    is_same = all(x.dtype == total.dtype for x in (*node.operands, *node.results))
    return node.primitive.name in _RUNNING and is_same and as_ufunc(node, ops) is not None


def _stacked(first: Native, terms: Any, count: int) -> Native:
    stack = np.empty((count + 1, *first.shape), first.dtype)
    stack[0], stack[1:] = first, terms
    return stack


@cache
def running(name: str, count: int) -> Kernel:
    """Return the function that gives a total after each of so many terms, taken in order."""
    ufunc = getattr(np, name)
    return lambda first, terms: ufunc.accumulate(_stacked(first, terms, count), 0, first.dtype)[1:]


@cache
def folding(name: str, count: int) -> Kernel:
    """Return the function that gives the last of those totals."""
    ufunc, each = getattr(np, name), running(name, count)

    def folded(first: Native, terms: Any) -> Native:
        if first.size == 1:  # along the innermost axis, NumPy would add in pairs
            return each(first, terms)[-1]
        return ufunc.reduce(_stacked(first, terms, count), 0, first.dtype, initial=None)

    return folded


def repeated(x: Native, count: int) -> Native:
    """Return a copy for each iteration."""
    return x[None].repeat(count, 0)
