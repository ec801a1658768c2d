"""To Python's built-ins and protocols an `Array` gives an ndarray's answer, or raises."""

import copy
import fractions
import math
import operator
import re
from unittest import mock

import numpy as np
import pytest

import anyxp as xp
from support import outcome

NAMES = {"copy": copy, "math": math, "operator": operator, "Fraction": fractions.Fraction}
ON_ARRAYS = """
    bytes(x); bytes(x[::-1]); x * [1, 2]; [1, 2] * x; divmod(x, 2); divmod(7, x); pow(x, 2); sum(x); sorted(x)
    list(reversed(x)); 2 in x; None in x; max(x); any(x); copy.copy(x); math.fsum(x)
    x == None; x != "a"; x == x[0]
"""
ON_SCALARS = """
    x * [1, 2]; [1, 2] * x; (1,) * x; "ab" * x; operator.imul([1], x); bytes(x); round(x); round(x, 2)
    math.floor(x); math.ceil(x); format(x, ".2f"); "%d" % x; hex(x); hash(x); list(range(x)); x == None
    str(x); "%s" % x
"""
REFUSED = "operator.delitem(x, 0); pow(x, 2, 5); memoryview(x); round(x); x == Fraction(3); hash(x); x < None"


def texts(block):
    return re.split(r"\s*[;\n]\s*", block.strip())


def plain(result):
    if isinstance(result, list | tuple):
        return [plain(part) for part in result]
    return result.tolist() if hasattr(result, "tolist") else result


@pytest.mark.parametrize("text", texts(ON_ARRAYS))
def test_an_array_answers_as_an_ndarray(text, device):
    values = np.array([3, 2], "int32")
    found = eval(text, NAMES | {"x": xp.asarray(values, device=device)})
    assert plain(found) == plain(eval(text, NAMES | {"x": values}))


@pytest.mark.parametrize("text", texts(ON_SCALARS))
def test_a_scalar_answers_as_numpys(text):
    for scalar in (np.int64(3), np.float64(2.675)):
        expected = outcome(eval, text, NAMES | {"x": scalar})
        if not isinstance(expected, type):
            x = xp.asarray([scalar], device="torch")[0]
            assert plain(eval(text, NAMES | {"x": x})) == plain(expected)


@pytest.mark.parametrize("text", texts(REFUSED))
def test_what_has_no_answer_raises(text):
    with pytest.raises((TypeError, AttributeError)):
        eval(text, NAMES | {"x": xp.asarray([3, 2])})


def test_another_object_has_its_say_in_a_comparison():
    assert (xp.ones(2) == mock.ANY) is True


def test_bytearray_does_not_take_wide_elements_for_bytes():
    x = xp.asarray([3, 2], dtype=xp.int16)
    with pytest.raises(BufferError, match=r"bytearray\(bytes\(x\)\)"):
        bytearray(x)
    assert bytearray(bytes(x)) == bytearray(np.array([3, 2], "int16"))
    assert bytearray(xp.astype(x, xp.uint8)) == b"\3\2" and bytearray(x[1]) == b"\0\0"
    assert np.zeros(x).shape == (3, 2)  # which also tries `__index__` first
