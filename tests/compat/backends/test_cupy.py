"""CuPy without a GPU: the real wheel says why it cannot run, and a stand-in runs the backend's logic."""

import inspect
import json
import operator
import os
import subprocess
import sys

import pytest

from support import ROOT, run_python

STAND_IN = {"PYTHONPATH": str(ROOT / "tests/stand_ins")}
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
    done = pytest_on_gpus(**NO_GPU)
    assert done.returncode != 0 and "found no GPU" in done.stderr


@needs_the_wheel
def test_every_test_passes_on_the_second_gpu_with_names_that_cupy_has(tmp_path):
    """The current GPU is the first, so a call without the device guard fails."""
    import cupy

    done = pytest_on_gpus("-k", "cupy:cuda:1", CUPY_STAND_IN_LOG=str(tmp_path / "log"), **STAND_IN)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr

    calls = {tuple(json.loads(line)) for line in (tmp_path / "log").read_text().splitlines()}
    assert len(calls) > 150
    for name, count, *keywords in calls:
        function = operator.attrgetter(name)(cupy)
        if isinstance(function, cupy.ufunc):
            assert function.nin <= count <= function.nargs and set(keywords) <= {"dtype", "out"}, name
        elif inspect.isfunction(function):
            inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
        else:  # compiled, with its signature in the first lines of its docstring
            assert all(keyword in function.__doc__ for keyword in keywords), name


def test_operations_follow_their_operands_and_leave_the_current_gpu_alone():
    code = """
        import cupy, numpy as np, pytest, anyxp as xp
        assert [str(xp.get_device(s)) for s in (1, "auto", "@cupy:1", cupy.cuda.Device(1))] == [
            "cupy:cuda:1", "cupy:cuda:0", "cupy:cuda:1", "cupy:cuda:1"]
        for current, home in ((0, 1), (1, 0)):
            with cupy.cuda.Device(current):
                x = xp.arange(4.0, device=home)
                native = xp.array_namespace(x.native)
                results = [xp.sin(x) + x, xp.zeros_like(x), x.copy(), xp.sort(x)[::2]]
                natives = [native.sin(x.native), native.zeros_like(x.native), native.ones(2, device=home)]
                assert {y.device.id for y in xp.to_native(results) + natives} == {home}
                with pytest.raises(ValueError):
                    xp.reshape(x, (3,))
                with pytest.raises(xp.DeviceMismatchError, match="cupy:cuda:0"):
                    x + x.to_device(current)
                assert cupy.cuda.runtime.getDevice() == current
    """
    run_python(code, **STAND_IN)


def test_copy_false_never_hides_a_transfer():
    code = """
        import numpy as np, pytest, anyxp as xp
        x = xp.arange(3.0, device=0)
        for namespace, here in ((xp, x), (xp.native.cupy, x.native)):
            assert namespace.asarray(here, device=0, copy=False) is here
            for source, device in ((here, 1), (np.ones(2), 0), ([1.0], 0)):
                with pytest.raises(ValueError, match="copy"):
                    namespace.asarray(source, device=device, copy=False)
        with pytest.raises(ValueError, match="copy"):
            xp.from_dlpack(x, device=-1, copy=False)
        devices = [0, 1, -1, "torch", "sim:0"]
        for source in devices:
            for target in devices:
                moved = x.to_device(source).to_device(target)
                assert moved.tolist() == [0, 1, 2] and moved.device is xp.get_device(target)
    """
    run_python(code, **STAND_IN)


def test_two_libraries_on_one_gpu_share_memory_without_the_host():
    """A second library on the stand-in's GPUs plays Torch's part."""
    code = """
        import cupy, numpy as np, pytest, anyxp as xp
        from anyxp._backends.cupy import CupyBackend

        class Other(CupyBackend):
            name, priority = "other", 0

        xp.register_backend(Other())
        x = xp.arange(4.0, device="cupy:1")
        with xp.testing.count_transfers() as n:
            shared = xp.asarray(x, device="other:1", copy=False)
            copied = xp.asarray(x, device="other:1", copy=True)
            x += 1
        assert (n.to_host, n.to_device) == (0, 0) and cupy.cuda.runtime.getDevice() == 0
        assert shared.tolist() == [1, 2, 3, 4] and copied.tolist() == [0, 1, 2, 3]
        assert x[::-1].to_device("other:1").tolist() == [4, 3, 2, 1]
        assert x.to_device("other:0").native.device.id == 0
        for source, device in ((x[::-1], "other:1"), (x, "other:0")):
            with pytest.raises(ValueError, match="copy"):
                xp.asarray(source, device=device, copy=False)
    """
    run_python(code, **STAND_IN)
