"""`grad` and its relatives. Each runs the function once on a tape, and then goes back along it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from operator import index
from typing import Any

from ... import _standard as xp
from ..._core.array import PLAIN, SCALAR, Array, ArrayLike, with_buffer, wrap
from ..._core.emulated import current
from ..._core.interpreters import EVALUATOR, Interpreter, Tracer, run_under, stack
from ..._core.operands import as_array
from ..._core.proxies import Proxy, unproxied
from ..._core.view_ops import Detached
from ..._core.views import viewed
from ..._numpy.operands import known
from ..._rules.traits import Argument
from ..._runtime.trees import Tree, leaves_of, mapped, matched, rebuilt
from ..boundary import Boundary, is_array
from ..functionalize import Functionalize, pin
from ..opening import lowered
from ..proxying import following
from .backward import backward
from .masks import Slopes
from .rules.table import conjugate
from .tape import Tape

Numbers = int | Sequence[int]


def stop_gradient(x: ArrayLike, /) -> Array:
    """Return the same values, through which no gradient passes, without a copy."""
    array = as_array(x)
    result = viewed(array, array._ctx.ops.stop_gradient(array._native), Detached, None)
    return Proxy.present(result) if isinstance(x, Proxy) else result


def checked_numbers(name: str, argnums: Tree, count: int) -> list[int]:
    """Return `argnums` as a list."""
    numbers = [*map(index, argnums if isinstance(argnums, (tuple, list, range)) else (argnums,))]
    if any(not -count <= n < count for n in numbers):
        raise TypeError(f"{name}() has argnums={argnums}, but got {count} positional arguments.")
    if len({n % count for n in numbers}) < len(numbers):
        raise ValueError(f"{name}() has argnums={argnums}, which names an argument twice.")
    return numbers


class Differentiated(Boundary):
    """One call of a function, some of whose arguments are differentiated."""

    aux: Tree = None
    result: Tree
    """The structure of the result, with None for each leaf."""
    _has_none = False

    def run(self, owner: Interpreter, kwargs: Tree, argnums: Numbers, has_aux: bool) -> None:
        """Make the call, with tracers of this interpreter."""
        args, self.owner, self.sources = self.args, owner, []
        self.outputs: list[tuple[Array, Argument]] = []
        """Each leaf of the result, and the payload of its tracer."""
        given = list(args)
        numbers = (0,) if argnums == 0 and args else checked_numbers(self.name, argnums, len(args))
        for self._number in numbers:
            given[self._number] = mapped(self._input, args[self._number])
        is_several = isinstance(argnums, (tuple, list, range))
        self._trees = tuple([args[n] for n in numbers]) if is_several else args[self._number]
        entry = Functionalize(owner)
        try:
            result = run_under(entry, self.called, given, kwargs)
            if has_aux:
                result, aux = self.with_aux(result)
                self.aux = mapped(self.beside, aux)
            self.result = self._output(result) if type(result) is Array else mapped(self._output, result)
        finally:
            entry.close()

    def tracer_for(self, x: Array, value: Argument) -> Tracer:
        """Return the tracer of an input."""
        raise NotImplementedError

    def _input(self, leaf: Tree) -> Tree:
        if leaf is None:
            self._has_none = True
            return None
        x = self.floating(leaf, self._number)
        if type(value := x._native) is not x._ctx.plain_type:
            x = lowered(known(x), self.owner)[0]
            value = pin(current(with_buffer(x)))
        return self.entered(self.tracer_for(x, value), x, leaf)

    def beside(self, leaf: Tree) -> Tree:
        """Return a leaf of `aux`."""
        leaf = unproxied(leaf)
        return self.handed_back(lowered(leaf, self.owner)[0]) if type(leaf) is Array else leaf

    def _output(self, leaf: Tree) -> Tree:
        x, tracer = lowered(leaf if type(leaf) is Array else self.returned(leaf), self.owner)
        self.outputs.append((x, None if tracer is None else tracer.payload))

    def like_the_arguments(self, gradients: list[Array]) -> Tree:
        """Return gradients in the structure and the wrapping of the arguments."""
        parts = iter(gradients)
        if self.has_natives or self.presents:
            parts = map(self.handed_back, gradients, [leaf for _, leaf in self.sources])
        if self._has_none:
            return mapped(lambda leaf: leaf if leaf is None else next(parts), self._trees)
        return rebuilt(self._trees, parts)


class Taped(Differentiated):
    """One call of a function on a tape."""

    def __init__(
        self, name: str, function: Tree, args: Tree, kwargs: Tree, argnums: Numbers, has_aux: bool
    ) -> None:
        self.name, self.function, self.args = name, function, args
        tape = self.tape = Tape(stack.top or EVALUATOR)
        self.edges, self.residuals = tape.edges, tape.residuals
        self.inputs: list[int] = []
        try:
            self.run(tape, kwargs, argnums, has_aux)
        finally:
            tape.forget()
        self.residuals.check()

    def tracer_for(self, x: Array, value: Argument) -> Tracer:
        ctx, borrows = x._ctx.plain, self.residuals.borrows
        if not borrows:  # so that it keeps its values, whoever writes to the caller's array
            is_plain = type(value) is ctx.array_type and ctx.has_views
            value = ctx.plain_ops.copy(value) if is_plain else self.residuals.snapshot(value, ctx)
        tracer = Tracer(self.tape, value, self.tape.new_node())
        tracer.is_shared = borrows
        self.inputs.append(tracer.payload)
        return tracer

    def pulled_back(
        self, seeds: Sequence[tuple[int | None, Array]], once: bool = False, slopes: Slopes | None = None
    ) -> list[Array]:
        """Return the gradient of each input leaf in Torch's convention, for seeds in the tape's."""
        given = [(node, seed) for node, seed in seeds if node is not None]
        found = backward(self.edges if once else self.edges.copy(), given, self.inputs, slopes)
        results = []
        for g, (x, _) in zip(found, self.sources, strict=True):
            if g is None:
                g = xp.zeros(x.shape, x.dtype, device=x.device)
            elif g._ctx.dtypes[g._native.dtype].kind == "c":
                g = xp.conj(g)
            if g._link or g._ctx.is_traced:
                g = lowered(g.copy() if g._link else g, None)[0]
            g._link = SCALAR if x._link is SCALAR else PLAIN
            results.append(g)
        return results


def _value_and_grad(name: str, f: Tree, argnums: Numbers, has_aux: bool, args: Tree, kwargs: Tree) -> Tree:
    run = Taped(name, f, args, kwargs, argnums, has_aux)
    if run.result is not None:
        raise TypeError(
            f"{name}() needs one real scalar from the function, but got a {type(run.result).__name__}. "
            "Return (loss, aux) with has_aux=True, or use xp.jacobian."
        )
    ((value, node),) = run.outputs
    dtype = value.dtype
    if value._native.ndim or dtype.kind != "f":
        remedy = (
            "Sum it, or use xp.jacobian." if value.ndim else "Return a real floating value, such as abs(y)."
        )
        raise TypeError(
            f"{name}() needs a real scalar, but got {value.dtype} of shape {value.shape}. {remedy}"
        )
    ctx = value._ctx.plain
    seed = wrap(ctx.ops.scalar(1.0, ctx.natives[dtype], ctx.place), ctx)
    gradients = run.like_the_arguments(run.pulled_back([(node, seed)], once=True))
    return value if name == "grad" else run.handed_back(value), run.aux, gradients


def grad(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return the function that gives the gradient of `f`, a real scalar, for the arguments at `argnums`.

    With `has_aux`, `f` returns `(scalar, aux)`, and the function returns `(gradient, aux)`.

    >>> xp.grad(lambda x: xp.sum(x**2))(xp.asarray([1.0, 3.0])).tolist()
    [2.0, 6.0]
    """

    @functools.wraps(f, updated=())
    def gradient(*args: Tree, **kwargs: Tree) -> Tree:
        _, aux, gradients = _value_and_grad("grad", f, argnums, has_aux, args, kwargs)
        return (gradients, aux) if has_aux else gradients

    return gradient


def value_and_grad(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `grad`, but the function returns what `f` returns, and then the gradient.

    >>> [float(part) for part in xp.value_and_grad(lambda x: x**3)(2.0)]
    [8.0, 12.0]
    """

    @functools.wraps(f, updated=())
    def both(*args: Tree, **kwargs: Tree) -> Tree:
        value, aux, gradients = _value_and_grad("value_and_grad", f, argnums, has_aux, args, kwargs)
        return ((value, aux) if has_aux else value), gradients

    return both


def as_cotangent(given: Tree, model: Array, what: str, may_follow: bool) -> Array:
    """Return a cotangent that a user gave, in the dtype of the value that it belongs to."""
    g = as_array(given) if is_array(given) else xp.asarray(given, model.dtype, device=model.device)
    g = following(g, model) if may_follow else g
    if g.shape != model.shape or g.device is not model.device:
        raise ValueError(
            f"{what} has shape {g.shape} on {g.device}, but its value has {model.shape} on {model.device}."
        )
    return xp.astype(
        g if model.dtype.kind == "c" or g.dtype.kind != "c" else xp.real(g), model.dtype, copy=False
    )


def vjp(f: Callable[..., Any], *args: Tree, has_aux: bool = False) -> tuple[Tree, ...]:
    """Return `f(*args)`, and a function that takes a cotangent of that to a tuple of those of `args`.

    With `has_aux`, `f` returns `(result, aux)`, and `aux` comes third.

    >>> y, back = xp.vjp(xp.cumsum, xp.ones(3))
    >>> back([1.0, 1.0, 1.0])[0].tolist()
    [3.0, 2.0, 1.0]
    """
    run = Taped("vjp", f, args, {}, range(len(args)), has_aux)
    run.residuals.copy_before_write()  # the caller may write to anything before going back

    def back(cotangent: Tree, /) -> Tree:
        given = zip(run.outputs, matched(run.result, cotangent, "the cotangent"), strict=True)
        seeds = [
            (node, conjugate(as_cotangent(g, x, "a cotangent", run.presents)))
            for (x, node), g in given
            if node is not None and g is not None
        ]
        return run.like_the_arguments(run.pulled_back(seeds))

    result = rebuilt(run.result, iter([run.handed_back(x.copy()) for x, _ in run.outputs]))
    if not has_aux:
        return result, back
    copies = [as_array(x).copy() if is_array(x) else x for x in leaves_of(run.aux)]
    return result, back, rebuilt(run.aux, iter([run.beside(x) for x in copies]))
