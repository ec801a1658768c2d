"""What the dispatcher knows of one of NumPy's functions, methods or operators."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

Args: TypeAlias = tuple[Any, ...]
Options: TypeAlias = dict[str, Any]

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(eq=False)
class Routine:
    """One of NumPy's operations, and the way to compute it on a device."""

    name: str
    in_numpy: Callable[..., Any]
    on_device: Callable[..., Any] | None = None
    """Gives NumPy's answer for `Array`s, or raises the signal of `unsupported`."""
    writes_first: Callable[[Args, Options], Any] | bool = False
    """Whether it writes to its first argument, as opposed to `out`."""
    indexes_first: bool = False
    """Whether its first argument is indexed by the others, so that it alone decides the device."""
    makes_arrays: bool = False
    """Whether it makes arrays from nothing, so that the dtype policy applies."""
    creates: Callable[..., Any] | None = None
    """Makes such arrays on the device that `device=` names, or returns NotImplemented."""
    places_result: bool = False
    """Whether `device=` and `like=` say where its result goes."""
    may_warn: bool = False
    """Whether it can meet a floating-point error."""
    is_elementwise: bool = False
    gives_views: bool = False
    is_hosts: bool = False
    """Whether it belongs on the host, as printing and saving do, and so is no fall-back."""
    has_effects: bool = False
    """Whether it reads or changes anything but its arguments, so that `jit` cannot replay it."""
    is_repeatable: bool = True
    """Whether NumPy must give the same result, and can be asked without calling the user's code."""
    outputs: int = 1
    """How many arguments by position `out` stands for."""
    positions: dict[str, int] | None = field(default=None, repr=False)
    """The positions of its parameters, if its signature does not give them."""
    parameters_of: tuple[Any, ...] = field(default=(), repr=False)
    """Or other functions whose signatures do."""

    def argument(self, name: str, args: Args, options: Options) -> Any:
        """Return what a call passes for a parameter, or None."""
        if name in options:
            return options[name]
        position = self._positions.get(name, len(args))
        return args[position] if position < len(args) else None

    def targets(self, args: Args, options: Options) -> list[Any]:
        """Return the arguments that a call writes to."""
        out = self.argument("out", args, options)
        if self.outputs > 1 and "out" not in options:
            out = args[self._positions["out"] :]
        found = [] if out is None else [x for x in out if x is not None] if type(out) is tuple else [out]
        if self.writes_first is True or (self.writes_first and self.writes_first(args, options)):
            found.append(self.first(args, options))
        return found

    def first(self, args: Args, options: Options) -> Any:
        """Return the first argument, also where it is passed by name."""
        return args[0] if args else options.get(next(iter(self._positions), ""))

    @cached_property
    def keywords(self) -> frozenset[str] | None:
        """The keywords that `on_device` takes, or None if it sees to that itself."""
        if self.on_device is None:
            return None
        parameters = inspect.signature(self.on_device).parameters.values()
        if any(one.kind is one.VAR_KEYWORD for one in parameters):
            return None
        return frozenset(one.name for one in parameters if one.kind is not one.POSITIONAL_ONLY)

    @cached_property
    def _positions(self) -> dict[str, int]:
        if self.positions is not None:
            return self.positions
        for function in self.parameters_of or (self.in_numpy, self.on_device):
            try:
                parameters = inspect.signature(function).parameters.values()
            except (TypeError, ValueError):  # before NumPy 2.4, its compiled functions have no signature
                continue
            return {one.name: i for i, one in enumerate(parameters) if one.kind in _BY_POSITION}
        return {}
