"""`nditer`, whose items must be views of an array that it writes to.

NumPy's own iterator goes over the positions of such an array, and each position becomes a view on the device.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ._array import DeviceArray
from ._host import shared
from ._memory import strides

_ONE_BY_ONE = frozenset("multi_index c_index f_index refs_ok zerosize_ok reduce_ok ranged".split())


class _IsAlsoNumpys(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return type(instance) in (cls, np.nditer)


def _is_written(op_flags: Any, number: int) -> bool:
    flags = op_flags[number] if op_flags and not isinstance(op_flags[0], str) else op_flags or ()
    return "readwrite" in flags or "writeonly" in flags


def _positions(x: Any) -> Any:
    """Return each element's flat index, laid out as the array is, so that both are visited in one order."""
    steps = strides(x)
    axes = sorted(range(x.ndim), key=lambda axis: -abs(steps[axis]))
    positions: Any = np.empty([x.shape[axis] for axis in axes], np.intp).transpose(np.argsort(axes))
    positions = positions[(*[slice(None, None, -1 if step < 0 else 1) for step in steps], ...)]
    positions[...] = np.arange(x.size).reshape(x.shape)
    return positions


class nditer(metaclass=_IsAlsoNumpys):
    """NumPy's `nditer`."""

    _inner: Any
    _written: dict[int, Any]

    def __new__(cls, op: Any, flags: Any = None, op_flags: Any = None, *args: Any, **options: Any) -> Any:
        operands = list(op) if isinstance(op, (list, tuple)) else [op]
        written = {
            i: x
            for i, x in enumerate(operands)
            if isinstance(x, DeviceArray) and _is_written(op_flags, i) and shared(x) is None
        }
        casts = (args[0] if args else options.get("op_dtypes")) is not None
        if not written or casts or not _ONE_BY_ONE.issuperset(flags or ()):
            return np.nditer(op, flags, op_flags, *args, **options)  # for which a copy is read-only
        self = super().__new__(cls)
        operands = [_positions(x) if i in written else x for i, x in enumerate(operands)]
        vars(self).update(_inner=np.nditer(operands, flags, op_flags, *args, **options), _written=written)
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._inner, name, value)

    def __len__(self) -> int:
        return len(self._inner)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        if isinstance(number, range):
            return tuple([self[i] for i in number])
        item, x = self._inner[number], self._written.get(number)
        return item if x is None else x[(*np.unravel_index(int(item), x.shape), ...)]

    def __setitem__(self, number: int, value: Any) -> None:
        self[number][...] = value

    @property
    def value(self) -> Any:
        """The present item of each operand."""
        return self[0] if len(self) == 1 else self[:]

    @property
    def operands(self) -> tuple[Any, ...]:
        """The arrays that are iterated over."""
        return tuple([self._written.get(i, x) for i, x in enumerate(self._inner.operands)])

    @property
    def dtypes(self) -> tuple[Any, ...]:
        """The dtype of each operand."""
        return tuple([x.dtype for x in self.operands])

    def __iter__(self) -> nditer:
        return self

    def __next__(self) -> Any:
        next(self._inner)
        return self.value

    def __enter__(self) -> nditer:
        return self

    def __exit__(self, *_: object) -> None:
        self._inner.close()
