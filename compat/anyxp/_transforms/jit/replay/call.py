"""A recorded call, with all that must hold for it to be made again."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._core.array import Array, with_buffer
from ...._core.emulated import current
from ...._core.operands import as_array
from ...._core.views import View
from ...._numpy.logic import may_share_memory
from ...._runtime.trees import Tree
from ..recording.arguments import write_back
from ..recording.call import RecordedCall
from ..recording.results import Form, in_form
from .program import Failed, Program


def share_a_base(arrays: list[Array]) -> bool:
    """Of emulated views, a record sees only the values. So it would miss a write through another."""
    bases = {id(x): id(x._link.base if isinstance(x._link, View) else x) for x in arrays}
    return len({*bases.values()}) < len(bases)


def _are_entangled(inputs: list[Array], count: int) -> bool:
    """Also for an array from outside that is now one of the first `count`, the arguments."""
    return share_a_base(inputs) or not {*map(id, inputs[:count])}.isdisjoint(map(id, inputs[count:]))


class Replay:
    """It holds no array but its constants."""

    def __init__(self, call: RecordedCall, form: Form) -> None:
        record, bindings = call.record, call.bindings
        self.program = Program(record, call.seconds, call.recorder.packed)
        self.guards, self.bindings, self.assembly, self.form = (
            call.state.guards(),
            bindings,
            call.assembly,
            form,
        )
        self.calls = 0
        self._written = [i for i, value in enumerate(record.inputs) if value.is_written]
        self.writes = any(node.writes and node.operands[0].memory is None for node in record.nodes)
        must_undo = self.writes and (call.state.has_handlers or bindings.changed or call.recorder.assumes)
        self._backed_up = self._written if must_undo and any(node.may_raise for node in record.nodes) else []
        self.is_simple = not (
            bindings.twins or bindings.changed or self._backed_up or (bindings.raw and self.writes)
        )
        """Whether a call needs only the guards, the program and the assembly."""

    def stale(self, roots: list[Tree], inputs: list[Array]) -> str | None:
        """Return the name of what has changed, or else add the arrays from outside to the inputs."""
        found = self.guards.found(roots)
        return found if isinstance(found, str) else self.bind(found, inputs)

    def bind(self, found: list[Tree], inputs: list[Array]) -> str | None:
        """Do what is left of `stale` once the guards hold."""
        bindings = self.bindings
        for first, second in bindings.twins:
            if _native_of(found[first]) is not _native_of(found[second]):
                return "which arrays are the same"
        if bindings.outside:
            inputs += [as_array(found[place]) for place in bindings.outside]
        if bindings.raw and self.writes and self._reaches_raw_memory(found, inputs):
            del inputs[len(inputs) - len(bindings.outside) :]
            return "a native array that shares memory with one that is written to"
        return None

    def _reaches_raw_memory(self, found: list[Tree], inputs: list[Array]) -> bool:
        raw = [found[place] for place in self.bindings.raw]
        raw = [x.view("u1") if type(x) is np.ndarray and x.dtype.kind not in "biufc" else x for x in raw]
        return any(may_share_memory(inputs[i], y) for i in self._written for y in raw)

    def __call__(self, inputs: list[Array]) -> Tree:
        """Make the call again on these arrays."""
        if self.bindings.changed and _are_entangled(inputs, len(inputs) - len(self.bindings.outside)):
            raise Failed
        handles = [
            current(x._native) if x._link else with_buffer(x) if self.writes else x._native for x in inputs
        ]
        handles += self.bindings.constants
        backups = [inputs[i]._ctx.ops.copy(handles[i]) for i in self._backed_up] if self._backed_up else ()
        try:
            natives = self.program.run(handles)
        except Failed:
            raise
        except Exception:
            if self.writes and not backups:
                raise
            for i, backup in zip(self._backed_up, backups, strict=True):
                inputs[i]._ctx.ops.setitem(handles[i], (...,), backup)
            raise Failed from None
        if self.bindings.changed:
            for place, i in enumerate(self.bindings.changed):
                write_back(inputs[i], natives[place])
        return in_form(self.assembly(inputs, natives), self.form)


def _native_of(x: Any) -> Any:
    return x._native if type(x) is Array else x
