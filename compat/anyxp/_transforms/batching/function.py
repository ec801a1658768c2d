"""`vmap`: a function of one example, called once for all of them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from operator import index
from typing import TypeVar, cast

import numpy as np

from ... import _standard as xp
from ..._core.adoption import adopt
from ..._core.array import PLAIN, SCALAR, Array, with_buffer, wrap
from ..._core.emulated import current
from ..._core.interpreters import EVALUATOR, Tracer, VmapError, run_under, stack
from ..._numpy.operands import known
from ..._rules.declaring import Handle
from ..._runtime.trees import CONTAINERS, Tree, leaves_of, rebuilt
from ..boundary import Boundary
from ..functionalize import Functionalize, pin
from ..opening import lowered
from .interpreter import REFUSALS, Batch

R = TypeVar("R")

__all__ = ["vmap"]


def raised(batch: Batch, x: Array) -> Array:
    """Return the examples along an array's first axis as one array of a batch, on the same memory."""
    tracer = batch.batched(pin(current(with_buffer(lowered(x, batch)[0]))))
    tracer.is_shared = True
    return wrap(cast(Handle, tracer), x._ctx.traced, PLAIN if tracer.ndim else SCALAR)


def stacked(batch: Batch, x: Array) -> Array:
    """Return the values of all examples along a new first axis, which may repeat the same memory."""
    below, tracer = lowered(x, batch)
    if tracer is not None and tracer.payload:
        return wrap(below._native, below._ctx)
    below = known(below)
    return wrap(
        below._ctx.ops.broadcast_to(current(with_buffer(below)), (batch.size, *below.shape)), below._ctx
    )


def over_batch(size: int, function: Callable[[Batch], R], shares_draws: bool = False) -> R:
    """Call a function with a new batch on the stack."""
    entry = Functionalize(batch := Batch(stack.top or EVALUATOR, size, shares_draws), REFUSALS)
    try:
        return run_under(entry, function, batch)
    finally:
        entry.close()


def _axes_of(axes: Tree, tree: Tree, what: str, path: str) -> list[tuple[int | None, str]]:
    """Return the axis and the name of each leaf. One axis serves a whole branch."""
    if not isinstance(axes, CONTAINERS) and (
        isinstance(axes, (bool, np.bool)) or not (axes is None or hasattr(axes, "__index__"))
    ):
        raise TypeError(f"vmap() takes integers and None in {what}, not {axes!r}.")
    if not isinstance(tree, CONTAINERS) and not isinstance(axes, CONTAINERS):
        return [(None if axes is None else index(axes), path)]
    keys = [*(tree if isinstance(tree, dict) else range(len(tree)))] if isinstance(tree, CONTAINERS) else None
    if isinstance(axes, CONTAINERS):
        given = [*axes] if isinstance(axes, dict) else [*range(len(axes))]
        if keys is None or isinstance(axes, dict) != isinstance(tree, dict) or {*given} != {*keys}:
            raise ValueError(f"vmap() has {axes!r} in {what} for {path}, which has another structure.")
    parts = [(axes[key] if isinstance(axes, CONTAINERS) else axes, key) for key in keys or ()]
    return [one for part, key in parts for one in _axes_of(part, tree[key], what, f"{path}[{key!r}]")]


def _checked(axis: int, ndim: int, what: str, name: str) -> int:
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(f"vmap() has {what}={axis} for {name}, which has {ndim} axes.")
    return axis % ndim


class _Mapped(Boundary):
    """One call of a function for all examples."""

    def __init__(self, function: Tree, args: Tree, kwargs: dict[str, Tree], in_axes: Tree) -> None:
        self.name, self.function, self.args, self.sources = "vmap", function, (args, kwargs), []
        each = in_axes if isinstance(in_axes, (tuple, list)) else [in_axes] * len(args)
        if len(each) != len(args):
            raise ValueError(f"vmap() has {len(each)} in_axes, but got {len(args)} positional arguments.")
        self._places = [
            *[one for i, x in enumerate(args) for one in _axes_of(each[i], x, "in_axes", f"argument {i}")],
            *[one for key, x in kwargs.items() for one in _axes_of(0, x, "in_axes", f"argument {key}")],
        ]
        self._leaves, self._arrays, sizes = leaves_of(self.args), dict[int, Array](), dict[int, str]()
        for i, (leaf, (axis, name)) in enumerate(zip(self._leaves, self._places, strict=True)):
            if axis is None or leaf is None:
                continue
            if (x := leaf if type(leaf) is Array else adopt(leaf)) is None:
                raise ValueError(
                    f"vmap() cannot map {name}, which is a {type(leaf).__name__} and has no axis {axis}. "
                    "Pass an array, or give None for it in in_axes."
                )
            axis, x = _checked(axis, x.ndim, "in_axes", self._named(name)), known(x)
            self._arrays[i] = xp.moveaxis(x, axis, 0) if axis else x
            sizes.setdefault(x.shape[axis], name)
        if len(sizes) != 1:
            found = " and ".join([f"{size} in {self._named(name)}" for size, name in sizes.items()])
            raise ValueError(f"vmap() needs one number of examples, but got {found or 'no argument to map'}.")
        (self.size,) = sizes

    def _named(self, name: str) -> str:
        """Add the name of the parameter, where the function shows it."""
        code, number = getattr(self.function, "__code__", None), name.split()[1].partition("[")[0]
        is_known = (
            code
            and number.isdigit()
            and int(number) < code.co_argcount
            and not hasattr(self.function, "__wrapped__")
        )
        return f"{name} ({code.co_varnames[int(number)]})" if code and is_known else name

    def __call__(self, batch: Batch) -> tuple[Tree, list[Tree]]:
        """Return the result, and for each leaf of it an array from below and whether that has examples."""
        leaves = [*self._leaves]
        for i, x in self._arrays.items():
            leaves[i] = self.entered(cast(Tracer, raised(batch, x)._native), x, leaves[i])
        args, kwargs = self.args
        args = [self._with(x, leaves) for x in args]
        result = self.called(args, {key: self._with(x, leaves) for key, x in kwargs.items()})
        found, seen = list[Tree](), set[int]()
        for leaf in leaves_of(result):
            y, tracer = (None, None) if leaf is None else lowered(given := self.returned(leaf), batch)
            is_batched = tracer is not None and bool(tracer.payload)
            is_own = is_batched and not (tracer.is_shared or given._link or id(tracer.value) in seen)  # type: ignore[union-attr]
            seen.add(id(tracer and tracer.value))
            found.append((y, is_batched, is_own))
        return result, found

    def _with(self, argument: Tree, leaves: list[Tree]) -> Tree:
        """Return an argument with the next of the leaves. One in which none is mapped stays as it is."""
        old = leaves_of(argument)
        new, leaves[: len(old)] = leaves[: len(old)], []
        return (
            argument if all(a is b for a, b in zip(old, new, strict=True)) else rebuilt(argument, iter(new))
        )

    def placed(self, leaf: Tree, axis: int | None, name: str) -> Tree:
        """Return a leaf of the result, with its examples along an axis."""
        y, is_batched, is_own = leaf
        if y is None:
            return None
        if axis is None:
            if is_batched:
                raise VmapError(f"vmap() has None in out_axes for {name}, which differs by example.")
            return self.handed_back(y.copy("K"))
        y = y if is_batched else xp.broadcast_to(y := known(y), (self.size, *y.shape))
        axis = _checked(axis, y.ndim, "out_axes", name)
        y = xp.moveaxis(y, 0, axis) if axis else y
        return self.handed_back(y if is_own and not y._link else y.copy())


def vmap(f: Callable[..., Tree], in_axes: Tree = 0, out_axes: Tree = 0) -> Callable[..., Tree]:
    """Return the function that applies `f` to each example along `in_axes`, and stacks along `out_axes`.

    Each is an axis, None for what all examples share, or containers of those. `f` is called once.

    >>> xp.vmap(xp.dot, (0, None))(xp.asarray([[1, 2], [3, 4]]), xp.asarray([10, 1])).tolist()
    [12, 34]
    """
    if not callable(f):
        raise TypeError(f"vmap() takes a function, not a {type(f).__name__}.")

    @functools.wraps(f, updated=())
    def mapped(*args: Tree, **kwargs: Tree) -> Tree:
        call = _Mapped(f, args, kwargs, in_axes)
        result, leaves = over_batch(call.size, call)
        places = _axes_of(out_axes, result, "out_axes", "the result")
        return rebuilt(
            result, iter([call.placed(leaf, *place) for leaf, place in zip(leaves, places, strict=True)])
        )

    return mapped
