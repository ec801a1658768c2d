"""Indexing and assignment are NumPy's on every backend."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import anyxp as xp
from support import assert_like_numpy, dtypes_of, few, outcome, sample

bounds = st.none() | st.integers(-5, 5)
slices = st.builds(slice, bounds, bounds, st.sampled_from([None, 1, 2, -1, -2, 2**62]))
index_arrays = npst.arrays(
    st.sampled_from(["int64", "int8"]),
    st.sampled_from([(), (1,), (2,), (2, 1), (0,)]),
    elements=st.integers(-2, 1),
)
masks = npst.arrays(bool, st.sampled_from([(), (2,), (3,), (2, 3), (3, 4)]))
parts = st.one_of(slices, slices, st.integers(-2, 2), st.none(), st.just(...), index_arrays, masks)
keys = st.lists(parts, max_size=4).map(tuple)
BASE = np.arange(48).reshape(2, 3, 4, 2)


def on(m, x, key):
    return tuple(m.asarray(part, device=x.device) if isinstance(part, np.ndarray) else part for part in key)


def refusal(key):
    return IndexError if outcome(BASE.__getitem__, key) is IndexError else None


def for_any_key(device, test, **more):
    count = len(few(device, range(1000), 20))
    settings(max_examples=count)(given(key=keys, dtype=st.sampled_from(["int32", "uint32"]), **more)(test))()


def assert_reads(device, key, dtype="int32"):
    assert_like_numpy(lambda m, x: x[on(m, x, key)], BASE.astype(dtype), device=device, raises=refusal(key))


def assert_writes(device, key, dtype="int32", dropped=0):
    chosen = outcome(BASE.__getitem__, key)
    if isinstance(chosen, type) or len(np.unique(chosen)) < chosen.size:
        value = np.asarray(100)  # which of two writes to one element wins is left to the library
    else:
        shape = chosen.shape[dropped:]
        value = 100 + np.arange(np.prod(shape, dtype=int)).reshape(shape)

    def assign(m, x, y):
        x[on(m, x, key)] = y
        return x

    assert_like_numpy(assign, BASE.astype(dtype), value, device=device, raises=refusal(key))


def test_any_key_reads_what_numpy_reads(device):
    for_any_key(device, lambda key, dtype: assert_reads(device, key, dtype))


def test_any_key_writes_what_numpy_writes(device):
    for_any_key(
        device,
        lambda key, dtype, dropped: assert_writes(device, key, dtype, dropped),
        dropped=st.integers(0, 5),
    )


@pytest.mark.parametrize(
    "key",
    [
        (None, np.array(False)),
        (0, ..., np.array(True), slice(1, None)),
        (slice(0), ..., np.array([], int), np.array([True, True])),
    ],
)
def test_masks_with_no_axis_or_no_partner(device, key):
    assert_reads(device, key)
    assert_writes(device, key)


@pytest.mark.parametrize(
    "statement",
    [
        "x[2::2] = x[:-2:2]",
        "x[::-1] = x",
        "x[::2] = x[:32]",
        "x[m.ones_like(x, dtype=m.bool)] = x[::-1]",
        "x[m.flip(m.arange(64, device=x.device))] = x",
        "x[0], x[1] = x[1], x[0]",
        "x[5:] = x[None, None, :-5]",
        "x[[3, 1]] = [1, 0]",
        "x[[]] = 1",
        "x[x != 0] = 1",
        "x[3] = True",
        "x[::-3] += x[:22]",
    ],
)
def test_assignment_reads_its_value_first(statement, device):
    def run(m, x):
        exec(statement, {"m": m, "x": x})
        return x

    def reference(m, x):  # NumPy itself misreads some overlapping values
        target, equals, value = statement.partition(" = ")
        exec(f"{target} = m.copy({value})" if equals and "], " not in target else statement, {"m": m, "x": x})
        return x

    for dtype in few(device, dtypes_of(device), 1):
        assert_like_numpy(run, sample(64, dtype, seed=3), device=device, reference=reference)


def test_assignment_casts_as_numpy_does(device):
    x = xp.zeros(3, dtype=xp.int8, device=device)
    x[0], x[1:] = 2.9, xp.asarray([-1.5, 7.0], device=device)
    assert x.tolist() == [2, -1, 7]
    for value, error in ((300, OverflowError), (1j, TypeError), (xp.asarray(1j, device=device), TypeError)):
        with pytest.raises(error):
            x[0] = value
    with pytest.raises(ValueError):
        x[:] = xp.zeros(2, dtype=xp.int8, device=device)
    assert x.tolist() == [2, -1, 7]


@pytest.mark.parametrize("key", [5, (0, 0), 1.0, "a", [0.5], (..., ...), [True], (slice(None), [0])])
def test_a_bad_key_is_an_index_error(key, device):
    with pytest.raises(IndexError):
        xp.zeros(3, device=device)[key]


def test_a_uint8_index_is_not_a_mask(device):
    x = xp.asarray([10, 20, 30], device=device)
    assert x[xp.asarray([2, 0, 1], dtype=xp.uint8, device=device)].tolist() == [30, 10, 20]


@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_indices_out_of_bounds_are_refused_on_a_cpu(spec):
    x = xp.zeros((2, 3), device=spec)
    for index in (3, -4):
        at = xp.full((2, 1), index, device=spec)
        for call in (xp.take, xp.take_along_axis):
            with pytest.raises(IndexError):
                call(x, at, axis=1)
        with pytest.raises(IndexError):
            x[:, at] = 1


def test_a_negative_zero_keeps_its_sign(device):
    def write(m, x):
        x[0], x[1:2], x[[2]], x[x == 4] = -0.0, -0.0, -0.0, -0.0
        zero = m.asarray(-0.0, dtype=x.dtype, device=x.device)
        return x, zero, m.full_like(x, -0.0), m.where(x > 0, x, -0.0), m.copysign(m.real(x) + 1, -0.0)

    for dtype in ("float32", "complex64"):
        assert_like_numpy(write, np.arange(1, 6).astype(dtype), device=device, zeros=True)


def test_an_array_may_be_its_own_index(device):
    def write(m, x, mask):
        x[x if m is xp else x.copy()] = m.arange(10, 14, device=x.device)
        mask[mask] = False
        return x, mask

    assert_like_numpy(write, np.array([1, 2, 3, 0]), np.array([True, False]), device=device)


def test_slices_take_vast_integers_and_index_arrays_must_broadcast(device):
    x = xp.ones((2, 3), device=device)
    assert x[: 2**63, -(2**40) :].shape == (2, 3)
    for action in (x.__getitem__, lambda key: x.__setitem__(key, 0)):
        with pytest.raises(IndexError):
            action(([0, 1], [0, 1, 2]))


ROWS, COLUMNS = np.random.default_rng(0).integers(-2, 2, (2, 5, 7))
REPEATING = [
    (ROWS[0],),
    (ROWS.T,),
    (slice(None), ROWS),
    (ROWS, slice(None, None, -1), COLUMNS[0]),
    (None, 1, slice(1, None), COLUMNS, ...),
    (..., ROWS[:, :1], COLUMNS[:1], None),
    (ROWS[:, :2], np.array([False, True, True])),
]


@pytest.mark.parametrize("key", REPEATING)
def test_the_last_write_to_an_element_stays(key, device):
    shape = BASE[key].shape
    for value_shape in few(device, [shape, shape[1:], (*shape[:-1], 1)], 1):
        value = np.arange(np.prod(value_shape), dtype="int32").reshape(value_shape[::-1]).T
        expected, x = BASE.astype("int32"), xp.asarray(BASE.astype("int32"), device=device)
        expected[key] = np.ascontiguousarray(value)
        x[key] = xp.asarray(value, device=device)
        assert x.tolist() == expected.tolist()


@pytest.mark.parametrize("length", [3, 10**6])
def test_the_last_of_many_writes_stays_with_several_threads(length):
    places, x = np.arange(50_000) % 3, xp.zeros(length, device="torch")
    with xp.using_threads(2):
        x[places] = xp.arange(50_000.0, device="torch")
    assert x[:3].tolist() == [49_998, 49_999, 49_997]
