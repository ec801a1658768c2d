"""A gradient rule that a user gives to a function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

from .. import _standard as xp
from .._core.array import Array, lifted, same_kind, wrap
from .._core.context import current
from .._core.operands import as_array
from .._core.proxies import unproxied
from .._runtime.containers import presented
from .gradients import as_cotangent
from .proxying import has_proxies
from .rules.table import Rule, component, conjugate
from .tape import Step, Tape
from .tracing import OWN, SHARED, TapeContext, lowered, overlay, traced
from .trees import leaves_of, mapped, matched, rebuilt

_GIVEN = Rule(lambda found, place: found.get(place))
"""Hands one argument its part of what the user's rule gave."""


def _innermost_tape(leaves: list[Any]) -> Tape | None:
    tapes = []
    for x in map(unproxied, leaves):
        if type(x) is Array and isinstance((live := lowered(x, None)[0])._ctx, TapeContext):
            tapes.append(live._native.step.tape)  # type: ignore[attr-defined]
    return max(tapes, key=lambda tape: tape.level, default=None)


class custom_vjp:
    """Give a function its own gradient rule, with `defvjp`. The arguments at `nondiff_argnums` get none.

    >>> @xp.custom_vjp
    ... def clipped(x):
    ...     return x
    >>> clipped.defvjp(lambda x: (x, None), lambda _, g: (xp.clip(g, -1, 1),))
    >>> float(xp.grad(lambda x: 5 * clipped(x))(2.0))
    1.0
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self.fun, self.nondiff_argnums = fun, tuple(nondiff_argnums)
        self.fwd: Any = None
        self.bwd: Any = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*args)` returns the result and any residuals. `backward(residuals, cotangent)` returns a
        tuple with a cotangent, or None, for each argument. Those that get none are passed to it first.
        """
        self.fwd, self.bwd = forward, backward

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tape = _innermost_tape(leaves_of((args, kwargs)))
        if tape is None:
            return self.fun(*args, **kwargs)
        name = getattr(self.fun, "__name__", "the function")
        if self.fwd is None:
            raise TypeError(f"{name} has no rule yet. Call {name}.defvjp(forward, backward).")
        bound = inspect.signature(self.fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(
                f"{name} has a custom rule, so all its parameters must be able to go by position."
            )
        shown = presented if has_proxies(bound.args) else _as_it_is
        leaves = map(unproxied, leaves_of(bound.args))
        pairs = [lowered(x, tape) if type(x) is Array else (x, None) for x in leaves]
        plain = rebuilt(bound.args, iter([_apart(x, handle) for x, handle in pairs]))
        answer = self.fwd(*shown(plain))
        shown = presented if has_proxies(answer) else shown
        if not isinstance(answer, (tuple, list)) or len(answer) != 2:
            raise TypeError(f"the forward rule of {name} must return a pair: the result and the residuals.")
        if _innermost_tape(leaves_of(answer)) is tape:
            raise ValueError(
                f"{name} has a custom rule, but uses a differentiated value that is not its argument."
            )
        steps = [handle and handle.step for _, handle in pairs]
        moving = {i: step for i, step in enumerate(steps) if step is not None and step.tape is tape}
        result, residuals = mapped(unproxied, answer)
        outputs = [lowered(as_array(y), tape)[0] for y in leaves_of(result)]
        saved = [_kept(x, tape) if type(x) is Array else x for x in leaves_of(residuals)]
        rule = Rule(functools.partial(self._backward, name, shown, plain, list(moving), result, outputs))
        given = Step(tape, None, [(_GIVEN, step, [i]) for i, step in moving.items()])
        whole = Step(tape, None, [(rule, given, [rebuilt(residuals, iter(saved))])])
        return shown(rebuilt(result, iter([_on_tape(y, place, whole) for place, y in enumerate(outputs)])))

    def _backward(
        self,
        name: str,
        shown: Any,
        args: Any,
        moving: list[int],
        result: Any,
        outputs: Any,
        found: Any,
        residuals: Any,
    ) -> Any:
        cotangents = [
            conjugate(found[i]).copy() if i in found else xp.zeros_like(y) for i, y in enumerate(outputs)
        ]
        fixed = [args[n] for n in self.nondiff_argnums]
        answer = self.bwd(*shown((*fixed, residuals, rebuilt(result, iter(cotangents)))))
        if not isinstance(answer, (tuple, list)) or len(answer) != len(args) - len(fixed):
            raise TypeError(
                f"the backward rule of {name} must return a tuple with a cotangent, or None, "
                f"for each of its {len(args) - len(fixed)} arguments."
            )
        answers, what = iter(answer), f"a cotangent from the backward rule of {name}"
        parts = matched(
            args, [None if n in self.nondiff_argnums else next(answers) for n in range(len(args))], what
        )
        leaves = leaves_of(args)
        given = [i for i in moving if parts[i] is not None]
        return {i: conjugate(as_cotangent(parts[i], leaves[i], what, shown is presented)) for i in given}


def _as_it_is(tree: Any) -> Any:
    return tree


def _apart(x: Any, handle: Any) -> Any:
    """Return an argument for a user's rule, whose writes must not reach a saved value."""
    is_shared = handle is not None and handle.origin == OWN and x.ndim and overlay(x._ctx, 0).has_views
    return wrap(x._ctx.ops.copy(x._native), x._ctx) if is_shared else x


def _kept(x: Array, tape: Tape) -> Any:
    ctx: Any = overlay(x._ctx, tape.level)
    return ctx.kept(current(lifted(lowered(x, tape)[0], ctx)._native), tape)


def _on_tape(y: Array, place: int, whole: Step) -> Array:
    if y.dtype.kind not in "fc":
        return y
    tape = whole.tape
    ctx = overlay(y._ctx, tape.level)
    value = lifted(y, ctx)._native.value  # type: ignore[attr-defined]
    step = Step(tape, value.shape, [(component, whole, [place])])
    return wrap(traced(value, step, tape.began, SHARED), ctx, same_kind(y))
