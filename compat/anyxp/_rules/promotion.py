"""The one promotion table, for every backend."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from . import dtypes as dt
from .dtypes import DType
from .policy import POLICY
from .unsupported import unsupported

_SIGNED = {1: dt.int8, 2: dt.int16, 4: dt.int32, 8: dt.int64}
_FLOAT = {2: dt.float16, 4: dt.float32, 8: dt.float64}


def real_of(dtype: DType) -> DType:
    """Return the dtype of one component."""
    return _FLOAT[dtype.itemsize // 2] if dtype.kind == "c" else dtype


def complex_of(dtype: DType) -> DType:
    """Return the complex dtype whose components hold the real floating `dtype`."""
    return dt.complex128 if dtype is dt.float64 else dt.complex64


class Defaults:
    """The default dtypes of a device, which depend on the widest dtypes that it has."""

    def __init__(self, widest: DType = dt.float64, integer: DType = dt.int64) -> None:
        self.widest = widest
        self.integer = integer

    @staticmethod
    def among(dtypes: Container[DType]) -> Defaults:
        """Return the defaults of a device that has these dtypes."""
        return Defaults(
            dt.float64 if dt.float64 in dtypes else dt.float32, dt.int64 if dt.int64 in dtypes else dt.int32
        )

    def under(self, policy: DType | None) -> Defaults:
        """Return the defaults under one policy, whichever is in force."""
        return _Fixed(self.widest, self.integer, self.widest if policy in (None, dt.float64) else policy)

    def floating(self) -> DType:
        """Return the policy, as far as the device can follow it."""
        policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
        return self.widest if policy is None or policy is dt.float64 else policy

    def of_scalar(self, value: Any) -> DType:
        """Return the dtype that a Python scalar gets by itself."""
        if isinstance(value, float):
            return self.floating()
        if isinstance(value, int):
            return dt.bool if isinstance(value, bool) else self.integer
        return complex_of(self.floating())


class _Fixed(Defaults):
    def __init__(self, widest: DType, integer: DType, floating: Any) -> None:
        self.widest, self.integer = widest, integer  # Torch 2.10 cannot compile the base's defaults
        self._floating: DType = floating

    def floating(self) -> DType:
        return self._floating


def scalar_dtype(cls: type, defaults: Defaults) -> DType:
    """Return the dtype of one of NumPy's integer scalars, as far as the device has it."""
    dtype = dt.NUMPY_INTEGERS[cls]
    if dtype.itemsize <= defaults.integer.itemsize:
        return dtype
    return dt.int32 if dtype.kind == "i" else dt.uint32


def _wider_integer(a: DType, b: DType) -> DType:
    if a is b or b is dt.bool:
        return a
    if a is dt.bool:
        return b
    if a.kind == b.kind:
        return a if a.itemsize > b.itemsize else b
    signed, unsigned = (a, b) if a.kind == "i" else (b, a)
    if unsigned is dt.uint64:
        raise unsupported(
            f"no integer dtype holds both uint64 and {signed}. Cast one of them with xp.astype."
        )
    return _SIGNED[max(signed.itemsize, 2 * unsigned.itemsize)]


def _wider_float(a: DType, b: DType) -> DType:
    if a.itemsize == b.itemsize:
        return a if a is b else dt.float32  # float16 with bfloat16
    return a if a.itemsize > b.itemsize else b


def promote(dtypes: Iterable[DType], scalars: Iterable[Any], defaults: Defaults) -> tuple[DType, DType]:
    """Return the dtype to compute in and the dtype of the result, for arrays and Python scalars.

    The two differ only when integers meet floats under a policy that is too narrow to hold them.
    The order of the operands does not matter.
    """
    own: DType | None = None
    integers = []
    is_complex = is_float = is_integer = False
    for dtype in dtypes:
        if dtype.kind in "biu":
            integers.append(dtype)
        else:
            is_complex = is_complex or dtype.kind == "c"
            own = real_of(dtype) if own is None else _wider_float(own, real_of(dtype))
    for value in scalars:
        is_complex = is_complex or isinstance(value, complex)
        is_float = is_float or isinstance(value, float)
        is_integer = is_integer or not isinstance(value, bool)

    if own is None and not (is_float or is_complex):
        result = dt.bool
        for dtype in integers:
            result = _wider_integer(result, dtype)
        if result is dt.bool and is_integer:
            result = defaults.integer
        return result, result

    needed = 0  # the size of NumPy's float for these integers
    for dtype in integers:
        needed = max(needed, min(2 * dtype.itemsize, defaults.widest.itemsize))
    if own is None:
        result = defaults.floating()
        work = _FLOAT[max(needed, result.itemsize, 4)]
    elif own.itemsize >= needed:
        work = result = own
    else:
        work = _FLOAT[needed]
        size = min(needed, defaults.floating().itemsize)
        result = _FLOAT[size] if size > own.itemsize else own
    return (complex_of(work), complex_of(result)) if is_complex else (work, result)


def floating_dtypes(dtypes: Iterable[DType], defaults: Defaults) -> tuple[DType, DType]:
    """Return the dtype to compute in and that of the result, for a function whose result is floating."""
    return promote(dtypes, (0.0,), defaults)


def can_hold(source: DType, target: DType) -> bool:
    """Return whether the standard's promotion rules lead from `source` to `target`."""
    if source.kind in "iu" and target.kind in "iu":
        (low, high), (least, greatest) = dt.RANGE[source], dt.RANGE[target]
        return least <= low and high <= greatest
    if source.kind in "fc" and target.kind in "fc":
        return promote((source, target), (), Defaults())[1] is target
    # Across kinds the standard is silent: this is NumPy's "safe" cast.
    if source.kind in "iu" and target.kind in "fc":
        return min(2 * source.itemsize, 8) <= real_of(target).itemsize
    return source is dt.bool
