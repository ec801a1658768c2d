"""Scalars, views and index arrays behave as NumPy's on every device."""

import copy
import operator
import pickle

import numpy as np
import pytest
import torch

import anyxp as xp
from anyxp.testing import count_transfers
from support import assert_like_numpy, assert_same, cases, run_python

BASE = np.arange(24, dtype="float32").reshape(2, 3, 4)
VIEWS = cases("""
    x[1]; x[:, 1:, ::2]; x[..., 0]; x[0, 1, 2, ...]; x[None, 1]; x[np.int8(1)]; x[1][1:][0]; list(x)[1]
    x[0].T; x.mT; m.moveaxis(x, 0, -1); m.permute_dims(x, (1, 2, 0))[1]; m.unstack(x, axis=1)[2]
    m.expand_dims(x, axis=(0, 2)); m.squeeze(x[:1], axis=0); x.reshape(-1)[3:9]; x[1].reshape(2, 2, 3)
    x[:, :, ::2].reshape(6, 2); m.real(x); m.einsum("ijk->kij", x); m.einsum("ii->i", x[0, :, :3])
    x[::-1]; x[:, ::-2, 1]; m.flip(x); m.flip(x, axis=1)[0].T; x[::-1][::-1]; m.flip(x).reshape(-1)
    x[m.argmax(x[:, 0, 0])]; x[:, m.argmin(x[0, :, 0]), 1:]
""")
COPIES = cases("""
    x[[1]]; x[x > 3]; x[m.asarray(1, device=x.device)]; x.mT.reshape(-1); x[::-1].reshape(-1); x[0, 0, 0]
    m.broadcast_to(x, (2, 2, 3, 4)).reshape(-1); m.reshape(x, (-1,), copy=True); m.unstack(x[0, 0])[1]
""")


@pytest.mark.parametrize("case", VIEWS + COPIES)
def test_a_write_to_a_view_reaches_its_base_and_one_to_a_copy_does_not(case, device):
    def write(m, x):
        part = case.function(m, x)
        x += 1  # which the write must not undo
        part *= 2
        if part.ndim:
            part[-1:][0] = -1
        return x, part

    assert_like_numpy(write, BASE, device=device)


@pytest.mark.parametrize("case", VIEWS + COPIES)
def test_a_view_sees_later_writes_and_a_copy_does_not(case, device):
    def read(m, x):
        part = case.function(m, x)
        before = part + 0
        x[1:, 1:] = -1
        x.reshape(-1)[::5] += 100
        return before, part, m.stack([part, part])

    assert_like_numpy(read, BASE, device=device)


def test_rows_and_complex_parts_are_views(device):
    def change(m, u, z):
        for row in u:
            row /= row.sum()
        m.put_along_axis(u.T, m.asarray([[1], [0]], device=u.device), 7, 1)
        m.copyto(u[::-1][0, :1], 8)
        square = u[:, ::-1]
        square @= square * 1
        real = m.real(z)
        m.imag(z)[0] = np.inf
        real += 1
        return u, z

    assert_like_numpy(
        change, np.array([[1, 3], [2, 6]], "float32"), np.array([1j, 2], "complex64"), device=device
    )


def test_a_long_chain_of_views_needs_no_recursion():
    x = part = xp.zeros(1, device="jax")
    for _ in range(2000):
        part = part[:]
    part += 1
    assert x.tolist() == part.tolist() == [1]


@pytest.mark.parametrize(
    "case",
    cases("""
        m.broadcast_to(x, (2, *x.shape)); m.broadcast_to(x, x.shape); m.broadcast_to(x, (2, *x.shape))[0, 1]
        m.broadcast_to(x[0, 0], (1, 4)).T; m.linalg.diagonal(x); m.broadcast_to(m.max(x), (1,))
    """),
)
def test_a_broadcast_and_its_parts_are_read_only(case, device):
    x = xp.asarray(BASE, device=device, copy=True)
    for write in (lambda y: y.__setitem__(0, 1), lambda y: operator.iadd(y, 1), lambda y: xp.copyto(y, 1)):
        with pytest.raises(ValueError, match="read-only"):
            write(case.function(xp, x))
    assert_same(x, BASE)


@pytest.mark.parametrize(
    "case",
    cases("""
        m.sum(x); m.std(x); m.argmax(x); m.median(x); m.quantile(x, 0.5); x[0, 0]; x[0, 0, ...][()]
        x[0] @ x[0]; list(x[0])[1]
        x[0, 0, ...] + 1; -x[0, 0, ...]; m.clip(x[0, 0], 0, 1); m.linalg.det(x); m.linalg.trace(x)
        m.linalg.vector_norm(x); m.einsum("ij->", x); m.take(x[0], 1); m.searchsorted(x[0], 1); x.max().copy()
        x.max().astype(m.int8); m.reshape(x.max(), ()); x.max().to_device(x.device); m.real(x.max())
        m.asarray(1.0, device=x.device); m.zeros((), device=x.device); x[0, 0, ...]; x[0, 0, ...].copy()
        m.asarray(x.max()); x.max()[...]; m.zeros_like(x.max()); m.where(x[0, 0] > 0, x[0, 1], 2)
        m.tensordot(x, x); m.squeeze(x[:1, 0], axis=0); x[:1, 0].reshape(()); x[0, 0, ...].astype(m.int8)
    """),
)
def test_what_numpy_gives_as_a_scalar_is_rebound_and_hashes(case, device):
    values = np.array([[1, 2], [3, 5]], "float32")
    is_scalar = np.isscalar(case.function(np, values.copy()))
    found = case.function(xp, xp.asarray(values, device=device, copy=True))
    for t in (copy.deepcopy(found), pickle.loads(pickle.dumps(found)), found):
        first, before = t, t.item()
        t += 1
        assert (t is not first, first.item() == before, t.item()) == (
            is_scalar,
            is_scalar,
            pytest.approx(before + 1),
        )
        if is_scalar:
            assert hash(first) == hash(before) and {before: 1}[first] == 1
        else:
            with pytest.raises(TypeError, match="unhashable"):
                hash(first)


def test_a_scalar_grows_and_promotes_and_no_view_of_it_changes_it(device):
    def program(m, x):
        total = count = m.sum(x)
        total += x
        count /= 4
        s = m.max(x)
        for other in (s[None], s[...], m.asarray(s), m.reshape(s, (1,)), m.expand_dims(s, axis=0)):
            other += 1
        return total, m.astype(count, m.float32), s

    assert_like_numpy(program, np.array([1, 2]), device=device)
    s = xp.sum(xp.ones(2, device=device))
    s[...] = 5
    assert s.item() == 5


def test_a_numpy_array_in_a_key_goes_to_the_device(device):
    keys = (np.array([1, 0]), np.array([[1]], "uint8"), np.array(1), BASE[:, 0, 0] > 0, np.array([], int))
    for key in (*keys, (0, np.array([2, 0])[::-1], np.array([1], ">i2"))):
        assert_like_numpy(lambda m, x, key=key: x[key], BASE, device=device)
        assert_like_numpy(lambda m, x, key=key: x.__setitem__(key, -1) or x, BASE, device=device)
    with pytest.raises(IndexError, match="cannot be an index"):
        xp.ones(2, device=device)[np.zeros(1)]


def test_it_counts_as_a_transfer_and_fits_a_device_without_int64():
    x = xp.arange(3, device="sim:0")
    with count_transfers() as transfers:
        x[np.array([0, 1])], x[None, :][xp.argmin(x)]
    assert (transfers.to_device, transfers.to_host) == (1, 0)
    assert xp.arange(3, device="jax")[np.array([2, 0])].tolist() == [2, 0]


@pytest.mark.parametrize(
    "key", [[0, 1, 7], np.array([0, -3]), (..., [0, 4]), (0, [[0], [3]], slice(None, None, -1))]
)
def test_a_write_out_of_bounds_changes_nothing(key, device):
    x = xp.asarray(BASE, device=device, copy=True)
    with pytest.raises(IndexError, match="out of bounds"):
        x[key] = -1
    assert_same(x, BASE)


@pytest.mark.parametrize("spec", ["numpy", "torch", "jax"])
@pytest.mark.parametrize("length", [3, 100])
def test_a_refused_write_on_a_cpu_changes_nothing(spec, length):
    x, i = xp.full((2, length), 2, dtype=xp.int32, device=spec), xp.arange(1, length + 1, device=spec)
    for write, error in (
        (lambda: x[0].__setitem__(i, 5), IndexError),
        (lambda: x.__setitem__((slice(None), i), 5), IndexError),
        (lambda: xp.put_along_axis(x, i[None], 5, 1), IndexError),
        (lambda: xp.put_along_axis(x, i * 2, values=5, axis=None), IndexError),
        (lambda: operator.ipow(x, xp.astype(length - 1 - i, xp.int32)), ValueError),
    ):
        with pytest.raises(error):
            write()
        assert xp.all(x == 2)


def test_a_row_at_a_scalar_array_follows_its_base_but_not_the_index(device):
    x, i = xp.zeros((2, 2), device=device), xp.argmax(xp.asarray([0, 1], device=device))
    with count_transfers() as counted:
        row = x[i]
        i[...] = 0
        x[1, 0] = 5
        doubled = row * 2
    assert (counted.to_host, doubled.tolist(), row[::-1].tolist()) == (0, [10, 0], [0, 5])
    assert xp.shares_memory(row, x)


def test_a_reversed_view_on_torch_shares_memory_with_numpy():
    memory = np.arange(3.0)
    backwards = xp.asarray(memory, device="torch")[::-1]
    memory[0] = 7
    np.asarray(backwards)[0] = 8
    assert backwards.tolist() == memory[::-1].tolist() == [8, 1, 7]
    with pytest.raises(BufferError):
        backwards.__dlpack__(copy=False)


def test_an_element_of_a_reversed_view_is_reached_without_a_copy_of_all():
    vast = torch.arange(3.0).expand(2**50, 3)  # no copy of it would fit
    assert xp.flip(xp.asarray(vast))[5:, 0][7].item() == 2


def test_kernels_look_for_views_only_while_there_are_any():
    code = "import anyxp as xp; x = xp.ones(2, device='torch'); v = x[::-1]; a = x._ctx.takes_emulated_views"
    assert run_python(f"{code}; del v; x + 1; print(a, x._ctx.takes_emulated_views)").stdout.split() == [
        "True",
        "False",
    ]
