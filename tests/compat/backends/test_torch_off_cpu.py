"""The corrections for Torch's GPUs: their values on a CPU, and on a meta tensor that they are used."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._backends.torch import off_cpu
from anyxp._core.array import wrap
from anyxp._core.context import Context, context_of
from support import nan


def test_nans_lose_their_sign_and_all_else_keeps_its_bits_and_gradient():
    x = torch.tensor([-nan, -0.0, nan, -1.0], requires_grad=True)
    result = off_cpu.with_positive_nans(x)
    assert x.signbit().tolist() == [True, True, False, True]
    assert result.signbit().tolist() == [False, True, False, True] and result.isnan().sum() == 2
    assert torch.autograd.grad(result[3], x)[0].tolist() == [0, 0, 0, 1]


def test_division_and_the_mean_are_exact():
    x = torch.arange(100.0)
    assert (
        off_cpu.divide(x * 49, 49.0).tolist()
        == off_cpu.mean(x.expand(49, 100), 0, False).tolist()
        == x.tolist()
    )


@pytest.mark.parametrize("value", [7, -0.0, torch.tensor(7.5, dtype=torch.float64)])
@pytest.mark.parametrize("mask", [[True, False], [[False, True], [True, False]]])
def test_one_value_goes_through_a_mask(mask, value):
    x, expected = torch.ones(2, 2), np.ones((2, 2), "float32")
    off_cpu.fill_masked(x, torch.tensor(mask), value)
    expected[np.array(mask)] = float(value)
    assert x.numpy().tobytes() == expected.tobytes()


class Kernels(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls.append((function.overloadpacket.__name__, args))
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("statement", "used", "unused"),
    [
        ("xp.sort(x)", "isnan", ""),
        ("xp.argsort(x)", "isnan", ""),
        ("xp.median(x)", "isnan", "kthvalue"),
        ("x[x > 0] = 1", "masked_fill_", "index_put_"),
        ("x[x > 0] = x[0]", "where", "index_put_"),
        ("x / 49", "div", ""),
        ("x /= 49", "div_", ""),
        ("xp.astype(x, xp.int32) / 49", "div", ""),
        ("xp.mean(x)", "div", "mean"),
    ],
)
def test_they_are_used_off_the_cpu(statement, used, unused):
    """A meta tensor takes the branches of a GPU's, and fails if a value is read."""
    ctx = Context(xp.get_device("torch"))
    ctx.place, ctx.on_host = torch.device("meta"), False
    with Kernels() as kernels:
        exec(statement, {"xp": xp, "x": wrap(torch.empty(200, device="meta"), ctx)})
    names = [name for name, _ in kernels.calls]
    assert used in names and unused not in names
    assert all(isinstance(args[1], torch.Tensor) for name, args in kernels.calls if name.startswith("div"))


def test_what_apples_gpus_lack_is_said_plainly(monkeypatch):
    ops, x = ops_for("torch"), torch.eye(2)

    def on_mps(name):
        return ops.guard(getattr(ops, name), xp.Device("torch", "mps"))

    monkeypatch.delenv("PYTORCH_ENABLE_MPS_FALLBACK", raising=False)
    for name, operand, options in (
        *[(name, x, {}) for name in ("eig", "eigh", "eigvals", "eigvalsh", "pinv", "svd", "svdvals")],
        ("qr", x * 1j, {}),
        ("matrix_norm", x, {"ord": "nuc"}),
    ):
        with pytest.raises(NotImplementedError, match=rf"{name}\(\) on an Apple GPU.*torch:cpu"):
            on_mps(name)(operand, **options)
    assert on_mps("matrix_norm")(x, ord=1).item() == on_mps("qr")(x)[1][0, 0].abs().item() == 1
    assert context_of(xp.get_device("torch")).ops.svdvals(x).tolist() == [1, 1]
    monkeypatch.setenv("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    assert on_mps("svdvals")(x).tolist() == [1, 1]
