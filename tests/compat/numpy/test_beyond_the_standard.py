"""NumPy's functions that the standard lacks."""

import numpy as np

from support import assert_like_numpy, dtypes_of, nan, sample


def test_extra_functions_have_numpys_meaning(device):
    def put(m, x):
        m.put_along_axis(x, m.argmax(x, axis=1, keepdims=True), 9, 1)
        m.put_along_axis(x, m.asarray([0], device=x.device), x[1, 1], None)
        return x

    for dtype in dtypes_of(device, ["uint32", "int8", "float32", "float64"]):
        for function in (
            lambda m, x: (m.median(x), m.median(x, 1), m.median(x, axis=(0, 1), keepdims=True)),
            lambda m, x: (
                m.quantile(x, 0.3, axis=0),
                m.astype(m.quantile(x, [0, 0.9, 1], 1, keepdims=True), m.float32),
            ),
            lambda m, x: (
                m.einsum("ij,kj->ik", x, x),
                m.einsum("ji", x),
                m.einsum("...j->...", x),
                m.einsum("ij,ij", x, x),
            ),
            put,
        ):
            assert_like_numpy(
                function, np.abs(sample((3, 4), "float32") * 4).astype(dtype), device=device, ulps=4
            )
    assert_like_numpy(
        lambda m, x: m.median(x, axis=1),
        np.array([[1, nan, 2], [1, np.inf, np.inf]], "float32"),
        device=device,
    )
    values, weights = np.array([3, 0, 3], "uint8"), np.array([0.5, 1, 2], "float32")
    assert_like_numpy(
        lambda m, x, w: (m.bincount(x, minlength=6), m.bincount(x, w)), values, weights, device=device
    )
    assert_like_numpy(lambda m, x: m.bincount(x), np.array([-1]), device=device, raises=ValueError)
    for mistake in (lambda m, x: m.quantile(x, 50), lambda m, x: m.einsum("ij,jk", x, x)):
        assert_like_numpy(mistake, sample((3, 4), "float32"), device=device, raises=ValueError)
