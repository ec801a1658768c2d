"""The named tuples that functions return, through both doors."""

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


class IntegerInfo(NamedTuple, Generic[A]):
    bits: int
    max: int
    min: int
    dtype: A
