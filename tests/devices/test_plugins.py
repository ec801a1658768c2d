"""Plug-ins, found through real entry points in a fresh process."""

import subprocess
import sys

import pytest

import anyxp as xp
from support import ROOT, run_python


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Install the manual's example plug-in, and one that raises on import."""
    target = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", target, ROOT / "docs/examples/strict_plugin"], check=True)
    (target / "broken_plugin.py").write_text("raise RuntimeError('no licence server')")
    (target / "broken-1.dist-info").mkdir()
    (target / "broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    (target / "broken-1.dist-info/entry_points.txt").write_text(
        "[anyxp.backends]\nbroken = broken_plugin:Backend\n"
    )
    return str(target)


def test_the_example_plug_in_computes_beside_a_broken_one(site):
    code = """
        import array_api_strict as strict, pytest, anyxp as xp
        broken = next(b for b in xp.backends() if b.name == "broken")
        assert not broken.available and "no licence server" in broken.reason
        with pytest.raises(xp.DeviceUnavailableError, match="no licence server"):
            xp.get_device("broken")
        assert str(xp.get_device(-1)) == "numpy:cpu" and xp.get_device("strict") in xp.available_devices()

        x = xp.reshape(xp.arange(6, device="strict"), (2, 3)) / 2
        x[0] += 1
        assert type(x.native) is type(strict.asarray(0)) and str(x.device) == "strict:cpu"
        assert xp.sum(x @ x.T, axis=0).tolist() == [16.75, 22.0]
        assert x.to_device("torch").to_device("strict")[x > 1.5].tolist() == [2, 2, 2.5]
        assert xp.median(x).item() == 1.75 and xp.asarray(x.native).device is x.device
        native = xp.array_namespace(x.native)
        assert type(native.zeros(2, device=-1)) is type(x.native)
    """
    run_python(code, PYTHONPATH=site)


def test_the_example_plug_in_is_short():
    assert len((ROOT / "docs/examples/strict_plugin/anyxp_strict.py").read_text().splitlines()) < 60


@pytest.mark.parametrize("name", ["cuda", "Mine", "a:b", "numpy"])
def test_a_backend_cannot_take_a_name_that_specs_use(name):
    backend = type("Mine", (xp.Backend,), {"name": name, "library": "numpy"})()
    with pytest.raises(ValueError, match=name):
        xp.register_backend(backend)
