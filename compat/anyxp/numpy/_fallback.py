"""Making a call in NumPy: the arrays come to the host, and writes and new arrays go back."""

from __future__ import annotations

from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._core.array import Array, is_scalar
from .._core.context import Context
from .._core.interpreters import cannot_replay
from .._core.moves import upload
from .._core.writes import setitem
from ._array import DeviceArray, NDArray, around, is_in_transform, present
from ._callers import is_called_by_a_package
from ._host import copy_of, readable, shared
from ._operands import NUMERIC, arrays_in, mapped
from ._routine import Args, Options, Routine
from ._watching import Watch


def _reason(cause: str) -> str:
    """The first sentence of an error says what is lacking, and the rest is advice for `anyxp` itself."""
    return cause.partition(". ")[0].removesuffix(".")


def note_fallback(name: str, cause: str) -> None:
    """Count a fall-back, or refuse it. What an installed package asks of an array is none."""
    if (Watch.tally is not None or Watch.is_strict) and not is_called_by_a_package():
        reason = f"{name}: {_reason(cause)}"
        if Watch.tally is not None:
            Watch.tally.count_fallback(reason)
        if Watch.is_strict:
            raise RuntimeError(f"{reason}. It would fall back to NumPy, which --strict forbids.")


def check_not_differentiated(name: str, cause: str, arguments: Args) -> None:
    """Raise if a fall-back would cut a gradient."""
    if any(x._ctx.ops.tracks_gradient(x._native) for x in arrays_in(arguments)):
        raise TypeError(
            f"{name} would fall back to NumPy and cut the gradient: {_reason(cause)}. "
            "Compute it in another way, or if that is intended pass anyxp.stop_gradient(x)."
        )


class HostCall:
    """One call in NumPy. Only what it is known to write to is writable, so no other write can be lost."""

    def __init__(self, routine: Routine, args: Args, options: Options) -> None:
        self._written = {id(x) for x in routine.targets(args, options)}
        self._hosts: dict[int, tuple[Any, NDArray]] = {}
        """By its `id`, each array among the arguments and what NumPy gets for it."""
        self._copies: list[tuple[DeviceArray, NDArray]] = []
        self.args = [mapped(self._fetched, x) for x in args]
        self.options = {name: mapped(self._fetched, x) for name, x in options.items()}

    @property
    def has_fetched(self) -> bool:
        """Whether an array of a device was found among the arguments."""
        return any(given is not host for given, host in self._hosts.values())

    def _fetched(self, x: Any) -> Any:
        if id(x) in self._hosts:
            return self._hosts[id(x)][1]
        if not issubclass(type(x), (DeviceArray, Array)):
            if issubclass(type(x), np.ndarray):
                self._hosts[id(x)] = x, x
            return x
        proxy = around(x) if type(x) is Array else x
        if id(x) in self._written and shared(proxy) is None:
            self._copies.append((proxy, host := copy_of(proxy)))
        else:
            host = readable(proxy)
            if is_scalar(proxy._array):
                return host[()]
        self._hosts[id(x)] = x, host
        return host

    def finish(self, result: Any, ctx: Context | None) -> Any:
        """Make the writes, and return the result with its new arrays on a device, if one is given."""
        for proxy, host in self._copies:
            target = proxy._array
            setitem(target, ..., upload(host, target._ctx))
        return self._returned(result, ctx)

    def _returned(self, result: Any, ctx: Context | None) -> Any:
        if not issubclass(type(result), (np.ndarray, tuple, list)):
            return result
        if not isinstance(result, np.ndarray):
            return mapped(lambda part: self._returned(part, ctx), result)
        for given, host in self._hosts.values():
            if result is host and (ctx is not None or id(given) in self._written):
                return present(given) if type(given) is Array else given
        if ctx is None or any(np.may_share_memory(result, host) for _, host in self._hosts.values()):
            return result
        return sent(result, ctx) if can_send(result, ctx) else result


def in_numpy(routine: Routine, args: Args, options: Options, ctx: Context | None) -> Any:
    """Make a call in NumPy. The new arrays among its results go to `ctx`, unless that is None."""
    if is_in_transform():
        cannot_replay(f"{routine.name} runs in NumPy")
    call = HostCall(routine, args, options)
    return call.finish(routine.in_numpy(*call.args, **call.options), ctx)


def can_send(x: Any, ctx: Context) -> bool:
    """Return whether a result of NumPy's would lose nothing on a device."""
    if type(x) is not np.ndarray or NUMERIC.get(x.dtype) not in ctx.natives or not x.flags.writeable:
        return False
    base = x.base
    return base is None or (type(base) is np.ndarray and base.base is None)  # or else a buffer has its memory


def sent(x: NDArray, ctx: Context) -> Any:
    """Return a new ndarray as an array of a device."""
    return x if ctx.device is NUMPY_CPU and not is_in_transform() else present(upload(x, ctx))
