"""The steps from an array to a view of it. Each can be taken again, and can carry new values back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from .._rules.declaring import Handle
from .context import Context
from .lengths import shape_of

Strides: TypeAlias = Sequence[float]
"""The strides that NumPy would have, in elements. They are NaN where they are not known."""


class ViewOp:
    """One step, with the one argument that describes it."""

    read_only = ""
    """What the view is called, if it cannot be written to."""

    def __init__(self, argument: Any) -> None:
        self.argument = argument

    def get(self, ctx: Context, base: Handle) -> Handle:
        """Return the view's values."""
        raise NotImplementedError

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        """Return `base` with the view's values replaced."""
        return values

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides | None:
        """Return the view's strides, or None if NumPy would make a copy."""
        return before

    def copies(self, ctx: Context) -> bool:
        """Return whether a library that has views gives a copy for this step."""
        return False


class Part(ViewOp):
    """Basic indexing, by a tuple."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.getitem(base, self.argument)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        return ctx.ops.setitem(base, self.argument, values)

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        implied = base.ndim - len([part for part in self.argument if part is not None and part is not ...])
        left = list(before)
        after: list[float] = []
        for part in self.argument:
            if part is None:
                after.append(0)
            elif part is ...:
                after, left = after + left[:implied], left[implied:]
            elif type(part) is slice:
                after.append(left.pop(0) * (part.step or 1))
            else:
                left.pop(0)
        return after + left

    def copies(self, ctx: Context) -> bool:
        for part in self.argument:
            if type(part) is slice:
                if ctx.copies_reversed and part.step is not None and part.step < 0:
                    return True
            elif hasattr(part, "dtype"):  # a scalar that stays on its device
                return True
        return False


class Flipped(Part):
    """Reversing some axes, or all for None."""

    def __init__(self, argument: tuple[Sequence[int] | None, int]) -> None:
        axes, ndim = argument
        super().__init__(
            (*[slice(None, None, -1 if axes is None or i in axes else 1) for i in range(ndim)], ...)
        )


class Permuted(ViewOp):
    """Reordering the axes."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.permute_dims(base, self.argument)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        return ctx.ops.permute_dims(values, tuple([self.argument.index(i) for i in range(base.ndim)]))

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        return [before[i] for i in self.argument]


class Transposed(Permuted):
    """Swapping the last two of so many axes."""

    def __init__(self, ndim: int) -> None:
        super().__init__((*range(ndim - 2), ndim - 1, ndim - 2))


class Reshaped(ViewOp):
    """Giving the elements another shape."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.reshape(base, self.argument)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        return ctx.ops.reshape(values, tuple([n if n == n else -1 for n in shape_of(base)]))

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides | None:
        if 0 in (shape_of(base) if base.ndim > 1 and type(self) is Reshaped else base.shape) or any(
            n != n for n in (*base.shape, *before)
        ):
            return [math.nan] * view.ndim
        runs: list[tuple[int, float]] = []  # of axes that one stride walks through, from the last
        for length, stride in zip(base.shape[::-1], before[::-1], strict=True):
            if runs and stride == runs[-1][0] * runs[-1][1]:
                runs[-1] = runs[-1][0] * length, runs[-1][1]
            elif length != 1:
                runs.append((length, stride))
        after, left, stride = [], 1, 1
        for length in view.shape[::-1]:
            if left == 1 and length != 1:
                left, stride = runs.pop(0)
            if left % length:
                return None
            after.append(stride)
            left, stride = left // length, stride * length
        return after[::-1]


class Expanded(Reshaped):
    """Inserting axes of length one."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.expand_dims(base, self.argument)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        return ctx.ops.squeeze(values, self.argument)


class Squeezed(Reshaped):
    """Removing axes of length one."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.squeeze(base, self.argument)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        return ctx.ops.expand_dims(values, self.argument)


class Component(ViewOp):
    """Taking the "real" or the "imag" part."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.real(base) if self.argument == "real" else ctx.ops.imag(base)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        if ctx.dtypes[base.dtype].kind != "c":
            return values
        parts = (values, ctx.ops.imag(base)) if self.argument == "real" else (ctx.ops.real(base), values)
        return ctx.ops.from_parts(*parts, base.dtype)


class Detached(ViewOp):
    """Leaving the autograd graph."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.stop_gradient(base)


class Picked(ViewOp):
    """An `einsum` of one operand that sums nothing."""

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.einsum(self.argument, base, optimize=False)

    def put(self, ctx: Context, base: Handle, values: Handle) -> Handle:
        ops, shape = ctx.ops, tuple(shape_of(base))
        numbers = ops.arange(
            0, math.prod(shape), 1, dtype=ctx.natives[ctx.defaults.integer], device=ctx.place
        )
        chosen = self.get(ctx, ops.reshape(numbers, shape))
        return ops.reshape(ops.setitem(ops.reshape(base, (-1,)), (chosen,), values), shape)

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        return [math.nan] * view.ndim


class Broadcast(ViewOp):
    """Repeating to a shape."""

    read_only = "a broadcast array"

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.broadcast_to(base, self.argument)

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        kept = [0 if length == 1 else stride for length, stride in zip(base.shape, before, strict=True)]
        return [0] * (view.ndim - base.ndim) + kept


class Diagonal(ViewOp):
    """Taking the diagonal at an offset."""

    read_only = "a diagonal"

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.diagonal(base, offset=self.argument)

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        return [*before[:-2], before[-2] + before[-1]]


class Windows(ViewOp):
    """Taking every run of some width along an axis."""

    read_only = "a view of sliding windows"

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.windows(base, *self.argument)

    def strides(self, base: Handle, before: Strides, view: Handle) -> Strides:
        return [*before, before[self.argument[1]]]


class Locked(ViewOp):
    """Forbidding writes. The argument is the array without the lock."""

    read_only = "an array that is not flagged as writeable"

    def get(self, ctx: Context, base: Handle) -> Handle:
        return ctx.ops.getitem(base, (...,))
