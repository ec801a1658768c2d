"""A gradient rule that a user gives to a function, under each of the transforms."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, NamedTuple, TypeAlias, cast

from .. import _standard as xp
from .._core.array import Array, same_kind, with_buffer, wrap
from .._core.emulated import current
from .._core.interpreters import Interpreter, Operation, Tracer, lineage
from .._core.operands import as_array
from .._core.proxies import unproxied
from .._rules.declaring import Handle, Kernel
from .._runtime.containers import presented
from .._runtime.trees import Tree, leaves_of, mapped, matched, rebuilt
from .autodiff.common import CUSTOM, BackwardRule
from .autodiff.forward import Forward
from .autodiff.gradients import as_cotangent
from .autodiff.rules.table import conjugate
from .autodiff.tape import Tape
from .batching.function import over_batch, raised, stacked
from .batching.interpreter import Batch
from .opening import lowered
from .proxying import has_proxies

__all__ = ["custom_vjp"]
Arrays: TypeAlias = list[Array]
Pull: TypeAlias = Callable[[Arrays, Arrays], list[Array | None]]
"""From the cotangents of all outputs, and the residuals, to that of each input."""


class _Rules(NamedTuple):
    """A function and its forward rule, on flat lists of arrays."""

    name: str
    plain: Callable[[Arrays], Arrays]
    forward: Callable[[Arrays], tuple[Arrays, Arrays, Pull]]


def _innermost(arrays: Sequence[Tree]) -> Interpreter | None:
    """Return the interpreter that follows one of some arrays and is the highest on the stack."""
    handles: list[object] = [lowered(x, None)[0]._native for x in arrays if type(x) is Array]
    owners = [x.interpreter for x in handles if type(x) is Tracer]
    return max(owners, key=lambda owner: len([*lineage(owner)]), default=None)


def _is_differentiated(owner: Interpreter | None) -> bool:
    return owner is not None and any(isinstance(one, (Tape, Forward)) for one in lineage(owner))


def _applied(rules: _Rules, inputs: Arrays) -> Arrays:
    owner = _innermost(inputs)
    if owner is None or not _is_differentiated(owner):
        return rules.plain(inputs)
    if isinstance(owner, Batch):
        return _for_a_batch(rules, inputs, owner)
    pairs = [lowered(x, owner) for x in inputs]
    outputs, residuals, pull = rules.forward([_apart(x, tracer) for x, tracer in pairs])
    if _innermost([*outputs, *residuals]) is owner:
        raise ValueError(
            f"{rules.name} has a custom rule, but uses a differentiated value that is not its argument."
        )
    outputs, residuals = ([lowered(x, owner)[0] for x in part] for part in (outputs, residuals))
    forms = [(y.shape, y.dtype, y.device) for y in outputs]
    places = [i for i, y in enumerate(outputs) if y.dtype.kind in "fc"]

    def backward(found: dict[int, Array], saved: Arrays) -> dict[int, Array]:
        given = {places[i]: conjugate(g).copy() for i, g in found.items()}
        cotangents = [
            given[i] if i in given else xp.zeros(s, t, device=d) for i, (s, t, d) in enumerate(forms)
        ]
        return {i: conjugate(g) for i, g in enumerate(pull(cotangents, saved)) if g is not None}

    handles = [[current(with_buffer(x)) for x in part] for part in ([outputs[i] for i in places], residuals)]
    tracers = [tracer if tracer is not None and tracer.payload is not None else None for _, tracer in pairs]
    moving = [x for x, tracer in zip(inputs, tracers, strict=True) if tracer is not None]
    contexts = [[x._ctx.plain for x in part] for part in (moving, [outputs[i] for i in places], residuals)]
    op = Operation(CUSTOM, cast(Kernel, BackwardRule(backward, *contexts)), contexts[0][0])
    for i, tracer in zip(places, owner.process(op, (tracers, *handles), {}), strict=True):
        outputs[i] = wrap(cast(Handle, tracer), outputs[i]._ctx.traced, same_kind(outputs[i]))
    return outputs


def _apart(x: Array, tracer: Tracer | None) -> Array:
    """Return an argument for a user's rule, whose writes must not reach a saved value."""
    is_saved = tracer is not None and x.ndim and x._ctx.plain.has_views
    is_safe = tracer is not None and tracer.is_shared and isinstance(tracer.interpreter, Tape)
    return wrap(x._ctx.ops.copy(x._native), x._ctx) if is_saved and not is_safe else x


def _for_a_batch(rules: _Rules, inputs: Arrays, batch: Batch) -> Arrays:
    """The function of all examples gets the rules of all examples, for the transforms below."""

    def split(arrays: Arrays) -> tuple[Arrays, list[bool]]:
        pairs = [lowered(x, batch) for x in arrays]
        return [x for x, _ in pairs], [tracer is not None and bool(tracer.payload) for _, tracer in pairs]

    def joined(owner: Batch, arrays: Arrays, flags: list[bool]) -> Arrays:
        return [raised(owner, x) if flag else x for x, flag in zip(arrays, flags, strict=True)]

    below, are_batched = split(inputs)

    def plain(arrays: Arrays) -> Arrays:
        return [stacked(batch, y) for y in rules.plain(joined(batch, arrays, are_batched))]

    def forward(arrays: Arrays) -> tuple[Arrays, Arrays, Pull]:
        outputs, residuals, pull = rules.forward(joined(batch, arrays, are_batched))
        residuals, flags = split(residuals)

        def pull_all(cotangents: Arrays, saved: Arrays) -> list[Array | None]:
            def each(owner: Batch) -> list[Array | None]:
                found = pull([raised(owner, g).copy() for g in cotangents], joined(owner, saved, flags))
                return [None if g is None else stacked(owner, g) for g in found]

            found = zip(over_batch(batch.size, each), are_batched, strict=True)
            return [g if g is None or flag else xp.sum(g, 0) for g, flag in found]

        return [stacked(batch, y) for y in outputs], residuals, pull_all

    return [raised(batch, y).copy("K") for y in _applied(_Rules(rules.name, plain, forward), below)]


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
        if not _is_differentiated(_innermost([*map(unproxied, leaves_of((args, kwargs)))])):
            return self.fun(*args, **kwargs)
        call = _CustomCall(self, args, kwargs)
        inputs = [x for x in call.leaves if type(x) is Array]
        outputs = _applied(_Rules(call.name, call.plain, call.forward), inputs)
        call.leaves = [_Form(x) if type(x) is Array else x for x in call.leaves]
        return call.shown(rebuilt(call.result, iter(outputs)))


class _Form:
    """What is left of an argument once the function has returned."""

    def __init__(self, x: Array) -> None:
        self.shape, self.dtype, self.device = x.shape, x.dtype, x.device


class _CustomCall:
    """One call, between the user's trees and flat lists of arrays."""

    result: Tree

    def __init__(self, custom: custom_vjp, args: Tree, kwargs: Tree) -> None:
        self._custom, self.name = custom, getattr(custom.fun, "__name__", "the function")
        bound = inspect.signature(custom.fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(
                f"{self.name} has a custom rule, so all its parameters must be able to go by position."
            )
        self.leaves, self._structure = [*map(unproxied, leaves_of(bound.args))], mapped(_nothing, bound.args)
        self._presents = has_proxies(bound.args)

    def shown(self, tree: Tree) -> Tree:
        """Return a tree as the user's functions take it."""
        return presented(tree) if self._presents else tree

    def _arguments(self, arrays: Arrays) -> Tree:
        rest = iter(arrays)
        return rebuilt(self._structure, iter([next(rest) if type(x) is Array else x for x in self.leaves]))

    def _outputs(self, result: Tree) -> Arrays:
        self._presents |= has_proxies(result)
        self.result = mapped(_nothing, result)
        return [as_array(unproxied(y)) for y in leaves_of(result)]

    def plain(self, arrays: Arrays) -> Arrays:
        """Call the function."""
        return self._outputs(self._custom.fun(*self.shown(self._arguments(arrays))))

    def forward(self, arrays: Arrays) -> tuple[Arrays, Arrays, Pull]:
        """Call the forward rule. The arguments that get no cotangent are saved with its residuals."""
        if self._custom.fwd is None:
            raise TypeError(f"{self.name} has no rule yet. Call {self.name}.defvjp(forward, backward).")
        args = self._arguments(arrays)
        answer = self._custom.fwd(*self.shown(args))
        if not isinstance(answer, (tuple, list)) or len(answer) != 2:
            raise TypeError(
                f"the forward rule of {self.name} must return a pair: the result and the residuals."
            )
        self._presents |= has_proxies(answer)
        needs = mapped(unproxied, (*[args[n] for n in self._custom.nondiff_argnums], answer[1]))
        saved = [x for x in leaves_of(needs) if type(x) is Array]
        hollow = mapped(lambda x: _Form if type(x) is Array else x, needs)
        is_moving = [x.dtype.kind in "fc" for x in arrays]
        return self._outputs(answer[0]), saved, functools.partial(self._pull, hollow, is_moving)

    def _pull(
        self, hollow: Tree, is_moving: list[bool], cotangents: Arrays, saved: Arrays
    ) -> list[Array | None]:
        rest, fixed, count = iter(saved), self._custom.nondiff_argnums, len(self._structure)
        needs = mapped(lambda x: next(rest) if x is _Form else x, hollow)
        answer = self._custom.bwd(*self.shown((*needs, rebuilt(self.result, iter(cotangents)))))
        if not isinstance(answer, (tuple, list)) or len(answer) != count - len(fixed):
            raise TypeError(
                f"the backward rule of {self.name} must return a tuple with a cotangent, or None, "
                f"for each of its {count - len(fixed)} arguments."
            )
        answers, what = iter(answer), f"a cotangent from the backward rule of {self.name}"
        parts = matched(self._structure, [None if n in fixed else next(answers) for n in range(count)], what)
        given = [(g, x) for g, x in zip(parts, self.leaves, strict=True) if type(x) in (Array, _Form)]
        return [
            None if g is None or not moves else as_cotangent(g, x, what, self._presents)
            for (g, x), moves in zip(given, is_moving, strict=True)
        ]


def _nothing(leaf: Tree) -> None:
    return None
