"""The entries of a table, while it is being made, and the places of their arrays.

Each array that owns memory, or that Python hands in, is an anchor with a number. A view is only an offset
from one. Until `arena.py` has placed the anchors, a reference has that number where a slot's belongs.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ...records import (
    ACTING,
    Errstate,
    Node,
    Record,
    Value,
    new_value,
)
from ..windows import Lengths, dense_strides, extent
from . import table as t
from .forms import Builder, Forms, Unsupported, View

ERRORS = {"divide": 1, "over": t.OVERFLOW, "under": 4, "invalid": 8}
_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLqQefdFD"))
_IN_THE_TABLE = (t.TABLE << t.SHIFT) + t.BIAS
Operand = tuple[int, Lengths, Lengths, Any]
"""A reference, with a shape, strides and a dtype."""


class Entries:
    """`hold` has Python hold a value, which a stretch then gets as an input."""

    def __init__(self, record: Record, hold: Callable[[Value], None]) -> None:
        self.forms, self.code, self._hold = Forms(), array("q"), hold
        self.anchors: list[Value] = [None, None]  # type: ignore[list-item]
        self.sizes = array("q", [0, 0])
        """The bytes of each anchor that is made here, or 0 for a scalar."""
        self.places: dict[Value, int] = {}
        self.views: dict[Value, Node] = {}
        """The nodes of the views that no entry makes, for Python to do when it needs one."""
        self.moving: dict[int, int] = {}
        """For the anchor of a view whose place is read at run time, that of its base."""
        self.movers: list[Value] = []
        """The views from such anchors."""
        self.made = array("q")
        self.loops: list[tuple[int, int]] = []
        self._inputs, self._settings = set(record.inputs), np.geterr()
        self._known: dict[Hashable, Any] = {}
        self.indices: dict[Value, Value] = {}
        """For each integer that is read for a key, the array that holds it."""
        self._arrays: set[Value] = set()
        """The 0-d results that are no scalars, for whose integers NumPy warns of no overflow."""
        self.brief: set[Value] = set()
        self._moves = {size: self.forms.add([t.MOVE, 2, size]) for size in (1, 2, 4, 8, 16)}

    def anchor(self, x: Value, size: int = 0) -> int:
        """Make a value an anchor, and return its reference."""
        place = self.places[x] = (len(self.anchors) << t.SHIFT) + t.BIAS
        self.anchors.append(x)
        self.sizes.append(size)
        return place

    def place(self, x: Value) -> int:
        """Return the reference of an operand."""
        place = self.places.get(x)
        if place is None:
            if x in self.indices:
                return self.place(self.indices[x])
            if x.dtype not in _DTYPES or 0 in x.shape:
                raise Unsupported
            self._hold(x)
            place = self.anchor(x)
        return place

    def _new(self, x: Value, size: int = 0) -> int:
        if x.shape and not size:
            size = self._once((x.shape, x.strides, x.dtype), dense_size, x)
        self.made.append(len(self.anchors))
        return self.anchor(x, size)

    def _operand(self, x: Value) -> Operand:
        return self.place(x), x.shape, x.strides, x.dtype

    def _once(self, key: Hashable, make: Callable[..., Any], *args: Any) -> Any:
        if (found := self._known.get(key, self)) is self:
            try:
                found = self._known[key] = make(*args)
            except Unsupported:
                found = self._known[key] = Unsupported
        if found is Unsupported:
            raise Unsupported
        return found

    def _errors(self, errstate: Errstate) -> int:
        settings = self._settings | dict(errstate)
        if any(how in ACTING for how in settings.values()):
            raise Unsupported
        return sum([bit for name, bit in ERRORS.items() if settings[name] == "warn"])

    def _constant(self, x: Any, dtype: Any) -> int:
        key = (dtype, x) if x and x == x else (dtype, repr(x))
        place: int = self._once(key, self.forms.constant, x, dtype)
        return _IN_THE_TABLE + place

    def _overlaps(self, target: Operand, written: Value, source: Operand, read: Value) -> bool:
        """Return whether two arrays may share memory. The record's inputs are known not to."""
        if target[0] >> t.SHIFT != source[0] >> t.SHIFT:
            a, b = written.root, read.root
            return a is b or (a.is_shared and b.is_shared and not (a in self._inputs and b in self._inputs))
        (low, high), (start, stop) = (extent(x[1], x[2], x[3].itemsize) for x in (target, source))
        return target[0] + low < source[0] + stop and source[0] + start < target[0] + high

    def undo(self, size: int, made: int, nodes: Sequence[Node]) -> None:
        """Take back some nodes, from where the code and the list of new anchors had these lengths."""
        del self.code[size:]
        self.forget([self.anchors[number] for number in self.made[made:]])
        self.forget([y for one in nodes for y in one.values()])
        del self.made[made:]

    def forget(self, values: list[Value]) -> None:
        """Drop what is known of some values."""
        for known in (self.places, self.views, self.indices):
            for x in known.keys() & values:
                del known[x]

    def _emit(
        self, key: Hashable, node: Node, operands: Sequence[Operand], build: Callable[..., object]
    ) -> None:
        """Add an entry. Its form is made, if that is new, by `build(builder, *views)`."""

        def make() -> int:
            if any(0 in x[1] for x in operands):
                raise Unsupported
            errors, names, b = self._errors(node.errstate), list[str](), Builder(self.forms)
            build(b, *[View(i, 0, *x[1:]) for i, x in enumerate(operands)])
            steps, work = (
                b.steps(names, False),
                sum([math.prod((*one.shape, *one.core[0])) for one in b.calls]),
            )
            form = self.forms.add([t.STEPS, len(operands), 0, errors, 1, 0, work, 0, steps, steps])
            self.forms.names[form] = names
            return form

        self.code.append(self._once((key, node.errstate, *[x[1:] for x in operands]), make))
        self.code.extend([x[0] for x in operands])

    def _apart(self, target: Operand, written: Value, source: Operand, read: Value, node: Node) -> Operand:
        """Return a source from which each element of a target can be written: a copy, if they overlap."""
        if (
            source == target
            or source[0] >> t.SHIFT == t.TABLE
            or not self._overlaps(target, written, source, read)
        ):
            return source
        return self._copied(source, node)

    def _copied(self, source: Operand, node: Node) -> Operand:
        copy = new_value(source[1], source[3], dense_strides(source[1], source[3].itemsize, source[2]))
        self._assign(operand := (self._new(copy), copy.shape, copy.strides, copy.dtype), node, source)
        return operand

    def _assign(self, target: Operand, node: Node, source: Any) -> None:
        if type(source) is Value:
            source = self._operand(source)
        elif type(source) is not tuple:
            source = self._constant(source, target[3]), (), (), target[3]
        if not (target[1] or source[1]) and source[3] == target[3]:
            self.code.extend((self._moves[target[3].itemsize], source[0], target[0]))
        else:
            self._emit("assign", node, (target, source), Builder.assign)


def dense_size(x: Value) -> int:
    """Return the bytes of a new array, which must have no gaps, or 0 for a scalar."""
    if not x.shape:
        return 0
    wanted = dense_strides(x.shape, x.dtype.itemsize, x.strides)
    is_same = all(n == 1 or a == b for n, a, b in zip(x.shape, x.strides, wanted, strict=True))
    if x.shape == (0,):
        return 1
    if not is_same or x.dtype not in _DTYPES or 0 in x.shape:
        raise Unsupported
    return x.size * x.dtype.itemsize  # type: ignore[no-any-return]
