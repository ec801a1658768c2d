"""`top_k` by selection, which needs no sort of the whole row, for arrays whose values the host can read."""

from __future__ import annotations

from typing import Any

from .base import Kernel, Native


def top_places(ops: Any, select: Kernel, rows: Native, k: int, is_largest: bool) -> Any:
    """`select` gives the places of some `count` extreme elements in each row, with ties broken in any way."""
    if not 0 < k < rows.shape[-1] // 4 or 0 in rows.shape:
        return NotImplemented

    def ranked(places: Native) -> Native:
        order = ops.argsort(ops.take_along_axis(rows, places), descending=is_largest)
        return ops.take_along_axis(places, order)

    places = ranked(ops.sort(select(rows, k + 1, is_largest)))
    cut = ops.take_along_axis(rows, places[..., -2:])
    last, beyond = cut[..., :1], cut[..., 1:]
    if ops.any(cut != cut):
        return NotImplemented
    if not ops.any(last == beyond):
        return places[..., :k]
    is_tied, is_better = rows == last, ~(rows <= last) if is_largest else rows < last
    wanted = k - ops.count_nonzero(is_better, axis=-1, keepdims=True)
    is_taken = is_better | (is_tied & (ops.cumulative_sum(is_tied, axis=-1) <= wanted))
    return ranked(ops.nonzero(is_taken)[-1].reshape((*rows.shape[:-1], k)))
