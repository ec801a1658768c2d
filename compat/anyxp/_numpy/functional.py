"""Calling a user's function on the parts of arrays. New arrays that it makes go to their device."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from anyxp_devices import using_device

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._rules.dtypes import DType, as_dtype
from .._rules.shapes import broadcast_shapes, integers, one_axis
from .axes import flat
from .checks import can_check
from .operands import as_arrays, known

_CORE = r"\((?:\w+(?:,\w+)*)?\)"


def _gathered(results: list[Any], dtype: DType | None, beside: Array) -> Array:
    """Stack results, by default in the dtype of the first, as NumPy does."""
    dtype = dtype or xp.result_type(as_array(results[0]))
    return xp.asarray(results, dtype, device=beside.device)


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Call a function on each line along an axis, and put the axes of its results in that one's place."""
    x = known(arr)
    axis = one_axis(axis, x.ndim)
    lines = xp.moveaxis(x, axis, -1)
    others = lines.shape[:-1]
    if 0 in others:
        raise ValueError(f"apply_along_axis() has no line to call the function on in the shape {x.shape}.")
    with using_device(x.device):
        results = _gathered(
            [func1d(lines[(*place, ...)], *args, **kwargs) for place in np.ndindex(others)], None, x
        )
    new = range(len(others), len(others) + results.ndim - 1)
    return xp.moveaxis(xp.reshape(results, others + results.shape[1:]), new, range(axis, axis + len(new)))


def apply_over_axes(func: Callable[[Array, int], Any], a: ArrayLike, axes: int | Sequence[int]) -> Array:
    """Call `func(a, axis)` for each axis in turn, keeping an axis of length one where it removes one."""
    x = as_array(a)
    for axis in [one_axis(axis, x.ndim) for axis in integers(axes)]:
        result = as_array(func(x, axis))
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"apply_over_axes() got {result.ndim} axes back for {x.ndim}. Remove at most one."
            )
        x = result if result.ndim == x.ndim else xp.expand_dims(result, axis)
    return x


def _core_axes(signature: str) -> list[list[list[str]]]:
    """Return the names of the axes of each argument, and of each result."""
    text, several = re.sub(r"\s", "", signature), f"{_CORE}(?:,{_CORE})*"
    if not re.fullmatch(f"{several}->{several}", text):
        raise ValueError(f'{signature!r} is not a signature such as "(m,n),(n)->(m)".')
    return [[re.findall(r"\w+", core) for core in re.findall(_CORE, side)] for side in text.split("->")]


def _measure(lengths: dict[str, int], shape: tuple[int, ...], names: list[str]) -> tuple[int, ...]:
    """Note the lengths of the named last axes, and return the shape before them."""
    loop = len(shape) - len(names)
    if loop < 0 or any(lengths.setdefault(name, n) != n for name, n in zip(names, shape[loop:], strict=True)):
        raise ValueError(f"the shape {shape} does not end in the axes ({','.join(names)}), given {lengths}.")
    return shape[:loop]


def _items(x: Array, loop: tuple[int, ...], core: tuple[int, ...], as_numbers: bool) -> Iterable[Any]:
    x = xp.broadcast_to(x, loop + core)
    if as_numbers and can_check(x) and not x._ctx.ops.tracks_gradient(x._native):
        return flat(x).tolist()  # type: ignore[no-any-return]
    return (x[place] for place in np.ndindex(loop))


class vectorize:
    """Make a function of scalars, or of the axes that `signature` names, broadcast over arrays.

    It is a Python loop. The function gets Python numbers where the values are on a CPU, and else 0-d arrays.
    The dtype of the results is that of the first, unless `otypes` gives it.
    """

    def __init__(
        self,
        pyfunc: Any = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError(
                f"vectorize() takes a function, not {pyfunc!r}. As a decorator, give it keywords only."
            )
        self.otypes = None if otypes is None else [as_dtype(dtype) for dtype in otypes]
        self.excluded, self.signature, self._doc = set(excluded or ()), signature, doc
        self._cores = None if signature is None else _core_axes(signature)
        self.pyfunc = None
        if pyfunc is not None:
            self._wrap(pyfunc)

    def _wrap(self, pyfunc: Any) -> vectorize:
        functools.update_wrapper(self, pyfunc, updated=())
        self.pyfunc, self.__doc__ = pyfunc, self._doc or self.__doc__
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            return self._wrap(*args, **kwargs)
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        keys = [key for key in given if key not in self.excluded]
        if not keys:
            return self.pyfunc(*args, **kwargs)
        function, count = self.pyfunc, len(args)

        def call(*items: Any) -> Any:
            values = given | dict(zip(keys, items, strict=True))
            return function(*[values[i] for i in range(count)], **{name: values[name] for name in kwargs})

        arrays = as_arrays("vectorize", *[given[key] for key in keys])
        results = self._over(function if len(keys) == count and not kwargs else call, arrays)
        return results[0] if len(results) == 1 else tuple(results)

    def _over(self, call: Callable[..., Any], arrays: list[Array]) -> list[Array]:
        inputs, outputs = self._cores or ([[]] * len(arrays), None)
        if len(inputs) != len(arrays):
            raise TypeError(f"the signature {self.signature} takes {len(inputs)} arrays, not {len(arrays)}.")
        lengths: dict[str, int] = {}
        loop = broadcast_shapes(
            *[_measure(lengths, x.shape, names) for x, names in zip(arrays, inputs, strict=True)]
        )
        cores = [tuple([lengths[name] for name in names]) for names in inputs]
        with using_device(arrays[0].device):
            found = list(
                map(
                    call,
                    *[_items(x, loop, core, outputs is None) for x, core in zip(arrays, cores, strict=True)],
                )
            )
        if not found and (
            self.otypes is None or not {name for names in outputs or () for name in names} <= {*lengths}
        ):
            raise ValueError(
                "with no elements, vectorize() cannot learn the dtype or shape of a result. Give otypes=."
            )
        is_several = bool(found) and isinstance(found[0], tuple)
        columns = (
            list(map(list, zip(*found, strict=True)))
            if is_several
            else [found] * (1 if found else len(self.otypes or ()))
        )
        if any(wanted is not None and len(wanted) != len(columns) for wanted in (outputs, self.otypes)):
            raise ValueError(
                f"the function gives {len(columns)} results, which its signature or otypes does not say."
            )
        results = []
        for i, column in enumerate(columns):
            stacked, names = (
                _gathered(column, self.otypes[i] if self.otypes else None, arrays[0]),
                outputs[i] if outputs else [],
            )
            if found and _measure(lengths, stacked.shape, names) != (len(found),):
                raise ValueError(
                    f"the function gives the shape {stacked.shape[1:]}. Name its axes in signature=."
                )
            results.append(xp.reshape(stacked, (*loop, *[lengths[name] for name in names])))
        return results
