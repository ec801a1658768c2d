"""Every public function has the right first and second derivatives, or is constant, or is refused."""

import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._rules.declaring import PRIMITIVES
from anyxp._transforms.autodiff.rules import EXPANSIONS, RULES
from support import ROOT, SLOW, few
from vocabulary import CALLS, leaves, operands

FLOATING = ("a", "b", "c", "z", "gaps", "M", "C", "S", "T", "v", "w", "table")
REFUSALS = {"special.gammainc", "special.gammaincc"}
"""As the manual lists them. Both are refused for their first argument."""
NO_SLOPE = {"empty_like", "stop_gradient", "spacing", "real_if_close", "nextafter", "astype"}
"""Finite differences say nothing of these."""
HERMITIAN = "(S + m.conj(S.T))"
MORE = f"""
    m.linalg.cholesky({HERMITIAN}); m.linalg.cholesky({HERMITIAN}, upper=True); m.linalg.eigvalsh({HERMITIAN})
    [abs(p) ** 2 for p in m.linalg.eigh({HERMITIAN})]; [abs(p) ** 2 for p in m.linalg.eig(M)]
    [abs(p) ** 2 for p in m.linalg.svd(T, False)]; [abs(p) ** 2 for p in m.linalg.svd(T.T, False)]
    (lambda u, s, v: u @ v)(*m.linalg.svd(M)); m.linalg.svd(T)[1]; m.linalg.qr(T); m.linalg.qr(T.T)
    m.linalg.qr(M)
    m.linalg.lu(T); m.linalg.lu(T.T); m.linalg.pinv(T); m.linalg.pinv(T.T); m.linalg.det(m.stack([M, S]))
    m.linalg.slogdet(M); m.linalg.solve(m.stack([M, S]), v); m.linalg.solve(S, m.stack([M, C]))
    m.linalg.expm(M)
    m.linalg.solve_triangular(S + M, v, "C", True); m.linalg.solve_triangular(M, C, unit_diagonal=True)
    m.linalg.matrix_power(S, -2); m.linalg.matrix_power(M, 5)
    [m.linalg.norm(T, p) for p in (1, -2, "nuc", m.inf)]
    [m.linalg.norm(T, p, 1) for p in (1, 3, 0.5, -m.inf)]; m.linalg.diagonal(T, offset=-1)
    m.linalg.cross(T, T[0] ** 2)
    M @ v; v @ M; v @ v; m.stack([M, C]) @ S; S @ m.stack([M, C]); v @ m.stack([M, C]); m.stack([M, C]) @ v
    m.einsum("ii,ij->j", M, C); m.einsum("...i,i,j->...", T, w[:3], v); m.einsum("ij,ij->", M, C[:1])
    m.einsum("ij->j", M)
    m.tensordot(T, M[:3], (1, 0)); m.vecdot(M, v); M * v[:, None] / C[0, 0]; 2.0**M; M**C; M**-1.5
    m.sign(M); m.conj(M) * M
    m.sum(M, 0); m.mean(T, (0,), keepdims=True); m.prod(T, 1); m.var(T, 0, ddof=1); m.std(T, -1)
    m.max(m.real(T), 0)
    m.cumulative_prod(T, axis=0, include_initial=True); m.cumsum(T, 1); m.diff(T, 2, 0, v[0])
    m.sort(m.real(T), 0)
    a[[1, 1, 3]]; M[[0, 0], 1:]; M[:, [2, 2]]; M[[[0], [0]], None, [1, 1]]; a[mask]; a[::-3]; M[j[0] % 4]
    m.take(M, j % 4, 1)
    m.repeat(T, [2, 0, 1], 1); m.tile(T, (2, 1, 2)); m.roll(T, (1, 2), (0, 1)); m.concat([T, v], None)
    m.stack([M, C], -1)
    m.pad(T, 2, "reflect"); m.meshgrid(v, w); m.clip(m.real(a), m.real(b) - 0.1, m.real(b) + 0.1)
    m.bincount(j, m.real(a))
    m.fft.fft(T, 7, 0, "ortho"); m.fft.ifft(T, 2); m.fft.irfft(T, 5); m.fft.irfft(T, 2)
    m.fft.hfft(T, 6, norm="forward")
    m.fft.rfft(m.real(T), 4); m.fft.ihfft(m.real(T), axis=0); m.fft.irfftn(T, (4, 5), (0, 1))
    m.fft.rfftn(m.real(T), (3,), (0,))
    m.special.gammainc(2.5, m.real(a)); m.special.gammaincc(2.5, m.real(a)); m.special.logsumexp(M, 1, C)
    m.special.log_ndtr(-9 * m.real(a)); m.linspace(a[0], a[1], 3); m.asarray([[a[0], 1.0], [b[1], a[0]]])
    m.full(2, a[0])
    m.fft.fftfreq(4, m.real(a[0]), device=a.device); m.to_device(M.to_device("sim:1") ** 2, M.device)
"""
OF_COMPLEX = """abs acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 reciprocal
sin sinh sqrt
square tan tanh divide pow angle linalg.inv linalg.vector_norm vdot cov convolve polyval where""".split()
CASES = {call: False for path, call in CALLS.items() if path not in REFUSALS | NO_SLOPE}
for _path in "cholesky eig eigh eigvalsh".split():  # a typical call is not of a smooth function of any matrix
    del CASES[CALLS[f"linalg.{_path}"]]
CASES = [
    (call.replace("xp.", "m."), False) for call in CASES if re.search(rf"\b({'|'.join(FLOATING)})\b", call)
]
CASES += [(call.strip(), kind) for call in re.split("; |\n", MORE.strip()) for kind in (False, True)]
CASES += [(CALLS[path].replace("xp.", "m."), True) for path in OF_COMPLEX]


def as_loss(call, is_complex, device):
    """Return a real scalar function of the floating operands in a call, those operands, and a direction."""
    rng, hosts = np.random.default_rng(1), operands(4)
    hosts["table"] = np.linspace(0.05, 0.95, 4)
    used = [name for name in FLOATING if re.search(rf"\b{name}\b", call)]
    start = {
        name: hosts[name] + 0.1j * rng.random(hosts[name].shape) if is_complex else hosts[name]
        for name in used
    }
    way = {
        name: rng.normal(size=x.shape) * (1 + 0.5j if x.dtype.kind == "c" else 1) for name, x in start.items()
    }
    fixed = xp.send(hosts, device) | {"m": xp}

    def loss(given):
        names = fixed | {name: x.copy() for name, x in given.items()}
        with xp.using_device(device):
            result = eval(call, names)
            total = xp.zeros(())
        for y in leaves([names[name] for name in used] if result is None else result):
            if type(y) is xp.Array and y.dtype.kind in "fc":
                y = xp.materialize(y).ravel()
                y = xp.where(xp.isnan(y), 0, y)
                weights = xp.cos(xp.arange(y.size, device=device) + 1.0) * (
                    1 + 2j if y.dtype.kind == "c" else 1
                )
                total = total + xp.sum(xp.real(weights * y) + 0.1 * xp.real(y * y))
        return total

    return loss, xp.send(start, device), xp.send(way, device)


def along(gradient, way):
    return sum(xp.sum(xp.real(gradient[name] * xp.conj(way[name]))) for name in way)


def check(call, is_complex, device):
    loss, start, way = as_loss(call, is_complex, device)

    def slope(given):
        return along(xp.grad(loss)(given), way)

    for function in (loss, slope)[: 1 if device.backend in SLOW else 2]:
        ends = [function({name: x + h * way[name] for name, x in start.items()}) for h in (1e-7, -1e-7)]
        value, gradient = xp.value_and_grad(function)(start)
        assert all(
            (g.shape, g.dtype, g.device) == (start[k].shape, start[k].dtype, device)
            for k, g in gradient.items()
        )
        assert float(value) == pytest.approx(float(function(start)), rel=1e-9, abs=1e-9)
        margin = 1e-6 * (1 + abs(float(value)))
        assert float(along(gradient, way)) == pytest.approx(
            float(ends[0] - ends[1]) / 2e-7, rel=1e-4, abs=margin
        )


@pytest.mark.parametrize("start", range(0, len(CASES), 16))
def test_derivatives_agree_with_finite_differences(start, device, whole_blocks):
    failures = []
    for call, is_complex in few(device, CASES[start : start + 16], 1 / SLOW.get(device.backend, 1)):
        try:
            check(call, is_complex, device)
        except Exception as error:
            failures.append(f"{call}{' of complex' * is_complex}: {error!r}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("path", sorted(REFUSALS))
def test_what_is_refused_is_in_the_manual(path):
    loss, start, _ = as_loss(CALLS[path].replace("xp.", "m."), False, xp.get_device("numpy"))
    with pytest.raises((NotImplementedError, TypeError, ValueError, BufferError), match="stop_gradient"):
        xp.grad(loss)(start)
    assert f"`{path}`" in (ROOT / "docs/gradients.md").read_text(encoding="utf-8")


def test_every_primitive_that_takes_a_floating_array_is_accounted_for():
    from_other_data = ("asarray", "from_dlpack", "from_numpy")
    known = {
        n for n, row in PRIMITIVES.items() if row in RULES or row in EXPANSIONS or row.traits.is_discrete
    }
    known.update(from_other_data)
    assert [
        n for n, row in PRIMITIVES.items() if "f" in row.kinds and not row.definition and n not in known
    ] == []
