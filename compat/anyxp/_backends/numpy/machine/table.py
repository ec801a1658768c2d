"""The layout of the table, and of a thread's memory. All is in words of eight bytes."""

from __future__ import annotations

# An entry is the place of its form, and then references. A reference is a slot's number above this many bits,
# and below them an offset in bytes from half their range. Each slot holds an address.
SHIFT = 40
BIAS = 1 << (SHIFT - 1)
ARENA, TABLE, FIRST_SLOT = 0, 1, 2

# A form begins with what it does, and the number of references that it takes.
END, BIND, STEPS, MOVE, INDEX, JUMP, JUMP_UNLESS, DOUBLE, SINGLE, INTEGER = range(10)
ADD, SUBTRACT, MULTIPLY, DIVIDE, ROOT, DOT = range(6)
"""The third word of the last three, which compute by themselves. Their fourth is the errors that they report.

Floats then have a count and three strides, and an integer its bits and whether it has a sign.
"""

# A form of `STEPS` does them for each of its blocks. With `DELAYED`, its last step is one block behind.
ERRORS, BLOCKS, DELAYED, WORK, IS_SHARED, FULL, TAIL = range(3, 10)
BEHIND = 2
"""The steps for a full block and for the last one, and so much later the delayed step for each."""

# A step's header. Four words for each operand follow, then the outer axes, and then what the loop takes.
KIND, SIZE, FUNCTION, CONTEXT, EXTRA, NAME, ARITY, OUTER, SKIP, LENGTHS, STRIDES, HEADER = range(12)
LAST, LOOP, FUSED, OFFSETS, GATHER, SCATTER = range(6)
OWN, CONSTANT = -1, -2
"""An operand lies in an entry's array with some number, or else in the thread's memory, or in the table."""

OVERFLOW = 2
"""Among NumPy's flags of floating-point errors."""

# What the interpreter returns. It goes on from `AT`.
DONE, PAUSED, WARNS, OUT_OF_BOUNDS, MISMATCH, TO_SHARE, FAILED = range(7)

# A thread's memory. The slots follow the scratch arrays of its forms.
MOST_NAMES, MOST_OPERANDS = 256, 128
AT, FORM, DETAIL, FLAGS = 0, 1, 2, 8
POINTERS = FLAGS + MOST_NAMES
ARGUMENTS = POINTERS + MOST_OPERANDS
COUNTERS = ARGUMENTS + MOST_OPERANDS
SCRATCH = COUNTERS + 120
