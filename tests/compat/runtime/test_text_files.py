"""Tables of text go through NumPy's parsers and writer."""

import io

import numpy as np

import anyxp as xp
from support import assert_same, nan


def test_a_table_survives_the_round_trip(device, tmp_path):
    values = np.array([[1.5, -2], [nan, 1e-300]])
    xp.savetxt(tmp_path / "t.csv", xp.asarray(values, device=device), delimiter=",", header="a,b")
    assert_same(xp.loadtxt(tmp_path / "t.csv", delimiter=",", device=device), values, device)


def test_the_dtype_is_the_policy_unless_it_is_given(device):
    with xp.using_device(device), xp.using_dtype("float32"):
        assert_same(
            xp.genfromtxt(io.StringIO("1,,3"), delimiter=","), np.array([1, nan, 3], "float32"), device
        )
        assert_same(xp.loadtxt(["1 2", "3 4"], xp.int8, usecols=1), np.array([2, 4], "int8"), device)


def test_text_stays_numpys():
    assert xp.loadtxt(["a b"], str).tolist() == ["a", "b"]
