"""A run of operations, done block by block in buffers that stay in the cache."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from anyxp_devices import get_num_threads

from ..._rules.shapes import reduced_size
from ..._rules.traits import Args
from ..base import Kernel, Native
from ..records import FusionGroup, Node, Value
from .block_kernels import assign, by_columns, has_bits_to_select, roll_into, select, shifts_of
from .overlaps import EdgesLast, may_share, reach, shift
from .workers import shared_out

BLOCK_BYTES = 2**19
_MANY_BLOCKS = 32
"""From here on a block is twice as large, so that the threads wait for the GIL half as often."""
_PARTS = 16
"""A reduction keeps this many partial results, so its rounding does not depend on the number of threads."""
WORK_FOR_THREADS = 2_000_000
"""Elements times operations. Waking a thread costs more than it saves on less."""
_LONG_ROW = 256
"""Elements. NumPy joins strided rows by copying them, which from here on costs more than it saves."""
_EDGES = 4
"""A block is at least this many times as long as the edge that its neighbour reads."""
_COMBINING: dict[str, Any] = {
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}
_ALL = slice(None)
_INDEX = 0
"""The register of the block's own index."""
_scratch = threading.local()


def as_ufunc(node: Node, ops: Any) -> tuple[Any, Args, Kernel] | None:
    """Return the ufunc that gives an operation's bits, its arguments, and its form that takes `out`."""
    primitive, args = node.primitive, node.args
    if not primitive.arity or primitive.is_special or not node.operands:
        return (node.kernel, args, node.kernel) if isinstance(node.kernel, np.ufunc) else None
    name, dtype = primitive.name, node.operands[0].dtype
    is_plain_power = name == "pow" and dtype.char in "fd" and type(args[1]) is float and args[1] != 0.5
    is_corrected = any(ops.by_native_dtype[x.dtype] in ops.corrections.get(name, ()) for x in node.operands)
    if not is_plain_power and (is_corrected or name in ("floor_divide", "pow")):
        return None
    ufunc = getattr(np, name, None)
    if not isinstance(ufunc, np.ufunc):
        return None
    if dtype.char in "fd" and name != "pow":  # a ufunc takes a 0-d array in half the time of a Python float
        args = [_as_array(x.hex(), dtype) if type(x) is float and abs(x) < 1e38 else x for x in args]
    if name in ("maximum", "minimum"):
        return ufunc, args, lambda x1, x2, out: ufunc(x1, x2, out=out)
    return ufunc, args, ufunc


@lru_cache(1024)
def _as_array(number: str, dtype: Any) -> Native:
    return np.array(float.fromhex(number), dtype)


def _order(value: Value) -> list[int]:
    """Return the axes from the outermost in memory."""
    return sorted(range(len(value.shape)), key=lambda axis: -abs(value.strides[axis]))


def empty_as(value: Value) -> Native:
    """Return new memory for a value, laid out as it was in the recording."""
    order = _order(value)
    made = np.empty([value.shape[axis] for axis in order], value.dtype)
    return made if order == sorted(order) else made.transpose(np.argsort(order))


def _buffers(count: int, size: int) -> list[Native]:
    """Each thread keeps its own from one run to the next, because new pages cost more than the arithmetic."""
    kept: list[Native] = vars(_scratch).setdefault("buffers", [])
    if kept and len(kept[0]) < size:
        kept.clear()
    size = len(kept[0]) if kept else size
    for _ in range(len(kept), count):
        memory = np.empty(size + 64, np.uint8)
        kept.append(memory[-memory.ctypes.data % 64 :][:size])
    return kept


def _store(out: Native, source: Native) -> None:
    out[...] = source


def _assigning(kernel: Kernel, *args: Any) -> None:
    args[-1][...] = kernel(*args[:-1])


class BlockPlan:
    """Every operand has a register, which holds its part of the block that is being computed."""

    def __init__(self, group: FusionGroup, ops: Any, writes: bool = True, keeps_source: bool = False) -> None:
        self.group, self.ops, end = group, ops, group.end
        self.write = end if end is not None and end.writes else None
        self.total = end if self.write is None else None
        self.source: Any = end and end.operands[-1]
        """The value that is written or reduced."""
        self.outputs = [x for x in group.outputs if not (self.total and x in self.total.results)]
        if self.write and not writes:
            source: Any = self.source
            self.write = None
            self.outputs += [source] * (keeps_source and source not in self.outputs)
        self.body = group.nodes[: -1 if end else None]
        self._choose_blocks()
        self.registers: list[Any] = [None]
        self._rolled_inputs: set[Value] = set()
        self.parts: list[tuple[int, Value | None, int, Any]] = []
        """Each register for part of a whole array, with that array's number of axes, and which it spans."""
        self.scratch: list[tuple[int, int, tuple[int, ...], Any]] = []
        self.code: list[tuple[Kernel, list[int], int | None]] = []
        self._assign_registers()
        read = [(x, ndim) for _, x, ndim, _ in self.parts if x is not None and x in group.inputs]
        shifted = self._rolled_inputs | {x for x, ndim in read if len(x.shape) < ndim}
        self._is_aligned = {x: x not in shifted for x, _ in read}
        """For each array that the blocks read, whether each reads just its own place in it."""

    def _choose_blocks(self) -> None:
        values = [x for one in self.body for x in (*one.results, *one.operands[: not one.is_pointwise])]
        full, leading = max(values, key=lambda x: x.size), self.group.leading_shape
        self.work = full.size * len(self.group.nodes)
        is_turnable = all(one.is_pointwise for one in self.body) and leading == full.shape
        order = (
            _order(full)
            if is_turnable and not (self.total and self.total.options["axis"] is not None)
            else []
        )
        self.order = None if order == sorted(order) else order
        leading = tuple([leading[axis] for axis in self.order]) if self.order else leading
        row, depth = max(x.size * x.dtype.itemsize for x in values) // leading[0], 1
        most = BLOCK_BYTES * (2 if row * leading[0] >= _MANY_BLOCKS * BLOCK_BYTES else 1)
        while row > most and depth < len(leading):
            row, depth = row // leading[depth], depth + 1
        last = full.shape[self.order[-1] if self.order else -1]
        self.buffer_size = min(last // 16 * 16, 8192) if last >= _LONG_ROW else 8192
        self.outer, self.length, self.depth = leading[: depth - 1], leading[depth - 1], depth
        self.across = -(-self.length // max(most // row, 1))
        self.step = -(-self.length // self.across)
        self.across = -(-self.length // self.step)
        self.count, self.block_bytes = math.prod(self.outer) * self.across, row * self.step

    def _turned(self, shape: tuple[int, ...], ndim: int) -> tuple[int, ...]:
        shape = (1,) * (ndim - len(shape)) + shape
        return tuple([shape[axis] for axis in self.order]) if self.order else shape

    def _register(self, content: Any = None) -> int:
        self.registers.append(content)
        return len(self.registers) - 1

    def _part(self, value: Value | None, shape: tuple[int, ...], ndim: int) -> int:
        spans = [length != 1 for length in self._turned(shape, ndim)[: self.depth]]
        self.parts.append((self._register(), value, ndim, all(spans) or (spans if any(spans) else None)))
        return len(self.registers) - 1

    def _assign_registers(self) -> None:
        last = {x: i for i, one in enumerate(self.group.nodes) for x in one.operands}
        inside: dict[Value, int] = {}
        outside: dict[tuple[Value, int], int] = {}
        slots: dict[Value, int] = {}
        free: dict[Any, list[int]] = {}
        spent: list[Value] = []
        viewed = {
            one.operands[0] for one in self.body if one.results and one.results[0].root is not one.results[0]
        }
        write, source = self.write, self.source
        target = self._part(None, source.shape, len(source.shape)) if write and source else -1
        is_direct = write and write.primitive.name == "setitem" and source.dtype == write.args[0].dtype

        def register(x: Any, ndim: int) -> int:
            if type(x) is not Value:
                return self._register(x)
            if x not in inside and (x, ndim) not in outside:
                outside[x, ndim] = self._part(x, x.shape, ndim)
            return inside[x] if x in inside else outside[x, ndim]

        for i, one in enumerate(self.body):
            result = one.args[0] if one.writes else one.results[0]
            ndim = len((result if one.is_pointwise else one.operands[0]).shape)
            kernel, args, has_out = self._kernel(one)
            places = self._rolled(one.args[0], inside) if one.primitive.name == "roll" else []
            places += [register(x, ndim) for x in args]
            spent += [
                x for x in dict.fromkeys(one.operands) if last[x] == i and x in slots and x not in viewed
            ]
            while spent and one.is_pointwise:  # others must not compute into their operand
                x = spent.pop()
                free.setdefault((x.shape, x.dtype), []).append(slots[x])
            if one.writes:
                self.code.append((kernel, [*places, inside[result]] if has_out else places, None))
                continue
            if result in self.outputs:
                inside[result] = self._part(result, result.shape, len(result.shape))
            elif not has_out:
                inside[result] = self._register()
            elif is_direct and result is source and one is self.body[-1] and one.is_pointwise:
                inside[result], write = target, None
            else:
                unused = free.get((result.shape, result.dtype))
                inside[result] = slots[result] = unused.pop() if unused else self._new_buffer(result)
            if has_out or result in self.outputs:
                self.code.append(
                    (kernel if has_out else partial(_assigning, kernel), [*places, inside[result]], None)
                )
            else:
                self.code.append((kernel, places, inside[result]))
        if write is not None and source is not None:
            kernel = _store if write.primitive.name == "setitem" else write.kernel
            self.code.append((kernel, [target, inside[source]], None))
        self.last = inside.get(source, -1)

    def _rolled(self, x: Value, inside: dict[Value, int]) -> list[int]:
        """Return the registers of an array to roll, and of the block's place in it."""
        if x in inside:
            return [inside[x], self._register(())]
        self.parts.append((self._register(), x, len(x.shape), None))
        self._rolled_inputs.add(x)
        return [len(self.registers) - 1, _INDEX]

    def _kernel(self, one: Node) -> tuple[Kernel, Args, bool]:
        """Return a kernel, its arguments, and whether it then takes the array to compute into."""
        found = as_ufunc(one, self.ops) if one.primitive.arity else None
        if found is not None:
            return found[2], found[1], True
        if one.primitive.name in ("cast", "copy"):
            return assign, one.args[:1], True
        if one.primitive.name == "where" and has_bits_to_select(one):
            return select, one.args, True
        if one.primitive.name == "roll":
            return partial(roll_into, shifts_of(one)), [], True
        if not one.is_pointwise and (kernel := by_columns(one)):
            return kernel, one.args, True
        if one.primitive.name == "matmul":  # whose vector is given as a row
            return lambda rows, vector: one.kernel(rows, vector[0]), one.args, False
        return partial(one.kernel, **one.options) if one.options else one.kernel, one.args, False

    def _new_buffer(self, value: Value) -> int:
        rest = self._turned(value.shape, len(value.shape))[self.depth :]
        self.scratch.append((self._register(), len(self.scratch), rest, value.dtype))
        return len(self.registers) - 1

    @cached_property
    def _writing_afterwards(self) -> BlockPlan:
        return BlockPlan(self.group, self.ops, writes=False, keeps_source=True)

    @cached_property
    def _handing_over(self) -> BlockPlan:
        return BlockPlan(self.group, self.ops, writes=False)

    def __call__(self, *inputs: Native) -> list[Native]:
        found: dict[Any, Native] = dict(zip(self.group.inputs, inputs, strict=True))
        if self.write is None:
            self._compute(found)
        else:
            self._compute_and_write(self.write, found)
        return [found[x] for x in self.group.outputs]

    def _compute_and_write(self, write: Node, found: dict[Any, Native]) -> None:
        whole, is_assignment = found[write.args[0]], write.primitive.name == "setitem"
        target = found[None] = whole[write.args[1]] if is_assignment else whole
        kernel = _store if is_assignment else write.kernel
        shifts = [self._shift(x, target, found) for x in self._is_aligned if may_share(target, found[x])]
        if target.flags.writeable and "raise" not in np.geterr().values() and None not in shifts:
            if not any(shifts):
                self._compute(found)
                return
            turned = target.transpose(self.order) if self.order else target
            rows = reach(turned, max([abs(x or 0) for x in shifts]))
            if rows is not None and self.depth == 1 and rows * _EDGES <= self.step:
                self._handing_over._compute(found, writer := EdgesLast(kernel, turned, rows))
                writer.finish()
                return
        self._writing_afterwards._compute(found)
        kernel(target, found[self.source])

    def _shift(self, x: Value, target: Native, found: dict[Any, Native]) -> int | None:
        """Return how far an operand's blocks lie from the target's. One as small as a row is copied away."""
        if found[x].size * _EDGES < target.size:
            found[x] = found[x].copy()
            return 0
        return shift(target, found[x]) if self._is_aligned[x] else None

    def _compute(self, found: dict[Any, Native], writer: EdgesLast | None = None) -> None:
        found.update({x: empty_as(x) for x in self.outputs})
        registers, parts = self.registers.copy(), []
        for register, value, ndim, spans in self.parts:
            x = found[value]
            if x.ndim:
                x = x[(None,) * (ndim - x.ndim)] if x.ndim < ndim else x
                x = x.transpose(self.order) if self.order else x
            registers[register] = x
            if spans is not None:
                parts.append((register, x, spans))
        count = min(self.count, _PARTS)
        totals: list[Any] = [None] * count
        threads = min(get_num_threads(), self.count) if self.work >= WORK_FOR_THREADS else 1
        count = count if self.total else min(self.count, max(_PARTS, 4 * threads))
        with np.errstate():  # which restores the size
            np.setbufsize(self.buffer_size)
            shared_out(partial(self._work, registers, parts, totals, writer, count), count, threads)
        if self.total is not None:
            found[self.total.results[0]] = self._finished(self.total, totals)

    def _work(
        self,
        registers: list[Any],
        parts: Any,
        totals: list[Any],
        writer: EdgesLast | None,
        count: int,
        shares: Iterator[int],
    ) -> None:
        r, step, code, filled = registers.copy(), self.step, self.code, 0
        memory = _buffers(len(self.scratch), self.block_bytes)
        for share in shares:
            for block in range(self.count * share // count, self.count * (share + 1) // count):
                place, start = block // self.across, block % self.across * step
                index: tuple[slice, ...] = (slice(start, start + step),)
                for length in self.outer[::-1]:
                    index, place = (slice(place % length, place % length + 1), *index), place // length
                if filled != (rows := min(step, self.length - start)):
                    filled, leading = rows, (*[1] * len(self.outer), rows)
                    for register, number, rest, dtype in self.scratch:
                        r[register] = np.ndarray(leading + rest, dtype, memory[number])
                r[_INDEX] = index
                for register, x, spans in parts:
                    r[register] = x[index if spans is True else _within(index, spans)]
                for kernel, places, out in code:
                    if out is not None:
                        r[out] = kernel(*[r[i] for i in places])
                    elif len(places) == 3:
                        kernel(r[places[0]], r[places[1]], r[places[2]])
                    else:
                        kernel(*[r[i] for i in places])
                if self.total is not None:
                    totals[share] = self._added(self.total, totals[share], r[self.last])
                elif writer is not None:
                    writer(index, r[self.last])

    def _added(self, total: Node, before: Any, block: Native) -> Any:
        kernel = self.ops.sum if total.primitive.name == "mean" else total.kernel
        part = kernel(block, **total.options)
        return part if before is None else _COMBINING.get(total.primitive.name, np.add)(before, part)

    def _finished(self, total: Node, parts: list[Any]) -> Native:
        result = _COMBINING.get(total.primitive.name, np.add).reduce(np.array(parts), 0, parts[0].dtype.type)
        if total.primitive.name != "mean":
            return result
        return result / reduced_size(total.operands[0].shape, total.options["axis"])


def _within(index: tuple[slice, ...], spans: list[bool]) -> tuple[slice, ...]:
    return tuple([part if is_spanned else _ALL for part, is_spanned in zip(index, spans, strict=True)])
