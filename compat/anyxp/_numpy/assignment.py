"""NumPy's functions that write to an array."""

from __future__ import annotations

from anyxp_devices import NUMPY_CPU

from .._core.adoption import adopt
from .._core.array import Array, ArrayLike, settled, wrap
from .._core.context import context_of
from .._core.keys import positions
from .._core.moves import convert
from .._core.operands import as_array, gather
from .._core.python_data import from_data
from .._core.views import write_through
from .._core.writes import as_value, check_written
from .._rules import dtypes as dt
from .._rules.dtypes import cast_scalar, lowers_kind
from .._rules.shapes import broadcast_shapes
from .._standard.indexing import indexed, positions_along


def copyto(dst: ArrayLike, src: ArrayLike, /) -> None:
    """Write `src` into `dst`, broadcasting it and moving it across devices if need be.

    As in NumPy, it may narrow a dtype but not lower its kind, as from floating to integer.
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
    if lowers_kind(source.dtype, target.dtype):
        raise TypeError(
            f"copyto() will not cast {source.dtype} to {target.dtype}. Cast with xp.astype first."
        )
    if broadcast_shapes(source.shape, target.shape) != (1,) * (source.ndim - target.ndim) + target.shape:
        raise ValueError(
            f"copyto() cannot broadcast shape {source.shape} to {target.shape}. Reshape the source."
        )
    before = settled(target)
    target[...] = convert(source, target.dtype, target._ctx, None)
    check_written(dst, target, before, "copyto")


def put_along_axis(x: ArrayLike, /, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write `values` in place at the positions that `take_along_axis` reads."""
    target = as_array(x)
    before, indices = settled(target), indexed("put_along_axis", target, indices)[1]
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
        target._native, target._ctx = ctx.ops.put_along_axis(array._native, chosen, values, axis), ctx
    check_written(x, target, before, "put_along_axis")


def _put_flat(x: Array, indices: Array, values: ArrayLike) -> None:
    if indices.ndim != 1 or indices.dtype is dt.bool:
        raise ValueError("put_along_axis() needs 1-d integer indices for axis=None. Flatten or cast them.")
    try:
        flat = x.reshape(-1, copy=False) if x.ndim else None
    except ValueError:
        flat = None
    if flat is not None:
        flat[indices] = values
    elif x.ndim:  # a key for each axis, of which the first shows any index that is out of bounds
        rest, key = wrap(positions(indices), indices._ctx), []
        for length in x.shape[:0:-1]:
            key.append(rest % length)
            rest = rest // length
        x[rest, *key[::-1]] = values
    else:
        flat = x.reshape(1, copy=True)
        flat[indices] = values
        x[...] = flat[0]
