"""The arguments as a recorded function gets them, and carrying its changes back to the caller's."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ...._core.array import Array, same_kind, with_buffer, wrap
from ...._core.emulated import current
from ...._core.writes import setitem
from ...._rules.declaring import Handle
from ...._runtime.trees import CONTAINERS, Tree, leaves_of, rebuilt


def stand_in(x: Array) -> Array:
    """Return a plain array for an argument that is an emulated view. Writes are carried back at the end."""
    ctx, native = x._ctx, current(with_buffer(x))
    other = ctx.ops.getitem(native, (...,)) if ctx.has_views else ctx.ops.copy(native)
    return wrap(other, ctx, same_kind(x))


def write_back(x: Array, native: Handle) -> None:
    """Give an argument the values that a write has left in another native array."""
    if x._link:
        setitem(x, ..., wrap(native, x._ctx))
    else:
        x._native = native


def with_leaves(tree: Tree, leaves: Iterator[Tree]) -> Tree:
    """Like `rebuilt`, but it keeps a container whose leaves stay, so the function gets the caller's own."""
    if not isinstance(tree, CONTAINERS):
        return next(leaves)
    old = list(tree.values() if isinstance(tree, dict) else tree)
    new = [with_leaves(part, leaves) for part in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return tree
    hollow = rebuilt(tree, itertools.repeat(None))
    if isinstance(tree, tuple):
        return type(tree)(*new) if hasattr(tree, "_fields") else type(tree)(new)
    for key, part in zip(tree if isinstance(tree, dict) else range(len(new)), new, strict=True):
        hollow[key] = part
    return hollow


def with_originals(result: Tree, originals: dict[int, Tree]) -> Tree:
    """Return a result with the caller's own objects in the place of their stand-ins."""
    if id(result) in originals:
        return originals[id(result)]
    return with_leaves(result, iter([originals.get(id(x), x) for x in leaves_of(result)]))


def containers_in(tree: Tree) -> list[Tree]:
    """Return all the lists and dicts in a tree."""
    if not isinstance(tree, CONTAINERS):
        return []
    return [
        *([] if isinstance(tree, tuple) else [tree]),
        *[x for part in items_of(tree) for x in containers_in(part)],
    ]


def items_of(container: Tree) -> list[Tree]:
    """Return what a container holds, a dict's keys too."""
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def copy_back(copies: list[tuple[Tree, Tree, list[Tree]]], originals: dict[int, Tree]) -> bool:
    """Make in the caller's lists and dicts the changes to their copies. Return whether there were any."""
    originals = originals | {id(copy): original for original, copy, _ in copies}
    changed = [entry for entry in copies if [*map(id, items_of(entry[1]))] != [*map(id, entry[2])]]
    for original, copy, _ in changed:
        if original is copy:
            continue
        original.clear()
        if isinstance(copy, dict):
            original.update({key: originals.get(id(x), x) for key, x in copy.items()})
        else:
            original.extend([originals.get(id(x), x) for x in copy])
    return bool(changed)
