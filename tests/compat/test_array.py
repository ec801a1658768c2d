"""What a Python or NumPy user expects of an `Array`, and of the namespace."""

import ast
import inspect
import operator

import numpy as np
import pytest

import anyxp as xp
from anyxp._names import MODULES
from support import ROOT, assert_like_numpy, run_python, sample


def test_every_public_function_is_a_documented_typed_def():
    for module in (xp, xp.linalg, xp.fft, xp.random, xp.testing):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) and value.__module__.startswith("anyxp"):
                assert value.__doc__ and "return" in value.__annotations__, name


def test_editors_see_every_method_and_no_backend_adds_one():
    paths = [ROOT / "compat/anyxp" / name for name in ("_core/array.py", "_rules/members.py")]
    source = ast.parse("".join(path.read_text() for path in paths))
    declared = {node.name for node in ast.walk(source) if isinstance(node, ast.FunctionDef)}
    public = {name for name in dir(xp.ones(1)) if not name.startswith("_")}
    operators = {name for name in vars(xp.Array) if name in vars(np.ndarray) and name not in vars(object)}
    assert public | {name for name in operators if name.startswith("__")} <= declared
    run_python("""
        import anyxp as xp
        before = dict(vars(xp.Array))
        for device in ("numpy", "torch", "dask", "jax", "sim:0"):
            (xp.ones(2, device=device) + 1).tolist()
        assert vars(xp.Array) == before
    """)


def test_text_forms(device):
    x = xp.asarray([[1.5, 2], [3, 4]], dtype=xp.float32, device=device)
    shown = "..., shape=(2, 2)" if device.backend == "dask" else "[[1.5, 2. ],\n       [3. , 4. ]]"
    assert repr(x) == f"Array({shown}, dtype=float32, device='{device}')"
    assert f"{x[0, 0]:.3f} {x[0, 0]} {x[0]:.1e}" == "1.500 1.5 [1.5e+00, 2.0e+00]"
    assert "shape=(5000,)" in repr(xp.zeros(5000, device=device))


def test_python_values(device):
    x = xp.asarray([[1, 2], [3, 4]], dtype=xp.int16, device=device)
    assert (len(x), x.nbytes, x.size, [row.tolist() for row in x]) == (2, 8, 4, [[1, 2], [3, 4]])
    assert (x[:1, 1].item(), 3 in x, 5 in x, "abc"[x[0, 0]], type(x.shape)) == (2, True, False, "b", tuple)
    assert int(xp.asarray(2**64 - 1, dtype=xp.uint64, device=device)) == 2**64 - 1
    for call, error in (
        (bool, ValueError),
        (float, TypeError),
        (hash, TypeError),
        (xp.Array.item, ValueError),
    ):
        with pytest.raises(error):
            call(x)
    for call in (len, list, operator.index):
        with pytest.raises(TypeError):
            call(xp.asarray(1.0, device=device))


def test_methods(device):
    def methods(m, x):
        y = x.copy().reshape(4, -1).astype(m.int32)
        return y.reshape((-1,)), y.sum(0), y.min(axis=1, keepdims=True), y.max(), y.any(), y.all(1), x.mean(1)

    assert_like_numpy(methods, sample((3, 4), "float32"), device=device)


def test_other_objects_get_their_turn_at_an_operator(device):
    class Other:
        def __radd__(self, x):
            return "theirs"

    x = xp.ones(2, device=device)
    assert x + Other() == "theirs" and (x == None).tolist() == [False, False]  # noqa: E711
    with pytest.raises(TypeError):
        x * "a"


@pytest.mark.parametrize(
    ("owner", "name", "way_round"),
    [
        (xp, "datetime64", "xp.to_numpy"),
        (xp.ones(1), "strides", "xp.layout"),
        (xp.ones(1), "tobytes", "xp.to_numpy"),
    ],
)
def test_a_name_that_is_left_out_gives_the_way_round(owner, name, way_round):
    with pytest.raises(AttributeError, match=way_round):
        getattr(owner, name)
    assert name not in dir(owner)


def test_that_is_not_followed_by_pythons_own_guess():
    done = run_python("import anyxp; anyxp.asmatrix", check=False)
    assert "left out" in done.stderr and "Did you mean" not in done.stderr


def test_a_name_loads_at_first_use_and_editors_see_it():
    run_python("""
        import sys, anyxp as xp
        assert "anyxp._numpy.padding" not in sys.modules and "pad" in dir(xp)
        assert xp.pad is vars(xp)["pad"] and xp.pad.__module__ == "anyxp"
    """)
    source = (ROOT / "compat/anyxp/__init__.py").read_text()
    assert [module for module in MODULES if f"from .{module} import *" not in source] == []
