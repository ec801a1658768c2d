"""Picking elements by conditions, and diagonals."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.dtypes import DTypeLike
from .._rules.shapes import many_axes, one_axis
from .._standard import linalg
from .._standard.indexing import bounded
from .._standard.outputs import deliver
from .axes import flat, iota
from .checks import require
from .operands import as_arrays, as_indices, cast, known, promoted

_FEW_CHOICES = 4  # up to here a pass for each is cheaper than stacking them


@replaceable
def _choose(chosen: Array, choices: list[Array]) -> Array:
    chosen, *choices = xp.broadcast_arrays(chosen, *choices)
    if len(choices) > _FEW_CHOICES:
        return xp.take_along_axis(xp.stack(choices), chosen[None], 0)[0]
    result = choices[0]
    for number, choice in enumerate(choices[1:] or choices, 1):
        result = xp.where(chosen == number, choice, result)
    return result


def choose(
    a: ArrayLike, choices: Sequence[ArrayLike], out: ArrayLike | None = None, mode: str = "raise"
) -> Array:
    """Take each element from the one of `choices` that `a` numbers. `mode` can "wrap" or "clip" `a`."""
    options: list[Any] = list(choices)
    if not options:
        raise ValueError("choose() needs at least one choice.")
    chosen = as_indices("choose", as_arrays("choose", a, *options)[0])
    (_, *options), dtype = promoted("choose", xp.zeros((), dt.bool, device=chosen.device), *options)
    if mode == "raise":
        chosen = require(
            chosen,
            lambda i: (i >= 0) & (i < len(options)),
            f"choose() got a number outside range({len(options)}).",
        )
    chosen, *options = as_arrays("choose", bounded(chosen, len(options), mode), *options)
    return deliver("choose", as_result(_choose(chosen, options), dtype), out)


@replaceable
def _select(masks: list[Array], choices: list[Array], default: Array) -> Array:
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        default = xp.where(mask, choice, default)
    return default


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """Take each element from the choice whose condition is the first to hold, or else from `default`.

    >>> x = xp.asarray([1, 5, 9])
    >>> xp.select([x < 3, x < 7], [10, 20], default=-1).tolist()
    [10, 20, -1]
    """
    count = len(condlist)
    if not count or count != len(choicelist):
        raise ValueError(
            f"select() needs a choice for each of one or more conditions, not {len(choicelist)} for {count}."
        )
    masks = as_arrays("select", *condlist, *choicelist, default)[:count]
    if any(mask.dtype is not dt.bool for mask in masks):
        raise TypeError("select() needs conditions that are bools. Compare, as in x != 0.")
    (_, *choices, default), dtype = promoted(
        "select", xp.zeros((), dt.bool, device=masks[0].device), *choicelist, default
    )
    return cast(_select(masks, choices, default), dtype)


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Apply each function, or put each value, where its condition holds. One more is for the rest.

    A function is given just its own elements, so their number is waited for.
    """
    is_list = isinstance(condlist, (list, tuple))
    x, *masks = as_arrays("piecewise", x, *(condlist if is_list else [condlist]))
    if is_list and x.ndim and masks and not masks[0].ndim:  # a list of bools is one condition
        masks = [xp.stack(masks)]
    elif not is_list and masks[0].ndim > x.ndim:
        masks = list(masks[0])
    masks = [cast(mask, dt.bool) for mask in masks]
    if len(funclist) == len(masks) + 1:
        masks.append(~xp.any(xp.stack(masks), 0))
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise() needs {len(masks)} functions for its conditions, or one more, not {len(funclist)}."
        )
    result = xp.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := known(x[mask])).size:
            result[mask] = piece(values, *args, **kw)
    return result


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: ArrayLike | None = None
) -> Array:
    """Keep the slices along an axis for which a vector of conditions, which may be shorter, is true."""
    mask, x = as_arrays("compress", condition, a)
    if mask.ndim != 1:
        raise ValueError(
            f"compress() needs a vector of conditions, not a {mask.ndim}-d array. Use xp.extract."
        )
    x, axis = (flat(x), 0) if axis is None else (x, one_axis(axis, x.ndim))
    return xp.take(x, xp.where(mask)[0], axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """Return the elements for which a condition is true, as a vector."""
    mask, x = as_arrays("extract", condition, arr)
    return compress(flat(mask), x)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Return a read-only view of a diagonal between two axes, along a new last axis.

    A positive `offset` is above the main diagonal.

    >>> xp.diagonal([[1, 2, 3], [4, 5, 6]], offset=1).tolist()
    [2, 6]
    """
    x = as_array(a)
    if x.ndim > 1 and (axes := many_axes((axis1, axis2), x.ndim)) != (x.ndim - 2, x.ndim - 1):
        x = xp.moveaxis(x, axes, (-2, -1))
    return linalg.diagonal(x, offset=offset)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
    out: ArrayLike | None = None,
) -> Array:
    """Return the sum of a diagonal, by default between the first two axes. `linalg.trace` takes the last.

    >>> int(xp.trace([[1, 2], [3, 4]]))
    5
    """
    return xp.sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


@replaceable
def _diagflat(line: Array, k: int) -> Array:
    result, places = (
        xp.zeros((len(line) + abs(k),) * 2, line.dtype, device=line.device),
        iota(len(line), line),
    )
    result[places + max(-k, 0), places + max(k, 0)] = line
    return result


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """Return the matrix that has the flattened array on its `k`-th diagonal, and zeros elsewhere."""
    return _diagflat(flat(known(v)), index(k))


def diag(v: ArrayLike, k: int = 0) -> Array:
    """Return the `k`-th diagonal of a matrix, or the matrix that has a vector there.

    >>> xp.diag([[1, 2], [3, 4]]).tolist(), xp.diag([1, 4]).tolist()
    ([1, 4], [[1, 0], [0, 4]])
    """
    x = as_array(v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag() takes a vector or a matrix, not a {x.ndim}-d array. Use xp.diagonal.")
    return diagflat(x, k) if x.ndim == 1 else linalg.diagonal(x, offset=k)
