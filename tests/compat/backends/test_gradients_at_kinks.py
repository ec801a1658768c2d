"""Corrections keep the library's own gradient at zeros, ties and whole numbers, where they act."""

import itertools
import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._rules.primitives import COMPARISONS
from support import ELEMENTWISE

REAL = [0.0, 1.0, -1.0, 2.0, -3.0, 4.0, 0.5]
COMPLEX = [0j, 1 + 0j, 2 + 0j, 1j, -2 + 1j, 0.5 + 0j]
TORCHS = {"floor_divide": lambda a, b: torch.div(a, b, rounding_mode="floor"), "conj": torch.conj_physical}


def gradients(library, function, *points):
    """Return the gradient of the sum of a function's real parts, and of twice its imaginary ones."""

    def loss(*arrays):
        result = xp.to_native(function(*arrays))
        return (result.real + 2 * result.imag if "complex" in str(result.dtype) else result).sum()

    numbers = tuple(range(len(points)))
    if library == "jax":
        with jax.enable_x64(True):
            return [np.asarray(g) for g in jax.jit(jax.grad(loss, numbers))(*points)]
    return [g.resolve_conj().numpy() for g in torch.func.grad(loss, numbers)(*map(torch.tensor, points))]


def corrected():
    for library, (dtype, values) in itertools.product(
        ("torch", "jax"), ((xp.float64, REAL), (xp.complex128, COMPLEX))
    ):
        for name, kernels in ops_for(library).corrections.items():
            if dtype in kernels and name not in (*COMPARISONS, "imag"):
                has_own = dtype is xp.float64 or name not in ("maximum", "minimum", "round", "sign")
                if has_own:
                    yield pytest.param(library, name, values, id=f"{library}-{name}-{dtype}")


@pytest.mark.parametrize(("library", "name", "values"), list(corrected()))
def test_a_corrected_function_has_the_librarys_gradient_wherever_that_is_finite(library, name, values):
    points = np.array(list(itertools.product(values, repeat=ELEMENTWISE[name].arity))).T.copy()
    own = getattr(jnp, name) if library == "jax" else TORCHS.get(name) or getattr(torch, name)
    for found, expected in zip(
        *[gradients(library, f, *points) for f in (getattr(xp, name), own)], strict=True
    ):
        # At a complex base of zero, only some exponents have a derivative. They have a test below.
        kept = np.isfinite(expected) & ((points[0] != 0) | (name != "pow"))
        kept &= (points[0] != 2) | (name != "acos")  # on the cut, Torch takes the slope of the other side
        assert kept.sum() > 1
        np.testing.assert_allclose(found[kept], expected[kept], atol=1e-12, err_msg=str(points[:, kept]))


ZEROS, LONG = np.zeros(3), np.zeros(300)


@pytest.mark.parametrize("library", ["torch", "jax"])
@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (lambda x: x % 2, [0.0, 1.0, 4.0, -2.0], 1),
        (lambda x: 6 % x, [2.0, -3.0], [-3, 2]),
        (lambda x: x**0 + x**1 + x**2 + x**4, ZEROS, 1),
        (lambda x: x ** xp.arange(3, device=x.device), ZEROS, [0, 1, 0]),
        (lambda x: xp.linalg.vector_norm(x, ord=0.5), [1.0, *LONG], [1, *LONG]),
        (lambda x: x**0.5, [4.0], 0.25),
        (lambda x: 0.0**x + 2**x, [1.0], 2 * np.log(2)),
        (lambda x: xp.real((2 + 0j) ** x), ZEROS, np.log(2)),
        (lambda x: xp.real((x + 0j) ** xp.asarray([0, 1, 2], device=x.device)), ZEROS, [0, 1, 0]),
        (lambda x: xp.where(x != 0, (x + 1) // x, 0.0) + x, [0.0, 2.0], 1),
        (lambda x: xp.real(xp.sign(x + 1j)), ZEROS, 1),
        (lambda x: xp.imag(xp.acos(x + 1e-300j)), [2.0], -(3**-0.5)),
        (xp.linalg.vector_norm, ZEROS, 0),
        (xp.linalg.vector_norm, LONG, 0),
        (lambda x: xp.linalg.vector_norm(x * 1j, ord=3), LONG, 0),
        (lambda x: xp.linalg.vector_norm(x, ord=1), [0.0, -2.0], [0, -1]),
        (lambda x: xp.linalg.vector_norm(x, ord=np.inf), ZEROS, 0),
        (lambda x: xp.linalg.matrix_norm(x[None]), LONG, 0),
        (lambda x: xp.linalg.det(xp.stack([x, x * 0 + 1])), [2.0, 2.0], [1, -1]),
        (xp.std, [2.0, 2.0], 0),
        (lambda x: xp.std(x, correction=0.5), [2.0, 2.0], 0),
        (xp.median, [1.0, 3.0, 2.0, 9.0], [0, 0.5, 0.5, 0]),
        (lambda x: xp.quantile(x, [0, 0.25]), [1.0, 3.0], [1.75, 0.25]),
        (lambda x: xp.flip(x * 1).__imul__(x), [1.0, 3.0], [6, 2]),
    ],
)
def test_gradients_at_special_points(library, function, at, expected):
    (found,) = gradients(library, lambda x: function(xp.asarray(x)), np.array(at))
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"])
@pytest.mark.parametrize("other", ["array", "narrower", "itself", "scalar", "complex"])
def test_backward_after_an_in_place_operator(name, other):
    def backward(apply):
        a = torch.tensor([[1.5, 2], [3, 4]], dtype=torch.float64, requires_grad=True)
        b = torch.tensor([[0.75, 2], [1, 3]], requires_grad=True)
        y = xp.asarray(a * (1 + 1j if other == "complex" and name not in ("floordiv", "mod") else 1))
        operand = {"itself": y, "narrower": b, "scalar": b.detach() if name == "matmul" else 0.5}
        xp.real(xp.sum(apply(y, operand.get(other, b.double())) + b)).native.backward()
        return a.grad, b.grad

    torch.testing.assert_close(backward(getattr(operator, f"i{name}")), backward(getattr(operator, name)))


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")
def test_a_forward_mode_tangent_is_neither_cut_nor_spoilt():
    with forward_ad.dual_level():
        x = xp.asarray(forward_ad.make_dual(torch.tensor([2.0, 3.0]), torch.ones(2)))
        for leave in (lambda: x.to_device("numpy"), lambda: np.asarray(x), lambda: xp.Constant(x)):
            with pytest.raises(xp.DeviceError, match="stop_gradient"):
                leave()
        assert xp.stop_gradient(x).to_device("numpy").tolist() == [2, 3]
        assert forward_ad.unpack_dual((x % 2).native).tangent.tolist() == [1, 1]
