"""Autograd, `vmap`, `grad` and `torch.compile`, through both doors."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._backends.torch.linalg import matmul_by_sums
from anyxp._backends.torch.tensors import RELEASE
from anyxp._rules.primitives import COMPARISONS
from support import ELEMENTWISE, run_python

DOORS = {"wrapper": (xp, xp.asarray), "native": (xp.native.torch, lambda x: x)}
FLAT = ("signbit", "isfinite", "isinf", "isnan", "nextafter", *COMPARISONS)
SMOOTH = [name for name, row in ELEMENTWISE.items() if "f" in row.kinds and name not in FLAT]
OTHERS = """
    m.clip(x, 0.3, 0.7); m.clip(x, x[0, :], None); m.where(x > 0.5, x, 2.0); m.pow(x, 0.5); m.pow(2.0, x)
    m.divide(2.0, x); m.remainder(x, 0.3); m.sum(x, axis=()); m.prod(x, axis=(0, 1)); m.mean(x, axis=0)
    m.var(x, correction=0.5); m.std(x, axis=1); m.max(x, axis=()); m.min(x)
    m.cumulative_sum(x, axis=0, include_initial=True); m.cumulative_prod(x, axis=1); m.diff(x, prepend=x)
    m.sort(x, descending=True); m.concat([x, x], axis=None); m.stack(m.unstack(x[0, :]))
    m.roll(m.flip(x), 1, axis=(0, 1)); m.repeat(m.tile(x, (2,)), 2); m.tril(m.triu(x))
    m.take(x, m.argmax(x, axis=0), axis=0); m.take_along_axis(x, m.argsort(x))
    m.meshgrid(x[0, :], x[1, :])[0]; m.squeeze(m.expand_dims(m.moveaxis(x, 0, 1), axis=0), axis=0)
    m.broadcast_to(m.reshape(x, (9,), copy=True), (2, 9)); m.asarray(x, copy=True)
    m.astype(x, m.complex128); m.matmul(x, x); m.vecdot(x, x); m.tensordot(x, x, axes=1)
    m.linalg.cholesky(m.matmul(x, x.mT)); m.linalg.cross(x, x.mT); m.linalg.det(x)
    m.linalg.eigh(m.matmul(x, x.mT))[0]; m.linalg.eigvals(x); m.linalg.eig(x)[0]; m.linalg.inv(x)
    m.linalg.matrix_norm(x); m.linalg.matrix_power(x, 2); m.linalg.outer(x[0, :], x[1, :]); m.linalg.pinv(x)
    m.linalg.qr(x)[1]; m.linalg.slogdet(x)[1]; m.linalg.solve(x, x.mT); m.linalg.svd(x)[1]
    m.linalg.svdvals(x); m.linalg.trace(x); m.linalg.vector_norm(x, ord=3); m.fft.fft(x); m.fft.ihfft(x)
    m.fft.irfftn(m.fft.rfftn(x)); m.fft.fftshift(x)
"""
WRAPPER_ONLY = """
    x[::-1, 1]; x[0, 0]; x[..., m.argmax(x, axis=0)]; x[m.argmax(x)// 3]; m.median(x)
    m.quantile(x, [0.1, 0.6], axis=0); m.einsum("ij,kj", x, x); m.asarray([x[0], x[1]])
    m.full((2,), x[0, 0]); written(x); x.mean() * x.max(0); -abs(x) ** 2 // 0.03 % 7; 2 / x - (1 + x) ** x
    x * ((x > 0.5) | (x <= 0.2) & (x != x.T)); x.reshape(-1).astype(m.complex128)
"""


def written(x):
    y = x * 2
    y[::-1, 0] = x[1]
    y[1:] *= x[:-1]
    y[:, 1] += 1
    return y


def expressions(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


CASES = [(door, text) for door in DOORS for text in expressions(OTHERS)]
CASES += [("wrapper", text) for text in expressions(WRAPPER_ONLY)]
CASES += [
    (door, f"m.{name}(x{', x.mT + 0.05' * (ELEMENTWISE[name].arity - 1)})")
    for door in DOORS
    for name in SMOOTH
]


def as_function(door, text):
    namespace, enter = DOORS[door]
    body = eval(f"lambda m, x: {text.replace('acosh(x', 'acosh(x + 1')}")
    return lambda tensor: xp.to_native(body(namespace, enter(tensor)))


def point(*stack):
    return torch.from_numpy(np.random.default_rng(1).uniform(0.1, 0.9, (*stack, 3, 3)))


@pytest.mark.parametrize(("door", "text"), [case for case in CASES if "imag" not in case[1]])
def test_gradients_are_right(door, text):
    assert torch.autograd.gradcheck(as_function(door, text), point().requires_grad_())


@pytest.mark.parametrize("name", [name for name in SMOOTH if "c" in ELEMENTWISE[name].kinds])
def test_complex_gradients_are_right(name):
    z = torch.complex(point() - 0.4, point().mT - 0.6).requires_grad_()
    assert torch.autograd.gradcheck(
        as_function("wrapper", f"m.{name}(x{', x.mT + 0.05' * (ELEMENTWISE[name].arity - 1)})"), z
    )


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (xp.sinh, 0.0, 1),
        (xp.cosh, 0.0, 0),
        (lambda x: x % 3, 3.0, 1),
        (xp.sign, 2.0, 0),
        (lambda x: x**2, 0.0, 0),
        (lambda x: x // 2, 1.0, 0),
    ],
)
def test_corrections_keep_the_gradient_at_their_special_points(function, at, expected):
    assert torch.func.grad(lambda t: function(xp.asarray(t)).native)(torch.tensor(at)).item() == expected


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize(("door", "text"), CASES)
def test_vmap_agrees_with_a_loop(door, text):
    function, batch = as_function(door, text), point(2)
    torch.testing.assert_close(torch.vmap(function)(batch), torch.stack([function(one) for one in batch]))


WHOLE = RELEASE >= (2, 10)
"""Whether one graph can hold anyxp. An older compiler must give the same results with graph breaks."""


class Box:
    def __init__(self, value):
        self.value = value

    def __gt__(self, other):
        return self.value > other


KEY = Box(0)
TABLE = {KEY: 1}


@pytest.mark.parametrize("function", [lambda t: Box(t) > 0, lambda t: t + TABLE[KEY]])
def test_an_old_compiler_breaks_the_graph_without_anyxp_too(function):
    compiled = torch.compile(function, fullgraph=True, backend="eager")
    with nullcontext() if WHOLE else pytest.raises(torch._dynamo.exc.Unsupported):
        compiled(point())


@pytest.mark.parametrize(("door", "text"), CASES)
def test_compiling_needs_no_graph_break(door, text):
    function = as_function(door, text)
    torch.compiler.reset()
    torch.testing.assert_close(
        torch.compile(function, fullgraph=WHOLE, backend="eager")(point()), function(point())
    )


def test_transforms_take_and_return_arrays():
    x = xp.asarray(point())
    assert (
        type(doubled := torch.vmap(lambda row: row * 2)(x)) is xp.Array
        and doubled.tolist() == (x * 2).tolist()
    )
    assert torch.func.grad(lambda y: xp.sum(y * xp.stop_gradient(y)).native)(x).tolist() == x.tolist()
    assert torch.compile(lambda y: y + y, fullgraph=WHOLE, backend="eager")(x).tolist() == doubled.tolist()


@pytest.mark.parametrize("text", ["m.sum((x + 1) @ x.mT)", "x * ~(x > 0.5)"])
def test_two_operators_compile_with_a_graph_break(text):
    """Torch's compiler has no rule for `@` or `~` on any Python object. A whole graph needs the functions."""
    function = as_function("wrapper", text)
    torch.testing.assert_close(torch.compile(function, backend="eager")(point()), function(point()))


def test_compiled_code_follows_setters_and_blocks():
    @xp.device_agnostic
    def shifted(i):
        with xp.using_dtype(xp.float16):
            half = xp.ones(2)
        return i / 2 + xp.zeros(2), half

    whole, lenient = (torch.compile(shifted, fullgraph=full, backend="aot_eager") for full in (WHOLE, False))
    i = torch.arange(2)
    assert [y.dtype for y in whole(i)] == [torch.float64, torch.float16]
    xp.set_default_dtype("float32")
    assert [y.dtype for y in whole(i)] == [torch.float32, torch.float16]
    for name in ("bfloat16", "float64"):
        with xp.using_dtype(name):
            assert lenient(i)[0].dtype is getattr(torch, name)


@pytest.mark.parametrize(
    "body", ["xp.sum(xp.asarray(t) + xp.ones(2, device='torch')).native", "xp.array_namespace(t).sum(t + 1)"]
)
def test_the_first_use_of_anyxp_may_be_inside_compiled_code(body):
    run_python(f"""
        import torch, anyxp as xp
        assert torch.compile(lambda t: {body}, fullgraph={WHOLE}, backend="eager")(torch.ones(2)).item() == 4
    """)


@pytest.mark.parametrize(
    "shapes", [((3, 5), (5, 2)), ((5,), (2, 5, 3)), ((2, 1, 3, 5), (5,)), ((5,), (5,)), ((2, 0), (0, 3))]
)
def test_the_integer_matmul_of_gpus_is_exact(shapes, monkeypatch):
    monkeypatch.setattr("anyxp._backends.torch.linalg._STEP_ELEMENTS", 12)
    a, b = (np.random.default_rng(0).integers(-(2**40), 2**40, shape) for shape in shapes)
    assert matmul_by_sums(torch.from_numpy(a), torch.from_numpy(b)).tolist() == (a @ b).tolist()


def test_no_correction_reads_values_off_the_cpu():
    """A meta tensor has no values, so whatever would wait for a GPU fails on it."""
    ops, checked = ops_for("torch"), 0
    for dtype, native in ops.dtypes().items():
        x = torch.empty(3, 3, dtype=native, device="meta")
        for name, kernels in ops.corrections.items():
            if dtype in kernels:
                assert kernels[dtype](*[x] * ELEMENTWISE[name].arity).is_meta
                checked += 1
        for result in (
            ops.matmul(x, x),
            ops.sum(x),
            ops.max(x),
            ops.sort(x),
            ops.searchsorted(x[0], x),
            ops.einsum("ij,jk->ik", x, x),
        ):
            assert result.is_meta
    assert checked > 100


WEIGHTS = xp.Constant([1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[[2, 0], 1:],
        lambda x: x + [1, 2, 3],  # noqa: RUF005
        lambda x: xp.asarray([[1.5], [2], [3]], device="torch") * x,
        lambda x: xp.take(x, [1, 0], axis=1),
        lambda x: WEIGHTS.like(x) * x,
        lambda x: xp.ascontiguous(x, "F"),
        lambda x: xp.reshape(xp.flip(x, axis=0), (-1,)) + xp.broadcast_to(x[0], (3, 3)).reshape(-1),
        lambda x: (x * 1)[::-1][1:].__iadd__(1),
        lambda x: xp.sum(x).__iadd__(x),
        lambda x: (x * 1j) ** x,
    ],
)
def test_lists_constants_and_views_compile_as_one_graph(function):
    def unwrapped(t):
        return function(xp.asarray(t)).native

    torch.compiler.reset()
    torch.testing.assert_close(
        torch.compile(unwrapped, fullgraph=WHOLE, backend="eager")(point()), unwrapped(point())
    )


@pytest.mark.filterwarnings(
    "ignore:.*get_attr Node", "ignore:Node .* does not reference"
)  # Torch 2.6, for any constant tensor
def test_a_constant_keeps_nothing_of_a_trace():
    weights = xp.Constant([1.0, 2.0])

    class Model(torch.nn.Module):
        def forward(self, x):
            return (weights.like(x) * x).native

    exported = torch.export.export(Model(), (torch.ones(2),), strict=False)
    assert exported.module()(torch.ones(2)).tolist() == [1, 2]
    result = Model()(torch.ones(2))
    assert type(result) is torch.Tensor and result.tolist() == [1, 2]


def test_a_reversed_view_follows_its_base_within_compiled_code_and_after_it():
    @torch.compile(fullgraph=WHOLE, backend="eager")
    def f(t):
        x = xp.asarray(t) * 1
        backwards = x[::-1]
        x[0] = 9
        return x, backwards, (backwards * (x.dtype == float)).native

    x, backwards, inside = f(torch.arange(3.0, dtype=torch.float64))
    x[1] = 8
    assert (inside.tolist(), (backwards + 0).tolist()) == ([2, 1, 9], [2, 8, 9])


def test_an_overwritten_value_has_no_gradient():
    values, x = torch.ones(3, dtype=torch.float64, requires_grad=True), xp.zeros(2, device="torch")
    x[[0, 1, 0]] = values
    x.sum().native.backward()
    assert values.grad.tolist() == [0, 1, 1]
