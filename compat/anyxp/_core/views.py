"""Views that the library does not provide: each keeps its base and the chain of steps from it.

A write takes the steps again, changes what it finds, and carries that back. A read takes them too, unless
the library gave a true view: each time if the base can change in place, and else when it has been replaced.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from anyxp_devices import is_tracing

from .._rules.declaring import Handle
from .._rules.traits import Argument
from .array import PLAIN, SCALAR, Array, is_scalar, lifted, new, store, with_buffer, wrap
from .context import Context, common_context
from .emulated import EmulatedView
from .interpreters import IS_LOCAL, Tracer, ask, is_recording, running, stack
from .view_ops import Flipped, Part, Permuted, Reshaped, Strides, Transposed, ViewOp

ViewChain: TypeAlias = "tuple[ViewChain | None, ViewOp]"
"""The chain so far, and its last step. Views of views share its beginning, and hold no values on it."""

_AXIS_CHANGES = (Permuted, Transposed)


class View(EmulatedView):
    """An emulated view of the nearest base that is not one."""

    lease: object = None

    def __init__(self, base: Array, chain: ViewChain, strides: Strides, ctx: Context, values: Handle) -> None:
        self.base, self.chain, self.strides, self.ctx = base, chain, strides, ctx
        self.base_shape = tuple(base._native.shape)
        self.dtype, self.shape, self.ndim = values.dtype, values.shape, values.ndim
        held: object = base._native
        can_change = ctx.has_strides and (type(held) is not Tracer or held.is_shared)
        self.known = None if can_change else (base._native, values)
        """What the base held when the view had these values."""

    def steps(self) -> list[ViewOp]:
        """Return the steps from the base."""
        steps = []
        chain: ViewChain | None = self.chain
        while chain is not None:
            chain, step = chain
            steps.append(step)
        return [Reshaped(self.base_shape), *steps[::-1]] if self.is_rebased() else steps[::-1]

    def is_rebased(self) -> bool:
        """Return whether the base has been given another shape since. Unknown lengths are NaN."""
        now, then = self.base._native.shape, self.base_shape
        return len(now) != len(then) or any(abs(a - b) > 0 for a, b in zip(now, then, strict=True))

    def current(self) -> Handle:
        ctx, held, known = self.ctx, self.base._native, self.known
        if known is not None and known[0] is held and not is_recording():
            return known[1]
        if common_context("view", ctx, self.base._ctx) is not ctx:
            raise ValueError(
                "the base of this view has been given a differentiated value. Take the view again."
            )
        values = lifted(self.base, ctx)._native
        for step in self.steps():
            values = ctx.box(step.get(ctx, values))
        # What has no values may belong to a trace that ends before this view does.
        self.known = (
            (held, values) if not ctx.is_traced and not ctx.has_views and ctx.ops.has_values(values) else None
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
    def chain(self) -> ViewChain:  # type: ignore[override]
        return None, Flipped((self.axes, self.ndim))

    @property
    def strides(self) -> Strides:  # type: ignore[override]
        return [-stride if i in self.axes else stride for i, stride in enumerate(strides_of(self.base))]

    def current(self) -> Handle:
        if self.base._ctx is not self.ctx:
            return super().current()
        return self.ctx.ops.flip(self.base._native, axis=self.axes)


def viewed(x: Array, native: Handle, step: type[ViewOp], argument: Any, is_copy: bool = False) -> Array:
    """Wrap what is a view of `x` in NumPy. With `is_copy`, it is none in the library, or is not read-only."""
    ctx = x._ctx
    if (
        x._link
        or is_copy
        or ((not ctx.has_views or (running and stack.top)) and must_emulate_views(x))
        or (x._link is SCALAR and not x._native.ndim)
    ):
        return emulate_view(x, ctx, ctx.box(native), step(argument))
    out = new(Array)
    out._native = native if type(native) is ctx.array_type else ctx.box(native)
    out._ctx = ctx
    out._link = PLAIN
    return out


def _is_local(x: Array) -> bool:
    """Return whether an array may yet get a traced value, which its views must then show."""
    return ask(IS_LOCAL, (x._link.base if isinstance(x._link, View) else x)._native)


def must_emulate_views(x: Array) -> bool:
    """Return whether no view of `x` can be left to its library."""
    return not x._ctx.has_views or (bool(running) and _is_local(x))


def emulate_view(x: Array, ctx: Context, native: Handle, step: ViewOp) -> Array:
    """Return the view of `x` that one step gave."""
    link, source = x._link, x._native
    if type(step) in _AXIS_CHANGES and type(link) is Mirror and can_mirror(x):
        forward = ctx.ops.permute_dims(link.base._native, step.argument)
        return mirror(forward, ctx, tuple([step.argument.index(axis) for axis in link.axes]))
    if is_scalar(x):  # no write may reach a scalar
        if not step.read_only:
            return wrap(ctx.ops.copy(native), ctx, SCALAR)
        x = wrap(source, x._ctx)
    elif running and not ctx.is_traced and _is_local(x):
        ctx = ctx.traced
    chain: ViewChain
    if isinstance(link, View):
        strides = step.strides(source, link.strides, native)
        base, chain = link.base, (link.chain, step)
    else:
        strides = step.strides(source, strides_of(x), native)
        base, chain = x, (None, step)
    if strides is None:
        return wrap(ctx.ops.copy(native) if ctx.has_views or ctx.is_traced else native, ctx)
    view = View(base, chain, strides, ctx, native)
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
    if not (ctx.has_views and ctx.copies_reversed) or is_tracing() or (running and must_emulate_views(x)):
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
    return strides_in(x._ctx, with_buffer(x))


def strides_in(ctx: Context, handle: Argument) -> Strides:
    """The same for what an array holds. A tracer keeps them, because each of its views asks."""
    strides: Strides | None = getattr(handle, "strides", None) if type(handle) is Tracer else None
    if strides is None:
        shape = handle.shape
        found = ctx.ops.layout(handle) if ctx.has_views or (ctx.has_strides and len(shape) > 1) else None
        strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))] if found is None else found[0]
        if type(handle) is Tracer:
            handle.strides = strides
    return strides


def write_through(x: Array, write: Callable[[Array], object]) -> None:
    """Make a write to an emulated view. `write` gets a plain array of its present values."""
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
    base, chain = (x._link.base, x._link.chain) if isinstance(x._link, View) else (x, None)
    (before, step), parts = view.chain, key if type(key) is tuple else (key,)
    return (
        view.base is base
        and before is chain
        and not view.is_rebased()
        and type(step) is Part
        and not any(hasattr(part, "dtype") for part in (*parts, *step.argument))
        and step.argument == parts
    )
