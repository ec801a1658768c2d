"""The simulated accelerator: nothing moves unless asked, and what moves is counted."""

import numpy as np
import pytest

import anyxp as xp
from anyxp.testing import count_transfers
from vocabulary import CALLS, leaves, transfers

UPLOADING = ("fromiter", "frombuffer")
WAITING = """allclose argwhere array_equal array_equiv asarray_chkfinite bincount compress delete extract
flatnonzero intersect1d linalg.lstsq mask_indices nonzero piecewise polydiv polymul real_if_close roots
setdiff1d
setxor1d trim_zeros union1d unique unique_all unique_counts unique_inverse unique_values""".split()
"""Each has a result whose shape or dtype depends on the values, or gives a Python bool."""


@pytest.mark.parametrize("path", CALLS)
@pytest.mark.parametrize("spec", ["sim:1", "sim:2"])
def test_every_function_stays_on_its_device(path, spec):
    result, counted = transfers(xp, path, spec)
    assert {str(part.device) for part in leaves(result) if type(part) is not bool} <= {spec}
    assert (counted.to_device, counted.to_host > 0) == (path in UPLOADING, path in WAITING)


def test_creation_scalars_and_slices_transfer_nothing():
    with xp.using_device("sim:1"), count_transfers() as counted:
        x = xp.arange(0.5, 3) + xp.linspace(0, 1, 3) * xp.full(3, 2) - xp.fft.fftfreq(3) ** 2
        x[1:] += 1
        x[xp.argmax(x)] = 0
        xp.put_along_axis(x, xp.zeros(1, dtype=xp.int64), 1.0, 0)
        assert (x.shape, len(x), np.shape(x), xp.is_lazy_array(x)) == ((3,), 3, (3,), False)
    assert (counted.to_device, counted.to_host) == (0, 0)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (lambda x: float(x[0]), (0, 1)),
        (lambda x: bool(x[0] > 0), (0, 1)),
        (lambda x: (x.tolist(), xp.to_numpy(x), repr(x)), (0, 3)),
        (lambda x: np.from_dlpack(x), (0, 1)),
        (lambda x: x[x > 0], (0, 1)),
        (lambda x: x.to_device("torch"), (0, 1)),
        (lambda x: x.to_device("sim:1"), (1, 0)),
        (lambda x: x + [1, 2], (1, 0)),  # noqa: RUF005
        (lambda x: xp.asarray(np.ones(2), dtype=xp.float32, device=x.device), (1, 0)),
        (lambda x: xp.testing.assert_equal(x, [1, 1]), (0, 0)),
        (lambda x: xp.ones(2).to_device("torch").tolist(), (0, 0)),
    ],
)
def test_transfers_are_counted_in_every_open_block(action, expected):
    x = xp.ones(2, device="sim:0")
    with count_transfers() as outer, count_transfers() as inner:
        action(x)
    action(x)
    assert (outer.to_device, outer.to_host) == (inner.to_device, inner.to_host) == expected


def test_the_host_cannot_reach_a_simulated_devices_memory():
    host = np.ones(2)
    x = xp.asarray(host, device="sim:0")
    for read in (np.asarray, np.sin, np.sum, lambda y: np.asarray(y.native), host.__iadd__):
        with pytest.raises(TypeError, match="to_numpy"):
            read(x)
    for target in (-1, "sim:1"):
        with pytest.raises(ValueError, match="without a copy"):
            xp.asarray(x, device=target, copy=False)
    host[0] = xp.to_numpy(x)[1] = x.to_device("sim:1")[0] = 9
    assert x.tolist() == [1, 1]
