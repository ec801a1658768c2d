"""One thread's small calls, while another is in the middle of a transform."""

import statistics
import threading
import timeit
import warnings

from timing import table

import anyxp as xp

CALLS = ("a + b", "a * 2.0", "xp.sin(a)", "xp.sum(a)", "a[1:]", "xp.reshape(a, (2, 4))", "xp.zeros(8)")


def _beside(transform, measure):
    """The other thread waits, so that only the cost of its being there is measured, and not the GIL's."""
    has_begun, may_end = threading.Event(), threading.Event()

    def f(x):
        has_begun.set()
        may_end.wait()
        return x

    thread = threading.Thread(target=transform(f), args=(xp.ones(()),))
    thread.start()
    has_begun.wait()
    try:
        return measure()
    finally:
        may_end.set()
        thread.join()


def run():
    """Print the table, and return the targets."""
    scope, rows = {"xp": xp, "a": xp.ones(8), "b": xp.ones(8)}, []
    timers = [timeit.Timer(call, globals=scope) for call in CALLS]

    def measure():
        return statistics.geometric_mean(min(timer.repeat(3, 200)) for timer in timers)

    with warnings.catch_warnings(action="ignore", category=xp.JitWarning):
        for transform in (xp.grad, xp.jit):
            ratios = [_beside(transform, measure) / measure() for _ in range(31)]
            rows.append([transform.__name__, statistics.median(ratios)])
    table("Small calls while another thread runs a transform, against alone", ["", "Time"], rows)
    return [(f"small calls beside another thread's `{name}`", ratio, 1.25) for name, ratio in rows]


if __name__ == "__main__":
    run()
