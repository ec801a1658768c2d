"""One seed, one stream, on every device."""

import copy
import pickle

import numpy as np
import pytest
import torch

import anyxp as xp
from support import assert_same, dtypes_of

DRAWS = [
    lambda r: r.random(5),
    lambda r: r.random(),
    lambda r: r.standard_normal((2, 3)),
    lambda r: r.uniform(-2, 3.5, (4,)),
    lambda r: r.normal(1, 0.3, 7),
    lambda r: r.normal([1.0, 2.0], [[0.5], [2.0]]),
    lambda r: r.uniform(0, [1.0, 2.0], (3, 2)),
    lambda r: r.integers(10, size=6),
    lambda r: r.integers(-5, 5, (2, 2), dtype="int8", endpoint=True),
    lambda r: r.integers(0, 2**64 - 1, 3, dtype="uint64"),
    lambda r: r.integers([1, 5], 9),
    lambda r: r.permutation(9),
    lambda r: r.permutation([[1, 2, 3], [4, 5, 6]], axis=1),
    lambda r: r.choice(7, 4, replace=False),
    lambda r: r.choice([10, 20, 30], (2, 2), p=[0.5, 0.25, 0.25]),
    lambda r: r.choice([[1, 2], [3, 4], [5, 6]]),
    lambda r: r.random(0),
]


@pytest.mark.parametrize("policy", ["float64", "float32", "float16"])
def test_a_seed_gives_numpys_stream_cast_to_the_policy(device, policy):
    ours, theirs = xp.random.default_rng(7, device), np.random.default_rng(7)
    dtype = dtypes_of(device, [policy, "float32"])[0]
    xp.set_default_dtype(policy)
    for draw in DRAWS:
        expected = np.asarray(draw(theirs))
        assert_same(
            draw(ours), expected.astype(dtype) if expected.dtype.kind == "f" else expected, device, ulps=1
        )


def test_a_generator_without_a_device_follows_the_default(device):
    rng = xp.random.default_rng(1)
    with xp.using_device(device):
        assert rng.random(2).device is device
    assert rng.permutation(xp.arange(3, device=device)).device is device
    assert str(rng.random(2).device) == "numpy:cpu"


def test_the_native_generator_is_reproducible_and_transfers_nothing(device, whole_blocks):
    first, second, other = (xp.random.default_rng(seed, device, native=True) for seed in (3, 3, 4))
    for draw in DRAWS:
        x, shape = draw(first), np.shape(draw(np.random.default_rng(0)))
        assert (x.device, x.shape, x.tolist()) == (device, shape, draw(second).tolist())
    with xp.testing.count_transfers() as transfers:
        normal, uniform, order = (
            other.normal(2, 3, 20_000),
            other.uniform(-1, 3, 20_000),
            other.permutation(50),
        )
        dice = other.integers(1, 6, 500, endpoint=True)
    assert (transfers.to_device, transfers.to_host) == (0, 0)
    assert [float(xp.mean(normal)), float(xp.std(normal)), float(xp.mean(uniform))] == pytest.approx(
        [2, 3, 1], abs=0.1
    )
    assert sorted(order.tolist()) == list(range(50)) != order.tolist()
    assert set(dice.tolist()) == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_generator_resumes_mid_stream(device, native, duplicate):
    rng = xp.random.default_rng(5, device, native=native)
    rng.normal(size=3), rng.integers(9, size=3, dtype=xp.int32)
    resumed = duplicate(rng)
    assert resumed.device is device
    assert [draw(resumed).tolist() for draw in DRAWS] == [draw(rng).tolist() for draw in DRAWS]


@pytest.mark.parametrize("native", [False, True])
def test_no_global_generator_is_touched(device, native):
    def state():
        return np.random.get_state()[1].tolist(), np.random.get_state()[2], torch.get_rng_state().tolist()

    before, rng = state(), xp.random.default_rng(None, device, native=native)
    for draw in DRAWS:
        draw(rng)
    assert state() == before


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(
    ("draw", "error"),
    [
        (lambda r: r.normal(0, -1), ValueError),
        (lambda r: r.uniform(0, xp.inf), ValueError),
        (lambda r: r.integers(3, 3), ValueError),
        (lambda r: r.integers(300, dtype=xp.int8), ValueError),
        (lambda r: r.random(-1), ValueError),
        (lambda r: r.random(2, dtype=xp.int32), TypeError),
        (lambda r: r.choice(3, 4, replace=False), ValueError),
        (lambda r: r.choice(2, p=[0.5, 0.6]), ValueError),
        (lambda r: r.normal([0.0, 1.0], size=3), ValueError),
        (lambda r: r.normal(xp.ones(2, device="sim:1")), xp.DeviceMismatchError),
    ],
)
def test_a_refused_draw_leaves_the_stream_where_it_was(device, native, draw, error):
    rng, untouched = (xp.random.default_rng(2, device, native=native) for _ in range(2))
    with pytest.raises(error):
        draw(rng)
    assert rng.random(3).tolist() == untouched.random(3).tolist()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("native", [False, True])
def test_a_narrow_uniform_draw_stays_under_its_bound(dtype, native):
    rng, older = xp.random.default_rng(0, "torch", native), xp.random.RandomState(0, "torch")
    step, n = xp.finfo(dtype).eps / 2, 30_000
    with xp.using_dtype(dtype):
        for x in (rng.random(n), rng.uniform(size=n), older.rand(n), older.uniform(size=n)):
            assert float(x.max()) == 1 - step
        assert float(rng.uniform(-2, -1, n).max()) == -1 - 2 * step
        assert rng.uniform(3, 3, 2).tolist() == [3, 3]
