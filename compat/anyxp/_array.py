"""The array object: a native array and the context of its device."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from anyxp_devices import Device, DeviceSpec

from . import _hints, _quick
from ._backends.base import Native
from ._context import Context, reraise
from ._dtypes import DType, DTypeLike
from ._shapes import Axes, integers

if TYPE_CHECKING:
    from types import ModuleType

ArrayLike: TypeAlias = Any
"""An `Array` or a library's own array. Python numbers and nested lists of them work too."""

new = object.__new__


def wrap(native: Native, ctx: Context) -> Array:
    """Wrap a result that is known to be on this device."""
    out = new(Array)
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    return out


class Array:
    """An array on some device. Make one with `xp.asarray` or another creation function."""

    __module__ = "anyxp"
    __slots__ = ("__weakref__", "_ctx", "_native")
    __hash__ = None  # type: ignore[assignment]

    _native: Native
    _ctx: Context

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("Array has no constructor. Use xp.asarray(values).")

    def __dir__(self) -> list[str]:
        return [name for name in object.__dir__(self) if name not in _hints.METHODS]

    # Attributes

    @property
    def native(self) -> Native:
        """The library's own array, without a copy."""
        ctx = self._ctx
        return ctx.library.expose(self._native, ctx.device)

    @property
    def dtype(self) -> DType:
        """The data type of the elements."""
        return self._ctx.dtypes[self._native.dtype]

    @property
    def device(self) -> Device:
        """Where the array lives."""
        return self._ctx.device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis. On a lazy device, one that depends on the data is None."""
        if self._ctx.is_lazy:
            return tuple([length if length == length else None for length in self._native.shape])  # type: ignore[misc]
        return tuple(self._native.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._native.ndim  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The number of elements, or None if a length is unknown."""
        count: int = math.prod(self._native.shape)
        return count if count == count else None  # type: ignore[return-value]

    @property
    def nbytes(self) -> int:
        """The number of bytes that the elements take, or None if a length is unknown."""
        return self.size and self.size * self.dtype.itemsize

    @property
    def T(self) -> Array:
        """The transpose of a 2-D array."""
        if self._native.ndim != 2:
            raise ValueError(
                f"x.T needs a 2-d array, not {self.ndim}-d. Use x.mT or xp.permute_dims(x, axes)."
            )
        return wrap(self._native.T, self._ctx)

    @property
    def mT(self) -> Array:
        """The transpose of each matrix in a stack."""
        return wrap(self._ctx.ops.matrix_transpose(self._native), self._ctx)

    # The standard's protocols

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return anyxp's names, with this array's device as the default for new arrays."""
        return _namespace.bound_namespace(self._ctx, api_version)

    def to_device(self, device: DeviceSpec, /, *, stream: object = None) -> Array:
        """Return the array on another device, or the array itself if it is there already."""
        return _moves.to_device(self, device, stream)

    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Export the array as a DLPack capsule."""
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's device type and number."""
        return self._ctx.library.dlpack_device(self._native)

    # Indexing

    def __getitem__(self, key: Any, /) -> Array:
        """Index as NumPy does."""
        ctx = self._ctx
        if type(key) is not int and type(key) is not slice:
            key = _keys.prepare(key, self)
        getitem = ctx.bare.getitem
        try:
            result = getitem(self._native, key)
        except Exception as error:
            reraise(error, ctx.library)
        out = new(Array)  # `wrap`, inlined
        out._native = result if type(result) is ctx.array_type else ctx.box(result)
        out._ctx = ctx
        return out

    def __setitem__(self, key: Any, value: ArrayLike, /) -> None:
        """Assign as NumPy does, casting the value to this array's dtype."""
        ctx = self._ctx
        if type(key) is not int and type(key) is not slice:
            key = _keys.prepare(key, self)
        if type(value) is not float or self._native.dtype not in ctx.floating:
            value = _keys.assigned_value(self, value, "__setitem__")
        setitem = ctx.bare.setitem
        try:
            self._native = setitem(self._native, key, value)
        except Exception as error:
            reraise(error, ctx.library)

    def __len__(self) -> int:
        """Return the length of the first axis."""
        if not self._native.ndim:
            raise TypeError("a 0-d array has no len() and cannot be iterated. Use x.item() for its value.")
        return integers(self.shape[:1])[0] if self._ctx.is_lazy else self._native.shape[0]

    def __iter__(self) -> Iterator[Array]:
        """Iterate over the first axis."""
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: ArrayLike, /) -> bool:
        """Return whether some element equals `value`."""
        return bool(_statistics.any(self == value))

    # Python values. On an accelerator each is a transfer to the host.

    def __bool__(self, /) -> bool:
        """Return the truth of an array of one element."""
        if self.size not in (1, None):
            raise ValueError(
                f"the truth of an array of shape {self.shape} is ambiguous. Use xp.any or xp.all."
            )
        return bool(_reading.item(self))

    def __int__(self, /) -> int:
        """Return the value of a 0-D array as an int."""
        return int(_reading.scalar(self, "int", "biuf"))

    def __index__(self, /) -> int:
        """Return the value of a 0-D integer array."""
        return int(_reading.scalar(self, "index", "iu"))

    def __float__(self, /) -> float:
        """Return the value of a 0-D array as a float."""
        return float(_reading.scalar(self, "float", "biuf"))

    def __complex__(self, /) -> complex:
        """Return the value of a 0-D array as a complex number."""
        return complex(_reading.scalar(self, "complex", "biufc"))

    def item(self) -> Any:
        """Return the value of an array of one element as a Python scalar."""
        if self.size not in (1, None):
            raise ValueError(
                f"item() needs an array of one element, not of shape {self.shape}. Use tolist()."
            )
        return _reading.item(self)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return _reading.values(self).tolist()

    def __repr__(self) -> str:
        return _reading.describe(self)

    def __format__(self, spec: str, /) -> str:
        return _reading.formatted(self, spec)

    def __round__(self, ndigits: int | None = None, /) -> Any:
        """Round the value of a 0-D array, as for a Python number."""
        return round(_reading.scalar(self, "round", "biuf"), ndigits)

    # NumPy's protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Let NumPy read an array on a CPU."""
        return np.asarray(_numpy_protocols.readable(self, copy), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        return _numpy_protocols.call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any, /) -> Any:
        return _numpy_protocols.call_function(function, args, kwargs)

    # Copies and pickles

    def copy(self) -> Array:
        """Return a new array with the same values, dtype and device."""
        return wrap(self._ctx.ops.copy(self._native), self._ctx)

    def __copy__(self) -> Array:
        return _pickling.duplicate(self)

    def __deepcopy__(self, memo: object, /) -> Array:
        return _pickling.duplicate(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce(self)

    # Methods that NumPy's users reach for

    def astype(self, dtype: DTypeLike, *, copy: bool = True, device: DeviceSpec = None) -> Array:
        """Cast to another dtype, as `xp.astype` does."""
        return _data_types.astype(self, dtype, copy=copy, device=device)

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """Give the elements another shape, written as one tuple or as several integers."""
        return _manipulation.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def sum(self, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
        """Return the sum, as `xp.sum` does."""
        return _statistics.sum(self, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the mean, as `xp.mean` does."""
        return _statistics.mean(self, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the minimum, as `xp.min` does."""
        return _statistics.min(self, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the maximum, as `xp.max` does."""
        return _statistics.max(self, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return whether some element is true, as `xp.any` does."""
        return _statistics.any(self, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return whether all elements are true, as `xp.all` does."""
        return _statistics.all(self, axis=axis, keepdims=keepdims)

    # Operators

    @_quick.unary
    def __abs__(self, /) -> Array:
        """Return `abs(self)`."""
        return _dispatch.unary("abs", self)

    @_quick.unary
    def __neg__(self, /) -> Array:
        """Return `-self`."""
        return _dispatch.unary("negative", self)

    @_quick.unary
    def __pos__(self, /) -> Array:
        """Return `+self`."""
        return _dispatch.unary("positive", self)

    @_quick.unary
    def __invert__(self, /) -> Array:
        """Return `~self`."""
        return _dispatch.unary("bitwise_invert", self)

    @_quick.binary
    def __eq__(self, other: ArrayLike, /) -> Array:  # type: ignore[override]
        """Return `self == other`."""
        return _dispatch.operator("equal", self, other)

    @_quick.binary
    def __ne__(self, other: ArrayLike, /) -> Array:  # type: ignore[override]
        """Return `self != other`."""
        return _dispatch.operator("not_equal", self, other)

    @_quick.binary
    def __lt__(self, other: ArrayLike, /) -> Array:
        """Return `self < other`."""
        return _dispatch.operator("less", self, other)

    @_quick.binary
    def __le__(self, other: ArrayLike, /) -> Array:
        """Return `self <= other`."""
        return _dispatch.operator("less_equal", self, other)

    @_quick.binary
    def __gt__(self, other: ArrayLike, /) -> Array:
        """Return `self > other`."""
        return _dispatch.operator("greater", self, other)

    @_quick.binary
    def __ge__(self, other: ArrayLike, /) -> Array:
        """Return `self >= other`."""
        return _dispatch.operator("greater_equal", self, other)

    @_quick.binary
    def __add__(self, other: ArrayLike, /) -> Array:
        """Return `self + other`."""
        return _dispatch.operator("add", self, other)

    @_quick.reflected
    def __radd__(self, other: ArrayLike, /) -> Array:
        """Return `other + self`."""
        return _dispatch.operator("add", other, self)

    @_quick.in_place
    def __iadd__(self, other: ArrayLike, /) -> Array:
        """Compute `self += other` in place."""
        return _dispatch.in_place("add", self, other)

    @_quick.binary
    def __sub__(self, other: ArrayLike, /) -> Array:
        """Return `self - other`."""
        return _dispatch.operator("subtract", self, other)

    @_quick.reflected
    def __rsub__(self, other: ArrayLike, /) -> Array:
        """Return `other - self`."""
        return _dispatch.operator("subtract", other, self)

    @_quick.in_place
    def __isub__(self, other: ArrayLike, /) -> Array:
        """Compute `self -= other` in place."""
        return _dispatch.in_place("subtract", self, other)

    @_quick.binary
    def __mul__(self, other: ArrayLike, /) -> Array:
        """Return `self * other`."""
        return _dispatch.operator("multiply", self, other)

    @_quick.reflected
    def __rmul__(self, other: ArrayLike, /) -> Array:
        """Return `other * self`."""
        return _dispatch.operator("multiply", other, self)

    @_quick.in_place
    def __imul__(self, other: ArrayLike, /) -> Array:
        """Compute `self *= other` in place."""
        return _dispatch.in_place("multiply", self, other)

    @_quick.binary
    def __truediv__(self, other: ArrayLike, /) -> Array:
        """Return `self / other`."""
        return _dispatch.operator("divide", self, other)

    @_quick.reflected
    def __rtruediv__(self, other: ArrayLike, /) -> Array:
        """Return `other / self`."""
        return _dispatch.operator("divide", other, self)

    @_quick.in_place
    def __itruediv__(self, other: ArrayLike, /) -> Array:
        """Compute `self /= other` in place."""
        return _dispatch.in_place("divide", self, other)

    @_quick.binary
    def __floordiv__(self, other: ArrayLike, /) -> Array:
        """Return `self // other`."""
        return _dispatch.operator("floor_divide", self, other)

    @_quick.reflected
    def __rfloordiv__(self, other: ArrayLike, /) -> Array:
        """Return `other // self`."""
        return _dispatch.operator("floor_divide", other, self)

    @_quick.in_place
    def __ifloordiv__(self, other: ArrayLike, /) -> Array:
        """Compute `self //= other` in place."""
        return _dispatch.in_place("floor_divide", self, other)

    @_quick.binary
    def __mod__(self, other: ArrayLike, /) -> Array:
        """Return `self % other`."""
        return _dispatch.operator("remainder", self, other)

    @_quick.reflected
    def __rmod__(self, other: ArrayLike, /) -> Array:
        """Return `other % self`."""
        return _dispatch.operator("remainder", other, self)

    @_quick.in_place
    def __imod__(self, other: ArrayLike, /) -> Array:
        """Compute `self %= other` in place."""
        return _dispatch.in_place("remainder", self, other)

    @_quick.binary
    def __pow__(self, other: ArrayLike, /) -> Array:
        """Return `self ** other`."""
        return _dispatch.operator("pow", self, other)

    @_quick.reflected
    def __rpow__(self, other: ArrayLike, /) -> Array:
        """Return `other ** self`."""
        return _dispatch.operator("pow", other, self)

    @_quick.in_place
    def __ipow__(self, other: ArrayLike, /) -> Array:
        """Compute `self **= other` in place."""
        return _dispatch.in_place("pow", self, other)

    @_quick.binary
    def __and__(self, other: ArrayLike, /) -> Array:
        """Return `self & other`."""
        return _dispatch.operator("bitwise_and", self, other)

    @_quick.reflected
    def __rand__(self, other: ArrayLike, /) -> Array:
        """Return `other & self`."""
        return _dispatch.operator("bitwise_and", other, self)

    @_quick.in_place
    def __iand__(self, other: ArrayLike, /) -> Array:
        """Compute `self &= other` in place."""
        return _dispatch.in_place("bitwise_and", self, other)

    @_quick.binary
    def __or__(self, other: ArrayLike, /) -> Array:
        """Return `self | other`."""
        return _dispatch.operator("bitwise_or", self, other)

    @_quick.reflected
    def __ror__(self, other: ArrayLike, /) -> Array:
        """Return `other | self`."""
        return _dispatch.operator("bitwise_or", other, self)

    @_quick.in_place
    def __ior__(self, other: ArrayLike, /) -> Array:
        """Compute `self |= other` in place."""
        return _dispatch.in_place("bitwise_or", self, other)

    @_quick.binary
    def __xor__(self, other: ArrayLike, /) -> Array:
        """Return `self ^ other`."""
        return _dispatch.operator("bitwise_xor", self, other)

    @_quick.reflected
    def __rxor__(self, other: ArrayLike, /) -> Array:
        """Return `other ^ self`."""
        return _dispatch.operator("bitwise_xor", other, self)

    @_quick.in_place
    def __ixor__(self, other: ArrayLike, /) -> Array:
        """Compute `self ^= other` in place."""
        return _dispatch.in_place("bitwise_xor", self, other)

    @_quick.binary
    def __lshift__(self, other: ArrayLike, /) -> Array:
        """Return `self << other`."""
        return _dispatch.operator("bitwise_left_shift", self, other)

    @_quick.reflected
    def __rlshift__(self, other: ArrayLike, /) -> Array:
        """Return `other << self`."""
        return _dispatch.operator("bitwise_left_shift", other, self)

    @_quick.in_place
    def __ilshift__(self, other: ArrayLike, /) -> Array:
        """Compute `self <<= other` in place."""
        return _dispatch.in_place("bitwise_left_shift", self, other)

    @_quick.binary
    def __rshift__(self, other: ArrayLike, /) -> Array:
        """Return `self >> other`."""
        return _dispatch.operator("bitwise_right_shift", self, other)

    @_quick.reflected
    def __rrshift__(self, other: ArrayLike, /) -> Array:
        """Return `other >> self`."""
        return _dispatch.operator("bitwise_right_shift", other, self)

    @_quick.in_place
    def __irshift__(self, other: ArrayLike, /) -> Array:
        """Compute `self >>= other` in place."""
        return _dispatch.in_place("bitwise_right_shift", self, other)

    def __matmul__(self, other: ArrayLike, /) -> Array:
        """Return `self @ other`."""
        if type(other) is not Array and not _operands.is_operand(other):
            return NotImplemented
        return _linear_algebra.matmul(self, other)

    def __rmatmul__(self, other: ArrayLike, /) -> Array:
        """Return `other @ self`."""
        return _linear_algebra.matmul(other, self) if _operands.is_operand(other) else NotImplemented

    def __imatmul__(self, other: ArrayLike, /) -> Array:
        """Compute `self @= other` in place."""
        return _dispatch.store("matmul", self, _linear_algebra.matmul(self, other))


_quick.Array = Array
for _name in _hints.METHODS:
    setattr(Array, _name, _hints.Misspelt(_name))

# The methods above are the functions of these modules, which in turn need the class.
from . import (  # noqa: E402
    _data_types,
    _dispatch,
    _dlpack,
    _keys,
    _linear_algebra,
    _manipulation,
    _moves,
    _namespace,
    _numpy_protocols,
    _operands,
    _pickling,
    _reading,
    _statistics,
)
