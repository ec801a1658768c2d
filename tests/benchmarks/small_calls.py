"""Everyday calls on 8 elements, where all the time is overhead."""

import timeit
from statistics import geometric_mean

import numpy as np
from timing import interleaved, rivals, table

import anyxp as xp

# The standard's spelling, then Torch's own where it differs.
FUNCTIONS = {
    "xp.asarray(a)": None,
    "xp.asarray([1.0, 2.0, 3.0])": None,
    "xp.zeros(8)": None,
    "xp.ones((2, 4), dtype=xp.float32)": None,
    "xp.full((8,), 1.5)": None,
    "xp.zeros_like(a)": None,
    "xp.ones_like(a)": None,
    "xp.arange(8)": None,
    "xp.linspace(0.0, 1.0, 8)": None,
    "xp.eye(3)": None,
    "xp.astype(a, xp.float32)": "a.to(xp.float32)",
    "xp.result_type(a, b)": None,
    'xp.isdtype(a.dtype, "real floating")': "a.dtype.is_floating_point",
    "xp.add(a, b)": None,
    "xp.multiply(a, 2.0)": None,
    "xp.subtract(a, b)": None,
    "xp.divide(a, b)": None,
    "xp.less(a, b)": None,
    "xp.equal(a, b)": "xp.eq(a, b)",
    "xp.pow(a, b)": None,
    "xp.logical_and(mask, mask)": None,
    "xp.maximum(a, b)": None,
    "xp.abs(a)": None,
    "xp.exp(a)": None,
    "xp.sqrt(a)": None,
    "xp.isnan(a)": None,
    "xp.clip(a, 0.2, 0.8)": None,
    "xp.where(mask, a, b)": None,
    "xp.where(mask, a, 0.0)": None,
    "xp.sum(a)": None,
    "xp.sum(m, axis=0)": None,
    "xp.mean(a)": None,
    "xp.std(a)": "xp.std(a, correction=0)",
    "xp.max(a)": None,
    "xp.min(m, axis=1)": "xp.amin(m, 1)",
    "xp.prod(a)": None,
    "xp.var(m, axis=0)": "xp.var(m, 0, correction=0)",
    "xp.all(mask)": None,
    "xp.any(mask)": None,
    "xp.cumulative_sum(a)": "xp.cumsum(a, 0)",
    "xp.diff(a)": None,
    "xp.argmax(a)": None,
    "xp.count_nonzero(mask)": None,
    "xp.searchsorted(a, b)": None,
    "xp.nonzero(mask)": "xp.nonzero(mask, as_tuple=True)",
    "xp.sort(a)": None,
    "xp.argsort(a)": None,
    "xp.unique_values(i)": "xp.unique(i)",
    "xp.take(a, i)": None,
    "xp.reshape(a, (2, 4))": None,
    "xp.concat([a, b])": None,
    "xp.stack([a, b])": None,
    "xp.expand_dims(a, axis=0)": "xp.unsqueeze(a, 0)",
    "xp.permute_dims(m, (1, 0))": "xp.permute(m, (1, 0))",
    "xp.broadcast_to(a, (2, 8))": None,
    "xp.flip(a)": "xp.flip(a, (0,))",
    "xp.squeeze(row, axis=0)": None,
    "xp.roll(a, 1)": None,
    "xp.matmul(s, s)": None,
    "xp.vecdot(a, b)": "xp.linalg.vecdot(a, b)",
    "xp.linalg.vector_norm(a)": None,
    "xp.linalg.solve(s, s)": None,
    "xp.linalg.inv(s)": None,
    "xp.fft.rfft(a)": None,
}
OPERATORS = ["a + b", "a * 2.0", "1 - a", "a / b", "a ** 2", "-a", "a < b", "s @ s", "c += b"]
OPERATORS += ["a[2]", "a[1:5]", "m[:, 0]", "a[mask]", "c[0] = 1.0"]
RIVALS = ("raw", "autoray", "native", "wrapper")


def _timers(code, device, names):
    timers = {}
    xp.set_default_device(device)
    for rival, scope in names.items():
        text = (FUNCTIONS.get(code) if (rival, device.backend) == ("raw", "torch") else None) or code
        try:
            result = eval(text, scope) if code in FUNCTIONS else None
        except Exception:
            if rival != "autoray":  # which lacks some of the standard's functions
                raise
            continue
        # Without an array to go by, autoray makes NumPy's.
        if device.backend == "numpy" or not isinstance(result, np.ndarray):
            # Only the wrapper needs to be told of a CPU, and not of NumPy's.
            is_told = device.kind != "cpu" or (rival == "wrapper" and device.backend != "numpy")
            setup, default = "c = target; anyxp.set_default_device(default)", device if is_told else None
            timers[rival] = timeit.Timer(text, setup, globals=scope | {"anyxp": xp, "default": default})
    return timers


def run(device):
    """Print the table, and return each rival's geometric mean."""
    a, b = np.random.default_rng(0).uniform(0.1, 0.9, (2, 8))
    square = np.array([[2.0, 1.0, 0.0], [1.0, 3.0, 1.0], [0.0, 1.0, 4.0]])
    names = rivals(
        device,
        a=a,
        b=b,
        target=a.copy(),
        m=a.reshape(2, 4),
        row=a[None],
        s=square,
        mask=a > 0.5,
        i=np.arange(8) % 3,
    )
    rows = {}
    for code in (*FUNCTIONS, *OPERATORS):
        seconds = interleaved(_timers(code, device, names), device)
        rows[code] = {rival: time / seconds["compat"] for rival, time in seconds.items()}
        rows[code]["ns"] = round(1e9 * seconds["compat"])
    xp.set_default_device(None)
    means = {
        rival: geometric_mean(
            row[rival]
            for code, row in rows.items()
            if rival in row and (rival != "native" or code in FUNCTIONS)
        )
        for rival in RIVALS
    }
    slowest_first = sorted(rows, key=lambda code: -rows[code]["wrapper"])
    table(
        f"Small calls on {device}, against array-api-compat",
        ["Call", "compat, ns", *RIVALS],
        [
            *(
                [f"`{code}`", rows[code]["ns"], *(rows[code].get(r, "") for r in RIVALS)]
                for code in slowest_first
            ),
            ["geometric mean (native: functions only)", "", *means.values()],
        ],
    )
    means["native over raw"] = geometric_mean(rows[code]["native"] / rows[code]["raw"] for code in FUNCTIONS)
    return means
