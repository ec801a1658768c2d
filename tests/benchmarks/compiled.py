"""Formulas, stencils and loops under `jit`, beside plain NumPy and other compilers."""

import importlib
import statistics
import subprocess
import sys
import timeit
import tracemalloc
import types
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from timing import interleaved, table

import anyxp as xp


def polynomial(a, b):
    return ((((0.1 * a + 0.2) * a + 0.3) * a + 0.4) * a + 0.5) * b + a


def gelu(a, b):
    return 0.5 * a * (1 + np.tanh(0.7978845608 * (a + 0.044715 * a * a * a)))


def great_circle(a, b):
    return 12742 * np.arcsin(
        np.sqrt(np.sin((a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(a * b / 2) ** 2)
    )


def equation_of_state(a, b):
    return np.where(a > 0.5, 8.314 * a / (b + 0.1) - 3.6 / (b * b + 1), a * np.exp(-b) + b * 0.5)


def laplacian(a, b):
    return b[1:-1, 1:-1] + 0.1 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] - 4 * a[1:-1, 1:-1])


def smoothing_in_place(a, b):
    a[1:-1, 1:-1] = 0.2 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] + b[1:-1, 1:-1])
    return a


def layer_norm(a, b):
    centred = a - np.mean(a, axis=1, keepdims=True)
    return centred / np.sqrt(np.mean(centred * centred, axis=1, keepdims=True) + 1e-5) * b[0] + b[1]


def softmax(a, b):
    powers = np.exp(a - np.amax(a, axis=1, keepdims=True))
    return powers / np.sum(powers, axis=1, keepdims=True)


def squared_error(a, b):
    return np.sum((a - b) ** 2 * b)


def pendulums(a, b):
    for _ in range(200):
        b = b - 0.01 * (np.sin(a) + 0.1 * b)
        a = a + 0.01 * b - 1e-4 * np.sum(a * b)
    return a


def recurrence(a, b):
    for i in range(1, len(a)):
        a[i] = 0.5 * a[i - 1] + 0.1 * b[i]
    return a


LARGE = (
    polynomial,
    gelu,
    great_circle,
    equation_of_state,
    laplacian,
    smoothing_in_place,
    layer_norm,
    softmax,
)
LARGE += (squared_error,)
IN_NUMEXPR = {
    polynomial: "((((0.1 * a + 0.2) * a + 0.3) * a + 0.4) * a + 0.5) * b + a",
    gelu: "0.5 * a * (1 + tanh(0.7978845608 * (a + 0.044715 * a * a * a)))",
    great_circle: "12742 * arcsin(sqrt(sin((a - b) / 2) ** 2 + cos(a) * cos(b) * sin(a * b / 2) ** 2))",
    equation_of_state: "where(a > 0.5, 8.314 * a / (b + 0.1) - 3.6 / (b * b + 1), a * exp(-b) + b * 0.5)",
    squared_error: "sum((a - b) ** 2 * b)",
}
CASES = [*[(f, (n, n)) for n in (2000, 128) for f in LARGE], (pendulums, (8,)), (recurrence, (2000,))]
PEERS = ("numexpr", "Numba", "jax.jit", "torch.compile")


def with_import(function, module):
    """Return a function as it is with another module for `np`."""
    return types.FunctionType(function.__code__.replace(), {**function.__globals__, "np": module})


def _call(who, function, a, b):
    if who in ("anyxp", "xp.jit"):
        ours = with_import(function, xp)
        return partial(xp.jit(ours) if who == "xp.jit" else ours, xp.asarray(a), xp.asarray(b))
    module = importlib.import_module(who.partition(".")[0].lower())
    if who == "numexpr":
        return partial(module.evaluate, IN_NUMEXPR[function], {"a": a, "b": b})
    if who == "Numba":
        return partial(module.njit(function), a, b)
    if function is recurrence:
        raise NotImplementedError("its 12,000 operations would take minutes to compile")
    if who == "torch.compile":
        return partial(
            module.compile(with_import(function, module)), module.from_numpy(a), module.from_numpy(b)
        )
    compiled, a, b = (
        module.jit(with_import(function, module.numpy)),
        module.device_put(a),
        module.device_put(b),
    )
    return lambda: compiled(a, b).block_until_ready()


def _against_numpy(who, function, a, b):
    """Return the times of a later call and of the first two over NumPy's, or None if a peer refuses.

    Each `jit` starts with no record, so its first calls are medians too. The peers keep what they compile.
    """
    try:
        calls = [_call(who, function, a, b) for _ in range(1 if who in PEERS else 5)]
        starts = [timeit.repeat(call, "gc.enable()", number=1, repeat=2) for call in calls]
        call, (first, second) = calls[-1], map(statistics.median, zip(*starts, strict=True))
        if who == "xp.jit":
            call.func.explain(*call.args)  # which compiles all that a longer run would
    except Exception as error:
        if who not in PEERS:
            raise
        print(f"{who} cannot run {function.__name__}: {type(error).__name__}", file=sys.stderr)
        return None
    seconds = interleaved({"numpy": timeit.Timer(partial(function, a, b)), who: timeit.Timer(call)}, rounds=9)
    return [time / seconds["numpy"] for time in (seconds[who], first, second)]


def _memory(function):
    """Return the most that a fused run needs besides a new result, in MB."""
    call = _call("xp.jit", function, *np.ones((2, 2000, 2000)))
    call.func.explain(*call.args)
    [call() for _ in range(3)]
    tracemalloc.start()
    size, peak = call().nbytes * (function is not smoothing_in_place), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - size) / 1e6


def _first_call(function, shape):
    """Return the time of a call that records, over that of a plain one."""
    (a, b), f = xp.asarray(np.random.default_rng(0).random((2, *shape))), with_import(function, xp)
    calls = {"plain": lambda: f(a, b), "first": lambda: xp.jit(f)(a, b)}
    seconds = interleaved({name: timeit.Timer(call, "gc.enable()") for name, call in calls.items()}, rounds=5)
    return seconds["first"] / seconds["plain"]


def _a_million_operations():
    """Return the seconds of a process's first two calls, which record and prepare them, and its peak GB."""
    code = """if True:
        import timeit, anyxp as xp
        from compiled import recurrence
        x, f = xp.ones((2, 166_000)), xp.jit(recurrence, strict=True)
        print(*timeit.repeat(lambda: f(*x), "gc.enable()", number=1, repeat=2))
        print(*[x.split()[1] for x in open("/proc/self/status") if "VmHWM" in x])
    """
    text = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent)
    recording, preparing, kilobytes = map(float, text.split())
    return [
        ("seconds to record a million operations", recording, 10.0),
        ("seconds to prepare them", preparing, 10.0),
        ("GB for both", kilobytes / 1e6, 0.5),
    ]


def _lookup():
    a, b = np.ones((2, 8))
    scope = {"f": xp.jit(lambda a, b: None), "x": xp.asarray(a), "y": xp.asarray(b), "a": a, "b": b}
    seconds = interleaved({code: timeit.Timer(code, globals=scope) for code in ("f(x, y)", "a + b")})
    return seconds["f(x, y)"] / seconds["a + b"]


def run(peers=PEERS):
    """Print the tables, and return the targets."""
    rng, rivals = np.random.default_rng(0), ("anyxp", "xp.jit", *peers)
    _against_numpy("xp.jit", pendulums, *rng.random((2, 8)))  # which loads the modules
    with importlib.import_module("jax").enable_x64(True), warnings.catch_warnings(action="ignore"):
        found = {
            (who, case): _against_numpy(who, case[0], *rng.random((2, *case[1])))
            for who in rivals
            for case in CASES
        }
    for title, column in (("Time", 0), ("The first call", 1), ("The second call", 2)):
        rows = [
            [f"{case[0].__name__}, {case[1][0]}", *((found[who, case] or [""] * 3)[column] for who in rivals)]
            for case in CASES
        ]
        table(f"{title}, against plain NumPy", ["Program", *rivals], rows)
    first = max(_first_call(*case) for case in CASES if case[1] != (128, 128))

    def mean(*shape):
        return statistics.geometric_mean(found["xp.jit", case][0] for case in CASES if case[1] == shape)

    return [
        ("programs on 2,000 by 2,000 under `jit`, over NumPy", mean(2000, 2000), 0.26),
        ("the same on 128 by 128", mean(128, 128), 0.5),
        ("a loop on 8 elements under `jit`, over NumPy", mean(8), 0.1),
        ("a loop over single elements", mean(2000), 0.1),
        *(_a_million_operations() if sys.platform == "linux" else ()),
        ("the first call under `jit`, over a plain one", first, 10.0),
        ("the same for a long loop over single elements", _first_call(recurrence, (33_000,)), 10.0),
        ("MB that a fused run needs besides its result", _memory(great_circle), 4.0),
        ("MB that a stencil in place needs", _memory(smoothing_in_place), 4.0),
        ("finding a record, in `a + b`", _lookup(), 30.0),
    ]


if __name__ == "__main__":
    table("Targets", ["Measure", "Found", "At most"], run(sys.argv[1:]))
