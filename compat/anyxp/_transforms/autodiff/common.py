"""What reverse and forward mode do alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..._core.array import Array
from ..._core.context import Context
from ..._core.interpreters import Operation
from ..._rules.declaring import PRIMITIVES, Primitive
from ..._rules.traits import OPAQUE, Args, Argument, Escape, Options
from ..opening import expanded
from .rules import EXPANSIONS, RULES

CUSTOM = Primitive("custom_vjp", OPAQUE)
"""It takes the inputs, floating outputs and residuals of a user's forward rule, and gives those outputs."""
_TRACKS_GRADIENT = PRIMITIVES["tracks_gradient"]


class BackwardRule(NamedTuple):
    """It stands in the place of the kernel of `CUSTOM`, with the context of each of that call's arrays."""

    pull: Callable[[dict[int, Array], list[Array]], dict[int, Array]]
    """From the cotangents by their places, and the residuals, to the same for the inputs."""
    inputs: list[Context]
    outputs: list[Context]
    residuals: list[Context]


def keeps_derivative(op: Operation) -> bool:
    """Return whether a query about a differentiated value asks just that. Refuse to let the value out."""
    if op.primitive.traits.escape is Escape.ARRAY:
        raise TypeError(
            "`.native`, DLPack and reading an array into NumPy would cut the gradient of a value that is "
            "being differentiated. Compute with anyxp's functions, or if that is intended pass "
            "xp.stop_gradient(x)."
        )
    return op.primitive is _TRACKS_GRADIENT


def without_a_rule(op: Operation, args: Args, options: Options) -> Argument:
    """Compute a primitive in others where it has no rule. Return NotImplemented where it has."""
    primitive = op.primitive
    result = expanded(EXPANSIONS[primitive], op, args, options) if primitive in EXPANSIONS else NotImplemented
    if result is not NotImplemented or primitive in RULES:
        return result
    if primitive.definition is None:
        raise NotImplementedError(
            f"{primitive.name} has no gradient. Give it one with xp.custom_vjp, "
            "or pass it xp.stop_gradient(x)."
        )
    return primitive.definition(op.ctx.traced.ops, *args, **options)
