"""Nested lists, tuples and dicts: anyxp's own walk over them, and `Array` as a node in the libraries'."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from anyxp_devices import backend_of_type

from ._array import Array, new
from ._backends.base import Ops
from ._context import context_for, context_of


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Wrap, unwrap or move every leaf. Containers keep their types, and those with no change stay as is."""
    return _mapped(function, tree)[0]


def _mapped(function: Callable[[Any], Any], tree: Any) -> tuple[Any, bool]:
    """Also return whether anything changed: a compiler cannot ask whether two containers are the same."""
    if isinstance(tree, dict):
        keys = list(tree)
    elif isinstance(tree, (list, tuple)):
        keys = list(range(len(tree)))
    else:
        leaf = function(tree)
        return leaf, type(leaf) is not type(tree) or (type(leaf) is Array and leaf is not tree)
    pairs = [_mapped(function, tree[key]) for key in keys]
    if not any(changed for _, changed in pairs):
        return tree, False
    items = [item for item, _ in pairs]
    if isinstance(tree, tuple):
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items), True
    if type(tree) is list:
        return items, True
    result = {} if type(tree) is dict else copy.copy(tree)
    for key, item in zip(keys, items, strict=True):
        result[key] = item
    return result, True


def _unwrap(x: Array) -> tuple[list[Any], str]:
    return [x.native], str(x._ctx.device)


def _rewrap(leaves: Any, device: str) -> Array:
    """A transform may have moved the leaf, or put a placeholder where it was."""
    (leaf,) = leaves
    ctx, backend = context_for(device), backend_of_type(type(leaf))
    if backend is not None:
        # What a lazy library traces has no place of its own.
        if backend.name != ctx.device.backend or not ctx.is_lazy or ctx.library.has_values(leaf):
            ctx = context_of(backend.device_of(leaf))
        leaf = ctx.library.adopt(leaf)
    out = new(Array)
    out._native, out._ctx = leaf, ctx
    return out


def register_array(library: Ops) -> None:
    """Let a library's transforms, such as `vmap` and `grad`, take and return `Array`s."""
    library.register_wrapper(Array, _unwrap, _rewrap)
