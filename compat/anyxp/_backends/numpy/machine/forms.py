"""Building a form: calls of strided loops on views, which become its steps."""

from __future__ import annotations

import ctypes
import functools
import math
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..windows import Lengths, dense_strides
from . import fusing, products
from . import table as t
from .fusing import DType

Axis = tuple[int, list[int]]
"""A length, and each operand's stride."""
_SHORT = 8
"""Elements. Along so few it is quicker to make another axis the inner one."""
_pointer: Any = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Unsupported(Exception):
    """The interpreter cannot do a node, or not with NumPy's bits."""


class View(NamedTuple):
    """An array as a step sees it."""

    source: int
    """The number of an entry's reference, `OWN` or `CONSTANT`."""
    offset: int
    shape: Lengths
    strides: Lengths
    dtype: DType
    per_block: int = 0
    per_parity: int = 0
    """What each block, and what each odd one, adds to the offset."""

    def spread(self, shape: Lengths) -> Lengths:
        """Return its strides when it is broadcast to a shape, beyond which its axes have length one."""
        own = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return (*[0] * (len(shape) - len(own)), *own[max(len(own) - len(shape), 0) :])

    def part(self, axis: int, start: int, count: int) -> View:
        """Return a slice."""
        shape = (*self.shape[:axis], count, *self.shape[axis + 1 :])
        return self._replace(offset=self.offset + start * self.strides[axis], shape=shape)


class Call(NamedTuple):
    """A loop for each element of a shape. The last view is written to."""

    name: str
    """Of the ufunc, or "cast" or "where"."""
    views: tuple[View, ...]
    shape: Lengths
    words: tuple[int, int, int, int] | None = None
    """The step's first words but for its size. Without them `fusing.py` makes the loop."""
    may_warn: bool = False
    core: tuple[Lengths, Lengths] = ((), ())
    """The further lengths and strides of a generalized ufunc."""

    @property
    def is_fusible(self) -> bool:
        """Whether it can be a part of a fused loop."""
        is_map = self.views[-1].shape == self.shape and self.views[-1] not in self.views[:-1]
        return is_map and fusing.template(self.name, [x.dtype for x in self.views]) is not None


@functools.cache
def numpys_loop(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> tuple[tuple[int, int, int, int], bool, object]:
    """Return a step's words for one of NumPy's loops, whether it flags errors, and what keeps it alive."""
    _, capsule = ufunc._resolve_dtypes_and_context(dtypes)  # type: ignore[attr-defined]
    ufunc._get_strided_loop(capsule)  # type: ignore[attr-defined]
    info = _pointer(capsule, b"numpy_1.24_ufunc_call_info")
    function, context, extra = (ctypes.c_int64 * 3).from_address(info)
    needs_the_gil, is_silent = (ctypes.c_bool * 2).from_address(info + 24)
    if needs_the_gil:
        raise Unsupported
    return (t.LOOP, function, context, extra), not is_silent, capsule


class Forms:
    """The first part of a table. Its first word is NumPy's function that reads and clears the error flags."""

    def __init__(self) -> None:
        api = _pointer(np._core._multiarray_umath._UFUNC_API, None)  # type: ignore[attr-defined]
        self.words = array("q", [(ctypes.c_int64 * 29).from_address(api)[28], 0])
        self.names: dict[int, list[str]] = {}
        """By the place of a form, what its steps are called in a warning."""
        self.loops: dict[str, list[int]] = {}
        """By the source of a fused loop, the words that get its address."""
        self.scratch = 8 * t.SCRATCH
        self._constants: dict[bytes, int] = {}

    def add(self, words: Sequence[int]) -> int:
        """Append words, and return their place in bytes."""
        place = 8 * len(self.words)
        self.words.extend(words)
        return place

    def constant(self, value: Any, dtype: DType) -> int:
        """Return the place of a number. One that NumPy would warn of at each call is not taken."""
        try:
            with np.errstate(all="raise"):
                data = np.array(value, dtype).tobytes().ljust(8, b"\0")
        except (ArithmeticError, TypeError, ValueError):
            raise Unsupported from None
        if data not in self._constants:
            self._constants[data] = self.add(array("q", data))
        return self._constants[data]


class Builder:
    """The calls for one block of a form."""

    def __init__(self, forms: Forms) -> None:
        self.forms, self.calls, self.used = forms, list[Call](), 8 * t.SCRATCH

    def new(self, shape: Lengths, dtype: DType, like: Lengths | None = None, is_double: bool = False) -> View:
        """Return a scratch array, of which odd blocks may have their own."""
        size = (math.prod(shape) * dtype.itemsize + 127) // 64 * 64  # NumPy takes neighbours for an overlap
        view = View(
            t.OWN, self.used, shape, dense_strides(shape, dtype.itemsize, like), dtype, 0, size * is_double
        )
        self.used += size * (1 + is_double)
        self.forms.scratch = max(self.forms.scratch, self.used)
        return view

    def as_dtype(self, x: Any, dtype: DType) -> View:
        """Return a view or a Python number as a view of a dtype."""
        if type(x) is not View:
            return View(t.CONSTANT, self.forms.constant(x, dtype), (), (), dtype)
        return x if x.dtype == dtype else self.assign(self.new(x.shape, dtype, x.strides), x)

    def assign(self, out: View, x: Any) -> View:
        """Copy or cast, and return the target."""
        x = x if type(x) is View else self.as_dtype(x, out.dtype)
        if x.dtype == out.dtype and x.dtype.itemsize == 16:  # NumPy's loop for pairs of words is the quicker
            x, pairs = (y._replace(shape=(*y.shape, 2), strides=(*y.strides, 8)) for y in (x, out))
            self.calls.append(
                Call("", (x, pairs), pairs.shape, numpys_loop(np.positive, (np.dtype("u8"),) * 2)[0])
            )
        elif x.dtype == out.dtype:
            bits = np.dtype(f"u{x.dtype.itemsize}")
            self.calls.append(Call("cast", (x, out), out.shape, numpys_loop(np.positive, (bits, bits))[0]))
        elif out.dtype.kind == "c":
            half = np.dtype(out.dtype.char.lower())
            own = np.dtype(x.dtype.char.lower()) if x.dtype.kind == "c" else None
            parts = (
                [x._replace(dtype=own, offset=x.offset + i * own.itemsize) for i in (0, 1)] if own else [x, 0]
            )
            for i, part in enumerate(parts):
                self.assign(out._replace(dtype=half, offset=out.offset + i * half.itemsize), part)
        else:
            self.written("cast", x, out)
        return out

    def written(self, name: str, *views: View) -> None:
        """Call a loop that NumPy does not offer."""
        if fusing.template(name, [x.dtype for x in views]) is None:
            raise Unsupported
        self.calls.append(
            Call(name, views, views[-1].shape, None, views[-1].dtype.char == "f" and name == "cast")
        )

    def ufunc(self, ufunc: np.ufunc, args: Sequence[Any], out: View, shape: Lengths | None = None) -> View:
        """Call NumPy's own loop, after the casts that NumPy would make, and return the target."""
        own = next(x.dtype for x in args if type(x) is View)
        weak = {int: own if own.kind in "iu" else int, bool: np.dtype(bool)}  # NumPy would compare as objects
        kinds = [x.dtype if hasattr(x, "dtype") else weak.get(type(x), type(x)) for x in args]
        try:
            *dtypes, result = ufunc.resolve_dtypes((*kinds, None))
        except (TypeError, ValueError):
            raise Unsupported from None
        if result != out.dtype or any(dtype.char not in "?bBhHiIlLqQefdFD" for dtype in dtypes):
            raise Unsupported
        words, may_warn, _ = numpys_loop(ufunc, (*dtypes, result))
        views = (*map(self.as_dtype, args, dtypes), out)
        self.calls.append(Call(ufunc.__name__, views, out.shape if shape is None else shape, words, may_warn))
        return out

    def steps(self, names: list[str], fuses: bool) -> int:
        """Put the calls into the table, and return their place."""
        words, loops, calls, i = list[int](), list[tuple[str, int]](), self.calls, 0
        last_uses = {
            x.offset: k for k, call in enumerate(calls) for x in call.views[:-1] if x.source == t.OWN
        }
        while i < len(calls):
            stop = i + 1
            while (
                fuses
                and stop < min(len(calls), i + t.MOST_OPERANDS // 4)
                and _joins(calls[i:stop], calls[stop])
            ):
                stop += 1
            header, parts = len(words), calls[i:stop]
            if len(parts) > 1 or (fuses and parts[0].name in fusing.ALONE and parts[0].is_fusible):
                results = [call.views[-1] for call in parts]
                kept = [
                    x
                    for x in results
                    if x.source != t.OWN or x.per_parity or last_uses.get(x.offset, stop) >= stop
                ]
                words += _fused_step(parts, kept, loops, header, t.FUSED, -1)
            elif parts[0].core[0] and (text := products.source(parts[0].views[-1].dtype, *parts[0].core)):
                loops.append((text, header + t.FUNCTION))
                words += _step(parts[0]._replace(words=(t.FUSED, 0, 0, 0)), -1)[0]
            for call in parts:
                name = -1
                if call.may_warn:
                    names += [] if call.name in names else [call.name]
                    name = names.index(call.name)
                if call.words is None:
                    words += _fused_step([call], [call.views[-1]], loops, len(words), t.LOOP, name)
                else:
                    words += _step(call, name)[0]
            words[header + t.SKIP], i = 8 * (len(words) - header), stop
        place = self.forms.add([*words, t.LAST])
        for text, at in loops:
            self.forms.loops.setdefault(text, []).append(place // 8 + at)
        return place


def _joins(before: list[Call], call: Call) -> bool:
    """A fused loop must read and write whole values, so that it can be done again step by step."""
    written = {one.views[-1] for one in before}
    read = {x for one in before for x in one.views[:-1]}
    is_whole = all(x == y or x[:2] != y[:2] for x in call.views for y in written)
    return (
        before[0].is_fusible
        and call.is_fusible
        and call.shape == before[0].shape
        and is_whole
        and call.views[-1] not in written | read
    )


def _fused_step(
    calls: list[Call], outputs: list[View], loops: list[tuple[str, int]], at: int, kind: int, name: int
) -> list[int]:
    inputs, results = list[View](), set[View]()
    for call in calls:
        inputs += [x for x in dict.fromkeys(call.views[:-1]) if x not in results and x not in inputs]
        results.add(call.views[-1])
    numbers, body = {x: i for i, x in enumerate(inputs)}, []
    for number, call in enumerate(calls, len(inputs)):
        body.append(
            fusing.Instruction(call.name, tuple([numbers[x] for x in call.views[:-1]]), call.views[-1].dtype)
        )
        numbers[call.views[-1]] = number
    words, strides = _step(Call("", (*inputs, *outputs), calls[0].shape, (kind, 0, 0, 0)), name)
    kinds = [
        x if x in (0, view.dtype.itemsize) else -1
        for x, view in zip(strides, (*inputs, *outputs), strict=True)
    ]
    loops.append(
        (
            _source((*[x.dtype for x in inputs],), (*body,), (*map(numbers.get, outputs),), (*kinds,)),
            at + t.FUNCTION,
        )
    )
    return words


_source = functools.lru_cache(1024)(fusing.source)


def joined_axes(axes: list[Axis]) -> list[Axis]:
    """Join the neighbours that one stride walks through for every operand."""
    joined: list[Axis] = []
    for length, strides in axes:
        if joined and joined[-1][1] == [length * stride for stride in strides]:
            length *= joined.pop()[0]
        joined.append((length, strides))
    return joined


def _step(call: Call, name: int) -> tuple[list[int], list[int]]:
    """Return the words of a step, and its operands' strides along the inner axis."""
    assert call.words is not None
    views, spread = call.views, [x.spread(call.shape) for x in call.views]
    axes = [(n, [strides[i] for strides in spread]) for i, n in enumerate(call.shape) if n != 1]
    if call.words[0] < t.OFFSETS and not call.core[0]:  # an index array goes in its own order
        leader = -1 if views[-1].shape == call.shape else -2
        axes.sort(key=lambda axis: -abs(axis[1][leader]))
    joined = joined_axes(axes)
    if (
        len(joined) > 1
        and joined[-1][0] < _SHORT <= joined[-2][0]
        and call.words[0] < t.OFFSETS
        and joined[-2][1][-1]
    ):
        joined[-2:] = joined[-1], joined[-2]
    *outer, (length, strides) = joined or [(1, [0] * len(views))]
    rest = [word for x in views for word in (x.source, x.offset, x.per_block, x.per_parity)]
    rest += [word for n, steps in outer for word in (n, *steps)]
    lengths = 8 * (t.HEADER + len(rest))
    rest += [length, *call.core[0], *strides, *call.core[1]]
    kind, *loop = call.words
    header = [kind, 8 * (t.HEADER + len(rest)), *loop, name, len(views), len(outer), 0, lengths]
    return [*header, lengths + 8 * (1 + len(call.core[0])), *rest], strides
