"""Products and sums by Einstein's convention."""

from __future__ import annotations

import string
from collections import Counter
from operator import index
from typing import Any

from .._core.array import Array, ArrayLike
from .._core.operands import as_array, finish, promote_operands
from .._core.orders import in_order
from .._core.view_ops import Picked
from .._core.views import viewed
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike
from .._standard.outputs import deliver
from .operands import as_arrays, cast

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _term(axes: Any) -> str:
    if not all(axis is ... or 0 <= index(axis) < len(_LETTERS) for axis in axes):
        raise ValueError(f"einsum() numbers axes from 0 to {len(_LETTERS) - 1}, not {axes}.")
    return "".join(["..." if axis is ... else _LETTERS[axis] for axis in axes])


def einsum(
    *operands: Any,
    out: ArrayLike | None = None,
    dtype: DTypeLike = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """Multiply and sum arrays, as in `einsum("ij,jk->ik", a, b)` or `einsum(a, [0, 1], b, [1, 2])`.

    Each letter names an axis, and those that are missing after the arrow are summed over.

    >>> xp.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10]).tolist()
    [21, 43]
    """
    if len(operands) < 2 or not (
        isinstance(operands[0], str) or isinstance(operands[1], (list, tuple, range))
    ):
        raise TypeError('einsum() takes subscripts and then arrays, as in einsum("ij,jk->ik", a, b).')
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        output = f"->{_term(operands[-1])}" if len(operands) % 2 else ""
        subscripts, arrays = (
            ",".join(map(_term, operands[1::2])) + output,
            operands[: len(operands) // 2 * 2 : 2],
        )
    if dtype is not None:
        arrays = tuple(as_arrays("einsum", *arrays))
        for x in arrays:
            dt.check_casting("einsum", x.dtype, dt.as_dtype(dtype), casting)
        arrays = tuple([cast(x, dt.as_dtype(dtype)) for x in arrays])
    result = _contracted(subscripts, arrays, optimize)
    return deliver("einsum", result if order == "K" else in_order(result, order), out, casting)


def _contracted(subscripts: str, operands: tuple[Any, ...], optimize: Any) -> Array:
    natives, ctx, dtype = promote_operands("einsum", operands)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter, count in Counter(inputs).items() if count == 1 and letter.isalpha())
        output = "..." * ("..." in inputs) + "".join(once)
    elif "..." not in output and any(
        a.ndim > len(term) - 3 for a, term in zip(natives, inputs.split(","), strict=False) if "..." in term
    ):
        raise ValueError(
            f"the output of {subscripts!r} leaves out the axes that ... stands for. Add ... to it."
        )
    if len(operands) == 1 and set(inputs) <= {*output, "."}:  # nothing is summed
        x, picking = as_array(operands[0]), f"{inputs}->{output}"
        return viewed(x, ctx.ops.einsum(picking, natives[0], optimize=False), Picked, picking)
    if dtype in dt.HALVES:
        natives = [ctx.cast(native, dt.float32) for native in natives]
    return finish(ctx.box(ctx.ops.einsum(f"{inputs}->{output}", *natives, optimize=optimize)), ctx, dtype)
