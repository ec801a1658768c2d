"""What a row of the table of primitives says, and the ways to write one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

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
        kinds: str = ANY_KIND,
        lift: str | None = None,
        *,
        path: str | None = None,
        in_standard: bool = False,
        definition: Kernel | None = None,
        arity: int = 0,
        writes: bool = False,
        computes: bool = True,
    ) -> None:
        self.name = name
        """The attribute of `Ops` that computes it."""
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

    def __repr__(self) -> str:
        return f"<primitive {self.path or self.name}{' in place' * (self.writes and self.arity > 0)}>"


PRIMITIVES: dict[str, Primitive] = {}
"""Every row, by name."""


def row_of(declaration: Callable[..., Any]) -> Primitive:
    """Return the row of a method of `Primitives`."""
    return PRIMITIVES[declaration.__name__]


def _add_row(row: Primitive) -> Kernel:
    """Return the method for a backend that has nothing better: the definition, or else an error."""
    if PRIMITIVES.setdefault(row.name, row) is not row:
        raise ValueError(f"{row.name!r} is a primitive already. Choose another name, and give `path=`.")

    def method(ops: Any, /, *args: Any, **kwargs: Any) -> Any:
        if row.definition is not None:
            return row.definition(ops, *args, **kwargs)
        raise unsupported(
            f"{ops.namespace.__name__} has no {row.path or row.name}(). Move the array to another device.",
            NotImplementedError,
        )

    method.__name__, method.__qualname__ = row.name, f"Primitives.{row.name}"
    return method


def primitive(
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
        row = Primitive(
            name,
            kinds,
            lift,
            path=where,
            in_standard=in_standard and where is not None,
            definition=method if defined else None,
            writes=writes,
            computes=computes,
        )
        fallback = _add_row(row)
        return method if defined else cast(F, functools.update_wrapper(fallback, method))

    return declare


def unary(
    name: str, kinds: str, lift: str | None = None, definition: Unary | None = None, in_standard: bool = True
) -> Unary:
    """Declare an elementwise primitive of one array."""
    return _add_row(
        Primitive(name, kinds, lift, path=name, in_standard=in_standard, definition=definition, arity=1)
    )


def special(name: str, arity: int = 1, kinds: str = "f") -> Kernel:
    """Declare a special function, which gets arrays of one dtype, of float32 or wider."""
    return _add_row(Primitive(name, kinds, TO_FLOAT, path=f"special.{name}", arity=arity))


def binary(
    name: str, kinds: str, lift: str | None = None, definition: Binary | None = None, in_standard: bool = True
) -> Binary:
    """Declare an elementwise primitive of two arrays of one dtype."""
    return _add_row(
        Primitive(name, kinds, lift, path=name, in_standard=in_standard, definition=definition, arity=2)
    )
