"""Random draws, as the transforms must see them."""

from __future__ import annotations

import contextvars
import copy
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .._rules.declaring import Handle, Primitive
from .._rules.traits import CREATES
from .array import Array, with_buffer
from .interpreters import DRAW, ask, cannot_replay, run_under, running, stack
from .moves import convert
from .operands import as_array
from .proxies import unproxied

R = TypeVar("R")
_REDRAW = Primitive("redraw", CREATES)


def will_draw() -> None:
    """Tell the interpreters that numbers are about to be drawn."""
    if running:
        ask(DRAW)
        cannot_replay("it draws random numbers")


def repeatable(stream: Any, draw: Callable[[Any], R]) -> R:
    """Return `draw(stream)`, which depends on no array. A checkpoint saves the stream, not the numbers."""
    if not (running and stack.top and ask(DRAW)):
        return draw(stream)
    before = copy.deepcopy(np.random.random.__self__ if stream is np.random else stream)  # type: ignore[attr-defined]
    settings, result = contextvars.copy_context(), draw(stream)
    if type(x := unproxied(result)) is Array and x.ndim and not x._link:
        ctx, dtype, first = x._ctx, x.dtype, [x._native]

        def again() -> Handle:
            drawn = settings.copy().run(draw, copy.deepcopy(before))
            return with_buffer(convert(as_array(cast(Array, drawn)), dtype, ctx, None))

        x._native = ctx.wrap_kernel(_REDRAW, lambda: first.pop() if first else run_under(None, again))()
    return result
