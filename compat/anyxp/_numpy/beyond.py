"""Functions on arrays that NumPy lacks, or keeps out of its main namespace."""

from __future__ import annotations

from operator import index
from types import SimpleNamespace
from typing import Literal

from .. import _standard as xp
from .._core.array import Array, ArrayLike
from .._core.operands import as_array
from .._core.substitutes import replaceable
from .._rules.dtypes import DTypeLike
from .._rules.shapes import Axes, Shape, integers, one_axis
from .axes import iota, lying_along, windows
from .operands import cast, default_float, dtype_of, known, refuse_complex


@replaceable
def _top_places(rows: Array, k: int, is_largest: bool) -> Array:
    return xp.argsort(rows, descending=is_largest)[..., :k].copy()


def top_k(
    x: ArrayLike, k: int, axis: int = -1, mode: Literal["largest", "smallest"] = "largest"
) -> tuple[Array, Array]:
    """Return the `k` largest or smallest values along an axis, the most extreme first, and their indices.

    Ties go to the lower index. NaN counts as largest, as it does in `sort`.

    >>> [part.tolist() for part in xp.top_k([3, 9, 1, 9], 3)]
    [[9, 9, 3], [1, 3, 0]]
    """
    x, k, end = known(x), index(k), str(mode).strip().lower()
    axis = one_axis(axis, x.ndim)
    if end not in ("largest", "smallest"):
        raise ValueError(f'mode must be "largest" or "smallest", not {mode!r}.')
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(f"top_k() cannot take {k} of {x.shape[axis]} elements. Use 0 up to that many.")
    refuse_complex("top_k", x.dtype)
    places = xp.moveaxis(_top_places(xp.moveaxis(x, axis, -1), k, end == "largest"), -1, axis)
    return xp.take_along_axis(x, places, axis), places


def one_hot(x: ArrayLike, /, num_classes: int, *, dtype: DTypeLike = None, axis: int = -1) -> Array:
    """Return, along a new `axis` of length `num_classes`, a 1 at each label in `x` and 0 elsewhere.

    A label out of range gives only zeros. The dtype is by default the default dtype.

    >>> xp.one_hot([2, 0], 3).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    x, count = as_array(x), index(num_classes)
    if x.dtype.kind not in "iu":
        raise TypeError(f"one_hot() needs integer labels, not {x.dtype}. Cast them with xp.astype.")
    if count < 0:
        raise ValueError(f"one_hot() needs 0 or more classes, not {count}.")
    axis = one_axis(axis, x.ndim + 1)
    classes = lying_along(iota(count, x), axis, x.ndim + 1)
    is_class = xp.expand_dims(cast(x, classes.dtype), axis) == classes
    return cast(is_class, default_float(x) if dtype is None else dtype_of(dtype, x))


def sliding_window_view(
    x: ArrayLike, window_shape: Shape, axis: Axes = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Return a read-only view of every window of `window_shape` along these axes, in new last axes.

    >>> xp.sliding_window_view(xp.arange(4), 3).tolist()
    [[0, 1, 2], [1, 2, 3]]
    """
    x, widths = known(x), integers(window_shape)
    axes = range(x.ndim) if axis is None else [one_axis(one, x.ndim) for one in integers(axis)]
    if writeable:
        raise ValueError("windows overlap, so not every device can write through them. Write to the array.")
    if len(widths) != len(axes):
        raise ValueError(f"a window of shape {widths} needs {len(widths)} axes, not {len(axes)}. Pass axis=.")
    for width, one in zip(widths, axes, strict=True):
        if not 0 <= width <= x.shape[one]:
            raise ValueError(f"a window of {width} does not fit an axis of {x.shape[one]}. Make it smaller.")
        x = windows(x, width, one)
    return x


lib = SimpleNamespace(stride_tricks=SimpleNamespace(sliding_window_view=sliding_window_view))
"""Where NumPy's programs look for that function."""
