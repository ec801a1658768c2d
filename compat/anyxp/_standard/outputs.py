"""NumPy's `out=`, and the other options that its elementwise functions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core.adoption import adopt
from .._core.array import PLAIN, Array, ArrayLike, with_buffer, wrap
from .._core.calls import ternary
from .._core.elementwise import plan_where
from .._core.moves import convert
from .._core.operands import gather
from .._core.orders import in_order
from .._core.python_data import as_native
from .._core.substitutes import substituted
from .._core.writes import check_written, setitem
from .._rules import dtypes as dt
from .._rules.dtypes import DType, DTypeLike, as_dtype, check_casting
from .._rules.primitives import Primitives
from .._rules.shapes import broadcast_shapes

_HARMLESS = {"atanh": False}
"""What stands in for an operand that `where=` leaves out, if 1 would raise a floating-point warning."""


def as_target(name: str, out: Any) -> Array:
    """Return what a function is to write to, which must be an array already."""
    target = out if type(out) is Array else adopt(out)
    if target is None:
        raise TypeError(f"{name}() writes into an array, not a {type(out).__name__}. Make one with xp.empty.")
    with_buffer(target)
    return target


def as_mask(name: str, where: ArrayLike, beside: Array) -> Array:
    """Return a `where=` argument as a bool array on the device of another."""
    (_, mask), ctx = gather(name, (beside, where))
    if type(mask) is not Array:
        return wrap(as_native(mask, dt.bool, ctx), ctx)
    if mask.dtype is not dt.bool and not isinstance(where, (list, tuple)):
        raise TypeError(f"{name}() needs bools for where=, not {mask.dtype}. Compare, as in where=x != 0.")
    return convert(mask, dt.bool, ctx, None)


def _choose(mask: Array, x1: Any, x2: Any) -> Array:
    return ternary(Primitives.where, plan_where, mask, x1, x2)


def _check_fits(name: str, shape: Any, target: Array, broadcasts: bool) -> None:
    if None in shape or None in target.shape:  # the assignment checks these once they are known
        return
    if (broadcast_shapes(shape, target.shape) if broadcasts else shape) != target.shape:
        raise ValueError(f"{name}() gives shape {shape}, but out= has {target.shape}. Pass one that fits.")


def deliver(
    name: str,
    result: Array,
    out: Any,
    casting: str = "unsafe",
    mask: Array | None = None,
    broadcasts: bool = False,
) -> Array:
    """Return a result, or write it to `out` and return that."""
    if out is None:
        return result
    target = as_target(name, out[0] if type(out) is tuple and len(out) == 1 else out)
    before = target._native
    gather(name, (result, target))
    check_casting(name, result.dtype, target.dtype, casting)
    _check_fits(name, result.shape, target, broadcasts)
    if mask is not None:
        _check_fits(name, mask.shape, target, True)
        result = _choose(mask, convert(result, target.dtype, result._ctx, None), target)
    setitem(target, ..., result)
    check_written(out, target, before, name)
    return target


def with_options(
    name: str,
    function: Callable[..., Array],
    operands: Sequence[Any],
    out: Any,
    *,
    where: ArrayLike = True,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
    order: str | None = "K",
    subok: bool = True,
) -> Array:
    """Apply an elementwise function with the options of a ufunc. No result is ever of a subclass."""
    if type(out) is tuple:
        (out,) = out
    out, is_array = (None, True) if out is ... else (out, False)
    target = None if out is None else as_target(name, out)
    (*found, _, mask), ctx = gather(name, (*operands, target, where), optional=True)
    found = [
        x if type(x) is Array or x is None or any(type(y) is Array for y in found) else _alone(x, ctx)
        for x in found
    ]
    mask = (
        None
        if mask is True
        else as_mask(name, where if type(where) in (list, tuple) else mask, _first(found))
    )
    if dtype is not None:
        found = _in_dtype(name, found, as_dtype(dtype), casting)
    elif casting != "same_kind":
        _check_promotion(name, found, casting)
    elif target is not None and not target._link and substituted("into", name, found, target, mask) is None:
        return target
    if mask is not None:
        found = [_choose(mask, x, _HARMLESS.get(name, True)) if type(x) is Array else x for x in found]
    result = function(*found)
    if dtype is not None and result.dtype is not as_dtype(dtype):
        raise TypeError(f"{name}() cannot give {as_dtype(dtype)}. Leave out dtype=, and cast the result.")
    if target is not None:
        return deliver(name, result, out, casting, mask, broadcasts=True)
    result = in_order(result if mask is None else _choose(mask, result, False), order)
    return wrap(result._native, result._ctx, PLAIN) if is_array and not result._link else result


def _alone(value: Any, ctx: Any) -> Array:
    return wrap(as_native(value, ctx.defaults.of_scalar(value), ctx), ctx)


def _first(operands: Sequence[Any]) -> Array:
    return next(x for x in operands if type(x) is Array)


def _in_dtype(name: str, operands: Sequence[Any], dtype: DType, casting: str) -> list[Any]:
    """`dtype=` names the result's, so the operands of a comparison keep their own."""
    if dtype is dt.bool and name.startswith(("is", "signbit", "logical", "equal", "not_", "less", "greater")):
        return list(operands)
    ctx = _first(operands)._ctx
    for x in operands:
        if type(x) is Array:
            check_casting(name, x.dtype, dtype, casting)
        elif x is not None and dt.lowers_kind(own := ctx.defaults.of_scalar(x), dtype):
            check_casting(name, own, dtype, casting)
    return [x if x is None else wrap(as_native(x, dtype, ctx), ctx) for x in operands]


def _check_promotion(name: str, operands: Sequence[Any], casting: str) -> None:
    """Promotion is always a safe cast, so only the strictest rules can forbid it."""
    first = _first(operands).dtype
    for x in operands:
        if type(x) is Array and casting != "safe":
            check_casting(name, x.dtype, first, casting)


def deliver_pair(
    name: str, results: Sequence[Array], *outs: Any, out: Any = None, where: ArrayLike = True
) -> tuple[Array, Array]:
    """Like `deliver`, for an elementwise function with two results."""
    if len(outs) > 2 or (out is not None and (outs or type(out) is not tuple or len(out) != 2)):
        raise TypeError(f"{name}() has two results, so out= takes a pair of arrays.")
    mask = None if where is True else as_mask(name, where, results[0])
    first, second = (
        deliver(name, result, target, "same_kind", mask, broadcasts=True)
        for result, target in zip(results, out or (*outs, None, None), strict=False)
    )
    return first, second
