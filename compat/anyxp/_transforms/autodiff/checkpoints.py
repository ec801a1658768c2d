"""`checkpoint`: trading time for the memory of a tape."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from ..._core.interpreters import EVALUATOR, lineage, stack
from .logs import Log, Logs, Span
from .segments import Segment, schedule
from .tape import RECOMPUTE, Tape

P = ParamSpec("P")
R = TypeVar("R")

__all__ = ["checkpoint"]


@contextlib.contextmanager
def _logged(tape: Tape) -> Iterator[None]:
    logs = tape.logs = tape.logs or Logs(tape)
    if (log := logs.checkpoint) is None:
        log = logs.checkpoint = Log(tape, logs.shared)
        tape.residuals.always_copied = 0  # or each step would keep its own copy of a constant
    else:
        log.open[-1].children.append(span := Span(len(log.steps)))
        log.open.append(span)
    try:
        yield
    finally:
        span = log.open.pop()
        span.stop = len(log.steps)
        if not log.open:
            logs.checkpoint = None
            saved, log.saved = {slot: log.saved[slot] for slot in schedule(log, span)[1]}, {}
            log.close()
            tape.add_node([(None, None, Segment(log, span, saved, tape.new_node), RECOMPUTE)])  # type: ignore[list-item]


def checkpoint(f: Callable[P, R]) -> Callable[P, R]:
    """Return a function that does what `f` does. A gradient saves only what goes into it.

    Its operations are done again on the way back, from a log: `f` itself is called once.

    >>> step = xp.checkpoint(lambda x: xp.sin(xp.sin(x)))
    >>> float(xp.grad(lambda x: step(step(x)))(0.0))
    1.0
    """
    if not callable(f):
        raise TypeError(f"checkpoint() takes a function, not a {type(f).__name__}.")

    @functools.wraps(f, updated=())
    def saving_less(*args: P.args, **kwargs: P.kwargs) -> R:
        with contextlib.ExitStack() as blocks:
            for interpreter in lineage(stack.top or EVALUATOR):
                if isinstance(interpreter, Tape):
                    blocks.enter_context(_logged(interpreter))
            return f(*args, **kwargs)

    return saving_less
