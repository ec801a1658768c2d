"""How Python, the standard and other libraries use an `Array`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec, get_device

from .. import _numpy
from .._core.array import Array, ArrayLike, is_scalar, with_buffer
from .._core.keys import getitem
from .._core.lengths import shape_of
from .._core.moves import convert, download
from .._core.placement import context_of
from .._core.reading import (
    as_text,
    check_constant,
    describe,
    formatted,
    read_item,
    read_scalar,
    read_truth,
    read_values,
)
from .._core.writes import setitem
from .._interop.cuda_interface import DeferringOnCuda, cuda_interface
from .._interop.dlpack import export
from .._interop.namespace import bound_namespace
from .._interop.numpy_protocols import call_function, call_ufunc, readable
from .._interop.torch_protocol import call_operator
from .._rules import spellings
from .._rules.shapes import integers
from .._runtime.pickling import duplicate, pickled
from .._standard import utility
from .._standard.linear_algebra import matrix_transpose
from .byte_arrays import is_calling_bytearray


class Protocols(Array):
    __slots__ = ()

    def __dir__(self) -> list[str]:
        return [name for name in object.__dir__(self) if name not in spellings.MEMBERS]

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
        return self._ctx.ops.dlpack_device(with_buffer(self))

    # Indexing

    __getitem__ = getitem
    __setitem__ = setitem

    def __len__(self) -> int:
        """Return the length of the first axis."""
        if not self._native.ndim:
            raise TypeError("a 0-d array has no len() and cannot be iterated. Use x.item() for its value.")
        return integers(self.shape[:1])[0] if self._ctx.is_lazy else shape_of(self._native)[0]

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
        if self._native.ndim and self.dtype.itemsize > 1 and is_calling_bytearray(sys._getframe(1)):
            raise BufferError("an Array has no buffer for bytearray() to read. Write bytearray(bytes(x)).")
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
        check_constant(self, "hash")  # a cache that is keyed by the value would hand back a constant
        return hash(read_item(self))

    def item(self, *place: Any) -> Any:
        """Return one element as a Python scalar: the only one, or that at a flat index or at one per axis."""
        if place:
            key = place[0] if type(place[0]) is tuple else place
            if len(key) not in (1, self.ndim):
                raise ValueError(
                    f"item() takes one index, or one for each of {self.ndim} axes, not {len(key)}."
                )
            return (_numpy.iteration.Flat(self)[key[0]] if len(key) == 1 else self[key]).item()
        if self._native.ndim and self.size not in (1, None):
            raise ValueError(
                f"item() needs an array of one element, not of shape {self.shape}. Use tolist()."
            )
        check_constant(self, "item")
        return read_item(self)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return read_values(self).tolist()

    def __repr__(self) -> str:
        return describe(self)

    def __str__(self) -> str:
        return as_text(self)

    def __format__(self, spec: str, /) -> str:
        return formatted(self, spec)

    def __round__(self, ndigits: int | None = None, /) -> Any:
        """Round the value of a 0-D array to a Python number, as NumPy rounds its scalars."""
        value = read_scalar(self, "round", "biuf")
        if ndigits is None or type(value) is not float or self.dtype.itemsize < 4:
            return round(value, ndigits)
        return float(str(round(self.dtype.dtype.type(value), ndigits)))  # with no digits but its dtype's

    def __bytes__(self, /) -> bytes:
        """Return the memory of the elements in the order of rows. An integer scalar is a count of zeros."""
        if not self._native.ndim and self.dtype.kind in "iu":
            return bytes(int(self))
        check_constant(self, "bytes")
        return download(self).tobytes()

    def __trunc__(self, /) -> int:
        """Return the value of a 0-D array, rounded toward zero."""
        return int(self)

    # Other libraries' protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Let NumPy read an array on a CPU."""
        return np.asarray(readable(self, copy), dtype=dtype, copy=copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """The memory and the stream of an array on a CUDA device, for Numba, CuPy and RAPIDS."""
        return cuda_interface(self)

    __array_ufunc__ = DeferringOnCuda(call_ufunc)
    __array_function__ = call_function
    __torch_function__: Any = classmethod(call_operator)

    # Copies and pickles

    def __copy__(self) -> Array:
        return duplicate(self)

    def __deepcopy__(self, memo: object, /) -> Array:
        return duplicate(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)
