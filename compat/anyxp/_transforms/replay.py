"""A record made ready to run: calls that take their operands from registers, which are reused."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._backends.engines import Engine, Operation, Run, Value, called, frozen
from .._core.context import Context
from .._rules.declaring import Kernel
from . import passes
from .fusion import find_runs

_LARGE = 2048
"""Elements of an array that is freed at once, and not when its register is next needed."""
_DEEPEST_NEST = 3
_CONTRACTED = ["multiply", "sum"], lambda: "as a matrix product"


class Program:
    """It takes the arrays of `inputs`, and returns those of `results`."""

    def __init__(
        self,
        operations: list[Operation],
        inputs: Sequence[Value],
        results: Sequence[Value],
        may_batch: bool = False,
    ) -> None:
        self.recorded = len(operations)
        self.contexts: list[Context] = [*dict.fromkeys([operation.ctx for operation in operations])]
        self._engine = functools.cache(lambda ctx: ctx.engine())
        operations = passes.forward_elements(passes.drop_self_assignments(operations), results)
        operations = passes.expand(operations, self._engine)
        self._notes: list[tuple[list[str], Callable[[], str]]] = []
        """The names of operations that are done as one, and how that is done by now."""
        self.conditions: list[Callable[[Sequence[Any]], bool]] = []
        """What the caller must check of the inputs, if it has allowed batches."""
        if may_batch and len(self.contexts) == 1:
            operations = self._batched(operations, inputs, results)
        operations = passes.drop_dead_code(passes.merge_repeats(operations, results), results)
        operations = passes.fold_constants(operations, results)
        operations = passes.contract_products(operations, results, self._engine)
        steps = find_runs(operations, results, self._engine)
        self.kept = len(operations)
        self._notes += [_CONTRACTED for step in operations if step.row is passes.CONTRACTION]

        self._places = {value: place for place, value in enumerate(inputs)}
        self._nowhere, self._variables = len(inputs), [*range(len(inputs) + 1)]
        self._registers: list[Any] = [None] * len(self._variables)
        """The constants, with None in the places of the variables."""
        self._known: dict[Any, int] = {}
        self._parts: dict[Any, Any] = {}
        self._sections: list[tuple[Any, list[Any]]] = []
        """The calls, in stretches that have the same settings of `errstate`."""
        self._written = passes.written_memory(operations)
        self._viewed = {x.root for operation in operations for x in operation.results if x.root is not x}
        self._lay_out(steps, {*inputs, *results})
        self._results = [self._place(value) for value in results]
        self._idle: list[list[Any]] = []
        """Lists of registers that no call is using, with their constants in place."""
        del self._places, self._known, self._parts, self._written, self._viewed

    def __call__(self, *inputs: Any) -> list[Any]:
        try:
            r = self._idle.pop()
        except IndexError:
            r = self._registers.copy()
        r[: self._nowhere] = inputs
        try:
            for errors, code in self._sections:
                if errors:
                    with np.errstate(**errors):
                        _run(code, r)
                else:
                    _run(code, r)
        except Exception as error:
            self.contexts[-1].reraise(error)
        results = [r[place] for place in self._results] if self._results else []
        for place in self._variables:
            r[place] = None
        self._idle.append(r)
        return results

    def _batched(
        self, operations: list[Operation], inputs: Sequence[Value], results: Sequence[Value]
    ) -> list[Operation]:
        """The batches of a loop may be the body of another."""
        for _ in range(_DEEPEST_NEST):
            found = self._engine(self.contexts[0]).batched(operations, inputs, results)
            if found is None:
                break
            operations = passes.drop_dead_code(found.operations, results)
            self.conditions.append(found.holds)
            self._notes += [(names, lambda: "batched over a loop's turns") for names in found.loops]
        return operations

    @property
    def runs(self) -> Counter[str]:
        """A line for each group of operations that is done as one, and how often it occurs."""
        return Counter(
            f"{len(names)} {how()}: {', '.join(names[:12])}{', ...' * (len(names) > 12)}"
            for names, how in self._notes
        )

    def _place(self, x: Any) -> int:
        if type(x) is Value:
            if x.constant is None:
                return self._places[x]
            x = x.constant
        key = type(x), id(x) if hasattr(x, "ndim") or callable(x) else frozen(x)
        place = self._known.get(key)
        if place is None:
            place = self._known[key] = len(self._registers)
            self._registers.append(self._nearby(x))
        return place

    def _nearby(self, x: Any) -> Any:
        """Return a key that is made anew. Those of a long record lie far apart, and so miss the cache."""
        if type(x) is tuple:
            return tuple([self._nearby(part) for part in x])
        if type(x) is slice:
            return self._parts.setdefault(frozen(x), slice(x.start, x.stop, x.step))
        return self._parts.setdefault(x, x + 0) if type(x) is int else x

    def _lay_out(self, steps: list[Operation | Run], lasting: set[Value]) -> None:
        last = {x: step for step in steps for x in (step.inputs if isinstance(step, Run) else step.operands)}
        free: list[int] = []
        code: list[Any] = []
        errors = None
        lines: dict[Any, Any] = {}  # a loop repeats them, and runs faster if they stay in the cache
        for step in steps:
            operands, results = (
                (step.inputs, step.outputs) if isinstance(step, Run) else (step.operands, step.results)
            )
            dying = [
                x
                for x in dict.fromkeys(operands)
                if last[x] is step and x not in lasting and x.constant is None
            ]
            function, places = self._call(step, dying)
            settings = (step.operations[0] if isinstance(step, Run) else step).errors
            if settings != errors:
                errors, code = settings, []
                self._sections.append((dict(settings), code))
            freed = [self._places[x] for x in dying]
            large = [self._places[x] for x in dying if x.root.size >= _LARGE and x.root not in lasting]
            free += freed
            for x in results:
                if not free:
                    free.append(len(self._registers))
                    self._variables += free
                    self._registers.append(None)
                self._places[x] = free.pop()
            outs = [self._places[x] for x in results]
            if isinstance(step, Run) or step.is_several:
                function, out = functools.partial(_into, function, outs), self._nowhere
            else:
                out = outs[0] if outs else self._nowhere
            code.append(lines.setdefault((function, *places, out), self._line(function, places, out)))
            for place in [*large, *[self._nowhere] * (not results and bool(large))]:
                if place not in outs:
                    code.append(self._line(_nothing, [], place))

    def _line(self, kernel: Kernel, places: list[int], out: int) -> tuple[Any, ...]:
        a, b, c = [*places, None, None, None][:3]
        if b is None:
            return kernel, a, b, 0, out
        if kernel in (operator.getitem, operator.setitem) and self._registers[b] is not None:
            return None, a, self._registers[b], c, out
        return kernel, a, b, c, out

    def _call(self, step: Operation | Run, dying: list[Value]) -> tuple[Kernel, list[int]]:
        """Return a kernel, and the registers that it takes. With none, it takes the list of them all."""
        engine: Engine = self._engine((step.operations[0] if isinstance(step, Run) else step).ctx)
        if isinstance(step, Run):
            fused, places = engine.fused(step), [self._place(x) for x in step.inputs]
            self._notes.append(
                ([one.row.name for one in step.operations], functools.partial(engine.how, fused))
            )
            boxes = step.operations[0].ctx.box if any(map(self._needs_memory, step.outputs)) else None
            return lambda r: map(boxes or _same, fused(*[r[i] for i in places])), []
        step.kernel, step.args = engine.quick(step, self._spare_operand(step, dying))
        if any(map(self._needs_memory, step.results)):
            step.kernel = functools.partial(_boxed, step.kernel, step.ctx.box, step.is_several)
        if not step.is_several and 0 < len(step.args) <= 3 and _are_direct(step):
            kernel = functools.partial(step.kernel, **step.options) if step.options else step.kernel
            return kernel, [self._place(x) for x in step.args]
        found = {x: self._place(x) for x in step.operands}
        return lambda r: called(step, lambda x: r[found[x]]), []

    def _needs_memory(self, value: Value) -> bool:
        """A kernel may give a library's scalar, which cannot be written to."""
        return not value.shape and value.memory in self._written and value.root.is_written

    def _spare_operand(self, step: Operation, dying: list[Value]) -> Value | None:
        """Return an operand that is not used again, has no view, and is just like the result."""
        if step.row.arity and len(step.results) == 1:
            (y,) = step.results
            for x in dying:
                is_alike = x.shape == y.shape and x.dtype == y.dtype and x.strides == y.strides
                if is_alike and x.memory is x and x not in self._viewed and x.size > 1:
                    return x
        return None


def _run(code: list[Any], r: list[Any]) -> None:
    """A line's form shows in what is None, which is the quickest of tests. Without a kernel, `b` is a key."""
    for kernel, a, b, c, out in code:
        if kernel is None:
            if c is None:
                r[out] = r[a][b]
            else:
                r[a][b] = r[c]
        elif c is None:
            r[out] = kernel(r[a], r[b])
        elif b is not None:
            r[out] = kernel(r[a], r[b], r[c])
        elif a is not None:
            r[out] = kernel(r[a])
        else:
            r[out] = kernel(r)


def _nothing(r: list[Any]) -> None:
    """Its result empties a register."""


def _are_direct(step: Operation) -> bool:
    """Return whether each operand is an argument, and none is within one."""
    direct = [x for x in step.args if type(x) is Value]
    return len(direct) >= len(step.operands)


def _same(x: Any) -> Any:
    return x


def _boxed(kernel: Kernel, box: Kernel, is_several: bool, *args: Any, **options: Any) -> Any:
    result = kernel(*args, **options)
    return [box(part) for part in result] if is_several else box(result)


def _into(function: Kernel, places: list[int], r: list[Any]) -> None:
    for place, result in zip(places, function(r), strict=True):
        r[place] = result
