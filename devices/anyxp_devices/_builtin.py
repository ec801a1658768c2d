"""The path under which old pickles name `SimArray` and the built-in backends. Nothing imports it."""

from ._registry import registered
from ._sim_array import SimArray


def __getattr__(name: str) -> type:
    for cls in (SimArray, *map(type, registered())):
        if cls.__name__ == name:
            return cls
    raise AttributeError(name)
