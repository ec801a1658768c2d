"""The elementwise functions that Torch gets wrong or lacks, each for just the dtypes concerned."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.primitives import COMPARISONS
from .. import special_cases
from ..base import Kernel
from . import complex_math, off_cpu, unsigned
from .tensors import (
    BOOL,
    NATIVE,
    RELEASE,
    TENSOR,
    Tensor,
    apart_from,
    can_read,
    check_writable,
    few_values,
    fit,
    is_constant,
    is_finite,
    like,
)
from .unsigned import through_order, through_signed

_RENAMED = {
    "subtract": "sub", "multiply": "mul", "divide": "div", "negative": "neg", "not_equal": "ne",
    "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
    "bitwise_invert": "bitwise_not", "conj": "conj_physical", "equal": "eq",
}  # fmt: skip

_BOOL = (dt.bool,)
_WIDE_UNSIGNED = (dt.uint16, dt.uint32, dt.uint64)
_SIGNED = (dt.int8, dt.int16, dt.int32, dt.int64)
_FULL_FLOATS = (dt.float32, dt.float64)
_FLOATS = (*dt.HALVES, *_FULL_FLOATS)
_REALS = (dt.bool, *dt.INTEGERS, *_FLOATS)
# Torch has no uint16/32/64 kernels for these, but the signed ones produce the same bits.
_SAME_BITS = (
    *("add", "subtract", "multiply", "negative", "square"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert", "bitwise_left_shift"),
)


def plain(name: str) -> Kernel:
    """Return Torch's own function, without array-api-compat's promotion layer. Its methods are quickest."""
    name = _RENAMED.get(name, name)
    function: Kernel = getattr(torch if name in ("real", "imag") else torch.Tensor, name)
    return function


def _zero_for_zero_divisor(function: Kernel) -> Kernel:
    """Integer division by zero raises on the CPU and gives garbage on a GPU, where NumPy gives 0."""

    def kernel(x1: Tensor, x2: Tensor, /) -> Tensor:
        if can_read(x2):
            try:
                return function(x1, x2)
            except RuntimeError:  # any other error comes again below
                pass
        is_zero = x2 == 0
        return function(x1, x2 + is_zero) * ~is_zero

    return kernel


def _without_minus_one(name: str) -> Kernel:
    """Before 2.10, the least integer over -1 kills the process."""
    function = plain(name)

    def kernel(x1: Tensor, x2: Tensor, /) -> Tensor:
        is_minus_one = x2 == -1
        if can_read(is_minus_one) and not is_minus_one.any():
            return function(x1, x2)
        result = function(x1, torch.where(is_minus_one, 1, x2))
        return torch.where(is_minus_one, -result, result)

    return kernel


def _integer_pow(x1: Tensor, x2: Tensor, /) -> Tensor:
    exponents = few_values(x2)
    is_negative = min(exponents, default=0) < 0 if exponents is not None else can_read(x2) and x2.min() < 0
    if is_negative and x1.numel():
        raise ValueError("Integers to negative integer powers are not allowed. Cast the base to a float.")
    return x1.pow(x2)


def _shed_multiples(x1: Tensor, x2: Tensor) -> Tensor:
    """Vector code's `fmod` gives NaN once the quotient overflows, so take off large multiples first."""
    step = 2.0 ** (700 if x1.dtype is torch.float64 else 100)
    return torch.fmod(torch.fmod(x1, x2 * step * step), x2 * step)


def _remainder(x1: Tensor, x2: Tensor, /) -> Tensor:
    if x1.dtype.itemsize == 2:
        return _remainder(x1.float(), x2.float()).to(x1.dtype)
    result = x1.remainder(x2)
    values = few_values(result)
    if not (is_finite(result) if values is None else math.isfinite(sum(values))):
        result = torch.remainder(_shed_multiples(x1, x2), x2)
    elif values is not None and all(values):
        return result
    # A zero must have the divisor's sign. `copysign` on the result would lose a gradient there.
    if is_constant(result):
        return result.copysign_(x2)
    sign = torch.copysign(x2.new_ones(()), x2.detach())
    return (result * sign + 0.0) * sign


def _floor_divide(x1: Tensor, x2: Tensor, /) -> Tensor:
    if x1.dtype.itemsize == 2:  # the half kernels round after every step
        return _floor_divide(x1.float(), x2.float()).to(x1.dtype)
    floored = x1.div(x2, rounding_mode="floor")
    if is_finite(floored) and is_finite(x2):
        return floored
    x1, x2 = x1.detach(), x2.detach()  # a quotient's gradient is NaN at a zero, even where it is not used
    result = special_cases.floor_divide(torch, lambda *_: floored, x1, x2)
    # Where vector code's `fmod` gives up, the quotient is far too large to have a fraction.
    return torch.where(torch.isnan(result), torch.div(x1, x2), result)


def _without_early_overflow(function: Kernel) -> Kernel:
    """Vector code for `sinh` and `cosh` overflows where `exp(x)` does, though half of it still fits."""

    def kernel(x: Tensor, /) -> Tensor:
        result = function(x)
        if is_finite(result):
            return result
        limit = 700 if x.dtype is torch.float64 else 80
        wide = x.float() if x.dtype is torch.bfloat16 else x
        inner = wide.clamp(-limit, limit)
        return (function(inner) * torch.exp(wide.abs() - inner.abs())).to(x.dtype)

    return kernel


def _sign(x: Tensor, /) -> Tensor:
    return x.sign() if is_finite(x) else torch.where(torch.isnan(x), x, torch.sign(x))


def _is_positive(x: Tensor, /) -> Tensor:
    return x.to(torch.bool).to(x.dtype)


def corrections() -> Iterator[tuple[str, tuple[DType, ...], Kernel]]:
    """Yield each function's name, the dtypes for which it needs mending, and the replacement."""
    for name in _SAME_BITS:
        yield name, _WIDE_UNSIGNED, through_signed(plain(name))
    for name in (*COMPARISONS[2:], "maximum", "minimum"):
        yield name, _WIDE_UNSIGNED, through_order(plain(name))
    yield "bitwise_right_shift", _WIDE_UNSIGNED, unsigned.right_shift
    yield "floor_divide", _WIDE_UNSIGNED, unsigned.floor_divide
    yield "remainder", _WIDE_UNSIGNED, unsigned.remainder
    yield "pow", _WIDE_UNSIGNED, unsigned.power
    yield "sign", _WIDE_UNSIGNED, _is_positive

    # Missing, or returning the input itself, so that a later write would change both.
    yield "abs", (dt.bool, *_WIDE_UNSIGNED), torch.clone
    yield "positive", dt.ALL[1:], torch.clone
    yield "conj", _REALS, torch.clone
    yield "imag", _REALS, torch.zeros_like
    for name in ("ceil", "floor", "round", "trunc"):
        yield name, _BOOL, torch.clone

    for name in ("floor_divide", "remainder"):
        yield name, (*_SIGNED, dt.uint8), _zero_for_zero_divisor(plain(name))
        if RELEASE < (2, 10):
            yield name, (dt.int32, dt.int64), _zero_for_zero_divisor(_without_minus_one(name))
    yield "pow", _SIGNED, _integer_pow

    yield "floor_divide", _FLOATS, _floor_divide
    yield "remainder", _FLOATS, _remainder
    yield "sign", _FLOATS, _sign
    for name in ("sinh", "cosh"):
        yield name, (dt.bfloat16, *_FULL_FLOATS), _without_early_overflow(plain(name))

    for name, kernel in complex_math.KERNELS.items():
        yield name, dt.COMPLEX, kernel


_RANGES = {NATIVE[dtype]: bounds for dtype, bounds in dt.RANGE.items()}
_CLAMPED = frozenset(NATIVE[dtype] for dtype in (*_SIGNED, dt.uint8, *_FULL_FLOATS))
_SCALARS = (float, int, bool, complex)  # the compiler of Torch 2.6 cannot look a class up in a set
_TAKE_SCALARS = ("add", "subtract", "multiply", "divide", *COMPARISONS)


def _scalar_pow(x: Tensor, exponent: float) -> Tensor:
    """A Python exponent lets Torch use its quick kernels, of which those for roots differ from `pow`."""
    if x.is_complex():  # small powers are exact products
        if exponent == 0.5:
            return x.sqrt()
        is_small = exponent in (1, 2, 3)
        return (
            torch.pow(x, int(exponent.real))
            if is_small
            else complex_math.KERNELS["pow"](x, like(exponent, x))
        )
    if exponent == 0.5:
        root, values = x.sqrt(), few_values(x)
        if values and min(values) > 0 and math.isfinite(sum(values)):
            return root
        if not is_finite(root):
            return special_cases.pow_half(torch, x)
        return root.abs_() if is_constant(root) else root + 0.0
    if exponent in (-1, 0, 1, 2, 3):
        return torch.pow(x, exponent)
    return torch.pow(x, like(exponent, x))


def _by_integer(function: Kernel, corrected: Kernel, x: Tensor, value: int) -> Tensor:
    """The corrections of integer powers and division are for operands of 0 or less."""
    return function(x, value) if value > 0 else corrected(x, like(value, x))


def divide_by_scalar(x: Tensor, divisor: float) -> Tensor:
    return x.div(divisor) if x.is_cpu else off_cpu.divide(x, divisor)


def with_scalars(name: str, dtype: DType, kernel: Kernel) -> Kernel:
    """Let a kernel take a Python scalar on either side.

    The scalar becomes a tensor, because Torch takes `scalar / x` for `scalar * (1 / x)` and gives
    scalars more precision than a half-precision array has.
    """
    on_the_right: Kernel | None = None
    if name in _TAKE_SCALARS and kernel is plain(name) and dtype in (*_FULL_FLOATS, *_SIGNED):
        on_the_right = divide_by_scalar if name == "divide" else kernel
    elif name == "pow" and dtype in (*_FULL_FLOATS, *dt.COMPLEX):
        on_the_right = _scalar_pow
    elif name in ("pow", "floor_divide", "remainder") and dtype in (*_SIGNED, dt.uint8):
        on_the_right = partial(_by_integer, plain(name), kernel)

    def scalar_kernel(x1: Any, x2: Any, /) -> Tensor:
        if type(x2) in _SCALARS:
            return on_the_right(x1, x2) if on_the_right else kernel(x1, like(x2, x1))
        return kernel(like(x1, x2), x2)

    return scalar_kernel


def in_place(name: str, dtype: DType, corrected: bool) -> Kernel | None:
    """Return Torch's in-place method behind the checks that it lacks, where that method is right."""
    float_pow = name == "pow" and dtype in _FULL_FLOATS
    divides = name == "divide"
    by_parts = name in ("add", "subtract") and dtype in dt.COMPLEX
    same_bits = name in _SAME_BITS and dtype in _WIDE_UNSIGNED
    is_careful = divides and corrected and dtype in dt.COMPLEX  # before 2.7
    if corrected and not (by_parts or same_bits or is_careful):
        return None
    method = getattr(torch.Tensor, f"{name}_")
    takes_scalars = dtype in (*_FULL_FLOATS, *_SIGNED, dt.uint8) and not float_pow

    def kernel(x1: Tensor, x2: Any, /) -> Tensor:
        check_writable(x1)
        if type(x2) not in _SCALARS:
            x2 = apart_from(x2, x1)
        elif not (takes_scalars or (float_pow and x2 in (2, 3))) or (divides and not x1.is_cpu):
            x2 = like(x2, x1)
        if by_parts:
            method(x1.real, x2.real)
            method(x1.imag, x2.imag)
        elif same_bits:
            method(unsigned.signed(x1), unsigned.signed(x2))
        elif (
            is_careful
            and can_read(x1)
            and not (is_finite(x1) and is_finite(x2) and x2.count_nonzero() == x2.numel())
        ):
            x1.copy_(complex_math.KERNELS["divide"](x1.clone(), x2))
        else:
            method(x1, x2)
        return x1

    return kernel


def _is_bound(bound: Any, dtype: Any) -> bool:
    """Return whether `clamp` takes a bound as it is, and keeps the dtype."""
    if type(bound) is TENSOR:
        return bound.dtype is dtype
    if dtype in _RANGES:
        return bound is None or (type(bound) is int and _RANGES[dtype][0] <= bound <= _RANGES[dtype][1])
    return bound is None or (type(bound) is float and -65504 <= bound <= 65504)


def clip(x: Tensor, /, min: Any = None, max: Any = None, **kwargs: Any) -> Tensor:
    """Limit values to a range, keeping the dtype of `x`."""
    dtype = x.dtype
    if dtype.is_floating_point:
        if type(min) in (float, int) and type(max) in (float, int) and min <= max:
            if not kwargs and -65504 <= min <= max <= 65504:
                return x.clamp(min, max)
            return torch.clamp(x, fit(min, dtype), fit(max, dtype), **kwargs)
    elif dtype in _RANGES:  # a bound beyond the range has no effect
        min = None if type(min) is int and min <= _RANGES[dtype][0] else min
        max = None if type(max) is int and max >= _RANGES[dtype][1] else max
    is_pair = max is not None if min is None else max is None or type(min) is type(max)
    if is_pair and dtype in _CLAMPED and not kwargs and _is_bound(min, dtype) and _is_bound(max, dtype):
        return x.clamp(min, max)
    if min is None and max is None:
        return torch.clone(x)
    bounds = [None if bound is None else like(bound, x).to(dtype) for bound in (min, max)]
    if dtype in unsigned.SIGNED:
        ordered = [None if part is None else unsigned.to_ordered(part) for part in (x, *bounds)]
        return unsigned.from_ordered(torch.clamp(*ordered, **kwargs), dtype)
    if dtype.is_complex or dtype is BOOL:
        for name, bound in zip(("maximum", "minimum"), bounds, strict=True):
            if bound is not None:
                x = (complex_math.KERNELS[name] if dtype.is_complex else plain(name))(x, bound)
        return x
    return torch.clamp(x, *bounds, **kwargs)
