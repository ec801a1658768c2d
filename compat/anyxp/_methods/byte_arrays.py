"""`bytearray(x)` would take each element of an integer array for one byte, where an ndarray gives its memory.

It tries `__index__` first, and goes on only after a `TypeError`. Offering a buffer is no cure: Python 3.11
has no way to, and `torch.asarray` would read such an object as raw float32.
"""

from __future__ import annotations

import dis
from types import FrameType


def is_calling_bytearray(frame: FrameType) -> bool:
    """Return whether the expression that a frame is evaluating begins with the name `bytearray`."""
    if "bytearray" not in frame.f_code.co_names:
        return False
    starts, running = set(), None
    for instruction in dis.get_instructions(frame.f_code):
        start = instruction.positions and (instruction.positions.lineno, instruction.positions.col_offset)
        if instruction.argval == "bytearray":
            starts.add(start)
        if instruction.offset <= frame.f_lasti:
            running = start
    return running in starts
