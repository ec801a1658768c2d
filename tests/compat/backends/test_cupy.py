"""CuPy without a GPU: the real wheel says why it cannot run."""

import os
import subprocess
import sys

import pytest

from support import ROOT, run_python

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
needs_the_wheel = pytest.mark.skipif(sys.platform == "darwin", reason="CuPy has no build for macOS")


def pytest_on_gpus(*arguments, **environment):
    command = [sys.executable, "-m", "pytest", "-q", "--gpu", "--tb=short", "-p", "no:cacheprovider"]
    return subprocess.run(
        [*command, *arguments], cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


@needs_the_wheel
def test_the_real_wheel_explains_that_there_is_no_gpu():
    code = """
        import pytest, anyxp as xp
        cupy = next(b for b in xp.backends() if b.name == "cupy")
        assert not cupy.available and cupy.version.startswith("14.") and "cuda" in cupy.reason.lower()
        with pytest.raises(xp.DeviceUnavailableError, match=r"cupy: cuda.*; torch: .*Use -1"):
            xp.zeros(1, device=0)
        assert str(xp.get_device("auto")) == "numpy:cpu"
    """
    run_python(code, **NO_GPU)


@needs_the_wheel
def test_the_gpu_tests_fail_without_a_gpu():
    done = pytest_on_gpus("tests/compat/runtime/test_constant.py", **NO_GPU)
    assert done.returncode != 0 and "found no GPU" in done.stderr


def test_the_environment_for_cupy_says_why_it_cannot_be_made(tmp_path):
    command = [sys.executable, ROOT / "tests/cupy_on_cpu/install.py", tmp_path / "env"]
    done = subprocess.run(
        command, env=os.environ | {"CXX": "no-such-compiler"}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "CuPy on the CPU needs" in done.stderr and not (tmp_path / "env").exists()
