"""A device: a library plus a place."""

from __future__ import annotations

from typing import Any, NoReturn

_interned: dict[tuple[str, str, int | None], Device] = {}


class Device:
    """Where an array lives. Get one from `get_device` or from an array's `device`.

    There is one object per device, so devices compare and hash by identity.
    """

    __module__ = "anyxp_devices"  # the name in pickles
    __slots__ = ("backend", "index", "kind")

    backend: str
    """The library's name, such as "numpy"."""
    kind: str
    """The kind of place: "cpu", "cuda", "mps" or "sim"."""
    index: int | None
    """The accelerator's number, or None for a CPU."""

    def __new__(cls, backend: str, kind: str, index: int | None = None) -> Device:
        key = (backend, kind, None if kind == "cpu" else index or 0)
        device = _interned.get(key)
        if device is None:
            device = object.__new__(cls)
            for name, value in zip(("backend", "kind", "index"), key, strict=True):
                object.__setattr__(device, name, value)
            device = _interned.setdefault(key, device)
        return device

    @property
    def native(self) -> Any:
        """The library's own object for this device."""
        from ._registry import get_backend

        return get_backend(self.backend).native_device(self)

    @property
    def legacy_index(self) -> int:
        """The old integer form: -1 for a CPU, else the accelerator's number."""
        return -1 if self.index is None else self.index

    def __str__(self) -> str:
        name = self.backend if self.backend == self.kind else f"{self.backend}:{self.kind}"
        # A machine has one MPS device at most, so it goes without a number.
        return name if self.index is None or self.kind == "mps" else f"{name}:{self.index}"

    def __repr__(self) -> str:
        return f"<Device {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.backend, self.kind, self.index)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Device is immutable. Get another one with get_device(spec).")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Device is immutable.")
