"""SciPy's linear algebra, `top_k`, `one_hot`, windows, `materialize`, and the types for library authors."""

import itertools
import subprocess
import sys

import dask
import numpy as np
import pytest
import scipy.linalg

import anyxp as xp
from support import ROOT, assert_same, few, inf, nan


def matrices(shape, dtype=float):
    real, imag = np.random.default_rng(1).normal(size=(2, *shape))
    return (
        (real + 1j * imag if dtype is complex else real) + 3 * np.eye(*shape[-2:])[::-1] + np.eye(*shape[-2:])
    )


def like_scipy(name, device, *arrays, **options):
    expected = getattr(scipy.linalg, name)(*arrays, **options)
    assert_same(
        getattr(xp.linalg, name)(*xp.send(arrays, device), **options), expected, device, 4096, scale=1
    )


def test_triangular_solves_are_scipys(device):
    shapes = [((3, 3), (3,)), ((2, 3, 3), (3, 2)), ((3, 3), (2, 3, 1)), ((2, 3, 3), (3,))]
    for (left, right), dtype, trans, lower, unit in few(
        device, itertools.product(shapes, (float, complex), (0, "T", 2), (False, True), (False, True)), 3
    ):
        a, b = matrices(left, dtype), np.arange(np.prod(right), dtype=float).reshape(right)
        like_scipy("solve_triangular", device, a, b, trans=trans, lower=lower, unit_diagonal=unit)
        like_scipy("cho_solve", device, (a, lower), b)


def test_lu_is_scipys(device):
    options = [{}, {"permute_l": True}]
    for shape, dtype, given in few(
        device, itertools.product([(4, 4), (2, 4, 3), (2, 5)], (float, complex), options), 3
    ):
        like_scipy("lu", device, matrices(shape, dtype), **given)
    places, lower, upper = xp.linalg.lu(
        xp.asarray([[0, 0, 1], [0, 2, 3], [0, 4, 5]], device=device), p_indices=True
    )
    assert (lower[places] @ upper).tolist() == [[0, 0, 1], [0, 2, 3], [0, 4, 5]]


def test_expm_is_scipys_for_small_and_large_norms(device):
    turn = np.array([[0.0, 1], [-1, 0]])
    like_scipy("expm", device, np.stack([turn * size for size in (0, 1e-3, 0.3, 2, 10.5, 21, 40)]))
    like_scipy("expm", device, matrices((3, 3), complex) / 4)
    like_scipy("expm", device, np.array([[-1e7, 1], [0, -1e7]]))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: xp.linalg.solve_triangular([[1, 2], [0, 0]], [1, 1]), np.linalg.LinAlgError),
        (lambda: xp.linalg.solve_triangular([[1, nan], [0, 1]], [1, 1]), ValueError),
        (lambda: xp.linalg.solve_triangular([[1]], [1, 1]), ValueError),
        (lambda: xp.linalg.cho_solve(xp.eye(2), [1, 1]), TypeError),
        (lambda: xp.linalg.expm([[1, 2]]), ValueError),
        (lambda: xp.top_k([1], 2), ValueError),
        (lambda: xp.top_k([1], 1, mode="big"), ValueError),
        (lambda: xp.one_hot([0.5], 2), TypeError),
        (lambda: xp.sliding_window_view([1, 2], 3), ValueError),
    ],
)
def test_bad_arguments_are_refused(call, error):
    with pytest.raises(error):
        call()


def test_top_k_gives_ties_to_the_lower_index(device, whole_blocks):
    rng = np.random.default_rng(0)
    odd = rng.choice([nan, -nan, inf, -inf, 0.0, -0.0, 1], (40, 2))
    inputs = [rng.random((40, 2)), rng.integers(0, 3, (40, 2)), odd, np.where(odd == odd, odd, 2)]
    for a, k, mode in few(device, itertools.product(inputs, (0, 3, 9, 40), ("largest", "smallest")), 6):
        keys = np.nan_to_num(a, nan=9, posinf=8, neginf=-8)
        places = np.argsort(-keys if mode == "largest" else keys, 0, stable=True)[:k]
        expected = np.take_along_axis(a, places, 0), places
        assert_same(xp.top_k(xp.asarray(a, device=device), k, 0, mode), expected, device)


def test_one_hot_has_a_row_of_zeros_for_a_label_out_of_range(device):
    labels = xp.asarray([1, 300, -1], xp.int16, device=device)
    assert_same(xp.one_hot(labels, 2), np.array([[0.0, 1], [0, 0], [0, 0]]), device)
    assert_same(xp.one_hot(labels, 2, dtype=bool, axis=0), np.array([[0, 0, 0], [1, 0, 0]], bool))


def test_windows_are_a_read_only_view(device):
    a = np.arange(12).reshape(3, 4)
    x = xp.asarray(a, device=device, copy=True)
    arguments = [((2, 3),), (2, -1), ((2, 2), (1, 1))]
    views = [xp.lib.stride_tricks.sliding_window_view(x, *given) for given in arguments]
    a[1, 1] = x[1, 1] = -1
    assert_same(tuple(views), [np.lib.stride_tricks.sliding_window_view(a, *given) for given in arguments])
    with pytest.raises(ValueError, match="read-only"):
        views[0][0] = 1


def test_materialize_learns_lengths_and_keeps_each_step_of_a_loop_as_small():
    plain = xp.ones(2)
    assert xp.materialize(plain) is plain
    with dask.config.set({"array.chunk-size": "200B"}):
        u, sizes = xp.arange(100.0, device="dask"), set()
        assert xp.materialize(u[u > 90], plain)[0].shape == (9,)
        for _ in range(5):
            padded = xp.pad(u, 1, "edge")
            step = (padded[:-2] + padded[2:]) / 2
            u = xp.materialize(step)
            sizes.add((len(u.native.dask), step.native.npartitions))
    assert len(sizes) == 1 and u[50] == 50


def test_a_type_checker_rejects_text_and_accepts_native_arrays(tmp_path):
    (tmp_path / "user.py").write_text("""import numpy as np
import anyxp as xp
xp.sin("hello")
xp.zeros(2, dtype=1.5)
xp.zeros(2, device=0.5)
@xp.device_agnostic
def twice(x: xp.Array) -> xp.Array:
    return x + x
def ramp(x: xp.ArrayLike, dtype: xp.DTypeLike, device: xp.DeviceSpec) -> xp.Array:
    return xp.special.erf(x) + xp.ones(2, dtype, device=device)
twice(np.ones(2)), ramp([1], "f4", -1), ramp(np.ones(2), np.float32, "cpu")
ramp(twice(xp.ones(2)), xp.int8, None)
""")
    command = [sys.executable, "-m", "mypy", str(tmp_path / "user.py")]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["3", "4", "5"], lines


def test_the_cross_product_in_a_plane(device):
    x = xp.asarray([[1, 2], [3, 4]], device=device)
    assert xp.cross(x, [5, 7]).tolist() == [-3, 1]
    assert xp.cross(x, [1, 2, 3], axisa=0).tolist() == [[9, -3, -1], [12, -6, 0]]
