"""The second door, and array-api-compat's helpers."""

import array
import importlib
import inspect
import pickle

import array_api_compat
import numpy as np
import pytest
import torch

import anyxp as xp
import recent_numpy
from anyxp._backends.base import function_at
from anyxp._backends.loading import ops_for
from anyxp._rules.declaring import PRIMITIVES
from anyxp_conformance.check import check

T = torch.tensor


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_native_namespace_has_every_name_of_array_api_compats(library):
    for suffix in ("", ".linalg", ".fft"):
        ours = importlib.import_module(f"anyxp.native.{library}{suffix}")
        theirs = importlib.import_module(f"array_api_compat.{library}{suffix}")
        assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    namespace = getattr(xp.native, library)
    assert pickle.loads(pickle.dumps(namespace.floor_divide)) is namespace.floor_divide


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_native_functions_follow_the_standard(library):
    findings = check(
        getattr(xp.native, library), keep=lambda call: call.name[0] not in "._" and call.step > 0
    )
    assert findings.differences == {} and findings.compared > 8000


def takes(function, keywords):
    """Before 2.4, NumPy's functions in C have no signature to read."""
    try:
        function(1, **dict.fromkeys(keywords))
    except TypeError as error:
        return "keyword" not in str(error)
    return True


def test_functions_taken_straight_from_numpy_have_the_standards_signature():
    """NumPy's backend skips array-api-compat's wrappers, so each keyword of theirs must exist in NumPy."""
    import array_api_compat.numpy as compat

    ops = ops_for("numpy")
    for row in PRIMITIVES.values():
        if row.in_standard and not row.arity:
            ours, theirs = getattr(ops, row.name), function_at(compat, row.path)
            if inspect.isfunction(theirs) and not isinstance(ours, np.ufunc):
                wanted = inspect.signature(theirs).parameters.values()
                keywords = {p.name for p in wanted if p.kind is p.KEYWORD_ONLY}
                if recent_numpy.RELEASE < (2, 4) and inspect.isbuiltin(inspect.unwrap(ours)):
                    assert takes(ours, keywords) and not takes(ours, ["nonsense"]), row.name
                else:
                    assert keywords <= set(inspect.signature(ours).parameters), row.name


def test_array_namespace():
    host, tensor = np.ones(1), torch.ones(1)
    assert (
        xp.array_namespace(host, 1, None, np.float32(1))
        is xp.array_namespace(np.float64(1))
        is xp.native.numpy
    )
    assert xp.array_namespace(torch.nn.Parameter(tensor), tensor, api_version="2024.12") is xp.native.torch
    assert xp.array_namespace(tensor, use_compat=False) is torch
    for arguments in ((), (1.0, None), ([1],), (host, tensor)):
        with pytest.raises(TypeError):
            xp.array_namespace(*arguments)


def test_every_helper_of_array_api_compat_exists_with_its_signature():
    for name in array_api_compat.common._helpers.__all__:
        ours, theirs = (
            inspect.signature(getattr(module, name)).parameters for module in (xp, array_api_compat)
        )
        for own, other in zip(ours.values(), theirs.values(), strict=name != "size"):  # it is NumPy's too
            assert (own.name, own.kind) == (other.name, other.kind)
            assert own.default == other.default or (name, own.default) == ("size", None)


def test_helpers_keep_native_arrays_native():
    tensor, x = torch.ones(2, 3), xp.ones(2, device="torch")
    assert xp.to_device(tensor, "cpu") is xp.to_device(tensor, -1) is tensor
    assert (xp.device(tensor), xp.device(np.ones(1)), xp.device(x), xp.size(tensor)) == (
        tensor.device,
        "cpu",
        x.device,
        6,
    )
    assert xp.is_torch_array(tensor) and not xp.is_torch_array(x) and xp.is_array_api_obj(x)
    assert xp.is_torch_namespace(xp.native.torch) and not xp.is_numpy_namespace(xp)
    assert not xp.is_writeable_array(xp.broadcast_to(xp.ones(1), (2,))) and xp.is_writeable_array(x)
    assert xp.to_device(x, -1).device is xp.get_device("numpy")


def test_the_librarys_own_keywords_and_subclasses_still_work():
    nt, nn = xp.native.torch, xp.native.numpy
    out = torch.empty(2)
    assert nt.add(T([1.0, 2]), 1, out=out) is out and nt.add(out, out, alpha=2).tolist() == [6, 9]
    assert nt.remainder(T([-3.0, 4]), 3, out=out) is out and out.signbit().tolist() == [False, False]
    assert (
        nt.zeros(2, requires_grad=True).requires_grad and nt.asarray([1.0], requires_grad=True).requires_grad
    )
    assert nt.argmax(T([[1, 2]]), dim=1).tolist() == nt.sum(T([[1, 0]]), dim=1).tolist() == [1]
    assert nt.zeros(2, device="meta").is_meta
    host = np.empty(2)
    assert nn.sum(np.ones((2, 2)), 0, out=host) is host and nn.sum([1, 2]) == 3 and nn.add.reduce(host) == 4
    assert nn.mean(np.ma.array([1.0, 9], mask=[0, 1])) == 1 and nn.zeros((2, 2), order="F").flags.f_contiguous
    assert nn.round(np.array([0.26]), 1) == 0.3 and nn.reshape(np.eye(2), (4,), order="F").shape == (4,)


def test_the_policy_applies_to_creation_once_it_is_set():
    nt, nn = xp.native.torch, xp.native.numpy

    def created(m):
        return [
            m.zeros(1),
            m.asarray([0.5]),
            m.full(1, 0.5),
            m.arange(1.0),
            m.linspace(0, 1, 2),
            m.eye(1),
            m.fft.fftfreq(2),
        ]

    assert {x.dtype for x in created(nt)} == {torch.float32}
    with xp.using_dtype("float64"):
        assert {x.dtype for x in created(nt)} == {torch.float64} and nt.asarray(0.1).item() == 0.1
        assert nt.__array_namespace_info__().default_dtypes()["real floating"] is torch.float64
    with xp.using_dtype("float32"):
        assert {x.dtype.name for x in created(nn)} == {"float32"} and nn.asarray([1j]).dtype == "complex64"
        assert [x.dtype.name for x in (nn.asarray(np.ones(1)), nn.arange(2), nn.zeros_like(np.ones(1)))] == [
            "float64",
            "int64",
            "float64",
        ]


def test_device_specs_apply_within_the_library():
    assert (
        type(xp.native.torch.ones(1, device=-1)) is torch.Tensor
        and type(xp.native.numpy.ones(1, device=" CPU")) is np.ndarray
    )
    with pytest.raises(xp.DeviceError, match="belongs to torch"):
        xp.native.numpy.ones(1, device="torch")
    with pytest.raises(xp.DeviceUnavailableError):
        xp.native.torch.ones(1, device=99)


def test_torchs_silent_faults_are_corrected_in_its_native_functions():
    nt = xp.native.torch
    assert nt.add(T([100], dtype=torch.int8), T(1000, dtype=torch.int16)).item() == 1100
    assert nt.less(T([200], dtype=torch.uint8), 300).item() and nt.divide(0, T([1e-40])).item() == 0
    for call in (
        lambda x: nt.add(x, 1000),
        lambda x: nt.full_like(x, 1000),
        lambda x: nt.where(x > 0, x, 1000),
    ):
        with pytest.raises(OverflowError):
            call(T([1], dtype=torch.int8))
    assert (
        nt.asarray(array.array("i", [1, 2])).tolist()
        == nt.from_dlpack(np.array([2, 1])[::-1]).tolist()
        == [1, 2]
    )
    assert not nt.can_cast(torch.int64, torch.int16) and nt.floor_divide(
        T([-(2**63), 1]), T([-1, 0])
    ).tolist() == [-(2**63), 0]
    assert (
        nt.finfo(torch.complex64).dtype is torch.float32
        and type(xp.native.numpy.finfo(np.float32).eps) is float
    )
