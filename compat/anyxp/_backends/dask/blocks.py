"""The ways to apply a function to blocks, on which the other modules build.

Blocks are computed by anyxp's NumPy backend, which reads no setting, so each has NumPy's answer.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import format_bytes, parse_bytes

from ..base import Kernel, Native
from ..loading import ops_for

LIMIT_KEY, DEFAULT_LIMIT = "anyxp.max-chunk-size", "512 MiB"
_LEARN_SIZES = "Learn the sizes first: x = xp.asarray(x.native.compute_chunk_sizes())."


def as_arrays(blocks: Iterable[Any]) -> list[Any]:
    """Dask may hold a 0-d block as a scalar."""
    return [np.asarray(x) if isinstance(x, np.generic) else x for x in blocks]


def on_numpy(name: str, *args: Any, **options: Any) -> Any:
    """Call a function of the NumPy backend."""
    return getattr(ops_for("numpy"), name)(*as_arrays(args), **options)


def only_block(nested: Any) -> Any:
    """Dask gives a block inside one list for each of its axes that the result lacks."""
    return only_block(nested[0]) if type(nested) is list else nested


def broadcast_labels(*shapes: Sequence[Any]) -> list[list[int]]:
    """Check that shapes broadcast. Return the labels of each one's axes, and last those of the result."""
    ndim = len(np.broadcast_shapes(*[[1 if math.isnan(n) else n for n in shape] for shape in shapes]))
    return [list(range(ndim - count, ndim)) for count in (*map(len, shapes), ndim)]


def known_shape(x: Native, but: int | None = None) -> tuple[int, ...]:
    if any(math.isnan(length) for axis, length in enumerate(x.shape) if axis != but):
        raise ValueError(f"this needs the array's shape, which depends on its data. {_LEARN_SIZES}")
    return tuple(x.shape)


def chunks_for(shape: Sequence[int], dtype: Any) -> Any:
    return da.core.normalize_chunks(-1 if 0 in shape else "auto", tuple(shape), dtype=np.dtype(dtype))


def from_numpy(x: Any, place: Any = None) -> Native:
    """Dask takes a copy, so a later write cannot reach into a graph."""
    x = np.asarray(x, x.dtype.newbyteorder("="))
    return da.from_array(x, chunks_for(x.shape, x.dtype), name=False, meta=np.empty((0,) * x.ndim, x.dtype))


def starts(x: Native, axis: int) -> Native:
    """Return an array with the chunks of one axis of `x`, whose blocks hold only where they begin."""
    firsts = da.from_array(np.cumsum((0, *x.chunks[axis][:-1])), chunks=1)
    return firsts.map_blocks(np.asarray, chunks=(x.chunks[axis],), meta=firsts._meta)


def _of_equal_lengths(function: Kernel, groups: list[list[tuple[int, int]]], *blocks: Any) -> Any:
    for group in groups:
        if len({blocks[i].shape[axis] for i, axis in group}) > 1:
            raise ValueError(f"arrays whose shapes depend on their data do not line up. {_LEARN_SIZES}")
    return function(*blocks)


def blockwise(
    function: Kernel, dtype: Any, labels: Iterable[Any], *operands: tuple[Any, Any], lengths: Any = None
) -> Native:
    """Like Dask's, for pairs of an operand and its axes' labels. `lengths` gives new block lengths by label.

    Where lengths are unknown, Dask pairs blocks blindly, and a block of length one would broadcast.
    """
    numbers: dict[Any, int] = defaultdict(lambda: len(numbers))  # Dask sorts labels
    labels, arrays = tuple(numbers[label] for label in labels), [x for x, _ in operands]
    operands = tuple(
        (x, None if own is None else tuple(numbers[label] for label in own)) for x, own in operands
    )
    uses = defaultdict(list)
    for i, (x, own) in enumerate(operands):
        for axis, label in enumerate(own or ()):
            if x.shape[axis] != 1:
                uses[label].append((i, axis))
    chunks, groups = {}, []
    for label, group in uses.items():
        all_chunks = [arrays[i].chunks[axis] for i, axis in group]
        unknown = [math.isnan(sum(own)) for own in all_chunks]
        if not any(unknown):
            chunks[label] = da.core.common_blockdim(set(all_chunks))
        elif all(unknown) and len(set(map(len, all_chunks))) == 1:
            chunks[label] = all_chunks[0]
            groups += [group] * (len(group) > 1 and len(all_chunks[0]) > 1)
            continue
        else:
            chunks[label] = (sum(all_chunks[unknown.index(False)]) if False in unknown else np.nan,)
        for i, axis in group:
            x = arrays[i]
            arrays[i] = (
                whole(x, [axis], "pairing them") if any(unknown) else rechunked(x, {axis: chunks[label]})
            )
    for i, (x, own) in enumerate(operands):  # a broadcast axis may have empty blocks besides its one element
        if own:
            arrays[i] = rechunked(arrays[i], {axis: (1,) for axis in range(x.ndim) if x.shape[axis] == 1})
    return da.blockwise(
        partial(_of_equal_lengths, function, groups) if groups else function,
        labels,
        *[part for x, (_, own) in zip(arrays, operands, strict=True) for part in (x, own)],
        align_arrays=False,
        adjust_chunks=chunks | {numbers[label]: length for label, length in (lengths or {}).items()},
        meta=np.empty((0,) * len(labels), dtype),
        token=function.args[0] if getattr(function, "func", None) is on_numpy else None,  # type: ignore[attr-defined]
    )


def rechunked(x: Native, chunks: dict[int, Any]) -> Native:
    if all(x.chunks[axis] == wanted for axis, wanted in chunks.items()):
        return x
    if x.size == 0:  # Dask leaves these as they are
        return da.zeros(x.shape, dtype=x.dtype, chunks=[chunks.get(i, own) for i, own in enumerate(x.chunks)])
    return x.rechunk(chunks)


def elementwise(function: Kernel, dtype: Any, *operands: Any) -> Native:
    """Apply a function to arrays that broadcast, and to Python scalars."""
    *labels, result = broadcast_labels(*[getattr(x, "shape", ()) for x in operands])
    pairs = [(x, own if isinstance(x, da.Array) else None) for x, own in zip(operands, labels, strict=True)]
    return blockwise(function, dtype, result, *pairs)


def per_block(function: Kernel, x: Native, dtype: Any = None, lengths: Any = None) -> Native:
    """Apply a function that keeps the number of axes."""
    axes = tuple(range(x.ndim))
    return blockwise(function, x.dtype if dtype is None else dtype, axes, (x, axes), lengths=lengths)


def limit() -> int:
    return int(parse_bytes(dask.config.get(LIMIT_KEY, DEFAULT_LIMIT)))


def check_size(nbytes: float, most: int, purpose: str) -> None:
    if nbytes > most:
        raise ValueError(
            f"{purpose} needs {format_bytes(nbytes)} in one chunk, and the limit is {format_bytes(most)}. "
            f'Work on smaller parts, or raise it: dask.config.set({{"{LIMIT_KEY}": "4 GiB"}}).'
        )


def unchanged(block: Any, axis: Any, keepdims: bool) -> Any:
    """The first step of a reduction that has nothing to do in it."""
    return block


def _within(block: Any, axis: Any, keepdims: bool, most: int, purpose: str) -> Any:
    check_size(block.nbytes, most, purpose)
    return block


def whole(x: Native, axes: Iterable[int], purpose: str) -> Native:
    """Return `x` with each of these axes in one chunk, unless that chunk would be past the limit."""
    axes = [axis % x.ndim for axis in axes]
    for axis in axes:
        if math.isnan(x.shape[axis]) and x.numblocks[axis] > 1:  # joined by twos, and checked on the way
            check = partial(_within, most=limit(), purpose=purpose)
            options = {"keepdims": True, "split_every": 2, "output_size": np.nan, "meta": x._meta}
            x = da.reduction(x, unchanged, check, axis, dtype=x.dtype, **options)
    split = {axis: (x.shape[axis],) for axis in axes if x.numblocks[axis] > 1}
    if not split or x.size == 0:
        return rechunked(x, split)
    if math.isnan(x.size):
        check_size(x.itemsize * np.nanprod([x.shape[axis] for axis in axes]), limit(), purpose)
        return x.rechunk(split)
    check_size(x.itemsize * math.prod(x.shape[axis] for axis in axes), limit(), purpose)
    return x.rechunk([-1 if axis in axes else "auto" for axis in range(x.ndim)])


def solid(x: Native, axis: int, purpose: str) -> Native:
    """Return `x` with no empty block along an axis, on which several of Dask's algorithms go wrong."""
    if math.isnan(x.shape[axis]):
        return whole(x, [axis], purpose)
    return rechunked(x, {axis: tuple(filter(None, x.chunks[axis])) or (0,)})


def over_cores(name: str, *operands: tuple[Native, int], **options: Any) -> Any:
    """Apply a NumPy function of the last axes of arrays, given how many, and broadcast over the others."""
    function = partial(on_numpy, name, **options)
    arrays = [whole(x, range(-count, 0), f"{name}()") for x, count in operands]
    cores = [known_shape(x)[x.ndim - count :] for x, count in operands]
    # An empty stack shows the shapes and dtypes of the results, and raises for bad arguments.
    probed = function(*[np.empty((0, *core), x.dtype) for x, core in zip(arrays, cores, strict=True)])
    results = probed if isinstance(probed, tuple) else (probed,)
    given = max(x.itemsize * math.prod(core) for x, core in zip(arrays, cores, strict=True))
    for result in results:
        check_size(result.itemsize * math.prod(result.shape[1:]), max(limit(), 2 * given), f"{name}()")

    *stacks, loop = broadcast_labels(*[x.shape[: x.ndim - count] for x, count in operands])
    pairs = [(x, [*stacks[i], *[(i, j) for j in range(len(cores[i]))]]) for i, x in enumerate(arrays)]
    held = blockwise(partial(_call_on_cores, function), object, loop, *pairs)
    parts = [
        da.blockwise(
            itemgetter(i),
            (*loop, *(new := range(len(loop), len(loop) + result.ndim - 1))),
            held,
            loop,
            new_axes=dict(zip(new, result.shape[1:], strict=True)),
            meta=np.empty((0,) * (len(loop) + len(new)), result.dtype),
        )
        for i, result in enumerate(results)
    ]
    if not isinstance(probed, tuple):
        return parts[0]
    return tuple(parts) if type(probed) is tuple else type(probed)(*parts)


def _call_on_cores(function: Kernel, *nested: Any) -> list[Any]:
    results = function(*map(only_block, nested))
    return list(results) if isinstance(results, tuple) else [results]
