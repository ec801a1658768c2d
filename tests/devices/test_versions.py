"""A library that is too old is unavailable, says what it needs, and breaks nothing else."""

import re
import tomllib

import pytest

import anyxp as xp
from anyxp_devices import release
from support import ROOT, run_python

OPTIONAL = [backend for backend in xp.backends() if backend.name in ("cupy", "dask", "jax", "torch")]


def test_old_libraries_are_listed_and_their_arrays_refused(tmp_path):
    for name, version in {
        "cupy": "12.3.0",
        "dask": "2023.5.0",
        "jax": "0.4.30",
        "torch": "2.5.1+cu121",
    }.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(f"__version__ = {version!r}")
    (tmp_path / "dask/array.py").write_text("class Array: shape = ()")
    code = """
        import pytest, anyxp as xp
        from anyxp_conformance.cli import main
        import dask.array

        with pytest.raises(xp.DeviceUnavailableError, match="2023.5.0 is too old"):
            xp.asarray(dask.array.Array())
        with pytest.raises(xp.DeviceUnavailableError, match="2.6 or later"):
            xp.get_device("torch")
        assert main(["info"]) == 0
        assert [*map(str, xp.available_devices())] == ["numpy:cpu"]
        assert xp.sum(xp.asarray([1, 2], device="auto")).item() == 3
    """
    shown = run_python(code, PYTHONPATH=str(tmp_path)).stdout
    for backend in OPTIONAL:
        assert re.search(rf"{backend.name} .*unavailable: .*too old.* {backend.oldest} or later", shown), (
            shown
        )


@pytest.mark.parametrize("backend", OPTIONAL, ids=lambda backend: backend.name)
def test_the_extra_and_the_manual_have_the_same_bound(backend):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert re.search(r">=([\d.]+)", project["optional-dependencies"][backend.name][0])[1] == backend.oldest
    manual = (ROOT / "docs/backends.md").read_text(encoding="utf-8")
    assert re.search(rf"^\| {backend.name} \| {backend.oldest} ", manual, re.I | re.M)


def test_versions_compare_by_their_numbers():
    assert release("2.10.0a0+git1") > release("2.6.0+cpu") >= release("2.6") and release("0+unknown") == ()
