"""One call on arrays of growing size, against the raw library."""

import timeit
from functools import partial
from statistics import geometric_mean

import numpy as np
from memory import added_peak
from timing import interleaved, rivals, table

SIZES = [10**power for power in range(2, 8)]
CALLS = [
    *(
        "xp.add(a, b)",
        "a * 2.0",
        "c += b",
        "xp.exp(a)",
        "xp.abs(a)",
        "xp.maximum(a, b)",
        "xp.where(mask, a, b)",
    ),
    *("xp.clip(a, 0.2, 0.8)", "xp.sum(a)", "xp.mean(a)", "xp.max(a)", "xp.argmax(a)", "xp.concat([a, b])"),
]
COLUMNS = ("compat", "native", "wrapper")


def run(device):
    """Print the tables, and return each rival's geometric mean by size."""
    means, times, peaks = {}, {}, {}
    for size in SIZES:
        a, b = np.random.default_rng(0).uniform(0.1, 0.9, (2, size))
        names = rivals(device, a=a, b=b, target=a.copy(), mask=a > 0.5)
        ratios = times[size] = {}
        for code in CALLS:
            timers = {
                rival: timeit.Timer(code, "c = target", globals=names[rival]) for rival in ("raw", *COLUMNS)
            }
            seconds = interleaved(timers, device, rounds=5 if size > 10**6 else 41)
            ratios[code] = [seconds[rival] / seconds["raw"] for rival in COLUMNS]
            if size == SIZES[-1]:
                added = [added_peak(partial(timer.timeit, 1)) for timer in timers.values()]
                peaks[code] = ["" if n is None or device.kind != "cpu" else round(n / 1e6) for n in added]
        means[size] = dict(zip(COLUMNS, map(geometric_mean, zip(*ratios.values(), strict=True)), strict=True))
    table(
        f"Sizes on {device}, against the raw library",
        ["Elements", *COLUMNS],
        [[f"{size:,}", *row.values()] for size, row in means.items()],
    )
    table(
        f"Each call on {device}: time on a million elements, and MB added to the peak on ten million",
        ["Call", *COLUMNS, *(f"{rival}, MB" for rival in ("raw", *COLUMNS))],
        [[f"`{code}`", *times[10**6][code], *peaks[code]] for code in CALLS],
    )
    return means


def plot(results, path):
    """Draw overhead against size, one panel per device."""
    from matplotlib.figure import Figure

    figure = Figure((4.5 * len(results), 3.2), layout="constrained")
    labels = {"compat": "array-api-compat", "native": "anyxp, native door", "wrapper": "anyxp, wrapper"}
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (device, means) in zip(panels, results.items(), strict=True):
        for rival, label in labels.items():
            axes.semilogx(SIZES, [means[size][rival] for size in SIZES], "o-", label=label)
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(title=str(device), xlabel="elements")
    panels[0].set_ylabel("time / the raw library's")
    panels[0].legend()
    figure.savefig(path, dpi=100)
