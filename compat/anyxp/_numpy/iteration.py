"""Going through an array element by element."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .axes import ALL, flat
from .operands import as_arrays, as_indices, as_values, known
from .shapes import resize


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Iterate over the index and the value of every element."""
    x = known(arr)
    return ((place, x[place]) for place in np.ndindex(x.shape))


class Flat:
    """`x.flat`: the elements in the order of rows, to iterate over, index or assign to."""

    def __init__(self, base: Array) -> None:
        self.base, self.index = known(base), 0

    def __len__(self) -> int:
        return math.prod(self.base.shape)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element on each axis."""
        return self._unravelled(self.index)

    def _unravelled(self, place: Any) -> tuple[Any, ...]:
        """The first index shows any place that is out of bounds."""
        key = []
        for length in self.base.shape[:0:-1]:
            key.append(place % (length or 1))
            place = place // (length or 1)
        return (place, *key[::-1])

    def _located(self, key: Any) -> tuple[Array, tuple[Any, ...]]:
        x = self.base if self.base.ndim else self.base[None, ...]
        if type(key) is tuple:
            if len(key) > 1:
                raise IndexError("x.flat has one axis, so it takes one index.")
            key = key[0] if key else ...
        if key is ... or type(key) is slice:
            key = xp.arange(*(ALL if key is ... else key).indices(len(self)), device=x.device)
        elif type(key) is not int:
            key = known(
                xp.asarray(key, device=x.device) if type(key) is np.ndarray else as_arrays("flat", x, key)[1]
            )
            if key.dtype.kind == "b" and key.shape != (len(self),):
                raise IndexError(f"x.flat needs a mask of shape {(len(self),)}, not {key.shape}.")
            key = xp.where(key)[0] if key.dtype.kind == "b" else as_indices("flat", key)
        return x, self._unravelled(key)

    def __getitem__(self, key: Any) -> Array:
        if type(key) is slice:
            return flat(self.base)[key].copy()
        x, place = self._located(key)
        return x[place]

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        """Too few values are repeated."""
        x, place = self._located(key)
        values, shape = as_values("flat", values, x), getattr(place[0], "shape", ())
        if values.size > 1 and type(key) is int:
            raise ValueError("one element cannot take several values.")
        if values.size:
            x[place] = xp.reshape(values, ()) if values.size == 1 else resize(values, shape)

    def copy(self) -> Array:
        """Return the elements as a new vector."""
        return self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return flat(self.base).__array__(dtype, copy)
