"""Find the device of arrays."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

from ._device import NUMPY_CPU, Device
from ._registry import backend_of_type


def get_device_from_array(*arrays: Any) -> Device:
    """Return the device of the first array that is not a NumPy array, else `numpy:cpu`.

    Takes wrapped or native arrays, or lists of them, and skips None and scalars.

    >>> str(xp.get_device_from_array(None, xp.ones(2), xp.ones(2, device="sim:0")))
    'sim:0'
    """
    return next((device for device in _devices(arrays) if device is not NUMPY_CPU), NUMPY_CPU)


def _devices(items: Iterable[Any]) -> Iterator[Device]:
    for item in items:
        if item is None or isinstance(item, numbers.Number):
            continue
        if isinstance(item, list | tuple):
            yield from _devices(item)
        elif isinstance(getattr(item, "device", None), Device):
            yield item.device
        elif (backend := backend_of_type(type(item))) is not None:
            yield backend.device_of(item)
        elif getattr(item, "shape", None) != ():  # NumPy's bool is a scalar but not a Number
            raise TypeError(
                f"a {type(item).__name__} object has no device. Pass arrays, lists of them, scalars or None."
            )
