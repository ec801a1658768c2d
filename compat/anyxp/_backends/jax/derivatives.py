"""A correction changes values. The derivatives stay those of JAX's own function."""

from __future__ import annotations

from typing import Any

import jax

from ..base import Kernel


def with_derivatives_of(own: Kernel, corrected: Kernel) -> Kernel:
    """Return `corrected`, compiled. Its branches and constants would give NaN or zero as derivatives."""
    function = jax.custom_jvp(lambda *operands: corrected(*operands))

    def rule(operands: Any, tangents: Any) -> Any:
        # An operand without a tangent is left out, because zero times an infinite derivative is NaN.
        moving = [i for i, tangent in enumerate(tangents) if not isinstance(tangent, _Zero)]

        def of_moving(*values: Any) -> Any:
            given = dict(zip(moving, values, strict=True))
            return own(*[given.get(i, x) for i, x in enumerate(operands)])

        _, tangent = jax.jvp(of_moving, [operands[i] for i in moving], [tangents[i] for i in moving])
        return function(*operands), tangent

    function.defjvp(rule, symbolic_zeros=True)
    compiled: Kernel = jax.jit(function)
    return compiled


_Zero = jax.custom_derivatives.SymbolicZero
