"""What a row of the table of primitives says, and the ways to write one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from .traits import NEVER, POINTWISE, Aliasing, Args, Argument, DTypes, Family, Options, Traits
from .unsupported import unsupported

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:

    class Handle:
        """A backend's array, as the layers above it may see it. All else is done to it by primitives."""

        dtype: Any
        """The library's own dtype."""
        shape: tuple[int, ...]
        ndim: int

else:
    Handle = Any

Kernel: TypeAlias = Callable[..., Any]
"""A function that computes a primitive."""
Unary: TypeAlias = Callable[[Any, Handle], Handle]
Binary: TypeAlias = Callable[[Any, Handle, Handle], Handle]

ANY_KIND = "biufc"

# What bools and integers become on their way to a primitive. `TO_BOOL` goes for every dtype.
TO_FLOAT, TO_INT8, TO_BOOL, TO_WIDEST = "float", "int8", "bool", "widest integer"


class Primitive:
    """One operation that a backend computes."""

    def __init__(
        self,
        name: str,
        traits: Traits,
        kinds: str = ANY_KIND,
        lift: str | None = None,
        *,
        declaration: Kernel | None = None,
        path: str | None = None,
        in_standard: bool = False,
        definition: Kernel | None = None,
        arity: int = 0,
        writes: bool = False,
        computes: bool = True,
    ) -> None:
        self.name = name
        """The attribute of `Ops` that computes it."""
        self.traits, self.family, self._declaration = traits, traits.family, declaration
        self.is_fresh = traits.aliases is NEVER and not writes and self.family is not Family.QUERY
        """Whether every call gives new memory."""
        self.is_pointwise = self.family is Family.ELEMENTWISE and traits.aliases is NEVER
        """Whether it computes element by element, into new memory or in place."""
        code = declaration and declaration.__code__
        self.takes_just_two = (
            code is not None
            and code.co_posonlyargcount == code.co_argcount == 3
            and not (code.co_kwonlyargcount or code.co_flags & inspect.CO_VARARGS)
        )
        self.kinds = kinds
        """The kinds of dtype that it takes, by their letters."""
        self.lift = lift
        self.path = path
        """Where a library has it, such as "linalg.trace". With None, no library's function is used."""
        self.in_standard = in_standard
        self.is_special = path is not None and path.startswith("special.")
        self.definition = definition
        """The same in other primitives, for a backend that lacks it. Its first argument is the `Ops`."""
        self.arity = arity
        """The number of operands of an elementwise primitive, and 0 for any other."""
        self.writes = writes
        """Whether it writes to its first operand. It returns the array that holds the outcome."""
        self.computes = computes
        """Whether it does work on the device, and not just on the array's description."""

    def aliasing(self, args: Args, options: Options) -> Aliasing:
        """Return whether the result of a call lies in an operand's memory."""
        trait = self.traits.aliases
        return trait(args, options) if callable(trait) else trait

    def may_raise(self, args: Args, dtypes: DTypes) -> bool:
        """Return whether some values can make a call raise."""
        trait = self.traits.raises
        return trait(args, dtypes) if callable(trait) else trait

    def is_shaped_by_values(self, args: Args, dtypes: DTypes) -> bool:
        """Return whether the values decide the shape of a call's result."""
        trait = self.traits.shaped_by_values
        return trait(args, dtypes) if callable(trait) else trait

    @functools.cached_property
    def parameters(self) -> tuple[dict[str, Argument], Options]:
        """The parameters that can go by position, and the others, each with its default."""
        if self._declaration is None:
            return dict.fromkeys("xy"[: self.arity]), {}
        _, *declared = inspect.signature(self._declaration).parameters.values()
        return (
            {p.name: p.default for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)},
            {p.name: p.default for p in declared if p.kind is p.KEYWORD_ONLY},
        )

    @functools.cached_property
    def takes_several_axes(self) -> bool:
        """Whether its `axis` can be a tuple."""
        return self._declaration is not None and self._declaration.__annotations__.get("axis") == "Axes"

    @functools.cached_property
    def normalize(self) -> Callable[[Args, Options], tuple[Args, Options]] | None:
        """The function that gives a call's normal form, or None if it can have no other.

        In that form every parameter is present, in the declared order, and by position if it can be.
        A key is a tuple.
        """
        positional, defaults = self.parameters
        count, rest = len(positional), [*positional.items()]

        def with_whole_key(args: Args, options: Options) -> tuple[Args, Options]:
            return args if type(args[1]) is tuple else (args[0], (args[1],), *args[2:]), options

        def completed(args: Args, options: Options) -> tuple[Args, Options]:
            if len(args) < count:
                args = (*args, *[options.pop(name, default) for name, default in rest[len(args) :]])
            return args, defaults | options

        return with_whole_key if "key" in positional else completed if self._declaration else None

    def __repr__(self) -> str:
        return f"<primitive {self.path or self.name}{' in place' * (self.writes and self.arity > 0)}>"


PRIMITIVES: dict[str, Primitive] = {}
"""Every row, by name."""


def primitive_of(declaration: Callable[..., Any]) -> Primitive:
    """Return the primitive for a method of `Primitives`."""
    return PRIMITIVES[declaration.__name__]


def _declare(declared: Primitive) -> Kernel:
    """Return the method for a backend that has nothing better: the definition, or else an error."""
    if PRIMITIVES.setdefault(declared.name, declared) is not declared:
        raise ValueError(f"{declared.name!r} is a primitive already. Choose another name, and give `path=`.")

    def method(ops: Any, /, *args: Any, **kwargs: Any) -> Any:
        if declared.definition is not None:
            return declared.definition(ops, *args, **kwargs)
        raise unsupported(
            f"{ops.namespace.__name__} has no {declared.path or declared.name}(). "
            "Move the array to another device.",
            NotImplementedError,
        )

    method.__name__, method.__qualname__ = declared.name, f"Primitives.{declared.name}"
    return method


def primitive(
    traits: Traits,
    kinds: str = ANY_KIND,
    lift: str | None = None,
    *,
    within: str = "",
    path: str | None = "",
    in_standard: bool = True,
    defined: bool = False,
    writes: bool = False,
    computes: bool = True,
) -> Callable[[F], F]:
    """Declare a primitive by a method with its signature. If it is `defined`, the body is its definition.

    Libraries have it under the method's name, at the top or `within` a submodule, unless `path` says
    otherwise. So two primitives can share their name in a namespace.
    """

    def declare(method: F) -> F:
        name = method.__name__
        where = f"{within}.{name}".lstrip(".") if path == "" else path
        declared = Primitive(
            name,
            traits,
            kinds,
            lift,
            declaration=method,
            path=where,
            in_standard=in_standard and where is not None,
            definition=method if defined else None,
            writes=writes,
            computes=computes,
        )
        fallback = _declare(declared)
        return method if defined else cast(F, functools.update_wrapper(fallback, method))

    return declare


def unary(
    name: str,
    traits: Traits,
    kinds: str,
    lift: str | None = None,
    definition: Unary | None = None,
    in_standard: bool = True,
) -> Unary:
    """Declare an elementwise primitive of one array."""
    return _declare(
        Primitive(
            name, traits, kinds, lift, path=name, in_standard=in_standard, definition=definition, arity=1
        )
    )


def special(name: str, arity: int = 1, kinds: str = "f") -> Kernel:
    """Declare a special function, which gets arrays of one dtype, of float32 or wider."""
    return _declare(Primitive(name, POINTWISE, kinds, TO_FLOAT, path=f"special.{name}", arity=arity))


def binary(
    name: str,
    traits: Traits,
    kinds: str,
    lift: str | None = None,
    definition: Binary | None = None,
    in_standard: bool = True,
) -> Binary:
    """Declare an elementwise primitive of two arrays of one dtype."""
    return _declare(
        Primitive(
            name, traits, kinds, lift, path=name, in_standard=in_standard, definition=definition, arity=2
        )
    )
