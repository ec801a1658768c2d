"""The calls to compare. They need not all be valid: those that the oracle refuses are dropped."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from .calls import SYMBOLS, Call

_UNARY = """
    abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor imag isfinite
    isinf isnan log log1p log2 log10 logical_not negative positive real reciprocal round sign signbit sin
    sinh square sqrt tan tanh trunc __abs__ __neg__ __pos__ __invert__
""".split()
_BINARY = """
    add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide
    equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or
    logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract
""".split()
_OPERATORS = [f"__{name}__" for name in SYMBOLS if name != "matmul"]
_IN_PLACE = [f"__i{name}__" for name in list(SYMBOLS)[:12]]
ELEMENTWISE = frozenset((*_UNARY, *_BINARY, *_OPERATORS, *_IN_PLACE, "clip"))

_DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()]
_FLOATING = _DTYPES[-4:]
_KINDS = (
    "bool",
    "signed integer",
    "unsigned integer",
    "integral",
    "real floating",
    "complex floating",
    "numeric",
)
# The standard gives these no special cases for complex infinities and NaNs.
_FINITE_COMPLEX = ("mul", "div", "pow", "square", "reciprocal", "sign")


def _extremes(dtype: Any, finite_complex: bool = False) -> Any:
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = (low, -7, -1, 0, 1, 2, 5, 8 * dtype.itemsize, high // 2 + 1, high - 1, high)
        return np.array([value for value in values if value >= low], dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = np.array([0, info.tiny, 0.1, 0.5, 1, 2.5, 3, np.log(info.max) + 0.3, info.max, inf], dtype)
        return np.array([nan, *sizes, *-sizes], dtype)
    parts = [0.5, -1.5, 2] if finite_complex else [0.0, 0.5, -1.5, inf, -inf, nan]
    return np.array([complex(a, b) for a in parts for b in parts], dtype)


def _sample(shape: tuple[int, ...], dtype: Any, seed: int = 0) -> Any:
    """Return small values with ties and zeros. Unsigned ones wrap, and so reach the top bit."""
    rng = np.random.default_rng(seed)
    values: Any = rng.integers(-3, 4, shape)
    if dtype.kind in "fc":
        values = values / 2 + (1j * rng.integers(-1, 2, shape) if dtype.kind == "c" else 0)
    return np.asarray(values > 0 if dtype.kind == "b" else values).astype(dtype)


def _call(name: str, *args: Any, **kwargs: Any) -> Call:
    return Call(name, args, kwargs)


def _elementwise() -> Iterator[Call]:
    for name, dtype in product((*_UNARY, *_BINARY, *_OPERATORS, *_IN_PLACE), _DTYPES):
        values = _extremes(dtype, any(word in name for word in _FINITE_COMPLEX))
        if name in _UNARY:
            operands: tuple[Any, ...] = (np.tile(values, 4),)
        else:
            right = (
                values[values >= 0] if dtype.kind == "i" and ("pow" in name or "shift" in name) else values
            )
            operands = (np.repeat(values, len(right)), np.tile(right, len(values)))
            small = np.array([1, 2, 7]).astype(dtype)
            for scalar in (True, 3, 0.5, 0.1, 2j):
                yield _call(name, values, scalar)
                if name not in _IN_PLACE:
                    yield _call(name, scalar, small)
            for other in _DTYPES:  # a 0-d operand must promote like any other
                yield _call(name, small, np.asarray(2).astype(other))
        yield from (Call(name, operands, step=step) for step in (1, 2, -1))
        yield _call(name, *[np.zeros((2, 0), dtype)] * len(operands))
        yield _call(name, *[np.ones((), dtype)] * len(operands))


def _of_any_array(x: Any) -> Iterator[Call]:
    """Yield the calls of the other chapters for one array."""
    flat, other = x.reshape(-1), _sample(x.shape, x.dtype, seed=1)
    for name in (
        "sum",
        "prod",
        "max",
        "min",
        "mean",
        "std",
        "var",
        "all",
        "any",
        "count_nonzero",
        "linalg.vector_norm",
    ):
        if x.size or name not in ("std", "var"):
            yield _call(name, x)
            yield from (
                _call(name, x, axis=axis, keepdims=axis == -1)
                for axis in (-1, (), (0, 1))
                if x.ndim or not axis
            )
    for name in (
        "argmax",
        "argmin",
        "sort",
        "argsort",
        "flip",
        "diff",
        "unstack",
        "cumulative_sum",
        "cumulative_prod",
    ):
        yield from (_call(name, x), _call(name, x, axis=0)) if x.ndim else ()
    for name in (
        *(
            "asarray",
            "from_dlpack",
            "zeros_like",
            "ones_like",
            "nonzero",
            "tril",
            "triu",
            "matrix_transpose",
            ".T",
            ".mT",
        ),
        *(".shape", ".size", ".ndim", ".dtype", "linalg.matrix_transpose", "linalg.diagonal", "linalg.trace"),
    ):
        yield _call(name, x)
    yield Call("empty_like", (x,), invariant=np.zeros_like)
    yield Call("unique_values", (x,), invariant=np.sort)
    yield Call("unique_counts", (x,), invariant=lambda r: (np.sort(r[0]), r[1][np.argsort(r[0])]))
    yield Call("unique_inverse", (x,), invariant=lambda r: np.asarray(r[0][r[1]]))
    yield Call("unique_all", (x,), invariant=lambda r: tuple(np.asarray(r[i][r[2]]) for i in (0, 1, 3)))
    for name in ("matmul", "__matmul__", "linalg.matmul"):
        yield _call(name, x, other.swapaxes(-1, -2) if x.ndim > 1 else other)
    if x.ndim:
        yield _call("__imatmul__", x, _sample(x.shape[-1:] * 2, x.dtype))
        for name in ("vecdot", "linalg.vecdot", "linalg.outer", "linalg.cross", "meshgrid"):
            yield _call(name, x, other)
        for name in ("tensordot", "linalg.tensordot"):
            yield _call(name, x, other, axes=((0,), (0,)))
        yield from (_call(name, x, descending=True) for name in ("sort", "argsort"))
        yield from (
            _call(name, x, axis=-1, include_initial=True) for name in ("cumulative_sum", "cumulative_prod")
        )
        yield _call("diff", x, n=2, prepend=other, append=other)
        yield _call("roll", x, 2, axis=tuple(range(x.ndim)))
        yield from (_call("take", x, np.array([0, -1]).astype(code), axis=0) for code in ("i8", "i1"))
        yield _call("take_along_axis", x, np.zeros(x.shape, "i4"), axis=-1)
        yield _call("repeat", x, np.arange(len(x), dtype="u1") % 3, axis=0)
    if x.size > 2:
        yield from (_call(name, x, correction=1.5) for name in ("std", "var"))
    yield from (
        _call("full_like", x, x.dtype.type(1).item()),
        _call("clip", x, other),
        _call("clip", x, 0, 1),
        _call("where", other != 0, x, other),
        _call("where", other != 0, x, x.dtype.type(1).item()),
        _call("isin", x, flat[:2]),
        _call("isin", x, flat[:2], invert=True),
        _call("searchsorted", np.sort(flat), other),
        _call("searchsorted", flat, other, side="right", sorter=np.argsort(flat)),
        _call("broadcast_to", x, (2, *x.shape)),
        _call("broadcast_arrays", x, other[..., None]),
        _call("concat", [x, other], axis=None),
        _call("concat", [x, other], axis=-1),
        _call("stack", [x, other], axis=-1),
        _call("expand_dims", x, axis=(0, -1)),
        _call("squeeze", x[None], axis=0),
        _call("moveaxis", x, 0, -1),
        _call("permute_dims", x, tuple(reversed(range(x.ndim)))),
        _call("repeat", x, 2),
        _call("reshape", x, (-1,)),
        _call("roll", x, -1),
        _call("tile", x, (2, 1)),
        _call("__getitem__", x, other != 0),
        _call("__getitem__", x, (np.array([0, 0], "u1"),) * x.ndim),
        _call("__setitem__", x, other != 0, x.dtype.type(1).item()),
    )
    for key in (
        (0, ...),
        (..., slice(None, None, -1)),
        (slice(1, None, 2), ..., None),
        (slice(-2, None, -2), ...),
    ):
        if x.ndim and len(x):
            yield from (_call("__getitem__", x, key), _call("__setitem__", x, key, other[key]))


def _structural() -> Iterator[Call]:
    for dtype, shape in product(_DTYPES, ((), (70,), (0,), (4, 3), (2, 1, 3))):
        for call in _of_any_array(_sample(shape, dtype)):
            yield call
            if shape == (4, 3) and call.name != "from_dlpack":
                yield from (Call(call.name, call.args, call.kwargs, step, call.invariant) for step in (2, -1))
    for dtype in _DTYPES[:-2]:
        values = _extremes(dtype)
        yield from (_call(name, values[::-1]) for name in ("sort", "max", "min", "argmax", "argmin"))
        yield _call("searchsorted", np.sort(values), values)
        for name, value in product(("__bool__", "__int__", "__float__", "__complex__", "__index__"), values):
            yield _call(name, np.asarray(value))


def _creation_and_dtypes() -> Iterator[Call]:
    for dtype in _DTYPES:
        top = _extremes(dtype)[-1].item()
        yield Call("empty", ((2, 3),), {"dtype": dtype}, invariant=np.zeros_like)
        yield from (_call(name, (2, 3), dtype=dtype) for name in ("zeros", "ones"))
        yield from (_call("eye", 2, 3, k=1, dtype=dtype), _call("full", (2,), top, dtype=dtype))
        yield from (_call("finfo", dtype), _call("iinfo", dtype), _call("asarray", [[1], [0]], dtype=dtype))
        yield from (_call("isdtype", dtype, kind) for kind in _KINDS)
        yield from (_call("result_type", dtype, scalar) for scalar in (True, 1, 0.5, 1j))
        if dtype.kind in "iuf":
            yield from (_call("arange", 1, 100, 7, dtype=dtype), _call("arange", 3, 0, dtype=dtype))
        for other in _DTYPES:
            yield from (
                _call("result_type", dtype, other),
                _call("astype", np.array([0, 1, 100]).astype(dtype), other),
            )
            if dtype.kind == other.kind or {dtype.kind, other.kind} in ({"i", "u"}, {"f", "c"}):
                yield _call("can_cast", dtype, other)
                yield _call("concat", [np.ones(1, dtype), np.ones(2, other)])
    for dtype in _FLOATING:
        yield from (_call("linspace", -1, 2.5, 8, dtype=dtype, endpoint=end) for end in (True, False))
        yield from (_call(f"fft.{name}", 7, d=0.5, dtype=dtype) for name in ("fftfreq", "rfftfreq"))
    yield _call("broadcast_shapes", (2, 1), (3,), ())


def _extensions() -> Iterator[Call]:
    def rebuilt(u: Any, s: Any, vh: Any) -> Any:
        return s, (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :]

    for dtype, stack in product(_FLOATING, ((), (2,))):
        a = _sample((*stack, 3, 3), dtype) + np.diag([6, 9, 13]).astype(dtype)
        hermitian, tall = a @ a.conj().swapaxes(-1, -2) / 64, a[..., :2]
        for name in ("det", "slogdet", "inv", "pinv", "svdvals", "matrix_rank", "matrix_norm"):
            yield _call(f"linalg.{name}", a)
        yield from (_call("linalg.matrix_norm", tall, ord=order) for order in ("nuc", 1, -2, inf))
        yield from (_call("linalg.vector_norm", a, axis=-1, ord=order) for order in (0, 1, 3, inf))
        yield from (_call("linalg.matrix_power", a, n) for n in (0, 3, -1))
        yield from (_call("linalg.solve", a, b) for b in (tall, _sample((3,), dtype), _sample((3, 1), dtype)))
        yield from (_call("linalg.cholesky", hermitian, upper=upper) for upper in (False, True))
        yield _call("linalg.eigvalsh", hermitian)
        yield Call("linalg.eigh", (hermitian,), invariant=lambda r: (r[0], np.abs(r[1])))
        yield Call("linalg.eigvals", (a,), invariant=lambda r: np.sort(np.abs(r)))
        yield Call("linalg.eig", (a,), invariant=lambda r: (r[1] * r[0][..., None, :]) @ np.linalg.inv(r[1]))
        for full in (False, True):
            yield Call("linalg.svd", (tall,), {"full_matrices": full}, invariant=lambda r: rebuilt(*r))
            mode = "complete" if full else "reduced"
            yield Call("linalg.qr", (tall,), {"mode": mode}, invariant=lambda r: (r[0] @ r[1], np.abs(r[1])))
        signal = _sample((*stack, 4, 6), dtype)
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
            yield from (
                _call(f"fft.{name}", signal),
                _call(f"fft.{name}", signal, n=5, axis=-2, norm="ortho"),
            )
        for name in ("fftn", "ifftn", "rfftn", "irfftn"):
            yield from (_call(f"fft.{name}", signal), _call(f"fft.{name}", signal, s=(3, 7), axes=(-1, -2)))
        yield from (_call(f"fft.{name}", signal[..., :5]) for name in ("fftshift", "ifftshift"))


def all_calls() -> Iterator[Call]:
    """Yield every call, always in the same order."""
    for chapter in (_elementwise, _structural, _creation_and_dtypes, _extensions):
        yield from chapter()
