"""Views that the library does not provide: each keeps its base and the way from it.

A write takes the way again, changes what it finds, and carries that back to the base. So does a read, unless
the library gave a true view: each time if the base can change in place, and else when it has been replaced.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from anyxp_devices import is_tracing

from .._rules.declaring import Handle
from .array import PLAIN, SCALAR, Array, is_scalar, lifted, new, settled, store, wrap
from .context import Context, Following, common_context
from .listeners import LISTENER
from .view_steps import Flipped, Part, Permuted, Reshaped, Step, Strides, Transposed

Way: TypeAlias = "tuple[Way | None, Step]"
"""The way so far, and the last step. Views of views share its beginning, and hold no values on it."""

_AXIS_CHANGES = (Permuted, Transposed)


class View(Following):
    """The tie of a view to the nearest base that is not one."""

    lease: object = None

    def __init__(self, base: Array, way: Way, strides: Strides, ctx: Context, values: Handle) -> None:
        self.base, self.way, self.strides, self.ctx = base, way, strides, ctx
        self.base_shape = tuple(base._native.shape)
        self.dtype, self.shape, self.ndim = values.dtype, values.shape, values.ndim
        self.known = None if ctx.has_views else (base._native, values)
        """What the base held when the view had these values."""

    def steps(self) -> list[Step]:
        """Return the steps from the base."""
        steps = []
        way: Way | None = self.way
        while way is not None:
            way, step = way
            steps.append(step)
        return [Reshaped(self.base_shape), *steps[::-1]] if self.is_rebased() else steps[::-1]

    def is_rebased(self) -> bool:
        """Return whether the base has been given another shape since. Unknown lengths are NaN."""
        now, then = self.base._native.shape, self.base_shape
        return len(now) != len(then) or any(abs(a - b) > 0 for a, b in zip(now, then, strict=True))

    def current(self) -> Handle:
        ctx, held, known = self.ctx, self.base._native, self.known
        if known is not None and known[0] is held and not ctx.recorder():
            return known[1]
        if common_context("view", ctx, self.base._ctx) is not ctx:
            raise ValueError("the base of this view was written to by a recording. Take the view again.")
        values = lifted(self.base, ctx)._native
        for step in self.steps():
            values = ctx.box(step.get(ctx, values))
        # What has no values may belong to a trace that ends before this view does.
        self.known = (
            (held, values) if ctx.below is None and not ctx.has_views and ctx.ops.has_values(values) else None
        )
        return values


class Mirror(View):
    """Reads one of the library's own views backwards along some axes. See `mirrors.py`."""

    known = None

    def __init__(self, forward: Handle, ctx: Context, axes: tuple[int, ...]) -> None:
        self.base, self.axes, self.ctx, self.lease = wrap(forward, ctx), axes, ctx, ctx.lease()
        self.dtype, self.shape, self.ndim = forward.dtype, forward.shape, forward.ndim
        self.base_shape = tuple(self.shape)

    @property
    def way(self) -> Way:  # type: ignore[override]
        return None, Flipped((self.axes, self.ndim))

    @property
    def strides(self) -> Strides:  # type: ignore[override]
        return [-stride if i in self.axes else stride for i, stride in enumerate(strides_of(self.base))]

    def current(self) -> Handle:
        if self.base._ctx is not self.ctx:
            return super().current()
        return self.ctx.ops.flip(self.base._native, axis=self.axes)


def viewed(x: Array, native: Handle, step: type[Step], argument: Any, is_copy: bool = False) -> Array:
    """Wrap what is a view of `x` in NumPy. With `is_copy`, it is none in the library, or is not read-only."""
    ctx = x._ctx
    if x._link or is_copy or (ctx.ties_views and must_tie(x)) or (x._link is SCALAR and not x._native.ndim):
        return tied(x, ctx, ctx.box(native), step(argument))
    out = new(Array)
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    out._link = PLAIN
    return out


def _claimant(x: Array) -> Any:
    listener = LISTENER.get() if x._ctx.is_heard or x._ctx.below is not None else None
    return listener and listener.claim(x._link.base if isinstance(x._link, View) else x)


def must_tie(x: Array) -> bool:
    """Return whether no view of `x` can be left to its library."""
    return not x._ctx.has_views or _claimant(x) is not None


def tied(x: Array, ctx: Context, native: Handle, step: Step) -> Array:
    """Return the view of `x` that one step gave."""
    link, source = x._link, x._native
    if type(step) in _AXIS_CHANGES and type(link) is Mirror and can_mirror(x):
        forward = ctx.ops.permute_dims(link.base._native, step.argument)
        return mirror(forward, ctx, tuple([step.argument.index(axis) for axis in link.axes]))
    if is_scalar(x):  # no write may reach a scalar
        if not step.read_only:
            return wrap(ctx.ops.copy(native) if native.ndim else native, ctx, SCALAR)
        x = wrap(source, x._ctx)
    elif (home := _claimant(x)) is not None and home is not ctx and common_context("view", home, ctx) is home:
        ctx, native = home, lifted(wrap(native, ctx), home)._native
    way: Way
    if isinstance(link, View):
        strides = step.strides(source, link.strides, native)
        base, way = link.base, (link.way, step)
    else:
        strides = step.strides(source, strides_of(x), native)
        base, way = x, (None, step)
    if strides is None:
        return wrap(ctx.ops.copy(native) if ctx.has_views or ctx.below else native, ctx)
    view = View(base, way, strides, ctx, native)
    if isinstance(link, View):
        view.base_shape = link.base_shape
    out = wrap(native, ctx, view)
    if not ctx.has_views:
        out._native = cast(Handle, view)
    elif isinstance(source, View) or step.copies(ctx):
        out._native, view.lease = cast(Handle, view), ctx.lease()
    return out


def can_mirror(x: Array) -> bool:
    """Return whether the reversed views of `x` can be made by `mirror`."""
    ctx, link = x._ctx, x._link
    if not (ctx.has_views and ctx.copies_reversed) or is_tracing() or (ctx.ties_views and must_tie(x)):
        return False
    return not link or (type(link) is Mirror and link.base._ctx is ctx)


def mirror(forward: Handle, ctx: Context, axes: tuple[int, ...]) -> Array:
    """Return the view that reads one of the library's own backwards along some axes. Nothing is copied."""
    out, view = new(Array), Mirror(forward, ctx, axes)
    out._native, out._ctx, out._link = cast(Handle, view), ctx, view
    return out


def strides_of(x: Array) -> Strides:
    """Return the strides that NumPy would have for `x`, in elements."""
    if isinstance(x._link, View):
        return x._link.strides
    ctx, shape = x._ctx, x._native.shape
    found = ctx.ops.layout(settled(x)) if ctx.has_views or (ctx.has_strides and len(shape) > 1) else None
    return [math.prod(shape[i + 1 :]) for i in range(len(shape))] if found is None else found[0]


def write_through(x: Array, write: Callable[[Array], object]) -> None:
    """Make a write to a tied view. `write` gets a plain array of its present values."""
    view = cast(View, x._link)
    base, steps = view.base, view.steps()
    for step in steps:
        if step.read_only:
            raise ValueError(f"{step.read_only} is read-only. Write to a copy: xp.asarray(x, copy=True).")
    ctx = common_context("view", x._ctx, base._ctx)
    sources = [wrap(lifted(base, ctx)._native, ctx)]
    for step in steps:
        sources.append(wrap(step.get(ctx, sources[-1]._native), ctx))
    target = sources.pop()
    write(target)
    ctx, outcome = target._ctx, target._native  # a recorded value has lifted it
    for step in steps[::-1]:
        outcome = ctx.box(step.put(ctx, lifted(sources.pop(), ctx)._native, outcome))
    store(base, outcome, ctx)
    if not ctx.has_views:
        view.ctx, view.known = common_context("view", x._ctx, base._ctx), None
        if not view.ctx.has_views:
            x._native, x._ctx = cast(Handle, view), view.ctx
        elif view.lease is None:
            x._native = view.current()


def is_part(value: object, x: Array, key: Any) -> bool:
    """Return whether `value` is the view `x[key]` itself, as at the end of `x[key] += y`."""
    if type(value) is not Array or not isinstance(view := value._link, View) or view.ctx.has_views:
        return False
    base, way = (x._link.base, x._link.way) if isinstance(x._link, View) else (x, None)
    (before, step), parts = view.way, key if type(key) is tuple else (key,)
    return (
        view.base is base
        and before is way
        and not view.is_rebased()
        and type(step) is Part
        and not any(hasattr(part, "dtype") for part in (*parts, *step.argument))
        and step.argument == parts
    )
