"""PyTorch. The modules beside this one say, each for one family of functions, what is mended and why."""

from __future__ import annotations

import re
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch
import torch.utils._pytree as pytree

from anyxp_devices import Device

from ... import _dtypes as dt
from ..._dtypes import DType
from .. import generic
from ..base import Kernel, Ops
from . import creation, elementwise, indexing, linalg, manipulation, ordering, promotion, reductions
from .random import TorchGenerator
from .tensors import NATIVE, Tensor, fit, is_concrete, resolved

# Errors of autograd, of transforms and of the device itself have no counterpart in NumPy.
_TORCHS_OWN = re.compile(r"grad|vmap|inplace|in-place|inference|CUDA|cuBLAS|cuSOLVER|MPS|ASSERT|[Ff]ake")
_TRANSLATIONS: tuple[tuple[str, type[Exception]], ...] = (
    (r"can't allocate memory", MemoryError),
    (r"non-zero size|numel\(\) == 0|expected a non-empty", ValueError),
    (r"out of bounds|out of range", IndexError),
    (r"not implemented for|can't be cast|[Uu]nsupported dtype", TypeError),
)


_IN_PLACE = {
    **{f"{name}_": f"__i{name}__" for name in ("add", "sub", "mul", "pow")},
    **{"div_": "__itruediv__", "floor_divide_": "__ifloordiv__", "remainder_": "__imod__"},
    **{f"__i{name}__": f"__i{name}__" for name in ("and", "or", "xor", "lshift", "rshift")},
}


def _in_place_on_tensor(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Make `tensor += wrapper` write to the tensor. Python would rebind the name, and aliases go stale."""
    name = _IN_PLACE.get(getattr(function, "__name__", ""))
    if name is None or kwargs or len(args) != 2 or not isinstance(args[0], torch.Tensor):
        return NotImplemented
    tensor, other = args
    try:
        getattr(other.__array_namespace__().asarray(tensor), name)(other)
    except TypeError as error:  # Torch would take it for "not implemented"
        raise RuntimeError(str(error)) from None
    return tensor


class TorchOps(Ops):
    array_type = torch.Tensor
    promotes = False
    takes_arrays_only = True
    may_return_input = ("conj", "positive")

    unique_all = generic.unique_all
    unique_counts = generic.unique_counts
    unique_inverse = generic.unique_inverse

    def __init__(self) -> None:
        for module in (
            creation,
            elementwise,
            indexing,
            linalg,
            manipulation,
            ordering,
            promotion,
            reductions,
        ):
            vars(self).update({name: getattr(module, name) for name in module.__all__})
        super().__init__(compat)
        for name, dtypes, kernel in elementwise.corrections():
            self.correct(name, dtypes, kernel)

    moveaxis = staticmethod(torch.movedim)  # its alias lacks a rule for `vmap`

    def unique_values(self, x: Tensor, /) -> Tensor:
        """Return the distinct elements in ascending order."""
        return torch.unique(x) if x.dtype in (torch.int64, torch.int32) else generic.unique_values(self, x)

    def ihfft(self, x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
        """Return the inverse of `hfft`. Torch's own result is a lazy conjugate, which cannot be exported."""
        return torch.fft.ihfft(x, n, axis, norm).resolve_conj()

    def dtypes(self, device: Device | None = None) -> dict[DType, Any]:
        lacking = (dt.float64, dt.complex128) if device is not None and device.kind == "mps" else ()
        return {dtype: native for dtype, native in NATIVE.items() if dtype not in lacking}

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
        return x.to(dtype=dtype, copy=True)

    def copy(self, x: Tensor) -> Tensor:
        return x.clone()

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

    def export(self, x: Tensor, **options: Any) -> Any:
        with torch.cuda.device_of(x):  # Torch exports from the current GPU only
            return resolved(x.detach()).__dlpack__(**options)

    def can_export(self, x: Tensor) -> bool:
        return not (x.is_conj() or x.is_neg())

    can_share_with_numpy = can_export

    def layout(self, x: Tensor) -> tuple[tuple[float, ...], float]:
        return x.stride(), x.storage_offset()

    def generator(self, host: Any, place: Any) -> Any:
        return TorchGenerator(host, place)

    def register_wrapper(self, cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
        pytree.register_pytree_node(cls, unwrap, rewrap, serialized_type_name="anyxp.Array")
        cls.__torch_function__ = classmethod(_in_place_on_tensor)  # type: ignore[attr-defined]

    def tracks_gradient(self, x: Tensor) -> bool:
        return bool(x.requires_grad and torch.is_grad_enabled())

    def stop_gradient(self, x: Tensor) -> Tensor:
        return x.detach()

    def is_trainable(self, x: Tensor) -> bool:
        return bool(x.requires_grad and x.is_leaf)

    def make_trainable(self, x: Tensor) -> Tensor:
        return x.detach().requires_grad_()
