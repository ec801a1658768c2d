"""`while_loop`: a loop that depends on values, and that a record can hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ... import _standard as xp
from ..._backends.records import Loop, Record
from ..._core.array import SCALAR, Array, same_kind, with_buffer, wrap
from ..._core.emulated import current
from ..._core.interpreters import Operation, run_under, stack
from ..._core.lengths import shape_of
from ..._core.operands import as_array
from ..._core.reading import read_truth
from ..._numpy.checks import is_batched
from ..._rules.declaring import Primitive
from ..._rules.traits import NEVER, OPAQUE
from ..._runtime.containers import presented
from ..._runtime.trees import leaves_of, matched, rebuilt
from ..batching.loops import as_one_loop, is_recorded_batch, until_all_end
from ..proxying import following, has_proxies, is_numpys, speaks_numpy
from .guards.capture import CapturedState
from .keys import is_array
from .recording.recorder import Recorder
from .replay.program import Program

State = TypeVar("State")
_LOOP = Primitive("while_loop", OPAQUE._replace(aliases=NEVER))


def _like(leaf: Any, model: Array | None, dtype: Any = None) -> Array:
    if is_array(leaf):
        return as_array(leaf)
    x = xp.full((), leaf, dtype, device=None if model is None else model.device)
    return wrap(x._native, x._ctx, SCALAR)


class _Loop:
    """The user's two functions, on flat lists of arrays."""

    def __init__(self, cond: Any, body: Any, tree: Any) -> None:
        self.cond, self.body, self.tree = cond, body, tree
        self.functions = [("the condition", cond), ("the body", body)]
        self.presents = has_proxies(tree) or (all(map(is_numpys, leaves_of(tree))) and speaks_numpy(body))
        """Whether the functions are written in `anyxp.numpy`."""

    def shown(self, state: Iterable[Array]) -> Any:
        """Return the state as the user has it."""
        tree = rebuilt(self.tree, iter(state))
        return presented(tree) if self.presents else tree

    def test(self, *state: Array) -> list[Array]:
        verdict = _like(self.cond(self.shown(state)), state[0])
        if verdict.ndim:
            raise TypeError(f"the condition of while_loop() must be a scalar, not of shape {verdict.shape}.")
        return [verdict]

    def step(self, *state: Array) -> list[Array]:
        given = matched(self.tree, self.body(self.shown(state)), "the result of the loop's body")
        after = [_like(leaf, x, x.dtype) for leaf, x in zip(given, state, strict=True)]
        after = [*map(following, after, state)] if self.presents else after
        for x, y in zip(state, after, strict=True):
            if (x.shape, x.dtype, x.device) != (y.shape, y.dtype, y.device):
                raise TypeError(
                    f"the body of while_loop() turns {x.dtype} of shape {x.shape} into {y.dtype} of shape "
                    f"{y.shape}. Begin with the shapes, dtypes and devices that it returns."
                )
        return after

    def plainly(self, state: list[Array]) -> list[Array]:
        while True:
            (verdict,) = self.test(*state)
            ctx = verdict._ctx
            if is_batched(verdict):
                return until_all_end(self.test, self.step, state, verdict)
            if not ctx.is_traced and ctx.backend.traces_arrays and not ctx.ops.has_values(verdict._native):
                return ctx.backend.engine().traced_loop(self.test, self.step, state)  # type: ignore[no-any-return, misc]
            if not read_truth(verdict):
                return state
            state = self.step(*state)


def _looped(loop: _Loop, start: list[Array]) -> list[Array]:
    top = stack.top
    for x in start:
        shape_of(x._native)  # which the records of the rounds count on
    if isinstance(top, Recorder) and top.reason is None:
        return _in_a_record(top, loop, start)
    if not is_recorded_batch(top):
        return loop.plainly([x.copy("K") for x in start])

    def below(test: Any, step: Any, state: list[Array]) -> list[Array]:
        lower = _Loop(test, step, state)
        lower.presents, lower.functions = False, loop.functions
        return _looped(lower, state)

    return as_one_loop(loop.test, loop.step, start, below)


def _recorded(outer: Recorder, function: Any, state: list[Array]) -> tuple[list[Array], Any, list[Any]]:
    """Call a loop's function. Return its results, their record, and the other arrays that it reads."""
    inner = Recorder(outer)
    for x in state:
        inner.admit(with_buffer(x))
    inputs = [inner.value_of(x._native, x._ctx) for x in state]

    def call() -> list[Array]:
        return [wrap(current(with_buffer(x)), x._ctx, same_kind(x)) for x in function(*state)]

    results = run_under(inner, call)
    values = [inner.value_of(x._native, x._ctx) for x in results]
    others = [(value, native) for value, native, _ in inner.outside[len(inputs) :]]
    others += inner.constants.copies.items()
    if any(value.is_written or value in inner.rebound for value, _ in others):
        outer.refuse("a while_loop writes to an array that is not in its state")
    if inner.caught:
        outer.refuse("it catches an exception that the values caused", inner.caught)
    if inner.reason is not None:
        outer.refuse(f"in a while_loop, {inner.reason}")
    outer.is_partial |= inner.is_partial
    outer.assumes |= inner.assumes
    if outer.reason is not None:
        return results, None, []
    record = Record([*inputs, *[value for value, _ in others]], inner.nodes, values)
    return results, record, [native for _, native in others]


def _in_a_record(recorder: Recorder, loop: _Loop, start: list[Array]) -> list[Array]:
    """The first round is recorded, and the others replay it."""
    contexts, links, count = [x._ctx for x in start], [same_kind(x) for x in start], len(start)

    def copies(natives: Any) -> list[Any]:
        return [ctx.ops.copy(ctx.box(x)) for ctx, x in zip(contexts, natives, strict=True)]

    def wrapped(natives: Any) -> list[Array]:
        return [*map(wrap, natives, contexts, links)]

    given = [current(with_buffer(x)) for x in start]
    state = wrapped(run_under(None, copies, given))
    captured = CapturedState(loop.functions, reads_all=True)
    (verdict,), test, tested = _recorded(recorder, loop.test, state)
    if not run_under(None, read_truth, verdict):
        recorder.is_partial = True
        return start if recorder.reason else [x.copy() for x in start]
    state, step, used = _recorded(recorder, loop.step, state)
    if (name := captured.change()) is not None:
        recorder.refuse(f"a while_loop changes {name}, which is not in its state")
    if recorder.reason is not None:
        return loop.plainly(state)
    home, split = verdict._ctx, len(tested)
    goes_on, once = Program(test).run, Program(step).run

    def rounds(natives: list[Any], others: Any) -> list[Any]:
        while read_truth(wrap(goes_on([*natives, *others[:split]])[0], home)):
            natives = [ctx.box(x) for ctx, x in zip(contexts, once([*natives, *others[split:]]), strict=True)]
        return copies(natives)

    def kernel(*natives: Any) -> list[Any]:
        return rounds(copies(natives[:count]), natives[count:])

    natives = run_under(None, rounds, [x._native for x in state], [*tested, *used])
    return wrapped(
        recorder.add(
            Operation(_LOOP, Loop(kernel, test, step), contexts[0]), (*given, *tested, *used), {}, natives
        )
    )


def while_loop(cond: Callable[[State], Any], body: Callable[[State], State], state: State) -> State:
    """Set `state = body(state)` for as long as `cond(state)`, and return it. `jit` keeps this in its record.

    The state is an array or a number, or lists, tuples and dicts of them, and keeps its shapes and dtypes.
    The loop works on copies, and numbers become 0-d arrays.

    >>> int(xp.while_loop(lambda n: n < 100, lambda n: n * 3, 1))
    243
    """
    leaves = leaves_of(state)
    if not leaves:
        raise ValueError("while_loop() needs a state, with at least one array or number.")
    model = next((as_array(leaf) for leaf in leaves if is_array(leaf)), None)
    loop = _Loop(cond, body, state)
    return loop.shown(_looped(loop, [_like(leaf, model) for leaf in leaves]))  # type: ignore[no-any-return]
