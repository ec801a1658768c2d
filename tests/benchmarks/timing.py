"""Timing that a noisy machine cannot tilt: rivals take turns, and each keeps its best round."""

import importlib
import math
import timeit

import anyxp as xp

ROUNDS = 15
ROUND_SECONDS = 0.002


def interleaved(timers, device=None, rounds=ROUNDS):
    """Return the seconds per call of each `timeit.Timer`, waiting for `device` inside every round."""

    def measure(timer, number):
        start = timeit.default_timer()
        seconds = timer.timeit(number)
        if device is None or device.kind == "cpu":
            return seconds / number
        xp.synchronize(device)
        return (timeit.default_timer() - start) / number

    for timer in timers.values():
        measure(timer, 1)  # the first call may load a kernel
    numbers = {name: max(1, int(ROUND_SECONDS / measure(timer, 3))) for name, timer in timers.items()}
    best, order = dict.fromkeys(timers, math.inf), list(timers)
    for _ in range(rounds):
        order = order[1:] + order[:1]  # nobody always goes first
        for name in order:
            best[name] = min(best[name], measure(timers[name], numbers[name]))
    return best


def geometric_mean(ratios):
    ratios = list(ratios)
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def rivals(device, **host_arrays):
    """Return, for each rival, the names that a benchmark's code sees: `xp` and the arrays."""
    import autoray

    namespaces = {
        "raw": importlib.import_module(device.backend),
        "compat": importlib.import_module(f"array_api_compat.{device.backend}"),
        "autoray": autoray.numpy,
        "native": getattr(xp.native, device.backend),
        "wrapper": xp,
    }
    # All share the same memory, so that alignment and caches favour nobody.
    arrays = {name: xp.asarray(host, device=device) for name, host in host_arrays.items()}
    natives = xp.to_native(arrays)
    return {
        rival: {"xp": namespace, **(arrays if rival == "wrapper" else natives)}
        for rival, namespace in namespaces.items()
    }


def table(title, header, rows):
    """Print a table in Markdown."""
    print(f"\n### {title}\n")
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(f"{c:.2f}" if type(c) is float else str(c) for c in row) + " |", flush=True)
