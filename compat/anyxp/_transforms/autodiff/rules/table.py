"""How a rule is written.

A rule takes the cotangent `g` of a primitive's result, and returns that of one operand, or None for zero.
Broadcasting is undone for it. The names of its other parameters say what the tape must save:

- any of the primitive's own, or for an elementwise one `x` and `y`; and `out`, the result
- `shape` and `own_dtype`, of that operand; `place`, its index among several; `operands`, all of those
- `zero_where_masked`, directly after `g`: a function `(x, weights, axes)` that, if a mask has been passed on
  the way back, puts 0 for the NaN and infinity in `x` that only zero weights meet
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from .... import _standard as xp
from ...._core.array import PLAIN, Array, new, wrap
from ...._core.interpreters import running
from ...._core.moves import TRANSFER
from ...._rules import dtypes as dt
from ...._rules.declaring import PRIMITIVES, Kernel, Primitive
from ...._rules.traits import Argument, Family

F = TypeVar("F", bound=Kernel)

KINKED, MASKED, TRUSTED = 1, 2, 3
"""How a cotangent got its zeros. Those of a kink stay zeros through the elementwise rules, and those of a
mask through all. Behind the mask of an inner differentiation, every zero is taken for one of a mask."""


class Scattered(NamedTuple):
    """A cotangent that is zero but at a key."""

    key: Argument
    values: Array
    may_repeat: bool


class Cleared(NamedTuple):
    """A cotangent that is to get zeros at a key."""

    key: Argument
    values: Array


Cotangent: TypeAlias = Array | dict[int, Array]
"""That of several results has one for each that is used, by its place."""
Part: TypeAlias = Cotangent | Scattered | Cleared | None
Operand: TypeAlias = Array | complex


class Zeroing(Protocol):
    """The parameter `zero_where_masked`."""

    def __call__(self, x: Array, weights: Array, axes: tuple[int, ...] = (), /) -> Array: ...


class ResidualSpec(NamedTuple):
    """A residual that is computed: from the arguments and options, or from one operand and its place."""

    get: Kernel
    of_operand: bool = False


OUT, SHAPE = -1, -2
Residual: TypeAlias = int | ResidualSpec
"""A number is `OUT`, `SHAPE` or a position among the arguments and options."""


@dataclass(eq=False, slots=True)
class Rule:
    """The way from a result's cotangent to one operand's."""

    function: Kernel
    residuals: tuple[Residual, ...] = ()
    masks: int = 0
    """The kind of zeros that it makes."""
    heeds: int = 0
    """The weakest kind for which its `zero_where_masked` acts, or 0 if it takes none."""
    is_new: bool = False
    """Whether its result has memory of its own."""
    is_scaling: bool = False
    """Whether it multiplies each element by some slope."""
    is_bounded: bool = True
    """Whether any such slope is finite wherever the operands are."""
    is_polynomial: Callable[..., bool] | None = None
    """Tells from the residuals that it is so in one call."""
    mixes: bool = False
    """Whether it is linear algebra, where each element depends on many."""
    reach: Kernel | None = None
    """A quicker way for a probe, `(probe, shape, *residuals)`, which may decline with None."""
    is_linear: bool = False
    """Whether its primitive is linear in the operands that have a rule, and so is its own forward rule."""
    is_opaque: bool = False
    """Whether it is a user's, which must be called only once."""


def keep(x: Array, weights: Array, axes: tuple[int, ...] = ()) -> Array:
    """Stands for `zero_where_masked` where no mask has been passed."""
    return x


def unchanged(g: Array) -> Array:
    """The rule that passes the cotangent on."""
    return g


component = Rule(lambda g, place: {place: g})
"""From one of several results to all of them."""

RULES: dict[Primitive, tuple[Rule | None, ...]] = {}
"""For each parameter in turn. The last also serves any further ones."""
DIRECT: dict[Primitive, tuple[Rule, Rule]] = {}
"""The same for the primitives of one or two arrays whose rules need nothing computed."""
FORWARD: dict[Primitive, tuple[Rule | None, ...]] = {}
"""From an operand's tangent to its part of the result's, where that does not follow from `RULES`."""
EXPANSIONS: dict[Primitive, Kernel] = {}
"""Primitives that are differentiated as composites. One with neither falls back on its definition."""

_COMMON: dict[str, Residual] = {
    "out": OUT,
    "shape": SHAPE,
    "own_dtype": ResidualSpec(lambda x, _: dt.as_dtype(x.dtype), of_operand=True),
    "place": ResidualSpec(lambda _, place: place, of_operand=True),
    "own_device": ResidualSpec(lambda args, _: args[3]),
    "operands": ResidualSpec(lambda args, _: list(args)),
}


def named(name: str) -> Primitive:
    """Return the primitive of this name."""
    return TRANSFER if name == TRANSFER.name else PRIMITIVES[name]


def _rule(
    primitive: Primitive, function: Kernel, computed: dict[str, Residual], traits: dict[str, Argument]
) -> Rule:
    _, *wanted = inspect.signature(function).parameters
    if "zero_where_masked" in wanted:
        wanted, traits = wanted[1:], {"heeds": MASKED} | traits
    own = [name for group in primitive.parameters for name in group]
    residuals = tuple([computed[name] if name in computed else own.index(name) for name in wanted])
    return Rule(function, residuals, mixes=primitive.family is Family.LINEAR_ALGEBRA, **traits)


def define(
    names: str | Primitive,
    *functions: Kernel | None,
    computed: dict[str, Residual] | None = None,
    **traits: Argument,
) -> None:
    """Give primitives a rule for each operand in turn, or None for one that is never floating."""
    for primitive in map(named, names.split()) if isinstance(names, str) else [names]:
        rules = [one and _rule(primitive, one, _COMMON | (computed or {}), traits) for one in functions]
        RULES[primitive] = tuple(rules)
        positional, _ = primitive.parameters
        is_fresh = primitive.is_fresh and (primitive.arity or primitive.takes_just_two)
        has_one_operand = primitive.family in (Family.REDUCTION, Family.VIEW) and len(positional) <= 2
        are_given = all(one and {*map(type, one.residuals)} <= {int} for one in rules)
        if are_given and len(rules) <= 2 and (is_fresh or has_one_operand):
            DIRECT[primitive] = rules[0], rules[-1]  # type: ignore[assignment]


linear = functools.partial(define, is_linear=True)


def define_forward(name: str | Primitive, *functions: Kernel | None) -> None:
    """Like `define`, for forward rules. Each takes an operand's tangent in the place of `g`."""
    primitive = named(name) if isinstance(name, str) else name
    FORWARD[primitive] = tuple([one and _rule(primitive, one, _COMMON, {}) for one in functions])


def rule(names: str, **traits: Argument) -> Callable[[F], F]:
    """Like `define`, as a decorator for the rule of a first operand."""

    def declare(function: F) -> F:
        define(names, function, **traits)
        return function

    return declare


def expansion(function: F) -> F:
    """Have the primitive of this name run as this composite wherever it is differentiated.

    It may return NotImplemented for the calls that have a rule.
    """
    EXPANSIONS[named(function.__name__.lstrip("_"))] = function
    return function


def transposed(x: Array) -> Array:
    """Return `x.mT` to be read once, which needs no emulation."""
    out, ctx = new(Array), x._ctx
    ops = ctx.ops if running else ctx.plain_ops
    out._native, out._ctx, out._link = ops.matrix_transpose(x._native), ctx, PLAIN
    return out


def part_of(x: Array, *key: Argument) -> Array:
    """Return `x[key]` for a basic key, to be read once."""
    return wrap(x._ctx.ops.getitem(x._native, key), x._ctx)


def conjugate(x: Array) -> Array:
    """Return the conjugate, which for a real array is the array itself."""
    return xp.conj(x) if x._ctx.dtypes[x._native.dtype].kind == "c" else x


def like(value: Operand, x: Array) -> Array:
    """Return an operand, which may be a Python scalar, as an array beside another."""
    return value if isinstance(value, Array) else xp.full((), value, x.dtype, device=x.device)


def nonzero(x: Array) -> Array:
    """Return a divisor with 1 in the place of 0."""
    return xp.where(x == 0, 1, x)


def infinite_at_zero(length: Array) -> Array:
    """Return a divisor that makes a quotient, and all its derivatives, 0 at the kink of a length."""
    return xp.where(length == 0, math.inf, length)
