"""How a function's result is made again from the arrays that a replay gives."""

from __future__ import annotations

import dataclasses
import enum
import itertools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Literal, TypeAlias

import numpy as np

from ...._backends.records import Value
from ...._core.array import Array, Link, with_buffer, wrap
from ...._core.context import Context
from ...._core.proxies import Proxy
from ...._core.view_ops import ViewOp
from ...._core.views import View, emulate_view
from ...._rules.declaring import Handle
from ...._runtime.containers import presented, to_native
from ...._runtime.trees import Tree, leaves_of, mapped, rebuilt
from ..keys import is_value
from ..source import Source, as_list
from .recorder import Index, Recorder

Maker: TypeAlias = Callable[[list[Array], Sequence[Handle], list[Tree]], Tree]
"""Gives one leaf from the inputs, the arrays of the record's results, and the leaves that are made so far."""


Form: TypeAlias = Literal["wrapped", "native", "presented"]
"""How the caller gets arrays: as `Array`s, as the library's own, or as `anyxp.numpy` gives them."""


def in_form(result: Tree, form: Form) -> Tree:
    """Return a result as its caller gets it."""
    return result if form == "wrapped" else to_native(result) if form == "native" else presented(result)


@dataclasses.dataclass
class _New:
    """The maker of an array that the record gives."""

    number: int
    ctx: Context
    link: Link

    def __call__(self, inputs: list[Array], natives: Sequence[Handle], made: list[Tree]) -> Array:
        return wrap(natives[self.number], self.ctx, self.link)


@dataclasses.dataclass
class _Constant:
    thing: Tree

    def __call__(self, inputs: list[Array], natives: Sequence[Handle], made: list[Tree]) -> Tree:
        return self.thing


@dataclasses.dataclass
class Assembly:
    """It gives a result from the inputs and the arrays of the record's results, and holds no array."""

    structure: Tree
    """The result, with the place of a maker for each leaf."""
    makers: list[Maker]

    def __call__(self, inputs: list[Array], natives: Sequence[Handle]) -> Tree:
        made: list[Tree] = []
        for maker in self.makers:
            made.append(maker(inputs, natives, made))
        return mapped(made.__getitem__, self.structure)

    def write(self, source: Source, inputs: list[str], form: Form) -> str:
        """Return the expression for the result, in a function that has the variable `natives`."""
        constant, leaves = source.constant, []
        if not all(isinstance(maker, (_New, _Constant)) for maker in self.makers):
            return source.call(in_form, source.call(self, as_list(inputs), "natives"), constant(form))
        for maker in self.makers:
            if isinstance(maker, _New):
                x = source.call(wrap, f"natives[{maker.number}]", constant(maker.ctx), constant(maker.link))
                x = {"wrapped": x, "native": f"{x}.native"}.get(form) or f"{constant(Proxy)}.present({x})"
            leaves.append(constant(maker.thing) if isinstance(maker, _Constant) else source.let(x))

        def written(part: Tree) -> str:
            if type(part) is tuple or type(part) is list:
                items = [f"{written(one)}," for one in part]
                return source.let(("({})" if type(part) is tuple else "[{}]").format(" ".join(items)))
            if type(part) is int:
                return leaves[part]
            own = as_list([leaves[i] for i in leaves_of(part)])
            return source.call(rebuilt, constant(part), f"iter({own})")

        return written(self.structure)


class Results:
    """The arrays that a record must give, as they were in the recorded call."""

    def __init__(self, recorder: Recorder, inputs: list[Array], refuse: Callable[[str], None]) -> None:
        self._recorder, self._refuse = recorder, refuse
        self._places = {id(x): i for i, x in reversed(list(enumerate(inputs)))}
        self._made: dict[int, int] = {}
        self._makers: list[Maker] = []
        self.values: list[Value] = []
        self.natives: list[Handle] = []

    def add(self, x: Array) -> int:
        """Have the record give an array, and return its place."""
        self.natives.append(with_buffer(x))
        self.values.append(self._recorder.value_of(x._native, x._ctx))
        return len(self.natives) - 1

    def assembly(self, result: Tree) -> Assembly:
        """Add the arrays in a result, and return what makes it again."""
        return Assembly(mapped(self._describe, result), self._makers)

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
            if not (is_value(x) or isinstance(x, (np.number, np.bytes_, np.dtype, enum.Enum, type))):
                self._refuse(f"it returns a {type(x).__name__}, which is neither an Array nor a constant")
            return _Constant(x)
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
            return _Constant(None)
        return _New(self.add(x), x._ctx, x._link)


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
