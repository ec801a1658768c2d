"""A recorded call, with all that must hold for it to be made again."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._core.array import Array, with_buffer
from ...._core.emulated import current
from ...._core.operands import as_array
from ...._numpy.logic import may_share_memory
from ...._runtime.trees import Tree
from ..recording.arguments import write_back
from ..recording.call import RecordedCall
from .program import Failed, Program


class Replay:
    """It holds no array but its constants."""

    def __init__(self, call: RecordedCall, unwraps: bool) -> None:
        record, bindings = call.record, call.bindings
        self.program = Program(record, call.seconds, call.recorder.packed)
        self._guards, self.bindings, self._assembly = call.state.guards(), bindings, call.assembly
        self.presents, self.unwraps = call.presents, unwraps
        """Whether the caller gets the arrays and scalars of `anyxp.numpy`, or else native arrays."""
        self._written = [i for i, value in enumerate(record.inputs) if value.is_written]
        self._writes = any(node.writes and node.operands[0].memory is None for node in record.nodes)
        must_undo = self._writes and (call.state.has_handlers or bindings.changed or call.recorder.assumes)
        self._backed_up = self._written if must_undo and any(node.may_raise for node in record.nodes) else []

    def stale(self, roots: list[Tree], inputs: list[Array]) -> str | None:
        """Return the name of what has changed, or else add the arrays from outside to the inputs."""
        found, bindings = self._guards.found(roots), self.bindings
        if isinstance(found, str):
            return found
        for first, second in bindings.twins:
            if _native_of(found[first]) is not _native_of(found[second]):
                return "which arrays are the same"
        if bindings.outside:
            inputs += [as_array(found[place]) for place in bindings.outside]
        if bindings.raw and self._writes and self._reaches_raw_memory(found, inputs):
            del inputs[len(inputs) - len(bindings.outside) :]
            return "a native array that shares memory with one that is written to"
        return None

    def _reaches_raw_memory(self, found: list[Tree], inputs: list[Array]) -> bool:
        raw = [found[place] for place in self.bindings.raw]
        raw = [x.view("u1") if type(x) is np.ndarray and x.dtype.kind not in "biufc" else x for x in raw]
        return any(may_share_memory(inputs[i], y) for i in self._written for y in raw)

    def __call__(self, inputs: list[Array]) -> Tree:
        """Make the call again on these arrays."""
        handles = [
            current(x._native) if x._link else with_buffer(x) if self._writes else x._native for x in inputs
        ]
        handles += self.bindings.constants
        backups = [inputs[i]._ctx.ops.copy(handles[i]) for i in self._backed_up] if self._backed_up else ()
        try:
            natives = self.program(handles)
        except Failed:
            raise
        except Exception:
            if self._writes and not backups:
                raise
            for i, backup in zip(self._backed_up, backups, strict=True):
                inputs[i]._ctx.ops.setitem(handles[i], (...,), backup)
            raise Failed from None
        if self.bindings.changed:
            for place, i in enumerate(self.bindings.changed):
                write_back(inputs[i], natives[place])
        return self._assembly(inputs, natives)


def _native_of(x: Any) -> Any:
    return x._native if type(x) is Array else x
