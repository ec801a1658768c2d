"""Every public function has the right first and second derivatives, or is constant, or is refused."""

import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._rules.declaring import PRIMITIVES
from anyxp._transforms.autodiff.rules import EXPANSIONS, RULES
from support import ROOT, SLOW, few
from vocabulary import CALLS, DIFFERENTIATED, leaves, operands

FLOATING = ("a", "b", "c", "z", "gaps", "M", "C", "S", "T", "v", "w", "table")
REFUSALS = {"special.gammainc", "special.gammaincc"}
"""As the manual lists them. Both are refused for their first argument."""
NO_SLOPE = {"empty_like", "stop_gradient", "spacing", "real_if_close", "nextafter", "astype"}
"""Finite differences say nothing of these."""
OF_COMPLEX = """abs acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 reciprocal
sin sinh sqrt
square tan tanh divide pow angle linalg.inv linalg.vector_norm vdot cov convolve polyval where""".split()
CASES = {call: False for path, call in CALLS.items() if path not in REFUSALS | NO_SLOPE}
for _path in "cholesky eig eigh eigvalsh".split():  # a typical call is not of a smooth function of any matrix
    del CASES[CALLS[f"linalg.{_path}"]]
CASES = [
    (call.replace("xp.", "m."), False) for call in CASES if re.search(rf"\b({'|'.join(FLOATING)})\b", call)
]
CASES += [(call, kind) for call in DIFFERENTIATED for kind in (False, True)]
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
        pushed = [float(part) for part in xp.jvp(function, (start,), (way,))]
        assert pushed == pytest.approx([float(value), float(along(gradient, way))], rel=1e-8, abs=1e-9)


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
