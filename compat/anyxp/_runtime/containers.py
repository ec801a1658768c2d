"""Arrays in nested lists, tuples and dicts: wrapping, unwrapping and moving all of them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from anyxp_devices import (
    Call,
    DeviceSpec,
    backend_of_type,
    get_device,
    get_device_from_array,
    using_device,
    within,
)

from .._core.adoption import adopt
from .._core.array import Array
from .._core.moves import convert
from .._core.operands import as_array
from .._core.placement import context_for
from .._core.proxies import Proxy, unproxied

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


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


def to_native(tree: Any, /) -> Any:
    """Unwrap every `Array` in nested lists, tuples and dicts, without a copy.

    >>> type(xp.to_native({"x": xp.ones(2)})["x"])
    <class 'numpy.ndarray'>
    """
    return map_leaves(lambda leaf: unproxied(leaf).native if isinstance(leaf, (Array, Proxy)) else leaf, tree)


def presented(tree: Any) -> Any:
    """Return a tree with each `Array` as `anyxp.numpy` gives it."""
    return map_leaves(lambda leaf: Proxy.present(leaf) if type(leaf) is Array else leaf, tree)


def send(tree: Any, device: DeviceSpec, /) -> Any:
    """Move every array in nested lists, tuples and dicts to a device, as an `Array`.

    Other leaves pass through, and an array that appears twice is sent once.

    >>> batch = xp.send({"x": xp.ones(2), "name": "first"}, "sim:0")
    >>> str(batch["x"].device), batch["name"]
    ('sim:0', 'first')
    """
    target = context_for(get_device(device))
    sent: dict[int, Array] = {}

    def move(leaf: Any) -> Any:
        array = leaf if type(leaf) is Array else adopt(leaf)
        if array is None:
            return leaf
        key = id(array._native)  # the tree keeps it alive
        if key not in sent:
            sent[key] = convert(array, None, target, None)
        return sent[key]

    return map_leaves(move, tree)


class Agnostic(Protocol[P, R]):
    """A function that has its own signature, and also takes native arrays for `Array`s."""

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


def device_agnostic(function: Callable[P, R], /) -> Agnostic[P, R]:
    """Make a function written for `Array`s take and return whatever its caller uses.

    Native arrays among the arguments are wrapped, and their device is the default during the call.
    Results are unwrapped if the caller passed a native array. A generator or a coroutine stays one.

    >>> import numpy
    >>> double = xp.device_agnostic(lambda x: xp.concat([x, x]))
    >>> double(numpy.array([1, 2]))
    array([1, 2, 1, 2])
    """
    return within(function, _prepared)


def _wrapped(leaf: Any) -> Any:
    return unproxied(leaf) if type(leaf) is Array or backend_of_type(type(leaf)) is None else as_array(leaf)


def _prepared(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    arrays: list[Array] = []
    natives: list[Any] = []

    def enter(leaf: Any) -> Any:
        if type(array := _wrapped(leaf)) is Array:
            arrays.append(array)
            if type(leaf) is not Array:
                natives.append(leaf)
        return array

    args, kwargs = map_leaves(enter, (args, kwargs))
    block = using_device(get_device_from_array(arrays)) if arrays else None
    if not natives:
        return Call(block, args, kwargs)
    if any(isinstance(leaf, Proxy) for leaf in natives):
        return Call(block, args, kwargs, presented, lambda sent: map_leaves(_wrapped, sent))
    return Call(block, args, kwargs, to_native, lambda sent: map_leaves(_wrapped, sent))
