"""Looking at values within a composite, where its device and its transforms allow."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from anyxp_devices import is_tracing

from .. import _standard as xp
from .._core.array import Array, same_kind, wrap
from .._core.emulated import current
from .._core.interpreters import VmapError, innermost, is_recording
from .._core.operands import SCALARS, as_array, gather
from .._core.reading import read_item, read_truth, read_values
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


def of_all_examples(x: Array) -> Array:
    """Return the values of an array with an axis in front for each `vmap` that it is batched by."""
    return wrap(innermost(current(x._native)), x._ctx.plain) if x._ctx.is_traced else x


def in_any_example(verdict: Array) -> bool:
    """Read a condition. Under `vmap`, return whether it holds for some example."""
    verdict = of_all_examples(verdict)
    return read_truth(xp.any(verdict) if verdict.ndim else verdict)


def deciding_a_shape(name: str, number: Array, without_examples: int) -> int:
    """Read an integer or a bool. Under `vmap`, it must be the same in all examples."""
    if not (number := of_all_examples(number)).ndim:
        return int(read_item(number))
    low, high = (
        (int(read_item(f(number))) for f in (xp.min, xp.max)) if number.size else [without_examples] * 2
    )
    if low != high:
        raise VmapError(f"under vmap() the shape that {name} gives would differ by example.")
    return low


def is_known_finite(x: Array) -> bool:
    """Return whether all is finite, if that can be seen without a wait or a broken record."""
    return not is_recording() and x._ctx.plain.plain_ops.is_surely_finite(innermost(current(x._native)))


def is_batched(x: Array) -> bool:
    """Return whether an array differs by example under some `vmap`."""
    return x._ctx.is_traced and of_all_examples(x).ndim > x.ndim
