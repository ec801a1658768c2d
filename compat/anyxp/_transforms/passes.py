"""Passes over a record. Each takes a list of operations and gives a quicker one with the same effects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from operator import mod
from typing import Any

import numpy as np

from .._backends.engines import Engine, Operation, Value, called, filled, frozen
from .._rules.declaring import Primitive

CONTRACTION = Primitive("contraction")
_ALWAYS_VIEWS = frozenset(
    "broadcast_to expand_dims getitem matrix_transpose moveaxis permute_dims squeeze window".split()
)
_UNREPEATABLE = ("empty", "empty_like", "from_numpy")
_SMALL = 4096
"""Elements of an array that is worth keeping, where it could be computed again."""
_NEAR = 32
"""Operations, within which a larger one is kept."""


def written_memory(operations: list[Operation]) -> set[Value | None]:
    """Return the memory that some operation writes to."""
    return {operation.operands[0].memory for operation in operations if operation.writes}


def is_view(operation: Operation) -> bool:
    """Return whether a result surely follows every later write to its operand."""
    if operation.row.name not in _ALWAYS_VIEWS or not operation.ctx.has_views or len(operation.operands) > 1:
        return False
    if operation.row.name == "getitem" and operation.ctx.copies_reversed:
        key = operation.args[1]
        if any(
            type(part) is slice and (part.step or 1) < 0 for part in (key if type(key) is tuple else [key])
        ):
            return False
    return bool(operation.results[0].shape)


def drop_dead_code(operations: list[Operation], results: Collection[Value]) -> list[Operation]:
    """Drop what neither writes, nor may raise, nor leads to a result."""
    needed, kept = set(results), []
    for operation in reversed(operations):
        if operation.writes or not needed.isdisjoint(operation.results) or operation.may_raise:
            needed.update(operation.operands)
            kept.append(operation)
    return kept[::-1]


def drop_self_assignments(operations: list[Operation]) -> list[Operation]:
    """Drop the last step of `x[key] += y`, which assigns a view to itself."""
    views: dict[Value, Operation] = {}
    kept = []
    for operation in operations:
        if operation.row.name == "getitem" and is_view(operation):
            views[operation.results[0]] = operation
        elif operation.writes and operation.row.name == "setitem" and type(operation.args[2]) is Value:
            view = views.get(operation.args[2])
            if view is not None and view.args[0] is operation.args[0] and view.args[1] == operation.args[1]:
                continue
        kept.append(operation)
    return kept


def expand(operations: list[Operation], engine_of: Callable[[Any], Engine]) -> list[Operation]:
    """Put in each operation's place those that its engine would rather have."""
    return [part for one in operations for part in engine_of(one.ctx).expanded(one) or (one,)]


def merge_repeats(operations: list[Operation], results: Collection[Value]) -> list[Operation]:
    """Do once what is done again to the same values. What is written to or returned stays apart."""
    guarded = written_memory(operations) | {value.memory for value in results}
    returned = set(results)
    versions: dict[Value | None, int] = {}
    seen: dict[Any, tuple[Value, int]] = {}
    same: dict[Value, Value] = {}
    kept = []
    for place, operation in enumerate(operations):
        if same and not same.keys().isdisjoint(operation.operands):
            _replace(operation, same)
        if operation.writes:
            versions[operation.operands[0].memory] = place
        elif not operation.is_several and operation.row.name not in _UNREPEATABLE:
            (result,), follows = operation.results, is_view(operation)
            if result not in returned and (follows or result.memory not in guarded):
                states = () if follows else [versions.get(x.memory) for x in operation.operands]
                arguments = frozen([*operation.args]), frozen([*operation.options.items()])
                key = operation.kernel, *arguments, *states, () if follows else operation.errors
                first, then = seen.get(key, (None, 0))
                if first is not None and (follows or place - then < _NEAR or result.size < _SMALL):
                    same[result] = first
                    continue
                seen[key] = result, place
        kept.append(operation)
    return kept


def forward_elements(operations: list[Operation], results: Collection[Value]) -> list[Operation]:
    """Do not read back the element that was just written, nor write one that is overwritten unread."""
    guarded = written_memory(operations) | {value.memory for value in results}
    stores: dict[Value | None, tuple[Operation, Any]] = {}  # the last write to each memory, if of one element
    unread: set[Value | None] = set()
    dropped: set[Operation] = set()
    same: dict[Value, Value] = {}
    for operation in operations:
        if same and not same.keys().isdisjoint(operation.operands):
            _replace(operation, same)
        if (place := _element(operation)) is not None:
            x = operation.args[0]
            last, there = stores.get(x.memory, (operation, None))
            is_ours = there is not None and last.args[0] is x
            if operation.writes and _is_fixed_scalar(operation.args[2], x, guarded):
                if is_ours and there == place and x.memory in unread:
                    dropped.add(last)
                stores[x.memory] = operation, place
                unread.add(x.memory)
                continue
            if is_ours and not operation.writes and _is_fixed_scalar(operation.results[0], x, guarded):
                if there == place:
                    same[operation.results[0]] = last.args[2]
                    dropped.add(operation)
                continue
        if stores:
            unread -= unread if operation.may_raise else {x.memory for x in operation.operands}
            if operation.writes or operation.row.name == "while_loop":
                stores.clear()
    return [operation for operation in operations if operation not in dropped] if dropped else operations


def _element(operation: Operation) -> list[int] | None:
    """Return the place of the one element that an operation reads or writes, if that is fixed."""
    if operation.row.name not in ("getitem", "setitem") or not operation.ctx.has_views:
        return None
    x, key = operation.args[:2]
    parts = key if type(key) is tuple else (key,)
    if len(parts) != len(x.shape) or not parts or {*map(type, parts)} != {int}:
        return None
    return [*map(mod, parts, x.shape)]


def _is_fixed_scalar(value: Any, x: Value, guarded: set[Value | None]) -> bool:
    is_own = type(value) is Value and value.memory is value and value not in guarded
    return is_own and not value.shape and value.dtype == x.dtype


def _replace(operation: Operation, same: dict[Value, Value]) -> None:
    """A view of a value that is replaced is now one of its replacement."""

    def value_of(x: Value) -> Value:
        return same.get(x, x)

    for result in operation.results:
        if result.root is not result and result.root in same:
            result._root = same[result.root].root
    operation.args = [filled(x, value_of) for x in operation.args]
    operation.operands = [same.get(x, x) for x in operation.operands]
    if operation.options:
        operation.options = {name: filled(x, value_of) for name, x in operation.options.items()}


def fold_constants(operations: list[Operation], results: Collection[Value]) -> list[Operation]:
    """Compute now each small array that depends on no input, and that nobody writes to or receives."""
    guarded = written_memory(operations) | {value.memory for value in results}
    kept = []
    for operation in operations:
        if all(x.constant is not None for x in operation.operands) and len(operation.results) == 1:
            (result,) = operation.results
            is_plain = not (operation.is_several or operation.may_raise)
            if is_plain and result.memory not in guarded and result.size <= _SMALL:
                with np.errstate(all="ignore"):  # the recording has given any warning
                    result.constant = operation.ctx.box(called(operation, lambda x: x.constant))
                continue
        kept.append(operation)
    return kept


def contract_products(
    operations: list[Operation], results: Collection[Value], engine_of: Callable[[Any], Engine]
) -> list[Operation]:
    """Do `sum(a * b, axis)` as one operation, if an engine can and nothing else needs the product."""
    pairs: list[tuple[Operation, Operation]] = []
    products: dict[Value, Operation] = {}  # since the last write
    for operation in operations:
        if operation.writes or operation.row.name == "while_loop":
            products.clear()
        elif operation.row.name == "multiply" and len(operation.operands) == 2:
            products[operation.results[0]] = operation
        elif operation.row.name == "sum" and operation.operands[0] in products:
            pairs.append((products[operation.operands[0]], operation))
    if not pairs:
        return operations
    uses = Counter([*results, *[x for operation in operations for x in operation.operands]])
    dropped: set[Operation] = set()
    for product, total in pairs:
        is_alone = uses[product.results[0]] == 1 and product.errors == total.errors
        if is_alone and (kernel := engine_of(total.ctx).contraction(product, total)):
            total.row, total.kernel, total.options = CONTRACTION, kernel, {}
            total.args, total.operands = product.args, product.operands
            dropped.add(product)
    return [operation for operation in operations if operation not in dropped]
