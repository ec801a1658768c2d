"""Layout, and what must share memory or allocate nothing."""

import operator
import tracemalloc

import numpy as np
import pytest
import torch

import anyxp as xp
from support import assert_same


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (lambda x: x, ((4, 6), (6, 1), 0, "C")),
        (lambda x: x.T, ((6, 4), (1, 6), 0, "F")),
        (lambda x: x[1:], ((3, 6), (6, 1), 6, "C")),
        (lambda x: x[1:][1:, 1::2], ((2, 3), (6, 2), 13, None)),
        (lambda x: x[:, 2], ((4,), (6,), 2, None)),
        (lambda x: xp.broadcast_to(x[1], (2, 6)), ((2, 6), (0, 1), 6, None)),
    ],
)
def test_layout_and_ascontiguous(device, view, expected):
    values = np.arange(24, dtype="int16").reshape(4, 6)
    x = view(xp.asarray(values, device=device))
    if xp.is_lazy_array(x):  # whose memory is the library's own affair
        with pytest.raises(NotImplementedError, match="no strides"):
            xp.layout(x)
        assert xp.ascontiguous(x, "F") is x
        return
    assert xp.layout(x) == expected
    for order in ("C", "f"):
        dense = xp.ascontiguous(x, order)
        assert_same(dense, np.asarray(view(values)), device)
        assert xp.layout(dense).order == (order.upper() if x.ndim > 1 else "C")
        assert (dense is x) == (expected[3] == order.upper())
    with pytest.raises(ValueError, match="by rows"):
        xp.ascontiguous(x, "K")


def test_estimate_nbytes_follows_the_policy():
    assert (xp.estimate_nbytes((10**6, 10**6)), xp.estimate_nbytes(3, "complex64")) == (8 * 10**12, 24)
    with xp.using_dtype("half"):
        assert xp.estimate_nbytes(()) == 2
    with xp.using_device("sim:2"):
        assert xp.estimate_nbytes([5]) == 20


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x if xp.is_lazy_array(x) else xp.asarray(x.native),  # whose own arrays never change
        lambda x: xp.asarray(x, dtype=x.dtype, device=x.device, copy=False),
        lambda x: xp.astype(x, x.dtype, copy=False),
        lambda x: x.to_device(x.device),
        lambda x: x[1:, ::2],
        lambda x: x[None, ..., 1],
        lambda x: x[2],
        lambda x: xp.reshape(x, (-1,)),
        lambda x: xp.squeeze(xp.expand_dims(xp.permute_dims(x.mT, (1, 0)), axis=0), axis=0),
        lambda x: xp.stop_gradient(x),
    ],
)
def test_views_share_memory(device, view):
    x = xp.zeros((4, 4), device=device)
    view(x)[...] = 1
    assert xp.any(x == 1)


def allocated(action):
    """Return the most bytes that NumPy or Torch take at once."""
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True
    ) as profile:
        tracemalloc.start()
        action()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return max([peak, *(event.cpu_memory_usage for event in profile.events())])


IN_PLACE = {
    "float64": ("iadd", "isub", "imul", "itruediv"),
    "complex64": ("iadd", "isub", "imul", "itruediv"),
    "int32": ("iadd", "isub", "imul", "iand", "ior", "ixor", "ilshift", "irshift"),
    "uint64": ("iadd", "isub", "imul", "iand", "ior", "ixor", "ilshift"),
}


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("spec", ["numpy", "torch", "sim:0"])
@pytest.mark.parametrize("dtype", IN_PLACE)
def test_in_place_operators_allocate_nothing(spec, dtype):
    x, y = (xp.ones((2, 10**5), dtype=dtype, device=spec) for _ in range(2))
    narrower = xp.ones(x.shape, dtype=xp.uint8, device=spec)

    def update():
        for name in IN_PLACE[dtype]:
            for other in (y, 1, y[0]):
                getattr(operator, name)(x, other)
        x[0] += x[1]
        x[:] = y

    assert allocated(update) < x.nbytes / 4 < allocated(lambda: x + y)
    if spec != "torch":  # which casts the whole operand first, as its own operator does
        assert allocated(lambda: operator.iadd(x, narrower)) < x.nbytes / 4
