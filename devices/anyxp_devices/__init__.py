"""Where arrays live: devices, their specs, the backends, the default device, threads and memory.

Importing this package imports no array library.
"""

from ._backend import Backend, release
from ._blocks import Block, Call, within
from ._defaults import (
    DEFAULT_DEVICE,
    get_default_device,
    set_default_device,
    set_preferred_backend,
    using_device,
)
from ._device import NUMPY_CPU, Device
from ._errors import DeviceError, DeviceMismatchError, DeviceUnavailableError, suggestion
from ._forking import after_a_fork, fork_safe_lock
from ._host import cpu_count
from ._inference import get_device_from_array
from ._memory import MemoryInfo, empty_cache, memory_info, synchronize
from ._publishing import publish
from ._registry import available_devices, backend_of_type, backends, get_backend, register_backend, resolved
from ._settings import Setting, notify_watchers, watchers
from ._sim_array import SimArray
from ._spec import DeviceSpec, get_device
from ._threads import get_num_threads, read_thread_variable, set_num_threads, using_threads
from ._tracing import Once, Shelf, is_tracing, untraced

__all__ = [
    "Backend",
    "Device",
    "DeviceError",
    "DeviceMismatchError",
    "DeviceSpec",
    "DeviceUnavailableError",
    "available_devices",
    "backends",
    "get_default_device",
    "get_device",
    "get_device_from_array",
    "register_backend",
    "set_default_device",
    "set_preferred_backend",
    "using_device",
    "cpu_count",
    "get_num_threads",
    "set_num_threads",
    "using_threads",
    "MemoryInfo",
    "memory_info",
    "empty_cache",
    "synchronize",
    # For the anyxp package itself.
    "Block",
    "Call",
    "DEFAULT_DEVICE",
    "NUMPY_CPU",
    "Once",
    "Setting",
    "notify_watchers",
    "watchers",
    "Shelf",
    "SimArray",
    "backend_of_type",
    "after_a_fork",
    "fork_safe_lock",
    "get_backend",
    "is_tracing",
    "publish",
    "read_thread_variable",
    "release",
    "resolved",
    "suggestion",
    "untraced",
    "within",
]

publish(__name__, *globals().values())
