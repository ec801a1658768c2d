"""Jacobians, Hessians and gradients by example beside `torch.func` and JAX, and the memory of checkpoints."""

import importlib
import timeit
import tracemalloc
from functools import partial

import numpy as np
from timing import interleaved, table

import anyxp as xp


def residuals(m, p, t, y):
    return p[0] * m.exp(-p[1] * t) + p[2] - y


def peaks(m, p, t, y):
    centres, widths, heights = p[:4], p[4:8], p[8:]
    return m.sum(heights * m.exp(-(((t[:, None] - centres) / widths) ** 2)), 1) - y


def valley(m, x):
    return m.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def logistic(m, w, x, y):
    return m.sum(m.log1p(m.exp(-y * (x @ w)))) + 0.5 * m.sum(w * w)


def network(m, params, x, y):
    w1, b1, w2, b2 = params
    return m.sum((m.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2)


def _cases():
    rng = np.random.default_rng(0)
    normal, t = rng.standard_normal, np.linspace(0, 4, 5000)
    layers = [normal((32, 64)) / 6, normal(64), normal((64, 10)) / 8, normal(10)]
    return {
        "5,000 residuals in 3 parameters": ("tall", residuals, (np.array([2.0, 1.3, 0.5]), t, normal(5000))),
        "5,000 residuals in 12 parameters": ("tall", peaks, (1 + rng.random(12), t, normal(5000))),
        "Rosenbrock's Hessian, 300 variables": ("hessian", valley, (normal(300),)),
        "a logistic loss's Hessian, 200": (
            "hessian",
            logistic,
            (normal(200) / 9, normal((500, 200)), normal(500)),
        ),
        "a network's gradients, 512 examples": (
            "examples",
            network,
            (layers, normal((512, 32)), normal((512, 10))),
        ),
        "a logistic loss's, 512 examples": (
            "examples",
            logistic,
            (normal(50), normal((512, 50)), normal(512)),
        ),
    }


def _transformed(transforms, kind, function):
    if kind == "examples":
        return transforms.vmap(transforms.grad(function), (None, 0, 0))
    tall = xp.jacobian if transforms is xp else transforms.jacfwd
    return (tall if kind == "tall" else transforms.hessian)(function)


def _against_torch(kind, function, args):
    torch, jax = importlib.import_module("torch"), importlib.import_module("jax")
    on_torch, on_jax = (xp.to_native(xp.send(args, device)) for device in ("torch", "jax"))
    ours, eager = (
        _transformed(xp, kind, partial(function, xp)),
        _transformed(jax, kind, partial(function, jax.numpy)),
    )
    theirs, compiled = (
        partial(_transformed(torch.func, kind, partial(function, torch)), *on_torch),
        jax.jit(eager),
    )
    groups = [
        {
            "anyxp": partial(ours, *xp.send(args, "numpy")),
            "under jit": partial(xp.jit(ours), *xp.send(args, "numpy")),
        },
        {"JAX": lambda: jax.block_until_ready(eager(*on_jax))},
        {"jax.jit": lambda: jax.block_until_ready(compiled(*on_jax))},
    ]
    found = []
    for calls in groups:  # JAX's threads spin for a while after each call
        [call() for call in calls.values() for _ in range(2)]
        timers = {name: timeit.Timer(call) for name, call in (calls | {"torch": theirs}).items()}
        seconds = interleaved(timers, rounds=21, round_seconds=0.005)
        found += [seconds[name] / seconds["torch"] for name in calls]
    return found


def _memory():
    """Return the peak of a gradient through 400 steps in 20 checkpoints, over that without."""

    def steps(u):
        for _ in range(20):
            u = u + 0.1 * (xp.roll(u, 1) - 2 * u + xp.roll(u, -1)) + 0.01 * xp.sin(u) * u
        return u

    def peak(stretch):
        def loss(u):
            for _ in range(20):
                u = stretch(u)
            return xp.sum(u * u)

        tracemalloc.start()
        xp.grad(loss)(xp.linspace(0, 1, 10_000))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    return peak(xp.checkpoint(steps)) / peak(steps)


def run():
    """Print the table, and return the targets."""
    with importlib.import_module("jax").enable_x64(True), xp.using_threads(1):
        rows = [[name, *_against_torch(*case)] for name, case in _cases().items()]
    table(
        "On NumPy and one thread, against `torch.func`",
        ["", "anyxp", "under `jit`", "JAX", "`jax.jit`"],
        rows,
    )
    targets = [(f"{name}, over `torch.func`", ours, 1.0) for name, ours, *_ in rows]
    return [*targets, ("the peak memory of 400 steps in 20 checkpoints, over without", _memory(), 0.125)]


if __name__ == "__main__":
    table("Targets", ["Measure", "Found", "At most"], run())
