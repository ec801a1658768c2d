"""NumPy's own random streams. The numbers are drawn on the host, and arrays of them go to the device."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array
from .._core.draws import repeatable
from .._core.interpreters import DRAW, ask, cannot_replay, running, stack
from .._core.proxies import unproxied
from ._array import DeviceArray, around
from ._callers import Owner, owner
from ._dispatch import dispatch
from ._entries import Entries, entry
from ._new_arrays import from_nothing
from ._operands import ATOMS
from ._routine import Routine
from ._table import of_function

_OF_THE_STATE = ("seed", "get_state", "set_state", "spawn", "bytes", "get_bit_generator", "set_bit_generator")
_TAKE = of_function("take", np.take)


def _rearranged(name: str, stream: Any, x: Any, args: Any, options: Any) -> Any:
    """Draw only the positions, which takes the same numbers from the stream, and leave `x` where it is."""
    cls: Any = np.random.Generator if isinstance(stream, np.random.Generator) else np.random.RandomState
    if name == "choice":
        axis = args[3] if len(args) > 3 else options.get("axis", 0)
        if x.ndim > 1 and cls is np.random.RandomState:
            raise ValueError("a must be 1-dimensional")
        rest = {key: value for key, value in options.items() if key != "axis"}
        places = cls.choice(stream, x.shape[axis], *args[:3], *[0, *args[4:]] if args[4:] else (), **rest)
    else:
        axis = args[0] if args else options.get("axis", 0)
        places = cls.permutation(stream, x.shape[axis])
    chosen = dispatch(_TAKE, (x, places, axis), {})
    if name != "shuffle":
        return chosen
    x[...] = chosen
    return None


def _drawing(cls: type, name: str) -> Callable[..., Any]:
    """Return a method of one of NumPy's generators, whose arrays go to the device."""
    own = getattr(cls, name)
    routine = Routine(f"random.{name}", own, makes_arrays=True, is_hosts=True, has_effects=True)
    rearranged = {"shuffle": "x", "permutation": "x", "choice": "a"}.get(name)

    def draw(self: Any, /, *args: Any, **options: Any) -> Any:
        if Entries.are_numpys_own:
            return own(self, *args, **options)
        ask(DRAW)
        if rearranged is not None:
            args = (options.pop(rearranged), *args) if rearranged in options else args
            if args and isinstance(args[0], (DeviceArray, Array)) and args[0].shape:  # type: ignore[union-attr]
                cannot_replay(f"it calls {routine.name}")
                return _rearranged(name, self, around(unproxied(args[0])), args[1:], options)
        # One method may call another, and that call comes from anyxp's frame.
        if name == "shuffle" or owner(sys._getframe(1)) in (Owner.PACKAGE, Owner.ANYXP):
            if running and stack.top:
                cannot_replay(f"it calls {routine.name}")
            return own(self, *args, **options)
        if ATOMS.issuperset(map(type, args)) and not options:
            return repeatable(self, lambda stream: from_nothing(routine, (stream, *args), options, None))
        return dispatch(routine, (self, *args), options)

    draw.__name__, draw.__qualname__, draw.__doc__ = name, f"{cls.__name__}.{name}", own.__doc__
    return draw


def _methods(cls: type) -> dict[str, Any]:
    names = [name for name in vars(cls) if name[0] != "_" and name not in _OF_THE_STATE]
    return {name: _drawing(cls, name) for name in names if callable(getattr(cls, name))}


class _IsAlsoNumpys(type):
    """NumPy's own instances count as this class's, as they do in a program that has only one class."""

    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(cls.__base__ if cls in _CLASSES.values() else cls, instance)  # type: ignore[arg-type]


def _subclass(cls: type) -> Any:
    """SciPy and scikit-learn take a generator only if it is an instance of NumPy's class."""
    members = {"__doc__": cls.__doc__, "__module__": "anyxp.numpy.random", **_methods(cls)}
    return _IsAlsoNumpys(cls.__name__, (cls,), members)


_CLASSES = {name: _subclass(getattr(np.random, name)) for name in ("Generator", "RandomState")}
_default_rng = np.random.default_rng
_GLOBAL = np.random.random.__self__  # type: ignore[attr-defined]


def default_rng(seed: Any = None) -> Any:
    """NumPy's `default_rng`."""
    own = _default_rng(seed)
    return own if own is seed else _CLASSES["Generator"](own.bit_generator)


def standing_for(name: str, own: Any) -> Any:
    """Return what `anyxp.numpy.random` has for one of NumPy's names."""
    if name == "default_rng":
        return entry(own, default_rng, default_rng)
    method = vars(_CLASSES["RandomState"]).get("random_sample" if name in ("ranf", "sample") else name)
    if method is None or name[0] == "_":
        return _CLASSES.get(name, own)
    return entry(own, method.__get__(_GLOBAL))
