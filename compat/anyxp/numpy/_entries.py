"""The objects that stand for NumPy's functions in this namespace.

Until a program uses another device, a dtype policy or a transform, each calls NumPy's own straight from C.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from anyxp_devices import DEFAULT_DEVICE, NUMPY_CPU, fork_safe_lock, get_default_device, watchers

from .._core.placement import is_numpy_alone
from .._rules import dtypes as dt
from .._rules.policy import POLICY


class Entries:
    """The state of them all."""

    are_numpys_own = True
    waiting: ClassVar[list[tuple[Function, Callable[..., Any]]]] = []
    """The functions that still call NumPy's own, each with what it is to call later."""


_lock = fork_safe_lock()


class Function(functools.partial[Any]):
    """It equals the function of NumPy's that it stands for, has its attributes, and pickles as that."""

    __wrapped__: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == (other.__wrapped__ if isinstance(other, Function) else other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.__wrapped__,), 0)

    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self


class Ufunc(Function):
    """It also passes for a ufunc."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ufunc


def entry(own: Any, general: Callable[..., Any], plain: Callable[..., Any] | None = None) -> Function:
    """Return what stands for a function of NumPy's. It calls `general`, or `plain` while NumPy is alone."""
    function = (Ufunc if isinstance(own, np.ufunc) else Function)(plain or own)
    functools.update_wrapper(function, own, updated=())
    with _lock:
        Entries.waiting.append((function, general))
    if not Entries.are_numpys_own:
        _switch()
    return function


def _switch() -> None:
    """Leave NumPy's own functions for good. The state of a `partial` is how its function is replaced."""
    with _lock:
        for function, general in Entries.waiting:
            function.__setstate__((general, (), {}, vars(function)))
        Entries.waiting.clear()
        Entries.are_numpys_own = False
        if _on_change in watchers:
            watchers.remove(_on_change)


def _is_plain() -> bool:
    try:
        return is_numpy_alone() and get_default_device() is NUMPY_CPU and POLICY.get() in (None, dt.float64)
    except ValueError:  # a bad variable is reported by the first call
        return False


def _on_change() -> None:
    if not _is_plain():
        _switch()


watchers.append(_on_change)
if DEFAULT_DEVICE.open_blocks or POLICY.open_blocks or not _is_plain():
    _switch()
