import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import anyxp as xp
from support import run_python

SPECS = {
    "numpy:cpu": [
        -1,
        -99,
        "-1",
        np.int32(-7),
        "cpu",
        "CPU:0",
        "numpy",
        "@numpy",
        "@intel64",
        "native",
        "native:0",
    ],
    "torch:cpu": ["torch", " Torch ", "torch:cpu", "TORCH : CPU", torch.device("cpu")],
    "sim:0": ["sim", "sim:0"],
    "sim:2": ["SIM:2"],
}


@pytest.mark.parametrize(("name", "spec"), [(name, spec) for name in SPECS for spec in SPECS[name]])
def test_a_spec_means_the_same_device_everywhere(name, spec):
    device = xp.get_device(spec)
    assert str(device) == name
    assert xp.get_device(device) is xp.get_device(name) is device
    assert xp.zeros(1, device=spec).device is xp.arange(1).to_device(spec).device is device
    with xp.using_device(spec):
        assert xp.arange(2).device is device


def test_a_device_is_an_immutable_value():
    cpu, sim = xp.get_device("torch"), xp.get_device("sim:1")
    assert (cpu.backend, cpu.kind, cpu.index, cpu.legacy_index, cpu.native) == (
        "torch",
        "cpu",
        None,
        -1,
        torch.device("cpu"),
    )
    assert (sim.backend, sim.kind, sim.index, sim.legacy_index) == ("sim", "sim", 1, 1)
    assert pickle.loads(pickle.dumps(sim)) is copy.deepcopy(sim) is sim
    assert len({cpu, sim, xp.get_device("torch:cpu")}) == 2
    with pytest.raises(AttributeError):
        sim.index = 0


@pytest.mark.parametrize("spec", [True, False, np.True_, 0.0, -1.0, np.float32(-1)])
def test_bools_and_floats_are_not_indices(spec):
    for known in (-1, "cpu"):
        xp.get_device(known)  # a cache keyed by value would take -1.0 for -1
    with pytest.raises(TypeError, match="-1 for the CPU"):
        xp.get_device(spec)


@pytest.mark.parametrize(
    ("spec", "nearest"),
    [("cdua:1", "cuda:1"), ("cuda1", "cuda:1"), ("pytorch", "torch"), ("numpi", "numpy"), ("cpu:3", "cpu")],
)
def test_a_misspelt_spec_gets_a_suggestion(spec, nearest):
    with pytest.raises(xp.DeviceError, match=f'Did you mean "{nearest}".*torch:cuda:0') as caught:
        xp.get_device(spec)
    assert type(caught.value) is xp.DeviceError


@pytest.mark.parametrize("spec", [None, "", "cuda:-1", "torch:cpu:cpu", "1.5", [0], np.zeros(2), b"cpu"])
def test_anything_else_is_a_device_error(spec):
    with pytest.raises(xp.DeviceError, match="Use -1"):
        xp.get_device(spec)


@pytest.mark.parametrize(
    "spec", [99, "99", "gpu:99", "cuda:99", "torch:99", "@cupy:99", "sim:3", torch.device("cuda", 99)]
)
def test_a_missing_device_never_falls_back(spec):
    with pytest.raises(xp.DeviceUnavailableError, match="-1 for the CPU"):
        xp.zeros(1, device=spec)


@given(
    st.text()
    | st.from_regex(
        r" ?@?(numpy|torch|sim|cpu|gpu|auto|native)?(:(cpu|cuda|mps))?(:?-?\d{1,2})?", fullmatch=True
    )
)
def test_any_text_gives_a_device_that_round_trips_or_a_device_error(text):
    try:
        device = xp.get_device(text)
    except xp.DeviceError as error:
        assert repr(text) in str(error)
    else:
        assert xp.get_device(str(device)) is xp.get_device(f" {text.upper()} ") is device


@given(st.integers(max_value=-1))
def test_every_negative_integer_is_the_cpu(index):
    assert xp.get_device(index) is xp.get_device("numpy:cpu")


def test_the_preferred_backend_goes_first():
    xp.set_preferred_backend(" Torch")
    assert [str(xp.get_device(spec)) for spec in (-1, "cpu", "numpy", "@numpy")] == ["torch:cpu"] * 2 + [
        "numpy:cpu"
    ] * 2
    assert xp.zeros(1).device is xp.get_device("torch")
    assert xp.backends()[0].name == "torch"
    with pytest.raises(xp.DeviceError, match='Did you mean "numpy"'):
        xp.set_preferred_backend("nunpy")
    assert xp.get_device(-1).backend == "torch"
    xp.set_preferred_backend(None)
    assert xp.get_device(-1).backend == "numpy"


def test_gpu_indices_can_resolve_to_simulated_devices_but_auto_cannot():
    xp.set_preferred_backend("sim")
    assert [str(xp.get_device(spec)) for spec in (0, "gpu:1", "cuda:2", -1)] == [
        "sim:0",
        "sim:1",
        "sim:2",
        "numpy:cpu",
    ]
    assert xp.get_device("auto").kind != "sim"
    assert all(device.kind != "sim" for device in xp.available_devices())


def test_no_cache_grows_with_distinct_specs():
    from anyxp_devices import _registry

    for i in range(1, 2000):
        xp.get_device(" " * i + "cpu")
    assert len(_registry.resolved.devices) <= 256


def test_the_device_of_arrays_is_the_first_that_is_not_numpys():
    host, sim = np.zeros(1), xp.zeros(1, device="sim:1")
    assert (
        str(xp.get_device_from_array())
        == str(xp.get_device_from_array(None, 1.0, np.True_, host))
        == "numpy:cpu"
    )
    assert xp.get_device_from_array(host, [None, (xp.asarray(host), sim)], torch.zeros(1)) is sim.device
    assert str(xp.get_device_from_array(torch.nn.Parameter(torch.zeros(1)), sim.native)) == "torch:cpu"
    with pytest.raises(TypeError, match="str"):
        xp.get_device_from_array("cpu")


def test_imports_are_light():
    run_python("""
        import sys, anyxp_devices
        assert not {"numpy", "torch", "cupy"} & set(sys.modules)
        import anyxp as xp
        xp.sum(xp.arange(3, device=-1))
        assert not {"torch", "cupy", "scipy", "dask", "jax", "array_api_compat.numpy"} & set(sys.modules)
    """)


def test_a_library_that_is_not_installed_is_listed_with_the_remedy():
    run_python("""
        import sys
        sys.modules["torch"] = None
        import anyxp as xp, pytest
        backend = next(b for b in xp.backends() if b.name == "torch")
        assert (backend.available, backend.version) == (False, None) and "pip install torch" in backend.reason
        for use in (xp.get_device, xp.set_preferred_backend):
            with pytest.raises(xp.DeviceUnavailableError, match="pip install torch"):
                use("torch")
        assert xp.sum(xp.asarray([1, 2])).item() == 3
    """)
