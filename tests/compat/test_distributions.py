"""Every distribution, of `Generator` and of the older stream, gives NumPy's numbers."""

import numpy as np
import pytest

import anyxp as xp
from support import assert_same

SHARED = """beta(2, 3); binomial(9, [0.2, 0.7]); chisquare(2); dirichlet([1, 2]); exponential(2); f(3, 4)
    gamma(2, 3); geometric(0.3); gumbel(); hypergeometric(5, 6, 4); laplace(); logistic(); lognormal()
    logseries(0.5); multinomial(5, [0.5, 0.5]); multivariate_normal([0, 1], [[2, 1], [1, 2]])
    negative_binomial(3, 0.5); noncentral_chisquare(2, 1); noncentral_f(3, 4, 1); normal(1, 2); pareto(3)
    poisson(4); power(2); rayleigh(); standard_cauchy(); standard_exponential(); standard_gamma(2)
    standard_normal(); standard_t(5); triangular(0, 1, 3); uniform(1, 2); vonmises(0, 1); wald(1, 2)
    weibull(2); zipf(3); random(); choice(5); choice([1.5, 2.5], p=[0.1, 0.9])"""
CALLS = [call.strip() for line in SHARED.splitlines() for call in line.split(";")]
CALLS += [f"{call[:-1]}{', ' * (call[-2] != '(')}size=(3, 2))" for call in CALLS] + ["permutation(6)"]
NEWER = [
    "multivariate_hypergeometric([3, 4], 2)",
    "permuted([[1, 2, 3], [4, 5, 6]], axis=1)",
    "permuted([1, 2, 3])",
]
OLDER = ["rand()", "rand(2, 3)", "randn(2)", "randint(5)", "randint(1, 9, 4, 'uint8')", "random_sample(2)"]


def assert_one_stream(ours, theirs, calls, device):
    for call in calls:
        assert_same(eval(f"ours.{call}"), eval(f"theirs.{call}"), device)
    expected = np.arange(12).reshape(4, 3)
    x, items, same_items = xp.asarray(expected, device=device, copy=True), [1, 2, 3], [1, 2, 3]
    ours.shuffle(x), theirs.shuffle(expected), ours.shuffle(items), theirs.shuffle(same_items)
    assert_same(x, expected, device)
    assert items == same_items and ours.bytes(5) == theirs.bytes(5)


def test_generator(device):
    ours, theirs = xp.random.default_rng(7, device), np.random.default_rng(7)
    assert_one_stream(ours, theirs, CALLS + NEWER, device)
    for child, other in zip(ours.spawn(2), theirs.spawn(2), strict=True):
        assert_same(child.random(2), other.random(2), device)


def test_random_state(device):
    assert_one_stream(xp.random.RandomState(7, device), np.random.RandomState(7), CALLS + OLDER, device)


def test_the_modules_functions_follow_the_default_device_and_the_policy(device):
    xp.random.seed(3)
    theirs = np.random.RandomState(3)
    with xp.using_device(device):
        assert_one_stream(xp.random, theirs, OLDER, device)
        with xp.using_dtype("float32"):
            assert_same(xp.random.gamma(2, size=2), theirs.gamma(2, size=2).astype("float32"), device)


def test_an_array_as_a_parameter_decides_the_device(device):
    rates = np.array([1.0, 50.0])
    found = xp.random.default_rng(0).poisson(xp.asarray(rates, device=device))
    assert_same(found, np.random.default_rng(0).poisson(rates), device)


@pytest.mark.parametrize("name", ["Generator", "RandomState"])
def test_no_method_is_missing(name):
    ours, theirs = (getattr(module.random, name) for module in (xp, np))
    assert {key for key in dir(theirs) if not key.startswith("_")} - set(dir(ours)) <= {"tomaxint"}
