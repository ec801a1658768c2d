"""What anyxp needs to know about a library to find its devices and recognize its arrays."""

from __future__ import annotations

import importlib
import re
from typing import Any

from ._device import Device
from ._errors import DeviceUnavailableError
from ._host import host_memory


def release(version: str) -> tuple[int, ...]:
    """Return the numbers that begin a version, such as (2, 7, 0) for "2.7.0a0+git", if it has two or more."""
    found = re.match(r"\d+(\.\d+)+", version)
    return tuple(map(int, found[0].split("."))) if found else ()


class Backend:
    """An array library. Subclass it, set the attributes, and pass an instance to `register_backend`.

    Creating a backend imports nothing: the library is loaded when one of its devices is wanted.
    """

    name: str
    """The lower-case name in device specs."""
    library: str
    """The module to import."""
    priority: int = 0
    """A spec that names no library goes to the highest priority that has such a place."""
    kinds: tuple[str, ...] = ("cpu",)
    """The kinds of place that the library can have. Its bare name means the first."""
    automatic: bool = True
    """Whether a spec that names no library may pick this backend when it is not the preferred one."""
    has_namespace: bool = True
    """Whether its arrays have a library of their own, and so a namespace in `anyxp.native`."""
    remedy: str = "install it"
    """What to do when the library is not installed."""
    oldest: str | None = None
    """The oldest version of the library that works, such as "2.6". An older one is unavailable."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[tuple[Device, ...], str | None]] = {}

    def load(self) -> Any:
        """Import the library and return its module."""
        return importlib.import_module(self.library)

    def check_version(self) -> None:
        """Raise if the library is older than `oldest`. A version that cannot be read passes."""
        if self.oldest is not None and () < release(self.version or "") < release(self.oldest):
            raise DeviceUnavailableError(
                f"{self.name} {self.version} is too old for anyxp; upgrade to {self.oldest} or later"
            )

    def count(self, kind: str) -> int:
        """Return how many places of this kind work, or raise an exception that says why none does."""
        return 1

    def is_array_type(self, cls: type) -> bool:
        """Return whether `cls` is a type of this library's arrays. The library is already imported."""
        raise NotImplementedError

    def device_of(self, array: Any) -> Device:
        """Return the device of one of this library's arrays."""
        return Device(self.name, self.kinds[0])

    def native_device(self, device: Device) -> Any:
        """Return the library's own object for `device`."""
        return None

    def from_native_device(self, obj: object) -> Device | None:
        """Return the device that `obj` stands for, if it is one of the library's own device objects."""
        return None

    def operations(self) -> Any:
        """Return an `anyxp.Ops` that mends the library, or None to use its functions as they are."""
        return None

    def memory(self, device: Device) -> tuple[int, int]:
        """Return the free and the total bytes of a device."""
        return host_memory()

    def empty_cache(self, device: Device) -> None:
        """Release the memory that the library keeps for reuse."""

    def synchronize(self, device: Device) -> None:
        """Wait for the device's queued work."""

    def cuda_interface(self, array: Any) -> dict[str, Any] | None:
        """Return the CUDA Array Interface of an array on a GPU, with its stream, or None if it has none."""
        return getattr(array, "__cuda_array_interface__", None)

    def from_cuda_interface(self, obj: Any) -> Any:
        """Return an array on the memory that a CUDA Array Interface describes, or None if it cannot.

        The array keeps `obj` alive, and the work on the interface's stream is waited for.
        """
        return None

    def get_num_threads(self) -> int | None:
        """Return the size of the library's own thread pool, if it has one besides BLAS and OpenMP."""
        return None

    def set_num_threads(self, count: int) -> None:
        """Resize that pool."""

    def find(self, kind: str) -> tuple[tuple[Device, ...], str | None]:
        """Return the working devices of one kind, and the reason if there are none."""
        if kind not in self._found:
            count, reason = 0, f"no {kind} device"
            try:
                self.load()
                self.check_version()
                count = self.count(kind)
            except Exception as error:  # a broken library must not take the others down
                if isinstance(error, ModuleNotFoundError) and error.name == self.library.partition(".")[0]:
                    reason = f"not installed; {self.remedy}"
                else:
                    reason = " ".join(str(error).split()) or type(error).__name__
            devices = tuple(Device(self.name, kind, index) for index in range(count))
            self._found[kind] = devices, None if devices else reason
        return self._found[kind]

    @property
    def devices(self) -> tuple[Device, ...]:
        """The devices of this backend that work here."""
        return tuple(device for kind in self.kinds for device in self.find(kind)[0])

    @property
    def available(self) -> bool:
        """Whether at least one device works here."""
        return any(self.find(kind)[0] for kind in self.kinds)

    @property
    def reason(self) -> str | None:
        """Why no device works here, or None if one does."""
        return None if self.available else self.find(self.kinds[0])[1]

    @property
    def version(self) -> str | None:
        """The library's version, or None if it cannot be imported."""
        try:
            self.load()
            return str(importlib.import_module(self.library.partition(".")[0]).__version__)
        except Exception:  # `reason` reports it
            return None

    def __repr__(self) -> str:
        state = self.version if self.available else f"unavailable: {self.reason}"
        return f"<Backend {self.name} (priority {self.priority}) {state}>"
