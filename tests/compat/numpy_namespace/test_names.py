"""`anyxp.numpy` has all of NumPy's names, and on NumPy's CPU it is NumPy."""

import copy
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import anyxp as xp
import anyxp.numpy as np
from support import ROOT, run_python

SUBMODULES = """char dtypes exceptions fft lib lib.format lib.recfunctions lib.scimath lib.stride_tricks
linalg ma ma.extras polynomial polynomial.legendre random rec strings testing typing""".split()


@pytest.mark.filterwarnings("ignore:The .* is deprecated:DeprecationWarning")  # from NumPy's own `import *`
@pytest.mark.parametrize("path", ["", *[f".{name}" for name in SUBMODULES]])
def test_every_public_name_is_there(path):
    own, ours = importlib.import_module(f"numpy{path}"), importlib.import_module(f"anyxp.numpy{path}")
    starred = [{}, {}]
    for module, names in zip((own, ours), starred, strict=True):
        exec(f"from {module.__name__} import *", names)
        names.pop("__warningregistry__", None)
    assert starred[0].keys() == starred[1].keys()
    for name in starred[0].keys() - {"__builtins__"}:
        thing = getattr(own, name)
        if inspect.ismodule(thing):
            assert dir(getattr(ours, name)) == dir(thing)
        elif name not in ("r_", "c_", "mgrid", "ogrid", "nditer"):
            found = getattr(ours, name)
            assert found is thing or (
                issubclass(found, thing) if isinstance(thing, type) else found == thing
            ), name


def test_an_array_has_every_public_member_of_ndarray():
    x = np.ones(2, device="torch")[None]
    names = [name for name in dir(numpy.ndarray) if name[0] != "_" and hasattr(numpy.ones((1, 2)), name)]
    assert len(names) > 60 and [name for name in names if not hasattr(x, name)] == []


def test_a_function_looks_like_numpys():
    assert inspect.signature(np.linalg.norm) == inspect.signature(numpy.linalg.norm)
    assert np.sum.__doc__ == numpy.sum.__doc__ and copy.deepcopy(np.sum) is np.sum
    assert {np.sum: 1}[numpy.sum] and np.__version__ == numpy.__version__


def test_what_numpy_lacks_is_missing_with_numpys_advice():
    with pytest.raises(AttributeError, match=r"np\.inf"):
        np.Inf  # noqa: B018
    with pytest.raises(ModuleNotFoundError):
        import anyxp.numpy.nothing  # noqa: F401


def test_a_star_import_of_anyxp_does_not_hide_numpy():
    assert xp.numpy is np and "numpy" not in xp.__all__


@pytest.mark.parametrize(
    "change",
    [
        "xp.set_default_device('sim:0'); assert str(zeros(1).device) == 'sim:0'",
        "with xp.using_device('sim:0'): assert str(zeros(1).device) == 'sim:0'",
        "xp.set_default_device(None); xp.set_preferred_backend('torch'); "
        "assert str(zeros(1).device) == 'torch:cpu'",
        "with xp.using_dtype('float32'): assert zeros(1).dtype == 'float32'",
        "assert str(sin(zeros(1, device='sim:0')).device) == 'sim:0'",
        "assert str(sin(xp.ones(1, device='sim:0')).device) == 'sim:0'",
        "assert xp.grad(lambda x: sin(zeros(1) + x)[0])(0.0) == 1",
    ],
)
def test_functions_are_numpys_own_until_something_else_is_asked_for(change):
    run_python(f"""
        import numpy, anyxp as xp
        from anyxp.numpy import sin, zeros
        xp.set_default_device("cpu")
        assert sin.func is numpy.sin and type(sin(zeros(1))) is numpy.ndarray
        {change}
    """)


def test_the_environment_chooses_the_device():
    run_python("import anyxp.numpy as np; assert str(np.ones(1).device) == 'sim:1'", ANYXP_DEVICE=" Sim:1")


def test_mypy_sees_numpys_signatures(tmp_path):
    (tmp_path / "program.py").write_text(
        "import anyxp.numpy as np\n"
        "from anyxp.numpy.linalg import det\n"
        "from anyxp.numpy.typing import NDArray\n"
        "x: NDArray[np.float64] = np.zeros(3)\n"
        "det(np.random.default_rng(0).random((2, 2))), np.lib.stride_tricks.sliding_window_view(x, 2)\n"
        "np.roll(x, 1, axes=0)\n"
    )
    (tmp_path / "anyxp").mkdir()  # the namespace alone, which is checked in a tenth of the time
    (tmp_path / "anyxp/__init__.py").touch()
    (tmp_path / "anyxp/numpy").symlink_to(ROOT / "compat/anyxp/numpy")
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", "cache", "program.py"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    wrong = {line.split(":")[1] for line in lines if ": error:" in line}
    # Stubs that give `__all__` no value, as NumPy 2.1's do, hide their names from every `import *`.
    hides_names = "\n__all__: list[str]\n" in Path(numpy.__file__).with_suffix(".pyi").read_text("utf-8")
    assert wrong == ({"2", "4", "5", "6"} if hides_names else {"6"}), lines
