"""At the extremes of each integer dtype, no function kills the process, hangs, or differs from NumPy."""

import os
import subprocess
import sys

from support import EFFORT, INTEGERS, ROOT, SLOW

DIVIDING = r"^m\.(gcd|lcm|floor_divide|remainder|fmod|divmod)\((a, b|v, minus_one)\)"


def test_integers_at_their_extremes(device):
    """A device that compiles each call gets those that divide, unless more effort is asked for."""
    is_short = device.backend in SLOW and EFFORT == 1
    chosen = ["int32", "int64", "--only", DIVIDING] if is_short else INTEGERS
    done = subprocess.run(
        [sys.executable, ROOT / "tests" / "integer_extremes.py", str(device), *chosen],
        env=os.environ | {"JAX_ENABLE_X64": "1"},
        capture_output=True,
        text=True,
        timeout=600 * EFFORT,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert done.stderr and not done.stdout, done.stdout
