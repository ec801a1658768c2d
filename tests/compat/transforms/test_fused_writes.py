"""A fused run on NumPy may write to the very array that it reads."""

import random
import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.numpy import blocks

N = 18
MATRICES = (
    *("A[1:-1, 1:-1]", "A[1:-1, 1:-1]", "A[2:, 1:-1]", "A[:-2, :-2]", "A[1:-1, 2:]", "B[1:-1, 1:-1]"),
    *("A[2:, 2:]", "A.T[1:-1, 1:-1]", "A[-2:0:-1, 1:-1]", "B[:-2, 2:]", "A[1:-1, -2:0:-1]"),
)
VECTORS = ("v[1:-1]", "v[1:-1]", "v[2:]", "v[:-2]", "A[3, 1:-1]", "A[1:-1, 3]", "v[-2:0:-1]")
SQUARES = ("M + M", "M * V", "M - V[:, None]", "m.where(M > M, M, V)", "M * 2 - M + M", "M - A[2, 2, ...]")
LINES = ("V + V * 2", "(M * V).sum(1)", "(M - M) @ V", "(M + V[:, None]).max(1) + V", "(M * V).min(0)")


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
            assert a is b or (a.dtype, a.tobytes()) == (b.dtype, b.tobytes()), source
    return jitted.explain(*ours)


def numbers(rng, order="C"):
    return [rng.integers(1, 9, shape).astype(float, order) for shape in ((N, N), (N, N), N)]


@pytest.mark.parametrize("write", ["v[:] = (A * v).sum(1)", "v[:] = (A * 2) @ v", "v += (A - v).max(1)"])
def test_a_vector_that_every_row_reads_is_written_last(write, small_blocks):
    assert "3 fused" in same_as_numpy(write, numbers)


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
    for seed in range(block_bytes, block_bytes + 100):
        rng = random.Random(seed)
        order = rng.choice("CCF")
        assert "fused" in same_as_numpy(random_write(rng), lambda rng, order=order: numbers(rng, order))


def test_a_stencil_in_place_needs_no_second_array(monkeypatch):
    monkeypatch.delattr(blocks.BlockPlan, "_writing_afterwards")
    source = "A[1:-1, 1:] = (A[2:, 1:] + A[:-2, :-1]) / 2\nB[3:] -= B[:-3] * 2"
    assert same_as_numpy(source, lambda rng: [*map(rng.random, ((700, 500), 300_000, 1))]).count("fused") == 2


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "float32", "float64", "complex64", "complex128"])
def test_where_selects_any_bits(dtype, small_blocks):
    def make(rng):
        values = rng.choice([0.0, -0.0, -1.0, 3.0] + [np.nan, np.inf] * (dtype[0] in "fc"), (2, N, N))
        return [*values.astype(dtype), rng.random(N) < 0.5]

    source = "B[...] = m.where(v, m.where(A == B.T, A, B), A[0, 0])\nresult = m.where(v[:, None], A[0], B)"
    assert "where, where" in same_as_numpy(source, make)
