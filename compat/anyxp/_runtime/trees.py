"""Nested lists, tuples and dicts as flat lists of leaves."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

Tree: TypeAlias = Any
"""A leaf, or lists, tuples and dicts of trees: whatever a user's function takes or returns."""
CONTAINERS = (tuple, list, dict)


def leaves_of(tree: Tree, found: list[Tree] | None = None) -> list[Tree]:
    """Return all that is not a container, in order."""
    found = [] if found is None else found
    if not isinstance(tree, CONTAINERS):
        found.append(tree)
        return found
    for part in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(part, CONTAINERS):
            leaves_of(part, found)
        else:
            found.append(part)
    return found


def rebuilt(tree: Tree, leaves: Iterator[Tree]) -> Tree:
    """Return new containers of the same types as a tree's, which hold these leaves."""
    if not isinstance(tree, CONTAINERS):
        return next(leaves)
    if isinstance(tree, dict):
        result = {} if type(tree) is dict else copy.copy(tree)
        for key, part in tree.items():
            result[key] = rebuilt(part, leaves)
        return result
    parts = [rebuilt(part, leaves) if isinstance(part, CONTAINERS) else next(leaves) for part in tree]
    return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)


def mapped(function: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """Return new containers that hold what a function gives for each leaf."""
    if type(tree) is tuple or type(tree) is list:
        return type(tree)([mapped(function, x) if isinstance(x, CONTAINERS) else function(x) for x in tree])
    return rebuilt(tree, map(function, leaves_of(tree))) if isinstance(tree, CONTAINERS) else function(tree)


def matched(model: Tree, tree: Tree, what: str) -> list[Tree]:
    """Return the parts of `tree` at the places of a model's leaves. None may stand for a whole branch."""
    if not isinstance(model, CONTAINERS):
        return [tree]
    if tree is None:
        return [None] * len(leaves_of(model))
    is_dict = isinstance(model, dict)
    keys = list(model) if is_dict else range(len(model))
    is_alike = isinstance(tree, dict if is_dict else (list, tuple)) and len(tree) == len(keys)
    if not is_alike or (is_dict and set(tree) != set(keys)):
        wanted = f"the keys {keys}" if is_dict else f"{len(keys)} items"
        raise ValueError(
            f"{what} has another structure than it must: a {type(model).__name__} with {wanted}."
        )
    return [leaf for key in keys for leaf in matched(model[key], tree[key], what)]
