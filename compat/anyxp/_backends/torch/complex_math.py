"""Elementwise functions of complex tensors, which Torch lacks or in which it mixes the parts."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch

from .. import special_cases
from ..base import Kernel
from ..loading import ops_for
from .tensors import DTYPES, RELEASE, Tensor, can_read, is_compiling, is_constant

_as_complex, _as_real = torch.view_as_complex, torch.view_as_real
_SMALL = 256  # elements


def _by_parts(function: Kernel) -> Kernel:
    """Torch scales the second operand by a complex 1, so an infinite part makes the other one NaN."""

    def kernel(*operands: Tensor) -> Tensor:
        parts = []
        for z in operands:
            # One pass instead of three. Only a large result can be slow to broadcast in pairs.
            if not (z.numel() > 1 and z.is_contiguous()) and max([x.numel() for x in operands]) > _SMALL:
                real = function(*[z.real for z in operands])
                return torch.complex(real, function(*[z.imag for z in operands]))
            parts.append(_as_real(z.resolve_conj() if is_compiling() or z.is_conj() else z))
        return _as_complex(function(*parts).contiguous())

    return kernel


def _compare(strictly: Kernel, finally_: Kernel) -> Kernel:
    """NumPy orders complex numbers by real part and then by imaginary part; NaN compares false."""

    def kernel(x1: Tensor, x2: Tensor, /) -> Tensor:
        decided = strictly(x1.real, x2.real) & ~x1.imag.isnan() & ~x2.imag.isnan()
        return decided | ((x1.real == x2.real) & finally_(x1.imag, x2.imag))

    return kernel


def _pick(first_wins: Kernel) -> Kernel:
    return lambda x1, x2: torch.where(x1.isnan() | first_wins(x1, x2), x1, x2)


def _acos(z: Tensor, /) -> Tensor:
    """Torch takes `pi / 2 - asin(z)`, which cancels near 1 and loses the sign of a zero."""
    w = torch.acosh(z)
    one = z.real.new_ones(())  # `abs` and `copysign` of the values would lose the gradient at zero
    return torch.complex(w.imag * one.copysign(w.imag.detach()), -w.real * one.copysign(z.imag.detach()))


def _asin(z: Tensor, /) -> Tensor:
    """Before 2.8, Torch's own gives NaN for an infinite part."""
    w = torch.asinh(torch.complex(-z.imag, z.real))
    return torch.complex(w.imag, -w.real)


def _with_numpys_special_cases(name: str, function: Kernel) -> Kernel:
    """Before 2.7, the vector code of the CPU gives NaN for many infinite, NaN or zero parts."""

    def kernel(*operands: Tensor) -> Tensor:
        result: Tensor = function(*operands)
        if not (can_read(result) and is_constant(result)) or not result.isnan().any():
            return result
        by_numpy = ops_for("numpy").kernel(name, DTYPES[result.dtype])
        with np.errstate(all="ignore"):
            return torch.from_numpy(np.asarray(by_numpy(*[z.numpy(force=True) for z in operands])))

    return kernel


def _pow(x1: Tensor, x2: Tensor, /) -> Tensor:
    if can_read(x1) and can_read(x2) and is_constant(x1) and is_constant(x2):
        with np.errstate(all="ignore"):  # NumPy reads the same memory, and needs none of the passes below
            return torch.from_numpy(np.asarray(np.power(x1.numpy(force=True), x2.numpy(force=True))))
    power = special_cases.complex_pow(torch, x1, x2)
    exact = special_cases.with_whole_powers(torch, x1.detach(), x2.detach(), power.detach())
    return torch.where(power.isfinite(), exact + (power - power.detach()), power)  # with the power's gradient


KERNELS: dict[str, Kernel] = {
    "add": _by_parts(torch.add),
    "subtract": _by_parts(torch.subtract),
    "negative": _by_parts(torch.negative),
    "round": _by_parts(torch.round),
    "less": _compare(torch.lt, torch.lt),
    "less_equal": _compare(torch.lt, torch.le),
    "greater": _compare(torch.gt, torch.gt),
    "greater_equal": _compare(torch.gt, torch.ge),
    "maximum": _pick(_compare(torch.gt, torch.ge)),
    "minimum": _pick(_compare(torch.lt, torch.le)),
    "expm1": partial(special_cases.complex_expm1, torch, torch.complex),
    "log1p": partial(special_cases.complex_log1p, torch, torch.complex),
    "acos": _acos,
    "pow": _pow,
    "reciprocal": lambda z: torch.divide(z.new_ones(()), z),
    "sign": partial(special_cases.complex_sign, torch, torch.complex),
    "tanh": partial(special_cases.complex_tanh, torch, torch.complex),
}
if RELEASE < (2, 7):
    for _name in ("atan", "divide", "exp", "expm1", "reciprocal"):
        KERNELS[_name] = _with_numpys_special_cases(_name, KERNELS.get(_name) or getattr(torch, _name))
if RELEASE < (2, 8):
    KERNELS["asin"] = _asin
