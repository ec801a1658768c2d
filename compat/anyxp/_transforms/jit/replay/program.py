"""A record that can be called: by the engines of its devices, and by a compiling one once that pays."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from anyxp_devices import fork_safe_lock

from ...._backends.engines import CompileError, Engine
from ...._backends.records import Record
from ...._rules.declaring import Handle
from ..engines import Engines
from ..recording.packing import Packed
from .registers import Executable

_preparing = fork_safe_lock()


class Failed(Exception):
    """A replay cannot be made, or has raised, and has left all as it was. The function is to be called."""


class Program:
    """Nothing is prepared before the first call. `seconds` have gone into the recording."""

    def __init__(self, record: Record, seconds: float = 0.0, packed: Packed | None = None) -> None:
        contexts, self._seconds, self._packed = {node.ctx for node in record.nodes}, seconds, packed
        self.recorded = packed.count if packed else len(record.nodes)
        self._record: Record | None = record
        self._ctx = contexts.pop() if len(contexts) == 1 else None
        self._engine = self._ctx and self._ctx.backend.engine()
        """While it may yet have a successor."""
        self._first: Executable | None = None
        self._compiled: Executable | None = None
        self._fits: Callable[[Sequence[Handle]], bool] | None = None
        self.problem = ""
        """Why it is not compiled, if it might have been."""

    def run(self, inputs: Sequence[Handle]) -> Sequence[Handle]:
        """Take the arrays of the record's inputs, and return those of its results."""
        if self._engine is not None:
            self._look_for_a_successor(self._seconds)
        if self._compiled is not None and (self._fits is None or self._fits(inputs)):
            return self._compiled.run(inputs)
        if self._engine is None:
            return (self._first or self._prepared()).run(inputs)
        started = time.perf_counter()
        results = (self._first or self._prepared()).run(inputs)
        self._seconds = time.perf_counter() - started
        return results

    def at_its_best(self) -> Executable:
        """Return what will run in the end, whether or not it pays yet."""
        self._look_for_a_successor(math.inf)
        return self._compiled or self._first or self._prepared()

    def _prepared(self) -> Executable:
        with _preparing:
            if self._first is None:
                if self._record is None:
                    raise Failed
                self._first = Executable(
                    self._packed.whole(self._record) if self._packed else self._record, Engines()
                )
                if not self._engine:
                    self._record = self._packed = None
            return self._first

    def _look_for_a_successor(self, seconds: float) -> None:
        if (engine := self._engine) is None:
            return
        self._seconds, successor = 0.0, engine.successor(seconds)
        if successor is None and (problem := engine.why_no_successor()) is None:
            return
        with _preparing:
            if self._engine is None or (record := self._record) is None:
                return
            self.problem = (problem or "") if successor is None else successor.objection(record)
            if successor is not None and not self.problem:
                self._compile(record, successor)
            self._engine = None
            if self._first is not None or (self._compiled is not None and self._packed is not None):
                self._record = self._packed = (
                    None  # a short one stays for a call that the compiled form does not fit
                )

    def _compile(self, record: Record, engine: Engine) -> None:
        parts = self._packed.in_parts(record) if self._packed else None
        try:
            self._fits = engine.condition(record)
            self._compiled, self._first = (
                Executable(record, Engines({record.nodes[0].ctx: engine}), parts),
                None,
            )
        except CompileError as error:
            self.problem = str(error)
        else:
            if self._fits is None:  # so nothing is left to decide
                vars(self)["run"] = self._compiled.run
