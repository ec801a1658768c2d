"""Which statements of a loop must come before which."""

from __future__ import annotations

import enum
import operator
from functools import cached_property
from itertools import repeat

from ...records import Value
from .loops import Place, Statement, Statements
from .windows import Index


class Source(enum.Enum):
    """Where an operand's base comes from."""

    FIXED = "before the loop, and it is the same in every iteration"
    LOCAL = "a statement of the same iteration"
    CARRIED = "this statement in the iteration before, and nothing writes to it"
    SETTLED = "anywhere, but nothing writes to it"
    UNKNOWN = "anywhere, so it may overlap anything"


class Access:
    """One operand of a statement, through all the iterations. Its base and window are those of the first."""

    def __init__(self, loop: Loop, statement: int, places: list[Place], writes: bool) -> None:
        self.statement, self.writes, (self.base, self.window) = statement, writes, places[0]
        self.step: Index = tuple(map(operator.sub, places[1][1].origin, self.window.origin))
        """What an iteration adds to the origin."""
        self.maker = loop.statements.makers.get(self.base, -1) - loop.start
        self.source = self._source(loop, places)

    def _source(self, loop: Loop, places: list[Place]) -> Source:
        bases, count = [base for base, _ in places], len(places)
        moves = zip(self.window.origin, self.step, strict=True)
        origins = zip(*[range(x, x + d * count, d) if d else repeat(x, count) for x, d in moves], strict=True)
        is_regular = not self.step or [window.origin for _, window in places] == [*origins]
        if is_regular and self.maker < 0 and bases.count(self.base) == count:
            return Source.UNKNOWN if self.writes and _overlaps_itself(self.base) else Source.FIXED
        is_own = all(x.memory is x for x in bases)
        if is_regular and is_own and 0 <= self.maker < self.statement and bases == loop.made(self.maker):
            return Source.LOCAL
        if any(x.memory is None or x.root.is_written for x in bases):
            return Source.UNKNOWN
        return Source.CARRIED if bases[1:] == loop.made(self.statement)[:-1] else Source.SETTLED

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        return self.window.bounds()


def _overlaps_itself(x: Value) -> bool:
    extent = x.dtype.itemsize
    for stride, length in sorted(zip(map(abs, x.strides), x.shape, strict=True)):
        if length > 1 and stride < extent:
            return True
        extent += stride * (length - 1)
    return False


def _distances(a: Access, b: Access, last: int) -> range:
    """Return by how many iterations `b` may be later than `a` where both touch one element of their base."""
    least, most = -last, last
    for (a_low, a_high), (b_low, b_high), p, q in zip(a.bounds, b.bounds, a.step, b.step, strict=True):
        low, high = a_low - b_high, a_high - b_low
        if p == q != 0:
            low, high = (low, high) if p > 0 else (high, low)
            least, most = max(least, -(-low // p)), min(most, high // p)
        elif low > (max(q, 0) - min(p, 0)) * last or high < (min(q, 0) - max(p, 0)) * last:
            return range(0)
    return range(least, most + 1)


class Loop:
    """Statements are numbered within the body."""

    def __init__(self, statements: Statements, start: int, period: int, count: int) -> None:
        self.statements, self.start, self.period, self.count = statements, start, period, count
        self.columns: list[list[Statement]] = [
            statements[start + k : start + period * count : period] for k in range(period)
        ]
        """Each statement in all its iterations."""
        self.accesses: list[list[Access]] = []
        self.conflicts: set[tuple[int, int]] = set()
        """Two statements that touch an element in this order, and one of them writes to it."""
        self.rewriting: set[int] = set()
        """The statements that write to an element in several iterations."""
        self.apart: set[tuple[Value, Value]] = set()
        """The inputs that are taken to have no memory in common."""

    def made(self, statement: int) -> list[Value | None]:
        return [next(iter(one.node.results), None) for one in self.columns[statement]]

    def analyse(self) -> bool:
        """Find the accesses and their conflicts. Return whether this is a loop after all."""
        if any(len({one.form for one in column}) > 1 for column in self.columns):
            return False
        for k, column in enumerate(self.columns):
            operands = zip(*[one.places for one in column], strict=True)
            writes = column[0].node.writes
            self.accesses.append([Access(self, k, [*x], writes and not i) for i, x in enumerate(operands)])
        everything = [access for accesses in self.accesses for access in accesses]
        for write in [access for access in everything if access.writes]:
            for other in everything:
                self._note(write, other, self._meetings(write, other))
        return True

    def _meetings(self, a: Access, b: Access) -> range:
        last, homes = self.count - 1, self.statements.homes
        if Source.UNKNOWN in (a.source, b.source):
            return range(-last, last + 1)
        if (
            a.source is not b.source
            or a.base.memory is not b.base.memory
            or 0 in a.window.shape + b.window.shape
        ):
            return range(0)
        if a.source is Source.LOCAL:
            return range(1)
        if a.base is b.base:
            return _distances(a, b, last)
        first, second = homes.get(a.base), homes.get(b.base)
        if first is None or second is None or first is second:
            return range(-last, last + 1)
        self.apart.add((first, second))
        return range(0)

    def _note(self, a: Access, b: Access, distances: range) -> None:
        if not distances:
            return
        i, j = a.statement, b.statement
        if a is b:
            self.rewriting.update([i] if distances[-1] > 0 else [])
            return
        if distances[-1] > 0 or (i < j and 0 in distances):
            self.conflicts.add((i, j))
        if distances[0] < 0 or (j < i and 0 in distances):
            self.conflicts.add((j, i))

    def hoistable(self, candidates: set[int]) -> set[int]:
        """Return the most statements that can each do all its iterations at once, before the others."""
        flows = {
            (access.maker, access.statement)
            for accesses in self.accesses
            for access in accesses
            if access.source is Source.LOCAL
        }
        hoisted = candidates - {later for earlier, later in self.conflicts if earlier >= later}
        edges = sorted(self.conflicts | flows)
        for earlier, later in edges:
            if earlier not in hoisted:
                hoisted.discard(later)
        return hoisted
