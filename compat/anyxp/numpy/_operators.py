"""The operators of this namespace's arrays."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array, is_scalar
from .._rules.dtypes import NUMPY, DType
from . import _quick, _ufuncs
from ._array import DeviceArray
from ._dispatch import dispatch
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
_SHORTCUTS = (-1, 0, 0.5, 1, 2)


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


@functools.lru_cache(maxsize=None, typed=True)
def _shortcut_dtype(dtype: DType, exponent: complex) -> np.dtype[Any] | None:
    """Return the dtype of `ndarray ** exponent` if it is not that of `power`. It varies with the version."""
    base = np.empty(0, NUMPY[dtype])
    own: np.dtype[Any] = (base**exponent).dtype
    return None if own == np.power(base, exponent).dtype else own


def _with_shortcuts(power: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """For a few scalar exponents NumPy's operator calls `square` or its like, and so promotes less."""
    in_dtype = dataclasses.replace(_routine(np.power, operator.pow), on_device=_power_by_shortcut)

    def __pow__(x: DeviceArray, y: Any, /) -> Any:
        array, kind = x._array, type(y)
        may_differ = array.dtype.kind == "b" if kind is int or kind is float else isinstance(y, np.number)
        if may_differ and y in _SHORTCUTS and not is_scalar(array) and _shortcut_dtype(array.dtype, y):
            return dispatch(in_dtype, (x, y), {})
        return power(x, y)

    return __pow__


def _power_by_shortcut(x: Array, exponent: Any) -> Any:
    dtype = _shortcut_dtype(x.dtype, exponent)
    return _ufuncs.call(np.power, x, exponent, dtype=dtype, casting="unsafe")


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
    found["__pow__"] = _with_shortcuts(found["__pow__"])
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
