"""The named tuples that functions return, through both doors."""

import math
from typing import Generic, NamedTuple, TypeVar

A = TypeVar("A")


class UniqueAllResult(NamedTuple, Generic[A]):
    values: A
    indices: A
    inverse_indices: A
    counts: A


class UniqueCountsResult(NamedTuple, Generic[A]):
    values: A
    counts: A


class UniqueInverseResult(NamedTuple, Generic[A]):
    values: A
    inverse_indices: A


class EigResult(NamedTuple, Generic[A]):
    eigenvalues: A
    eigenvectors: A


class EighResult(NamedTuple, Generic[A]):
    eigenvalues: A
    eigenvectors: A


class QRResult(NamedTuple, Generic[A]):
    Q: A
    R: A


class SlogdetResult(NamedTuple, Generic[A]):
    sign: A
    logabsdet: A


class SVDResult(NamedTuple, Generic[A]):
    U: A
    S: A
    Vh: A


class FloatInfo(NamedTuple, Generic[A]):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: A

    @property
    def tiny(self) -> float:
        """NumPy's name for `smallest_normal`."""
        return self.smallest_normal

    @property
    def smallest_subnormal(self) -> float:
        """The least positive number."""
        return self.smallest_normal * self.eps

    @property
    def epsneg(self) -> float:
        """The gap between 1 and the number below it."""
        return self.eps / 2

    @property
    def nmant(self) -> int:
        """The number of bits in the fraction."""
        return 1 - math.frexp(self.eps)[1]

    @property
    def nexp(self) -> int:
        """The number of bits in the exponent."""
        return self.bits - 1 - self.nmant

    @property
    def maxexp(self) -> int:
        """The least power of 2 that overflows."""
        return math.frexp(self.max)[1]

    @property
    def minexp(self) -> int:
        """The power of 2 that `smallest_normal` is."""
        return 2 - self.maxexp

    @property
    def precision(self) -> int:
        """The number of decimal digits that are kept."""
        return int(-math.log10(self.eps))

    @property
    def resolution(self) -> float:
        """`10 ** -precision`."""
        return 10.0**-self.precision


class IntegerInfo(NamedTuple, Generic[A]):
    bits: int
    max: int
    min: int
    dtype: A
