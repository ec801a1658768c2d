"""What the tests share: sample values, comparison with NumPy, and running Python afresh."""

import builtins
import math
import os
import random
import re
import subprocess
import sys
import textwrap
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import anyxp as xp
import recent_numpy
from anyxp._rules.declaring import PRIMITIVES

ROOT = Path(__file__).parent.parent
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
ELEMENTWISE = {name: row for name, row in PRIMITIVES.items() if row.arity and row.in_standard}
inf, nan = float("inf"), float("nan")
SLOW = {"jax": 1, "dask": 4} | ({"cupy": 8} if "cupy_on_cpu" in sys.modules else {})
"""The backends that compile, or build a graph, for each new call, with how many calls each can afford."""
EFFORT = int(os.environ.get("TEST_EFFORT", "1"))
"""Raise this to try more inputs on them."""
_FEW_DTYPES = ("bool", "int8", "uint32", "float32", "complex64")
_ERRORS = vars(builtins) | {"AxisError": np.exceptions.AxisError, "LinAlgError": np.linalg.LinAlgError}


def dtypes_of(device, names=DTYPES):
    """Leave out the dtypes that a device lacks, as Apple's GPUs do float64. A slow one gets a few."""
    present = {"float16", *xp.__array_namespace_info__().dtypes(device=device)}
    if names is DTYPES and xp.get_device(device).backend in SLOW:
        names = _FEW_DTYPES
    return [name for name in names if name in present]


def extremes(dtype):
    """Return the values of a dtype at which libraries go wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = [
            low,
            low + 1,
            -7,
            -2,
            -1,
            0,
            1,
            2,
            3,
            7,
            bits - 1,
            bits,
            100,
            high // 3,
            high // 2,
            high // 2 + 1,
        ]
        return np.array([v for v in [*values, high // 2 + 2, high - 1, high] if v >= low], dtype)
    info = np.finfo(dtype)
    if dtype.kind == "f":
        edge = float(np.log(info.max))
        sizes = [0, info.smallest_subnormal, info.tiny, 1e-3, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 17.25, edge + 0.3]
        sizes += [1000, info.max / 3, info.max, inf]
        return np.array([nan, *sizes, *(-np.array(sizes, dtype))], dtype)
    parts = [nan, inf, -inf, 0.0, -0.0, 1e-12, -1e-5, 0.3, 1, -1, 2.5, -3, 30, -1e12]
    return np.array([complex(a, b) for a in parts for b in parts], dtype)


def flushed(a, device):
    """Mark the subnormal numbers that a device takes for zero, as the manual says."""
    if a.dtype.char not in {"jax": "efdFD", "cupy": "fF"}.get(device.backend, ""):
        return np.zeros(a.shape, bool)
    return np.any([(part != 0) & (abs(part) <= np.finfo(a.dtype).tiny) for part in (a.real, a.imag)], axis=0)


def sample(shape, dtype, seed=0):
    """Return ordinary values with ties and zeros; unsigned ones reach the top bit."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    values = rng.integers(-4, 5, shape)
    if dtype.kind == "b":
        values = values > 0
    elif dtype.kind in "fc":
        values = values / 4 + (1j * rng.integers(-2, 3, shape) if dtype.kind == "c" else 0)
    return np.asarray(values).astype(dtype)


def assert_same(actual, expected, device=None, ulps=0, zeros=False, scale=0.0):
    """Assert that an `Array` has the dtype, shape and values of a NumPy result.

    `ulps` allows rounding relative to each value or to `scale`, and `zeros` compares their signs too.
    """
    if isinstance(expected, tuple | list):
        assert isinstance(actual, tuple)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, device, ulps, zeros, scale)
        return
    expected = np.asarray(expected)
    assert type(actual) is xp.Array
    assert (actual.dtype.name, actual.ndim) == (expected.dtype.name, expected.ndim)
    assert all(
        a == b or (a is None and xp.is_lazy_array(actual))
        for a, b in zip(actual.shape, expected.shape, strict=True)
    )
    assert device is None or actual.device is xp.get_device(device)
    values = xp.to_numpy(actual)
    assert (type(values), values.dtype.name, values.shape) == (
        np.ndarray,
        expected.dtype.name,
        expected.shape,
    )
    wrong = differences(values, expected, ulps, zeros, scale)
    assert not wrong.any(), (
        f"at {np.argwhere(wrong)[:3].tolist()}: {values[wrong][:3]} is not {expected[wrong][:3]}"
    )


def differences(values, expected, ulps=0, zeros=False, scale=0.0):
    if expected.dtype.kind not in "fc":
        return np.asarray(values != expected)
    info = np.finfo(expected.dtype)
    size = np.maximum(
        *(np.where(np.isfinite(p), np.abs(p), 0).astype("float64") for p in (expected.real, expected.imag))
    )
    allowed = ulps * (float(info.eps) * np.maximum(size, scale) + float(info.smallest_subnormal))
    wrong = np.zeros(expected.shape, bool)
    for a, b in ((values.real, expected.real), (values.imag, expected.imag)):
        wrong |= ~((a == b) | (np.isnan(a) & np.isnan(b)) | (np.abs(a.astype("float64") - b) <= allowed))
        if zeros:
            wrong |= (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))
    return wrong


def outcome(function, *args):
    """Return what a call gives, or the builtin type of what it raises."""
    try:
        return function(*args)
    except Exception as error:
        if isinstance(error, Warning):
            raise
        return next(cls for cls in type(error).__mro__ if not cls.__name__.startswith(("_", "UFunc")))


def computed(result):
    """On a lazy device, a mistake in the values shows only when they are read."""
    if type(result) is tuple:
        return tuple(map(computed, result))
    return result.tolist() if type(result) is xp.Array else result


def few(device, items, count):
    """Return all the items, or for a slow device about `count`. Each test has its own choice."""
    items, count = list(items), count * SLOW.get(xp.get_device(device).backend, math.inf) * EFFORT
    chooser = random.Random(os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[2])
    return items if count >= len(items) else chooser.sample(items, int(count))


def _numpys(function, arrays, errors, reference=None):
    """Return NumPy's result, or its error if that is one of `errors`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = outcome(reference or function, recent_numpy.numpy, *[a.copy() for a in arrays])
    assert not isinstance(expected, type) or expected in errors, f"NumPy raises {expected} unexpectedly"
    return expected


def _assert_gives(expected, function, arrays, device, tolerance):
    inputs = [xp.asarray(a, device=device, copy=True) for a in arrays]
    try:
        if isinstance(expected, type):
            actual = outcome(lambda: computed(function(xp, *inputs)))
            assert actual is expected, f"{actual!r} where NumPy raises {expected.__name__}"
        else:
            assert_same(function(xp, *inputs), expected, device, **tolerance)
    except Exception as error:
        error.add_note(f"for {[(a.dtype.name, a.shape) for a in arrays]} and {function.__defaults__}")
        raise


def assert_like_numpy(function, *arrays, device, raises=None, reference=None, **tolerance):
    """Assert that `function(xp, *arrays)` gives what NumPy gives, or that both raise just `raises`."""
    expected = _numpys(function, arrays, [raises], reference)
    assert raises is None or expected is raises, f"NumPy raises no {raises}"
    _assert_gives(expected, function, arrays, device, tolerance)


@contextmanager
def sweep(device, errors=(), always=False, is_unchecked=False):
    """Collect calls like those of `assert_like_numpy`, of which NumPy may refuse some with these errors.

    Some call must give values, unless the errors are `always` raised. A slow device gets a few of each.
    """
    given, refused = [], []

    def add(function, *arrays, reference=None, **tolerance):
        expected = _numpys(function, arrays, errors, reference)
        (refused if isinstance(expected, type) else given).append(
            (expected, function, arrays, device, tolerance)
        )

    yield add
    assert (refused and not given) if always else given, f"{len(given)} calls gave values"
    for call in few(device, given, 1) + few(device, [] if is_unchecked else refused, 1):
        _assert_gives(*call)


class Case:
    """An expression in the namespace `m` and the array `x`.

    A comment after it names the errors that some inputs give, or with "always" that all of them do.
    It ends in "on a CPU" if the mistake is in the values, which a GPU does not check.
    Any words after `|` are for the test.
    """

    def __init__(self, line):
        self.code, _, note = (part.strip() for part in line.partition("#"))
        self.function = eval(f"lambda m, x: {self.code}", {"np": np, "inf": inf, "nan": nan})
        note, _, limits = (part.strip() for part in note.partition("|"))
        self.limits, self.reads_x = limits.split(), bool(re.search(r"\bx\b", self.code))
        self.is_for_cpus, note = note.endswith("on a CPU"), note.removesuffix("on a CPU")
        self.always = note.startswith("always")
        self.errors = [_ERRORS[name] for name in note.removeprefix("always").replace(",", " ").split()]

    def sweep(self, device):
        is_unchecked = self.is_for_cpus and xp.get_device(device).kind in ("cuda", "mps")
        return sweep(device, self.errors, self.always, is_unchecked)


def cases(text):
    """Return a parameter for each case in a text. A line without a comment may have several, between `;`."""
    found = [Case(part) for line in text.strip().splitlines() for part in line.split(";")]
    return [pytest.param(case, id=case.code) for case in found]


def run_python(code, check=True, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
