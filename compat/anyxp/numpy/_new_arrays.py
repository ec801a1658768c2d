"""Calls with no array among their arguments. The arrays that they make go to the default device."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, DeviceSpec

from .._core.array import Array
from .._core.context import Context
from .._core.interpreters import cannot_replay, running, stack
from .._core.moves import convert
from .._core.placement import context_for
from .._rules import dtypes as dt
from .._rules.dtypes import NUMPY, DType
from .._rules.policy import POLICY
from .._rules.promotion import complex_of
from ..random._distributions import greatest_draw
from ._array import DeviceArray, is_in_transform, present
from ._comparison import Comparison
from ._fallback import can_send, note_fallback, sent
from ._operands import NUMERIC, mapped, placed
from ._routine import Args, Options, Routine
from ._watching import Watch, is_watched

_UNDER_ONE = ("random.rand", "random.random", "random.random_sample")


def policy_in_force() -> DType | None:
    """Return the dtype policy, unless it is NumPy's own."""
    policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
    return None if policy is dt.float64 else policy


def from_nothing(routine: Routine, args: Args, options: Options, device: DeviceSpec) -> Any:
    """Make such a call. The device makes what it can by itself, and NumPy the rest."""
    policy = policy_in_force() if routine.makes_arrays else None
    if policy is not None and routine.argument("dtype", args, options) is not None:
        policy = None
    if policy is dt.bfloat16:
        raise TypeError("NumPy has no bfloat16. Set another default dtype, or use anyxp's own namespace.")
    if routine.creates is not None:
        ctx = context_for(device)
        if ctx.device is NUMPY_CPU and policy is None and not (running and stack.top):
            return routine.in_numpy(*args, **options)
        made = _created(routine, args, options, ctx, policy)
        if made is not NotImplemented:
            return made
    elif (running and stack.top) and routine.has_effects:
        cannot_replay(f"it calls {routine.name}")
    result = routine.in_numpy(*args, **options)
    if type(result) is np.ndarray:
        return adopted(routine, result, context_for(device), policy)
    if not isinstance(result, (np.ndarray, tuple, list)):
        return result
    return mapped(lambda x: adopted(routine, x, context_for(device), policy), result)


def _created(routine: Routine, args: Args, options: Options, ctx: Context, policy: DType | None) -> Any:
    """Return what a device makes by itself, or NotImplemented if NumPy is to make it."""
    assert routine.creates is not None
    dtype = routine.argument("dtype", args, options)
    if dtype is not None and NUMERIC.get(np.dtype(dtype)) not in ctx.natives:
        return NotImplemented
    if dt.float64 not in ctx.natives and policy is None and (dtype is None or dt.int64 not in ctx.natives):
        return NotImplemented
    made = routine.creates(*args, **options, device=ctx.device)
    if made is NotImplemented:
        return made
    result = present(made) if type(made) is Array else mapped(present, made)
    if Watch.tally is not None:
        Watch.tally.count_call()
        if Watch.checks and not is_in_transform():
            Comparison(routine, args, options).judge(result)
    return result


def adopted(routine: Routine, x: Any, ctx: Context, policy: DType | None = None) -> Any:
    """Return what NumPy has made for a device. If that cannot hold it, the call was a fall-back."""
    if policy is not None and type(x) is np.ndarray and x.dtype.char in "dD":
        if routine.name in _UNDER_ONE:
            x = np.minimum(x, greatest_draw(0, 1, policy), out=np.empty_like(x))
        x = x.astype(NUMPY[policy if x.dtype.char == "d" else complex_of(policy)])
    if ctx.device is NUMPY_CPU and not (running and stack.top):
        return x
    if can_send(x, ctx):
        return sent(x, ctx)
    if is_watched and ctx.device is not NUMPY_CPU and isinstance(x, np.ndarray):
        if type(x) is not np.ndarray and type(x) is not np.memmap:
            note_fallback(routine.name, f"{ctx.device} has no {type(x).__name__}.")
        elif NUMERIC.get(x.dtype) not in ctx.natives:
            note_fallback(routine.name, f"{ctx.device} has no dtype {x.dtype}.")
    return x


def moved(x: Any, ctx: Context) -> Any:
    """Return an array of this namespace on a device. What that cannot hold stays as it is."""
    if isinstance(x, DeviceArray):
        return x if x._array.device is ctx.device else present(convert(x._array, None, ctx, None))
    can_go = type(x) is np.ndarray and NUMERIC.get(x.dtype) in ctx.natives and ctx.device is not NUMPY_CPU
    return present(placed(x, ctx)) if can_go else x
