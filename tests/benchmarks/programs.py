"""Three whole programs, against the raw library."""

import timeit
from functools import partial

import numpy as np
from memory import added_peak
from timing import interleaved, rivals, table


def pendulums(xp, small, **others):
    """Many small calls: 200 steps of eight damped pendulums."""
    angle, speed = small, xp.zeros_like(small)
    for _ in range(200):
        speed = xp.clip(speed - 0.01 * (xp.sin(angle) + 0.1 * speed), -2.0, 2.0)
        angle = angle + 0.01 * speed - 1e-4 * xp.mean(angle)
    return xp.sum(speed * speed)


def long_expression(xp, a, b, c, **others):
    """Large elementwise work, on five million floats."""
    return ((a * b + c) * a - b) + c


def in_place_expression(xp, a, b, c, **others):
    """The same with in-place operators."""
    y = a * b
    y += c
    y *= a
    y -= b
    y += c
    return y


def ridge_regression(xp, design, targets, ridge, **others):
    """Linear algebra on 4,000 rows of 200 features."""
    gram = design.T @ design
    weights = xp.linalg.solve(gram + ridge, design.T @ targets)
    return xp.linalg.eigvalsh(gram), design @ weights


def run(device):
    rng = np.random.default_rng(0)
    large = dict(zip("abc", rng.random((3, 5 * 10**6)), strict=True))
    names = rivals(
        device,
        small=rng.random(8),
        design=rng.random((4000, 200)),
        targets=rng.random(4000),
        ridge=0.1 * np.eye(200),
        **large,
    )
    rows = []
    for program in (pendulums, long_expression, in_place_expression, ridge_regression):
        calls = {rival: partial(program, **names[rival]) for rival in ("raw", "compat", "native", "wrapper")}
        seconds = interleaved({rival: timeit.Timer(call) for rival, call in calls.items()}, device, rounds=11)
        peaks = [added_peak(calls[rival]) for rival in ("raw", "wrapper")]
        megabytes = ["" if peak is None or device.kind != "cpu" else round(peak / 1e6) for peak in peaks]
        rows.append(
            [program.__name__, *(time / seconds["raw"] for time in list(seconds.values())[1:]), *megabytes]
        )
    header = ["Program", "compat", "native", "wrapper", "raw, MB", "wrapper, MB"]
    table(f"Programs on {device}, against the raw library", header, rows)
