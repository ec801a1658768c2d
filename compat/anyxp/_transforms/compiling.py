"""`jit`: record a function at its first call, and replay the record after that."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from anyxp_devices import DEFAULT_DEVICE, get_default_device, is_tracing, resolved

from .._core.array import Array
from .._core.listeners import LISTENER
from .._core.operands import as_array
from .._core.proxies import Proxy
from .._core.views import View
from .._rules.policy import POLICY
from .._runtime.containers import map_leaves, presented, to_native
from .calls import NATIVE, SIGNATURES, Unrecordable, describe, is_array, signature_on
from .proxying import has_proxies, speaks_numpy
from .recording import JitWarning as JitWarning
from .records import Failed, Record, Unbatchable, takes_ndarrays
from .trees import leaves_of, mapped

P = ParamSpec("P")
R = TypeVar("R")

__all__ = ["JitWarning", "jit"]
_MOST_RECORDS = 64
_MISSES_IN_A_ROW = 10
_PLAIN_CALLS = 16
"""After so many, and then after twice as many each time, a function that was refused gets another try."""


def _key(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], list[Array], list[Any]]:
    """Return the key of a call, its arrays, and the other objects among its arguments."""
    is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
    device = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    policy = POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None
    key: list[Any] = [policy, device.name, *np.geterr().values()]
    arrays: list[Array] = []
    objects: list[Any] = []
    for x in args:
        if type(x) is Array and not x._link and x._native.ndim:
            found = (SIGNATURES.get(x._ctx) or signature_on(x._ctx))(x._native)
            if found is None:
                raise Unrecordable
            key += x._ctx, found
            arrays.append(x)
        else:
            describe(x, key, arrays, objects)
    if kwargs:
        key.append("keywords")
        describe(kwargs, key, arrays, objects)
    count = len(arrays)
    if arrays[0] is arrays[1] if count == 2 else count > 2 and len({*map(id, arrays)}) < count:
        key.append(tuple([[*map(id, arrays)].index(id(x)) for x in arrays]))
    return key, arrays, objects


@dataclasses.dataclass
class _Entry:
    """What is known of the calls that have one key."""

    records: list[Record] = dataclasses.field(default_factory=list)
    """One for each state from outside, the latest first."""
    reason: str | None = None
    """Why the last try was refused."""
    plain_calls: int = 0
    period: int = _PLAIN_CALLS
    change: tuple[Any, ...] | None = None
    """What the last try has changed, and in which objects. If the next does so again, it was no set-up."""


def _share_a_base(arrays: list[Array]) -> bool:
    """Of views that anyxp ties, a record sees only the values. So it would miss a write through another."""
    bases = {id(x): id(x._link.base if isinstance(x._link, View) else x) for x in arrays}
    return len({*bases.values()}) < len(bases)


def _are_entangled(inputs: list[Array], count: int) -> bool:
    """Also for an array from outside that is now one of the first `count`, the arguments."""
    return _share_a_base(inputs) or not {*map(id, inputs[:count])}.isdisjoint(map(id, inputs[count:]))


def _copied(leaf: Any) -> Any:
    if isinstance(leaf, (Proxy, np.ndarray)):
        return leaf.copy("K")  # type: ignore[union-attr]
    return as_array(leaf).copy("K") if is_array(leaf) else leaf


class Jitted(Generic[P, R]):
    """A function with its records."""

    def __init__(self, function: Callable[P, R], strict: bool, may_batch: bool = True) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._strict, self._may_batch = function, strict, may_batch
        self._in_order: Jitted[P, R] | None = None
        self._name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        self._entries: dict[Any, _Entry] = {}
        self._latest: tuple[Any, _Entry | None] = None, None
        self._said: set[str] = set()
        self._last: dict[str, Any] = {}
        self._misses = self._made = 0

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """A decorated function is pickled by its name, as others are. No record is."""
        home = inspect.getmodule(self._function)
        return (
            self._name if getattr(home, self._name, None) is self else (jit, (self._function, self._strict))
        )

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_tracing() or LISTENER.get():
            return self._plainly(args, kwargs)
        try:
            key, inputs, objects = _key(args, kwargs)
        except Unrecordable:
            return self._plainly(args, kwargs)
        (last, entry), count = self._latest, len(inputs)
        if key != last:  # which is quicker than a hash
            entry = self._entries.get(tuple(key))
            self._latest = (None if entry is None else key), entry
        roots, stale = [*inputs, self._function, *objects], None
        for record in () if entry is None else entry.records:
            if (stale := record.stale(roots, inputs)) is None:
                break
        else:
            return self._missed(key, entry, roots, count, args, kwargs, stale)
        if record.changed and _are_entangled(inputs, count):
            return self._plainly(args, kwargs)
        try:
            self._misses, result = 0, record.replay(inputs)
        except (Failed, Unbatchable) as error:
            failure = type(error)
        else:
            return presented(result) if record.presents else to_native(result) if record.unwraps else result
        if failure is Failed:  # the function may catch that, and else the traceback shows its line
            return self._plainly(args, kwargs)
        self._in_order = self._in_order or Jitted(self._function, self._strict, may_batch=False)
        return self._in_order(*args, **kwargs)

    def _missed(
        self,
        key: Any,
        entry: _Entry | None,
        roots: list[Any],
        count: int,
        args: Any,
        kwargs: Any,
        stale: str | None,
    ) -> Any:
        """Make a call that has no record. One is made, unless too many tries have been in vain."""
        if entry is not None and entry.plain_calls > 0:
            entry.plain_calls -= 1
            return self._plainly(args, kwargs)
        self._misses += 1
        is_due = self._misses <= _MISSES_IN_A_ROW or self._misses.bit_count() == 1
        if not is_due or _share_a_base(roots[:count]):
            return self._plainly(args, kwargs)
        parts = {name: _key((x,), {})[0] for name, x in self._by_name(args, kwargs).items()}
        try:
            record, result = self._recorded(roots, count, args, kwargs, is_again=entry is not None)
        except Unrecordable:  # before the function is called
            return self._plainly(args, kwargs)
        record.unwraps = NATIVE in key
        self._keep(key, entry or _Entry(), record, tuple(map(id, roots[count:])))
        changed = [f"the argument {name}" for name, part in parts.items() if self._last.get(name) != part]
        self._last, self._made = parts, self._made + 1
        cause = record.change or stale or " and ".join(changed)
        if cause and (self._misses >= _MISSES_IN_A_ROW or self._made > _MOST_RECORDS):
            remedy = (
                "Keep shapes the same, pass a number that varies as a 0-d array, and wrap a native array."
            )
            self._warn("", f"{self._name} keeps being recorded anew, because {cause} changes. {remedy}", 4)
        return presented(result) if record.presents else to_native(result) if record.unwraps else result

    def _keep(self, key: Any, entry: _Entry, record: Record, objects: tuple[int, ...]) -> None:
        """Take note of a try, and say so if it was refused."""
        change = None if record.change is None else (record.change, objects)
        is_set_up = change is not None and change != entry.change
        entry.change, entry.reason = change, record.reason
        if record.reason is None and not record.is_partial:
            entry.records = [record, *entry.records]
        entries = {one: found for one, found in self._entries.items() if found is not entry} | {
            tuple(key): entry
        }
        while sum([len(found.records) or 1 for found in entries.values()]) > _MOST_RECORDS:
            oldest = entries[first := next(iter(entries))]
            oldest.records = oldest.records[:-1]
            if not oldest.records:
                del entries[first]
        self._entries, self._latest = entries, (key, entry)
        if record.reason is None or is_set_up:
            return
        if self._strict:
            raise JitWarning(f"{self._name} cannot be recorded, because {record.reason}.")
        entry.plain_calls, entry.period, self._misses = entry.period, 2 * entry.period, 0
        self._warn(record.reason, f"{self._name} runs plainly, because {record.reason}.", 5)

    def _plainly(self, args: Any, kwargs: Any) -> Any:
        leaves = leaves_of((args, kwargs))
        if not any(type(leaf) is not Array and is_array(leaf) for leaf in leaves):
            return self._function(*args, **kwargs)
        if has_proxies(leaves) or (takes_ndarrays(leaves) and speaks_numpy(self._function)):
            return self._function(*args, **kwargs)
        args, kwargs = map_leaves(lambda leaf: as_array(leaf) if is_array(leaf) else leaf, (args, kwargs))
        result = self._function(*args, **kwargs)
        return result if not is_tracing() and LISTENER.get() is not None else to_native(result)

    def _by_name(self, args: Any, kwargs: Any) -> dict[str, Any]:
        with contextlib.suppress(TypeError, ValueError):
            return dict(inspect.signature(self._function).bind(*args, **kwargs).arguments)
        return {f"number {i}": x for i, x in enumerate(args)} | kwargs  # type: ignore[no-any-return]

    def _recorded(
        self, roots: list[Any], count: int, args: Any, kwargs: Any, is_again: bool = False
    ) -> tuple[Record, Any]:
        names = {id(leaf): name for name, x in self._by_name(args, kwargs).items() for leaf in leaves_of(x)}
        named = [(names.get(id(x), self._name if x is self._function else "an argument"), x) for x in roots]
        record = Record(self._may_batch, is_again)
        return record, record.make(self._function, args, kwargs, roots[:count], named)

    def _warn(self, topic: str, text: str, stacklevel: int) -> None:
        if topic not in self._said:
            self._said.add(topic)
            warnings.warn(text, JitWarning, stacklevel=stacklevel)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """Return what is recorded and fused for these arguments, or why the function runs plainly.

        If there is no record yet, the function is called on copies of the arguments.
        """
        try:
            key, inputs, objects = _key(args, kwargs)
            entry, roots = self._entries.get(tuple(key)) or _Entry(), [*inputs, self._function, *objects]
            record = next((one for one in entry.records if one.stale(roots, inputs[:]) is None), None)
            if record is None and entry.plain_calls > 0:
                return f"{self._name} runs plainly, because {entry.reason}."
            if record is None:
                args, kwargs = mapped(_copied, (args, kwargs))
                _, inputs, objects = _key(args, kwargs)
                record = self._recorded([*inputs, self._function, *objects], len(inputs), args, kwargs)[0]
        except Unrecordable:
            return f"{self._name} runs plainly, because an array is traced, reversed or of unknown shape."
        if record.reason is not None:
            return f"{self._name} runs plainly, because {record.reason}."
        program = record.compiled()
        runs = [f"  {text}" + f" ({count} times)" * (count > 1) for text, count in program.runs.items()]
        first = f"{self._name}: {program.recorded} operations recorded, {program.kept} kept."
        return "\n".join([first, *runs, f"  {'The rest are' if runs else 'All are'} replayed call by call."])


@overload
def jit(f: Callable[P, R], strict: bool = False) -> Jitted[P, R]: ...
@overload
def jit(*, strict: bool = False) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(f: Callable[P, R] | None = None, strict: bool = False) -> Any:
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
