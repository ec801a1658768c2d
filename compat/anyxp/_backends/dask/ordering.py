"""Sorting, searching and counting."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from ..._rules.results import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from ..base import Native
from . import reductions
from .blocks import blockwise, on_numpy, per_block, whole
from .indexing import take
from .manipulation import reshape


def _along(name: str, x: Native, axis: int, dtype: Any, **options: Any) -> Native:
    return per_block(partial(on_numpy, name, axis=axis, **options), whole(x, [axis], f"{name}()"), dtype)


def sort(x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Native:
    """Sort an axis."""
    return _along("sort", x, axis, x.dtype, descending=descending, stable=stable)


def argsort(x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Native:
    """Return the indices that sort an axis."""
    return _along("argsort", x, axis, "int64", descending=descending, stable=stable)


def _quantile_block(q: list[float], block: Any) -> Any:
    if not block.shape[-1]:
        return np.full((*block.shape[:-1], len(q)), np.nan, block.dtype)
    return np.moveaxis(on_numpy("quantile", block, q), 0, -1)


def quantile(x: Native, q: list[float]) -> Native:
    rows = whole(x, [-1], "quantile()")
    return da.moveaxis(per_block(partial(_quantile_block, q), rows, lengths={x.ndim - 1: len(q)}), -1, 0)


def _against_block(name: str, options: Any, table: Any, values: Any) -> Any:
    arguments = (values, table) if name == "isin" else (table, values)
    return np.asarray(getattr(np, name)(*arguments, **options))[None]


def _against_blocks(name: str, table: Native, values: Native, dtype: Any, **options: Any) -> Native:
    """Look values up in each block of a 1-D table, and stack the answers."""
    labels = range(1, values.ndim + 1)
    function = partial(_against_block, name, options)
    return blockwise(function, dtype, [0, *labels], (table, [0]), (values, labels), lengths={0: 1})


def searchsorted(x1: Native, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Native:
    """Return where values would go in a sorted array: the sum of where they would go in its blocks."""
    table = x1 if sorter is None else take(x1, sorter)
    return reductions.sum(_against_blocks("searchsorted", table, da.asarray(x2), "int64", side=side), axis=0)


def isin(x1: Any, x2: Any, /, *, invert: bool = False) -> Native:
    """Return whether each element of `x1` equals some element of `x2`."""
    found = reductions.any(
        _against_blocks("isin", reshape(da.asarray(x2), (-1,)), da.asarray(x1), bool), axis=0
    )
    return ~found if invert else found


def _tally(values: Any, counts: Any = 1) -> Any:
    """Return the distinct values and the sum of the counts of each, packed as one array."""
    distinct, inverse = on_numpy("unique_inverse", values)
    packed = np.zeros(len(distinct), [("value", values.dtype), ("count", "int64")])
    packed["value"] = distinct
    np.add.at(packed["count"], inverse, counts)
    return packed


def _merge_tallies(packed: Any) -> Any:
    return _tally(packed["value"], packed["count"])


def unique_counts(x: Native, /) -> UniqueCountsResult[Native]:
    """Return the distinct elements and their counts. Only those of the blocks need to fit in one chunk."""
    dtype = _tally(np.empty(0, x.dtype)).dtype
    tallies = per_block(_tally, reshape(x, (-1,)), dtype, {0: np.nan})
    merged = per_block(_merge_tallies, whole(tallies, [0], "finding distinct values"))
    return UniqueCountsResult(*[per_block(itemgetter(name), merged, dtype[name]) for name in dtype.names])


def unique_values(x: Native, /) -> Native:
    """Return the distinct elements."""
    return unique_counts(x).values


def unique_all(x: Native, /) -> UniqueAllResult[Native]:
    """Return the distinct elements, with first positions, inverse and counts."""
    flat = whole(reshape(x, (-1,)), [0], "unique_all() or unique_inverse()")
    held = per_block(partial(on_numpy, "unique_all"), flat, object)
    values, first, inverse, counts = (
        per_block(itemgetter(i), held, "int64" if i else x.dtype, {} if i == 2 else {0: np.nan})
        for i in range(4)
    )
    return UniqueAllResult(values, first, inverse if x.ndim == 1 else reshape(inverse, x.shape), counts)


def unique_inverse(x: Native, /) -> UniqueInverseResult[Native]:
    """Return the distinct elements and the indices that rebuild `x` from them."""
    values, _, inverse, _ = unique_all(x)
    return UniqueInverseResult(values, inverse)


def _add_counts(blocks: Any, axis: Any, keepdims: bool) -> Any:
    blocks = blocks if type(blocks) is list else [blocks]
    length = max(map(len, blocks))
    return sum(np.pad(block, (0, length - len(block))) for block in blocks)


def bincount(x: Native, weights: Native = None, minlength: int = 0) -> Native:
    dtype = "int64" if weights is None else "float64"
    operands = [(array, [0]) for array in (x, weights) if array is not None]
    counts = blockwise(partial(_count_block, minlength, dtype), dtype, [0], *operands, lengths={0: np.nan})
    options = {"keepdims": True, "concatenate": False, "output_size": np.nan, "meta": counts._meta}
    return da.reduction(counts, _add_counts, _add_counts, dtype=dtype, **options)


def _count_block(minlength: int, dtype: str, block: Any, weights: Any = None) -> Any:
    return np.bincount(block, weights, minlength).astype(dtype, copy=False)
