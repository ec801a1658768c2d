"""NumPy's indexing on tensors.

Torch lacks negative steps, takes an integer beside an index array for basic indexing, and returns a
view where NumPy returns a copy of one element.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import array_api_compat.torch as compat
import torch

from ..._rules.shapes import one_axis, only_axis
from ..repeats import last_by_sorting, last_values
from . import off_cpu
from .tensors import (
    BOOL,
    INT64,
    RELEASE,
    TENSOR,
    Tensor,
    apart_from,
    can_read,
    check_writable,
    few_values,
    fit,
    is_apart,
    is_compiling,
    is_concrete,
    is_constant,
    is_same_view,
    like,
)
from .unsigned import SIGNED, signed

_ALL = slice(None)
_index_select = torch.index_select
_SCALARS = frozenset((float, int, bool, complex))
_SERIAL = 3000  # On a CPU, Torch writes fewer elements than this in one thread.


class _Plan(NamedTuple):
    view: Tensor
    """The tensor after basic indexing, with every slice running forward."""
    arrays: tuple[Any, ...]
    """The key that applies the index arrays to `view`; empty if there are none."""
    flips: list[int]
    """The axes of the result to reverse, counted from the end."""
    extra_axis: int | None
    """Where the result has an axis of length one because every index array was 0-d."""


def _is_plain(key: Any) -> bool:
    """Return whether Torch reads this key as NumPy does, as a view."""
    if type(key) is slice and key.step is None:
        return True
    for part in key if type(key) is tuple else (key,):
        if type(part) is slice:
            if part.step is not None and not (type(part.step) is int and 0 < part.step < 2**31):
                return False
        elif type(part) is not int and part is not None and part is not ...:
            return False
    return True


def _is_plain_with_arrays(key: tuple[Any, ...]) -> bool:
    """Return whether Torch reads a key with index arrays as NumPy does. Those must stand together."""
    runs, was_array, after_wide_mask = 0, False, False
    for part in key:
        if type(part) is slice:
            if part.step is not None:
                return False
            was_array = False
        elif type(part) is int or (type(part) is TENSOR and part.ndim and part.numel()):
            if RELEASE < (2, 13):  # Torch 2.6 counts a mask as one axis when it places a later integer
                if type(part) is int and after_wide_mask:
                    return False
                after_wide_mask |= type(part) is TENSOR and part.dtype is BOOL and part.ndim > 1
            runs += not was_array
            was_array = True
        else:
            return False
    return runs == 1


def _forward(part: slice, length: int) -> tuple[slice, bool]:
    """Return the forward slice over the same elements, and whether it reverses their order."""
    chosen = range(length)[part]
    if len(chosen) < 2:
        return slice(chosen[0], chosen[0] + 1) if chosen else slice(0, 0), False
    if chosen.step > 0:
        return slice(chosen[0], chosen[-1] + 1, chosen.step), False
    return slice(chosen[-1], chosen[0] + 1, -chosen.step), True


def _axes_taken(part: Any) -> int:
    if part is None or part is ...:
        return 0
    return part.ndim if isinstance(part, TENSOR) and part.dtype is BOOL else 1


def _as_arrays(part: Tensor, lengths: Any) -> list[Tensor]:
    """Restate the masks that Torch reads otherwise: 0-d ones, and those with an axis of length zero."""
    if part.dtype is not BOOL:
        return [part]
    if part.numel() == 0 and all(n in (0, length) for n, length in zip(part.shape, lengths, strict=True)):
        return [part.new_empty(0, dtype=torch.int64)] * len(lengths)
    return [part if part.ndim else part.reshape(1)]


def _plan(x: Tensor, key: Any) -> _Plan:
    parts = key if type(key) is tuple else (key,)
    implied = x.ndim - sum([_axes_taken(part) for part in parts])
    if implied < 0:
        raise IndexError(f"too many indices for a {x.ndim}-d array.")
    has_arrays = any(isinstance(part, TENSOR) for part in parts)

    basic: list[Any] = []
    arrays: list[Tensor] = []
    array_axes: list[int] = []
    array_parts, flips = [], []
    axis = view_axis = 0
    for number, part in enumerate(parts):
        taken = made = implied if part is ... else _axes_taken(part)
        if part is None:
            basic.append(None)
            made = 1
        elif part is ...:
            basic += [_ALL] * implied
        elif type(part) is slice:
            forward, reverses = _forward(part, x.shape[axis])
            basic.append(forward)
            flips += [view_axis] * reverses
        elif type(part) is int:
            basic.append(part)
            made = 0
            array_parts += [number] * has_arrays  # it counts as an array when NumPy places the axes
        else:
            basic += [_ALL] * taken or [None]  # a 0-d mask indexes a new axis
            made = taken or 1
            arrays += _as_arrays(part, x.shape[axis : axis + taken])
            array_axes += range(view_axis, view_axis + made)
            array_parts.append(number)
        axis += taken
        view_axis += made
    view = x[tuple(basic)]
    if not arrays:
        return _Plan(view, (), [flip - view.ndim for flip in flips], None)

    # The axes of the index arrays stay in place if their parts are adjacent, and else go first.
    first = array_axes[0] if array_parts[-1] - array_parts[0] < len(array_parts) else 0
    others = [i for i in range(view.ndim) if i not in array_axes]
    view = view.permute([*others[:first], *array_axes, *others[first:]])
    new_axes = max([1 if array.dtype is BOOL else array.ndim for array in arrays])
    if new_axes == 0:  # Torch would read 0-d tensors on the host, as integers
        arrays = [array.reshape(1) for array in arrays]
    elif len(arrays) > 1:
        arrays = [array if array.ndim else array.reshape(1) for array in arrays]
    places = [others.index(flip) for flip in flips]
    flips = [place - len(others) - (new_axes if place < first else 0) for place in places]
    return _Plan(view, (*[_ALL] * first, *arrays), flips, None if new_axes else first)


def _gathered(x: Tensor, key: Any) -> Tensor:
    if x.dtype in SIGNED:
        return _gathered(signed(x), key).view(x.dtype)
    result, arrays, flips, extra_axis = _plan(x, key)
    if arrays:
        result = result[arrays] if extra_axis is None else result[arrays].squeeze(extra_axis)
    return result.flip(flips) if flips else result


def getitem(x: Tensor, key: Any) -> Tensor:
    if type(key) is int:
        result = x[key]
        return result if result.ndim else result.clone()  # so that `x[0], x[1] = x[1], x[0]` swaps
    if type(key) is slice:
        return x[key] if key.step is None or _is_plain(key) else _gathered(x, key)
    if len(key) == 1 and type(index := key[0]) is TENSOR and x.dtype not in SIGNED:
        if index.ndim and index.numel():
            return x[index]
        is_position = not index.ndim and index.dtype is INT64 and x.ndim and can_read(index)
        return x[index.item()].clone() if is_position else _gathered(x, key)
    if _is_plain(key):
        result = x[key]
        return result if result.ndim or ... in key else result.clone()
    return x[key] if _is_plain_with_arrays(key) and x.dtype not in SIGNED else _gathered(x, key)


def _fitted(value: Tensor, ndim: int) -> Tensor:
    """Drop the leading axes of length one that NumPy lets a value have."""
    while value.ndim > ndim and value.shape[0] == 1:
        value = value[0]
    return value


def setitem(x: Tensor, key: Any, value: Any) -> Tensor:
    check_writable(x)
    if x.dtype in SIGNED:
        setitem(signed(x), key, signed(like(value, x)))
        return x
    if type(key) is tuple and len(key) == 1 and type(index := key[0]) is TENSOR:
        is_plain, is_one = False, type(value) in _SCALARS or not value.ndim
        if not x.is_cpu and is_one and index.dtype is BOOL and index.shape == x.shape[: index.ndim]:
            off_cpu.fill_masked(x, index, value)
            return x
        is_direct = index.ndim and index.numel() and (index.dtype is not x.dtype or is_apart(index, x))
        if is_direct and x.ndim:
            _check_bounds(x, key)
            is_direct = is_one or index.dtype is BOOL or _writes_in_order(x, key, value)
    else:
        is_plain = is_direct = type(key) is int or _is_plain(key)
    if is_direct:
        if type(value) in _SCALARS:
            if is_plain or x.is_cpu:  # on a GPU, Torch would upload the scalar for an index array
                x[key] = (
                    value if type(value) is not complex and -65504 <= value <= 65504 else fit(value, x.dtype)
                )
                return x
        elif (is_plain and not value.ndim and value.dtype is x.dtype) or is_apart(value, x):
            try:
                x[key] = value if is_plain or value.dtype is x.dtype else value.type(x.dtype)
                return x
            except RuntimeError:  # the longer way says more plainly what is wrong
                pass
    view, arrays, flips, extra_axis = _Plan(x[key], (), [], None) if is_plain else _plan(x, key)
    value = like(value, x).type(x.dtype)
    flips = [flip for flip in flips if -flip <= value.ndim]
    if flips:
        value = value.flip(flips)
    if not arrays:
        # `x[key] += y` ends by assigning a view to itself.
        if view.requires_grad or value.requires_grad or not _is_itself(value, view):
            view.copy_(_fitted(apart_from(value, view), view.ndim))
        return x
    if extra_axis is not None:
        after = view.ndim - len(arrays)
        value = value.unsqueeze(-after - 1) if value.ndim > after else value
    # Index arrays write in an order of their own, so even an identical view must be copied.
    value = value.clone() if _is_itself(value, view) else apart_from(value, view)
    arrays = tuple([part if part is _ALL else _apart_index(part, view) for part in arrays])
    _check_bounds(view, arrays)
    if value.ndim and not _writes_in_order(view, arrays, value):
        value = last_values(torch, view.shape, arrays, value, _find_last, _nonzero, _choose)
    view[arrays] = value
    return x


def _writes_in_order(x: Tensor, key: tuple[Any, ...], value: Tensor) -> bool:
    """Return whether Torch itself keeps the last value for an element. Its gradient never does."""
    if len(key) != 1 or key[0].ndim != 1 or not (x.is_cpu and is_constant(value)):
        return False
    return bool(key[0].numel() * x.numel() < _SERIAL * x.shape[0]) or torch.get_num_threads() == 1


def _nonzero(mask: Tensor) -> Any:
    return mask.nonzero(as_tuple=True)


def _find_last(places: Tensor, count: int) -> Tensor:
    if not (can_read(places) and count <= 16 * len(places)):
        return last_by_sorting(torch, places, places.argsort(stable=True))
    table = places.new_zeros(count)  # which is many times quicker than sorting
    return table.scatter_reduce_(0, places, torch.arange(len(places), device=places.device), "amax")[places]


def _choose(values: Tensor, last: Tensor) -> Tensor:
    """Torch gives a gradient to every write, so those that are overwritten must be constants."""
    chosen = values.detach()[:, last]
    if is_constant(values):
        return chosen
    return values.where((last == torch.arange(last.shape[0], device=last.device))[:, None], chosen)


def _check_bounds(x: Tensor, key: tuple[Any, ...]) -> None:
    """Torch finds an index out of bounds only when it has written those before it."""
    axis = 0
    for part in key:
        if part is not _ALL and part.dtype is INT64 and can_read(part) and part.numel():
            few, length = few_values(part), x.shape[axis]
            low, high = (min(few), max(few)) if few else map(int, part.aminmax())
            if (low < -length or high >= length) and all(other is _ALL or other.numel() for other in key):
                raise IndexError(
                    f"index {high if high >= length else low} is out of bounds for size {length}"
                )
        axis += _axes_taken(part)


def _is_itself(value: Tensor, view: Tensor) -> bool:
    return is_concrete(value) and is_concrete(view) and is_same_view(value, view)


def _apart_index(index: Tensor, view: Tensor) -> Tensor:
    if index.dtype is not view.dtype:
        return index
    return index.clone() if _is_itself(index, view) else apart_from(index, view)


def _as_positions(indices: Tensor) -> Tensor:
    """Torch wants int64 indices, and would take uint8 ones for a mask."""
    if indices.dtype is INT64:
        return indices
    if indices.is_floating_point() or indices.is_complex():
        raise IndexError(f"indices must be integers, not {indices.dtype}.")
    return indices.long()


def take(x: Tensor, indices: Tensor, /, *, axis: int | None = None, **kwargs: Any) -> Tensor:
    """Pick elements along an axis."""
    if kwargs:
        return compat.take(x, indices, axis=axis, **kwargs)
    if (
        not axis
        and x.ndim == 1
        and indices.dtype is INT64
        and x.dtype not in SIGNED
        and (ndim := indices.ndim)
    ):
        if ndim == 1 and x.is_cpu and not is_compiling():
            try:
                return _index_select(x, 0, indices)  # much the quicker, but it refuses negative indices
            except (IndexError, RuntimeError):
                pass
        return x[indices]
    return getitem(x, (*[_ALL] * only_axis(axis, x.ndim, "take"), _as_positions(indices)))


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    """Pick elements from each 1-D slice along an axis."""
    axis = one_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices must have as many axes as the array ({x.ndim}), not {indices.ndim}.")
    indices = _as_positions(indices)
    indices = torch.where(indices < 0, indices + x.shape[axis], indices)
    # `take_along_dim` would wrap an index that is out of bounds.
    shape = [i if n == 1 else n for n, i in zip(x.shape, indices.shape, strict=True)]
    shape[axis] = -1
    try:
        source, indices = signed(x).expand(shape), indices.expand(shape)
    except RuntimeError:
        raise IndexError(f"indices of shape {tuple(indices.shape)} do not match {tuple(x.shape)}.") from None
    result = source.gather(axis, indices)
    return result.view(x.dtype) if x.dtype in SIGNED else result
