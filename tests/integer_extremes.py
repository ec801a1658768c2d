"""Call each function of integers at their extremes, and print where the answer is not NumPy's.

A library may divide the least integer by -1, which kills the process, or loop for ever. So this is a
program. Each call is named on standard error before it is made.
"""

import argparse
import re
import sys
import warnings

import numpy as np

import anyxp as xp

UNARY = """abs bitwise_count bitwise_invert ceil floor isfinite isinf isnan logical_not negative positive
round sign signbit square trunc argmax argmin count_nonzero cumulative_prod cumulative_sum diff ediff1d max
min nanmax nanmin nanprod nansum packbits prod ptp sort sum trim_zeros unique median std var
nanmedian gradient""".split()
FOLDING = """add subtract multiply floor_divide remainder fmod gcd lcm maximum minimum fmax fmin bitwise_and
bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift""".split()
BINARY = [*FOLDING, *"divide divmod equal greater greater_equal less less_equal logical_xor isclose".split()]
OF_VECTORS = """convolve correlate dot inner intersect1d isin kron matmul outer polyadd polyval setdiff1d
setxor1d union1d vdot vecdot""".split()
OTHERS = """m.pow(a, e); m.pow(a, 3); m.pow(high, e); m.pow(a, high); m.round(v[2:-2], -1)
m.round(a, -1); m.round(a, -2)
m.clip(a, low, high); m.clip(a, b, high); m.where(a > b, a, high); m.searchsorted(v, a); m.digitize(a, v)
m.argsort(a, stable=True); m.lexsort([a, b]); m.cross(a[:3], v[-3:]); m.vander(v, 4)
m.trace(m.outer(v, v)); m.einsum("i,i", a, b); m.linalg.matrix_power(m.outer(v, v), 3)
m.ldexp(m.ones_like(v, dtype=float), v); m.histogram(a, v)[0]; m.histogram(a, 4)[0]
m.unique(m.stack([a, b], 1), axis=0); m.partition(v, 2)[2]; m.roll(v, high); m.roll(v, low)
m.take(v, v, mode="wrap") if high < 1000 else v; m.take(v, v, mode="clip"); v[low:high]; v[::high]
m.pad(v, 2, "maximum"); m.pad(v, 2, "reflect", reflect_type="odd"); m.pad(v, 1, constant_values=low)
m.full_like(v, low); m.full_like(v, high); m.arange(high - 2, high, dtype=v.dtype)
m.arange(low, low + 2, dtype=v.dtype); m.add.reduceat(a, [0, 5, 20]); m.maximum.reduceat(a, [0, 5, 20])
m.mean(v[2:]); m.average(v[2:]); v[::-1] // minus_one"""
IN_PLACE = ("+=", "*=", "//=", "%=", "<<=", ">>=")


def calls():
    yield from (f"m.{name}(v)" for name in UNARY)
    yield from (f"m.{name}(a, b)" for name in BINARY + OF_VECTORS)
    for name in BINARY:
        for scalar in ("low", "high", "minus_one", "0"):
            yield from (f"m.{name}(v, {scalar})", f"m.{name}({scalar}, v)")
        yield f"m.{name}(v[0], v[2])"
    for name in FOLDING:
        yield from (f"m.{name}.{method}(m.stack([a, b, a, b - 1]))" for method in ("reduce", "accumulate"))
        yield from (f"m.{name}.outer(v, v)", f"at(m.{name}, a, b)")
    yield from (f"written(a, {sign!r}, {other})" for sign in IN_PLACE for other in ("b", "low", "minus_one"))
    yield from (call for line in OTHERS.splitlines() for call in line.split("; "))


def at(ufunc, a, b):
    target = a.copy()
    ufunc.at(target, [*range(len(a)), 0, 0, 0], b[[*range(len(a)), 1, 2, 3]])
    return target


def written(a, sign, other):
    exec(f"target {sign} other", names := {"target": a.copy(), "other": other})
    return names["target"]


def scope(m, dtype, device):
    """`a` and `b` hold every pair of the extremes `v`, and are long enough for a library's vector code."""
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    middle = [low + 1, -1, 0, 1, 2, 5] if low else [1, 2, 5, 8 * np.dtype(dtype).itemsize, high // 2 + 1]
    v = np.array([low, *middle, high - 1, high], dtype)
    a, b = np.repeat(v, len(v)), np.tile(v, len(v))
    arrays = {
        name: m.asarray(x, device=device) for name, x in {"v": v, "a": a, "b": b, "e": b & high}.items()
    }
    numbers = {"low": low, "high": high, "minus_one": -1 if low else 1}
    return arrays | numbers | {"m": m, "at": at, "written": written}


def outcome(call, names, to_numpy):
    try:
        found = eval(call, names)
        return [to_numpy(part) for part in (found if isinstance(found, tuple) else [found])]
    except (ValueError, TypeError, OverflowError, IndexError) as error:
        return error


def is_same(found, expected):
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return False
    if expected.dtype.kind == "f":
        return np.allclose(found, expected, rtol=1e-12, atol=0, equal_nan=True)
    return np.array_equal(found, expected)


def differences(dtype, device, pattern):
    ours, theirs = scope(xp, dtype, device), scope(np, dtype, "cpu")
    for call in filter(re.compile(pattern).search, calls()):
        print(dtype, call, file=sys.stderr, flush=True)
        found, expected = outcome(call, ours, xp.to_numpy), outcome(call, theirs, np.asarray)
        if isinstance(expected, Exception):  # anyxp may take more than NumPy does
            continue
        if isinstance(found, Exception) or not all(map(is_same, found, expected)):
            yield f"{dtype} {call}: {found!r}, but NumPy gives {expected!r}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("dtypes", nargs="+")
    parser.add_argument("--only", default="", help="a regular expression that chooses among the calls")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    for dtype in options.dtypes:
        for line in differences(dtype, options.device, options.only):
            print(" ".join(line.split()), flush=True)
