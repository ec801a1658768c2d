"""Nested lists, tuples and dicts."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to every leaf. Containers keep their types, and those with no change stay as is."""
    if isinstance(tree, dict):
        keys = list(tree)
    elif isinstance(tree, list | tuple):
        keys = list(range(len(tree)))
    else:
        return function(tree)
    items = [map_leaves(function, tree[key]) for key in keys]
    if all(item is tree[key] for key, item in zip(keys, items, strict=True)):
        return tree
    if isinstance(tree, tuple):
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    if type(tree) is list:
        return items
    result = {} if type(tree) is dict else copy.copy(tree)
    for key, item in zip(keys, items, strict=True):
        result[key] = item
    return result
