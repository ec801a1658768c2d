"""At the extremes of each integer dtype, no function kills the process, hangs, or differs from NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest

import anyxp as xp
from support import EFFORT, INTEGERS, ROOT, SLOW, assert_same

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


def test_an_lcm_that_overflows_is_folded_in_order(device, whole_blocks):
    values = np.array([7, 11, 13, 6, 25, 9], "int8")
    x, target, expected = xp.asarray(values, device=device), np.full(2, 3, "int8"), np.full(2, 3, "int8")
    assert_same(xp.lcm.reduce(x), np.lcm.reduce(values))
    assert_same(xp.lcm.accumulate(x), np.lcm.accumulate(values))
    target = xp.asarray(target, device=device)
    xp.lcm.at(target, [0, 0, 0, 0, 0, 1], x)
    np.lcm.at(expected, [0, 0, 0, 0, 0, 1], values)
    assert_same(target, expected)


@pytest.mark.parametrize(
    ("dtype", "expected"), [("int8", [126, -126]), ("uint8", [0, 4]), ("int32", [-(2**31)] * 2)]
)
def test_rounding_out_of_range_has_one_answer(dtype, expected, device):
    ends = xp.asarray([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype=dtype, device=device)
    assert xp.round(ends, -1).tolist() == expected
