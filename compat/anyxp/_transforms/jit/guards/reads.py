"""The names by which each instruction of some code can reach state from outside."""

from __future__ import annotations

import dis
import enum
import itertools
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_GLOBALS = frozenset(
    """LOAD_GLOBAL STORE_GLOBAL DELETE_GLOBAL LOAD_NAME STORE_NAME DELETE_NAME
    LOAD_FROM_DICT_OR_GLOBALS""".split()
)
_CELLS = frozenset("LOAD_DEREF STORE_DEREF DELETE_DEREF LOAD_CLASSDEREF LOAD_FROM_DICT_OR_DEREF".split())
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_VARIABLES = ("LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_CHECK", "LOAD_DEREF", "LOAD_GLOBAL")
_CALLS = ("PRECALL", "CALL")
_IMPLIED = {
    **dict.fromkeys(("COMPARE_OP", "CONTAINS_OP"), "__eq__"),
    **dict.fromkeys(("FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"), "__repr__"),
}
"""The instructions that call a special method which, in a compiled class, reads attributes unseen."""
_BY_NAME = ("getattr", "hasattr")


class Kind(enum.Enum):
    """Where a name is looked up."""

    GLOBAL = enum.auto()
    CELL = enum.auto()
    ATTRIBUTE = enum.auto()
    MODULE = enum.auto()
    ANY_ATTRIBUTE = enum.auto()


class Read(NamedTuple):
    """One use of a name. An assignment counts too: what it replaces shows whether it changes anything."""

    kind: Kind
    name: str
    line: int
    attributes: tuple[str, ...] = ()
    """Those that are taken from it straight away, as in `np.linalg.norm`."""


class Reads(NamedTuple):
    """Those of one code object, without the code that is nested in it."""

    by_offset: dict[int, Read]
    has_handlers: bool
    """Whether it has a `try` or a `with`."""


_known: weakref.WeakKeyDictionary[CodeType, Reads] = weakref.WeakKeyDictionary()


def reads_of(code: CodeType) -> Reads:
    """Return the reads of a code object."""
    found = _known.get(code)
    if found is None:
        everything = list(dis.get_instructions(code))
        instructions = [one for one in everything if one.opname != "EXTENDED_ARG"]
        by_offset = {
            one.offset: read for i, one in enumerate(instructions) if (read := _read(instructions, i))
        }
        for one, following in reversed(list(itertools.pairwise(everything))):  # a tracer is told of a prefix
            if one.opname == "EXTENDED_ARG" and following.offset in by_offset:
                by_offset[one.offset] = by_offset[following.offset]
        found = _known[code] = Reads(by_offset, any(one.opname == "PUSH_EXC_INFO" for one in instructions))
    return found


def with_nested(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object, and those of the functions, classes and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from with_nested(constant)


def _read(instructions: list[dis.Instruction], place: int) -> Read | None:
    one = instructions[place]
    line = (one.positions and one.positions.lineno) or 0
    if one.opname in _IMPLIED:
        return Read(Kind.ATTRIBUTE, _IMPLIED[one.opname], line)
    if one.opname == "MATCH_CLASS":
        return Read(Kind.ANY_ATTRIBUTE, "", line)
    if one.opcode not in dis.hasname and one.opname not in _CELLS:
        return None
    name = str(one.argval)
    if one.opname == "IMPORT_NAME":
        return Read(Kind.MODULE, "." * instructions[place - 2].argval + name, line)
    if one.opname not in _GLOBALS and one.opname not in _CELLS:
        return Read(Kind.ATTRIBUTE, name, line)
    following = instructions[place + 1 : place + 9]
    if one.opname == "LOAD_GLOBAL" and name in _BY_NAME and (literal := _literal_name(following)) is not None:
        return Read(Kind.ATTRIBUTE, literal, line)
    chain = itertools.takewhile(lambda x: x.opname in _ATTRIBUTES and not x.is_jump_target, following)
    return Read(
        Kind.GLOBAL if one.opname in _GLOBALS else Kind.CELL, name, line, tuple([x.argval for x in chain])
    )


def _literal_name(following: list[dis.Instruction]) -> str | None:
    """Return the name in `getattr(x, "name")`, which then reads no other."""
    if len(following) < 4 or following[0].opname not in _VARIABLES or following[1].opname != "LOAD_CONST":
        return None
    has_default = following[2].opname not in _ATTRIBUTES and following[3].opname in _CALLS
    is_whole = following[2].opname in _CALLS or has_default
    return following[1].argval if is_whole and type(following[1].argval) is str else None
