"""The default device and the preferred backend."""

from __future__ import annotations

from ._blocks import Block
from ._device import Device
from ._registry import PREFERRED, resolved
from ._settings import Setting
from ._spec import DeviceSpec, get_device

DEFAULT_DEVICE = Setting("ANYXP_DEVICE", get_device)


def get_default_device() -> Device:
    """Return the device of new arrays that have no `device=` and no input array.

    >>> str(xp.get_default_device())
    'numpy:cpu'
    """
    return DEFAULT_DEVICE.get() or resolved.devices.get("cpu") or get_device("cpu")


def set_default_device(spec: DeviceSpec, /) -> None:
    """Set the default device of the whole process. None unsets it.

    >>> xp.set_default_device("sim:0")
    >>> str(xp.zeros(2).device)
    'sim:0'
    >>> xp.set_default_device(None)
    """
    DEFAULT_DEVICE.set(spec)


def using_device(spec: DeviceSpec, /) -> Block[Device | None]:
    """Set the default device inside a `with` block or a decorated function, for this thread or task.

    >>> with xp.using_device("sim:0"):
    ...     x = xp.zeros(2)
    >>> str(x.device), str(xp.zeros(2).device)
    ('sim:0', 'numpy:cpu')
    """
    return DEFAULT_DEVICE.using(spec)


def set_preferred_backend(name: str | None, /) -> None:
    """Try this backend first for specs that name no library, such as -1 and 0. None undoes it."""
    PREFERRED.set(name)
    resolved.devices = {}
    DEFAULT_DEVICE.refresh()
