"""What a backend provides, with defaults for a library that follows the standard."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from anyxp_devices import Device

from .. import _dtypes as dt
from .._dtypes import DType
from .._names import CREATION, EXTRAS, FFT, LINALG, STRUCTURAL
from . import generic

Native: TypeAlias = Any
"""An array of some library."""
Kernel: TypeAlias = Callable[..., Native]


class Ops:
    """One library's functions: native arrays in, native arrays out.

    Every function of the standard, those of `linalg` and `fft` included, is an attribute with the
    standard's signature. A subclass defines those in which its library departs from the standard,
    and the rest come from `namespace`. The wrapper calls them with operands that already share one
    device and one dtype, and with axes already checked.
    """

    array_type: type | None = None
    """The usual type of results. Those of another type go through `box`."""

    is_lazy = False
    """Whether reading values may fail, or start a computation. A length may then be NaN, for unknown."""

    dtypes_vary = False
    """Whether a setting of the library can change the answer of `dtypes` for a device."""

    def __init__(self, namespace: Any) -> None:
        self.namespace = namespace
        self.corrections: dict[str, dict[DType, Kernel]] = {}
        """The elementwise functions that are wrong or missing, by name and dtype."""
        self.lacking: set[str] = set()
        """The other functions that neither this class nor the namespace has."""
        for module, names in (
            (namespace, (*CREATION, *STRUCTURAL, *EXTRAS)),
            (getattr(namespace, "linalg", None), LINALG),
            (getattr(namespace, "fft", None), FFT),
        ):
            for name in names:
                if not hasattr(self, name):
                    function = getattr(module, name, None)
                    setattr(self, name, function or _missing(namespace, name))
                    if function is None:
                        self.lacking.add(name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def correct(self, name: str, dtypes: tuple[DType, ...], kernel: Kernel) -> None:
        """Replace an elementwise function for these dtypes alone."""
        self.corrections.setdefault(name, {}).update(dict.fromkeys(dtypes, kernel))

    # Devices and dtypes

    def place(self, device: Device) -> Any:
        """Return the value of `device=` for this library's functions."""
        return device.native

    def dtypes(self, device: Device | None = None) -> dict[DType, Any]:
        """Return the library's own object for each dtype that `device` has, or that any device may have."""
        return {d: getattr(self.namespace, d.name) for d in dt.ALL if hasattr(self.namespace, d.name)}

    def dtype_remedy(self, dtype: DType) -> str:
        """Return what to do about a dtype that a device lacks."""
        return "Use another dtype, such as float32, or another device."

    def guard(self, function: Kernel, device: Device) -> Kernel:
        """Wrap a function with whatever it needs to run on `device`."""
        return function

    def translate(self, error: Exception) -> Exception:
        """Return the exception that NumPy raises for the same mistake, or `error` itself."""
        return error

    def capabilities(self) -> dict[str, Any]:
        """Return the answer of the inspection API."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    # Elementwise functions

    def kernel(self, name: str, dtype: DType) -> Kernel:
        """Return the elementwise function for arrays of one dtype."""
        return self.corrections.get(name, {}).get(dtype) or getattr(self.namespace, name)

    def scalar_kernel(self, name: str, dtype: DType) -> Kernel:
        """Return the function for an array and, on either side, a Python scalar that its dtype holds."""
        return self.kernel(name, dtype)

    casts_in_place: tuple[str, ...] = ()
    """The in-place kernels that take an array of another dtype, and promote as NumPy does without a copy."""

    def inplace_kernel(self, name: str, dtype: DType) -> Kernel | None:
        """Return a function that computes into its first operand, or None to compute and then assign."""
        return None

    # Arrays

    def adopt(self, x: Native) -> Native:
        """Check a user's native array, and return what an `Array` holds for it."""
        return x

    def expose(self, x: Native, device: Device) -> Native:
        """Return the native array that users see: the inverse of `adopt`."""
        return x

    def box(self, x: Any) -> Native:
        """Return a result as an array, where the library may give a scalar."""
        return x

    def cast(self, x: Native, dtype: Any) -> Native:
        """Return a new array of another dtype."""
        return self.astype(x, dtype)

    def copy(self, x: Native) -> Native:
        """Return a new array with the same values."""
        return self.asarray(x, copy=True)

    def scalar(self, value: Any, dtype: Any, place: Any) -> Native:
        """Return a 0-d array, without a transfer from the host."""
        return self.full((), value, dtype=dtype, device=place)

    def item(self, x: Native) -> Any:
        """Return the value of an array of one element as a Python scalar."""
        return self.to_numpy(x).item()

    def has_values(self, x: Native) -> bool:
        """Return whether the values exist yet, so that `repr` may show them."""
        return True

    def is_writeable(self, x: Native) -> bool:
        """Return whether `setitem` works on this array."""
        return True

    def getitem(self, x: Native, key: Any) -> Native:
        """Index as NumPy does. `key` is an int, a slice or a tuple; its arrays are bool or int64."""
        return x[_with_ellipsis(key)]

    def setitem(self, x: Native, key: Any, value: Any) -> Native:
        """Assign an array or Python scalar of `x`'s dtype, and return the array that holds the outcome."""
        x[_with_ellipsis(key)] = value
        return x

    # Exchange with the host and with other libraries

    def to_numpy(self, x: Native) -> np.ndarray[Any, Any]:
        """Return the values on the host, in shared memory if they are there already."""
        return np.from_dlpack(x, device="cpu")

    def from_numpy(self, x: np.ndarray[Any, Any], place: Any) -> Native:
        """Return host values on a device, in shared memory if `can_share` allows."""
        return self.asarray(x.astype(x.dtype.newbyteorder("="), copy=False), device=place)

    def can_share(self, x: np.ndarray[Any, Any]) -> bool:
        """Return whether the library's CPU arrays can safely use this array's memory."""
        return bool(x.dtype.isnative)

    def can_share_with_numpy(self, x: Native) -> bool:
        """Return whether `to_numpy` of this CPU array makes no copy."""
        return True

    def move(self, x: Native, place: Any) -> Native:
        """Copy an array to another device of the same library."""
        return self.asarray(x, device=place, copy=True)

    def export(self, x: Native, **options: Any) -> Any:
        """Return a DLPack capsule."""
        return x.__dlpack__(**options)

    def dlpack_device(self, x: Native) -> tuple[int, int]:
        """Return DLPack's device type and number."""
        kind, index = x.__dlpack_device__()
        return kind, index

    def can_export(self, x: Native) -> bool:
        """Return whether any other library can safely take this array through DLPack as it is."""
        return True

    # Runtime

    def layout(self, x: Native) -> tuple[tuple[float, ...], float] | None:
        """Return the strides and the offset in elements, or None if the library has no such thing."""
        return None

    def generator(self, host: Any, place: Any) -> Any:
        """Return the device's own random generator, seeded from NumPy's `host`, or None if it has none.

        It has `random(shape, dtype)`, `standard_normal(shape, dtype)`, `integers(low, high, shape)`,
        `get_state()` and `set_state(state)`.
        """
        return None

    # Autograd and other transforms

    def register_wrapper(self, cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
        """Tell the library's transforms that `cls` holds one array.

        `unwrap(wrapper)` gives `([array], context)`, and `rewrap([array], context)` the wrapper.
        """

    def tracks_gradient(self, x: Native) -> bool:
        """Return whether leaving the library would cut an autograd graph."""
        return False

    def stop_gradient(self, x: Native) -> Native:
        """Return the same values outside any autograd graph."""
        return x

    def is_trainable(self, x: Native) -> bool:
        """Return whether this is a leaf that collects gradients."""
        return False

    def make_trainable(self, x: Native) -> Native:
        """Return `x` as a leaf that collects gradients, if the library has such a thing."""
        return x

    # The native namespace, whose callers have promoted and checked nothing

    promotes = True
    """Whether the library's own binary functions follow the standard's promotion rules."""

    may_return_input: tuple[str, ...] = ()
    """The elementwise functions that are corrected only so as not to return their input. The native
    namespace leaves that to the library, and so saves a copy."""

    takes_arrays_only = False
    """Whether the library's functions refuse lists and treat all its array classes alike, as ours do."""

    def is_plain(self, x: object) -> bool:
        """Return whether `x` is an array that the corrections can take."""
        return self.array_type is not None and isinstance(x, self.array_type)

    def follow_operands(self, function: Kernel) -> Kernel:
        """Like `guard`, where only the arguments tell the device."""
        return function

    def promoted(self, operands: Sequence[Any]) -> Sequence[Native]:
        """Return arrays and Python scalars as arrays of one dtype."""
        dtype = self.namespace.result_type(*operands)
        device = next(x.device for x in operands if hasattr(x, "device"))
        return [self.asarray(x, dtype=dtype, device=device) for x in operands]

    def knows_device(self, spec: object) -> bool:
        """Return whether the library understands a device that anyxp does not."""
        return False

    def lacks_float64(self, place: Any) -> bool:
        """Return whether one of the library's own devices, or its default for None, has no float64."""
        return False

    # The extra functions that the standard's own can express

    put_along_axis = generic.put_along_axis
    quantile = generic.quantile


def _with_ellipsis(key: Any) -> tuple[Any, ...]:
    """The standard wants every axis indexed, and no ellipsis beside an index array."""
    parts = key if type(key) is tuple else (key,)
    return parts if any(part is ... or hasattr(part, "dtype") for part in parts) else (*parts, ...)


def _missing(namespace: Any, name: str) -> Kernel:
    def missing(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{namespace.__name__} has no {name}(). Move the array to another device.")

    return missing
