"""A device: a library plus a place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from ._tracing import Once


class Device:
    """Where an array lives. Get one from `get_device` or from an array's `device`.

    There is one object per device, so devices compare and hash by identity.
    """

    __slots__ = ("backend", "index", "kind", "name")

    backend: str
    """The library's name, such as "numpy"."""
    kind: str
    """The kind of place: "cpu", "cuda", "mps" or "sim"."""
    index: int | None
    """The accelerator's number, or None for a CPU."""
    name: str
    """The canonical spec, such as "torch:cuda:0", which `str` gives too."""
    _find_backend: ClassVar[Callable[[str], Any]]  # the registry, which is built on this class, sets it

    def __new__(cls, backend: str, kind: str, index: int | None = None) -> Device:
        return _interned.get(f"{backend} {kind} {0 if kind == 'cpu' else index or 0}")

    @property
    def native(self) -> Any:
        """The library's own object for this device."""
        return Device._find_backend(self.backend).native_device(self)

    @property
    def legacy_index(self) -> int:
        """The old integer form: -1 for a CPU, else the accelerator's number."""
        return -1 if self.index is None else self.index

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Device {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.backend, self.kind, self.index)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Device is immutable. Get another one with get_device(spec).")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Device is immutable.")


def _create(key: str) -> Device:
    backend, kind, number = key.rsplit(" ", 2)
    index = None if kind == "cpu" else int(number)
    name = backend if backend == kind else f"{backend}:{kind}"
    # A machine has one MPS device at most, so it goes without a number.
    name += "" if index is None or (kind, index) == ("mps", 0) else f":{index}"
    device = object.__new__(Device)
    for field, value in (("backend", backend), ("kind", kind), ("index", index), ("name", name)):
        object.__setattr__(device, field, value)
    return device


_interned = Once(_create)
NUMPY_CPU = Device("numpy", "cpu")
