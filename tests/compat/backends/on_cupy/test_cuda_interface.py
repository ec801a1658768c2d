"""The CUDA Array Interface, with CuPy on the other side."""

import gc
import operator
import weakref

import cupy
import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
import cupy_on_cpu


class Foreign:
    """An array of a library that anyxp does not know."""

    def __init__(self, x, **changes):
        self.x, self.__cuda_array_interface__ = x, x.__cuda_array_interface__ | changes


def test_cupy_shares_the_memory_of_views_and_of_the_numpy_namespace():
    x = xp.arange(6.0, device=0).reshape(2, 3)
    with xp.using_device(0):
        proxy = anp.asarray(x)
    with xp.testing.count_transfers() as n:
        cupy.asarray(x[:, ::-2])[...] = -1
        cupy.asarray(proxy.T)[1] *= 10
    assert x.tolist() == [[-1, 10, -1], [-1, 40, -1]] and (n.to_host, n.to_device) == (0, 0)


def test_the_stream_is_the_current_one_of_the_arrays_own_gpu():
    x = xp.ones(2, device=1)
    assert x.__cuda_array_interface__["stream"] == 1
    with cupy.cuda.Device(1), cupy.cuda.Stream() as stream, cupy.cuda.Device(0), cupy.cuda.Stream():
        assert x.__cuda_array_interface__["stream"] == stream.ptr


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "matmul", "lt", "eq"])
def test_an_operator_with_a_cupy_array_on_the_left_is_still_anyxps(name):
    function, values = getattr(operator, name), np.array([[1.0, 2], [3, 4]])
    native, x = cupy.asarray(values.T), xp.asarray(values, device=0)
    xp.testing.assert_close(function(native, x), xp.asarray(function(values.T, values), device=0))
    with pytest.raises(xp.DeviceMismatchError):
        function(native, x.to_device(1))
    assert type(function(native, anp.asarray(x))) is type(anp.asarray(x))


def test_such_an_operator_is_differentiated():
    native = cupy.asarray([2.0, 3.0])
    assert xp.grad(lambda x: xp.sum(native * x))(xp.ones(2, device=0)).tolist() == [2, 3]


def test_asarray_shares_the_memory_on_its_own_gpu_and_keeps_its_owner():
    x = xp.arange(6, dtype=xp.int16, device=1)
    foreign = Foreign(x[::-2])
    with xp.using_device("torch"), xp.testing.count_transfers() as n:
        shared, copied = xp.asarray(foreign, copy=False), xp.asarray(foreign, copy=True)
        total = xp.sum(foreign)
    owner = weakref.ref(foreign)
    x += 1
    assert (n.to_host, n.to_device, cupy.cuda.runtime.getDevice()) == (0, 0, 0)
    xp.testing.assert_equal(shared, xp.asarray([6, 4, 2], xp.int16, device=1))
    assert copied.tolist() == [5, 3, 1] and total.device is x.device and total == 9
    xp.testing.assert_equal(
        xp.asarray(foreign, float, device="torch"), xp.asarray([6.0, 4, 2], device="torch")
    )
    del foreign
    gc.collect()
    assert owner() is not None
    del shared
    gc.collect()
    assert owner() is None


@pytest.mark.parametrize("shape", [(), (0, 2)])
def test_no_axes_and_no_elements(shape):
    x = xp.ones(shape, device=0)
    xp.testing.assert_equal(xp.asarray(Foreign(x)), x)


@pytest.mark.parametrize(("stream", "waits"), [(None, 0), (1, 1), (2, 1)])
def test_the_producers_stream_is_waited_for(stream, waits):
    foreign, before = Foreign(cupy.ones(2), stream=stream), cupy_on_cpu.counts()["synchronizations"]
    xp.asarray(foreign)
    assert cupy_on_cpu.counts()["synchronizations"] - before == waits


def test_read_only_memory_is_copied():
    x = xp.zeros(2, device=0)
    foreign = Foreign(xp.broadcast_to(x, (1, 2)))
    xp.asarray(foreign)[...] = 1
    assert x.tolist() == [0, 0]
    with pytest.raises(ValueError, match="read-only"):
        xp.asarray(foreign, copy=False)


def test_host_memory_is_refused():
    host = np.ones(2)
    with pytest.raises(ValueError, match="no GPU can reach"):
        xp.asarray(Foreign(cupy.ones(2), data=(host.ctypes.data, False)))


@pytest.mark.parametrize("write", [lambda a, b: a.__setitem__(..., b), operator.iadd])
def test_a_write_heeds_an_overlap_with_memory_that_came_back(write):
    x, expected = xp.arange(600.0, device=0), np.arange(600.0)
    write(x[2:], xp.asarray(Foreign(x[1:-1])))
    write(expected[2:], expected[1:-1])
    assert x.tolist() == expected.tolist()


def test_jit_does_not_replay_what_takes_foreign_memory():
    x = xp.ones(2, device=0)
    foreign, f = Foreign(x), xp.jit(lambda: xp.asarray(foreign) * 2)
    with pytest.warns(xp.JitWarning):
        f()
    x += 1
    assert f().tolist() == [4, 4]
