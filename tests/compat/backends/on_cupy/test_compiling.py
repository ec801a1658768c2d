"""The real NVRTC accepts anyxp's kernels, a wide run is split, and a kernel that fails is done without."""

import itertools

import cupy
import numpy as np
import pytest

import anyxp as xp
import cupy_on_cpu
from anyxp._backends.cupy import engine, splitting


def launches(action):
    before = cupy_on_cpu.counts()["launches"]
    action()
    return cupy_on_cpu.counts()["launches"] - before


def stencil(u):
    """It has 125 points. All the views are taken first, and `middle` is needed again by the last part."""
    views = [u[i : i + 3, j : j + 3, k : k + 3] for i, j, k in itertools.product(range(5), repeat=3)]
    middle = views[62] * 2
    return sum(views[1:], views[0]) - middle, middle


@pytest.mark.parametrize(
    ("body", "inputs", "complaint"),
    [("out = __builtin_ia32_rdtsc()", 1, "undefined"), ("out = x0", 130, "parameter space")],
)
def test_nvrtc_refuses_what_the_cpu_would_run(body, inputs, complaint):
    kernel = cupy.ElementwiseKernel(", ".join(f"T x{i}" for i in range(inputs)), "T out", body, "anyxp_wrong")
    with pytest.raises(AssertionError, match=f"(?s)NVRTC refuses.*{complaint}"):
        kernel(*[cupy.ones(2)] * inputs)


def test_a_wide_stencil_is_split_to_fit(device):
    u = np.random.default_rng(0).normal(size=(7, 7, 7))
    f, x = xp.jit(stencil, strict=True), xp.asarray(u, device=device)
    f(x)
    for found, expected in zip(f(x), stencil(u), strict=True):
        np.testing.assert_array_equal(xp.to_numpy(found), expected, strict=True)
    assert launches(lambda: f(x)) == 3 and "compiled to 3 kernels" in f.explain(x)


@pytest.mark.parametrize(
    ("compiler", "driver", "capability", "limit"),
    [
        ((12, 0), 12090, "90", 4096),
        ((12, 9), 12000, "90", 4096),
        ((12, 9), 12090, "61", 4096),
        ((12, 1), 12010, "70", 32764),
        ((13, 0), 13000, "120", 32764),
    ],
)
def test_the_limit_is_that_of_compiler_driver_and_gpu(monkeypatch, compiler, driver, capability, limit):
    monkeypatch.setattr(cupy.cuda.nvrtc, "getVersion", lambda: compiler)
    monkeypatch.setattr(cupy.cuda.runtime, "driverGetVersion", lambda: driver)
    monkeypatch.setattr(
        cupy.cuda, "Device", lambda index: type("GPU", (), {"compute_capability": capability})
    )
    assert splitting.parameter_limit(0) == limit


@pytest.mark.parametrize("limit", [0, 130, 200])
def test_any_split_gives_the_same_results(monkeypatch, limit):
    def f(x, y):
        a, b = x + 1, x * y
        c = xp.where(a > b, a, y)
        return b, c * c - a

    monkeypatch.setattr(engine, "parameter_limit", lambda index: limit)
    x, y, fast = xp.arange(4.0, device="cupy:1"), xp.full(1, 1.5, device="cupy:1"), xp.jit(f, strict=True)
    for _ in range(3):
        assert [part.tolist() for part in fast(x, y)] == [[0, 1.5, 3, 4.5], [0, 2, -0.75, -1.75]]


def test_a_kernel_that_does_not_compile_is_replayed_and_not_tried_again(monkeypatch):
    tries, compile = [], cupy.cuda.compiler._NVRTCProgram.compile

    def refuse(self, options=(), log_stream=None):
        if "anyxp_fused" not in self.source:
            return compile(self, options, log_stream)
        tries.append(self)
        raise cupy.cuda.compiler.CompileException("out of registers", self.source, "", options)

    monkeypatch.setattr(cupy.cuda.compiler._NVRTCProgram, "compile", refuse)
    f, x = xp.jit(lambda x: -xp.trunc(xp.ceil(-x) * x), strict=True), xp.arange(3.0, device="cupy:0")
    assert [f(x).tolist() for _ in range(4)] == [[0, 1, 4]] * 4
    assert len(tries) == 1 and "replayed call by call" in f.explain(x)
