"""The runs that go to `torch.compile`."""

import shutil

import numpy as np
import pytest
import torch
import torch._inductor.config

import anyxp as xp
from anyxp._backends.torch import engine
from anyxp._rules.primitives import PRIMITIVES
from support import assert_same

SIZE = engine.CompilingEngine.least_size
FAILED = "torch.compile failed"
HAS_COMPILER = shutil.which("g++") is not None


@pytest.fixture
def log(caplog):
    caplog.set_level("INFO", "anyxp")
    return caplog


def everything(a, b):
    """With the two functions that must not be compiled."""
    names = sorted(name for name in engine._EXACT | engine._FLOATING if "bitwise" not in name)
    found = [getattr(xp, name)(*(a, b)[:arity]) for name in names if (arity := PRIMITIVES[name].arity)]
    found += [a / 49, a * 0, a + 0.0, a**0.5, a**-0.5, 2**a, xp.where(a > 0.1, a, 0.1), xp.clip(a, b, 1)]
    return [*found, xp.expm1(a), xp.special.erf(a)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_compiled_runs_keep_their_digits_and_special_cases(dtype, log):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    special = [0, -0.0, 1, -1, 0.5, 49, np.inf, -np.inf, np.nan, info.max, -info.max, info.tiny / 4]
    hosts = (rng.normal(size=(2, SIZE)) * 10 ** rng.uniform(-12, 4, (2, SIZE))).astype(dtype)
    hosts[:, : len(special) ** 2] = np.reshape(np.meshgrid(special, special), (2, -1))
    a, b = xp.asarray(hosts, device="torch")
    f = xp.jit(everything, strict=True)
    for plain, replayed in zip(f(a, b), f(a, b), strict=True):
        assert_same(replayed, xp.to_numpy(plain), ulps=4)
    assert ("torch.compile" in f.explain(a, b)) == (FAILED not in log.text) == HAS_COMPILER


def test_large_runs_are_compiled_with_anyxps_corrections():
    x = xp.full(SIZE, 49.0, device="torch")
    f = xp.jit(lambda x: xp.where(x / 49 == 1, xp.maximum(x * 2, 0), xp.nan))
    assert [float(f(x)[5]) for _ in range(3)] == [98] * 3
    assert ("torch.compile" in f.explain(x)) == HAS_COMPILER


def test_without_a_compiler_a_run_is_replayed(log):
    x, f = xp.full(SIZE + 1, 3.0, device="torch"), xp.jit(lambda x: x * x - x)
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",), "fx_graph_cache": False}):
        assert [float(f(x)[5]) for _ in range(3)] == [6] * 3
    assert FAILED in log.text and "2 replayed call by call" in f.explain(x)


def test_a_run_is_replayed_once_torch_will_not_compile_it_again(log):
    x, f = xp.full((SIZE, 2), 3.0, device="torch"), xp.jit(lambda x: x * x + x)
    with torch._dynamo.config.patch(cache_size_limit=1):  # the name that every version knows
        assert [float(f(y)[5]) for y in (x[:, 0].copy(), x[:, 0]) for _ in range(2)] == [12] * 4
    assert FAILED in log.text
