"""Copies and pickles, and the stored samples that every version must load."""

import copy
import inspect
import multiprocessing
import operator
import pickle
import pickletools
import pydoc
import re

import numpy as np
import pytest
import torch

import anyxp as xp
from support import ROOT, assert_same, dtypes_of, extremes

SAMPLES = ROOT / "tests/samples"
WAYS = [copy.copy, copy.deepcopy, *(lambda x, n=n: pickle.loads(pickle.dumps(x, n)) for n in (2, 5))]


@pytest.mark.parametrize("duplicate", WAYS)
def test_a_duplicate_keeps_values_dtype_and_device_and_shares_nothing(device, duplicate):
    for dtype in dtypes_of(device):
        values = extremes(dtype)
        x = xp.asarray(values, device=device, copy=True)
        for key in (..., slice(None, None, -2), 0, slice(0)):
            assert_same(duplicate(x[key]), values[key], device, zeros=True)
        duplicate(x)[...] = 0
        assert_same(x, values)
    assert duplicate(device) is device
    assert duplicate(xp.float32) is xp.float32
    assert duplicate(xp.Constant([1.5])).on(device).tolist() == [1.5]


@pytest.mark.parametrize("duplicate", WAYS)
def test_a_leaf_stays_trainable_and_bfloat16_stays_exact(duplicate):
    leaf = duplicate(xp.asarray(torch.tensor([1.5, 3e38], dtype=torch.bfloat16, requires_grad=True))).native
    assert leaf.requires_grad and leaf.is_leaf
    assert torch.equal(leaf, torch.tensor([1.5, 3e38], dtype=torch.bfloat16))


def test_arrays_cross_to_a_spawned_process_and_back(device):
    x = xp.arange(3, dtype=xp.uint16, device=device)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.apply(operator.add, (x, x)), np.array([0, 2, 4], "uint16"), device)
        assert pool.apply(tuple, ([device, xp.int8, xp.add],)) == (device, xp.int8, xp.add)


def test_a_pickle_names_only_what_stays_importable(device):
    things = [xp.ones(1, device=device), device, xp.int8, xp.random.default_rng(0, device), xp.Constant([1])]
    names = {arg for op, arg, _ in pickletools.genops(pickle.dumps(things, 3)) if op.name == "GLOBAL"}
    assert names == {
        *("anyxp rebuild_array", "anyxp.random rebuild", "anyxp_devices Device", "anyxp int8"),
        "anyxp Constant",
    }


def test_the_samples_of_format_1_load():
    stored = pickle.loads((SAMPLES / "format-1.pickle").read_bytes())
    for spec in ("numpy:cpu", "torch:cpu", "sim:0"):
        assert stored[spec]["device"] is xp.get_device(spec)
        for dtype, x in stored[spec]["arrays"].items():
            assert_same(x, np.array([[0, 1, 2], [100, 1, 0]]).astype(dtype.name), spec)
        assert stored[spec]["generator"].integers(100, size=3).tolist() == [43, 43, 85]
        assert stored[spec]["native generator"].random(2).tolist() == stored[spec]["its next draw"]
    assert stored["leaf"].native.requires_grad and stored["leaf"].dtype is xp.bfloat16
    assert stored["constant"].on("torch", xp.float64).tolist() == [0.1, 0.2]
    assert str(stored["namespace"].zeros(1).device) == "sim:1"
    assert_same(xp.load(SAMPLES / "format-1.npy"), np.array([[1.5, -2]], "float32"))
    assert {name: x.tolist() for name, x in xp.load(SAMPLES / "format-1.npz").items()} == {
        "a": [1, 2],
        "b": True,
    }


def test_released_pickles_of_functions_classes_and_results_load():
    """The sample holds the pickle of each expression, in which `xp` is anyxp and `x` a matrix."""
    stored = pickle.loads((SAMPLES / "format-1-names.pickle").read_bytes())
    assert len(stored) > 250
    for expression, data in stored.items():
        found, expected = pickle.loads(data), eval(expression, {"xp": xp, "torch": torch, "x": xp.eye(2)})
        if callable(expected) and not inspect.ismethod(expected):
            assert found is expected, expression
        else:
            assert type(found) is type(expected), expression
            assert getattr(found, "_fields", None) == getattr(expected, "_fields", None), expression


def test_new_pickles_and_help_name_public_modules_only():
    x = xp.eye(2)
    things = [
        getattr(module, name) for module in (xp, xp.linalg, xp.fft, xp.testing) for name in module.__all__
    ]
    things = [thing for thing in things if callable(thing)]
    things += [xp.unique_all(x), xp.linalg.svd(x), xp.layout(x), xp.finfo(x), xp.__array_namespace_info__()]
    things += [
        x.sum,
        xp.Array.__add__,
        xp.native.torch.sum,
        xp.native.numpy.zeros,
        xp.native.numpy.linalg.eig,
    ]
    for thing in things:
        names = [arg for op, arg, _ in pickletools.genops(pickle.dumps(thing, 3)) if op.name == "GLOBAL"]
        assert not [name for name in names if re.match(r"anyxp\S*\._", name)], thing
        assert not re.search(r"anyxp\S*\._", pydoc.render_doc(thing).splitlines()[0]), thing


def test_a_pickle_from_a_missing_device_loads_on_the_default_with_a_warning(device):
    rebuild, (state,) = xp.asarray([1, 2]).__reduce__()
    with xp.using_device(device), pytest.warns(UserWarning, match="cupy:cuda:77"):
        assert_same(rebuild(state | {"device": "cupy:cuda:77"}), np.array([1, 2]), device)
    with pytest.raises(ValueError, match="Upgrade anyxp"):
        rebuild(state | {"version": 99})
