"""`jit` on JAX: every stretch of the record that cannot raise goes to `jax.jit`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import jax

from ..base import Kernel
from ..engines import Engine, Operation, Run
from .indexing import is_concrete


class TracingEngine(Engine):
    name = "compiled by jax.jit"
    least_size, longest_run, takes_all = 0, 2000, True

    def signature(self, x: Any) -> Hashable:
        return (x.shape, x.dtype, jax.config.jax_enable_x64) if is_concrete(x) else None

    def takes(self, operation: Operation) -> bool:
        """Traced code cannot raise, so a mistake in the values would give a wrong answer."""
        return not operation.may_raise and operation.row.name != "from_numpy"

    def fused(self, run: Run) -> Kernel:
        compiled: Kernel = jax.jit(run.plainly)
        return compiled
