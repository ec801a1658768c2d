"""One call of a function, recorded: where its inputs come from, and how its results are handed back."""

from __future__ import annotations

import dataclasses
import enum
import itertools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from anyxp_devices import backend_of_type, fork_safe_lock

from .._backends.engines import Value
from .._core.array import Array, same_kind, settled, wrap
from .._core.context import Following, current
from .._core.operands import as_array
from .._core.proxies import Proxy, unproxied
from .._core.views import View, tied
from .._core.writes import setitem
from .._numpy.logic import may_share_memory
from .calls import Unrecordable, is_array, signature
from .collector import only_young_collections
from .guards.arrays import Found
from .guards.capture import CapturedState
from .guards.checks import Guards
from .guards.execution import Execution
from .guards.purity import IMMUTABLE
from .proxying import has_proxies, layers_of, proxied, speaks_numpy
from .recording import Index, Recorder
from .replay import Program
from .trees import CONTAINERS, leaves_of, mapped, rebuilt

_compiling = fork_safe_lock()


class Unbatchable(Exception):
    """This call needs the turns of its loops in order, as when its arrays overlap."""


class Failed(Exception):
    """A replay has raised and has left all as it was. The function may catch that, so it is to be called."""


def takes_ndarrays(leaves: list[Any]) -> bool:
    """Return whether no leaf is another library's own array."""
    return all(isinstance(leaf, np.ndarray) or backend_of_type(type(leaf)) is None for leaf in leaves)


def _stand_in(x: Array) -> Array:
    """Return a plain array for an argument that is a tied view. Writes to it are carried back at the end."""
    ctx, native = x._ctx, current(settled(x))
    other = ctx.ops.getitem(native, (...,)) if ctx.has_views else ctx.ops.copy(native)
    return wrap(other, ctx, same_kind(x))


def _write_back(x: Array, native: Any) -> None:
    if x._link:
        setitem(x, ..., wrap(native, x._ctx))
    else:
        x._native = native


class Record:
    """Its inputs are the arguments' arrays, then the arrays from outside, then its constants."""

    def __init__(self, may_batch: bool, is_again: bool) -> None:
        self.recorder, self._may_batch, self._is_again = Recorder(), may_batch, is_again
        self.reason: str | None = None
        self.change: str | None = None
        """The name of something outside that the call has changed, other than the contents of an `Array`."""
        self.is_partial = self.writes = self.unwraps = False
        self.presents = False
        """Whether the caller gets the arrays and scalars of `anyxp.numpy`."""
        self.guards: Guards | None = None
        self.program: Program | None = None
        self.changed: list[int] = []
        """The inputs that must be given their new values, because a write does not reach their memory."""
        self._outside: list[int] = []
        self._twins: list[tuple[int, int]] = []
        self._raw: list[int] = []
        """Among what the guards find: the further inputs, the pairs that must hold the same native array, and
        the native arrays that no write may reach."""
        self._constants: list[Any] = []
        self._backed_up: list[int] = []
        self._makers: list[Callable[[list[Any], list[Any], list[Any]], Any]] = []

    def make(
        self, function: Any, args: Any, kwargs: Any, arrays: list[Array], roots: Sequence[tuple[str, Any]]
    ) -> Any:
        """Call the function, and return its result. The `roots` of its state begin with the `arrays`."""
        recorder, self._line = self.recorder, _first_line(function)
        state = self._captured(roots, arrays)
        doubles = {id(x): _stand_in(x) if x._link and recorder.reason is None else x for x in arrays}
        given = [doubles[id(x)] for x in arrays]
        natives = [*map(settled, given)]
        for native in natives:
            recorder.admit(native)
        values = [recorder.value_of(x._native, x._ctx) for x in given]
        self._inputs = [x if x not in values[:i] else Value(natives[i]) for i, x in enumerate(values)]

        rest, own = iter(given), leaves_of((args, kwargs))
        is_strict = any(type(leaf) is Array for leaf in own)
        self.presents = has_proxies(own) or (not is_strict and takes_ndarrays(own) and speaks_numpy(function))
        leaves = [next(rest) if is_array(leaf) else leaf for leaf in own]
        if self.presents:
            pairs = zip(leaves, own, strict=True)
            leaves = [proxied(x) if isinstance(leaf, (Proxy, np.ndarray)) else x for x, leaf in pairs]
        passed = _with_leaves((args, kwargs), iter(leaves))
        originals = {id(double): x for double, x in zip(given, arrays, strict=True)}
        originals |= {id(x): leaf for x, leaf in zip(leaves, own, strict=True) if isinstance(x, Proxy)}
        containers = zip(_containers((args, kwargs)), _containers(passed), strict=True)
        copies = [(a, b, _items(b)) for a, b in containers]
        try:
            if state.reads_all or state.obstacle is not None:
                result = recorder.run(function, *passed[0], **passed[1])
            else:
                execution = Execution(state, lambda: self._note_obstacle(state))
                result = recorder.run(execution.run, function, *passed[0], **passed[1])
        finally:
            state.on_array = None
            for i, (x, double, native) in enumerate(zip(arrays, given, natives, strict=True)):
                if double._native is not native or (double is not x and self._inputs[i].is_written):
                    self.changed.append(i)
                    if double is not x:
                        _write_back(x, double._native)
            has_moved = _copy_back(copies, originals)
        originals |= {id(copy): original for original, copy, _ in copies}

        if has_proxies(result):
            result, self.presents = mapped(unproxied, result), self.presents or not is_strict
        self.change = "a list or a dict among its arguments" if has_moved else state.change()
        self._judge(state, result, [copy for _, copy, _ in copies])
        if any(given[i]._ctx.has_views and given[i]._native is not natives[i] for i in self.changed):
            self._refuse("it changes the shape of an argument")
        owners = given + self._find_outside(state.arrays, natives, result)
        made = self._describe_results(result, owners, state) if recorder.reason is None else None
        self._settle(state)
        if made is None or self.reason is not None:
            return _with_originals(result, originals)
        return self._assembled([*arrays, *owners[len(arrays) :]], made)

    def _captured(self, roots: Sequence[tuple[str, Any]], arrays: list[Array]) -> CapturedState:
        """Read all the code, which spares the call a trace, unless that may find more state than matters."""
        ties = [x for x in arrays if isinstance(x._native, Following)]
        state = CapturedState(roots, reads_all=bool(ties) or not self._is_again)
        if any(map(state.is_reached_twice, ties)):
            raise Unrecordable
        if state.reads_all and not ties and (state.obstacle is not None or state.is_large()):
            state = CapturedState(roots, reads_all=False)
        for found in state.arrays:
            self._admit(found)
        state.on_array = self._admit
        self._note_obstacle(state)
        return state

    def _admit(self, found: Found) -> None:
        if not isinstance(found.thing, np.ndarray):
            self.recorder.admit(found.native)

    def _refuse(self, reason: str) -> None:
        self.recorder.refuse(reason, self._line)

    def _note_obstacle(self, state: CapturedState) -> None:
        if state.obstacle is not None:
            self.recorder.refuse(state.obstacle[0], state.obstacle[1] or self._line)

    def _judge(self, state: CapturedState, result: Any, containers: list[Any]) -> None:
        """Refuse what the call has done that a replay would not."""
        self._note_obstacle(state)
        if self.recorder.caught:
            self.recorder.refuse("it catches an exception that the values caused", self.recorder.caught)
        if self.change is not None:
            self._refuse(f"it changes {self.change}")
        if any(state.holds(x) or id(x) in map(id, containers) for x in _containers(result)):
            self._refuse("it returns a list or a dict from outside")

    def _find_outside(self, outside: list[Found], arguments: list[Any], result: Any) -> list[Array]:
        """Make inputs of the arrays that were found around the function and that it used or returns."""
        places = {id(native): place for place, native in reversed(list(enumerate(arguments)))}
        self._twins = [(places[id(x)], i) for i, x in enumerate(arguments) if places[id(x)] != i]
        returned = {id(_base_of(x)) for x in _results_in(result) if type(x) is Array}
        owners: list[Array] = []
        for place, name, thing, x, native in outside:
            if type(thing) is not Array:
                self._raw.append(place)
            if isinstance(native, Following) or x is None:  # which is read through its base, or by NumPy
                continue
            if places.setdefault(id(native), place) != place:
                self._twins.append((places[id(native)], place))
                continue
            value = (
                self.recorder.value_of(native, x._ctx)
                if id(thing) in returned
                else self.recorder.known(native)
            )
            if value is None:
                if x._native is not native:
                    self._refuse(f"it overwrites {name}")
                continue
            try:
                signature(x)
            except Unrecordable:
                self._refuse(f"a library's own autograd or transform follows {name}")
            if x._native is not native:
                self.changed.append(len(self._inputs))
            self._inputs.append(value)
            self._outside.append(place)
            owners.append(x)
        return owners

    def _settle(self, state: CapturedState) -> None:
        """Take from the recorder and from the state what a replay needs, and let go of the rest."""
        recorder, inputs = self.recorder, set(self._inputs)
        if any(value not in inputs for value, _, _ in recorder.outside):
            self._refuse("it uses an array that another package has made. Pass it as an argument")
        if recorder.reason is None and (problem := recorder.constants.problem_at_the_end(self._results)):
            self._refuse(problem)
        self.reason, self.is_partial = recorder.reason, recorder.is_partial
        if self.reason is None:
            self.guards, self._operations = state.guards(), recorder.operations
            self.writes = any(one.writes and one.operands[0].memory is None for one in self._operations)
            can_fail = self.writes and any(one.may_raise for one in self._operations)
            if can_fail and (state.has_handlers or self.changed):
                self._backed_up = [i for i, value in enumerate(self._inputs) if value.is_written]
            self._inputs += recorder.constants.copies
            self._constants = [*recorder.constants.copies.values()]
        del self.recorder

    def _describe_results(self, result: Any, owners: list[Array], state: CapturedState) -> list[Any] | None:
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
        for x in _results_in(result):
            if _is_record_like(x) and state.holds(x):
                self._refuse(f"it returns a {type(x).__name__} from outside")
                return None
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
        if _is_record_like(x):
            cls, fields = type(x), rebuilt(vars(x), itertools.repeat(None))
            parts = [self._describe(leaf, made, places, result_place) for leaf in leaves_of(vars(x))]
            return lambda inputs, natives, made: _instance(
                cls, rebuilt(fields, iter([made[i] for i in parts]))
            )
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
                    self.guards = None
                    raise
            return self.program

    def stale(self, roots: list[Any], inputs: list[Array]) -> str | None:
        """Return the name of what has changed, or else add the arrays from outside to the inputs."""
        found = "the record" if self.guards is None else self.guards.found(roots)
        if isinstance(found, str):
            return found
        for first, second in self._twins:
            if _native_of(found[first]) is not _native_of(found[second]):
                return "which arrays are the same"
        if self._outside:
            inputs += [as_array(found[place]) for place in self._outside]
        if self._raw and self.writes and self._reaches_raw_memory(found, inputs):
            del inputs[len(inputs) - len(self._outside) :]
            return "a native array that shares memory with one that is written to"
        return None

    def _reaches_raw_memory(self, found: list[Any], inputs: list[Array]) -> bool:
        written = [x for x, value in zip(inputs, self._inputs, strict=False) if value.is_written]
        raw = [found[place] for place in self._raw]
        raw = [x.view("u1") if type(x) is np.ndarray and x.dtype.kind not in "biufc" else x for x in raw]
        return any(may_share_memory(x, y) for x in written for y in raw)

    def replay(self, inputs: list[Array]) -> Any:
        """Make the call again on these arrays."""
        handles = [
            current(x._native) if x._link else settled(x) if self.writes else x._native for x in inputs
        ]
        program = self.program or self.compiled()
        handles += self._constants
        for holds in program.conditions:
            if not holds(handles):
                raise Unbatchable
        backups = [inputs[i]._ctx.ops.copy(handles[i]) for i in self._backed_up] if self._backed_up else ()
        try:
            natives = program(*handles)
        except Exception:
            if self.writes and not backups:
                raise
            for i, backup in zip(self._backed_up, backups, strict=True):
                inputs[i]._ctx.ops.setitem(handles[i], (...,), backup)
            raise Failed from None
        if self.changed:
            for place, i in enumerate(self.changed):
                _write_back(inputs[i], natives[place])
        return self._assembled(inputs, natives)


def _first_line(function: Any) -> str:
    *_, innermost = layers_of(function)
    code = getattr(innermost, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else "its end"


def _native_of(x: Any) -> Any:
    return x._native if type(x) is Array else x


def _base_of(x: Array) -> Array:
    return x._link.base if isinstance(x._link, View) else x


def _is_record_like(x: Any) -> bool:
    """Return whether a result is no more than its named fields."""
    is_dataclass = dataclasses.is_dataclass(x) and not isinstance(x, type)
    return type(x) is SimpleNamespace or (
        is_dataclass and hasattr(x, "__dict__") and not hasattr(x, "__slots__")
    )


def _instance(cls: type, fields: dict[str, Any]) -> Any:
    made = cls() if cls is SimpleNamespace else object.__new__(cls)
    vars(made).update(fields)
    return made


def _results_in(result: Any, seen: tuple[int, ...] = ()) -> list[Any]:
    """Return the leaves of a result, and those of the dataclasses among them."""
    found = []
    for leaf in leaves_of(result):
        found.append(leaf)
        if _is_record_like(leaf) and id(leaf) not in seen:
            found += _results_in(vars(leaf), (*seen, id(leaf)))
    return found


def _with_leaves(tree: Any, leaves: Any) -> Any:
    """Like `rebuilt`, but it keeps a container whose leaves stay, so the function gets the caller's own."""
    if not isinstance(tree, CONTAINERS):
        return next(leaves)
    old = list(tree.values() if isinstance(tree, dict) else tree)
    new = [_with_leaves(part, leaves) for part in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return tree
    hollow = rebuilt(tree, itertools.repeat(None))
    if isinstance(tree, tuple):
        return type(tree)(*new) if hasattr(tree, "_fields") else type(tree)(new)
    for key, part in zip(tree if isinstance(tree, dict) else range(len(new)), new, strict=True):
        hollow[key] = part
    return hollow


def _with_originals(result: Any, originals: dict[int, Any]) -> Any:
    """Return a result with the caller's own objects in the place of their stand-ins."""
    if id(result) in originals:
        return originals[id(result)]
    return _with_leaves(result, iter([originals.get(id(x), x) for x in leaves_of(result)]))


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
        if original is copy:
            continue
        original.clear()
        if isinstance(copy, dict):
            original.update({key: originals.get(id(x), x) for key, x in copy.items()})
        else:
            original.extend([originals.get(id(x), x) for x in copy])
    return bool(changed)
