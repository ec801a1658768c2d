"""Creation functions. Every dtype is settled here, when the graph is built."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..._rules.shapes import as_shape
from ..base import Native
from .blocks import chunks_for, elementwise, from_numpy, known_shape, per_block


def full(shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Native:
    """Return an array filled with one value."""
    shape, value = as_shape(shape), np.asarray(fill_value, dtype)
    if not shape:
        return from_numpy(value)
    return da.full(shape, value[()], dtype=value.dtype, chunks=chunks_for(shape, value.dtype))


def full_like(x: Native, /, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Native:
    """Return an array with the chunks of `x`, filled with one value."""
    value = np.asarray(fill_value, x.dtype if dtype is None else dtype)
    if np.isnan(x.size) or not x.ndim:
        return per_block(partial(np.full_like, fill_value=value[()], dtype=value.dtype), x, value.dtype)
    return da.full(x.shape, value[()], dtype=value.dtype, chunks=x.chunks)


def zeros(shape: Any, *, dtype: Any = None, device: Any = None) -> Native:
    """Return an array of zeros."""
    return full(shape, 0.0, dtype=dtype)


def ones(shape: Any, *, dtype: Any = None, device: Any = None) -> Native:
    """Return an array of ones."""
    return full(shape, 1.0, dtype=dtype)


def zeros_like(x: Native, /, *, dtype: Any = None, device: Any = None) -> Native:
    """Return zeros with the chunks of `x`."""
    return full_like(x, 0, dtype=dtype)


def ones_like(x: Native, /, *, dtype: Any = None, device: Any = None) -> Native:
    """Return ones with the chunks of `x`."""
    return full_like(x, 1, dtype=dtype)


empty, empty_like = zeros, zeros_like


def positions(chunks: tuple[int, ...]) -> Native:
    """Return the positions along an axis that has these chunks."""
    return da.arange(sum(chunks), chunks=(chunks,), dtype="int64")


def _diagonal_numbers(rows: tuple[int, ...], columns: tuple[int, ...]) -> Native:
    return elementwise(np.subtract, "int64", positions(columns), positions(rows)[:, None])


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
) -> Native:
    """Return a matrix with ones on one diagonal."""
    chunks = chunks_for((n_rows, n_rows if n_cols is None else n_cols), "int64")
    return (_diagonal_numbers(*chunks) == k).astype(np.dtype(dtype))


def _keeping(x: Native, compare: Any, k: int) -> Native:
    known_shape(x)
    return elementwise(np.where, x.dtype, compare(_diagonal_numbers(*x.chunks[-2:]), k), x, x.dtype.type(0))


def tril(x: Native, /, *, k: int = 0) -> Native:
    """Return each matrix with zeros above a diagonal."""
    return _keeping(x, da.less_equal, k)


def triu(x: Native, /, *, k: int = 0) -> Native:
    """Return each matrix with zeros below a diagonal."""
    return _keeping(x, da.greater_equal, k)
