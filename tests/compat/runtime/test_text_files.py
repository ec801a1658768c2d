"""Tables of text go through NumPy's parsers and writer."""

import io

import numpy as np
import pytest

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


@pytest.mark.parametrize("read", [xp.loadtxt, xp.genfromtxt])
def test_a_byte_order_mark_is_no_part_of_the_first_number(read, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("1,2\n3,4\n", encoding="utf-8-sig")
    with path.open(encoding="utf-8") as text, path.open("rb") as binary:
        for source in (path, str(path), text, binary):
            assert read(source, delimiter=",").tolist() == [[1, 2], [3, 4]]
    assert read(path, delimiter=",", encoding="UTF8").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("read", [xp.loadtxt, xp.genfromtxt])
@pytest.mark.parametrize(
    ("used", "given"), [(";", ","), (",", None), (", ", None), ("\t", ","), (" ", ";"), ("|", "\t")]
)
def test_another_delimiter_is_named_as_the_cause(read, used, given):
    lines = ["# 3 columns", used.join(["1", "2.5", "3"]), used.join(["4", "5", "6"])]
    with pytest.raises(ValueError, match="Pass delimiter=") as raised:
        read(lines, delimiter=given)
    assert str(raised.value).endswith(f"delimiter={used.strip(' ') or None!r}.")


@pytest.mark.parametrize(
    "lines", [["a,b", "1,2"], ["Run 5", "1", "2"], ["May 5,1", "May 6,2"], ["1 2,3", "4,5"], ["1, 2", "3, "]]
)
def test_text_among_the_numbers_is_still_missing(lines):
    assert_same(xp.genfromtxt(lines, delimiter=","), np.genfromtxt(lines, delimiter=","))


@pytest.mark.parametrize("lines", [["1,5;2,5"], ["Ann 1 2", "Bob 3 4"], ["Ann;1", "Bob;2"]])
def test_labels_and_decimal_commas_do_not_hide_another_delimiter(lines):
    with pytest.raises(ValueError, match="Pass delimiter="):
        xp.genfromtxt(lines, delimiter=",")


def test_an_open_file_is_read_no_further_than_asked():
    file = io.StringIO("1 2\n3 4\n")
    assert [xp.loadtxt(file, max_rows=1).tolist() for _ in range(2)] == [[1, 2], [3, 4]]
