"""What stays on the device, what falls back, and what is counted."""

import warnings

import numpy
import pytest

import anyxp as xp
import anyxp.numpy as np
import vocabulary
from anyxp.numpy._run import Options, Run
from anyxp.testing import count_transfers
from support import few

DeviceArray = type(np.ones(1, device="sim:0"))


@pytest.fixture
def run():
    with xp.using_device("sim:0"):
        started = Run(Options())
        yield started
        started.end()


def reasons(run):
    return [line.reason for line in run.lines() if line.fallbacks]


def home(x):
    return "host" if type(x) is numpy.ndarray else str(x.device)


def test_numeric_work_in_a_loop_moves_nothing(run):
    u, k = np.ones((8, 8)), np.arange(8)
    with count_transfers() as n:
        for _ in range(2):
            u[1:-1, 1:-1] += np.float64(0.1) * (u[2:, 1:-1] - 2 * u[1:-1, 1:-1] + np.roll(u, 1, 0)[:-2, 1:-1])
            u = np.fft.ifft2(np.fft.fft2(u) * np.exp(-(np.fft.fftfreq(8) ** 2))).real @ np.eye(8) // 0.5
            u[u > 9] = 0
            u[k] = np.where(u > 0, np.sqrt(np.abs(u)), np.linspace(0, 1, 8))[k[::-1]].clip(0, 1).T
            np.multiply(u, np.concatenate([np.zeros(4), np.full(4, 0.5)]), out=u)
            assert np.shape(u) == (8, 8) and np.result_type(u) == "f8" and np.asarray(u) is u
    assert (n.to_device, n.to_host, reasons(run)) == (0, 0, [])


OWN_ORDER = {"partition", "argpartition", "unique_values"}
OF_NUMPY = [
    path
    for path in vocabulary.CALLS
    if hasattr(getattr(numpy, path.partition(".")[0], None), path.partition(".")[2] or "__call__")
    and path != "from_dlpack"
]


def test_only_a_few_functions_fall_back_for_usual_arguments(run):
    for path in OF_NUMPY:
        names = {k: np.array(x) if type(x) is numpy.ndarray else x for k, x in vocabulary.operands(4).items()}
        eval(compile(vocabulary.CALLS[path], f"{path}.py", "eval"), names | {"xp": np})
    assert {line.file.removesuffix(".py") for line in run.lines() if line.fallbacks} == OWN_ORDER


def test_every_function_gives_its_arrays_on_the_device(device):
    for path in few(device, OF_NUMPY, 10):
        given = vocabulary.operands(4)
        with xp.using_device(device):
            names = {k: np.array(x) if type(x) is numpy.ndarray else x for k, x in given.items()}
            found = vocabulary.leaves(vocabulary.evaluated(path, names | {"xp": np}))
        expected = vocabulary.leaves(vocabulary.evaluated(path, given | {"xp": numpy}))
        for a, b in zip(found, expected, strict=True):
            assert isinstance(a, type(b)), path
            assert (numpy.shape(a), numpy.result_type(a)) == (numpy.shape(b), numpy.result_type(b)), path
            if type(b) is numpy.ndarray and path != "frombuffer":
                assert home(a) == str(device).replace("numpy:cpu", "host"), path


def test_an_ndarray_follows_the_other_operand_but_not_into_its_own_write(run):
    x, a = np.ones(3), numpy.ones(3)
    assert {home(y) for y in (a + x, x * a, np.dot(a[:, None], x[None]), np.hstack([a, x]), x[a > 0])} == {
        "sim:0"
    }
    assert {home(y) for y in (np.sin(a), np.asarray(a), np.zeros_like(a), a[x > 0], np.add(x, x, out=a))} == {
        "host"
    }
    assert {home(y) for y in (np.array(a), np.asarray([a, a]), np.sin([1.0]), np.random.rand(2))} == {"sim:0"}
    assert not reasons(run)


def test_two_other_devices_raise():
    x, y = np.ones(2, device="sim:0"), np.ones(2, device="torch")
    for call in (
        lambda: x + y,
        lambda: np.hstack([x, y]),
        lambda: np.emath.power(x, y),
        lambda: x.__iadd__(y),
    ):
        with pytest.raises(xp.DeviceMismatchError):
            call()


@pytest.mark.parametrize(
    ("code", "to_device", "to_host"),
    [
        ("x + a", 1, 0),
        ("a * x", 1, 0),
        ("a.__iadd__(x)", 0, 1),
        ("x[0], x.sum(), bool(x[:1])", 0, 3),
        ("np.sqrt(2.0), np.random.rand(), np.sum([1, 2])", 0, 0),
        ("numpy.asarray(x), repr(x), x.tolist(), x.tobytes()", 0, 4),
        ("np.array(a), np.array([1, 2]), np.random.rand(2)", 3, 0),
        ("np.emath.sqrt(x)", 1, 1),
        ("x.byteswap(True)", 1, 1),
        ("np.random.shuffle(x=x)", 1, 0),
        ("np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0], [0, 1]], 2)", 1, 0),
        ("np.random.RandomState(0).choice(9, 2, p=[1 / 9] * 9)", 1, 0),
    ],
)
def test_every_transfer_is_counted(run, code, to_device, to_host):
    x, a = np.ones(3), numpy.ones(3)
    with count_transfers() as n:
        eval(code, {"np": np, "numpy": numpy, "x": x, "a": a})
    assert (n.to_device, n.to_host) == (to_device, to_host)


def test_a_fall_back_has_a_reason_and_its_result_returns_to_the_device(run):
    x = np.arange(3.0)
    assert home(np.emath.sqrt(x - 1)) == "sim:0"
    assert home(x.astype(str)) == "host"
    assert home(np.array(["a"])) == "host"
    assert reasons(run) == [
        "emath.sqrt: anyxp has no such function",
        "astype: no device has dtype <U0",
        "array: sim:0 has no dtype <U1",
    ]


def test_a_real_error_is_not_run_twice(run):
    calls = []

    def failing(line):
        calls.append(line)
        raise TypeError("mine")

    x = np.ones((2, 3))
    with count_transfers() as n:
        for call in (lambda: x + x.T, lambda: x.reshape(5), lambda: x.sum(2), lambda: x[9], lambda: x << 1):
            with pytest.raises((ValueError, IndexError, TypeError)):
                call()
        with pytest.raises(TypeError, match="mine"):
            np.apply_along_axis(failing, 0, x)
    assert (len(calls), n.to_host, reasons(run)) == (1, 0, [])


def test_a_view_that_is_a_copy_is_read_only_and_one_on_the_host_is_true():
    on_sim, on_torch = np.ones(2, device="sim:0"), np.ones(2, device="torch")
    for view in (
        numpy.asarray,
        lambda x: x.view("i8"),
        lambda x: np.lib.stride_tricks.as_strided(x, (2,), (8,)),
    ):
        assert not view(on_sim).flags.writeable
        on_torch[:] = 1
        view(on_torch)[0] = 0
        assert on_torch.tolist() == [0, 1]
    assert numpy.array(on_sim).flags.writeable and numpy.asarray(on_sim, "f4").flags.writeable
    with pytest.raises(ValueError, match="without a copy"):
        numpy.asarray(on_sim, copy=False)
    with pytest.raises(ValueError, match="beyond"):
        np.lib.stride_tricks.as_strided(on_sim, (3,), (8,))


def test_a_device_without_float64_falls_back_unless_a_policy_is_set():
    with xp.using_device("sim:2"):
        assert (home(np.zeros(2)), np.zeros(2).dtype) == ("host", float)
        k = np.arange(3)
        for y in (k / 2, k.astype(float), np.mean(k[None], 0), np.ones(3, "f4") * np.float64(2)):
            assert (home(k), home(y), y.dtype) == ("sim:2", "host", float)
        with xp.using_dtype("float32"):
            y = np.sin(np.linspace(0, 1, 3) + np.random.rand(3) + np.array([1.0, 2, 3]))
            assert (home(y), y.dtype) == ("sim:2", "float32")


def test_the_policy_applies_to_new_arrays_alone(device):
    with xp.using_device(device), xp.using_dtype("float32"):
        made = [
            np.zeros(2),
            np.array([np.sqrt(2.0)]),
            np.linspace(0, 1, 2),
            np.random.rand(2),
            np.mgrid[:1:2j],
        ]
        made += [np.full(2, 0.5), np.eye(2), np.arange(2.0), np.random.default_rng(0).normal(size=2)]
        assert {x.dtype.name for x in made} == {"float32"} and np.array([1j]).dtype == "complex64"
        k = np.arange(3)
        kept = [
            np.zeros(2, float),
            np.array(numpy.ones(2)),
            k / 2,
            np.sin(k),
            k.mean(),
            k * 0.5,
            k * made[0][0],
        ]
        assert {x.dtype.name for x in kept} == {"float64"}


@pytest.mark.parametrize(
    ("code", "category"),
    [
        ("np.mean(x[:0])", RuntimeWarning),
        ("np.nanmax(x * np.nan)", RuntimeWarning),
        ("np.nanmean((x * np.nan)[None], 0)", RuntimeWarning),
        ("x[:1].std(ddof=1)", RuntimeWarning),
        ("(x * 1j).astype(float)", np.exceptions.ComplexWarning),
        ("x.__setitem__(..., x * 1j)", np.exceptions.ComplexWarning),
    ],
)
def test_numpys_warnings_are_given(device, code, category):
    with xp.using_device(device), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        eval(code, {"np": np, "x": np.ones(2)})
    assert any(one.category is category and "value encountered" not in str(one.message) for one in caught)


def test_the_two_namespaces_share_memory_and_take_each_others_arrays(device):
    with xp.using_device(device):
        x, strict = np.zeros(2), xp.ones(2)
    xp.asarray(x)[0] = 5
    assert x.tolist() == [5, 0] and type(xp.asarray(x)) is xp.Array and xp.sum(x).tolist() == 5
    assert xp.get_device_from_array(x) is device and xp.to_numpy(x).tolist() == [5, 0]
    assert type(np.sum(strict)) is numpy.float64
    for y in (np.sin(strict), np.asarray(strict), np.stack([strict, x])):
        assert type(y) is type(x)
    if type(x) is DeviceArray:
        assert type(strict + x) is DeviceArray and type(x.native) is type(strict.native)
        assert home(x.to_device("sim:1")) == "sim:1" and home(x.to_device("cpu")) == "host"


def test_torchs_own_autograd_is_not_cut_by_a_scalar():
    import torch

    leaf = torch.ones(2, dtype=torch.float64, requires_grad=True)
    np.sum(np.exp(xp.asarray(leaf) - 1) * 3).native.backward()
    assert leaf.grad.tolist() == [3, 3]


def test_a_narrow_policy_never_rounds_a_draw_up_to_one():
    with xp.using_dtype("float16"):
        assert np.random.default_rng(0).random(50_000).max() == numpy.nextafter(
            numpy.float16(1), 0, dtype="f2"
        )
