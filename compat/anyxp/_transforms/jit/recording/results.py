"""How a function's result is made again from the arrays that a replay gives."""

from __future__ import annotations

import dataclasses
import enum
import itertools
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from types import SimpleNamespace
from typing import TypeAlias

from ...._backends.records import Value
from ...._core.array import Array, Link, with_buffer, wrap
from ...._core.context import Context
from ...._core.view_ops import ViewOp
from ...._core.views import View, emulate_view
from ...._rules.declaring import Handle
from ...._runtime.trees import Tree, leaves_of, rebuilt
from ..guards.purity import IMMUTABLE
from .recorder import Index, Recorder

Maker: TypeAlias = Callable[[list[Array], Sequence[Handle], list[Tree]], Tree]
"""Gives one leaf from the inputs, the arrays of the record's results, and the leaves that are made so far."""


Assembly: TypeAlias = Callable[[list[Array], Sequence[Handle]], Tree]
"""Gives a result from the inputs and the arrays of the record's results. It holds no array."""


def _builder(structure: Tree, places: Iterator[int]) -> Callable[[list[Tree]], Tree]:
    """Return what puts the leaves from these places into new containers."""
    if structure is None:
        return itemgetter(next(places))
    if (cls := type(structure)) is not tuple and cls is not list:
        own = [*itertools.islice(places, len(leaves_of(structure)))]
        return lambda made: rebuilt(structure, map(made.__getitem__, own))
    if len(structure) > 1 and all(part is None for part in structure):
        pick = itemgetter(*itertools.islice(places, len(structure)))
        return pick if cls is tuple else lambda made: [*pick(made)]
    parts = [_builder(part, places) for part in structure]
    return lambda made: cls([part(made) for part in parts])


class Results:
    """The arrays that a record must give, as they were in the recorded call."""

    def __init__(self, recorder: Recorder, inputs: list[Array], refuse: Callable[[str], None]) -> None:
        self._recorder, self._refuse = recorder, refuse
        self._places = {id(x): i for i, x in reversed(list(enumerate(inputs)))}
        self._made: dict[int, int] = {}
        self._makers: list[Maker] = []
        self._contexts: list[Context] = []
        self._links: list[Link] = []
        self.values: list[Value] = []
        self.natives: list[Handle] = []

    def add(self, x: Array) -> int:
        """Have the record give an array, and return its place."""
        self.natives.append(with_buffer(x))
        self.values.append(self._recorder.value_of(x._native, x._ctx))
        return len(self.natives) - 1

    def assembly(self, result: Tree) -> Assembly:
        """Add the arrays in a result, and return what makes it again."""
        leaves = [*map(self._describe, leaves_of(result))]
        makers, build = self._makers, _builder(rebuilt(result, itertools.repeat(None)), iter(leaves))
        if len(self._links) == len(makers) == len(self.natives):  # all are new arrays
            contexts, links = self._contexts, self._links
            return lambda inputs, natives: build([*map(wrap, natives, contexts, links)])

        def assembled(inputs: list[Array], natives: Sequence[Handle]) -> Tree:
            made: list[Tree] = []
            for maker in makers:
                made.append(maker(inputs, natives, made))
            return build(made)

        return assembled

    def _describe(self, x: Tree) -> int:
        """Return the place of a leaf's maker."""
        if id(x) not in self._made:
            maker = self._maker(x)
            self._made[id(x)] = len(self._makers)
            self._makers.append(maker)
        return self._made[id(x)]

    def _maker(self, x: Tree) -> Maker:
        if (place := self._places.get(id(x))) is not None:
            return lambda inputs, natives, made: inputs[place]
        if is_record_like(x):
            cls, fields = type(x), rebuilt(vars(x), itertools.repeat(None))
            parts = [self._describe(leaf) for leaf in leaves_of(vars(x))]
            return lambda inputs, natives, made: _instance(
                cls, rebuilt(fields, iter([made[i] for i in parts]))
            )
        if type(x) is not Array:
            if not isinstance(x, (*IMMUTABLE, enum.Enum, type)):
                self._refuse(f"it returns a {type(x).__name__}, which is neither an Array nor a constant")
            return lambda inputs, natives, made: x
        if isinstance(x._link, View):
            base, steps = self._describe(x._link.base), x._link.steps()
            if any(
                hasattr(part, "dtype") or isinstance(part, Index)
                for step in steps
                for part in leaves_of(step.argument)
            ):
                self._refuse("it returns a view whose place depends on the values")
            return lambda inputs, natives, made: _view(made[base], steps)
        if x._ctx.is_traced:
            self._refuse("it returns a value from inside a gradient")
            return lambda inputs, natives, made: None
        number, ctx, link = self.add(x), x._ctx, x._link
        self._contexts.append(ctx)
        self._links.append(link)
        return lambda inputs, natives, made: wrap(natives[number], ctx, link)


def is_record_like(x: Tree) -> bool:
    """Return whether a result is no more than its named fields."""
    is_dataclass = dataclasses.is_dataclass(x) and not isinstance(x, type)
    return type(x) is SimpleNamespace or (
        is_dataclass and hasattr(x, "__dict__") and not hasattr(x, "__slots__")
    )


def _instance(cls: type, fields: dict[str, Tree]) -> Tree:
    made = cls() if cls is SimpleNamespace else object.__new__(cls)
    vars(made).update(fields)
    return made


def results_in(result: Tree, seen: tuple[int, ...] = ()) -> list[Tree]:
    """Return the leaves of a result, and those of the dataclasses among them."""
    found = []
    for leaf in leaves_of(result):
        found.append(leaf)
        if is_record_like(leaf) and id(leaf) not in seen:
            found += results_in(vars(leaf), (*seen, id(leaf)))
    return found


def _view(x: Array, steps: list[ViewOp]) -> Array:
    for step in steps:
        x = emulate_view(x, x._ctx, x._ctx.box(step.get(x._ctx, x._native)), step)
    return x
