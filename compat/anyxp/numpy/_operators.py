"""The operators of this namespace's arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array, is_scalar
from . import _quick, _ufuncs
from ._routine import Routine

_UNARY: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_COMPARISONS: dict[str, np.ufunc] = {
    "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater,
    "ge": np.greater_equal,
}  # fmt: skip
_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "matmul": np.matmul, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift,
}  # fmt: skip


def _routine(ufunc: np.ufunc, in_numpy: Callable[..., Any]) -> Routine:
    return Routine(
        ufunc.__name__,
        in_numpy,
        functools.partial(_ufuncs.call, ufunc),
        may_warn=True,
        is_elementwise=ufunc.signature is None,
        positions={},
    )


def _update(ufunc: np.ufunc, x: Array, y: Any) -> Any:
    """A scalar cannot change, so its name gets a new one."""
    return _ufuncs.call(ufunc, x, y) if is_scalar(x) else _ufuncs.call(ufunc, x, y, out=x)


def members() -> dict[str, Any]:
    """Return the operators by their names."""
    found: dict[str, Any] = {}
    for name, ufunc in _UNARY.items():
        found[f"__{name}__"] = _quick.unary(ufunc, _routine(ufunc, getattr(operator, name)))
    for name, ufunc in _COMPARISONS.items():
        found[f"__{name}__"] = _quick.binary(ufunc, _routine(ufunc, getattr(operator, name)))
    for name, ufunc in (*_ARITHMETIC.items(), ("divmod", np.divmod)):
        routine = _routine(ufunc, getattr(operator, f"__{name}__", divmod))
        found[f"__{name}__"] = _quick.binary(ufunc, routine)
        found[f"__r{name}__"] = _quick.binary(ufunc, routine, reflected=True)
    for name, ufunc in _ARITHMETIC.items():
        writing = Routine(
            ufunc.__name__,
            getattr(operator, f"__i{name}__"),
            functools.partial(_update, ufunc),
            writes_first=True,
            may_warn=True,
            positions={},
        )
        found[f"__i{name}__"] = _quick.in_place(ufunc, writing, getattr(Array, f"__i{name}__"))
    return found


BEHIND_OPERATORS = {
    ufunc: _quick.binary_function(ufunc, _routine(ufunc, ufunc))
    for ufunc in (*_COMPARISONS.values(), *_ARITHMETIC.values(), np.divmod)
}
"""The ufuncs by which `ndarray + x` and its like arrive."""
