"""The way of every call: to a device if its arrays are there and it can run there, and else to NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, get_device

from .._core.array import Array
from .._core.interpreters import cannot_replay
from .._core.operands import as_array
from .._core.placement import context_of
from .._core.proxies import unproxied
from .._rules.unsupported import is_unsupported
from ._array import DeviceArray, is_in_transform
from ._fallback import check_not_differentiated, in_numpy, note_fallback
from ._new_arrays import from_nothing, moved
from ._on_device import on_device, prepared
from ._operands import ATOMS, FOREIGN, MASKED, NDARRAY, OBJECT, home_of, is_native, mapped, survey, unwrapped
from ._routine import Args, Options, Routine


def dispatch(routine: Routine, args: Args, options: Options) -> Any:
    """Make a call, wherever its arguments say."""
    given, ctx = unwrapped(args)
    flags = 0
    if given is not None and options and not _are_usual(routine, options):
        given = None
    if given is not None and ctx is None:
        return from_nothing(routine, args, options, None)
    if given is None or ctx is None or not ctx.keeps_results or routine.on_device is None:
        if "device" in options or "like" in options:
            return _with_device(routine, args, options)
        found: list[Array] = []
        given, flags = None, survey(args, found) | (survey(options.values(), found) if options else 0)
        is_traced = is_in_transform()
        if not found and not (is_traced and flags & NDARRAY and not flags & FOREIGN):
            return _without_a_device(routine, args, options, flags)
        if flags & FOREIGN and not flags & MASKED:
            return _beside_a_foreign_array(routine, args, options)
        ctx = home_of(routine.name, found) if found else context_of(NUMPY_CPU)
        if _stays_on_the_host(routine, args, options):
            ctx = context_of(NUMPY_CPU)
        if ctx.device is NUMPY_CPU and not is_traced:
            return in_numpy(routine, args, options, None)
        if routine.is_hosts:
            return in_numpy(routine, args, options, ctx)

    # The one place where a call falls back.
    try:
        given, named = prepared(routine, args, options, ctx, flags) if given is None else (given, options)
        return on_device(routine, args, options, given, named, ctx)
    except Exception as error:
        if not is_unsupported(error):
            raise
        cause = str(error)
    check_not_differentiated(routine.name, cause, (*args, *options.values()))
    if ctx.device is not NUMPY_CPU:
        note_fallback(routine.name, cause)
    return in_numpy(routine, args, options, None if flags & MASKED else context_of(ctx.device))


def _are_usual(routine: Routine, options: Options) -> bool:
    """Return whether some keywords hold no array, and anyxp takes them all."""
    known = routine.keywords
    is_known = (
        "device" not in options and "like" not in options and (known is None or known.issuperset(options))
    )
    return is_known and ATOMS.issuperset(map(type, options.values()))


def _without_a_device(routine: Routine, args: Args, options: Options, flags: int) -> Any:
    if flags & (FOREIGN | OBJECT) and is_in_transform():
        cannot_replay(f"{routine.name} reads an object that may change")
    if flags & (NDARRAY | FOREIGN):
        return routine.in_numpy(*args, **options)
    return from_nothing(routine, args, options, None)


def _stays_on_the_host(routine: Routine, args: Args, options: Options) -> bool:
    """Return whether the array that is written, indexed or viewed is NumPy's."""
    leading = routine.targets(args, options)
    if not leading and (routine.indexes_first or routine.gives_views):
        leading = [routine.first(args, options)]
    for x in map(unproxied, leading):
        if x._ctx.device is NUMPY_CPU if type(x) is Array else isinstance(x, np.ndarray):
            return True
    return False


def _beside_a_foreign_array(routine: Routine, args: Args, options: Options) -> Any:
    """A library's own array is as good as one of ours. Any other package gets ndarrays, and dispatches."""
    if not any(map(is_native, args)):
        return in_numpy(routine, args, options, None)
    return dispatch(routine, tuple([as_array(x) if is_native(x) else x for x in args]), options)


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
