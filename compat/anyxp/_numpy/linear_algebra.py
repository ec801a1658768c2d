"""NumPy's products beyond the standard's."""

from __future__ import annotations

from collections import Counter
from typing import Any

from .._core.array import Array, ArrayLike
from .._core.operands import as_array, finish, promote_operands
from .._core.view_steps import Picked
from .._core.views import viewed
from .._rules import dtypes as dt


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: Any = False) -> Array:
    """Multiply and sum arrays by Einstein's convention, as in `einsum("ij,jk->ik", a, b)`."""
    if not isinstance(subscripts, str) or not operands:
        raise TypeError('einsum() takes subscripts and then arrays, as in einsum("ij,jk->ik", a, b).')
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
