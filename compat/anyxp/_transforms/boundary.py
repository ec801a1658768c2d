"""The wrapping of a transform's arguments, which its results get too."""

from __future__ import annotations

from typing import cast

import numpy as np

from anyxp_devices import backend_of_type

from .. import _standard as xp
from .._core.adoption import adopt
from .._core.array import PLAIN, SCALAR, Array, new
from .._core.interpreters import Tracer, is_recording
from .._core.operands import as_array
from .._core.placement import context_for
from .._core.proxies import Proxy, unproxied
from .._rules.declaring import Handle
from .._runtime.trees import Tree, leaves_of
from .functionalize import ARGUMENT
from .proxying import has_proxies, is_numpys, proxied, speaks_numpy, watched


def is_native(leaf: Tree) -> bool:
    """Return whether a leaf is a library's own array."""
    return type(leaf) is not Array and backend_of_type(type(leaf)) is not None


def is_array(leaf: Tree) -> bool:
    """Return whether a leaf is an array in any wrapping."""
    return isinstance(leaf, (Array, Proxy)) or is_native(leaf)


class Boundary:
    """One call of a transformed function."""

    name: str
    function: Tree
    args: Tree
    sources: list[tuple[Array, Tree]]
    """Each input, and the leaf of the arguments that it came from."""
    has_natives = presents = False
    """The second is whether the caller gets the arrays and scalars of `anyxp.numpy`."""
    _speaks_numpy: bool | None = None

    def floating(self, leaf: Tree, number: int) -> Array:
        """Return a leaf of the argument with this number, which is to be differentiated."""
        x = leaf if type(leaf) is Array else adopt(leaf)
        if x is None and isinstance(leaf, (float, complex, np.inexact)):
            arrays = [as_array(one) for one in leaves_of(self.args) if is_array(one)]
            x = xp.full((), leaf, getattr(leaf, "dtype", None), device=arrays[0].device if arrays else None)
            x._link = SCALAR
        if x is None or x._ctx.dtypes[x._native.dtype].kind not in "fc":
            found = f"the {type(leaf).__name__} {leaf!r}" if x is None else f"an array of {x.dtype}"
            raise TypeError(
                f"{self.name}() needs floating values in argument {number}, but it holds {found}. "
                "Cast it, as in 3.0 or x.astype(float), or leave it out of argnums."
            )
        return x

    def entered(self, tracer: Tracer, x: Array, leaf: Tree) -> Tree:
        """Return what the function gets for the tracer of an input."""
        tracer.created_in, out = ARGUMENT, new(Array)
        out._native, out._ctx = cast(Handle, tracer), x._ctx.traced
        out._link = SCALAR if x._link is SCALAR or tracer.ndim < x._native.ndim else PLAIN
        self.sources.append((x, leaf))
        if type(leaf) is Array:
            return out
        self.has_natives |= is_array(leaf)
        if Proxy.is_imported_by is None or not is_numpys(leaf):
            return out
        if self._speaks_numpy is None:
            self._speaks_numpy = has_proxies(self.args) or speaks_numpy(self.function)
        self.presents |= self._speaks_numpy
        return proxied(out) if self._speaks_numpy else out

    def called(self, given: list[Tree], kwargs: dict[str, Tree]) -> Tree:
        """Call the function."""
        if self.presents:
            given, kwargs = [*map(watched, given)], {key: watched(x) for key, x in kwargs.items()}
        result = self.function(*given, **kwargs)
        if not self.presents and type(result) is not Array and has_proxies(result):
            self.presents = any(is_numpys(leaf) for _, leaf in self.sources)
        return result

    def returned(self, leaf: Tree) -> Array:
        """Return a leaf of the function's result as an `Array`."""
        if type(leaf := unproxied(leaf)) is Array:
            return leaf
        if is_native(leaf):
            return as_array(leaf)
        if not isinstance(leaf, (int, float, complex, np.number, np.bool)):
            raise TypeError(
                f"{self.name}() needs arrays from the function, but got {leaf!r}. Return its value."
            )
        ctx = self.sources[0][0]._ctx if self.sources else context_for(None)
        return xp.full((), leaf, device=ctx.device)

    def with_aux(self, result: Tree) -> tuple[Tree, Tree]:
        """Return the two parts of the result of a function that `has_aux`."""
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            raise TypeError(f"{self.name}() has has_aux=True, so the function must return (result, aux).")
        return result[0], result[1]

    def handed_back(self, x: Array, like: Tree = None) -> Tree:
        """Return a result in the wrapping of a leaf of the arguments, or of them all."""
        if self.presents and (like is None or is_numpys(like)):
            return Proxy.present(x)
        unwraps = self.has_natives if like is None else is_native(like)
        # What an outer transform follows cannot leave its wrapper.
        return x.native if unwraps and not x._ctx.is_traced and not is_recording() else x
