import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anyxp as xp
from anyxp.testing import count_transfers
from support import assert_same


def test_a_constant_takes_the_device_and_dtype_that_are_asked_for(device):
    weights, x = xp.Constant([0.5, 2.0]), xp.ones(2, dtype=xp.float16, device=device)
    assert_same(weights.like(x), np.array([0.5, 2], "float16"), device)
    assert_same(weights.on(device, "complex64"), np.array([0.5, 2], "complex64"), device)
    with xp.using_dtype("float32"):
        assert_same(weights.on(device), np.array([0.5, 2], "float32"), device)
        assert_same(weights.like(xp.astype(x, xp.int8)), np.array([0.5, 2], "float32"), device)
    with pytest.raises(OverflowError, match="300"):
        xp.Constant([1, 300]).on(device, xp.uint8)


def test_no_write_changes_a_constant(device):
    source = np.array([1, 2])
    constant = xp.Constant(source)
    source[0] = constant.on(device)[1] = 9
    assert constant.on(device).tolist() == [1, 2]


def test_racing_threads_upload_once_per_device_and_dtype():
    constant, barrier = xp.Constant(np.ones(10**5)), threading.Barrier(8)

    def use(_):
        barrier.wait()
        return [constant.on(spec, dtype) for spec in ("sim:0", "sim:1") for dtype in (xp.float32, xp.float64)]

    with count_transfers() as transfers, ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(8)))
    assert (transfers.to_device, transfers.to_host) == (4, 0)


def test_the_copies_are_freed_with_the_constant(device):
    constant = xp.Constant([1.0])
    result = constant.on(device)
    uploads = list(map(weakref.ref, vars(constant._uploads).values()))
    assert len(uploads) == (device.backend != "dask")  # where the values are part of each graph
    gc.disable()
    try:
        del constant
        assert all(upload() is None for upload in uploads) and result.tolist() == [1]
    finally:
        gc.enable()
