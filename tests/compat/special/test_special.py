"""`special` has SciPy's values, and SciPy finds it."""

import warnings

import numpy as np
import pytest
import scipy.special
import scipy.stats
import torch

import accuracy
import anyxp as xp
from support import assert_same, few, inf, nan, run_python

ROUGH = {("jax", "gammainc"): 2e-10, ("jax", "gammaincc"): 2e-6}
"""In float64, as the manual says."""


@pytest.mark.parametrize("name", sorted(accuracy.EXACT))
def test_the_error_is_small_over_the_whole_range(name, device, whole_blocks):
    for dtype in few(device, accuracy.BOUNDS, 1):
        operands, errors = accuracy.errors(name, dtype, device)
        bound = max(accuracy.BOUNDS[dtype], ROUGH.get((device.backend, name), 0))
        assert errors.max() < bound, (dtype, [x[errors.argmax()] for x in operands])


@pytest.mark.parametrize("name", ["betaln", "gamma", "gammainc", "gammaincc", "logit", "rel_entr"])
def test_torchs_formulas_hold_where_scipy_cannot_stand_in(name, monkeypatch):
    monkeypatch.setattr("anyxp._backends.torch.special.from_scipy", lambda module: None)
    for dtype, bound in accuracy.BOUNDS.items():
        own = {"gammainc": 2e-9, "gammaincc": 3e-8}.get(name, 0)  # as the manual says
        assert accuracy.errors(name, dtype, "torch")[1].max() < max(bound, own)


def test_integers_halves_and_scalars_follow_the_policy(device):
    whole = xp.arange(1, 4, device=device)
    assert_same(xp.special.gamma(whole), np.array([1.0, 1, 2]), device, ulps=64)
    assert_same(
        xp.special.expit(whole.astype(xp.float16)), scipy.special.expit([1, 2, 3]).astype("e"), ulps=1
    )
    with xp.using_dtype("float32"):
        assert_same(xp.special.xlogy(2, whole), 2 * np.log([1, 2, 3], dtype="f"), ulps=2)
    with pytest.raises(TypeError, match="real floating"):
        xp.special.erf(whole * 1j)


SCORES = np.array([[1000, 1000, -5], [-inf, -inf, -inf], [inf, 0, 1], [nan, 0, inf], [-inf, 2, -800]])


@pytest.mark.parametrize(
    "call",
    [
        lambda s, x: s.logsumexp(x, 1),
        lambda s, x: s.logsumexp(x[::4], (0, 1), keepdims=True),
        lambda s, x: s.logsumexp(x[:, :0], 1),
        lambda s, x: s.logsumexp(x[0, 0]),
        lambda s, x: s.logsumexp(x[0] + 1j),
        lambda s, x: s.logsumexp(x[::2], 1, x[0] - 1000, return_sign=True),
        lambda s, x: s.softmax(x, -1),
        lambda s, x: s.softmax(x[::4]),
        lambda s, x: s.log_softmax(x[::4], 0),
        lambda s, x: s.xlogy(x[0] - 1000 + 0j, x[0] * 1j),
    ],
)
def test_sums_of_exponentials_are_scipys(call, device):
    with warnings.catch_warnings(action="ignore"):
        expected = call(scipy.special, SCORES)
    assert_same(call(xp.special, xp.asarray(SCORES, device=device)), expected, device, ulps=8, scale=1)


def test_without_scipy_the_composed_ones_work_and_the_rest_say_what_to_install():
    run_python("""
        import sys, pytest, numpy as np, scipy.special, scipy.linalg
        x = np.array([np.nan, -np.inf, -800, -1, 0, 1e-9, 0.5, 0.500001, 1, 40, np.inf])
        m = np.arange(9.0).reshape(3, 3)
        calls = [(name, [x]) for name in ("expit", "log_expit", "logit", "softplus", "entr")]
        calls += [(name, [x[:, None], x]) for name in ("xlogy", "xlog1py", "rel_entr")]
        expected = [getattr(scipy.special, name)(*args) for name, args in calls]
        exponential = scipy.linalg.expm(m)
        sys.modules["scipy.special"] = sys.modules["scipy.linalg"] = None
        import anyxp as xp
        for (name, args), wanted in zip(calls, expected):
            np.testing.assert_allclose(getattr(xp.special, name)(*args), wanted, 1e-13, err_msg=name)
        np.testing.assert_allclose(xp.linalg.expm(m), exponential, 1e-12)
        with pytest.raises(ImportError, match="anyxp.special"):
            xp.special.erf(x)
    """)


def test_scipy_keeps_an_array_on_its_device(device):
    values = np.array([0.2, 0.3, 0.5])
    x = xp.asarray(values, device=device)
    with xp.testing.count_transfers() as counted:
        results = scipy.special.erf(x), scipy.special.betainc(x, x, x)
    assert (counted.to_host, counted.to_device) == (0, 0)
    expected = scipy.special.erf(values), scipy.special.betainc(*[values] * 3), scipy.stats.entropy(values)
    assert_same((*results, scipy.stats.entropy(x)), expected, device, ulps=256)


@pytest.mark.parametrize("name", ["j0", "k1", "exp2", "sinc", "zeta", "chdtr", "chdtrc"])
def test_scipys_other_functions_keep_their_dtype_and_digits_on_torch(name):
    function = getattr(scipy.special, name)
    for values in (np.arange(2, 9), np.linspace(-1.5, 9, 7)):
        operands = [values] * (2 if name == "zeta" or "chd" in name else 1)
        found = function(*[xp.asarray(x, device="torch") for x in operands])
        assert_same(found, function(*operands), xp.get_device("torch"))


def test_integers_beside_a_tensor_that_autograd_follows_are_not_narrowed():
    t = torch.tensor([2.0], requires_grad=True)
    found = scipy.special.zeta(xp.asarray([3], device="torch"), xp.asarray(t))
    assert found.native.requires_grad
    assert_same(found, scipy.special.zeta([3], [2.0]), ulps=8)


def test_scipy_does_with_a_wrapped_array_what_it_does_with_the_raw_one():
    import jax

    t = torch.tensor([0.0, 2.0], dtype=torch.float64, requires_grad=True)
    (scipy.special.erf(xp.asarray(t)) + scipy.special.sinc(xp.asarray(t))).sum().native.backward()
    assert_same(xp.asarray(t.grad), 2 / np.sqrt(np.pi) * np.exp([0, -4]) + [0, 0.5], ulps=8)
    assert jax.jit(lambda x: scipy.special.betainc(x, x, x))(
        xp.asarray(0.5, device="jax")
    ).item() == pytest.approx(0.5)
    assert_same(scipy.special.erf(xp.asarray([1j])), scipy.special.erf(np.array([1j])))
    assert not hasattr(xp.special, "betainc")
