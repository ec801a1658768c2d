"""The operators and methods of `Array`, which its own module declares for editors and type checkers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from anyxp_devices import DeviceSpec, get_device

from ._core.array import Array, ArrayLike, is_scalar, same_kind, settled, wrap
from ._core.calls import binary, unary
from ._core.context import context_of
from ._core.elementwise import plan_elementwise
from ._core.keys import getitem
from ._core.moves import convert
from ._core.plans import Planner, plan_promoted
from ._core.reading import describe, formatted, read_item, read_scalar, read_truth, read_values
from ._core.writes import in_place, in_place_matmul, setitem
from ._interop.dask_protocol import Collection
from ._interop.dlpack import export
from ._interop.namespace import bound_namespace
from ._interop.numpy_protocols import call_function, call_ufunc, readable
from ._interop.torch_protocol import call_operator
from ._rules import spellings
from ._rules.declaring import Kernel
from ._rules.dtypes import DTypeLike
from ._rules.primitives import Primitives
from ._rules.shapes import Axes, integers
from ._runtime.pickling import duplicate, pickled
from ._standard import data_types, manipulation, statistics, utility
from ._standard.linear_algebra import matrix_transpose

F = TypeVar("F")
Operator: TypeAlias = Callable[[Array, ArrayLike], Array]


def _described(method: F, text: str) -> F:
    method.__doc__ = text
    return method


def _unary(primitive: Kernel, text: str) -> Callable[[Array], Array]:
    return _described(unary(primitive), f"Return `{text}`.")


def _binary(
    primitive: Kernel, symbol: str, planner: Planner = plan_elementwise, reflected: bool = False
) -> Operator:
    text = f"other {symbol} self" if reflected else f"self {symbol} other"
    return _described(binary(primitive, planner, is_operator=True, reflected=reflected), f"Return `{text}`.")


def _arithmetic(primitive: Kernel, symbol: str) -> tuple[Operator, Operator, Operator]:
    """Return an operator's plain, reflected and in-place methods."""
    writing = _described(in_place(primitive.__name__), f"Compute `self {symbol}= other` in place.")
    return _binary(primitive, symbol), _binary(primitive, symbol, reflected=True), writing


class _Methods(Array):
    """What `attach` copies to `Array`. It is a subclass so that mypy holds each to its declaration."""

    __slots__ = ()

    def __dir__(self) -> list[str]:
        return [name for name in object.__dir__(self) if name not in spellings.METHODS]

    @property
    def T(self) -> Array:
        """The transpose of a 2-D array."""
        if self._native.ndim != 2:
            raise ValueError(
                f"x.T needs a 2-d array, not {self.ndim}-d. Use x.mT or xp.permute_dims(x, axes)."
            )
        return matrix_transpose(self)

    @property
    def mT(self) -> Array:
        """The transpose of each matrix in a stack."""
        return matrix_transpose(self)

    # The standard's protocols

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return anyxp's names, with this array's device as the default for new arrays."""
        return bound_namespace(self._ctx, api_version)

    def to_device(self, device: DeviceSpec, /, *, stream: object = None) -> Array:
        """Return the array on another device, or the array itself if it is there already."""
        if stream is not None:
            raise ValueError("to_device() takes no stream. Make the stream current in its library instead.")
        return convert(self, None, context_of(get_device(device)), None)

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
        return export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's device type and number."""
        return self._ctx.ops.dlpack_device(settled(self))

    # Indexing

    __getitem__ = getitem
    __setitem__ = setitem

    def __len__(self) -> int:
        """Return the length of the first axis."""
        if not self._native.ndim:
            raise TypeError("a 0-d array has no len() and cannot be iterated. Use x.item() for its value.")
        return integers(self.shape[:1])[0] if self._ctx.is_lazy else self._native.shape[0]

    def __iter__(self) -> Iterator[Array]:
        """Iterate over the first axis."""
        return (getitem(self, i) for i in range(len(self)))

    def __contains__(self, value: ArrayLike, /) -> bool:
        """Return whether some element equals `value`."""
        return bool(utility.any(self == value))

    # Python values. On an accelerator each is a transfer to the host.

    __bool__ = read_truth

    def __int__(self, /) -> int:
        """Return the value of a 0-D array as an int."""
        return int(read_scalar(self, "int", "biuf"))

    def __index__(self, /) -> int:
        """Return the value of a 0-D integer array."""
        return int(read_scalar(self, "index", "iu"))

    def __float__(self, /) -> float:
        """Return the value of a 0-D array as a float."""
        return float(read_scalar(self, "float", "biuf"))

    def __complex__(self, /) -> complex:
        """Return the value of a 0-D array as a complex number."""
        return complex(read_scalar(self, "complex", "biufc"))

    def __hash__(self) -> int:
        """Return the hash of the value, where NumPy would have a scalar."""
        if not is_scalar(self):
            raise TypeError("unhashable type: 'Array'. Use x.item(), or a tuple of x.tolist().")
        return hash(read_item(self))

    def item(self) -> Any:
        """Return the value of an array of one element as a Python scalar."""
        if self._native.ndim and self.size not in (1, None):
            raise ValueError(
                f"item() needs an array of one element, not of shape {self.shape}. Use tolist()."
            )
        return read_item(self)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return read_values(self).tolist()

    def __repr__(self) -> str:
        return describe(self)

    def __format__(self, spec: str, /) -> str:
        return formatted(self, spec)

    def __round__(self, ndigits: int | None = None, /) -> Any:
        """Round the value of a 0-D array, as for a Python number."""
        return round(read_scalar(self, "round", "biuf"), ndigits)

    # Other libraries' protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Let NumPy read an array on a CPU."""
        return np.asarray(readable(self, copy), dtype=dtype, copy=copy)

    __array_ufunc__ = call_ufunc
    __array_function__ = call_function
    __torch_function__: Any = classmethod(call_operator)

    # Copies and pickles

    def copy(self) -> Array:
        """Return a new array with the same values, dtype and device."""
        return wrap(self._ctx.ops.copy(self._native), self._ctx, same_kind(self))

    def __copy__(self) -> Array:
        return duplicate(self)

    def __deepcopy__(self, memo: object, /) -> Array:
        return duplicate(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)

    # Methods that NumPy's users reach for

    def astype(self, dtype: DTypeLike, *, copy: bool = True, device: DeviceSpec = None) -> Array:
        """Cast to another dtype, as `xp.astype` does."""
        return data_types.astype(self, dtype, copy=copy, device=device)

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """Give the elements another shape, written as one tuple or as several integers."""
        return manipulation.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def sum(self, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Array:
        """Return the sum, as `xp.sum` does."""
        return statistics.sum(self, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the mean, as `xp.mean` does."""
        return statistics.mean(self, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the minimum, as `xp.min` does."""
        return statistics.min(self, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return the maximum, as `xp.max` does."""
        return statistics.max(self, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return whether some element is true, as `xp.any` does."""
        return utility.any(self, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Return whether all elements are true, as `xp.all` does."""
        return utility.all(self, axis=axis, keepdims=keepdims)

    # Operators

    __abs__ = _unary(Primitives.abs, "abs(self)")
    __neg__ = _unary(Primitives.negative, "-self")
    __pos__ = _unary(Primitives.positive, "+self")
    __invert__ = _unary(Primitives.bitwise_invert, "~self")

    __eq__ = _binary(Primitives.equal, "==")
    __ne__ = _binary(Primitives.not_equal, "!=")
    __lt__ = _binary(Primitives.less, "<")
    __le__ = _binary(Primitives.less_equal, "<=")
    __gt__ = _binary(Primitives.greater, ">")
    __ge__ = _binary(Primitives.greater_equal, ">=")

    __add__, __radd__, __iadd__ = _arithmetic(Primitives.add, "+")
    __sub__, __rsub__, __isub__ = _arithmetic(Primitives.subtract, "-")
    __mul__, __rmul__, __imul__ = _arithmetic(Primitives.multiply, "*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(Primitives.divide, "/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(Primitives.floor_divide, "//")
    __mod__, __rmod__, __imod__ = _arithmetic(Primitives.remainder, "%")
    __pow__, __rpow__, __ipow__ = _arithmetic(Primitives.pow, "**")
    __and__, __rand__, __iand__ = _arithmetic(Primitives.bitwise_and, "&")
    __or__, __ror__, __ior__ = _arithmetic(Primitives.bitwise_or, "|")
    __xor__, __rxor__, __ixor__ = _arithmetic(Primitives.bitwise_xor, "^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(Primitives.bitwise_left_shift, "<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(Primitives.bitwise_right_shift, ">>")

    __matmul__ = _binary(Primitives.matmul, "@", plan_promoted)
    __rmatmul__ = _binary(Primitives.matmul, "@", plan_promoted, reflected=True)
    __imatmul__ = in_place_matmul


def attach() -> None:
    """Give `Array` all its members. Nothing adds to them later."""
    for name, member in (vars(_Methods) | vars(Collection)).items():
        if name not in ("__module__", "__doc__", "__slots__", "__dict__", "__weakref__", "__annotations__"):
            if type(member) is FunctionType:
                member.__name__, member.__qualname__ = name, f"Array.{name}"
            setattr(Array, name, member)
    for name in spellings.METHODS:
        setattr(Array, name, spellings.Misspelt(name))
