"""What SciPy finds as `special` in an array's namespace. Wrapping an array must lose nothing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .._core.array import SCALAR, Array, wrap
from .._core.operands import gather


def _call(name: str, *args: Any, **options: Any) -> Array:
    """Give the library's own arrays back to SciPy, which then dispatches as it does for those."""
    function = getattr(sys.modules["scipy.special"], name)
    found, ctx = gather(name, args, optional=True)
    natives = [x._native if type(x) is Array else x for x in found]
    return wrap(ctx.ops.foreign(function, *natives, **options), ctx, SCALAR)


def on_native_arrays(name: str) -> Callable[..., Array]:
    """Return one of SciPy's functions that anyxp does not have."""
    if name == "psi":
        return serving(name, sys.modules["anyxp"].special.digamma)
    if name.startswith("_") or not callable(getattr(sys.modules.get("scipy.special"), name, None)):
        raise AttributeError(f"module 'anyxp.special' has no attribute {name!r}")
    return functools.partial(_call, name)


def serving(name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    """Return one of anyxp's functions, which leaves to SciPy the complex input that only SciPy takes."""
    if name not in ("erf", "erfc", "erfcx", "ndtr", "log_ndtr", "gamma", "digamma", "psi"):
        return function

    @functools.wraps(function)
    def call(x: Any, /, *args: Any, **options: Any) -> Array:
        if type(x) is Array and x.dtype.kind == "c" and "scipy.special" in sys.modules:
            return _call(name, x, *args, **options)
        return function(x, *args, **options)

    return call
