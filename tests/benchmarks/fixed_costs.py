"""Finding a namespace, importing, moving between devices, and loading a file."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import array_api_compat
import numpy as np
from memory import added_peak
from timing import interleaved, table

import anyxp as xp

IMPORTS = {
    "numpy": "import numpy",
    "anyxp": "import anyxp",
    "compat": "import array_api_compat.numpy",
    "first call": "import anyxp as xp; xp.sum(xp.ones(3))",
}


def namespace(device):
    """Return the time of `array_namespace(a, b)` against array-api-compat's."""
    scope = {"a": xp.ones(8, device=device).native, "b": xp.ones(8, device=device).native}
    timers = {
        module: timeit.Timer("find(a, b)", globals=scope | {"find": module.array_namespace})
        for module in (xp, array_api_compat)
    }
    seconds = interleaved(timers)
    return seconds[xp] / seconds[array_api_compat]


def imports():
    """Return the two import ratios, each a median over pairs of fresh processes."""

    def seconds(code, cache):
        program = f"import time; start = time.perf_counter(); {code}; print(time.perf_counter() - start)"
        # Everything is read as bytecode, as it is once installed.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        return float(subprocess.check_output([sys.executable, "-c", program], env=environment))

    with tempfile.TemporaryDirectory() as cache:
        rounds = [{name: seconds(code, cache) for name, code in IMPORTS.items()} for _ in range(32)][1:]
    pairs = (("anyxp", "numpy"), ("first call", "compat"))
    return [statistics.median(times[ours] / times[theirs] for times in rounds) for ours, theirs in pairs]


def moves(devices):
    rows = []
    for source, target in itertools.permutations(devices, 2):
        small, large = (xp.ones(size, device=source) for size in (8, 10**7))
        calls = {"small": partial(small.to_device, target), "large": partial(large.to_device, target)}
        seconds = interleaved({name: timeit.Timer(call) for name, call in calls.items()}, target, rounds=7)
        rows.append([f"{source} to {target}", 1e6 * seconds["small"], seconds["large"] / seconds["small"]])
    table("Moves", ["Move", "8 elements, µs", "10 million against 8"], rows)


def loading(devices):
    """Return the most that loading 1 GB adds to the peak, in GB."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, values = Path(folder, "data"), np.broadcast_to(1.0, (125_000, 1000))
        for kind, write in (
            (".npy", lambda file: np.save(file, values)),
            ("big-endian .npy", lambda file: np.save(file, values.astype(">f8"))),
            ("compressed .npz", lambda file: np.savez_compressed(file, x=values)),
        ):
            with path.open("wb") as file:
                write(file)
            peaks = [added_peak(partial(xp.load, path, device)) for device in devices]
            if None in peaks:
                return None
            rows.append([kind, *(peak / 1e9 for peak in peaks)])
    table("Loading 1 GB: GB added to the peak", ["File", *map(str, devices)], rows)
    return max(max(row[1:]) for row in rows)
