"""The entries for each kind of node."""

from __future__ import annotations

import math
from operator import attrgetter
from typing import Any, cast

import numpy as np

from ...._rules.declaring import PRIMITIVES
from ...._rules.primitives import GETITEM, SETITEM
from ...._rules.traits import Args, Family
from ...records import (
    FusionGroup,
    Loop,
    Node,
    Record,
    Value,
    filled,
    frozen,
    new_value,
)
from ..windows import Lengths, Window, window, with_strides
from . import runs
from . import table as t
from .entries import ERRORS, Entries, Operand, dense_size
from .forms import Builder, Unsupported, View, joined_axes
from .recipes import BOOL, REDUCING, recipe_of, through_indices

_SCALAR = {"add": t.ADD, "subtract": t.SUBTRACT, "multiply": t.MULTIPLY}
_ON_FLOATS = _SCALAR | {"divide": t.DIVIDE, "sqrt": t.ROOT, "square": t.MULTIPLY, "matmul": t.DOT}
_ON_INTEGERS = _SCALAR | {"negative": t.SUBTRACT, "abs": t.ROOT}
_DOUBLE, _SINGLE, _INDEX = np.dtype("d"), np.dtype("f"), np.dtype(np.int64)
_FEW = 32
_form = attrgetter("shape", "strides", "dtype")


class Lowering(Entries):
    """It raises `Unsupported` for a node that Python must do, whose entries are then to be undone."""

    large = 2**18
    """Elements, from which a group that no form can hold is left to NumPy's blocks and threads."""

    def add(self, node: Node) -> None:
        """Add the entries of a node."""
        primitive = node.primitive
        if primitive is GETITEM or primitive is SETITEM:
            self._keyed(node, node.args[1])
        elif (
            primitive.arity and not (node.results or node.operands)[0].shape and self._on_scalars(node)
        ) or (primitive.name in _ON_FLOATS and self._on_a_few(node)):
            pass
        elif node.group is not None:
            self._group(node.group)
        elif primitive.name == "while_loop":
            self._loop(node, cast(Loop, node.kernel))
        elif primitive.name == "index":
            if not np.can_cast(node.args[0].dtype, _INDEX):
                raise Unsupported
            number = new_value((), _INDEX)
            self._assign((self._new(number), (), (), _INDEX), node, node.args[0])
            self.indices[node.results[0]] = number
            self.views[node.results[0]] = node.derived(primitive, node.kernel, [number], node.results[0])
        elif primitive.name == "take":
            x, axis = node.args[0], node.options["axis"] or 0
            self._keyed(node, (*[slice(None)] * (axis % len(x.shape)), node.args[1]))
        elif (
            primitive.family is Family.VIEW
            and not node.is_several
            and (offset := self._offset(node)) is not None
        ):
            self._view(node, self.place(node.args[0]) + offset)
        else:
            self._by_recipe(node)

    def _view(self, node: Node, place: int) -> None:
        self.places[node.results[0]], self.views[node.results[0]] = place, node
        if place >> t.SHIFT in self.moving:
            self.movers += node.results

    def _offset(self, node: Node) -> int | None:
        """Return where a view begins, or None for a copy. The kernel shows it, on untouched pages."""

        def probe(x: Value) -> int | None:
            stand_in = with_strides(x)
            try:
                view = node.kernel(stand_in, *node.args[1:], **options)
            except ValueError:
                return None
            if type(view) is not np.ndarray or not np.may_share_memory(view, stand_in):
                raise Unsupported
            return int(view.ctypes.data - stand_in.ctypes.data)

        x, (y,), name = node.args[0], node.results, node.primitive.name
        options = {"copy": False} if name == "reshape" else node.options
        if y.root is y:
            return None
        if 0 in x.shape or 0 in y.shape:
            raise Unsupported
        key = node.kernel, x.shape, x.strides, x.dtype, frozen([*node.args[1:], *options.items()])
        return cast("int | None", self._once(key, probe, x))

    def _on_scalars(self, node: Node) -> bool:
        x, y, out = node.args[0], node.args[-1], node.args[0] if node.writes else node.results[0]
        dtype = out.dtype
        if dtype.char == "e":  # for which NumPy's scalars warn otherwise than its loops
            raise Unsupported
        if dtype.kind == "c" and node.primitive.name == "square":  # NumPy 2.1 rounds that by its strides
            raise Unsupported
        if (type(x) is Value and x.dtype is not dtype) or (type(y) is Value and y.dtype is not dtype):
            return False
        warns = dtype.kind not in "iu" or not (
            node.writes or any(self._is_array(one) for one in node.operands)
        )
        key = node.primitive, dtype, node.errstate, warns
        if (form := self._known.get(key)) is None:
            form = self._known[key] = self._scalar_form(node, dtype, warns)
        if not form:
            return False
        x = 0 if node.primitive.name == "negative" else x
        first = self.place(x) if type(x) is Value else self._constant(x, dtype)
        second = self.place(y) if type(y) is Value else self._constant(y, dtype)
        self.code.extend((form, first, second, first if node.writes else self._new(out)))
        return True

    def _on_a_few(self, node: Node) -> bool:
        """On so few floats, calling one of NumPy's loops would take longer than the arithmetic."""
        x, y, out = node.args[0], node.args[-1], node.args[0] if node.writes else node.results[0]
        key = (
            node.primitive,
            node.errstate,
            _form(out),
            type(x) is Value and _form(x),
            type(y) is Value and _form(y),
        )
        if (found := self._known.get(key)) is None:
            run = (_as_a_dot if node.primitive.name == "matmul" else _as_one_run)([*key[3:], key[2]])
            size = 0 if node.writes or not run else dense_size(out)
            found = self._known[key] = run and self._scalar_form(node, out.dtype, True, run), size
        form, size = found
        if not form:
            return False
        first = self.place(x) if type(x) is Value else self._constant(x, out.dtype)
        second = self.place(y) if type(y) is Value else self._constant(y, out.dtype)
        if node.writes and type(y) is Value and self._overlaps(self._operand(x), x, self._operand(y), y):
            return False
        self.code.extend((form, first, second, first if node.writes else self._new(out, size)))
        return True

    def _is_array(self, x: Value) -> bool:
        return x in self._arrays or x.root is not x or x.is_shared or x.constant is not None

    def _scalar_form(self, node: Node, dtype: Any, warns: bool, run: Lengths = ()) -> int:
        name, errors = node.primitive.name, self._errors(node.errstate) * warns
        kind = t.DOUBLE if dtype == _DOUBLE else t.SINGLE if dtype == _SINGLE else t.INTEGER
        known = _ON_FLOATS if kind != t.INTEGER else _ON_INTEGERS if dtype.kind in "iu" else {}
        if name not in known or errors & ERRORS["under"]:
            return 0
        rest = [8 * dtype.itemsize, dtype.kind == "i"] if kind == t.INTEGER else run or (1, 0, 0, 0)
        form = self.forms.add([kind, 3, known[name], errors, *rest])
        name = "absolute" if name == "abs" else name
        self.forms.names[form] = [
            name if name in ("sqrt", "square") or node.writes or run else f"scalar {name}"
        ]
        return form

    def _by_recipe(self, node: Node) -> None:
        recipe, args, values = recipe_of(node), node.args, node.operands
        if recipe is None or node.is_several or any(type(x) is Value for x in node.options.values()):
            raise Unsupported
        operands = [*map(self._operand, values)]
        if (
            node.primitive.arity == 2
            and len(values) == 1
            and values[0].dtype.char in "fd"
            and node.primitive.name != "pow"
        ):
            place, dtype = int(args[0] is values[0]), values[0].dtype  # so that all numbers share the form
            if type(args[place]) is float:
                operands.insert(place, (self._constant(args[place], dtype), (), (), dtype))
                args = values[0], values[0]
        if node.writes:
            operands[1:] = [self._apart(operands[0], values[0], x, values[-1], node) for x in operands[1:]]
        else:
            operands.append((self._new(y := node.results[0]), y.shape, y.strides, y.dtype))
            if not y.shape and node.primitive.family is Family.CREATION:
                self._arrays.add(y)

        def build(b: Builder, *views: View) -> None:
            rest = iter(views)
            recipe(
                b,
                node,
                views[0 if node.writes else -1],
                *[filled(x, lambda _: next(rest)) for x in args],
                **node.options,
            )

        constants = [filled(x, lambda _: Value) for x in args]
        self._emit((node.kernel, frozen([*constants, *node.options.items()])), node, operands, build)

    def _keyed(self, node: Node, key: Args) -> None:
        x = node.args[0]
        place, found = self.place(x), window(x.shape, x.strides, key)
        if found is None:
            self._through_a_mask(node, key)
            return
        if 0 in found.shape:
            if found.indices or len(found.shape) > 1:
                raise Unsupported
            return None if node.writes else self._view(node, place)
        part, arrays = (place + found.offset, found.shape, found.strides, x.dtype), found.indices
        if arrays and not all(index in self.indices for index, *_ in arrays):
            self._through_indices(node, key, part, found)
            return
        for index, axis, _ in arrays:  # an integer that is read at run time
            form = [t.INDEX, 3, x.shape[axis], axis, x.strides[axis]]
            self.moving[len(self.anchors)] = part[0] >> t.SHIFT
            moved = self.anchor(new_value((), x.dtype, base=x))
            self.code.extend((self._once((*form,), self.forms.add, form), part[0], self.place(index), moved))
            part = moved, *part[1:]
        if node.writes:
            value = node.args[2]
            source = (
                self._apart(part, x, self._operand(value), value, node) if type(value) is Value else value
            )
            self._assign(part, node, source)
        elif (y := node.results[0]).root is y and y not in self.brief:
            self._assign((self._new(y), y.shape, y.strides, y.dtype), node, part)
        else:
            self._view(node, part[0])

    def _through_a_mask(self, node: Node, key: Args) -> None:
        """As `x[x < 0] = 0`."""
        x, mask, value = node.args[0], key[0], node.args[-1]
        if (
            not node.writes
            or len(key) != 1
            or type(mask) is not Value
            or mask.shape != x.shape
            or type(value) is Value
        ):
            raise Unsupported
        target, number = self._operand(x), (self._constant(value, x.dtype), (), (), x.dtype)
        operands = self._apart(target, x, self._operand(mask), mask, node), number, target
        self._emit("mask", node, operands, lambda b, *views: b.written("where", *views, views[-1]))

    def _through_indices(self, node: Node, key: Args, part: Operand, found: Window) -> None:
        x, value = node.args[0], node.args[2] if node.writes else node.results[0]
        places = [i for i, one in enumerate(key) if type(one) in (int, Value)]
        before = found.indices[0][2] if places[-1] - places[0] < len(places) else 0
        axes = [(axis, x.shape[axis], x.strides[axis]) for _, axis, _ in found.indices]
        indices = [self._operand(self.indices.get(index, index)) for index, *_ in found.indices]
        if not node.writes:
            if value.root is not value:
                raise Unsupported
            other = self._new(value), value.shape, value.strides, value.dtype
        elif type(value) is not Value:
            other = self._constant(value, x.dtype), (), (), x.dtype
        elif self._overlaps(self._operand(x), x, other := self._operand(value), value):
            other = self._copied(other, node)

        def build(b: Builder, part: View, other: View, *indices: View) -> None:
            through_indices(
                b,
                part,
                [(i, *axis) for i, axis in zip(indices, axes, strict=True)],
                before,
                other,
                node.writes,
            )

        self._emit((node.writes, before, *axes), node, [part, other, *indices], build)

    # Groups and loops

    def _group(self, group: FusionGroup) -> None:
        end, nodes, later = group.end, group.nodes, list[Node]()
        inputs = [
            *dict.fromkeys(
                x for one in nodes for x in one.operands[one is end and one.writes :] if x not in group.inside
            )
        ]
        operands, outputs = (
            [*map(self._operand, inputs)],
            [x for x in group.outputs if end is None or x not in end.results],
        )
        target, distances = None, list[int]()
        if end is not None and end.writes:
            target, distances = self._target(group, end, inputs, operands)
        elif end is not None and end.options["axis"] is None and end.primitive.name in REDUCING:
            target = 0, (), (), end.results[0].dtype
        if end is not None and target is None:  # which then takes the whole of its operand
            if end.operands[-1].size >= self.large:
                raise Unsupported
            nodes, later, outputs = nodes[:-1], [end], [*dict.fromkeys([*outputs, end.operands[-1]])]
        if any(x.root is not x for x in outputs):
            raise Unsupported
        view = target and View(len(inputs) + len(outputs), 0, *target[1:])
        run = runs.Run(
            nodes,
            {x: View(i, 0, *operands[i][1:]) for i, x in enumerate(inputs)},
            outputs,
            view,
            tuple(distances),
        )
        key = (
            group.cache_key(anywhere=target is not None),
            nodes[0].errstate,
            view,
            run.distances,
            *[x[1:] for x in operands],
        )

        def make() -> tuple[int, int]:
            blocks = runs.Blocks(group, run)
            return runs.form_of(self.forms, run, blocks, self._errors(nodes[0].errstate)), blocks.count

        form, count = self._once(key, make)
        references = [*[x[0] for x in operands], *map(self._new, outputs)]
        if end is not None and target is not None and not end.writes:
            totals = new_value((count,), target[3])
            target, later = (self._new(totals), *target[1:]), _from_totals(end, totals)
        self.code.extend((form, *references, *(target[:1] if target else ())))
        for node in later:
            self.add(node)

    def _target(
        self, group: FusionGroup, end: Node, inputs: list[Value], operands: list[Operand]
    ) -> tuple[Operand | None, list[int]]:
        """Return what a group writes to, if it can block by block, and how far from that it reads."""
        x, distances = end.args[0], []
        found = window(x.shape, x.strides, end.args[1] if end.primitive is SETITEM else ())
        if found is None or found.indices:
            return None, []
        target = self.place(x) + found.offset, found.shape, found.strides, x.dtype
        for i, (read, source) in enumerate(zip(inputs, operands, strict=True)):
            if self._overlaps(target, x, source, read):
                users = [one for one in group.nodes[:-1] if read in one.operands]
                is_by_blocks = source[1:] == target[1:] and all(
                    one.is_pointwise and (one.results or one.operands)[0].shape == read.shape for one in users
                )
                if is_by_blocks and source[0] >> t.SHIFT == target[0] >> t.SHIFT:
                    distances.append(source[0] - target[0])
                elif 4 * read.size <= math.prod(group.shape):
                    operands[i] = self._copied(source, end)
                else:
                    return None, []
        return target, distances

    def _loop(self, node: Node, loop: Loop) -> None:
        """The state lies in arrays of its own, which each iteration overwrites at its end."""
        if node.errstate:  # from which that of its own nodes counts
            raise Unsupported
        count, test, step = len(loop.step.results), loop.test, loop.step
        state = [(self._new(x), x.shape, x.strides, x.dtype) for x in step.inputs[:count]]
        for target, x in zip(state, node.args, strict=False):
            self._assign(target, node, x)
        given = [*state, *map(self._operand, node.args[count : len(test.inputs)]), *state]
        given += map(self._operand, node.args[len(test.inputs) :])
        for x, operand in zip([*test.inputs, *step.inputs], given, strict=True):
            if x.shape != operand[1] or x.strides != operand[2]:
                raise Unsupported
            self.places[x] = operand[0]
        start = len(self.code)
        for one in test.nodes:
            self.add(one)
        if test.results[0].dtype != BOOL:
            raise Unsupported
        exit = len(self.code)
        self.code.extend(
            (self._once("unless", self.forms.add, [t.JUMP_UNLESS, 2]), 0, self.place(test.results[0]))
        )
        for one in step.nodes:
            self.add(one)
        after = [self._operand(x) for x in step.results]
        after = [
            self._copied(x, node) if x != own and y.memory is None else x
            for x, y, own in zip(after, step.results, state, strict=True)
        ]
        for target, source in zip(state, after, strict=True):
            self._assign(target, node, source)
        self.code.extend((self._once("jump", self.forms.add, [t.JUMP, 1]), 8 * (start - len(self.code))))
        self.code[exit + 1] = 8 * (len(self.code) - exit)
        self.loops.append((start, len(self.code)))
        for y, source in zip(node.results, state, strict=True):
            self._assign((self._new(y), y.shape, y.strides, y.dtype), node, source)


def brief_reads(record: Record) -> set[Value]:
    """Return the elements that are read and used up before the next write, so that they need no copy."""
    brief, recent = set[Value](), set[Value]()
    for node in record.nodes:
        if node.primitive.arity and not node.writes:
            for x in node.operands:
                if x not in recent:
                    brief.discard(x)
            continue
        brief.difference_update(node.operands)
        if node.primitive is GETITEM:
            if not (y := node.results[0]).shape and not y.is_written and len(node.operands) == 1:
                brief.add(y)
                recent.add(y)
        elif node.writes or node.is_several or node.primitive.traits.nests:
            recent.clear()
    return brief.difference(record.results)


def _as_one_run(forms: list[Any]) -> Lengths:
    """Return the count and the strides that go through two operands and a result, if there are any."""
    shape, _, dtype = forms[-1]
    if math.prod(shape) > _FEW or dtype.char not in "fd" or any(x and x[2] != dtype for x in forms):
        return ()
    spread = [View(0, 0, *x).spread(shape) if x else (0,) * len(shape) for x in forms]
    axes = joined_axes([(n, [strides[i] for strides in spread]) for i, n in enumerate(shape) if n != 1])
    count, strides = axes[0] if axes else (1, [0, 0, 0])
    return () if len(axes) > 1 else (count, *strides)


def _as_a_dot(forms: list[Any]) -> Lengths:
    """The same for a product, if it is of two short vectors."""
    (shape, strides, dtype), (other, steps, kind), _ = forms
    is_short = len(shape) == len(other) == 1 and shape[0] <= 3 * _FEW and shape[0] != 1
    return (shape[0], strides[0], steps[0], 0) if is_short and dtype == kind and dtype.char in "fd" else ()


def _from_totals(end: Node, totals: Value) -> list[Node]:
    """Return the nodes that finish a reduction, from the total of each block."""
    (result,), options = end.results, {"axis": None, "keepdims": False}
    if end.primitive.name != "mean":
        return [end.derived(end.primitive, end.kernel, [totals], result, options)]
    total, count = new_value((), result.dtype), float(end.operands[0].size)
    return [
        end.derived(PRIMITIVES["sum"], np.sum, [totals], total, options),
        end.derived(PRIMITIVES["divide"], np.divide, [total, count], result),
    ]
