"""Where the anchors lie: in a slot if Python or another stretch sees them, and else in an arena."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...base import Native
from ...records import Value
from . import table as t
from .lowering import Lowering

_SCALAR, _SMALL, _RING = 16, 256, 64
"""The bytes of a scalar and of a small array, and how many places those of each kind share."""
_PIECE = 2**17
"""Words of code that are looked at together."""


class Arena:
    """`spans` has the words of each stretch, and its part of the new anchors. Python takes `held`."""

    def __init__(
        self, lowering: Lowering, code: Native, spans: list[tuple[int, int, range]], held: list[int]
    ) -> None:
        self._lowering, self._code, count = lowering, code, len(lowering.anchors)
        self._owners, self._is_kept = np.full(count, -1, np.int32), np.zeros(count, bool)
        """For each anchor, where the stretch that makes it begins, and whether another sees it."""
        self._first, self._last = np.full(count, len(code), np.int32), np.zeros(count, np.int32)
        self._places, self._is_kept[held] = np.zeros(count, np.int64), True
        for start, _, made in spans:
            self._owners[np.frombuffer(lowering.made, np.int64)[made.start : made.stop]] = start
        for start, stop, _ in spans:
            for _, numbers in self._references(start, stop):
                self._is_kept[numbers[self._owners[numbers] != start]] = True

    def _references(self, start: int, stop: int) -> Iterator[tuple[Native, Native]]:
        """Yield where some code refers to anchors, and their numbers, piece by piece."""
        for begin in range(start, stop, _PIECE):
            piece = self._code[begin : min(begin + _PIECE, stop)]
            at = np.flatnonzero(piece >= t.FIRST_SLOT << t.SHIFT)
            yield at + begin, piece[at] >> t.SHIFT

    def settle(self, start: int, stop: int) -> tuple[list[Value], list[Value], int, int]:
        """Make a stretch's references final. Return its inputs, outputs, slots, and the arena's bytes."""
        lowering, places = self._lowering, self._places
        used = self._note_lifetimes(start, stop)
        is_ours, is_kept = self._owners[used] == start, self._is_kept[used]
        moving = [n for n in used[~is_ours].tolist() if n in lowering.moving]
        inputs = [n for n in used[~is_ours].tolist() if n not in lowering.moving]
        outputs = used[is_ours & is_kept].tolist()
        slots = [*inputs, *outputs, *moving]
        places[slots] = np.arange(t.FIRST_SLOT, t.FIRST_SLOT + len(slots)) << t.SHIFT
        for number in reversed(moving):
            base = lowering.moving[number]
            self._last[base] = max(self._last[base], self._last[number])
        size = self._allocate(used[is_ours & ~is_kept])
        for at, numbers in self._references(start, stop):
            self._code[at] += places[numbers] - (numbers << t.SHIFT)
        given, made = ([lowering.anchors[n] for n in part] for part in (inputs, outputs))
        return given, made, -(-(t.FIRST_SLOT + len(slots)) // 8) * 8, size

    def _note_lifetimes(self, start: int, stop: int) -> Native:
        """Return the anchors of a stretch. Each lives from its entry's head, so an entry's lie apart."""
        heads, found = np.flatnonzero(self._code[start:stop] < t.BIAS) + start, []
        loops = [loop for loop in self._lowering.loops if start <= loop[0] < stop]
        for at, numbers in self._references(start, stop):
            np.minimum.at(self._first, numbers, heads[np.searchsorted(heads, at) - 1].astype(np.int32))
            for begin, end in loops:
                at = np.where((begin <= at) & (at < end), end, at)
            np.maximum.at(self._last, numbers, at.astype(np.int32))
            found.append(_distinct(numbers.astype(np.int32)))
        return _distinct(np.concatenate(found))

    def _allocate(self, numbers: Native) -> int:
        sizes, places = np.frombuffer(self._lowering.sizes, np.int64)[numbers], self._places
        lasting, size = self._in_a_ring(numbers[sizes == 0], 0, _SCALAR)
        places[lasting] = size + _SCALAR * np.arange(len(lasting))
        size += -(-_SCALAR * len(lasting) // 64) * 64
        lasting, size = self._in_a_ring(numbers[(sizes > 0) & (sizes <= _SMALL)], size, _rounded(_SMALL))
        arrays = np.concatenate([lasting, numbers[sizes > _SMALL]])
        times = np.concatenate([self._last[arrays], self._first[arrays]])
        free: dict[int, list[int]] = defaultdict(list)
        for number in np.concatenate([-arrays, arrays])[np.argsort(times, kind="stable")].tolist():
            need = _rounded(self._lowering.sizes[abs(number)])
            if number < 0:
                free[need].append(int(places[-number]))
            elif free[need]:
                places[number] = free[need].pop()
            else:
                places[number], size = size, size + need
        return size

    def _in_a_ring(self, numbers: Native, start: int, size: int) -> tuple[Native, int]:
        """Let anchors take turns in a few places. Return those that outlast a turn, and the ring's end."""
        numbers, outlasts = (
            numbers[np.argsort(self._first[numbers], kind="stable")],
            np.zeros(len(numbers), bool),
        )
        outlasts[:-_RING] = self._last[numbers[:-_RING]] >= self._first[numbers[_RING:]]
        self._places[numbers] = start + size * (np.arange(len(numbers)) % _RING)
        return numbers[outlasts], start + -(-size * min(len(numbers), _RING) // 64) * 64


def _distinct(numbers: Native) -> Native:
    """A sort is quicker here than the hash table of `np.unique`."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


@functools.lru_cache(256)
def _rounded(size: int) -> int:
    """Arrays of nearly one size take each other's place. NumPy would take close neighbours for an overlap."""
    step = max(64, 1 << max(size.bit_length() - 3, 0))
    return -(-size // step) * step + 64
