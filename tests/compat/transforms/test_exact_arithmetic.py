"""No engine changes a formula: under `jit`, `+ - * /` and `sqrt` keep their bits."""

import numpy as np
import pytest

import anyxp as xp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATING = """a * a - b * b; a * b + c; c - a * b; a * 0.1 + b; (a + 1e4) - 1e4; (a + 1e16) - 1e16
(a + b) - b; (a + 1) + (b + 2); (a - b) - (a - b); (a + b) / c; (a + xp.ones_like(a)) - xp.ones_like(a)
(a + 0.1) + 0.2; a * 3 * 0.1; a / 49; 49 / a; a / b / c; a / (b / c); a / b * b; a * c + b * c; a / b[-1]
a / xp.sqrt(b); 1 / xp.sqrt(a); xp.reciprocal(xp.sqrt(a)); xp.sqrt(a * a); xp.sqrt(a) * xp.sqrt(a)
a + 0.0; 0.0 - a; a * 0; a * 1 + 0; a - a; a / a; -(a * b) + c; xp.square(a) - b; a**2 - b
a + xp.zeros_like(a); a * xp.zeros_like(a); a / xp.full_like(a, 49); a * b[-1] * c[-1]
xp.where(a > 0, a * b, c) + c; abs(a * b) + c; (a * b)[::-1] + c; xp.diff(a * b)
a.astype(xp.float32).astype(a.dtype) - a; xp.isinf(xp.log(xp.exp(a * 1e4))); xp.isnan(xp.exp(xp.log(a)))"""
COMPLEX = (
    "a * b; a * b + c; a * a - b * b; a / b; a / 49; a * 0.1 + b; (a + 1e16) - 1e16; a + 0.0; a * (1 + 3j)"
)
WRAPPING = "a + 1 > a; a - 1 < a; a * 2 > 0; a * a < 0; -a == a; abs(a) < 0; a + b < a; xp.square(a) < 0"
WRAPPING += "; a[::2] + 1 > a[::2]; abs(a[::2]) < 0"


def operands(dtype, size):
    """Every pair of special values lies at the start, and at the end, which vector code leaves over."""
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "i":
        info = np.iinfo(dtype)
        return np.resize(np.array([info.min, info.max, 1, -1, info.max - 1], dtype), (3, size))
    if np.dtype(dtype).kind == "c":
        return (rng.normal(size=(3, size)) + 1j * rng.normal(size=(3, size))).astype(dtype)
    info, found = np.finfo(dtype), rng.normal(size=(3, size)).astype(dtype)
    special = [0, -0.0, 1, 0.1, 49, np.inf, np.nan, info.max, info.tiny, info.tiny / 4]
    found[:2, :100] = found[:2, -101:-1] = np.reshape(np.meshgrid(special, special), (2, -1))
    return found


def bits(x):
    x = xp.to_numpy(x)
    return np.where(x != x, np.nan, x).tobytes() if x.dtype.kind in "fc" else x.tobytes()


def changed_formulas(text, dtype, device):
    formulas = [formula for line in text.splitlines() for formula in line.split("; ")]
    f = eval(f"lambda a, b, c: [{', '.join(formulas)}]", {"xp": xp})
    size = {"numpy": 2**16, "torch": 2**17}.get(device.backend, 256) + 7
    arrays = [xp.asarray(row, device=device) for row in operands(dtype, size)]
    jitted = xp.jit(f, strict=True)
    jitted(*arrays)
    pairs = zip(formulas, f(*arrays), jitted(*arrays), strict=True)
    return [formula for formula, plain, replayed in pairs if bits(plain) != bits(replayed)]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_keep_their_bits(dtype, device, whole_blocks):
    assert changed_formulas(FLOATING, dtype, device) == []


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers_keep_their_bits(dtype, device, whole_blocks):
    assert changed_formulas(COMPLEX, dtype, device) == []


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_wrap_although_a_compiler_may_assume_that_they_do_not(
    dtype, device, whole_blocks, monkeypatch
):
    if device.backend == "torch":  # its vector code wraps anyway
        from anyxp._backends.torch import engine

        monkeypatch.setitem(engine._AS_WRITTEN, "cpp.vec_isa_ok", False)
    assert changed_formulas(WRAPPING, dtype, device) == []


@pytest.mark.parametrize("terms", [2, 4, 6])
def test_a_short_sum_of_products_still_cancels(terms):
    a, b = np.random.default_rng(0).random((2, 200, terms // 2)).repeat(2, -1)
    a, b = xp.asarray(a), xp.asarray(b * np.resize([1, -1], terms))
    f = xp.jit(lambda a, b: (a[:, None] * b).sum(-1), strict=True)
    assert not any(f(a, b).any() for _ in range(3))
