"""The gradient of each primitive, by chapter. A composite needs none."""

from . import elementwise, fourier, indexing, linalg, products, reductions, special
from .table import CONSTANT, EXPANSIONS, REFUSED, RULES

__all__ = ["CONSTANT", "EXPANSIONS", "REFUSED", "RULES"]
del elementwise, fourier, indexing, linalg, products, reductions, special
