"""What a primitive is like. The transforms go by these traits, and not by names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, IntEnum
from typing import Any, NamedTuple, TypeAlias

from .dtypes import DType

Argument: TypeAlias = Any
"""What a primitive takes: a backend's array or what stands for one, a constant, or a sequence of those."""
Args: TypeAlias = Sequence[Argument]
Options: TypeAlias = dict[str, Argument]
DTypes: TypeAlias = Mapping[Any, DType]
"""anyxp's dtype for each of a library's."""


class Family(Enum):
    """How the elements of a result depend on those of the operands."""

    ELEMENTWISE = "each on those at its own place"
    REDUCTION = "each on those along some axes"
    VIEW = "they are the first operand's, in another arrangement"
    GATHER = "they are picked, placed, joined or ordered"
    CREATION = "they are new"
    LINEAR_ALGEBRA = "by products, factorizations or Fourier transforms"
    QUERY = "the result is no array of the device"


class Aliasing(IntEnum):
    """Whether a result lies in an operand's memory, where the library has views."""

    NEVER = 0
    POSSIBLE = 1
    """It counts as a new array, but the library may save the copy."""
    VIEW_OR_COPY = 2
    """It counts as a view of the first operand, but the library or the layout may force a copy."""
    VIEW = 3


class Escape(IntEnum):
    """What a query lets out of anyxp, besides a description."""

    NOTHING = 0
    NUMBER = 1
    ARRAY = 2


class Traits(NamedTuple):
    """A trait that depends on the call is a function of its arguments, which are in their normal form."""

    family: Family
    aliases: Aliasing | Callable[[Args, Options], Aliasing]
    raises: bool | Callable[[Args, DTypes], bool]
    """Whether values can make it raise, apart from floating-point errors."""
    shaped_by_values: bool | Callable[[Args, DTypes], bool]
    is_discrete: bool = False
    """Whether its result stays the same under a small change of floating operands, or has no such operand."""
    escape: Escape = Escape.NOTHING
    nests: bool = False
    """Whether its kernel runs other primitives, which are no steps of their own."""


NEVER, POSSIBLE, VIEW_OR_COPY, VIEW = Aliasing

POINTWISE = Traits(Family.ELEMENTWISE, NEVER, raises=False, shaped_by_values=False)
REDUCES = POINTWISE._replace(family=Family.REDUCTION)
VIEWS = POINTWISE._replace(family=Family.VIEW, aliases=VIEW)
MAY_VIEW = VIEWS._replace(aliases=VIEW_OR_COPY)
GATHERS = POINTWISE._replace(family=Family.GATHER)
CREATES = POINTWISE._replace(family=Family.CREATION, is_discrete=True)
MULTIPLIES = POINTWISE._replace(family=Family.LINEAR_ALGEBRA)
FACTORIZES = MULTIPLIES._replace(raises=True)
DESCRIBES = POINTWISE._replace(family=Family.QUERY, is_discrete=True)
PASSES_ON = POINTWISE._replace(aliases=POSSIBLE)
OPAQUE = GATHERS._replace(aliases=POSSIBLE, raises=True, nests=True)
"""For a kernel of which no more is known than that the shapes of its results follow from the operands'."""


def discrete(traits: Traits) -> Traits:
    """Return the same traits for a primitive whose derivative is 0."""
    return traits._replace(is_discrete=True)


def checking(traits: Traits) -> Traits:
    """Return the same traits for a primitive that refuses some values."""
    return traits._replace(raises=True)


def sized_by_values(traits: Traits) -> Traits:
    """Return the same traits for a primitive whose result has a length that only the values tell."""
    return traits._replace(shaped_by_values=True)


def aliasing_of_key(args: Args, options: Options) -> Aliasing:
    """For `getitem`. One element is a copy, and so is what an index array picks."""
    x, key = args
    found, integers = VIEW, 0
    for part in key:
        if type(part) is slice:
            found = min(found, VIEW_OR_COPY) if part.step is not None and part.step < 0 else found
        elif part is not None and part is not ...:
            if hasattr(part, "dtype"):
                if part.shape:
                    return NEVER
                found = POSSIBLE
            integers += 1
    return NEVER if integers == len(key) == len(x.shape) else found


def has_index_array(args: Args, dtypes: DTypes) -> bool:
    """For `getitem` and `setitem`."""
    return any(hasattr(part, "dtype") for part in args[1])


def has_mask(args: Args, dtypes: DTypes) -> bool:
    """For `getitem`."""
    return any(hasattr(part, "dtype") and dtypes[part.dtype].kind == "b" for part in args[1])


def has_signed_exponents(args: Args, dtypes: DTypes) -> bool:
    """For `pow`, which refuses a negative integer there."""
    return hasattr(args[1], "dtype") and dtypes[args[1].dtype].kind == "i"
