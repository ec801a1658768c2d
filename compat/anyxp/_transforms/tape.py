"""The tape of one differentiation, and the way back along it.

Inside, a complex cotangent is the conjugate of Torch's, so that the rule of a holomorphic function is its
derivative, and that of a linear one its transpose.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import Array, wrap
from .._core.context import Context, current
from .._core.listeners import Listener, cannot_replay
from .._core.operands import gather
from .._core.reductions import reduce
from .._numpy import ufuncs
from .._rules.declaring import Handle, Kernel, Primitive
from .._rules.primitives import VIEWS, Primitives
from .rules.table import MASKED, Cleared, Rule, Scattered, unchanged
from .snapshots import Snapshots, has_changed

_clock = itertools.count(1)
live_tapes: dict[int, Tape] = {}
"""By the time at which each began, for the threads that it does not listen to."""


class Step:
    """One differentiated value, with the way from its cotangent to those of its operands."""

    __slots__ = ("links", "shape", "tape")

    def __init__(self, tape: Tape, shape: Any, links: Sequence[tuple[Rule, Step, Sequence[Any]]]) -> None:
        self.tape, self.shape, self.links = tape, shape, links
        """Each link has a rule, the operand's step, and what the rule needs. No shape means many values."""
        tape.steps.append(self)


class Tape(Listener):
    """It also listens to plain arrays, to know which are made in the function, and which are written to."""

    def __init__(self, outer: Listener | None, overlay: Callable[[Context, int], Context]) -> None:
        self.recorder = outer.recorder if outer else None
        tape = self.outer = outer if outer and isinstance(outer, Tape) else None
        self.level: int = tape.level + 1 if tape else 1
        self.made: dict[int, tuple[Any, int]] = tape.made if tape else {}
        """For the `id` of each plain array that was made, a weak reference and the time."""
        self.began, self.is_live, self._overlay = next(_clock), True, overlay
        self.steps: list[Step] = []
        self._snapshots: Snapshots | None = None
        self._borrowed: list[Array] = []
        self._by_buffer: dict[Any, list[Array]] = {}
        self._reserves: list[tuple[Array, Handle]] = []

    @property
    def snapshots(self) -> Snapshots:
        """The copies of large plain arrays. Most small functions need none."""
        if self._snapshots is None:
            self._snapshots = Snapshots()
        return self._snapshots

    def borrow(self, saved: Array, snapshot: Handle) -> None:
        """Let a saved value stay in a plain array's memory, so that a record holds no needless copy.

        It is copied before a write that is heard. After any other, the snapshot takes its place.
        """
        self._borrowed.append(saved)
        self._reserves.append((saved, snapshot))

    def check_saved(self) -> None:
        """Deal with the writes that were not heard, once the function has returned."""
        snapshots, self._snapshots = self._snapshots, None
        if self._reserves:
            self._restore_borrowed()
        if snapshots is not None:
            snapshots.check_exposed()

    def _restore_borrowed(self) -> None:
        reserves, self._reserves = self._reserves, []
        unchanged_pairs = set()  # a loop saves one array many times
        for saved, snapshot in reserves:
            now: Any = saved._native
            then: Any = snapshot
            ctx = saved._ctx
            while ctx.below is not None:
                now, then, ctx = now.value, then.value, ctx.below
            if (id(now), id(then)) in unchanged_pairs or not has_changed(now, then, ctx):
                unchanged_pairs.add((id(now), id(then)))
            else:
                saved._native = snapshot
                cannot_replay("an array that the gradient needs was written to from outside anyxp")

    def hear(self, ctx: Any, row: Primitive, kernel: Kernel, args: Any, options: dict[str, Any]) -> Any:
        if row.writes:
            self.spare(wrap(args[0], ctx))
        recorder = self.recorder
        result = recorder.hear(ctx, row, kernel, args, options) if recorder else kernel(*args, **options)
        born = self.began
        if row.writes or shares_memory(row, args, options):
            born = self.birth(args[row.name == "einsum"])
        if born:
            for part in result if isinstance(result, (tuple, list)) else (result,):
                self.note(part, born)
        return result

    def note(self, result: Any, born: int) -> None:
        """Remember when a plain array was made."""
        if hasattr(result, "ndim") and not isinstance(result, np.generic):
            self.made[id(result)] = weakref.ref(result), born

    def birth(self, native: Handle) -> int:
        """Return when the differentiation began in which a plain array was made, or 0."""
        entry = self.made.get(id(native))
        return entry[1] if entry is not None and entry[0]() is native else 0

    def claim(self, x: Array) -> Context | None:
        """An array that may yet get a differentiated value must have views that follow it."""
        born = self.birth(x._native) if x._ctx.below is None else getattr(x._native, "born", 0)
        tape: Tape | None = self
        while tape is not None and born < tape.began:
            tape = tape.outer
        return self._overlay(x._ctx, tape.level) if tape else None

    def spare(self, target: Array | None) -> None:
        """Copy the borrowed values that a write to an array could change, or all of them."""
        if self._borrowed or self._by_buffer:
            borrowed, self._borrowed = self._borrowed, []
            for x in borrowed:
                self._by_buffer.setdefault(_buffer(x), []).append(x)
            copies: dict[int, tuple[Handle, Handle]] = {}
            for start in list(self._by_buffer) if target is None else [_buffer(target), None]:
                for x in self._by_buffer.pop(start, ()):
                    if id(x._native) not in copies:
                        copies[id(x._native)] = x._native, x._ctx.ops.copy(x._native)
                    x._native = copies[id(x._native)][1]
        if self.outer is not None and target is not None:
            self.outer.spare(target)


def shares_memory(row: Primitive, args: Any, options: Any) -> bool:
    """Return whether a primitive's result is a view of its first operand, where the library has views."""
    if row.name == "getitem":
        return not any(hasattr(part, "dtype") for part in (args[1] if type(args[1]) is tuple else args[1:]))
    return (row.name in _SURE_VIEWS and not options.get("copy")) or (row.name == "einsum" and len(args) == 2)


_SURE_VIEWS = VIEWS - {
    "asarray",
    "astype",
    "composite",
    "diff",
    "einsum",
    "foreign",
    "from_dlpack",
    "substitute",
    "transfer",
}


def _buffer(x: Array) -> Any:
    """Return where the memory begins that an array is a view of, or None if that is not known."""
    ops, native = x._ctx.ops, x._ctx.box(x._native)
    if x._ctx.recorder() or not ops.has_values(native):
        return None
    address, layout = ops.address(native), ops.layout(native)
    return address and layout and address - round(layout[1] * x.itemsize)


def _unless_unused(x: Array, weights: Array, axes: tuple[int, ...] = ()) -> Array:
    if x._ctx is not weights._ctx:
        (x, weights), _ = gather("grad", (x, weights))
    return wrap(x._ctx.ops.unless_unused(x._native, weights._native, axes), x._ctx)


def _as_it_is(x: Array, weights: Array, axes: tuple[int, ...] = ()) -> Array:
    return x


def _summed_to(g: Array, shape: tuple[int, ...]) -> Array:
    """Undo broadcasting."""
    own = g._native.shape
    if own[1:] == shape:
        return reduce(Primitives.sum, g, 0, False)
    extra = len(own) - len(shape)
    if extra < 0:  # a value may have leading axes of length one that its place lacks
        return _summed_to(g[(None,) * -extra], shape) if own != shape[-extra:] else xp.reshape(g, shape)
    if own[extra:] == shape:
        return xp.sum(g, tuple(range(extra)))
    axes = (*range(extra), *[extra + i for i, length in enumerate(shape) if length != own[extra + i]])
    return xp.reshape(xp.sum(g, axes), shape)


def _fresh(g: Array) -> Array:
    return wrap(g._ctx.ops.copy(current(g._native)), g._ctx)


@np.errstate(all="ignore")  # of the branches that were not taken
def backward(
    steps: list[Step], seeds: Sequence[tuple[Step | None, Array]], wanted: list[Step], once: bool
) -> list[Any]:
    """Return the cotangents of the wanted steps, or None for one that nothing depends on.

    With `once`, each step lets go of what it has saved as soon as it is passed.
    """
    # For each step: its cotangent so far, how it was masked, and whether nothing else holds its memory.
    pending: dict[Step | None, list[Any]] = {}
    for step, seed in seeds:
        pending[step] = [pending[step][0] + seed if step in pending else seed, 0, False]
    for step in reversed(steps):
        links = step.links
        if once:
            step.links = ()
        if not links or (entry := pending.pop(step, None)) is None:
            continue
        g, masking, is_own = entry
        for rule, source, saved in links:
            function = rule.function
            if function is unchanged:
                part = g
            elif rule.mends:
                part = function(g, _unless_unused if masking >= rule.mends else _as_it_is, *saved)
            else:
                part = function(g, *saved)
                if masking and rule.is_scaling and part is not None:
                    part = _unless_unused(part, g)
                elif type(part) is Cleared:
                    g = g if is_own else _fresh(g)
                    g[part.key] = 0
                    part = g
            is_new = rule.is_new or (part is g and is_own and len(links) == 1)
            masks = masking if masking > rule.masks else rule.masks
            if type(part) is Array and source not in pending and source.shape is not None:
                if part._native.shape != source.shape:
                    is_new = is_new or part._native.ndim >= len(source.shape)
                    part = _summed_to(part, source.shape)
                pending[source] = [part, masks, is_new]
            elif part is not None:
                _deposit(pending, source, part, masks)
    return [entry and (entry[0] if entry[2] else _fresh(entry[0])) for entry in map(pending.get, wanted)]


def _deposit(pending: dict[Step | None, list[Any]], step: Step, part: Any, masking: int) -> None:
    entry = pending.get(step)
    if step.shape is None:
        entry = entry or pending.setdefault(step, [{}, 0, False])
        entry[:2] = entry[0] | part, max(entry[1], masking)
    elif type(part) is Scattered:
        values = part.values
        if entry is None:
            entry = pending[step] = [xp.zeros(step.shape, values.dtype, device=values.device), MASKED, True]
        elif not entry[2] or not step.shape:
            entry[0], entry[2] = _fresh(entry[0]), True
        if part.may_repeat:
            ufuncs.add.at(entry[0], part.key, values)
        else:
            entry[0][part.key] += values
    else:
        assert entry is not None
        if part._native.shape != step.shape:
            part = _summed_to(part, step.shape)
        if entry[2]:
            entry[0] += part
            entry[1] = max(entry[1], masking)
        else:
            entry[:] = entry[0] + part, max(entry[1], masking), True
