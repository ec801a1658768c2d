"""Torch's own generator, apart from its global one."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from .tensors import Tensor


class TorchGenerator:
    def __init__(self, host: Any, place: Any) -> None:
        self._generator = torch.Generator(place).manual_seed(int(host.integers(2**63)))
        self._options = {"generator": self._generator, "device": place}

    def random(self, shape: tuple[int, ...], dtype: Any) -> Tensor:
        return torch.rand(shape, dtype=dtype, **self._options)

    def standard_normal(self, shape: tuple[int, ...], dtype: Any) -> Tensor:
        return torch.randn(shape, dtype=dtype, **self._options)

    def integers(self, low: int, high: int, shape: tuple[int, ...]) -> Tensor:
        return torch.randint(low, high, shape, **self._options)

    def get_state(self) -> bytes:
        return bytes(self._generator.get_state().numpy())

    def set_state(self, state: bytes) -> None:
        self._generator.set_state(torch.from_numpy(np.frombuffer(state, np.uint8).copy()))
