"""Timing that a noisy machine cannot tilt: rivals take short turns, and are compared round by round."""

import importlib
import random
import statistics
import timeit

import anyxp as xp

ROUNDS = 61
ROUND_SECONDS = 0.0005


def interleaved(timers, device=None, rounds=ROUNDS, round_seconds=ROUND_SECONDS):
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
    numbers = {name: max(1, int(round_seconds / measure(timer, 3))) for name, timer in timers.items()}
    order, shuffler, results = list(timers), random.Random(0), []
    for _ in range(rounds):
        shuffler.shuffle(order)  # nobody always follows the same rival
        results.append({name: measure(timers[name], numbers[name]) for name in order})
    # The machine's pace changes between rounds, so it is divided out before the median is taken.
    paces = [statistics.geometric_mean(result.values()) for result in results]
    shares = [{name: t / pace for name, t in r.items()} for r, pace in zip(results, paces, strict=True)]
    return {name: min(paces) * statistics.median(share[name] for share in shares) for name in timers}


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
