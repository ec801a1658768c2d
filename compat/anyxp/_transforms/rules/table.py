"""How a rule is written.

A rule takes the cotangent `g` of a primitive's result, and returns that of one operand, or None for zero.
Broadcasting is undone for it. The names of its other parameters say what the tape must save:

- any of the primitive's own, or for an elementwise one `x` and `y`; and `out`, the result
- `shape` and `own_dtype`, of that operand; `place`, its index among several; `operands`, all of those
- `mend`, directly after `g`: a function `(x, weights, axes)` that, if a mask has been passed on the way back,
  puts 0 for the NaN and infinity in `x` that only zero weights meet
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ... import _standard as xp
from ..._core.array import PLAIN, Array, new
from ..._rules import dtypes as dt
from ..._rules.declaring import PRIMITIVES, Kernel
from ..._rules.primitives import Primitives

F = TypeVar("F", bound=Callable[..., Any])

KINKED, MASKED = 1, 2
"""How a cotangent got its zeros. Those of a mask stay zeros through every rule, those of a kink through the
elementwise ones."""


OUT, SHAPE = -1, -2


class Need:
    """One thing that is saved for a rule. Without `get`, it is the result."""

    def __init__(self, get: Any, is_particular: bool = False, place: int | None = None) -> None:
        self.get, self.is_particular = get, is_particular
        self.place = place
        """Its position among the arguments, or `OUT` or `SHAPE`, for those who can do without `get`."""


class Rule:
    """The way from a result's cotangent to one operand's."""

    def __init__(
        self,
        function: Kernel,
        needs: Any = (),
        masks: int = 0,
        mends: int = 0,
        is_scaling: bool = False,
        is_new: bool = False,
    ) -> None:
        self.function, self.needs, self.masks, self.mends = function, needs, masks, mends
        self.is_scaling, self.is_new = is_scaling, is_new or is_scaling
        """Whether it multiplies each element by some factor, and whether its result has memory of its own."""


class Scattered(NamedTuple):
    """A cotangent that is zero but at a key."""

    key: Any
    values: Array
    may_repeat: bool


class Cleared(NamedTuple):
    """The result's cotangent, with zeros at a key."""

    key: Any


def unchanged(g: Array) -> Array:
    """The rule that passes the cotangent on."""
    return g


component = Rule(lambda g, place: {place: g})
"""From one of several results to all of them, whose rules get a dict of cotangents by place."""

RULES: dict[str, dict[Any, Rule]] = {}
"""By primitive, and by the position and the name of each operand."""
EXPANSIONS: dict[str, Kernel] = {}
"""Primitives that are differentiated as composites. One with neither falls back on its definition."""
CONSTANT = frozenset(
    """all any argmax argmin argsort ceil count_nonzero empty_like equal floor floor_divide full_like greater
    greater_equal isfinite isin isinf isnan less less_equal make_trainable matrix_rank nonzero
    not_equal ones_like round searchsorted signbit stop_gradient trunc zeros_like""".split()
)
REFUSED = {"foreign": "a function of SciPy's that anyxp.special lacks"}


def _operand(args: Any, options: Any, position: Any, place: Any) -> Any:
    x = options[position] if type(position) is str else args[position]
    return x if place is None else x[place]


_COMMON = {
    "out": Need(None, place=OUT),
    "shape": Need(lambda *at: tuple(_operand(*at).shape), True, SHAPE),
    "own_dtype": Need(lambda *at: dt.as_dtype(_operand(*at).dtype), True),
    "own_device": Need(lambda args, _: args[3]),
    "place": Need(lambda args, options, position, place: position if place is None else place, True),
    "operands": Need(lambda args, _: list(args)),
}


@functools.cache
def _parameters(name: str) -> dict[str, Any]:
    """Return the default of each parameter of a primitive."""
    if name not in PRIMITIVES or PRIMITIVES[name].arity:
        return {"x": None, "y": None}
    return {
        p.name: p.default for p in list(inspect.signature(getattr(Primitives, name)).parameters.values())[1:]
    }


@functools.cache
def _need(name: str, parameter: str) -> Need:
    parameters = _parameters(name)
    if parameter in _COMMON:
        return _COMMON[parameter]
    i, default = list(parameters).index(parameter), parameters[parameter]
    return Need(lambda args, options: args[i] if i < len(args) else options.get(parameter, default), place=i)


def define(names: str, *functions: Kernel | None, **traits: Any) -> None:
    """Give primitives a rule for each operand in turn, or None for one that is never floating."""
    for name in names.split():
        rules = RULES.setdefault(name, {})
        for position, (function, key) in enumerate(
            zip(functions, [*_parameters(name), *functions], strict=False)
        ):
            if function is not None:
                wanted = list(inspect.signature(function).parameters)[1:]
                needs = [_need(name, parameter) for parameter in wanted if parameter != "mend"]
                own = {"mends": MASKED} | traits if "mend" in wanted else traits
                rules[position] = rules[key] = Rule(function, needs, **own)


def rule(names: str, **traits: Any) -> Callable[[F], F]:
    """Like `define`, as a decorator for the rule of a first operand."""

    def declare(function: F) -> F:
        define(names, function, **traits)
        return function

    return declare


def expansion(function: F) -> F:
    """Have the primitive of this name run as this composite wherever it is differentiated."""
    EXPANSIONS[function.__name__.lstrip("_")] = function
    return function


def transposed(x: Array) -> Array:
    """Return `x.mT` to be read once, which needs no tie."""
    out = new(Array)
    out._native, out._ctx, out._link = x._ctx.ops.matrix_transpose(x._native), x._ctx, PLAIN
    return out


def conjugate(x: Array) -> Array:
    """Return the conjugate, which for a real array is the array itself."""
    return xp.conj(x) if x._ctx.dtypes[x._native.dtype].kind == "c" else x


def like(value: Any, x: Array) -> Array:
    """Return an operand, which may be a Python scalar, as an array beside another."""
    return value if type(value) is Array else xp.full((), value, x.dtype, device=x.device)


def nonzero(x: Array) -> Array:
    """Return a divisor with 1 in the place of 0."""
    return xp.where(x == 0, 1, x)


def infinite_at_zero(length: Array) -> Array:
    """Return a divisor that makes a quotient, and all its derivatives, 0 at the kink of a length."""
    return xp.where(length == 0, math.inf, length)
