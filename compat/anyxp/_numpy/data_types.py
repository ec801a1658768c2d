"""NumPy's hierarchy of dtypes, and its functions on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, is_scalar
from .._rules.dtypes import DType, as_dtype, is_host_only


class _Family(type):
    """A scalar, ours or NumPy's, is an instance of the families that its dtype belongs to."""

    kinds: str

    def __instancecheck__(cls, value: object) -> bool:
        if type(value) is Array:
            return is_scalar(value) and value.dtype.kind in cls.kinds
        return isinstance(value, getattr(np, cls.__name__))

    def __subclasscheck__(cls, other: Any) -> bool:
        if isinstance(other, _Family):
            return set(other.kinds) <= set(cls.kinds)
        return (
            other.kind in cls.kinds if type(other) is DType else issubclass(other, getattr(np, cls.__name__))
        )


class generic(metaclass=_Family):
    """Every dtype."""

    kinds = "biufc"


class number(generic):
    """Every dtype but bool."""

    kinds = "iufc"


class integer(number):
    """The integer dtypes."""

    kinds = "iu"


class signedinteger(integer):
    """The signed integer dtypes."""

    kinds = "i"


class unsignedinteger(integer):
    """The unsigned integer dtypes."""

    kinds = "u"


class inexact(number):
    """The real and the complex floating dtypes."""

    kinds = "fc"


class floating(inexact):
    """The real floating dtypes."""

    kinds = "f"


class complexfloating(inexact):
    """The complex floating dtypes."""

    kinds = "c"


_FAMILIES = {
    getattr(np, family.__name__): family
    for family in (
        generic,
        number,
        integer,
        signedinteger,
        unsignedinteger,
        inexact,
        floating,
        complexfloating,
    )
}


_OTHER_BYTE_ORDER = ">" if np.little_endian else "<"


class _Spelling(type):
    def __call__(cls, dtype: Any) -> Any:
        is_swapped = isinstance(dtype, (str, np.dtype)) and str(dtype).startswith(_OTHER_BYTE_ORDER)
        if is_swapped or is_host_only(dtype):
            return np.dtype(dtype)
        return as_dtype(float if dtype is None else dtype)

    def __instancecheck__(cls, value: object) -> bool:
        return type(value) is DType


class dtype(metaclass=_Spelling):
    """`xp.dtype("f8")` is the dtype that a spelling stands for, and every dtype is an instance of this.

    What describes only the host's memory (text, records, the other byte order) gives NumPy's own dtype.
    """


def _in_hierarchy(spec: Any) -> Any:
    if isinstance(spec, type) and spec in _FAMILIES:
        return _FAMILIES[spec]
    return spec if isinstance(spec, _Family) else as_dtype(spec)


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Return whether a dtype is another, or belongs to a family such as `xp.floating`."""
    if any(not isinstance(x, _Family) and x not in _FAMILIES and is_host_only(x) for x in (arg1, arg2)):
        return np.issubdtype(
            *[getattr(np, x.__name__) if isinstance(x, _Family) else x for x in (arg1, arg2)]
        )
    own, family = _in_hierarchy(arg1), _in_hierarchy(arg2)
    return issubclass(own, family) if isinstance(family, _Family) else own is family


def promote_types(type1: Any, type2: Any, /) -> Any:
    """Return the dtype that promotion gives for two dtypes."""
    if is_host_only(type1) or is_host_only(type2):
        return np.promote_types(type1, type2)
    return xp.result_type(as_dtype(type1), as_dtype(type2))
