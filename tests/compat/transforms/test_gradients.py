"""What `grad` and its relatives promise, beyond each rule's formula."""

import pickle
import threading

import dask
import jax
import numpy as np
import pytest
import scipy.optimize
import torch

import anyxp as xp
from support import assert_same, inf, nan


def gradient(function, values, device, **options):
    return xp.grad(lambda x: xp.sum(function(x)), **options)(
        xp.asarray(values, float, device=device)
    ).tolist()


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (abs, [0, -2], [0, -1]),
        (xp.linalg.norm, [0, 0], [0, 0]),
        (lambda x: xp.linalg.norm(x, 3) + xp.linalg.norm(x[None], "nuc") + xp.hypot(*x), [0, 0], [0, 0]),
        (xp.std, [0.1, 0.1, 0.1], [0, 0, 0]),
        (lambda x: xp.maximum(x, 1) + 2 * xp.minimum(x, 1), [0, 1, 2], [2, 1.5, 1]),
        (lambda x: xp.max(x) + 2 * xp.min(x), [1, 3, 3], [2, 0.5, 0.5]),
        (lambda x: xp.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (lambda x: xp.floor(x) + xp.sign(x) + (x > 0) + xp.argsort(x) + x.astype(int), [0.5, 0], [0, 0]),
        (xp.prod, [0, 2, 3], [6, 0, 0]),
        (xp.cumprod, [2, 0, 3], [1, 8, 0]),
        (lambda x: x**0 + x ** xp.zeros_like(x), [0], [0]),
        (xp.linalg.det, [[1, 0], [0, 0]], [[0, 0], [0, 1]]),
        (lambda x: xp.where(x > 0, xp.sqrt(x) + xp.log(x), 0), [-1, 0, 1], [0, 0, 1.5]),
        (lambda x: (1 / x)[x != 0], [0, 2], [0, -0.25]),
        (lambda x: xp.nansum(x * xp.asarray([nan, 2], device=x.device)), [1, 1], [0, 2]),
        (lambda x: (xp.asarray([[nan, inf], [1, 2]], device=x.device) @ x)[1], [1, 1], [1, 2]),
        (
            lambda x: xp.einsum("ij,j", xp.asarray([[nan, inf], [1, 2]], device=x.device), x)[1],
            [1, 1],
            [1, 2],
        ),
        (lambda x: xp.std(x, 1)[1] + xp.linalg.norm(x, axis=1)[1], [[nan, 1], [0, 2]], [[0, 0], [-0.5, 1.5]]),
        (xp.vectorize(lambda t: t * t if t > 0 else -t), [3, -1], [6, -1]),
        (lambda x: xp.stop_gradient(x) * x, [3], [3]),
        (lambda x: x.astype(xp.float32) * x.astype(xp.float16), [3], [6]),
    ],
)
def test_kinks_and_masks(function, values, expected, device):
    assert gradient(function, values, device) == expected
    x = xp.asarray(values, float, device=device)
    assert xp.jacfwd(lambda x: function(x).sum())(x).tolist() == expected


def test_a_nan_that_is_selected_stays(device):
    assert np.isnan(gradient(lambda x: xp.where(x < 0, xp.sqrt(x), 0), [-1], device))


def test_arguments_keep_their_structure_dtype_and_wrapping():
    def f(tree, scale, name):
        return xp.sum(tree["w"] * tree["b"][0]) * scale, {"name": name, "twice": tree["w"] * 2}

    tree = {"w": torch.ones(2), "b": (xp.asarray(3.0, device="torch"), None, xp.ones(1, device="torch"))}
    (value, aux), (of_tree, of_scale) = xp.value_and_grad(f, (0, 1), has_aux=True)(tree, 2.0, name="x")
    assert (value.item(), aux["name"], aux["twice"].tolist(), float(of_scale)) == (12, "x", [2, 2], 6)
    torch.testing.assert_close(of_tree["w"], torch.full((2,), 6.0))
    assert_same(of_tree["b"][::2], (np.array(4.0), np.zeros(1)), "torch")


def test_scipy_minimizes_with_plain_arrays():
    def f(x):
        return xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    assert scipy.optimize.minimize(xp.value_and_grad(f), np.zeros(3), jac=True).x == pytest.approx(
        1, abs=1e-5
    )
    start = np.array([0.3, -1.0, 2.0])
    np.testing.assert_allclose(xp.hessian(f)(start), scipy.optimize.rosen_hess(start), 1e-13)


def network(m, w, x):
    z = m.tanh(x @ w) + m.linalg.cholesky(w.T @ w + m.eye(3, dtype=w.dtype))[0]
    return m.sum(m.abs(m.fft.fft(z)) ** 2) + m.linalg.slogdet(w)[1]


def test_it_agrees_with_torch_and_jax_and_runs_under_them():
    w, x = np.random.default_rng(0).normal(size=(2, 3, 3))
    ours = xp.grad(lambda w: network(xp, w, x))(w)
    t = torch.tensor(w, requires_grad=True)
    np.testing.assert_allclose(ours, torch.autograd.grad(network(torch, t, torch.tensor(x)), t)[0], 1e-11)
    (second,) = torch.autograd.grad(xp.grad(lambda t: xp.sum(t**3))(t).sum(), t)
    np.testing.assert_allclose(second, 6 * w)
    with jax.enable_x64(True), xp.using_device("jax"):
        np.testing.assert_allclose(ours, jax.grad(lambda w: network(jax.numpy, w, x))(w), 1e-11)
        np.testing.assert_allclose(ours, jax.jit(xp.grad(lambda w, x: network(xp, w, x)))(w, x), 1e-11)


def test_a_complex_gradient_descends(device):
    z = xp.asarray([3 + 4j], device=device)
    assert xp.grad(lambda z: xp.sum(abs(z) ** 2))(z).tolist() == [pytest.approx(6 + 8j)]
    assert xp.vjp(lambda z: z * 1j, z)[1]([1])[0].tolist() == [-1j]


def through_views(x, start):
    y = start()
    head, same = y[:2], y[::-1]
    head += x[:2] ** 2
    y[2] = x[2] * y[0]
    y[[0, 0]] = x[:2]
    y.reshape(3, 1).T[0, 1] *= 2
    return same * y


@pytest.mark.parametrize("how", ["zeros", "copy", "product"])
def test_writes_are_differentiated(how, device):
    outside = xp.zeros(3, device=device)
    start = {
        "zeros": lambda: xp.zeros(3, device=device),
        "copy": outside.copy,
        "product": lambda: outside * 2,
    }[how]
    assert gradient(lambda x: through_views(x, start), [1, 2, 3], device) == [24, 6 + 128, 4]
    assert outside.tolist() == [0, 0, 0]


def test_a_copy_of_a_matrix_can_be_written_to(device):
    outside = xp.ones((2, 2), device=device)

    def f(x):
        copies = [
            outside.copy(),
            outside.T.copy("F"),
            outside.flatten(),
            x.flatten(),
            x.T.reshape(-1),
            xp.array(x),
        ]
        for y in copies:
            y[1:] *= x[0, 0]
        return sum(y.sum() for y in copies)

    assert gradient(f, np.ones((2, 2)), device) == [[18, 3], [3, 3]]


@pytest.mark.parametrize("size", [2, 5000])
def test_a_later_write_spoils_no_saved_value(size, device, whole_blocks):
    plain, counter = xp.full(size, 2.0, device=device), xp.zeros(1, device=device)

    def f(x):
        y = x * 1
        y[0] = x[0]
        total = xp.sum(y * y * plain) + xp.sum(y[1:] ** 2)
        y[:], plain[:] = 0, 7
        counter[0] += xp.stop_gradient(total)
        return total

    assert gradient(f, np.ones(size), device)[:2] == [4, 6]
    assert counter.tolist() == [3 * size - 1] and not counter._ctx.is_traced
    x = xp.ones(size, device=device)
    y, back = xp.vjp(lambda x: xp.exp(x * plain - 7) * x, x)
    x[:] = y[:] = plain[:] = 0
    assert back(x + 1)[0][0] == back(x + 1)[0][0] == 8


@pytest.mark.parametrize(
    ("action", "text"),
    [
        (lambda x, out: x.__setitem__(0, 1), "its argument"),
        (lambda x, out: x[1:].__iadd__(1), "its argument"),
        (lambda x, out: out.__setitem__(0, x[0]), "from outside"),
        (lambda x, out: out[::-1].__iadd__(x), "from outside"),
        (lambda x, out: xp.add.at(out, [0], x[0]), "from outside"),
        (lambda x, out: x.native, "stop_gradient"),
        (lambda x, out: xp.to_numpy(x * 2), "stop_gradient"),
        (lambda x, out: np.asarray(x), "stop_gradient|to_numpy"),
        (lambda x, out: pickle.dumps(x), "stop_gradient"),
        (lambda x, out: x.__dlpack__(), "stop_gradient"),
        (lambda x, out: xp.arange(x[0]), "stop_gradient"),
        (lambda x, out: x, r"shape \(2,\)"),
        (lambda x, out: x[0] * 1j, "complex128"),
        (lambda x, out: (x[0], 1), "has_aux"),
    ],
)
def test_mistakes_are_named(action, text, device):
    out = xp.zeros(2, device=device)
    with pytest.raises((TypeError, ValueError, BufferError), match=text):
        xp.grad(action)(xp.ones(2, device=device), out)
    assert out.tolist() == [0, 0]
    with pytest.raises(TypeError, match=r"argument 0.*int64"):
        xp.grad(xp.sum)(xp.arange(2, device=device))


def test_values_can_be_read_and_outlive_the_tape_as_plain_ones(device):
    seen = []

    def f(x):
        while x > 1:
            x = x / 2
        seen.extend([float(xp.stop_gradient(x)), f"{x:.2f} {x}", x])
        return x

    assert float(xp.grad(f)(xp.asarray(3.0, device=device))) == 0.25
    assert seen[:2] == [0.75, "0.75 0.75"] and xp.to_numpy(seen[2] * 2) == 1.5
    assert float(xp.grad(lambda x: x * seen[2])(seen[2])) == 0.75


def test_nested_gradients_keep_their_levels_apart():
    assert float(xp.grad(lambda x: x * xp.grad(lambda y: x + y)(1.0))(1.0)) == 1
    assert float(xp.grad(lambda x: xp.grad(lambda y: x * x * y * y)(x))(2.0)) == 24
    assert float(xp.grad(xp.grad(xp.grad(xp.sin)))(0.0)) == -1
    start = xp.asarray([1.0, 2, 3])
    found = xp.hessian(lambda x: xp.sum(through_views(x, lambda: xp.zeros(3))))(start)
    assert found.tolist() == [[24, 12, 8], [12, 192, 2], [8, 2, 0]]


def test_threads_have_their_own_tapes():
    barrier, found = threading.Barrier(4), {}

    def work(n):
        found[n] = float(xp.grad(lambda x: (barrier.wait(), x**n, barrier.wait())[1])(2.0))

    threads = [threading.Thread(target=work, args=(n,)) for n in range(1, 5)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert found == {1: 1, 2: 4, 3: 12, 4: 32}


def test_a_long_tape_needs_no_recursion():
    def f(x):
        for _ in range(30_000):
            x = x + 1
        return x

    assert float(xp.grad(f)(0.0)) == 1


def test_a_jacobian_has_the_structure_of_the_results_first(device):
    a, b = xp.asarray([2.0, 3], device=device), xp.asarray(5.0, device=device)
    found = xp.jacobian(lambda a, b: {"y": a * b, "z": b**2}, (0, 1))(a, b)
    assert_same((*found["y"], *found["z"]), (5 * np.eye(2), np.array([2.0, 3]), np.zeros(2), 10.0), device)


def test_a_custom_rule_is_used_at_every_level():
    @xp.custom_vjp
    def both(x, scales):
        return xp.asarray(np.sin(xp.to_numpy(x))) * scales["a"], x

    both.defvjp(
        lambda x, scales: (both(x, scales), (x, scales["a"])),
        lambda saved, g: (g[0] * xp.cos(saved[0]) * saved[1] + 100 * g[1], None),
    )
    assert float(xp.grad(lambda x: sum(both(x, scales={"a": 3.0})))(0.0)) == 103
    assert float(xp.grad(xp.grad(lambda x: both(x, {"a": 3.0})[0]))(np.pi / 2)) == -3
    both.defvjp(lambda *args: (both(*args), None), lambda _, g: g[0])
    with pytest.raises(TypeError, match="tuple with a cotangent"):
        xp.grad(lambda x: both(x, {"a": 1.0})[0])(0.0)


def test_on_dask_the_gradient_stays_lazy_and_in_chunks():
    with dask.config.set({"array.chunk-size": "8kB", "anyxp.max-chunk-size": "16kB"}):
        x = xp.linspace(0, 1, 10_000, device="dask")
        with dask.config.set(
            scheduler=None, callbacks={(lambda graph: pytest.fail("computed"), *[None] * 4)}
        ):
            found = xp.grad(lambda x: xp.mean(xp.where(x > 0.5, x * x, 0)) + xp.sum(x[1:] * x[:-1]))(x)
        assert max(found.native.chunks[0]) <= 1000
        assert float(found[-1]) == pytest.approx(2e-4 + 9998 / 9999)
