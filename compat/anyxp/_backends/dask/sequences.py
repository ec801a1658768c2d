"""Composites whose steps follow one another. Written in Dask's slices, their graphs would grow too fast."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..base import Kernel, Native
from .blocks import blockwise, only_block, per_block, solid, whole

_ASSOCIATIVE = """bitwise_and bitwise_or bitwise_xor fmax fmin gcd hypot logaddexp logaddexp2 logical_and
logical_or logical_xor maximum minimum""".split()


def _accumulated(ufunc: Any, block: Any) -> Any:
    return ufunc.accumulate(block, 0, block.dtype.type)


def _continued(ufunc: Any, block: Any, ends: Any, block_id: Any = None) -> Any:
    return ufunc(ends[block_id[0] - 1], block) if block_id[0] else block


def _last(block: Any) -> Any:
    return block[-1:]


def _scan(rows: Native, name: str, function: Kernel) -> Any:
    """Each block is folded by itself, and then takes in the fold of the ends of those before it."""
    if not rows.size > 0 or name not in (*_ASSOCIATIVE, "lcm"):
        return NotImplemented
    ufunc = getattr(np, name)
    accumulate = partial(_accumulated, ufunc)
    if name == "lcm":  # once it has overflowed, the order matters
        return per_block(accumulate, whole(rows, [0], "lcm.accumulate()"))
    parts = per_block(accumulate, solid(rows, 0, f"{name}.accumulate()"))
    ends = per_block(accumulate, per_block(_last, parts, lengths={0: 1}).rechunk({0: -1}))
    return da.map_blocks(partial(_continued, ufunc), parts, ends, chunks=parts.chunks, meta=parts._meta)


def _divided(u: Any, nested: Any) -> Any:
    """Return the quotient and then the whole remainder, as one vector."""
    v = only_block(nested)
    rest, quotient = u.copy(), np.zeros(len(u) - len(v) + 1, u.dtype)
    for k in range(len(quotient)):
        quotient[k] = rest[k] * (1 / v[0])
        rest[k : k + len(v)] -= quotient[k] * v
    return np.concatenate([quotient, rest])


def _long_division(u: Native, v: Native) -> Any:
    if not (count := u.shape[0] - v.shape[0] + 1) > 0:
        return NotImplemented
    u, v = (whole(x, [0], "polydiv()") for x in (u, v))
    both = blockwise(_divided, u.dtype, "u", (u, "u"), (v, "v"), lengths={"u": count + u.shape[0]})
    return both[:count], both[count:]


SUBSTITUTES: dict[str, Kernel] = {"long_division": _long_division, "scan": _scan}
