"""The corrections for Torch's GPUs: their values on a CPU, and on a meta tensor that they are used."""

import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
import torchgen
from torch.utils._python_dispatch import TorchDispatchMode

import anyxp as xp
import anyxp.numpy
from anyxp._backends.loading import ops_for
from anyxp._backends.torch import off_cpu
from anyxp._backends.torch.tensors import RELEASE
from anyxp._core.array import wrap
from anyxp._core.context import Context
from anyxp._core.placement import context_of
from anyxp_devices import release
from support import ROOT, nan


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


class Lacking(TorchDispatchMode):
    """Refuses some kernels, in the words that Torch has for Apple's GPUs."""

    def __init__(
        self, *names, text="The operator 'aten::{}' is not currently implemented for the MPS device."
    ):
        super().__init__()
        self.names, self.text = names, text

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if (name := function.overloadpacket.__name__) in self.names:
            raise (NotImplementedError if "aten" in self.text else RuntimeError)(self.text.format(name))
        return function(*args, **kwargs or {})


def on_mps(function):
    return ops_for("torch").guard(function, xp.Device("torch", "mps"))


def test_what_apples_gpus_lack_is_said_plainly():
    x = xp.eye(2, device="torch")
    with (
        Lacking("_linalg_eigh"),
        pytest.raises(NotImplementedError, match=r"linalg_eigh on an Apple.*torch:cpu"),
    ):
        xp.linalg.eigh(x)
    for text in ("linalg.lu_factor(): MPS doesn't support complex types.", "MPS only supports floats."):
        with (
            Lacking("_linalg_det", text=text),
            pytest.raises(NotImplementedError, match=r"MPS.* on an Apple"),
        ):
            xp.linalg.det(x)
    with (
        Lacking("sin", text="linalg_qr: MPS kernel failed"),
        pytest.raises(RuntimeError, match=r"^linalg_qr"),
    ):
        xp.sin(x)


@pytest.mark.parametrize("text", ["np.linalg.eigh(a)[0]", "np.sin(a)", "a * a", "a.__imul__(a)"])
def test_anyxps_numpy_falls_back_for_it(text):
    values = np.array([[2.0, 1.0], [1.0, 3.0]])
    expected = eval(text, {"np": np, "a": values.copy()})
    with xp.using_device("torch"):
        eval(text, {"np": anyxp.numpy, "a": anyxp.numpy.array(values)})  # the next call takes the quick way
        a = anyxp.numpy.array(values)
        with Lacking("_linalg_eigh", "sin", "mul", "mul_"):
            found = eval(text, {"np": anyxp.numpy, "a": a})
    assert str(found.device) == "torch:cpu" and found.tolist() == expected.tolist()


def test_a_composite_is_not_replaced_by_what_they_lack():
    sinc, x = on_mps(ops_for("torch").substitute("sinc")), torch.zeros(1)
    with Lacking("sinc"):
        assert sinc(x) is NotImplemented
    assert sinc(x).tolist() == [1]


def has_kernel_for_mps(operator):
    table = Path(torchgen.__file__).with_name("packaged") / "ATen/native/native_functions.yaml"
    overloads = re.findall(rf"^- func: {operator}[.(].*\n((?: .*\n)+)", table.read_text("utf-8"), re.M)
    assert overloads, operator
    return bool(re.search(r"^    [\w, ]*\bMPS\b", "".join(overloads), re.M))


def test_the_manual_lists_what_this_torch_lacks_there():
    manual = (ROOT / "docs/backends.md").read_text("utf-8")
    rows = re.findall(r"^\| (2\.\d+) \| (`.*?) \|", manual, re.M)
    is_listed = f" {RELEASE[0]}.{RELEASE[1]}" in re.search("dispatch tables of .*", manual)[0]
    assert len(rows) > 5
    for last, operators in rows:
        for operator in re.findall(r"\w+", operators):
            if is_listed:  # the manual says nothing of another version
                assert has_kernel_for_mps(operator) == (RELEASE[:2] > release(last)), operator


def test_svd_is_refused_just_where_torch_would_go_through_the_host(monkeypatch):
    has_kernel = has_kernel_for_mps("_linalg_svd")
    ops, x = ops_for("torch"), torch.eye(2)
    monkeypatch.delenv("PYTORCH_ENABLE_MPS_FALLBACK", raising=False)
    for name, options in (("pinv", {}), ("svd", {}), ("svdvals", {}), ("matrix_norm", {"ord": "nuc"})):
        with nullcontext() if has_kernel else pytest.raises(NotImplementedError, match=f"{name} on an Apple"):
            on_mps(getattr(ops, name))(x, **options)
    assert on_mps(ops.matrix_norm)(x, ord=1).item() == 1
    assert context_of(xp.get_device("torch")).ops.svdvals(x).tolist() == [1, 1]
    monkeypatch.setenv("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    assert on_mps(ops.svdvals)(x).tolist() == [1, 1]
