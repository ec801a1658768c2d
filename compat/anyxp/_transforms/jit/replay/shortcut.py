"""One function that does a frequent call whole: the key, the guards, the record and the result."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ...._core.array import Array, with_buffer
from ...._core.emulated import current
from ...._core.operands import as_array
from ...._core.proxies import Proxy
from ...._runtime.trees import Tree
from ..keys import SIGNATURES, Key, Unrecordable, describe_all, is_array, settings
from ..source import Source, as_list
from .call import Replay
from .program import Failed

Shortcut: TypeAlias = Callable[[tuple[Tree, ...], dict[str, Tree]], Tree]
"""It takes the arguments of a call, and returns `MISSED` before any effect if they are not for its record."""


class _Input(NamedTuple):
    """Expressions for one of a record's inputs."""

    array: str | None
    """It is None for an ndarray, which needs no wrapping."""
    handle: str


def _described(x: Tree) -> tuple[Key | None, list[Array], list[Tree]]:
    found: tuple[Key, list[Array], list[Tree]] = [], [], []
    try:
        describe_all((x,), *found)
    except Unrecordable:
        return None, [], []
    return found


class _Arguments:
    """It writes the tests that hold just for arguments with the key of some samples."""

    def __init__(self, source: Source, writes: bool) -> None:
        self._source, self._writes = source, writes
        self.inputs: list[_Input] = []
        self.objects: list[str] = []
        self.wrapped: dict[int, tuple[Array, str]] = {}
        """For each distinct `Array`, the sample, which keeps its id its own, and the name."""

    def match(self, x: Tree, name: str) -> None:
        source, cls = self._source, type(x)
        if x is None or cls is bool:
            source.require(f"{name} is {source.constant(x)}")
            return
        source.require(f"type({name}) is {source.constant(cls)}")
        if cls is tuple or cls is list:
            self.match_items(x, name)
        elif cls is dict and all(type(key) is str for key in x):
            source.require(f"len({name}) == {len(x)}")
            for key, found in zip(x, source.unpack(name, len(x)), strict=True):
                source.require(f"type({found}) is str and {found} == {source.constant(key)}")
            for part, found in zip(x.values(), source.unpack(f"{name}.values()", len(x)), strict=True):
                self.match(part, found)
        elif cls in (int, str) or (cls is float and abs(x) > 0):  # for which equal means the same
            source.require(f"{name} == {source.constant(x)}")
        elif cls is np.ndarray and is_array(x):
            self._match_signature(as_array(x), name)
            self.inputs.append(_Input(None, name))
        elif issubclass(cls, Proxy):
            self.match(x._array, source.let(f"{name}._array"))
        elif cls is Array and not x._link:
            link = f"not {name}._link" if x._native.ndim else f"{name}._link is {x._link}"
            source.require(f"{name}._ctx is {source.constant(x._ctx)} and {link}")
            self._match_signature(x, native := source.let(f"{name}._native"))
            self._add(x, name, native if x._native.ndim else self.handle_of(name))
        else:
            self._match_by_key(x, name)

    def match_items(self, samples: Tree, name: str) -> None:
        self._source.require(f"len({name}) == {len(samples)}")
        for x, found in zip(samples, self._source.unpack(name, len(samples)), strict=True):
            self.match(x, found)

    def _match_signature(self, x: Array, native: str) -> None:
        source, signature = self._source, SIGNATURES[x._ctx]
        source.require(f"{source.call(signature, native)} == {source.constant(signature(x._native))}")

    def _match_by_key(self, x: Tree, name: str) -> None:
        source, (key, arrays, objects) = self._source, _described(x)
        if key == [type(x)] and not isinstance(x, np.ndarray):  # which is all left to the guards
            self.objects.append(name)
            return
        found = source.unpack(source.call(_described, name), 3)
        source.require(f"{found[0]} == {source.constant(key)}")
        for array, one in zip(arrays, source.unpack(found[1], len(arrays)), strict=True):
            self._add(array, one, self.handle_of(one))
        self.objects += source.unpack(found[2], len(objects))

    def _add(self, x: Array, name: str, handle: str) -> None:
        if (first := self.wrapped.setdefault(id(x), (x, name))[1]) != name:
            self._source.require(f"{name} is {first}")
        self.inputs.append(_Input(name, handle))

    def handle_of(self, name: str) -> str:
        plain = self._source.call(with_buffer, name) if self._writes else f"{name}._native"
        return f"({self._source.call(current, f'{name}._native')} if {name}._link else {plain})"


def shortcut_for(replay: Replay, function: Tree, args: tuple[Tree, ...], kwargs: dict[str, Tree]) -> Shortcut:
    """Return the function for all calls like this one, which the replay fits."""
    source, bindings = Source("args, kwargs"), replay.bindings
    source.require(f"{source.call(settings)} == {source.constant(settings())}")
    arguments = _Arguments(source, replay.writes)
    arguments.match_items(args, "args")
    if kwargs:
        arguments.match(kwargs, "kwargs")
    else:
        source.require("not kwargs")
    source.require_distinct([name for _, name in arguments.wrapped.values()])
    wrapping = functools.partial(source.call, as_array)
    arrays = [wrapping(one.handle) if one.array is None else one.array for one in arguments.inputs]
    if replay.is_simple:  # then no guard looks into the `Array` around an ndarray, which would be a new one
        roots = [one.array or source.constant(object()) for one in arguments.inputs]
    else:
        roots = [*map(source.let, arrays)]
    found = replay.guards.write(source, [*roots, source.constant(function), *arguments.objects])
    if not replay.is_simple:
        inputs = source.let(as_list(roots))
        source.require(f"{source.call(replay.bind, as_list(found), inputs)} is None")
        source.add(f"return {source.call(replay, inputs)}")
        return source.compiled()
    raw = {*bindings.raw}
    outside = [source.let(wrapping(found[i])) if i in raw else found[i] for i in bindings.outside]
    handles = [one.handle for one in arguments.inputs] + [*map(arguments.handle_of, outside)]
    handles += map(source.constant, bindings.constants)
    run = f"natives = {source.constant(replay.program)}.run({as_list(handles)})"
    if replay.writes:
        source.add(run)
    else:
        source.add(f"try: {run}", f"except Exception: raise {source.constant(Failed)} from None")
    source.add(f"return {replay.assembly.write(source, arrays + outside, replay.form)}")
    return source.compiled()
