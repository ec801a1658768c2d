"""Work grows with the input as NumPy's does. It is counted in operations and in the elements they make."""

import itertools
import math

import dask.array
import jax
import numpy as np
import pytest

import anyxp as xp
from anyxp._core.array import lifted
from anyxp._core.interpreters import EVALUATOR, Interpreter, run_under
from anyxp._numpy import convolution, sorting
from support import SLOW, assert_same, few

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ANY_ORDER = "fmax fmin gcd hypot lcm logaddexp logaddexp2 logical_and logical_or logical_xor".split()
IN_ORDER = (
    "atan2 bitwise_right_shift copysign divide floor_divide fmod greater nextafter pow remainder".split()
)
OF_INTEGERS = ("gcd", "lcm", "bitwise_right_shift")


class Counter(Interpreter):
    calls = elements = 0

    def process(self, op, args, options):
        result = super().process(op, args, options)
        self.calls += op.ctx is not None
        if isinstance(result, np.ndarray) and result.flags.owndata:
            self.elements += result.size
        return result


def work(f, *arrays):
    """A traced context takes no substitutes, so it goes the way that an accelerator does."""
    counter = Counter(EVALUATOR)
    run_under(counter, f, *[lifted(x, x._ctx.traced) for x in map(xp.asarray, arrays)])
    return counter


def work_of_at(name, count):
    dtype = int if name in OF_INTEGERS else float
    return work(getattr(xp, name).at, np.ones(5, dtype), np.arange(count) % 5, np.ones(count, dtype))


@pytest.mark.parametrize("name", ANY_ORDER)
def test_at_needs_few_calls_where_the_order_is_free(name):
    assert work_of_at(name, 2000).calls < 1.5 * work_of_at(name, 500).calls


@pytest.mark.parametrize("name", IN_ORDER)
def test_at_reads_each_index_a_few_times(name):
    assert work_of_at(name, 800).elements < 4.5 * work_of_at(name, 200).elements


def test_at_is_numpys(device):
    rng = np.random.default_rng(0)
    key = (np.array([0, 2, -1, 0, 2, 2, 1, 2, 0]), np.array([1, 0, 0, -1, 0, 1, 1, 0, 1]))
    pairs = [("f8", "f8"), ("f4", "f8"), ("i8", "i8"), ("i8", "f8")]
    for name, (own, other) in few(
        device, [(name, pair) for name in ANY_ORDER + IN_ORDER for pair in pairs], 1
    ):
        if name in OF_INTEGERS and (own, other) != ("i8", "i8"):
            continue
        for count in (1, 2):
            start = rng.uniform(1, 9, (4, 2)).astype(own)
            values = rng.uniform(0.5 if other == "f8" else 1, 2.5, (9, 2)[: 3 - count]).astype(other)
            x = xp.asarray(start.copy(), device=device)
            *indices, given = (xp.asarray(a, device=device) for a in (*key[:count], values))
            getattr(xp, name).at(x, tuple(indices), given)
            getattr(np, name).at(start, key[:count], values)
            assert_same(x, start, ulps=64)


def test_folds_keep_anyxps_special_cases(device):
    x = xp.asarray([math.inf, -math.inf, 7.0], device=device)
    xp.floor_divide.at(x, [0, 0, 2], 2.0)
    xp.pow.at(x, [1], 0.5)
    assert x.tolist() == [math.inf, math.inf, 3]
    assert float(xp.floor_divide.reduce(x[1:])) == math.inf


def test_subtract_folds_in_order():
    assert float(xp.subtract.reduce(xp.asarray([1e16, 1e16, 1.0], device="sim:0"))) == -1


@pytest.mark.parametrize("name", ["subtract", "lcm", "gcd", "pow"])
def test_a_fold_of_chosen_elements_is_numpys(name, device):
    x, mask = np.array([[2, 3], [1, 4], [3, 2]]), np.array([[True, False], [False, False], [True, False]])
    ours, chosen = (xp.asarray(a, device=device) for a in (x, mask))
    found = getattr(xp, name).reduce(ours, where=chosen, initial=-2)
    assert_same(found, getattr(np, name).reduce(x, where=mask, initial=-2))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_a_long_convolution_does_not_hold_its_products(mode):
    x = np.ones(4000)
    assert work(lambda a, b: xp.convolve(a, b, mode), x, x).elements < (x.size**2 if mode != "valid" else 1e5)


def test_long_convolutions_are_numpys(device, whole_blocks, monkeypatch):
    monkeypatch.setattr(convolution, "_FEW", 128)
    rng = np.random.default_rng(0)
    lengths = [(300, 300), (131, 700), (517, 258), (130, 129), (17_000, 130), (4500, 4200)]
    cases = [(pair, mode) for pair in lengths for mode in ("full", "same", "valid")]
    for pair, mode in few(device, cases if device.backend == "sim" else cases[:12], 1):
        a, v = (rng.integers(-9, 9, length).astype(float) for length in pair)
        ends = v.copy()
        ends[[0, -1]] = math.inf, math.nan  # which must not meet what lies beyond the other vector
        for name, other in (("convolve", v), ("correlate", ends)):
            found = getattr(xp, name)(xp.asarray(a, device=device), xp.asarray(other, device=device), mode)
            assert_same(found, getattr(np, name)(a, other, mode))


@pytest.mark.parametrize("dtype", ["bool", "int8", "complex64"])
def test_long_convolutions_keep_their_dtype(dtype):
    a, v = (np.random.default_rng(0).random((2, 1300)) * 1.05).astype(int).astype(dtype)
    assert_same(xp.convolve(xp.asarray(a, device="sim:0"), xp.asarray(v, device="sim:0")), np.convolve(a, v))


@pytest.mark.parametrize("f", [lambda x: xp.unique(x, axis=0), lambda x: xp.lexsort(x.T)])
def test_wide_rows_are_sorted_in_few_calls(f):
    assert work(f, np.ones((4, 4000))).calls < 1.5 * work(f, np.ones((4, 1000))).calls


def test_wide_rows_are_sorted_as_numpy_does(device, whole_blocks, monkeypatch):
    monkeypatch.setattr(sorting, "_MANY_KEYS", 1)
    rng, width = np.random.default_rng(0), 2 if device.backend in SLOW else 19
    rows = (rng.random((30, width)) < 0.05).astype(int)
    found = xp.unique(xp.asarray(rows, device=device), True, True, True, axis=0)
    for ours, theirs in zip(found, np.unique(rows, True, True, True, axis=0), strict=True):
        assert_same(ours, theirs)
    floats = rng.choice([0.0, -0.0, math.nan, -math.inf], (width, 40, 2), p=[0.05, 0.05, 0.85, 0.05])
    for keys in [] if device.backend in SLOW else [floats, floats + 1j * rng.integers(0, 2, floats.shape)]:
        assert_same(xp.lexsort(xp.asarray(keys, device=device), 0), np.lexsort(keys, 0))


@pytest.mark.parametrize("bins", [4, 7])
def test_a_histogram_of_huge_values(bins, device):
    x = np.array([0, 3e307, 6e307, 1e308])
    assert_same(xp.histogram(xp.asarray(x, device=device), bins)[0], np.histogram(x, bins)[0])


@pytest.mark.parametrize("f", [xp.maximum.accumulate, xp.lcm.reduce, lambda x: xp.polydiv(x, [1, 0])[0]])
def test_a_graph_grows_with_the_blocks_and_not_with_the_elements(f):
    x = xp.asarray(dask.array.ones(4000, dtype=int, chunks=500))
    assert len(f(x).native.dask) < 200


def test_a_scan_carries_from_block_to_block():
    values = np.random.default_rng(0).integers(-9, 9, (11, 5))
    x = xp.asarray(dask.array.from_array(values, ((4, 0, 1, 6), (2, 3))))
    for name, axis in itertools.product(("maximum", "bitwise_xor", "gcd", "logical_and"), (0, 1)):
        assert_same(getattr(xp, name).accumulate(x, axis), getattr(np, name).accumulate(values, axis))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_membership_in_a_long_table_does_not_compare_every_pair(dtype):
    values = np.r_[np.arange(-300, 300), math.nan, -0.0, math.inf].astype(dtype)
    table = np.r_[np.arange(0, 900, 3), math.nan].astype(dtype)
    x, y = (xp.asarray(a, device="jax") for a in (values, table))
    assert_same(xp.isin(x, y), np.isin(values, table))
    assert_same(xp.isin(x, y, invert=True), np.isin(values, table, invert=True))
    assert f"{len(values)},{len(table)}" not in str(jax.make_jaxpr(xp.isin)(x, y))
