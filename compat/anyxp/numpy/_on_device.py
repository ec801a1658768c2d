"""Making a call on a device, under NumPy's rules. Whatever cannot be done there raises the signal."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._core.array import Array, is_scalar
from .._core.context import Context
from .._core.moves import convert
from .._core.value_checks import insisted
from .._rules import dtypes as dt
from .._rules.policy import POLICY, using_dtype
from .._rules.unsupported import unsupported
from ._array import DeviceArray, is_in_transform, present, source_of
from ._comparison import Comparison
from ._new_arrays import policy_in_force
from ._operands import ATOMS, MASKED, OBJECT, arrays_in, mapped, placed
from ._routine import Args, Options, Routine
from ._watching import Watch, acts_on_errors, is_watched

_PYTHONS_DTYPES = (int, float, complex)


def prepared(
    routine: Routine, args: Args, options: Options, ctx: Context, flags: int
) -> tuple[list[Any], Options]:
    """Return the arguments and the keywords as anyxp's function takes them."""
    if routine.on_device is None:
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
    return given, {name: placed(x, ctx) for name, x in options.items()} if options else options


def _brought_home(x: Any, ctx: Context) -> Any:
    return convert(x, None, ctx, None) if type(x) is Array and x._ctx.device is not ctx.device else x


def on_device(
    routine: Routine, args: Args, options: Options, given: list[Any], named: Options, ctx: Context
) -> Any:
    """Make a call with its prepared arguments, and return the result as NumPy would."""
    function: Any = routine.on_device
    comparison = None
    if is_watched:
        if routine.may_warn and acts_on_errors() and all(not x._ctx.is_traced for x in arrays_in(given)):
            raise unsupported("only NumPy heeds errstate.")
        if Watch.checks and not is_in_transform():
            comparison = Comparison(routine, args, options)
    if POLICY.may_be_set or POLICY.open_blocks or dt.float64 not in ctx.natives:
        outcome = _with_numpys_dtypes(routine, given, named, ctx)
    elif ctx.checks_values:
        outcome = function(*given, **named) if named else function(*given)
    else:
        outcome = insisted(function, *given, **named)
    result = None if outcome is None else _returned(routine, outcome, args, options, given, named)
    if Watch.tally is not None:
        Watch.tally.count_call()
    if comparison is not None:
        comparison.judge(result)
    return result


def _with_numpys_dtypes(routine: Routine, given: list[Any], named: Options, ctx: Context) -> Any:
    """For where anyxp's floating results are not float64: under a policy, or on a device without it."""
    function: Any = routine.on_device
    is_narrow = dt.float64 not in ctx.natives
    if is_narrow:  # where anyxp takes `float` for the widest dtype that is there
        given, named = [*map(_as_dtype, given)], {name: _as_dtype(x) for name, x in named.items()}
    is_new = routine.makes_arrays and all(map(is_scalar, arrays_in(given)))
    if is_new or policy_in_force() is None:
        outcome = insisted(function, *given, **named)
    else:
        with using_dtype(dt.float64):
            outcome = insisted(function, *given, **named)
    if is_narrow and not is_new and not routine.targets(tuple(given), named):
        _check_wide_enough([*given, *named.values()], outcome, ctx)
    return outcome


def _as_dtype(x: Any) -> Any:
    return np.dtype(x) if type(x) is type and x in _PYTHONS_DTYPES else x


def _check_wide_enough(given: list[Any], outcome: Any, ctx: Context) -> None:
    """Of integers alone NumPy makes float64, where a device that lacks it has made float32."""
    is_cast = any(isinstance(x, (type, np.dtype, str)) for x in given)
    is_whole = all(x.dtype.kind in "biu" for x in arrays_in(given))
    if is_whole and not is_cast and any(x.dtype.kind in "fc" for x in arrays_in([outcome])):
        raise unsupported(ctx.lacks(dt.float64))


def _returned(
    routine: Routine, outcome: Any, args: Args, options: Options, given: list[Any], named: Options
) -> Any:
    """Present a result. An argument that comes back is the very object that was passed."""
    if type(outcome) is not Array:
        if not isinstance(outcome, (tuple, list)):
            return outcome
        return mapped(lambda part: _returned(routine, part, args, options, given, named), outcome)
    for x in given:
        if x is outcome and type(original := args[[*map(id, given)].index(id(x))]) is not Array:
            return original
    if "out" in named:
        outs = (named["out"], options["out"])
        for x, original in zip(*outs, strict=True) if type(outs[0]) is tuple else [outs]:
            if x is outcome and type(original) is not Array:
                return original
    result = present(outcome)
    if routine.gives_views and args and isinstance(result, DeviceArray) and isinstance(args[0], DeviceArray):
        result._source = source_of(args[0])
    return result
