"""`xp.testing`, and the pytest plugin."""

import subprocess
import sys

import numpy as np
import pytest

import anyxp as xp
from anyxp.testing import assert_close, assert_equal


def test_a_failure_says_where_and_by_how_much(device):
    expected = np.ones((2, 3), "float32")
    actual = xp.asarray([[1, 1.125, 1], [1, 1, 1.5]], dtype=xp.float32, device=device)
    with pytest.raises(AssertionError, match=r"2 of 6 .* index \(1, 2\): got 1.5, expected 1.0, .* 0.5"):
        assert_close(actual, expected)
    assert_close(actual, expected, atol=0.5)
    assert_close(actual, expected, rtol=0.5)


@pytest.mark.parametrize(
    ("actual", "expected", "is_close", "is_equal"),
    [
        (np.float32([1]), np.float32([1 + 1e-6]), True, False),
        (np.float32([1]), np.float32([1.001]), False, False),
        (np.float16([1]), np.float16([1.002]), True, False),
        (np.float32([np.nan, np.inf]), [np.nan, np.inf], True, True),
        (np.float32([0.1]), [0.1], True, True),
        (np.float32([np.inf]), [-np.inf], False, False),
        (np.float32([3e38]), [np.inf], False, False),
        (np.float32([np.nan]), [0.0], False, False),
        (np.complex64([1]), [1 + 0.1j], False, False),
        (np.int64([2**62]), [2**62 + 1], False, False),
        (np.uint64([2**64 - 1]), [2**64 - 1], True, True),
        (np.int8([1]), [1.5], False, False),
        (np.int8([1]), np.int16([1]), False, False),
        (np.ones(2, "int8"), 1, False, False),
        (np.ones((), bool), True, True, True),
        (np.ones((), "float32"), 2.0, False, False),
    ],
)
def test_shape_dtype_and_values_all_count(device, actual, expected, is_close, is_equal):
    def holds(assertion):
        try:
            assertion(xp.asarray(actual, device=device), expected)
        except AssertionError:
            return False
        return True

    assert (holds(assert_close), holds(assert_equal)) == (is_close, is_equal)


def run_pytest(folder, source):
    (folder / "test_mine.py").write_text(source)
    return subprocess.run([sys.executable, "-m", "pytest", "-v"], cwd=folder, capture_output=True, text=True)


def test_the_plugin_imports_no_array_library_unless_asked(tmp_path):
    source = "import sys\ndef test_light(): assert not {'anyxp', 'numpy', 'torch', 'cupy'} & set(sys.modules)"
    done = run_pytest(tmp_path, source)
    assert "1 passed" in done.stdout and "anyxp-" in done.stdout, done.stdout


def test_the_fixture_runs_on_every_device_and_finds_a_forgotten_device(tmp_path):
    source = "import anyxp as xp\ndef test_add(xp_device): xp.ones(2, device=xp_device) + xp.ones(2)"
    output = run_pytest(tmp_path, source).stdout
    for outcome in ("[numpy:cpu] PASSED", "[torch:cpu] FAILED", "[sim:0] FAILED"):
        assert outcome in output


def test_the_finite_part_of_an_infinite_complex_number_has_its_tolerance():
    actual = xp.asarray([complex(xp.inf, 1)])
    xp.testing.assert_close(actual, [complex(xp.inf, 1 + 1e-14)])
    for expected in (complex(xp.inf, 1.1), complex(-xp.inf, 1)):
        with pytest.raises(AssertionError, match="differ"):
            xp.testing.assert_close(actual, [expected])
