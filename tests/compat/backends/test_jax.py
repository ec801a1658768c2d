"""JAX: transforms, writes, the 64-bit switch, and the corrections. It compiles for each new shape."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import anyxp as xp
from support import assert_same, cases, run_python, sample


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


def test_it_is_used_only_when_asked_for():
    assert [str(xp.get_device(s)) for s in (-1, "JAX", jax.devices("cpu")[0])] == [
        "numpy:cpu",
        *["jax:cpu"] * 2,
    ]
    assert xp.get_device("auto").backend != "jax" and xp.asarray(jnp.ones(1)).device.backend == "jax"
    with pytest.raises(xp.DeviceUnavailableError, match="jax"):
        xp.get_device("jax:cuda:99")


def test_without_64_bit_mode_the_device_lacks_those_dtypes():
    info = xp.__array_namespace_info__()
    x = xp.arange(3, device="jax")
    assert not jax.config.jax_enable_x64 and not {"float64", "int64"} & info.dtypes(device="jax").keys()
    assert [y.dtype.name for y in (x, x / 2, xp.sum(x), xp.argmax(x), x * 1j)] == [
        *("int32", "float32", "int32", "int32", "complex64")
    ]
    assert info.default_dtypes(device="jax")["indexing"] is xp.int32
    for request in (
        lambda: xp.zeros(1, dtype=xp.float64, device="jax"),
        lambda: xp.astype(x, xp.int64),
        lambda: xp.asarray(np.ones(1), device="jax"),
        lambda: x + xp.astype(x, xp.uint32),
        lambda: xp.native.jax.zeros(1, dtype=xp.float64),
    ):
        with pytest.raises(TypeError, match="jax_enable_x64"):
            request()
    with pytest.raises(OverflowError):
        xp.asarray([2**31], device="jax")
    with jax.enable_x64(True):
        assert (x / 2).dtype is xp.float64 and "int64" in info.dtypes(device="jax")
    assert (x / 2).dtype is xp.float32


def program(x, m=xp):
    y = m.where(x > 0, x % 2, m.clip(x, -1, 1) ** 2) + m.arange(4, device=x.device)
    y[1] = m.sum(m.sort(x)[::-1] * x)
    y[x < 0] = 0.5
    y[m.argsort(x)[:1]] += m.median(x) + m.abs(m.sqrt(x + 1j))[0]
    y *= m.linalg.solve(m.eye(4, device=x.device) * 3 + 1, m.cumulative_sum(x))
    weights = xp.Constant([1, 2, 3, 4]).like(y) if m is xp else np.arange(1, 5)
    return m.std(y, correction=1) + m.real(m.fft.fft(y)[1]) + y @ weights


def test_jit_grad_and_vmap_take_arrays(x64):
    host = np.array([[0.5, -0.25, 3.5, 1.25], [-2.0, 0.75, 0.25, 5.0]])
    x, expected = xp.asarray(host, device="jax"), [program(row, np) for row in host]
    assert_same(jax.jit(program)(x[0]), expected[0], "jax", ulps=64)
    assert_same(jax.vmap(program)(x), np.array(expected), "jax", ulps=64)

    slope = [(program(host[0] + step, np) - program(host[0] - step, np)) / 2e-6 for step in np.eye(4) * 1e-6]
    np.testing.assert_allclose(jax.jit(jax.grad(lambda y: program(y).native))(x[0]), slope, rtol=1e-7)
    np.testing.assert_allclose(jax.grad(xp.device_agnostic(program))(x[0].native), slope, rtol=1e-7)


def test_an_array_is_a_pytree():
    x = xp.arange(3.0, device="jax")
    total, sums = jax.lax.scan(lambda carry, y: (carry + y, carry), xp.zeros_like(x[0]), x)
    assert (total.item(), sums.tolist()) == (3, [0, 0, 1])
    assert str(jax.device_get({"x": x})["x"].device) == "numpy:cpu"
    assert jax.grad(lambda y: xp.sum(y * xp.stop_gradient(y)).native)(x).tolist() == [0, 1, 2]
    jax.jit(lambda y: pytest.fail("values shown") if "..." not in repr(y) else y)(x)


def test_a_write_reaches_views_but_never_the_native_array():
    x = xp.arange(4.0, device="jax")
    alias, part, native = x, x[:2], x.native
    x[0] = 7
    x += 1
    xp.put_along_axis(x, [3], 0.0, 0)
    assert alias.tolist() == [8, 2, 3, 0] and part.tolist() == [8, 2] and native.tolist() == [0, 1, 2, 3]
    for write in (lambda: xp.copyto(native, 1.0), lambda: xp.put_along_axis(native, [0], 1.0, 0)):
        with pytest.raises(TypeError, match=r"xp\.asarray"):
            write()


def test_no_other_library_can_write_to_its_memory():
    host = np.zeros(64, "float32")
    x = xp.asarray(host, device="jax")
    host[0] = 1
    for spec in ("numpy", "torch"):
        x.to_device(spec)[1] = 1
    assert not xp.any(x) and pickle.loads(pickle.dumps(x)).device is x.device
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, copy=False)
    assert xp.ones(1, dtype=xp.bfloat16, device="torch").to_device("jax").dtype is xp.bfloat16


@pytest.mark.parametrize(
    "case",
    cases("""
        x[x[0] > 0]  # always IndexError
        x[5]  # always IndexError
        x[0, -4]  # always IndexError
        x[[0, 2]]  # always IndexError
        x[0, 0, 0]  # always IndexError
        m.take(x, m.asarray([6], device=x.device))  # always IndexError
        m.take_along_axis(x, m.argsort(x) + 1, axis=1)  # always IndexError
        x + x[:, :2]  # always ValueError
        x @ x  # always ValueError
        m.concat([x, x.T])  # always ValueError
        m.reshape(x, (4,))  # always ValueError
        m.repeat(x, m.asarray([1, -1], device=x.device), axis=0)  # always ValueError
        m.max(x[:0])  # always ValueError
        m.astype(x, m.int64) ** -1  # always ValueError
        m.bincount(m.astype(x[0] - 2, m.int64))  # always ValueError
        m.linalg.inv(x[:, :2] * 0)  # always LinAlgError
        m.linalg.solve(x[:, :2] * 0, x)  # always LinAlgError
        m.linalg.cholesky(-abs(x[:, :2]))  # always LinAlgError
        x[::-1, [2, 0]]; x[:: 2**62, [0]]; m.searchsorted(m.sort(x[0]), x); m.unique_counts(x)
        m.linalg.eigvalsh(x[:, :2]); m.all(x * 1j + 2j); m.argmax(x * 1j); m.argmin(x + 1j, axis=1)
        m.var(x, correction=1.5); m.mean(x * (1 + 2j)); m.clip(x, 0.5, 0.25)
        m.astype(abs(x), m.uint64) + 2**63
    """),
)
def test_numpys_answer_or_exception(case, x64):
    with case.sweep("jax") as check:
        check(case.function, sample((2, 3), "float64"), ulps=16)


def test_division_by_a_scalar_is_exact(x64):
    x = xp.arange(100, device="jax")
    assert (x / 10).tolist() == jax.jit(lambda y: y / 10)(x).tolist() == [i / 10 for i in range(100)]


def test_native_random_numbers_are_reproducible():
    first, second = (xp.random.default_rng(1, "jax", native=True) for _ in range(2))
    assert first.normal(size=3).tolist() == second.normal(size=3).tolist() != first.normal(size=3).tolist()
    assert sorted(first.permutation(5).tolist()) == [0, 1, 2, 3, 4]
    assert set(first.integers(-2, 1, 100).tolist()) == {-2, -1, 0}


def test_the_native_door():
    x = jnp.array([7, -7])
    native = xp.array_namespace(x)
    assert native is xp.native.jax and xp.is_jax_namespace(native) and native.histogram is jnp.histogram
    assert jax.jit(lambda y: xp.array_namespace(y).floor_divide(y, y * 0))(x).tolist() == [0, 0]
    assert xp.array_namespace(x, jax.grad(lambda y: 1.0, allow_int=True)(x)) is native
    assert jax.jit(lambda y: xp.to_device(y, xp.device(y)))(x).tolist() == [7, -7]
    with xp.using_dtype("float16"):
        assert native.zeros(2, device=-1).dtype == jnp.float16
    assert type(x + xp.asarray(x)) is xp.Array


def test_new_arrays_follow_operands_that_are_sharded_or_on_another_cpu():
    code = """
        import jax, jax.numpy as jnp, numpy as np, anyxp as xp
        from jax.sharding import Mesh, NamedSharding, PartitionSpec

        second = jax.devices("cpu")[1]
        for place in (second, NamedSharding(Mesh(jax.devices("cpu"), ("i",)), PartitionSpec("i"))):
            x = xp.asarray(jax.device_put(jnp.arange(4.0), place))
            y = x + xp.ones(4, device=x.device) + [1, 1, 1, 1] + xp.Constant([1]).like(x)
            y[[0, 1]] = xp.asarray(np.ones(2, "f4"), device=x.device)
            y[2:] += xp.random.default_rng(0, x.device, native=True).random(2) * 0
            assert y.tolist() == [1, 1, 5, 6] and xp.quantile(y, [0.5] * 9)[0].item() == 3
            joined = xp.concat([x, xp.arange(4, device="jax")])
            for result in (y, xp.zeros_like(x), xp.full_like(x, 2), joined):
                assert result.native.devices() == x.native.devices()
        assert xp.native.jax.zeros(1, device=second).devices() == {second}
    """
    run_python(code, JAX_NUM_CPU_DEVICES="2")


def test_a_view_keeps_nothing_of_a_trace():
    x = xp.arange(3.0, device="jax")
    part = x[1:]
    x += 1
    assert jax.jit(lambda y: y + part.native)(1.0).tolist() == [3, 4] and part.tolist() == [2, 3]


def test_products_ask_for_full_precision_unless_the_user_has_chosen():
    def program():
        def products(x):
            return [
                x @ x,
                xp.tensordot(x, x),
                xp.vecdot(x, x),
                xp.einsum("ij,jk", x, x),
                xp.linalg.matrix_power(x, 2),
            ]

        return str(jax.make_jaxpr(products)(xp.eye(2, device="jax")))

    assert program().count("precision=(Precision.HIGHEST") == program().count("dot_general") == 5
    with jax.default_matmul_precision("bfloat16"):
        assert "HIGHEST" not in program()
