"""Index keys: what `x[key]` accepts, checked once for every backend."""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, is_tracing

from .._rules import dtypes as dt
from .._rules.declaring import Handle, Kernel, Primitive
from .._rules.dtypes import SCALAR_TYPES, DType
from .._rules.promotion import Defaults
from .._rules.traits import DESCRIBES, checking
from .adoption import adopt
from .array import PLAIN, SCALAR, Array, is_scalar, lifted, new, wrap
from .context import Context, common_context
from .interpreters import is_recording, running, stack
from .lengths import is_empty, shape_of
from .mirrors import forward_key
from .moves import convert
from .placement import context_of
from .plans import cast_step, plan_for, run
from .python_data import from_data
from .transfer_counts import record_wait
from .value_checks import must_wait, within_bounds
from .view_ops import Part
from .views import Mirror, can_mirror, emulate_view, mirror, must_emulate_views

BASIC = frozenset((int, slice, type(None)))
"""The parts of a key that go to a backend as they are."""
READ_INDEX = Primitive("index", checking(DESCRIBES))
"""The value of a 0-d integer array, for a key in which a replay reads it anew."""
_INTEGERS = frozenset(cls for cls, kind in SCALAR_TYPES.items() if kind is int)

# What NumPy gives for a key. `_LOOSE` is a view by a scalar that stays on its device, so a library copies.
_VIEW, _LOOSE, _COPY = range(3)


def getitem(x: Array, key: Any, /) -> Array:
    """Index as NumPy does."""
    ctx, native = x._ctx, x._native
    if type(key) is tuple:
        for part in key:
            if type(part) is not int and type(part) is not slice and (part is not None or not native.ndim):
                return _indexed(x, key)
    elif type(key) is not int and type(key) is not slice:
        if type(key) not in _INTEGERS:
            return _indexed(x, key)
        key = index(key)
    ops = ctx.bound_ops if running and stack.top else None
    may_need_emulation = ops is not None or (
        ctx.copies_reversed and (type(key) is not int or not ctx.has_views)
    )
    if x._link or (may_need_emulation and _needs_emulation(x, key, ops is not None)):
        parts = key if type(key) is tuple else (key,)
        return _mirrored(x, parts, False) if can_mirror(x) else _picked(x, ctx, parts, _VIEW, False)
    read = (ops or ctx.plain_ops).getitem
    result = read(native, key)
    out = new(Array)
    out._native = (
        result if (cls := type(result)) is ctx.array_type or cls in ctx.scalar_types else ctx.box(result)
    )
    out._ctx = ctx
    out._link = SCALAR
    return out


def _needs_emulation(x: Array, key: Any, is_bound: bool) -> bool:
    """Return whether a basic key gives a view that cannot be left to the library."""
    ndim = x._native.ndim
    if (type(key) is int and ndim == 1) or (
        type(key) is tuple and len(key) == ndim and {*map(type, key)} == {int}
    ):
        return False  # one element, which is a copy
    return not x._ctx.has_views or _copies(x._ctx, key) or (is_bound and must_emulate_views(x))


def _copies(ctx: Context, key: Any) -> bool:
    """Return whether the library copies where NumPy gives a reversed view."""
    if type(key) is int or not ctx.copies_reversed:
        return False
    for part in key if type(key) is tuple else (key,):
        if type(part) is slice and part.step is not None and index(part.step) < 0:
            return True
    return False


def _indexed(x: Array, key: Any) -> Array:
    ctx, parts, gives, has_ellipsis = parsed(x, x._ctx, key)
    if gives == _VIEW and ctx is x._ctx and (x._link or _copies(ctx, parts)) and can_mirror(x):
        return _mirrored(x, parts, has_ellipsis)
    return _picked(x, ctx, parts, gives, has_ellipsis)


def _picked(x: Array, ctx: Context, parts: tuple[Any, ...], gives: int, has_ellipsis: bool) -> Array:
    source = x._native if ctx is x._ctx else lifted(x, ctx)._native
    out = wrap(ctx.ops.getitem(source, parts), ctx, PLAIN if has_ellipsis else SCALAR)
    if gives == _COPY or not (has_ellipsis or out._native.ndim):
        return out
    if is_scalar(x):  # no write may reach a scalar
        return wrap(ctx.ops.copy(out._native), ctx)
    if x._link or gives == _LOOSE or must_emulate_views(x) or _copies(ctx, parts):
        return emulate_view(x, ctx, out._native, Part(tuple([_fixed(ctx, part) for part in parts])))
    return out


def _mirrored(x: Array, parts: tuple[Any, ...], has_ellipsis: bool) -> Array:
    ctx, link = x._ctx, x._link
    source, axes = (link.base._native, link.axes) if type(link) is Mirror else (x._native, ())
    key, axes = forward_key(parts, shape_of(source), axes)
    forward = ctx.ops.getitem(source, key)
    return mirror(forward, ctx, axes) if axes else wrap(forward, ctx, PLAIN if has_ellipsis else SCALAR)


def _fixed(ctx: Context, part: Any) -> Any:
    """Return a part of a key as it is now, whatever is later written to the arrays in it."""
    if type(part) is not slice:
        return ctx.ops.copy(part) if ctx.has_views and hasattr(part, "dtype") else part
    return slice(*[None if n is None else index(n) for n in (part.start, part.stop, part.step)])


def narrowed(x: Array, key: Any) -> Array | None:
    """Return the view of a reversed view that a basic key picks, so that a write copies no more than that."""
    parts = key if type(key) is tuple else (key,)
    if not (all(type(part) in BASIC or type(part) in _INTEGERS for part in parts) and can_mirror(x)):
        return None
    return getitem(x, (*parts, ...))


def parsed(x: Array, ctx: Context, key: Any) -> tuple[Context, tuple[Any, ...], int, bool]:
    """Return a context and its key for `x`: a tuple of ints, slices, None, one ellipsis and index arrays.

    Also return what NumPy gives for the key, and whether it has an ellipsis.
    """
    if type(key) is Array and key._ctx is ctx and key._native.ndim and (ctx.on_host or not must_wait(ctx)):
        return ctx, (_indices(ctx, key._native),), _COPY, False
    parts: list[Any] = []
    gives, has_ellipsis, on_the_host = _VIEW, False, {}
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) in BASIC:
            pass
        elif part is ...:
            if has_ellipsis:
                raise IndexError("an index can have only one ellipsis (...).")
            has_ellipsis = True
        elif type(part) in _INTEGERS:
            part = index(part)
        else:
            if type(part) is not Array and type(part := _as_index(part, ctx)) is np.ndarray:
                on_the_host[len(parts)], part = part, _sent(part, ctx)
            if type(part) is Array:
                if part._ctx is not ctx and common_context("__getitem__", ctx, part._ctx) is not ctx:
                    return parsed(x, part._ctx, key)
                is_integer = is_scalar(part) and part.dtype.kind in "iu"
                part = (part if part._ctx is ctx else lifted(part, ctx))._native
                is_read = is_integer and ctx.on_host and not ctx.is_traced
                is_recorded = is_read and is_recording()
                if is_recorded and ctx.has_views and not (x._link or _copies(ctx, key)):
                    part = ctx.wrap_kernel(READ_INDEX, index)(part)
                elif is_read and not is_recorded and ctx.ops.has_values(part):
                    part = ctx.ops.item(part)
                else:
                    part, gives = _indices(ctx, part), max(gives, _LOOSE if is_integer else _COPY)
        parts.append(part)
    if on_the_host or must_wait(ctx):
        _check_bounds(x, ctx, parts, on_the_host)
    return ctx, tuple(parts), gives, has_ellipsis


def _as_index(part: Any, ctx: Context) -> int | Array | np.ndarray[Any, Any]:
    """What is on the host, and has still to go to the device, is returned as NumPy's array."""
    array = adopt(part)
    if array is None:
        if isinstance(part, (bool, np.bool)):
            return wrap(ctx.ops.scalar(bool(part), ctx.natives[dt.bool], ctx.place), ctx)
        is_data = isinstance(part, (list, tuple, range)) or hasattr(part, "__array__")
        if isinstance(part, int) or not is_data:
            if hasattr(part, "__index__"):
                return index(part)
            raise IndexError(
                f"{part!r} is not an index. Use integers, slices, ..., None, or integer or bool arrays."
            )
        is_checked = (ctx.on_host and not ctx.is_lazy) or is_tracing()
        array = from_data(
            part, None, None, near=ctx if is_checked else context_of(NUMPY_CPU), drops_labels=True
        )
        if array.size == 0:
            array = convert(array, array._ctx.defaults.integer, array._ctx, None)
    if array._ctx.device is ctx.device or array._ctx.plain_type is not np.ndarray:
        return array
    if array.dtype is not dt.bool:
        _check_integers(array.dtype)
    return np.asarray(array._native)


def _sent(indices: np.ndarray[Any, Any], ctx: Context) -> Array:
    array = wrap(indices, context_of(NUMPY_CPU))  # type: ignore[arg-type]
    return convert(
        array, dt.bool if array.dtype is dt.bool else ctx.defaults.integer, context_of(ctx.device), None
    )


def _check_bounds(x: Array, ctx: Context, parts: list[Any], on_the_host: dict[int, Any]) -> None:
    """Judge the indices that came from the host. A GPU would not, and a lazy device only after the write.

    The others are judged if the caller insists.
    """
    arrays = {i: part for i, part in enumerate(parts) if hasattr(part, "dtype")}
    masks = {i: array.ndim for i, array in arrays.items() if ctx.dtypes[array.dtype] is dt.bool}
    taken = [masks.get(i, part is not None and part is not ...) for i, part in enumerate(parts)]
    implied, axis, shape = x.ndim - sum(taken), 0, shape_of(x._native)
    if implied < 0 or any(is_empty(ctx, array) for array in arrays.values()):
        return
    for number, part in enumerate(parts):
        indices = on_the_host.get(number)
        if indices is not None and indices.dtype != bool:
            for extreme in (int(indices.min()), int(indices.max())):
                if extreme >= shape[axis] or extreme < -shape[axis]:
                    raise IndexError(
                        f"index {extreme} is out of bounds for axis {axis} with size {shape[axis]}"
                    )
        elif number in arrays and number not in masks:
            parts[number] = within_bounds(ctx, part, x._native, axis)
        axis += implied if part is ... else taken[number]


def _indices(ctx: Context, array: Handle) -> Handle:
    try:
        plan = (ctx.bound_plans if running and stack.top else ctx.plain_plans)[getitem][array.dtype]
    except KeyError:
        plan = None
    if plan is None:
        plan = plan_for(ctx, (getitem, array.dtype), _plan_index)
    return array if plan is _unchanged else run(ctx, plan, array)


def _plan_index(ctx: Context, defaults: Defaults, _: Any, dtype: DType) -> Kernel:
    if dtype is not dt.bool:
        _check_integers(dtype)
        return cast_step(ctx, dtype, defaults.integer) or _unchanged

    def counted(mask: Handle) -> Handle:
        record_wait(ctx)  # the host waits for the number of true elements
        return mask

    return _unchanged if ctx.on_host else counted


def _unchanged(indices: Handle) -> Handle:
    return indices


def _check_integers(dtype: DType) -> None:
    if dtype.kind not in "iu":
        raise IndexError(f"an array of {dtype} cannot be an index. Cast it with xp.astype(i, xp.int64).")


def positions(indices: Array) -> Handle:
    """Return an array of indices in the device's indexing dtype."""
    _check_integers(indices.dtype)
    return indices._ctx.cast(indices._native, indices._ctx.defaults.integer)
