"""How Python and other packages use this namespace's arrays."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .._core.array import is_scalar
from .._core.moves import download
from .._core.reading import check_constant, read_item
from .._interop.cuda_interface import DeferringOnCuda
from .._methods.byte_arrays import is_calling_bytearray
from .._numpy.slopes import constant
from .._standard.utility import any as any_of
from . import _indexing, _memory, _queries, _table
from ._array import DeviceArray, NDArray, TracedScalar, around, is_in_transform
from ._callers import NAMESPACE, Owner, is_called_by_a_package, needs_a_writable_copy, owner
from ._dispatch import dispatch
from ._fallback import HostCall, in_numpy
from ._host import copy_of, readable, shared, stand_in, values_of
from ._operands import ATOMS
from ._operators import BEHIND_OPERATORS

_ASKS_OF_MEMORY = {np.shares_memory: _memory.shares_memory, np.may_share_memory: _memory.may_share_memory}
_REPEATABLE = (list, tuple, str)
_FOLLOWERS = ATOMS | {np.ndarray}


def _shown(x: DeviceArray) -> Any:
    """Return the values for text or a decision, which cut no gradient."""
    array = x._array
    values = download(array if not array._ctx.is_traced else constant(array))
    return values[()] if is_scalar(array) else values


def _for_one_number(x: DeviceArray) -> Any:
    """NumPy decides which arrays are a number, and words the error for the others."""
    return _shown(x) if x._array.size == 1 else stand_in(x)


class Protocols(DeviceArray):
    __slots__ = ()

    __array_priority__ = 0.0
    __hash__ = None  # type: ignore[assignment]

    def __dir__(self) -> list[str]:
        return dir(DeviceArray)

    __getitem__ = _indexing.get
    __setitem__ = _indexing.put
    __len__ = _indexing.length
    __iter__ = _indexing.iterate

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    def __contains__(self, value: Any) -> bool:
        found: Any = self == value
        return bool(any_of(found._array) if isinstance(found, DeviceArray) else np.any(found))

    # Python values. On an accelerator each is a transfer to the host.

    def __bool__(self) -> bool:
        array = self._array
        return bool(read_item(array) if array.size == 1 else stand_in(self))

    def __int__(self) -> int:
        return int(_for_one_number(self))

    def __index__(self) -> int:
        array = self._array
        if not array.ndim and array.dtype.kind in "iu":
            return int(read_item(self._array))
        if (array.ndim, array.dtype.char) != (1, "B") and is_calling_bytearray(sys._getframe(1)):
            raise BufferError(f"an array on {array.device} has no buffer. Pass x.tobytes().")
        raise TypeError("only integer scalar arrays can be converted to a scalar index")

    def __float__(self) -> float:
        check_constant(self._array, "float")
        return float(_for_one_number(self))

    def __complex__(self) -> complex:
        check_constant(self._array, "complex")
        return complex(_for_one_number(self))

    def __bytes__(self) -> bytes:
        return bytes(values_of(self))

    def __repr__(self) -> str:
        return repr(_shown(self))

    def __str__(self) -> str:
        return str(_shown(self))

    def __format__(self, spec: str) -> str:
        return format(_shown(self), spec)

    # Copies and pickles

    def __copy__(self) -> Any:
        return around(self._array.copy("K"))

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def __reduce__(self) -> Any:
        return copy_of(self).__reduce__()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return copy_of(self).__reduce_ex__(protocol)

    # Other packages' protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        """Return the array's own memory, or else a copy, which is read-only unless NumPy too would copy."""
        if copy or (copy is None and needs_a_writable_copy(sys._getframe(1))):
            values = copy_of(self)
            return values if dtype is None else values.astype(dtype, copy=False)
        if copy is False and shared(self) is None:
            raise ValueError(f"NumPy cannot read an array on {self._array.device} without a copy. Allow one.")
        return np.asarray(readable(self), dtype, copy=copy)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """For code that asks by name. NumPy itself would prefer this to `__array__`, which can copy."""
        frame = sys._getframe(1)
        if str(frame.f_globals.get("__name__")).startswith("PIL."):  # given strides, it reads `tobytes`
            return stand_in(self).__array_interface__ | {"strides": _memory.strides(self), "data": object()}
        if "__array_interface__" not in frame.f_code.co_names:
            raise AttributeError("__array_interface__")
        return _memory.raw(self, "__array_interface__")  # type: ignore[no-any-return]

    @DeferringOnCuda
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        """The real NumPy reads on the host, but `ndarray + x` arrives here too, and follows `x`."""
        if method == "__call__" and not options and type(inputs[0]) in _FOLLOWERS:
            operator = BEHIND_OPERATORS.get(ufunc)
            if operator is not None and (owner(sys._getframe(1)) is not Owner.PACKAGE or is_in_transform()):
                return operator(*inputs)
        routine = _table.of_ufunc(ufunc, method)
        return (
            dispatch(routine, inputs, options)
            if is_in_transform()
            else in_numpy(routine, inputs, options, None)
        )

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any, /) -> Any:
        """The real NumPy's other functions read on the host, and give ndarrays."""
        if function in _ASKS_OF_MEMORY:
            return _ASKS_OF_MEMORY[function](*args, **options)
        if function.__name__ in _queries.NEED_NO_VALUES:
            return _queries.ask(function, *args, **options)
        path = f"{function.__module__}.{function.__name__}".partition(".")[2]
        routine = _table.of_function(path, function)
        if is_in_transform() and routine.on_device is not None and not routine.makes_arrays:
            return dispatch(routine, args, options)
        call = HostCall(routine, args, options)
        if not call.has_fetched:  # they are in some other container, and NumPy would come here again
            function = getattr(function, "_implementation", function)
        return call.finish(function(*call.args, **call.options), None)

    def __array_wrap__(self, array: NDArray, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else array

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return this namespace, or to an installed package what it would get for an ndarray."""
        model: Any = stand_in(self)
        own: ModuleType = model.__array_namespace__(api_version=api_version)
        if not is_called_by_a_package():
            return sys.modules[NAMESPACE]
        caller = sys._getframe(1).f_globals  # each copy of array-api-compat has its own namespace for NumPy
        return (
            caller["array_namespace"](model) if caller["__name__"].endswith("compat.common._helpers") else own
        )

    def __dlpack__(self, /, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._array.__cuda_array_interface__


class ScalarProtocols(TracedScalar):
    __slots__ = ()

    def __hash__(self) -> int:
        return hash(_shown(self))

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(_shown(self)) if ndigits is None else self.round(ndigits)  # type: ignore[attr-defined]

    def __trunc__(self) -> int:
        return int(_shown(self))

    def is_integer(self) -> bool:
        """Return whether the value is a whole number."""
        return bool(_shown(self).is_integer())

    def __mul__(self, other: Any) -> Any:
        return other * _shown(self) if isinstance(other, _REPEATABLE) else DeviceArray.__mul__(self, other)  # type: ignore[operator]

    def __rmul__(self, other: Any) -> Any:
        return other * _shown(self) if isinstance(other, _REPEATABLE) else DeviceArray.__rmul__(self, other)  # type: ignore[attr-defined]
