"""Looking at values within a composite, where its device and its transforms allow."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from anyxp_devices import is_tracing

from .. import _standard as xp
from .._core.array import Array, same_kind, wrap
from .._core.interpreters import is_recording
from .._core.operands import SCALARS, as_array, gather
from .._core.reading import read_values
from .._core.value_checks import checked, must_wait


def can_check(x: Array) -> bool:
    """Return whether Python can look at the values without a wait, a computation or a broken record."""
    ctx = x._ctx
    return ctx.on_host and not ctx.is_traced and not is_recording() and ctx.ops.has_values(x._native)


def require(
    x: Array, holds: Callable[[Array], Any], problem: str, error: type[Exception] = ValueError
) -> Array:
    """Return `x`, unless something fails to hold for all of it. A lazy result raises when it is computed.

    Where the check would cost a wait, it is left out unless the caller insists.
    """
    if not (x._ctx.checks_values or must_wait(x._ctx)):
        return x
    verdict = holds(x)
    (x, verdict), ctx = gather("require", (x, verdict if verdict.shape == x.shape else xp.all(verdict)))
    return wrap(checked(ctx, x._native, verdict._native, error, problem), ctx, same_kind(x))


def on_host(values: Any) -> np.ndarray[Any, Any]:
    """Return values that decide a shape. An array on an accelerator is waited for."""
    if isinstance(values, (np.ndarray, np.generic, range, *SCALARS)):
        return np.asarray(values)
    if isinstance(values, (list, tuple)):
        return np.asarray([x if type(x) in SCALARS else on_host(x) for x in values])
    return read_values(as_array(values))


def quietly() -> AbstractContextManager[Any]:
    """Return a block in which NumPy gives no floating-point warning."""
    return nullcontext() if is_tracing() else np.errstate(all="ignore")
