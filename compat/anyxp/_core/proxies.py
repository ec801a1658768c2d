"""What the layers below `anyxp.numpy` know of its arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from .array import Array


class Proxy:
    """An array that stands for an `Array` under NumPy's rules. `anyxp.numpy` sets the three functions."""

    __slots__ = ("_array",)

    _array: Array

    around: ClassVar[Callable[[Array], Proxy]]
    """Return the proxy for an array."""
    present: ClassVar[Callable[[Array], Any]]
    """Return an array as that namespace gives it: as a proxy, an ndarray or one of NumPy's scalars."""
    is_imported_by: ClassVar[Callable[[dict[str, Any]], bool] | None] = None
    """Return whether some variables, such as a module's, hold a part of that namespace."""


def unproxied(leaf: Any) -> Any:
    """Return the `Array` of a proxy, and anything else as it is."""
    return leaf._array if isinstance(leaf, Proxy) else leaf
