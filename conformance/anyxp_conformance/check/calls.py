"""One call as data, which can be made in any namespace and printed as code."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"},
    **{"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "matmul": "@"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
_CONVERSIONS: dict[str, Any] = {"__bool__": bool, "__int__": int, "__float__": float, "__complex__": complex}


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to the arrays and dtypes in nested arguments."""
    if isinstance(value, np.ndarray | np.dtype):
        return function(value)
    if isinstance(value, dict):
        return {key: map_arrays(function, item) for key, item in value.items()}
    return (
        type(value)(map_arrays(function, item) for item in value) if type(value) in (list, tuple) else value
    )


@dataclass(frozen=True)
class Call:
    """A function ("linalg.det"), operator ("__add__") or attribute (".mT") with its arguments.

    NumPy arrays and dtypes among the arguments stand for the namespace's own.
    """

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    step: int = 1
    """The arrays are views with this step along their last axis."""
    invariant: Callable[[Any], Any] | None = None
    """Reduces a result that the standard does not fix in full to what it does fix."""

    def arrays(self) -> list[Any]:
        """Return the arrays and dtypes among the arguments."""
        found: list[Any] = []
        map_arrays(found.append, (self.args, self.kwargs))
        return found

    def _stored(self, array: Any) -> Any:
        """Return the array of which the argument is a view."""
        return np.repeat(array, 2, -1) if self.step == 2 else array[..., :: self.step]

    def _build(self, namespace: Any, value: Any) -> Any:
        if isinstance(value, np.dtype):
            return getattr(namespace, value.name)
        is_view = self.step != 1 and value.ndim
        stored = self._stored(value) if is_view else value
        flat = namespace.asarray(stored.reshape(-1).tolist(), dtype=getattr(namespace, value.dtype.name))
        array = namespace.reshape(flat, stored.shape)
        return array[..., :: self.step] if is_view else array

    def make(self, namespace: Any) -> Any:
        """Make the call, on fresh arrays."""
        args, kwargs = map_arrays(lambda value: self._build(namespace, value), (self.args, self.kwargs))
        if self.name.startswith("."):
            return getattr(args[0], self.name[1:])
        if not self.name.startswith("__"):
            return operator.attrgetter(self.name)(namespace)(*args, **kwargs)
        result = (_CONVERSIONS.get(self.name) or getattr(operator, self.name))(*args)
        return args[0] if self.name == "__setitem__" or self._in_place else result

    @property
    def _in_place(self) -> bool:
        return self.name.startswith("__i") and self.name[3:-2] in SYMBOLS

    def _text(self, value: Any) -> str:
        if isinstance(value, np.dtype):
            return f"xp.{value.name}"
        if type(value) in (list, tuple):
            items = ", ".join(map(self._text, value))
            return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
        if not isinstance(value, np.ndarray):
            is_special = isinstance(value, complex) and not (np.isfinite(value) and value.real and value.imag)
            if is_special:
                return f"complex({self._text(value.real)}, {self._text(value.imag)})"
            return (
                f"{value}".replace("inf", "xp.inf").replace("nan", "xp.nan")
                if type(value) is float
                else repr(value)
            )
        if not value.size:
            return f"xp.empty({value.shape}, dtype=xp.{value.dtype})"
        is_view = self.step != 1 and value.ndim
        stored = self._stored(value) if is_view else value
        if stored.size > 4 and stored.tobytes() == stored.flat[0].tobytes() * stored.size:
            text = f"xp.full({stored.shape}, {self._text(stored.flat[0].item())}, dtype=xp.{value.dtype})"
        else:
            text = f"xp.asarray({self._text(stored.tolist())}, dtype=xp.{value.dtype})"
        return f"{text}[..., ::{self.step}]" if is_view else text

    def __str__(self) -> str:
        texts = [self._text(arg) for arg in self.args]
        bare = self.name.strip("_")
        if self.name.startswith("."):
            return texts[0] + self.name
        if not self.name.startswith("__"):
            texts += [f"{key}={self._text(value)}" for key, value in self.kwargs.items()]
            return f"xp.{self.name}({', '.join(texts)})"
        if bare in SYMBOLS:
            return (
                f"({texts[0]}) {SYMBOLS[bare]} {texts[1]}"
                if texts[0][0] == "-"
                else f" {SYMBOLS[bare]} ".join(texts)
            )
        if self._in_place:
            return f"x = {texts[0]}; x {SYMBOLS[bare[1:]]}= {texts[1]}"
        if bare == "setitem":
            return f"x = {texts[0]}; x[{texts[1]}] = {texts[2]}"
        return f"{texts[0]}[{texts[1]}]" if bare == "getitem" else f"{texts[0]}.{self.name}()"
