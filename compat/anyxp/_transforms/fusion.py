"""Finding the runs of a record: the operations that an engine can do as one."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._backends.engines import Engine, Operation, Run, Value
from .._rules.shapes import many_axes
from .passes import written_memory

_ACROSS_ROWS = ("all", "any", "count_nonzero", "max", "mean", "min", "sum")
_WITHIN_ROWS = (*_ACROSS_ROWS, "prod", "std", "var", "vector_norm")
_LONGEST_ROW = 2**18
"""Elements. A block holds whole rows."""


def _common(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    count = next((i for i, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    return tuple(first[: len(second) if count is None else count])


class _Open:
    """The run that is being gathered."""

    def __init__(self, first: Operation, engine: Engine, shape: tuple[int, ...]) -> None:
        self.run, self.ctx, self.engine, self.shape = Run(shape), first.ctx, engine, shape
        self.inside: set[Value] = set()
        self.errors = first.errors

    def joins(self, operation: Operation, guarded: set[Value | None]) -> bool:
        """Add an operation, if its parts along the leading axes depend only on those of the run's values."""
        engine, run = self.engine, self.run
        if operation.errors != self.errors or operation.ctx is not self.ctx:
            return False
        if len(run.operations) >= engine.longest_run:
            return False
        if not (engine.takes_all or operation.operands) or not engine.takes(operation):
            return False
        if not engine.takes_all:
            lead, is_end = self._lead(operation, guarded)
            if not lead or (lead != self.shape and not engine.works_by_rows):
                return False
            largest = max(
                math.prod(self.shape), *[x.size for x in operation.results or operation.operands[-1:]]
            )
            if largest > _LONGEST_ROW * math.prod(lead):
                return False
            run.lead, run.end = lead, operation if is_end else None
        run.operations.append(operation)
        self.inside.update(operation.results)
        return True

    def _lead(self, operation: Operation, guarded: set[Value | None]) -> tuple[tuple[int, ...], bool]:
        """Return the leading lengths with this operation in the run, or none, and whether it would end it."""
        name, lead, first = operation.row.name, self.run.lead, operation.operands[0]
        inside = [x for x in operation.operands if x in self.inside]
        if operation.is_pointwise:
            shape = tuple((first if operation.writes else operation.results[0]).shape)
            if not (inside or shape == self.shape) or any(len(x.shape) != len(shape) for x in inside):
                return (), False
            if not self.engine.works_by_rows:
                return shape if shape == self.shape else (), False
            is_end = operation.writes and first not in self.inside
            if is_end and not (inside and inside[0].shape == shape):
                return (), False
            return _common(lead, shape), is_end
        if not self.engine.works_by_rows:
            return (), False
        if name == "setitem":
            is_ours = inside == [operation.args[2]]
            return lead if is_ours and _region(first, operation.args[1]) == inside[0].shape else (), True
        if name in _WITHIN_ROWS and (inside or first.shape == self.shape):
            return self._reducing(operation, bool(inside))
        if name == "roll" and operation.shifts and first.is_in_row_order:
            return lead[: min(operation.shifts)] if inside else lead * (first.shape == self.shape), False
        if name == "matmul" and inside == [first] and _is_by_rows(first, operation.operands[1]):
            return lead[:1], False
        if inside and first.memory not in guarded and _adds_axes_behind(operation):
            return _common(lead[:1], operation.results[0].shape), False
        return (), False

    def _reducing(self, operation: Operation, is_inside: bool) -> tuple[tuple[int, ...], bool]:
        name, x, axis = operation.row.name, operation.operands[0], operation.options.get("axis")
        axes = () if axis is None else many_axes(axis, len(x.shape))
        if axis is not None and not (axes and x.is_in_row_order):
            return (), False
        if axes and min(axes) > 0:
            return self.run.lead[: min(axes)], False
        if not is_inside or name not in _ACROSS_ROWS or (name == "mean" and x.dtype.kind != "f"):
            return (), False
        return self.run.lead[: 1 if axes else None], True


def _is_by_rows(matrix: Value, vector: Value) -> bool:
    """Return whether a product is a weighted sum of each row."""
    return (len(matrix.shape), len(vector.shape)) == (2, 1) and matrix.strides[0] > matrix.strides[1] > 0


def _region(x: Value, key: Any) -> tuple[int, ...]:
    return np.empty(x.shape, [])[key].shape  # type: ignore[no-any-return]


def _adds_axes_behind(operation: Operation) -> bool:
    """As `means[:, None]` does."""
    if operation.row.name == "expand_dims":
        return type(axis := operation.options.get("axis", operation.args[-1])) is int and axis > 0
    key = operation.args[-1] if operation.row.name == "getitem" else None
    if type(key) is not tuple or not key or key[0] is None:
        return False
    return all(part is None or part is ... or part == slice(None) for part in key)


def find_runs(
    operations: list[Operation], results: Collection[Value], engine_of: Callable[[Any], Engine]
) -> list[Operation | Run]:
    """Gather operations into runs. One that neither joins a run nor depends on it goes before it."""
    guarded = written_memory(operations) | {value.memory for value in results}
    steps = _gathered(operations, guarded, engine_of)
    _connect(steps, results)
    return steps


def _gathered(
    operations: list[Operation], guarded: set[Value | None], engine_of: Callable[[Any], Engine]
) -> list[Operation | Run]:
    steps: list[Operation | Run] = []
    current: _Open | None = None
    smaller: list[Operation] = []  # what goes before the open run, from the first that starts a run itself

    def close(run: Run) -> None:
        if smaller:
            steps.extend(_gathered(smaller, guarded, engine_of))
            smaller.clear()
        steps.append(run)

    for operation in operations:
        if current is None or not current.joins(operation, guarded):
            new = _started(operation, engine_of(operation.ctx), guarded)
            if current is not None:
                is_apart = not operation.writes and current.inside.isdisjoint(operation.operands)
                if is_apart and (_broadcasts(new.shape, current.shape) if new else smaller):
                    smaller.append(operation)
                    continue
                if new or not is_apart:
                    close(current.run)
                    current = None
            current = new or current
            if new is None:
                steps.append(operation)
        if current is not None and current.run.end is not None:
            close(current.run)
            current = None
    if current is not None:
        close(current.run)
    return steps


def _broadcasts(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    pairs = zip(reversed(small), reversed(large), strict=False)
    return math.prod(small) < math.prod(large) and all(a in (1, b) for a, b in pairs)


def _started(operation: Operation, engine: Engine, guarded: set[Value | None]) -> _Open | None:
    if operation.writes or not operation.results:
        return None
    is_reduction = operation.row.name in _WITHIN_ROWS
    whole = operation.operands[0] if is_reduction else operation.results[0]
    if whole.size < engine.least_size:
        return None
    new = _Open(operation, engine, tuple(whole.shape))
    return new if new.joins(operation, guarded) else None


def _connect(steps: list[Operation | Run], results: Collection[Value]) -> None:
    """Give each run its inputs and outputs."""
    needed = set(results)
    for step in reversed(steps):
        if isinstance(step, Run):
            inside = set(step.values())
            step.outputs = [value for value in step.values() if value in needed]
            step.inputs = [
                *dict.fromkeys(x for one in step.operations for x in one.operands if x not in inside)
            ]
        needed.update(step.inputs if isinstance(step, Run) else step.operands)
