"""The squares of lengths. `abs(x) ** 2` is smooth at 0, where the chain rule would meet the kink of `abs`."""

from __future__ import annotations

from typing import Any

from ..._core.array import Array
from ..._rules.shapes import Axes
from .reductions import unreduced
from .table import KINKED, RULES, Rule, conjugate


def _of_element(g: Array, x: Array, *_: Any) -> Array:
    return g * conjugate(x + x)


def _of_norm(g: Array, mend: Any, x: Array, out: Array, axis: Axes, keepdims: bool, ord: float) -> Any:
    g = unreduced(g, axis, keepdims)
    return mend(g * conjugate(x + x), g)


def _of_std(g: Array, mend: Any, x: Array, out: Array, *options: Any) -> Any:
    return RULES["var"][0].function(g, mend, x, *options)


_NORM = RULES["vector_norm"][0]
_SQUARED = {
    **dict.fromkeys([*RULES["abs"].values(), *RULES["hypot"].values()], Rule(_of_element, is_scaling=True)),
    _NORM: Rule(_of_norm, mends=KINKED),
    RULES["std"][0]: Rule(_of_std, mends=KINKED),
}
"""For the rule of a length, that of its square, which takes the same saved values."""


def links_of_square(links: Any) -> Any:
    """Return the links from the square of a value straight to its operands, if it is a length, or None."""
    if not links or links[0][0] not in _SQUARED or (links[0][0] is _NORM and links[0][2][-1] != 2):
        return None
    return [(_SQUARED[rule], source, saved) for rule, source, saved in links]
