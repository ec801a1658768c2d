"""How NumPy sees an `Array`: its functions read one on any CPU, and its operators give way to anyxp's."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.array import Array, ArrayLike, is_read_by_copy
from .._core.calls import binary
from .._core.elementwise import plan_elementwise
from .._core.moves import check_detached, download
from .._core.operands import as_array, is_operand
from .._core.plans import plan_promoted
from .._core.views import View
from .._numpy.overlap import within
from .._rules.dtypes import SCALAR_TYPES
from .._rules.primitives import COMPARISONS, Primitives
from .._runtime.containers import map_leaves

_OPERATORS = {
    getattr(np, name): binary(
        getattr(Primitives, name), plan_promoted if name == "matmul" else plan_elementwise
    )
    for name in (
        *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "matmul"),
        *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    )
}
_COMPARING = frozenset(getattr(np, name) for name in COMPARISONS)
_NUMPYS = frozenset((np.ndarray, *[cls for cls in SCALAR_TYPES if issubclass(cls, np.generic)]))
_NEED_NO_VALUES = (np.shape, np.ndim, np.size)


def to_numpy(x: ArrayLike, /) -> np.ndarray[Any, Any]:
    """Return the values as a NumPy array, from any device. On a CPU it shares the array's memory."""
    return _on_the_host(as_array(x))


def _on_the_host(x: Array) -> np.ndarray[Any, Any]:
    """NumPy has the reversed views that a library lacks, so a write to the result is not lost in a copy."""
    view = x._link
    if not (isinstance(view, View) and x._ctx.on_host and is_read_by_copy(x)):
        return download(x)
    if x._ctx.ops.can_share_with_numpy(view.base._native):
        values: np.ndarray[Any, Any] = within(x, download(view.base))[...]
        is_writeable = not any(step.read_only for step in view.steps())
    else:
        values, is_writeable = download(x), False
    if not is_writeable:
        values.flags.writeable = False
    return values


def readable(x: Array, copy: bool | None = None) -> np.ndarray[Any, Any]:
    """Return the NumPy view of an array on a CPU. From anywhere else it would be a hidden transfer."""
    if not x._ctx.on_host:
        raise TypeError(f"NumPy cannot read an array on {x.device}. Fetch it with xp.to_numpy(x).")
    if copy is False and not x._ctx.ops.can_share_with_numpy(x._native):
        raise ValueError(f"NumPy cannot read this array on {x.device} without a copy. Leave out copy=False.")
    check_detached(x, "NumPy")
    return _on_the_host(x)


def _read_all(tree: Any) -> Any:
    return map_leaves(lambda leaf: readable(leaf) if type(leaf) is Array else leaf, tree)


def call_ufunc(x: Array, ufunc: np.ufunc, method: str, left: Any, /, *others: Any, **kwargs: Any) -> Any:
    """Let a ufunc read arrays on a CPU. It is also how `ndarray + x` arrives, which is anyxp's."""
    call = _OPERATORS.get(ufunc) if method == "__call__" and not kwargs else None
    if call and (
        type(left) in _NUMPYS or (type(left) is not Array and hasattr(left, "dtype") and is_operand(left))
    ):
        if type(left) is np.ndarray and not left.ndim and ufunc in _COMPARING:
            left = left.item()  # before it compares, NumPy makes its scalar into a 0-d array
        return call(left, others[0])
    return getattr(ufunc, method)(*_read_all((left, *others)), **_read_all(kwargs))


def call_function(x: Array, function: Any, types: Any, args: Any, kwargs: Any, /) -> Any:
    """Let one of NumPy's other functions read arrays on a CPU."""
    if function in _NEED_NO_VALUES and args and type(args[0]) is Array:
        return function(np.broadcast_to(0, args[0].shape), *args[1:], **kwargs)
    original = (args, kwargs)
    converted = _read_all(original)
    if converted is original:  # the arrays are in some other container: calling again would never end
        return NotImplemented
    return function(*converted[0], **converted[1])
