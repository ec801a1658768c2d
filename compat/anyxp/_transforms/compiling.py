"""`jit`: record a function at its first call, and replay the record after that."""

from __future__ import annotations

import contextlib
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
from .calls import NATIVE, SIGNATURES, Unrecordable, describe, signature_on
from .proxying import has_proxies, speaks_numpy
from .recording import JitWarning as JitWarning
from .records import Record, Unbatchable, is_array, takes_ndarrays
from .surroundings import IMMUTABLE, Path
from .trees import leaves_of, mapped

P = ParamSpec("P")
R = TypeVar("R")

__all__ = ["JitWarning", "jit"]
_FAILED, _UNBATCHABLE = object(), object()
_MOST_RECORDS = 64
_MISSES_IN_A_ROW = 10


def _key(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], list[Array]]:
    is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
    device = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    key: list[Any] = [POLICY.get() if POLICY.may_be_set or POLICY.open_blocks else None, device.name]
    arrays: list[Array] = []
    for x in args:
        if type(x) is Array and not x._link and x._native.ndim:
            found = (SIGNATURES.get(x._ctx) or signature_on(x._ctx))(x._native)
            if found is None:
                raise Unrecordable
            key += x._ctx, found
            arrays.append(x)
        else:
            describe(x, key, arrays)
    if kwargs:
        key.append("keywords")
        describe(kwargs, key, arrays)
    count = len(arrays)
    if arrays[0] is arrays[1] if count == 2 else count > 2 and len({*map(id, arrays)}) < count:
        key.append(tuple([[*map(id, arrays)].index(id(x)) for x in arrays]))
    return key, arrays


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
        self._name = getattr(function, "__name__", "the function")
        self._records: dict[Any, Record] = {}
        self._latest: tuple[Any, Record | None] = None, None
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
            key, inputs = _key(args, kwargs)
            (last, record), count = self._latest, len(inputs)
            if key != last:  # which is quicker than a hash
                record = self._records.get(tuple(key))
                self._latest = (None if record is None else key), record
            stale = (
                record.stale(inputs)
                if record is not None and (record.guards or record.paths or record.same)
                else None
            )
        except Unrecordable:
            return self._plainly(args, kwargs)
        if record is not None and stale is None:
            if record.reason is not None or (record.changed and _are_entangled(inputs, count)):
                return self._plainly(args, kwargs)
            try:
                self._misses, result = 0, record.replay(inputs)
            except (ArithmeticError, IndexError, ValueError):
                if record.writes or record.changed:
                    raise
                result = _FAILED
            except Unbatchable:
                result = _UNBATCHABLE
            if result is _FAILED:  # the function may catch that, and else the traceback shows its line
                return self._plainly(args, kwargs)
            if result is _UNBATCHABLE:
                self._in_order = self._in_order or Jitted(self._function, self._strict, may_batch=False)
                return self._in_order(*args, **kwargs)
        elif _share_a_base(inputs[:count]):
            return self._plainly(args, kwargs)
        else:
            try:
                record, result = self._record(key, inputs[:count], args, kwargs, stale)
            except Unrecordable:  # before the function is called
                return self._plainly(args, kwargs)
        return presented(result) if record.presents else to_native(result) if record.unwraps else result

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

    def _recorded(self, strict: bool, arrays: list[Array], args: Any, kwargs: Any) -> tuple[Record, Any]:
        objects = [
            Path(name, leaf)
            for name, x in self._by_name(args, kwargs).items()
            for leaf in leaves_of(x)
            if not (is_array(leaf) or isinstance(leaf, IMMUTABLE))
        ]
        record = Record(strict, self._may_batch)
        return record, record.make(self._function, args, kwargs, arrays, objects)

    def _record(self, key: Any, arrays: list[Array], args: Any, kwargs: Any, stale: str | None) -> Any:
        parts = {name: _key((x,), {})[0][2:] for name, x in self._by_name(args, kwargs).items()}
        record, result = self._recorded(self._strict, arrays, args, kwargs)
        record.unwraps = NATIVE in key
        if not record.is_partial or record.reason is not None:
            self._records = dict([*self._records.items()][1 - _MOST_RECORDS :]) | {tuple(key): record}
            self._latest = key, record
        changed = [f"the argument {name}" for name, part in parts.items() if self._last.get(name) != part]
        self._last, self._misses, self._made = parts, self._misses + 1, self._made + 1
        if record.reason is not None:
            self._warn(record.reason, f"{self._name} runs plainly, because {record.reason}.")
        elif (stale or changed) and (self._misses >= _MISSES_IN_A_ROW or self._made > _MOST_RECORDS):
            cause = stale or " and ".join(changed)
            remedy = "Keep shapes the same, and pass a number that varies as a 0-d array."
            self._warn("", f"{self._name} keeps being recorded anew, because {cause} changes. {remedy}")
        return record, result

    def _warn(self, topic: str, text: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            warnings.warn(text, JitWarning, stacklevel=4)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """Return what is recorded and fused for these arguments, or why the function runs plainly.

        If there is no record yet, the function is called on copies of the arguments.
        """
        try:
            key, inputs = _key(args, kwargs)
            record = self._records.get(tuple(key))
            if record is None or record.stale(inputs):
                args, kwargs = mapped(_copied, (args, kwargs))
                record = self._recorded(False, _key(args, kwargs)[1], args, kwargs)[0]
        except Unrecordable:
            return f"{self._name} runs plainly, because an array is being traced, or has no known shape."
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
    """Return a function that gives the answers of `f`, and makes its writes, sooner.

    One that cannot be recorded runs plainly with a `JitWarning`, which `strict` raises instead.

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
