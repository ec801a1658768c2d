"""Dask. Every function only builds a graph, and a write gives a new graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import array_api_compat.dask.array as compat
import dask
import dask.array as da
import numpy as np

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..base import Kernel, Native, Ops, kernel_of
from ..loading import ops_for
from ..numpy.substitutes import ELEMENTWISE
from ..numpy_like import HostSeededGenerator
from . import (
    assignment,
    blocks,
    creation,
    indexing,
    linalg,
    manipulation,
    ordering,
    reductions,
    sequences,
)
from . import fft as fourier


def _corrected_block(name: str, dtype: DType, *operands: Any) -> Any:
    return kernel_of(ops_for("numpy"), name, dtype)(*blocks.as_arrays(operands))


def _by_blocks(name: str, dtype: DType, *operands: Any) -> Native:
    """Apply NumPy's elementwise function for one dtype, with any correction."""
    numpy = ops_for("numpy")
    function = kernel_of(numpy, name, dtype)
    if function is not getattr(np, name, None):  # a correction or a definition, which a worker must look up
        function = partial(_corrected_block, name, dtype)
    result = function(*[np.empty(0, dt.NUMPY[dtype])] * len(operands))
    return blocks.elementwise(function, result.dtype, *operands)


def _special_by_blocks(name: str, dtype: DType, *operands: Native) -> Native:
    return blocks.elementwise(partial(_corrected_block, name, dtype), dt.NUMPY[dtype], *operands)


def _substitute_by_blocks(function: Kernel, *operands: Native) -> Native:
    return blocks.elementwise(function, function(*[np.empty(0, x.dtype) for x in operands]).dtype, *operands)


def _checked_block(error: type[Exception], problem: str, x: Any, holds: Any) -> Any:
    return blocks.on_numpy("checked", x, holds, error, problem)


class DaskOps(Ops):
    array_type = da.Array
    is_lazy = True

    from_numpy: Any = staticmethod(blocks.from_numpy)
    moveaxis = staticmethod(da.moveaxis)

    setitem = staticmethod(assignment.setitem)
    combine_at = staticmethod(assignment.combine_at)

    empty = staticmethod(creation.empty)
    empty_like = staticmethod(creation.empty_like)
    eye = staticmethod(creation.eye)
    full = staticmethod(creation.full)
    full_like = staticmethod(creation.full_like)
    ones = staticmethod(creation.ones)
    ones_like = staticmethod(creation.ones_like)
    tril = staticmethod(creation.tril)
    triu = staticmethod(creation.triu)
    zeros = staticmethod(creation.zeros)
    zeros_like = staticmethod(creation.zeros_like)

    getitem = staticmethod(indexing.getitem)
    nonzero = staticmethod(indexing.nonzero)
    take = staticmethod(indexing.take)
    take_along_axis = staticmethod(indexing.take_along_axis)

    cholesky = staticmethod(linalg.cholesky)
    cross = staticmethod(linalg.cross)
    det = staticmethod(linalg.det)
    diagonal = staticmethod(linalg.diagonal)
    eig = staticmethod(linalg.eig)
    eigh = staticmethod(linalg.eigh)
    eigvals = staticmethod(linalg.eigvals)
    eigvalsh = staticmethod(linalg.eigvalsh)
    einsum = staticmethod(linalg.einsum)
    inv = staticmethod(linalg.inv)
    matmul = staticmethod(linalg.matmul)
    matrix_norm = staticmethod(linalg.matrix_norm)
    matrix_power = staticmethod(linalg.matrix_power)
    outer = staticmethod(linalg.outer)
    pinv = staticmethod(linalg.pinv)
    qr = staticmethod(linalg.qr)
    slogdet = staticmethod(linalg.slogdet)
    solve = staticmethod(linalg.solve)
    svd = staticmethod(linalg.svd)
    svdvals = staticmethod(linalg.svdvals)
    tensordot = staticmethod(linalg.tensordot)
    vecdot = staticmethod(linalg.vecdot)
    vector_norm = staticmethod(linalg.vector_norm)

    broadcast_to = staticmethod(manipulation.broadcast_to)
    concat = staticmethod(manipulation.concat)
    diff = staticmethod(manipulation.diff)
    expand_dims = staticmethod(manipulation.expand_dims)
    flip = staticmethod(manipulation.flip)
    meshgrid = staticmethod(manipulation.meshgrid)
    repeat = staticmethod(manipulation.repeat)
    reshape = staticmethod(manipulation.reshape)
    roll = staticmethod(manipulation.roll)
    squeeze = staticmethod(manipulation.squeeze)
    stack = staticmethod(manipulation.stack)
    tile = staticmethod(manipulation.tile)

    argsort = staticmethod(ordering.argsort)
    bincount = staticmethod(ordering.bincount)
    isin = staticmethod(ordering.isin)
    quantile = staticmethod(ordering.quantile)
    searchsorted = staticmethod(ordering.searchsorted)
    sort = staticmethod(ordering.sort)
    unique_all = staticmethod(ordering.unique_all)
    unique_counts = staticmethod(ordering.unique_counts)
    unique_inverse = staticmethod(ordering.unique_inverse)
    unique_values = staticmethod(ordering.unique_values)

    all = staticmethod(reductions.all)
    any = staticmethod(reductions.any)
    argmax = staticmethod(reductions.argmax)
    argmin = staticmethod(reductions.argmin)
    count_nonzero = staticmethod(reductions.count_nonzero)
    cumulative_prod = staticmethod(reductions.cumulative_prod)
    cumulative_sum = staticmethod(reductions.cumulative_sum)
    max = staticmethod(reductions.max)
    mean = staticmethod(reductions.mean)
    min = staticmethod(reductions.min)
    prod = staticmethod(reductions.prod)
    std = staticmethod(reductions.std)
    sum = staticmethod(reductions.sum)
    var = staticmethod(reductions.var)

    fft = staticmethod(partial(fourier._transform, "fft"))
    ifft = staticmethod(partial(fourier._transform, "ifft"))
    fftn = staticmethod(partial(fourier._transform_axes, "fftn"))
    ifftn = staticmethod(partial(fourier._transform_axes, "ifftn"))
    rfft = staticmethod(partial(fourier._transform, "rfft"))
    irfft = staticmethod(partial(fourier._transform, "irfft"))
    rfftn = staticmethod(partial(fourier._transform_axes, "rfftn"))
    irfftn = staticmethod(partial(fourier._transform_axes, "irfftn"))
    hfft = staticmethod(partial(fourier._transform, "hfft"))
    ihfft = staticmethod(partial(fourier._transform, "ihfft"))
    fftshift = staticmethod(fourier.fftshift)
    ifftshift = staticmethod(fourier.ifftshift)

    def __init__(self) -> None:
        super().__init__(compat)
        for name, kernels in ops_for("numpy").corrections.items():
            self.corrections[name] = {dtype: self.kernel(name, dtype) for dtype in kernels}

    def kernel(self, name: str, dtype: DType) -> Kernel:
        return partial(_by_blocks, name, dtype)

    def substitute(self, name: str) -> Kernel | None:
        if name in ELEMENTWISE:
            return partial(_substitute_by_blocks, getattr(np, name))
        return sequences.SUBSTITUTES.get(name)

    def special_kernel(self, name: str, dtype: DType) -> Kernel:
        ops_for("numpy").special_kernel(name, dtype)  # which says now if SciPy is missing
        return partial(_special_by_blocks, name, dtype)

    def solve_triangular(self, a: Native, b: Native, /, *, lower: bool) -> Native:
        return blocks.over_cores("solve_triangular", (a, 2), (b, 2), lower=lower)

    def lu(self, a: Native, /) -> Any:
        return blocks.over_cores("lu", (a, 2))

    def expm(self, a: Native, /) -> Native:
        return blocks.over_cores("expm", (a, 2))

    def materialize(self, arrays: Sequence[Native], /) -> Sequence[Native]:
        """The chunks depend on the shape alone, so that a loop does not split them further at each step."""
        if any(math.isnan(x.size) for x in arrays):
            arrays = [self.with_known_shape(x) for x in dask.persist(*arrays)]
        wanted = [dict(enumerate(blocks.chunks_for(x.shape, x.dtype))) for x in arrays]
        return list(dask.persist(*map(blocks.rechunked, arrays, wanted)))

    def windows(self, x: Native, width: int, axis: int, /) -> Native:
        return da.lib.stride_tricks.sliding_window_view(blocks.solid(x, axis, "windows"), width, axis)

    def checked(self, x: Native, holds: Native, error: type[Exception], problem: str, /) -> Native:
        return blocks.elementwise(partial(_checked_block, error, problem), x.dtype, x, holds)

    def with_known_shape(self, x: Native, /) -> Native:
        return x.copy().compute_chunk_sizes() if math.isnan(x.size) else x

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

    def from_parts(self, real: Native, imag: Native, dtype: Any) -> Native:
        return blocks.elementwise(partial(blocks.on_numpy, "from_parts", dtype=dtype), dtype, real, imag)

    def has_values(self, x: Native) -> bool:
        return False

    def to_numpy(self, x: Native) -> Any:
        return np.asarray(x.compute())

    def can_share(self, x: Any) -> bool:
        return False

    can_share_with_numpy = can_share

    def export(self, x: Native, /, **options: Any) -> Any:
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
