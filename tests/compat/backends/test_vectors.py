"""The quick ways for everyday calls give what NumPy gives, through both doors, also just beside them."""

import itertools

import numpy as np
import pytest

import anyxp as xp
from support import assert_same, cases, dtypes_of, sample

CASES = cases("""
    m.roll(x, 2); m.roll(x, -13); m.flip(x); m.diff(x); m.stack([x, x]); m.stack((x, x), axis=-1)
    m.concat([x, x]); m.concat([x, m.astype(x, m.complex64)]); m.stack([m.astype(x, m.bool), x])
    m.broadcast_to(x, (2, *x.shape)); m.broadcast_to(x, (0, *x.shape)); m.expand_dims(x, axis=0)
    m.zeros_like(x); m.ones_like(x); m.any(x); m.all(x); m.count_nonzero(x); m.nonzero(x); m.sort(x)
    m.vecdot(x, x); m.searchsorted(m.sort(x), x); m.take(x, m.argsort(x, stable=True)); m.cumulative_sum(x)
    m.where(x == x, x, x); m.squeeze(x[None], axis=0); m.eye(len(x), dtype=x.dtype, device=x.device)
    m.max(x)  # ValueError
    m.min(x, keepdims=True)  # ValueError
    m.argmin(x)  # ValueError
    m.take(x, m.argsort(x, stable=True) - 2)  # IndexError on a CPU
""")


@pytest.mark.parametrize("case", CASES)
def test_vectors_through_the_wrapper(device, case):
    with case.sweep(device) as check:
        for dtype in dtypes_of(device, ["uint8", "uint32", "int64", "float32", "complex64"]):
            if (
                "complex64" in case.code
                and dtype in ("uint32", "int64")
                and not dtypes_of(device, ["float64"])
            ):
                continue  # NumPy's answer is a dtype that the device lacks
            for length, step in itertools.product((0, 1, 9, 100), (1, 2)):
                check(lambda m, x, step=step: case.function(m, x[::step]), sample(length, dtype))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_vectors_through_the_native_door(spec, case):
    for dtype in ("int16", "float32"):
        values = sample(9, dtype)
        native = xp.asarray(values, device=spec).native
        result = case.function(xp.array_namespace(native), native)
        assert_same(
            tuple(map(xp.asarray, result)) if type(result) is tuple else xp.asarray(result),
            case.function(np, values),
        )


@pytest.mark.parametrize("case", CASES)
def test_byte_swapped_arrays_give_native_results(case):
    values = sample(9, "float64")
    assert_same(case.function(xp, xp.asarray(values.astype(">f8"))), case.function(np, values))


def test_slices_take_any_integers(device):
    x, two = xp.arange(6, device=device), xp.asarray(2, device=device)
    assert x[two : np.int8(6) : two].tolist() == [2, 4]
    assert x[::-two].tolist() == x[None, :: np.int64(-2)][0].tolist() == [5, 3, 1]
    with pytest.raises(TypeError):
        x[1.0:]
