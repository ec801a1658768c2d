"""One call of a function, recorded: where its inputs come from, and how its results are handed back."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from anyxp_devices import backend_of_type, fork_safe_lock

from .._backends.engines import Value, frozen
from .._core.array import Array, is_scalar, same_kind, settled, wrap
from .._core.context import current
from .._core.operands import as_array
from .._core.proxies import Proxy, unproxied
from .._core.views import View, tied
from .._core.writes import setitem
from .calls import Unrecordable, signature
from .collector import only_young_collections
from .proxying import has_proxies, proxied, speaks_numpy
from .recording import Index, Recorder
from .replay import Program
from .surroundings import IMMUTABLE, MISSING, Path, Surroundings
from .trees import CONTAINERS, leaves_of, mapped, rebuilt

_compiling = fork_safe_lock()
_COMPARED_UP_TO = 2**16
"""Bytes of an ndarray that the function reads with NumPy itself, so that its values are in the record."""


class Unbatchable(Exception):
    """This call needs the turns of its loops in order, as when its arrays overlap."""


def is_array(leaf: Any) -> bool:
    """Return whether a leaf is an array, wrapped or native."""
    return isinstance(leaf, (Array, Proxy)) or backend_of_type(type(leaf)) is not None


def takes_ndarrays(leaves: list[Any]) -> bool:
    """Return whether no leaf is another library's own array."""
    return all(isinstance(leaf, np.ndarray) or backend_of_type(type(leaf)) is None for leaf in leaves)


def _stand_in(x: Array) -> Array:
    """Return another handle for an argument, to tell it from a global that is the same array this time."""
    ctx, native = x._ctx, current(settled(x))
    other = ctx.ops.getitem(native, (...,)) if ctx.has_views else ctx.ops.copy(native)
    return wrap(other, ctx, same_kind(x))


def _is_among(x: Array, around: Surroundings) -> bool:
    """Without views, a write reaches another handle only at the end. So one that is found stays itself."""
    if x._ctx.has_views and not x._link:
        return False
    found = {id(thing) for _, thing in around.arrays}
    if isinstance(x._link, View) and id(x._link.base) in found:
        raise Unrecordable
    return id(x) in found


def _write_back(x: Array, native: Any) -> None:
    if x._link:
        setitem(x, ..., wrap(native, x._ctx))
    else:
        x._native = native


class Record:
    """Its inputs are the arguments' arrays, then those that paths lead to, then those that it holds."""

    def __init__(self, strict: bool, may_batch: bool) -> None:
        self.recorder, self._may_batch = Recorder(strict), may_batch
        self.reason: str | None = None
        self.is_partial = self.writes = self.unwraps = False
        self.presents = False
        """Whether the caller gets the arrays and scalars of `anyxp.numpy`."""
        self.guards: list[tuple[Path, Any]] = []
        self.paths: list[tuple[list[Path], Any]] = []
        """For each array from outside, all the ways to it, and its signature."""
        self.same: list[tuple[Path, int]] = []
        """The arrays from outside that must be one of the arguments."""
        self.program: Program | None = None
        self.held: list[Any] = []
        self.changed: list[int] = []
        """The inputs that must be given their new values, because a write does not reach their memory."""
        self._makers: list[Callable[[list[Any], list[Any], list[Any]], Any]] = []

    def make(self, function: Any, args: Any, kwargs: Any, arrays: list[Array], named: list[Path]) -> Any:
        """Call the function, and return its result."""
        recorder, code = self.recorder, getattr(function, "__code__", None)
        self._line = f"{code.co_filename}:{code.co_firstlineno}" if code else "its end"
        around = Surroundings([Path("the function", function), *named])
        before = [
            (path, x, as_array(x), settled(x) if type(x) is Array else x)
            for path, x in around.arrays
            if _is_plain(x)
        ]
        doubles = {id(x): x if _is_among(x, around) else _stand_in(x) for x in arrays}
        given = [doubles[id(x)] for x in arrays]
        natives = [x._native for x in given]
        self._inputs = [recorder.value_of(x._native, x._ctx) for x in given]
        self._inputs = [
            x if x not in self._inputs[:i] else Value(natives[i]) for i, x in enumerate(self._inputs)
        ]
        rest, own = iter(given), leaves_of((args, kwargs))
        is_strict = any(type(leaf) is Array for leaf in own)
        self.presents = has_proxies(own) or (not is_strict and takes_ndarrays(own) and speaks_numpy(function))
        leaves = [next(rest) if is_array(leaf) else leaf for leaf in own]
        if self.presents:
            leaves = [
                proxied(x) if isinstance(leaf, (Proxy, np.ndarray)) else x
                for x, leaf in zip(leaves, own, strict=True)
            ]
        passed = rebuilt((args, kwargs), iter(leaves))
        originals = {id(double): x for double, x in zip(given, arrays, strict=True)}
        originals |= {id(x): leaf for x, leaf in zip(leaves, own, strict=True) if isinstance(x, Proxy)}
        copies = [
            (a, b, _items(b)) for a, b in zip(_containers((args, kwargs)), _containers(passed), strict=True)
        ]
        try:
            result = recorder.run(function, *passed[0], **passed[1])
        finally:
            for i, (x, double, native) in enumerate(zip(arrays, given, natives, strict=True)):
                if double._native is not native or (x._link and self._inputs[i].is_written):
                    self.changed.append(i)
                    _write_back(x, double._native)
            has_moved = _copy_back(copies, originals)
        if has_proxies(result):
            result, self.presents = mapped(unproxied, result), self.presents or not is_strict
        if recorder.caught:
            recorder.refuse("it catches an exception that the values caused", recorder.caught)
        if has_moved:
            self._refuse("it changes a list or a dict among its arguments")
        if any(given[i]._ctx.has_views and given[i]._native is not natives[i] for i in self.changed):
            self._refuse("it changes the shape of an argument")
        if name := around.drawn_from():
            self._refuse(f"it draws random numbers from {name}")
        owners = given + self._find_outside(before)
        self._guard(around)
        made = self._describe_results(result, owners) if recorder.reason is None else None
        self._hold_the_rest()
        self.reason, self.is_partial, self._operations = (
            recorder.reason,
            recorder.is_partial,
            recorder.operations,
        )
        self.writes = any(one.writes and one.operands[0].memory is None for one in recorder.operations)
        del self.recorder
        if made is None:
            found = leaves_of(result)
            return (
                rebuilt(result, (originals.get(id(x), x) for x in found))
                if {*map(id, found)} & {*originals}
                else result
            )
        return self._assembled([*arrays, *owners[len(arrays) :]], made)

    def _refuse(self, reason: str) -> None:
        self.recorder.refuse(reason, self._line)

    def _find_outside(self, before: list[tuple[Path, Any, Array, Any]]) -> list[Array]:
        """Make inputs of the arrays that were found around the function and that it used."""
        used: dict[Value, int] = {}
        owners: list[Array] = []
        self._unused = []
        for path, thing, x, native in before:
            value, now = (
                None if x._link and not x._ctx.has_views else self.recorder.known(native),
                path.read(),
            )
            if now is not thing and value is not None:
                self._refuse(f"it gives {path.name} a new array")
            elif now is thing and value is None:
                self._unused.append((path, thing, x))
                if type(thing) is Array and x._native is not native:
                    self._refuse(f"it overwrites {path.name}")
            elif value in self._inputs and value not in used:
                self.same.append((path, self._inputs.index(value)))
            elif value in used:
                self.paths[used[value]][0].append(path)
            elif value is not None:
                used[value] = len(self.paths)
                try:
                    self.paths.append(([path], signature(x)))
                except Unrecordable:
                    self._refuse(f"a library's own autograd or transform follows {path.name}")
                    continue
                if type(thing) is Array and x._native is not native:
                    self.changed.append(len(self._inputs))
                self._inputs.append(value)
                owners.append(x)
        return owners

    def _guard(self, around: Surroundings) -> None:
        """What the function itself changes is a side effect, which happens on the first call only."""
        self.guards = [
            (path, thing) for path, thing in around.others if path.steps and _is_same(path.read(), thing)
        ]
        for path, thing, x in self._unused:
            if type(thing) is np.ndarray and thing.nbytes <= _COMPARED_UP_TO:
                self.guards.append((path.through(_contents), _contents(thing)))
            elif type(thing) is Array and not x._link:
                self.guards.append((path.through(_outline), _outline(x)))
            else:
                self.guards.append((path, thing))
        del self._unused

    def _hold_the_rest(self) -> None:
        """An array that was not found must outlive the call, or it was made by unrecorded means."""
        recorder, inputs = self.recorder, set(self._inputs)
        rest = [entry for entry in recorder.outside if entry[0] not in inputs]
        recorder.outside = []
        if not all(ctx.has_views for _, _, ctx in rest):
            self._refuse(
                "it uses an array from outside by a way that cannot be followed. Pass it as an argument"
            )
        roots = [weakref.ref(_root(native)) for _, native, _ in rest]
        views = [(value, None if _root(native) is native else _view_of(native)) for value, native, _ in rest]
        del rest
        for (value, view), ref in zip(views, roots, strict=True):
            if (root := ref()) is None or (view is not None and type(root) is not np.ndarray):
                self._refuse("it uses an array that another package made during the call")
                return
            self._inputs.append(value)
            self.held.append(root if view is None else view(root))
        if self.held:  # which may be views of those that were found
            self.guards += [(paths[0], paths[0].read()) for paths, _ in self.paths]

    def _describe_results(self, result: Any, owners: list[Array]) -> list[Any] | None:
        """Note how each leaf is made again. Return what a replay would, or None if one cannot be."""
        self._results: list[Value] = []
        natives: list[Any] = []
        places = {id(x): i for i, x in reversed(list(enumerate(owners)))}
        made: dict[int, int] = {}

        def result_place(x: Array) -> int:
            natives.append(settled(x))
            self._results.append(self.recorder.value_of(x._native, x._ctx))
            return len(natives) - 1

        for i in self.changed:
            result_place(owners[i])
        self._leaves = [self._describe(leaf, made, places, result_place) for leaf in leaves_of(result)]
        self._shape = rebuilt(result, iter([None] * len(self._leaves)))
        return natives if self.recorder.reason is None else None

    def _describe(self, x: Any, made: dict[int, int], places: dict[int, int], result_place: Any) -> int:
        """Return the place of a leaf's maker. A closure that called itself would keep the results alive."""
        if id(x) not in made:
            maker = self._maker(x, made, places, result_place)
            made[id(x)] = len(self._makers)
            self._makers.append(maker)
        return made[id(x)]

    def _maker(self, x: Any, made: dict[int, int], places: dict[int, int], result_place: Any) -> Any:
        if (place := places.get(id(x))) is not None:
            return lambda inputs, natives, made: inputs[place]
        if type(x) is not Array:
            if not isinstance(x, (*IMMUTABLE, enum.Enum, type)):
                self._refuse(f"it returns a {type(x).__name__}, which is neither an Array nor a constant")
            return lambda inputs, natives, made: x
        if isinstance(x._link, View):
            base, steps = self._describe(x._link.base, made, places, result_place), x._link.steps()
            if any(
                hasattr(part, "dtype") or isinstance(part, Index)
                for step in steps
                for part in leaves_of(step.argument)
            ):
                self._refuse("it returns a view whose place depends on the values")
            return lambda inputs, natives, made: _view(made[base], steps)
        if x._ctx.below is not None:
            self._refuse("it returns a value from inside a gradient")
            return None
        number, ctx, link = result_place(x), x._ctx, x._link
        return lambda inputs, natives, made: wrap(natives[number], ctx, link)

    def _assembled(self, inputs: list[Array], natives: list[Any]) -> Any:
        made: list[Any] = []
        for maker in self._makers:
            made.append(maker(inputs, natives, made))
        return (
            made[-1] if self._shape is None else rebuilt(self._shape, iter([made[i] for i in self._leaves]))
        )

    def compiled(self) -> Program:
        """Return the program. It is made at the first replay, so a single call does not pay for it."""
        with _compiling:
            if self.program is None:
                operations, self._operations = self._operations, []
                try:
                    with only_young_collections():
                        self.program = Program(operations, self._inputs, self._results, self._may_batch)
                except BaseException:  # as for Ctrl-C. The passes have changed the record, so it is made anew
                    self.guards = [(Path("the record", None), MISSING)]
                    raise
            return self.program

    def stale(self, inputs: list[Array]) -> str | None:
        """Add the arrays from outside to the inputs. Return the name of what has changed, if anything."""
        for path, thing in self.guards:
            now = path.read()
            if now is not thing and not _is_same(now, thing):
                return path.name
        for path, place in self.same:
            if path.read() is not inputs[place]:
                return path.name
        for paths, expected in self.paths:
            thing = paths[0].read()
            if not _is_plain(thing) or any(path.read() is not thing for path in paths[1:]):
                return paths[0].name
            inputs.append(as_array(thing))
            if signature(inputs[-1]) != expected:
                return paths[0].name
        return None

    def replay(self, inputs: list[Array]) -> Any:
        """Make the call again on these arrays."""
        handles = [
            current(x._native) if x._link else settled(x) if self.writes else x._native for x in inputs
        ]
        program = self.program or self.compiled()
        handles += self.held
        for holds in program.conditions:
            if not holds(handles):
                raise Unbatchable
        natives = program(*handles)
        if self.changed:
            for place, i in enumerate(self.changed):
                _write_back(inputs[i], natives[place])
        return self._assembled(inputs, natives)


def _is_plain(thing: Any) -> bool:
    """Return whether something is an array that anyxp takes."""
    if type(thing) is Array:
        return thing._ctx.below is None
    try:
        return is_array(thing) and as_array(thing) is not None
    except TypeError:
        return False


def _is_same(now: Any, then: Any) -> bool:
    if now is then or now is MISSING or type(now) is not type(then):
        return now is then
    return not is_array(now) and bool(frozen(now) == frozen(then))


def _contents(x: Any) -> Any:
    return x.shape, x.dtype.str, x.tobytes()


def _outline(x: Array) -> Any:
    return x.shape, x.dtype.name, x.device.name, is_scalar(x)


def _root(native: Any) -> Any:
    base = getattr(native, "base", None)
    return base if type(base) is np.ndarray and base.flags.forc else native


def _view_of(x: Any) -> Callable[[Any], Any]:
    """Return the way from an ndarray's base to it, which keeps neither alive."""
    shape, dtype, strides, offset = x.shape, x.dtype, x.strides, x.ctypes.data - x.base.ctypes.data
    return lambda base: np.ndarray(shape, dtype, base.ravel("K"), offset, strides)


def _view(x: Array, steps: list[Any]) -> Array:
    for step in steps:
        x = tied(x, x._ctx, x._ctx.box(step.get(x._ctx, x._native)), step)
    return x


def _containers(tree: Any) -> list[Any]:
    """Return all the lists and dicts in a tree."""
    if not isinstance(tree, CONTAINERS):
        return []
    return [tree] * (not isinstance(tree, tuple)) + [x for part in _items(tree) for x in _containers(part)]


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _copy_back(copies: list[tuple[Any, Any, list[Any]]], originals: dict[int, Any]) -> bool:
    """Make in the caller's lists and dicts the changes to their copies. Return whether there were any."""
    originals = originals | {id(copy): original for original, copy, _ in copies}
    changed = [entry for entry in copies if [*map(id, _items(entry[1]))] != [*map(id, entry[2])]]
    for original, copy, _ in changed:
        original.clear()
        if isinstance(copy, dict):
            original.update({key: originals.get(id(x), x) for key, x in copy.items()})
        else:
            original.extend([originals.get(id(x), x) for x in copy])
    return bool(changed)
