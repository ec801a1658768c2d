"""The dtype policy: the one floating dtype that is used wherever nothing else decides."""

from __future__ import annotations

from anyxp_devices import Block, Setting

from .dtypes import DType, DTypeLike, as_dtype, float64, named

_CHOICES = "float64, float32, float16 or bfloat16"


def _parse(spec: DTypeLike) -> DType:
    try:
        dtype = named(spec) if isinstance(spec, str) else as_dtype(spec)
    except ValueError as error:
        problem = str(error).rpartition(" Use one of")[0]
        raise ValueError(f"{problem} The default dtype can be {_CHOICES}.") from None
    if dtype.kind != "f":
        raise ValueError(f"the default dtype must be real floating, and {dtype} is not. Use {_CHOICES}.")
    return dtype


POLICY = Setting("ANYXP_DTYPE", _parse)


def get_default_dtype() -> DType:
    """Return the default floating dtype: float64 until one is set."""
    return POLICY.get() or float64


def set_default_dtype(dtype: DTypeLike, /) -> None:
    """Set the default floating dtype of the whole process, on every library. None unsets it."""
    POLICY.set(dtype)


def using_dtype(dtype: DTypeLike, /) -> Block[DType | None]:
    """Set the default floating dtype in a `with` block or a decorated function, for this thread or task."""
    return POLICY.using(dtype)
