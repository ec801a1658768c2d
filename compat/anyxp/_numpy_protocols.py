"""How NumPy sees an `Array`: its functions read one on any CPU, and its operators give way to anyxp's."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _dispatch, _linear_algebra, _moves
from ._array import Array
from ._operands import is_operand
from ._trees import map_leaves

_OPERATORS = {
    getattr(np, name): name
    for name in (
        *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "matmul"),
        *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    )
}
_NEED_NO_VALUES = (np.shape, np.ndim, np.size)


def readable(x: Array, copy: bool | None = None) -> np.ndarray[Any, Any]:
    """Return the NumPy view of an array on a CPU. From anywhere else it would be a hidden transfer."""
    if not x._ctx.on_host:
        raise TypeError(f"NumPy cannot read an array on {x.device}. Fetch it with xp.to_numpy(x).")
    if copy is False and not x._ctx.library.can_share_with_numpy(x._native):
        raise ValueError(f"NumPy cannot read this array on {x.device} without a copy. Leave out copy=False.")
    _moves.check_detached(x, "NumPy")
    return _moves.download(x)


def _read_all(tree: Any) -> Any:
    return map_leaves(lambda leaf: readable(leaf) if type(leaf) is Array else leaf, tree)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Implement `__array_ufunc__`, which is also how `ndarray + x` arrives."""
    name = _OPERATORS.get(ufunc)
    if name and method == "__call__" and not kwargs and type(inputs[0]) is not Array:
        left, right = inputs
        if hasattr(left, "dtype") and is_operand(left):
            if name == "matmul":
                return _linear_algebra.matmul(left, right)
            return _dispatch.binary(name, left, right)
    return getattr(ufunc, method)(*_read_all(inputs), **_read_all(kwargs))


def call_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Implement `__array_function__`."""
    if function in _NEED_NO_VALUES and args and type(args[0]) is Array:
        return function(np.broadcast_to(0, args[0].shape), *args[1:], **kwargs)
    original = (args, kwargs)
    converted = _read_all(original)
    if converted is original:  # the arrays are in some other container: calling again would never end
        return NotImplemented
    return function(*converted[0], **converted[1])
