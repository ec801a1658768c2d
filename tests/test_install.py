"""The built wheel works outside the checkout, with nothing but its three dependencies."""

import importlib.metadata
import re
import subprocess
import sys
import zipfile

from support import ROOT, run_python


def test_the_readme_runs_from_the_wheel_without_any_extra(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)  # the wheel is built from the sdist
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert len(list(site.glob("anyxp*/py.typed"))) == 3
    for name in ("numpy", "array-api-compat", "threadpoolctl"):
        distribution = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(distribution.locate_file(top))

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
    code = f"import sys; sys.path.append({str(site)!r})\n{example}\n"
    code += "from anyxp_conformance.cli import main; main(['info'])"
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "not installed; pip install torch" in done.stdout


def test_a_call_on_numpy_imports_no_other_library():
    code = """
        import sys, anyxp as xp
        xp.sum(xp.ones(2, device=-1))
        assert not {"torch", "cupy", "jax", "dask", "scipy"} & set(sys.modules)
    """
    run_python(code)
