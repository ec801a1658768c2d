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
from ..engines import Engine
from ..records import FusionGroup, Node, Value, called, frozen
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


def _must_hide(node: Node, result: Native) -> bool:
    """Hiding costs time to compile, so what XLA leaves alone is left out."""
    name = node.primitive.name
    if name in ("add", "subtract") and result.dtype in (np.float32, np.float64):
        return False  # such sums are regrouped only with constants, and all those are hidden
    is_magnitude = name == "abs" and result.dtype.kind == "i"  # XLA forgets that the least integer stays
    return is_magnitude or _is_inexact(result)


class TracingEngine(Engine):
    name = "compiled by jax.jit"
    least_size = 0
    longest_group = 500
    """The time that XLA takes to compile grows faster than the length of a run."""

    def signature(self, x: Any) -> Hashable:
        return (x.shape, x.dtype, jax.config.jax_enable_x64) if is_concrete(x) else None

    def takes(self, node: Node) -> bool:
        """Traced code cannot raise, so a mistake in the values would give a wrong answer."""
        return not node.may_raise and node.primitive.name != "from_numpy"

    def admit(self, group: FusionGroup, node: Node, guarded: set[Value | None]) -> bool:
        return True

    def traced_loop(self, test: Kernel, step: Kernel, state: list[Any]) -> Any:
        return jax.lax.while_loop(
            lambda parts: test(*parts)[0].native != 0, lambda parts: step(*parts), state
        )

    def fuse(self, group: FusionGroup) -> Kernel:
        with jax.ensure_compile_time_eval():
            zero = jnp.asarray(np.uint32(0))
        return functools.partial(jax.jit(functools.partial(self._traced, group)), zero)

    def _traced(self, group: FusionGroup, zero: Native, *inputs: Native) -> list[Native]:
        found = dict(zip(group.inputs, inputs, strict=True))
        hidden = dict(found)
        numbers: dict[Hashable, Native] = {}

        def number(x: Any, dtype: Any) -> Native:
            if (key := (frozen(x), dtype)) not in numbers:
                with np.errstate(all="ignore"):  # the recording has given any warning
                    numbers[key] = _opaque(np.asarray(x, dtype), zero)
            return numbers[key]

        for node in group.nodes:
            result = self._called(node, hidden, number)
            results = result if node.is_several else [result]
            for value, x in zip(node.results, results, strict=False):
                found[value] = x
                hidden[value] = _opaque(x, zero) if _must_hide(node, x) else x
        return [found[value] for value in group.outputs]

    def _called(self, node: Node, found: dict[Value, Native], number: Kernel) -> Any:
        """Do an operation. A number in it is hidden too, or `-0.0 + 0.0` would keep its sign."""
        name, operands = node.primitive.name, node.operands
        if name not in _ARITHMETIC or len(operands) != 1 or not _is_inexact(operands[0]):
            return called(node, found.__getitem__)
        dtype = operands[0].dtype
        args = [found[x] if type(x) is Value else number(x, dtype) for x in node.args]
        return self.ops.kernel(name, self.ops.by_native_dtype[dtype])(*args)
