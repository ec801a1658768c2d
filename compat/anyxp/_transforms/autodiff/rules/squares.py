"""The squares of lengths. `abs(x) ** 2` is smooth at 0, where the chain rule would meet the kink of `abs`."""

from __future__ import annotations

from collections.abc import Callable

from ...._core.array import Array
from ...._rules.declaring import Primitive
from ...._rules.shapes import Axes
from ...._rules.traits import Args
from .reductions import unreduced, variance
from .table import DIRECT, KINKED, RULES, Rule, Zeroing, conjugate, named


def _of_element(g: Array, x: Array, *_: object) -> Array:
    return g * conjugate(x + x)


def _of_norm(
    g: Array, zero_where_masked: Zeroing, x: Array, out: Array, axis: Axes, keepdims: bool, ord: float
) -> Array:
    g = unreduced(g, axis, keepdims)
    return zero_where_masked(g * conjugate(x + x), g)


def _of_std(
    g: Array, zero_where_masked: Zeroing, x: Array, out: Array, axis: Axes, correction: float, keepdims: bool
) -> Array:
    return variance(g, zero_where_masked, x, axis, correction, keepdims)


_ELEMENT = Rule(_of_element, is_scaling=True, is_new=True)
_NORM, _STD = Rule(_of_norm, heeds=KINKED), Rule(_of_std, heeds=KINKED)
_SQUARES: dict[str, Callable[..., Rule | None]] = {
    "abs": lambda *_: _ELEMENT,
    "hypot": lambda *_: _ELEMENT,
    "vector_norm": lambda *residuals: _NORM if residuals[-1] == 2 else None,
    "std": lambda *_: _STD,
}
LENGTHS = {rule: square for name, square in _SQUARES.items() for rule in RULES[named(name)]}
"""For the rule of a length, what gives from its residuals the rule of its square, which takes the same."""
for _name in _SQUARES:  # the tape must note them
    del DIRECT[named(_name)]


def is_square(primitive: Primitive, args: Args) -> bool:
    """Return whether a call squares its first operand, which is on the tape."""
    if primitive.name == "multiply":
        x, y = args
        return type(x) is type(y) and x.interpreter is y.interpreter and x.payload == y.payload
    return primitive.name == "square" or (
        primitive.name == "pow" and type(args[1]) in (int, float) and args[1] == 2
    )
