"""`grad` and its relatives. Each runs the function once on a tape, and then goes back along it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from operator import index
from typing import Any, cast

import numpy as np

from anyxp_devices import backend_of_type

from ... import _standard as xp
from ..._core.adoption import adopt
from ..._core.array import PLAIN, SCALAR, Array, ArrayLike, new, with_buffer, wrap
from ..._core.emulated import current
from ..._core.interpreters import EVALUATOR, Tracer, is_recording, run_under, stack
from ..._core.operands import as_array
from ..._core.placement import context_for
from ..._core.proxies import Proxy, unproxied
from ..._core.view_ops import Detached
from ..._core.views import viewed
from ..._numpy.operands import known
from ..._rules.declaring import Handle
from ..._runtime.trees import Tree, leaves_of, mapped, matched, rebuilt
from ..functionalize import ARGUMENT, Functionalize, pin
from ..proxying import following, has_proxies, is_numpys, proxied, speaks_numpy, watched
from .backward import backward
from .masks import Slopes
from .rules.table import conjugate
from .tape import Tape, lowered

Numbers = int | Sequence[int]


def stop_gradient(x: ArrayLike, /) -> Array:
    """Return the same values, through which no gradient passes, without a copy."""
    array = as_array(x)
    result = viewed(array, array._ctx.ops.stop_gradient(array._native), Detached, None)
    return Proxy.present(result) if isinstance(x, Proxy) else result


def _is_native(leaf: Tree) -> bool:
    return type(leaf) is not Array and backend_of_type(type(leaf)) is not None


def _is_array(leaf: Tree) -> bool:
    return isinstance(leaf, (Array, Proxy)) or _is_native(leaf)


def _checked(name: str, argnums: Tree, count: int) -> Tree:
    numbers = [*map(index, argnums if isinstance(argnums, (tuple, list, range)) else (argnums,))]
    if any(not -count <= n < count for n in numbers):
        raise TypeError(f"{name}() has argnums={argnums}, but got {count} positional arguments.")
    if len({n % count for n in numbers}) < len(numbers):
        raise ValueError(f"{name}() has argnums={argnums}, which names an argument twice.")
    return numbers


class _Run:
    """One call of a function on a tape."""

    has_none = False
    _speaks_numpy: bool | None = None
    presents = False
    """Whether the caller gets the arrays and scalars of `anyxp.numpy`."""

    def __init__(
        self, name: str, function: Tree, args: Tree, kwargs: Tree, argnums: Numbers, has_aux: bool
    ) -> None:
        self.name, self.is_single, self.is_native = name, not isinstance(argnums, (tuple, list, range)), False
        numbers = (0,) if argnums == 0 and args else _checked(name, argnums, len(args))
        tape = self.tape = Tape(stack.top or EVALUATOR)
        self.sources: list[tuple[Array, Tree]] = []
        """Each input, and the leaf of the arguments that it came from."""
        self.inputs: list[int] = []
        self.outputs: list[tuple[Array, int | None]] = []
        self.trees: list[Tree] = []
        self._args, self._function, given = args, function, list(args)
        for self._number in numbers:
            given[self._number] = mapped(self._input, args[self._number])
            self.trees.append(args[self._number])
        if self.presents:
            given, kwargs = [*map(watched, given)], {key: watched(x) for key, x in kwargs.items()}
        entry = Functionalize(tape)
        try:
            result, self.aux = run_under(entry, function, *given, **kwargs), None
            if not self.presents and type(result) is not Array and has_proxies(result):
                self.presents = any(is_numpys(leaf) for _, leaf in self.sources)
            if has_aux:
                if not isinstance(result, (tuple, list)) or len(result) != 2:
                    raise TypeError(f"{name}() has has_aux=True, so the function must return (result, aux).")
                result, self.aux = result[0], mapped(self._beside, result[1])
            self.result = self._output(result) if type(result) is Array else mapped(self._output, result)
            """The structure of the result, with None for each leaf."""
        finally:
            entry.close()
            self.edges, self.residuals = tape.edges, tape.residuals
            tape.forget()
        self.residuals.check()

    def _input(self, leaf: Tree) -> Tree:
        if leaf is None:
            self.has_none = True
            return None
        x = leaf if type(leaf) is Array else adopt(leaf)
        is_presented, tape = x is not leaf and self._is_presented(leaf), self.tape
        self.is_native |= x is not leaf and x is not None
        self.presents |= is_presented
        if x is None and isinstance(leaf, (float, complex, np.inexact)):
            arrays = [as_array(one) for one in leaves_of(self._args) if _is_array(one)]
            x = xp.full((), leaf, getattr(leaf, "dtype", None), device=arrays[0].device if arrays else None)
            x._link = SCALAR
        if x is None or x._ctx.dtypes[x._native.dtype].kind not in "fc":
            found = f"the {type(leaf).__name__} {leaf!r}" if x is None else f"an array of {x.dtype}"
            raise TypeError(
                f"{self.name}() needs floating values in argument {self._number}, but it holds {found}. "
                "Cast it, as in 3.0 or x.astype(float), or leave it out of argnums."
            )
        value = x._native
        if type(value) is not x._ctx.plain_type:
            x = lowered(known(x), tape)[0]
            value = pin(current(with_buffer(x)))
        ctx, residuals = x._ctx.plain, tape.residuals
        if not residuals.borrows:  # so that it keeps its values, whoever writes to the caller's array
            is_plain = type(value) is ctx.array_type and ctx.has_views
            value = ctx.plain_ops.copy(value) if is_plain else residuals.snapshot(value, ctx)
        tracer = Tracer(tape, value, node := tape.new_node())
        tracer.created_in, tracer.is_shared = ARGUMENT, residuals.borrows
        self.sources.append((x, leaf))
        self.inputs.append(node)
        out = new(Array)
        out._native, out._ctx = cast(Handle, tracer), ctx.traced
        out._link = SCALAR if x._link is SCALAR else PLAIN
        return proxied(out) if is_presented else out

    def _is_presented(self, leaf: Tree) -> bool:
        if Proxy.is_imported_by is None or not is_numpys(leaf):
            return False
        if self._speaks_numpy is None:
            self._speaks_numpy = has_proxies(self._args) or speaks_numpy(self._function)
        return self._speaks_numpy

    def handed_back(self, x: Array, like: Tree = None) -> Tree:
        """Return a result in the wrapping of a leaf of the arguments, or of them all."""
        if self.presents and (like is None or is_numpys(like)):
            return Proxy.present(x)
        is_native = self.is_native if like is None else _is_native(like)
        # What an outer differentiation follows cannot leave its wrapper.
        return x.native if is_native and not x._ctx.is_traced and not is_recording() else x

    def _beside(self, leaf: Tree) -> Tree:
        leaf = unproxied(leaf)
        return self.handed_back(lowered(leaf, self.tape)[0]) if type(leaf) is Array else leaf

    def _output(self, leaf: Tree) -> Tree:
        if type(leaf) is not Array and type(leaf := unproxied(leaf)) is not Array:
            if not (_is_native(leaf) or isinstance(leaf, (int, float, complex, np.number))):
                raise TypeError(
                    f"{self.name}() needs arrays from the function, but got {leaf!r}. Return its value."
                )
            ctx = self.sources[0][0]._ctx if self.sources else context_for(None)
            leaf = as_array(leaf) if _is_native(leaf) else xp.full((), leaf, device=ctx.device)
        x, tracer = lowered(leaf, self.tape)
        self.outputs.append((x, None if tracer is None else tracer.payload))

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

    def like_the_arguments(self, gradients: list[Array]) -> Tree:
        """Return gradients in the structure and the wrapping of the arguments."""
        parts = iter(gradients)
        if self.is_native or self.presents:
            parts = map(self.handed_back, gradients, [leaf for _, leaf in self.sources])
        trees = self.trees[0] if self.is_single else tuple(self.trees)
        if self.has_none:
            return mapped(lambda leaf: leaf if leaf is None else next(parts), trees)
        return rebuilt(trees, parts)


def _value_and_grad(name: str, f: Tree, argnums: Numbers, has_aux: bool, args: Tree, kwargs: Tree) -> Tree:
    run = _Run(name, f, args, kwargs, argnums, has_aux)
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
    g = as_array(given) if _is_array(given) else xp.asarray(given, model.dtype, device=model.device)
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
    run = _Run("vjp", f, args, {}, range(len(args)), has_aux)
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
    copies = [as_array(x).copy() if _is_array(x) else x for x in leaves_of(run.aux)]
    return result, back, rebuilt(run.aux, iter([run._beside(x) for x in copies]))


def jacobian(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return the function that gives the derivatives of the real outputs of `f` for its `argnums`.

    The output's axes come first, and so does its structure. It goes back once for each element of the output.

    >>> xp.jacobian(lambda x: x * x[0])(xp.asarray([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """

    @functools.wraps(f, updated=())
    def derivatives(*args: Tree, **kwargs: Tree) -> Tree:
        run = _Run("jacobian", f, args, kwargs, argnums, has_aux)
        result = rebuilt(run.result, iter([_block(run, y, node) for y, node in run.outputs]))
        return (result, run.aux) if has_aux else result

    return derivatives


def _block(run: _Run, y: Array, node: int | None) -> Tree:
    if y.dtype.kind != "f":
        raise TypeError(
            f"jacobian() needs real floating results, not {y.dtype}. Return xp.real(y) and xp.imag(y)."
        )
    with np.errstate(all="ignore"):
        slopes = Slopes(run.edges)
    places = xp.reshape(xp.arange(math.prod(y.shape), device=y.device), y.shape)
    rows = [run.pulled_back([(node, (places == i).astype(y.dtype))], slopes=slopes) for i in range(y.size)]
    blocks = []
    for i, (x, _) in enumerate(run.sources):
        stacked = xp.stack([row[i] for row in rows]) if rows else xp.zeros(0, x.dtype, device=x.device)
        blocks.append(xp.reshape(stacked, y.shape + x.shape))
    return run.like_the_arguments(blocks)


def hessian(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return the function that gives the second derivatives of `f`: the `jacobian` of its `jacobian`.

    >>> xp.hessian(lambda x: x[0] ** 2 * x[1])(xp.asarray([3.0, 5.0])).tolist()
    [[10.0, 6.0], [6.0, 0.0]]
    """
    return jacobian(jacobian(f, argnums, has_aux), argnums, has_aux)
