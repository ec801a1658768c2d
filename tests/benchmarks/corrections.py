"""What each correction costs, against the library's own function where it has one."""

import timeit
from functools import partial

import numpy as np
from timing import interleaved, rivals, table

from anyxp._backends.loading import ops_for
from anyxp._rules.declaring import PRIMITIVES

DTYPES = ("int64", "uint64", "float64", "complex128")


def run(device):
    ops, rows = ops_for(device.backend), []
    for name, kernels in ops.corrections.items():
        for dtype in [dtype.name for dtype in kernels if dtype.name in DTYPES]:
            ratios = []
            for size in (8, 200_000):
                a, b = np.random.default_rng(0).uniform(1, 9, (2, size)).astype(dtype)
                names = rivals(device, a=a, b=b)
                calls = {
                    rival: partial(
                        getattr(scope["xp"], name), *[scope[key] for key in "ab"[: PRIMITIVES[name].arity]]
                    )
                    for rival, scope in names.items()
                    if rival in ("compat", "native")
                }
                try:
                    calls["compat"]()
                except (RuntimeError, TypeError):  # the library lacks it
                    break
                seconds = interleaved(
                    {rival: timeit.Timer(call) for rival, call in calls.items()}, device, rounds=7
                )
                ratios.append(seconds["native"] / seconds["compat"])
            if ratios and max(ratios) > 1.2:
                rows.append([f"`{name}`, {dtype}", *ratios])
    rows.sort(key=lambda row: -row[-1])
    title = f"Corrections on {device} that cost over 1.2 times the uncorrected function"
    table(title, ["Function", "8 elements", "200,000 elements"], rows)
