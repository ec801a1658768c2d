"""Plain CuPy calls give NumPy's answers on the CPU, so that the other tests here can be trusted."""

import cupy
import numpy as np
import pytest

import cupy_on_cpu

random = np.random.default_rng(0)
DATA = {
    "v": random.normal(size=3000),
    "m": random.normal(size=(40, 70)).astype("f"),
    "t": random.normal(size=(3, 4, 6)),
    "h": random.normal(size=(5, 5)).astype("e"),
    "i": random.integers(-50, 50, size=(30, 40)),
    "b": random.random(3000) < 0.3,
    "z": random.normal(size=(6, 6)) + 1j * random.normal(size=(6, 6)),
    "s": random.normal(size=(2, 5, 5)),
    "big": random.normal(size=(2, 40, 35)),
    "odd": np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 1.5, -2.5, 5e-324]),
}
DATA["p"] = DATA["s"] @ DATA["s"].mT + np.eye(5)

CASES = """
xp.arange(4) + 1; xp.linspace(0, 1, 7); xp.eye(3, 4, 1); xp.full((2, 3), 7, "b"); xp.zeros(5, "F"); xp.tril(m)
xp.sin(m) * 2; xp.exp(z); xp.sqrt(z.astype("F")); abs(z); h * h + h; xp.tanh(h); i // 7; i % -3; i << 2; i**2
xp.maximum(odd, 1); xp.signbit(odd); xp.isnan(odd); odd * 2; xp.rint(odd); xp.where(b, v, 0); m.astype("e")
xp.array([-2**31], "i") // xp.array([-1], "i"); xp.array([-2**63]) // -1; i // 0; xp.clip(m, -1, 1)
m.T.copy(); m[::-2, 3:]; v[b]; m[i[0] % 40]; xp.take(t, i[0, :3] % 4, 1); xp.nonzero(i > 0); xp.roll(t, 2, 1)
xp.concatenate([m, m], 1); xp.repeat(t, 2, 0); xp.tile(h, 2); xp.bincount(i.ravel() + 50)
v.sum(); m.sum(0); m.sum(1); t.prod((0, 2)); i.max(1); m.argmin(0); b.any(); b.sum(); m.std(); z.mean()
odd.max(); v.cumsum(); m.cumsum(1); i.cumsum(0); z.cumprod(1); b.cumsum(); z.ravel().cumsum(); xp.diff(i)
xp.sort(odd); xp.sort(m, 0); xp.argsort(i, kind="stable"); xp.unique(i); xp.searchsorted(xp.sort(v), m[0])
xp.partition(v, 5)[5]; xp.lexsort(i[:2]); xp.isin(i, i[0])
m @ m.T; m.T @ m[:, 0]; v @ v; i @ i.T; h @ h; z @ z.conj().T; s @ s; s[:, None] @ s; xp.tensordot(t, t, 3)
(s * 1j).astype("F") @ s.astype("F").mT; s[::-1].astype("f") @ s[0].astype("f"); s[::-1] @ s
(i % 3).astype("b") @ (i % 3).astype("b").T
xp.fft.fft(z); xp.fft.ifft(z, 4, 0); xp.fft.rfft(m); xp.fft.irfft(z); xp.fft.fftn(t)
xp.fft.fftn(t, axes=(0, 1)); xp.fft.rfftn(t); xp.fft.irfftn(xp.fft.rfftn(t)); xp.fft.hfft(z)
la.inv(z); la.inv(s); la.solve(z, z.T); la.solve(p, s); la.det(s); la.slogdet(z); la.cholesky(p)
la.cholesky(p[0])
la.qr(z); la.qr(t); la.eigvalsh(p); la.eigvalsh(z); abs(la.eigh(p[0])[1]); abs(la.eigh(p)[1]); la.pinv(t)
la.pinv(z); la.pinv(big); la.svd(m, compute_uv=False); la.eig(s); la.eig(z); la.matrix_rank(m); la.norm(m)
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", [case for line in CASES.strip().splitlines() for case in line.split("; ")])
def test_a_call_gives_numpys_answer(case):
    results = [
        eval(case, {"xp": xp, "la": xp.linalg, **{name: xp.asarray(x) for name, x in DATA.items()}})
        for xp in (cupy, np)
    ]
    for actual, expected in zip(*[x if isinstance(x, tuple) else (x,) for x in results], strict=True):
        tolerance = {"e": 1e-2, "f": 1e-4, "d": 1e-9}.get(expected.dtype.char.lower(), 0)
        assert isinstance(actual, cupy.ndarray)
        np.testing.assert_allclose(actual.get(), expected, tolerance, tolerance, strict=True)


def test_each_device_has_its_own_memory():
    with cupy.cuda.Device(1):
        x = cupy.arange(3.0)
        assert (x + 1).device.id == 1
    with pytest.raises(ValueError):
        cupy.add(x, 1)
    assert x.copy().device.id == 0 and x.copy().tolist() == [0, 1, 2]
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
        cupy.cuda.Device(2).use()
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(2**40)


def test_launches_and_copies_are_counted():
    x, before = cupy.ones(3), cupy_on_cpu.counts()
    float((x + x)[0])
    change = {name: count - before[name] for name, count in cupy_on_cpu.counts().items()}
    assert (change["launches"], change["to_host"], change["to_device"]) == (1, 1, 0), change


def test_float32_subnormals_are_flushed():
    assert (cupy.array([1e-40], "f") * 1).item() == 0 and (cupy.array([5e-324]) * 1).item() != 0


def test_random_draws_have_their_distribution():
    generator = cupy.random.Generator(cupy.random.Philox4x3210(1))
    assert abs(generator.standard_normal(10_000).std() - 1) < 0.05
    assert set(generator.integers(2, 5, 100).tolist()) == {2, 3, 4}
    assert abs(cupy.random.rand(10_000).mean() - 0.5) < 0.05
