"""Which statements of a loop go into its batch, and whether that pays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...records import Node, Value, frozen
from . import kernels
from .dependences import Loop, Source
from .windows import whole

LARGEST = 1024
"""Elements that a statement makes in one iteration. Past that, the call is not what takes the time."""
_MOST = 2**15
"""Elements that it makes at once, so that a batch stays in the cache."""
_SCALAR, _ARRAY, _BATCH, _PER_ELEMENT = 1.0, 8.0, 24.0, 1 / 256
"""Rough times of a call, and what an element costs more in a batch."""
_LONGEST_RUNNING = 64
"""Elements. NumPy accumulates them one after the other."""


def _constants(node: Node) -> list[Any]:
    has_key = node.primitive.name in ("getitem", "setitem")
    return [x for x in node.args[2 * has_key :] if type(x) is not Value]


def _is_dense(x: Value) -> bool:
    """Return whether a copy can be given this layout, which is C's or Fortran's."""
    steps = [step for step, length in zip(x.strides, x.shape, strict=True) if length > 1]
    return steps in (sorted(steps), sorted(steps, reverse=True))


class Choice:
    """The hoisted statements are done first, each for many iterations at once. The others follow in order."""

    def __init__(self, loop: Loop, ops: Any) -> None:
        self.loop, self.ops = loop, ops
        self.body = [column[0].node for column in loop.columns]
        self.numbers: dict[int, Any] = {}
        """For a statement with a number that differs from iteration to iteration, the array of those."""
        self._may_raise = any(one.node.may_raise for column in loop.columns for one in column)
        self.hoisted = loop.hoistable({k for k in range(loop.period) if self._can_batch(k)})
        self.overwritten = {k for k in loop.rewriting if self._is_overwritten(k)}
        """The assignments of which only the last iteration's is ever seen."""
        self.batch_size = _MOST // max([self._size(k) for k in self.hoisted], default=1)
        """How many go into one batch."""

    def _size(self, k: int) -> int:
        results = self.body[k].results
        return results[0].size if results else math.prod(self.loop.accesses[k][0].window.shape)

    def _has_one_target(self, k: int) -> bool:
        target = self.loop.accesses[k][0]
        return target.source is Source.FIXED and not any(target.step)

    def _is_overwritten(self, k: int) -> bool:
        node = self.body[k]
        is_assignment = node.primitive.name == "setitem" and not self._may_raise
        is_unseen = not any(k in pair for pair in self.loop.conflicts)
        is_plain = is_assignment and self._is_basic(k) and self._has_one_target(k)
        return is_plain and is_unseen

    def _is_basic(self, k: int) -> bool:
        """Return whether a key selects just the statement's window."""
        parts = self.body[k].args[1]
        return all(part is None or part is ... or type(part) in (int, slice) for part in parts)

    def _can_batch(self, k: int) -> bool:
        node, accesses = self.body[k], self.loop.accesses[k]
        if node.is_several or (self._may_raise and (node.writes or node.may_raise)):
            return False
        if not 0 < self._size(k) <= LARGEST or any(0 in access.window.shape for access in accesses):
            return False
        if sum([type(x) is Value for x in node.args]) != len(accesses):
            return False
        if not (all(map(_is_dense, node.results)) and self._is_known(k) and self._is_uniform(k)):
            return False
        others = [access for access in accesses if access.source not in (Source.FIXED, Source.LOCAL)]
        if k in self.loop.rewriting:
            is_total = self._has_one_target(k) and kernels.can_run_on(node, node.args[0], self.ops)
            return is_total and not others
        return not others or (len(others) == 1 and self._is_running(k, accesses.index(others[0])))

    def _is_known(self, k: int) -> bool:
        node, name = self.body[k], self.body[k].primitive.name
        if name == "getitem":
            return self._is_basic(k)
        if name == "setitem":
            target, value = self.loop.accesses[k][0], node.args[2]
            if type(value) is not Value:
                return self._is_basic(k)
            fits = len(value.shape) <= len(target.window.shape)
            return self._is_basic(k) and fits and np.can_cast(value.dtype, target.base.dtype, "same_kind")
        if name in kernels.CREATIONS or name == "matmul" or kernels.is_short_reduction(node):
            return not (name in kernels.CREATIONS and node.operands)
        return bool(node.operands) and kernels.is_elementwise(node, self.ops)

    def _is_uniform(self, k: int) -> bool:
        """Return whether the iterations differ only in their arrays, and a number that can be one."""
        first, iterations = self.body[k], [one.node for one in self.loop.columns[k]]
        kinds, options = [*map(type, first.args)], frozen([*first.options.items()])
        for one in iterations:
            if one.kernel != first.kernel or [*map(type, one.args)] != kinds:
                return False
            if (one.options or first.options) and frozen([*one.options.items()]) != options:
                return False
        constants = _constants(first)
        if not constants or len({frozen(_constants(one)) for one in iterations}) == 1:
            return True
        dtype = first.operands[0].dtype if first.primitive.name in (*kernels.ARITHMETIC, "setitem") else None
        if dtype is None or (dtype.kind, type(constants[0])) not in (("f", float), ("i", int), ("u", int)):
            return False
        with np.errstate(all="ignore"):
            self.numbers[k] = np.array([_constants(one)[0] for one in iterations], dtype)
        return True

    def _is_running(self, k: int, place: int) -> bool:
        """As in `total = total + x[i]`."""
        node, access = self.body[k], self.loop.accesses[k][place]
        if access.source is not Source.CARRIED or any(access.step) or not node.primitive.arity:
            return False
        (result,) = node.results
        is_first = node.args[0] is access.base or node.primitive.name in ("add", "multiply")
        is_whole = access.base.shape == result.shape and access.window == whole(result.shape)
        is_short = result.size <= _LONGEST_RUNNING
        return is_first and is_whole and is_short and kernels.can_run_on(node, result, self.ops)

    def pays(self) -> bool:
        """Return whether the batches save more than they cost, with the rows that must be taken out again."""
        loop, rest = self.loop, {*range(self.loop.period)} - self.hoisted - self.overwritten
        read = {access.maker for k in rest for access in loop.accesses[k] if access.source is Source.LOCAL}
        saved = sum([_SCALAR if self._size(k) == 1 else _ARRAY for k in self.overwritten])
        for k in self.hoisted:
            node, size = self.body[k], self._size(k)
            is_scalar = size == 1 and not any(access.window.shape for access in loop.accesses[k])
            saved += (
                (_SCALAR if is_scalar else _ARRAY)
                - size * _PER_ELEMENT
                - _BATCH / min(loop.count, self.batch_size)
            )
            if node.results and (k in read or self._outlives_its_turn(k)):
                saved -= _ARRAY + size * _PER_ELEMENT if node.results[0].shape else _SCALAR
        return saved >= _SCALAR / 2

    def _outlives_its_turn(self, k: int) -> bool:
        loop = self.loop
        is_running = any(access.source is Source.CARRIED for access in loop.accesses[k])
        end = loop.start + loop.period + (k + 1) * is_running
        return loop.statements.last_uses.get(self.body[k].results[0], 0) >= end
