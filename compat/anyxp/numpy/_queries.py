"""NumPy's functions that ask an array only for its shape or its dtype, and so need no transfer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.array import Array, is_scalar
from ._array import DeviceArray, around
from ._host import stand_in
from ._operands import mapped

NEED_NO_VALUES = frozenset(
    """shape ndim size result_type can_cast common_type iscomplexobj isrealobj isscalar iterable
    einsum_path""".split()
)


def _outline(x: Any) -> Any:
    if type(x) is Array:
        x = around(x)
    if not isinstance(x, DeviceArray):
        return x
    return stand_in(x)[()] if is_scalar(x._array) else stand_in(x)


def ask(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Call such a function, with stand-ins for the arrays of a device."""
    return function(
        *[mapped(_outline, x) for x in args], **{k: mapped(_outline, x) for k, x in options.items()}
    )
