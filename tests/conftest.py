import gc
import importlib.util
import math
import os
import sys
from contextlib import nullcontext

import pytest

from anyxp._transforms.jit import passes

for variable in [name for name in os.environ if name.startswith("ANYXP_")]:
    del os.environ[variable]

os.environ["SCIPY_ARRAY_API"] = "1"  # read when SciPy is imported

import anyxp as xp  # noqa: E402

if importlib.util.find_spec("hypothesis"):  # `anyxp gpu-report` needs only pytest
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "quick",
        max_examples=150,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("quick")


ON_CUPY = "on_cupy"
"""The folder of the tests that need the environment of `make test-cupy`."""
collect_ignore = [] if "cupy_on_cpu" in sys.modules else [f"compat/backends/{ON_CUPY}"]


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the per-device tests on every real GPU instead")
    parser.addoption("--eager", action="store_true", help="leave those on Dask and JAX to `make test-lazy`")
    parser.addoption("--device", action="append", metavar="SPEC", help="run them on this device instead")


def _devices(config):
    if not config.getoption("--gpu"):
        lazy = [] if config.getoption("--eager") else ["dask:cpu", "jax:cpu"]
        return config.getoption("--device") or ["numpy:cpu", "torch:cpu", "sim:0", *lazy]
    gpus = [str(device) for device in xp.available_devices() if device.kind != "cpu"]
    if not gpus:
        reasons = "; ".join(
            f"{b.name}: {b.find(k)[1]}" for b in xp.backends() for k in b.kinds if k in ("cuda", "mps")
        )
        raise pytest.UsageError(f"--gpu found no GPU ({reasons}).")
    return gpus


def pytest_configure(config):
    # On Python 3.14, Hypothesis looks for the owner of its generator, and `gc.freeze` has hidden that.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed")
    _devices(config)


def pytest_collection_finish():
    """The libraries' millions of objects would make each pass of the collector slow."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", _devices(metafunc.config), indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--gpu") or config.getoption("--device"):
        items[:] = [item for item in items if "device" in item.fixturenames or ON_CUPY in item.path.parts]


@pytest.fixture
def device(request):
    """Each device in turn. JAX is in its 64-bit mode, and Dask has blocks of a few elements."""
    found = xp.get_device(request.param)
    if found.backend == "jax":
        import jax

        setting = jax.enable_x64(True)
    elif found.backend == "dask":
        import dask

        setting = dask.config.set({"scheduler": "sync", "array.chunk-size": "48B"})
    else:
        setting = nullcontext()
    with setting:
        yield found


@pytest.fixture
def whole_blocks(device):
    """For long arrays, which would have thousands of Dask's blocks."""
    if device.backend != "dask":
        yield
        return
    import dask

    with dask.config.set({"array.chunk-size": "1MB"}):
        yield


@pytest.fixture(autouse=True)
def _default_settings():
    yield
    xp.set_preferred_backend(None)
    xp.set_default_device(None)
    xp.set_default_dtype(None)


@pytest.fixture(autouse=True, scope="session")
def _machine_code_at_once(tmp_path_factory):
    """So that no test depends on the time that others have taken. `sim:0` has the engine without Numba."""
    from anyxp._backends.numpy.machine.compiler import Compiler

    os.environ["ANYXP_CACHE_DIR"], Compiler.credit = str(tmp_path_factory.mktemp("cache")), math.inf


@pytest.fixture(autouse=True, scope="session")
def _shortcuts_at_once():
    """A function's second call is then looked up by its key, and the later ones take the shortcut."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("anyxp._transforms.jit.function._MOST_CALLS", 1)
        yield


@pytest.fixture
def without_numba(monkeypatch):
    from anyxp._backends.numpy.machine.compiler import Compiler

    monkeypatch.setattr(Compiler, "walk", None)
    monkeypatch.setattr(Compiler, "problem", "Numba is not installed")


@pytest.fixture(params=["machine code", "blocks"])
def numpy_engine(request):
    """Each of the two in turn."""
    if request.param == "blocks":
        request.getfixturevalue("without_numba")
    return request.param


@pytest.fixture
def small_blocks(monkeypatch):
    """Have `jit` fuse tiny arrays on NumPy, in many blocks, and on all the threads that it may use."""
    from anyxp._backends.numpy import blocks, contractions, engine
    from anyxp._backends.numpy.machine import engine as machine
    from anyxp._backends.numpy.machine import runs

    monkeypatch.setattr(engine.BlockEngine, "least_size", 4)
    monkeypatch.setattr(machine.MachineEngine, "least_size", 4)
    monkeypatch.setattr(machine.Lowering, "large", 300)
    monkeypatch.setattr(engine.BlockEngine, "least_product", 4)
    monkeypatch.setattr(contractions, "_SHORTEST", 2)
    for module in (blocks, runs):
        monkeypatch.setattr(module, "BLOCK_BYTES", 64)
        monkeypatch.setattr(module, "WORK_FOR_THREADS", 0)


@pytest.fixture(autouse=True, scope="session")
def _records_are_checked_around_every_pass():
    def checked(one):
        def run(record, engines):
            (result := one(record, engines)).check()
            return result

        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "PIPELINE", tuple(map(checked, (lambda record, _: record, *passes.PIPELINE))))
        yield
