"""PyTorch. The modules beside this one say, each for one family of functions, what is mended and why."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch
import torch.utils._pytree as pytree

from anyxp_devices import Device

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.primitives import Primitives
from ..base import Kernel, Ops
from ..engines import Engine
from ..top_places import top_places
from . import (
    creation,
    direct,
    elementwise,
    indexing,
    linalg,
    manipulation,
    off_cpu,
    ordering,
    promotion,
    reductions,
    scattering,
    special,
    substitutes,
)
from .engine import CompilingEngine
from .random import TorchGenerator
from .tensors import (
    INT64,
    NATIVE,
    Tensor,
    can_read,
    fit,
    has_gradient,
    is_compiling,
    is_concrete,
    is_finite,
    resolved,
)

# Errors of autograd, of transforms and of the device itself have no counterpart in NumPy.
_TORCHS_OWN = re.compile(r"grad|vmap|inplace|in-place|inference|CUDA|cuBLAS|cuSOLVER|MPS|ASSERT|[Ff]ake")
_TRANSLATIONS: tuple[tuple[str, type[Exception]], ...] = (
    (r"can't allocate memory", MemoryError),
    (r"non-zero size|numel\(\) == 0|expected a non-empty", ValueError),
    (r"out of bounds|out of range", IndexError),
    (r"not implemented for|can't be cast|[Uu]nsupported dtype", TypeError),
)


class TorchOps(Ops):
    array_type = torch.Tensor
    is_compiling = staticmethod(is_compiling)
    has_negative_strides = promotes = False
    takes_arrays_only = True
    may_return_input = ("conj", "positive")

    unique_all = Primitives.unique_all
    unique_counts = Primitives.unique_counts
    unique_inverse = Primitives.unique_inverse

    arange = staticmethod(creation.arange)
    asarray = staticmethod(creation.asarray)
    astype = staticmethod(creation.astype)
    can_share = staticmethod(creation.can_share)
    empty = staticmethod(creation.empty)
    eye = staticmethod(creation.eye)
    from_dlpack = staticmethod(creation.from_dlpack)
    from_numpy = staticmethod(creation.from_numpy)
    full = staticmethod(creation.full)
    full_like = staticmethod(creation.full_like)
    linspace = staticmethod(creation.linspace)
    ones = staticmethod(creation.ones)
    zeros = staticmethod(creation.zeros)

    clip = staticmethod(elementwise.clip)

    getitem = staticmethod(indexing.getitem)
    setitem = staticmethod(indexing.setitem)
    take = staticmethod(indexing.take)
    take_along_axis = staticmethod(indexing.take_along_axis)

    cross = staticmethod(linalg.cross)
    det = staticmethod(linalg.det)
    diagonal = staticmethod(linalg.diagonal)
    eig = staticmethod(linalg.eig)
    eigvals = staticmethod(linalg.eigvals)
    einsum = staticmethod(linalg.einsum)
    inv = staticmethod(linalg.inv)
    matmul = staticmethod(linalg.matmul)
    matrix_norm = staticmethod(linalg.matrix_norm)
    matrix_power = staticmethod(linalg.matrix_power)
    outer = staticmethod(linalg.outer)
    solve = staticmethod(linalg.solve)
    tensordot = staticmethod(linalg.tensordot)
    trace = staticmethod(linalg.trace)
    vecdot = staticmethod(linalg.vecdot)
    vector_norm = staticmethod(linalg.vector_norm)

    broadcast_arrays = staticmethod(manipulation.broadcast_arrays)
    concat = staticmethod(manipulation.concat)
    diff = staticmethod(manipulation.diff)
    expand_dims = staticmethod(manipulation.expand_dims)
    flip = staticmethod(manipulation.flip)
    matrix_transpose = staticmethod(manipulation.matrix_transpose)
    meshgrid = staticmethod(manipulation.meshgrid)
    nonzero = staticmethod(manipulation.nonzero)
    repeat = staticmethod(manipulation.repeat)
    reshape = staticmethod(manipulation.reshape)
    roll = staticmethod(manipulation.roll)
    squeeze = staticmethod(manipulation.squeeze)
    stack = staticmethod(manipulation.stack)
    tril = staticmethod(manipulation.tril)
    triu = staticmethod(manipulation.triu)
    unstack = staticmethod(manipulation.unstack)
    where = staticmethod(manipulation.where)

    argmax = staticmethod(ordering.argmax)
    argmin = staticmethod(ordering.argmin)
    argsort = staticmethod(ordering.argsort)
    isin = staticmethod(ordering.isin)
    max = staticmethod(ordering.max)
    min = staticmethod(ordering.min)
    searchsorted = staticmethod(ordering.searchsorted)
    sort = staticmethod(ordering.sort)

    can_cast = staticmethod(promotion.can_cast)
    promoted = staticmethod(promotion.promoted)
    result_type = staticmethod(promotion.result_type)

    all = staticmethod(reductions.all)
    any = staticmethod(reductions.any)
    bincount = staticmethod(reductions.bincount)
    count_nonzero = staticmethod(reductions.count_nonzero)
    cumulative_prod = staticmethod(reductions.cumulative_prod)
    cumulative_sum = staticmethod(reductions.cumulative_sum)
    mean = staticmethod(reductions.mean)
    prod = staticmethod(reductions.prod)
    std = staticmethod(reductions.std)
    sum = staticmethod(reductions.sum)
    var = staticmethod(reductions.var)

    def __init__(self) -> None:
        super().__init__(compat)
        for name, dtypes, kernel in elementwise.corrections():
            self.correct(name, dtypes, kernel)

    moveaxis = staticmethod(torch.movedim)  # its alias lacks a rule for `vmap`

    def unique_values(self, x: Tensor, /) -> Tensor:
        """Return the distinct elements in ascending order."""
        if x.dtype is not INT64 and x.dtype is not torch.int32:
            return Primitives.unique_values(self, x)
        return torch._unique(x)[0] if can_read(x) else torch.unique(x)  # the second spends a third in Python

    def order_statistics(self, x: Tensor, ranks: list[int], /) -> Tensor:
        can_select = len(set(ranks)) <= 5 and x.is_cpu and not x.is_complex()
        return ordering.selected(x, ranks) if can_select else super().order_statistics(x, ranks)

    def ihfft(self, x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
        """Return the inverse of `hfft`. Torch's own result is a lazy conjugate, which cannot be exported."""
        return torch.fft.ihfft(x, n, axis, norm).resolve_conj()

    def dtypes(self, device: Device | None = None) -> dict[DType, Any]:
        lacking = (dt.float64, dt.complex128) if device is not None and device.kind == "mps" else ()
        return {dtype: native for dtype, native in NATIVE.items() if dtype not in lacking}

    def guard(self, function: Kernel, device: Device) -> Kernel:
        if device.kind != "mps":
            return function
        if function in substitutes.SUBSTITUTES.values():
            return off_cpu.declining(function)
        name = next((name for name in off_cpu.BY_SVD if getattr(self, name) is function), None)
        return function if name is None else off_cpu.without_the_host(name, function)

    def lacks_float64(self, place: Any) -> bool:
        return place is not None and torch.device(place).type == "mps"

    def knows_device(self, spec: Any) -> bool:
        try:
            return isinstance(spec, (str, torch.device)) and bool(torch.device(spec))
        except RuntimeError:
            return False

    def translate(self, error: Exception) -> Exception:
        text = str(error)
        if isinstance(error, torch.linalg.LinAlgError):
            return np.linalg.LinAlgError(text)
        if isinstance(error, torch.OutOfMemoryError):
            return MemoryError(text)
        if off_cpu.is_refusal_of_mps(error):
            return off_cpu.lacking_on_mps(error)
        if type(error) not in (RuntimeError, IndexError, NotImplementedError) or _TORCHS_OWN.search(text):
            return error
        for pattern, kind in _TRANSLATIONS:
            if re.search(pattern, text):
                return kind(text)
        return ValueError(text) if type(error) is RuntimeError else error

    def kernel(self, name: str, dtype: DType) -> Kernel:
        return self.corrections.get(name, {}).get(dtype) or elementwise.plain(name)

    def scalar_kernel(self, name: str, dtype: DType) -> Kernel:
        return elementwise.with_scalars(name, dtype, self.kernel(name, dtype))

    def inplace_kernel(self, name: str, dtype: DType) -> Kernel | None:
        return elementwise.in_place(name, dtype, dtype in self.corrections.get(name, ()))

    def direct_kernel(self, name: str, operands: tuple[DType | type, ...], dtype: DType) -> Kernel | None:
        return None if dtype in self.corrections.get(name, ()) else direct.kernel(name, operands, dtype)

    def substitute(self, name: str) -> Kernel | None:
        return self._top_places if name == "top_places" else substitutes.SUBSTITUTES.get(name)

    def _top_places(self, rows: Tensor, k: int, is_largest: bool) -> Any:
        if not (can_read(rows) and rows.dtype.is_signed):
            return NotImplemented
        return top_places(self, lambda x, n, up: x.topk(n, -1, up, False)[1], rows.detach(), k, is_largest)

    def special_kernel(self, name: str, dtype: DType) -> Kernel | None:
        return special.kernel(name, dtype)

    def foreign(self, function: Any, /, *args: Any, **options: Any) -> Any:
        by_numpy = all(map(special.is_readable, args))  # several of Torch's own have only 7 digits
        return super().foreign(function, *[special.for_scipy(x, by_numpy) for x in args], **options)

    def solve_triangular(self, a: Tensor, b: Tensor, /, *, lower: bool) -> Tensor:
        return torch.linalg.solve_triangular(a, b, upper=not lower)

    def lu(self, a: Tensor, /) -> tuple[Tensor, Tensor]:
        packed, swaps, _ = torch.linalg.lu_factor_ex(a)
        return packed, torch.lu_unpack(packed.detach(), swaps, unpack_data=False)[0].real.argmax(-2)

    def expm(self, a: Tensor, /) -> Tensor:
        return torch.linalg.matrix_exp(a)

    def combine_at(self, x: Tensor, indices: Sequence[Tensor], values: Tensor, how: str, /) -> Tensor:
        result = scattering.combine_at(x, indices, values, how)
        return super().combine_at(x, indices, values, how) if result is None else result

    def is_surely_finite(self, x: Tensor, /) -> bool:
        return is_finite(x)

    def engine(self) -> Engine:
        return CompilingEngine(self)

    def windows(self, x: Tensor, width: int, axis: int, /) -> Tensor:
        return x.unfold(axis, width, 1)

    def address(self, x: Tensor, /) -> int:
        return int(x.data_ptr())

    def casting_inplace_kernel(self, name: str, first: DType, second: DType, dtype: DType) -> Kernel | None:
        is_corrected = not {first, dtype}.isdisjoint(self.corrections.get(name, ()))
        return None if is_corrected else direct.in_place(name, first, second, dtype)

    def membership_test(self, device: Device) -> Callable[[Tensor], bool] | None:
        if device.kind != "cpu":
            return None
        return lambda x: x.is_cpu and x.layout is torch.strided and not x.is_nested

    def adopt(self, x: Tensor) -> Tensor:
        if x.layout is not torch.strided or x.is_nested or hasattr(x, "get_mask"):
            kind = "masked" if hasattr(x, "get_mask") else "nested" if x.is_nested else "sparse"
            remedy = {
                "masked": "to_tensor(value)",
                "nested": "to_padded_tensor(value)",
                "sparse": "to_dense()",
            }
            raise TypeError(
                f"a {kind} tensor ({type(x).__name__}) is more than its values. Pass x.{remedy[kind]}."
            )
        return x

    def cast(self, x: Tensor, dtype: Any) -> Tensor:
        return x.to(dtype=dtype, copy=True) if x.dtype is dtype else x.type(dtype)

    def copy(self, x: Tensor) -> Tensor:
        return x.clone()

    def from_parts(self, real: Tensor, imag: Tensor, dtype: Any) -> Tensor:
        return torch.complex(real, imag)

    def scalar(self, value: Any, dtype: Any, place: Any) -> Tensor:
        return torch.scalar_tensor(fit(value, dtype), dtype=dtype, device=place)

    def item(self, x: Tensor) -> Any:
        return x.item()

    def has_values(self, x: Tensor) -> bool:
        return is_concrete(x)

    def to_numpy(self, x: Tensor) -> Any:
        return x.numpy(force=True)

    def move(self, x: Tensor, place: Any) -> Tensor:
        return x.to(place, copy=True)

    def export(self, x: Tensor, /, **options: Any) -> Any:
        with torch.cuda.device_of(x):  # Torch exports from the current GPU only
            return resolved(x.detach()).__dlpack__(**options)

    def can_export(self, x: Tensor) -> bool:
        return not (x.is_conj() or x.is_neg())

    can_share_with_numpy = can_export

    def layout(self, x: Tensor) -> tuple[tuple[float, ...], float]:
        return x.stride(), 0 if is_compiling() else x.storage_offset()  # which the compiler cannot give

    def generator(self, host: Any, place: Any) -> Any:
        return TorchGenerator(host, place)

    def register_wrapper(self, cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
        pytree.register_pytree_node(cls, unwrap, rewrap, serialized_type_name="anyxp.Array")

    tracks_gradient = staticmethod(has_gradient)

    def stop_gradient(self, x: Tensor) -> Tensor:
        return x.detach()

    def is_trainable(self, x: Tensor) -> bool:
        return bool(x.requires_grad and x.is_leaf)

    def make_trainable(self, x: Tensor) -> Tensor:
        return x.detach().requires_grad_()
