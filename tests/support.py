"""What the tests share: sample values, comparison with NumPy, and running Python afresh."""

import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np

import anyxp as xp
from anyxp._rules.declaring import PRIMITIVES

ROOT = Path(__file__).parent.parent
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
ELEMENTWISE = {name: row for name, row in PRIMITIVES.items() if row.arity}
inf, nan = float("inf"), float("nan")


def dtypes_of(device, names=DTYPES):
    """Leave out the dtypes that a device lacks, as Apple's GPUs do float64."""
    present = {"float16", *xp.__array_namespace_info__().dtypes(device=device)}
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
    return result.tolist() if type(result) is xp.Array else result


def assert_like_numpy(function, *arrays, device, reference=None, **tolerance):
    """Assert that `function(xp, *arrays)` gives what NumPy gives, or raises the same type."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = outcome(reference or function, np, *[a.copy() for a in arrays])
    inputs = [xp.asarray(a, device=device, copy=True) for a in arrays]
    if isinstance(expected, type):
        actual = outcome(lambda: computed(function(xp, *inputs)))
        assert actual is expected, f"{actual!r} where NumPy raises {expected.__name__}"
    else:
        assert_same(function(xp, *inputs), expected, device, **tolerance)


def run_python(code, check=True, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
