"""Dtype objects, the promotion table and the policy."""

import copy
import itertools
import pickle
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import anyxp as xp
from support import DTYPES, FLOATS, assert_same, dtypes_of, few, outcome


def test_dtypes_are_singletons_with_a_name_and_size():
    for name in DTYPES:
        dtype = getattr(xp, name)
        assert (str(dtype), dtype.name, dtype.itemsize) == (name, name, np.dtype(name).itemsize)
        assert pickle.loads(pickle.dumps(dtype)) is copy.deepcopy(dtype) is dtype
        assert np.dtype(dtype) == np.dtype(name) and dtype == name


@pytest.mark.parametrize(
    "spec", [xp.float32, "float32", " Single ", "FP32", np.float32, np.dtype(">f4"), torch.float32]
)
def test_a_dtype_can_be_spelt_in_many_ways(spec, device):
    assert xp.zeros(1, dtype=spec, device=device).dtype is xp.float32
    xp.set_default_dtype(spec)
    assert xp.get_default_dtype() is xp.float32


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("flaot32", ValueError, 'Did you mean "float32"'),
        (str, TypeError, "not a dtype"),
        (np.str_, TypeError, "numbers only"),
        (32, TypeError, "not a dtype"),
    ],
)
def test_a_bad_dtype_is_explained(spec, error, message):
    with pytest.raises(error, match=message):
        xp.zeros(1, dtype=spec)


def test_limits_are_numpys_as_python_numbers():
    for name, field in itertools.product(FLOATS, ("bits", "eps", "max", "min", "smallest_normal")):
        value = getattr(xp.finfo(name), field)
        assert value == getattr(np.finfo(name), field) and type(value) in (int, float)
    assert (xp.finfo(xp.bfloat16).max, xp.finfo(xp.bfloat16).eps) == (torch.finfo(torch.bfloat16).max, 2**-7)
    assert xp.finfo(xp.complex64).dtype is xp.float32
    assert xp.iinfo(xp.asarray([1], dtype=xp.uint64)).max == 2**64 - 1


operands = st.lists(st.sampled_from(DTYPES), min_size=1, max_size=4)
scalars = st.lists(st.sampled_from([True, 1, 0.5, 1j]), max_size=2)


@given(operands, scalars, st.randoms())
def test_promotion_is_numpys_in_any_order(names, values, random):
    arguments = [*names, *values]
    random.shuffle(arguments)
    expected = np.result_type(*names, *values)
    only_integers = all(np.result_type(x).kind in "biu" for x in arguments)
    if only_integers and expected.kind == "f":
        assert outcome(xp.result_type, *arguments) is TypeError
    else:
        assert xp.result_type(*arguments).name == expected.name


def test_can_cast_is_numpys_safe_cast():
    for a, b in itertools.product(DTYPES, repeat=2):
        assert xp.can_cast(a, b) == np.can_cast(a, b), (a, b)


@pytest.mark.parametrize(
    ("policy", "first", "second", "expected"),
    [
        ("float64", "int64", "float32", "float64"),
        ("float32", "int64", "float32", "float32"),
        ("float32", "int64", "float64", "float64"),
        ("float32", "int32", "float16", "float32"),
        ("float32", "int8", "float16", "float16"),
        ("float16", "int64", "float32", "float32"),
        ("bfloat16", "int64", "float16", "float16"),
        ("float32", "int64", "complex64", "complex64"),
        ("float64", "int16", "bfloat16", "float32"),
        ("float64", "float16", "bfloat16", "float32"),
    ],
)
def test_integers_never_widen_a_float_beyond_the_policy(policy, first, second, expected):
    with xp.using_dtype(policy):
        a, b = xp.ones(1, dtype=first, device="torch"), xp.ones(1, dtype=second, device="torch")
        results = (a + b, b * a, xp.concat([a, b]), xp.where(a > 0, a, b), a @ b)
        assert {xp.result_type(a, b).name, *(result.dtype.name for result in results)} == {expected}


@pytest.mark.parametrize("policy", FLOATS)
def test_the_policy_decides_every_floating_result_that_has_no_other_source(policy, device):
    (policy,) = dtypes_of(device, [policy]) or ["float32"]
    with xp.using_dtype(policy), xp.using_device(device):
        i, eye = xp.asarray([1, 2], dtype=xp.int8), xp.eye(2, dtype=xp.int64)
        real = [
            *(
                xp.asarray(0.5),
                xp.asarray([]),
                xp.asarray([1, 0.5]),
                xp.zeros(1),
                xp.ones(1),
                xp.empty(1),
                xp.eye(1),
            ),
            *(xp.linspace(0, 1, 2), xp.arange(2.0), xp.full(1, 0.5), xp.fft.fftfreq(2), xp.fft.rfftfreq(2)),
            *(
                i / i,
                xp.sin(i),
                xp.sqrt(i > 0),
                xp.mean(i),
                xp.std(i),
                i * 0.5,
                2.0**i,
                xp.hypot(i, 1000),
                xp.reciprocal(i),
            ),
            *(
                xp.where(i > 1, 1.0, 0.0),
                xp.asfloat(i),
                xp.asfloat(xp.ones(1, dtype="float32")),
                xp.median(i),
                xp.sqrt(2),
            ),
            *(
                xp.linalg.inv(eye),
                xp.linalg.vector_norm(i),
                xp.fft.irfft(i),
                xp.random.default_rng(0).normal(),
            ),
        ]
        assert [x.dtype.name for x in real] == [policy] * len(real)
        complex_ = [
            xp.asarray(1j),
            xp.full(1, 1j),
            i * 1j,
            xp.fft.fft(i),
            xp.asfloat(xp.ones(1, dtype="complex64")),
        ]
        assert {x.dtype for x in complex_} == {xp.complex128 if policy == "float64" else xp.complex64}
        assert {x.dtype for x in (xp.asarray(1), xp.arange(2), xp.argmax(i), xp.full(1, 1), (i > 0) + 1)} == {
            xp.int64
        }
        assert xp.__array_namespace_info__().default_dtypes()["real floating"].name == policy
        assert xp.estimate_nbytes((2, 3)) == 6 * np.dtype(policy).itemsize


def test_integers_are_computed_wide_and_compared_exactly_under_a_narrow_policy(device):
    with xp.using_dtype("float16"), xp.using_device(device):
        big = xp.asarray([100_000])
        for result in (
            big / 1000,
            big / xp.asarray([1000]),
            big * 0.001,
            big / xp.asarray([1000.0]),
            xp.sqrt(big // 10),
        ):
            assert_same(result, np.array([100], "float16"))
        odd = xp.asarray([2**24 + 1])
        assert (odd > xp.asarray([2.0**24], dtype="float32")).item() and (odd > 2.0**24).item()
        assert (xp.asarray([1], dtype="int8") < 1.00000001).item()


def test_existing_arrays_keep_their_dtype_and_scalars_take_the_arrays(device):
    with xp.using_dtype("float16"):
        x = xp.asarray(np.ones(2, "float32"), device=device)
        assert {y.dtype for y in (x, x * 0.1, x + np.float64(1), np.int64(2) * x)} == {xp.float32}
        assert (xp.ones(1, dtype="int8", device=device) + 1).dtype is xp.int8
    assert (x * 0.1).tolist() == [np.float32(0.1)] * 2


def test_half_precision_linalg_and_fft_are_computed_in_float32(device):
    x = xp.asarray([[2, 0], [0, 4]], dtype=xp.float16, device=device)
    assert_same(xp.linalg.inv(x), np.array([[0.5, 0], [0, 0.25]], "float16"))
    assert_same(xp.linalg.vector_norm(x * 100), np.float16(447.2))
    assert_same(xp.fft.fft(x[0]), np.array([2, 2], "complex64"))
    assert xp.linalg.eigvals(x).dtype is xp.complex64


def test_bfloat16_exists_where_the_library_has_it():
    with xp.using_dtype("BF16"):
        x = xp.asarray([1.5, 2.0], device="torch")
        assert (x.dtype, (x * x).tolist(), xp.linalg.vector_norm(x).item()) == (xp.bfloat16, [2.25, 4], 2.5)
        for create in (
            lambda: xp.zeros(1),
            lambda: xp.asarray([0.5]),
            lambda: x.to_device(-1),
            lambda: xp.to_numpy(x),
        ):
            with pytest.raises(TypeError, match="has no bfloat16"):
                create()
        assert xp.asarray(x, dtype=xp.float32, device=-1).tolist() == [1.5, 2]
        assert xp.asarray(np.ones(1), dtype=xp.bfloat16, device="torch").dtype is xp.bfloat16
    assert len(xp.__array_namespace_info__().dtypes(device="torch")) == 13


def test_a_device_without_float64_uses_float32_and_refuses_explicit_requests():
    info = xp.__array_namespace_info__()
    with xp.using_device("sim:2"):
        i = xp.arange(3)
        assert {x.dtype for x in (xp.zeros(1), i / 2, xp.mean(i), i + xp.ones(3), xp.linspace(0, 1, 3))} == {
            xp.float32
        }
        assert info.default_dtypes()["complex floating"] is xp.complex64 and "float64" not in info.dtypes()
        for request in (lambda: xp.zeros(1, dtype="double"), lambda: xp.asarray(np.ones(1), device="sim:2")):
            with pytest.raises(TypeError, match="sim:2 has no float64"):
                request()
        assert len(info.devices()) == 3
    with xp.using_device("sim:0"):
        assert [str(device) for device in info.devices()] == ["sim:0", "sim:1"]


def test_a_dtype_equals_what_numpys_equals_and_hashes_alike():
    spellings = [bool, int, float, complex, str, object, "f8", "<i4", ">f8", "?", "double", "fp32", "a, (", 3]
    for name in DTYPES:
        spellings += [name, np.dtype(name), np.dtype(name).type, getattr(xp, name)]
    for name, spelling in itertools.product(DTYPES, spellings):
        ours, theirs = getattr(xp, name), np.dtype(name)
        expected = outcome(theirs.__eq__, spelling) is True
        assert (ours == spelling, spelling == ours, ours != spelling) == (expected, expected, not expected)
        assert {theirs: 1}[ours] == {ours: 1}[theirs] == 1
    assert xp.bfloat16 == "bfloat16" and xp.bfloat16 not in (xp.float16, np.float16, float, None)


WITH_A_SCALAR = """
    x * s; s - x; x // s; x | s; x << s; x**s; m.maximum(s, x); m.where(x > 9, x, s); m.clip(x, s, None)
    x * s > 300; x == s; m.multiply(x, s, out=m.zeros_like(x, dtype="float32")); m.divmod(x, s)[1]
    m.fmod(x, s); m.lcm(x, s); m.fmax(x, s); m.dot(x, s); m.append(x, s); m.select([x > 9], [x], s)
    m.zeros_like(x, dtype=m.result_type(x, s)); x.__imul__(s)
"""


@pytest.mark.parametrize("text", re.split(r"\s*[;\n]\s*", WITH_A_SCALAR.strip()))
def test_an_integer_array_with_a_numpy_integer_is_as_in_numpy(text, device):
    call = eval(f"lambda m, x, s: {text}")
    scalars = [getattr(np, name)(3) for name in dtypes_of(device, ["int8", "uint8", "int16", "int64"])]
    for dtype, s in few(device, itertools.product(["uint8", "int8", "int32"], scalars), 1):
        x = np.array([120, 7], dtype)
        found = outcome(call, xp, xp.asarray(x, device=device, copy=True), s)
        expected = outcome(call, np, x, s)
        if isinstance(expected, type):
            assert found is expected
        else:
            assert_same(found, expected, device)


def test_clip_does_not_wrap_a_bound_of_a_wider_dtype():
    x = xp.asarray([1, 200], dtype=xp.uint8)
    assert xp.clip(x, xp.asarray(5), xp.asarray(300)).tolist() == [5, 200]
    with pytest.raises(OverflowError, match="wider dtype"):
        xp.clip(x, xp.asarray(300))


def test_uint64_compares_with_a_signed_scalar_but_does_no_arithmetic_with_it():
    x = xp.asarray([2**63 + 1], dtype=xp.uint64)
    assert (x > np.int64(-1)).tolist() == [True]
    with pytest.raises(TypeError, match="no integer dtype holds"):
        x + np.int64(1)
