"""How other libraries see an `Array`."""

import operator
import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import torch

import anyxp as xp
from support import assert_same


@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_numpy_pandas_and_matplotlib_read_arrays_on_a_cpu(spec):
    x = xp.asarray([0.0, 1.0], device=spec)
    assert np.shares_memory(np.asarray(x), np.asarray(x)) and not np.shares_memory(np.array(x), np.asarray(x))
    assert np.sin(x).tolist() == [0, np.sin(1)] and np.sum(x) == np.max(x) == np.add.reduce(x) == 1
    assert np.concatenate([x, x]).shape == (4,) and np.allclose(x, [0, 1]) and np.mean(x, dtype="f4") == 0.5
    np.testing.assert_array_equal(x, [0, 1])
    assert pd.Series(x).dtype == pd.DataFrame({"a": x})["a"].dtype == "float64"
    assert pd.Series(x).tolist() == pd.DataFrame(xp.stack([x, x])).iloc[0].tolist() == [0, 1]
    axes = matplotlib.figure.Figure().subplots()
    assert axes.plot(x, x * 2)[0].get_xydata().tolist() == [[0, 0], [1, 2]]
    assert axes.hist(x, bins=2)[0].tolist() == [1, 1] and axes.imshow(xp.stack([x, x])).get_array().shape == (
        2,
        2,
    )


@pytest.mark.parametrize("native", [np.full((2, 2), 3), torch.full((2, 2), 3)])
def test_an_operator_with_a_native_array_is_anyxps(native):
    x = xp.asarray(native) - 1
    for name in "add sub mul truediv floordiv mod pow and_ lshift lt eq matmul".split():
        apply = getattr(operator, name)
        assert_same(apply(native, x), apply(np.full((2, 2), 3), np.full((2, 2), 2)))
        assert_same(apply(x, native), apply(np.full((2, 2), 2), np.full((2, 2), 3)))


@pytest.mark.parametrize("native", [np.ones(2), torch.ones(2)])
def test_an_in_place_operator_on_a_native_array_writes_to_it(native):
    alias = native
    native += xp.asarray(native) * 2
    assert native is alias and alias.tolist() == [3, 3]


def test_the_namespace_of_an_array_is_bound_to_its_device(device):
    x = xp.ones(2, device=device)
    bound = x.__array_namespace__(api_version="2024.12")
    assert bound is xp.array_namespace(x, 1.0, None) is pickle.loads(pickle.dumps(bound))
    with xp.using_device("sim:1"):
        made = [
            bound.zeros(1),
            bound.asarray(np.ones(1, "f4")),
            bound.asarray([1]),
            bound.arange(2),
            bound.fft.fftfreq(2),
        ]
    assert {y.device for y in made} == {device} == {bound.__array_namespace_info__().default_device()}
    elsewhere = xp.ones(1, device="sim:1")
    assert bound.asarray(elsewhere).device is bound.zeros(1, device="sim:1").device is elsewhere.device
    with pytest.raises(ValueError, match=r"2025\.12"):
        x.__array_namespace__(api_version="2019")


def test_a_bound_namespace_takes_dlpack_to_its_device_and_its_functions_pickle(device):
    bound = xp.ones(1, device=device).__array_namespace__()
    assert bound.from_dlpack(np.ones(1, "float32")).device is device
    assert bound.from_dlpack(xp.ones(1, device="sim:1")).device is xp.get_device("sim:1")
    for function in (bound.zeros, bound.fft.fftfreq):
        assert pickle.loads(pickle.dumps(function))(2).device is device


def test_numpy_takes_a_dtype():
    assert np.dtype(xp.float32) == np.zeros(1, xp.float32).dtype == "float32"
    with pytest.raises(TypeError):
        np.dtype(xp.bfloat16)
