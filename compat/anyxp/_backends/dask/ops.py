"""Dask. Every function only builds a graph, and a write gives a new graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ... import _dtypes as dt
from ..._dtypes import DType
from .. import ops_for
from ..base import Kernel, Native, Ops
from ..numpy_like import HostSeededGenerator
from . import (
    assignment,
    blocks,
    collection,
    creation,
    fft,
    indexing,
    linalg,
    manipulation,
    ordering,
    reductions,
)


def _corrected_block(name: str, dtype: DType, *operands: Any) -> Any:
    return ops_for("numpy").kernel(name, dtype)(*blocks.as_arrays(operands))


def _by_blocks(name: str, dtype: DType, *operands: Any) -> Native:
    """Apply NumPy's elementwise function for one dtype, with any correction."""
    numpy = ops_for("numpy")
    is_corrected = dtype in numpy.corrections.get(name, ())
    function = partial(_corrected_block, name, dtype) if is_corrected else numpy.kernel(name, dtype)
    result = function(*[np.empty(0, dt.NUMPY[dtype])] * len(operands))
    return blocks.elementwise(function, result.dtype, *operands)


class DaskOps(Ops):
    array_type = da.Array
    is_lazy = True

    from_numpy: Any = staticmethod(blocks.from_numpy)
    register_wrapper: Any = staticmethod(collection.register)
    moveaxis = staticmethod(da.moveaxis)

    def __init__(self) -> None:
        for module in (assignment, creation, indexing, linalg, manipulation, ordering, reductions):
            vars(self).update({name: getattr(module, name) for name in module.__all__})
        vars(self).update(fft.FUNCTIONS)
        super().__init__(compat)
        for name, kernels in ops_for("numpy").corrections.items():
            self.corrections[name] = {dtype: self.kernel(name, dtype) for dtype in kernels}

    def kernel(self, name: str, dtype: DType) -> Kernel:
        return partial(_by_blocks, name, dtype)

    def place(self, device: Any) -> Any:
        return None

    def dtypes(self, device: Any = None) -> dict[DType, Any]:
        return dict(dt.NUMPY)

    def adopt(self, x: Native) -> Native:
        if type(x._meta) is not np.ndarray:
            raise TypeError(
                f"this Dask array has blocks of type {type(x._meta).__name__}, and anyxp computes on plain "
                "NumPy blocks. Convert them with x.map_blocks."
            )
        return x

    def promoted(self, operands: Sequence[Any]) -> Sequence[Native]:
        dtype = np.result_type(*[getattr(x, "dtype", x) for x in operands])
        return [x.astype(dtype) if isinstance(x, da.Array) else self.scalar(x, dtype, None) for x in operands]

    def cast(self, x: Native, dtype: Any) -> Native:
        return self.copy(x) if x.dtype == dtype else x.astype(dtype)

    def copy(self, x: Native) -> Native:
        return x.copy()

    def has_values(self, x: Native) -> bool:
        return False

    def to_numpy(self, x: Native) -> Any:
        return np.asarray(x.compute())

    def can_share(self, x: Any) -> bool:
        return False

    can_share_with_numpy = can_share

    def export(self, x: Native, **options: Any) -> Any:
        if options.get("copy") is False:
            raise BufferError("a Dask array has no memory to share until it is computed. Allow a copy.")
        return self.to_numpy(x).__dlpack__(**options)

    def from_dlpack(self, x: Any, /, *, device: Any = None, copy: bool | None = None) -> Native:
        """Take a copy of an array through DLPack."""
        if isinstance(x, da.Array):
            return x.copy()
        if copy is False:
            raise ValueError("Dask keeps its own copy of an array. Leave out copy=False.")
        return blocks.from_numpy(np.from_dlpack(x, device="cpu"))

    def dlpack_device(self, x: Native) -> tuple[int, int]:
        return 1, 0

    def generator(self, host: Any, place: Any) -> Any:
        return HostSeededGenerator(lambda: da.random.default_rng(int(host.integers(2**63))))

    def where(self, condition: Native, x1: Any, x2: Any, /) -> Native:
        """Choose from two arrays."""
        x1, x2 = self.promoted((x1, x2))
        return blocks.elementwise(np.where, x1.dtype, condition, x1, x2)

    def clip(self, x: Native, /, min: Any = None, max: Any = None) -> Native:
        """Limit values to a range, keeping the dtype of `x`."""
        return blocks.elementwise(partial(blocks.on_numpy, "clip"), x.dtype, x, min, max)
