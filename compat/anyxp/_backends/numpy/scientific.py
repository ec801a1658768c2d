"""What NumPy gets from SciPy, which is imported at first use. Without it, formulas serve where they can."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

import numpy as np

from ..base import Kernel, Native
from ..special import Formulas

LOOPED_FROM = 48
"""SciPy loops over a stack in Python, which pays only for one matrix, or for matrices of this many rows."""


def from_scipy(module: str) -> Any:
    """Return one of SciPy's modules, or None if it is not installed."""
    try:
        return importlib.import_module(f"scipy.{module}")
    except ImportError:
        return None


def _quietly(formula: Kernel, *operands: Native) -> Native:
    with np.errstate(all="ignore"):
        return formula(*operands)


def _polygamma(special: Any, n: Native, x: Native) -> Native:
    return special.polygamma(n, x).astype(x.dtype, copy=False)


def special_kernel(name: str) -> Kernel:
    """Return a special function for arrays of float32 or wider."""
    special = from_scipy("special")
    if hasattr(special, name):
        own: Kernel = partial(_polygamma, special) if name == "polygamma" else getattr(special, name)
        return own if isinstance(own, np.ufunc) else partial(_quietly, own)
    if not hasattr(Formulas, name):
        raise ImportError(f'special.{name}() on NumPy needs SciPy. Install it: pip install "anyxp[special]".')
    return partial(_quietly, getattr(Formulas(np), name))


def linalg_for(a: Native) -> Any:
    """Return SciPy's `linalg`, if it is there and suits this stack of matrices."""
    return from_scipy("linalg") if a.size and (a.ndim == 2 or a.shape[-2] >= LOOPED_FROM) else None
