"""Dask: laziness, unknown lengths, the collection protocol, the size limit and a cluster."""

import copy

import dask
import dask.array as da
import numpy as np
import pytest

import anyxp as xp
from anyxp_conformance.check.cases import all_calls
from support import ROOT, assert_same, nan, run_python, sample


@pytest.fixture(autouse=True)
def computations():
    """Compute in this thread, and list the computations."""
    found = []

    def scheduler(graph, keys, **options):
        found.append(keys)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        yield found


def lazy(values, chunks=3):
    return xp.asarray(da.from_array(np.asarray(values), chunks=chunks))


def test_it_is_used_only_when_asked_for():
    assert [str(xp.get_device(spec)) for spec in (-1, "Dask", "dask:cpu")] == ["numpy:cpu", *["dask:cpu"] * 2]
    assert xp.get_device("auto").backend != "dask" and str(lazy([1]).device) == "dask:cpu"
    xp.set_preferred_backend("dask")
    assert str(xp.get_device(-1)) == "dask:cpu"


def test_nothing_computes_until_a_value_is_asked_for(computations):
    reads = ("__bool__", "__int__", "__float__", "__complex__", "__index__")
    built = set()
    with xp.using_device("dask"):
        for call in all_calls():
            if call.name not in (*reads, *built):
                try:
                    repr(call.make(xp))
                except (TypeError, ValueError, IndexError):
                    continue  # the list also holds calls that the standard does not define
                built.add(call.name)
        x = xp.arange(9.0)
        x[x > 3] = xp.median(x[x < 5])
        y = copy.deepcopy(xp.einsum("i,i", x, xp.Constant([2] * 9).like(x))) + xp.sum(xp.bincount(x > 1))
    assert len(built) > 200 and computations == []
    assert y.item() == 41 and len(computations) == 1


MASKED = """
    y; y + y; y * x[x != 0]; y[y > 0]; y[-1]; y[1::2]; m.sum(y); m.prod(y); m.max(y); m.min(y); m.mean(y)
    m.var(y); m.std(y, correction=1); m.argmax(y); m.sort(y); m.argsort(y, stable=True); m.flip(y); m.diff(y)
    m.cumulative_sum(y); m.concat([y, x]); m.median(y); m.unique_counts(y); m.nonzero(y > 0); y @ y
    m.zeros_like(y); m.full_like(y, 2); m.where(y > 0, y, 0.5); m.take(y, m.argsort(y, stable=True))
    m.linalg.vector_norm(y); m.isin(x, y); m.searchsorted(m.sort(y), x); x[m.nonzero(x)]; m.clip(y, 0, 1)
    m.max(a[x != 0], axis=0); m.var(a[x != 0], axis=0); a[x != 0].T @ a[x != 0]; m.reshape(a[x != 0], (-1,))
    m.sum(a[x != 0], axis=1); a[x != 0][:, 1]; m.bincount(m.astype(y + 5, m.int64)); m.stack([y, y])
"""


@pytest.mark.parametrize("call", [c.strip() for line in MASKED.strip().splitlines() for c in line.split(";")])
def test_lengths_that_depend_on_the_data(call):
    """Some blocks of `y` are empty, and some have one element."""
    x, a = np.array([0, 0, 0, 2, -1, 2, 0, 0, 0, 0, 3, 0, -4, 0.5]), sample((14, 4), "float64")
    lazy_x = lazy(x)
    expected = eval(call, {"m": np, "x": x, "y": x[x != 0], "a": a})
    assert_same(
        eval(call, {"m": xp, "x": lazy_x, "y": lazy_x[lazy_x != 0], "a": lazy(a)}), expected, "dask", ulps=8
    )


def test_an_unknown_length_is_none_and_is_never_guessed():
    x = lazy([1, 2, 3, 4, 5, 6])
    first, second = x[(x == 1) | (x > 4)], x[(x < 3) | (x == 6)]  # blocks of 1 and 2, and of 2 and 1
    assert (first.shape, first.size, first.nbytes) == ((None,), None, None) and xp.is_lazy_array(first)
    assert x.__array_namespace__().__array_namespace_info__().capabilities()[
        "data-dependent shapes"
    ] and bool(x[x == 2])
    for combine in (xp.add, xp.matmul, lambda *both: xp.stack(both)):
        with pytest.raises(ValueError, match="do not line up"):
            combine(first, second).tolist()
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        xp.concat([first[None], second[None]])
    sized = [xp.asarray(y.copy().native.compute_chunk_sizes()) for y in (first, second)]
    assert xp.add(*sized).tolist() == [2, 7, 12]
    for function in (len, list, xp.fft.fft, lambda y: xp.reshape(y, (3, 1)), lambda y: xp.roll(y, 1)):
        with pytest.raises((TypeError, ValueError), match=r"not known yet|compute_chunk_sizes"):
            function(first)
    xp.testing.assert_equal(first, [1, 5, 6])
    first[first > 5] = 0
    x[x > 3] = x[x > 3] * 2
    assert first.tolist() == [1, 5, 0] and x.tolist() == [1, 2, 3, 8, 10, 12]


def test_ties_and_signed_zeros_across_blocks():
    a = np.array([[0, 0, 0, 7], [7, 0, -0.0, nan]])
    assert xp.argmax(lazy(np.nan_to_num(a), 2)).item() == 3
    assert_same(lazy(a, 1)[[1, 1, 0], [2, 3, 0]], a[[1, 1, 0], [2, 3, 0]], zeros=True)


def test_a_write_reaches_views_and_no_other_array():
    host = np.arange(4.0)
    x = xp.asarray(host, device="dask")
    native, part, doubled = x.native, x[:], x * 2
    host[0], x[1] = 7, 9
    x += 1
    xp.to_numpy(part)[:] = 5
    assert x.tolist() == part.tolist() == [1, 10, 3, 4] and doubled.tolist() == [0, 2, 4, 6]
    assert native.compute().tolist() == [0, 1, 2, 3]
    with pytest.raises(TypeError, match=r"xp\.asarray"):
        xp.copyto(native, 1.0)


def test_an_array_is_a_collection(computations):
    x, host = lazy(np.arange(6.0)) * 2, xp.ones(2)
    assert dask.is_dask_collection(x) and not dask.is_dask_collection(host)
    (found,) = dask.compute({"x": x, "total": xp.sum(x), "host": host})
    assert found["host"] is host and len(computations) == 1
    assert_same((found["x"], found["total"]), (np.arange(6.0) * 2, 30.0), "numpy")
    (kept,) = dask.persist(x)
    assert kept.device is x.device and len(kept.native.dask) == 2 and kept.tolist() == x.compute().tolist()
    assert dask.delayed(xp.max)(x).compute().item() == 10
    tokens = [dask.base.tokenize(y) for y in (x, x + 1, host, host + 1, xp.ones(2))]
    assert len(set(tokens)) == 4


def test_the_policy_is_fixed_when_the_graph_is_built():
    with xp.using_dtype("float32"):
        results = [lazy([1, 2, 4]) / 3, xp.mean(lazy([1, 2, 4])), xp.linalg.inv(xp.eye(2, device="dask"))]
    with xp.using_dtype("float16"), xp.using_device("torch"):
        assert {xp.to_numpy(y).dtype.name for y in results} == {"float32"}


def test_what_needs_one_chunk_refuses_past_the_limit():
    vast = xp.ones((2**17, 2**17), device="dask")
    for function in (xp.linalg.inv, xp.linalg.svd, xp.median, lambda x: xp.sort(xp.reshape(x, (-1,)))):
        with pytest.raises(ValueError, match=r"512\.00 MiB.*anyxp\.max-chunk-size"):
            function(vast)
    assert xp.sort(vast).shape == xp.fft.fftn(vast).shape == vast.shape  # one axis at a time fits
    x = lazy(np.arange(100.0), 10)
    with dask.config.set({"anyxp.max-chunk-size": 200}):
        assert xp.sort(x[x < 20]).tolist() == list(range(20))
        with pytest.raises(ValueError, match="limit"):
            xp.sort(x[x > 20]).tolist()


def test_a_tall_matrix_is_factored_in_blocks():
    a = np.random.default_rng(0).normal(size=(500, 3))
    with dask.config.set({"anyxp.max-chunk-size": 2000}):
        (q, r), (u, s, vh) = xp.linalg.qr(lazy(a, 50)), xp.linalg.svd(lazy(a, 50), full_matrices=False)
        results = (q @ r, (u * s) @ vh, xp.linalg.svdvals(lazy(a, 50)), xp.linalg.pinv(lazy(a, 50)))
    assert_same(results, (a, a, np.linalg.svdvals(a), np.linalg.pinv(a)), ulps=64, scale=1)


def test_blocks_that_are_more_than_values_are_refused():
    with pytest.raises(TypeError, match="MaskedArray"):
        xp.asarray(da.ma.masked_less(da.arange(3), 1))


def test_the_native_door():
    x = da.from_array(np.array([[4.0, np.inf], [1.0, 3.0]]), chunks=1)
    native = xp.array_namespace(x)
    assert native is xp.native.dask and xp.is_dask_namespace(native) and native.map_blocks is da.map_blocks
    assert native.floor_divide(x, 2).compute().tolist() == [[2, np.inf], [0, 1]]
    assert native.take_along_axis(x, native.argsort(x, axis=0), axis=0)[0].compute().tolist() == [1, 3]
    with xp.using_dtype("float32"):
        assert native.zeros(2, device=-1).dtype == np.float32
    assert type(x + xp.asarray(x)) is xp.Array


def test_the_demo_runs_on_a_cluster():
    code = f"""
        import sys; sys.path.insert(0, {str(ROOT / "docs/examples")!r})
        import dask.array as da, numpy as np, anyxp as xp, digits
        from distributed import Client, LocalCluster

        images = digits.load_digits().data.astype("int32")
        options = dict(host="127.0.0.1", dashboard_address=None, threads_per_worker=1)
        with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
            client.run(xp.set_default_dtype, "float16")
            x = client.persist(xp.asarray(da.from_array(images, chunks=(600, -1))))
            result = client.compute(digits.cluster(x)).result()
            assert len(client.nthreads()) == 2
        xp.testing.assert_close(result, digits.reference(images), rtol=1e-9, atol=1e-9)
    """
    run_python(code)


def test_a_masked_update_takes_an_array_of_known_length():
    x = lazy([0, 5, 0, 7, 0])
    x[x > 1] += lazy([10, 20])
    assert x.tolist() == [0, 15, 0, 27, 0]
    one = x[x > 20]
    one += lazy([1, 2])
    with pytest.raises(ValueError, match="broadcast"):
        one.tolist()


def test_indexing_by_an_array_keeps_its_chunks_within_the_limit():
    vast = xp.asarray(da.ones((10**6, 10**4), chunks=(1000, -1)))
    assert np.prod(vast[xp.arange(10**6, device="dask")].native.chunksize) * 8 <= 512 * 2**20
    values, order = sample((12, 4), "float64"), np.array([[11, 0, 3, 3, -2, 7]] * 2)
    with dask.config.set({"anyxp.max-chunk-size": 100}):
        rows = lazy(values, (3, 4))[lazy(order, -1)]
    assert np.prod(rows.native.chunksize) * 8 <= 100
    assert_same(rows, values[order], zeros=True)
