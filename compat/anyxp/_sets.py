"""Set functions. Distinct elements come in ascending order, and every NaN is distinct."""

from __future__ import annotations

from typing import Any

from ._array import Array, ArrayLike, wrap
from ._dispatch import comparable
from ._operands import as_array, as_native, gather
from ._results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from ._transfers import record


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Return whether each element of `x1` equals some element of `x2`."""
    operands, ctx = gather("isin", (x1, x2))
    operands, dtype = comparable(operands, ctx)
    return wrap(ctx.ops.isin(*[as_native(x, dtype, ctx) for x in operands], invert=bool(invert)), ctx)


def _unique(name: str, x: Any) -> list[Array]:
    x = as_array(x)
    record(x._ctx, "to_host")
    result = getattr(x._ctx.ops, name)(x._native)
    return [wrap(part, x._ctx) for part in (result if isinstance(result, tuple) else (result,))]


def unique_all(x: ArrayLike, /) -> UniqueAllResult[Array]:
    """Return the distinct elements, their first positions, the indices that rebuild `x`, and their counts."""
    return UniqueAllResult(*_unique("unique_all", x))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult[Array]:
    """Return the distinct elements and how often each occurs."""
    return UniqueCountsResult(*_unique("unique_counts", x))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult[Array]:
    """Return the distinct elements and the indices that rebuild `x` from them."""
    return UniqueInverseResult(*_unique("unique_inverse", x))


def unique_values(x: ArrayLike, /) -> Array:
    """Return the distinct elements."""
    return _unique("unique_values", x)[0]
