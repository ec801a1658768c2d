"""`while_loop` for examples that need different numbers of iterations. It runs until the last one ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias, cast

from ... import _standard as xp
from ..._core.array import Array, same_kind, wrap
from ..._core.interpreters import EVALUATOR, Interpreter, is_recording, lineage, run_under, stack
from ..._numpy.checks import in_any_example
from ..functionalize import Functionalize, Refusals
from ..opening import below
from .function import raised, stacked
from .interpreter import Batch

Arrays: TypeAlias = list[Array]
Function: TypeAlias = Callable[..., Arrays]

_PROBLEM = "under vmap() a while_loop whose length differs by example can write only to its state."
_SEALED = Refusals(_PROBLEM, f"{_PROBLEM} Put the array into the state.", is_sealed=True)


def _chosen(goes_on: Array, first: Arrays, second: Arrays) -> Arrays:
    found = [xp.where(goes_on.to_device(x.device), x, y) for x, y in zip(first, second, strict=True)]
    return [wrap(x._native, x._ctx, same_kind(y)) for x, y in zip(found, second, strict=True)]


def _iterated(test: Function, step: Function, goes_on: Array, state: Arrays, last: Arrays) -> Arrays:
    """Return the next of the last three. An example that has ended repeats its last iteration, in vain.

    On its final state the body might raise, as for an index that has reached the end.
    """

    def sealed() -> Arrays:
        after = _chosen(goes_on, step(*[x.copy("K") for x in given]), state)
        return [test(*[x.copy("K") for x in after])[0].astype(bool), *after, *given]

    given, entry = _chosen(goes_on, state, last), Functionalize(Interpreter(stack.top or EVALUATOR), _SEALED)
    return run_under(entry, sealed)


def until_all_end(test: Function, step: Function, state: Arrays, verdict: Array) -> Arrays:
    """Run a loop whose condition is batched, and has been tested."""
    count, (goes_on, *rest) = len(state), [verdict.astype(bool), *state, *state]
    while in_any_example(goes_on):
        goes_on, *rest = _iterated(test, step, goes_on, rest[:count], rest[count:])
    return rest[:count]


def is_recorded_batch(top: Interpreter | None) -> bool:
    """Return whether there are only batches between here and a recorder."""
    if top is None or not isinstance(top.parent, Batch):
        return False
    return all(isinstance(one, (Batch, Functionalize)) for one in [*lineage(top)][:-1]) and is_recording()


def as_one_loop(test: Function, step: Function, state: Arrays, loop: Function) -> Arrays:
    """Have `loop(test, step, state)` run that of the innermost batch below it, where a record can hold it."""
    entry = cast(Functionalize, stack.top)
    batch, count, links = cast(Batch, entry.parent), len(state), [same_kind(x) for x in state]

    def examples(arrays: Arrays) -> Arrays:
        found = [raised(batch, x) for x in arrays]
        return [wrap(x._native, x._ctx, link) for x, link in zip(found, [None, *links, *links], strict=True)]

    def iterated(arrays: Arrays) -> Arrays:
        goes_on, *rest = examples(arrays)
        return [stacked(batch, x) for x in _iterated(test, step, goes_on, rest[:count], rest[count:])]

    def step_of_all(arrays: Arrays) -> Arrays:
        parent, batch.parent = batch.parent, stack.top or EVALUATOR  # which is the loop's own recorder
        try:
            return run_under(entry, iterated, arrays)
        finally:
            batch.parent = parent

    first = [stacked(batch, x) for x in (test(*[x.copy() for x in state])[0].astype(bool), *state, *state)]
    found = below(batch, loop, lambda arrays: xp.any(arrays[0]), step_of_all, first)
    return [x.copy("K") for x in examples(found)[1 : 1 + count]]
