"""What was not selected has a gradient of 0. What was, and meets an infinite slope, never has."""

import numpy as np
import pytest

import anyxp as xp
from support import assert_same, inf, nan

SELECTIONS = {
    "index": lambda y: y[0],
    "slice": lambda y: y[:1].sum(),
    "index array": lambda y: y[[0]].sum(),
    "where": lambda y: xp.where(xp.arange(3, device=y.device) == 0, y, 0).sum(),
    "through a reshape": lambda y: (y[:, None] * 2).T[0, 0],
    "maximum": lambda y: xp.maximum(y, xp.asarray([0.0, 9.0, 9.0], device=y.device)).sum(),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_zero_times_an_infinite_slope_is_nan_just_where_it_is_selected(name, device):
    """The derivative of `cos(sqrt(x))` at 0 is -0.5, and the chain rule cannot find it."""
    found = xp.grad(lambda x: SELECTIONS[name](xp.cos(xp.sqrt(x))))(xp.zeros(3, device=device))
    assert_same(found + 0.0, np.array([nan, 0, 0]))


def test_a_jacobian_has_zeros_where_an_output_does_not_depend_on_an_input(device):
    x = xp.asarray([0.0, 4.0], device=device)
    assert_same(xp.jacobian(xp.sqrt)(x) + 0.0, np.array([[inf, 0], [0, 0.25]]))
    found = xp.jacobian(lambda x: xp.sqrt(x) ** 2)(x)
    assert_same(found + 0.0, np.array([[nan, 0], [0, 1]]))


def test_a_value_that_outlives_its_gradient_is_a_constant(device):
    escaped = []

    def f(x):
        escaped.append(x * 2)
        return (escaped[0] * x).sum()

    x = xp.asarray([1.0, 2.0], device=device)
    assert xp.grad(f)(x).tolist() == [4, 8]
    assert xp.grad(f)(x * 5).tolist() == [2, 4] == escaped[0].tolist()
