"""The dtype objects, which are the same on every backend, and how users may spell them."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias, cast

import numpy as np

from anyxp_devices import suggestion

from .unsupported import unsupported


class _LibrarysDType(Protocol):
    @property
    def itemsize(self) -> int: ...


DTypeLike: TypeAlias = _LibrarysDType | str | type | None
"""An anyxp dtype, its name, a library's own dtype, or Python's bool, int, float or complex."""


class _Spelled:
    """How a dtype compares. Torch 2.10 compiles a dict only if its keys inherit their `__hash__`."""

    __slots__ = ("_hash",)

    _hash: int

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> builtins.bool:
        if type(other) is DType:
            return self is other
        if not isinstance(other, (str, type, np.dtype)):
            return NotImplemented
        if self is bfloat16:
            return isinstance(other, str) and other == bfloat16.name
        if isinstance(other, type) and other in _PYTHON:  # without NumPy, so that it compiles
            return _PYTHON[other] is self
        try:
            return NUMPY[cast(DType, self)] == np.dtype(other)
        except (TypeError, ValueError, SyntaxError):  # NumPy parses text with commas as Python
            return False


class DType(_Spelled):
    """A data type, such as `xp.float32`. It equals NumPy's spellings of it, and hashes as NumPy's dtype.

    There is one object for each, so `is` compares two of them, and tells one from the class `float`.
    """

    __slots__ = ("itemsize", "kind", "name")

    name: str
    itemsize: int
    """The size of one element in bytes."""
    kind: str
    """NumPy's letter: b (bool), i (signed), u (unsigned), f (real floating) or c (complex)."""

    def __init__(self, name: str, kind: str, itemsize: int) -> None:
        code = hash(name if name == "bfloat16" else np.dtype(name))
        for attribute, value in (("name", name), ("kind", kind), ("itemsize", itemsize), ("_hash", code)):
            object.__setattr__(self, attribute, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a dtype is immutable.")

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's own dtype, so that `np.dtype(xp.float64)` works."""
        if self not in NUMPY:
            raise AttributeError(f"NumPy has no {self}.")
        return NUMPY[self]

    @property
    def char(self) -> str:
        """NumPy's code of one letter."""
        return self.dtype.char

    @property
    def type(self) -> DType:
        """What makes a scalar of this dtype, which is the dtype itself."""
        return self

    def newbyteorder(self, new_order: Any = "S", /) -> np.dtype[Any]:
        """Return NumPy's dtype in another byte order, to describe a buffer or a file."""
        return self.dtype.newbyteorder(new_order)

    if TYPE_CHECKING:  # `anyxp._methods` defines it

        def __call__(self, value: Any = 0, /) -> Any: ...

    def __repr__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)

    def __reduce__(self) -> str:
        return self.name  # of the constant in `anyxp`


bool = DType("bool", "b", 1)
int8 = DType("int8", "i", 1)
int16 = DType("int16", "i", 2)
int32 = DType("int32", "i", 4)
int64 = DType("int64", "i", 8)
uint8 = DType("uint8", "u", 1)
uint16 = DType("uint16", "u", 2)
uint32 = DType("uint32", "u", 4)
uint64 = DType("uint64", "u", 8)
float16 = DType("float16", "f", 2)
bfloat16 = DType("bfloat16", "f", 2)
float32 = DType("float32", "f", 4)
float64 = DType("float64", "f", 8)
complex64 = DType("complex64", "c", 8)
complex128 = DType("complex128", "c", 16)

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
HALVES = (float16, bfloat16)
COMPLEX = (complex64, complex128)
STANDARD = (bool, *INTEGERS, float32, float64, *COMPLEX)
ALL = (*STANDARD, *HALVES)

BY_NAME = {dtype.name: dtype for dtype in ALL}
_SPELLINGS = BY_NAME | {
    "double": float64,
    "fp64": float64,
    "single": float32,
    "fp32": float32,
    "half": float16,
    "fp16": float16,
    "bf16": bfloat16,
}

RANGE = {
    dtype: (0, 256**dtype.itemsize - 1)
    if dtype.kind == "u"
    else (-(256**dtype.itemsize // 2), 256**dtype.itemsize // 2 - 1)
    for dtype in INTEGERS
}
"""The least and the greatest value of each integer dtype."""

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}

NUMPY = {dtype: np.dtype(dtype.name) for dtype in ALL if dtype is not bfloat16}
_BY_NUMPY = {native: dtype for dtype, native in NUMPY.items()}
_CODES = {
    code: _BY_NUMPY[np.dtype(code)]
    for code in (
        *"?bBhHiIlLqQnNpPefdFD",
        *[native.str[1:] for native in _BY_NUMPY],
        *"bool_ byte ubyte short ushort intc uintc int int_ intp uint uintp".split(),
        *"long ulong longlong ulonglong".split(),
        *"float complex csingle cdouble".split(),
    )
}
"""NumPy's other spellings."""
_PYTHON: dict[object, DType] = {
    builtins.bool: bool,
    int: int64,
    float: float64,
    complex: complex128,
}


SCALAR_TYPES: dict[type, type] = {
    **{cls: cls for cls in (builtins.bool, int, float, complex)},
    **{np.dtype(code).type: type(np.dtype(code).type().item()) for code in "?bBhHiIlLqQefdFD"},
}
"""Python's and NumPy's classes of scalar, each with the Python class that it counts as."""
NUMPY_INTEGERS = {np.dtype(code).type: _CODES[code] for code in "bBhHiIlLqQ"}
"""NumPy's classes of integer. Beside an integer array, such a scalar counts with its dtype."""
PYTHON_TYPES: dict[str, type] = {"b": builtins.bool, "i": int, "u": int, "f": float, "c": complex}
"""The Python class for each kind of dtype."""


def named(spec: str) -> DType:
    """Return the dtype that has this name, or one of the usual short ones."""
    text = spec.strip().lower()
    if text not in _SPELLINGS:
        raise unsupported(
            f"unknown dtype {spec!r}.{suggestion(text, _SPELLINGS)} Use one of: {', '.join(BY_NAME)}.",
            ValueError,
        )
    return _SPELLINGS[text]


def as_dtype(spec: DTypeLike) -> DType:
    """Return the anyxp dtype that `spec` stands for."""
    if type(spec) is DType:
        return spec
    if isinstance(spec, str):
        code = spec.strip().lstrip("<>=|")  # in one of NumPy's codes the case matters: "f" is not "F"
        return _CODES.get(code) or (len(code) > 1 and _CODES.get(code.lower())) or named(spec)
    if isinstance(spec, type) and spec in _PYTHON:
        return _PYTHON[spec]
    if (
        isinstance(spec, np.dtype)
        or (isinstance(getattr(spec, "dtype", None), np.dtype) and callable(spec))
        or (isinstance(spec, type) and issubclass(spec, np.generic))
    ):
        if (found := _BY_NUMPY.get(own := np.dtype(spec))) is not None:  # its name is slow to make
            return found
        name = own.name
    elif type(spec).__name__.lower() == "dtype":  # other libraries print theirs as "library.name"
        name = str(spec).rpartition(".")[2]
    else:
        hint = "Pass x.dtype, not the array." if hasattr(spec, "shape") else "Use one such as xp.float32."
        raise unsupported(f"{spec!r} is not a dtype. {hint}")
    if name not in BY_NAME:
        raise unsupported(
            f"dtype {spec} is not supported: arrays hold bools and numbers only. "
            f"Convert the data to one of: {', '.join(BY_NAME)}."
        )
    return BY_NAME[name]


def is_host_only(spec: Any) -> builtins.bool:
    """Return whether this is one of NumPy's dtypes that no device has, such as text, dates or records."""
    if not isinstance(spec, (str, tuple, list, dict, type, np.dtype)):
        return False
    try:
        return np.dtype(cast(Any, spec)).name not in BY_NAME
    except (TypeError, ValueError):
        return False


def check_range(value: int, dtype: DType) -> int:
    """Return the Python integer `value` if the integer `dtype` can hold it."""
    low, high = RANGE[dtype]
    if not low <= value <= high:
        raise OverflowError(
            f"Python integer {value} is out of bounds for {dtype} ({low} to {high}). Use a wider dtype."
        )
    return value


def cast_scalar(value: Any, dtype: DType) -> Any:
    """Convert a Python scalar to the kind of `dtype`, as NumPy does on assignment."""
    kind = dtype.kind
    if kind == "b":
        return builtins.bool(value)
    if kind == "c":
        return complex(value)
    if isinstance(value, complex):
        raise unsupported(
            f"{value} is complex and does not fit {dtype}. Use a complex dtype, or its real part."
        )
    return float(value) if kind == "f" else check_range(int(value), dtype)


def widened(dtype: DType) -> DType:
    """Return float32 for half precision, which libraries accumulate differently, and else the dtype."""
    return float32 if dtype is float16 or dtype is bfloat16 else dtype


def check_keeps_parts(source: DType, target: DType) -> None:
    """Refuse a cast from complex to real."""
    if source.kind == "c" and target.kind in "iuf":
        raise unsupported(
            f"casting {source} to {target} would drop the imaginary part. Take xp.real(x) first."
        )


def allows(source: DType, target: DType, casting: str) -> builtins.bool:
    """Return whether one of NumPy's rules, such as "same_kind", allows a cast."""
    rules = ("no", "equiv", "safe", "same_kind", "unsafe")
    if casting not in rules:
        raise ValueError(f"casting must be one of {', '.join(map(repr, rules))}, not {casting!r}.")
    if source is target or casting in rules[:2] or (casting == "safe" and target is bfloat16):
        return source is target or (casting == "safe" and source.itemsize == 1)
    return np.can_cast(NUMPY.get(source, np.float32), NUMPY.get(target, np.float32), casting)  # type: ignore[arg-type]


def check_casting(name: str, source: DType, target: DType, casting: str) -> None:
    """Refuse a cast that the rule does not allow."""
    if not allows(source, target, casting):
        raise TypeError(
            f"{name}() will not cast {source} to {target} by the rule {casting!r}. Cast with xp.astype."
        )


def lowers_kind(source: DType, target: DType) -> builtins.bool:
    """Return whether a cast goes down the order of bool, integer, real floating and complex."""
    ranks = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
    return ranks[source.kind] > ranks[target.kind]
