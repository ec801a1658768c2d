"""A plan is made once, and what it keeps never gives a later call the wrong answer."""

import itertools
import operator

import numpy as np
import pytest
import torch

import anyxp as xp
from anyxp._core import plans
from anyxp_devices import release
from support import assert_like_numpy, assert_same, dtypes_of, sample

CALLS = [
    lambda m, a, b: a * b,
    lambda m, a, b: b < a,
    lambda m, a, b: m.where(a > 0, b, a),
    lambda m, a, b: m.maximum(b, a),
]


@pytest.mark.parametrize("call", CALLS)
def test_each_kind_of_operand_is_planned_once(call, device, monkeypatch):
    values = sample(4, "float32")
    a = xp.asarray(values, device=device)
    others = [sample(4, "int8"), np.asarray(2, "float32"), True, 3, 0.5, np.float32(2), np.int8(1)]
    placed = [xp.asarray(b, device=device) if type(b) is np.ndarray else b for b in others]
    for b in placed:
        call(xp, a, b)
    monkeypatch.setattr(plans, "_WatchedDefaults", None)  # which every new plan needs
    for b, host in zip(placed, others, strict=True):
        assert_same(call(xp, a, b), call(np, values, host), device)


def test_a_plan_follows_the_policy(device):
    i = xp.arange(1, 4, dtype=xp.int32, device=device)
    calls = (lambda: i / i, lambda: i * 0.5, lambda: xp.sin(i), i.mean, lambda: xp.where(i > 1, i, 0.5))
    for call, name in itertools.product(calls, dtypes_of(device, ["float32", "float64", "float16"]) * 2):
        with xp.using_dtype(name):
            assert call().dtype.name == name


def test_a_plan_checks_the_range_of_every_scalar(device):
    i = xp.asarray([1, 100], dtype=xp.int8, device=device)
    assert (i + 1).tolist() == [2, 101] and (i < 50).tolist() == [True, False]
    i[0] = 1
    for mistake in (lambda: i + 200, lambda: 200 - i, lambda: i.__setitem__(0, 200), lambda: i.__iadd__(200)):
        with pytest.raises(OverflowError):
            mistake()
    assert (i < 200).tolist() == (i > -(2**70)).tolist() == [True, True] and i.tolist() == [1, 100]


def test_a_plan_for_arrays_serves_zero_dimensional_ones(device):
    for first, second in itertools.permutations(dtypes_of(device, ["bool", "int8", "int16", "float32"]), 2):
        for shapes in (((2,), (2,)), ((2,), ()), ((), (2,)), ((), ())):
            a, b = (np.full(shape, 100).astype(dtype) for shape, dtype in zip(shapes, (first, second)))  # noqa: B905
            assert_like_numpy(lambda m, x, y: (x * y, x - y, m.where(x > 0, x, y)), a, b, device=device)


def test_a_bool_array_can_be_subtracted_in_place(device):
    assert_like_numpy(
        lambda m, x, y: operator.isub(x, y), sample(4, "int8"), sample(4, "bool"), device=device
    )


def test_a_native_operand_is_checked_each_time():
    x = xp.ones(2, device="torch")
    assert (x + torch.ones(2, dtype=torch.float64)).tolist() == [2, 2]
    with pytest.raises(TypeError, match="sparse"):
        x + torch.ones(2, dtype=torch.float64).to_sparse()
    with pytest.raises(xp.DeviceMismatchError):
        x + np.ones(2)


def test_new_plans_do_not_restart_torchs_compiler():
    graphs, whole = [], release(torch.__version__) >= (2, 10)  # an older compiler breaks the graph
    compiled = torch.compile(
        lambda t: (xp.asarray(t) * 2 + t).native, fullgraph=whole, backend=lambda g, _: graphs.append(g) or g
    )
    compiled(torch.ones(2))
    x = xp.asarray(torch.ones(2))
    for dtype in dtypes_of("torch"):
        x * 2 + xp.astype(x, dtype)
    assert compiled(torch.ones(2)).tolist() == [3, 3]
    assert len(graphs) == 1 if whole else len(graphs) > 1
