"""The table of primitives serves backends that lack some, and grows without touching any."""

import subprocess
import sys
import types

import array_api_compat.numpy as compat
import numpy as np
import pytest

import anyxp as xp
from anyxp._rules.declaring import PRIMITIVES
from anyxp._rules.dtypes import NUMPY
from support import ROOT, assert_same, nan, run_python

DEFINED = [primitive for primitive in PRIMITIVES.values() if primitive.definition and primitive.in_standard]
OF_NUMPY = {"": np, "linalg": np.linalg}
x = np.array([[4, 1, 0], [1, 3, 0.5], [0, 0.5, 2]])
ARGUMENTS = {"stack": [[x, x]], "expand_dims": [x, 1], "moveaxis": [x, 0, 1], "outer": [x[0], x[1]]}


class Sparse(xp.Ops):
    def dtypes(self, device=None):
        return NUMPY


def without(name):
    """Return the functions of a NumPy that lacks one."""
    names = {key: value for key, value in vars(compat).items() if key != name}
    linalg = types.SimpleNamespace(**{key: value for key, value in vars(np.linalg).items() if key != name})
    return Sparse(types.SimpleNamespace(**names | {"linalg": linalg, "fft": np.fft}))


@pytest.mark.parametrize("primitive", DEFINED, ids=lambda primitive: primitive.name)
def test_a_definition_gives_numpys_answer(primitive):
    function, (module, _, name) = (
        getattr(without(primitive.name), primitive.name),
        primitive.path.rpartition("."),
    )
    theirs = getattr(OF_NUMPY[module], name)
    if primitive.arity:
        values = np.array([nan, -np.inf, 1, -0.5, 2]) if "f" in primitive.kinds else np.array([False, True])
        operands = [values[:, None], values][: primitive.arity]
        found, expected = function(*operands), theirs(*operands)
    elif name in ("ones", "zeros"):
        found, expected = function((2,)), theirs((2,))
    else:
        found, expected = (one(*ARGUMENTS.get(name, [x])) for one in (function, theirs))
    expected = np.sort(expected) if name == "unique_values" else expected
    assert_same(
        tuple(map(xp.asarray, found)) if isinstance(found, tuple) else xp.asarray(found), expected, ulps=8
    )


def test_a_backend_that_lacks_a_primitive_says_which():
    with pytest.raises(NotImplementedError, match=r"no linalg\.inv"):
        without("inv").inv(np.eye(2))


def test_new_primitives_work_on_every_backend_and_may_share_a_name():
    code = """
        import array_api_strict, numpy as np, anyxp as xp
        from anyxp._core import calls
        from anyxp._rules.declaring import primitive, unary
        from anyxp._rules.primitives import Primitives
        from anyxp._rules.traits import POINTWISE, REDUCES
        from anyxp_strict import StrictBackend

        cubed = lambda p, x: p.multiply(p.square(x), x)
        Primitives.cube = unary("cube", POINTWISE, "iufc", None, cubed, in_standard=False)

        @primitive(REDUCES, path="trace", in_standard=False, defined=True)
        def first_axes_trace(self, x, /):
            return self.trace(self.permute_dims(x, (2, 0, 1)))

        Primitives.first_axes_trace = first_axes_trace
        xp.register_backend(StrictBackend())
        values = np.arange(8, dtype="float32").reshape(2, 2, 2)
        for device in ("numpy", "torch", "sim:0", "dask", "jax", "strict"):
            x = xp.asarray(values, device=device)
            assert calls.unary(Primitives.cube)(x).tolist() == (values**3).tolist()
            assert xp.linalg.trace(x).tolist() == [3, 11]
            assert xp.array_namespace(x.native).abs(x.native) is not None
            if device in ("numpy", "strict"):
                assert xp.asarray(x._ctx.ops.first_axes_trace(x._native)).tolist() == [6, 8]
    """
    run_python(code, PYTHONPATH=str(ROOT / "docs/examples/strict_plugin"))


def test_a_plug_in_may_override_by_method_attribute_or_hook():
    """Its module's name begins as anyxp's does, which must make no difference."""
    code = """
        import array_api_strict as strict, anyxp as xp
        from anyxp_strict import StrictBackend

        class Marked(xp.Ops):
            sum = staticmethod(lambda x, /, *, axis=None, dtype=None, keepdims=False: strict.asarray(1))

            def __init__(self, namespace):
                super().__init__(namespace)
                self.correct("sin", (xp.float64,), lambda x: x * 0 + 2)
                self.flip = lambda x, /, *, axis=None: strict.asarray(3)

            def det(self, x, /):
                return strict.asarray(4.0)

            def kernel(self, name, dtype):
                return (lambda x: x * 0 + 5) if name == "cos" else super().kernel(name, dtype)

        for module in ("anyxp_mine", "theirs"):
            Marked.__module__ = Marked.det.__module__ = module
            operations = lambda self: Marked(strict)
            xp.register_backend(type("Mine", (StrictBackend,), {"name": module, "operations": operations})())
            x, native = xp.ones((1, 1), device=module), getattr(xp.native, module)
            assert [f(x).item() for f in (xp.sum, xp.sin, xp.flip, xp.linalg.det, xp.cos)] == [1, 2, 3, 4, 5]
            assert [float(f(x.native)) for f in (native.sum, native.linalg.det)] == [1, 4]
    """
    run_python(code, PYTHONPATH=str(ROOT / "docs/examples/strict_plugin"))


def test_mypy_checks_calls_into_a_backend_and_sees_methods(tmp_path):
    lines = [
        "x._ctx.ops.summ(x._native)",
        "x._ctx.ops.sum(x._native, axes=0)",
        "x._ctx.ops.add(x._native)",
        "x._ctx.ops.sum(x)",
        "x._native.T",
        "text: str = (x + 1).mT.sum(0)",
    ]
    source = "import anyxp as xp\nx = xp.ones(2)\nx._ctx.ops.sum(x._native, axis=0)\n" + "\n".join(lines)
    (tmp_path / "use.py").write_text(source)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {int(line.split(":")[1]) for line in found.splitlines() if ": error:" in line}
    assert wrong == set(range(4, 4 + len(lines))), found
