"""Counting and packing bits."""

from __future__ import annotations

from operator import index

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array, as_result
from .._core.substitutes import replaceable
from .._rules import dtypes as dt
from .._rules.shapes import one_axis
from .axes import along, flat, iota
from .operands import cast, index_dtype, known
from .ufuncs import unary_ufunc


@replaceable
def _bitwise_count(x: Array) -> Array:
    """Add neighbouring counts, in fields of 2, 4 and 8 bits, and then all the bytes."""
    wide = index_dtype(x) if x.dtype.itemsize > 2 else dt.int32
    bits, ones = cast(x, wide), 256**wide.itemsize // 255
    bits = abs(bits) if x.dtype.kind == "i" else bits
    bits = bits - ((bits >> 1) & 0x55 * ones)
    bits = (bits & 0x33 * ones) + ((bits >> 2) & 0x33 * ones)
    bits = (bits + (bits >> 4)) & 0x0F * ones
    return cast((bits * ones) >> (8 * wide.itemsize - 8), dt.uint8)


@unary_ufunc
def bitwise_count(x: ArrayLike) -> Array:
    """Count the bits that are set in the absolute value of each integer, as uint8."""
    x = as_array(x)
    if x.dtype.kind not in "biu":
        raise TypeError(f"bitwise_count() takes integers, not {x.dtype}. Cast with xp.astype.")
    return as_result(_bitwise_count(x))


def _with_an_axis(x: Array, axis: int | None, bitorder: str) -> tuple[Array, int]:
    if bitorder not in ("big", "little"):
        raise ValueError(f'bitorder must be "big" or "little", not {bitorder!r}.')
    x = flat(x) if axis is None or not x.ndim else x
    return x, one_axis(axis or 0, x.ndim)


def _places(beside: Array, bitorder: str) -> Array:
    places = iota(8, beside, dt.uint8)
    return 7 - places if bitorder == "big" else places


@replaceable
def _packbits(x: Array, axis: int, bitorder: str) -> Array:
    rows = xp.moveaxis(cast(cast(x, dt.bool), dt.uint8), axis, -1)
    *others, length = rows.shape
    if length % 8:
        rows = xp.concat([rows, xp.zeros((*others, -length % 8), dt.uint8, device=x.device)], -1)
    octets = xp.reshape(rows, (*others, (length + 7) // 8, 8))
    return xp.moveaxis(xp.sum(octets << _places(x, bitorder), -1, dt.uint8), -1, axis)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Pack each eight elements along an axis into one uint8, with a bit set where one is not zero."""
    x = known(a)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits() takes bools or integers, not {x.dtype}. Compare first, as in x != 0.")
    return _packbits(*_with_an_axis(x, axis, bitorder), bitorder)


@replaceable
def _unpackbits(x: Array, axis: int, bitorder: str) -> Array:
    rows = xp.moveaxis(x, axis, -1)
    bits = (rows[..., None] >> _places(x, bitorder)) & 1
    return xp.moveaxis(xp.reshape(bits, (*rows.shape[:-1], 8 * rows.shape[-1])), -1, axis)


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """Undo `packbits`. `count` is the length of the result, or if negative how much to leave off."""
    x = known(a)
    if x.dtype is not dt.uint8:
        raise TypeError(f"unpackbits() takes uint8, not {x.dtype}. Cast with xp.astype.")
    x, axis = _with_an_axis(x, axis, bitorder)
    bits, length = _unpackbits(x, axis, bitorder), 8 * x.shape[axis]
    if count is None:
        return bits
    if index(count) < -length:
        raise ValueError(f"unpackbits() cannot leave off {-count} of {length} bits.")
    if count <= length:
        return along(bits, axis, slice(count))
    missing = (*x.shape[:axis], count - length, *x.shape[axis + 1 :])
    return xp.concat([bits, xp.zeros(missing, dt.uint8, device=x.device)], axis)
