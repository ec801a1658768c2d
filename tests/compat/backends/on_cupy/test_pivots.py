"""The simulation factors with NumPy's LAPACK, so other bits than NumPy's show that the pivots differ."""

import numpy as np
import pytest

import anyxp as xp


@pytest.mark.parametrize("order", "CF")
def test_inv_pivots_by_rows(order):
    for a in np.random.default_rng(0).normal(size=(10, 6, 6)):
        found = xp.linalg.inv(xp.asarray(a.copy(order), device="cupy"))
        assert found.tolist() == np.linalg.inv(a).tolist() and xp.layout(found).order == "C"
