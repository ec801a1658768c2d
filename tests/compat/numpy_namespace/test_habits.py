"""What programs do with arrays, among other packages, gives NumPy's answer on every device.

Each line in `habits` is an expression. A comment after it names the error that it raises.
"""

import builtins
import importlib
import warnings
from pathlib import Path

import numpy
import pytest

import anyxp as xp
import anyxp.numpy
from support import SLOW, few

MODULES = """array bisect collections.abc copy ctypes datetime decimal fractions hashlib io json math numbers
pickle random statistics struct numpy PIL.Image matplotlib.collections matplotlib.figure scipy.cluster
scipy.sparse.csgraph scipy.sparse.linalg scipy.spatial.transform sklearn"""


@pytest.fixture(scope="module")
def packages():
    names = {name.partition(".")[0]: __import__(name) for name in MODULES.split()}
    figure = names["matplotlib"].figure.Figure

    def drawn(artist):
        artist.figure.draw_without_rendering()
        return artist

    def axes(projection=None):
        return figure((2, 2), 20).add_subplot(projection=projection)

    aliases = {"pd": importlib.import_module("pandas"), "xr": importlib.import_module("xarray")}
    return names | aliases | {"axes": axes, "drawn": drawn}


def outcome(line, np, packages):
    x = np.array([1.0, 2.0, 4.0, 9.0])
    names = {"x": x, "m": np.arange(12.0).reshape(3, 4), "k": np.array([2, 0, 3, 1]), "mask": x > 1.5}
    names |= {"a": np.diag(x) + 0.5, "s": x.mean(), "n": np.arange(4).max(), "np": np}
    return eval(line, packages | names)


def assert_same(found, expected):
    if type(expected) in (tuple, list):
        assert type(found) is type(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
        return
    assert isinstance(found, type(expected))
    if type(expected).__module__.startswith(("pandas", "xarray")):
        assert repr(found) == repr(expected)
    if hasattr(expected, "__array__") or type(expected) is float:
        found, expected = numpy.asarray(found), numpy.asarray(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "fc":
            numpy.testing.assert_allclose(found, expected, 1e-3 if expected.itemsize < 8 else 1e-6, 1e-9)
        else:
            numpy.testing.assert_array_equal(found, expected)
    else:
        assert found == expected


def check(line, device, packages, may_raise):
    name = line.partition("  # ")[2]
    if name:
        error = getattr(builtins, name, numpy.linalg.LinAlgError)
        for np in (numpy, anyxp.numpy):
            with xp.using_device(device), pytest.raises(error):
                repr(outcome(line, np, packages))
        return
    expected = outcome(line, numpy, packages)
    with xp.using_device(device):
        try:
            found = outcome(line, anyxp.numpy, packages)
        except (AttributeError, BufferError, TypeError, ValueError):
            if may_raise and str(device) != "numpy:cpu":
                return
            raise
    assert_same(found, expected)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("habits").iterdir()), ids=lambda path: path.stem
)
def test_a_habit_gives_numpys_answer(path, device, packages, whole_blocks):
    lines, failures = path.read_text(encoding="utf-8").splitlines(), []
    for line in few(device, lines, 6) if device.backend in SLOW else lines:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", category=RuntimeWarning)
                check(line, device, packages, path.stem == "may_raise")
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{line}\n    {type(error).__name__}: {' '.join(str(error).split())[:200]}")
    assert not failures, "\n".join(failures)
