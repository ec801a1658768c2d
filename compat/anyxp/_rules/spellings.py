"""NumPy's names that anyxp leaves out, and the errors that give the way round."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

_ON_THE_HOST = "Call NumPy's own on xp.to_numpy(x), and bring a result back with xp.asarray."

MEMBERS = {
    **dict.fromkeys(("strides", "flags"), "See xp.layout(x), which counts in elements."),
    "base": "Ask xp.shares_memory(x, y).",
    "view": "For a view use x[...], for another dtype x.astype, and for the bytes xp.to_numpy(x).",
    **dict.fromkeys(
        ("byteswap", "ctypes", "getfield", "setfield", "setflags", "tobytes", "tofile"), _ON_THE_HOST
    ),
}
"""Those of `ndarray` that are about raw memory."""


def missing(name: str) -> NoReturn:
    """Raise the `AttributeError` for a name of the main namespace."""
    problem = f"module 'anyxp' has no attribute {name!r}"
    if name.startswith("_") or name not in np.__all__:
        raise AttributeError(problem)
    reason = "It is left out, like all of NumPy that is about text, dates, matrices, buffers or NumPy itself."
    raise AttributeError(f"{problem}. {reason} {_ON_THE_HOST}", obj=None)  # so that Python adds no guess


class Lacking:
    """Stands for one of `MEMBERS` on `Array`. A `__getattr__` there would slow every attribute."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        problem = f"an Array has no {self._name!r}, because not every device has raw memory."
        raise AttributeError(f"{problem} {MEMBERS[self._name]}", obj=None)
