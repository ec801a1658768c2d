"""A fused run on NumPy gives NumPy's bits in blocks of any size, also where it writes to what it reads."""

import random
import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.numpy import blocks
from anyxp._backends.numpy.machine import runs
from support import EFFORT, outcome

pytestmark = pytest.mark.usefixtures("numpy_engine")
N = 18
MATRICES = (
    *("A[1:-1, 1:-1]", "A[1:-1, 1:-1]", "A[2:, 1:-1]", "A[:-2, :-2]", "A[1:-1, 2:]", "B[1:-1, 1:-1]"),
    *("A[2:, 2:]", "A.T[1:-1, 1:-1]", "A[-2:0:-1, 1:-1]", "B[:-2, 2:]", "A[1:-1, -2:0:-1]"),
)
VECTORS = ("v[1:-1]", "v[1:-1]", "v[2:]", "v[:-2]", "A[3, 1:-1]", "A[1:-1, 3]", "v[-2:0:-1]")
SQUARES = ("M + M", "M * V", "M - V[:, None]", "m.where(M > M, M, V)", "M * 2 - M + M", "M - A[2, 2, ...]")
LINES = ("V + V * 2", "(M * V).sum(1)", "(M - M) @ V", "(M + V[:, None]).max(1) + V", "(M * V).min(0)")


def bits(x):
    return [*map(bits, x)] if type(x) is list else x if x is None else (x.dtype, x.shape, x.tobytes())


def same_as_numpy(source, make):
    """Whole numbers make sums exact, in any order."""

    def program(A, B, v, m=xp):
        exec(source, scope := {"m": m, "A": A, "B": B, "v": v})
        return scope.get("result")

    jitted = xp.jit(program, strict=True)
    for seed in range(3):
        ours, theirs = make(np.random.default_rng(seed)), make(np.random.default_rng(seed))
        found, wanted = jitted(*ours), program(*theirs, np)
        for a, b in zip((found, *ours), (wanted, *theirs), strict=True):
            assert bits(a) == bits(b), source
    return jitted.explain(*ours)


def numbers(rng, order="C"):
    return [rng.integers(1, 9, shape).astype(float, order) for shape in ((N, N), (N, N), N)]


@pytest.mark.parametrize("write", ["v[:] = (A * v).sum(1)", "v[:] = (A * 2) @ v", "v += (A - v).max(1)"])
def test_a_vector_that_every_row_reads_is_written_last(write, small_blocks):
    assert re.search("3 (of them )?fused", same_as_numpy(write, numbers))


def random_write(rng):
    def filled(text):
        text = re.sub("M", lambda _: rng.choice(MATRICES), text)
        return re.sub("V", lambda _: rng.choice(VECTORS), text)

    target, formulas = rng.choice((("M", SQUARES), ("V", LINES)))
    value, kept = filled(rng.choice(formulas)), "result = t" * (rng.random() < 0.2)
    return f"t = ({value}) * 1\n{filled(target)} {rng.choice(('=', '+=', '-='))} t\n{kept}"


@pytest.mark.parametrize("block_bytes", [32, 64, 600, 1100])
def test_random_writes(block_bytes, small_blocks, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(runs, "BLOCK_BYTES", block_bytes)
    for seed in range(block_bytes, block_bytes + 100 * EFFORT):
        rng = random.Random(seed)
        order = rng.choice("CCF")
        assert "fused" in same_as_numpy(random_write(rng), lambda rng, order=order: numbers(rng, order))


def test_a_stencil_in_place_needs_no_second_array(monkeypatch):
    monkeypatch.delattr(blocks.BlockPlan, "_writing_afterwards")
    source = "A[1:-1, 1:] = (A[2:, 1:] + A[:-2, :-1]) / 2\nB[3:] -= B[:-3] * 2"
    text = same_as_numpy(source, lambda rng: [*map(rng.random, ((700, 500), 300_000, 1))])
    assert sum(map(int, re.findall(r"(\d+) (?:of them )?fused", text))) == 5


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "float32", "float64", "complex64", "complex128"])
def test_where_selects_any_bits(dtype, small_blocks):
    def make(rng):
        values = rng.choice([0.0, -0.0, -1.0, 3.0] + [np.nan, np.inf] * (dtype[0] in "fc"), (2, N, N))
        return [*values.astype(dtype), rng.random(N) < 0.5]

    source = "B[...] = m.where(v, m.where(A == B.T, A, B), A[0, 0])\nresult = m.where(v[:, None], A[0], B)"
    assert "where, where" in same_as_numpy(source, make)


VALUES = (
    *("X + Y", "X - Y", "X * 2", "m.maximum(X, Y)", "m.where(X > Y, X, 1)", "X.copy()", "abs(X) % 7"),
    *("X.sum(AXIS)", "X.sum(AXIS, keepdims=True)", "X.max(AXIS, keepdims=True)", "X.min(AXIS)", "X.sum()"),
    *("m.roll(X, SHIFT, AXIS)", "m.roll(X, (SHIFT, SHIFT), (AXIS, AXIS))", "m.roll(X, SHIFT)"),
    *("m.diff(X, axis=AXIS)", "X[:, None]", "X[..., None]", "X.T", "X[1:]", "X[..., :-1]", "X[0]", "X[::-1]"),
    "X.astype('float32').astype('float64')",
)
CHANGES = "X += Y; X -= Y; X *= -1; X[...] = Y * 1; X[X > Y] = 3; X[Y < 4] = -2; X[1:] += Y[:-1]".split("; ")


def is_accepted(lines, m, arguments):
    """NumPy reduces a 0-d array along axis 0, which the standard does not."""
    scope = {name: m.asarray(x.copy("K")) for name, x in zip("ABv", arguments, strict=True)}
    return outcome(exec, "\n".join(lines), scope | {"m": m}) is None


def random_program(rng, arguments):
    """Each line most often goes on from the last, as in a formula."""
    lines, names = [], ["A", "B", "v"]
    while len(lines) < 9:
        is_change = rng.random() < 0.25
        text = rng.choice(CHANGES if is_change else VALUES)
        text = text.replace("AXIS", "@").replace("X", rng.choice([names[-1], rng.choice(names)]))
        slots = {"Y": names, "@": "0 1 -1 2".split(), "SHIFT": "1 -1 2 -7 0".split()}
        text = re.sub("|".join(slots), lambda found, slots=slots: rng.choice(slots[found[0]]), text)
        line = text if is_change else f"t{len(lines)} = {text}"
        if all(is_accepted([*lines, line], m, arguments) for m in (np, xp)):
            names += [] if is_change else [f"t{len(lines)}"]
            lines.append(line)
    return "\n".join([*lines, f"result = [{names[-1]}, {rng.choice(names)}]"])


def check_random_program(seed):
    rng = random.Random(seed)
    shape, order = (
        rng.choice(((6, 6), (14, 14), (5, 5, 5), (9, 2), (7, 3, 13), (40,), (2, 3, 4, 5))),
        rng.choice("CCCF"),
    )

    def make(rng):
        return [rng.integers(1, 9, one).astype(float, order) for one in (shape, shape, shape[-1])]

    return same_as_numpy(random_program(rng, make(np.random.default_rng(0))), make)


@pytest.mark.parametrize("block_bytes", [16, 100, 500])
def test_random_programs(block_bytes, small_blocks, monkeypatch, numpy_engine):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(runs, "BLOCK_BYTES", block_bytes)
    texts = "".join(map(check_random_program, range(block_bytes, block_bytes + 80 * EFFORT)))
    names = ("roll", "fill" if numpy_engine == "blocks" else "setitem", "copy", "sum", "where")
    assert all(re.search(f"fused.*{name}", texts) for name in names)


@pytest.mark.parametrize("call", ["std(0)", "var()", "var((0, 2), ddof=1, keepdims=True)", "mean(-1)"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-13)])
def test_statistics_in_blocks(call, dtype, tolerance, small_blocks):
    jitted = xp.jit(lambda x: eval(f"x.{call}"))
    for seed in range(3):
        x = np.random.default_rng(seed).normal(5, 1, (30, 4, 3)).astype(dtype)
        np.testing.assert_allclose(jitted(x), eval(f"x.{call}"), tolerance, strict=True)
    assert "fused" in jitted.explain(x)
