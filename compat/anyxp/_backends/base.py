"""What a backend provides, with defaults for a library that follows the standard."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from anyxp_devices import Device

from .._rules import dtypes as dt
from .._rules.declaring import PRIMITIVES, Kernel, Primitive
from .._rules.dtypes import DType
from .._rules.primitives import Primitives
from . import matrix_functions
from .engines import Engine
from .special import Formulas

__all__ = ["Kernel", "Native", "Ops", "function_at", "kernel_of", "offered"]

Native: TypeAlias = Any
"""An array of some library."""


class Ops(Primitives):
    """One library's functions: native arrays in, native arrays out.

    Every primitive is an attribute: the standard's functions, those of `linalg` and `fft` included, and
    the others that `Primitives` describes. A subclass defines those in which its library departs from the
    standard. The rest come from `namespace`, or else from their definitions in other primitives.
    """

    array_type: type | None = None
    """The usual type of results. Those of another type go through `box`."""

    scalar_types: frozenset[type] = frozenset()
    """The library's scalars that need no `box` until their memory is wanted: every primitive takes them."""

    is_lazy = False
    """Whether reading values may fail, or start a computation. A length may then be NaN, for unknown."""

    @property
    def has_views(self) -> bool:
        """Whether the library has NumPy's views. If not, anyxp adds them, and `setitem` gives a new array."""
        return not self.is_lazy

    has_negative_strides = True
    """Whether a reversed slice is one of those views."""

    has_read_only_arrays = False
    """Whether the library itself refuses a write to a broadcast or a diagonal, and to any part of one."""

    checks_on_device = False
    """Whether `checked` needs no wait on a device that is not the host. If it does, it is left out."""

    dtypes_vary = False
    """Whether a setting of the library can change the answer of `dtypes` for a device."""

    traces_arrays = False
    """Whether a lazy library's own transforms pass on arrays that have no values."""

    is_compiling: Callable[[], bool] | None = None
    """Tells whether the library's compiler is reading the Python that calls it, if it has such a compiler."""

    def __init__(self, namespace: Any) -> None:
        self.namespace = namespace
        self.corrections: dict[str, dict[DType, Kernel]] = {}
        """The elementwise functions that are wrong or missing, by name and dtype."""
        self.overridden: dict[str, Kernel] = {}
        """The primitives that this class has in place of the library's."""
        self.lacking: set[str] = set()
        """The other functions that neither this class nor the namespace has, and that have no definition."""
        for name, primitive in PRIMITIVES.items():
            function = _own_function(self, name)
            if function is not None:
                self.overridden[name] = function
            if primitive.arity:
                function = partial(_by_dtype, self, primitive)
            elif function is None and primitive.path is not None:
                function = function_at(namespace, primitive.path)
            if function is not None:
                setattr(self, name, function)
            elif primitive.definition is None:
                self.lacking.add(name)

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

    @cached_property
    def by_native_dtype(self) -> dict[Any, DType]:
        """The inverse of `dtypes`, in either byte order."""
        found = {native: dtype for dtype, native in self.dtypes().items()}
        return found | {n.newbyteorder(): dtype for n, dtype in found.items() if isinstance(n, np.dtype)}

    def dtype_remedy(self, dtype: DType) -> str:
        """Return what to do about a dtype that a device lacks."""
        return "Use another dtype, such as float32, or another device."

    def guard(self, function: Kernel, device: Device) -> Kernel:
        """Wrap a function with whatever it needs to run on `device`."""
        return function

    def membership_test(self, device: Device) -> Callable[[Native], bool] | None:
        """Return a quick test, if there is one, that an `array_type` is on `device` and needs no `adopt`."""
        return None

    def translate(self, error: Exception) -> Exception:
        """Return the exception that NumPy raises for the same mistake, or `error` itself."""
        return error

    def capabilities(self) -> dict[str, Any]:
        """Return the answer of the inspection API."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    # Elementwise functions. Each hook is asked when a kind of call is first made, and may raise
    # `AttributeError` or `KeyError` for a name that it does not know.

    def kernel(self, name: str, dtype: DType) -> Kernel:
        """Return the elementwise function for arrays of one dtype."""
        corrected = self.corrections.get(name, {}).get(dtype) or self.overridden.get(name)
        return corrected or getattr(self.namespace, name)

    def special_kernel(self, name: str, dtype: DType) -> Kernel | None:
        """Return a special function for arrays of one dtype, or None if there is no way to compute it."""
        return Formulas(self.namespace, getattr(self.namespace, "special", None)).kernel(name)

    def scalar_kernel(self, name: str, dtype: DType) -> Kernel:
        """Return the function for an array and, on either side, a Python scalar that its dtype holds."""
        return self.kernel(name, dtype)

    def direct_kernel(self, name: str, operands: tuple[DType | type, ...], dtype: DType) -> Kernel | None:
        """Return a primitive that takes these operands as they are and computes in `dtype`, or else None.

        Each operand is an array's dtype or a Python scalar's class. This is a way to save the casts and the
        0-d arrays that anyxp makes otherwise. Besides the elementwise primitives it is asked about `where`,
        `concat`, `stack`, `matmul`, `vecdot` of last axes and `setitem`, which may then return None.
        """
        return None

    clips_by_any_scalar = False
    """Whether `clip` takes Python scalars also for bool, unsigned and half-precision arrays."""

    casts_in_place: tuple[str, ...] = ()
    """The in-place kernels that take an array of another dtype, and promote as NumPy does without a copy."""

    def inplace_kernel(self, name: str, dtype: DType) -> Kernel | None:
        """Return a function that computes into its first operand, or None to compute and then assign."""
        return None

    def casting_inplace_kernel(self, name: str, first: DType, second: DType, dtype: DType) -> Kernel | None:
        """Like `inplace_kernel`, for arrays of two dtypes that promote to `dtype`."""
        return self.inplace_kernel(name, first) if name in self.casts_in_place else None

    def substitute(self, name: str) -> Kernel | None:
        """Return the library's own function for a composite that is marked `replaceable`, if it has one.

        It takes the composite's arguments and gives the same answer, or NotImplemented to decline.
        """
        return None

    # The primitives that the standard gives to arrays, and not to the namespace

    def getitem(self, x: Native, key: Any, /) -> Native:
        part = x[whole := _with_ellipsis(key)]
        is_element = not part.ndim and whole[-1] is ... and whole is not key
        return self.copy(part) if is_element and self.has_views else part

    def setitem(self, x: Native, key: Any, value: Any, /) -> Native:
        x[_with_ellipsis(key)] = value
        return x

    def to_numpy(self, x: Native, /) -> np.ndarray[Any, Any]:
        return np.from_dlpack(x, device="cpu")

    def export(self, x: Native, /, **options: Any) -> Any:
        return x.__dlpack__(**options)

    def dlpack_device(self, x: Native, /) -> tuple[int, int]:
        kind, index = x.__dlpack_device__()
        return kind, index

    # The primitives that need more than other primitives

    def lu(self, a: Native, /) -> tuple[Native, Native]:
        return matrix_functions.lu(self.namespace, a)

    def expm(self, a: Native, /) -> Native:
        return matrix_functions.expm(self.namespace, self.solve, a)

    def foreign(self, function: Any, /, *args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        is_numpys = isinstance(result, (np.ndarray, np.generic))
        return self.asarray(np.asarray(result)) if is_numpys else result

    # Results, random numbers and transforms

    def box(self, x: Any) -> Native:
        """Return a result as an array, where the library may give a scalar."""
        return x

    def generator(self, host: Any, place: Any) -> Any:
        """Return the device's own random generator, seeded from NumPy's `host`, or None if it has none.

        It has `random(shape, dtype)`, `standard_normal(shape, dtype)`, `integers(low, high, shape)`,
        `get_state()` and `set_state(state)`.
        """
        return None

    def engine(self) -> Engine:
        """Return what makes `jit`'s records quick on this library. The default replays them as they are."""
        return Engine(self)

    def register_wrapper(self, cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
        """Tell the library's transforms that `cls` holds one array.

        `unwrap(wrapper)` gives `([array], context)`, and `rewrap([array], context)` the wrapper.
        """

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


def function_at(namespace: Any, path: str) -> Kernel | None:
    """Return a namespace's function at a path such as "linalg.trace", if it has one."""
    module, _, name = path.rpartition(".")
    return getattr(getattr(namespace, module, None) if module else namespace, name, None)


def offered(hook: Callable[[str, DType], Kernel | None], name: str, dtype: DType) -> Kernel | None:
    """Ask one of the elementwise hooks, which may be older than the primitive."""
    try:
        return hook(name, dtype)
    except (AttributeError, KeyError):
        return None


def kernel_of(ops: Ops, name: str, dtype: DType) -> Kernel:
    """Return an elementwise primitive for arrays of one dtype: the backend's, or else its definition."""
    is_special = PRIMITIVES[name].is_special
    found = ops.special_kernel(name, dtype) if is_special else offered(ops.kernel, name, dtype)
    return found or partial(getattr(Primitives, name), ops)


def _by_dtype(ops: Ops, primitive: Primitive, *operands: Native) -> Native:
    dtype = ops.by_native_dtype.get(operands[0].dtype)
    kernel = (
        getattr(ops.namespace, primitive.name) if dtype is None else kernel_of(ops, primitive.name, dtype)
    )
    return kernel(*operands)


def _own_function(ops: Ops, name: str) -> Any:
    """Return what a backend has under this name, in any way that Python allows, apart from the table's."""
    if name in vars(ops):
        return vars(ops)[name]
    for cls in type(ops).__mro__:
        if cls is not Primitives and name in vars(cls):
            member = vars(cls)[name]
            return member.__get__(ops, type(ops)) if hasattr(member, "__get__") else member
    try:
        return type(ops).__getattr__(ops, name) if PRIMITIVES[name].in_standard else None  # type: ignore[attr-defined]
    except AttributeError:
        return None


def _with_ellipsis(key: Any) -> tuple[Any, ...]:
    """The standard wants every axis indexed, and no ellipsis beside an index array."""
    parts = key if type(key) is tuple else (key,)
    return parts if any(part is ... or hasattr(part, "dtype") for part in parts) else (*parts, ...)
