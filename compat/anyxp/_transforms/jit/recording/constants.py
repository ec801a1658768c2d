"""The raw ndarrays that a function uses while it is recorded, which are the constants of its record.

NumPy may compute on such an array, and write to it, unseen. So the record takes its values anew at each use.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._backends.records import Node, Value
from ...._core.moves import TRANSFER
from ...._rules.declaring import Primitive
from ...._rules.traits import Args

_MOST_BYTES = 2**28


def _root(x: Any) -> Any:
    return x.base if type(x.base) is np.ndarray and x.base.flags.forc else x


def _within(copy: Any, root: Any, x: Any) -> Any:
    """Return the part of a root's copy that `x` is of the root, with the same strides."""
    if x is root:
        return copy
    return np.ndarray(x.shape, x.dtype, copy.ravel("K"), x.ctypes.data - root.ctypes.data, x.strides)


class Constants:
    """Each is a copy, which the record holds as one more input."""

    def __init__(self) -> None:
        self.copies: dict[Value, Any] = {}
        self._roots: dict[int, tuple[Any, Any, dict[Any, Value]]] = {}
        """By its `id`: an ndarray that owns memory, its latest copy, and the values for the parts of that."""
        self._shared: dict[Value, Any] = {}
        """The arrays that a value of the record is a view of. They must stay as they are."""
        self._latest: dict[Value, Any] = {}
        self._bytes = 0

    def __contains__(self, value: object) -> bool:
        return value in self.copies

    def value_of(self, x: Any) -> Value:
        """Return the value for what an ndarray holds now."""
        x = np.asarray(x)
        root = _root(x) if x.size else x
        _, copy, parts = self._roots.get(id(root), (None, None, {}))
        is_current = copy is not None and copy.shape == root.shape and copy.dtype == root.dtype
        if not (is_current and _within(copy, root, x).tobytes() == x.tobytes()):
            _, copy, parts = self._roots[id(root)] = root, root.copy("K"), {}
            self._bytes += copy.nbytes
        key = x.shape, x.strides, x.dtype, x.ctypes.data
        if key not in parts:
            part = _within(copy, root, x)
            parts[key] = value = Value(part)
            self.copies[value], value.is_shared = part, True
        self._latest[parts[key]] = x
        return parts[key]

    def base_for(self, constant: Value, primitive: Primitive, args: Args, result: Any) -> Value | None:
        """Return a constant if a result really is a view of its ndarray."""
        x = self._latest[constant]
        if primitive is TRANSFER:
            is_view = args[1].kind == "cpu" and not args[2]
        else:
            is_view = bool(np.may_share_memory(result, x))
        if is_view:
            self._shared[constant] = x
        return constant if is_view else None

    def problem(self, node: Node) -> str | None:
        """Return why the operation that has just been recorded cannot be replayed, if it cannot."""
        if self._bytes > _MOST_BYTES:
            return f"it uses more than {_MOST_BYTES // 2**20} MiB of ndarrays that are no arguments"
        return _WRITES if node.writes and node.operands[0].root in self.copies else None

    def problem_at_the_end(self, results: list[Value]) -> str | None:
        """The same for a whole record with these results."""
        if any(value.is_written for value in self.copies):
            return _WRITES
        if any(value.root in self.copies for value in results):
            return "it returns the memory of an ndarray that is no argument. Return a copy"
        if any(self.copies[value].tobytes() != x.tobytes() for value, x in self._shared.items()):
            return "NumPy changes an ndarray of which it holds a view"
        return None


_WRITES = "it writes to an ndarray that is no argument, which NumPy may read unseen. Pass it as an argument"
