"""CuPy waits just where the simulated device counts a read, and an elementwise function is one kernel."""

import numpy as np
import pytest

import anyxp as xp
import cupy_on_cpu
from anyxp._backends.loading import ops_for
from support import ELEMENTWISE
from vocabulary import CALLS, FACTORING, evaluated, scope, transfers

STATEMENTS = [
    *(
        "x[x > 1]",
        "x[x > 1] = 0",
        "x[x > 1] = x[0, 0]",
        "x[x[0] > 1] = x[0]",
        "x[i]",
        "x[i] = 1",
        "x[[0, 1]]",
    ),
    *("x[xp.argmax(x[0])]", "x[::-1] += x", "x //= 2", "x **= x", "i **= i", "float(x[0, 0])", "x.tolist()"),
    *("xp.repeat(x[0], i[0])", "xp.linalg.matrix_norm(x, ord=1)", "xp.isin(x * 1j, x)", "xp.max(x * 1j)"),
    *("xp.put_along_axis(x, i, 1, 0)", "xp.random.default_rng(0, x.device, native=True).normal(size=2)"),
]


def counted(action):
    before = cupy_on_cpu.counts()
    action()
    return {name: count - before[name] for name, count in cupy_on_cpu.counts().items()}


def waits(use, spec):
    with xp.using_device(spec):
        x, i = xp.eye(3, dtype=xp.float32) + 0.5, xp.eye(3, dtype=xp.int8)
        with xp.testing.count_transfers() as moved:
            counts = counted(lambda: use(x, i))
    return bool(moved.to_host if spec == "sim:0" else counts["to_host"] + counts["synchronizations"])


@pytest.mark.parametrize("path", CALLS)
def test_a_function_waits_where_the_simulated_device_reads(path):
    names = scope(xp, "cupy:0", 4)
    with xp.using_device("cupy:0"):
        counts = counted(lambda: evaluated(path, names))
    reads = transfers(xp, path, "sim:0")[1].to_host
    assert bool(counts["to_host"] + counts["synchronizations"]) == bool(reads or path in FACTORING)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_so_does_a_statement(statement):
    def use(x, i):
        exec(statement, {"xp": xp, "x": x, "i": i})

    assert waits(use, "cupy:0") == waits(use, "sim:0")


@pytest.mark.parametrize("name", [*ELEMENTWISE, "clip"])
def test_an_elementwise_function_launches_one_kernel_and_never_waits(name):
    kinds, arity = (ELEMENTWISE[name].kinds, ELEMENTWISE[name].arity) if name != "clip" else ("biuf", 3)
    corrected = ops_for("cupy").corrections.get(name, {})
    dtypes = [d for d in ("bool", "int8", "float32", "complex64") if np.dtype(d).kind in kinds]
    for dtype in dtypes + ["float16"] * (xp.float16 in corrected):
        x = xp.ones(4, dtype=dtype, device="cupy:0")
        for operands in [[x] * arity] + [[x, *[True] * (arity - 1)]] * (arity > 1):
            counts = counted(lambda operands=operands: getattr(xp, name)(*operands))
            assert counts.pop("launches") <= 1 and not any(counts.values()), (dtype, counts)


@pytest.mark.parametrize(("shape", "runs"), [((3, 4), 1), ((4,), 2)])
def test_under_jit_an_elementwise_run_is_one_kernel(device, shape, runs):
    @xp.jit
    def f(x, y):
        return xp.where(x > 0.5, xp.exp(-x * x) / y, xp.maximum(y, 2) ** 2).astype(xp.float32), x % y

    x, y = (
        xp.linspace(0, 1, 12, device=device).reshape(3, 4),
        xp.arange(1.0, 1 + np.prod(shape), device=device).reshape(shape),
    )
    expected = f(x, y)
    found, counts = f(x, y), counted(lambda: f(x, y))
    assert counts.pop("launches") == runs and not any(counts.values())
    xp.testing.assert_close(found[0], expected[0])
    xp.testing.assert_close(found[1], expected[1])
