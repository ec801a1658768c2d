"""Calling the interpreter, and what it leaves to Python: warnings, errors, threads and Ctrl-C."""

from __future__ import annotations

import struct
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from anyxp_devices import get_num_threads

from ...base import Native
from ...engines import CompileError
from ...records import Value
from ..blocks import empty_as
from ..windows import with_strides
from ..workers import shared_out
from . import table as t
from .compiler import Compiler, earn, loop_address
from .forms import Forms

_MOST_KEPT = 2**26
"""Bytes that a thread keeps from one call to the next, because new pages cost more than the arithmetic."""
_SHARES = 16
_ERRORS = {1: "divide by zero", t.OVERFLOW: "overflow", 4: "underflow", 8: "invalid value"}
_frame = struct.Struct("7q").pack
"""The arguments of the interpreter. ctypes would take longer to convert them one by one."""
Memory = tuple[Native, int, int]
"""Words, their address and their size in bytes."""
_idle: list[Memory] = []
"""A call takes one out, so that other threads and a handler of a warning or a signal can call `jit` too."""


def _take_memory(size: int) -> Memory:
    try:
        if (memory := _idle.pop())[2] >= size:
            return memory
    except IndexError:
        pass
    words = np.empty(size // 8 + 16, np.int64)
    words = words[-words.ctypes.data % 64 // 8 :]
    words[: t.POINTERS] = 0
    return words, words.ctypes.data, words.nbytes


def _keep(memory: Memory) -> None:
    if memory[2] <= _MOST_KEPT:
        _idle.append(memory)


class Machine:
    """The table of one record."""

    table: Native
    address: int
    code: int

    def __init__(self, forms: Forms) -> None:
        self.walk: Any = Compiler.walk
        self.forms, self.end, self._bindings = forms, forms.add([t.END, 0]), dict[tuple[int, ...], int]()

    def binding(self, values: Sequence[Value]) -> int:
        """Return the form that checks some arrays and fills their slots."""
        words = [t.BIND, 1, len(values)]
        for x in values:
            words += [id(np.ndarray), id(type(x.dtype)), len(x.shape)]
            words += [word for pair in zip(x.shape, x.strides, strict=True) for word in pair]
        if (key := tuple(words)) not in self._bindings:
            self._bindings[key] = self.forms.add(words)
        return self._bindings[key]

    def finish(self, code: Native) -> None:
        """Put the entries behind the forms, and get the loops for which NumPy has none."""
        self.table = np.concatenate([np.frombuffer(self.forms.words, np.int64), code])
        self.address, self.names, self.scratch = self.table.ctypes.data, self.forms.names, self.forms.scratch
        self.code, self.pending = self.address + 8 * len(self.forms.words), self.forms.loops
        del self.forms, self._bindings
        for source, places in self.pending.copy().items():
            if any(self.table[place - t.FUNCTION] == t.LOOP for place in places) and not self._link(
                source, True
            ):
                raise CompileError(Compiler.problem)

    def _link(self, source: str, insists: bool) -> int | None:
        if (address := loop_address(source, insists)) is not None:
            self.table[self.pending.get(source, [])] = address
            self.pending.pop(source, None)
        return address

    def compile(self, insists: bool = False) -> None:
        """Compile the fused loops, as far as that has been earned. Until then they go step by step."""
        for source in self.pending.copy():
            self._link(source, insists)


class Stretch:
    """It takes the arrays of its inputs, and returns new ones."""

    count: int
    fused: int
    names: list[str]
    """For `explain`: how many nodes it does, how many of them in groups, and the first."""

    def __init__(
        self, machine: Machine, start: int, inputs: list[Value], outputs: list[Value], size: int
    ) -> None:
        self.machine, self._start, self._size, self._values = machine, 8 * start, size, [*inputs, *outputs]
        self._scalars = [(i, x.dtype) for i, x in enumerate(inputs) if not x.shape]
        self._shapes, self._dtypes = [x.shape for x in outputs], [x.dtype for x in outputs]
        self._unordered = [] if all(x.is_in_row_order for x in outputs) else outputs

    def __call__(self, *inputs: Native) -> list[Native]:
        made = (
            [*map(empty_as, self._unordered)]
            if self._unordered
            else [*map(np.empty, self._shapes, self._dtypes)]
        )
        arrays = [*inputs, *made]
        for i, dtype in self._scalars:
            arrays[i] = np.asarray(arrays[i], dtype)
        if self.machine.pending:
            self.machine.compile()
            started = time.perf_counter()
            self._run(tuple(arrays))
            earn(time.perf_counter() - started)
        else:
            self._run(tuple(arrays))
        return made

    def _run(self, arrays: tuple[Native, ...]) -> None:
        machine = self.machine
        words, own, _ = memory = _take_memory(machine.scratch + self._size)
        slots = own + machine.scratch
        status = machine.walk(
            _frame(machine.address, slots, own, machine.code + self._start, id(arrays), 0, 0)
        )
        while status:
            at, form = int(words[t.AT]), int(words[t.FORM])
            if status == t.MISMATCH:
                return self._with_a_copy(arrays, int(words[t.DETAIL]))
            if status == t.TO_SHARE:
                at = self._share(memory, slots, at, form)
            elif status == t.WARNS:
                _warn(machine.names[form], _taken_flags(words))
            elif status != t.PAUSED:
                raise _error(status, words)
            status = machine.walk(_frame(machine.address, slots, own, at, id(arrays), 0, 0))
        _keep(memory)

    def _with_a_copy(self, arrays: tuple[Native, ...], place: int) -> None:
        """A function between the stretches has given another layout than it did in the recording."""
        x, value = arrays[place], self._values[place]
        if np.shape(x) != value.shape or x.dtype != value.dtype:
            raise RuntimeError(
                f"a replay got {x.dtype} of shape {x.shape} for {value.dtype} of {value.shape}."
            )
        copy = with_strides(value)
        copy[...] = x
        self._run((*arrays[:place], copy, *arrays[place + 1 :]))
        if value.root.is_written and x.flags.writeable:
            x[...] = copy

    def _share(self, memory: Memory, slots: int, at: int, form: int) -> int:
        """Do the blocks of an entry on several threads, and return the next entry."""
        machine, caller = self.machine, threading.get_ident()
        blocks, work = (int(machine.table[form // 8 + i]) for i in (t.BLOCKS, t.WORK))
        count, flags = min(blocks, max(_SHARES, work // 2**24)), []

        def do(shares: Iterator[int]) -> None:
            words, own, _ = theirs = (
                memory if threading.get_ident() == caller else _take_memory(machine.scratch)
            )
            for i in shares:
                first, last = blocks * i // count, blocks * (i + 1) // count
                status = machine.walk(_frame(machine.address, slots, own, at, 0, first, last))
                if status == t.WARNS:
                    flags.append(_taken_flags(words))
                elif status:
                    raise _error(status, words)
            if theirs is not memory:
                _keep(theirs)

        shared_out(do, count, min(get_num_threads(), count))
        if flags:
            _warn(machine.names[form], np.bitwise_or.reduce(flags))
        return at + 8 + 8 * int(machine.table[form // 8 + 1])


def _taken_flags(words: Native) -> Native:
    flags = words[t.FLAGS : t.POINTERS].copy()
    words[t.FLAGS : t.POINTERS] = 0
    return flags


def _warn(names: list[str], flags: Native) -> None:
    for name, bits in zip(names, flags.tolist(), strict=False):
        for bit, text in _ERRORS.items():
            if bits & bit:
                warnings.warn(f"{text} encountered in {name}", RuntimeWarning, stacklevel=1)


def _error(status: int, words: Native) -> Exception:
    index, axis, length = words[t.DETAIL : t.DETAIL + 3].tolist()
    if status == t.OUT_OF_BOUNDS:
        return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return MemoryError("one of NumPy's loops has failed.")
