"""NumPy's functions that write to an array."""

from __future__ import annotations

from anyxp_devices import NUMPY_CPU

from .. import _standard as xp
from .._core.adoption import adopt
from .._core.array import Array, ArrayLike, store, with_buffer
from .._core.moves import convert
from .._core.operands import as_array, gather
from .._core.placement import context_of
from .._core.python_data import from_data
from .._core.substitutes import substituted
from .._core.views import write_through
from .._core.writes import as_value, check_written
from .._rules import dtypes as dt
from .._rules.dtypes import cast_scalar, lowers_kind
from .._rules.shapes import broadcast_shapes
from .._standard.indexing import bounded, indexed, positions_along
from .._standard.outputs import as_mask, as_target
from .axes import flat, iota
from .checks import require
from .iteration import Flat
from .operands import as_arrays, as_indices, as_values, cast, known
from .shapes import resize


def _was_written(name: str, target: Array, *args: object) -> bool:
    """Let the backend make a write by its own function, if it has one."""
    return not target._link and substituted(name, target, *args) is None


def copyto(dst: ArrayLike, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    """Write `src` into `dst`, broadcasting it and moving it across devices if need be.

    By default it may narrow a dtype but not lower its kind, as from floating to integer.

    >>> x = xp.zeros(3, dtype=int)
    >>> xp.copyto(x, 7, where=[True, False, True])
    >>> x.tolist()
    [7, 0, 7]
    """
    target = dst if type(dst) is Array else adopt(dst)
    if target is None:
        raise TypeError(
            f"copyto() writes into an array, not a {type(dst).__name__}. Pass the destination first."
        )
    source = src if type(src) is Array else adopt(src)
    if source is None:
        # Python data is judged by its kind alone, and written at the destination's precision.
        own = from_data(src, None, None, near=context_of(NUMPY_CPU)).dtype
        source = from_data(src, None if lowers_kind(own, target.dtype) else target.dtype, target._ctx)
    if casting != "same_kind":
        dt.check_casting("copyto", source.dtype, target.dtype, casting)
    elif lowers_kind(source.dtype, target.dtype):
        raise TypeError(
            f"copyto() will not cast {source.dtype} to {target.dtype}. Cast with xp.astype first."
        )
    if broadcast_shapes(source.shape, target.shape) != (1,) * (source.ndim - target.ndim) + target.shape:
        raise ValueError(
            f"copyto() cannot broadcast shape {source.shape} to {target.shape}. Reshape the source."
        )
    before = with_buffer(target)
    source = convert(source, target.dtype, target._ctx, None)
    if where is True:
        target[...] = source
    elif not _was_written("copyto", target, source, mask := as_mask("copyto", where, target)):
        target[...] = xp.where(xp.broadcast_to(mask, target.shape), source, target)
    check_written(dst, target, before, "copyto")


def put_along_axis(arr: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write `values` in place at the positions that `take_along_axis` reads."""
    target = as_array(arr)
    before, indices = with_buffer(target), indexed("put_along_axis", target, indices)[1]
    if axis is None:
        _put_flat(target, indices, values)
    elif target._link:
        write_through(target, lambda plain: put_along_axis(plain, indices, values, axis))
    else:
        (array, indices, values), ctx = gather("put_along_axis", (target, indices, as_value(target, values)))
        chosen, axis = positions_along("put_along_axis", array, indices, axis)
        is_array = type(values) is Array
        values = (
            convert(values, array.dtype, ctx, None)._native if is_array else cast_scalar(values, array.dtype)
        )
        store(target, ctx.ops.put_along_axis(array._native, chosen, values, axis), ctx)
    check_written(arr, target, before, "put_along_axis")


def _put_flat(x: Array, indices: Array, values: ArrayLike) -> None:
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        error = ValueError if indices.ndim != 1 or indices.dtype is dt.bool else IndexError
        raise error("put_along_axis() needs 1-d integer indices for axis=None. Flatten or cast them.")
    values = xp.broadcast_to(as_values("put_along_axis", values, x), known(indices).shape)
    if not _was_written("put", x, as_indices("put_along_axis", indices), values):
        Flat(x)[indices] = values


def put(a: ArrayLike, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Write values, repeated if they are too few, at indices into the flattened array."""
    target = as_target("put", a)
    before, values = target._native, as_values("put", v, target)
    places = bounded(as_indices("put", flat(as_arrays("put", target, ind)[1])), len(Flat(target)), mode)
    if not _was_written("put", target, places, values):
        Flat(target)[places] = values
    check_written(a, target, before, "put")


def _masked(name: str, a: ArrayLike, mask: ArrayLike, values: ArrayLike) -> None:
    target = as_target(name, a)
    before, (x, mask), values = (
        target._native,
        as_arrays(name, target, mask),
        flat(as_values(name, values, target)),
    )
    if mask.size != x.size:
        raise ValueError(f"{name}() needs a mask of {x.size} elements, like the array, not {mask.size}.")
    mask = xp.reshape(cast(mask, dt.bool), x.shape)
    if not len(values):
        if name == "place":
            mask = require(mask, xp.logical_not, "place() got no values to put. Give at least one.")
            target[...] = xp.where(mask, x, x)  # so that a lazy array waits for the check
    elif not _was_written(name, target, mask, values):
        if len(values) == 1:
            values = values[0]
        elif name == "putmask":
            values = resize(values, x.shape)
        else:
            values = xp.reshape(xp.take(values, (xp.cumulative_sum(flat(mask)) - 1) % len(values)), x.shape)
        target[...] = xp.where(mask, values, x)
    check_written(a, target, before, name)


def place(arr: ArrayLike, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write values one after another where a mask is true, repeating them if they are too few."""
    _masked("place", arr, mask, vals)


def putmask(a: ArrayLike, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where a mask is true, write the value of the same flat index. Too few values are repeated."""
    _masked("putmask", a, mask, values)


def fill_diagonal(a: ArrayLike, val: ArrayLike, wrap: bool = False) -> None:
    """Write to the main diagonal. With `wrap`, it starts again below each square of a tall matrix.

    >>> x = xp.zeros((2, 2), dtype=int)
    >>> xp.fill_diagonal(x, [4, 5])
    >>> x.tolist()
    [[4, 0], [0, 5]]
    """
    target = as_target("fill_diagonal", a)
    before, shape, values = target._native, known(target).shape, as_values("fill_diagonal", val, target)
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise ValueError(
            f"fill_diagonal() needs a matrix, or more axes of one length, not the shape {shape}."
        )
    if wrap and len(shape) == 2:
        Flat(target)[:: shape[1] + 1] = values
    elif values.size and not _was_written("fill_diagonal", target, values):
        places = iota(min(shape), target)
        target[(places,) * len(shape)] = resize(values, min(shape)) if values.ndim else values
    check_written(a, target, before, "fill_diagonal")
