"""`jit` on JAX: every stretch of the record that cannot raise goes to `jax.jit`.

XLA rewrites formulas: it cancels `(a + c) - c` and `log(exp(a))`, and fuses multiply-adds, which no option
forbids on every platform. So the bits of each floating result pass through an exclusive or with a zero that
arrives only at run time. The loops are still fused, but no operation can see how its operands were made.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..base import Kernel, Native
from ..engines import Engine, Operation, Run, Value, called, frozen
from .indexing import is_concrete

_ARITHMETIC = ("add", "subtract", "multiply", "divide")


def _opaque(x: Native, zero: Native) -> Native:
    """Return the same numbers, of which the compiler knows nothing."""
    if jnp.iscomplexobj(x):
        return jax.lax.complex(_opaque(x.real, zero), _opaque(x.imag, zero))
    bits = jax.lax.bitcast_convert_type(x, np.dtype(f"u{x.dtype.itemsize}"))
    return jax.lax.bitcast_convert_type(bits ^ zero.astype(bits.dtype), x.dtype)


def _is_inexact(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _must_hide(operation: Operation, result: Native) -> bool:
    """Hiding costs time to compile, so what XLA leaves alone is left out."""
    name = operation.row.name
    if name in ("add", "subtract") and result.dtype in (np.float32, np.float64):
        return False  # such sums are regrouped only with constants, and all those are hidden
    is_magnitude = name == "abs" and result.dtype.kind == "i"  # XLA forgets that the least integer stays
    return is_magnitude or _is_inexact(result)


class TracingEngine(Engine):
    name = "compiled by jax.jit"
    least_size, takes_all = 0, True
    longest_run = 500
    """The time that XLA takes to compile grows faster than the length of a run."""

    def signature(self, x: Any) -> Hashable:
        return (x.shape, x.dtype, jax.config.jax_enable_x64) if is_concrete(x) else None

    def takes(self, operation: Operation) -> bool:
        """Traced code cannot raise, so a mistake in the values would give a wrong answer."""
        return not operation.may_raise and operation.row.name != "from_numpy"

    def fused(self, run: Run) -> Kernel:
        with jax.ensure_compile_time_eval():
            zero = jnp.asarray(np.uint32(0))
        return functools.partial(jax.jit(functools.partial(self._traced, run)), zero)

    def _traced(self, run: Run, zero: Native, *inputs: Native) -> list[Native]:
        found = dict(zip(run.inputs, inputs, strict=True))
        hidden = dict(found)
        numbers: dict[Hashable, Native] = {}

        def number(x: Any, dtype: Any) -> Native:
            if (key := (frozen(x), dtype)) not in numbers:
                with np.errstate(all="ignore"):  # the recording has given any warning
                    numbers[key] = _opaque(np.asarray(x, dtype), zero)
            return numbers[key]

        for operation in run.operations:
            result = self._called(operation, hidden, number)
            results = result if operation.is_several else [result]
            for value, x in zip(operation.results, results, strict=False):
                found[value] = x
                hidden[value] = _opaque(x, zero) if _must_hide(operation, x) else x
        return [found[value] for value in run.outputs]

    def _called(self, operation: Operation, found: dict[Value, Native], number: Kernel) -> Any:
        """Do an operation. A number in it is hidden too, or `-0.0 + 0.0` would keep its sign."""
        name, operands = operation.row.name, operation.operands
        if name not in _ARITHMETIC or len(operands) != 1 or not _is_inexact(operands[0]):
            return called(operation, found.__getitem__)
        dtype = operands[0].dtype
        args = [found[x] if type(x) is Value else number(x, dtype) for x in operation.args]
        return self.ops.kernel(name, self.ops.by_native_dtype[dtype])(*args)
