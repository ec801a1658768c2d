"""The standard's promotion for callers of the native namespace. Where it is silent, Torch decides."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import array_api_compat.torch as compat
import torch

from ..._rules import dtypes as dt
from ..._rules.promotion import Defaults, can_hold, promote
from .tensors import DTYPES, NATIVE, TENSOR, checked, like

_SCALARS = (bool, int, float, complex)


def _has_standard_promotion(a: dt.DType, b: dt.DType) -> bool:
    if a.kind in "iu" and b.kind in "iu":
        return a.kind == b.kind or dt.uint64 not in (a, b)
    return a is b or (a.kind in "fc" and b.kind in "fc")


_TABLE = {
    (NATIVE[a], NATIVE[b]): NATIVE[promote((a, b), (), Defaults())[1]]
    for a in dt.ALL
    for b in dt.ALL
    if _has_standard_promotion(a, b)
}


def _promote_pair(a: Any, b: Any) -> Any:
    return _TABLE.get((a, b)) or torch.promote_types(a, b)


def result_type(*arrays_and_dtypes: Any) -> Any:
    """Return the dtype that promotion gives for tensors, dtypes and Python scalars."""
    if len(arrays_and_dtypes) == 2:
        a, b = arrays_and_dtypes
        if type(a) is type(b) is TENSOR:
            a, b = a.dtype, b.dtype
        if a is b and type(a) is torch.dtype:
            return a
    dtypes = [getattr(x, "dtype", x) for x in arrays_and_dtypes if not isinstance(x, _SCALARS)]
    if not dtypes:
        return compat.result_type(*arrays_and_dtypes)  # which raises for fewer than two numbers
    if len(arrays_and_dtypes) == 1 and type(dtypes[0]) is not torch.dtype:
        raise ValueError(f"result_type() takes tensors, dtypes and numbers, not {dtypes[0]!r}.")
    result = reduce(_promote_pair, dtypes)
    for x in arrays_and_dtypes:
        if isinstance(x, complex) or (
            isinstance(x, float) and not (result.is_floating_point or result.is_complex)
        ):
            result = torch.result_type(torch.empty(0, dtype=result), x)
        elif type(x) is int and result is torch.bool:
            result = torch.int64
    return result


def can_cast(from_: Any, to: Any, /) -> bool:
    """Return whether promotion leads from one dtype to another."""
    source = getattr(from_, "dtype", from_)
    if source in DTYPES and to in DTYPES:
        return can_hold(DTYPES[source], DTYPES[to])
    return bool(torch.can_cast(source, to))


def promoted(operands: Sequence[Any]) -> Sequence[Any]:
    """Return tensors and Python scalars as tensors of one dtype, if there is a tensor among them."""
    dtype = None
    for x in operands:
        if not isinstance(x, TENSOR):
            break
        if dtype is None:
            dtype = x.dtype
        elif x.dtype is not dtype:
            break
    else:
        return operands
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    if not tensors or not all(isinstance(x, (torch.Tensor, *_SCALARS)) for x in operands):
        return operands
    dtype = result_type(*operands)
    cast = [x.to(dtype) if isinstance(x, torch.Tensor) else x for x in operands]
    model = next(x for x in cast if isinstance(x, torch.Tensor))
    return [like(checked(x, dtype), model) for x in cast]
