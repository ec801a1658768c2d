"""Peak memory, as the kernel counts it. It needs Linux."""

import ctypes
import gc
import re
from pathlib import Path


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def added_peak(function):
    """Return by how many bytes a call raises the resident set at its highest, or None outside Linux."""
    gc.collect()
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or the call would reuse pages that still count
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    except OSError:
        return None
    before = _status("VmRSS")
    function()
    return _status("VmHWM") - before
