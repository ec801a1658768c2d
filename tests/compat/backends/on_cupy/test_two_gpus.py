"""Devices, moves and DLPack."""

import cupy
import numpy as np
import pytest

import anyxp as xp
from support import run_python


def test_operations_follow_their_operands_and_leave_the_current_gpu_alone():
    assert [str(xp.get_device(s)) for s in (1, "auto", "@cupy:1", cupy.cuda.Device(1))] == [
        "cupy:cuda:1",
        "cupy:cuda:0",
        "cupy:cuda:1",
        "cupy:cuda:1",
    ]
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


def test_copy_false_never_hides_a_transfer():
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


def test_two_libraries_on_one_gpu_share_memory_without_the_host():
    """A second library on the same GPUs plays Torch's part."""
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
    run_python(code)


class Foreign:
    """An array of a library that anyxp does not know."""

    def __init__(self, x, kind=2):
        self.x, self.kind = x, kind

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.kind, self.x.device.index


def test_dlpack_copies_when_asked_and_reaches_the_host():
    x = xp.arange(3.0, device=1)
    shared, copied = xp.from_dlpack(Foreign(x)), xp.from_dlpack(Foreign(x), copy=True)
    with cupy.cuda.Device(1):
        exported = cupy.from_dlpack(Foreign(x), copy=True)
    managed, fetched = xp.from_dlpack(Foreign(x, 13)), xp.from_dlpack(Foreign(x), device="cpu")
    host = np.from_dlpack(x, device="cpu")
    x += 1
    assert shared.tolist() == managed.tolist() == [1, 2, 3] and shared.device is managed.device is x.device
    assert copied.tolist() == exported.tolist() == fetched.tolist() == host.tolist() == [0, 1, 2]
    assert str(fetched.device) == "numpy:cpu" and x.__dlpack__(copy=True, max_version=(1, 0))
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)


def test_the_native_door():
    native = xp.native.cupy
    frequencies = native.fft.fftfreq(4, device=1)
    assert frequencies.device.id == 1 and frequencies.tolist() == np.fft.fftfreq(4).tolist()
    assert native.arange(200, 0, -150, dtype=cupy.uint8).tolist() == [200, 50]
    assert native.arange(-100, 101, 200, dtype=cupy.int8).tolist() == [-100, 100]
    assert (
        native.signbit(native.full(1, -0.0)).all()
        and native.signbit(native.full_like(cupy.ones(1), -0.0)).all()
    )
