"""A record made ready to run: calls that take their operands from registers, which are reused."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...._backends.engines import Engine
from ...._backends.records import Node, Record, Value, called, frozen
from ...._rules.declaring import Kernel
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.traits import Argument
from ..engines import Engines
from ..passes import optimize
from ..passes.simplify import CONTRACTION

_LARGE = 2048
"""Elements of an array that is freed at once, and not when its register is next needed."""
Registers = list[Any]
Note = Callable[[], tuple[int, list[str], str] | None]
"""It gives how many operations are done as one, the names of the first, and how that is done by now."""
Line = tuple[Any, ...]
"""A kernel, up to three registers and that of the result. A plain tuple unpacks the quickest."""


class Executable:
    """A record after its passes. An engine that takes whole records may be given its nodes in parts."""

    def __init__(self, record: Record, engines: Engines, parts: Iterable[Record] | None = None) -> None:
        self._ctx, self.kept = record.nodes[-1].ctx if record.nodes else None, 0

        def optimized(part: Record) -> Record:
            part = optimize(part, engines)
            self.kept += sum([len(node.group.nodes) if node.group else 1 for node in part.nodes])
            return part

        if engines.whole is None:
            record = optimized(record)
        elif parts is None:
            record = engines.whole.whole(record := optimized(record), [record])
        else:
            record = engines.whole.whole(record, map(optimized, parts))
        self._notes = _notes(record, engines)
        layout = _Layout(record, engines)
        self._sections, self._registers, self._variables = layout.sections, layout.registers, layout.variables
        self._count, self._results = len(record.inputs), [*map(layout.place, record.results)]
        self._idle: list[Registers] = []
        """Lists of registers that no call is using, with their constants in place."""
        if engines.whole and (direct := _directly(record)):
            vars(self)["run"] = direct

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Take the arrays of the record's inputs, and return those of its results."""
        try:
            r = self._idle.pop()
        except IndexError:
            r = self._registers.copy()
        r[: self._count] = inputs
        try:
            for errstate, code in self._sections:
                if errstate:
                    with np.errstate(**errstate):
                        _run(code, r)
                else:
                    _run(code, r)
        except Exception as error:
            self._ctx.reraise(error)  # type: ignore[union-attr]
        results = [r[place] for place in self._results] if self._results else []
        for place in self._variables:
            r[place] = None
        self._idle.append(r)
        return results

    @property
    def groups(self) -> Counter[str]:
        """A line for each group of operations that is done as one, and how often it occurs."""
        found = filter(None, [note() for note in self._notes])
        return Counter(
            f"{count} {how}: {', '.join(names[:12])}{', ...' * (count > 12)}" for count, names, how in found
        )


def _directly(record: Record) -> Callable[[Sequence[Any]], Sequence[Any]] | None:
    """Return the call for a record that an engine does as one node, which needs no registers."""
    if len(record.nodes) != 1 or (node := record.nodes[0]).args is not node.operands or not node.is_several:
        return None
    if node.errstate or not {*record.results} <= {*node.results} or node.group:
        return None
    given = [*record.inputs, *[x for x in node.operands if x.constant is not None]]
    constants, kernel = [x.constant for x in given[len(record.inputs) :]], node.kernel
    operands, results = _picker(node.operands, given), _picker(record.results, node.results)
    if not constants:
        return lambda inputs: results(kernel(*operands(inputs)))
    return lambda inputs: results(kernel(*operands([*inputs, *constants])))


def _picker(wanted: Sequence[Value], among: Sequence[Value]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    places = [*map({x: i for i, x in enumerate(among)}.__getitem__, wanted)]
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _notes(record: Record, engines: Engines) -> list[Note]:
    def of_group(engine: Engine, kernel: Kernel, names: list[str]) -> tuple[int, list[str], str]:
        return len(names), names, engine.describe(kernel)

    products = [node for node in record.unfused() if node.primitive is CONTRACTION]
    notes: list[Note] = [lambda: (2, ["multiply", "sum"], "as a matrix product")] * len(products)
    for node in record.nodes:
        if node.group:
            names = [one.primitive.name for one in node.group.nodes]
            notes.append(functools.partial(of_group, engines[node.ctx], node.kernel, names))
        elif node.is_several and engines.whole:
            notes.append(functools.partial(engines.whole.finish, node.kernel))
    return notes


class _Layout:
    """The lines for a record's nodes, and the registers for its values."""

    def __init__(self, record: Record, engines: Engines) -> None:
        self._engines = engines
        self._viewed = {x.root for node in record.unfused() for x in node.results if x.root is not x}
        self._places = {value: place for place, value in enumerate(record.inputs)}
        self._nowhere, self.variables = len(record.inputs), [*range(len(record.inputs) + 1)]
        self.registers: Registers = [None] * len(self.variables)
        """The constants, with None in the places of the variables."""
        self._known: dict[object, int] = {}
        self._parts: dict[object, Argument] = {}
        self.sections: list[tuple[dict[str, Any], list[Line]]] = []
        """The lines, in stretches that have the same settings of `errstate`."""
        self._lay_out(record.nodes, {*record.inputs, *record.results})

    def place(self, x: Argument) -> int:
        """Return the register of a value or a constant."""
        if type(x) is Value:
            if x.constant is None:
                return self._places[x]
            x = x.constant
        key = type(x), id(x) if hasattr(x, "ndim") or callable(x) else frozen(x)
        place = self._known.get(key)
        if place is None:
            place = self._known[key] = len(self.registers)
            self.registers.append(self._nearby(x))
        return place

    def _nearby(self, x: Argument) -> Argument:
        """Return a key that is made anew. Those of a long record lie far apart, and so miss the cache."""
        if type(x) is tuple:
            return tuple([self._nearby(part) for part in x])
        if type(x) is slice:
            return self._parts.setdefault(frozen(x), slice(x.start, x.stop, x.step))
        return self._parts.setdefault(x, x + 0) if type(x) is int else x

    def _lay_out(self, nodes: list[Node], lasting: set[Value]) -> None:
        last = {x: node for node in nodes for x in node.operands if x.constant is None}
        free: list[int] = []
        code: list[Line] = []
        errstate = None
        lines: dict[object, Line] = {}  # a loop repeats them, and runs faster if they stay in the cache
        for node in nodes:
            dying = [x for x in dict.fromkeys(node.operands) if last.get(x) is node and x not in lasting]
            function, places = self._call(node, dying)
            if node.errstate != errstate:
                errstate, code = node.errstate, []
                self.sections.append((dict(errstate), code))
            large = [self._places[x] for x in dying if x.root.size >= _LARGE and x.root not in lasting]
            free += [self._places[x] for x in dying]
            for x in node.results:
                if not free:
                    free.append(len(self.registers))
                    self.variables += free
                    self.registers.append(None)
                self._places[x] = free.pop()
            outs = [self._places[x] for x in node.results]
            if node.is_several:
                function, out = functools.partial(_into, function, outs), self._nowhere
            else:
                out = outs[0] if outs else self._nowhere
            code.append(lines.setdefault((function, *places, out), self._line(function, places, out)))
            if large and not outs:
                large.append(self._nowhere)
            code += [self._line(_nothing, [], place) for place in large if place not in outs]

    def _line(self, kernel: Kernel, places: list[int], out: int) -> Line:
        a, b, c = [*places, None, None, None][:3]
        if b is None:
            return kernel, a, b, 0, out
        if kernel in (operator.getitem, operator.setitem) and self.registers[b] is not None:
            return None, a, self.registers[b], c, out
        return kernel, a, b, c, out

    def _call(self, node: Node, dying: list[Value]) -> tuple[Kernel, list[int]]:
        """Return a kernel, and the registers that it takes. With none, it takes the list of them all."""
        if not node.group:
            node = self._engines[node.ctx].lower(node, self._donated(node, dying))
        kernel, args = node.kernel, node.args
        if any(map(self._needs_memory, node.results)):
            kernel = functools.partial(_boxed, kernel, node.ctx.box, node.is_several)
        if node.is_several and args is node.operands:  # as for a group
            places = [*map(self.place, args)]
            return lambda r: kernel(*[r[i] for i in places]), []
        if node.is_several or not 0 < len(args) <= 3 or [*map(type, args)].count(Value) < len(node.operands):
            found, node = {x: self.place(x) for x in node.operands}, node.calling(kernel, args)
            return lambda r: called(node, lambda x: r[found[x]]), []
        is_keyed = node.primitive is GETITEM or node.primitive is SETITEM
        if is_keyed and type(key := args[1]) is tuple and len(key) == 1 and type(key[0]) in (int, slice):
            args = [args[0], key[0], *args[2:]]  # which a library reads sooner
        return functools.partial(kernel, **node.options) if node.options else kernel, [*map(self.place, args)]

    def _needs_memory(self, value: Value) -> bool:
        """A kernel may give a library's scalar, which cannot be written to."""
        return not value.shape and value.root.is_written

    def _donated(self, node: Node, dying: list[Value]) -> Value | None:
        """Return an operand that is not used again, has no view, and is just like the result."""
        if node.primitive.arity and node.is_pointwise and len(node.results) == 1:
            (y,) = node.results
            for x in dying:
                is_alike = x.shape == y.shape and x.dtype == y.dtype and x.strides == y.strides
                if is_alike and x.memory is x and x not in self._viewed and x.size > 1:
                    return x
        return None


def _run(code: list[Line], r: Registers) -> None:
    """A line's form shows in what is None, which is the quickest of tests. Without a kernel, `b` is a key."""
    for kernel, a, b, c, out in code:
        if kernel is None:
            if c is None:
                r[out] = r[a][b]
            else:
                r[a][b] = r[c]
        elif c is None:
            r[out] = kernel(r[a], r[b])
        elif b is not None:
            r[out] = kernel(r[a], r[b], r[c])
        elif a is not None:
            r[out] = kernel(r[a])
        else:
            r[out] = kernel(r)


def _nothing(r: Registers) -> None:
    """Its result empties a register."""


def _boxed(kernel: Kernel, box: Kernel, is_several: bool, *args: Argument, **options: Argument) -> Argument:
    result = kernel(*args, **options)
    return [box(part) for part in result] if is_several else box(result)


def _into(function: Kernel, places: list[int], r: Registers) -> None:
    for place, result in zip(places, function(r), strict=True):
        r[place] = result
