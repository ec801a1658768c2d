"""A gradient rule that a user gives to a function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, cast

from ... import _standard as xp
from ..._core.array import Array, same_kind, with_buffer, wrap
from ..._core.emulated import current
from ..._core.interpreters import Tracer, lineage
from ..._core.operands import as_array
from ..._core.proxies import unproxied
from ..._rules.declaring import Handle
from ..._runtime.containers import presented
from ..._runtime.trees import Tree, leaves_of, mapped, matched, rebuilt
from ..functionalize import pin
from ..proxying import has_proxies
from .gradients import as_cotangent
from .rules.table import Rule, component, conjugate
from .tape import Tape, lowered

_GIVEN = Rule(lambda found, place: found.get(place))
"""Hands one argument its part of what the user's rule gave."""


def _innermost_tape(leaves: list[Tree]) -> Tape | None:
    handles: list[object] = [lowered(x, None)[0]._native for x in map(unproxied, leaves) if type(x) is Array]
    tapes = [x.interpreter for x in handles if type(x) is Tracer and isinstance(x.interpreter, Tape)]
    return max(tapes, key=lambda tape: len([*lineage(tape)]), default=None)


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
        self.fwd: Tree = None
        self.bwd: Tree = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*args)` returns the result and any residuals. `backward(residuals, cotangent)` returns a
        tuple with a cotangent, or None, for each argument. Those that get none are passed to it first.
        """
        self.fwd, self.bwd = forward, backward

    def __get__(self, instance: object, owner: type) -> Tree:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree:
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
        moving = {i: x for i, (_, x) in enumerate(pairs) if x is not None and x.payload is not None}
        result, residuals = mapped(unproxied, answer)
        outputs = [lowered(as_array(y), tape)[0] for y in leaves_of(result)]
        saved = [_saved(x, tape) if type(x) is Array else x for x in leaves_of(residuals)]
        backward = functools.partial(self._backward, name, shown, plain, list(moving), result, outputs)
        given = tape.add_node([(x.shape, x.payload, (i,), _GIVEN) for i, x in moving.items()])
        whole = tape.add_node(
            [(None, given, (rebuilt(residuals, iter(saved)),), Rule(backward, is_opaque=True))]
        )
        return shown(rebuilt(result, iter([_on_tape(y, i, tape, whole) for i, y in enumerate(outputs)])))

    def _backward(
        self,
        name: str,
        shown: Tree,
        args: Tree,
        moving: list[int],
        result: Tree,
        outputs: Tree,
        found: Tree,
        residuals: Tree,
    ) -> Tree:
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


def _as_it_is(tree: Tree) -> Tree:
    return tree


def _apart(x: Tree, tracer: Tracer | None) -> Tree:
    """Return an argument for a user's rule, whose writes must not reach a saved value."""
    is_saved = tracer is not None and not tracer.is_shared and x.ndim and x._ctx.plain.has_views
    return wrap(x._ctx.ops.copy(x._native), x._ctx) if is_saved else x


def _saved(x: Array, tape: Tape) -> Tree:
    return tape.residuals.save(current(with_buffer(lowered(x, tape)[0])), tape, x._ctx.plain)


def _on_tape(y: Array, place: int, tape: Tape, whole: int) -> Array:
    if y.dtype.kind not in "fc":
        return y
    tracer = Tracer(tape, pin(current(with_buffer(y))), tape.add_node([(None, whole, (place,), component)]))
    tracer.is_shared = True
    return wrap(cast(Handle, tracer), y._ctx.traced, same_kind(y))
