"""One gradient of a two-layer network, beside backpropagation by hand and other packages' gradients."""

import importlib
import timeit
import tracemalloc
from functools import partial

import numpy as np
from timing import interleaved, table

import anyxp as xp


def loss(m, params, x, y):
    w1, b1, w2, b2 = params
    return m.mean((m.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2)


def by_hand(m, params, x, y):
    w1, b1, w2, b2 = params
    hidden = m.tanh(x @ w1 + b1)
    error = hidden @ w2 + b2 - y
    value = m.mean(error**2)
    outer = error * (2 / (len(x) * len(b2)))
    inner = (outer @ w2.T) * (1 - hidden * hidden)
    return value, [x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)]


def _calls(backend, width):
    rng = np.random.default_rng(0)
    params = [rng.normal(size=shape) / width**0.5 for shape in [(width, width), (width,)] * 2]
    args = xp.send((params, *rng.normal(size=(2, width, width))), backend)
    natives, ours = xp.to_native(args), xp.value_and_grad(partial(loss, xp))
    calls = {"by hand": partial(by_hand, importlib.import_module(backend), *natives)}
    calls |= {"anyxp": partial(ours, *args), "anyxp under jit": partial(xp.jit(ours), *args)}
    if backend == "torch":
        torch = importlib.import_module("torch")
        return calls | {"torch.func.grad": partial(torch.func.grad(partial(loss, torch)), *natives)}
    autograd, jax = importlib.import_module("autograd"), importlib.import_module("jax")
    calls["autograd"] = partial(
        autograd.grad(partial(loss, importlib.import_module("autograd.numpy"))), *natives
    )
    on_jax, eager = xp.to_native(xp.send(natives, "jax")), jax.grad(partial(loss, jax.numpy))
    return calls | {"jax.grad": lambda: jax.block_until_ready(eager(*on_jax))}


def _peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _growth(function, size):
    """Return the time of a gradient at ten times a size, against that at the size."""
    calls = {n: partial(xp.grad(function), xp.ones(n)) for n in (size, 10 * size)}
    small, large = (min(timeit.repeat(call, "gc.enable()", number=1, repeat=3)) for call in calls.values())
    return large / small


def _chain(x):
    y = x[0]
    for _ in range(len(x) // 2):
        y = xp.sin(y) * 1.0
    return y


def run():
    """Print the table, and return the targets."""
    found, rows = {}, []
    with importlib.import_module("jax").enable_x64(True):
        for backend, width in ((b, w) for b in ("numpy", "torch") for w in (16, 512)):
            calls = _calls(backend, width)
            [call() for call in calls.values() for _ in range(2)]
            calls["anyxp under jit"].func.explain(*calls["anyxp"].args)  # which compiles it
            groups = [{name: call for name, call in calls.items() if "jax" not in name}]
            groups += [{name: calls[name] for name in ("by hand", "jax.grad")}] if "jax.grad" in calls else []
            for group in groups:  # JAX's threads spin for a while after each call
                timers = {name: timeit.Timer(call) for name, call in group.items()}
                seconds = interleaved(timers, rounds=21, round_seconds=0.005)  # many calls, as in training
                found |= {(backend, width, name): time / seconds["by hand"] for name, time in seconds.items()}
            if (backend, width) == ("numpy", 512):
                memory = _peak(calls["anyxp"]) / _peak(calls["by hand"])
    for backend, name in dict.fromkeys((backend, name) for backend, _, name in found if name != "by hand"):
        rows.append([f"{name} on {backend}", *(found[backend, width, name] for width in (16, 512))])
    table("One gradient, against backpropagation by hand", ["", "Layers of 16", "Layers of 512"], rows)
    ours = {width: found["numpy", width, "anyxp"] for width in (16, 512)}
    return [
        ("a gradient with layers of 512, over that by hand", ours[512], 1.3),
        ("a gradient with layers of 16, over that by hand", ours[16], 6.0),
        *[(f"the same of {w}, over autograd", ours[w] / found["numpy", w, "autograd"], 1.0) for w in ours],
        ("its peak memory, over that by hand", memory, 1.5),
        ("a tape of 100,000 steps, over one of 10,000", _growth(_chain, 10_000), 13.0),
        ("reading 50,000 elements in a loop, over 5,000", _growth(sum, 5000), 13.0),
        ("`jit(grad(f))` with layers of 16, over that by hand", found["numpy", 16, "anyxp under jit"], 0.6),
    ]


if __name__ == "__main__":
    table("Targets", ["Measure", "Found", "At most"], run())
