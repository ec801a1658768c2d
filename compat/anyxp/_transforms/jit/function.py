"""`jit`: record a function at its first call, and replay the record after that."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Generic, NamedTuple, ParamSpec, TypeVar, overload

import numpy as np

from anyxp_devices import is_tracing

from ..._core.array import Array
from ..._core.interpreters import running, stack
from ..._core.operands import as_array
from ..._core.proxies import Proxy
from ..._runtime.containers import map_leaves, to_native
from ..._runtime.trees import Tree, leaves_of, mapped
from ..proxying import has_proxies, speaks_numpy
from .keys import NATIVE, Key, Unrecordable, cache_key, is_array
from .recording.call import RecordedCall, takes_ndarrays
from .recording.recorder import JitWarning as JitWarning
from .recording.results import Form, in_form
from .replay.call import Replay, share_a_base
from .replay.program import Failed
from .replay.shortcut import Shortcut, shortcut_for
from .source import MISSED

P = ParamSpec("P")
R = TypeVar("R")

__all__ = ["JitWarning", "jit"]
_MOST_RECORDS = 64
_MISSES_IN_A_ROW = 10
_PLAIN_CALLS = 16
"""After so many, and then after twice as many each time, a function that was refused gets another try."""
_FEWEST_CALLS, _MOST_CALLS = 16, 200
"""After so many replays a shortcut pays: one more for each thing that it must test."""


@dataclasses.dataclass
class _Entry:
    """What is known of the calls that have one key."""

    records: list[Replay] = dataclasses.field(default_factory=list)
    """One for each state from outside, the latest first."""
    shortcuts: dict[Replay, Shortcut] = dataclasses.field(default_factory=dict)
    reason: str | None = None
    """Why the last try was refused."""
    plain_calls: int = 0
    period: int = _PLAIN_CALLS
    change: tuple[str, tuple[int, ...]] | None = None
    """What the last try has changed, and in which objects. If the next does so again, it was no set-up."""


class _Miss(NamedTuple):
    """A call that no record fits."""

    key: Key
    entry: _Entry | None
    roots: list[Tree]
    arrays: int
    """How many of the roots are the arguments' arrays."""
    stale: str | None
    """What has changed since the oldest record."""


def _no_shortcut(args: Tree, kwargs: Tree) -> Tree:
    return MISSED


def _form_of(call: RecordedCall, key: Key) -> Form:
    return "presented" if call.presents else "native" if NATIVE in key else "wrapped"


def _copied(leaf: Tree) -> Tree:
    if isinstance(leaf, (Proxy, np.ndarray)):
        return leaf.copy("K")  # type: ignore[union-attr]
    return as_array(leaf).copy("K") if is_array(leaf) else leaf


class Jitted(Generic[P, R]):
    """A function with its records."""

    def __init__(self, function: Callable[P, R], strict: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._strict = function, strict
        self._name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        self._entries: dict[tuple[object, ...], _Entry] = {}
        self._shortcut: Shortcut = _no_shortcut
        self._said: set[str] = set()
        self._last: dict[str, Key] = {}
        self._misses = self._made = 0

    def __get__(self, instance: object, owner: type) -> Tree:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Tree:
        """A decorated function is pickled by its name, as others are. No record is."""
        home = inspect.getmodule(self._function)
        return (
            self._name if getattr(home, self._name, None) is self else (jit, (self._function, self._strict))
        )

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree: ...
    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree:
        if is_tracing() or (running and stack.top):
            return self._plainly(args, kwargs)
        try:
            if (result := self._shortcut(args, kwargs)) is MISSED:
                result = self._replayed(args, kwargs)
        except (Failed, Unrecordable):
            pass
        else:
            if type(result) is _Miss:
                return self._missed(result, args, kwargs)
            self._misses = 0
            return result
        return self._plainly(args, kwargs)  # which may catch the error, and else the traceback shows its line

    def _replayed(self, args: Tree, kwargs: Tree) -> Tree:
        """Return the result from the record that fits a call, or else a `_Miss`."""
        key, inputs, objects = cache_key(args, kwargs)
        entry, roots, stale = self._entries.get(tuple(key)), [*inputs, self._function, *objects], None
        if entry is None:
            return _Miss(key, entry, roots, len(inputs), stale)
        for shortcut in entry.shortcuts.values():
            if shortcut is not self._shortcut and (result := shortcut(args, kwargs)) is not MISSED:
                self._shortcut = shortcut
                return result
        for record in entry.records:
            if (stale := record.stale(roots, inputs)) is None:
                record.calls += 1
                is_due = record.calls >= min(_FEWEST_CALLS + len(roots) + len(record.guards), _MOST_CALLS)
                if is_due and record not in entry.shortcuts:
                    self._shortcut = shortcut_for(record, self._function, args, kwargs)
                    entry.shortcuts = entry.shortcuts | {record: self._shortcut}
                return record(inputs)
        return _Miss(key, entry, roots, len(inputs), stale)

    def _missed(self, miss: _Miss, args: Tree, kwargs: Tree) -> Tree:
        """Make a call that has no record. One is made, unless too many tries have been in vain."""
        key, entry, roots, count, stale = miss
        if entry is not None and entry.plain_calls > 0:
            entry.plain_calls -= 1
            return self._plainly(args, kwargs)
        self._misses += 1
        is_due = self._misses <= _MISSES_IN_A_ROW or self._misses.bit_count() == 1
        if not is_due or share_a_base(roots[:count]):
            return self._plainly(args, kwargs)
        parts = {name: cache_key((x,), {})[0] for name, x in self._by_name(args, kwargs).items()}
        try:
            call, result = self._recorded(roots, count, args, kwargs, is_again=entry is not None)
        except Unrecordable:  # before the function is called
            return self._plainly(args, kwargs)
        self._keep(key, entry or _Entry(), call, tuple(map(id, roots[count:])))
        changed = [f"the argument {name}" for name, part in parts.items() if self._last.get(name) != part]
        self._last, self._made = parts, self._made + 1
        cause = call.change or stale or " and ".join(changed)
        if cause and (self._misses >= _MISSES_IN_A_ROW or self._made > _MOST_RECORDS):
            remedy = (
                "Keep shapes the same, pass a number that varies as a 0-d array, and wrap a native array."
            )
            self._warn("", f"{self._name} keeps being recorded anew, because {cause} changes. {remedy}", 4)
        return in_form(result, _form_of(call, key))

    def _keep(self, key: Key, entry: _Entry, call: RecordedCall, objects: tuple[int, ...]) -> None:
        """Take note of a try, and say so if it was refused."""
        change = None if call.change is None else (call.change, objects)
        is_set_up = change is not None and change != entry.change
        entry.change, entry.reason = change, call.reason
        if call.reason is None and not call.recorder.is_partial:
            entry.records = [Replay(call, _form_of(call, key)), *entry.records]
        entries = {one: found for one, found in self._entries.items() if found is not entry} | {
            tuple(key): entry
        }
        while sum([len(found.records) or 1 for found in entries.values()]) > _MOST_RECORDS:
            oldest = entries[first := next(iter(entries))]
            oldest.records, oldest.shortcuts = oldest.records[:-1], {}
            if not oldest.records:
                del entries[first]
        self._entries, self._shortcut = entries, _no_shortcut
        if call.reason is None or is_set_up:
            return
        if self._strict:
            raise JitWarning(f"{self._name} cannot be recorded, because {call.reason}.")
        entry.plain_calls, entry.period, self._misses = entry.period, 2 * entry.period, 0
        self._warn(call.reason, f"{self._name} runs plainly, because {call.reason}.", 5)

    def _plainly(self, args: Tree, kwargs: Tree) -> Tree:
        leaves = leaves_of((args, kwargs))
        if not any(type(leaf) is not Array and is_array(leaf) for leaf in leaves):
            return self._function(*args, **kwargs)
        if has_proxies(leaves) or (takes_ndarrays(leaves) and speaks_numpy(self._function)):
            return self._function(*args, **kwargs)
        args, kwargs = map_leaves(lambda leaf: as_array(leaf) if is_array(leaf) else leaf, (args, kwargs))
        result = self._function(*args, **kwargs)
        return result if not is_tracing() and stack.top else to_native(result)

    def _by_name(self, args: Tree, kwargs: Tree) -> dict[str, Tree]:
        with contextlib.suppress(TypeError, ValueError):
            return dict(inspect.signature(self._function).bind(*args, **kwargs).arguments)
        return {f"number {i}": x for i, x in enumerate(args)} | kwargs  # type: ignore[no-any-return]

    def _recorded(
        self, roots: list[Tree], count: int, args: Tree, kwargs: Tree, is_again: bool = False
    ) -> tuple[RecordedCall, Tree]:
        names = {id(leaf): name for name, x in self._by_name(args, kwargs).items() for leaf in leaves_of(x)}
        named = [(names.get(id(x), self._name if x is self._function else "an argument"), x) for x in roots]
        call = RecordedCall(is_again)
        return call, call.make(self._function, args, kwargs, roots[:count], named)

    def _warn(self, topic: str, text: str, stacklevel: int) -> None:
        if topic not in self._said:
            self._said.add(topic)
            warnings.warn(text, JitWarning, stacklevel=stacklevel)

    def explain(self, *args: Tree, **kwargs: Tree) -> str:
        """Return what is recorded and fused for these arguments, or why the function runs plainly.

        If there is no record yet, the function is called on copies of the arguments.
        """
        try:
            key, inputs, objects = cache_key(args, kwargs)
            entry, roots = self._entries.get(tuple(key)) or _Entry(), [*inputs, self._function, *objects]
            record = next((one for one in entry.records if one.stale(roots, inputs[:]) is None), None)
            if record is None and entry.plain_calls > 0:
                return f"{self._name} runs plainly, because {entry.reason}."
            if record is None:
                args, kwargs = mapped(_copied, (args, kwargs))
                _, inputs, objects = cache_key(args, kwargs)
                call = self._recorded([*inputs, self._function, *objects], len(inputs), args, kwargs)[0]
                if call.reason is not None:
                    return f"{self._name} runs plainly, because {call.reason}."
                record = Replay(call, "wrapped")
        except Unrecordable:
            return f"{self._name} runs plainly, because an array is traced, reversed or of unknown shape."
        program = record.program
        best = program.at_its_best()
        groups = [f"  {text} ({n} times)" if n > 1 else f"  {text}" for text, n in best.groups.items()]
        lines = [f"{self._name}: {program.recorded} operations recorded, {best.kept} kept.", *groups]
        lines.append(f"  {'The rest are' if groups else 'All are'} replayed call by call.")
        return "\n".join(
            [*lines, f"  There is no machine code. {program.problem}."] if program.problem else lines
        )


@overload
def jit(f: Callable[P, R], strict: bool = False) -> Jitted[P, R]: ...
@overload
def jit(*, strict: bool = False) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(f: Callable[P, R] | None = None, strict: bool = False) -> Tree:
    """Return a function that does what `f` does, sooner.

    Where a replay might not, `f` runs plainly with a `JitWarning`, which `strict` raises after that call.

    >>> @xp.jit
    ... def halve(x):
    ...     x /= 2
    >>> x = xp.asarray([8.0])
    >>> halve(x), halve(x), x.tolist()
    (None, None, [2.0])
    """
    if f is None:
        return functools.partial(jit, strict=strict)
    if not callable(f):
        raise TypeError(f"jit() takes a function, not a {type(f).__name__}.")
    return Jitted(f, strict)
