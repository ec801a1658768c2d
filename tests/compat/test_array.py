"""What a Python or NumPy user expects of an `Array`, and of the namespace."""

import inspect
import operator
import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
import torch

import anyxp as xp
from support import assert_like_numpy, assert_same, dtypes_of, nan, run_python, sample

CPUS = ["numpy", "torch"]


def test_every_public_function_is_a_documented_typed_def():
    for module in (xp, xp.linalg, xp.fft, xp.random, xp.testing):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) and value.__module__.startswith("anyxp"):
                assert value.__doc__ and "return" in value.__annotations__, name


def test_text_forms(device):
    x = xp.asarray([[1.5, 2], [3, 4]], dtype=xp.float32, device=device)
    assert repr(x) == f"Array([[1.5, 2. ],\n       [3. , 4. ]], dtype=float32, device='{device}')"
    assert f"{x[0, 0]:.3f} {x[0, 0]} {x[0]:.1e}" == "1.500 1.5 [1.5e+00, 2.0e+00]"
    assert "shape=(5000,)" in repr(xp.zeros(5000, device=device))


def test_python_values(device):
    x = xp.asarray([[1, 2], [3, 4]], dtype=xp.int16, device=device)
    assert (len(x), x.nbytes, x.size, [row.tolist() for row in x]) == (2, 8, 4, [[1, 2], [3, 4]])
    assert (x[:1, 1].item(), 3 in x, 5 in x, "abc"[x[0, 0]], type(x.shape)) == (2, True, False, "b", tuple)
    assert int(xp.asarray(2**64 - 1, dtype=xp.uint64, device=device)) == 2**64 - 1
    for call, error in (
        (bool, ValueError),
        (float, TypeError),
        (hash, TypeError),
        (xp.Array.item, ValueError),
    ):
        with pytest.raises(error):
            call(x)
    for call in (len, list, operator.index):
        with pytest.raises(TypeError):
            call(xp.asarray(1.0, device=device))


def test_methods(device):
    def methods(m, x):
        y = x.copy().reshape(4, -1).astype(m.int32)
        return y.reshape((-1,)), y.sum(0), y.min(axis=1, keepdims=True), y.max(), y.any(), y.all(1), x.mean(1)

    assert_like_numpy(methods, sample((3, 4), "float32"), device=device)


def test_other_objects_get_their_turn_at_an_operator(device):
    class Other:
        def __radd__(self, x):
            return "theirs"

    x = xp.ones(2, device=device)
    assert x + Other() == "theirs" and (x == None) is False  # noqa: E711
    with pytest.raises(TypeError):
        x * "a"


@pytest.mark.parametrize("spec", CPUS)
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


@pytest.mark.parametrize(
    ("owner", "name", "spelling"),
    [
        (xp, "concatenate", "xp.concat"),
        (xp, "arccos", "xp.acos"),
        (xp.linalg, "norm", "vector_norm"),
        (xp.ones(1), "ravel", "xp.reshape"),
        (xp.ones(1), "std", "xp.std"),
    ],
)
def test_numpys_spellings_point_to_the_standards(owner, name, spelling):
    with pytest.raises(AttributeError, match=spelling):
        getattr(owner, name)
    assert name not in dir(owner)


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


def test_extra_functions_have_numpys_meaning(device):
    def put(m, x):
        m.put_along_axis(x, m.argmax(x, axis=1, keepdims=True), 9, 1)
        m.put_along_axis(x, m.asarray([0], device=x.device), x[1, 1], None)
        return x

    for dtype in dtypes_of(device, ["uint32", "int8", "float32", "float64"]):
        for function in (
            lambda m, x: (m.median(x), m.median(x, 1), m.median(x, axis=(0, 1), keepdims=True)),
            lambda m, x: (
                m.quantile(x, 0.3, axis=0),
                m.astype(m.quantile(x, [0, 0.9, 1], 1, keepdims=True), m.float32),
            ),
            lambda m, x: m.quantile(x, 50),
            lambda m, x: (
                m.einsum("ij,kj->ik", x, x),
                m.einsum("ji", x),
                m.einsum("...j->...", x),
                m.einsum("ij,ij", x, x),
            ),
            lambda m, x: m.einsum("ij,jk", x, x),
            put,
        ):
            assert_like_numpy(
                function, np.abs(sample((3, 4), "float32") * 4).astype(dtype), device=device, ulps=4
            )
    assert_like_numpy(
        lambda m, x: m.median(x, axis=1),
        np.array([[1, nan, 2], [1, np.inf, np.inf]], "float32"),
        device=device,
    )
    values, weights = np.array([3, 0, 3], "uint8"), np.array([0.5, 1, 2], "float32")
    assert_like_numpy(
        lambda m, x, w: (m.bincount(x, minlength=6), m.bincount(x, w)), values, weights, device=device
    )
    assert_like_numpy(lambda m, x: m.bincount(x), np.array([-1]), device=device)


def test_a_hint_is_not_followed_by_pythons_own_guess():
    done = run_python("import anyxp; anyxp.hstack", check=False)
    assert "xp.concat" in done.stderr and "Did you mean" not in done.stderr
