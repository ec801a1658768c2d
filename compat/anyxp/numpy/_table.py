"""The routine for each of NumPy's functions, from what it writes to, indexes, makes and reads."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _ufuncs
from ._creation import CREATORS, MAKERS
from ._differences import on_device
from ._routine import Args, Options, Routine

_WRITERS = frozenset("copyto put place putmask fill_diagonal put_along_axis".split())
_INDEXERS = frozenset(("take", "take_along_axis"))
_VIEWS = frozenset(
    """array asarray asanyarray ascontiguousarray asfortranarray reshape ravel transpose permute_dims swapaxes
    moveaxis rollaxis matrix_transpose squeeze expand_dims atleast_1d atleast_2d atleast_3d flip fliplr flipud
    rot90 real imag diag diagonal broadcast_to split array_split hsplit vsplit dsplit unstack trim_zeros
    linalg.diagonal linalg.matrix_transpose""".split()
)
_ON_THE_HOST = frozenset(
    """save savez savez_compressed savetxt array2string array_repr array_str base_repr binary_repr info
    format_float_positional format_float_scientific min_scalar_type lib.format.write_array""".split()
)
_UNREPEATABLE = frozenset(("empty", "empty_like", "apply_over_axes", "piecewise", "mask_indices", "pad"))
_READERS = frozenset("load loadtxt genfromtxt fromfile fromregex get_printoptions geterr".split())
_ARITHMETIC = frozenset("sum prod cumsum cumprod mean var std dot linalg.norm".split())
_PLACING = MAKERS | frozenset("astype from_dlpack frombuffer fromfile fromiter require".split())
_OUT = {"reduce": 3, "accumulate": 3, "reduceat": 4}


def _is_spoiling(place: int) -> Callable[[Args, Options], Any]:
    return lambda args, options: args[place] if len(args) > place else options.get("overwrite_input")


_SOMETIMES_WRITERS: dict[str, Callable[[Args, Options], Any]] = {
    "nan_to_num": lambda args, options: not (args[1] if len(args) > 1 else options.get("copy", True)),
    **dict.fromkeys(("median", "nanmedian"), _is_spoiling(3)),
    **dict.fromkeys(("quantile", "nanquantile", "percentile", "nanpercentile"), _is_spoiling(4)),
}


@functools.cache
def of_function(path: str, function: Callable[..., Any]) -> Routine:
    """Return the routine for a function at a path such as "sum" or "linalg.inv"."""
    return Routine(
        path,
        function,
        on_device(path),
        writes_first=_SOMETIMES_WRITERS.get(path, path in _WRITERS),
        indexes_first=path in _INDEXERS,
        makes_arrays=path in MAKERS,
        creates=CREATORS.get(path),
        places_result=path in _PLACING,
        may_warn=path in _ARITHMETIC,
        gives_views=path in _VIEWS,
        is_hosts=path in _ON_THE_HOST,
        has_effects=path in _READERS or path in _ON_THE_HOST,
        is_repeatable=path not in _UNREPEATABLE,
    )


def of_ufunc(ufunc: np.ufunc, method: str = "__call__") -> Routine:
    """Return the routine for a ufunc or one of its methods. Another package's has no way on a device."""
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:
        return _of_numpys_ufunc(ufunc, method)
    return Routine(name, getattr(ufunc, method), writes_first=method == "at", positions={})


@functools.cache
def _of_numpys_ufunc(ufunc: np.ufunc, method: str) -> Routine:
    name, is_known = ufunc.__name__, on_device(ufunc.__name__) is not None
    if method == "__call__":
        call = functools.partial(_ufuncs.call, ufunc) if is_known else None
        return Routine(
            name,
            ufunc,
            call,
            may_warn=True,
            is_elementwise=ufunc.signature is None,
            outputs=ufunc.nout,
            positions={"out": ufunc.nin},
        )
    return Routine(
        f"{name}.{method}",
        getattr(ufunc, method),
        _ufuncs.method(ufunc, method) if is_known else None,
        writes_first=method == "at",
        may_warn=True,
        positions={"out": _OUT[method]} if method in _OUT else {},
    )
