"""Every function on a million elements, and its growth from a tenth of that.

On NumPy the rival is NumPy's own function. On Torch it is Torch's, or NumPy's where Torch has none.
"""

import importlib
import re
import sys
import timeit
import warnings
from functools import partial
from pathlib import Path

from memory import added_peak
from timing import interleaved, table

import anyxp as xp

sys.path.append(str(Path(__file__).parent.parent))
VOCABULARY = vars(importlib.import_module("vocabulary"))
SIDES = (316, 1000)
MOST = {"numpy": 1.7, "torch": 4.0}
SLOWER = {
    "numpy": {"unstack": 5.5, "apply_along_axis": 2.2, "add.reduceat": 2.2},
    "torch": {"frombuffer": 2500, "special.logit": 8, "dsplit": 8, "poly": 8, "put_along_axis": 5},
}
MOST_MEMORY, LARGER = 6.0, {"histogramdd": 14}
"""The bounds of the ratios, and the functions that have their own. The manual gives the causes."""
SMALL = 5e-5
"""Seconds. A call that adds less than this adds a fixed cost, which the tables of small calls measure."""
LITTLE = 2e6
"""Bytes, below which the resident set says nothing."""
SHOWN = 10
NOT_NUMPYS = ("asfloat", "ascontiguous", "stop_gradient")
SPELLINGS = {
    "numpy": {"argsort": "xp.argsort(a, stable=True)"},
    "torch": {
        "add.at": "c.index_add_(0, i, b)", "add.accumulate": "a.cumsum(0)", "add.reduce": "a.sum()",
        "add.outer": "v[:, None] + v", "argsort": "xp.argsort(a, stable=True)", "array": "a.clone()",
        "astype": "a.half()", "copy": "a.clone()", "cov": "xp.cov(xp.stack([a, b]))", "flip": "a.flip(0)",
        "corrcoef": "xp.corrcoef(xp.stack([a, b]))", "cumulative_sum": "a.cumsum(0)",
        "cross": "T.cross(T, 1)",
        "cumulative_prod": "a.cumprod(0)", "equal": "a == b",
        "maximum.accumulate": "a.cummax(0)", "maximum.at": "c.scatter_reduce_(0, i, b, 'amax')",
        "median": "a.quantile(0.5)", "nanmedian": "gaps.nanquantile(0.5)", "percentile": "a.quantile(0.003)",
        "nanpercentile": "gaps.nanquantile(0.003)", "pad": "xp.nn.functional.pad(a, (2, 2))",
        "repeat": "a.repeat_interleave(2)", "round": "a.round(decimals=2)", "split": "M.chunk(2)",
        "take_along_axis": "a.gather(0, i)", "put_along_axis": "c.scatter_(0, i, b)", "put": "c.put_(i, b)",
        "tile": "a.tile(2)", "tril_indices": "xp.tril_indices(k, k, 1)", "degrees": "a.rad2deg()",
        "triu_indices": "xp.triu_indices(k, k, 1)", "radians": "a.deg2rad()", "unique_values": "i.unique()",
        "unique_counts": "i.unique(return_counts=True)", "unique_inverse": "i.unique(return_inverse=True)",
        "digitize": "xp.bucketize(a, table)", "histogramdd": "xp.histogramdd(T, [4, 4, 4])",
        "meshgrid": "[grid.clone() for grid in xp.meshgrid(v, v, indexing='xy')]", "rint": "a.round()",
        "top_k": "a.topk(3)", "unstack": "M.unbind()", "linalg.expm": "xp.linalg.matrix_exp(S)",
        "linalg.solve_triangular": "xp.linalg.solve_triangular(S, S, upper=True)",
        "linalg.cho_solve": "xp.cholesky_solve(S, S)", "special.logsumexp": "b.logsumexp(0)",
        "special.softmax": "b.softmax(0)", "special.log_softmax": "b.log_softmax(0)",
        "array_equal": "a.equal(b)",
        "bitwise_invert": "~i", "vecdot": "a.dot(b)", "matvec": "M.mv(v)", "vecmat": "v @ M",
        "conj": "a.clone()", "positive": "a.clone()",  # Torch's own return the tensor itself
        "bartlett": "xp.bartlett_window(n)", "blackman": "xp.blackman_window(n)",
        "hamming": "xp.hamming_window(n)", "hanning": "xp.hann_window(n)", "kaiser": "xp.kaiser_window(n)",
    },
}  # fmt: skip
"""The library's own call for the same result, where it is not the same text."""


def _rival(name, code, device, ours, hosts):
    """Return whose function is timed, and its timer."""
    own = {**xp.to_native(ours), "xp": importlib.import_module(device.backend)}
    if device.backend == "numpy":
        own["xp"] = VOCABULARY["oracle"]()
    timer = timeit.Timer(SPELLINGS.get(device.backend, {}).get(name, code), globals=own)
    try:
        timer.timeit(1)
    except (AttributeError, TypeError, ValueError, RuntimeError):  # the library lacks it
        return "NumPy", timeit.Timer(code, globals={**hosts, "xp": VOCABULARY["oracle"]()})
    return "raw", timer


def _measured(name, code, device, scopes):
    smaller, (ours, hosts) = scopes[0][0], scopes[1]
    against, rival = _rival(name, code, device, ours, hosts)
    timers = {"ours": timeit.Timer(code, globals=ours), "theirs": rival}
    found = interleaved(timers | {"smaller": timeit.Timer(code, globals=smaller)}, device, rounds=3)
    growth = found["ours"] / found["smaller"]
    if found["ours"] > 0.7 * MOST.get(device.backend, 2) * found["theirs"]:  # a close call gets more turns
        found = interleaved(timers, device, rounds=21)
    ratio = found["ours"] / found["theirs"] if found["ours"] - found["theirs"] > SMALL else 1.0
    mine, theirs = (added_peak(partial(timer.timeit, 1)) or 0 for timer in timers.values())
    return [f"`{code}`", against, ratio, mine / max(theirs, LITTLE), growth]


def run(device, only=""):
    """Print the tables, and return the worst ratios of time and of memory, each over its bound."""
    if device.backend == "torch":
        importlib.import_module("torch").set_default_dtype(
            xp.zeros(1, xp.float64, device=device).native.dtype
        )
    # On one thread, because waking others takes longer and varies more than most of these calls.
    with xp.using_threads(1), xp.using_device(device), warnings.catch_warnings(action="ignore"):
        hosts = [VOCABULARY["operands"](side) for side in SIDES]
        scopes = [({**xp.send(host, device), "xp": xp}, host) for host in hosts]
        calls = {n: c for n, c in VOCABULARY["CALLS"].items() if re.search(only, n) and n not in NOT_NUMPYS}
        rows = [_measured(name, code, device, scopes) for name, code in calls.items()]
    if device.backend == "torch":
        importlib.import_module("torch").set_default_dtype(
            xp.zeros(1, xp.float32, device=device).native.dtype
        )
    header = ["Call", "Against", "Time", "Peak memory", "Growth"]
    for title, column, count in (
        ("slowest", 2, SHOWN),
        ("that take most memory", 3, SHOWN),
        ("that grow most", 4, 5),
    ):
        chosen = sorted(rows, key=lambda row, column=column: -row[column])[:count]
        table(f"A million elements on {device}: the {count} {title}, of {len(rows)}", header, chosen)
    slower, most, named = SLOWER[device.backend], MOST[device.backend], [*zip(calls, rows, strict=True)]
    return (
        max(row[2] / slower.get(name, most) for name, row in named),
        max(row[3] / LARGER.get(name, MOST_MEMORY) for name, row in named),
    )
