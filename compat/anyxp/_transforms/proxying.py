"""Functions written in `anyxp.numpy` get its arrays from a transform, and their callers get them back."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from anyxp_devices import NUMPY_CPU

from .._core.adoption import adopt
from .._core.array import Array
from .._core.moves import convert
from .._core.placement import context_of
from .._core.proxies import Proxy
from .._rules.dtypes import NUMPY
from .._runtime.trees import Tree, leaves_of

_MOST_WRAPPERS = 16


def speaks_numpy(function: Tree) -> bool:
    """Return whether a function's module, or its closure, has imported `anyxp.numpy`."""
    is_imported_by = Proxy.is_imported_by
    if is_imported_by is None:
        return False
    for layer in layers_of(function):
        variables = {"": layer}
        for cell in getattr(layer, "__closure__", None) or ():
            with contextlib.suppress(ValueError):  # an empty one
                variables[str(id(cell))] = cell.cell_contents
        if is_imported_by(variables) or is_imported_by(getattr(layer, "__globals__", {})):
            return True
    return False


def layers_of(function: Tree) -> Iterator[Tree]:
    """Yield a callable, and then each one that it leads to."""
    for _ in range(_MOST_WRAPPERS):
        yield function
        if (function := _inner(function)) is None:
            break


def _inner(function: Tree) -> Tree:
    """Return the function to which a wrapper, a method, a partial or a callable object leads."""
    for name in ("__wrapped__", "__func__", "func"):
        if callable(inner := getattr(function, name, None)):
            return inner
    call = type(function).__call__
    return call if hasattr(call, "__globals__") else None


def has_proxies(tree: Tree) -> bool:
    """Return whether a tree holds an array of `anyxp.numpy` that is no ndarray."""
    return Proxy.is_imported_by is not None and any(isinstance(leaf, Proxy) for leaf in leaves_of(tree))


def is_numpys(leaf: Tree) -> bool:
    """Return whether a leaf is an array or a scalar that `anyxp.numpy` may have given."""
    return isinstance(leaf, (Proxy, np.ndarray, np.generic, int, float, complex))


def proxied(leaf: Tree) -> Tree:
    """Return the proxy for an `Array`, and anything else as it is."""
    return Proxy.around(leaf) if type(leaf) is Array else leaf


def watched(argument: Tree) -> Tree:
    """Return an ndarray as a proxy, whose methods take traced values, and anything else as it is."""
    is_numeric = type(argument) is np.ndarray and argument.dtype in NUMPY.values()
    return proxied(adopt(argument)) if is_numeric else argument


def following(x: Array, model: Array) -> Array:
    """Return an array on the device of another, if it is NumPy's."""
    return convert(x, None, context_of(model.device), None) if x.device is NUMPY_CPU else x
