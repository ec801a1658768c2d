"""One call of a function under a recorder: where its inputs come from, and whether it can be made again."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np

from anyxp_devices import backend_of_type

from ...._backends.records import Record, Value
from ...._core.array import Array, with_buffer
from ...._core.emulated import EmulatedView
from ...._core.interpreters import run_under
from ...._core.proxies import Proxy, unproxied
from ...._core.views import View
from ...._rules.declaring import Handle
from ...._runtime.trees import Tree, leaves_of, mapped
from ...proxying import has_proxies, layers_of, proxied, speaks_numpy
from ..guards.arrays import Found
from ..guards.capture import CapturedState
from ..guards.execution import Execution
from ..keys import Unrecordable, is_array, signature
from .arguments import containers_in, copy_back, items_of, stand_in, with_leaves, with_originals, write_back
from .bindings import Bindings
from .recorder import Recorder
from .results import Assembly, Results, is_record_like, results_in


def takes_ndarrays(leaves: list[Tree]) -> bool:
    """Return whether no leaf is another library's own array."""
    return all(isinstance(leaf, np.ndarray) or backend_of_type(type(leaf)) is None for leaf in leaves)


class RecordedCall:
    """It is used once. If it has no `reason` after `make`, it has all that a replay needs."""

    record: Record
    assembly: Assembly
    state: CapturedState
    seconds: float

    def __init__(self, is_again: bool) -> None:
        self.recorder, self._is_again, self.bindings = Recorder(), is_again, Bindings()
        self.change: str | None = None
        """The name of something outside that the call has changed, other than the contents of an `Array`."""
        self.presents = False
        """Whether the caller gets the arrays and scalars of `anyxp.numpy`."""

    @property
    def reason(self) -> str | None:
        """Why there can be no replay."""
        return self.recorder.reason

    def make(
        self,
        function: Callable[..., Tree],
        args: Tree,
        kwargs: Tree,
        arrays: list[Array],
        roots: Sequence[tuple[str, Tree]],
    ) -> Tree:
        """Call the function, and return its result. The `roots` of its state begin with the `arrays`."""
        recorder, self._line = self.recorder, _first_line(function)
        state = self.state = self._captured(roots, arrays)
        doubles = {id(x): stand_in(x) if x._link and recorder.reason is None else x for x in arrays}
        given = [doubles[id(x)] for x in arrays]
        natives = [*map(with_buffer, given)]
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
        passed = with_leaves((args, kwargs), iter(leaves))
        originals = {id(double): x for double, x in zip(given, arrays, strict=True)}
        originals |= {id(x): leaf for x, leaf in zip(leaves, own, strict=True) if isinstance(x, Proxy)}
        containers = zip(containers_in((args, kwargs)), containers_in(passed), strict=True)
        copies = [(a, b, items_of(b)) for a, b in containers]
        started = time.perf_counter()
        try:
            if state.reads_all or state.obstacle is not None:
                result = run_under(recorder, function, *passed[0], **passed[1])
            else:
                execution = Execution(state, lambda: self._note_obstacle(state))
                result = run_under(recorder, execution.run, function, *passed[0], **passed[1])
        finally:
            state.on_array, self.seconds = None, time.perf_counter() - started
            for i, (x, double, native) in enumerate(zip(arrays, given, natives, strict=True)):
                if double._native is not native or (double is not x and self._inputs[i].is_written):
                    self.bindings.changed.append(i)
                    if double is not x:
                        write_back(x, double._native)
            has_moved = copy_back(copies, originals)
        originals |= {id(copy): original for original, copy, _ in copies}

        if has_proxies(result):
            result, self.presents = mapped(unproxied, result), self.presents or not is_strict
        self.change = "a list or a dict among its arguments" if has_moved else state.change()
        self._judge(state, result, [copy for _, copy, _ in copies])
        if any(given[i]._ctx.has_views and given[i]._native is not natives[i] for i in self.bindings.changed):
            self._refuse("it changes the shape of an argument")
        owners = given + self._find_outside(state.arrays, natives, result)
        results = Results(recorder, owners, self._refuse)
        if recorder.reason is None:
            self._describe(results, result, owners, state)
        self._settle(results)
        if recorder.reason is not None:
            return with_originals(result, originals)
        return self.assembly([*arrays, *owners[len(arrays) :]], results.natives)

    def _captured(self, roots: Sequence[tuple[str, Tree]], arrays: list[Array]) -> CapturedState:
        """Read all the code, which spares the call a trace, unless that may find more state than matters."""
        views = [x for x in arrays if isinstance(x._native, EmulatedView)]
        state = CapturedState(roots, reads_all=bool(views) or not self._is_again)
        if any(map(state.is_reached_twice, views)):
            raise Unrecordable
        if state.reads_all and not views and (state.obstacle is not None or state.is_large()):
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

    def _judge(self, state: CapturedState, result: Tree, containers: list[Tree]) -> None:
        """Refuse what the call has done that a replay would not."""
        self._note_obstacle(state)
        if self.recorder.caught:
            self.recorder.refuse("it catches an exception that the values caused", self.recorder.caught)
        if self.change is not None:
            self._refuse(f"it changes {self.change}")
        if any(state.holds(x) or id(x) in map(id, containers) for x in containers_in(result)):
            self._refuse("it returns a list or a dict from outside")

    def _find_outside(self, outside: list[Found], arguments: list[Handle], result: Tree) -> list[Array]:
        """Make inputs of the arrays that were found around the function and that it used or returns."""
        places = {id(native): place for place, native in reversed(list(enumerate(arguments)))}
        self.bindings.twins = [(places[id(x)], i) for i, x in enumerate(arguments) if places[id(x)] != i]
        returned = {id(_base_of(x)) for x in results_in(result) if type(x) is Array}
        owners: list[Array] = []
        for place, name, thing, x, native in outside:
            if type(thing) is not Array:
                self.bindings.raw.append(place)
            if isinstance(native, EmulatedView) or x is None:  # which is read through its base, or by NumPy
                continue
            if places.setdefault(id(native), place) != place:
                self.bindings.twins.append((places[id(native)], place))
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
                self.bindings.changed.append(len(self._inputs))
            self._inputs.append(value)
            self.bindings.outside.append(place)
            owners.append(x)
        return owners

    def _describe(self, results: Results, result: Tree, owners: list[Array], state: CapturedState) -> None:
        for i in self.bindings.changed:
            results.add(owners[i])
        for x in results_in(result):
            if is_record_like(x) and state.holds(x):
                self._refuse(f"it returns a {type(x).__name__} from outside")
                return
        self.assembly = results.assembly(result)

    def _settle(self, results: Results) -> None:
        recorder, inputs = self.recorder, set(self._inputs)
        if any(value not in inputs for value, _, _ in recorder.outside):
            self._refuse("it uses an array that another package has made. Pass it as an argument")
        if recorder.reason is None and (problem := recorder.constants.problem_at_the_end(results.values)):
            self._refuse(problem)
        self.record = Record([*self._inputs, *recorder.constants.copies], recorder.nodes, results.values)
        self.bindings.constants = [*recorder.constants.copies.values()]


def _first_line(function: object) -> str:
    *_, innermost = layers_of(function)
    code = getattr(innermost, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else "its end"


def _base_of(x: Array) -> Array:
    return x._link.base if isinstance(x._link, View) else x
