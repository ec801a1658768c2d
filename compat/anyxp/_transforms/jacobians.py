"""Jacobians and Hessians: a batch of directions, forward or back."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, same_kind, wrap
from .._core.interpreters import EVALUATOR, Tracer, VmapError, stack
from .._numpy.checks import can_check, is_known_finite
from .._numpy.operands import known
from .._rules import dtypes as dt
from .._rules.declaring import Primitive
from .._rules.traits import Argument, Family
from .._runtime.trees import Tree, leaves_of, rebuilt
from .autodiff.common import CUSTOM
from .autodiff.forward import Forward, Pushed, tangent_of
from .autodiff.gradients import Differentiated, Numbers, Taped, checked_numbers
from .autodiff.logs import CONSTANT, Log, Logs, Span
from .autodiff.masks import Slopes
from .autodiff.rules.table import FORWARD
from .autodiff.segments import Segment
from .autodiff.tangents import Tangent, handle_of
from .autodiff.tape import EDGE, RECOMPUTE
from .batching.function import over_batch, raised, stacked
from .batching.interpreter import Batch
from .boundary import Boundary

__all__ = ["hessian", "jacfwd", "jacobian", "jacrev"]
MOST_ELEMENTS = 2**23
"""Of one array for a batch of directions. More directions go in several pieces."""
_SELDOM_TALL = 2**14
"""Inputs, of which hardly any Jacobian that fits in memory has more outputs."""
Blocks = list[list[Array]]
"""The derivatives of each output for each input."""


def _freedom(x: Array) -> int:
    """Return how many real numbers an array holds."""
    return x.size * (2 if x.dtype.kind == "c" else 1)


def _identity(x: Array, first: int, count: int, dtype: dt.DType) -> Array:
    """Return `count` arrays like `x`, with a one at the places from `first` on, where those lie within it."""
    if not -count < first < x.size:
        return xp.zeros((count, *x.shape), dtype, device=x.device)
    ctx = x._ctx.plain
    rows = ctx.ops.eye(count, x.size, k=first, dtype=ctx.natives[dtype], device=ctx.place)
    return wrap(rows if x.ndim == 1 else ctx.ops.reshape(rows, (count, *x.shape)), ctx)


def _seed(batch: Batch, x: Array, first: int, has_support: bool) -> Tangent:
    """Return an input's part of some directions. Its imaginary parts come after its real ones."""
    values = _identity(x, first, batch.size, x.dtype)
    if x.dtype.kind == "c":
        values = values * (xp.arange(first, first + batch.size, device=x.device) < x.size).reshape(
            -1, *[1] * x.ndim
        )
        values = values + 1j * _identity(x, first - x.size, batch.size, x.dtype)
    return Tangent(raised(batch, values)._native, raised(batch, values != 0)._native if has_support else None)


def _pieces(count: int, largest: int) -> list[tuple[int, int]]:
    step = max(MOST_ELEMENTS // max(largest, 1), 1)
    return [(start, min(step, count - start)) for start in range(0, count, step)] or [(0, 0)]


def _joined(pieces: list[Array]) -> Array:
    return pieces[0] if len(pieces) == 1 else xp.concat(pieces)


def _columns(run: Differentiated, found: list[Array], is_like_reverse: bool) -> Blocks:
    """Return the blocks from the tangents of each output in all directions.

    Reverse mode gives them in the dtype and on the device of the input.
    """
    blocks = []
    for (y, _), tangents in zip(run.outputs, found, strict=True):
        row, start, ctx = [], 0, tangents._ctx
        ops, whole = ctx.ops, handle_of(tangents)
        for x, _ in run.sources:
            part = ops.getitem(whole, (slice(start, start + x.size),))
            if x.dtype.kind == "c":
                part = (wrap(part, ctx) + 1j * tangents[start + x.size : start + 2 * x.size])._native
            part = ops.reshape(ops.moveaxis(part, 0, -1), (*y.shape, *x.shape), copy=True)
            row.append(
                xp.asarray(wrap(part, ctx), x.dtype, device=x.device) if is_like_reverse else wrap(part, ctx)
            )
            start += _freedom(x)
        blocks.append(row)
    return blocks


def _check_results(run: Differentiated, kinds: str) -> None:
    for y, _ in run.outputs:
        if y.dtype.kind not in kinds:
            raise TypeError(
                f"{run.name}() needs real floating results, not {y.dtype}. Return xp.real(y) and xp.imag(y)."
            )


def _presented(run: Differentiated, blocks: Blocks, has_aux: bool) -> Tree:
    links = [same_kind(x) for x, _ in run.sources]
    rows = [[wrap(handle_of(g), g._ctx, link) for g, link in zip(row, links, strict=True)] for row in blocks]
    result = rebuilt(run.result, map(run.like_the_arguments, rows))
    return (result, run.aux) if has_aux else result


# Reverse mode


def _largest(run: Taped) -> int:
    sizes = [math.prod(shape) for shape in {*run.edges[::EDGE]} if shape is not None]
    segments = zip(run.edges[2::EDGE], run.edges[3::EDGE], strict=True)
    sizes += [segment.log.largest for segment, rule in segments if rule is RECOMPUTE]
    return max([*sizes, *[y.size for y, _ in run.outputs], *[x.size for x, _ in run.sources]], default=1)


def _rows(run: Taped, y: Array, node: int | None, slopes: Callable[[], Slopes]) -> list[Array]:
    def at_once(seeds: Array, batch: Batch) -> list[Array]:
        return [stacked(batch, g) for g in run.pulled_back([(node, raised(batch, seeds))], slopes=slopes())]

    if y.size == 1:
        found = run.pulled_back([(node, xp.ones(y.shape, y.dtype, device=y.device))])
        return [g if not y.ndim else xp.reshape(g, y.shape + g.shape, copy=True) for g in found]
    pieces = []
    for first, count in _pieces(y.size, _largest(run)):
        seeds = _identity(y, first, count, y.dtype)
        try:
            pieces.append(over_batch(count, functools.partial(at_once, seeds)))
        except VmapError:  # a custom rule reads its cotangent
            rows = [run.pulled_back([(node, seeds[i])], slopes=slopes()) for i in range(count)]
            pieces.append([xp.stack(part) for part in zip(*rows, strict=True)])
    joined = [_joined([*part]) for part in zip(*pieces, strict=True)]
    return [
        xp.reshape(g, y.shape + x.shape, copy=True) for g, (x, _) in zip(joined, run.sources, strict=True)
    ]


def _backward(run: Taped) -> Blocks:
    slopes = functools.cache(np.errstate(all="ignore")(lambda: Slopes(run.edges)))
    return [_rows(run, y, node, slopes) for y, node in run.outputs]


def jacrev(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `jacobian`, always in reverse mode: one batch with a direction for each element of the result.

    >>> xp.jacrev(lambda x: x[:1] * x[1])(xp.asarray([2.0, 3.0])).tolist()
    [[3.0, 2.0]]
    """

    @functools.wraps(f, updated=())
    def derivatives(*args: Tree, **kwargs: Tree) -> Tree:
        _check_results(run := Taped("jacrev", f, args, kwargs, argnums, has_aux), "f")
        return _presented(run, _backward(run), has_aux)

    return derivatives


# Forward mode


def _count(name: str, args: Tree, argnums: Numbers) -> int:
    """Return how many real numbers the arguments at `argnums` hold."""
    boundary = Boundary()
    boundary.name, boundary.args = name, args
    leaves = [(x, n) for n in checked_numbers(name, argnums, len(args)) for x in leaves_of(args[n])]
    return sum([_freedom(known(boundary.floating(x, n))) for x, n in leaves if x is not None])


def jacfwd(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `jacobian`, always in forward mode: one batch with a direction for each element of the arguments.

    It keeps no tape, and the results of real arguments may be complex.

    >>> xp.jacfwd(lambda t: t ** xp.arange(3.0))(2.0).tolist()
    [0.0, 1.0, 4.0]
    """

    @functools.wraps(f, updated=())
    def derivatives(*args: Tree, **kwargs: Tree) -> Tree:
        def at_once(batch: Batch) -> tuple[Pushed, list[Array]]:
            def seed(x: Array) -> Tangent:
                return _seed(batch, x, -sum([_freedom(one) for one, _ in run.sources]), True)

            run = Pushed("jacfwd", f, args, seed)
            run.make(kwargs, argnums, has_aux)
            return run, [stacked(batch, tangent_of(y, t)) for y, t in run.outputs]

        run, found = over_batch(_count("jacfwd", args, argnums), at_once, shares_draws=True)
        _check_results(run, "f" if any(x.dtype.kind == "c" for x, _ in run.sources) else "fc")
        return _presented(run, _columns(run, found, False), has_aux)

    return derivatives


class _Logged(Taped):
    """A call on a tape, whose operations can also be done again in forward mode."""

    log: Log | None = None

    def called(self, given: list[Tree], kwargs: dict[str, Tree]) -> Tree:
        if sum([x.size for x, _ in self.sources]) > _SELDOM_TALL:
            return super().called(given, kwargs)
        logs = self.tape.logs = Logs(self.tape)
        self.log = logs.whole = Log(self.tape, None)
        return super().called(given, kwargs)

    def _tangents(self, log: Log, first: int, has_supports: bool, batch: Batch) -> list[Array]:
        tangents, outputs = dict[int, Argument](), {node for _, node in self.outputs}
        for node, (x, _) in zip(self.inputs, self.sources, strict=True):
            tangents[node], first = _seed(batch, x, first, has_supports), first - _freedom(x)
        wanted = set[int]()
        uses = Counter(dict.fromkeys(outputs, 1))  # what leads to no output gets no tangent
        for i in reversed(range(len(log.steps))):
            nodes, count = log.nodes_of(i), len(log.steps[i].uses)
            if any(node != CONSTANT and node in uses for node in nodes[count:]):
                uses.update(nodes[:count])
                wanted.add(i)

        def take(node: int) -> Argument:
            uses[node] -= 1
            return tangents.get(node) if uses[node] else tangents.pop(node, None)

        def give(node: int, y: Tracer) -> None:
            if uses[node]:
                tangents[node] = y.payload

        segment = Segment(log, Span(0, len(log.steps)), log.saved, self.tape.new_node, wanted)
        segment.replay(Forward(stack.top or EVALUATOR, has_supports), take, give)
        return [stacked(batch, tangent_of(y, tangents.get(node))) for y, node in self.outputs]

    def forward(self, log: Log, count: int, has_supports: bool) -> list[Array]:
        """Return the tangents of each output in all directions."""
        pieces = [
            over_batch(size, functools.partial(self._tangents, log, first, has_supports), shares_draws=True)
            for first, size in _pieces(count, max([log.largest, *[x.size for x, _ in self.sources]]))
        ]
        return [_joined([*part]) for part in zip(*pieces, strict=True)]


def _in_the_cheaper_mode(run: _Logged) -> Blocks:
    inputs, outputs = sum([_freedom(x) for x, _ in run.sources]), sum([y.size for y, _ in run.outputs])
    log = run.log
    if log is None or outputs < max(inputs, 2) or any(step.op.primitive is CUSTOM for step in log.steps):
        return _backward(run)
    if all(can_check(y) for y, _ in run.outputs):  # supports matter only where something is not finite
        found = run.forward(log, inputs, False)
        if all(map(is_known_finite, found)):
            return _columns(run, found, True)
    # Reverse mode knows more derivatives at repeated eigenvalues, so there it wins if it costs little more.
    if outputs <= 2 * inputs and any(_factorizes(step.op.primitive) for step in log.steps):
        return _backward(run)
    return _columns(run, run.forward(log, inputs, True), True)


def _factorizes(primitive: Primitive) -> bool:
    return primitive.family is Family.LINEAR_ALGEBRA and primitive not in FORWARD


def jacobian(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return the function that gives the derivatives of the real outputs of `f` for its `argnums`.

    The output's axes come first, and so does its structure. `f` is called once, and then the cheaper mode is
    taken, in pieces if one batch of directions would be large.

    >>> xp.jacobian(lambda x: x * x[0])(xp.asarray([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """

    @functools.wraps(f, updated=())
    def derivatives(*args: Tree, **kwargs: Tree) -> Tree:
        _check_results(run := _Logged("jacobian", f, args, kwargs, argnums, has_aux), "f")
        if run.log is not None:
            run.log.close()
        return _presented(run, _in_the_cheaper_mode(run), has_aux)

    return derivatives


def hessian(f: Callable[..., Any], argnums: Numbers = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Return the function that gives the second derivatives of `f`: the `jacobian` of its `jacrev`.

    >>> xp.hessian(lambda x: x[0] ** 2 * x[1])(xp.asarray([3.0, 5.0])).tolist()
    [[10.0, 6.0], [6.0, 0.0]]
    """
    return jacobian(jacrev(f, argnums, has_aux), argnums, has_aux)
