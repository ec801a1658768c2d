"""The way of every call: to a device if its arrays are there and it can run there, and else to NumPy."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, DeviceSpec, get_device

from .._core.array import Array
from .._core.context import Context, context_for, context_of, listeners
from .._core.listeners import LISTENER
from .._core.moves import convert
from .._core.operands import as_array
from .._core.proxies import unproxied
from .._core.value_checks import insisting
from .._rules import dtypes as dt
from .._rules.dtypes import DType
from .._rules.policy import POLICY, using_dtype
from .._rules.unsupported import is_unsupported, unsupported
from ._array import DeviceArray, is_in_transform, present, source_of
from ._comparison import Comparison
from ._fallback import can_send, check_not_differentiated, in_numpy, note_fallback, sent, under_policy
from ._operands import (
    ATOMS,
    FOREIGN,
    MASKED,
    NDARRAY,
    NUMERIC,
    OBJECT,
    home_of,
    is_native,
    mapped,
    placed,
    survey,
)
from ._routine import Args, Options, Routine
from ._watching import Watch, acts_on_errors, is_watched

_PYTHONS_DTYPES = (int, float, complex)


def dispatch(routine: Routine, args: Args, options: Options) -> Any:
    """Make a call, wherever its arguments say."""
    found: list[Array] = []
    flags = survey(args, found)
    if options:
        flags |= survey(options.values(), found)
        if "device" in options or "like" in options:
            return _with_device(routine, args, options)
    is_traced = bool(listeners) and LISTENER.get() is not None
    if found:
        ctx = found[0]._ctx
        if len(found) > 1 or ctx.below is not None:
            ctx = home_of(routine.name, found)
    elif not flags & (NDARRAY | FOREIGN):
        return from_nothing(routine, args, options, None)
    elif is_traced and not flags & FOREIGN:
        ctx = context_of(NUMPY_CPU)
    else:
        return routine.in_numpy(*args, **options)

    if flags & FOREIGN and not flags & MASKED:
        return _beside_a_foreign_array(routine, args, options)
    if flags & NDARRAY or ctx.device is NUMPY_CPU or len(found) > 1:
        if _stays_on_the_host(routine, args, options):
            ctx = context_of(NUMPY_CPU)
        if ctx.device is NUMPY_CPU and not is_traced:
            return in_numpy(routine, args, options, None)
    if routine.is_hosts:
        return in_numpy(routine, args, options, ctx)

    # The one place where a call falls back.
    try:
        return _on_device(routine, args, options, ctx, flags)
    except Exception as error:
        if not is_unsupported(error):
            raise
        cause = str(error)
    check_not_differentiated(routine.name, cause, found)
    if ctx.device is not NUMPY_CPU:
        note_fallback(routine.name, cause)
    return in_numpy(routine, args, options, None if flags & MASKED else ctx)


def _stays_on_the_host(routine: Routine, args: Args, options: Options) -> bool:
    """Return whether the array that is written or indexed is NumPy's."""
    leading = routine.targets(args, options) or (
        [routine.first(args, options)] if routine.indexes_first else ()
    )
    for x in map(unproxied, leading):
        if x._ctx.device is NUMPY_CPU if type(x) is Array else isinstance(x, np.ndarray):
            return True
    return False


def _beside_a_foreign_array(routine: Routine, args: Args, options: Options) -> Any:
    """A library's own array is as good as one of ours. Any other package gets ndarrays, and dispatches."""
    if not any(map(is_native, args)):
        return in_numpy(routine, args, options, None)
    return dispatch(routine, tuple([as_array(x) if is_native(x) else x for x in args]), options)


def _on_device(routine: Routine, args: Args, options: Options, ctx: Context, flags: int) -> Any:
    function = routine.on_device
    if function is None:
        raise unsupported("anyxp has no such function.")
    if flags & (OBJECT | MASKED):
        raise unsupported(
            "an argument is a masked array." if flags & MASKED else "only NumPy takes an argument."
        )
    if options and routine.keywords is not None and not routine.keywords.issuperset(options):
        raise unsupported(f"anyxp has no {', '.join(sorted(options.keys() - routine.keywords))}=.")
    if ctx.device is NUMPY_CPU:  # for a write to an ndarray, the other operands come to the host
        given = [mapped(lambda x: _brought_home(placed(x, ctx), ctx), x) for x in args]
    else:
        given = [x if type(x) in ATOMS else placed(x, ctx) for x in args]
    named = {name: placed(x, ctx) for name, x in options.items()} if options else options
    if is_watched or not ctx.checks_values or dt.float64 not in ctx.natives or _policy() is not None:
        return _with_care(routine, args, options, given, named, ctx)
    return _returned(routine, function(*given, **named), args, options, given, named)


def _brought_home(x: Any, ctx: Context) -> Any:
    return convert(x, None, ctx, None) if type(x) is Array and x._ctx.device is not ctx.device else x


def _with_care(
    routine: Routine, args: Args, options: Options, given: list[Any], named: Options, ctx: Context
) -> Any:
    """For a call that is watched, or where anyxp's defaults are not NumPy's."""
    assert routine.on_device is not None
    is_differentiated = any(type(x) is Array and x._ctx.below is not None for x in given)
    if routine.may_warn and acts_on_errors() and not is_differentiated:
        raise unsupported("only NumPy heeds errstate.")
    if dt.float64 not in ctx.natives:  # where anyxp takes `float` for the widest dtype that is there
        given = [np.dtype(x) if type(x) is type and x in _PYTHONS_DTYPES else x for x in given]
        named = {
            name: np.dtype(x) if type(x) is type and x in _PYTHONS_DTYPES else x for name, x in named.items()
        }
    comparison = Comparison(routine, args, options) if Watch.checks and not is_in_transform() else None
    with contextlib.ExitStack() as blocks:
        if not ctx.checks_values:
            blocks.enter_context(insisting())
        if _policy() is not None and not routine.makes_arrays:
            blocks.enter_context(using_dtype(dt.float64))
        outcome = routine.on_device(*given, **named)
    if dt.float64 not in ctx.natives and not routine.makes_arrays and not routine.targets(args, options):
        _check_wide_enough(given, outcome, ctx)
    result = _returned(routine, outcome, args, options, given, named)
    if Watch.tally is not None:
        Watch.tally.count_call()
    if comparison is not None:
        comparison.judge(result)
    return result


def _check_wide_enough(given: list[Any], outcome: Any, ctx: Context) -> None:
    """Of integers alone NumPy makes float64, where a device that lacks it has made float32."""
    operands: list[Array] = []
    results: list[Array] = []
    survey(given, operands), survey([outcome], results)
    is_cast = any(isinstance(x, (type, np.dtype, str)) for x in given[1:])
    if (
        not is_cast
        and all(x.dtype.kind in "biu" for x in operands)
        and any(x.dtype.kind in "fc" for x in results)
    ):
        raise unsupported(ctx.lacks(dt.float64))


def _returned(
    routine: Routine, outcome: Any, args: Args, options: Options, given: list[Any], named: Options
) -> Any:
    """Present a result. An argument that comes back is the very object that was passed."""
    if type(outcome) is not Array:
        if not isinstance(outcome, (tuple, list)):
            return outcome
        return mapped(lambda part: _returned(routine, part, args, options, given, named), outcome)
    for i, x in enumerate(given):
        if x is outcome and type(args[i]) is not Array:
            return args[i]
    if "out" in named:
        outs = (named["out"], options["out"])
        for x, original in zip(*outs, strict=True) if type(outs[0]) is tuple else [outs]:
            if x is outcome and type(original) is not Array:
                return original
    result = present(outcome)
    if routine.gives_views and args and isinstance(result, DeviceArray) and isinstance(args[0], DeviceArray):
        result._source = source_of(args[0])
    return result


def _policy() -> DType | None:
    """Return the dtype policy, unless it is NumPy's own."""
    policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
    return None if policy is dt.float64 else policy


def _with_device(routine: Routine, args: Args, options: Options) -> Any:
    """Make a call that says by `device=` or `like=` where its result goes."""
    rest = {name: x for name, x in options.items() if name not in ("device", "like")}
    spec, like = options.get("device"), options.get("like")
    if not routine.places_result or not (like is None or isinstance(like, (DeviceArray, Array, np.ndarray))):
        return in_numpy(routine, args, options, None)
    if spec is None and like is None:
        return dispatch(routine, args, rest)
    spec = like.device if spec is None else spec  # type: ignore[union-attr]
    ctx = context_of(NUMPY_CPU if spec == "cpu" else get_device(spec))
    found: list[Array] = []
    if not (survey((*args, *rest.values()), found) & (NDARRAY | FOREIGN) or found):
        return from_nothing(routine, args, rest, ctx.device)
    return mapped(lambda x: moved(x, ctx), dispatch(routine, args, rest))


def moved(x: Any, ctx: Context) -> Any:
    """Return an array of this namespace on a device. What that cannot hold stays as it is."""
    if isinstance(x, DeviceArray):
        return x if x._array.device is ctx.device else present(convert(x._array, None, ctx, None))
    can_go = type(x) is np.ndarray and NUMERIC.get(x.dtype) in ctx.natives and ctx.device is not NUMPY_CPU
    return present(placed(x, ctx)) if can_go else x


def from_nothing(routine: Routine, args: Args, options: Options, device: DeviceSpec) -> Any:
    """Make a call with no array among its arguments. Those that it makes go to the default device."""
    policy = _policy() if routine.makes_arrays and routine.argument("dtype", args, options) is None else None
    if policy is dt.bfloat16:
        raise TypeError("NumPy has no bfloat16. Set another default dtype, or use anyxp's own namespace.")
    if routine.creates is not None:
        ctx = context_for(device)
        if ctx.device is not NUMPY_CPU or is_in_transform():
            made = _created(routine, args, options, ctx, policy)
            if made is not NotImplemented:
                return made
    result = routine.in_numpy(*args, **options)
    if not isinstance(result, (np.ndarray, tuple, list)):
        return result
    ctx = context_for(device)
    return mapped(lambda x: adopted(routine, x if policy is None else under_policy(x, policy), ctx), result)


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
    result = present(made) if type(made) is Array else mapped(lambda x: present(x), made)
    if is_watched:
        if Watch.tally is not None:
            Watch.tally.count_call()
        if Watch.checks and not is_in_transform():
            Comparison(routine, args, options).judge(result)
    return result


def adopted(routine: Routine, x: Any, ctx: Context) -> Any:
    """Return what NumPy has made for a device. If that cannot hold it, the call was a fall-back."""
    if can_send(x, ctx):
        return sent(x, ctx)
    if is_watched and ctx.device is not NUMPY_CPU and isinstance(x, np.ndarray):
        if type(x) is not np.ndarray and type(x) is not np.memmap:
            note_fallback(routine.name, f"{ctx.device} has no {type(x).__name__}.")
        elif NUMERIC.get(x.dtype) not in ctx.natives:
            note_fallback(routine.name, f"{ctx.device} has no dtype {x.dtype}.")
    return x
