"""Finding the loops in a record: stretches that repeat, with each index moving by the same step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...records import Node, Value
from .windows import Window, whole, window_of

FEWEST_ITERATIONS = 6
_LONGEST_BODY = 256
"""Statements."""

Place = tuple[Value, Window]
"""An array that is no known view, and a part of it."""


class Statement(NamedTuple):
    """An operation that reads or writes elements, as a view does not."""

    node: Node
    at: int
    """Its place among all the operations."""
    places: list[Place]
    """Those of its operands. A key is counted in."""
    form: int
    """It is the same for statements that differ only in their bases, origins and constants."""


class Statements(list[Statement]):
    """A record without its views."""

    def __init__(self, nodes: list[Node], inputs: Sequence[Value], results: Sequence[Value]) -> None:
        self.makers = {x: -1 - i for i, x in enumerate(inputs)}
        """The number of the statement that makes each base."""
        self.homes = {x: x for x in inputs}
        """The input that a base is, or that alone it may be a view of."""
        self.last_uses: dict[Value, int] = {}
        self._marks: list[int] = []
        views: dict[Value, Place] = {}
        forms: dict[Any, int] = {}
        for at, node in enumerate(nodes):
            places = [views.get(x) or (x, whole(x.shape)) for x in node.operands]
            if (window := window_of(node)) is not None:
                places[0] = places[0][0], window.within(places[0][1])
                if not node.writes and node.results[0].root is not node.results[0]:
                    views[node.results[0]] = places[0]
                    continue
            parts = [(len(base.shape), base.dtype, w.axes, w.shape) for base, w in places]
            form = node.primitive.name, node.writes, window is None, node.errstate, *parts
            self._add(Statement(node, at, places, forms.setdefault(form, len(forms))), hash(form))
        self.last_uses.update({views[x][0] if x in views else x: len(self) for x in results})

    def _add(self, statement: Statement, mark: int) -> None:
        """A mark is linear in the indices, so those of a loop's iterations lie at equal distances."""
        number, node = len(self), statement.node
        for base, window in statement.places:
            self.last_uses[base] = number
            for index in (self.makers.get(base, -1), *window.origin):
                mark = mark * 1_000_003 + index
        for x in node.results:
            self.makers[x] = number
            if x.root is not x and len(statement.places) == 1 and node.primitive.name != "foreign":
                self.homes.update({x: home} if (home := self.homes.get(statement.places[0][0])) else {})
        self.append(statement)
        self._marks.append(mark % 2**64)

    def loops(self) -> Iterator[tuple[int, int, int]]:
        """Yield the start, stop and period of what seem to be loops. Those that repeat most come first."""
        marks = np.array(self._marks, np.uint64)
        found: dict[tuple[int, int], int] = {}
        for period in range(1, min(_LONGEST_BODY, len(self) // FEWEST_ITERATIONS) + 1):
            steps = marks[period:] - marks[:-period]
            edges = np.flatnonzero(np.diff(steps[period:] == steps[:-period], prepend=False, append=False))
            spans = edges.reshape(-1, 2) + np.array([0, 2 * period])
            for start, stop in spans[spans[:, 1] - spans[:, 0] >= FEWEST_ITERATIONS * period].tolist():
                found.setdefault((start, stop), period)
        for (start, stop), period in sorted(found.items(), key=lambda x: (x[0][0] - x[0][1]) // x[1]):
            yield start + self._first_of_body(start, stop, period), stop, period

    def _first_of_body(self, start: int, stop: int, period: int) -> int:
        """Return where to cut a loop into iterations, so that the fewest values pass from one to the next."""
        crossings = [0] * period
        for number in range(stop - period, stop):
            for base, _ in self[number].places:
                if (maker := self.makers.get(base, -1)) >= number - period:
                    for cut in range(maker + 1, number + 1):
                        crossings[(cut - start) % period] += 1
        return crossings.index(min(crossings))
