"""Torch's own functions in the place of composites, for the arguments on which they give NumPy's answer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ..base import Kernel
from ..numpy.substitutes import SUBSTITUTES as NUMPYS
from .creation import from_numpy
from .tensors import Tensor, can_read, fit, has_gradient, is_constant, is_finite

_FLOATS = (torch.float32, torch.float64)
_SIGNED = (torch.int8, torch.int16, torch.int32, torch.int64)
_COMPLEX = (torch.complex64, torch.complex128)
_SHARED = (torch.bool, torch.uint8, *_SIGNED, *_FLOATS, *_COMPLEX)
_CPU = torch.device("cpu")
_NUMBERS = (int, float)
_RUNNING = {"maximum": torch.cummax, "minimum": torch.cummin}


def _for(dtypes: tuple[Any, ...], function: Kernel) -> Kernel:
    return lambda x, *args: function(x, *args) if x.dtype in dtypes else NotImplemented


def _fmod(x1: Tensor, x2: Tensor) -> Any:
    """Torch's vector code gives NaN where the quotient overflows."""
    return result if can_read(x1) and is_finite(result := torch.fmod(x1, x2)) else NotImplemented


def _heaviside(x1: Tensor, x2: Tensor) -> Any:
    """Torch's own has no gradient, and loses NaN."""
    is_plain = is_finite(x1) and not (has_gradient(x1) or has_gradient(x2))
    return torch.heaviside(x1, x2) if is_plain else NotImplemented


def _nan_to_num(x: Tensor, *values: Any) -> Any:
    is_plain = all(type(value) in _NUMBERS and math.isfinite(fit(value, x.dtype)) for value in values)
    return torch.nan_to_num(x, *values) if is_plain else NotImplemented


def _isclose(a: Tensor, b: Tensor, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    is_plain = all(type(tol) in _NUMBERS and 0 <= tol < math.inf for tol in (rtol, atol))
    return torch.isclose(a, b, rtol, atol, equal_nan) if is_plain else NotImplemented


def _reducing(function: Kernel) -> Kernel:
    return _for(_FLOATS, lambda x, axes, keep: NotImplemented if axes == () else function(x, axes, keep))


def _along_one(function: Kernel) -> Kernel:
    return _for(_FLOATS, lambda x, axes: function(x, axes[0]) if len(axes) == 1 else NotImplemented)


def _triangle(rows: Tensor, columns: int, k: int, is_lower: bool) -> Any:
    if not (len(rows) and columns):
        return NotImplemented
    function = torch.tril_indices if is_lower else torch.triu_indices
    return tuple(function(len(rows), columns, max(-len(rows), min(k, columns)), device=rows.device))


def _pad(x: Tensor, widths: Any, mode: str, options: Any) -> Any:
    values = [value for pair in options for value in pair]
    if mode != "constant" or not values or not all(type(v) in _NUMBERS and v == values[0] for v in values):
        return NotImplemented
    if not (x.dtype in _FLOATS or values[0] == 0):
        return NotImplemented
    return torch.constant_pad_nd(
        x, [width for pair in widths[::-1] for width in pair], fit(values[0], x.dtype)
    )


def _histogram(x: Tensor, edges: Tensor, is_even: bool, weights: Tensor) -> Any:
    """In float64 the counts are exact. Torch has this on a CPU alone."""
    if len(edges) < 2 or not all(
        can_read(t) and not has_gradient(t) for t in (x, edges, weights) if t is not None
    ):
        return NotImplemented
    if not edges.is_floating_point() or (weights is not None and weights.dtype is not torch.float64):
        return NotImplemented
    x, edges = x.double(), edges.double()
    count, ends = len(edges) - 1, edges[[0, -1]].tolist()
    is_even = is_even and math.isfinite((ends[1] - ends[0]) * count)  # a product in Torch's quick way
    is_same = is_even and torch.equal(torch.histogram(x[:0], count, range=ends)[1], edges)
    bins = {"bins": count, "range": ends} if is_same else {"bins": edges}
    counts = torch.histogram(x, **bins, weight=weights)[0]
    return counts.long() if weights is None else counts


def _least_squares(a: Tensor, b: Tensor, rcond: float) -> Any:
    """Only this driver finds the shortest solution with the singular values, and it runs on a CPU alone."""
    if not (a.numel() and b.numel() and 0 < rcond < 1 and is_finite(a)) or has_gradient(a) or has_gradient(b):
        return NotImplemented
    return tuple(torch.linalg.lstsq(a, b, rcond, driver="gelsd"))


def _in_shared_memory(function: Kernel) -> Kernel:
    """Where Torch has no function, NumPy's runs on the memory of CPU tensors that nothing follows."""

    def call(*args: Any) -> Any:
        tensors = [
            x for arg in args for x in (arg if type(arg) is list else [arg]) if isinstance(x, torch.Tensor)
        ]
        if not all(x.is_cpu and is_constant(x) and x.dtype in _SHARED for x in tensors):
            return NotImplemented
        if any(x.is_conj() or x.is_neg() for x in tensors):
            return NotImplemented
        result = function(*map(_as_ndarray, args))
        if result is None:  # a write, which autograd must notice if it has saved the tensor
            torch.autograd.graph.increment_version(args[0])
            return None
        if type(result) is tuple:
            return tuple([from_numpy(np.asarray(part), _CPU) for part in result])
        return result if result is NotImplemented else from_numpy(np.asarray(result), _CPU)

    return call


def _as_ndarray(x: Any) -> Any:
    return [*map(_as_ndarray, x)] if type(x) is list else x.numpy() if isinstance(x, torch.Tensor) else x


def _of_magnitudes(name: str) -> Kernel:
    """Torch takes the least integer for its own magnitude, and may divide it by -1, which kills a process."""
    own, numpys = getattr(torch, name), _in_shared_memory(NUMPYS[name])

    def function(x1: Tensor, x2: Tensor) -> Any:
        if x1.dtype not in _SIGNED:
            return numpys(x1, x2)
        if x1.dtype is not torch.int64:
            return own(x1.long(), x2.long()).to(x1.dtype)
        least = torch.iinfo(torch.int64).min
        is_safe = all(can_read(x) and x.numel() and int(x.min()) > least for x in (x1, x2))
        return own(x1, x2) if is_safe else numpys(x1, x2)

    return function


def _scaled_round(x: Tensor, decimals: int) -> Any:
    return torch.round(x, decimals=decimals) if abs(decimals) <= 10 else NotImplemented


def _are_equal(a: Tensor, b: Tensor) -> Any:
    is_plain = a.dtype is b.dtype and a.shape == b.shape and can_read(a) and can_read(b)
    return torch.tensor(torch.equal(a, b), device=_CPU) if is_plain else NotImplemented


def _scan(rows: Tensor, name: str, function: Any) -> Any:
    if name in _RUNNING and rows.dtype in _FLOATS + _SIGNED:
        return _RUNNING[name](rows, 0)[0]
    return _in_shared_memory(NUMPYS["scan"])(rows, name, function)


_FROM_NUMPY = """argpartition bitwise_count cbrt choose fill_diagonal fold fold_at fold_ranges from_roots
inserted interp kept ldexp long_division modf nan_extreme packbits partition place putmask ravel_multi_index
roots select sliding_products sorted_complex spacing unpackbits unravel_index unwrap""".split()

SUBSTITUTES: dict[str, Kernel] = {
    **{name: _in_shared_memory(NUMPYS[name]) for name in _FROM_NUMPY},
    **{
        name: _for(_FLOATS, getattr(torch, name))
        for name in "exp2 fmax fmin frexp i0 logaddexp2 sinc".split()
    },
    **{name: _of_magnitudes(name) for name in ("gcd", "lcm")},
    "all_finite": lambda x: torch.tensor(True, device=_CPU) if is_finite(x) else NotImplemented,
    "angle": _for(_COMPLEX, torch.angle),
    "are_equal": _are_equal,
    "diagflat": _for(_FLOATS + _SIGNED, torch.diag_embed),
    "fmod": _for(_FLOATS, _fmod),
    "heaviside": _for(_FLOATS, _heaviside),
    "histogram": _for(_FLOATS, _histogram),
    "isclose": _for(_FLOATS, _isclose),
    "least_squares": _least_squares,
    "log_softmax": _along_one(torch.log_softmax),
    "logsumexp": _reducing(torch.logsumexp),
    "softmax": _along_one(torch.softmax),
    "nan_to_num": _for(_FLOATS, _nan_to_num),
    "nanmean": _reducing(torch.nanmean),
    "nansum": _reducing(torch.nansum),
    "pad": _for(_FLOATS + _SIGNED, _pad),
    "scaled_round": _for(_FLOATS, _scaled_round),
    "scan": _scan,
    "triangle": _triangle,
    "without_nan": _for(_FLOATS, lambda x, value: torch.nan_to_num(x, value, math.inf, -math.inf)),
}
