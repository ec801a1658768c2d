"""Machine code has its own loop for small matrix products, and leaves their warnings to NumPy's."""

import random

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.numpy.machine import products
from support import EFFORT


def compiled(*args):
    jitted = xp.jit(lambda a, b: (a @ b, a + a, b + b), strict=True)
    jitted(*args)
    assert "machine code" in jitted.explain(*args)
    return lambda *args: jitted(*args)[0]


def laid_out(rng, shape, dtype):
    """Whole numbers, which every order of addition gives exactly, with NaN in the gaps."""
    steps, is_transposed = [rng.choice((1, 1, 2, -1)) for _ in shape], rng.random() < 0.4
    lengths = [n * abs(step) + 1 for n, step in zip(shape, steps, strict=True)]
    x = np.full(lengths, np.nan, dtype, "F" if is_transposed else "C")
    x = x[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]
    x[...] = np.reshape([rng.randint(-9, 9) for _ in range(x.size)], shape)
    return x


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_shape_and_layout(dtype):
    rng = random.Random(dtype)
    for _ in range(40 * EFFORT):
        rows, inner, columns = (rng.choice((1, 2, 3, 4, 5, 8, 11, 16, 17)) for _ in range(3))
        first = rng.choice([(inner,), (rows, inner), (rows, inner), (3, rows, inner), (2, 1, rows, inner)])
        second = rng.choice([(inner,), (inner, columns), (inner, columns), (3, inner, columns)])
        a, b = laid_out(rng, first, dtype), laid_out(rng, second, dtype)
        found, wanted = compiled(a, b)(a, b), a @ b
        assert (found.shape, found.dtype, found.tolist()) == (wanted.shape, wanted.dtype, wanted.tolist())


def test_each_product_is_rounded():
    a, b = np.full((2, 2), 1 + 2.0**-30), np.full((2, 2), 1 + 2.0**-30) * [[1], [-1]]
    assert not compiled(a, b)(a, b).any()


def test_special_values_and_warnings_are_numpys():
    multiply = compiled(np.ones((3, 3)), np.ones((3, 3)))
    for x, y in ((-0.0, 1.0), (np.nan, 1.0), (np.inf, -1.0)):
        a, b = np.full((3, 3), x), np.full((3, 3), y)
        with np.errstate(invalid="ignore"):  # which some BLAS flag for lanes that they do not use
            wanted = a @ b
        assert repr(multiply(a, b)) == repr(wanted)
    with pytest.warns(RuntimeWarning, match="overflow encountered in matmul") as caught:
        assert np.isinf(multiply(np.full((3, 3), 1e200), np.full((3, 3), 1e200))).all()
    assert len(caught) == 1


def test_shapes_that_differ_only_in_their_rows_share_a_loop():
    loops = {products.source(np.dtype("d"), (rows, 3, 3), (24, 8, 24, 8, 24, 8)) for rows in range(1, 99)}
    assert len(loops) == 1 and None not in loops
