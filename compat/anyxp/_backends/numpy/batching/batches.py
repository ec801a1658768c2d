"""A record with batches in the place of its loops."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...._rules.declaring import PRIMITIVES, Primitive
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.shapes import many_axes
from ...._rules.traits import GATHERS, REDUCES, VIEWS
from ...base import Kernel, Native
from ...records import Batch, Node, Record, Value, new_value
from ..overlaps import may_share
from . import kernels
from .choices import Choice
from .dependences import Access, Loop, Source
from .loops import FEWEST_ITERATIONS, Statements
from .windows import Window, as_key, strides_of, view, whole

_COPY, _VECDOT, _WINDOW = PRIMITIVES["copy"], PRIMITIVES["vecdot"], Primitive("window", VIEWS)
_REPEATED, _TOTALS = Primitive("repeated", GATHERS), Primitive("totals", REDUCES)


def _suits_blas(x: Value, window: Window) -> bool:
    strides = strides_of(window, x.strides)
    return as_key(window) is not None and min(strides) == x.dtype.itemsize


class _Batch:
    """The nodes for some iterations of a loop. An array that differs between them has their axis in front.

    The strides of those arrays are nominal. Only a copy, whose layout is set, leaves the batch.
    """

    def __init__(self, choice: Choice, iterations: range) -> None:
        self.choice, self.iterations, self.count = choice, iterations, len(iterations)
        self.nodes: list[Node] = []
        self._made: dict[int, Value] = {}
        self._model = choice.body[0]
        for k in sorted(choice.hoisted):
            self._model = choice.body[k]
            self._hoist(k, self._model, choice.loop.accesses[k])

    def _add(
        self, primitive: Primitive, kernel: Kernel, args: list[Any], result: Any, options: Any = None
    ) -> Any:
        """Without a result, it writes to its first argument."""
        self.nodes.append(self._model.derived(primitive, kernel, args, result, options))
        return result

    def _view(self, x: Value, window: Window) -> Value:
        if window == whole(x.shape):
            return x
        found = new_value(window.shape, x.dtype, strides_of(window, x.strides), x)
        return self._add(_WINDOW, view, [x, window], found)  # type: ignore[no-any-return]

    def _place(self, access: Access, ndim: int) -> tuple[Value, Window]:
        """Return an operand for all these iterations. If they differ, each has at least `ndim` axes."""
        (origin, axes, shape), step, base = access.window, access.step, access.base
        origin = tuple([x + d * self.iterations.start for x, d in zip(origin, step, strict=True)])
        if access.source is Source.LOCAL:
            base = self._made[access.maker]
            if len(base.shape) > len(origin):
                origin, step, axes = (0, *origin), (1, *step), tuple([(0, *axis) for axis in axes])
        if not any(step):
            return base, Window(origin, axes, shape)
        missing = ndim - len(shape)
        return base, Window(
            origin, (step, *[(0,) * len(step)] * missing, *axes), (self.count, *[1] * missing, *shape)
        )

    def _arguments(self, k: int, accesses: list[Access], args: Sequence[Any], ndim: int) -> list[Any]:
        rest, numbers = iter(accesses), self.choice.numbers.get(k)
        found = [self._view(*self._place(next(rest), ndim)) if type(x) is Value else x for x in args]
        if numbers is not None:
            column = numbers[self.iterations.start : self.iterations.stop].reshape(-1, *[1] * ndim)
            constant = Value(column).alike(constant=column)
            found = [x if type(x) is Value else constant for x in found]
        return found

    def _hoist(self, k: int, node: Node, accesses: list[Access]) -> None:
        if node.writes:
            self._write(k, node, accesses)
            return
        name, (result,) = node.primitive.name, node.results
        is_written = any(x is not None and x.is_written for x in self.choice.loop.made(k))
        if name == "getitem":
            x = self._view(*self._place(accesses[0], 0))
            if is_written or any(k in pair for pair in self.choice.loop.conflicts):
                x = self._add(_COPY, np.array, [x], new_value(x.shape, x.dtype))
        elif any(access.source is Source.CARRIED for access in accesses):
            x = self._running(k, node, accesses)
        elif name == "matmul":
            x = self._product(node, *accesses)
        else:
            x = self._call(k, node, accesses)
        if is_written and x.shape == result.shape:
            each = new_value((self.count, *x.shape), x.dtype)
            x = self._add(_REPEATED, kernels.repeated, [x, self.count], each)
        self._made[k] = x

    def _call(self, k: int, node: Node, accesses: list[Access]) -> Value:
        (result,), options = node.results, dict(node.options)
        is_reduction = node.primitive.name in kernels.REDUCTIONS
        ndim = len((node.operands[0] if is_reduction else result).shape)
        args = self._arguments(k, accesses, node.args, ndim)
        leading_shape = (self.count,) * any(type(x) is Value and len(x.shape) > ndim for x in args)
        if is_reduction and leading_shape:
            axes = [
                i + 1 for i in (range(ndim) if options["axis"] is None else many_axes(options["axis"], ndim))
            ]
            options["axis"] = axes[0] if len(axes) == 1 else tuple(axes)
        found = new_value(leading_shape + result.shape, result.dtype)
        return self._add(node.primitive, node.kernel, args, found, options)  # type: ignore[no-any-return]

    def _write(self, k: int, node: Node, accesses: list[Access]) -> None:
        ndim = len(accesses[0].window.shape)
        target = self._view(*self._place(accesses[0], ndim))
        (value,) = self._arguments(k, accesses[1:], node.args[-1:], ndim)
        if k in self.choice.loop.rewriting:
            kernel = kernels.folding(node.primitive.name, self.count)
            total = self._add(_TOTALS, kernel, [target, value], new_value(target.shape, target.dtype))
            self._add(SETITEM, operator.setitem, [target, (...,), total], None)
        else:
            key = [(...,)] * (node.primitive.name == "setitem")
            self._add(node.primitive, node.kernel, [target, *key, value], None)

    def _running(self, k: int, node: Node, accesses: list[Access]) -> Value:
        at = [access.source for access in accesses].index(Source.CARRIED)
        first, _ = self.choice.loop.columns[k][self.iterations.start].places[at]
        other = [x for x in node.args if x is not node.operands[at]]
        (terms,) = self._arguments(k, accesses[:at] + accesses[at + 1 :], other, len(first.shape))
        kernel, found = (
            kernels.running(node.primitive.name, self.count),
            new_value((self.count, *first.shape), first.dtype),
        )
        return self._add(_TOTALS, kernel, [first, terms], found)  # type: ignore[no-any-return]

    def _product(self, node: Node, left: Access, right: Access) -> Value:
        (result,), ndims = node.results, (len(left.window.shape), len(right.window.shape))
        (a, first), (b, second) = self._place(left, 0), self._place(right, 0)
        varies = len(first.shape) > ndims[0], len(second.shape) > ndims[1]
        found = new_value((self.count,) * any(varies) + result.shape, result.dtype)

        def product(*places: tuple[Value, Window], out: Value = found) -> Value:
            args = [self._view(*place) for place in places]
            return self._add(node.primitive, node.kernel, args, out)  # type: ignore[no-any-return]

        if not any(varies):
            return product((a, first), (b, second))
        if varies == (True, False) and ndims[0] == 1 and ndims[1] <= 2 and _suits_blas(a, first):
            return product((a, first), (b, second))
        if varies == (False, True) and ndims[1] == 1 and ndims[0] <= 2 and _suits_blas(b, second):
            return product((b, second), (a, Window(first.origin, first.axes[::-1], first.shape[::-1])))
        if ndims == (1, 1) and a.dtype.kind != "c":
            args = [self._view(a, first), self._view(b, second)]
            return self._add(_VECDOT, np.vecdot, args, found)  # type: ignore[no-any-return]
        ndim = max(*ndims, 2)  # and a vector becomes a row on the left, or a column on the right
        (a, first), (b, second) = self._place(left, ndim), self._place(right, ndim - (ndims[1] == 1))
        if ndims[0] == 1 and not varies[0]:
            first = Window(first.origin, ((0,) * len(first.origin), *first.axes), (1, *first.shape))
        if ndims[1] == 1:
            second = Window(second.origin, (*second.axes, (0,) * len(second.origin)), (*second.shape, 1))
        shape = (*np.broadcast_shapes(first.shape[:-2], second.shape[:-2]), first.shape[-2], second.shape[-1])
        origin, units, _ = whole(shape)
        kept = (*units[:-2], *[unit for unit, n in zip(units[-2:], ndims, strict=True) if n > 1])
        stack = product((a, first), (b, second), out=new_value(shape, result.dtype))
        return self._view(stack, Window(origin, kept, found.shape))

    def take_out(self, k: int, iteration: int, result: Value) -> None:
        """Make the result that one iteration of a statement had, as new memory with the same layout."""
        x = self._made[k]
        key = (iteration - self.iterations.start,) * (len(x.shape) > len(result.shape))
        if not result.shape:
            self._add(GETITEM, operator.getitem, [x, key], result)
            return
        row = self._add(
            GETITEM, operator.getitem, [x, key], new_value(result.shape, x.dtype, x.strides[len(key) :], x)
        )
        self._add(_COPY, np.ndarray.copy, [row, "C" if result.is_in_row_order else "F"], result)


def _rewritten(choice: Choice, nodes: list[Node]) -> list[Node]:
    """Return what replaces a loop. Its views and all its results are still made, but most are dead code."""
    loop, found = choice.loop, []
    parts, at = -(-loop.count // choice.batch_size), loop.columns[0][0].at
    for part in range(parts):
        batch = _Batch(choice, range(loop.count * part // parts, loop.count * (part + 1) // parts))
        for iteration in batch.iterations:
            for k, column in enumerate(loop.columns):
                one = column[iteration]
                batch.nodes += nodes[at : one.at]
                at = one.at + 1
                if k in choice.hoisted:
                    for result in one.node.results:
                        batch.take_out(k, iteration, result)
                elif k not in choice.overwritten or iteration == loop.count - 1:
                    batch.nodes.append(one.node)
        found += batch.nodes
    return found


def _choices(statements: Statements, ops: Any) -> list[Choice]:
    taken, chosen = bytearray(len(statements) + 1), []
    taken[-1] = 1
    for start, stop, period in statements.loops():
        free = taken.find(0, start, stop)
        start += -(-(free - start) // period) * period
        count = (min(stop, taken.find(1, start)) - start) // period if free >= 0 else 0
        if count < FEWEST_ITERATIONS or any(
            _stops_midway(one.node) for one in statements[start : start + period]
        ):
            continue
        loop = Loop(statements, start, period, count)
        if loop.analyse() and (choice := Choice(loop, ops)).pays():
            taken[start : start + period * count] = b"\1" * (period * count)
            chosen.append(choice)
    return sorted(chosen, key=lambda choice: choice.loop.start)


def _stops_midway(node: Node) -> bool:
    return any(setting == "raise" for _, setting in node.errstate)


def _holds(apart: list[tuple[int, int]], written: list[int], inputs: Sequence[Native]) -> bool:
    """A loop that raises has made just its earlier writes, so it is done iteration by iteration."""
    for i, j in apart:
        if may_share(inputs[i], inputs[j]):
            return False
    if not written:
        return True
    return "raise" not in np.geterr().values() and False not in [inputs[i].flags.writeable for i in written]


def batched(record: Record, ops: Any) -> Record | None:
    """Return a record in which each loop that gains by it is batched, or None if none does."""
    inputs, nodes, results, batches = record
    if len(nodes) < 2 * FEWEST_ITERATIONS:
        return None
    chosen = _choices(Statements(nodes, inputs, results), ops)
    if not chosen:
        return None
    found: list[Node] = []
    at, texts = 0, []
    for choice in chosen:
        columns = choice.loop.columns
        found += nodes[at : columns[0][0].at] + _rewritten(choice, nodes)
        at = columns[-1][-1].at + 1
        texts.append([choice.body[k].primitive.name for k in sorted(choice.hoisted | choice.overwritten)])
    numbers = {x: i for i, x in enumerate(inputs)}
    apart = {(numbers[a], numbers[b]) for choice in chosen for a, b in choice.loop.apart}
    written = [i for i, x in enumerate(inputs) if x.is_written]
    batch = Batch(texts, partial(_holds, sorted(apart), written))
    return Record(inputs, found + nodes[at:], results, (*batches, batch))
