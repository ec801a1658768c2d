"""Sorting functions."""

from __future__ import annotations

from .._core.array import Array, ArrayLike, wrap
from .._core.interpreters import running
from .._core.operands import as_array
from .._rules.shapes import one_axis

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def check_sorting(kind: str | None, order: object, kinds: tuple[str, ...] = _KINDS) -> None:
    """Check NumPy's options. Every kind gives a valid order, and arrays have no fields to order by."""
    if kind is not None and kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(map(repr, kinds))}, not {kind!r}.")
    if order is not None:
        raise ValueError("order= names the fields of records, which arrays here cannot hold. Use xp.lexsort.")


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Return the indices that sort an axis. NaN counts as the greatest value.

    With `axis=None` the array is flattened. Unlike NumPy's, the sort is stable unless `stable=False`.

    >>> xp.argsort([30, 10, 30, 20]).tolist(), xp.argsort([30, 10, 30, 20], descending=True).tolist()
    ([1, 3, 0, 2], [0, 2, 3, 1])
    """
    if type(a) is not Array:
        a = as_array(a)
    native, ctx = a._native, a._ctx
    if kind is not None or order is not None:
        check_sorting(kind, order)
    if axis is None:
        native, axis = ctx.ops.reshape(native, (-1,)), 0
    axis, stable = one_axis(axis, native.ndim), stable is None or bool(stable)
    ops = ctx.ops if running else ctx.plain_ops
    return wrap(ops.argsort(native, axis=axis, descending=bool(descending), stable=stable), ctx)


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Return a copy sorted along an axis. NaN counts as the greatest value.

    With `axis=None` the array is flattened. Unlike NumPy's, the sort is stable unless `stable=False`.

    >>> xp.sort([2.0, xp.nan, 1.0]).tolist(), xp.sort([2, 3, 1], descending=True).tolist()
    ([1.0, 2.0, nan], [3, 2, 1])
    """
    if type(a) is not Array:
        a = as_array(a)
    native, ctx = a._native, a._ctx
    if kind is not None or order is not None:
        check_sorting(kind, order)
    if axis is None:
        native, axis = ctx.ops.reshape(native, (-1,)), 0
    axis, stable = one_axis(axis, native.ndim), stable is None or bool(stable)
    ops = ctx.ops if running else ctx.plain_ops
    return wrap(ops.sort(native, axis=axis, descending=bool(descending), stable=stable), ctx)
