"""The gradient of each primitive, by chapter. A composite needs none."""

from . import elementwise, fourier, indexing, linalg, products, reductions, special
from .table import EXPANSIONS, RULES

__all__ = ["EXPANSIONS", "RULES"]
del elementwise, fourier, indexing, linalg, products, reductions, special
