"""The form for a fusion group: its nodes, done for one block of leading rows after another."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ...records import FusionGroup, Node, Value, filled
from ..windows import Lengths, dense_strides, extent
from . import table as t
from .forms import Builder, Forms, Unsupported, View
from .recipes import REDUCING, elementwise, recipe_of, reduce

BLOCK_BYTES = 2**14
LONGEST_ROW = 2**19
"""Bytes."""
WORK_FOR_THREADS = 1_500_000
"""Elements times operations."""


class Run(NamedTuple):
    """A group as one form does it. Its references are the inputs, the outputs, and then any target."""

    nodes: list[Node]
    inputs: dict[Value, View]
    outputs: list[Value]
    target: View | None
    """Where the last node writes, or where it puts each block's total."""
    distances: tuple[int, ...]
    """In bytes, from the target to each input that overlaps it with the same shape and strides."""


class Blocks:
    """How a run is cut. If all its arrays are dense and alike, they count as vectors."""

    def __init__(self, group: FusionGroup, run: Run) -> None:
        body = group.nodes[: -1 if group.end else None]
        whole = max(
            [x for one in body for x in (*one.results, *one.operands[: not one.is_pointwise])],
            key=lambda x: x.size,
        )
        arrays: list[Value | View] = [*run.inputs.values(), *group.values()]
        arrays = [x for x in arrays if x.shape]
        arrays += [run.target] if run.target and run.nodes[-1].writes else []
        self.is_flat = all(one.is_pointwise for one in body) and all(
            x.shape == whole.shape and x.strides == dense_strides(x.shape, x.dtype.itemsize, whole.strides)
            for x in arrays
        )
        size, leading, self.axis = (
            whole.size * max([x.dtype.itemsize for x in arrays]),
            group.leading_shape,
            0,
        )
        """The axis that is cut, to which those before it are joined."""
        may_join = not (self.is_flat or run.distances) and all(
            len(x.shape) == len(whole.shape) for one in body for x in one.results
        )
        while may_join and size > BLOCK_BYTES * math.prod(leading[: self.axis + 1]):
            if self.axis + 1 == len(leading) or not all(
                _joins(x, whole, leading[: self.axis + 2]) for x in arrays
            ):
                break
            self.axis += 1
        self.length = whole.size if self.is_flat else math.prod(leading[: self.axis + 1])
        row = size // self.length
        self.rows = (
            min(max(BLOCK_BYTES // row, 1), self.length)
            if self.is_flat or whole.is_in_row_order
            else self.length
        )
        if any(run.distances) and run.target is not None:  # a block must outreach what its neighbour reads
            step, (low, high) = self.flat(run.target).strides[0], self._row_extent(run.target)
            self.rows = min(
                max(self.rows, (max(map(abs, run.distances)) + high - low) // max(abs(step), 1)), self.length
            )
        if self.rows * row > LONGEST_ROW:
            raise Unsupported
        self.count, self.work = -(-self.length // self.rows), whole.size * len(run.nodes)

    def _row_extent(self, x: View) -> tuple[int, int]:
        x = self.flat(x)
        return extent(x.shape[1:], x.strides[1:], x.dtype.itemsize)

    def flat(self, x: View) -> View:
        """Return an array as the blocks see the whole of it."""
        if self.is_flat and x.shape:
            return x._replace(shape=(self.length,), strides=(x.dtype.itemsize,))
        return x._replace(shape=(*[1] * self.axis, self.length, *x.shape[self.axis + 1 :]))

    def block_of(self, x: View, rows: int) -> View:
        """Return the part of an array that goes with a block."""
        x = self.flat(x)
        return x.part(self.axis, 0, rows)._replace(per_block=x.strides[self.axis] * self.rows)


def _joins(x: Value | View, whole: Value, leading: Lengths) -> bool:
    """Return whether an array has all these leading axes, with one stride through them, or none of them."""
    count = len(leading)
    if len(x.shape) <= len(whole.shape) - count or (
        len(x.shape) == len(whole.shape) and {*x.shape[:count]} == {1}
    ):
        return True
    is_even = all(x.strides[i - 1] == x.strides[i] * x.shape[i] for i in range(1, min(count, len(x.shape))))
    return len(x.shape) == len(whole.shape) and x.shape[:count] == leading and 1 not in leading and is_even


def form_of(forms: Forms, run: Run, blocks: Blocks, errors: int) -> int:
    """Put the form into the table, and return its place."""
    names, places, is_delayed = list[str](), [], any(run.distances)
    for rows in dict.fromkeys([blocks.rows, blocks.length - blocks.rows * (blocks.count - 1)]):
        b, last = Builder(forms), Builder(forms)
        _build(b, last, run, blocks, rows)
        main = b.steps(names, True)
        places.append((main, last.steps(names, False) if last.calls else 0))
    header = [t.STEPS, len(run.inputs) + len(run.outputs) + (run.target is not None), 0, errors, blocks.count]
    is_shared = blocks.work >= WORK_FOR_THREADS and blocks.count > 1 and not is_delayed
    place = forms.add(
        [
            *header,
            is_delayed,
            blocks.work,
            is_shared,
            places[0][0],
            places[-1][0],
            places[0][1],
            places[-1][1],
        ]
    )
    forms.names[place] = names
    return place


def _build(b: Builder, delayed: Builder, run: Run, blocks: Blocks, rows: int) -> None:
    """Every node gives a new scratch array, or its final output, so that none overwrites an operand."""
    given = run.inputs | {
        x: View(i, 0, x.shape, x.strides, x.dtype) for i, x in enumerate(run.outputs, len(run.inputs))
    }
    finals = {(one.args[0] if one.writes else one.results[0]): one for one in run.nodes}
    inside: dict[Value, View] = {}

    def operand(node: Node) -> Callable[[Value], View]:
        def view_of(x: Value) -> View:
            if x in inside:
                return inside[x]
            ndim = len((node.results or node.operands)[0].shape)
            is_led = (
                len(x.shape) == ndim and (blocks.is_flat or x.shape[0] > 1)
                if node.is_pointwise
                else x is node.operands[0]
            )
            return blocks.block_of(given[x], rows) if is_led else given[x]

        return view_of

    def scratch(x: Value | View, rows: int, is_double: bool = False) -> View:
        form = blocks.block_of(View(0, 0, x.shape, x.strides, x.dtype), rows)
        return b.new(form.shape, form.dtype, form.strides, is_double)

    if run.target is not None and run.nodes[-1].writes:  # first, so that the last block has the same
        outcome = scratch(run.target, blocks.rows, any(run.distances)).part(blocks.axis, 0, rows)
    for node in run.nodes:
        value, recipe = node.args[0] if node.writes else node.results[0], recipe_of(node)
        if node is run.nodes[-1] and run.target is not None:
            if node.writes:
                _write(
                    b,
                    delayed,
                    node,
                    run,
                    blocks.block_of(run.target, rows),
                    inside[node.operands[-1]],
                    outcome,
                )
            else:
                ones = (1,) * len(inside[node.operands[0]].shape)
                total = run.target._replace(shape=ones, strides=ones, per_block=run.target.dtype.itemsize)
                reduce(b, REDUCING[node.primitive.name], total, inside[node.operands[0]])
            return
        args = [filled(x, operand(node)) for x in node.args]
        if value.root is not value and node.primitive.name in ("getitem", "expand_dims"):  # which add axes
            steps = iter([s for s, n in zip(args[0].strides[1:], args[0].shape[1:], strict=True) if n != 1])
            strides = (args[0].strides[0], *[0 if n == 1 else next(steps) for n in value.shape[1:]])
            inside[value] = args[0]._replace(shape=(rows, *value.shape[1:]), strides=strides)
            continue
        if recipe is None or node.primitive.name == "roll":
            raise Unsupported
        out = (
            blocks.block_of(given[value], rows)
            if value in given and finals[value] is node
            else scratch(value, rows)
        )
        recipe(b, node, out, *args, **node.options)
        inside[value] = out


def _write(
    b: Builder, delayed: Builder, node: Node, run: Run, target: View, source: View, outcome: View
) -> None:
    """A fused loop that reads the target must not write to it, because it may have to be done again."""
    if node.primitive.name == "setitem":
        b.assign(outcome if run.distances else target, source)
        if not run.distances:
            return
    else:
        elementwise(b, node, outcome, target, source)
    last = delayed if any(run.distances) else b
    last.assign(target, outcome)
    last.calls[-1] = last.calls[-1]._replace(name="store")
