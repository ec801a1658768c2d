"""A device's memory and its queue of work."""

from typing import NamedTuple

from ._backend import Backend
from ._defaults import get_default_device
from ._device import Device
from ._registry import get_backend
from ._spec import DeviceSpec, get_device


class MemoryInfo(NamedTuple):
    """A device's memory in bytes."""

    free: int
    total: int


def _find(spec: DeviceSpec) -> tuple[Backend, Device]:
    device = get_default_device() if spec is None else get_device(spec)
    return get_backend(device.backend), device


def memory_info(device: DeviceSpec = None) -> MemoryInfo:
    """Return the free and total bytes of a device. For a CPU, a container's limit counts.

    >>> free, total = xp.memory_info("numpy")
    >>> 0 <= free <= total
    True
    """
    backend, found = _find(device)
    return MemoryInfo(*backend.memory(found))


def empty_cache(device: DeviceSpec = None) -> None:
    """Give the memory that a library keeps for reuse back to its device."""
    backend, found = _find(device)
    backend.empty_cache(found)


def synchronize(device: DeviceSpec = None) -> None:
    """Wait until a device has finished its queued work.

    Call it before reading a clock, because a GPU's functions return before their work is done.

    >>> xp.synchronize("sim:0")
    """
    backend, found = _find(device)
    backend.synchronize(found)
