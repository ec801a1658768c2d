"""Set functions. Distinct elements come in ascending order, and every NaN is distinct."""

from __future__ import annotations

from .._core.array import Array, ArrayLike, wrap
from .._core.context import Context
from .._core.operands import as_array, comparable
from .._core.transfer_counts import record_wait
from .._rules.declaring import Handle
from .._rules.results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Return whether each element equals one of `test_elements`.

    `assume_unique` and `kind` are hints for NumPy's choice of method, and never change the answer.

    >>> xp.isin([1, 2, 3], [3, 1, 8]).tolist()
    [True, False, True]
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f'kind must be "sort", "table" or None, not {kind!r}.')
    elements, table, ctx = comparable("isin", element, test_elements)
    return wrap(ctx.ops.isin(elements, table, invert=bool(invert)), ctx)


def _awaited(x: ArrayLike) -> tuple[Handle, Context]:
    """The host must wait for the number of distinct elements."""
    x = as_array(x)
    record_wait(x._ctx)
    return x._native, x._ctx


def unique_all(x: ArrayLike, /) -> UniqueAllResult[Array]:
    """Return the distinct elements, their first positions, the indices that rebuild `x`, and their counts.

    >>> [part.tolist() for part in xp.unique_all([7, 5, 7])]
    [[5, 7], [1, 0], [1, 0, 1], [1, 2]]
    """
    native, ctx = _awaited(x)
    return UniqueAllResult(*[wrap(part, ctx) for part in ctx.ops.unique_all(native)])


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult[Array]:
    """Return the distinct elements and how often each occurs.

    >>> values, counts = xp.unique_counts([7, 5, 7])
    >>> values.tolist(), counts.tolist()
    ([5, 7], [1, 2])
    """
    native, ctx = _awaited(x)
    return UniqueCountsResult(*[wrap(part, ctx) for part in ctx.ops.unique_counts(native)])


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult[Array]:
    """Return the distinct elements and the indices that rebuild `x` from them.

    >>> values, inverse = xp.unique_inverse([7, 5, 7])
    >>> values.tolist(), inverse.tolist()
    ([5, 7], [1, 0, 1])
    """
    native, ctx = _awaited(x)
    return UniqueInverseResult(*[wrap(part, ctx) for part in ctx.ops.unique_inverse(native)])


def unique_values(x: ArrayLike, /) -> Array:
    """Return the distinct elements.

    They are in ascending order, which NumPy does not promise.

    >>> xp.unique_values([7, 5, 7, 1]).tolist()
    [1, 5, 7]
    """
    native, ctx = _awaited(x)
    return wrap(ctx.ops.unique_values(native), ctx)
