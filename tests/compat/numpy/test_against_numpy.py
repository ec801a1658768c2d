"""Each call in `cases` gives NumPy's answer or NumPy's exception, for every dtype, shape and layout."""

import itertools
from pathlib import Path

import numpy as np

import anyxp as xp
from support import SLOW, Case, dtypes_of, few, inf, nan, sample

DTYPES = ["bool", "int32", "uint32", "float32", "float64", "complex128"]
SHAPES = [(), (0,), (7,), (3, 4), (2, 0), (2, 1, 3)]
SPECIAL = np.array([[nan, 1, inf, 0], [2, -inf, nan, -0.5], [nan, 1, inf, 3]])
LIMITS = {
    "spatial": lambda a: a.shape[:1] != (2,),  # NumPy 2.5 dropped the cross product in a plane
    "numbers": lambda a: a.dtype.kind != "b",
    "signed": lambda a: a.dtype.kind != "u",
    "real": lambda a: a.dtype.kind != "c",
    "double": lambda a: a.dtype != "float32",
    "finite": lambda a: np.isfinite(a).all(),
    "filled": lambda a: a.size,
    "axes": lambda a: a.ndim,
}
"""After `|`, a case names the inputs that it takes. `docs/portability.md` says how the others differ."""


def inputs(device, case):
    if not case.reads_x:
        return [np.zeros(())]
    arrays = [sample(shape, dtype) for dtype, shape in itertools.product(dtypes_of(device, DTYPES), SHAPES)]
    arrays += [
        a.astype(d) for d in dtypes_of(device, ["float64"]) for a in (SPECIAL, SPECIAL[1], SPECIAL[0, 0])
    ]
    return [np.asarray(a) for a in arrays if all(LIMITS[name](a) for name in case.limits)]


def as_arrays(m, result):
    """Python's own values must be of NumPy's type too, which the dtype then shows."""
    if isinstance(result, tuple | list):
        return tuple(as_arrays(m, part) for part in result)
    return m.asarray(result) if type(result) in (bool, int, float, complex) else result


def check(case, device, arrays):
    def plain(m, x):
        return as_arrays(m, case.function(m, x))

    with xp.using_device(device), np.errstate(all="ignore"), case.sweep(device) as add:
        for a in arrays:
            add(plain, a, ulps=64, scale=1.0)
            if a.ndim == 2 and a.dtype.kind in "if":
                add(lambda m, x: plain(m, x[::-1, ::-1]), a, ulps=64, scale=1.0)


def pytest_generate_tests(metafunc):
    paths = sorted(Path(__file__).with_name("cases").glob("*.txt"))
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    groups = [lines[start : start + 16] for start in range(0, len(lines), 16)]
    metafunc.parametrize("lines", groups, ids=lambda group: Case(group[0]).code)


def test_a_call_is_like_numpys(lines, device):
    for line in (
        few(device, lines, 0.5 if device.backend == "dask" else 1) if device.backend in SLOW else lines
    ):
        try:
            check(case := Case(line), device, inputs(device, case))
        except Exception as error:
            error.add_note(line)
            raise
