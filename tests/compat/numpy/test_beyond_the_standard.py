"""NumPy's functions that the standard lacks."""

import numpy as np
import pytest

import anyxp as xp
from support import assert_like_numpy, assert_same, dtypes_of, few, flushed, nan, sample


def test_extra_functions_have_numpys_meaning(device):
    def put(m, x):
        m.put_along_axis(x, m.argmax(x, axis=1, keepdims=True), 9, 1)
        m.put_along_axis(x, m.asarray([0], device=x.device), x[1, 1], None)
        return x

    for dtype in few(device, dtypes_of(device, ["uint32", "int8", "float32", "float64"]), 1):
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


def test_einsum_of_narrow_integers_wraps_as_numpys(device):
    for dtype in few(device, ["bool", "int8", "int32", "uint8", "uint32"], 1):
        for subscripts in ("ij,jk->k", "ij,kl->", "ii,ij->j"):
            x = (sample((3, 3), "int64") * 30).astype(dtype)
            assert_like_numpy(lambda m, x, s=subscripts: m.einsum(s, x, x.T), x, device=device)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1:], lambda x: x[0, 0, ...]])
def test_put_along_axis_writes_to_any_view_as_if_it_were_flat(view, device):
    expected = np.zeros((2, 3), "int8")
    x, places = xp.asarray(expected, device=device, copy=True), [0, -1] if view(expected).ndim else [0]
    view(expected).flat[places] = 7
    xp.put_along_axis(view(x), indices=places, values=7, axis=None)
    assert_same(x, expected)


def test_weighted_counts_without_float64():
    with xp.using_device("sim:2"):
        assert_same(xp.bincount([0, 1, 1], weights=[1.0, 2.0, 0.5]), np.array([1, 2.5], "float32"))


def test_a_histogram_counts_by_the_edges_that_it_returns(device):
    edges = np.linspace(0, 0.7, 8)
    values = np.concatenate([edges, np.nextafter(edges, -1), np.nextafter(edges, 1)])
    values = values[~flushed(values, device)]
    assert_like_numpy(lambda m, x: m.histogram(x, 7, (0, 0.7)), values, device=device)


@pytest.mark.parametrize("spec", ["numpy", "torch"])
def test_a_histogram_of_float32_counts_past_its_last_whole_number(spec):
    ones = xp.broadcast_to(xp.ones(1, xp.float32, device=spec), (2**24 + 3,))
    assert xp.histogram(ones, 1, (0, 2))[0].tolist() == [2**24 + 3]


def test_integers_convolve_exactly(device):
    x = xp.asarray([2**60 + 1, 3], device=device)
    assert xp.convolve(x, [1, 1]).tolist() == [2**60 + 1, 2**60 + 4, 3]


def test_least_squares_gives_the_shortest_solution(device):
    solution, _, rank, _ = xp.linalg.lstsq(xp.ones((3, 2), device=device), [2.0, 2.0, 2.0])
    assert_same(solution, np.ones(2), ulps=16)
    assert rank == 1


def test_skipping_nan_does_not_hide_a_new_one(device):
    x = xp.asarray([np.inf, nan, -np.inf], device=device)
    assert all(xp.isnan(f(x)) for f in (xp.nansum, xp.nanmean, xp.nanvar))


def test_where_anyxp_departs_on_purpose(device):
    with xp.using_device(device):
        assert xp.quantile([1.0, np.inf], 0.5) == np.inf and xp.isnan(xp.quantile([], 0.5))
        assert xp.trapezoid(xp.uint8([200, 200])) == 200
        assert xp.exp2(xp.int8([1])).dtype is xp.float64
        with pytest.raises(TypeError, match="real"):
            xp.histogram([1j])


def test_pythons_types_mean_the_widest_dtypes_of_a_device():
    with xp.using_device("sim:2"):
        made = [
            xp.zeros(1, float),
            xp.array([1], complex),
            xp.arange(2).astype(float),
            xp.cumsum([1], 0, float),
        ]
        assert [x.dtype for x in made] == [xp.float32, xp.complex64, xp.float32, xp.float32]
        with pytest.raises(TypeError, match="no float64"):
            xp.zeros(1, xp.float64)


def test_numpys_constructor_takes_a_shape(device):
    with xp.using_device(device):
        x = xp.ndarray((2, 3), dtype=xp.int8)
    assert (x.shape, x.dtype, x.device) == ((2, 3), xp.int8, device)
    with pytest.raises(TypeError, match="asarray"):
        xp.Array([1, 2])


@pytest.mark.parametrize("q", [0, 0.003, 0.5, 1, [0.25, 0.75]])
def test_quantiles_of_long_rows(q, device, whole_blocks):
    host = np.random.default_rng(0).integers(-900, 900, (3, 5000)) / 4
    host[1, 7] = np.nan
    x = xp.asarray(host.T.copy(), device=device)
    assert_same(xp.quantile(x, q, axis=0), np.quantile(host, q, axis=1), ulps=4)
    assert_same(x, host.T)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
def test_squares_of_integers_wrap_as_numpys_do(dtype, device):
    host = np.array([0, 3, 100, np.iinfo(dtype).max], dtype)
    assert_same(xp.asarray(host, device=device) ** 2, host * host)


def test_ldexp_with_exponents_past_int32(device):
    exponents = xp.asarray([2**40, -(2**40), 2**32 + 1, 3], device=device)
    with np.errstate(over="ignore"):
        assert_same(xp.ldexp(xp.full(4, 1.5, device=device), exponents), np.array([np.inf, 0, np.inf, 12]))
