"""The CUDA Array Interface on every device. `on_cupy` has the tests with another library."""

from types import SimpleNamespace

import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
from anyxp_devices import get_backend
from support import run_python

NAME = "__cuda_array_interface__"
PLAIN = {"shape": (2,), "typestr": "<f8", "data": (4096, False), "version": 3}


def has_it(device):
    return device.kind == "cuda" and device.backend != "jax"


def test_only_an_array_on_a_cuda_device_has_it(device):
    x = xp.zeros((2, 4), xp.float32, device=device)
    assert hasattr(x, NAME) == hasattr(anp.asarray(x), NAME) == has_it(device)
    if has_it(device):
        whole, part, empty, spread = (
            getattr(y, NAME) for y in (x, x[:, 1::2], x[:0], xp.broadcast_to(x, (3, 2, 4)))
        )
        assert (whole["shape"], whole["typestr"], whole["strides"], whole["version"]) == (
            (2, 4),
            "<f4",
            None,
            3,
        )
        assert (part["strides"], part["data"]) == ((16, 8), (whole["data"][0] + 4, False))
        assert empty["data"][0] == 0 and spread["data"][1] is True and whole["stream"] == 1
        shared = xp.asarray(SimpleNamespace(**{NAME: part}), device=device, copy=False)
        shared += 1
        assert x.tolist() == [[0, 1, 0, 1]] * 2


def test_it_cuts_no_gradient_and_escapes_no_record(device):
    def f(x):
        hasattr(x, NAME)
        return xp.sum(x * x)

    x = xp.ones(2, xp.float32, device=device)
    if not has_it(device):
        assert xp.jit(f, strict=True)(x) == 2
        return
    with pytest.raises(BufferError, match="stop_gradient"):
        xp.grad(f)(x)
    assert xp.grad(lambda x: f(xp.stop_gradient(x)) * xp.sum(x))(x).tolist() == [2, 2]
    with pytest.warns(xp.JitWarning, match="native array"):
        xp.jit(f)(x)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"mask": object()}, TypeError, "mask"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"version": 4}, TypeError, "version 4"),
        ({"typestr": ">f8"}, TypeError, "byte-swapped"),
        ({"strides": (12,)}, TypeError, "misaligned"),
        ({"typestr": "|V8"}, TypeError, "V8"),
    ],
)
def test_what_an_array_cannot_hold_is_refused(changes, error, words):
    with pytest.raises(error, match=words):
        xp.asarray(SimpleNamespace(**{NAME: PLAIN | changes}))


def test_without_a_gpu_library_such_an_array_reaches_the_host_only_when_asked():
    code = f"""
        import numpy as np, pytest, anyxp as xp

        class Foreign:
            {NAME} = {PLAIN}
            __array__ = lambda self, dtype=None, copy=None: np.ones(2)

        with pytest.raises(xp.DeviceUnavailableError, match="on a GPU.*cupy: .*torch: "):
            xp.asarray(Foreign())
        assert xp.asarray(Foreign(), device="cpu").tolist() == [1, 1]
    """
    run_python(code, CUDA_VISIBLE_DEVICES="")


@pytest.mark.parametrize(("current", "stream"), [(0, 1), (77, 77)])
def test_torchs_interface_gets_a_stream_and_a_lazy_conjugate_has_none(monkeypatch, current, stream):
    """A tensor on the CPU stands in for one on a GPU."""
    backend = get_backend("torch")
    torch = backend.load()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: SimpleNamespace(cuda_stream=current))
    z = torch.ones(4, dtype=torch.complex64)
    expected = {"shape": (2,), "typestr": "<c8", "strides": (16,), "data": (z.data_ptr(), False)}
    assert backend.cuda_interface(z[::2]) == expected | {"stream": stream, "version": 3}
    assert backend.cuda_interface(z.conj()) is backend.cuda_interface(z.conj().imag) is None


@pytest.mark.parametrize(("stream", "waits"), [(None, 0), (1, 1)])
def test_torch_waits_for_the_stream_and_takes_no_copy_for_the_memory(monkeypatch, stream, waits):
    """A tensor on the CPU stands in for what Torch makes of the interface."""
    backend, waited = get_backend("torch"), []
    torch = backend.load()
    tensor = torch.from_numpy(np.ones(2))
    monkeypatch.setattr(torch, "as_tensor", lambda obj: tensor)
    monkeypatch.setattr(torch.cuda, "synchronize", waited.append)

    def taken(**changes):
        own = {"data": (tensor.data_ptr(), False), "strides": None, "stream": stream}
        return backend.from_cuda_interface(SimpleNamespace(**{NAME: PLAIN | own | changes}))

    assert taken() is tensor and waited == [tensor.device] * waits
    assert taken(strides=(-8,)) is taken(data=(4096, False)) is None
