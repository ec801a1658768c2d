"""`Array` as a node in the libraries' own nested containers, so that their transforms take it."""

from __future__ import annotations

from typing import Any

from anyxp_devices import backend_of_type, get_device

from .._core.array import SCALAR, Array, new
from .._core.placement import context_of, on_first_use


def _unwrap(x: Array) -> tuple[list[Any], str]:
    return [x.native], str(x._ctx.device)


def rewrap(leaves: Any, device: str) -> Array:
    """A transform may have moved the leaf, or put a placeholder where it was."""
    (leaf,) = leaves
    ctx, backend = context_of(get_device(device)), backend_of_type(type(leaf))
    if backend is not None:
        # What a lazy library traces has no place of its own.
        if backend.name != ctx.device.backend or not ctx.is_lazy or ctx.ops.has_values(leaf):
            ctx = context_of(backend.device_of(leaf))
        leaf = ctx.ops.adopt(leaf)
    out = new(Array)
    out._native, out._ctx, out._link = leaf, ctx, SCALAR
    return out


def register() -> None:
    """Let each library's transforms, such as `vmap`, take and return `Array`s from its first use."""
    on_first_use.append(lambda backend: backend.register_wrapper(Array, _unwrap, rewrap))
