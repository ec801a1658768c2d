"""`grad` and `jit` take functions written in `anyxp.numpy`, and give its arrays and scalars."""

import functools
import math

import numpy
import pytest

import anyxp as xp
import anyxp.numpy as np

DATA = numpy.arange(6.0).reshape(2, 3) / 7
W = [0.5, -1.0, 2.0]


@pytest.fixture(autouse=True)
def on_the_device(device):
    with xp.using_device(device):
        yield


def assert_is_ours(found, expected, device):
    """An array is on the device, and on NumPy's it is an ndarray. A scalar is NumPy's."""
    if numpy.ndim(expected) == 0:
        assert type(found) is numpy.float64
    elif str(device) == "numpy:cpu":
        assert type(found) is numpy.ndarray
    else:
        assert type(found) is type(np.ones(1)) and found.device is device
    numpy.testing.assert_allclose(found, expected, 1e-6, 1e-8)


def filled(np, w):
    y = np.zeros(3)
    for i in range(3):
        y[i] = w[i] * w[i - 1]
    y[1:] += np.sin(y[:-1])
    return y.sum()


def accumulated(np, w):
    total, rows = 0.0, np.zeros_like(DATA)
    for i, row in enumerate(DATA):
        rows[i] = row * w
        total += np.linalg.norm(rows)
    return total


FUNCTIONS = {
    "an ndarray from outside": lambda np, w: np.mean(np.tanh(DATA @ w) ** 2) + np.dot(DATA, w)[0],
    "a list of scalars": lambda np, w: np.exp(np.array([[w[0], 1.0], [2, w[1] * w[2]]])).trace(),
    "a list for a ufunc": lambda np, w: np.sum(np.hypot([w[0], w[1]], np.sqrt(2.0))),
    "a dtype": lambda np, w: w.astype(float).max() * (w.dtype == float) * isinstance(w[0], float),
    "an FFT": lambda np, w: np.abs(np.fft.rfft(np.r_[w, 1.0])).sum() + np.clip(w, 0, np.float64(1)).std(),
    "new arrays": lambda np, w: (np.linspace(0, w[0], 3) * np.arange(3) + np.full(3, w[1]) @ np.eye(3)).sum(),
    "a choice": lambda np, w: (
        np.where(w > 0, w**2, np.array(DATA[0])).sum() + np.sort(w)[np.array([0])].sum()
    ),
    "writes": filled,
    "a running total": accumulated,
}
each_function = pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)


def slopes(f, w):
    return [(f(numpy, w + h) - f(numpy, w - h)) / 2e-6 for h in 1e-6 * numpy.eye(3)]


@each_function
def test_a_gradient(f, device):
    value, gradient = xp.value_and_grad(lambda w: f(np, w))(np.array(W))
    assert_is_ours(value, f(numpy, numpy.array(W)), device)
    assert_is_ours(gradient, slopes(f, numpy.array(W)), device)


@each_function
def test_a_replay(f, device):
    jitted = xp.jit(lambda w: (f(np, w), 2 * w), strict=True)
    for w in (numpy.array(W), numpy.array(W) + 0.25, numpy.array(W) * 3):
        value, doubled = jitted(np.array(w))
        assert_is_ours(value, f(numpy, w), device)
        assert_is_ours(doubled, 2 * w, device)


def test_jit_of_a_gradient_and_a_gradient_of_jit(device):
    f = functools.partial(filled, np)
    for transformed in (xp.jit(xp.grad(lambda w: f(w)), strict=True), xp.grad(xp.jit(lambda w: f(w)))):
        for w in (numpy.array(W), numpy.array(W) + 1):
            assert_is_ours(transformed(np.array(w)), slopes(filled, w), device)


def test_scalars_go_in_and_come_out(device):
    def f(t):
        return np.sum(np.sin(t * np.arange(3)))

    assert_is_ours(xp.grad(f)(0.5), math.cos(0.5) + 2 * math.cos(1), device)
    assert_is_ours(xp.grad(xp.grad(f))(np.float64(0.5)), -math.sin(0.5) - 4 * math.sin(1), device)


def test_an_ndarray_follows_inside_and_gets_its_gradient_on_the_host():
    gradient = xp.grad(lambda w, data: data.dot(w * np.ones(3)).sum())(numpy.array(W), DATA)
    assert type(gradient) is numpy.ndarray
    numpy.testing.assert_allclose(gradient, DATA.sum(0))


def test_a_strict_array_keeps_its_wrapping(device):
    gradient = xp.grad(lambda w: np.sum(np.square(w)))(xp.asarray(W))
    assert type(gradient) is xp.Array and gradient.tolist() == [1.0, -2.0, 4.0]


def test_the_relatives_of_grad(device):
    w = np.array(W)
    y, back, aux = xp.vjp(lambda w: (np.cumsum(w), {"top": w.max(), "all": w + 1}), w, has_aux=True)
    assert_is_ours(y, numpy.cumsum(W), device)
    assert_is_ours(back(numpy.ones(3))[0], [3, 2, 1], device)
    assert_is_ours(aux["top"], 2.0, device)
    assert_is_ours(aux["all"], numpy.add(W, 1), device)
    assert_is_ours(xp.jacobian(lambda w: DATA @ w)(w), DATA, device)
    assert_is_ours(xp.hessian(lambda w: np.sum(w**3))(w), 6 * numpy.diag(W), device)
    assert_is_ours(xp.grad(lambda p: np.sum(p["w"] * xp.stop_gradient(p["w"])))({"w": w})["w"], W, device)


def test_a_custom_rule(device):
    @xp.custom_vjp
    def softplus(x):
        return np.log1p(np.exp(x))

    softplus.defvjp(lambda x: (softplus(x), x), lambda x, g: (g * numpy.ones(3) / (1 + np.exp(-x)),))
    assert_is_ours(
        xp.grad(lambda w: softplus(w).sum())(np.array(W)), 1 / (1 + numpy.exp(-numpy.array(W))), device
    )


def test_a_loop_on_values(device):
    def halved(x):
        return xp.while_loop(lambda x: np.max(x) > 1, lambda x: x * np.full(3, 0.5), x)

    for f in (halved, *[xp.jit(halved, strict=True)] * 2):
        assert_is_ours(f(np.array([8.0, 4, 2])), [1, 0.5, 0.25], device)


def test_vectorize_and_apply_along_axis_are_differentiated(device):
    def f(w):
        return np.vectorize(lambda v: v**2 if v > 0 else -v)(w).sum() + np.apply_along_axis(np.prod, 0, w)

    assert_is_ours(xp.grad(f)(np.array(W)), [1 - 2, -1 + 1, 4 - 0.5], device)


@pytest.mark.parametrize(
    "cut",
    [
        lambda w: math.sin(w[0]),
        lambda w: w[0].item(),
        lambda w: w.tolist()[0],
        lambda w: numpy.asarray(w).sum(),
        lambda w: np.ma.array(w).sum(),
        lambda w: np.emath.sqrt(w).sum().real,
        lambda w: w.astype(object).sum(),
        lambda w: np.fromiter(w, float).sum(),
        lambda w: numpy.zeros(3).__setitem__(slice(None), w),
        lambda w: np.random.normal(w).sum(),
    ],
)
def test_no_gradient_is_cut_silently(cut):
    with pytest.raises((TypeError, ValueError), match=r"gradient|autograd|sequence"):
        xp.grad(lambda w: cut(w) + w.sum())(np.array(W))


def test_a_traced_scalar_behaves_as_numpys():
    def f(w):
        n = np.argmax(w)
        assert [1] * n == [1, 1] and {2: "top"}[n] == "top" and round(w[0] + 1) == 2 and w[2].is_integer()
        assert np.isscalar(w[0]) and not isinstance(w[0], np.ndarray) and isinstance(w, np.ndarray)
        return w[n]

    assert xp.grad(f)(np.array(W)).tolist() == [0, 0, 1]


def test_a_file_is_read_at_each_call(tmp_path):
    name = str(tmp_path / "table.txt")
    jitted = xp.jit(lambda x: x + np.loadtxt(name))
    np.savetxt(name, [1, 2])
    with pytest.warns(xp.JitWarning, match="loadtxt"):
        jitted(np.zeros(2))
    np.savetxt(name, [3, 4])
    assert jitted(np.zeros(2)).tolist() == [3, 4]


def test_printing_and_deciding_just_read(capsys):
    def f(w):
        print(w, f"{w[0]:.1f}", repr(w[1]))
        return w[int(w[2])] ** 2 if w[0] > 0 else 0.0

    assert xp.grad(f)(np.array(W)).tolist() == [0, 0, 4]
    assert capsys.readouterr().out == "[ 0.5 -1.   2. ] 0.5 np.float64(-1.0)\n"


def test_a_replay_writes_to_arguments_and_sees_arrays_from_outside(device):
    class Model:
        def __init__(self):
            self.w, self.count = np.ones(3), np.zeros(1)

        @xp.jit(strict=True)
        def step(self, x, count):
            x[1:] *= self.w[1:]
            count += 1
            return x

    model, x = Model(), np.ones(3)
    for factor in (2, 3, 5):
        model.w = np.full(3, float(factor))
        model.step(x, model.count)
    model.w[:] = 7
    assert_is_ours(model.step(x, model.count), [1, 210, 210], device)
    assert (x.tolist(), model.count.tolist()) == ([1, 210, 210], [4])


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
def test_a_write_to_an_array_from_outside_is_made_at_each_call():
    total = np.zeros(2)
    add = xp.jit(lambda x: total.__iadd__(x).sum())
    assert [add(np.ones(2)) for _ in range(4)] == [2, 4, 6, 8] and total.tolist() == [4, 4]


def test_a_fall_back_or_a_draw_is_never_replayed():
    generator = np.random.default_rng(0)
    for f in (lambda x: np.emath.sqrt(x), lambda x: x + np.random.rand(), lambda x: x + generator.random(1)):
        jitted = xp.jit(f)
        with pytest.warns(xp.JitWarning):
            first = jitted(np.array([4.0]))
        assert jitted(np.array([4.0 if first != 2 else 9.0])) != first


def test_explain_leaves_its_arguments_alone():
    def halve(x):
        x /= np.full(3, 2.0)

    x = np.array(W)
    assert "operations recorded" in xp.jit(halve).explain(x)
    assert x.tolist() == W
