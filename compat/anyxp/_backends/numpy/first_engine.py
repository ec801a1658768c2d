"""The engine with which `jit` starts on NumPy, until machine code pays."""

from __future__ import annotations

from ..engines import Engine
from .engine import BlockEngine
from .machine import compiler


class FirstEngine(BlockEngine):
    def successor(self, seconds: float) -> Engine | None:
        if not compiler.is_ready(seconds):
            return None
        from .machine.engine import MachineEngine

        return MachineEngine(self.ops)

    def why_no_successor(self) -> str | None:
        return None if compiler.Compiler.walk else compiler.Compiler.problem
