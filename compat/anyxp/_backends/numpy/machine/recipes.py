"""The calls that do each primitive. A recipe gets views for the arrays, and may raise `Unsupported`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...._rules.shapes import many_axes
from ...records import Node
from ..block_kernels import shifts_of
from ..blocks import as_ufunc
from ..windows import dense_strides
from . import table as t
from .forms import Builder, Call, Unsupported, View, numpys_loop

Recipe = Callable[..., object]
"""It takes a builder, the node, the view of its result, and its arguments."""
RECIPES: dict[str, Recipe] = {}
BOOL, INDEX = np.dtype(bool), np.dtype(np.int64)
REDUCING: dict[str, np.ufunc] = {"sum": np.add, "mean": np.add, "prod": np.multiply, "max": np.maximum}
REDUCING |= {"min": np.minimum, "any": np.logical_or, "all": np.logical_and}


def _recipe(names: str) -> Callable[[Recipe], Recipe]:
    def declare(function: Recipe) -> Recipe:
        RECIPES.update(dict.fromkeys(names.split(), function))
        return function

    return declare


def recipe_of(node: Node) -> Recipe | None:
    """Return how a node is done, if it may be."""
    return RECIPES.get(node.primitive.name) or (elementwise if node.primitive.arity else None)


def elementwise(b: Builder, node: Node, out: View, *args: Any) -> None:
    """The recipe for a primitive that is one of NumPy's ufuncs, or nearly."""
    name, kind, exponent = (
        node.primitive.name,
        out.dtype.kind,
        args[-1] if type(args[-1]) is not View else None,
    )
    if name == "pow" and exponent == 0.5 and kind == "f":  # the standard's, at -0 and -inf
        is_lowest = b.ufunc(np.equal, [args[0], -math.inf], b.new(out.shape, BOOL, out.strides))
        x, chosen = (
            b.ufunc(np.add, [args[0], 0.0], b.new(out.shape, out.dtype, out.strides)),
            b.new(out.shape, out.dtype, out.strides),
        )
        _where(b, node, chosen, is_lowest, math.inf, x)
        b.ufunc(np.sqrt, [chosen], out)
    elif name == "pow" and exponent == 2 and kind in "iuf":
        b.ufunc(np.square, [b.as_dtype(args[0], out.dtype)], out)
    elif name == "floor_divide" and kind in "iu":
        b.ufunc(np.floor_divide, args, out)
    elif (found := as_ufunc(node, node.ctx.backend)) is not None and found[0].nout == 1:
        b.ufunc(found[0], args, out)
    else:
        raise Unsupported


@_recipe("where")
def _where(b: Builder, node: Node, out: View, condition: Any, x1: Any, x2: Any) -> None:
    b.written("where", b.as_dtype(condition, BOOL), b.as_dtype(x1, out.dtype), b.as_dtype(x2, out.dtype), out)


@_recipe("clip")
def _clip(b: Builder, node: Node, out: View, x: View, low: Any, high: Any) -> None:
    if out.dtype.kind not in "iuf" or (low is None and high is None):
        raise Unsupported
    if low is None or high is None:
        b.ufunc(np.maximum if high is None else np.minimum, [x, low if high is None else high], out)
    elif View in (type(low), type(high)) or out.dtype.kind != "f":
        b.ufunc(
            np.minimum, [b.ufunc(np.maximum, [x, low], b.new(out.shape, out.dtype, out.strides)), high], out
        )
    else:
        b.ufunc(np._core.umath.clip, [x, low, high], out)  # type: ignore[attr-defined]


@_recipe("cast copy")
def _cast(b: Builder, node: Node, out: View, x: View, *_: object) -> None:
    b.assign(out, x)


@_recipe("reshape")
def _reshape(b: Builder, node: Node, out: View, x: View, *_: object, copy: bool | None) -> None:
    if not node.results[0].is_in_row_order:
        raise Unsupported
    b.assign(out._replace(shape=x.shape, strides=dense_strides(x.shape, x.dtype.itemsize)), x)


@_recipe("zeros zeros_like ones ones_like full full_like scalar empty empty_like")
def _filled(b: Builder, node: Node, out: View, *args: Any, **options: object) -> None:
    name = node.primitive.name
    if not name.startswith("empty"):
        b.assign(
            out,
            args[0] if name == "scalar" else args[1] if name.startswith("full") else name.startswith("ones"),
        )


@_recipe("concat stack")
def _joined(b: Builder, node: Node, out: View, parts: list[View], *, axis: int | None) -> None:
    if axis is None:
        raise Unsupported
    axis, start = axis % len(out.shape), 0
    for x in parts:
        if node.primitive.name == "stack":
            x = x._replace(
                shape=(*x.shape[:axis], 1, *x.shape[axis:]), strides=(*x.strides[:axis], 0, *x.strides[axis:])
            )
        b.assign(out.part(axis, start, x.shape[axis]), x)
        start += x.shape[axis]


@_recipe("roll")
def _roll(b: Builder, node: Node, out: View, x: View, *_: object, axis: object) -> None:
    if not (shifts := {axis: shift % x.shape[axis] for axis, shift in shifts_of(node).items()}):
        raise Unsupported
    halves = [
        [(i, 0, n, x.shape[i] - n), (i, x.shape[i] - n, 0, n)][: 1 + bool(n)] for i, n in shifts.items()
    ]
    for chosen in itertools.product(*halves):
        source, target = x, out
        for i, start, place, count in chosen:
            source, target = source.part(i, start, count), target.part(i, place, count)
        b.assign(target, source)


@_recipe("outer")
def _outer(b: Builder, node: Node, out: View, x1: View, x2: View) -> None:
    b.ufunc(np.multiply, [x1._replace(shape=(*x1.shape, 1), strides=(*x1.strides, 0)), x2], out)


def _with_all_axes(out: View, x: View, axis: Any, keepdims: bool) -> tuple[View, int]:
    """Return a reduction's result with an axis of length one for each that is reduced, and their size."""
    axes = range(len(x.shape)) if axis is None else many_axes(axis, len(x.shape))
    rest, count = iter(out.strides), math.prod([x.shape[i] for i in axes])
    strides = (
        out.strides if keepdims else tuple([0 if i in axes else next(rest) for i in range(len(x.shape))])
    )
    return out._replace(
        shape=tuple([1 if i in axes else n for i, n in enumerate(x.shape)]), strides=strides
    ), count


def reduce(b: Builder, ufunc: np.ufunc, out: View, x: View) -> View:
    """Reduce to an array with the same number of axes, and return that."""
    x = b.as_dtype(x, out.dtype)
    if out.dtype.char == "e":  # which NumPy adds up in another precision
        raise Unsupported
    b.assign(out, x._replace(shape=out.shape) if ufunc.identity is None else ufunc.identity)
    b.ufunc(ufunc, [out, x], out, x.shape)
    b.calls[-1] = b.calls[-1]._replace(name="reduce")
    return out


@_recipe(" ".join(REDUCING))
def _reduction(
    b: Builder, node: Node, out: View, x: View, *, axis: Any, keepdims: bool, dtype: object = None
) -> None:
    (out, count), name = _with_all_axes(out, x, axis, keepdims), node.primitive.name
    if out.dtype.kind == "c" and name not in ("sum", "prod"):
        raise Unsupported
    reduce(b, REDUCING[name], out, x)
    if name == "mean":
        b.ufunc(np.divide, [out, float(count)], out)


@_recipe("var std")
def _spread(
    b: Builder, node: Node, out: View, x: View, *, axis: Any, correction: float, keepdims: bool
) -> None:
    out, count = _with_all_axes(out, x, axis, keepdims)
    if x.dtype != out.dtype or count <= correction:
        raise Unsupported
    mean, deviations, squares = (b.new(y.shape, y.dtype, y.strides) for y in (out, x, x))
    b.ufunc(np.divide, [reduce(b, np.add, mean, x), float(count)], mean)
    b.ufunc(np.multiply, [b.ufunc(np.subtract, [x, mean], deviations), deviations], squares)
    b.ufunc(np.divide, [reduce(b, np.add, out, squares), count - float(correction)], out)
    if node.primitive.name == "std":
        b.ufunc(np.sqrt, [out], out)


@_recipe("matmul vecdot")
def _matmul(b: Builder, node: Node, out: View, x1: View, x2: View, *, axis: int = -1) -> None:
    if node.primitive.name == "vecdot" and (len(x1.shape), len(x2.shape), out.dtype.kind) != (1, 1, "f"):
        raise Unsupported
    x1, x2 = b.as_dtype(x1, out.dtype), b.as_dtype(x2, out.dtype)
    if x1.shape == x2.shape == (1,) and out.dtype.kind == "f":  # which keeps the sign of a zero
        b.ufunc(np.multiply, [x1, x2], out)
        return
    has_rows, has_columns, inner = len(x1.shape) > 1, len(x2.shape) > 1, x1.shape[-1]
    stack = len(out.shape) - has_rows - has_columns
    rows, down, out_down = (x1.shape[-2], x1.strides[-2], out.strides[stack]) if has_rows else (1, 0, 0)
    columns, across, out_across = (
        (x2.shape[-1], x2.strides[-1], out.strides[-1]) if has_columns else (1, 0, 0)
    )
    core = (
        (rows, inner, columns),
        (down, x1.strides[-1], x2.strides[-1 - has_columns], across, out_down, out_across),
    )
    counts = max(len(x1.shape) - 2, 0), max(len(x2.shape) - 2, 0), stack
    views = [
        x._replace(shape=x.shape[:n], strides=x.strides[:n])
        for x, n in zip((x1, x2, out), counts, strict=True)
    ]
    words, may_warn, _ = numpys_loop(np.matmul, (out.dtype,) * 3)
    b.calls.append(Call("matmul", (*views,), out.shape[:stack], words, may_warn, core))


def through_indices(
    b: Builder, x: View, indices: list[tuple[View, int, int, int]], before: int, other: Any, writes: bool
) -> None:
    """Gather into `other`, or scatter from it. All indices are checked first.

    `x` lacks the indexed axes, each of which is given with its array, number, length and stride.
    """
    block = np.broadcast_shapes(*[index.shape for index, *_ in indices])
    offsets, so_far = b.new(block, INDEX), b.as_dtype(0, INDEX)
    for index, axis, length, stride in indices:
        b.calls.append(
            Call("", (b.as_dtype(index, INDEX), so_far, offsets), block, (t.OFFSETS, axis, stride, length))
        )
        so_far = offsets
    shape, after = (*x.shape[:before], *block, *x.shape[before:]), len(x.shape) - before
    x = x._replace(shape=shape, strides=(*x.strides[:before], *[0] * len(block), *x.strides[before:]))
    offsets = offsets._replace(shape=(*block, *[1] * after), strides=(*offsets.strides, *[0] * after))
    views = (b.as_dtype(other, x.dtype), offsets, x) if writes else (x, offsets, other)
    b.calls.append(Call("", views, shape, (t.SCATTER if writes else t.GATHER, x.dtype.itemsize, 0, 0)))
