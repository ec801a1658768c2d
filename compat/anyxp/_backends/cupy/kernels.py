"""The elementwise functions that CuPy gets wrong, each as one kernel that waits for nothing."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import resources
from typing import Any

import cupy

from ..._rules import dtypes as dt
from ..._rules.declaring import PRIMITIVES
from ..._rules.dtypes import DType
from ..._rules.primitives import COMPARISONS
from ..base import Kernel, Native

SOURCE = resources.files(__package__).joinpath("kernels.cuh").read_text(encoding="utf-8")
_COMPLEX = "acosh divide expm1 log log10 log1p log2 maximum minimum pow reciprocal sign tan tanh".split()

fill = cupy.ElementwiseKernel("T value", "T out", "out = value", "anyxp_fill")
"""CuPy's own fill uses a memset for any value that equals zero, and so loses the sign of -0.0."""


def _kernel(name: str, arity: int, through: str = "", result: str = "T") -> Kernel:
    """Return a function of the source, for arrays of one dtype or scalars, computed `through` a type."""
    names = "abc"[:arity]
    call = f"out = {result}(anyxp::{name}_of({', '.join(f'{through}({one})' for one in names)}))"
    launch = cupy.ElementwiseKernel(
        ", ".join(f"T {one}" for one in names), f"{result} out", call, f"anyxp_{name}", preamble=SOURCE
    )

    def kernel(*operands: Any) -> Native:
        scalar = next(x for x in operands if isinstance(x, cupy.ndarray)).dtype.type
        return launch(*[x if isinstance(x, cupy.ndarray) else scalar(x) for x in operands])

    return kernel


CLIP = {"d": _kernel("clip", 3), "e": _kernel("clip", 3, "float")} | dict.fromkeys(
    "FD", _kernel("complex_clip", 3)
)
"""By NumPy's character for a dtype. That of float64 serves all others."""


def corrections() -> Iterator[tuple[str, tuple[DType, ...], Kernel]]:
    """Yield each function's name, the dtypes for which it needs mending, and the replacement."""
    for name in ("floor_divide", "remainder", "sign"):
        yield name, (dt.float32, dt.float64), _kernel(name, PRIMITIVES[name].arity)
        yield name, (dt.float16,), _kernel(name, PRIMITIVES[name].arity, "float")
    yield "nextafter", (dt.float16,), _kernel("half_nextafter", 2, "float")
    yield "sign", dt.INTEGERS, cupy.sign  # array-api-compat's reads a mask on the host
    for name in ("bitwise_left_shift", "bitwise_right_shift"):
        yield name, dt.INTEGERS, _kernel(name, 2)
    for name in _COMPLEX:
        yield name, dt.COMPLEX, _kernel(f"complex_{name}", PRIMITIVES[name].arity)
    for name in COMPARISONS[2:]:
        yield name, dt.COMPLEX, _kernel(f"complex_{name}", 2, result="bool")
