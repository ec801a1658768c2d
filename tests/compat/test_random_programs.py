"""Seeded programs of views, writes and mixed dtypes leave every array as they do on NumPy."""

import random
import types
import warnings

import numpy as np
import pytest

import anyxp as xp
from support import assert_same, few, outcome

DTYPES = ("bool", "uint8", "int8", "int16", "float32")  # whose promotions every device has
VIEWS = (
    *("A[KEY]", "A[KEY]", "A[KEY]", "A.mT", "m.moveaxis(A, 0, -1)", "m.flip(A, axis=-1)"),
    *("m.reshape(A, (-1,))", "m.reshape(A, (2, -1))", "m.expand_dims(A, axis=0)", "list(A)[-1]"),
    "A[m.sum(A > 99)]",
)
RESULTS = (
    *("A + B", "A.mT - B", "m.maximum(A, 2)", "m.where(A > 1, B, A)", "m.max(A)", "m.min(A[None], axis=0)"),
    *(
        "m.sum(A[A > 1] > 2) > 1",
        "A[[0, -1]]",
        "m.concat([A, B])",
        "m.sort(A[..., None] * 1, axis=0)",
        "m.astype(A, m.DTYPE)",
    ),
)
WRITES = (
    *("A[KEY] = 3", "A[KEY] = B.copy()", "A[KEY] += 1", "A += B", "A -= A[KEY]", "A *= -1", "A += A.mT"),
    *("A[A > 2] = 0", "A[np.array([-1])] += 2", "A[A > 0] += A[A > 0]", "for row in A: row += m.max(row)"),
)
INDICES = types.SimpleNamespace(array=list)
"""For a record, which cannot hold an ndarray that NumPy makes during the call."""
PARTS = (":", ":", "1:", ":-1", "::2", "::-1", "0", "-1", "None", "...")


def draw(rng, names):
    """Return a statement, its first operand, and the name that it binds if it is no write."""
    family = rng.choice((VIEWS, VIEWS, RESULTS, WRITES, WRITES))
    first, text = rng.choice(names), rng.choice(family)
    key = ", ".join(rng.choices(PARTS, k=rng.randint(1, 2)))
    for slot, value in (("KEY", key), ("DTYPE", rng.choice(DTYPES)), ("A", first), ("B", rng.choice(names))):
        text = text.replace(slot, value)
    return family, text, first


def program(seed):
    """Return the first arrays, statements that NumPy accepts, and all its arrays at the end."""
    rng = random.Random(seed)
    starts = {
        f"x{i}": (np.arange(16).reshape(4, 4) % (3 + i)).astype(rng.choice(DTYPES[1:])) for i in range(2)
    }
    lines, names = [], list(starts)

    def run(lines):
        scope = {"m": np, "np": np, "dense": dense} | {name: x.copy() for name, x in starts.items()}
        exec("\n".join(lines), scope)
        return scope

    while len(lines) < 14:
        family, text, first = draw(rng, names)
        name = f"y{len(lines)}"
        line = (
            text if family is WRITES else f"{name} = {text}" if family is VIEWS else f"{name} = dense({text})"
        )
        scope = outcome(run, [*lines, line])
        if isinstance(scope, type) or (
            family is WRITES and not isinstance(run(lines)[first], np.ndarray) and "[" in text
        ):
            continue
        values = np.asarray(scope[first if family is WRITES else name])
        if values.dtype.name not in DTYPES or ("copy()" in text and values.dtype.kind != "f"):
            continue  # a cast of a value out of range is left open
        if "astype" in text and scope[first].dtype.kind == "f":
            continue
        lines.append(line)
        if family is not WRITES:
            names.append(name)
    scope = run(lines)
    return starts, lines, {name: scope[name] for name in names}


def dense(x):
    """The memory order of a result is the library's, and decides whether `reshape` copies."""
    return x if not x.ndim else np.ascontiguousarray(x) if type(x) is np.ndarray else xp.ascontiguous(x)


def check(seeds, device):
    for seed in seeds:
        starts, lines, expected = program(seed)
        scope = {name: xp.asarray(x, device=device, copy=True) for name, x in starts.items()}
        scope |= {"m": xp, "np": np, "dense": dense}
        try:
            exec("\n".join(lines), scope)
            for name, values in expected.items():
                assert_same(scope[name], values, device)
        except Exception as error:
            error.add_note(
                f"seed {seed}, with {[x.dtype.name for x in starts.values()]}:\n" + "\n".join(lines)
            )
            raise


def test_random_programs(device):
    check(few(device, range(200), 4), device)


@pytest.mark.parametrize("spec", ["sim:2"])
def test_random_programs_without_float64(spec):
    check(range(200, 300), spec)


def test_random_programs_under_jit(device, small_blocks):
    for seed in few(device, range(300, 400), 1):
        starts, lines, expected = program(seed)

        def plain(x0, x1, lines=lines, names=tuple(expected)):
            scope = {"m": xp, "np": INDICES, "dense": dense, "x0": x0, "x1": x1}
            exec("\n".join(lines), scope)
            return [scope[name] for name in names]

        jitted = xp.jit(plain, strict=not any("> 99" in line for line in lines))
        for turn in range(3):
            found = []
            for function in (plain, jitted):
                args = [xp.asarray(np.roll(x, turn), device=device) for x in starts.values()]
                with warnings.catch_warnings(action="ignore"):
                    found.append([*function(*args), *args])
            for wanted, result in zip(*found, strict=True):
                try:
                    assert_same(result, xp.to_numpy(wanted), device)
                except AssertionError as error:
                    error.add_note(f"seed {seed}, call {turn}:\n" + "\n".join(lines))
                    raise
